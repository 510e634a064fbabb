"""The names of the unchanged suite's figures."""

LOOP_TURNS = 20_000

SUM = "unchanged_sum"
LOOPS = {"unchanged_loop": False, "unchanged_kept_loop": True}  # whether statements are kept
TITLES = {
    SUM: "gpu_sum of an ordinary table, beside sum",
    "unchanged_hour": "a parameter selects an hour, by an index",
    "unchanged_year": "the next selects the year",
    "unchanged_wal": "a GROUP BY after each commit, in WAL mode",
    "unchanged_hour_wal": "an hour after each commit",
    "unchanged_journal": "a GROUP BY after each commit, with a rollback journal",
    "unchanged_loop": f"{LOOP_TURNS:,} inserts and lookups, prepared each time",
    "unchanged_kept_loop": "the same, prepared once",
}
