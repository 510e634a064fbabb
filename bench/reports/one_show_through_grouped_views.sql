-- Made-up data and SQL, for a job reported in xbmc/xbmc.
-- One show is wanted, but the inner view totals all of them.
CREATE TABLE shows(show INTEGER PRIMARY KEY, title TEXT, plot TEXT);
CREATE TABLE series(id INTEGER PRIMARY KEY, show INTEGER, number INTEGER, name TEXT);
CREATE TABLE clips(clip INTEGER PRIMARY KEY, file TEXT, plays INTEGER, played TEXT, added TEXT);
CREATE TABLE parts(id INTEGER PRIMARY KEY, clip INTEGER, show INTEGER, number VARCHAR(24), aired TEXT);
WITH RECURSIVE s(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM s WHERE i < {n} / 200),
  r(i, h) AS (SELECT i, (i * 48271 % 2147483647) * (i % 9973 + 16807) % 2147483647 FROM s)
INSERT INTO shows SELECT i, 'Show ' || i, printf('%.200c', 'p') FROM r;
INSERT INTO series(show, number, name) SELECT show, column1, 'Series ' || column1 FROM shows, (VALUES (1), (2), (3), (4), (5));
WITH RECURSIVE s(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM s WHERE i < {n} / 2),
  r(i, h) AS (SELECT i, (i * 48271 % 2147483647) * (i % 9973 + 16807) % 2147483647 FROM s)
INSERT INTO clips SELECT i, printf('clip%d.mkv', i), nullif(h % 3, 0), CASE WHEN h % 3 THEN datetime(1600000000 + h % 90000000, 'unixepoch') END, datetime(1500000000 + i * 60, 'unixepoch') FROM r;
WITH RECURSIVE s(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM s WHERE i < {n} / 2),
  r(i, h) AS (SELECT i, (i * 48271 % 2147483647) * (i % 9973 + 16807) % 2147483647 FROM s)
INSERT INTO parts SELECT i, i, 1 + (i - 1) / 100, 1 + i / 20 % 5, date(1200000000 + h % 300000000, 'unixepoch') FROM r;
CREATE INDEX series_show ON series(show, number);
CREATE UNIQUE INDEX parts_clip ON parts(clip, id);
CREATE INDEX parts_show ON parts(show, id);
CREATE INDEX parts_number ON parts(number);
CREATE VIEW show_totals AS SELECT s.show, max(c.played) AS played, nullif(count(p.number), 0) AS parts, count(c.plays) AS seen, count(DISTINCT p.number) AS series, max(c.added) AS added
  FROM shows s LEFT JOIN parts p ON p.show = s.show LEFT JOIN clips c ON c.clip = p.clip GROUP BY s.show;
CREATE VIEW show_cards AS SELECT s.*, t.played, t.parts, t.seen FROM shows s LEFT JOIN show_totals t ON t.show = s.show;
CREATE VIEW series_cards AS SELECT e.id, e.show, e.number, e.name, k.title, k.seen AS show_seen, count(DISTINCT p.id) AS parts, count(c.plays) AS seen, min(p.aired) AS aired
  FROM series e JOIN show_cards k ON k.show = e.show JOIN parts p ON p.show = e.show AND p.number = e.number JOIN clips c ON c.clip = p.clip
  GROUP BY e.id, e.show, e.number, e.name, k.title, k.seen;

-- query one_show_through_grouped_views [3]
SELECT * FROM series_cards WHERE show = ?;
