-- Made-up data and SQL: SQLite's indexes answer these, and a join on the equality alone has billions of pairs.
CREATE TABLE users(id INTEGER PRIMARY KEY, tenant INTEGER, name TEXT);
CREATE TABLE messages(id INTEGER PRIMARY KEY, tenant INTEGER, sender INTEGER, recipient INTEGER, size INTEGER);
WITH RECURSIVE s(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM s WHERE i < {n} / 20)
INSERT INTO users SELECT i, i % 10, 'u' || i FROM s;
WITH RECURSIVE s(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM s WHERE i < {n} * 3 / 10),
  r(i, h) AS (SELECT i, (i * 48271 % 2147483647) * (i % 9973 + 16807) % 2147483647 FROM s)
INSERT INTO messages SELECT i, i % 10, h % ({n} / 200) * 10 + i % 10, h / 7 % ({n} / 200) * 10 + i % 10, h % 1000 FROM r;
CREATE INDEX messages_sender ON messages(sender);
CREATE INDEX messages_recipient ON messages(recipient);
ANALYZE;

-- query either_party_in_a_tenant
-- wrong guess
SELECT m.tenant, count(*) FROM messages m JOIN users u ON m.tenant = u.tenant AND u.id IN (m.sender, m.recipient) GROUP BY 1;

-- query limit_reached_in_the_first_arm
SELECT id FROM users UNION ALL SELECT count(*) FROM messages GROUP BY size LIMIT 5;

-- query common_table_never_reached
WITH pairs AS MATERIALIZED (SELECT a.id FROM messages a JOIN messages b USING (sender))
SELECT count(*) FROM users u CROSS JOIN messages m WHERE u.id < 9 AND u.name = 'nobody' AND m.size = u.id AND m.id IN pairs;
