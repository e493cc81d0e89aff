/* The questions about a batch of keys, in four stages, each of which needs the last one's answers.
 *
 *     names      SCAN, and the same SCAN for each common type, which saves a TYPE for most keys
 *     sizes      TYPE, MEMORY USAGE, PTTL
 *     forms      for some keys, OBJECT ENCODING, the length and a HyperLogLog's mark
 *     elements   for some collections, a bounded number of their elements
 *
 * Lengths and elements count as a use of the key, so they are read only under CLIENT NO-TOUCH.
 * Asking and reading are apart, so that the stages of several batches can share one round trip. */
#pragma once

#include "doctor/collect/databases.h"
#include "doctor/collect/layout.h"

enum {
    PROBE_STAGES = 4
};

/* What the batches of one server share. */
struct prober {
    struct link *link;
    struct layout layout;
    const struct tally *tally; /* says which keys are big */
    bool can_size, can_measure;
    bool can_weigh_replies; /* CLIENT INFO */
    bool filters_look_up;   /* SCAN's TYPE costs a lookup, and a hit, for each key */
    bool can_filter;        /* not if those hits, which cannot be told from others, would matter */
    bool scans_cheaply;     /* Valkey's buckets make another SCAN worth it for fewer keys */
    bool frees_dead;        /* a master deletes the expired keys that it comes across */
    int selected;
    int64_t now_ms;
    unsigned common_kinds; /* a bit for each */
    bool has_hyperloglogs;
    /* By kind, the sizes at which each form has been seen; zero until it has. */
    double largest_packed[KEY_OTHER + 1], smallest_spread[KEY_OTHER + 1];

    /* One key in `stride` is looked into. That doubles each time the allowance is spent. */
    unsigned stride, skipped;
    double allowance, spent;

    double hits;             /* added to the server's keyspace_hits */
    double refused;          /* keys that could not be sized */
    char refusal[WORD_SIZE]; /* the first, as "COMMAND: why", and not escaped */
};

struct batch {
    const struct database *database;
    uint64_t *cursor; /* advanced by the first stage; NULL draws keys with RANDOMKEY instead */
    size_t wanted;
    const char *only_type; /* or NULL */
    double only_above;     /* keys that take less are dropped once they are sized */

    struct sighting *keys; /* one that is gone, or was refused or dropped, has no name */
    size_t count, capacity;
    char *names;
    double dead_keys, dead_bytes; /* what the first stage freed */
    bool failed;                  /* the first stage was refused */
    bool selects;
    unsigned filters; /* the kinds that were scanned for */
};

/* Queues a stage's commands. */
void probe_ask(struct prober *prober, struct batch *batch, int stage);
/* Reads their replies. Fails only if the link breaks or memory is short. */
bool probe_read(struct prober *prober, struct batch *batch, int stage, struct error *error);
void batch_free(struct batch *batch);

/* Keeps the first refusal. */
void prober_note_refusal(struct prober *prober, const char *command);

/* The first stage, which is in probe_names.c. */
void probe_ask_names(struct prober *prober, struct batch *batch);
bool probe_read_names(struct prober *prober, struct batch *batch, struct error *error);
const char *key_kind_name(enum key_kind kind);
void sighting_set_type(struct sighting *key, const char *type);
