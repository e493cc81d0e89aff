/* Numbers as people read them. An unknown one is "?". `as_size(n).text` lives to the end of the
 * full expression, so it can be an argument. */
#pragma once

struct phrase {
    char text[32];
};

/* "512 B", "1.50 KB", "39.2 GB": in powers of 1,024, as Redis's own sizes are. */
struct phrase as_size(double bytes);
/* "1,234,567" */
struct phrase as_count(double count);
/* A share of 1: "0.4%", "37%". */
struct phrase as_percent(double share);
/* "250 ms", "45 s", "12 min", "3.5 h", "20 days" */
struct phrase as_duration(double seconds);
/* To three digits, for what is brief: "850 ns", "12.3 us", "1.50 ms", "45.0 s" */
struct phrase as_latency(double ns);
