-- Made-up data and SQL, for a job reported in lossless-claude/lcm.
-- Needs FTS5. Half the row count, as in the report.
CREATE TABLE notes(id INTEGER PRIMARY KEY, thread INTEGER NOT NULL, body TEXT NOT NULL, written TEXT NOT NULL);
WITH RECURSIVE s(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM s WHERE i < {n} / 2),
  r(i, h) AS (SELECT i, (i * 48271 % 2147483647) * (i % 9973 + 16807) % 2147483647 FROM s)
INSERT INTO notes SELECT i, i / 300, printf('w%d w%d w%d w%d w%d w%d', h % 20, h / 20 % 50, h / 1000 % 400, h / 7 % 3000, h / 11 % 9000, h / 13 % 30), datetime(1700000000 + i * 7, 'unixepoch') FROM r;
CREATE INDEX notes_thread ON notes(thread);
CREATE VIRTUAL TABLE note_words USING fts5(body, content = notes, content_rowid = id);
INSERT INTO note_words(note_words) VALUES ('rebuild');

-- query full_text_ranked_then_newest ["w3 OR w7 OR w44"]
SELECT n.id, n.thread, snippet(note_words, 0, '<', '>', '..', 8) AS piece, rank
FROM note_words JOIN notes n ON n.id = note_words.rowid WHERE note_words MATCH ? ORDER BY rank, n.written DESC LIMIT 50;
