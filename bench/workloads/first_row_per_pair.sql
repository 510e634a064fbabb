-- A price list keeps the best offer for each shop and item. The data is made up.
CREATE TABLE offers(shop INTEGER, item INTEGER, price INTEGER, stock INTEGER, serial INTEGER);
WITH RECURSIVE s(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM s WHERE i < {n}),
  r(i, h) AS (SELECT i, (i * 48271 % 2147483647) * (i % 9973 + 16807) % 2147483647 FROM s)
INSERT INTO offers SELECT h % 100, h / 100 % 100, h / 10000 % 50, h % 977, i FROM r;
CREATE INDEX offers_all ON offers(shop, item, price, stock, serial);

-- query first_row_per_pair
SELECT shop, item, price, stock, serial
FROM (SELECT *, row_number() OVER (PARTITION BY shop, item ORDER BY price, stock DESC, serial) AS place FROM offers)
WHERE place = 1 ORDER BY shop, item;
