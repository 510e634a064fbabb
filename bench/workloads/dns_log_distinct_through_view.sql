-- A DNS filter lists the distinct names that it blocked, through a view that looks them up. The data is made up.
CREATE TABLE names(id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE);
WITH RECURSIVE s(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM s WHERE i < 20000)
INSERT INTO names SELECT i, 'h' || (i * 7919 % 20011) || '.example' FROM s;
CREATE TABLE lookup_rows(id INTEGER PRIMARY KEY AUTOINCREMENT, at INTEGER NOT NULL, kind INTEGER NOT NULL, verdict INTEGER NOT NULL, name INTEGER NOT NULL);
WITH RECURSIVE s(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM s WHERE i < {n}),
  r(i, h) AS (SELECT i, (i * 48271 % 2147483647) * (i % 9973 + 16807) % 2147483647 FROM s)
INSERT INTO lookup_rows SELECT i, 1700000000 + i * 3, 1 + h % 3, 1 + h / 3 % 11, 1 + h / 33 % (1 + h % 19999) FROM r;
CREATE INDEX lookup_at ON lookup_rows(at);
CREATE VIEW lookups AS SELECT id, at, kind, verdict,
  CASE typeof(name) WHEN 'integer' THEN (SELECT n.name FROM names n WHERE n.id = l.name) ELSE name END AS name FROM lookup_rows l;

-- query dns_log_distinct_through_view
SELECT DISTINCT name FROM lookups WHERE kind IN (1, 2) AND verdict IN (4, 5, 10, 11) ORDER BY name;
