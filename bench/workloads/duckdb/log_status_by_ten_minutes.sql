-- type hits.now TIMESTAMP

-- query log_status_by_ten_minutes
SELECT time_bucket(INTERVAL 10 MINUTE, now) AS slot,
       sum(CASE WHEN status = '200' THEN 1 ELSE 0 END) AS fine, sum(CASE WHEN status = '500' THEN 1 ELSE 0 END) AS broken
FROM hits GROUP BY slot ORDER BY slot;
