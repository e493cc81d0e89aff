/* Memory that clients make the server hold beside the data. */
#include <stdio.h>

#include "doctor/rules/rules.h"

/* What an idle connection may cost, in the version where it costs most. */
#define IDLE_CLIENT (64 * KB)

static void name_clients(struct check *check)
{
    const struct snapshot *now = check->now;

    for (const struct client_usage *client = now->clients;
         client < now->clients + now->client_count && client_claim(client) > 4 * IDLE_CLIENT;
         client++)
        evidence(check,
                 "Client %s at %s%s%s holds %s of replies and %s of requests; it last ran %s.",
                 client->id, client->address, client->name[0] ? ", named " : "", client->name,
                 as_size(client->output).text, as_size(client->input).text, client->command);
}

/* maxmemory-clients may not count replies that only refer to stored values. */
static void prescribe_client_budget(struct check *check, bool by_reference)
{
    const double *f = check->f;
    const char *current = check->now->words[W_CLIENT_BUDGET];
    double room = f[F_MAXMEMORY] > 0 ? f[F_MAXMEMORY] : held(check, ACCOUNT_DATA);
    /* Idle clients count against it too, and must not be closed for it. */
    double idle = known_or(f[F_CLIENTS], 0) * IDLE_CLIENT / 2;
    double megabytes = fmax(4, ceil((room / 20 + idle) / MB));

    advise(check, "Have those clients read their replies, and ask for less at a time.");
    if (!by_reference &&
        (snapshot_is_at_least(check->now, 7, 0) || check->flavour == FLAVOUR_UNKNOWN)) {
        char budget[32];

        snprintf(budget, sizeof budget, "%.0fmb", megabytes);
        advise(check, "This closes the largest clients once all of them together hold too much:");
        set_option(check, "maxmemory-clients", budget, current);
    } else {
        char limit[64];

        /* This limit is for each client, so it must be below what the worst ones hold. */
        double each = check->now->client_count ? check->now->clients->output / 2 : NAN;
        snprintf(limit, sizeof limit, "normal %.0fmb 0 0",
                 fmax(1, floor(fmin(each, megabytes * MB) / MB)));
        advise(check, "This closes a client whose replies pile up, or that asks for one as large:");
        set_option(check, "client-output-buffer-limit", limit, check->now->words[W_OUTPUT_LIMITS]);
    }
}

/* The burst is over. It left a peak above maxmemory, and a cache that it emptied. */
static void past_burst(struct check *check)
{
    const double *f = check->f;

    if (!(f[F_MAXMEMORY] > 0 && f[F_PEAK] > 1.25 * f[F_MAXMEMORY] + 4 * MB &&
          f[F_EVICTED] > f[F_KEYS] && fullness(check) < 0.5))
        return;
    found(check, SEVERITY_WARNING, f[F_PEAK] - f[F_MAXMEMORY],
          "Something other than data has filled the memory, and had the keys evicted");
    evidence(check,
             "Used memory peaked at %s, with a maxmemory of %s. Clients' buffers can do that.",
             as_size(f[F_PEAK]).text, as_size(f[F_MAXMEMORY]).text);
    evidence(check, "%s keys were evicted, and %s remain.", as_count(f[F_EVICTED]).text,
             as_count(f[F_KEYS]).text);
    prescribe_client_budget(check, false);
}

static void client_buffers(struct check *check)
{
    const double *f = check->f;
    double own = check->ledger[ACCOUNT_CLIENTS];
    double bytes = fmax(own, known_or(f[F_CLIENT_OUTPUT], own + f[F_SHARED_REPLIES]));
    double excess = bytes - known_or(f[F_CLIENTS], 0) * IDLE_CLIENT;

    if (!known(bytes) && !need(check, F_CLIENT_BYTES))
        return;
    if (!matters(check, excess, 8 * MB, 0.1) &&
        !(f[F_MAXMEMORY] > 0 && excess > f[F_MAXMEMORY] / 5)) {
        past_burst(check);
        return;
    }

    bool by_reference = own < bytes / 2;
    bool evicting = f[F_EVICTED] > 0 && check->flavour != FLAVOUR_SNUG && !by_reference;
    found(check, evicting && bytes > f[F_MAXMEMORY] / 2 ? SEVERITY_CRITICAL : SEVERITY_WARNING,
          bytes, "Clients' buffers hold %s%s", as_size(bytes).text,
          evicting ? ", and keys are evicted to make room" : "");
    check->finding->gain =
        by_reference ? NAN : fmin(excess, check->rss - held(check, ACCOUNT_DATA));
    if (known(f[F_CLIENT_OUTPUT]))
        evidence(check, "%s is replies that wait to be read, and %s is room for requests.",
                 as_size(f[F_CLIENT_OUTPUT]).text, as_size(f[F_CLIENT_INPUT]).text);
    else
        evidence(check, "That is %s of used memory. CLIENT LIST shows whose, in omem and qbuf.",
                 as_percent(bytes / f[F_USED]).text);
    if (by_reference)
        evidence(check,
                 "Only %s is memory of their own. The rest refers to stored values, which cannot "
                 "be freed until they are sent.",
                 as_size(own).text);
    if (evicting)
        evidence(check, "%s keys have been evicted.", as_count(f[F_EVICTED]).text);
    name_clients(check);
    prescribe_client_budget(check, by_reference && !(f[F_CLIENT_TOTAL] > bytes / 2));
}

static void script_cache(struct check *check)
{
    const double *f = check->f;
    double bytes = fmax(held(check, ACCOUNT_SCRIPTS), f[F_SCRIPT_BYTES] + f[F_LUA]);

    if (!need(check, F_SCRIPT_BYTES) || !matters(check, bytes, 8 * MB, 0.1))
        return;
    found(check, SEVERITY_WARNING, bytes, "Scripts hold %s, which eviction does not free",
          as_size(bytes).text);
    check->finding->gain = bytes;
    evidence(check, "%s scripts are cached: %s of text, and %s in Lua's heap.",
             as_count(f[F_SCRIPTS]).text, as_size(f[F_SCRIPT_BYTES]).text, as_size(f[F_LUA]).text);
    if (rate(check, F_SCRIPTS) > 0)
        evidence(check, "%s more come each second.", as_count(rate(check, F_SCRIPTS)).text);
    advise(check, "Pass values in KEYS and ARGV, not in the script's text. Then, if the clients "
                  "load a script again on NOSCRIPT:");
    prescribe(check, "SCRIPT FLUSH");
}

const struct rule buffer_rules[] = {
    {"client-buffers", client_buffers, "Clients do not read their replies, or send huge requests.",
     "Beyond 64 KB a client, they hold 10% of RSS and 8 MB, or 20% of `maxmemory`; or a peak far "
     "above `maxmemory` has emptied the cache."},
    {"script-cache", script_cache, "Generated scripts pile up.", "They hold 10% of RSS and 8 MB."},
    {0},
};
