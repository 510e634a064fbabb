-- Made-up data and SQL, for a job reported in pi-hole/pi-hole and pi-hole/FTL.
-- The view turns a number into its name with a subquery, and lets the text of older rows through.
CREATE TABLE names(id INTEGER PRIMARY KEY, name TEXT NOT NULL);
CREATE TABLE hosts(id INTEGER PRIMARY KEY, address TEXT NOT NULL);
CREATE TABLE lookup_store(id INTEGER PRIMARY KEY AUTOINCREMENT, at INTEGER NOT NULL, kind INTEGER NOT NULL, verdict INTEGER NOT NULL, name INTEGER NOT NULL, host INTEGER NOT NULL, took REAL);
WITH RECURSIVE s(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM s WHERE i < 20000),
  r(i, h) AS (SELECT i, (i * 48271 % 2147483647) * (i % 9973 + 16807) % 2147483647 FROM s)
INSERT INTO names SELECT i, printf('n%d.zone%d.example', i, h % 300) FROM r;
WITH RECURSIVE s(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM s WHERE i < 40),
  r(i, h) AS (SELECT i, (i * 48271 % 2147483647) * (i % 9973 + 16807) % 2147483647 FROM s)
INSERT INTO hosts SELECT i, '192.0.2.' || i FROM r;
WITH RECURSIVE s(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM s WHERE i < {n}),
  r(i, h) AS (SELECT i, (i * 48271 % 2147483647) * (i % 9973 + 16807) % 2147483647 FROM s)
INSERT INTO lookup_store SELECT i, 1700000000 + i * 3, 1 + h % 5, 1 + h / 7 % 6,
  CASE WHEN i < {n} / 50 THEN printf('old%d.example', h % 90) ELSE 1 + (h % 20000) * (h / 20000 % 1000) * (h / 13 % 1000) / 1000000 END, 1 + h / 11 % 40, h % 900 / 1e4 FROM r;
CREATE UNIQUE INDEX names_name ON names(name);
CREATE INDEX lookup_at ON lookup_store(at);
CREATE VIEW lookups AS SELECT id, at, kind, verdict,
  CASE WHEN typeof(name) = 'integer' THEN (SELECT n.name FROM names n WHERE n.id = l.name) ELSE name END AS name,
  CASE WHEN typeof(host) = 'integer' THEN (SELECT address FROM hosts x WHERE x.id = l.host) ELSE host END AS host, took FROM lookup_store l;

-- query dns_top_names [1700000000, 1800000000]
SELECT name, count(name) AS hits FROM lookups WHERE verdict IN (2, 3) AND at BETWEEN ? AND ? GROUP BY name ORDER BY hits DESC LIMIT 20;

-- query dns_top_hosts [1700000000, 1800000000]
SELECT host, count(host) AS hits FROM lookups WHERE at BETWEEN ? AND ? GROUP BY host ORDER BY hits DESC LIMIT 20;

-- query dns_row_count
SELECT count(*) FROM lookup_store;
