# The goals that take snug out of the source tree. The Makefile includes this.

PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
LIBDIR ?= $(PREFIX)/lib
DOCDIR = $(PREFIX)/share/doc/snug
MANDIR = $(PREFIX)/share/man/man1
COMPLETIONS = $(PREFIX)/share/bash-completion/completions

MANUAL := $(wildcard docs/*.md docs/*.svg)
EXAMPLES := $(wildcard docs/examples/*) core/service/snug.conf

# $(call fill,TEMPLATE,FILE)
fill = sed -e 's|@PREFIX@|$(PREFIX)|; s|@BINDIR@|$(BINDIR)|; s|@VERSION@|$(VERSION)|' \
	-e 's|@LIBDIR@|$(patsubst $(PREFIX)/%,$${prefix}/%,$(LIBDIR))|' $(1) | \
	install -D -m 644 /dev/stdin "$(DESTDIR)$(2)"
refresh_loader = if [ -z "$(DESTDIR)" ] && [ "$$(id -u)" = 0 ]; then /sbin/ldconfig; fi

.PHONY: install uninstall deb dist

# After `make` this writes nothing into the tree, so it can be run with sudo.
install: all
	install -D -t "$(DESTDIR)$(BINDIR)" $(PROGRAMS)
	install -D -m 644 -t "$(DESTDIR)$(LIBDIR)" $(LIBRARIES)
	ln -sf $(SONAME) "$(DESTDIR)$(LIBDIR)/libsnugdefrag.so"
	install -D -m 644 -t "$(DESTDIR)$(PREFIX)/include" defrag/library/snugdefrag.h
	$(call fill,defrag/library/snugdefrag.pc.in,$(LIBDIR)/pkgconfig/snugdefrag.pc)
	install -D -m 644 -t "$(DESTDIR)$(DOCDIR)" $(MANUAL)
	install -D -m 644 -t "$(DESTDIR)$(DOCDIR)/examples" $(EXAMPLES)
	$(call fill,core/service/snug-server.service.in,$(DOCDIR)/examples/snug-server.service)
	install -D -m 644 tui/completion.bash "$(DESTDIR)$(COMPLETIONS)/snug"
	ln -sf snug "$(DESTDIR)$(COMPLETIONS)/snug-server"
	install -d "$(DESTDIR)$(MANDIR)"
	docs/man.sh $(BUILD)/bin "$(DESTDIR)$(MANDIR)" "$(DOCDIR)"
	$(refresh_loader)

uninstall:
	rm -f "$(DESTDIR)$(BINDIR)"/snug "$(DESTDIR)$(BINDIR)"/snug-server \
		"$(DESTDIR)$(LIBDIR)"/libsnugdefrag.* "$(DESTDIR)$(LIBDIR)"/pkgconfig/snugdefrag.pc \
		"$(DESTDIR)$(PREFIX)"/include/snugdefrag.h \
		"$(DESTDIR)$(COMPLETIONS)"/snug "$(DESTDIR)$(COMPLETIONS)"/snug-server \
		"$(DESTDIR)$(MANDIR)"/snug.1 "$(DESTDIR)$(MANDIR)"/snug-*.1
	rm -rf "$(DESTDIR)$(DOCDIR)"
	$(refresh_loader)

deb: all
	rm -rf $(BUILD)/deb
	$(MAKE) -s install DESTDIR=$(abspath $(BUILD))/deb/debian/snug PREFIX=/usr BINDIR=/usr/bin \
		LIBDIR=/usr/lib/$(shell $(CC) -print-multiarch)
	.packaging/deb.sh $(BUILD)/deb $(VERSION)

# ---- The tarball: a static snug, and a server that brings its libraries ----

TERMINALS := xterm-256color xterm screen screen-256color tmux tmux-256color linux vt100 dumb
STATIC_LIBS := $(TOOL_LIBS) -ltinfo -lelf -lz

dist: $(BUILD)/dist/snug $(BUILD)/dist/launcher $(BUILD)/bin/snug-server
	.packaging/dist.sh $(BUILD) snug-$(VERSION)-linux-$(MACHINE) \
		$(foreach name,$(STATIC_LIBS:-l%=%) c gcc_eh,$(shell $(CC) -print-file-name=lib$(name).a))

$(BUILD)/dist/terminals.c: .packaging/install.mk | packages
	@mkdir -p $(@D)
	(echo 'const char *const terminals[][2] = {' && for name in $(TERMINALS); do \
		entry=$$(infocmp -x -0 -q -Q1 $$name) && echo "{\"$$name\", \"$$entry\"}," || exit; \
	done && echo '{0}};') >$@

# The linker warns of getaddrinfo() and dlopen() in a static program: see standalone.c.
$(BUILD)/dist/snug: $(call objects,tui/main.c .packaging/standalone.c) $(TOOL) $(BUILD)/dist/terminals.c
	$(link) -static-pie -s $(STATIC_LIBS)

$(BUILD)/dist/launcher: $(call objects,.packaging/launcher.c)
	$(link) -static-pie -s
