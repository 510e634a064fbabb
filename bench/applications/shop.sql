-- A web shop: what its ORM, its admin pages, its dashboards and its reports send. The data is made up.
-- Orders and events cover 2024 and 2025. A few customers and products have far more than their share.
CREATE TABLE customers(id INTEGER PRIMARY KEY AUTOINCREMENT, email VARCHAR(254) NOT NULL UNIQUE, name VARCHAR(150) NOT NULL, country CHAR(2), is_active BOOL NOT NULL, joined DATETIME NOT NULL);
CREATE TABLE categories(id INTEGER PRIMARY KEY, parent_id INTEGER REFERENCES categories, name TEXT NOT NULL);
CREATE TABLE products(id INTEGER PRIMARY KEY, sku TEXT NOT NULL UNIQUE, name TEXT NOT NULL, category_id INTEGER NOT NULL REFERENCES categories, cents INTEGER NOT NULL, stock INTEGER NOT NULL);
CREATE TABLE orders(id INTEGER PRIMARY KEY AUTOINCREMENT, customer_id BIGINT NOT NULL REFERENCES customers, status VARCHAR(16) NOT NULL, placed DATETIME NOT NULL, shipped DATETIME, cents INTEGER NOT NULL, coupon VARCHAR(32));
CREATE TABLE order_items(id INTEGER PRIMARY KEY, order_id BIGINT NOT NULL REFERENCES orders, product_id BIGINT NOT NULL REFERENCES products, quantity INTEGER NOT NULL, cents INTEGER NOT NULL);
CREATE TABLE events(id INTEGER PRIMARY KEY, at INTEGER NOT NULL, session TEXT NOT NULL, customer_id INTEGER, kind TEXT NOT NULL, path TEXT NOT NULL, ms REAL, details JSON);
WITH RECURSIVE s(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM s WHERE i < {n} / 20),
  r(i, h) AS (SELECT i, (i * 48271 % 2147483647) * (i % 9973 + 16807) % 2147483647 FROM s)
INSERT INTO customers SELECT i, printf('user%d@mail%d.example', i, h % 40), printf('%s %s%d', substr('AdaBenCyrDanEvaFayGusHal', 1 + h % 8 * 3, 3), substr('MoorLundParkRossSatoVega', 1 + h / 8 % 6 * 4, 4), h / 48 % 500),
  CASE WHEN h % 25 THEN substr('USUSUSDEDEGBFRJPBRIN', 1 + h / 7 % 10 * 2, 2) END, h % 12 > 0, datetime(1672531200 + i * 31536000 / ({n} / 20), 'unixepoch') FROM r;
WITH RECURSIVE s(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM s WHERE i < 60),
  r(i, h) AS (SELECT i, (i * 48271 % 2147483647) * (i % 9973 + 16807) % 2147483647 FROM s)
INSERT INTO categories SELECT i, nullif(i / 6, 0), 'Category ' || i FROM r;
WITH RECURSIVE s(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM s WHERE i < {n} / 50),
  r(i, h) AS (SELECT i, (i * 48271 % 2147483647) * (i % 9973 + 16807) % 2147483647 FROM s)
INSERT INTO products SELECT i, printf('SKU-%06d', i), printf('%s %s no. %d', '["Red", "Blue", "Oak", "Steel", "Wool"]' ->> (h % 5), '["chair", "lamp", "table", "shelf", "rug", "mug"]' ->> (h / 5 % 6), i), 1 + h / 30 % 60, 199 + h / 7 % 300 * 100, h / 11 % 80 FROM r;
WITH RECURSIVE s(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM s WHERE i < {n} / 3),
  r(i, h) AS (SELECT i, (i * 48271 % 2147483647) * (i % 9973 + 16807) % 2147483647 FROM s)
