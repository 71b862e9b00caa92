"""Prints each click. Usage: consumer.py BROKER [PREFIX]"""

import sys

from adloom.v1.events_pb2 import Event
from confluent_kafka import Consumer


def main(broker: str, prefix: str = "adloom.") -> None:
    consumer = Consumer({
        "bootstrap.servers": broker,
        "group.id": "example-python",
        "auto.offset.reset": "earliest",
        "isolation.level": "read_committed",  # or it would also see what was never counted
    })
    consumer.subscribe([prefix + "clicks"])
    while True:
        message = consumer.poll(1.0)
        if message is None:
            continue
        if message.error():
            sys.exit(str(message.error()))
        click = Event.FromString(message.value() or b"")
        print(click.visitor, "clicked", click.ad, flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
