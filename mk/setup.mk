# Installs what is missing of scripts/packages.txt. No other target installs anything.

.PHONY: setup setup-build setup-full

setup-build:
	@scripts/setup.sh build

setup:
	@scripts/setup.sh build test

setup-full:
	@scripts/setup.sh build test full

# In `make -j setup test`, the compiler must not start before its headers are there.
ifneq ($(filter setup setup-build setup-full,$(MAKECMDGOALS)),)
.NOTPARALLEL:
endif
