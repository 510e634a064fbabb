-- A shop counts its distinct buyers on each local day, from a WITHOUT ROWID table. The data is made up.
CREATE TABLE sales(store TEXT, at INTEGER, id INTEGER, item TEXT, buyer TEXT, PRIMARY KEY (store, at, id)) WITHOUT ROWID;
WITH RECURSIVE s(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM s WHERE i < {n}),
  r(i, h) AS (SELECT i, (i * 48271 % 2147483647) * (i % 9973 + 16807) % 2147483647 FROM s)
INSERT INTO sales SELECT char(65 + h % 4), 1600000000 + i * 2, i, 'item' || (h / 4 % 500), 'b' || (h / 7 % 30011) FROM r;

-- query distinct_buyers_by_local_day ["A", 1600000000, 1600864000]
SELECT date(at, 'unixepoch', 'localtime') AS day, count(DISTINCT buyer) AS buyers
FROM sales WHERE store = ? AND at BETWEEN ? AND ? GROUP BY day ORDER BY day;
