SELECT segment, count() AS visitors FROM memberships GROUP BY segment ORDER BY visitors DESC, segment
