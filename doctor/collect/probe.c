#include "doctor/collect/probe.h"

#include <stdlib.h>
#include <string.h>

#include "doctor/clock.h"

enum {
    /* Every server packs a collection that takes less than this. */
    SURELY_PACKED = 128,
    /* A key's elements are read up to about this many bytes. */
    ELEMENT_BYTES = 64 << 10,
    FEW_ELEMENTS = 8,
    BYTES_PER_EFFORT = 2048, /* reading this much costs as much as a key's length */
    DENSE_HYPERLOGLOG = 12304,
};

static const struct kind_row {
    const char *type, *length, *scan;
} kinds[] = {
    [KEY_STRING] = {"string", "STRLEN", NULL}, [KEY_LIST] = {"list", "LLEN", NULL},
    [KEY_SET] = {"set", "SCARD", "SSCAN"},     [KEY_ZSET] = {"zset", "ZCARD", "ZSCAN"},
    [KEY_HASH] = {"hash", "HLEN", "HSCAN"},    [KEY_STREAM] = {"stream", "XLEN", NULL},
    [KEY_OTHER] = {"unknown", NULL, NULL},
};

const char *key_kind_name(enum key_kind kind)
{
    return kinds[kind].type;
}

void sighting_set_type(struct sighting *key, const char *type)
{
    *stpncpy(key->type, type, sizeof key->type - 1) = '\0';
    for (key->kind = 0; key->kind < KEY_OTHER && strcmp(kinds[key->kind].type, type) != 0;)
        key->kind++;
}

void prober_note_refusal(struct prober *prober, const char *command)
{
    const char *refusal = link_refusal(prober->link);
    struct error why;

    if (prober->refusal[0])
        return;
    link_explain(refusal ? refusal : "a reply that is not Redis's", &why);
    snprintf(prober->refusal, sizeof prober->refusal, "%.20s: %.130s", command, why.text);
}

/* A command about one key. */
struct question {
    const char *name;
    bool (*wanted)(const struct prober *, const struct batch *, const struct sighting *);
    void (*ask)(struct prober *, const struct sighting *);
    void (*read)(struct prober *, struct sighting *, const redisReply *);
    int stage;
    bool is_hit; /* for keyspace_hits */
};

/* The key goes where the word is NULL. */
static void queue(struct prober *prober, const struct sighting *key, int count, const char **words,
                  const void *no_lengths __attribute__((unused)))
{
    size_t lengths[5];

    for (int i = 0; i < count; i++) {
        lengths[i] = words[i] ? strlen(words[i]) : key->facts.name_length;
        words[i] = words[i] ? words[i] : key->facts.name;
    }
    link_queue(prober->link, count, words, lengths);
}

#define KEY NULL
#define ASK(...) queue(prober, key, LINK_WORDS(__VA_ARGS__))
#define WANTS(name)                                                                                \
    static bool name(const struct prober *prober __attribute__((unused)),                          \
                     const struct batch *batch __attribute__((unused)),                            \
                     const struct sighting *key __attribute__((unused)))

WANTS(wants_type)
{
    return !key->type[0];
}

/* A search for huge keys puts off types, deadlines and lengths, until it has dropped the rest. */
WANTS(wants_early_type)
{
    return !key->type[0] && batch->only_above == 0;
}

static void ask_type(struct prober *prober, const struct sighting *key)
{
    ASK("TYPE", KEY);
}

static void read_type(struct prober *prober __attribute__((unused)), struct sighting *key,
                      const redisReply *reply)
{
    if (reply->str && strcmp(reply->str, "none") == 0)
        key->facts.name = NULL;
    else if (reply->str)
        sighting_set_type(key, reply->str);
}

WANTS(wants_usage)
{
    return prober->can_size;
}

/* The default of 5 elements is too few for a hash with one long value. */
static void ask_usage(struct prober *prober, const struct sighting *key)
{
    if (key->kind == KEY_STRING)
        ASK("MEMORY", "USAGE", KEY);
    else
        ASK("MEMORY", "USAGE", KEY, "SAMPLES", "32");
}

static void read_usage(struct prober *prober __attribute__((unused)), struct sighting *key,
                       const redisReply *reply)
{
    key->usage = (double)reply->integer;
}

WANTS(wants_deadline)
{
    return batch->database->expires > 0 && batch->only_above == 0;
}

WANTS(wants_late_deadline)
{
    return batch->only_above > 0;
}

static void ask_deadline(struct prober *prober, const struct sighting *key)
{
    ASK("PTTL", KEY);
}

static void read_deadline(struct prober *prober, struct sighting *key, const redisReply *reply)
{
    key->facts.expires = reply->type == REDIS_REPLY_INTEGER && reply->integer >= 0;
    if (key->facts.expires &&
        __builtin_add_overflow(prober->now_ms, reply->integer, &key->facts.deadline_ms))
        key->facts.deadline_ms = INT64_MAX;
    if (reply->integer == -2)
        key->facts.name = NULL;
}

