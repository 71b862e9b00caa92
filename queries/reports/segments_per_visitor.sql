SELECT avg(segments) AS mean, stddevSampStable(segments) AS stddev
FROM (SELECT count() AS segments FROM memberships GROUP BY visitor)
