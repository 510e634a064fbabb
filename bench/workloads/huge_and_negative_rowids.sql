-- A feed finds its most liked posts, whose rowids are sparse, huge or negative. The data is made up.
CREATE TABLE posts(id INTEGER PRIMARY KEY, likes INTEGER);
WITH RECURSIVE s(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM s WHERE i < {n}),
  r(i, h) AS (SELECT i, (i * 48271 % 2147483647) * (i % 9973 + 16807) % 2147483647 FROM s)
INSERT INTO posts SELECT CASE i % 3 WHEN 0 THEN -i ELSE 1790000000000000000 + i * 4194304 END, h % 100003 FROM r;
INSERT INTO posts VALUES (0, 200000), (9223372036854775807, 200001), (-9223372036854775808, 200002);

-- query huge_and_negative_rowids
SELECT id, likes FROM posts ORDER BY likes DESC, id LIMIT 20;
