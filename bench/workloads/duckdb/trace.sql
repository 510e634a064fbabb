-- query launch_delay_by_thread
WITH threads AS (
  SELECT c.thread, count(*) AS launches, avg(k.start - c.end) AS delay
  FROM calls c JOIN kernels k ON k.correlation = c.correlation AND k.process = (c.thread & -16777216)
  JOIN names n ON n.id = c.name WHERE n.value ILIKE 'cudaLaunch%' GROUP BY c.thread)
SELECT thread, launches, round(delay, 1) AS delay, round(100.0 * launches / (SELECT sum(launches) FROM threads), 2) AS share
FROM threads ORDER BY thread;

-- query busy_time_of_overlapping_kernels
SELECT device, sum(greatest(0, "end" - greatest(start, coalesce(reach, start)))) AS busy
FROM (SELECT device, start, "end", max("end") OVER (PARTITION BY device ORDER BY start, "end" ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING) AS reach FROM kernels)
GROUP BY device ORDER BY device;

-- query kernel_time_inside_ranges
-- A hash join on the two values of process would take quadratic time. Without the "=" it is a range join.
SELECT coalesce(r.label, n.value) AS label, count(*) AS kernels, sum(k.end - k.start) AS ns
FROM ranges r LEFT JOIN names n ON n.id = r.label_id JOIN kernels k ON k.start >= r.start AND k.start < r.end AND k.process >= r.process AND k.process <= r.process
GROUP BY 1 ORDER BY ns DESC, 1 LIMIT 20;
