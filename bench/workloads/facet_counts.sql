-- A data browser counts the commonest values of a column, to offer them as filters. The data is made up.
CREATE TABLE permits(town TEXT, class TEXT, holder TEXT, year INTEGER);
WITH RECURSIVE s(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM s WHERE i < {n}),
  r(i, h) AS (SELECT i, (i * 48271 % 2147483647) * (i % 9973 + 16807) % 2147483647 FROM s)
INSERT INTO permits SELECT CASE WHEN h % 200 > 0 THEN 'town' || (h / 200 % (1 + h % 60)) END, char(65 + h % 6), 'holder ' || i, 1950 + h % 70 FROM r;

-- query facet_counts
SELECT town AS value, count(*) AS count FROM (SELECT rowid, town, class, holder, year FROM permits)
WHERE town IS NOT NULL GROUP BY town ORDER BY count DESC, value LIMIT 31;