INSERT INTO orders SELECT i, 1 + h % ({n} / 20) * (h / 13 % 1000) / 1000, CASE WHEN i > {n} / 3 - 200 THEN 'pending' WHEN h % 23 = 0 THEN 'cancelled' WHEN h % 41 = 0 THEN 'refunded' ELSE 'delivered' END,
  datetime(1704067200 + i * 63158400 / ({n} / 3), 'unixepoch'), CASE WHEN i <= {n} / 3 - 200 AND h % 23 THEN datetime(1704070800 + i * 63158400 / ({n} / 3) + h / 3 % 500000, 'unixepoch') END,
  500 + h / 17 % 60000, CASE WHEN h % 9 = 0 THEN 'SAVE' || (5 + h / 9 % 6 * 5) END FROM r;
WITH RECURSIVE s(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM s WHERE i < {n} / 3 * 3),
  r(i, h) AS (SELECT i, (i * 48271 % 2147483647) * (i % 9973 + 16807) % 2147483647 FROM s)
INSERT INTO order_items SELECT i, (i + 2) / 3, 1 + h % ({n} / 50) * (h / 19 % 1000) / 1000, 1 + h / 7 % 4, 199 + h / 11 % 300 * 100 FROM r;
WITH RECURSIVE s(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM s WHERE i < {n}),
  r(i, h) AS (SELECT i, (i * 48271 % 2147483647) * (i % 9973 + 16807) % 2147483647 FROM s)
INSERT INTO events SELECT i, 1704067200 + i * 63158400 / {n}, printf('%08x', (i / 40 * 5 + h / 37 % 5) * 2654435761 % 4294967296), CASE WHEN h % 3 THEN 1 + h / 3 % ({n} / 20) END,
  CASE WHEN h % 50 = 0 THEN 'purchase' WHEN h % 10 = 1 THEN 'cart' WHEN h % 10 = 2 THEN 'search' ELSE 'view' END, '/products/' || (h / 7 % 800 * (h / 29 % 100) / 100), h / 13 % 1600 / 4.0 * (1 + (h % 97 = 0) * 9),
  json_object('browser', '["Chrome", "Chrome", "Safari", "Firefox"]' ->> (h / 31 % 4), 'campaign', CASE WHEN h % 4 = 0 THEN 'c' || (h / 4 % 25) END) FROM r;
CREATE INDEX products_category ON products(category_id);
CREATE INDEX orders_customer ON orders(customer_id);
CREATE INDEX orders_placed ON orders(placed);
CREATE INDEX orders_pending ON orders(placed) WHERE status = 'pending';
CREATE INDEX order_items_order ON order_items(order_id);
CREATE INDEX order_items_product ON order_items(product_id);
CREATE INDEX events_at ON events(at);
CREATE INDEX events_customer ON events(customer_id, at);
CREATE VIEW sales AS SELECT o.id AS order_id, o.customer_id, o.placed, p.id AS product_id, p.category_id, i.quantity, i.quantity * i.cents AS cents
  FROM orders o JOIN order_items i ON i.order_id = o.id JOIN products p ON p.id = i.product_id WHERE o.status = 'delivered';
CREATE VIEW customer_totals AS SELECT customer_id, count(*) AS orders, sum(cents) AS cents, max(placed) AS latest FROM orders GROUP BY customer_id;
ANALYZE;

-- query shop_log_in ["user77@mail25.example"]
SELECT "customers"."id", "customers"."email", "customers"."name", "customers"."is_active" FROM "customers" WHERE "customers"."email" = ? LIMIT 21;

-- query shop_order_history [412]
SELECT "orders"."id", "orders"."status", "orders"."placed", "orders"."cents" FROM "orders" WHERE "orders"."customer_id" = ? ORDER BY "orders"."placed" DESC LIMIT 20;

-- query shop_prefetch_items [101, 205, 333, 470, 512, 698, 741, 850, 919, 1004]
SELECT "order_items"."order_id", "order_items"."quantity", "products"."sku", "products"."name" FROM "order_items" INNER JOIN "products" ON ("order_items"."product_id" = "products"."id")
WHERE "order_items"."order_id" IN (?, ?, ?, ?, ?, ?, ?, ?, ?, ?) ORDER BY "order_items"."id" ASC;

