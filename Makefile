# make         build/bin/snug-server, build/bin/snug and build/lib/libsnugdefrag
# make demo    fragment a private server and watch it heal
# make test    the test suites; SANITIZE=address,undefined builds and runs them apart
# make fuzz    each parser under libFuzzer, for FUZZ_SECONDS
# make soak    every feature at once against a model, for SOAK_SECONDS
# make install, make uninstall   under PREFIX (/usr/local), inside DESTDIR
# make deb     a Debian package, with a systemd unit
# make dist    a tarball that needs no packages, for containers
# make peers   Redis 7.0, Redis 8.8 and Valkey 9.1, under build/peers
# make bench   snug beside those peers, into the tables of docs/performance.md
# make docs    remake the reference tables of commands and options
# make screenshot   remake docs/top.svg from the screen of the demo
# make lint    formatting, static analysis and include directions

VERSION := 0.1.0
comma := ,
BUILD ?= build$(if $(SANITIZE),/$(subst $(comma),-,$(SANITIZE)))
PEERS := build/peers
SONAME := libsnugdefrag.so.0

CFLAGS ?= -g $(if $(SANITIZE),-O2,-O3 -fno-plt -flto=auto -ffat-lto-objects)
# Debian's hardening=+all; its compilers make PIEs unasked. The user's flags come later, and win.
FORTIFY := $(if $(SANITIZE)$(findstring _FORTIFY_SOURCE,$(CPPFLAGS) $(CFLAGS)),,\
	-U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=2)
HARDENING ?= -fstack-protector-strong -Wformat -Werror=format-security $(FORTIFY)
LINK_HARDENING ?= -Wl,-z,relro,-z,now
WARNINGS := -Wall -Wextra -Wshadow -Wconversion $(if $(WERROR),-Werror)
SANITIZERS := $(if $(SANITIZE),-fsanitize=$(SANITIZE) -fno-sanitize-recover=all -fno-omit-frame-pointer)
LANGUAGE = -std=gnu11 -I. -D_GNU_SOURCE -DSNUG_VERSION='"$(VERSION)"' \
	-isystem $(abspath $(BUILD))/bpf \
	$(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --cflags-only-I luajit liblzf))

PKG_CONFIG ?= pkg-config
OBJCOPY ?= objcopy
CLANG ?= clang
# Debian keeps bpftool in /usr/sbin, which only root has in PATH.
BPFTOOL ?= $(or $(shell command -v bpftool),/usr/sbin/bpftool)
MACHINE = $(firstword $(subst -, ,$(shell $(CC) -dumpmachine)))
BPF_ARCH = $(patsubst x86_64,x86,$(patsubst aarch64,arm64,$(MACHINE)))
BPF_LANGUAGE = -target bpf -std=gnu11 -ffreestanding -I. -D__TARGET_ARCH_$(BPF_ARCH) \
	-idirafter /usr/include/$(shell $(CC) -print-multiarch)
BPF_WARNINGS := $(WARNINGS) -Wno-unused-parameter
SKELETON := $(BUILD)/bpf/tracer.skel.h

SERVER_LIBS := -ljemalloc -llua5.1-cjson -lluajit-5.1 -lmd -llzf -lisal -lm
TOOL_LIBS := -lhiredis -lssl -lcrypto -lluajit-5.1 -ljansson -lncursesw -lbpf -lm
TEST_LIBS := -lcmocka -lhiredis -ljansson -lm

sources = $(sort $(shell find $(1) -name '*.c'))
objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(1))

PROGRAMS := $(BUILD)/bin/snug-server $(BUILD)/bin/snug
LIBRARIES := $(BUILD)/lib/$(SONAME) $(BUILD)/lib/libsnugdefrag.a

