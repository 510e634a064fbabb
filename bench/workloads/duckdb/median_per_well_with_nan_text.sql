-- query median_per_well_with_nan_text
SELECT well, median(area) AS median FROM cells WHERE NOT isnan(area) GROUP BY well ORDER BY well;
