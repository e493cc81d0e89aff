#include "tui/doctor_json.h"

#include <string.h>

static json_t *whole(double number)
{
    return fabs(number) < LARGEST_FIGURE ? json_integer(llround(number)) : json_null();
}

static json_t *share(double part, double total)
{
    return isfinite(part / total) ? json_real(round(1000 * part / total) / 1000) : json_null();
}

static json_t *word(const char *text)
{
    return *text ? json_string(text) : json_null();
}

static json_t *lines_json(const struct lines *lines)
{
    json_t *array = json_array();

    for (const char *line = lines->text, *end; (end = strchr(line, '\n')); line = end + 1)
        json_array_append_new(array, json_stringn(line, (size_t)(end - line)));
    return array;
}

static const char *status_name(enum severity worst)
{
    return worst == SEVERITY_INFO ? "healthy" : severity_name(worst);
}

static json_t *server_json(const struct snapshot *now)
{
    static const enum figure figures[] = {F_UPTIME, F_KEYS, F_USED, F_MAXMEMORY, F_LIMIT};
    static const enum word words[] = {W_ADDRESS, W_ROLE, W_POLICY, W_ALLOCATOR, W_LIMIT_ORIGIN};
    json_t *server = json_pack(
        "{s:s?, s:o, s:b}", "name", snapshot_flavour(now) ? snapshot_product(now) : NULL, "version",
        word(snapshot_version(now)), "local", known(now->figures[F_LOCAL_PID]));

    for (size_t i = 0; i < sizeof words / sizeof *words; i++)
        json_object_set_new(server, word_rows[words[i]].name, word(now->words[words[i]]));
    for (size_t i = 0; i < sizeof figures / sizeof *figures; i++)
        json_object_set_new(server, figure_rows[figures[i]].name, whole(now->figures[figures[i]]));
    return server;
}

static json_t *ledger_json(const struct ledger *ledger)
{
    json_t *lines = json_array();

    for (size_t i = 0; i < ACCOUNTS; i++)
        if (known(ledger->bytes[i]))
            json_array_append_new(lines, json_pack("{s:s, s:o, s:b}", "name", account_rows[i].name,
                                                   "bytes", whole(ledger->bytes[i]), "estimated",
                                                   ledger->estimated[i]));
    return lines;
}

static json_t *findings_json(const struct diagnosis *diagnosis)
{
    json_t *findings = json_array();

    for (const struct finding *finding = diagnosis->findings;
         finding < diagnosis->findings + diagnosis->finding_count; finding++)
        json_array_append_new(
            findings,
            json_pack("{s:s, s:s, s:o, s:s, s:o, s:o, s:o}", "id", finding->id, "severity",
                      severity_name(finding->severity), "bytes", whole(finding->bytes), "summary",
                      finding->summary, "evidence", lines_json(&finding->evidence), "remedy",
                      lines_json(&finding->remedy), "gain", whole(finding->gain)));
    return findings;
}

static json_t *pattern_json(const struct snapshot *now, const struct pattern *pattern)
{
    json_t *classes = json_array();

    for (size_t i = 0; i < PATTERN_CLASSES && pattern->classes[i].class_size > 0; i++)
        json_array_append_new(classes, whole(pattern->classes[i].class_size));
    return json_pack("{s:s, s:s, s:o, s:o, s:o, s:o, s:o, s:o, s:b}", "pattern", pattern->name,
                     "type", pattern->type, "keys", whole(pattern->keys), "bytes",
                     whole(pattern->bytes), "ttl_share",
                     share(pattern->expiring_keys, pattern->keys), "rounding_bytes",
                     whole(now->survey.without_lengths ? NAN : pattern->rounding_bytes),
                     "waste_bytes", whole(snapshot_pattern_waste(now, pattern)), "size_classes",
                     classes, "estimated", !now->survey.exact);
}

static json_t *patterns_json(const struct diagnosis *diagnosis, const struct snapshot *now)
{
    const struct pattern *ranked[SURVEY_PATTERNS];
    json_t *patterns = json_array();

    diagnosis_rank_patterns(diagnosis, now, ranked);
    for (size_t i = 0; i < now->survey.pattern_count; i++)
        json_array_append_new(patterns, pattern_json(now, ranked[i]));
    return patterns;
}

