-- Made-up data and SQL, for a job reported in simonw/sqlite-utils.
CREATE TABLE loans(id INTEGER PRIMARY KEY, lent TEXT, title TEXT, author TEXT, medium TEXT, work INTEGER);
WITH RECURSIVE s(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM s WHERE i < {n}),
  r(i, h) AS (SELECT i, (i * 48271 % 2147483647) * (i % 9973 + 16807) % 2147483647 FROM s)
INSERT INTO loans SELECT i, date(1500000000 + i * 100, 'unixepoch'), printf('The book of %d things', h % 60000), CASE WHEN h % 60000 % 13 THEN 'Author ' || (h % 60000 % 7000) END, 'm' || (h % 60000 % 5), NULL FROM r;

-- query split_out_a_lookup_table_select
-- The report makes a table of these rows.
SELECT DISTINCT title, author, medium FROM loans;
