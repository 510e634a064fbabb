-- Returns from tick to tick, and a moving average of 20 ticks, in ticks(symbol, ts, price).
CREATE VIRTUAL TABLE temp.returns USING gpusort(
  SELECT symbol, ts, price,
         1.0 * price / lag(price) OVER history - 1 AS change,
         avg(price) OVER (history ROWS 19 PRECEDING) AS moving_average
  FROM ticks
  WINDOW history AS (PARTITION BY symbol ORDER BY ts));

-- The ten sharpest falls.
SELECT * FROM returns WHERE change < 0 ORDER BY change, symbol, ts LIMIT 10;

-- One symbol's latest ticks. The outer WHERE applies after the window.
SELECT * FROM returns WHERE symbol = 'ACME' ORDER BY ts DESC LIMIT 10;
