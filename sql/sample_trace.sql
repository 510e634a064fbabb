-- A made-up trace for the manual's examples: 100,000 kernel launches on two devices, under the
-- names that an Nsight Systems export uses. It is the same on every machine.
CREATE TABLE StringIds(id INTEGER PRIMARY KEY, value TEXT);
INSERT INTO StringIds VALUES (1, 'elementwise'), (2, 'softmax'), (3, 'all_reduce'), (4, 'gemm');

CREATE TABLE CUPTI_ACTIVITY_KIND_KERNEL(
  start INTEGER, end INTEGER, deviceId INTEGER, streamId INTEGER, shortName INTEGER);
WITH RECURSIVE draw(id, n, start) AS (
  SELECT 1, 42, 0
  UNION ALL
  SELECT id + 1, n * 48271 % 2147483647, start + 20000 + n % 30011 + iif(n % 9973, 0, n / 100)
  FROM draw LIMIT 100000)
INSERT INTO CUPTI_ACTIVITY_KIND_KERNEL
SELECT start, start + (1 + n / 7 % 4) * (5000 + n % 14009), id % 2, 7 + id / 2 % 2, 1 + n / 7 % 4
FROM draw;
