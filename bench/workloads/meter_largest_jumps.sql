-- A home server looks for the largest jumps in its meters' hourly totals. The data is made up.
CREATE TABLE hourly(id INTEGER PRIMARY KEY, sensor INTEGER, start_ts FLOAT, state FLOAT, sum FLOAT);
WITH RECURSIVE s(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM s WHERE i < {n}),
  r(i, h) AS (SELECT i, (i * 48271 % 2147483647) * (i % 9973 + 16807) % 2147483647 FROM s)
INSERT INTO hourly SELECT i, i % 100, 1600000000 + i / 100 * 3600, h % 1000 / 8.0,
  CASE WHEN i % 100 < 70 THEN i / 100 * 2 + h % 16 / 8.0 - CASE WHEN h % 4001 = 0 THEN h % 700 ELSE 0 END END FROM r;
CREATE UNIQUE INDEX hourly_sensor ON hourly(sensor, start_ts);

-- query meter_largest_jumps
SELECT id, sensor, change FROM (SELECT id, sensor, sum - lag(sum) OVER (PARTITION BY sensor ORDER BY start_ts) AS change FROM hourly)
ORDER BY abs(change) DESC, id LIMIT 10;
