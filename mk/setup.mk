# Installs what is missing of scripts/packages.txt. No other target installs anything.

.PHONY: setup setup-build setup-full

setup-build:
	@scripts/setup.sh build

setup:
	@scripts/setup.sh build test

setup-full:
	@scripts/setup.sh build test full
	@if command -v apt-get >/dev/null; then $(MAKE) --no-print-directory $(BUILD)/glibc; fi

# A newer glibc than the machine's, for tests/e2e/glibc.py.
$(BUILD)/glibc:
	scripts/fetch_glibc.sh $@

# In `make -j setup test`, the compiler must not start before its headers are there.
ifneq ($(filter setup setup-build setup-full,$(MAKECMDGOALS)),)
.NOTPARALLEL:
endif
