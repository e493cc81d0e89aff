/*
 * Plays the transcripts in tests/server/transcripts against snug, Valkey and Redis, so that a real
 * server vouches for every expected reply. Where those two differ snug follows Valkey, unless
 * Valkey's text names Valkey.
 *
 * A transcript is a list of sections. Each is one test, played on a new server of each kind:
 *
 *     # A comment takes a whole line.
 *     == APPEND creates a missing key       starts a section, and names the behaviour
 *     options --requirepass secret          the server's options, for this section
 *     only snug valkey-9.1                  the servers that play this section; by default all
 *
 *     APPEND k "a b\r\n" => 5               a command (support/word.h), and what it must answer
 *     TTL k => 95..100                      (support/reply.h and support/pattern.h)
 *     MGET a b c => ["1", nil,
 *         "3"]                              an indented line continues the one above
 *     SET k => -ERR one text
 *         redis-8.8 => -ERR another         ... unless it gives one server's own answer
 *     EXISTS k ~> 0                         repeats the command until it answers so
 *     CLIENT ID => $me                      keeps the reply; $me stands for it from then on
 *
 * Steps run on one connection, unless a name such as `b:` picks another, which opens when it is
 * first used. A connection speaks RESP2 until it says HELLO 3.
 *
 *     b: BLPOP list 0 => blocked            waits until the server counts one more blocked client
 *     RPUSH list x => 1
 *     b: => ["list", "x"]                   with no command, reads the next reply or push
 *     b: CLIENT REPLY OFF => nothing        only sends; a stray reply would fail the next step
 *     b: => closed                          the server closes the connection
 *     b: => hang up                         we do; either way, the name is free again
 *
 * The tests are named "FILE: SECTION [SERVER]", so TEST_FILTER='strings:*' plays one file, and
 * TEST_FILTER='*[snug]' plays everything on snug alone.
 */
#include <err.h>
#include <glob.h>
#include <stdlib.h>
#include <string.h>

#include "tests/support/client.h"
#include "tests/support/pattern.h"
#include "tests/support/word.h"

enum {
    MOST_TESTS = 8192,
    MOST_OPTIONS = 32,
    ARROW_LENGTH = sizeof "=>" - 1
};

/* One section, to be played on one kind of server. */
struct performance {
    char *name;
    char *path;
    int first_line;
    char *script; /* the lines under the heading */
    enum server_kind kind;
};

struct step {
    int line;
    const char *connection;
    const char *command; /* may be empty */
    const char *expected;
    bool repeats;
};

/* A connection or a variable. */
struct binding {
    const char *name;
    void *value;
    struct binding *next;
};

struct player {
    const struct performance *performance;
    enum server_kind kind;
    char *rest; /* of the script */
    int line;   /* the number of the first line of `rest` */
    const char *options[MOST_OPTIONS + 1];
    struct server *server; /* NULL until a step needs it */
    struct binding *connections, *variables;
    int mismatches;
};

static struct binding *binding_named(struct binding **list, const char *name)
{
    while (*list && strcmp((*list)->name, name) != 0)
        list = &(*list)->next;
    if (!*list) {
        *list = test_alloc(sizeof **list);
        (*list)->name = name;
    }
    return *list;
}

static const char *after_prefix(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : NULL;
}

static char *trimmed(const char *start, const char *end)
{
    while (start < end && *start == ' ')
        start++;
    while (start < end && end[-1] == ' ')
        end--;
    return test_format("%.*s", (int)(end - start), start);
}

static size_t name_length(const char *text)
{
    return strspn(text, "abcdefghijklmnopqrstuvwxyz0123456789_");
}

/* ---- Reading steps */

static const char *next_line(struct player *player)
{
    player->line++;
    return strsep(&player->rest, "\n");
}

/* The arrow is a word of its own, so that a quoted argument may contain one. */
static const char *find_arrow(const char *text)
{
    while (*(text += strspn(text, " "))) {
        if (after_prefix(text, "=> ") || after_prefix(text, "~> "))
            return text;
        free(word_read(&text, " ").bytes);
    }
    return NULL;
}

