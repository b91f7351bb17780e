# `make lint` runs every static check. clang-tidy leaves a stamp for each file that passed, so
# `make build/lint/src/tool/cli/main.c.ok` checks one file.

files_named = $(sort $(shell find $(wildcard include packaging scripts src tests) -name '$(1)'))

COMPILED_FILES := $(call files_named,*.c) $(call files_named,*.cc)
FORMATTED_FILES := $(COMPILED_FILES) $(call files_named,*.h)
TIDY_SETTINGS := .clang-tidy $(call files_named,.clang-tidy)

# Test programs may define _GNU_SOURCE themselves, and use attributes that only gcc knows.
TEST_TIDY_FLAGS := $(INCLUDES) -Itests -Itests/unit -Wall -Wextra -Wno-unknown-attributes
TIDY_FLAGS = $(PROJECT_FLAGS)
$(BUILD)/lint/tests/%.c.ok: TIDY_FLAGS = -std=gnu11 -D_GNU_SOURCE= $(TEST_TIDY_FLAGS)
$(BUILD)/lint/tests/%.cc.ok: TIDY_FLAGS = -std=gnu++17 -fsized-deallocation $(TEST_TIDY_FLAGS)
$(BUILD)/lint/tests/programs/runtimes/java_stacks.c.ok: TEST_TIDY_FLAGS += \
	$(addprefix -isystem/usr/lib/jvm/default-java/,include include/linux)
$(addprefix $(BUILD)/lint/tests/programs/runtimes/,extension.c.ok linked.c.ok): TEST_TIDY_FLAGS += \
	$(addprefix -isystem,$(wildcard /usr/include/python3*))

# A processor's file is checked as that processor's compiler sees it.
cpu_of = $(filter $(CPUS),$(foreach cpu,$(CPUS),$(if $(findstring _$(cpu).,$(1)),$(cpu))))
tidy_target = $(patsubst %,--target=%-linux-gnu,$(call cpu_of,$(1)))

.PHONY: format lint lint-format lint-includes lint-python lint-scripts lint-shell lint-tidy
lint: lint-format lint-includes lint-python lint-scripts lint-shell lint-tidy

format:
	@clang-format -i $(FORMATTED_FILES)

lint-format:
	@echo clang-format
	@clang-format --dry-run --Werror $(FORMATTED_FILES)

lint-includes:
	$(PYTHON) scripts/check_includes.py src

lint-python:
	$(PYTHON) -m flake8
	$(PYTHON) -m mypy --strict --cache-dir $(BUILD)/lint/mypy scripts

# The modules one by one, and then as the page has them, where no two may declare one name.
# A Node that is not Debian's own must be told where Debian keeps eslint's modules.
lint-scripts: export NODE_PATH := /usr/share/nodejs:/usr/lib/nodejs
lint-scripts: $(BUILD)/html/page.js
	eslint --format unix --max-warnings 0 src/tool/output/html/page
	eslint --format unix --no-eslintrc --config src/tool/output/html/page/.eslintrc.json $<

lint-shell:
	shellcheck .ci/run scripts/nmt-diff packaging/completion.bash $(call files_named,*.sh)

lint-tidy: $(COMPILED_FILES:%=$(BUILD)/lint/%.ok)

$(BUILD)/lint/%.ok: % $(TIDY_SETTINGS)
	@echo clang-tidy $<
	@mkdir -p $(@D)
	@clang -D__clang_analyzer__ $(call tidy_target,$<) $(TIDY_FLAGS) $(CPPFLAGS) -MM -MP -MT $@ -MF $(@:.ok=.d) $<
	@clang-tidy --quiet $< -- $(call tidy_target,$<) $(TIDY_FLAGS) $(CPPFLAGS) -fno-caret-diagnostics
	@touch $@
