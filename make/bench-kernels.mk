# make bench-kernels  times each CUDA kernel beside its peer in CUB, and checks the results
#
# ARGS='order top --sizes 12,16.5,24' picks sections, and sizes as powers of two.

BENCH_KERNELS := $(BUILD)/bench/kernels/bench-kernels

.PHONY: bench-kernels

ifeq ($(CUDA),1)
bench-programs: $(BENCH_KERNELS)

bench-kernels: $(BENCH_KERNELS)
	$< $(ARGS)

$(BUILD)/bench/kernels/%.cu.o: COMPILE_CUDA += --extended-lambda

$(BENCH_KERNELS): $(patsubst %,$(BUILD)/%.o,$(wildcard bench/kernels/*.cu)) $(BUILD)/libgpusort.a
	$(LINK) -o $@ $^ $(LIBRARIES)
else
bench-kernels:
	@echo 'make bench-kernels needs nvcc and a GPU' >&2; exit 1
endif