-- query shop_has_bought [412, 3]
SELECT 1 AS "a" FROM "orders" INNER JOIN "order_items" ON ("orders"."id" = "order_items"."order_id") WHERE ("orders"."customer_id" = ? AND "order_items"."product_id" = ?) LIMIT 1;

-- query shop_next_page_by_key ["2025-03-01 00:00:00", 999999999]
SELECT id, customer_id, status, placed, cents FROM orders WHERE (placed, id) < (?, ?) ORDER BY placed DESC, id DESC LIMIT 50;

-- query shop_orders_to_pack
SELECT o.id, o.placed, c.name, sum(i.quantity) AS pieces FROM orders o JOIN customers c ON c.id = o.customer_id JOIN order_items i ON i.order_id = o.id
WHERE o.status = 'pending' GROUP BY o.id ORDER BY o.placed LIMIT 25;

-- query shop_totals_of_one_customer [412]
SELECT * FROM customer_totals WHERE customer_id = ?;

-- query shop_category_tree [1]
WITH RECURSIVE below(id, name, depth) AS (SELECT id, name, 0 FROM categories WHERE id = ? UNION ALL SELECT c.id, c.name, depth + 1 FROM categories c JOIN below b ON c.parent_id = b.id)
SELECT name, depth, (SELECT count(*) FROM products WHERE category_id = below.id) FROM below ORDER BY depth, name;

-- query shop_last_day_by_hour {"since": 1767139200}
SELECT at / 3600 * 3600 AS time, count(*) AS requests, avg(ms) AS ms FROM events WHERE at >= :since GROUP BY 1 ORDER BY 1;

-- query shop_admin_count ["delivered", 10000]
SELECT COUNT(*) AS "__count" FROM "orders" WHERE ("orders"."status" = ? AND "orders"."cents" >= ?);

-- query shop_admin_deep_page [100, 5000]
SELECT "orders"."id", "orders"."status", "orders"."cents", "customers"."email" FROM "orders" INNER JOIN "customers" ON ("orders"."customer_id" = "customers"."id")
ORDER BY "orders"."cents" DESC, "orders"."id" DESC LIMIT ? OFFSET ?;