WANTS(wants_form)
{
    return key->kind != KEY_STRING && key->kind < KEY_STREAM && key->form == FORM_UNKNOWN;
}

static void ask_form(struct prober *prober, const struct sighting *key)
{
    ASK("OBJECT", "ENCODING", KEY);
}

static void read_form(struct prober *prober, struct sighting *key, const redisReply *reply)
{
    const char *name = reply->str ? reply->str : "";
    bool packed = strstr(name, "listpack") || strstr(name, "ziplist") || strstr(name, "intset");

    double *largest = &prober->largest_packed[key->kind];
    double *smallest = &prober->smallest_spread[key->kind];

    key->form = packed ? FORM_PACKED : FORM_SPREAD;
    if (packed)
        *largest = fmax(*largest, key->usage);
    else if (*smallest == 0 || key->usage < *smallest)
        *smallest = key->usage;
}

WANTS(wants_length)
{
    return prober->can_measure && key->detailed && kinds[key->kind].length;
}

WANTS(wants_late_length)
{
    return batch->only_above > 0 && key->facts.length == 0 && wants_length(prober, batch, key);
}

static void ask_length(struct prober *prober, const struct sighting *key)
{
    ASK(kinds[key->kind].length, KEY);
}

static void read_length(struct prober *prober __attribute__((unused)), struct sighting *key,
                        const redisReply *reply)
{
    key->facts.length = fmin(fmax(0, (double)reply->integer), 1e15);
}

WANTS(wants_mark)
{
    bool dense = key->usage > DENSE_HYPERLOGLOG && key->usage < 1.25 * DENSE_HYPERLOGLOG;

    return prober->can_measure && key->kind == KEY_STRING &&
           (key->detailed || dense || prober->has_hyperloglogs);
}

static void ask_mark(struct prober *prober, const struct sighting *key)
{
    ASK("GETRANGE", KEY, "0", "7");
}

/* The magic word, the encoding, and three bytes that are not used. */
static void read_mark(struct prober *prober, struct sighting *key, const redisReply *reply)
{
    if (reply->len == 8 && memcmp(reply->str, "HYLL", 4) == 0 &&
        (unsigned char)reply->str[4] <= 1) {
        memcpy(key->type, "hyperloglog", sizeof "hyperloglog");
        prober->has_hyperloglogs = true;
    }
}

/* Without MEMORY USAGE, a collection's size can come only from its elements. */
WANTS(wants_elements)
{
    if (key->facts.length == 0 || key->kind == KEY_STRING || key->kind >= KEY_STREAM)
        return false;
    return !prober->can_size || (key->form == FORM_SPREAD && kinds[key->kind].scan &&
                                 key->usage / key->facts.length * FEW_ELEMENTS < ELEMENT_BYTES);
}

static void ask_elements(struct prober *prober, const struct sighting *key)
{
    bool whole = layout_is_short(&prober->layout, key) && key->usage <= ELEMENT_BYTES;
    char count[24];

    snprintf(count, sizeof count, "%.0f", whole ? key->facts.length : FEW_ELEMENTS);
    if (key->kind == KEY_LIST)
        ASK("LRANGE", KEY, "0", count);
    else
        ASK(kinds[key->kind].scan, KEY, "0", "COUNT", count);
}

static void read_elements(struct prober *prober, struct sighting *key, const redisReply *reply)
{
    const redisReply *list =
        key->kind != KEY_LIST && reply->elements == 2 ? reply->element[1] : reply;
    size_t step = key->kind == KEY_HASH || key->kind == KEY_ZSET ? 2 : 1;

    for (size_t i = 0; i + step <= list->elements; i += step)
        layout_note_element(&prober->layout, key, (double)list->element[i]->len,
                            key->kind == KEY_HASH ? (double)list->element[i + 1]->len : 0);
}

static const struct question questions[] = {
    {"TYPE", wants_early_type, ask_type, read_type, 1, true},
    {"MEMORY USAGE", wants_usage, ask_usage, read_usage, 1, false},
    {"PTTL", wants_deadline, ask_deadline, read_deadline, 1, true},
    {"TYPE", wants_type, ask_type, read_type, 2, true},
    {"PTTL", wants_late_deadline, ask_deadline, read_deadline, 2, true},
    {"OBJECT ENCODING", wants_form, ask_form, read_form, 2, true},
    {"a length", wants_length, ask_length, read_length, 2, true},
    {"GETRANGE", wants_mark, ask_mark, read_mark, 2, true},
    {"a length", wants_late_length, ask_length, read_length, 3, true},
    {"elements", wants_elements, ask_elements, read_elements, 3, true},
    {0},
};

