#include "doctor/collect/migration.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "doctor/escape.h"
#include "doctor/info.h"
#include "doctor/workload/instance.h"

enum {
    NAME_SIZE = 64,
    FLAGS_AT = 2, /* in a command's description */
};

/* NULL if the server has no such command, or will not say. */
static const redisReply *describe(struct link *link, const char *command)
{
    struct error why;
    const redisReply *reply = link_ask(link, &why, "COMMAND", "INFO", command);

    return reply && reply->elements && reply->element[0]->elements > FLAGS_AT ? reply->element[0]
                                                                              : NULL;
}

static bool has_flag(const redisReply *description, const char *flag)
{
    const redisReply *flags = description ? description->element[FLAGS_AT] : NULL;

    for (size_t i = 0; flags && i < flags->elements; i++)
        if (flags->element[i]->str && strcmp(flags->element[i]->str, flag) == 0)
            return true;
    return false;
}

static void add_to_list(char list[WORD_SIZE], const char *name)
{
    size_t used = strlen(list);
    char escaped[NAME_SIZE];

    escape_line(escaped, sizeof escaped, name);
    if (used + strlen(escaped) + sizeof ", , ..." <= WORD_SIZE)
        snprintf(list + used, WORD_SIZE - used, "%s%s", used ? ", " : "", escaped);
    else if (!strstr(list, "..."))
        snprintf(list + used, WORD_SIZE - used, ", ...");
}

/* What tools and operators ask, the doctor among them, is nothing that an application needs. */
static bool is_housekeeping(const char *name, const redisReply *description)
{
    static const char *const containers[] = {"acl", "cluster", "latency", "memory", "module"};

    for (size_t i = 0; i < sizeof containers / sizeof *containers; i++)
        if (strncmp(name, containers[i], strlen(containers[i])) == 0)
            return true;
    return has_flag(description, "admin") && !has_flag(description, "write");
}

static void sort_command(struct link *link, struct link *snug, const char *name,
                         struct snapshot *snapshot)
{
    if (describe(snug, name))
        return;

    const redisReply *description = describe(link, name);
    if (!is_housekeeping(name, description))
        add_to_list(
            snapshot->words[has_flag(description, "write") ? W_FOREIGN_WRITES : W_FOREIGN_OTHERS],
            name);
}

static void read_commands(struct link *link, struct link *snug, struct snapshot *snapshot)
{
    static const char prefix[] = "cmdstat_";
    const size_t skip = sizeof prefix - 1;
    struct error why;
    const redisReply *reply = link_ask(link, &why, "INFO", "commandstats");
    char *text = reply && reply->str ? strdup(reply->str) : NULL;
    const char *cursor = text ? text : "";

    for (struct info_field field; info_next(&cursor, &field);) {
        char name[NAME_SIZE];

        if (strncmp(field.name, prefix, skip) != 0 || strncmp(field.value, "calls=0,", 8) == 0)
            continue;
        snprintf(name, sizeof name, "%.*s", (int)(field.name_length - skip), field.name + skip);
        snapshot->figures[F_COMMANDS_IN_USE] =
            known_or(snapshot->figures[F_COMMANDS_IN_USE], 0) + 1;
        sort_command(link, snug, name, snapshot);
    }
    free(text);
}

static void note_sync(struct snapshot *snapshot, const char *refusal)
{
    snapshot->figures[F_SYNC_ALLOWED] = !refusal;
    snapshot_set_word(snapshot, W_SYNC_REFUSAL, refusal ? refusal : "");
}

static void read_sync(struct link *link, struct snapshot *snapshot)
{
    const char *user = link_address(link)->user[0] ? link_address(link)->user : "default";
    struct error why;

    if (!describe(link, "psync") && !link_refusal(link)) {
        note_sync(snapshot, "It has no PSYNC command: that was renamed or removed.");
        return;
    }

    const redisReply *reply = link_ask(link, &why, "ACL", "DRYRUN", user, "PSYNC", "?", "-1");
    if (reply)
        note_sync(snapshot, reply->type == REDIS_REPLY_STATUS ? NULL : "Its ACL denies PSYNC.");
    else if (link_refusal(link) && strncmp(link_refusal(link), "NOPERM", 6) == 0 &&
             !link_ask(link, &why, "REPLCONF")) /* which does nothing without arguments */
        note_sync(snapshot, "Its ACL denies REPLCONF.");
    else if (!snapshot_is_at_least(snapshot, 7, 0) && describe(link, "psync"))
        note_sync(snapshot, link_ask(link, &why, "REPLCONF") ? NULL : "It refuses REPLCONF.");
}

static bool ask(struct link *link, struct link *snug, struct snapshot *snapshot,
                struct error *error)
{
    read_commands(link, snug, snapshot);
    read_sync(link, snapshot);

    const redisReply *users = link_ask(link, error, "ACL", "USERS");
    if (users)
        snapshot->figures[F_ACL_USERS] = (double)users->elements;
    snapshot->figures[F_OVER_TLS] = link_address(link)->tls.enabled;
    snapshot_mark_read(snapshot, SOURCE_MIGRATION);
    return !link_broken(link) && link_ask(snug, error, "PING");
}

bool migration_examine(const struct address *address, struct snapshot *snapshot,
                       struct error *error)
{
    struct link *link = link_open(address, error);
    struct instance snug;
    bool asked = link && instance_start(&snug, instance_snug_server(), (char *[]){NULL}, error);

    if (asked) {
        asked = ask(link, snug.link, snapshot, error);
        instance_stop(&snug);
    }
    link_close(link);
    return asked;
}
