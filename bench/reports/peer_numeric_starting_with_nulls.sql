-- Made-up data and SQL, for a job reported in sfu-db/connector-x.
-- A peer refused NUMERIC that starts with NULL and mixes integers and reals, and a JSON column of NULLs.
CREATE TABLE assays(id INTEGER PRIMARY KEY, measure VARCHAR(250), amount NUMERIC, extra JSON);
WITH RECURSIVE s(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM s WHERE i < {n}),
  r(i, h) AS (SELECT i, (i * 48271 % 2147483647) * (i % 9973 + 16807) % 2147483647 FROM s)
INSERT INTO assays SELECT i, 'm' || (h % 12), CASE WHEN i < {n} / 10 OR h % 5 = 0 THEN NULL WHEN h % 3 THEN h % 5000 ELSE h % 50000 / 8.0 END, NULL FROM r;

-- query peer_numeric_starting_with_nulls
SELECT measure, typeof(amount), count(*), count(amount), min(amount), max(amount), sum(amount), count(DISTINCT amount), max(extra) FROM assays GROUP BY 1, 2 ORDER BY 1, 2;
