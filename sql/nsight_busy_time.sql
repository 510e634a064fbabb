-- How long each GPU was running at least one kernel, in an Nsight Systems export
-- (nsys export --type sqlite). Kernels on different streams overlap, so each counts only from the
-- latest end of those that started before it.
CREATE VIRTUAL TABLE temp.busy USING gpusort(
  WITH launches AS (
    SELECT deviceId, start, end,
           max(end) OVER (PARTITION BY deviceId ORDER BY start, end
                          ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING) AS covered
    FROM CUPTI_ACTIVITY_KIND_KERNEL)
  SELECT deviceId, sum(max(0, end - max(start, coalesce(covered, start)))) AS busy_ns,
         max(end) - min(start) AS elapsed_ns
  FROM launches
  GROUP BY deviceId);

SELECT * FROM busy ORDER BY deviceId;
