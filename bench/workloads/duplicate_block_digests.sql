-- A deduplicator finds the digests that more than one block of its files has. The data is made up.
CREATE TABLE blocks(digest BLOB NOT NULL, file INTEGER, pos INTEGER);
WITH RECURSIVE s(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM s WHERE i < {n}),
  r(i, h) AS (SELECT i, (i * 48271 % 2147483647) * (i % 9973 + 16807) % 2147483647 FROM s)
INSERT INTO blocks SELECT CAST(printf('%08x%08x', k * 2654435761 % 4294967296, k) AS BLOB), i / 64, i % 64 * 131072
FROM (SELECT i, CASE WHEN h % 50 = 0 THEN h / 50 % i ELSE i END AS k FROM r);

-- query duplicate_block_digests
SELECT digest FROM blocks GROUP BY digest HAVING count(*) > 1 ORDER BY digest;
