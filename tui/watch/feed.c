#include "tui/watch/feed.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>

#include "doctor/clock.h"
#include "doctor/collect/sample.h"
#include "doctor/escape.h"
#include "tui/watch/rota.h"

/* In seconds. */
#define SLOW 2.0           /* a visit that takes this long makes the figures stale */
#define RETRY 2.0          /* a lost server is tried at least this often */
#define CENSUS_POLL 0.25   /* while the first heap map is being made */
#define SURVEY_PERIOD 10.0 /* between samples of the keys */
#define SURVEY_LIMIT 0.7
#define EVIDENCE_LIFE 120.0 /* after which a sample or a trace would mislead the doctor */
#define GRACE 0.2           /* for the threads to end */

enum {
    SURVEY_KEYS = 3000,
    COMMAND_WORDS = 8,
};

/* The thread's own. */
struct visitor {
    struct link *link;
    struct snapshot snapshot;
    struct lens lens;
    unsigned wants;
    struct rota rota;
    double interval;
    double surveyed, traced; /* when the snapshot last got those parts */
};

struct feed {
    struct address address;
    int bell;
    pthread_t thread;
    struct visitor visitor;

    /* The lock guards all that follows. What is atomic may also be read without it. */
    pthread_mutex_t lock;
    pthread_cond_t changed;
    double interval;
    atomic_uint wants;
    atomic_bool wants_cluster, stopping;
    char command[COMMAND_SIZE];
    double command_given, busy_since;

    struct news news;
    struct snapshot snapshot;
    struct closeup closeup;
    bool new_closeup;
};

static double seconds_now(void)
{
    return clock_seconds(clock_now());
}

/* ---- The thread ---- */

/* Unlocks. Once the feed is stopping, the bell may be gone. */
static void ring(struct feed *feed)
{
    if (!feed->stopping)
        eventfd_write(feed->bell, 1);
    pthread_mutex_unlock(&feed->lock);
}

static void post_figures(struct feed *feed, bool round)
{
    pthread_mutex_lock(&feed->lock);
    feed->snapshot = feed->visitor.snapshot;
    feed->news.figures = true;
    feed->news.round |= round;
    feed->news.trouble[0] = '\0';
    feed->busy_since = seconds_now();
    ring(feed);
}

static void post_trouble(struct feed *feed, bool round, const struct error *error)
{
    pthread_mutex_lock(&feed->lock);
    escape_line(feed->news.trouble, sizeof feed->news.trouble, error->text);
    feed->news.round |= round;
    ring(feed);
}

static void post_closeup(struct feed *feed)
{
    pthread_mutex_lock(&feed->lock);
    feed->new_closeup = feed->wants == feed->visitor.wants;
    feed->closeup = feed->visitor.lens.closeup;
    ring(feed);
}

static void post_answer(struct feed *feed, const char *command, const char *answer, bool refused)
{
    char *text = feed->news.answer;

    pthread_mutex_lock(&feed->lock);
    size_t length = (size_t)sprintf(text, "%s: ", command);
    escape_line(text + length, ANSWER_SIZE - length, answer);
    feed->news.refused = refused;
    ring(feed);
}

static void send_command(struct feed *feed, const char *command, double given)
{
    struct visitor *visitor = &feed->visitor;
    char copy[COMMAND_SIZE], *rest = memcpy(copy, command, sizeof copy);
    const char *words[COMMAND_WORDS];
    int count = 0;
    struct error error;

    if (!visitor->link || seconds_now() - given > SLOW) {
        post_answer(feed, command, "not sent, since the server does not answer", true);
        return;
    }
    while (rest && count < COMMAND_WORDS)
        words[count++] = strsep(&rest, " ");
    link_queue(visitor->link, count, words, NULL);

    const redisReply *reply = link_read(visitor->link, &error);
    if (reply)
        post_answer(feed, command, reply->str ?: "done", link_refusal(visitor->link));
    else
        post_answer(feed, command, error.text, true);
    visitor->rota = (struct rota){0};
}

/* snug's bins are a few counters; the others' are a report of some tens of kilobytes. */
static unsigned constant_sources(const struct visitor *visitor)
{
    bool bins = visitor->wants & WANT_BINS || snapshot_flavour(&visitor->snapshot) == FLAVOUR_SNUG;

    return FROM(PROCESS) | (bins ? FROM(BINS) : 0);
}

static bool still_wants_keys(void *context, double done, double total)
{
    const struct feed *feed = context;

    (void)done, (void)total;
    return feed->wants & WANT_KEYS && !feed->stopping;
}