/* Takes the indented lines after `text`, and returns it with this server's answer in place. */
static const char *with_continuations(struct player *player, const char *text)
{
    bool is_ours = true;
    while (player->rest && player->rest[0] == ' ') {
        const char *line = next_line(player);
        line += strspn(line, " ");
        const char *space = strchrnul(line, ' ');
        enum server_kind kind = server_kind_named(trimmed(line, space));
        if (kind != SERVER_KINDS)
            is_ours = kind == player->kind;
        if (!is_ours)
            continue;
        const char *arrow = find_arrow(text);
        if (kind != SERVER_KINDS && arrow)
            text = test_format("%s%s", trimmed(text, arrow), space);
        else
            text = test_format("%s %s", text, line);
    }
    return text;
}

static const char *with_variables(const struct player *player, const char *text)
{
    const char *dollar = strchr(text, '$');
    if (!dollar)
        return text;
    const char *end = dollar + 1 + name_length(dollar + 1);
    const char *value = trimmed(dollar, end);
    for (const struct binding *variable = player->variables; variable; variable = variable->next)
        if (strcmp(variable->name, value) == 0)
            value = variable->value;
    return test_format("%.*s%s%s", (int)(dollar - text), text, value, with_variables(player, end));
}

static struct step read_step(struct player *player, const char *line)
{
    struct step step = {.line = player->line - 1, .connection = ""};
    const char *text = with_variables(player, with_continuations(player, line));
    const char *colon = text + name_length(text);
    if (after_prefix(colon, ": ")) {
        step.connection = trimmed(text, colon);
        text = colon + 1;
    }
    const char *arrow = find_arrow(text);
    if (!arrow)
        test_fail("%s:%d: this step has no =>", player->performance->path, step.line);
    step.command = trimmed(text, arrow);
    step.expected = trimmed(arrow + ARROW_LENGTH, strchr(arrow, '\0'));
    step.repeats = arrow[0] == '~';
    return step;
}

static void read_options(struct player *player, const char *words)
{
    if (player->server)
        test_fail("%s:%d: options come first", player->performance->path, player->line - 1);
    size_t count = 0;
    while (player->options[count])
        count++;
    for (; *(words += strspn(words, " ")); count++) {
        assert_true(count < MOST_OPTIONS);
        player->options[count] = test_adopt(word_read(&words, " ").bytes);
    }
}

/* ---- Playing steps */

static void report(struct player *player, const struct step *step, const struct reply *reply)
{
    fprintf(stderr, "%s:%d: %.200s\n  expected %.1000s\n  received %.1000s\n",
            player->performance->path, step->line, step->command, step->expected,
            (char *)test_adopt(reply_render(reply)));
    player->mismatches++;
}

static void send_command(struct client *client, const struct step *step)
{
    if (step->command[0])
        client_send(client, "%s", step->command);
}

static void expect_reply(struct player *player, struct client *client, const struct step *step)
{
    struct patience patience = patience_begin(step->repeats ? PATIENCE_SECONDS : 0);
    const struct reply *reply;
    do {
        send_command(client, step);
        reply = client_read(client);
        if (pattern_matches(step->expected, reply))
            return;
    } while (step->repeats && patience_pause(&patience));
    report(player, step, reply);
}

static void expect_blocked(struct player *player, struct client *client, const struct step *step)
{
    struct client *observer = client_connect(player->server);
    long long before = info_integer(observer, "blocked_clients");
    send_command(client, step);
    wait_until(info_integer(observer, "blocked_clients") == before + 1);
    client_hang_up(observer);
    assert_true(client_is_closed(observer));
}

static void play_step(struct player *player, const struct step *step)
{
    if (!player->server)
        player->server = server_start(player->kind, player->options);
    struct binding *connection = binding_named(&player->connections, step->connection);
    if (!connection->value)
        connection->value = client_connect(player->server);
    struct client *client = connection->value;

    if (strcmp(step->expected, "blocked") == 0) {
        expect_blocked(player, client, step);
    } else if (strcmp(step->expected, "nothing") == 0) {
        send_command(client, step);
    } else if (strcmp(step->expected, "closed") == 0 || strcmp(step->expected, "hang up") == 0) {
        send_command(client, step);
        if (strcmp(step->expected, "closed") == 0 && !client_is_closed(client))
            report(player, step, client_read(client));
        client_close(client);
        connection->value = NULL;
    } else if (step->expected[0] == '$') {
        send_command(client, step);
        char *text = test_adopt(reply_render(client_read(client)));
        binding_named(&player->variables, step->expected)->value = text;
    } else {
        expect_reply(player, client, step);
    }
}

