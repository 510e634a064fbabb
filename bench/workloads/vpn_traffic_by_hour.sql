-- A VPN client turns its running byte counters into traffic by the hour. The data is made up.
CREATE TABLE link_samples(id INTEGER PRIMARY KEY, link INTEGER NOT NULL, sent BIGINT NOT NULL, received BIGINT NOT NULL, taken_at TIMESTAMP NOT NULL);
WITH RECURSIVE s(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM s WHERE i < {n}),
  r(i, h) AS (SELECT i, (i * 48271 % 2147483647) * (i % 9973 + 16807) % 2147483647 FROM s)
INSERT INTO link_samples SELECT i, 1 + i % 2, i * 900 + h % 900, i * 7000 + h % 7000, datetime(1700000000 + i * 5, 'unixepoch') FROM r;

-- query vpn_traffic_by_hour ["%Y-%m-%d %H:00:00", 1, "2023-11-14 23:00:00"]
WITH steps AS (
  SELECT link, taken_at,
         coalesce(sent - lag(sent) OVER (PARTITION BY link ORDER BY taken_at), 0) AS up,
         coalesce(received - lag(received) OVER (PARTITION BY link ORDER BY taken_at), 0) AS down
  FROM link_samples)
SELECT strftime(?, taken_at) AS slot, sum(max(up, 0)) AS up, sum(max(down, 0)) AS down
FROM steps WHERE link = ? AND taken_at >= ? GROUP BY slot ORDER BY slot;
