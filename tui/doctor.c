/* `snug doctor`: gets snapshots from a server or from files, and has them diagnosed. */
#include <locale.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "doctor/collect/migration.h"
#include "doctor/escape.h"
#include "doctor/file/recorder.h"
#include "doctor/units.h"
#include "tui/connection.h"
#include "tui/doctor_files.h"
#include "tui/doctor_json.h"
#include "tui/doctor_output.h"
#include "tui/subcommand.h"

struct doctor_options {
    struct connection_options connection;
    struct examine_options examine;
    struct word_list files;
    uint64_t rate;
    double trace;
    char *save;
    bool migrate, redact, json, help;
};

#define FIELD(name) offsetof(struct doctor_options, name)

static const struct option_row rows[] = {
    {"file", "PATH", parse_another, FIELD(files),
     "Read pasted output, a snapshot, a recording or an RDB file; - is standard input. Two are "
     "compared"},
    {"memory-limit", "SIZE", parse_size, FIELD(examine.memory_limit),
     "The memory at which the server is killed, if that cannot be seen"},
    {"interval", "TIME", parse_seconds, FIELD(examine.interval),
     "Between the two samples that give rates (0.6 s; 0.2 s with --all)"},
    {"trace", "TIME", parse_seconds, FIELD(trace), "Trace a local server in the kernel meanwhile"},
    {"no-cluster", NULL, parse_flag, FIELD(examine.no_cluster), "Look at this node alone"},
    {"migrate", NULL, parse_flag, FIELD(migrate), "Say instead whether it can move to snug"},
    {"save", "PATH", parse_word, FIELD(save), "Also write a snapshot that --file reads"},
    {"redact", NULL, parse_flag, FIELD(redact), "Mask key names and addresses"},
    {"json", NULL, parse_flag, FIELD(json), "Report as JSON"},
    {"help", NULL, parse_flag, FIELD(help), "Print this"},
    {0},
};

static const struct option_row key_rows[] = {
    {"samples", "N", parse_count, FIELD(examine.sample.samples),
     "Look at N keys (200,000, or what 0.6 s allows)"},
    {"all", NULL, parse_flag, FIELD(examine.sample.all), "Look at every key"},
    {"no-keys", NULL, parse_flag, FIELD(examine.no_keys), "Look at none"},
    {"touch", NULL, parse_flag, FIELD(examine.sample.may_touch),
     "Before Redis 7.2, read lengths too, which counts as a use of those keys"},
    {"rate", "N", parse_count, FIELD(rate), "Look at no more than N a second"},
    {0},
};

static const struct syntax syntax = {
    .usage = "Usage: snug doctor [OPTION]...\n\n"
             "Accounts for the memory of a snug, Redis or Valkey server, and names what is wrong.\n"
             "It only reads.\n",
    .groups = {{"Options", rows, 0},
               {"Keys", key_rows, 0},
               CONNECTION_GROUP(struct doctor_options, connection)},
    .epilogue = "Exit status: 0 healthy, 1 warning, 2 critical, 3 could not diagnose.\n",
};

static bool show_progress(void *context, double done, double total)
{
    static const char bar[] = "##############################";
    int length = (int)(fmin(1, known_or(done / total, 1)) * (sizeof bar - 1));

    fprintf(context, "\r[%-*.*s] %s of %s keys\033[K", (int)sizeof bar - 1, length, bar,
            as_count(done).text, as_count(total).text);
    return true;
}

