# nmt and libnmt.so find each other as bin/../lib, so the prefix is the one thing to choose.

PREFIX ?= /usr/local
INSTALL_ROOT = $(DESTDIR)$(PREFIX)
VERSION := $(shell sed -n 's/.*VERSION_TEXT "\(.*\)"/\1/p' src/tool/cli/version.h)

# Each is FILE:PLACE, with the place under the prefix. Both targets read this one list.
installed_in = $(foreach file,$(2),$(file):$(1)/$(notdir $(file)))
INSTALLED := $(call installed_in,bin,$(BUILD)/nmt $(BUILD)/nmt-diff) \
	$(call installed_in,lib,$(BUILD)/libnmt.so) \
	$(call installed_in,lib/pkgconfig,$(BUILD)/nmt.pc) \
	$(call installed_in,include,include/nmt.h) \
	$(call installed_in,share/man/man1,$(BUILD)/nmt.1 $(BUILD)/nmt-diff.1) \
	$(call installed_in,share/man/man3,$(BUILD)/nmt.3) \
	$(call installed_in,share/nmt,scripts/nmt-alerts.yml) \
	$(foreach name,nmt nmt-diff,packaging/completion.bash:share/bash-completion/completions/$(name)) \
	$(foreach file,README.md LICENSE $(wildcard docs/*.md docs/images/* reports/*),\
		$(file):share/doc/nmt/$(file))
OWN_FOLDERS := share/doc/nmt share/nmt

# LD_PRELOAD=libnmt.so finds /usr/local/lib only through the loader's cache.
REFRESH_LOADER = $(if $(filter /usr/local /usr/local/,$(INSTALL_ROOT)),\
	[ ! -w /etc/ld.so.cache ] || /sbin/ldconfig)

.PHONY: install uninstall

# Part of `all`, so that `sudo make install` leaves nothing of root's in the build folder.
all: $(BUILD)/nmt.pc $(BUILD)/nmt.1 $(BUILD)/nmt-diff.1 $(BUILD)/nmt.3

$(BUILD)/nmt.pc: packaging/nmt.pc.in src/tool/cli/version.h
	@mkdir -p $(@D)
	$(call brief,GEN,$@)sed 's/@VERSION@/$(VERSION)/' $< >$@

# The manuals quote --help, so a cross build needs an nmt that runs here too.
ifeq ($(CPU),$(shell uname -m))
RUNNABLE := $(BUILD)
else
RUNNABLE := $(BUILD)/native
$(RUNNABLE)/nmt $(RUNNABLE)/nmt-diff &: $(BUILD)/nmt $(BUILD)/nmt-diff
	@$(MAKE) --no-print-directory CC=cc BUILD=$(RUNNABLE) $(RUNNABLE)/nmt $(RUNNABLE)/nmt-diff
endif

$(BUILD)/nmt.1 $(BUILD)/nmt-diff.1: $(BUILD)/%.1: packaging/%.1.in $(RUNNABLE)/% $(RUNNABLE)/nmt
$(BUILD)/nmt.3: packaging/nmt.3.in include/nmt.h src/tool/cli/version.h
$(BUILD)/nmt.1 $(BUILD)/nmt-diff.1 $(BUILD)/nmt.3: packaging/manual.awk
	@mkdir -p $(@D)
	$(call brief,GEN,$@)awk -v build=$(RUNNABLE) -v version=$(VERSION) \
	    -f packaging/manual.awk packaging/$(@F).in >$@

install: all
	@set -e; for entry in $(INSTALLED); do \
	    case $$entry in *:bin/*) mode=755 ;; *) mode=644 ;; esac; \
	    install -D -m $$mode "$${entry%:*}" "$(INSTALL_ROOT)/$${entry#*:}"; \
	done
	@$(REFRESH_LOADER)
	@echo "Installed nmt $(VERSION) in $(INSTALL_ROOT)"

uninstall:
	@set -e; for entry in $(INSTALLED); do rm -f "$(INSTALL_ROOT)/$${entry#*:}"; done
	@set -e; for folder in $(OWN_FOLDERS); do \
	    [ ! -d "$(INSTALL_ROOT)/$$folder" ] || find "$(INSTALL_ROOT)/$$folder" -type d -empty -delete; \
	done
	@$(REFRESH_LOADER)
	@echo "Removed nmt from $(INSTALL_ROOT)"
