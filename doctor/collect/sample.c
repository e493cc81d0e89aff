/* Which keys are looked at, and how many each stands for.
 *
 * SCAN goes in the order of a secret hash, so any stretch of it is a fair sample of the keys. It is
 * not one of the dead keys: the server's own expiry sweeps in that order too, and an earlier sample
 * has freed those that it met. So a large database is read in several stretches, evenly spaced from
 * a random start.
 *
 * All large databases give the same share of their keys, and one scale serves them. Small ones are
 * then read whole. A giant key is held back, since one that is multiplied by that scale, or missed,
 * would spoil the totals: the server's own total says how many there can be, and whether to search.
 */
#include "doctor/collect/sample.h"

#include <stdlib.h>
#include <string.h>
#include <sys/random.h>

#include "doctor/clock.h"
#include "doctor/collect/walker.h"
#include "doctor/escape.h"

enum {
    /* A pattern with 1% of the keys is met 2,000 times, for a standard error of 2%. */
    DEFAULT_SAMPLES = 200000,
    FEWEST_SAMPLES = 50000, /* are worth waiting longer for */
    FEW_KEYS = 20000,       /* are all looked into, and scanned in one stretch */
    RATED_SECONDS = 10,     /* how long a sample takes when only its rate is given */
    STRETCH_BITS = 4,
    STRETCHES = 1 << STRETCH_BITS,
    GIANTS = 32,
    SMALLEST_GIANT = 256 << 10,
    SMALLEST_UNSEEN = 4 << 20,
    DETAIL_ALLOWANCE = 4000,
    SEARCH_BATCH_FACTOR = 4,
};

static const double usual_seconds = 0.6, longest_seconds = 1.2;

/* The progress through one database. */
struct course {
    struct database database;
    uint64_t cursors[STRETCHES];
    size_t stretches, turn; /* no stretches: the keys are drawn at random */
    double visited;
    bool ended, complete;
};

struct sampler {
    const struct snapshot *snapshot;
    struct databases databases;
    struct prober prober;
    struct walker walker;
    struct tally *tally;
    bool can_scan;
    double target;

    struct course *courses; /* one for each database that can be selected, the smallest first */
    size_t course_count;
    struct course *first, *end; /* those being walked */
    struct course *current;
    double walked_keys, quota, visited;
    double weight, scale; /* a key stands for their product */
    double dead_met, dead_keys, dead_bytes;

    double giant_size;
    struct sighting giants[GIANTS]; /* which own their names */
    size_t giant_count;
    const char *search_type;
    double search_above;
};

static bool is_timed(const struct sampler *sampler)
{
    const struct sample_options *options = sampler->walker.options;

    return !options->all && !options->samples && !(options->rate > 0) && !(options->seconds > 0);
}

static bool is_out_of_time(const struct sampler *sampler, bool enough)
{
    return is_timed(sampler) &&
           walker_age(&sampler->walker) > (enough ? usual_seconds : longest_seconds);
}

/* The next batch is from the database that has given the smallest share. */
static bool plan_batch(void *context, struct batch *batch)
{
    struct sampler *sampler = context;
    struct course *next = NULL;
    bool whole = sampler->quota >= sampler->walked_keys;

    for (struct course *course = sampler->first; course < sampler->end; course++)
        if (!course->ended && (!next || course->visited / course->database.keys <
                                            next->visited / next->database.keys))
            next = course;
    if (!next || (!whole && sampler->visited >= sampler->quota) ||
        is_out_of_time(sampler, !whole && sampler->visited >= FEWEST_SAMPLES))
        return false;

    double wanted = fmin((double)batch->wanted, sampler->quota - sampler->visited);
    if (!whole)
        batch->wanted = (size_t)ceil(wanted * next->database.keys / sampler->walked_keys);
    if (!next->stretches)
        batch->wanted =
            (size_t)fmin((double)batch->wanted, ceil(next->database.keys - next->visited));
    batch->database = &next->database;
    batch->cursor = next->stretches ? &next->cursors[next->turn++ % next->stretches] : NULL;
    sampler->current = next;
    return true;
}

