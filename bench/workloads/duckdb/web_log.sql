-- type visits.at TIMESTAMP
-- type visits.detail JSON

-- query urls_that_contain
SELECT site, count(*) AS hits, min(url) AS first FROM visits WHERE url ILIKE ? GROUP BY site ORDER BY hits DESC, site LIMIT 10;

-- query visitors_by_minute_of_hour
SELECT printf('%02d', minute), visitors
FROM (SELECT minute("at") AS minute, count(DISTINCT visitor) AS visitors FROM visits GROUP BY 1) ORDER BY minute;

-- query label_few_rows
-- SQLite's upper() changes only ASCII letters; DuckDB's would give another answer.
SELECT CASE WHEN origin = '' THEN 'direct' ELSE origin END AS origin,
       translate(title, 'abcdefghijklmnopqrstuvwxyz', 'ABCDEFGHIJKLMNOPQRSTUVWXYZ') AS title, count(*) AS hits
FROM visits WHERE site = ? GROUP BY 1, 2 ORDER BY hits DESC, 1, 2 NULLS FIRST LIMIT 10;

-- query bytes_by_device_from_json
-- from_json parses each document once.
SELECT fields.device, sum(fields.bytes) AS bytes
FROM (SELECT from_json(detail, '{"device": "VARCHAR", "bytes": "BIGINT"}') AS fields FROM visits) GROUP BY 1 ORDER BY 1;
