/* USDT probes, for `snug trace` and other tracers. Each is one no-op until a tracer attaches. */
#pragma once

#include <sys/sdt.h>

#define PROBE(name) STAP_PROBE(snug, name)
