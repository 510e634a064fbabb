-- The three largest sales of each region, in sales(id, region, amount).
CREATE VIRTUAL TABLE temp.ranked USING gpusort(
  SELECT region, id, amount,
         row_number() OVER (PARTITION BY region ORDER BY amount DESC, id) AS place
  FROM sales);

SELECT region, place, id, amount FROM ranked WHERE place <= 3 ORDER BY region, place;
