-- A content store adds up the sizes of its items, which have long text keys. The data is made up.
CREATE TABLE items(id TEXT PRIMARY KEY, bytes INTEGER);
WITH RECURSIVE s(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM s WHERE i < {n}),
  r(i, h) AS (SELECT i, (i * 48271 % 2147483647) * (i % 9973 + 16807) % 2147483647 FROM s)
INSERT INTO items SELECT printf('%064x', i), h % 120000 FROM r;

-- query store_size_total
SELECT total(bytes) AS used FROM items;
