# Each tests/*/test_*.c is a cmocka program. Those in tests/sql load gpusort.so as a user would; the
# others link the parts they test.

TESTS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/*/test_*.c))
TEST_SUPPORT := $(patsubst %,$(BUILD)/%.o,$(wildcard tests/support/*.c))

.PHONY: test test-programs

test-programs: $(TESTS) $(BUILD)/gpusort.so

$(BUILD)/tests/libsupport.a: $(TEST_SUPPORT)
	@rm -f $@
	@$(AR) qcs $@ $^

$(TESTS): %: %.c.o $(BUILD)/tests/libsupport.a $(BUILD)/libgpusort.a
	$(LINK) $(TEST_LDFLAGS) -Wl,--as-needed -o $@ $^ -lcmocka -lsqlite3 $(LIBRARIES)
