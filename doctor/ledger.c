#include "doctor/ledger.h"

#include <string.h>

#define MB (1024.0 * 1024)

const struct account_row account_rows[ACCOUNTS] = {
    [ACCOUNT_DATA] = {"data", KIND_DATA, "smaller values, other encodings"},
    [ACCOUNT_ROUNDING] = {"rounding to size classes", KIND_WASTE, "other value sizes"},
    [ACCOUNT_EXPIRED] = {"expired but not freed", KIND_WASTE, "more expiry effort"},
    [ACCOUNT_TABLES] = {"tables", KIND_DATA, "fewer keys"},
    [ACCOUNT_CLIENTS] = {"client buffers", KIND_BUFFER, "limits"},
    [ACCOUNT_REPLICATION] = {"replica buffers", KIND_BUFFER, "limits"},
    [ACCOUNT_AOF] = {"AOF buffer", KIND_BUFFER, "a faster disk"},
    [ACCOUNT_SCRIPTS] = {"scripts", KIND_BUFFER, "SCRIPT FLUSH"},
    [ACCOUNT_STARTUP] = {"the empty server", KIND_FIXED, ""},
    [ACCOUNT_HOLES] = {"holes in slabs", KIND_WASTE, "defrag"},
    [ACCOUNT_PADDING] = {"padding of large values", KIND_FIXED, ""},
    [ACCOUNT_DIRTY] = {"dirty pages", KIND_WASTE, "MEMORY PURGE"},
    [ACCOUNT_METADATA] = {"allocator metadata, caches", KIND_FIXED, ""},
    [ACCOUNT_OUTSIDE] = {"outside the allocator", KIND_FIXED, ""},
    [ACCOUNT_SWAPPED] = {"swapped", KIND_FIXED, ""},
    [ACCOUNT_UNTOUCHED] = {"swapped or never touched", KIND_FIXED, ""},
    [ACCOUNT_SERVER] = {"the server", KIND_DATA, ""},
    [ACCOUNT_CHILD] = {"its forked child", KIND_BUFFER, "fewer writes during a save"},
    [ACCOUNT_PAGE_CACHE] = {"page cache", KIND_BUFFER, ""},
    [ACCOUNT_SOCKETS] = {"sockets", KIND_BUFFER, "fewer connections"},
    [ACCOUNT_KERNEL] = {"kernel", KIND_FIXED, ""},
    [ACCOUNT_NEIGHBOURS] = {"other processes", KIND_FIXED, ""},
    [ACCOUNT_UNEXPLAINED] = {"unexplained", KIND_FIXED, ""},
};

static void open_ledger(struct ledger *ledger, double total)
{
    *ledger = (struct ledger){.total = round(total)};
    for (size_t i = 0; i < ACCOUNTS; i++)
        ledger->bytes[i] = NAN;
}

static void close_ledger(struct ledger *ledger)
{
    double rest = ledger->total;

    if (!known(rest))
        open_ledger(ledger, NAN);
    for (size_t i = 0; i < ACCOUNT_UNEXPLAINED; i++)
        rest -= known_or(ledger->bytes[i], 0);
    ledger->bytes[ACCOUNT_UNEXPLAINED] = rest;
}

static void enter(struct ledger *ledger, enum account account, double bytes)
{
    if (known(bytes))
        ledger->bytes[account] = known_or(ledger->bytes[account], 0) + round(bytes);
}

/* Enters as much of `bytes` as `*layer` has left, and returns what it had no room for. A server's
 * figures are not all taken at one moment, so a part can claim more than the whole. */
static double draw(struct ledger *ledger, enum account account, double bytes, double *layer)
{
    if (!known(bytes) || !known(*layer))
        return bytes;

    double drawn = round(fmax(0, fmin(bytes, *layer)));
    enter(ledger, account, drawn);
    *layer -= drawn;
    return bytes - drawn;
}

/* Unknown only if both are. */
static double sum(double a, double b)
{
    return known(a) ? a + known_or(b, 0) : b;
}

bool ledger_counts_lua(const struct snapshot *snapshot)
{
    return snapshot_flavour(snapshot) == FLAVOUR_SNUG;
}

/* Newer servers send a large value without copying it, and may charge each reader for it all the
 * same. So a large claim is held to what the sampled keys leave of `room`. */
static double client_bytes(const struct snapshot *snapshot, double room)
{
    const double *f = snapshot->figures;
    double claimed = known_or(f[F_CLIENT_TOTAL], f[F_CLIENT_BYTES]);

    if (!(f[F_CLIENT_OUTPUT] > room / 10 && snapshot->survey.sampled > 0))
        return claimed;
    return fmin(claimed, fmax(claimed - f[F_CLIENT_OUTPUT], room - snapshot->survey.bytes));
}

