# Each tests/*/test_*.c is a cmocka program. Those in tests/sql load gpusort.so as a user would; the
# others link the parts they test.

# ONLY chooses some, as in ONLY='sql/* unit/test_pins'.
ONLY ?= */*
TESTS := $(patsubst %.c,$(BUILD)/%,$(filter $(wildcard $(ONLY:%=tests/%.c)),$(wildcard tests/*/test_*.c)))
TEST_SUPPORT := $(patsubst %,$(BUILD)/%.o,$(wildcard tests/support/*.c))

# Every processor, unless the caller has chosen.
PARALLEL = $(if $(filter -j%,$(MAKEFLAGS)),,-j$(shell nproc))

.PHONY: test run-tests test-programs demo

test:
	@tools/need-packages sqlite3 libsqlite3-dev libcmocka-dev
	@$(MAKE) --no-print-directory $(PARALLEL) all run-tests

run-tests: test-programs
	@GPUSORT_LIBRARY=$(BUILD)/gpusort.so tools/run-tests $(TESTS)

demo:
	@tools/need-packages sqlite3 libsqlite3-dev
	@$(MAKE) --no-print-directory $(PARALLEL) all
	sqlite3 -bail < sql/demo.sql

test-programs: $(TESTS) $(BUILD)/gpusort.so $(LAUNCHER)

$(BUILD)/tests/libsupport.a: $(TEST_SUPPORT)
	@rm -f $@
	@$(AR) qcs $@ $^

$(TESTS): %: %.c.o $(BUILD)/tests/libsupport.a $(BUILD)/libgpusort.a
	$(LINK) $(TEST_LDFLAGS) -Wl,--as-needed -o $@ $^ -lcmocka -lsqlite3 $(LIBRARIES)

# test_copies runs a program that loads modules of two copies of SQLite. The second copy is the first
# one's file under a name of the same length.
HOSTS := $(BUILD)/tests/hosts
$(BUILD)/tests/sql/test_copies: | $(HOSTS)/loader $(HOSTS)/profiled-loader \
  $(patsubst %,$(HOSTS)/module-%.so,A a B b N D)

$(HOSTS)/loader: tests/hosts/loader.c tests/hosts/module.h
	@mkdir -p $(@D)
	$(CC) $(LANGUAGE) $(WARNINGS) $(CPPFLAGS) -o $@ $< -ldl

$(HOSTS)/profiled-loader: tests/hosts/loader.c tests/hosts/module.h
	@mkdir -p $(@D)
	$(CC) $(LANGUAGE) $(WARNINGS) $(CPPFLAGS) -pg -o $@ $< -ldl -Wl,--no-as-needed -lsqlite3

$(HOSTS)/libsqlite9.so.0:
	@mkdir -p $(@D)
	LC_ALL=C sed 's/libsqlite3\.so\.0/libsqlite9.so.0/' "$$($(CC) -print-file-name=libsqlite3.so)" >$@

$(HOSTS)/module-%.so: tests/hosts/module.c tests/hosts/module.h $(HOSTS)/libsqlite9.so.0
	$(CC) $(LANGUAGE) $(WARNINGS) $(CPPFLAGS) -O2 -shared -fPIC -o $@ $< -Wl,-rpath,'$$ORIGIN' \
	  -Wl,-z,$(if $(filter a b,$*),lazy,now) $(if $(filter B b,$*),$(HOSTS)/libsqlite9.so.0,-lsqlite3) \
	  $(if $(filter N,$*),-nostartfiles) $(if $(filter D,$*),-DLOOKS_UP) -ldl

# The fault tests stand between the library and these.
WRAPPED := malloc calloc realloc posix_memalign asprintf free pthread_create
$(BUILD)/tests/unit/test_faults: TEST_LDFLAGS := $(WRAPPED:%=-Wl,--wrap=%)
STAND_INS := gpu_backend_open gpu_describe gpu_current_state gpu_start_in_background gpu_stop
$(BUILD)/tests/unit/test_device: TEST_LDFLAGS := $(STAND_INS:%=-Wl,--wrap=%)
$(BUILD)/tests/unit/test_memory_limit: TEST_LDFLAGS := -Wl,--wrap=resources_spare_bytes,--wrap=engine_open
$(BUILD)/tests/unit/test_parse_limits: TEST_LDFLAGS := -Wl,--wrap=arena_allocate
