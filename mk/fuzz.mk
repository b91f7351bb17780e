# Each tests/fuzz/NAME.c but seeds.c is a libFuzzer target. `make fuzz` runs each for FUZZ_SECONDS,
# and keeps what they learn in build/fuzz/learned. `make fuzz-replay` runs each seed and each input
# in tests/fuzz/corpus once. `make fuzz-NAME` and `make fuzz-replay-NAME` take one target.

FUZZ_CC ?= clang
FUZZ_SECONDS ?= 60
FUZZ_CORPUS := tests/fuzz/corpus
FUZZ := $(BUILD)/fuzz
FUZZ_NAMES := $(filter-out seeds,$(basename $(notdir $(wildcard tests/fuzz/*.c))))
FUZZ_SOURCES := $(call sources,format runtimes $(addprefix tool/,base proc profile symbols files targets)) \
	$(addprefix src/tool/,inspect/elf_headers.c query/category_rules.c query/suppressions.c) \
	$(filter-out %/glibc_only.c,$(call sources,library/sys)) src/library/preload/symtab.c \
	$(addprefix src/library/unwind/,bytes.c cfi.c expression.c fde.c) \
	tests/unit/support/builder.c tests/unit/support/files.c
FUZZ_FLAGS := -O1 -g -fsanitize=address,undefined,fuzzer-no-link -fno-sanitize-recover=all
# The copy of an object's unwind data may take 2 GiB, of which little is touched.
FUZZ_OPTIONS = -rss_limit_mb=2560 -artifact_prefix=$(FUZZ)/$*-

.PHONY: fuzz fuzz-replay $(FUZZ_NAMES:%=fuzz-%) $(FUZZ_NAMES:%=fuzz-replay-%)
fuzz: $(FUZZ_NAMES:%=fuzz-%)
fuzz-replay: $(FUZZ_NAMES:%=fuzz-replay-%)
test-build: $(FUZZ_NAMES:%=$(FUZZ)/%) $(FUZZ)/seeded/done
test test-full: fuzz-replay

$(FUZZ)/objects/%.o: %.c
	@mkdir -p $(@D)
	$(call brief,CC,$<)$(FUZZ_CC) $(PROJECT_FLAGS) -MMD -MP $(CPPFLAGS) $(FUZZ_FLAGS) -c -o $@ $<

$(FUZZ)/libfuzzed.a: $(FUZZ_SOURCES:%.c=$(FUZZ)/objects/%.o)
	@rm -f $@
	$(call brief,AR,$@)$(AR) qcs $@ $^

$(FUZZ_NAMES:%=$(FUZZ)/%): $(FUZZ)/%: $(FUZZ)/objects/tests/fuzz/%.o $(FUZZ)/libfuzzed.a
	$(call brief,LINK,$@)$(FUZZ_CC) $(FUZZ_FLAGS) -fsanitize=fuzzer -o $@ $^ $(TOOL_LIBS)

$(FUZZ)/seeds: $(FUZZ)/objects/tests/fuzz/seeds.o $(FUZZ)/libfuzzed.a
	$(call brief,LINK,$@)$(FUZZ_CC) $(FUZZ_FLAGS) -o $@ $^ $(TOOL_LIBS)

$(FUZZ)/seeded/done: $(FUZZ)/seeds tests/fuzz/elf_seeds.sh tests/programs/names/calls.c
	@rm -f $(@D)/*/*
	@mkdir -p $(FUZZ_NAMES:%=$(@D)/%)
	$(call brief,GEN,$(@D))tests/fuzz/elf_seeds.sh $(@D) && cd $(@D) && ../seeds && touch done

$(FUZZ_NAMES:%=fuzz-%): fuzz-%: $(FUZZ)/% $(FUZZ)/seeded/done
	@mkdir -p $(FUZZ)/learned/$*
	$< $(FUZZ_OPTIONS) -max_total_time=$(FUZZ_SECONDS) -max_len=8192 -timeout=10 -verbosity=0 \
	    -print_final_stats=1 $(FUZZ)/learned/$* $(FUZZ)/seeded/$* $(wildcard $(FUZZ_CORPUS)/$*)

$(FUZZ_NAMES:%=fuzz-replay-%): fuzz-replay-%: $(FUZZ)/% $(FUZZ)/seeded/done
	$(if $(wildcard $(FUZZ_CORPUS)/$*/*),,$(error $(FUZZ_CORPUS)/$* has no input to replay))
	$(call brief,REPLAY,$*)$< $(FUZZ_OPTIONS) $(FUZZ)/seeded/$*/* $(FUZZ_CORPUS)/$*/* \
	    2>$<.log || { cat $<.log >&2; exit 1; }
