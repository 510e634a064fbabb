-- A screen recorder adds up the time spent in each app, from the gaps between its shots. The data is made up.
CREATE TABLE shots(id INTEGER PRIMARY KEY, at TIMESTAMP NOT NULL, app TEXT);
WITH RECURSIVE s(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM s WHERE i < {n}),
  r(i, h) AS (SELECT i, (i * 48271 % 2147483647) * (i % 9973 + 16807) % 2147483647 FROM s)
INSERT INTO shots SELECT i, strftime('%Y-%m-%dT%H:%M:%f+00:00', 1700000000 + i * 4 + h % 3, 'unixepoch'), CASE WHEN h % 97 > 0 THEN 'app' || (i / 50 * 7919 % 23) END FROM r;
CREATE INDEX shots_at ON shots(at);

-- query screen_time_per_app
SELECT app, count(*) AS shots, round(sum(CASE WHEN gap < 300 THEN gap ELSE 0 END) / 60.0, 1) AS minutes
FROM (SELECT app, (julianday(lead(at) OVER (PARTITION BY app ORDER BY at)) - julianday(at)) * 86400 AS gap
      FROM shots WHERE app IS NOT NULL AND app != '')
GROUP BY app ORDER BY minutes DESC, app;
