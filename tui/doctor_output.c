#include "tui/doctor_output.h"

#include <langinfo.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "doctor/units.h"
#include "tui/doctor_json.h"

struct report_style doctor_style(FILE *out)
{
    struct winsize size = {0};
    const char *no_colour = getenv("NO_COLOR");
    const char *terminal = getenv("TERM");

    ioctl(fileno(out), TIOCGWINSZ, &size);
    return (struct report_style){
        .colour = isatty(fileno(out)) && !(no_colour && *no_colour) &&
                  !(terminal && strcmp(terminal, "dumb") == 0),
        .unicode = strcmp(nl_langinfo(CODESET), "UTF-8") == 0,
        .width = size.ws_col ? size.ws_col - 1 : 100,
    };
}

static void diagnose_patient(struct diagnosis *diagnosis, const struct patient *patient,
                             struct doctor_output output)
{
    output.diagnose(diagnosis, &patient->now, patient->has_before ? &patient->before : NULL);
}

struct summary {
    enum severity worst;
    char verdict[3 * SUMMARY_SIZE];
};

static struct summary summarise(const struct ward *ward, struct doctor_output output)
{
    struct summary summary = {0};
    struct diagnosis diagnosis;
    size_t troubled = 0, silent = 0, unchecked = 0;

    for (const struct patient *patient = ward->patients; patient < ward->patients + ward->count;
         patient++) {
        if (patient->failure[0]) {
            silent++;
            continue;
        }
        diagnose_patient(&diagnosis, patient, output);
        troubled += diagnosis.worst > SEVERITY_INFO;
        unchecked += diagnosis.unchecked_count;
        if (diagnosis.worst > summary.worst)
            summary.worst = diagnosis.worst;
    }
    snprintf(summary.verdict, sizeof summary.verdict,
             "Trouble on %zu of %zu nodes (%zu did not answer; %zu checks could not run)", troubled,
             ward->count, silent, unchecked);
    return summary;
}

static void print_node_row(const struct patient *patient, struct doctor_output output)
{
    const struct snapshot *now = &patient->now;
    struct diagnosis diagnosis;

    printf("  %-22s ", now->words[W_ADDRESS]);
    if (patient->failure[0]) {
        printf("unreachable: %s\n", patient->failure);
        return;
    }
    diagnose_patient(&diagnosis, patient, output);
    printf("%-7s %6s %13s %9s %9s ", now->words[W_ROLE], as_count(now->figures[F_SLOTS]).text,
           as_count(now->figures[F_KEYS]).text, as_size(now->figures[F_USED]).text,
           as_size(diagnosis.process.total).text);
    for (size_t i = 0; i < diagnosis.finding_count; i++)
        if (diagnosis.findings[i].severity > SEVERITY_INFO)
            printf(" %s", diagnosis.findings[i].id);
    puts(diagnosis.worst > SEVERITY_INFO ? "" : " none");
}

static void print_text(const struct ward *ward, struct doctor_output output,
                       const struct summary *summary)
{
    const struct patient *end = ward->patients + ward->count;
    struct report_style style = doctor_style(stdout);
    struct diagnosis diagnosis;

    if (ward->count > 1) {
        report_print_verdict(stdout, summary->worst, summary->verdict, style);
        printf("\n  %-22s %-7s %6s %13s %9s %9s  %s\n", "node", "role", "slots", "keys", "used",
               "RSS", "findings");
        for (const struct patient *patient = ward->patients; patient < end; patient++)
            print_node_row(patient, output);
    }
    for (const struct patient *patient = ward->patients; patient < end; patient++) {
        if (patient->failure[0])
            continue;
        if (ward->count > 1)
            printf("\n==== %s ====\n\n", patient->now.words[W_ADDRESS]);
        diagnose_patient(&diagnosis, patient, output);
        report_print(stdout, &diagnosis, &patient->now,
                     output.compare && patient->has_before ? &patient->before : NULL, style);
    }
}

static json_t *patient_json(const struct patient *patient, struct doctor_output output)
{
    struct diagnosis diagnosis;

    if (patient->failure[0])
        return doctor_json_failure(patient->now.words[W_ADDRESS], patient->failure);
    diagnose_patient(&diagnosis, patient, output);
    return doctor_json(&diagnosis, &patient->now,
                       output.compare && patient->has_before ? &patient->before : NULL);
}

static void print_json(const struct ward *ward, struct doctor_output output,
                       const struct summary *summary)
{
    json_t *report = ward->count > 1 ? json_array() : patient_json(ward->patients, output);

    if (ward->count > 1) {
        for (size_t i = 0; i < ward->count; i++)
            json_array_append_new(report, patient_json(&ward->patients[i], output));
        report = doctor_json_cluster(report, summary->worst, summary->verdict);
    }
    doctor_json_print(report);
}

enum severity doctor_print(const struct ward *ward, struct doctor_output output)
{
    struct summary summary = summarise(ward, output);

    (output.json ? print_json : print_text)(ward, output, &summary);
    return summary.worst;
}
