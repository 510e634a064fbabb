# make install       installs the command, the extension, the static library, its header and a pkg-config file
# make uninstall     removes them. Both take PREFIX, BINDIR, LIBDIR, INCLUDEDIR and DESTDIR
# make test-install  installs in every way into a temporary folder, and uses the result. PYTHON must
#                    have venv, and a sqlite3 that can load extensions

PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
LIBDIR ?= $(PREFIX)/lib
INCLUDEDIR ?= $(PREFIX)/include
LDCONFIG ?= /sbin/ldconfig
OBJCOPY ?= objcopy
PYTHON ?= python3

VERSION := $(shell sed -n 's/.* GPUSORT_VERSION "\(.*\)"/\1/p' ext/version.h)
PUBLIC_ARCHIVE := $(BUILD)/public/libgpusort.a
PUBLIC_NAMES := sqlite3_gpusort_init gpusort_query gpusort_result_stream gpusort_result_free
PYTHON_PACKAGE := ext/python/gpusort

# SQLite looks for gpusort.so, but ldconfig reads only files named lib*. So the file is named for
# ldconfig and a link for SQLite. The suffix leaves -lgpusort to the static library.
INSTALLED_LIBRARY := libgpusort.so.0

# A staged install leaves the loader's cache to the package manager, and only root can write it.
REFRESH_LOADER = $(if $(DESTDIR),,$(if $(filter 0,$(shell id -u)),$(LDCONFIG)))

.PHONY: install uninstall python-library test-install

# The command finds its libraries by a relative path, so the installed tree can be moved.
install: $(BUILD)/gpusort.so $(PUBLIC_ARCHIVE) $(BUILD)/bin/gpusort $(BUILD)/gpusort-preload.so
	$(COMPILE) -DLIBRARY_FOLDER='"$(shell realpath -ms --relative-to="$(BINDIR)" "$(LIBDIR)")"' -c -o $(BUILD)/public/command.o launcher/command.c
	$(LINK) -o $(BUILD)/public/gpusort $(BUILD)/public/command.o $(COMMAND_OBJECTS)
	install -D -m 755 $(BUILD)/public/gpusort "$(DESTDIR)$(BINDIR)/gpusort"
	install -D -m 755 $(BUILD)/gpusort-preload.so "$(DESTDIR)$(LIBDIR)/gpusort-preload.so"
	install -D -m 755 $(BUILD)/gpusort.so "$(DESTDIR)$(LIBDIR)/$(INSTALLED_LIBRARY)"
	ln -sf $(INSTALLED_LIBRARY) "$(DESTDIR)$(LIBDIR)/gpusort.so"
	install -D -m 644 $(PUBLIC_ARCHIVE) "$(DESTDIR)$(LIBDIR)/libgpusort.a"
	install -D -m 644 include/gpusort.h "$(DESTDIR)$(INCLUDEDIR)/gpusort.h"
	@sed -e 's|@LIBDIR@|$(LIBDIR)|' -e 's|@INCLUDEDIR@|$(INCLUDEDIR)|' -e 's|@VERSION@|$(VERSION)|' \
	  -e 's|@LIBRARIES@|$(LIBRARIES)|' make/gpusort.pc.in >$(BUILD)/public/gpusort.pc
	install -D -m 644 $(BUILD)/public/gpusort.pc "$(DESTDIR)$(LIBDIR)/pkgconfig/gpusort.pc"
	$(REFRESH_LOADER)
	@echo 'Installed gpusort $(VERSION), $(if $(filter 1,$(CUDA)),with CUDA,for the CPU only).'

uninstall:
	rm -f $(foreach file,$(INSTALLED_LIBRARY) gpusort.so gpusort-preload.so libgpusort.a pkgconfig/gpusort.pc,"$(DESTDIR)$(LIBDIR)/$(file)")
	rm -f "$(DESTDIR)$(INCLUDEDIR)/gpusort.h" "$(DESTDIR)$(BINDIR)/gpusort"
	$(REFRESH_LOADER)

# One object, in which every name but the public ones is local, sqlite3_api included. Section groups
# are dissolved, or the linker would drop our copy of a C++ template for the program's, which our
# local names cannot reach. objcopy makes C++'s "unique" names local only once they are weak.
$(PUBLIC_ARCHIVE): $(OBJECTS)
	@mkdir -p $(@D)
	@$(LD) -r --force-group-allocation -o $(@D)/gpusort.o $^
	$(OBJCOPY) --wildcard --weaken-symbol='_Z*' $(@D)/gpusort.o
	$(OBJCOPY) $(PUBLIC_NAMES:%=--keep-global-symbol=%) $(@D)/gpusort.o
	@rm -f $@
	$(AR) qcs $@ $(@D)/gpusort.o

# For ext/python/build_hook.py.
python-library: $(BUILD)/gpusort.so $(BUILD)/gpusort-preload.so $(BUILD)/bin/gpusort
	for file in $(^:$(BUILD)/%=%); do install -D -s $(BUILD)/$$file $(PYTHON_PACKAGE)/$$file; done

test-install:
	@$(MAKE) --no-print-directory $(PARALLEL) $(BUILD)/gpusort.so $(PUBLIC_ARCHIVE)
	@MAKE='$(MAKE)' CC='$(CC)' VERSION=$(VERSION) tests/install/system
	@PYTHON='$(PYTHON)' NEWER_PYTHON='$(NEWER_PYTHON)' CUDA_ARCH='$(or $(CUDA_ARCH),native)' tests/install/python
