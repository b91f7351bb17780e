# Installs what is missing of scripts/packages.txt. No other target installs anything.

# From conda-forge, each as PACKAGE-VERSION, for tests/e2e/languages.py.
RUNTIMES := $(addprefix python-,3.9 3.10 3.12 3.13 3.14 freethreading-3.14)
RUNTIMES += python-data
RUNTIMES += openjdk-21 openjdk-25 go-nocgo-1.26

.PHONY: setup setup-build setup-full

setup-build:
	@scripts/setup.sh build

setup:
	@scripts/setup.sh build test

setup-full:
	@scripts/setup.sh build test full
	@if grep -qsx ID=debian /etc/os-release; then $(MAKE) --no-print-directory \
		$(BUILD)/glibc/trixie $(BUILD)/glibc/sid $(ARM64); fi
	@if command -v micromamba >/dev/null; then $(MAKE) --no-print-directory $(BUILD)/mimalloc \
		$(BUILD)/glibc/2.28 $(BUILD)/glibc/2.34 $(RUNTIMES:%=$(BUILD)/runtimes/%); fi

# For tests/e2e/glibc.py.
$(BUILD)/glibc/%:
	scripts/fetch_glibc.sh $@

# A newer mimalloc than Debian's, which exports its own strdup.
$(BUILD)/mimalloc:
	micromamba create -qy -p $(abspath $@) -c conda-forge --override-channels 'mimalloc>=3'

$(BUILD)/runtimes/python-data:
	micromamba create -qy -p $(abspath $@) -c conda-forge --override-channels \
		python=3.13 numpy pandas pyarrow

$(BUILD)/runtimes/%:
	micromamba create -qy -p $(abspath $@) -c conda-forge --override-channels \
		$(shell echo $* | sed 's/-\([^-]*\)$$/=\1/')

# In `make -j setup test`, the compiler must not start before its headers are there.
ifneq ($(filter setup setup-build setup-full,$(MAKECMDGOALS)),)
.NOTPARALLEL:
endif
