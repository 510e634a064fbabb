-- Made-up data and SQL: what scripts and ORMs send to a request log.
CREATE TABLE log(id INTEGER PRIMARY KEY, at TEXT, user INTEGER, path TEXT, status INTEGER, ms REAL, tags TEXT);
WITH RECURSIVE s(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM s WHERE i < {n}),
  r(i, h) AS (SELECT i, (i * 48271 % 2147483647) * (i % 9973 + 16807) % 2147483647 FROM s)
INSERT INTO log SELECT i, datetime(1700000000 + i * 8000000 / {n}, 'unixepoch'), 1 + h % 5000, '/page/' || (h / 7 % 600), 200 + h / 11 % 4 * 100,
  h / 13 % 4000 / 8.0, json_array('t' || (h % 30), 'u' || (h / 30 % 7)) FROM r;

-- query every_day_even_empty_ones
WITH RECURSIVE days(day) AS (SELECT '2023-11-01' UNION ALL SELECT date(day, '+1 day') FROM days WHERE day < '2023-11-20')
SELECT day, count(l.id) FROM days LEFT JOIN log l ON date(l.at) = day GROUP BY day ORDER BY day;

-- query tag_counts
SELECT j.value, count(*) FROM log, json_each(log.tags) j GROUP BY 1 ORDER BY 2 DESC, 1;

-- query users_from_a_json_list ["[3, 50, 700, 4001]"]
SELECT user, count(*), avg(ms) FROM log WHERE user IN (SELECT value FROM json_each(?)) GROUP BY user;

-- query groups_as_json
SELECT json_object('path', path, 'hits', count(*), 'statuses', json_group_array(DISTINCT status)) FROM log GROUP BY path;

-- query twenty_parameters [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20]
SELECT status, count(*) FROM log WHERE user IN (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) GROUP BY status;

-- query double_quoted_string
SELECT status, count(*) FROM log WHERE path <> "/page/1" GROUP BY status;

-- query slowest_with_its_path
SELECT path, max(ms + id / 1e9) FROM log;

-- query two_means_under_a_limit
SELECT * FROM (SELECT avg(ms) FROM log), (SELECT avg(status) FROM log) LIMIT 100;
