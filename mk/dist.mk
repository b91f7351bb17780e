# `make dist` builds build/dist/nmt-VERSION-CPU.tar.gz, which runs wherever it is unpacked.

DIST = $(BUILD)/dist/nmt-$(VERSION)-$(CPU)

.PHONY: dist

$(BUILD)/launcher: packaging/launcher.c src/format/launcher.h
	@mkdir -p $(@D)
	$(call brief,CC,$<)$(CC) $(PROJECT_FLAGS) $(WERROR) $(CPPFLAGS) $(CFLAGS) -static -o $@ $<

dist: all $(BUILD)/launcher
	@rm -rf $(BUILD)/dist
	@$(MAKE) --no-print-directory install PREFIX= DESTDIR=$(DIST) >/dev/null
	$(call brief,GEN,$(DIST))scripts/dist.sh $(DIST) $(BUILD)/launcher $(CC)
