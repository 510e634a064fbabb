# make test-corpus   runs the sqllogictest files in $(GPUSORT_DATA)/sqllogictest through gpusort

GPUSORT_DATA ?= ../shared/data
PYTHON ?= python3
CORPUS := $(wildcard $(GPUSORT_DATA)/sqllogictest/*.test $(GPUSORT_DATA)/sqllogictest/*.test.gz)

.PHONY: test-corpus

test-corpus: $(BUILD)/gpusort.so
ifeq ($(CORPUS),)
	@echo "Skipped: no sqllogictest files in $(GPUSORT_DATA)/sqllogictest. Set GPUSORT_DATA."
else
	GPUSORT_LIBRARY=$(abspath $<) $(PYTHON) tests/corpus/sqllogictest.py $(CORPUS)
endif
