/* Keys that outstay their deadlines, or that all have the same one. */
#include "doctor/rules/rules.h"

/* About as many as Redis frees in the 25 ms that one cycle may take. */
#define STALLING_KEYS 20000

static void expired_backlog(struct check *check)
{
    const double *f = check->f;
    const struct survey *survey = &check->now->survey;
    double keys = survey->dead_keys, bytes = survey->dead_bytes;

    if (f[F_EXPIRES] == 0 || word_starts(check, W_ROLE, "slave"))
        return;
    if (known(f[F_EXPIRED_DUE])) {
        keys = f[F_EXPIRED_LATE_MS] > 10000 ? f[F_EXPIRED_DUE] : 0;
        bytes = keys * f[F_USED] / f[F_KEYS];
    } else if (!need_source(check, SOURCE_KEYS) || survey->dead_met < 10) {
        return;
    }
    if (!matters(check, bytes, 2 * MB, 0.03))
        return;
    found(check, SEVERITY_WARNING, bytes, "About %s is keys that have expired and are not freed",
          as_size(bytes).text);
    check->finding->gain = bytes;
    if (known(f[F_EXPIRED_DUE])) {
        evidence(check, "%s keys are due, the oldest for %s.", as_count(keys).text,
                 as_duration(f[F_EXPIRED_LATE_MS] / 1000).text);
    } else {
        evidence(check,
                 "The sample met %s such keys beside %s live ones, and so freed them: about "
                 "%s in all.",
                 as_count(survey->dead_met).text, as_count(survey->sampled).text,
                 as_count(keys).text);
        evidence(check, "The server looks at random keys, and rests while few of them are due.");
        advise(check, "A full scan frees them all: redis-cli --scan > /dev/null");
    }
    set_number(check, F_EXPIRE_EFFORT, 10);
}

static void remedy_spike(struct check *check)
{
    advise(check, "Add a random tenth or so to each TTL where the keys are written.");
    if (check->f[F_LAZY_EXPIRE] == 0 && check->f[F_USED] / check->f[F_KEYS] > 16 * KB)
        set_switch(check, F_LAZY_EXPIRE, true);
}

static void past_spike(struct check *check)
{
    const double *f = check->f;
    double capped = f[F_EXPIRY_CAPPED];

    if (check->flavour == FLAVOUR_SNUG || !(capped >= 5 && f[F_EXPIRED] >= STALLING_KEYS))
        return;
    found(check,
          rate(check, F_EXPIRY_CAPPED) > 0 || !(capped / f[F_UPTIME] < 10 / HOUR) ? SEVERITY_WARNING
                                                                                  : SEVERITY_INFO,
          0, "Keys have expired faster than the server could free them, which stalls clients");
    evidence(check, "%s expiry cycles ran out of their time, which is up to 25 ms, in %s.",
             as_count(capped).text, as_duration(f[F_UPTIME]).text);
    evidence(check, "%s keys have expired.", as_count(f[F_EXPIRED]).text);
    remedy_spike(check);
}

static void expiry_spike(struct check *check)
{
    const double *f = check->f;
    const struct survey *survey = &check->now->survey;
    double keys = survey->spike_keys;
    /* Where all TTLs are a few seconds, every second has a good share of the deadlines. */
    bool spike = keys >= STALLING_KEYS && survey->spike_sampled >= 20 && keys > f[F_EXPIRES] / 20 &&
                 !(keys < 5 * rate(check, F_EXPIRED));

    if (!spike) {
        past_spike(check);
        if (f[F_EXPIRES] != 0)
            need_source(check, SOURCE_KEYS);
        return;
    }

    /* Keys that were loaded with one TTL go no faster than they came, and are often renewed first.
     */
    bool one_deadline = !(survey->spike_sharpness < 0.6);
    double notice = one_deadline ? 12 * HOUR : 20 * MINUTE;
    found(check, survey->spike_in_seconds < notice ? SEVERITY_WARNING : SEVERITY_INFO,
          survey->spike_bytes, "About %s keys will expire in the same second, in %s",
          as_count(keys).text, as_duration(survey->spike_in_seconds).text);
    evidence(check, "They are %s of the keys and hold about %s, most of it in %s.",
             as_percent(fmin(1, keys / f[F_KEYS])).text, as_size(survey->spike_bytes).text,
             survey->spike_pattern);
    if (!one_deadline)
        evidence(check, "Their deadlines are spread as those of a bulk load with one TTL are.");
    evidence(check, check->flavour == FLAVOUR_SNUG || !one_deadline
                        ? "Their misses will all reach the origin together."
                        : "Freeing them stalls clients for 25 ms at a time, and their misses all "
                          "reach the origin together.");
    remedy_spike(check);
}

const struct rule expiry_rules[] = {
    {"expired-backlog", expired_backlog, "Expired keys still hold memory.",
     "They are 3% of RSS and 2 MB."},
    {"expiry-spike", expiry_spike, "Many keys share a deadline.",
     "20,000 keys, and 5% of those with a TTL, fall due in one second within 20 minutes, or at one "
     "deadline within 12 hours; or expiry "
     "cycles run out of time ten times an hour."},
    {0},
};
