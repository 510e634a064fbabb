# make          builds gpusort.so and the command bin/gpusort
# make test     builds and runs the tests
# make demo     sorts, sums and differences a generated table in the sqlite3 shell, both ways
#
# CUDA=0         builds for the CPU alone, as happens without nvcc
# CUDA_ARCH=all  builds for every card, and CUDA_ARCH=90 or 80,90 for those compute capabilities.
#                The default, native, builds for this machine's cards
# SANITIZE=address,undefined or SANITIZE=thread; WERROR=1; BUILD=folder for the objects

NVCC ?= $(shell command -v nvcc)
CUDA ?= $(if $(NVCC),1,0)
comma := ,
space := $() $()

ifeq ($(CUDA),1)
ifeq ($(filter-out native all,$(CUDA_ARCH)),)
CAPABILITIES := $(shell tools/cuda-architectures $(or $(CUDA_ARCH),native) $(NVCC))
else
CAPABILITIES := $(subst $(comma),$(space),$(CUDA_ARCH))
endif
PROCESSOR := cuda$(if $(filter all,$(CUDA_ARCH)),-all,$(subst $(space),-,$(strip $(CAPABILITIES))))
else
PROCESSOR := cpu
endif
VARIANT := $(PROCESSOR)$(if $(SANITIZE),-$(subst $(comma),-,$(SANITIZE)))
BUILD ?= build/$(VARIANT)

CFLAGS ?= -O2 -g
NVCCFLAGS ?= -O3
WARNINGS := -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wvla $(if $(WERROR),-Werror)
SANITIZER := $(if $(SANITIZE),-fsanitize=$(SANITIZE) -fno-sanitize-recover=all -fno-omit-frame-pointer)
# Fused multiply-add would round differently from SQLite, and between the backends.
LANGUAGE := -std=c11 -D_GNU_SOURCE -I. -ffp-contract=off
COMPILE = $(CC) $(LANGUAGE) $(WARNINGS) $(SANITIZER) -fPIC -fvisibility=hidden -pthread -MMD -MP $(CPPFLAGS) $(CFLAGS)
LINK = $(CC) $(SANITIZER) -pthread $(LDFLAGS)
LIBRARIES := -lm

SOURCES := $(wildcard ext/*.c ext/*/*.c ext/*/*/*.c kernels/common/*.c kernels/scalar/*.c kernels/cpu/*.c)

ifeq ($(CUDA),1)
SOURCES += $(wildcard kernels/cuda/*.cu kernels/cuda/*.c)
# Machine code for each capability, and PTX for the cards that come after the last.
ARCHITECTURES := $(foreach each,$(CAPABILITIES),-gencode arch=compute_$(each),code=sm_$(each)) \
  $(foreach last,$(lastword $(CAPABILITIES)),-gencode arch=compute_$(last),code=compute_$(last)) \
  $(if $(word 2,$(CAPABILITIES)),--threads 0)
COMPILE_CUDA = $(NVCC) -std=c++17 -I. $(ARCHITECTURES) --fmad=false -MMD -MP \
  -Xcompiler -fPIC,-fvisibility=hidden,-ffp-contract=off,-Wall,-Wextra \
  $(if $(WERROR),-Werror all-warnings) $(NVCCFLAGS)
# The static runtime lets the library load where there is no driver. It must be that of nvcc's own
# toolkit, and the environment's CUDA_HOME may name another, so that is only the second choice.
TOOLKITS := $(abspath $(dir $(realpath $(shell command -v $(NVCC))))..) $(CUDA_HOME)
# NVIDIA's installers put it in lib64, and conda and pip in lib. conda's lib also holds a libstdc++ and
# a SQLite, which must not take the place of the system's, so its folder under targets comes first.
RUNTIME := $(firstword $(foreach toolkit,$(TOOLKITS),\
  $(wildcard $(patsubst %,$(toolkit)/%/libcudart_static.a,lib64 targets/*/lib lib))))
LIBRARIES += $(RUNTIME:%/libcudart_static.a=-L%) -lcudart_static -lstdc++ -ldl -lrt
else
SOURCES += kernels/without_cuda.c
endif

OBJECTS := $(SOURCES:%=$(BUILD)/%.o)

.PHONY: all always clean gpusort.so
.SECONDARY:
.DELETE_ON_ERROR:

all: gpusort.so

# Always checked, since the last copy may be of another variant. Replacing the file, not writing
# into it, leaves running processes their mapping.
gpusort.so: $(BUILD)/gpusort.so
	@cmp -s $< $@ || cp --remove-destination $< $@

# nodelete: SQLite unloads extensions at close, while CUDA's threads still run.
# soname: the name under which ldconfig lists it, and so the name that `.load gpusort` finds.
$(BUILD)/gpusort.so: $(OBJECTS) ext/exports.map
	$(LINK) -shared -Wl,-z,nodelete,-z,defs,-soname,gpusort.so,--version-script=ext/exports.map -o $@ $(OBJECTS) $(LIBRARIES)

$(BUILD)/libgpusort.a: $(OBJECTS)
	@rm -f $@
	@$(AR) qcs $@ $^

$(BUILD)/%.c.o: %.c
	@mkdir -p $(@D)
	$(COMPILE) -c -o $@ $<

# These loops are written for the vectorizer, which gives up on most of them below -O3.
VECTORIZED := block block_operations extreme join_build join_pairs join_probe join_range marks positions rows sum_terms
$(VECTORIZED:%=$(BUILD)/kernels/cpu/%.c.o): override CFLAGS += -O3

# Rewritten only when it would change, so that objects from two toolkits are never linked together.
$(BUILD)/toolkit: always
	$(if $(CAPABILITIES),,$(error NVCC='$(NVCC)' is not the compiler of CUDA 12.4 or later. CUDA=0 builds without it))
	@mkdir -p $(@D)
	@toolkit="$$($(NVCC) --version) $(CAPABILITIES)"; echo "$$toolkit" | cmp -s - $@ || echo "$$toolkit" >$@

$(BUILD)/%.cu.o: %.cu $(BUILD)/toolkit
	@mkdir -p $(@D)
	$(COMPILE_CUDA) -c -o $@ $<

clean:
	rm -rf build bin gpusort.so gpusort-preload.so

include $(wildcard make/*.mk)
-include $(shell find $(BUILD) -name '*.d' 2>/dev/null)
