# `make deb` builds build/nmt_VERSION_ARCH.deb, without root. Whoever publishes it should set
# DEB_MAINTAINER to a name and an address.

DEB_MAINTAINER ?= The nmt authors

.PHONY: deb

deb: all
	rm -rf $(BUILD)/deb
	$(MAKE) --no-print-directory install PREFIX=/usr DESTDIR=$(BUILD)/deb/debian/nmt
	scripts/deb.sh $(BUILD)/deb $(VERSION) "$(DEB_MAINTAINER)"
