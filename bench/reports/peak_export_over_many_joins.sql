-- Made-up data and SQL, for a job reported in PyProphet/pyprophet.
-- Keys are large scattered integers, and the score tables have indexes but no key.
CREATE TABLE runs(id INT PRIMARY KEY NOT NULL, file TEXT);
CREATE TABLE ions(id INT PRIMARY KEY NOT NULL, sequence TEXT, charge INT, mz REAL, decoy INT);
CREATE TABLE peaks(id INT PRIMARY KEY NOT NULL, run INT NOT NULL, ion INT NOT NULL, rt REAL, lo REAL, hi REAL);
CREATE TABLE peak_areas(peak INT NOT NULL, area REAL, apex REAL, fit REAL);
CREATE TABLE peak_scores(peak INT, score REAL, place INT, q REAL);
WITH RECURSIVE s(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM s WHERE i < 4),
  r(i, h) AS (SELECT i, (i * 48271 % 2147483647) * (i % 9973 + 16807) % 2147483647 FROM s)
INSERT INTO runs SELECT h * 1000003, printf('run%d.raw', i) FROM r;
WITH RECURSIVE s(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM s WHERE i < {n} / 40),
  r(i, h) AS (SELECT i, (i * 48271 % 2147483647) * (i % 9973 + 16807) % 2147483647 FROM s)
INSERT INTO ions SELECT i, printf('PEP%XK', h), 2 + h % 3, 400 + h % 80000 / 100.0, i % 2 FROM r;
WITH RECURSIVE s(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM s WHERE i < {n} / 2),
  r(i, h) AS (SELECT i, (i * 48271 % 2147483647) * (i % 9973 + 16807) % 2147483647 FROM s)
INSERT INTO peaks SELECT h * 4000000 + i, (SELECT id FROM runs WHERE rowid = 1 + (i - 1) * 4 / ({n} / 2)), 1 + (i - 1) / 5 % ({n} / 40), h % 720000 / 100.0, h % 7200 - 9, h % 7200 + 9 FROM r;
INSERT INTO peak_areas SELECT id, id % 1000003 / 3.0, id % 10007, id % 997 / 997.0 FROM peaks ORDER BY rowid;
INSERT INTO peak_scores SELECT id, id % 1009 / 100.0, 1 + rowid % 5, id % 9973 / 30000.0 FROM peaks ORDER BY rowid;
CREATE INDEX peaks_ion ON peaks(ion);
CREATE INDEX peaks_run ON peaks(run);
CREATE INDEX peak_areas_peak ON peak_areas(peak);
CREATE INDEX peak_scores_peak ON peak_scores(peak);

-- query peak_export_over_many_joins [0.05]
SELECT r.id || '_' || n.id AS grp, r.file, n.sequence, n.charge, n.mz, n.decoy, p.id, p.rt, p.lo, p.hi, a.area, a.apex, s.place, s.score, s.q
FROM ions n JOIN peaks p ON p.ion = n.id JOIN runs r ON r.id = p.run LEFT JOIN peak_areas a ON a.peak = p.id LEFT JOIN peak_scores s ON s.peak = p.id
WHERE s.q < ? ORDER BY grp, s.place;

-- query peak_table_for_scoring
SELECT p.*, a.area, a.apex, a.fit, n.charge, n.decoy FROM peak_areas a JOIN peaks p ON p.id = a.peak JOIN ions n ON n.id = p.ion ORDER BY p.run, n.id, p.rt;
