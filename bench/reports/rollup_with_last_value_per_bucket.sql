-- Made-up data and SQL, for a job reported in Subverting-complexity/Telltale.
-- SQLite scans the table once for each bucket, so this has a fortieth of the row count.
CREATE TABLE samples(at INTEGER PRIMARY KEY, cpu REAL, free_mb REAL, fitted_mb REAL);
WITH RECURSIVE s(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM s WHERE i < {n} / 40),
  r(i, h) AS (SELECT i, (i * 48271 % 2147483647) * (i % 9973 + 16807) % 2147483647 FROM s)
INSERT INTO samples SELECT 1700000000000 + i * 5000, h % 400 / 4.0, 2000 + h % 9000, 16000 + i / 9000 * 8000 FROM r;

-- query rollup_with_last_value_per_bucket_select [60000, 1800000000000]
-- The report inserts these rows into a table.
SELECT at / ?1 * ?1, avg(cpu), max(cpu), avg(free_mb),
  (SELECT z.fitted_mb FROM samples z WHERE z.at / ?1 = samples.at / ?1 ORDER BY z.at DESC LIMIT 1), count(*) FROM samples WHERE at < ?2 GROUP BY at / ?1;
