"""Puts the visitors on standard input in a segment. Usage: producer.py SEGMENT BROKER [PREFIX]"""

import sys

from adloom.v1.events_pb2 import EVENT_TYPE_PIXEL, Event
from confluent_kafka import KafkaError, Message, Producer


def check(error: KafkaError | None, _: Message) -> None:
    if error:
        sys.exit(str(error))


def main(segment: str, broker: str, prefix: str = "adloom.") -> None:
    # Any partitioner works. With "partitioner": "murmur2", Adloom need not move the records.
    producer = Producer({"bootstrap.servers": broker, "enable.idempotence": True})
    for line in sys.stdin:
        event = Event(type=EVENT_TYPE_PIXEL, visitor=line.strip(), join=[segment])
        producer.produce(prefix + "events", key=event.visitor, value=event.SerializeToString(), on_delivery=check)
        producer.poll(0)
    producer.flush()


if __name__ == "__main__":
    main(*sys.argv[1:])
