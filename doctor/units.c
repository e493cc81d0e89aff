#include "doctor/units.h"

#include <math.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

static const struct phrase unknown = {"?"};

static struct phrase phrase_of(double number, int decimals, const char *unit)
{
    struct phrase phrase;

    if (!(fabs(number) < 1e18))
        return unknown;
    if (fabs(number) * exp10(decimals) <= 0.5)
        number = 0; /* not "-0" */
    snprintf(phrase.text, sizeof phrase.text, "%.*f%s", decimals, number, unit);
    return phrase;
}

/* Three digits in the first of the `count` units, each `ratio` times the last, that leaves so few.
 */
static struct phrase scaled(double number, double ratio, const char *const *units, size_t count)
{
    size_t unit = 0;

    for (; fabs(number) >= 999.5 && unit + 1 < count; unit++)
        number /= ratio;
    return phrase_of(number, unit ? (fabs(number) < 9.995) + (fabs(number) < 99.95) : 0,
                     units[unit]);
}

struct phrase as_size(double bytes)
{
    static const char *const units[] = {" B", " KB", " MB", " GB", " TB", " PB"};

    return scaled(bytes, 1024, units, sizeof units / sizeof *units);
}

struct phrase as_class(double bytes)
{
    if (!(bytes < 1024 * 1024))
        return as_size(bytes);
    return fmod(bytes, 1024) == 0 ? phrase_of(bytes / 1024, 0, " KB") : phrase_of(bytes, 0, " B");
}

struct phrase as_latency(double ns)
{
    static const char *const units[] = {" ns", " us", " ms", " s"};

    return scaled(ns, 1000, units, sizeof units / sizeof *units);
}

struct phrase as_whole(double count)
{
    return phrase_of(round(count), 0, "");
}

struct phrase as_count(double count)
{
    struct phrase phrase = as_whole(count);
    char *first = phrase.text + (phrase.text[0] == '-');

    for (char *group = strchr(first, '\0'); group - first > 3;) {
        group -= 3;
        memmove(group + 1, group, strlen(group) + 1);
        *group = ',';
    }
    return phrase;
}

struct phrase as_brief(double count)
{
    static const char *const units[] = {"", "k", "M", "G", "T", "P", "E"};

    if (count > 0 && count < 0.95)
        return phrase_of(count, 1, "");
    return scaled(count, 1000, units, sizeof units / sizeof *units);
}

struct phrase as_ratio(double ratio)
{
    return phrase_of(ratio, ratio < 100 ? 2 : 0, "");
}

struct phrase as_percent(double share)
{
    return phrase_of(100 * share, share != 0 && fabs(share) < 0.0995, "%");
}

struct phrase as_duration(double seconds)
{
    if (seconds < 1)
        return phrase_of(seconds * 1000, seconds > 0 && seconds < 0.01, " ms");
    if (seconds < 120)
        return phrase_of(seconds, seconds < 10 && seconds != round(seconds), " s");
    if (seconds < 2 * 3600)
        return phrase_of(seconds / 60, 0, " min");
    if (seconds < 48 * 3600)
        return phrase_of(seconds / 3600, 1, " h");
    return phrase_of(seconds / 86400, 0, " days");
}

struct phrase as_clock(double time)
{
    struct phrase phrase = unknown;
    struct tm local;

    if (fabs(time) < 1e18 && localtime_r(&(time_t){(time_t)time}, &local))
        strftime(phrase.text, sizeof phrase.text, "%T", &local);
    return phrase;
}
