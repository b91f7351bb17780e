# `make bench BENCH='--part overhead --rounds 9 lua perl'` passes options to scripts/bench.py.

BENCH_PROGRAMS := $(patsubst tests/workloads/%.c,$(BUILD)/bench/%,$(wildcard tests/workloads/*.c))

.PHONY: bench bench-leaks setup-bench

setup-bench: setup-full
	@$(MAKE) --no-print-directory $(BUILD)/runtimes/memray-1 $(BUILD)/runtimes/memray-for-debian

# Debian 12 has no memray, so its Python imports the one built for that version.
$(BUILD)/runtimes/memray-for-debian:
	micromamba create -qy -p $(abspath $@) -c conda-forge --override-channels memray \
		python=$$(/usr/bin/python3 -c 'import sysconfig; print(sysconfig.get_python_version())')

$(BUILD)/bench/%: tests/workloads/%.c
	@mkdir -p $(@D)
	$(call brief,CC,$<)$(CC) -O2 -g -pthread -fomit-frame-pointer -o $@ $<

# It is linked with nmt's own objects, which are as new as nmt is.
$(BUILD)/bench/printer: tests/workloads/printer.c $(BUILD)/nmt
	@mkdir -p $(@D)
	$(call brief,CC,$<)$(CC) $(PROJECT_FLAGS) $(CFLAGS) -o $@ $< \
		$(patsubst %.c,$(BUILD)/plain/%.o,$(filter-out src/tool/cli/main.c,$(TOOL_SOURCES))) $(TOOL_LIBS)

$(BUILD)/bench/floor $(BUILD)/bench/gate: $(BUILD)/bench/%: tests/workloads/%.c
	@mkdir -p $(@D)
	$(call brief,CC,$<)$(CC) -O2 -g -D_GNU_SOURCE -shared -fPIC -o $@ $<

$(BUILD)/bench/busy: tests/programs/attach/busy.c
	@mkdir -p $(@D)
	$(call brief,CC,$<)$(CC) -O2 -g -pthread -o $@ $<

bench: all $(BENCH_PROGRAMS) $(BUILD)/bench/busy
	$(PYTHON) scripts/bench.py --build $(BUILD) $(BENCH)

bench-leaks: all $(BUILD)/bench/big_heap $(BUILD)/bench/scale
	$(PYTHON) scripts/bench.py --build $(BUILD) --part leaks
