-- The ten kernels with the most GPU time, in an Nsight Systems export (nsys export --type sqlite).
CREATE VIRTUAL TABLE temp.kernel_times USING gpusort(
  SELECT shortName, count(*) AS launches, sum(end - start) AS total_ns,
         avg(end - start) AS mean_ns, max(end - start) AS longest_ns
  FROM CUPTI_ACTIVITY_KIND_KERNEL
  GROUP BY shortName);

SELECT (SELECT value FROM StringIds WHERE id = shortName) AS kernel,
       launches, total_ns, mean_ns, longest_ns
FROM kernel_times
ORDER BY total_ns DESC, shortName
LIMIT 10;
