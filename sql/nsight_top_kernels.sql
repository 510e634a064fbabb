-- The ten kernels with the most GPU time, in an Nsight Systems export (nsys export --type sqlite).
CREATE VIRTUAL TABLE temp.kernel_times USING gpusort(
  SELECT s.value AS kernel, count(*) AS launches, sum(end - start) AS total_ns,
         avg(end - start) AS mean_ns, max(end - start) AS longest_ns
  FROM CUPTI_ACTIVITY_KIND_KERNEL k JOIN StringIds s ON s.id = k.shortName
  GROUP BY kernel);

SELECT * FROM kernel_times ORDER BY total_ns DESC, kernel LIMIT 10;
