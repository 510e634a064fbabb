-- type link_samples.taken_at TIMESTAMP

-- query vpn_traffic_by_hour
WITH steps AS (
  SELECT link, taken_at, coalesce(sent - lag(sent) OVER w, 0) AS up, coalesce(received - lag(received) OVER w, 0) AS down
  FROM link_samples WINDOW w AS (PARTITION BY link ORDER BY taken_at))
SELECT strftime(hour, ?) AS slot, up, down
FROM (SELECT date_trunc('hour', taken_at) AS hour, sum(greatest(up, 0)) AS up, sum(greatest(down, 0)) AS down
      FROM steps WHERE link = ? AND taken_at >= ? GROUP BY hour) ORDER BY hour;
