/* Snapshots in files. */
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "doctor/file/recorder.h"
#include "doctor/file/recording.h"
#include "doctor/file/saved.h"
#include "doctor/file/snapshot_json.h"
#include "tests/support/process.h"
#include "tests/support/test.h"

#define SAMPLE "tests/server/samples/version-1.jsonl"

static struct error error;

static const char *file_with(const char *text)
{
    const char *path = test_format("%s/file", test_folder());
    FILE *file = fopen(path, "w");

    fputs(text, file);
    fclose(file);
    return path;
}

static const char *contents(const char *path)
{
    return process_stdout(process_run(ARGV("cat", path)));
}

static const struct saved *open_saved(const char *path)
{
    struct saved *saved = saved_open(path, &error);

    if (!saved)
        test_fail("%s", error.text);
    return test_adopt(saved);
}

static struct snapshot *sample(void)
{
    return (struct snapshot *)&open_saved(source_path(SAMPLE))->servers->before;
}

/* A second apart, and to each of `nodes` servers in turn. */
static void record(const char *path, struct snapshot *snapshot, int seconds, int nodes)
{
    struct recorder *recorder = recorder_open(path, RECORDER_APPEND, &error);

    assert_non_null(recorder);
    for (int i = 0; i < seconds * nodes; i++) {
        snapshot->figures[F_TAKEN] += i % nodes == 0;
        snapshot_set_word(snapshot, W_ADDRESS, test_format("node:%d", i % nodes));
        assert_true(recorder_add(recorder, snapshot, &error));
    }
    recorder_close(recorder);
}

static bool includes(json_t *whole, json_t *part)
{
    const char *name;
    json_t *value;

    json_object_foreach(part, name, value)
        if (!includes(json_object_get(whole, name), value))
            return false;
    for (size_t i = 0; i < json_array_size(part); i++)
        if (!includes(json_array_get(whole, i), json_array_get(part, i)))
            return false;
    return whole && (json_is_object(part) || json_is_array(part) || json_equal(whole, part));
}

static void a_version_1_file_is_still_read_whole(void **state)
{
    const struct patient *server = open_saved(source_path(SAMPLE))->servers;
    const struct snapshot *before = &server->before;

    (void)state;
    assert_true(server->has_before && snapshot_trend(before, &server->now, F_USED) == 1024);
    assert_true(before->figures[F_DEFRAG_ON] == 0 && !known(before->figures[F_SWAPPED]));
    assert_true(bin_reclaimable(before->bins) == 10000 * 160 * 128);
    assert_string_equal(before->gaps[SOURCE_PROCESS], "the server is not local");
    assert_string_equal(server->now.survey.patterns->name, "session:*");

    /* A name that is no longer known would be missing when it is written again. */
    json_t *original = json_loads(contents(source_path(SAMPLE)), JSON_DISABLE_EOF_CHECK, NULL);
    json_t *again = json_loads(test_adopt(snapshot_to_line(before, false)), 0, NULL);
    assert_true(includes(again, original));
    json_decref(original);
    json_decref(again);
}

static void every_figure_and_word_comes_back(void **state)
{
    struct snapshot *snapshot = sample();

    (void)state;
    for (size_t i = 0; i < FIGURES; i++)
        snapshot->figures[i] = i % 2 ? 0x1p52 + (double)i : (double)i + 0.01;
    snapshot->sources = (1U << SOURCES) - 1;
    for (enum word i = 0; i < WORDS; i++)
        snapshot_set_word(snapshot, i, test_format("\"{\\%0155d\x1b", i));
    snapshot_set_word(snapshot, W_ROLE, test_format("%0155d\x1b", 0));

    const struct snapshot *back =
        &open_saved(file_with(test_adopt(snapshot_to_line(snapshot, false))))->servers->now;
    assert_int_equal(back->sources, snapshot->sources);
    assert_memory_equal(back->figures, snapshot->figures, sizeof back->figures);
    for (size_t i = 0; i < WORDS; i++)
        assert_string_equal(back->words[i], snapshot->words[i]);
}

static void a_file_is_not_trusted(void **state)
{
    const struct snapshot *now =
        &open_saved(
             file_with(
                 "{\"snug_snapshot\":1,\"new\":[1],\"figures\":{\"used_memory\":\"1\",\"keys\":"
                 "1e99},"
                 "\"words\":{\"role\":\"\\u001b[2J\\u0000\\n\"},\"sources\":[\"bins\",\"keys\",7],"
                 "\"bins\":[{\"size\":16,\"regions\":0}],\"clients\":[1,2,3,4,5,6,7],\"survey\":"
                 "3}"))
             ->servers->now;

    (void)state;
    assert_false(known(now->figures[F_USED]) || known(now->figures[F_KEYS]));
    assert_string_equal(now->words[W_ROLE], "\\x1b[2J\\x00\\x0a");
    assert_int_equal(now->sources | now->bin_count, 0);
    assert_int_equal(now->client_count, SNAPSHOT_CLIENTS);
    assert_null(saved_open(file_with("{\"snug_snapshot\":2,\"figures\":[]}"), &error));
    assert_contains(error.text, "format 2");
    assert_null(saved_open(file_with("{\"snug_snapshot\":1,\"figures\":{}"), &error));
    assert_contains(error.text, "no whole snapshot");
}

