-- jobs/devices.sio for DuckDB. It is spared putting the results in order.
SET threads = 1;
COPY (
    SELECT ts // 60000 * 60000 AS minute, device, avg(temp) AS mean
    FROM read_json('readings.jsonl', format = 'newline_delimited',
                   columns = {ts: 'BIGINT', device: 'VARCHAR', temp: 'DOUBLE', rssi: 'BIGINT'})
    GROUP BY minute, device
) TO 'duckdb.jsonl' (FORMAT json);
