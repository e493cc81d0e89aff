#include "tui/run_progress.h"

#include <langinfo.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "doctor/clock.h"
#include "doctor/collect/collect.h"
#include "doctor/units.h"

#define INTERVAL_NS (NS_PER_SECOND / 2)
#define ERASE_LINE "\r\033[K"

enum {
    POINTS = 24,
    LEVELS = 8,
    COLUMNS_NEEDED = 80, /* a line that wraps cannot be erased */
};

struct progress {
    FILE *out; /* its lock guards all that is drawn */
    struct address address;
    pthread_t thread;
    pthread_mutex_t running; /* the owner lets go of it to stop the thread */
    int64_t started;

    double rss, used;
    double points[POINTS]; /* each is the last of `stride` readings */
    size_t count, stride, readings;
};

static void add_point(struct progress *progress, double ratio)
{
    if (progress->readings == POINTS * progress->stride) {
        for (size_t i = 0; i < POINTS / 2; i++)
            progress->points[i] = progress->points[2 * i + 1];
        progress->stride *= 2;
    }
    progress->count = progress->readings++ / progress->stride + 1;
    progress->points[progress->count - 1] = ratio;
}

/* From a ratio of 1 up to the highest, or to 2 so that a calm run looks calm. */
static void draw_chart(const struct progress *progress)
{
    static const char *const blocks[LEVELS] = {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    static const char *const letters[LEVELS] = {"_", ".", ":", "-", "=", "+", "*", "#"};
    bool unicode = strcmp(nl_langinfo(CODESET), "UTF-8") == 0;
    double top = 2;

    for (size_t i = 0; i < progress->count; i++)
        top = fmax(top, progress->points[i]);
    for (size_t i = 0; i < progress->count; i++) {
        long level = lround(fmax(progress->points[i] - 1, 0) / (top - 1) * (LEVELS - 1));
        fputs((unicode ? blocks : letters)[level], progress->out);
    }
}

static void draw(const struct progress *progress)
{
    if (progress->count == 0)
        return;
    fprintf(progress->out, ERASE_LINE "%4.0f s  used %s  RSS %s  ratio %.2f ",
            clock_seconds(clock_now() - progress->started), as_size(progress->used).text,
            as_size(progress->rss).text, progress->rss / progress->used);
    draw_chart(progress);
    fflush(progress->out);
}

static void take_reading(struct progress *progress, const struct snapshot *snapshot)
{
    const double *figures = snapshot->figures;

    if (!(figures[F_RSS] > 0 && figures[F_USED] > 0))
        return;
    flockfile(progress->out);
    progress->rss = figures[F_RSS];
    progress->used = figures[F_USED];
    add_point(progress, progress->rss / progress->used);
    draw(progress);
    funlockfile(progress->out);
}

static bool rest(struct progress *progress)
{
    struct timespec until = clock_to_timespec(clock_now() + INTERVAL_NS);

    if (pthread_mutex_clocklock(&progress->running, CLOCK_MONOTONIC, &until) != 0)
        return true;
    pthread_mutex_unlock(&progress->running);
    return false;
}

/* A server that cannot be read only stills the chart: the workload has its own say on that. */
static void *follow(void *argument)
{
    struct progress *progress = argument;
    struct snapshot snapshot;
    struct link *link = NULL;
    struct error unheard;

    snapshot_init(&snapshot);
    while (rest(progress)) {
        if (!link || link_broken(link)) {
            link_close(link);
            link = link_open(&progress->address, &unheard);
        }
        if (link && collect(link, 0, &snapshot, &unheard))
            take_reading(progress, &snapshot);
    }
    link_close(link);
    return NULL;
}

static bool can_redraw(FILE *out)
{
    const char *type = getenv("TERM");
    struct winsize size;

    return type && strcmp(type, "dumb") != 0 && ioctl(fileno(out), TIOCGWINSZ, &size) == 0 &&
           (size.ws_col == 0 || size.ws_col >= COLUMNS_NEEDED);
}

struct progress *progress_start(const struct address *address, FILE *out)
{
    struct progress *progress = can_redraw(out) ? malloc(sizeof *progress) : NULL;

    if (!progress)
        return NULL;
    *progress = (struct progress){.out = out,
                                  .address = *address,
                                  .running = PTHREAD_MUTEX_INITIALIZER,
                                  .started = clock_now(),
                                  .stride = 1};
    progress->address.timeout = ADDRESS_DEFAULT_TIMEOUT;
    pthread_mutex_lock(&progress->running);
    if (pthread_create(&progress->thread, NULL, follow, progress) == 0)
        return progress;
    pthread_mutex_unlock(&progress->running);
    free(progress);
    return NULL;
}

void progress_stop(struct progress *progress)
{
    if (!progress)
        return;
    pthread_mutex_unlock(&progress->running);
    pthread_join(progress->thread, NULL);
    if (progress->count > 0)
        fputc('\n', progress->out);
    free(progress);
}

void progress_print(struct progress *progress, FILE *out, const char *line)
{
    flockfile(out);
    fprintf(out, "%s%s\n", progress && progress->count > 0 ? ERASE_LINE : "", line);
    if (progress)
        draw(progress);
    funlockfile(out);
}
