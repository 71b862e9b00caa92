import adloom.v1.Event;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;

/** Prints each click. Usage: Clicks BROKER [PREFIX] */
class Clicks {
  public static void main(String[] args) throws Exception {
    Map<String, Object> settings = Map.of(
        "bootstrap.servers", args[0],
        "group.id", "example-java",
        "auto.offset.reset", "earliest",
        "isolation.level", "read_committed"); // or it would also see what was never counted
    try (var consumer = new KafkaConsumer<>(settings, new ByteArrayDeserializer(), new ByteArrayDeserializer())) {
      consumer.subscribe(List.of((args.length > 1 ? args[1] : "adloom.") + "clicks"));
      while (true) {
        for (var record : consumer.poll(Duration.ofSeconds(1))) {
          Event click = Event.parseFrom(record.value());
          System.out.println(click.getVisitor() + " clicked " + click.getAd());
        }
      }
    }
  }
}