static void note_names(void *context, const struct batch *batch)
{
    struct sampler *sampler = context;
    struct course *course = sampler->current;
    double visited = (double)batch->count + batch->dead_keys;

    course->visited += visited;
    sampler->visited += visited;
    sampler->dead_met += batch->dead_keys;
    sampler->dead_keys += sampler->weight * batch->dead_keys;
    sampler->dead_bytes += sampler->weight * batch->dead_bytes;
    course->complete = !batch->failed && course->stretches == 1 && *batch->cursor == 0;

    /* Also against a cursor that never comes round. */
    bool endless = (double)course->turn > 4 * course->database.keys + 1e5 ||
                   course->visited > 4 * course->database.keys + 1e6;
    bool drained =
        !batch->cursor && (batch->count == 0 || course->visited >= course->database.keys);
    course->ended = course->complete || batch->failed || endless || drained;
}

static bool hold_giant(struct sampler *sampler, const struct sighting *key)
{
    const struct key_facts *facts = &key->facts;

    for (struct sighting *held = sampler->giants; held < sampler->giants + sampler->giant_count;
         held++)
        if (held->facts.database == facts->database &&
            held->facts.name_length == facts->name_length &&
            memcmp(held->facts.name, facts->name, facts->name_length) == 0)
            return true;
    char *name = sampler->giant_count < GIANTS ? malloc(facts->name_length + 1) : NULL;
    if (!name)
        return false;
    struct sighting *held = &sampler->giants[sampler->giant_count++];
    *held = *key;
    held->facts.name = memcpy(name, facts->name, facts->name_length);
    held->facts.type = held->type;
    return true;
}

static void take_batch(void *context, struct batch *batch)
{
    struct sampler *sampler = context;

    for (struct sighting *key = batch->keys; key < batch->keys + batch->count; key++) {
        if (!key->facts.name)
            continue;
        layout_explain(&sampler->prober.layout, key);
        key->facts.type = key->type;
        key->facts.weight = sampler->weight;
        if (key->facts.bytes < sampler->giant_size || !hold_giant(sampler, key))
            tally_add(sampler->tally, &key->facts);
    }
}

static void set_out(const struct sampler *sampler, struct course *course, double share)
{
    const struct database *database = &course->database;
    uint32_t start = 0;

    course->stretches = sampler->can_scan ? 1 : 0;
    if (share >= 1 || !sampler->can_scan)
        return;
    /* A cluster node scans slot by slot, and hash tags make slots unlike. RANDOMKEY is fair to
     * them, but frees dead keys until it finds a live one, however long that takes. */
    if (sampler->snapshot->figures[F_CLUSTER] > 0) {
        bool may_all_be_dead =
            database->expires > 0.99 * database->keys && database->mean_ttl_ms < 60000;
        course->stretches = may_all_be_dead ? 1 : 0;
    } else if (database->keys >= FEW_KEYS && getrandom(&start, sizeof start, GRND_NONBLOCK) > 0) {
        /* snug's cursor counts up in 32 bits, and Redis's counts with its bits reversed. */
        course->stretches = STRETCHES;
        for (uint32_t i = 0; i < STRETCHES; i++)
            course->cursors[i] = sampler->prober.layout.style == LAYOUT_SNUG
                                     ? i << (32 - STRETCH_BITS) | start >> STRETCH_BITS
                                     : start << STRETCH_BITS | i;
    }
}

static double keys_in(const struct course *first, const struct course *end)
{
    double keys = 0;

    for (; first < end; first++)
        keys += first->database.keys;
    return keys;
}

static bool walk_courses(struct sampler *sampler, struct course *first, struct course *end,
                         double quota, struct error *error)
{
    sampler->first = first;
    sampler->end = end;
    sampler->quota = quota;
    sampler->walked_keys = keys_in(first, end);
    sampler->visited = 0;
    for (struct course *course = first; course < end; course++)
        set_out(sampler, course, quota / sampler->walked_keys);
    return walker_run(&sampler->walker, &(struct walk){plan_batch, note_names, take_batch, sampler},
                      error);
}

