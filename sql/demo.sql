-- Sorts, sums and differences a generated table, in stock SQLite and through gpusort.
-- After make, from the project's root:  sqlite3 < sql/demo.sql
.bail on
.open --new build/demo.db
.load ./gpusort
.mode column

.print Generating 2,000,000 trades in build/demo.db, which is removed at the end...
PRAGMA synchronous = OFF;
CREATE TABLE trades(id INTEGER PRIMARY KEY, symbol INTEGER, ts INTEGER, cents INTEGER);
INSERT INTO trades
SELECT value, abs(random() % 1000), abs(random() % 31536000000), abs(random() % 10000000)
FROM generate_series(1, 2000000);

.print "\n== Unchanged SQL: sqlite3 build/demo.db < sql/unchanged.sql"
.shell sqlite3 build/demo.db < sql/unchanged.sql
.print "\n== The same, as: bin/gpusort sqlite3 build/demo.db < sql/unchanged.sql"
.shell bin/gpusort sqlite3 build/demo.db < sql/unchanged.sql

CREATE VIRTUAL TABLE temp.g USING gpusort(trades);
CREATE VIRTUAL TABLE temp.gaps USING gpusort(
  SELECT id, symbol, ts - lag(ts) OVER (PARTITION BY symbol ORDER BY ts, id) AS gap FROM trades);

.print "\n== The extension itself: .load ./gpusort, gpu_sum and virtual tables"
.print "Each query runs in stock SQLite, then twice through gpusort. The cold run starts from an"
.print "empty cache and reads its columns. The warm run finds them cached, as after gpu_preload, which"
.print "also waits for the GPU to start. Results are never cached. The \"real\" times are in seconds."

.print "\n== Sort: SELECT id, cents FROM trades ORDER BY cents DESC, id LIMIT 3 OFFSET 100000"
.print "\nStock SQLite"
.timer on
SELECT id, cents FROM trades ORDER BY cents DESC, id LIMIT 3 OFFSET 100000;
.print "\ngpusort, cold"
SELECT id, cents FROM g ORDER BY cents DESC, id LIMIT 3 OFFSET 100000;
.timer off
.once /dev/null
SELECT gpu_preload('g', 'id', 'cents');
.print "\ngpusort, warm"
.timer on
SELECT id, cents FROM g ORDER BY cents DESC, id LIMIT 3 OFFSET 100000;
.timer off

.print "\n== Sum: SELECT gpu_sum(cents) FROM g"
.once /dev/null
SELECT gpu_evict();
.print "\nStock SQLite"
.timer on
SELECT sum(cents) FROM trades;
.print "\ngpusort, cold"
SELECT gpu_sum(cents) FROM g;
.timer off
.once /dev/null
SELECT gpu_preload('g', 'cents');
.print "\ngpusort, warm"
.timer on
SELECT gpu_sum(cents) FROM g;
.timer off

.print "\n== Difference: the largest ts - lag(ts) OVER (PARTITION BY symbol ORDER BY ts, id)"
.once /dev/null
SELECT gpu_evict();
.print "\nStock SQLite"
.timer on
SELECT id, symbol, ts - lag(ts) OVER (PARTITION BY symbol ORDER BY ts, id) AS gap FROM trades
ORDER BY gap DESC, id LIMIT 3;
.print "\ngpusort, cold"
SELECT * FROM gaps ORDER BY gap DESC, id LIMIT 3;
.timer off
.once /dev/null
SELECT gpu_preload('g', 'id', 'symbol', 'ts');
.print "\ngpusort, warm"
.timer on
SELECT * FROM gaps ORDER BY gap DESC, id LIMIT 3;
.timer off

.print "\n== Where gpusort's runs ran, from gpu_stats"
.mode box --wrap 50 --wordwrap on
SELECT name, plan, backend, reason, round(load_ms, 1) AS load_ms, round(run_ms, 1) AS run_ms
FROM gpu_stats ORDER BY id;

.shell rm build/demo.db
