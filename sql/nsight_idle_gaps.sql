-- The 20 longest times that a CUDA stream sat idle between kernels, in an Nsight Systems export
-- (nsys export --type sqlite).
CREATE VIRTUAL TABLE temp.gaps USING gpusort(
  SELECT deviceId, streamId, start,
         start - lag(end) OVER (PARTITION BY deviceId, streamId ORDER BY start) AS idle_ns,
         s.value AS next_kernel
  FROM CUPTI_ACTIVITY_KIND_KERNEL k JOIN StringIds s ON s.id = k.shortName);

SELECT * FROM gaps WHERE idle_ns > 0 ORDER BY idle_ns DESC, start, deviceId, streamId LIMIT 20;
