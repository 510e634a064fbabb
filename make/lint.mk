# make lint  checks the format of all C and CUDA and the direction of includes, and runs clang-tidy on
#            the C. nvcc's own warnings stand in for it on the CUDA files, whose headers clang does
#            not follow.
# make fuzz  runs each libFuzzer target for FUZZ_SECONDS, and needs clang

LINTED := $(shell find ext include kernels launcher tests bench tools examples -name '*.[ch]' -o -name '*.cu' -o -name '*.cuh' -o -name '*.cpp' 2>/dev/null)
TIDIED := $(patsubst %,build/tidy/%.ok,$(filter %.c,$(LINTED)))

FUZZERS := $(notdir $(basename $(wildcard tests/fuzz/*.c)))
FUZZ_SECONDS ?= 600

.PHONY: lint fuzz fuzzers $(FUZZERS:%=fuzz-%)

lint: $(TIDIED)
	@tools/check-layers
	@clang-format --dry-run --Werror $(LINTED)

build/tidy/%.ok: % .clang-tidy $(filter %.h,$(LINTED))
	@mkdir -p $(@D)
	@clang-tidy --quiet $< -- $(LANGUAGE) -Iinclude >$@ 2>&1 || { cat $@; false; }

fuzz: $(FUZZERS:%=fuzz-%)

# One build for all of them, since under -j several would write the same objects at once.
fuzzers:
	@$(MAKE) --no-print-directory CUDA=0 CC=clang SANITIZE=fuzzer-no-link,address,undefined BUILD=build/fuzz $(FUZZERS:%=build/fuzz/tests/fuzz/%)

$(FUZZERS:%=fuzz-%): fuzz-%: fuzzers
	@tests/fuzz/seed $* build/fuzz/$*-corpus
	build/fuzz/tests/fuzz/$* -max_total_time=$(FUZZ_SECONDS) -timeout=10 -artifact_prefix=build/fuzz/$*- build/fuzz/$*-corpus

$(FUZZERS:%=$(BUILD)/tests/fuzz/%): %: %.c.o $(BUILD)/libgpusort.a
	$(LINK) -fsanitize=fuzzer -o $@ $^ -lsqlite3 $(LIBRARIES)
