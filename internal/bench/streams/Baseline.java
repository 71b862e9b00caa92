import adloom.v1.Event;
import adloom.v1.EventType;
import adloom.v1.Exposure;
import adloom.v1.Membership;
import adloom.v1.MembershipChange;
import adloom.v1.Page;
import adloom.v1.Profile;
import adloom.v1.Session;
import com.google.protobuf.InvalidProtocolBufferException;
import java.io.UncheckedIOException;
import java.util.Map;
import java.util.Properties;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.Topology;
import org.apache.kafka.streams.processor.api.ContextualProcessor;
import org.apache.kafka.streams.processor.api.Record;
import org.apache.kafka.streams.state.KeyValueStore;
import org.apache.kafka.streams.state.Stores;

/**
 * The visitor processor's core as a Kafka Streams job: exactly once, on RocksDB, with caching. It de-duplicates ad
 * events, keeps sessions and segments in one record per visitor, and writes the valid events and each change.
 * It has no sketches, rules or checks, and fills no Redis. Usage: Baseline BROKER PREFIX STATE_FOLDER
 */
class Baseline extends ContextualProcessor<String, byte[], String, byte[]> {
  static final long SESSION_GAP_MS = 30 * 60_000;
  static final long DECISION_WINDOW_MS = 24 * 3_600_000;

  public static void main(String[] args) {
    var text = Serdes.String();
    var bytes = Serdes.ByteArray();
    var topology = new Topology()
        .addSource("events", text.deserializer(), bytes.deserializer(), args[1] + "events")
        .addProcessor("fold", Baseline::new, "events")
        .addStateStore(Stores.keyValueStoreBuilder(Stores.persistentKeyValueStore("profiles"), text, bytes).withCachingEnabled(), "fold");
    for (String output : new String[] {"valid", "sessions", "memberships"}) {
      topology.addSink(output, args[1] + "streams-" + output, text.serializer(), bytes.serializer(), "fold");
    }
    var settings = new Properties();
    settings.putAll(Map.of(
        "bootstrap.servers", args[0],
        "application.id", args[1] + "streams",
        "state.dir", args[2],
        "processing.guarantee", "exactly_once_v2",
        "statestore.cache.max.bytes", 512L << 20,
        "producer.compression.type", "snappy",
        "producer.batch.size", 256 << 10));
    new KafkaStreams(topology, settings).start();
  }

  @Override
  public void process(Record<String, byte[]> record) {
    KeyValueStore<String, byte[]> store = context().getStateStore("profiles");
    try {
      Event event = Event.parseFrom(record.value());
      byte[] stored = store.get(record.key());
      Profile.Builder profile = stored == null ? Profile.newBuilder() : Profile.newBuilder().mergeFrom(stored);
      if (!event.getDecision().isEmpty() && !isNew(profile, event)) {
        return;
      }
      context().forward(record, "valid");
      for (String segment : event.getJoinList()) {
        var change = MembershipChange.newBuilder().setVisitor(record.key()).setMembership(join(profile, segment, event));
        context().forward(record.withValue(change.build().toByteArray()), "memberships");
      }
      if (event.getType() != EventType.EVENT_TYPE_PIXEL) {
        context().forward(record.withValue(addToSession(profile, event).toByteArray()), "sessions");
      }
      store.put(record.key(), profile.build().toByteArray());
    } catch (InvalidProtocolBufferException failure) {
      throw new UncheckedIOException(failure);
    }
  }

  static boolean isNew(Profile.Builder profile, Event event) {
    long decision = 0;
    for (char c : event.getDecision().toCharArray()) {
      decision = (decision ^ c) * 0x100000001b3L;
    }
    int bit = 1 << event.getTypeValue();
    while (profile.getExposuresCount() > 0 && profile.getExposures(0).getUntilMs() < event.getTimeMs()) {
      profile.removeExposures(0);
    }
    for (int i = 0; i < profile.getExposuresCount(); i++) {
      Exposure known = profile.getExposures(i);
      if (known.getDecision() == decision) {
        profile.setExposures(i, known.toBuilder().setCounted(known.getCounted() | bit));
        return (known.getCounted() & bit) == 0;
      }
    }
    profile.addExposures(Exposure.newBuilder().setDecision(decision).setCounted(bit).setUntilMs(event.getTimeMs() + DECISION_WINDOW_MS));
    return true;
  }

  static Membership join(Profile.Builder profile, String segment, Event event) {
    var joined = Membership.newBuilder().setSegment(segment).setSinceMs(event.getTimeMs()).setChangedMs(event.getTimeMs());
    for (int i = 0; i < profile.getMembershipsCount(); i++) {
      if (profile.getMemberships(i).getSegment().equals(segment)) {
        joined.setSinceMs(profile.getMemberships(i).getSinceMs());
        profile.removeMemberships(i);
        break;
      }
    }
    Membership membership = joined.build();
    profile.addMemberships(membership);
    return membership;
  }

  static Session addToSession(Profile.Builder profile, Event event) {
    long now = event.getTimeMs();
    boolean open = profile.getSessionsCount() > 0 && now - profile.getSessions(0).getEndedMs() <= SESSION_GAP_MS;
    var session = open ? profile.getSessions(0).toBuilder() : Session.newBuilder().setVisitor(event.getVisitor()).setId(now).setStartedMs(now);
    session.setEndedMs(Math.max(session.getEndedMs(), now));
    switch (event.getType()) {
      case EVENT_TYPE_IMPRESSION -> session.setImpressions(session.getImpressions() + 1);
      case EVENT_TYPE_CLICK -> session.setClicks(session.getClicks() + 1);
      default -> {
        var page = Page.newBuilder().setTimeMs(now).setUrl(event.getUrl());
        (session.hasEntry() ? session.setExit(page) : session.setEntry(page)).setPageviews(session.getPageviews() + 1);
      }
    }
    Session updated = session.build();
    profile.clearSessions().addSessions(updated);
    return updated;
  }
}
