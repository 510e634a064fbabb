-- Made-up data and SQL, for a job reported in duckdb/duckdb.
-- A peer gave one table's rows for another of the same layout.
ATTACH '{attached}' AS twin;
CREATE TABLE moves(id INTEGER PRIMARY KEY, tag TEXT, amount INTEGER);
CREATE TABLE moves_old(id INTEGER PRIMARY KEY, tag TEXT, amount INTEGER);
CREATE TABLE twin.moves(id INTEGER PRIMARY KEY, tag TEXT, amount INTEGER);
WITH RECURSIVE s(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM s WHERE i < {n} / 2),
  r(i, h) AS (SELECT i, (i * 48271 % 2147483647) * (i % 9973 + 16807) % 2147483647 FROM s)
INSERT INTO main.moves SELECT i, 't' || (h % 9), h % 100 FROM r;
INSERT INTO moves_old SELECT id, tag, (amount + id) % 101 FROM main.moves;
INSERT INTO twin.moves SELECT id, tag, (amount * 7 + id) % 103 FROM main.moves;

-- query peer_twin_scalars
ATTACH '{attached}' AS twin;
SELECT (SELECT sum(amount) FROM main.moves WHERE amount > 5), (SELECT sum(amount) FROM moves_old WHERE amount > 5), (SELECT sum(amount) FROM twin.moves WHERE amount > 5);

-- query peer_twin_arms
ATTACH '{attached}' AS twin;
SELECT 1, tag, sum(amount) FROM main.moves GROUP BY tag UNION ALL SELECT 2, tag, sum(amount) FROM moves_old GROUP BY tag UNION ALL SELECT 3, tag, sum(amount) FROM twin.moves GROUP BY tag ORDER BY 1, 2;

-- query peer_twin_attached_only
ATTACH '{attached}' AS twin;
SELECT tag, sum(amount) FROM twin.moves GROUP BY tag;
