-- query distinct_buyers_by_local_day
SELECT CAST(to_timestamp("at") AS DATE) AS day, count(DISTINCT buyer) AS buyers
FROM sales WHERE store = ? AND "at" BETWEEN ? AND ? GROUP BY day ORDER BY day;
