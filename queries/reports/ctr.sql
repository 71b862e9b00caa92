{{/* The baseline is read apart from the rows, because a visitor in three segments is in three of them. */ -}}
WITH selected AS (
    SELECT * FROM raw_ad_events
    WHERE type IN ('impression', 'click')
        AND impression_time >= fromUnixTimestamp64Milli({from:Int64}) AND impression_time < fromUnixTimestamp64Milli({to:Int64})
)
SELECT {{range .By}}{{.Shown}} AS {{.Name}}, {{end}}impressions, clicks,
    clicks / nullIf(impressions, 0) AS ctr, 100 * ctr / nullIf(baseline, 0) AS `index`
FROM (
    SELECT 1 AS everything, {{range .By}}{{.Key}} AS by_{{.Name}}, {{end}}
        countIf(type = 'impression') AS impressions, countIf(type = 'click') AS clicks
    FROM selected GROUP BY ALL
) AS grouped
LEFT JOIN (
    SELECT 1 AS everything, {{range .Baseline}}{{.Key}} AS by_{{.Name}}, {{end}}
        countIf(type = 'click') / nullIf(countIf(type = 'impression'), 0) AS baseline
    FROM selected GROUP BY ALL
) AS overall USING (everything{{range .Baseline}}, by_{{.Name}}{{end}})
ORDER BY {{range .By}}by_{{.Name}}, {{end}}everything
