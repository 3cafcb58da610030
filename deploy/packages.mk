# The targets that install and package Headgate. The Makefile includes this.

PREFIX ?= /usr/local
DESTDIR ?=
# Where `make dist` puts its files.
DIST ?= dist

.PHONY: install install-envoy dist lint-packages

# Under sudo it installs what is already built, since root seldom has Go and should not own the checkout's files.
install: $(if $(and $(SUDO_USER),$(wildcard bin/headgate),$(wildcard bin/libheadgate.so)),,build)
	scripts/install.sh '$(PREFIX)' '$(DESTDIR)'

install-envoy: $(ENVOY)
	install -D -m 755 $(ENVOY) '$(DESTDIR)$(PREFIX)/bin/envoy'

dist: build
	scripts/dist.sh '$(DIST)'

lint: lint-packages
lint-packages: $(LINTERS)
	.tools/linters/bin/shellcheck deploy/debian/postinst deploy/debian/prerm