static json_t *unchecked_item(const char *id, const char *needs, const char *why)
{
    return json_pack("{s:s, s:s, s:s}", "id", id, "needs", needs, "why", why);
}

static json_t *unchecked_json(const struct diagnosis *diagnosis)
{
    json_t *items = json_array();

    for (const struct unchecked *item = diagnosis->unchecked;
         item < diagnosis->unchecked + diagnosis->unchecked_count; item++)
        json_array_append_new(items,
                              unchecked_item(item->id, source_name(item->source), item->why));
    return items;
}

static json_t *earlier_json(const struct snapshot *earlier)
{
    struct ledger ledger;

    ledger_of_process(&ledger, earlier);
    return json_pack("{s:o, s:o, s:o}", "server", server_json(earlier), "rss", whole(ledger.total),
                     "ledger", ledger_json(&ledger));
}

json_t *doctor_json(const struct diagnosis *diagnosis, const struct snapshot *now,
                    const struct snapshot *compare)
{
    json_t *report = json_pack(
        "{s:s, s:s, s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:o}", "status",
        status_name(diagnosis->worst), "verdict", diagnosis->verdict, "server", server_json(now),
        "rss", whole(diagnosis->process.total), "ledger", ledger_json(&diagnosis->process),
        "findings", findings_json(diagnosis), "patterns", patterns_json(diagnosis, now),
        "unchecked", unchecked_json(diagnosis), "maxmemory", whole(diagnosis->maxmemory), "sizing",
        lines_json(&diagnosis->sizing));

    if (now->figures[F_IS_DUMP] == 1)
        json_object_set_new(report, "dump",
                            json_pack("{s:o, s:o, s:o}", "used_mem",
                                      whole(now->figures[F_DUMP_USED]), "snug_used_memory",
                                      whole(now->figures[F_USED]), "expired_keys",
                                      whole(now->figures[F_DUMP_EXPIRED])));
    if (compare)
        json_object_set_new(report, "earlier", earlier_json(compare));
    if (known(diagnosis->cgroup.total))
        json_object_set_new(report, "cgroup",
                            json_pack("{s:o, s:o}", "usage", whole(diagnosis->cgroup.total),
                                      "ledger", ledger_json(&diagnosis->cgroup)));
    return report;
}

json_t *doctor_json_failure(const char *address, const char *error)
{
    return json_pack("{s:s, s:s, s:s, s:{s:o}, s:n, s:[], s:[], s:[], s:[o]}", "status", "unknown",
                     "verdict", "It could not be diagnosed", "error", error, "server", "address",
                     word(address), "rss", "ledger", "findings", "patterns", "unchecked",
                     unchecked_item("all", "an answer", error));
}

static json_t *gather(const json_t *nodes, const char *list)
{
    json_t *all = json_array();

    for (size_t i = 0; i < json_array_size(nodes); i++) {
        const json_t *node = json_array_get(nodes, i);
        const json_t *items = json_object_get(node, list);

        for (size_t j = 0; j < json_array_size(items); j++) {
            json_t *item = json_copy(json_array_get(items, j));

            json_object_set(item, "node",
                            json_object_get(json_object_get(node, "server"), "address"));
            json_array_append_new(all, item);
        }
    }
    return all;
}

json_t *doctor_json_cluster(json_t *nodes, enum severity worst, const char *verdict)
{
    json_t *report = json_copy(json_array_get(nodes, 0));

    json_object_update_new(report,
                           json_pack("{s:s, s:s, s:o, s:o, s:o}", "status", status_name(worst),
                                     "verdict", verdict, "findings", gather(nodes, "findings"),
                                     "unchecked", gather(nodes, "unchecked"), "nodes", nodes));
    return report;
}

void doctor_json_print(json_t *report)
{
    json_dumpf(report, stdout, JSON_INDENT(2) | JSON_REAL_PRECISION(6));
    putchar('\n');
    json_decref(report);
}
