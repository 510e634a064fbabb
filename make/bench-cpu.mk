# make bench-kernels-cpu  times the CPU's sorts beside std::sort and NumPy's argsort
#
# PYTHON must have NumPy 2 or later. CPU_BENCH_FLAGS go to bench/kernels/cpu_order.py.

PYTHON ?= python3
CPU_BENCH := $(BUILD)/bench/kernels

.PHONY: bench-kernels bench-kernels-cpu

bench-kernels: bench-kernels-cpu
bench-programs: $(CPU_BENCH)/cpu_small $(CPU_BENCH)/cpu_order.so

bench-kernels-cpu: $(CPU_BENCH)/cpu_small $(CPU_BENCH)/cpu_order.so
	$(CPU_BENCH)/cpu_small
	$(PYTHON) bench/kernels/cpu_order.py $(CPU_BENCH)/cpu_order.so $(CPU_BENCH_FLAGS)

$(CPU_BENCH)/cpu_small: bench/kernels/cpu_small.cpp $(BUILD)/libgpusort.a
	@mkdir -p $(@D)
	$(CXX) -std=c++17 -I. -Wall -Wextra $(if $(WERROR),-Werror) $(SANITIZER) $(CFLAGS) -pthread $(LDFLAGS) -o $@ $^ $(LIBRARIES)

$(CPU_BENCH)/cpu_order.so: $(CPU_BENCH)/cpu_order.c.o $(BUILD)/libgpusort.a
	$(LINK) -shared -o $@ $^ $(LIBRARIES)
