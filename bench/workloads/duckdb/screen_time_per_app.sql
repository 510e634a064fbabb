-- type shots.at TIMESTAMP

-- query screen_time_per_app
-- Julian days lose some microseconds of each gap, as SQLite's do.
SELECT app, count(*) AS shots, round(sum(CASE WHEN gap < 300 THEN gap ELSE 0 END) / 60.0, 1) AS minutes
FROM (SELECT app, (julian(lead("at") OVER (PARTITION BY app ORDER BY "at")) - julian("at")) * 86400 AS gap
      FROM shots WHERE app IS NOT NULL AND app != '')
GROUP BY app ORDER BY minutes DESC, app;
