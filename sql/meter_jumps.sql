-- Resets and jumps of cumulative meters, in readings(meter, ts, total).
CREATE VIRTUAL TABLE temp.usage USING gpusort(
  SELECT meter, ts, total - lag(total) OVER (PARTITION BY meter ORDER BY ts) AS used
  FROM readings
  WHERE total IS NOT NULL);

-- A meter that went backwards was reset.
SELECT meter, ts, used FROM usage WHERE used < 0 ORDER BY meter, ts;

-- The ten largest jumps.
SELECT meter, ts, used FROM usage ORDER BY used DESC, meter, ts LIMIT 10;
