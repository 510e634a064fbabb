-- Made-up data and SQL, for a job reported in lharries/whatsapp-mcp.
CREATE TABLE rooms(room TEXT PRIMARY KEY, name TEXT);
CREATE TABLE posts(id TEXT, room TEXT, author TEXT, body TEXT, sent TIMESTAMP, mine BOOLEAN, PRIMARY KEY (id, room));
WITH RECURSIVE s(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM s WHERE i < 300),
  r(i, h) AS (SELECT i, (i * 48271 % 2147483647) * (i % 9973 + 16807) % 2147483647 FROM s)
INSERT INTO rooms SELECT 'room' || i, 'Room ' || i FROM r;
WITH RECURSIVE s(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM s WHERE i < {n}),
  r(i, h) AS (SELECT i, (i * 48271 % 2147483647) * (i % 9973 + 16807) % 2147483647 FROM s)
INSERT INTO posts SELECT printf('%08X%06X', h, i), 'room' || (1 + h % 300), 'person' || (h / 3 % 900),
  printf('See you at place %d about the %s, number %d', h % 5000, CASE h / 9 % 400 WHEN 0 THEN 'Invoice' WHEN 1 THEN 'café' ELSE 'usual thing' END, h / 17), datetime(1600000000 + i * 40, 'unixepoch'), h % 3 = 0 FROM r;

-- query chat_substring_search ["%invoice%", 20, 0]
SELECT p.sent, p.author, r.name, p.body, p.mine, p.id FROM posts p JOIN rooms r ON r.room = p.room WHERE lower(p.body) LIKE lower(?) ORDER BY p.sent DESC LIMIT ? OFFSET ?;

-- query chat_substring_filter_only ["%invoice%"]
SELECT id, sent, body FROM posts WHERE lower(body) LIKE lower(?);
