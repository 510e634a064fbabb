-- A typed column holds only numbers, so the view is a plain join.
CREATE VIEW lookups AS SELECT l.id, "at", kind, verdict, n.name FROM lookup_rows l LEFT JOIN names n ON n.id = l.name;
