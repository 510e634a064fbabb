"""Times gpusort beside stock SQLite and DuckDB. docs/benchmarks.md gives the method."""
