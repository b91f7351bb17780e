# nmt and libnmt.so find each other as bin/../lib, so the prefix is the one thing to choose.

PREFIX ?= /usr/local
INSTALL_ROOT = $(DESTDIR)$(PREFIX)

.PHONY: install uninstall

install: all
	install -D -m 755 -t "$(INSTALL_ROOT)/bin" $(BUILD)/nmt $(wildcard $(BUILD)/nmt-diff)
	install -D -m 644 -t "$(INSTALL_ROOT)/lib" $(BUILD)/libnmt.so
	$(if $(wildcard include/nmt.h),install -D -m 644 -t "$(INSTALL_ROOT)/include" include/nmt.h)

uninstall:
	rm -f $(foreach file,bin/nmt bin/nmt-diff lib/libnmt.so include/nmt.h,"$(INSTALL_ROOT)/$(file)")
