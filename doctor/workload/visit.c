#include "doctor/workload/visit.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>

#include "doctor/clock.h"
#include "doctor/collect/collect.h"
#include "doctor/escape.h"

/* For commands that were on their way when the target closed. */
#define SETTLE_NS (NS_PER_SECOND / 10)

/* The newest comes first, so that an option set under two names ends with its oldest value. */
struct former_option {
    struct former_option *next;
    const char *value;
    char name[]; /* and then the value */
};

static bool is_fit(const struct snapshot *snapshot, bool allow_keys, struct error *error)
{
    const double *f = snapshot->figures;

    if (f[F_LOADING] == 1)
        return link_explain("LOADING", error);
    if (f[F_CLUSTER] == 1)
        return error_set(error, "the server is part of a cluster, and has only some of the slots");
    if (strcmp(snapshot->words[W_ROLE], "slave") == 0)
        return error_set(error, "the server is a replica");
    if (f[F_KEYS] == 0)
        return true;
    if (!allow_keys)
        return error_set(error, "the server holds keys (%.0f); --allow-keys runs beside them",
                         f[F_KEYS]);
    if (f[F_MAXMEMORY] != 0 && strcmp(snapshot->words[W_POLICY], "noeviction") != 0)
        return error_set(error,
                         "the server could evict its keys to make room for the workload's: "
                         "it has a maxmemory, and the policy %s",
                         snapshot->words[W_POLICY]);
    return true;
}

static bool inspect(struct visit *visit, bool allow_keys, struct error *error)
{
    struct snapshot snapshot;
    uint32_t tag;

    snapshot_init(&snapshot);
    if (!collect(visit->link, FROM(PROCESS), &snapshot, error) ||
        !is_fit(&snapshot, allow_keys, error))
        return false;
    visit->foreign_keys = snapshot.figures[F_KEYS];
    visit->pid = (pid_t)known_or(snapshot.figures[F_LOCAL_PID], 0);

    if (getrandom(&tag, sizeof tag, 0) != sizeof tag)
        return error_set(error, "cannot choose a prefix: %m");
    snprintf(visit->prefix, sizeof visit->prefix, "snug-run:%08x:", tag);
    return link_ask(visit->link, error, "SCAN", "0", "MATCH", visit->prefix, "COUNT", "1") &&
                   link_ask(visit->link, error, "UNLINK", visit->prefix)
               ? true
               : error_append(error, "; without that, the workload's keys could not be removed");
}

/* Deletes the keys of one reply to SCAN, which the next command frees. */
static bool unlink_keys(struct link *link, const redisReply *keys, struct error *error)
{
    size_t count = keys->elements;

    for (size_t i = 0; i < count; i++)
        link_queue(link, 2, (const char *[]){"UNLINK", keys->element[i]->str},
                   (size_t[]){strlen("UNLINK"), keys->element[i]->len});

    bool deleted = true;
    for (size_t i = 0; i < count; i++) {
        if (!link_read(link, error))
            return false;
        if (link_refusal(link))
            deleted = link_explain(link_refusal(link), error);
    }
    return deleted;
}

static bool sweep(struct link *link, const char *pattern, bool *found, struct error *error)
{
    char cursor[32] = "0";

    *found = false;
    do {
        const redisReply *page =
            link_ask(link, error, "SCAN", cursor, "MATCH", pattern, "COUNT", "1000");
        if (!page)
            return false;
        if (page->elements != 2 || !page->element[0]->str)
            return error_set(error, "SCAN gave no cursor");
        snprintf(cursor, sizeof cursor, "%s", page->element[0]->str);
        *found |= page->element[1]->elements > 0;
        if (!unlink_keys(link, page->element[1], error))
            return false;
    } while (strcmp(cursor, "0") != 0);
    return true;
}

static bool delete_keys(struct link *link, const char *prefix, struct error *error)
{
    char pattern[64];

    snprintf(pattern, sizeof pattern, "%s*", prefix);
    for (bool found = true; found;) {
        clock_sleep(SETTLE_NS);
        if (!sweep(link, pattern, &found, error))
            return false;
    }
    return true;
}

/* On a new connection, as the run's may be broken, or in another thread's hands. */
static bool tidy(struct visit *visit, struct error *error)
{
    pthread_mutex_lock(&visit->lock);
    atomic_store(&visit->target->closed, true);
    pthread_mutex_unlock(&visit->lock);

    struct error cause;
    struct link *link = target_connect(visit->target, &cause);
    bool tidied = link && delete_keys(link, visit->prefix, &cause);

    error_set(error, "the server is not as it was:");
    if (!tidied)
        error_append(error, "\n    keys %s* may remain: %s", visit->prefix, cause.text);
    for (const struct former_option *option = visit->options; option; option = option->next)
        if (!link || !link_ask(link, &cause, "CONFIG", "SET", option->name, option->value))
            tidied = error_append(error, "\n    %s was '%s': %s", option->name, option->value,
                                  cause.text);
    link_close(link);
    return tidied;
}

/* The process is about to die, so there is no caller to tell. */
static void tidy_on_signal(void *context)
{
    struct error error;

    if (!tidy(context, &error))
        fprintf(stderr, "snug run: %s\n", escape(error.text).text);
}

bool visit_begin(struct visit *visit, struct target *target, bool allow_keys, struct error *error)
{
    *visit = (struct visit){
        .target = target, .lock = PTHREAD_MUTEX_INITIALIZER, .link = target_connect(target, error)};
    if (visit->link && inspect(visit, allow_keys, error)) {
        guard_block(&visit->guard);
        if (guard_post(&visit->guard, tidy_on_signal, visit, error))
            return true;
        guard_unblock(&visit->guard);
    }
    link_close(visit->link);
    return false;
}

bool visit_note_option(struct visit *visit, const char *name, const char *value,
                       struct error *error)
{
    size_t name_size = strlen(name) + 1, value_size = strlen(value) + 1;
    struct former_option *option = malloc(sizeof *option + name_size + value_size);

    if (!option)
        return error_set(error, "out of memory");
    option->value = memcpy(mempcpy(option->name, name, name_size), value, value_size);

    pthread_mutex_lock(&visit->lock);
    bool open = target_is_open(visit->target, error);
    if (open) {
        option->next = visit->options;
        visit->options = option;
    }
    pthread_mutex_unlock(&visit->lock);
    if (!open)
        free(option);
    return open;
}

bool visit_end(struct visit *visit, struct error *error)
{
    guard_dismiss(&visit->guard);
    link_close(visit->link);

    bool tidied = tidy(visit, error);
    for (struct former_option *option; (option = visit->options); free(option))
        visit->options = option->next;
    guard_unblock(&visit->guard);
    return tidied;
}
