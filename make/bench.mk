# make bench         times queries beside stock SQLite and DuckDB; options go in BENCH="..."
# make bench-report  writes the tables and charts in docs/ from bench/results/*.jsonl
# make bench-goals   prints how those results stand against each goal
# make check-goals   tests that no goal is met by a run that failed or is missing

PYTHON ?= python3
BENCH_RUNNER := $(BUILD)/bench/runner/runner

.PHONY: bench bench-report bench-goals bench-programs check-goals

bench-programs: $(BENCH_RUNNER)

bench: $(BENCH_RUNNER) $(BUILD)/gpusort.so $(BUILD)/gpusort-preload.so $(BUILD)/bin/gpusort
	$(PYTHON) -m bench.harness --runner $(BENCH_RUNNER) --library $(BUILD)/gpusort.so $(BENCH)

bench-report:
	$(PYTHON) -m bench.harness.report

bench-goals:
	@$(PYTHON) -m bench.harness.report --goals

check-goals:
	$(PYTHON) -m unittest bench.harness.test_goals

$(BENCH_RUNNER): $(patsubst %,$(BUILD)/%.o,$(wildcard bench/runner/*.c))
	$(LINK) -o $@ $^ -lsqlite3
