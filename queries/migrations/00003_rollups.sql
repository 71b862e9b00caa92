-- The sink fills each rollup from its view, one batch at a time. A rollup keeps each shard's latest batch number,
-- which tells the sink after a crash whether that batch arrived.

-- +goose NO TRANSACTION
-- +goose Up
CREATE OR REPLACE VIEW raw_counts AS
SELECT impression_time, visitor, advertiser, campaign, line_item, ad, site, zone, segments, country, device, type, batch,
    CAST(type = 'request' AS Int64) AS requests, CAST(type = 'request' AND ad != '' AS Int64) AS filled,
    CAST(type = 'impression' AS Int64) AS impressions, CAST(type = 'view' AS Int64) AS views, CAST(type = 'click' AS Int64) AS clicks,
    CAST(type = 'conversion' AS Int64) AS conversions, cost, value
FROM raw_ad_events;

-- Every time zone's hours and days begin on a quarter hour.
CREATE TABLE IF NOT EXISTS rollup_quarters (
    start DateTime('UTC'),
    advertiser LowCardinality(String),
    campaign LowCardinality(String),
    line_item LowCardinality(String),
    ad LowCardinality(String),
    requests SimpleAggregateFunction(sum, Int64),
    filled SimpleAggregateFunction(sum, Int64),
    impressions SimpleAggregateFunction(sum, Int64),
    views SimpleAggregateFunction(sum, Int64),
    clicks SimpleAggregateFunction(sum, Int64),
    conversions SimpleAggregateFunction(sum, Int64),
    cost SimpleAggregateFunction(sum, Int64),
    value SimpleAggregateFunction(sum, Int64),
    shard UInt16,
    batch SimpleAggregateFunction(max, UInt64),
    INDEX by_batch batch TYPE minmax
) ENGINE = AggregatingMergeTree PARTITION BY toYYYYMM(start) ORDER BY (campaign, start, line_item, ad, advertiser, shard)
TTL start + INTERVAL 1100 DAY
SETTINGS non_replicated_deduplication_window = 10000, fsync_after_insert = 1, fsync_part_directory = 1, ttl_only_drop_parts = 1;

CREATE OR REPLACE VIEW rollup_quarters_source AS
SELECT toStartOfFifteenMinutes(impression_time) AS start, advertiser, campaign, line_item, ad,
    sum(requests) AS requests, sum(filled) AS filled, sum(impressions) AS impressions, sum(views) AS views,
    sum(clicks) AS clicks, sum(conversions) AS conversions, sum(cost) AS cost, sum(value) AS value,
    toUInt16(batch % 65536) AS shard, batch, toYYYYMM(impression_time) AS month
FROM raw_counts GROUP BY ALL;

-- One dimension at a time, because all of them together would be nearly as many rows as the events.
CREATE TABLE IF NOT EXISTS rollup_days (
    start DateTime('UTC'),
    breakdown LowCardinality(String),
    key LowCardinality(String),
    advertiser LowCardinality(String),
    campaign LowCardinality(String),
    line_item LowCardinality(String),
    ad LowCardinality(String),
    requests SimpleAggregateFunction(sum, Int64),
    filled SimpleAggregateFunction(sum, Int64),
    impressions SimpleAggregateFunction(sum, Int64),
    views SimpleAggregateFunction(sum, Int64),
    clicks SimpleAggregateFunction(sum, Int64),
    conversions SimpleAggregateFunction(sum, Int64),
    cost SimpleAggregateFunction(sum, Int64),
    value SimpleAggregateFunction(sum, Int64),
    shard UInt16,
    batch SimpleAggregateFunction(max, UInt64),
    INDEX by_batch batch TYPE minmax
) ENGINE = AggregatingMergeTree PARTITION BY toYYYYMM(start) ORDER BY (breakdown, campaign, start, line_item, ad, advertiser, key, shard)
TTL start + INTERVAL 1100 DAY
SETTINGS non_replicated_deduplication_window = 10000, fsync_after_insert = 1, fsync_part_directory = 1, ttl_only_drop_parts = 1;

CREATE OR REPLACE VIEW rollup_days_source AS
SELECT toStartOfDay(impression_time) AS start, part.1 AS breakdown, part.2 AS key, advertiser, campaign, line_item, ad,
    sum(requests) AS requests, sum(filled) AS filled, sum(impressions) AS impressions, sum(views) AS views,
    sum(clicks) AS clicks, sum(conversions) AS conversions, sum(cost) AS cost, sum(value) AS value,
    toUInt16(batch % 65536) AS shard, batch, toYYYYMM(impression_time) AS month
FROM raw_counts
ARRAY JOIN arrayConcat(
    [('', ''), ('site', toString(site)), ('zone', toString(zone)), ('country', toString(country)), ('device', toString(device))],
    arrayMap(code -> ('segment', toString(code)), segments)
) AS part
GROUP BY ALL;

-- A row says when a visitor is in a segment, from its time until the next row for the two.
CREATE TABLE IF NOT EXISTS raw_memberships (
    segment LowCardinality(String),
    visitor String,
    changed Int64,
    rule UInt64,
    since Array(Int64),
    until Array(Int64),
    batch UInt64, log_partition Int32, log_offset Int64
) ENGINE = ReplacingMergeTree ORDER BY (segment, visitor, log_offset)
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1;