-- query shop_admin_search ["%vega12%", "%vega12%", "%vega12%"]
SELECT DISTINCT "orders"."id", "orders"."placed", "customers"."name" FROM "orders" INNER JOIN "customers" ON ("orders"."customer_id" = "customers"."id")
WHERE ("customers"."name" LIKE ? ESCAPE '\' OR "customers"."email" LIKE ? ESCAPE '\' OR "orders"."coupon" LIKE ? ESCAPE '\') ORDER BY "orders"."id" DESC LIMIT 100;

-- query shop_annotated_customers
SELECT "customers"."id", "customers"."name", COUNT("orders"."id") AS "order_count", SUM("orders"."cents") AS "spent" FROM "customers" LEFT OUTER JOIN "orders" ON ("customers"."id" = "orders"."customer_id")
WHERE "customers"."is_active" GROUP BY "customers"."id", "customers"."name" ORDER BY 4 DESC LIMIT 25;

-- query shop_revenue_by_month
SELECT strftime('%Y-%m', placed) AS month, count(*) AS orders, sum(cents) / 100.0 AS revenue, count(DISTINCT customer_id) AS buyers FROM orders WHERE status NOT IN ('cancelled', 'refunded') GROUP BY month ORDER BY month;

-- query shop_best_sellers {"from": "2025-01-01", "to": "2026-01-01"}
SELECT p.sku, p.name, sum(s.quantity) AS sold, sum(s.cents) AS cents FROM sales s JOIN products p ON p.id = s.product_id WHERE s.placed >= :from AND s.placed < :to GROUP BY p.id ORDER BY cents DESC LIMIT 10;

-- query shop_country_by_category
SELECT coalesce(c.country, '??') AS country, k.name, sum(s.cents) AS cents FROM sales s JOIN customers c ON c.id = s.customer_id JOIN categories k ON k.id = s.category_id GROUP BY 1, 2 ORDER BY 1, 3 DESC;

-- query shop_top_three_of_each_category
SELECT * FROM (SELECT category_id, product_id, sum(cents) AS cents, rank() OVER (PARTITION BY category_id ORDER BY sum(cents) DESC) AS place FROM sales GROUP BY category_id, product_id) WHERE place <= 3;

-- query shop_running_revenue
WITH daily AS (SELECT date(placed) AS day, sum(cents) AS cents FROM orders GROUP BY 1)
SELECT day, cents, sum(cents) OVER (ORDER BY day) AS so_far, avg(cents) OVER (ORDER BY day ROWS 6 PRECEDING) AS weekly FROM daily;

-- query shop_cohorts
WITH firsts AS (SELECT customer_id, min(placed) AS placed FROM orders GROUP BY customer_id)
SELECT substr(f.placed, 1, 7) AS cohort, CAST((julianday(o.placed) - julianday(f.placed)) / 30 AS INTEGER) AS age, count(DISTINCT o.customer_id) AS buyers FROM orders o JOIN firsts f USING (customer_id) GROUP BY cohort, age;

-- query shop_lapsed_customers [5, "2025-09-01"]
SELECT c.email, t.orders, t.cents, t.latest FROM customer_totals t JOIN customers c ON c.id = t.customer_id WHERE t.orders >= ? AND t.latest < ? ORDER BY t.cents DESC LIMIT 200;

-- query shop_unsold_products ["2025-10-01"]
SELECT p.sku, p.stock FROM products p WHERE p.stock > 0 AND NOT EXISTS (SELECT 1 FROM order_items i JOIN orders o ON o.id = i.order_id WHERE i.product_id = p.id AND o.placed >= ?) ORDER BY p.stock DESC, p.sku LIMIT 50;

-- query shop_bought_together [7]
SELECT b.product_id, count(*) AS times FROM order_items a JOIN order_items b ON b.order_id = a.order_id AND b.product_id <> a.product_id WHERE a.product_id = ? GROUP BY b.product_id ORDER BY times DESC LIMIT 5;

-- query shop_delivery_times
SELECT CASE WHEN shipped IS NULL THEN 'never' WHEN julianday(shipped) - julianday(placed) < 1 THEN 'a day' WHEN julianday(shipped) - julianday(placed) < 3 THEN 'three days' ELSE 'longer' END AS within,
  count(*), round(100.0 * count(*) / (SELECT count(*) FROM orders), 1) AS percent FROM orders GROUP BY 1;

-- query shop_export_orders ["2025-01-01"]
SELECT o.id, o.placed, o.status, c.email, c.country, printf('%.2f', o.cents / 100.0) AS amount FROM orders o JOIN customers c ON c.id = o.customer_id WHERE o.placed >= ? ORDER BY o.placed;

-- query shop_funnel
SELECT count(*) AS sessions, sum(carted) AS carted, sum(carted AND bought) AS bought FROM (SELECT max(kind = 'cart') AS carted, max(kind = 'purchase') AS bought FROM events GROUP BY session);

-- query shop_slowest_pages [1735689600]
SELECT path, min(ms) AS p95 FROM (SELECT path, ms, cume_dist() OVER (PARTITION BY path ORDER BY ms) AS share FROM events WHERE at >= ?) WHERE share >= 0.95 GROUP BY path ORDER BY p95 DESC, path LIMIT 20;

-- query shop_campaigns
SELECT details ->> '$.campaign' AS campaign, count(*) AS visits, count(*) FILTER (WHERE kind = 'purchase') AS purchases FROM events WHERE details ->> '$.campaign' IS NOT NULL GROUP BY 1 ORDER BY purchases DESC;

-- query shop_sample_for_review
SELECT id, customer_id, cents FROM orders WHERE status = 'refunded' ORDER BY random() LIMIT 10;