static bool parse(struct doctor_options *options, int argc, char **argv, struct error *error)
{
    struct examine_options *examine = &options->examine;

    *options = (struct doctor_options){.examine.interval = NAN};
    if (!options_parse(&syntax, options, argc, argv, NULL, error))
        return false;
    if (examine->no_keys + examine->sample.all + (examine->sample.samples > 0) > 1)
        return error_set(error, "give only one of --samples, --all and --no-keys");
    if (options->files.count > 2)
        return error_set(error, "give one --file, or two to compare");
    if (options->files.count && (connection_is_named(&options->connection) || options->trace > 0))
        return error_set(error, "--file takes the place of a server, so it goes with neither an "
                                "address nor --trace");
    examine->no_cluster |= options->migrate;
    examine->trace = options->trace > 0;
    examine->interval = examine->trace
                            ? options->trace
                            : known_or(examine->interval, examine->sample.all ? 0.2 : 0.6);
    examine->sample.rate = (double)options->rate;
    if ((examine->sample.all || examine->sample.samples) && isatty(STDERR_FILENO)) {
        examine->sample.progress = show_progress;
        examine->sample.context = stderr;
    }
    return true;
}

static bool gather(const struct doctor_options *options, struct ward *ward, struct error *error)
{
    struct address address;

    if (options->files.count)
        return doctor_read_files(options->files.words[0], options->files.words[1],
                                 &options->examine, ward, error);
    return connection_addresses(&options->connection, &address, 1, error) &&
           examine(&address, &options->examine, ward, error) &&
           (!options->migrate || migration_examine(&address, &ward->patients->now, error));
}

/* A message may quote an address, a path or a key, so only a known cause is kept of it. */
static const char *redact_error(const char *message)
{
    static const char *const causes[] = {"Connection refused",
                                         "unknown host",
                                         "needs a password",
                                         "wrong password",
                                         "still loading",
                                         "not a Redis server",
                                         "no answer",
                                         "closed the connection",
                                         "certificate",
                                         "NOPERM",
                                         NULL};

    for (const char *const *cause = causes; *cause; cause++)
        if (strcasestr(message, *cause))
            return *cause;
    return "<error>";
}

static void redact(struct ward *ward)
{
    for (size_t i = 0; i < ward->count; i++) {
        struct patient *patient = &ward->patients[i];

        snapshot_redact(&patient->now, ward->count > 1 ? i + 1 : 0);
        snapshot_redact(&patient->before, ward->count > 1 ? i + 1 : 0);
        if (patient->failure[0])
            snprintf(patient->failure, sizeof patient->failure, "%s",
                     redact_error(patient->failure));
    }
}

static bool save(const struct ward *ward, const char *path, struct error *error)
{
    struct recorder *recorder = recorder_open(path, RECORDER_REPLACE, error);
    bool saved = recorder;

    for (const struct patient *patient = ward->patients;
         saved && patient < ward->patients + ward->count; patient++)
        if (!patient->failure[0])
            saved = (!patient->has_before || recorder_add(recorder, &patient->before, error)) &&
                    recorder_add(recorder, &patient->now, error);
    recorder_close(recorder);
    return saved;
}

static enum status fail(const struct doctor_options *options, const struct error *error)
{
    fprintf(stderr, "snug doctor: %s\n", escape(error->text).text);
    if (options->json)
        doctor_json_print(doctor_json_failure("", options->redact ? redact_error(error->text)
                                                                  : escape(error->text).text));
    return STATUS_UNKNOWN;
}

enum status doctor_main(int argc, char **argv)
{
    struct doctor_options options;
    struct ward ward = {0};
    struct error error;

    if (!parse(&options, argc, argv, &error)) {
        error_append(&error, "; see 'snug doctor --help'");
        return fail(&options, &error);
    }
    if (options.help) {
        options_print_help(&syntax, stdout);
        return STATUS_PASSED;
    }
    setlocale(LC_CTYPE, "");

    bool gathered = gather(&options, &ward, &error);
    if (options.examine.sample.progress)
        fputs("\r\033[K", stderr);
    if (gathered && options.redact)
        redact(&ward);

    signal(SIGPIPE, SIG_DFL); /* no server is spoken to any more, and `| head` is no error */

    struct doctor_output output = {options.json, options.files.count == 2,
                                   options.migrate ? diagnose_migration : diagnose};
    enum status status = gathered && (!options.save || save(&ward, options.save, &error))
                             ? (enum status)doctor_print(&ward, output)
                             : fail(&options, &error);
    ward_free(&ward);
    return status;
}
