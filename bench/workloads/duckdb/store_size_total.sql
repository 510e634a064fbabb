-- query store_size_total
SELECT CAST(sum(bytes) AS DOUBLE) AS used FROM items;