/* Takes apart used_memory. The data is what remains, since used_memory_dataset can wrap. */
static void split_used(struct ledger *ledger, const struct snapshot *snapshot, double used)
{
    const double *f = snapshot->figures;
    const struct survey *survey = &snapshot->survey;
    double replication = sum(sum(f[F_BACKLOG_BYTES], f[F_REPLICA_BYTES]), f[F_LINK_BYTES]);
    double scripts = sum(f[F_SCRIPT_BYTES], ledger_counts_lua(snapshot) ? f[F_LUA] : NAN);
    double others = f[F_STARTUP] + f[F_CLIENT_BYTES] +
                    known_or(sum(sum(replication, f[F_AOF_BYTES]), scripts), 0);
    double tables = known_or(sum(f[F_MAIN_TABLES], f[F_EXPIRY_TABLES]), f[F_OVERHEAD] - others);
    double rounding = 0;

    draw(ledger, ACCOUNT_STARTUP, f[F_STARTUP], &used);
    draw(ledger, ACCOUNT_TABLES, tables, &used);
    draw(ledger, ACCOUNT_REPLICATION, replication, &used);
    draw(ledger, ACCOUNT_AOF, f[F_AOF_BYTES], &used);
    draw(ledger, ACCOUNT_SCRIPTS, scripts, &used);
    draw(ledger, ACCOUNT_CLIENTS, client_bytes(snapshot, used + known_or(tables, 0)), &used);
    if (snapshot->sources & FROM(KEYS)) {
        for (size_t i = 0; i < survey->pattern_count; i++)
            rounding += survey->patterns[i].rounding_bytes;
        draw(ledger, ACCOUNT_EXPIRED, survey->dead_bytes, &used);
        draw(ledger, ACCOUNT_ROUNDING, survey->without_lengths ? NAN : rounding, &used);
        ledger->estimated[ACCOUNT_EXPIRED] = ledger->estimated[ACCOUNT_ROUNDING] = true;
    }
    draw(ledger, ACCOUNT_DATA, used, &used);
}

static double sum_bins(const struct snapshot *snapshot, double (*measure)(const struct bin *))
{
    double bytes = 0;

    for (size_t i = 0; i < snapshot->bin_count; i++)
        bytes += measure(&snapshot->bins[i]);
    return snapshot->bin_count ? bytes : NAN;
}

static bool counts_small_bins_only(const struct snapshot *snapshot)
{
    return snapshot_flavour(snapshot) == FLAVOUR_REDIS && snapshot_is_at_least(snapshot, 7, 4);
}

/* Active pages that hold no allocation are holes, or the page that a stock jemalloc adds to each
 * allocation of four pages or more. Without the bins, the size of the average key must tell. */
static void split_gaps(struct ledger *ledger, const struct snapshot *snapshot, double gaps)
{
    const double *f = snapshot->figures;
    double holes = sum_bins(snapshot, bin_waste);

    if (!known(holes) && counts_small_bins_only(snapshot))
        holes = f[F_FRAG_BYTES];
    if (!known(holes)) {
        bool large = f[F_USED] / f[F_KEYS] > 14 * 1024 && f[F_KEYS] > 0;

        holes = gaps - (large ? f[F_KEYS] * 4096 : 0);
        ledger->estimated[ACCOUNT_HOLES] = ledger->estimated[ACCOUNT_PADDING] = true;
    }
    if (known(gaps)) {
        draw(ledger, ACCOUNT_HOLES, holes, &gaps);
        draw(ledger, ACCOUNT_PADDING, gaps, &gaps);
    } else {
        enter(ledger, ACCOUNT_HOLES, holes);
    }
}

/* Resident pages that are not active are metadata or dirty. Metadata is never given back, so it
 * follows the peak: 128 bytes a slab and 8 a page come to 3.3% at worst. */
static void split_inactive(struct ledger *ledger, const struct snapshot *snapshot, double inactive)
{
    const double *f = snapshot->figures;
    double metadata = known_or(f[F_METADATA], f[F_JEMALLOC_METADATA]);

    if (!known(metadata)) {
        metadata = 3 * MB + 0.033 * fmax(f[F_PEAK], f[F_ACTIVE]);
        ledger->estimated[ACCOUNT_METADATA] = ledger->estimated[ACCOUNT_DIRTY] = true;
    }
    draw(ledger, ACCOUNT_METADATA, metadata, &inactive);
    draw(ledger, ACCOUNT_DIRTY, inactive, &inactive);
}

/* What RSS has beyond the allocator's resident bytes, or lacks of them. Lua's heap is here if it
 * is in libc's, and so are the pages that were purged lazily and that the kernel has not taken. */
