# This test fails each of the arena's allocations in turn.
$(BUILD)/tests/unit/test_parse_limits: TEST_LDFLAGS += -Wl,--wrap=arena_allocate