DEFRAG := $(call objects,$(wildcard defrag/*.c))
CORE := $(call objects,$(filter-out core/main.c,$(call sources,core)))
# The part of the doctor that the server links. It needs only libc.
DIAGNOSIS := $(call objects,$(wildcard doctor/*.c doctor/rules/*.c))
TOOL := $(call objects,$(filter-out tui/main.c %.bpf.c,$(call sources,doctor tui)))
SUPPORT := $(call objects,$(call sources,tests/support))
UNIT_TESTS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/unit/*.c))
TOOL_TESTS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/unit/tool/*.c))
SERVER_TESTS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/server/*.c tests/interop/*.c))
FUZZERS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/fuzz/*_fuzz.c))

compile = $(CC) $(LANGUAGE) $(HARDENING) $(CPPFLAGS) $(CFLAGS) $(WARNINGS) $(SANITIZERS) \
	-MMD -MP -c -o $@ $<
link = mkdir -p $(@D) && $(CC) $(HARDENING) $(CFLAGS) $(WARNINGS) $(SANITIZERS) \
	$(LINK_HARDENING) $(LDFLAGS) -pthread -o $@ $^

.PHONY: all fuzz fuzzers soak docs demo screenshot bench test peers lint packages clean
.SECONDARY:
.DELETE_ON_ERROR:

all: $(PROGRAMS) $(LIBRARIES)

include .packaging/install.mk

$(BUILD)/bin/snug-server: $(BUILD)/obj/core/main.o $(CORE) $(DEFRAG) $(DIAGNOSIS)
	$(link) $(SERVER_LIBS)

$(BUILD)/bin/snug: $(BUILD)/obj/tui/main.o $(TOOL)
	$(link) $(TOOL_LIBS)

# One object, in which only the API is global, makes both libraries.
$(BUILD)/obj/snugdefrag.o: $(patsubst %.c,$(BUILD)/obj/%.pic.o,$(call sources,defrag))
	$(CC) -r -o $@ $^
	$(OBJCOPY) --wildcard --keep-global-symbol='snug_*' $@

$(BUILD)/lib/$(SONAME): $(BUILD)/obj/snugdefrag.o
	$(link) -shared -Wl,-soname,$(SONAME) -ljemalloc

$(BUILD)/lib/libsnugdefrag.a: $(BUILD)/obj/snugdefrag.o
	mkdir -p $(@D) && $(AR) rcs $@ $<

# Optimising the whole program again for each suite would take longer than running them all.
$(UNIT_TESTS) $(TOOL_TESTS) $(SERVER_TESTS): private LDFLAGS += \
	$(if $(filter -ffat-lto-objects,$(CFLAGS)),-fno-lto)

$(UNIT_TESTS): $(BUILD)/%: $(BUILD)/obj/%.o $(CORE) $(DEFRAG) $(DIAGNOSIS)
	$(link) $(SERVER_LIBS) -lcmocka

$(TOOL_TESTS): $(BUILD)/%: $(BUILD)/obj/%.o $(TOOL) $(SUPPORT)
	$(link) $(TOOL_LIBS) -lcmocka

$(SERVER_TESTS) $(BUILD)/tests/fuzz/seeds: $(BUILD)/%: $(BUILD)/obj/%.o $(SUPPORT)
	$(link) $(TEST_LIBS)

$(BUILD)/tests/unit/library_test: $(call objects,$(call sources,defrag/library))

$(FUZZERS): $(BUILD)/%: $(BUILD)/obj/%.o $(BUILD)/obj/tests/fuzz/fuzz.o $(CORE) $(DEFRAG) $(DIAGNOSIS)
	$(link) -fsanitize=fuzzer $(FUZZ_WRAPS:%=-Wl,--wrap=%) $(SERVER_LIBS) -ljansson

$(BUILD)/tests/fuzz/saved_fuzz: $(BUILD)/obj/tui/doctor_json.o
$(BUILD)/tests/fuzz/saved_fuzz $(BUILD)/tests/server/paste_test $(BUILD)/tests/server/recording_test: \
	$(call objects,$(call sources,doctor/file)) $(DIAGNOSIS)

$(BUILD)/obj/%.o: %.c Makefile | packages
	@mkdir -p $(@D)
	$(compile)

$(BUILD)/obj/%.pic.o: %.c Makefile | packages
	@mkdir -p $(@D)
	$(compile) -fPIC -fno-semantic-interposition -fno-lto

$(BUILD)/obj/core/script/sandbox.o: core/script/sandbox.lua
$(BUILD)/obj/doctor/workload/catalog.o: $(shell find doctor/workload -name '*.lua')

$(BUILD)/obj/%.bpf.o: %.bpf.c Makefile | packages
	@mkdir -p $(@D)
	$(CLANG) $(BPF_LANGUAGE) -O2 -g $(BPF_WARNINGS) -MMD -MP -c -o $@ $<

# Linking drops the DWARF, and keeps the BTF.
$(SKELETON): $(BUILD)/obj/doctor/trace/tracer.bpf.o
	@mkdir -p $(@D)
	$(BPFTOOL) gen object $(@D)/tracer.bpf.o $<
	(echo '// NOLINTBEGIN' && $(BPFTOOL) gen skeleton $(@D)/tracer.bpf.o && echo '// NOLINTEND') >$@

$(BUILD)/obj/doctor/trace/tracer.o: $(SKELETON)

demo: $(PROGRAMS)
	@$(BUILD)/bin/snug demo

screenshot: all
	docs/screenshot.py $(BUILD)/bin/snug >$(BUILD)/top.svg && mv $(BUILD)/top.svg docs/top.svg

BENCH ?= random-deletes log-normal one-bad-class alternate-deletes growing-appends ttl-waves \
	mixed-lives steady-churn save-under-writes slow-readers scan-pollution under-writes budget \
	empty-server throughput commands families scripts footprint thinned-collections growth dead-keys \
	mass-expiry size-shift hit-ratio lazy-free save-load
BENCH_FLAGS ?= --repeat 3
BENCH_PAGE ?= docs/performance.md
BENCH_SERVERS := $(BUILD)/bin/snug-server $(PEERS)/redis-8.8/bin/redis-server \
	$(PEERS)/valkey-9.1/bin/valkey-server

bench: all peers
	@status=0; for workload in $(BENCH); do \
		$(BUILD)/bin/snug run $$workload $(BENCH_SERVERS:%=--server %) --pin \
			--markdown $(BENCH_PAGE) $(BENCH_FLAGS) || status=1; \
	done; exit $$status

test: all $(UNIT_TESTS) $(TOOL_TESTS) $(SERVER_TESTS)
	@.ci/peers redis-7.0 || true
	@.ci/test $(UNIT_TESTS) $(TOOL_TESTS) $(SERVER_TESTS)

FUZZ_SECONDS ?= 600
FUZZ_WRAPS := mallocx xallocx mmap fsync fdatasync glob

fuzzers: $(FUZZERS)

# Unlike gcc, clang 14 has no macro for AddressSanitizer.
fuzz: $(BUILD)/bin/snug-server $(BUILD)/tests/fuzz/seeds
	@$(MAKE) fuzzers BUILD=build/fuzz CC='$(CLANG)' CFLAGS='-O1 -g' \
		CPPFLAGS=-D__SANITIZE_ADDRESS__ SANITIZE=fuzzer-no-link,address,undefined
	@$(BUILD)/tests/fuzz/seeds build/fuzz/corpus
	@tests/fuzz/run.sh build/fuzz $(FUZZ_SECONDS) $(FUZZ)

SOAK_SECONDS ?= 1200

soak: all peers $(BUILD)/tests/server/soak_test
	SOAK_SECONDS=$(SOAK_SECONDS) $(BUILD)/tests/server/soak_test

peers: packages
	@.ci/peers

docs: $(BUILD)/tests/unit/reference_test
	REWRITE_DOCS=1 $<

lint: packages $(SKELETON)
	@BPF_FLAGS='$(BPF_LANGUAGE) $(BPF_WARNINGS)' .ci/lint $(LANGUAGE) -I$(abspath defrag/library) $(WARNINGS)

# Only what the goals need. SKIP_PACKAGES=1 installs nothing.
packages:
	@.ci/packages build $(if $(findstring test,$(MAKECMDGOALS)),test interop) \
		$(if $(filter fuzz,$(MAKECMDGOALS)),test fuzz) $(if $(filter soak,$(MAKECMDGOALS)),test) \
		$(if $(filter peers bench soak,$(MAKECMDGOALS)),interop) \
		$(filter deb dist,$(MAKECMDGOALS)) $(if $(filter lint,$(MAKECMDGOALS)),test lint)

clean:
	rm -rf $(filter-out $(PEERS),$(wildcard build/*))

-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)
