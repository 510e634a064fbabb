# make test-torch  runs gpusort beside PyTorch, on a GPU that nothing else is using. PYTHON must have
#                  torch, and a sqlite3 that can load extensions

PYTHON ?= python3

.PHONY: test-torch

test-torch: $(BUILD)/gpusort.so
	GPUSORT_LIBRARY=$(abspath $<) $(PYTHON) tests/gpu/in_torch.py