static bool are_complete(const struct course *first, const struct course *end)
{
    while (first < end && first->complete)
        first++;
    return first == end;
}

static bool sample_databases(struct sampler *sampler, struct error *error)
{
    struct course *small = sampler->courses, *large = small, *end = small + sampler->course_count;
    double keys = keys_in(small, end), used = known_or(sampler->snapshot->figures[F_USED], 0);

    while (keys > sampler->target && large < end &&
           keys_in(small, large + 1) <= sampler->target / 10)
        large++;
    sampler->walker.total = fmin(keys, sampler->target);
    sampler->weight = sampler->scale = 1;
    /* One that would pass for a fiftieth of the server. */
    sampler->giant_size = fmax(SMALLEST_GIANT, used / 50 * fmin(1, sampler->target / keys));
    if (!walk_courses(sampler, large, end, sampler->target - keys_in(small, large), error))
        return false;
    if (!are_complete(large, end) && sampler->visited > 0)
        sampler->scale = fmax(1, sampler->walked_keys / sampler->visited);
    sampler->weight = 1 / sampler->scale;
    return walk_courses(sampler, small, large, INFINITY, error);
}

/* What the server holds for its keys, less all that was found but the giants. */
static double unexplained(const struct sampler *sampler, double *dataset)
{
    const double *figures = sampler->snapshot->figures;

    *dataset = figures[F_USED] - figures[F_OVERHEAD] +
               sampler->databases.keys * layout_overlap(&sampler->prober.layout);
    return *dataset - sampler->scale * (tally_bytes(sampler->tally) + sampler->dead_bytes);
}

static double giant_bytes(const struct sampler *sampler, double weight)
{
    double bytes = 0;

    for (size_t i = 0; i < sampler->giant_count; i++)
        bytes += sampler->giants[i].facts.weight == weight ? sampler->giants[i].facts.bytes : 0;
    return bytes;
}

/* Those that the sample met stand for as many as there is room for; those that were searched for
 * stand for themselves. Returns what is still unexplained, if that is much. */
static double weigh_giants(const struct sampler *sampler, double *copies)
{
    double dataset, room = unexplained(sampler, &dataset), met = giant_bytes(sampler, 1);

    room -= sampler->scale > 1 ? giant_bytes(sampler, 1 / sampler->scale) : 0;
    *copies = known(room) && met > 0 ? fmin(fmax(room / met, 1), sampler->scale) : 1;
    room -= met * *copies;
    return room > SMALLEST_UNSEEN && room > 0.15 * dataset ? room : 0;
}

static bool lacks_longest(const struct sampler *sampler)
{
    const struct longest_value *longest = &sampler->databases.longest;

    for (size_t i = 0; i < sampler->giant_count; i++)
        if (strcmp(sampler->giants[i].type, longest->type) == 0 &&
            (sampler->giants[i].facts.length >= longest->length || !sampler->prober.can_measure))
            return false;
    return longest->bytes >= fmax(sampler->giant_size, SMALLEST_GIANT * 2) &&
           sampler->giant_count < GIANTS;
}

static bool plan_search(void *context, struct batch *batch)
{
    struct sampler *sampler = context;
    double copies;

    while (sampler->current < sampler->end && sampler->current->ended)
        sampler->current++;
    if (sampler->current == sampler->end || walker_age(&sampler->walker) > longest_seconds ||
        !(sampler->search_type ? lacks_longest(sampler) : weigh_giants(sampler, &copies) > 0))
        return false;
    batch->database = &sampler->current->database;
    batch->cursor = sampler->current->cursors;
    batch->only_type = sampler->search_type;
    batch->only_above = sampler->giant_size;
    batch->wanted *= sampler->search_type ? SEARCH_BATCH_FACTOR : 1;
    return true;
}

