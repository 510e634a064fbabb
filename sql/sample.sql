-- The table that the manual's examples read: 200,000 made-up trades, the same on every machine.
CREATE TABLE trades(id INTEGER PRIMARY KEY, symbol TEXT, ts INTEGER, price REAL, qty INTEGER);
WITH RECURSIVE draw(id, n) AS (
  SELECT 1, 42 UNION ALL SELECT id + 1, n * 48271 % 2147483647 FROM draw LIMIT 200000)
INSERT INTO trades
SELECT id, substr('ACMEBOLTCOREDUNEECHO', n % 5 * 4 + 1, 4), id * 1000 + n % 997,
       (5000 + n % 100003) / 100.0, 1 + n / 7 % 500
FROM draw;
