{{define "segments"}}
SELECT segment, count() AS visitors FROM audiences ARRAY JOIN segments AS segment GROUP BY segment ORDER BY visitors DESC, segment
{{end}}

{{define "segments-per-visitor"}}
SELECT length(segments) AS `segments`, count() AS visitors FROM audiences GROUP BY 1 ORDER BY 1
SETTINGS prefer_column_name_to_alias = 1
{{end}}

{{define "overlap"}}
SELECT segment, other, count() AS visitors, visitors / max(visitors) OVER (PARTITION BY segment) AS share
FROM (SELECT arrayFilter(code -> has(segments, code), {segment:Array(String)}) AS named FROM audiences)
ARRAY JOIN named AS segment
ARRAY JOIN named AS other
GROUP BY segment, other ORDER BY segment, other
{{end}}

{{define "audience"}}
SELECT count() AS visitors FROM audiences WHERE {{.}}
{{end}}

{{/* Each change holds until the next one. Only a segment's present rule, or lack of one, has a history. */}}
{{define "segment-history"}}
SELECT {days:Array(String)}[indexOf({instants:Array(Int64)}, instant)] AS day, segment, count() AS visitors
FROM (
    SELECT segment, visitor, changed, since, until, leadInFrame(changed, 1, toInt64(1e18)) OVER (
        PARTITION BY segment, visitor ORDER BY log_offset ROWS BETWEEN CURRENT ROW AND 1 FOLLOWING
    ) AS replaced
    FROM raw_memberships FINAL
    WHERE segment IN {segment:Array(String)}
        AND if(rule = 0, segment NOT IN (SELECT id FROM raw_rules), (segment, rule) IN (SELECT id, rule_revision FROM raw_rules))
) AS changes
LEFT ANY JOIN (SELECT visitor, lapses FROM raw_audiences FINAL WHERE lapses < now64()) AS lapsed USING visitor
ARRAY JOIN arrayFilter(t -> changed <= t AND t < replaced AND (lapses = 0 OR t < toUnixTimestamp64Milli(lapses)), {instants:Array(Int64)}) AS instant
WHERE arrayExists((from_ms, to_ms) -> from_ms <= instant AND (to_ms = 0 OR instant < to_ms), since, until)
GROUP BY day, segment ORDER BY day, segment
{{end}}
