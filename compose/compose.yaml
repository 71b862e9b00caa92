# Adloom on its own servers. The secrets come from compose/.env: see docs/operations.md.
name: adloom

x-role: &role
  build: {context: .., dockerfile: compose/Dockerfile}
  restart: unless-stopped
  stop_grace_period: 30s
  environment:
    ADLOOM_KAFKA: kafka:9092
    ADLOOM_REDIS: redis://:${REDIS_PASSWORD:?}@redis:6379
    ADLOOM_CLICKHOUSE: http://adloom:${CLICKHOUSE_PASSWORD:?}@clickhouse:8123/adloom
    ADLOOM_CLICKHOUSE_ANALYST: http://analyst:${ANALYST_PASSWORD:?}@clickhouse:8123/adloom
    ADLOOM_ADMIN_TOKEN: ${ADMIN_TOKEN:?}
    ADLOOM_SIGNING_KEY: ${SIGNING_KEY:?}
    ADLOOM_PUBLIC_URL: ${PUBLIC_URL:-http://127.0.0.1:8080}
    ADLOOM_TRUSTED_PROXY: ${TRUSTED_PROXY:-127.0.0.1}
    ADLOOM_LOG_FORMAT: json
  healthcheck:
    test: [CMD, curl, -fsS, "http://127.0.0.1:8081/readyz"]
    interval: 10s
    start_period: 2m

services:
  # What browsers call. Its volume has the spool.
  edge:
    <<: *role
    command: [run, ingest, serving]
    ports: ["127.0.0.1:8080:8080"]
    volumes: ["spool:/data"]

  processors:
    <<: *role
    command: [run, processors]
    deploy: {replicas: 2}

  # The console and the admin API, which call ingest and serving on their own node.
  admin:
    <<: *role
    command: [run, queries, ingest, serving]
    ports: ["127.0.0.1:8081:8081"]
    volumes: ["spool:/data"]

  # It has no password, and so no published port.
  kafka:
    image: apache/kafka:4.4.0
    restart: unless-stopped
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_LISTENERS: PLAINTEXT://:9092,CONTROLLER://localhost:9093
      KAFKA_ADVERTISED_LISTENERS: PLAINTEXT://kafka:9092
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
      # With no other broker to hold a copy, an acknowledgement must wait for the disk.
      KAFKA_LOG_FLUSH_INTERVAL_MESSAGES: 1
    volumes: ["kafka:/var/lib/kafka/data"]
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-cluster.sh, cluster-id, --bootstrap-server, "localhost:9092"]
      interval: 30s
      start_period: 1m

  redis:
    image: redis:7
    restart: unless-stopped
    command: [redis-server, --requirepass, "${REDIS_PASSWORD:?}", --maxmemory-policy, noeviction, --save, "300 1"]
    environment: {REDISCLI_AUTH: "${REDIS_PASSWORD:?}"}
    volumes: ["redis:/data"]
    healthcheck:
      test: [CMD-SHELL, "redis-cli ping | grep -q PONG"]
      interval: 10s

  clickhouse:
    image: clickhouse/clickhouse-server:26.7
    restart: unless-stopped
    environment:
      CLICKHOUSE_USER: adloom
      CLICKHOUSE_PASSWORD: ${CLICKHOUSE_PASSWORD:?}
      ANALYST_PASSWORD: ${ANALYST_PASSWORD:?}
    ports: ["127.0.0.1:8123:8123"]
    ulimits: {nofile: 262144}
    volumes: ["clickhouse:/var/lib/clickhouse", "./analyst.xml:/etc/clickhouse-server/users.d/analyst.xml:ro"]
    healthcheck:
      test: [CMD, wget, -qO-, "http://127.0.0.1:8123/ping"]
      interval: 10s

volumes: {spool: {}, kafka: {}, redis: {}, clickhouse: {}}
