-- jobs/steps.sio for DuckDB. Without an ORDER BY, lag() streams over the rows in the order of the file.
SET threads = 1;
SELECT count(*)
FROM (
    SELECT ts, magnitude, lag(magnitude, 1, 0) OVER () AS previous
    FROM (
        SELECT ts, round(sqrt(x * x + y * y + z * z)) AS magnitude
        FROM read_csv('samples.csv', header = true, auto_detect = false,
                      columns = {ts: 'BIGINT', x: 'BIGINT', y: 'BIGINT', z: 'BIGINT', vibe: 'BIGINT'})
        WHERE vibe = 0))
WHERE previous > 1250 AND magnitude <= 1250
GROUP BY ts // 120000
ORDER BY ts // 120000;
