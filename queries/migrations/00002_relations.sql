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
FROM raw_ad_events WHERE type != 'request';

CREATE OR REPLACE VIEW impressions AS SELECT * EXCEPT (type, name, value_micros, order_id, attribution) FROM ad_events WHERE type = 'impression';

CREATE OR REPLACE VIEW views AS SELECT * EXCEPT (type, implied, name, value_micros, order_id, attribution) FROM ad_events WHERE type = 'view';

CREATE OR REPLACE VIEW clicks AS SELECT * EXCEPT (type, implied, name, value_micros, order_id, attribution) FROM ad_events WHERE type = 'click';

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

CREATE OR REPLACE VIEW raw_rules AS SELECT id, rule_revision FROM raw_catalog FINAL WHERE kind = 'segments' AND rule_revision != 0;

-- While a segment has a rule, only that revision of the rule says who is in it.
CREATE OR REPLACE VIEW raw_present AS
WITH toUnixTimestamp64Milli(now64()) AS now_ms
SELECT visitor, segments, since, until, arrayMap((code, from_ms, to_ms, rule) -> from_ms <= now_ms AND (to_ms = 0 OR to_ms > now_ms)
    AND if(rule = 0, code NOT IN (SELECT id FROM raw_rules), (code, rule) IN (SELECT id, rule_revision FROM raw_rules)),
    segments, since, until, rules) AS holds
FROM raw_audiences FINAL WHERE lapses > now64();

CREATE OR REPLACE VIEW audiences AS
SELECT visitor, arrayFilter((code, held) -> held, present.segments, holds) AS segments FROM raw_present AS present WHERE has(holds, 1);

CREATE OR REPLACE VIEW memberships AS
SELECT visitor, segment, fromUnixTimestamp64Milli(since_ms, 'UTC') AS since, fromUnixTimestamp64Milli(nullIf(until_ms, 0), 'UTC') AS until
FROM raw_present AS present
ARRAY JOIN present.segments AS segment, present.since AS since_ms, present.until AS until_ms, holds AS held
WHERE held;