static bool survey(struct feed *feed, struct error *error)
{
    struct visitor *visitor = &feed->visitor;
    const struct sample_options options = {.samples = SURVEY_KEYS,
                                           .seconds = SURVEY_LIMIT,
                                           .progress = still_wants_keys,
                                           .context = feed};

    if (snapshot_swaps(&visitor->snapshot))
        snapshot_forget(&visitor->snapshot, SOURCE_KEYS, "the server swaps, and is left alone");
    else if (!sample_keys(visitor->link, &options, &visitor->snapshot, error))
        return false;
    visitor->surveyed = seconds_now() - (still_wants_keys(feed, 0, 0) ? 0 : SURVEY_PERIOD);
    post_figures(feed, false);
    return true;
}

/* It may be a new server that answers next, of which nothing is known. */
static void hang_up(struct visitor *visitor)
{
    link_close(visitor->link);
    visitor->link = NULL;
    lens_reset(&visitor->lens);
    snapshot_init(&visitor->snapshot);
    visitor->rota = (struct rota){0};
    visitor->surveyed = -INFINITY;
}

/* What a view has gathered outlasts it for a while, so that it can be seen in the Doctor view. */
static void renew_evidence(struct visitor *visitor)
{
    double now = seconds_now();

    if (visitor->lens.tracer) {
        lens_read_trace(&visitor->lens, &visitor->snapshot);
        visitor->traced = now;
    }
    if (now - visitor->traced > EVIDENCE_LIFE)
        snapshot_forget(&visitor->snapshot, SOURCE_KERNEL, NULL);
    if (now - visitor->surveyed > EVIDENCE_LIFE && !(visitor->wants & WANT_KEYS))
        snapshot_forget(&visitor->snapshot, SOURCE_KEYS, NULL);
}

static void list_cluster(struct feed *feed)
{
    struct cluster cluster;
    struct error ignored;

    if (!cluster_discover(feed->visitor.link, &cluster, &ignored))
        return;
    pthread_mutex_lock(&feed->lock);
    cluster_free(&feed->news.cluster);
    feed->news.cluster = cluster;
    ring(feed);
}

static bool visit(struct feed *feed, bool *round, struct error *error)
{
    struct visitor *visitor = &feed->visitor;

    if (!visitor->link && !(visitor->link = link_open(&feed->address, error)))
        return false;
    if (!rota_collect(&visitor->rota, visitor->link, constant_sources(visitor), visitor->interval,
                      &visitor->snapshot, error))
        return false;
    renew_evidence(visitor);
    post_figures(feed, *round);
    *round = false;

    if (atomic_exchange(&feed->wants_cluster, false))
        list_cluster(feed);
    if (visitor->wants & (WANT_HEAPMAP | WANT_KERNEL)) {
        lens_aim(&visitor->lens, visitor->wants, visitor->link, &visitor->snapshot);
        post_closeup(feed);
    }
    return !(visitor->wants & WANT_KEYS) || seconds_now() - visitor->surveyed < SURVEY_PERIOD ||
           survey(feed, error);
}

/* How long to wait, at most, whatever the interval. */
static double patience_of(const struct visitor *visitor)
{
    bool mapping = visitor->wants & WANT_HEAPMAP && !visitor->lens.closeup.reason[0] &&
                   snapshot_flavour(&visitor->snapshot) == FLAVOUR_SNUG;

    /* The server drops a heap map that is not asked for every ten seconds. */
    if (visitor->link && mapping)
        return visitor->lens.closeup.heapmap.ready ? 5 : CENSUS_POLL;
    return visitor->link ? INFINITY : RETRY;
}

/* With the lock held. */
static void await_turn(struct feed *feed, double last_round)
{
    double latest = seconds_now() + patience_of(&feed->visitor);

    feed->busy_since = INFINITY;
    while (!feed->stopping && !feed->command[0] && feed->wants == feed->visitor.wants) {
        double due = fmin(last_round + feed->interval, latest);
        struct timespec deadline = clock_to_timespec((int64_t)(due * NS_PER_SECOND) + 1);

        if (seconds_now() >= due)
            break;
        pthread_cond_clockwait(&feed->changed, &feed->lock, CLOCK_MONOTONIC, &deadline);
    }
    feed->busy_since = seconds_now();
}

