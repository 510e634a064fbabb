-- Made-up data and SQL, for a job reported in navidrome/navidrome.
CREATE TABLE songs(id VARCHAR(255) NOT NULL PRIMARY KEY, shelf INTEGER NOT NULL, title VARCHAR(255), year INTEGER, gone BOOL NOT NULL DEFAULT 0, file VARCHAR(255), people JSONB);
WITH RECURSIVE s(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM s WHERE i < {n}),
  r(i, h) AS (SELECT i, (i * 48271 % 2147483647) * (i % 9973 + 16807) % 2147483647 FROM s)
INSERT INTO songs SELECT printf('%08x%06x', h, i), 1, printf('Song %d%s', h % 90000, CASE h % 17 WHEN 0 THEN ' (Live)' ELSE '' END), 1960 + h / 5 % 65, h % 211 = 0,
  printf('/music/band %d/record %d/%d.flac', h / 3 % 9000, h % 12, i),
  printf('{"performer":[{"id":"p%d","label":"Band %d"},{"id":"p%d","label":"Band %d"}],"writer":[{"id":"w%d","label":"Writer %d"}]}', h / 3 % 9000, h / 3 % 9000, h / 7 % 9000, h / 7 % 9000, h % 500, h % 500) FROM r;
CREATE INDEX songs_title ON songs(title);
CREATE INDEX songs_year ON songs(year);
CREATE INDEX songs_gone ON songs(gone);
ANALYZE;

-- query random_songs
SELECT * FROM songs WHERE NOT gone AND shelf = 1 ORDER BY random() LIMIT 50;

-- query random_songs_seeded [12345]
-- A shuffle that can be paged. The application has its own function for this; here it is arithmetic.
SELECT * FROM songs WHERE NOT gone AND shelf = 1 ORDER BY (rowid * 48271 + ?) % 2147483647 * 16807 % 2147483647, id LIMIT 50;
