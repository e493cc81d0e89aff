#include "doctor/diagnosis.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "doctor/rules/rules.h"

const struct rule *const rule_families[] = {
    allocator_rules, system_rules,      capacity_rules, eviction_rules, expiry_rules,
    buffer_rules,    replication_rules, key_rules,      cluster_rules,  NULL,
};

const char *severity_name(enum severity severity)
{
    static const char *const names[] = {"info", "warning", "critical"};

    return names[severity];
}

static int by_stake(const void *left, const void *right)
{
    const struct finding *a = left, *b = right;

    if ((a->severity == SEVERITY_INFO) != (b->severity == SEVERITY_INFO))
        return a->severity == SEVERITY_INFO ? 1 : -1;
    if (a->bytes != b->bytes)
        return a->bytes < b->bytes ? 1 : -1;
    return strcmp(a->id, b->id);
}

static void conclude(struct diagnosis *diagnosis, const char *all_clear)
{
    const struct finding *gravest = NULL;
    size_t troubles = 0, unchecked = diagnosis->unchecked_count;
    char others[48] = "", gaps[48] = "all checks ran";

    qsort(diagnosis->findings, diagnosis->finding_count, sizeof *diagnosis->findings, by_stake);
    for (size_t i = 0; i < diagnosis->finding_count; i++) {
        const struct finding *finding = &diagnosis->findings[i];

        troubles += finding->severity > SEVERITY_INFO;
        if (finding->severity > diagnosis->worst) {
            diagnosis->worst = finding->severity;
            gravest = finding;
        }
    }
    if (troubles > 1)
        snprintf(others, sizeof others, "%zu more finding%s; ", troubles - 1,
                 troubles > 2 ? "s" : "");
    if (unchecked)
        snprintf(gaps, sizeof gaps, "%zu check%s could not run", unchecked,
                 unchecked > 1 ? "s" : "");
    snprintf(diagnosis->verdict, sizeof diagnosis->verdict, "%s (%s%s)",
             gravest ? gravest->summary : all_clear, others, gaps);
}

static void run_rules(struct diagnosis *diagnosis, const struct rule *const families[],
                      const struct snapshot *now, const struct snapshot *before)
{
    struct check check = {
        .now = now,
        .before = before,
        .f = now->figures,
        .ledger = diagnosis->process.bytes,
        .flavour = snapshot_flavour(now),
        .diagnosis = diagnosis,
    };

    diagnosis->finding_count = diagnosis->unchecked_count = 0;
    diagnosis->worst = SEVERITY_INFO;
    diagnosis->maxmemory = NAN;
    diagnosis->sizing.text[0] = '\0';
    ledger_of_process(&diagnosis->process, now);
    ledger_of_cgroup(&diagnosis->cgroup, now);
    diagnosis->reclaimable = ledger_reclaimable(&diagnosis->process, now);
    check.rss = diagnosis->process.total;
    for (const struct rule *const *family = families; *family; family++)
        for (const struct rule *rule = *family; rule->id; rule++)
            check_run(&check, rule->id, rule->check);
}

void diagnose(struct diagnosis *diagnosis, const struct snapshot *now,
              const struct snapshot *before)
{
    static const struct rule *const of_data[] = {key_rules, expiry_rules, NULL};

    run_rules(diagnosis, now->figures[F_IS_DUMP] == 1 ? of_data : rule_families, now, before);
    conclude(diagnosis, "No trouble was found");
}

void diagnose_migration(struct diagnosis *diagnosis, const struct snapshot *now,
                        const struct snapshot *before)
{
    run_rules(diagnosis, (const struct rule *const[]){migration_rules, NULL}, now, before);
    conclude(diagnosis, "Nothing was found that keeps it from moving to snug");
}

static int by_waste(const void *left, const void *right, void *snapshot)
{
    const struct pattern *const *a = left, *const *b = right;
    double lead = snapshot_pattern_waste(snapshot, *a) - snapshot_pattern_waste(snapshot, *b);

    if (lead > 0 || lead < 0)
        return lead < 0 ? 1 : -1;
    return (*a > *b) - (*a < *b);
}

void diagnosis_rank_patterns(const struct diagnosis *diagnosis, const struct snapshot *now,
                             const struct pattern *ranked[SURVEY_PATTERNS])
{
    for (size_t i = 0; i < now->survey.pattern_count; i++)
        ranked[i] = &now->survey.patterns[i];
    for (size_t i = 0; i < diagnosis->finding_count; i++)
        if (strcmp(diagnosis->findings[i].id, "fragmentation") == 0)
            qsort_r(ranked, now->survey.pattern_count, sizeof *ranked, by_waste, (void *)now);
}
