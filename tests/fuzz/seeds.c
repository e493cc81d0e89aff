/* Usage: seeds FOLDER
 *
 * Writes the first inputs of each target into FOLDER/NAME. They come from the other tests, and from
 * a server. */
#include <glob.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "tests/server/differential_forms.h"
#include "tests/support/logged.h"
#include "tests/support/rdb_samples.h"

enum {
    COMMANDS_PER_SEED = 12,
    LONGEST_COMMAND = 200,
};

static const char *corpus;

static FILE *seed_open(const char *target)
{
    static unsigned count;

    mkdir(test_format("%s/%s", corpus, target), ACCESSPERMS);

    FILE *seed = fopen(test_format("%s/%s/seed-%u", corpus, target, count++), "we");
    assert_non_null(seed);
    return seed;
}

static void plant(const char *target, const char *bytes, size_t length)
{
    FILE *seed = seed_open(target);

    fwrite(bytes, 1, length, seed);
    fclose(seed);
}

static void plant_text(const char *target, const char *text)
{
    plant(target, text, strlen(text));
}

/* What the script prints may be binary. */
static void plant_output(const char *target, const char *folder, const char *script)
{
    static unsigned count;

    fclose(seed_open(target));
    shell_in(folder, test_format("(%s) >'%s/%s/output-%u'", script, corpus, target, count++));
}

/* A section becomes inline commands, and its `b:` and `c:` become other clients. */
static void plant_transcript(const char *path)
{
    FILE *transcript = fopen(path, "re");
    FILE *seed = NULL;

    assert_non_null(transcript);
    for (char line[4096]; fgets(line, sizeof line, transcript);) {
        bool named = line[0] && line[1] == ':';
        const char *command = line + (named ? 2 : 0);
        const char *end = strstr(command, " =>") ?: strstr(command, " ~>") ?: strchrnul(line, '\n');

        if (strncmp(line, "==", 2) == 0) {
            if (seed)
                fclose(seed);
            seed = seed_open("resp");
        } else if (seed && !strchr("# \n", *line) && end - command < 5 * LONGEST_COMMAND) {
            fprintf(seed, "~~%c%.*s\r\n", named ? *line : '0', (int)(end - command), command);
        }
    }
    if (seed)
        fclose(seed);
    fclose(transcript);
}

static void the_transcripts_give_requests(void **state)
{
    glob_t found;

    (void)state;
    assert_int_equal(glob(source_path("tests/server/transcripts/*.txt"), 0, NULL, &found), 0);
    for (size_t i = 0; i < found.gl_pathc; i++)
        plant_transcript(found.gl_pathv[i]);
    globfree(&found);
}

static void the_samples_give_each_encoding(void **state)
{
    (void)state;
    for (const struct rdb_sample *sample = rdb_samples;
         sample < rdb_samples + COUNT_OF(rdb_samples); sample++) {
        char file[SAMPLE_FILE_LIMIT];
        char payload[SAMPLE_FILE_LIMIT] = {(char)strtol(sample->magic + 6, NULL, 10), sample->type};

        plant("rdb", file, rdb_sample_file(sample, file));
        memcpy(payload + 2, sample->value, sample->length);
        plant("rdb", payload, 2 + sample->length);
    }
}

static void send_some(struct client *client, struct grammar *grammar, const struct form *forms)
{
    size_t count = 1;

    while (forms[count].text)
        count++;
    for (int sent = 0; sent < COMMANDS_PER_SEED;) {
        const struct form *form = &forms[grammar_pick(grammar, count)];
        const char *command = test_adopt(grammar_expand(grammar, form->text));

        if (!(form->flags & BLOCKING) && strlen(command) < LONGEST_COMMAND && !strchr(command, '*'))
            sent += client_call(client, "%s", command)->type != REPLY_ERROR;
    }
}

static void random_commands_give_logs_and_snapshots(void **state)
{
    const struct form *const tables[] = {
        string_forms, bit_forms, key_forms,        moving_forms,         hash_forms,
        list_forms,   set_forms, sorted_set_forms, field_deadline_forms,
    };
    struct grammar grammar = grammar_make(rules, COUNT_OF(rules), 1);

    (void)state;
    for (size_t i = 0; i < COUNT_OF(tables); i++) {
        const char *folder = test_folder();
        struct client *client = client_connect(logged_start(SNUG, folder, NULL));

        for (const struct form *form = stranger_forms; form->text; form++)
            client_call(client, "%s", form->text);
        send_some(client, &grammar, tables[i]);
        plant_output("aof", folder, "cat appendonlydir/*.incr.aof");
        plant_output("resp", folder, "printf 0; cat appendonlydir/*.incr.aof");
        client_call(client, "BGREWRITEAOF");
        await_rewrite(client);
        client_call(client, "MULTI");
        send_some(client, &grammar, tables[i]);
        client_call(client, "EXEC");
        plant_output("rdb", folder, "cat appendonlydir/*.base.rdb");
        plant_output("aof", folder,
                     "cd appendonlydir; sed 's/[^ ]*base.rdb/a/; s/[^ ]*incr.aof/b/' *.manifest; "
                     "printf '~~'; cat *.base.rdb; printf '~~'; cat *.incr.aof");
    }
}

static void a_server_gives_its_settings_and_figures(void **state)
{
    static const char *const questions[] = {"INFO", "INFO memory", "MEMORY MALLOC-STATS",
                                            "CLIENT LIST"};
    struct client *client = client_connect(server_start(SNUG, NULL));

    (void)state;
    client_for_keys(client, 1000, 1, "SET", "value EX 1000");
    for (size_t i = 0; i < COUNT_OF(questions); i++)
        plant_text("saved", client_call(client, "%s", questions[i])->text);
    for (size_t i = 0; i < 2; i++) {
        const char *info = test_format("%s", client_call(client, "INFO memory")->text);
        char *reply = test_adopt(
            reply_render(client_call(client, i ? "MEMORY STATS" : "CONFIG GET maxmemory*")));

        plant_text("saved", test_format("%s> %s\n%s", info, reply, info));
    }
    plant_output("saved", source_path("tests/server/samples"), "cat *.jsonl");

    const struct reply *settings = client_call(client, "CONFIG GET *");
    for (const struct reply *name = settings->elements; name < settings->elements + settings->count;
         name += 2)
        plant_text("config",
                   test_format("%s %s\n~~# x\r\n%s \"%s\"\r\n", name->text,
                               name[1].length ? name[1].text : "'a b'", name->text, name[1].text));
    plant_text("config", "include *.conf\nreplicaof localhost 1\nio-threads 4\ntls-port 0\n");
    plant_text("glob", "user:1:b]~~u?er\\:*[0-9]:[^a\\]]*");
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        TEST(the_transcripts_give_requests),
        TEST(the_samples_give_each_encoding),
        TEST(random_commands_give_logs_and_snapshots),
        TEST(a_server_gives_its_settings_and_figures),
    };
    char path[PATH_MAX];

    if (argc != 2 || (mkdir(argv[1], ACCESSPERMS), !realpath(argv[1], path))) {
        fputs("Usage: seeds FOLDER\n", stderr);
        return EXIT_FAILURE;
    }
    corpus = path;
    return RUN_TESTS(tests);
}
