# `make` builds build/nmt and build/libnmt.so. The other targets are in mk/, one topic a file.

BUILD := build
CFLAGS ?= -O2 -g
# CI sets WERROR=-Werror; a newer compiler's new warning should not stop a user's build.
WERROR ?=
INCLUDES := -Iinclude -Isrc -Isrc/library -Isrc/tool
PROJECT_FLAGS := -std=c11 -fsigned-char -D_GNU_SOURCE $(INCLUDES) -Wall -Wextra
SOURCE_FLAGS := $(PROJECT_FLAGS) -Wconversion $(WERROR) -MMD -MP

# A file named *_CPU.c is built for that processor alone.
CPUS := x86_64 aarch64
CPU := $(firstword $(subst -, ,$(shell $(CC) -dumpmachine 2>/dev/null)))
for_cpu = $(filter-out $(patsubst %,\%_%.c,$(filter-out $(CPU),$(CPUS))),$(1))
sources = $(call for_cpu,$(sort $(shell find $(addprefix src/,$(1)) -name '*.c')))

# Put `$(call brief,VERB,FILE)` before a command, and make prints those two words in its place.
# Under V=1 it prints the command, and under -s nothing, as it does for any other.
ifneq ($(V),1)
brief = @$(if $(findstring s,$(firstword -$(MAKEFLAGS))),,echo $(1) $(2);)
endif

.PHONY: all clean
.DELETE_ON_ERROR:
all: $(BUILD)/nmt $(BUILD)/libnmt.so

include mk/library.mk mk/tool.mk
include $(filter-out mk/library.mk mk/tool.mk,$(sort $(wildcard mk/*.mk)))

clean:
	rm -rf $(BUILD)

-include $(shell find $(BUILD) \( -path $(BUILD)/runtimes -o -path $(ARM64) \) -prune \
	-o -type f -name '*.d' -print 2>/dev/null)
