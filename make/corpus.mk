# make test-corpus   runs the sqllogictest files in $(GPUSORT_DATA)/sqllogictest through gpusort
# make test-cpython  runs the test_sqlite3 of PYTHON under the gpusort command
# make test-sqlite   runs SQLite's TCL tests under it; all that are listed, or those in TCL_FILES

GPUSORT_DATA ?= ../shared/data
PYTHON ?= python3
CORPUS := $(wildcard $(GPUSORT_DATA)/sqllogictest/*.test $(GPUSORT_DATA)/sqllogictest/*.test.gz)

.PHONY: test-corpus test-cpython test-sqlite

test-sqlite: build/sqlite-tests/testfixture $(BUILD)/gpusort.so $(BUILD)/gpusort-preload.so $(BUILD)/bin/gpusort
	@$(PYTHON) tests/corpus/sqlite_tcl.py $(<D) $(BUILD)/bin/gpusort $(TCL_FILES)

build/sqlite-tests/testfixture: tests/corpus/build-testfixture
	@tools/need-packages dpkg-dev tcl-dev zlib1g-dev
	$< $(@D)

test-cpython: $(BUILD)/gpusort.so $(BUILD)/gpusort-preload.so $(BUILD)/bin/gpusort
	@tests/corpus/cpython $(BUILD)/bin/gpusort $(PYTHON)

test-corpus: $(BUILD)/gpusort.so
ifeq ($(CORPUS),)
	@echo "Skipped: no sqllogictest files in $(GPUSORT_DATA)/sqllogictest. Set GPUSORT_DATA."
else
	GPUSORT_LIBRARY=$(abspath $<) $(PYTHON) tests/corpus/sqllogictest.py $(CORPUS)
endif