/* Returns false once the feed is to stop. Rounds keep their beat, unless a whole one was missed. */
static bool take_turn(struct feed *feed, double *last_round)
{
    struct visitor *visitor = &feed->visitor;
    char command[COMMAND_SIZE];
    struct error error;

    pthread_mutex_lock(&feed->lock);
    await_turn(feed, *last_round);

    double now = seconds_now(), late = now - (*last_round + feed->interval);
    double given = feed->command_given;
    unsigned wants = feed->wants;
    bool round = late >= 0;
    if (round)
        *last_round = late < feed->interval / 2 ? now - late : now;
    memcpy(command, feed->command, sizeof command);
    feed->command[0] = '\0';
    visitor->interval = feed->interval;
    pthread_mutex_unlock(&feed->lock);

    if (feed->stopping)
        return false;
    if (wants != visitor->wants)
        lens_reset(&visitor->lens);
    visitor->wants = wants;
    if (command[0])
        send_command(feed, command, given);
    if (!visit(feed, &round, &error)) {
        post_trouble(feed, round, &error);
        if (!visitor->link || link_broken(visitor->link))
            hang_up(visitor);
    }
    return true;
}

static void *run(void *argument)
{
    struct feed *feed = argument;

    for (double last_round = -INFINITY; take_turn(feed, &last_round);)
        continue;
    hang_up(&feed->visitor);
    cluster_free(&feed->news.cluster); /* nobody fetches from a feed that is stopping */
    return NULL;
}

/* ---- Its owner ---- */

/* The thread inherits a mask of all signals, so that they all reach its owner. A fault cannot, and
 * while blocked would end the process without giving the terminal back. */
static int start_thread(struct feed *feed)
{
    static const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL};
    sigset_t all, former;

    sigfillset(&all);
    for (size_t i = 0; i < sizeof faults / sizeof *faults; i++)
        sigdelset(&all, faults[i]);
    pthread_sigmask(SIG_BLOCK, &all, &former);
    int cause = pthread_create(&feed->thread, NULL, run, feed);
    pthread_sigmask(SIG_SETMASK, &former, NULL);
    return cause;
}

struct feed *feed_start(const struct address *address, struct link *link, double interval, int bell,
                        struct error *error)
{
    struct feed *feed = calloc(1, sizeof *feed);
    int cause = ENOMEM;

    if (feed) {
        hang_up(&feed->visitor);
        feed->visitor.link = link;
        feed->address = *address;
        feed->interval = interval;
        feed->bell = bell;
        feed->busy_since = INFINITY;
        pthread_mutex_init(&feed->lock, NULL);
        pthread_cond_init(&feed->changed, NULL);
        cause = start_thread(feed);
    }
    if (cause == 0)
        return feed;
    error_set(error, "cannot start a thread: %s", strerror(cause));
    link_close(link);
    free(feed);
    return NULL;
}

static void unlock_and_wake(struct feed *feed)
{
    pthread_cond_signal(&feed->changed);
    pthread_mutex_unlock(&feed->lock);
}

void feeds_stop(struct feed **feeds, size_t count)
{
    struct timespec deadline;

    for (size_t i = 0; i < count; i++) {
        pthread_mutex_lock(&feeds[i]->lock);
        feeds[i]->stopping = true;
        unlock_and_wake(feeds[i]);
    }
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline = clock_to_timespec(clock_from_timespec(deadline) + (int64_t)(GRACE * NS_PER_SECOND));
    for (size_t i = 0; i < count; i++)
        if (pthread_timedjoin_np(feeds[i]->thread, NULL, &deadline) == 0)
            free(feeds[i]);
        else
            pthread_detach(feeds[i]->thread);
}

void feed_set_interval(struct feed *feed, double interval)
{
    pthread_mutex_lock(&feed->lock);
    feed->interval = interval;
    unlock_and_wake(feed);
}

void feed_set_wants(struct feed *feed, unsigned wants)
{
    pthread_mutex_lock(&feed->lock);
    feed->new_closeup &= wants == feed->wants;
    feed->wants = wants;
    unlock_and_wake(feed);
}

void feed_want_cluster(struct feed *feed)
{
    feed->wants_cluster = true;
}

bool feed_send(struct feed *feed, const char *command)
{
    pthread_mutex_lock(&feed->lock);
    bool vacant = !feed->command[0];

    if (vacant) {
        snprintf(feed->command, sizeof feed->command, "%s", command);
        feed->command_given = seconds_now();
    }
    unlock_and_wake(feed);
    return vacant;
}

struct news feed_fetch(struct feed *feed, struct snapshot *snapshot, struct closeup *closeup)
{
    pthread_mutex_lock(&feed->lock);
    struct news news = feed->news;

    if (news.figures)
        *snapshot = feed->snapshot;
    if (closeup && feed->new_closeup)
        *closeup = feed->closeup;
    if (!news.trouble[0] && seconds_now() - feed->busy_since > SLOW)
        strcpy(news.trouble, "the server is slow to answer");
    feed->news.figures = feed->news.round = feed->new_closeup = false;
    feed->news.answer[0] = '\0';
    feed->news.cluster = (struct cluster){0};
    pthread_mutex_unlock(&feed->lock);
    return news;
}