/* Big keys are always looked into, and speak only for themselves. */
static void choose_detail(struct prober *prober, struct sighting *key)
{
    if (!prober->can_size || tally_is_big(prober->tally, key->usage)) {
        key->detailed = true;
        return;
    }
    if (++prober->skipped < prober->stride)
        return;
    key->detailed = true;
    key->facts.proxies = prober->skipped - 1;
    prober->skipped = 0;
    prober->spent +=
        1 + (key->kind == KEY_STRING ? 0 : fmin(key->usage, ELEMENT_BYTES) / BYTES_PER_EFFORT);
    if (prober->spent > prober->allowance && prober->stride < 1U << 20) {
        prober->stride *= 2;
        prober->allowance *= 1.25;
        prober->spent = 0;
    }
}

/* A key that is not looked into is taken to have the only form that has been seen at its size. That
 * decides just its size classes, and the keys that are looked into keep correcting it. */
static enum key_form evident_form(const struct prober *prober, const struct sighting *key)
{
    double smallest = prober->smallest_spread[key->kind];
    bool may_be_packed = key->usage <= prober->largest_packed[key->kind];
    bool may_be_spread = smallest > 0 && key->usage >= smallest;

    if (!prober->can_size || key->kind >= KEY_STREAM)
        return FORM_UNKNOWN;
    if (key->usage < SURELY_PACKED && key->kind != KEY_LIST)
        return FORM_PACKED;
    if (key->detailed || may_be_packed == may_be_spread)
        return FORM_UNKNOWN;
    return may_be_packed ? FORM_PACKED : FORM_SPREAD;
}

/* Between sizes and forms: drops keys, picks those to look into, and finds the common types. */
static void sift(struct prober *prober, struct batch *batch)
{
    size_t counts[KEY_OTHER + 1] = {0};

    for (struct sighting *key = batch->keys; key < batch->keys + batch->count; key++) {
        if (prober->can_size && key->usage <= batch->only_above)
            key->facts.name = NULL;
        if (!key->facts.name)
            continue;
        if (!key->type[0] && batch->only_above == 0)
            sighting_set_type(key, kinds[KEY_OTHER].type);
        counts[key->kind]++;
        choose_detail(prober, key);
        key->form = evident_form(prober, key);
    }
    /* Another SCAN costs Redis about as much as TYPE does for half of its keys. */
    prober->common_kinds = 0;
    for (enum key_kind kind = 0; kind < KEY_OTHER && prober->can_filter; kind++)
        if (counts[kind] > batch->count / (prober->scans_cheaply ? 6 : 2))
            prober->common_kinds |= 1U << kind;
}

static void ask_questions(struct prober *prober, struct batch *batch, int stage)
{
    for (struct sighting *key = batch->keys; key < batch->keys + batch->count; key++) {
        key->asked = 0;
        for (unsigned i = 0; key->facts.name && questions[i].name; i++)
            if (questions[i].stage == stage && questions[i].wanted(prober, batch, key)) {
                questions[i].ask(prober, key);
                key->asked |= 1U << i;
            }
    }
}

/* Keys move between cluster nodes, and change their types, at any time. */
static bool is_passing(const char *refusal)
{
    return strncmp(refusal, "MOVED", 5) == 0 || strncmp(refusal, "ASK", 3) == 0 ||
           strncmp(refusal, "WRONGTYPE", 9) == 0;
}

static bool read_answers(struct prober *prober, struct batch *batch, struct error *error)
{
    for (struct sighting *key = batch->keys; key < batch->keys + batch->count; key++) {
        prober->now_ms = (key - batch->keys) % 64 ? prober->now_ms : clock_unix_ms();
        for (unsigned left = key->asked; left; left &= left - 1) {
            const struct question *question = &questions[__builtin_ctz(left)];
            const redisReply *reply = link_read(prober->link, error);
            if (!reply)
                return false;
            if (reply->type != REDIS_REPLY_ERROR) {
                question->read(prober, key, reply);
                prober->hits += question->is_hit;
            } else if (!is_passing(reply->str)) {
                prober_note_refusal(prober, question->name);
                prober->refused += question->read == read_usage;
            }
        }
    }
    return true;
}

void probe_ask(struct prober *prober, struct batch *batch, int stage)
{
    char number[16];

    batch->selects = prober->selected != batch->database->number;
    prober->selected = batch->database->number;
    snprintf(number, sizeof number, "%d", prober->selected);
    if (batch->selects)
        link_tell(prober->link, "SELECT", number);
    if (stage == 0)
        probe_ask_names(prober, batch);
    else
        ask_questions(prober, batch, stage);
}

bool probe_read(struct prober *prober, struct batch *batch, int stage, struct error *error)
{
    if (batch->selects && !link_read(prober->link, error))
        return false;
    if (stage == 0)
        return probe_read_names(prober, batch, error);
    if (!read_answers(prober, batch, error))
        return false;
    if (stage == 1)
        sift(prober, batch);
    return true;
}

void batch_free(struct batch *batch)
{
    free(batch->keys);
    free(batch->names);
}
