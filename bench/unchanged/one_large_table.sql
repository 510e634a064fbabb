-- Statements whose shape hides how slow or how quick they are. The rows are the standard table's.
CREATE VIRTUAL TABLE temp.generated USING standard_rows({n});
CREATE TABLE t(id INTEGER PRIMARY KEY, k INTEGER, x REAL, ref TEXT);
INSERT INTO t SELECT NULL, k, x, s FROM generated;
CREATE VIEW totals AS SELECT k, count(*) AS n, max(x) AS most FROM t GROUP BY k;
ATTACH '{attached}' AS archive;
CREATE TABLE archive.old(id INTEGER PRIMARY KEY, k INTEGER, x REAL);
INSERT INTO old SELECT id, k, x FROM t;

-- query unchanged_filter ["%abcd%"]
-- title a filter with no sort
SELECT id, x FROM t WHERE lower(ref) LIKE ?;

-- query unchanged_grouped_view [99000]
-- title a grouped view under a WHERE
SELECT * FROM totals WHERE most > ?;

-- query unchanged_limit_never_reached [7]
-- title a LIMIT that is never reached
SELECT id, ref FROM t WHERE k = ? AND x < 100 LIMIT 1000;

-- query unchanged_rounded_max
-- title `round(max(x), 2)` with no index
SELECT round(max(x), 2) FROM t;

-- query unchanged_only_attached
-- title a GROUP BY of an attached table
ATTACH '{attached}' AS archive;
SELECT k, count(*), max(x) FROM archive.old GROUP BY k;

-- query unchanged_ten_distinct
-- title ten rows read from a SELECT DISTINCT
-- read 10
SELECT DISTINCT ref FROM t;

-- query unchanged_six_rows [100]
-- title an aggregate of six rows by rowid
SELECT count(*), max(x) FROM t WHERE id BETWEEN ?1 AND ?1 + 5;