static void say_where_it_stopped(void *argument)
{
    const struct player *player = argument;
    if (test_has_failed() && player->rest)
        fprintf(stderr, "%s:%d: stopped here\n", player->performance->path, player->line - 1);
}

static void play_section(void **state)
{
    struct player *player = test_alloc(sizeof *player);
    player->performance = *state;
    player->kind = server_stand_in(player->performance->kind);
    player->rest = test_format("%s", player->performance->script);
    player->line = player->performance->first_line;
    test_defer(say_where_it_stopped, player);

    for (const char *line; (line = next_line(player));) {
        const char *options = after_prefix(line, "options ");
        if (options) {
            read_options(player, options);
        } else if (line[0] && line[0] != '#' && !after_prefix(line, "only ")) {
            struct step step = read_step(player, line);
            play_step(player, &step);
        }
    }
    if (!player->server)
        test_fail("this section has no steps");
    if (player->mismatches > 0) {
        server_stop(player->server);
        test_fail("wrong replies: %d", player->mismatches);
    }
}

/* ---- Finding the sections */

struct programme {
    struct performance performances[MOST_TESTS];
    struct CMUnitTest tests[MOST_TESTS];
    size_t count;
};

static bool is_played_by(const char *script, enum server_kind kind)
{
    const char *only = strstr(script, "\nonly ");
    const char *name = server_name(kind);
    return !only || memmem(only, strcspn(only + 1, "\n") + 1, name, strlen(name));
}

/* `section` runs from the title to the end of the last line. Its script starts with a newline. */
static void add_section(struct programme *programme, const char *path, int line, char *section)
{
    static const enum server_kind players[] = {SNUG, VALKEY_9, REDIS_8};
    const char *file = basename(path);
    char *script = strchrnul(section, '\n');
    size_t count_before = programme->count;

    for (size_t i = 0; i < COUNT_OF(players); i++) {
        if (!is_played_by(script, players[i]))
            continue;
        if (programme->count == MOST_TESTS)
            errx(EXIT_FAILURE, "too many sections");
        struct performance *performance = &programme->performances[programme->count];
        *performance = (struct performance){NULL, strdup(path), line, strdup(script), players[i]};
        if (asprintf(&performance->name, "%.*s: %.*s [%s]", (int)strcspn(file, "."), file,
                     (int)(script - section), section, server_name(players[i])) < 0)
            err(EXIT_FAILURE, "asprintf");
        programme->tests[programme->count++] =
            test_case(performance->name, play_section, performance);
    }
    if (programme->count == count_before)
        errx(EXIT_FAILURE, "%s:%d: no server plays this section", path, line);
}

static char *read_file(const char *path)
{
    char *text = NULL;
    FILE *file = fopen(path, "r");
    if (!file || getdelim(&text, &(size_t){0}, '\0', file) < 0)
        err(EXIT_FAILURE, "%s", path);
    fclose(file);
    return text;
}

static void add_transcript(struct programme *programme, const char *path)
{
    char *text = read_file(path);
    char *section = NULL;
    int line = 1, heading_line = 0;
    for (char *start = text, *end; (end = strchr(start, '\n')); start = end + 1, line++) {
        if (after_prefix(start, "== ")) {
            if (section) {
                start[-1] = '\0';
                add_section(programme, path, heading_line, section);
            }
            section = start + strlen("== ");
            heading_line = line;
        } else if (!section && start != end && *start != '#') {
            errx(EXIT_FAILURE, "%s:%d: this line is in no section", path, line);
        }
    }
    if (section)
        add_section(programme, path, heading_line, section);
    free(text);
}

int main(void)
{
    static struct programme programme;
    glob_t transcripts;
    if (glob("tests/server/transcripts/*.txt", 0, NULL, &transcripts) != 0)
        errx(EXIT_FAILURE, "no transcripts: run this suite from the root of the source tree");
    for (size_t i = 0; i < transcripts.gl_pathc; i++)
        add_transcript(&programme, transcripts.gl_pathv[i]);
    globfree(&transcripts);
    return test_run_all(programme.tests, programme.count);
}
