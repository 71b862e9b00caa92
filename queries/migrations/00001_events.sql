-- Every statement can be run twice, because processes that start together may both migrate.

-- +goose NO TRANSACTION
-- +goose Up
CREATE TABLE IF NOT EXISTS raw_batches (
    shard UInt16,
    number UInt64,
    topics Array(String),
    partitions Array(Int32),
    from_offsets Array(Int64),
    to_offsets Array(Int64)
) ENGINE = ReplacingMergeTree(number) ORDER BY shard
SETTINGS non_replicated_deduplication_window = 1000, fsync_after_insert = 1, fsync_part_directory = 1
COMMENT 'Internal: the range of the log that each sink inserted last';

CREATE TABLE IF NOT EXISTS raw_pixels (
    time DateTime64(3, 'UTC') CODEC(Delta, LZ4),
    visitor String,
    joined Array(LowCardinality(String)),
    removed Array(LowCardinality(String)),
    expires UInt32,
    batch UInt64, log_partition Int32, log_offset Int64 CODEC(Delta, LZ4),
    INDEX by_visitor visitor TYPE bloom_filter,
    INDEX by_batch batch TYPE minmax
) ENGINE = MergeTree PARTITION BY toYYYYMM(time) ORDER BY time
TTL toDate(time) + INTERVAL 1100 DAY
SETTINGS non_replicated_deduplication_window = 10000, fsync_after_insert = 1, fsync_part_directory = 1, ttl_only_drop_parts = 1;

CREATE TABLE IF NOT EXISTS raw_pageviews (
    time DateTime64(3, 'UTC') CODEC(Delta, LZ4),
    visitor String,
    url String,
    referrer String,
    kv Array(String),
    utm_source String,
    utm_medium String,
    utm_campaign String,
    utm_term String,
    utm_content String,
    country LowCardinality(String),
    device LowCardinality(String),
    batch UInt64, log_partition Int32, log_offset Int64 CODEC(Delta, LZ4),
    INDEX by_visitor visitor TYPE bloom_filter,
    INDEX by_batch batch TYPE minmax
) ENGINE = MergeTree PARTITION BY toYYYYMM(time) ORDER BY time
TTL toDate(time) + INTERVAL 1100 DAY
SETTINGS non_replicated_deduplication_window = 10000, fsync_after_insert = 1, fsync_part_directory = 1, ttl_only_drop_parts = 1;

CREATE TABLE IF NOT EXISTS raw_ad_events (
    impression_time DateTime64(3, 'UTC') CODEC(Delta, LZ4),
    time DateTime64(3, 'UTC') CODEC(Delta, LZ4),
    type LowCardinality(String),
    visitor String,
    decision String,
    ad LowCardinality(String),
    line_item LowCardinality(String),
    campaign LowCardinality(String),
    advertiser LowCardinality(String),
    zone LowCardinality(String),
    site LowCardinality(String),
    segments Array(LowCardinality(String)),
    country LowCardinality(String),
    device LowCardinality(String),
    cost Int64,
    implied Bool,
    name LowCardinality(String),
    value Int64,
    order_id String,
    attribution LowCardinality(String),
    batch UInt64, log_partition Int32, log_offset Int64 CODEC(Delta, LZ4),
    INDEX by_visitor visitor TYPE bloom_filter,
    INDEX by_batch batch TYPE minmax,
    INDEX by_time time TYPE minmax
) ENGINE = MergeTree PARTITION BY toYYYYMM(impression_time) ORDER BY (type, impression_time)
TTL toDate(impression_time) + INTERVAL 1100 DAY
SETTINGS non_replicated_deduplication_window = 10000, fsync_after_insert = 1, fsync_part_directory = 1, ttl_only_drop_parts = 1;

CREATE TABLE IF NOT EXISTS raw_invalid (
    time DateTime64(3, 'UTC') CODEC(Delta, LZ4),
    visitor String,
    type LowCardinality(String),
    reason LowCardinality(String),
    detail String,
    decision String,
    ad LowCardinality(String),
    zone LowCardinality(String),
    batch UInt64, log_partition Int32, log_offset Int64 CODEC(Delta, LZ4),
    INDEX by_visitor visitor TYPE bloom_filter,
    INDEX by_batch batch TYPE minmax
) ENGINE = MergeTree PARTITION BY toYYYYMM(time) ORDER BY time
TTL toDate(time) + INTERVAL 1100 DAY
SETTINGS non_replicated_deduplication_window = 10000, fsync_after_insert = 1, fsync_part_directory = 1, ttl_only_drop_parts = 1;

CREATE TABLE IF NOT EXISTS raw_sessions (
    visitor String,
    id UInt64,
    started DateTime64(3, 'UTC'),
    ended DateTime64(3, 'UTC'),
    pageviews UInt32,
    impressions UInt32,
    clicks UInt32,
    conversions UInt32,
    merged Bool,
    country LowCardinality(String),
    device LowCardinality(String),
    entry_time DateTime64(3, 'UTC'),
    entry_page String,
    exit_time DateTime64(3, 'UTC'),
    exit_page String,
    referrer String,
    utm_source String,
    utm_medium String,
    utm_campaign String,
    utm_term String,
    utm_content String,
    batch UInt64, log_partition Int32, log_offset Int64
) ENGINE = ReplacingMergeTree(log_offset) ORDER BY (visitor, id)
TTL toDate(ended) + INTERVAL 1100 DAY
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1;

CREATE TABLE IF NOT EXISTS raw_audiences (
    visitor String,
    lapses DateTime64(3, 'UTC'),
    segments Array(LowCardinality(String)),
    since Array(Int64),
    until Array(Int64),
    rules Array(UInt64),
    batch UInt64, log_partition Int32, log_offset Int64
) ENGINE = ReplacingMergeTree(log_offset) ORDER BY visitor
TTL toDate(lapses) + INTERVAL 7 DAY
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1;

CREATE TABLE IF NOT EXISTS raw_catalog (
    kind LowCardinality(String),
    id String,
    name String,
    parent String,
    rule_revision UInt64,
    deleted Bool,
    revision UInt64
) ENGINE = ReplacingMergeTree(revision) ORDER BY (kind, id)
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1;
