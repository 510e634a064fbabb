# make          builds gpusort.so
# make test     builds and runs the tests
# make demo     sorts, sums and differences a generated table in the sqlite3 shell, both ways
#
# CUDA=0        builds for the CPU alone, as happens without nvcc
# CUDA_ARCH=90  builds for one compute capability, which is much quicker
# SANITIZE=address,undefined or SANITIZE=thread; WERROR=1; BUILD=folder for the objects

NVCC ?= $(shell command -v nvcc)
CUDA ?= $(if $(NVCC),1,0)
comma := ,
VARIANT := $(if $(filter 1,$(CUDA)),cuda$(CUDA_ARCH),cpu)$(if $(SANITIZE),-$(subst $(comma),-,$(SANITIZE)))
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

SOURCES := $(wildcard ext/*.c ext/*/*.c kernels/common/*.c kernels/cpu/*.c)

ifeq ($(CUDA),1)
SOURCES += $(wildcard kernels/cuda/*.cu kernels/cuda/*.c)
CUDA_HOME ?= $(abspath $(dir $(realpath $(NVCC)))..)
ARCHITECTURES := $(if $(CUDA_ARCH),-arch=sm_$(CUDA_ARCH),-arch=all-major --threads 0)
COMPILE_CUDA = $(NVCC) -std=c++17 -I. $(ARCHITECTURES) --fmad=false -MMD -MP \
  -Xcompiler -fPIC,-fvisibility=hidden,-ffp-contract=off,-Wall,-Wextra \
  $(if $(WERROR),-Werror all-warnings) $(NVCCFLAGS)
# The static runtime lets the library load where there is no driver.
LIBRARIES += -L$(CUDA_HOME)/lib64 -lcudart_static -lstdc++ -ldl -lrt
else
SOURCES += kernels/without_cuda.c
endif

OBJECTS := $(SOURCES:%=$(BUILD)/%.o)

.PHONY: all clean gpusort.so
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
VECTORIZED := block block_operations extreme marks positions sum_terms
$(VECTORIZED:%=$(BUILD)/kernels/cpu/%.c.o): override CFLAGS += -O3

$(BUILD)/%.cu.o: %.cu
	@mkdir -p $(@D)
	$(COMPILE_CUDA) -c -o $@ $<

clean:
	rm -rf build gpusort.so

include $(wildcard make/*.mk)
-include $(shell find $(BUILD) -name '*.d' 2>/dev/null)
