-- An experiment tracker finds the last value of each metric in each run. The data is made up.
CREATE TABLE points(metric VARCHAR(250) NOT NULL, value FLOAT NOT NULL, logged BIGINT NOT NULL, run VARCHAR(32) NOT NULL, step BIGINT NOT NULL DEFAULT 0,
  PRIMARY KEY (metric, logged, step, run, value));
WITH RECURSIVE s(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM s WHERE i < {n}),
  r(i, h) AS (SELECT i, (i * 48271 % 2147483647) * (i % 9973 + 16807) % 2147483647 FROM s)
INSERT INTO points SELECT 'm' || (i % 8), h % 100000 / 1000.0, 1700000000000 + i * 10, printf('%032x', i / 2000 * 2654435761), i % 2000 / 8 FROM r;
CREATE INDEX points_run ON points(run, metric, step);
ANALYZE;

-- query latest_metric_per_run
SELECT p.run, p.metric, p.step, p.value
FROM points p JOIN (SELECT run, metric, max(step) AS step FROM points GROUP BY run, metric) last
  ON last.run = p.run AND last.metric = p.metric AND last.step = p.step
ORDER BY p.run, p.metric, p.value;