static void note_search(void *context, const struct batch *batch)
{
    struct sampler *sampler = context;

    sampler->current->ended = batch->failed || *batch->cursor == 0;
}

/* With the type known, SCAN passes over the other keys several times as fast as they can be sized.
 */
static bool search(struct sampler *sampler, const char *type, struct error *error)
{
    sampler->search_type = type;
    sampler->current = sampler->courses;
    sampler->end = sampler->courses + sampler->course_count;
    for (struct course *course = sampler->courses; course < sampler->end; course++) {
        course->cursors[0] = 0;
        course->ended = course->complete ||
                        (type && course->database.number != sampler->databases.longest.database);
    }
    return walker_run(&sampler->walker,
                      &(struct walk){plan_search, note_search, take_batch, sampler}, error);
}

static bool search_giants(struct sampler *sampler, struct error *error)
{
    const char *type = sampler->databases.longest.type;

    if (!is_timed(sampler) || sampler->scale == 1 || !sampler->can_scan ||
        !sampler->prober.can_size)
        return true;
    /* The longest value need not be the largest, so a gap may remain. */
    return (!type[0] || search(sampler, type, error)) && search(sampler, NULL, error);
}

static void conclude(struct sampler *sampler, struct survey *survey)
{
    const struct longest_value *longest = &sampler->databases.longest;
    double copies, unseen = weigh_giants(sampler, &copies), scale = sampler->scale;

    for (struct sighting *giant = sampler->giants; giant < sampler->giants + sampler->giant_count;
         giant++) {
        struct key_facts facts = giant->facts;
        facts.weight = facts.weight == 1 ? copies / scale : facts.weight;
        tally_add(sampler->tally, &facts);
    }
    tally_finish(sampler->tally, scale, survey);
    survey->exact = are_complete(sampler->courses, sampler->courses + sampler->course_count) &&
                    sampler->course_count == sampler->databases.count &&
                    sampler->prober.refused == 0;
    survey->without_lengths = !sampler->prober.can_measure;
    survey->hits_added = sampler->prober.hits;
    survey->dead_met = sampler->dead_met;
    survey->dead_keys = scale * sampler->dead_keys;
    survey->dead_bytes = scale * sampler->dead_bytes;
    escape_line(survey->caveat, sizeof survey->caveat, sampler->prober.refusal);
    if (scale > 1 && sampler->prober.can_size && sampler->prober.refused == 0)
        survey->unseen_bytes = unseen;
    if (scale > 1 && lacks_longest(sampler)) {
        survey->unseen_length = longest->length;
        memcpy(survey->unseen_type, longest->type, sizeof survey->unseen_type);
    }
}

/* Whether the server runs a command at all. An objection to the key alone does not count. */
static bool is_served(struct sampler *sampler, const char *name, int count, const char **words,
                      const size_t *lengths)
{
    struct link *link = sampler->prober.link;
    struct error ignored;

    if (link_command(link, count, words, lengths, &ignored))
        return true;
    const char *refusal = link_refusal(link);
    if (refusal &&
        (strstr(refusal, "MOVED ") || (strstr(refusal, "to access") && strstr(refusal, "key"))))
        return true;
    prober_note_refusal(&sampler->prober, name);
    return false;
}

