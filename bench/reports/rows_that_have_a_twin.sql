-- Made-up data and SQL, for a job reported in sqlite.work, "Optimizing Slow Correlated Subquery with Missing Indexes in SQLite".
-- SQLite scans the table once for each row. The report has 60,000 rows and takes over an hour; this has a hundredth of the row count.
CREATE TABLE members(id INTEGER PRIMARY KEY, family TEXT, alias INTEGER, code TEXT, remark TEXT);
WITH RECURSIVE s(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM s WHERE i < {n} / 100),
  r(i, h) AS (SELECT i, (i * 48271 % 2147483647) * (i % 9973 + 16807) % 2147483647 FROM s)
INSERT INTO members SELECT i, 'family ' || (h % 300), h / 300 % 20, 'C' || (h / 6000 % 30), 'remark ' || i FROM r;

-- query rows_that_have_a_twin
SELECT family, alias, code, remark FROM members
WHERE family IN (SELECT family FROM members t WHERE t.alias = members.alias AND t.code = members.code GROUP BY family, alias, code HAVING count(*) > 1)
ORDER BY family, alias, code, id;
