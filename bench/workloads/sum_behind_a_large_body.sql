-- An API gateway adds up tokens by model; one column lies behind a large request body. The data is made up.
CREATE TABLE calls(id INTEGER PRIMARY KEY, made_at TEXT, model TEXT, tokens_in INTEGER, body TEXT, tokens_cached INTEGER DEFAULT 0);
WITH RECURSIVE s(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM s WHERE i < {n} / 500 + 1),
  r(i, h) AS (SELECT i, (i * 48271 % 2147483647) * (i % 9973 + 16807) % 2147483647 FROM s)
INSERT INTO calls SELECT i, datetime(1700000000 + i * 600, 'unixepoch'), 'model' || (h % 6), h % 9000, hex(zeroblob(30000 + h % 40000)), h % 4000 FROM r;

-- query sum_behind_a_large_body
SELECT model, count(*) AS calls, sum(tokens_in) AS tokens, sum(tokens_cached) AS cached FROM calls GROUP BY model ORDER BY model;
