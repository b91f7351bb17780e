# tests/unit/FOLDER/NAME.c is a cmocka program, linked with all the sources that can run under ASan and
# UBSan. tests/e2e is run by pytest; tests marked `full` need a heavy install.

PYTHON ?= /usr/bin/python3
SANITIZE := -O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all
UNIT_SOURCES := $(filter-out src/tool/cli/main.c $(addprefix src/library/,sys/glibc_only.c startup/% preload/% exported/% attach/%),\
	$(sort $(TOOL_SOURCES) $(LIBRARY_SOURCES)))
UNIT_SUPPORT := $(wildcard tests/unit/support/*.c)
UNIT_TESTS := $(patsubst tests/unit/%.c,$(BUILD)/unit/%,\
	$(filter-out $(UNIT_SUPPORT),$(call for_cpu,$(wildcard tests/unit/*/*.c))))
# What the end-to-end tests need to have been built; other files in mk/ add to it.
.PHONY: test test-build test-full test-unit test-programs
test-programs: all

$(BUILD)/sanitized/src/%.o: src/%.c
	@mkdir -p $(@D)
	$(call brief,CC,$<)$(CC) $(SOURCE_FLAGS) $(CPPFLAGS) $(SANITIZE) -c -o $@ $<

$(BUILD)/sanitized/tests/%.o: tests/%.c
	@mkdir -p $(@D)
	$(call brief,CC,$<)$(CC) $(PROJECT_FLAGS) -Itests/unit $(WERROR) -MMD -MP $(CPPFLAGS) $(SANITIZE) -c -o $@ $<

$(BUILD)/sanitized/libunit.a: $(patsubst %.c,$(BUILD)/sanitized/%.o,$(UNIT_SOURCES) $(UNIT_SUPPORT))
	@rm -f $@
	$(call brief,AR,$@)$(AR) qcs $@ $^

$(UNIT_TESTS): $(BUILD)/unit/%: $(BUILD)/sanitized/tests/unit/%.o $(BUILD)/sanitized/libunit.a
	@mkdir -p $(@D)
	$(call brief,LINK,$@)$(CC) $(SANITIZE) -o $@ $^ -lcmocka $(TOOL_LIBS)

test-build: $(UNIT_TESTS) test-programs

test-unit: $(UNIT_TESTS)
	@set -e; for test in $^; do echo $$test; $$test; done

test: test-unit test-programs
	$(PYTHON) -m pytest -m 'not full'

test-full: test-unit test-programs
	$(PYTHON) -m pytest
