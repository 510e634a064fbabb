-- An operator counts a log's good and failed requests in every ten minutes. The data is made up.
CREATE TABLE hits(now TEXT, status TEXT, route TEXT);
WITH RECURSIVE s(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM s WHERE i < {n}),
  r(i, h) AS (SELECT i, (i * 48271 % 2147483647) * (i % 9973 + 16807) % 2147483647 FROM s)
INSERT INTO hits SELECT strftime('%Y-%m-%dT%H:%M:%fZ', 1700000000 + i * 0.25, 'unixepoch'), CASE h % 20 WHEN 0 THEN '500' WHEN 1 THEN '404' ELSE '200' END, '/r/' || (h % 300) FROM r;

-- query log_status_by_ten_minutes
SELECT datetime(strftime('%s', now) / 600 * 600, 'unixepoch') AS slot,
       sum(CASE WHEN status = '200' THEN 1 ELSE 0 END) AS fine, sum(CASE WHEN status = '500' THEN 1 ELSE 0 END) AS broken
FROM hits GROUP BY slot ORDER BY slot;
