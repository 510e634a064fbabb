-- The median and the 75th percentile of each region, in sales(id, region, amount).
CREATE VIRTUAL TABLE temp.spread USING gpusort(
  SELECT region, count(amount) AS sales, median(amount) AS median, percentile(amount, 75) AS p75
  FROM sales
  GROUP BY region);

SELECT * FROM spread ORDER BY region;
