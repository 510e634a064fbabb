-- A lab takes the median cell area in each well, where a missing number is the text 'nan'. The data is made up.
CREATE TABLE cells(well TEXT, image INTEGER, area FLOAT);
WITH RECURSIVE s(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM s WHERE i < {n}),
  r(i, h) AS (SELECT i, (i * 48271 % 2147483647) * (i % 9973 + 16807) % 2147483647 FROM s)
INSERT INTO cells SELECT printf('W%03d', i / 9 % 384), i / 200, CASE WHEN h % 500 = 0 THEN 'nan' ELSE h % 100000 / 16.0 END FROM r;

-- query median_per_well_with_nan_text
SELECT well, avg(area) AS median
FROM (SELECT well, area, row_number() OVER (PARTITION BY well ORDER BY area) AS k, count(*) OVER (PARTITION BY well) AS n
      FROM cells WHERE area != 'nan')
WHERE k IN ((n + 1) / 2, (n + 2) / 2) GROUP BY well ORDER BY well;
