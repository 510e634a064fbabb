-- Made-up data and SQL, for a job reported in navidrome/navidrome.
-- The report has 40,000 songs and 500 rules; this has a fifth of the row count in songs and four.
CREATE TABLE songs(id VARCHAR(255) NOT NULL PRIMARY KEY, shelf INTEGER NOT NULL, title VARCHAR(255), year INTEGER, gone BOOL NOT NULL DEFAULT 0, file VARCHAR(255), people JSONB);
WITH RECURSIVE s(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM s WHERE i < {n} / 5),
  r(i, h) AS (SELECT i, (i * 48271 % 2147483647) * (i % 9973 + 16807) % 2147483647 FROM s)
INSERT INTO songs SELECT printf('%08x%06x', h, i), 1, printf('Song %d%s', h % 90000, CASE h % 17 WHEN 0 THEN ' (Live)' ELSE '' END), 1960 + h / 5 % 65, h % 211 = 0,
  printf('/music/band %d/record %d/%d.flac', h / 3 % 9000, h % 12, i),
  printf('{"performer":[{"id":"p%d","label":"Band %d"},{"id":"p%d","label":"Band %d"}],"writer":[{"id":"w%d","label":"Writer %d"}]}', h / 3 % 9000, h / 3 % 9000, h / 7 % 9000, h / 7 % 9000, h % 500, h % 500) FROM r;
CREATE INDEX songs_title ON songs(title);
CREATE INDEX songs_year ON songs(year);
CREATE INDEX songs_gone ON songs(gone);
ANALYZE;

-- query playlist_rules_over_json_tree ["%Band 77%", "%Band 1234%", "%Band 808%", "%Band 4500%", "%(Live)%"]
SELECT id, title FROM songs s WHERE (
     EXISTS (SELECT 1 FROM json_tree(s.people, '$.performer') j WHERE j.key = 'label' AND j.atom LIKE ?)
  OR EXISTS (SELECT 1 FROM json_tree(s.people, '$.performer') j WHERE j.key = 'label' AND j.atom LIKE ?)
  OR EXISTS (SELECT 1 FROM json_tree(s.people, '$.performer') j WHERE j.key = 'label' AND j.atom LIKE ?)
  OR EXISTS (SELECT 1 FROM json_tree(s.people, '$.performer') j WHERE j.key = 'label' AND j.atom LIKE ?))
  AND title NOT LIKE ? ORDER BY title, id;
