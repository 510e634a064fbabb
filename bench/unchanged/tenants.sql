-- SQLite's indexes answer these joins, and a join on the equality alone has billions of pairs.
-- The pairs grow with the square of the rows, so there are at most 500,000 messages.
CREATE TABLE users(id INTEGER PRIMARY KEY, tenant INTEGER, name TEXT);
CREATE TABLE messages(id INTEGER PRIMARY KEY, tenant INTEGER, sender INTEGER, recipient INTEGER, size INTEGER);
WITH RECURSIVE s(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM s WHERE i < min({n}, 1000000) / 20)
INSERT INTO users SELECT i, i % 10, 'u' || i FROM s;
WITH RECURSIVE s(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM s WHERE i < min({n}, 1000000) / 2),
  r(i, h, each) AS (SELECT i, (i * 48271 % 2147483647) * (i % 9973 + 16807) % 2147483647, min({n}, 1000000) / 200 FROM s)
INSERT INTO messages SELECT i, i % 10, h % each * 10 + i % 10, h / 7 % each * 10 + i % 10, h % 1000 FROM r;
CREATE INDEX messages_sender ON messages(sender);
CREATE INDEX messages_recipient ON messages(recipient);
ANALYZE;

-- query unchanged_either_party
-- title a join on a tenant and on either of two indexed columns
-- wrong guess
SELECT m.tenant, count(*) FROM messages m JOIN users u ON m.tenant = u.tenant AND u.id IN (m.sender, m.recipient) GROUP BY 1;

-- query unchanged_sudden_matches [30]
-- title the same, once its parameter has matched nothing 200 times
-- wrong guess
-- after 200 [0]
SELECT m.tenant, count(*) FROM messages m JOIN users u ON m.tenant = u.tenant AND u.id IN (m.sender, m.recipient) WHERE m.size < ? GROUP BY 1;

-- query unchanged_never_reached
-- title a large table of WITH that is never reached
WITH pairs AS MATERIALIZED (SELECT a.id FROM messages a JOIN messages b USING (sender))
SELECT count(*) FROM users u CROSS JOIN messages m WHERE u.id < 9 AND u.name = 'nobody' AND m.size = u.id AND m.id IN pairs;