static void split_outside(struct ledger *ledger, const double *f, double beyond, double lua)
{
    beyond += known_or(f[F_SWAPPED], 0) - known_or(f[F_CODE], 0);
    enter(ledger, ACCOUNT_SWAPPED, 0 - f[F_SWAPPED]);
    enter(ledger, ACCOUNT_OUTSIDE, f[F_CODE]);
    draw(ledger, ACCOUNT_SCRIPTS, lua, &beyond);
    draw(ledger, ACCOUNT_DIRTY, f[F_MUZZY], &beyond);
    if (beyond < 0) {
        /* jemalloc counts all its first blocks of metadata, and its caches, as resident. */
        double idle = fmin(-beyond, fmin(ledger->bytes[ACCOUNT_METADATA] * 0.75, 6 * MB));

        enter(ledger, ACCOUNT_METADATA, -idle);
        beyond += idle;
    }
    enter(ledger, beyond < 0 ? ACCOUNT_UNTOUCHED : ACCOUNT_OUTSIDE, beyond);
}

bool ledger_sees_allocator(const struct snapshot *snapshot)
{
    const double *f = snapshot->figures;
    const char *allocator = snapshot->words[W_ALLOCATOR];

    /* With another allocator, the server fills these fields with its RSS. */
    if (*allocator ? !strcasestr(allocator, "jemalloc") : f[F_ACTIVE] == f[F_RESIDENT])
        return false;
    return f[F_ALLOCATED] > 0 && f[F_ACTIVE] > 0 && f[F_RESIDENT] > 0;
}

void ledger_of_process(struct ledger *ledger, const struct snapshot *snapshot)
{
    const double *f = snapshot->figures;
    double used = known_or(f[F_USED], f[F_ALLOCATED]);
    double rss = f[F_RSS] > 0 ? f[F_RSS] : f[F_USED] * f[F_RATIO];
    double lua = ledger_counts_lua(snapshot) ? NAN : sum(f[F_LUA], f[F_FUNCTION_VM]);

    open_ledger(ledger, known_or(rss, f[F_RESIDENT]));
    split_used(ledger, snapshot, used);
    if (ledger_sees_allocator(snapshot)) {
        /* Allocated, yet not in used_memory: Lua's heap in some builds, and the thread caches. */
        double uncounted = f[F_ALLOCATED] - used;

        lua = draw(ledger, ACCOUNT_SCRIPTS, lua, &uncounted);
        draw(ledger, ACCOUNT_METADATA, known_or(f[F_THREAD_CACHES], 4 * MB) + MB, &uncounted);
        split_gaps(ledger, snapshot, f[F_ACTIVE] - f[F_ALLOCATED]);
        split_inactive(ledger, snapshot, f[F_RESIDENT] - f[F_ACTIVE]);
        split_outside(ledger, f, rss - f[F_RESIDENT], lua);
    } else {
        double beyond = rss - used + known_or(f[F_SWAPPED], 0);

        enter(ledger, ACCOUNT_SWAPPED, 0 - f[F_SWAPPED]);
        draw(ledger, ACCOUNT_OUTSIDE, f[F_CODE], &beyond);
        draw(ledger, ACCOUNT_SCRIPTS, lua, &beyond);
        draw(ledger, ACCOUNT_HOLES, sum_bins(snapshot, bin_waste), &beyond);
        if (beyond < 0)
            enter(ledger, ACCOUNT_UNTOUCHED, beyond);
    }
    close_ledger(ledger);
}

/* A program's code is page cache, and is charged to whichever group read it first. */
void ledger_of_cgroup(struct ledger *ledger, const struct snapshot *snapshot)
{
    const double *f = snapshot->figures;
    double usage = f[F_GROUP_USAGE];

    open_ledger(ledger, usage);
    draw(ledger, ACCOUNT_SERVER, f[F_RSS] - known_or(f[F_CODE], 0), &usage);
    draw(ledger, ACCOUNT_CHILD, f[F_CHILD_BYTES], &usage);
    draw(ledger, ACCOUNT_PAGE_CACHE, f[F_GROUP_CACHE], &usage);
    draw(ledger, ACCOUNT_SOCKETS, f[F_GROUP_SOCKETS], &usage);
    draw(ledger, ACCOUNT_KERNEL, known_or(f[F_GROUP_KERNEL], f[F_PAGE_TABLES]), &usage);
    if (known(f[F_GROUP_CACHE]))
        draw(ledger, ACCOUNT_NEIGHBOURS, usage, &usage);
    close_ledger(ledger);
}

double ledger_reclaimable(const struct ledger *ledger, const struct snapshot *snapshot)
{
    const double *f = snapshot->figures;
    double bytes = known_or(sum_bins(snapshot, bin_reclaimable), f[F_DEFRAG_RECLAIMABLE]);

    /* The bins include Lua's arena, which no pass packs, and this figure does not. */
    if (counts_small_bins_only(snapshot))
        bytes = fmin(bytes, f[F_FRAG_BYTES]);
    return known_or(bytes, ledger->bytes[ACCOUNT_HOLES]);
}