static void learn_abilities(struct sampler *sampler)
{
    struct prober *prober = &sampler->prober;
    struct walker *walker = &sampler->walker;
    bool cluster = sampler->snapshot->figures[F_CLUSTER] > 0;
    struct error ignored;

    prober->can_measure = (snapshot_is_at_least(sampler->snapshot, 7, 2) &&
                           link_ask(prober->link, &ignored, "CLIENT", "NO-TOUCH", "ON")) ||
                          walker->options->may_touch;
    prober->frees_dead = strcmp(sampler->snapshot->words[W_ROLE], "slave") != 0 &&
                         strcmp(sampler->snapshot->words[W_ROLE], "replica") != 0;

    int64_t asked = clock_now();
    prober->can_weigh_replies = link_ask(prober->link, &ignored, "CLIENT", "INFO");
    walker->round_trip = clock_now() - asked;
    prober->filters_look_up = snapshot_flavour(sampler->snapshot) == FLAVOUR_REDIS &&
                              !snapshot_is_at_least(sampler->snapshot, 8, 0);
    prober->scans_cheaply = snapshot_flavour(sampler->snapshot) == FLAVOUR_VALKEY;
    prober->can_filter = !prober->filters_look_up || !(sampler->snapshot->figures[F_EVICTED] > 0);
    if (cluster && !prober->frees_dead)
        link_ask(prober->link, &ignored, "READONLY");
    /* From the last cursor of any table, so that it meets next to nothing. */
    sampler->can_scan = is_served(sampler, "SCAN", LINK_WORDS("SCAN", "4294967295", "COUNT", "1"));
    prober->can_size =
        is_served(sampler, "MEMORY USAGE", LINK_WORDS("MEMORY", "USAGE", "snug:absent"));
}

static bool prepare(struct sampler *sampler, struct error *error)
{
    struct databases *databases = &sampler->databases;
    struct prober *prober = &sampler->prober;

    if (!databases_read(prober->link, databases, error))
        return false;
    sampler->courses = calloc(databases->count + 1, sizeof *sampler->courses);
    sampler->tally = tally_new(clock_unix_ms(), (size_t)fmin(databases->keys, sampler->target));
    if (!sampler->courses || !sampler->tally)
        return error_set(error, "out of memory");
    prober->tally = sampler->tally;
    prober->allowance = databases->keys <= FEW_KEYS ? FEW_KEYS : DETAIL_ALLOWANCE;
    layout_init(&prober->layout, sampler->snapshot);
    learn_abilities(sampler);

    for (const struct database *database = databases->list;
         database < databases->list + databases->count; database++) {
        char number[16];
        snprintf(number, sizeof number, "%d", database->number);
        if (database->number == prober->selected ||
            is_served(sampler, "SELECT", LINK_WORDS("SELECT", number))) {
            prober->selected = database->number;
            sampler->courses[sampler->course_count++].database = *database;
        }
    }
    return true;
}

static bool run(struct sampler *sampler, struct snapshot *snapshot, struct error *error)
{
    struct prober *prober = &sampler->prober;

    if (!prepare(sampler, error))
        return false;
    if (prober->can_size || prober->can_measure) {
        if (!sample_databases(sampler, error) || !search_giants(sampler, error))
            return false;
        conclude(sampler, &snapshot->survey);
        snapshot_mark_read(snapshot, SOURCE_KEYS);
    }
    if (snapshot->survey.sampled == 0 && prober->refusal[0])
        snapshot_forget(snapshot, SOURCE_KEYS, prober->refusal);

    /* This also finds a link that broke while errors were being ignored. */
    return link_ask(prober->link, error, "SELECT", "0") || !link_broken(prober->link);
}

static double target_of(const struct sample_options *options)
{
    if (options->all || options->samples)
        return options->all ? INFINITY : (double)options->samples;
    return options->rate > 0 ? fmin(ceil(options->rate * RATED_SECONDS), DEFAULT_SAMPLES)
                             : DEFAULT_SAMPLES;
}

bool sample_keys(struct link *link, const struct sample_options *options, struct snapshot *snapshot,
                 struct error *error)
{
    struct sampler sampler = {
        .snapshot = snapshot,
        .prober = {.link = link, .stride = 1},
        .walker = {.prober = &sampler.prober,
                   .options = options,
                   .started = clock_now(),
                   .batch_size = 128},
        .target = target_of(options),
    };

    snapshot_forget(snapshot, SOURCE_KEYS, NULL);
    bool done = run(&sampler, snapshot, error);
    if (!done)
        snapshot_forget(snapshot, SOURCE_KEYS, error->text);
    for (size_t i = 0; i < sampler.giant_count; i++)
        free((char *)sampler.giants[i].facts.name);
    free(sampler.courses);
    tally_free(sampler.tally);
    databases_free(&sampler.databases);
    return done;
}
