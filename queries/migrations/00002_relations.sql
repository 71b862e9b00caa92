-- +goose NO TRANSACTION
-- +goose Up
CREATE OR REPLACE VIEW pixels AS
SELECT time, visitor, CAST(change.1 AS String) AS segment, change.2 AS action, nullIf(expires, 0) AS expires
FROM raw_pixels
ARRAY JOIN arrayConcat(arrayMap(code -> (code, 'join'), joined), arrayMap(code -> (code, 'remove'), removed)) AS change;

CREATE OR REPLACE VIEW pageviews AS
SELECT time, visitor, url, referrer, kv, country, device, utm_source, utm_medium, utm_campaign, utm_term, utm_content FROM raw_pageviews;

CREATE OR REPLACE VIEW ad_events AS
SELECT type, time, impression_time, visitor, decision, ad, line_item, campaign, advertiser, zone, site,
    segments, country, device, cost AS cost_micros, implied, name, value AS value_micros, order_id, attribution
FROM raw_ad_events;

CREATE OR REPLACE VIEW impressions AS SELECT * EXCEPT (type, name, value_micros, order_id, attribution) FROM ad_events WHERE type = 'impression';

CREATE OR REPLACE VIEW views AS SELECT * EXCEPT (type, name, value_micros, order_id, attribution) FROM ad_events WHERE type = 'view';

CREATE OR REPLACE VIEW clicks AS SELECT * EXCEPT (type, name, value_micros, order_id, attribution) FROM ad_events WHERE type = 'click';

CREATE OR REPLACE VIEW conversions AS SELECT * EXCEPT (type, implied) FROM ad_events WHERE type = 'conversion';

CREATE OR REPLACE VIEW invalid AS
SELECT time, visitor, type, reason, detail, decision, ad, zone FROM raw_invalid;

-- A profile keeps only its recent sessions, so a very late event starts a piece that is joined here.
CREATE OR REPLACE VIEW sessions AS
SELECT visitor, min(piece.started) AS started, max(piece.ended) AS ended,
    sum(piece.pageviews) AS pageviews, sum(piece.impressions) AS impressions,
    sum(piece.clicks) AS clicks, sum(piece.conversions) AS conversions,
    argMin(piece.country, piece.started) AS country, argMin(piece.device, piece.started) AS device,
    argMax(piece.exit_page, (piece.exit_time, piece.exit_page)) AS exit_page,
    argMinIf(piece.entry_page, (piece.entry_time, piece.entry_page), piece.pageviews > 0) AS entry_page,
    argMinIf(piece.referrer, (piece.entry_time, piece.entry_page), piece.pageviews > 0) AS referrer,
    argMinIf(piece.utm_source, (piece.entry_time, piece.entry_page), piece.pageviews > 0) AS utm_source,
    argMinIf(piece.utm_medium, (piece.entry_time, piece.entry_page), piece.pageviews > 0) AS utm_medium,
    argMinIf(piece.utm_campaign, (piece.entry_time, piece.entry_page), piece.pageviews > 0) AS utm_campaign,
    argMinIf(piece.utm_term, (piece.entry_time, piece.entry_page), piece.pageviews > 0) AS utm_term,
    argMinIf(piece.utm_content, (piece.entry_time, piece.entry_page), piece.pageviews > 0) AS utm_content
FROM (
    SELECT *, sum(opens) OVER (PARTITION BY visitor ORDER BY started, id ROWS UNBOUNDED PRECEDING) AS number
    FROM (
        SELECT *, started > max(ended) OVER (
            PARTITION BY visitor ORDER BY started, id ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING
        ) + INTERVAL 30 MINUTE AS opens
        FROM raw_sessions FINAL WHERE NOT merged
    )
) AS piece
GROUP BY visitor, number;

CREATE OR REPLACE VIEW catalog AS SELECT kind, id, name, parent, deleted FROM raw_catalog FINAL;

-- While a segment has a rule, only that revision of the rule says who is in it.
CREATE OR REPLACE VIEW memberships AS
WITH present AS (SELECT id, rule_revision FROM raw_catalog FINAL WHERE kind = 'segments' AND rule_revision != 0)
SELECT visitor, segment, fromUnixTimestamp64Milli(since_ms, 'UTC') AS since,
    fromUnixTimestamp64Milli(nullIf(until_ms, 0), 'UTC') AS until
FROM raw_audiences AS audience FINAL
ARRAY JOIN audience.segments AS segment, audience.since AS since_ms, audience.until AS until_ms, audience.rules AS rule
WHERE lapses > now64() AND since_ms <= toUnixTimestamp64Milli(now64())
    AND (until_ms = 0 OR until_ms > toUnixTimestamp64Milli(now64()))
    AND if(rule = 0, segment NOT IN (SELECT id FROM present), (segment, rule) IN (SELECT id, rule_revision FROM present));
