/* What `snug top` remembers: the history, the timeline, and a replay's seeks. Time is made up. */
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <cmocka.h>

#include "tui/watch/watch.h"

#define EPOCH 1800000000.0
#define MB (1024.0 * 1024)

enum {
    COLUMNS = 60
};

static struct node node;
static struct sample columns[COLUMNS];

/* A server that grows by a kilobyte and serves a hundred commands in each second. */
static struct snapshot *snapshot_at(double seconds, double born)
{
    static struct snapshot snapshot;

    snapshot_init(&snapshot);
    snapshot_mark_read(&snapshot, SOURCE_INFO);
    snapshot_set_word(&snapshot, W_ADDRESS, "cache:6379");
    snapshot.figures[F_TAKEN] = EPOCH + seconds;
    snapshot.figures[F_UPTIME] = seconds - born;
    snapshot.figures[F_USED] = snapshot.figures[F_RSS] = MB + 1024 * seconds;
    snapshot.figures[F_COMMANDS] = 100 * (seconds - born);
    return &snapshot;
}

static void live(int from, int to, double born)
{
    for (int second = from; second <= to; second++)
        node_advance(&node, snapshot_at(second, born));
}

static void resample(const struct node *of, double seconds)
{
    history_resample(&of->history, of->latest.time, seconds, columns, COLUMNS);
}

static int fresh_node(void **state)
{
    (void)state;
    node_init(&node, "cache:6379");
    return 0;
}

static void every_zoom_shows_the_past_after_days(void **state)
{
    static const double spans[] = {60, 900, 3600, 6 * 3600, 24 * 3600};
    const int lived = 3 * 24 * 3600;

    (void)state;
    for (int second = 0; second <= lived; second++) {
        node.latest = (struct sample){EPOCH + second, 1, {[SERIES_USED] = (float)second}, 0, 0};
        history_add(&node.history, &node.latest);
    }
    for (size_t i = 0; i < sizeof spans / sizeof *spans; i++) {
        double step = spans[i] / COLUMNS;

        resample(&node, spans[i]);
        for (int x = 0; x < COLUMNS; x++)
            assert_true(fabs(columns[x].values[SERIES_USED] - (lived - (COLUMNS - 1 - x) * step)) <=
                        step);
    }
}

static void a_silence_is_a_gap(void **state)
{
    (void)state;
    live(0, 20, 0);
    live(50, 60, 0);
    resample(&node, 60);
    for (int x = 0; x < COLUMNS; x++)
        assert_int_equal(known(columns[x].values[SERIES_USED]), x < 20 || x >= 49);
}

static void a_restart_has_no_rate_and_is_marked_once(void **state)
{
    int marks = 0;

    (void)state;
    live(0, 30, 0);
    live(31, 31, 31);
    assert_false(known(node.latest.values[SERIES_COMMANDS]));
    live(32, 60, 31);
    resample(&node, 60);
    for (int x = 0; x < COLUMNS; x++) {
        marks += columns[x].restarted;
        assert_true(columns[x].restarted || columns[x].values[SERIES_COMMANDS] == 100);
    }
    assert_int_equal(marks, 1);
}

static void a_clock_set_back_starts_the_history_again(void **state)
{
    (void)state;
    live(1000, 1030, 0);
    live(50, 60, -1000);
    resample(&node, 60);
    assert_false(known(columns[40].values[SERIES_USED]));
    assert_true(columns[59].values[SERIES_USED] == MB + 1024 * 60);
}

static void a_full_timeline_keeps_what_is_still_open(void **state)
{
    static struct diagnosis diagnosis = {.findings = {{.id = "lasting"}, {.id = "passing"}}};
    struct timeline *timeline = &node.timeline;

    (void)state;
    for (int i = 0; i < 4 * TIMELINE_EPISODES; i++) {
        diagnosis.finding_count = 2 - (size_t)i % 2;
        timeline_note(timeline, &diagnosis, 10.0 * i);
    }
    assert_int_equal(timeline->count, TIMELINE_EPISODES);
    assert_true(timeline->episodes[0].open && timeline->episodes[0].began == 0);
    assert_true(timeline->episodes[TIMELINE_EPISODES - 1].began ==
                10.0 * (4 * TIMELINE_EPISODES - 2));
}

