-- The 20 longest times that a CUDA stream sat idle between kernels, in an Nsight Systems export
-- (nsys export --type sqlite).
CREATE VIRTUAL TABLE temp.gaps USING gpusort(
  SELECT deviceId, streamId, start, shortName,
         start - lag(end) OVER (PARTITION BY deviceId, streamId ORDER BY start) AS idle_ns
  FROM CUPTI_ACTIVITY_KIND_KERNEL);

-- Names are looked up last, so that only 20 rows leave the kernels.
SELECT deviceId, streamId, start, idle_ns,
       (SELECT value FROM StringIds WHERE id = shortName) AS next_kernel
FROM gaps
WHERE idle_ns > 0
ORDER BY idle_ns DESC, start, deviceId, streamId
LIMIT 20;