static void editors_and_shells_do_no_harm(void **state)
{
    const char *const filters[] = {"sed '1s/^/\\xef\\xbb\\xbf/; s/$/\\r\\n/'", "iconv -t UTF-16",
                                   "tr '\\n' '\\r'",
                                   "sed 's/,\"/,\\n  \"/g; s/^{/{\\n  /; 1s/^/```\\n/'"};

    (void)state;
    for (size_t i = 0; i < COUNT_OF(filters); i++) {
        const char *path = file_with("");

        process_run(
            ARGV("sh", "-c", test_format("%s <%s >%s", filters[i], source_path(SAMPLE), path)));

        const struct patient *server = open_saved(path)->servers;
        assert_true(server->has_before && server->now.figures[F_USED] == 104858624);
        assert_int_equal(server->now.survey.pattern_count, 1);
    }
}

static void a_recording_survives_a_cut_at_any_byte(void **state)
{
    struct snapshot *snapshot = sample();
    const char *line = test_adopt(snapshot_to_line(snapshot, false));
    const char *path = file_with("");

    (void)state;
    for (size_t cut = 1; cut < strlen(line) - 1; cut++) {
        FILE *file = fopen(path, "w");

        fprintf(file, "%.*s", (int)cut, line);
        fclose(file);
        record(path, snapshot, 2, 1);

        struct recording *recording = recording_open(path, &error);
        assert_int_equal(recording_count(recording), 2);
        assert_int_equal(recording_damaged(recording), 1);
        recording_close(recording);
    }
    assert_int_equal(truncate(path, (off_t)strlen(contents(path)) - 2), 0);
    assert_false(open_saved(path)->servers->has_before);
}

static void a_recording_is_private_and_holds_each_survey_once(void **state)
{
    const char *path = test_format("%s/new", test_folder());
    struct snapshot *snapshot = sample();
    double start = snapshot->figures[F_TAKEN];
    size_t surveys = 0;
    struct stat file;

    (void)state;
    record(path, snapshot, 700, 3);
    assert_int_equal(stat(path, &file), 0);
    assert_int_equal(file.st_mode & 0777, 0600);
    for (const char *at = contents(path); (at = strstr(at, "\"survey\"")); at++)
        surveys++;
    assert_int_equal(surveys, 3);

    struct recording *recording = recording_open(path, &error);
    size_t index = 302;
    assert_string_equal(recording_address(recording, recording_node(recording, index)), "node:2");
    assert_true(recording_read(recording, index, snapshot, &error));
    assert_true(snapshot->figures[F_TAKEN] == start + 101 && snapshot->survey.keys == 640000);
    recording_close(recording);

    const struct saved *saved = open_saved(path);
    assert_int_equal(saved->count, 3);
    assert_true(snapshot_span(&saved->servers[2].before, &saved->servers[2].now) == 600);
}

static void the_earlier_snapshot_is_from_after_a_restart(void **state)
{
    const char *path = file_with("");
    struct snapshot *snapshot = sample();

    (void)state;
    record(path, snapshot, 50, 1);
    for (int uptime = 0; uptime <= 10; uptime++) {
        snapshot->figures[F_UPTIME] = uptime;
        record(path, snapshot, 1, 1);
    }

    const struct patient *server = open_saved(path)->servers;
    assert_true(snapshot_span(&server->before, &server->now) == 9);
}

static void nothing_is_appended_to_another_kind_of_file(void **state)
{
    const char *path = file_with("port 6379\n");

    (void)state;
    assert_null(recorder_open(path, RECORDER_APPEND, &error));
    assert_contains(error.text, "is not a recording");
    assert_string_equal(contents(path), "port 6379\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_version_1_file_is_still_read_whole),
        TEST(every_figure_and_word_comes_back),
        TEST(a_file_is_not_trusted),
        TEST(editors_and_shells_do_no_harm),
        TEST(a_recording_survives_a_cut_at_any_byte),
        TEST(a_recording_is_private_and_holds_each_survey_once),
        TEST(the_earlier_snapshot_is_from_after_a_restart),
        TEST(nothing_is_appended_to_another_kind_of_file),
    };

    return RUN_TESTS(tests);
}
