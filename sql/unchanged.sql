-- Ordinary SQL on the demo's table, which sql/demo.sql runs with and without the gpusort command.
.timer on
.print "\nA sort"
SELECT id, cents FROM trades ORDER BY cents DESC, id LIMIT 1 OFFSET 100000;
.print "\nA sum"
SELECT sum(cents) FROM trades;
.print "\nThe longest gap between two trades of a symbol"
SELECT max(gap) FROM (SELECT ts - lag(ts) OVER (PARTITION BY symbol ORDER BY ts) AS gap FROM trades);
