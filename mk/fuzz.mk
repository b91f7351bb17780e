# `make fuzz` runs each libFuzzer target in tests/fuzz for FUZZ_SECONDS; `make fuzz-NAME` runs one.
# What they learn stays in build/fuzz/corpus. An input that fails is left in build/fuzz: pass it to
# build/fuzz/NAME to see the failure again, and add the case to the unit tests.

FUZZ_CC ?= clang
FUZZ_SECONDS ?= 60
FUZZ_NAMES := $(filter-out seeds,$(basename $(notdir $(wildcard tests/fuzz/*.c))))
FUZZ_SOURCES := $(call sources,format $(addprefix tool/,base proc profile symbols files targets)) tests/unit/support/builder.c tests/unit/support/files.c
FUZZ_OBJECTS := $(FUZZ_SOURCES:%.c=$(BUILD)/fuzz/objects/%.o)
FUZZ_FLAGS := -O1 -g -fsanitize=address,undefined,fuzzer-no-link -fno-sanitize-recover=all

.PHONY: fuzz fuzz-seeds $(FUZZ_NAMES:%=fuzz-%)
fuzz: $(FUZZ_NAMES:%=fuzz-%)

$(BUILD)/fuzz/objects/%.o: %.c
	@mkdir -p $(@D)
	$(call brief,CC,$<)$(FUZZ_CC) $(PROJECT_FLAGS) -MMD -MP $(CPPFLAGS) $(FUZZ_FLAGS) -c -o $@ $<

$(FUZZ_NAMES:%=$(BUILD)/fuzz/%): $(BUILD)/fuzz/%: $(BUILD)/fuzz/objects/tests/fuzz/%.o $(FUZZ_OBJECTS)
	$(call brief,LINK,$@)$(FUZZ_CC) $(FUZZ_FLAGS) -fsanitize=fuzzer -o $@ $^ $(TOOL_LIBS)

$(BUILD)/fuzz/seeds: $(BUILD)/fuzz/objects/tests/fuzz/seeds.o $(FUZZ_OBJECTS)
	$(call brief,LINK,$@)$(FUZZ_CC) $(FUZZ_FLAGS) -o $@ $^ $(TOOL_LIBS)

fuzz-seeds: $(BUILD)/fuzz/seeds
	@mkdir -p $(FUZZ_NAMES:%=$(BUILD)/fuzz/corpus/%)
	cd $(BUILD)/fuzz/corpus && ../seeds

$(FUZZ_NAMES:%=fuzz-%): fuzz-%: $(BUILD)/fuzz/% fuzz-seeds
	$< -max_total_time=$(FUZZ_SECONDS) -max_len=8192 -timeout=10 -verbosity=0 -print_final_stats=1 \
	    -artifact_prefix=$(BUILD)/fuzz/$*- $(BUILD)/fuzz/corpus/$*
