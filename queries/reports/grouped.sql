{{/* The index's baseline is read apart from the rows, because a visitor in three segments is in three of them. */ -}}
SELECT {{range .By}}{{.Shown}} AS {{.Name}}, {{end}}{{range $i, $m := .Measures}}{{if $i}}, {{end}}{{.Formula}} AS `{{.Name}}`{{end}}
FROM (
    SELECT 1 AS everything{{range .By}}, {{.Key}} AS by_{{.Name}}{{end}}{{range .Sums}}, {{.Formula}} AS {{.Name}}{{end}}
    FROM ({{template "source" .Source}}) GROUP BY ALL
) AS grouped
{{- with .Baseline}}
LEFT JOIN (
    SELECT 1 AS everything{{range .By}}, {{.Key}} AS by_{{.Name}}{{end}}, sum(clicks) / nullIf(sum(impressions), 0) AS baseline
    FROM ({{template "source" .Source}}) GROUP BY ALL
) AS overall USING (everything{{range .By}}, by_{{.Name}}{{end}})
{{- end}}
WHERE 0{{range .Sums}} OR {{.Name}} != 0{{end}}
ORDER BY {{range .Sort}}{{.}}, {{end}}{{range .By}}by_{{.Name}}, {{end}}everything
{{with .Limit}}LIMIT {{.}}{{end}}

{{- define "source"}}
{{- range $i, $part := .}}{{if $i}} UNION ALL {{end}}
    SELECT {{.Time}} AS at{{range .Columns}}, {{.}}{{end}} FROM {{.Table}}
    WHERE {{.Time}} >= fromUnixTimestamp64Milli(toInt64({{.FromMs}})) AND {{.Time}} < fromUnixTimestamp64Milli(toInt64({{.ToMs}})){{range .Conditions}} AND {{.}}{{end}}
{{- end}}
{{end}}
