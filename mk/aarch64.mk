# `make aarch64` cross-builds into build/aarch64, for the emulated machine of scripts/arm64.
# `make aarch64 CROSS_FILES=libnmt.so` builds one file.

CROSS_CC ?= aarch64-linux-gnu-gcc
CROSS_FILES ?= nmt libnmt.so libnmt-checking.so
ARM64 := $(BUILD)/arm64

.PHONY: aarch64
test-build test-full: $(if $(wildcard $(ARM64)),aarch64)

$(ARM64):
	scripts/arm64/fetch.sh $@

aarch64: | $(ARM64)
	@$(MAKE) --no-print-directory BUILD=$(BUILD)/aarch64 \
	    CC='$(CROSS_CC) --sysroot=$(abspath $(ARM64))/root' $(CROSS_FILES:%=$(BUILD)/aarch64/%)
