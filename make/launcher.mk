# The gpusort command, and the library that it preloads. In the tree they are bin/gpusort and
# gpusort-preload.so; under $(BUILD) they lie the same way beside that build's gpusort.so.

PRELOAD_OBJECTS := $(patsubst %,$(BUILD)/%.o,$(filter-out launcher/command.c,$(wildcard launcher/*.c)))
# The command checks settings with the extension's own code.
COMMAND_OBJECTS := $(patsubst %,$(BUILD)/%.c.o,launcher/tally ext/engine/settings \
  $(addprefix kernels/common/,resources control status $(basename $(notdir $(wildcard kernels/common/policy*.c)))))
LAUNCHER := $(BUILD)/bin/gpusort $(BUILD)/gpusort-preload.so

.PHONY: bin/gpusort gpusort-preload.so

all: bin/gpusort gpusort-preload.so

bin/gpusort gpusort-preload.so: %: $(BUILD)/%
	@mkdir -p $(@D)
	@cmp -s $< $@ || cp --remove-destination $< $@

$(BUILD)/bin/gpusort: $(BUILD)/launcher/command.c.o $(COMMAND_OBJECTS)
	@mkdir -p $(@D)
	$(LINK) -o $@ $^

$(BUILD)/gpusort-preload.so: $(PRELOAD_OBJECTS)
	$(LINK) -shared -Wl,-z,defs -o $@ $^ -ldl
