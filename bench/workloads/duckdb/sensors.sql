-- query newest_states
SELECT * FROM states ORDER BY "at" DESC LIMIT 20;

-- query one_sensor_for_a_day
SELECT count(*), max(coalesce(try_cast(state AS DOUBLE), 0))
FROM states JOIN sensors ON sensors.id = states.sensor WHERE name = ? AND "at" BETWEEN ? AND ?;

-- query hourly_means_of_nothing_yet
SELECT strftime(hour, '%Y-%m-%d %H'), mean, n
FROM (SELECT date_trunc('hour', epoch_ms(CAST("at" * 1000 AS BIGINT))) AS hour, round(avg(CAST(state AS DOUBLE)), 3) AS mean, count(*) AS n
      FROM states WHERE "at" >= ? AND state != 'unavailable' GROUP BY hour) ORDER BY hour;

-- query hourly_means_of_everything
SELECT strftime(hour, '%Y-%m-%d %H'), mean, n
FROM (SELECT date_trunc('hour', epoch_ms(CAST("at" * 1000 AS BIGINT))) AS hour, round(avg(CAST(state AS DOUBLE)), 3) AS mean, count(*) AS n
      FROM states WHERE "at" >= ? AND state != 'unavailable' GROUP BY hour) ORDER BY hour;

-- query latest_state_of_each_sensor
SELECT name, arg_max(state, "at"), max("at") FROM states JOIN sensors ON sensors.id = states.sensor GROUP BY name ORDER BY name;

-- query largest_rise_within_an_hour
SELECT sensor, max(value - lowest) AS rise
FROM (SELECT sensor, CAST(state AS DOUBLE) AS value, min(CAST(state AS DOUBLE)) OVER (PARTITION BY sensor ORDER BY "at" RANGE 3600 PRECEDING) AS lowest
      FROM states WHERE state != 'unavailable') GROUP BY sensor ORDER BY sensor;
