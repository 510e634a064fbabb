-- A ticket tracker: what its ORM, its search and a Datasette beside it send. The data is made up.
-- It has never been analyzed, as most applications' databases have not. Needs FTS5.
CREATE TABLE people(id INTEGER NOT NULL, login VARCHAR NOT NULL COLLATE NOCASE, team VARCHAR, PRIMARY KEY (id), UNIQUE (login));
CREATE TABLE projects(id INTEGER NOT NULL, slug VARCHAR NOT NULL, PRIMARY KEY (id), UNIQUE (slug));
CREATE TABLE tickets(id INTEGER NOT NULL, project_id INTEGER NOT NULL, author_id INTEGER NOT NULL, assignee_id INTEGER, state VARCHAR(8) NOT NULL, priority INTEGER NOT NULL,
  title VARCHAR NOT NULL, tags JSON, created_at DATETIME NOT NULL, updated_at DATETIME NOT NULL, deleted_at DATETIME, PRIMARY KEY (id));
CREATE TABLE comments(id INTEGER NOT NULL, ticket_id INTEGER NOT NULL, author_id INTEGER NOT NULL, body TEXT NOT NULL, created_at DATETIME NOT NULL, PRIMARY KEY (id));
CREATE TABLE watchers(ticket_id INTEGER NOT NULL, person_id INTEGER NOT NULL, PRIMARY KEY (ticket_id, person_id)) WITHOUT ROWID;
WITH RECURSIVE s(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM s WHERE i < 2000),
  r(i, h) AS (SELECT i, (i * 48271 % 2147483647) * (i % 9973 + 16807) % 2147483647 FROM s)
INSERT INTO people SELECT i, 'Person' || i, CASE WHEN h % 10 THEN 'team ' || (h % 24) END FROM r;
WITH RECURSIVE s(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM s WHERE i < 200),
  r(i, h) AS (SELECT i, (i * 48271 % 2147483647) * (i % 9973 + 16807) % 2147483647 FROM s)
INSERT INTO projects SELECT i, 'project-' || i FROM r;
WITH RECURSIVE s(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM s WHERE i < {n} / 4),
  r(i, h) AS (SELECT i, (i * 48271 % 2147483647) * (i % 9973 + 16807) % 2147483647 FROM s)
INSERT INTO tickets SELECT i, 1 + h % 200 * (h / 200 % 100) / 100, 1 + h / 7 % 2000, CASE WHEN h % 4 THEN 1 + h / 11 % 300 END, CASE WHEN h % 7 = 0 THEN 'open' WHEN h % 31 = 0 THEN 'blocked' ELSE 'closed' END, 1 + h / 13 % 5,
  printf('%s in module%d after step %d', '["Crash", "Timeout", "Typo", "Leak", "Freeze"]' ->> (h / 3 % 5), h / 17 % 900, h / 19 % 40), json_array('area' || (h % 12), 'release' || (h / 12 % 30)),
  datetime(1640995200 + i * 126230400 / ({n} / 4), 'unixepoch'), datetime(1640995200 + i * 126230400 / ({n} / 4) + h / 23 % 4000000, 'unixepoch'), CASE WHEN h % 101 = 0 THEN '2025-06-01 00:00:00' END FROM r;
WITH RECURSIVE s(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM s WHERE i < {n}),
  r(i, h) AS (SELECT i, (i * 48271 % 2147483647) * (i % 9973 + 16807) % 2147483647 FROM s)
INSERT INTO comments SELECT i, max(1, i / 4 - h % 50), 1 + h / 3 % 2000 * (h / 29 % 100) / 100,
  printf('I tried build %d again and %s; see line %d of the log.', h / 5 % 9000, CASE h / 7 % 300 WHEN 0 THEN 'it hit a Deadlock' WHEN 1 THEN 'the naïve fix holds' ELSE 'it still happens' END, h / 11 % 5000), datetime(1640995200 + i * 126230400 / {n}, 'unixepoch') FROM r;
WITH RECURSIVE s(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM s WHERE i < {n} / 2),
  r(i, h) AS (SELECT i, (i * 48271 % 2147483647) * (i % 9973 + 16807) % 2147483647 FROM s)
INSERT INTO watchers SELECT (i + 1) / 2, 1 + h % 1000 * 2 + i % 2 FROM r;
CREATE INDEX ix_tickets_project ON tickets(project_id, state, updated_at);
CREATE INDEX ix_tickets_assignee ON tickets(assignee_id);
CREATE INDEX ix_comments_ticket ON comments(ticket_id);
CREATE INDEX ix_comments_author ON comments(author_id);
CREATE INDEX ix_watchers_person ON watchers(person_id);
CREATE VIRTUAL TABLE tickets_fts USING fts5(title, content = tickets, content_rowid = id);
INSERT INTO tickets_fts(tickets_fts) VALUES ('rebuild');
CREATE VIEW ticket_cards AS SELECT t.id, p.slug, t.title, t.state, t.priority, t.updated_at, a.login AS assignee, (SELECT count(*) FROM comments c WHERE c.ticket_id = t.id) AS comments
  FROM tickets t JOIN projects p ON p.id = t.project_id LEFT JOIN people a ON a.id = t.assignee_id WHERE t.deleted_at IS NULL;

-- query tracker_one_ticket [1234]
SELECT * FROM ticket_cards WHERE id = ?;