static void a_flickering_finding_is_one_episode_at_its_worst(void **state)
{
    static struct diagnosis diagnosis = {.findings = {{.id = "flicker"}}};

    (void)state;
    for (int i = 0; i < 10; i++) {
        diagnosis.finding_count = i % 2 == 0;
        diagnosis.findings[0].severity = i == 4 ? SEVERITY_CRITICAL : SEVERITY_WARNING;
        timeline_note(&node.timeline, &diagnosis, i);
    }
    assert_int_equal(node.timeline.count, 1);
    assert_int_equal(node.timeline.episodes[0].severity, SEVERITY_CRITICAL);
    assert_false(node.timeline.episodes[0].open);
}

static void seek(struct watch *watch, double seconds)
{
    playback_seek(&watch->playback, EPOCH + seconds);
    while (playback_run(&watch->playback) == 0)
        continue;
}

/* Paused at the start of a recording with a restart at 300 s. */
static void replay(struct watch *watch, int seconds)
{
    char path[] = "/tmp/snug-watch-test-XXXXXX";
    struct error error;

    close(mkstemp(path));
    struct recorder *recorder = recorder_open(path, RECORDER_APPEND, &error);
    for (int second = 0; second <= seconds; second++)
        assert_true(recorder_add(recorder, snapshot_at(second, second < 300 ? 0 : 300), &error));
    recorder_close(recorder);
    assert_true(watch_replay(watch, path, &error));
    unlink(path);
    watch->playback.paused = true;
}

static void a_far_seek_plays_only_its_last_minute_and_the_past_follows(void **state)
{
    struct watch watch;
    int steps = 0;

    (void)state;
    replay(&watch, 1200);
    playback_seek(&watch.playback, INFINITY);
    while (playback_step(&watch.playback))
        steps++;
    assert_int_equal(steps, 60);
    assert_true(watch.nodes->latest.time == EPOCH + 1200 && watch.playback.past_missing);
    assert_true(watch.nodes->latest.values[SERIES_COMMANDS] == 100);

    seek(&watch, INFINITY);
    live(0, 299, 0);
    live(300, 1200, 300);
    assert_false(watch.playback.past_missing);
    assert_int_equal(watch.nodes->timeline.count, node.timeline.count);
    assert_true(watch.nodes->timeline.episodes[node.timeline.count - 1].began == EPOCH + 300);
    assert_int_equal(watch.nodes->history.tiers[0].count, 1201);
    watch_close(&watch);
}

static void seeking_back_shows_what_playing_showed(void **state)
{
    struct sample played[COLUMNS];
    struct watch watch;

    (void)state;
    replay(&watch, 400);
    for (int second = 0; second < 200; second += 10)
        seek(&watch, second);
    seek(&watch, 200);
    resample(watch.nodes, 120);
    memcpy(played, columns, sizeof played);
    size_t episodes = watch.nodes->timeline.count;

    seek(&watch, INFINITY);
    assert_true(watch.nodes->timeline.count > episodes);
    seek(&watch, 200);
    resample(watch.nodes, 120);
    assert_int_equal(watch.nodes->timeline.count, episodes);
    for (int x = 0; x < COLUMNS; x++) {
        assert_true(columns[x].values[SERIES_USED] == played[x].values[SERIES_USED]);
        assert_true(columns[x].values[SERIES_COMMANDS] == 100);
    }
    watch_close(&watch);
}

#define TEST(function) cmocka_unit_test_setup(function, fresh_node)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(every_zoom_shows_the_past_after_days),
        TEST(a_silence_is_a_gap),
        TEST(a_restart_has_no_rate_and_is_marked_once),
        TEST(a_clock_set_back_starts_the_history_again),
        TEST(a_full_timeline_keeps_what_is_still_open),
        TEST(a_flickering_finding_is_one_episode_at_its_worst),
        TEST(a_far_seek_plays_only_its_last_minute_and_the_past_follows),
        TEST(seeking_back_shows_what_playing_showed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
