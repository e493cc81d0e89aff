/* Numbers as people read them. An unknown one is "?". `as_size(n).text` lives to the end of the
 * full expression, so it can be an argument. */
#pragma once

struct phrase {
    char text[32];
};

/* "512 B", "1.50 KB", "39.2 GB": in powers of 1,024, as Redis's own sizes are. */
struct phrase as_size(double bytes);
/* A size class, exactly: "1280 B", "10 KB" */
struct phrase as_class(double bytes);
/* "1,234,567" */
struct phrase as_count(double count);
/* "1234567" */
struct phrase as_whole(double count);
/* "0.5", "950", "12.3k", "4.56M" */
struct phrase as_brief(double count);
/* "1.25", "130" */
struct phrase as_ratio(double ratio);
/* A share of 1: "0.4%", "37%". */
struct phrase as_percent(double share);
/* "250 ms", "45 s", "12 min", "3.5 h", "20 days" */
struct phrase as_duration(double seconds);
/* To three digits, for what is brief: "850 ns", "12.3 us", "1.50 ms", "45.0 s" */
struct phrase as_latency(double ns);
/* The local time of day, of a Unix time: "16:56:39" */
struct phrase as_clock(double time);