-- query tracker_thread [1234]
SELECT comments.id AS comments_id, comments.body AS comments_body, people_1.login AS people_1_login FROM comments LEFT OUTER JOIN people AS people_1 ON people_1.id = comments.author_id
WHERE ? = comments.ticket_id ORDER BY comments.created_at;

-- query tracker_open_in_a_project ["project-3", "open", 30, 0]
SELECT * FROM ticket_cards WHERE slug = ? AND state = ? ORDER BY updated_at DESC LIMIT ? OFFSET ?;

-- query tracker_tab_counts [40]
SELECT tickets.state AS tickets_state, count(tickets.id) AS count_1 FROM tickets WHERE tickets.project_id = ? GROUP BY tickets.state;

-- query tracker_complete_a_login ["person12%"]
SELECT id, login FROM people WHERE login LIKE ? ORDER BY login LIMIT 10;

-- query tracker_inbox {"me": 17}
SELECT id, title, updated_at FROM tickets WHERE assignee_id = :me AND state = 'open'
UNION SELECT t.id, t.title, t.updated_at FROM watchers w JOIN tickets t ON t.id = w.ticket_id WHERE w.person_id = :me ORDER BY updated_at DESC LIMIT 20;

-- query tracker_as_json [1234]
SELECT json_object('id', t.id, 'title', t.title, 'watchers', (SELECT json_group_array(login) FROM watchers w JOIN people p ON p.id = w.person_id WHERE w.ticket_id = t.id)) FROM tickets t WHERE t.id = ?;

-- query tracker_columns_of_a_table ["tickets"]
SELECT m.name, c.name, c.type FROM sqlite_master m, pragma_table_info(m.name) c WHERE m.type = 'table' AND m.name = ? ORDER BY c.cid;

-- query tracker_first_page
select id, ticket_id, author_id, body, created_at from comments order by id limit 101;

-- query tracker_full_text ["timeout OR freeze"]
select tickets.id, tickets.title, tickets.state from tickets join tickets_fts on tickets.id = tickets_fts.rowid where tickets_fts match ? order by tickets_fts.rank limit 101;

-- query tracker_search_comments ["deadlock"]
SELECT c.id, c.ticket_id, t.title, c.created_at FROM comments c JOIN tickets t ON t.id = c.ticket_id WHERE lower(c.body) LIKE '%' || lower(?) || '%' ORDER BY c.created_at DESC LIMIT 25;

-- query tracker_count_for_the_pager ["%crash%", 3]
SELECT count(*) AS count_1 FROM (SELECT tickets.id AS tickets_id, tickets.title AS tickets_title FROM tickets WHERE lower(tickets.title) LIKE lower(?) AND tickets.priority >= ? AND tickets.deleted_at IS NULL) AS anon_1;

-- query tracker_facet {"p0": "closed"}
select priority as value, count(*) as count from (select id, project_id, state, priority, title from tickets where "state" = :p0) where priority is not null group by priority order by count desc, value limit 31;

-- query tracker_suggest_a_facet
select author_id, count(*) as n from (select id, ticket_id, author_id, body, created_at from comments) where author_id is not null group by author_id limit 31;

-- query tracker_date_facet
select date(created_at) as value, count(*) as count from (select id, ticket_id, author_id, body, created_at from comments) where date(created_at) is not null group by date(created_at) order by count desc, value limit 31;

-- query tracker_array_facet
with inner as (select id, tags from tickets where state <> 'closed'), items as (select distinct j.value, inner.* from json_each(inner.tags) j join inner)
select value, count(*) as count from items group by value order by count(*) desc, value limit 31;

-- query tracker_sort_by_a_column
select id, ticket_id, author_id, body, created_at from comments order by body desc limit 101;

-- query tracker_most_discussed
SELECT id, slug, title, comments FROM ticket_cards ORDER BY comments DESC, id LIMIT 20;

-- query tracker_last_word_on_each ["open"]
SELECT t.id, c.author_id, c.created_at FROM tickets t JOIN (SELECT ticket_id, author_id, created_at, row_number() OVER (PARTITION BY ticket_id ORDER BY created_at DESC, id DESC) AS place FROM comments) c ON c.ticket_id = t.id AND c.place = 1
WHERE t.state = ? AND c.author_id <> t.author_id ORDER BY c.created_at LIMIT 50;

-- query tracker_time_to_first_reply
SELECT t.priority, count(*) AS tickets, avg(unixepoch(f.first) - unixepoch(t.created_at)) / 3600 AS hours
FROM tickets t JOIN (SELECT ticket_id, min(created_at) AS first FROM comments GROUP BY ticket_id) f ON f.ticket_id = t.id GROUP BY t.priority;

-- query tracker_activity_by_team ["2025-01-01"]
SELECT p.team, count(*) AS comments, count(DISTINCT c.ticket_id) AS tickets, sum(length(c.body)) AS characters FROM comments c JOIN people p ON p.id = c.author_id WHERE c.created_at >= ? GROUP BY p.team ORDER BY comments DESC;

-- query tracker_likely_duplicates
SELECT project_id, title, count(*) AS copies, group_concat(id) AS ids FROM tickets WHERE deleted_at IS NULL GROUP BY project_id, title HAVING count(*) > 1 ORDER BY copies DESC, project_id, title LIMIT 100;
