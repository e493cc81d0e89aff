#include "tests/support/screen.h"

#include <errno.h>
#include <fcntl.h>
#include <locale.h>
#include <regex.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <termios.h>
#include <unistd.h>

enum {
    MOST_WORDS = 40
};

struct screen {
    const char *socket_path;
};

/* Not a `struct process`, since a test runs hundreds and would keep and show each one's output. */
static const char *tmux(const struct screen *screen, const char *const words[],
                        const char *const more[])
{
    const char *argv[MOST_WORDS] = {"tmux", "-u", "-S", screen->socket_path};
    size_t count = 4;
    posix_spawn_file_actions_t actions;
    int ends[2], status = -1;
    pid_t pid;

    for (; *words; words++)
        argv[count++] = *words;
    for (; more && *more && count + 1 < MOST_WORDS; more++)
        argv[count++] = *more;

    assert_return_code(pipe2(ends, O_CLOEXEC), errno);
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    assert_int_equal(posix_spawnp(&pid, "tmux", &actions, NULL, (char **)argv, environ), 0);
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);

    FILE *output = fdopen(ends[0], "r");
    char *text = NULL;
    bool any = getdelim(&text, &(size_t){0}, '\0', output) > 0;
    fclose(output);
    waitpid(pid, &status, 0);
    test_adopt(text);
    if (status != 0)
        test_fail("tmux %s failed", argv[4]);
    return any ? text : "";
}

struct screen *screen_open(int width, int height, const char *format, ...)
{
    struct screen *screen = test_alloc(sizeof *screen);
    char *command;
    va_list arguments;

    va_start(arguments, format);
    assert_true(vasprintf(&command, format, arguments) >= 0);
    va_end(arguments);
    test_adopt(command);

    test_require("/usr/bin/tmux", "make test");
    setlocale(LC_CTYPE, "C.UTF-8");
    screen->socket_path = test_format("%s/tmux", test_folder());
    process_start(ARGV("tmux", "-u", "-D", "-f", "/dev/null", "-S", screen->socket_path),
                  (struct process_options){0});
    wait_until(access(screen->socket_path, F_OK) == 0 &&
               process_wait(process_run(ARGV("tmux", "-N", "-S", screen->socket_path, "set", "-g",
                                             "status", "off"))) == 0);

    /* Unlike bash, dash leaves the terminal's modes as a program left them. */
    tmux(screen,
         ARGV("new-session", "-d", "-x", test_format("%d", width), "-y", test_format("%d", height),
              "env", "-u", "NO_COLOR", "-u", "ENV", "TERM=tmux-256color", "LC_ALL=C.UTF-8",
              "PS1=$ ", test_format("PATH=%s:%s", build_path("bin"), getenv("PATH")), "sh", "-i"),
         NULL);
    screen_await(screen, "^\\$");
    screen_press(screen, test_format("%s; echo status $?", command), "Enter");
    return screen;
}

void screen_send(struct screen *screen, const char *const keys[])
{
    tmux(screen, ARGV("send-keys", "--"), keys);
}

void screen_resize(struct screen *screen, int width, int height)
{
    tmux(screen,
         ARGV("resize-window", "-x", test_format("%d", width), "-y", test_format("%d", height)),
         NULL);
}

const char *screen_text(struct screen *screen)
{
    return tmux(screen, ARGV("capture-pane", "-p"), NULL);
}

const char *screen_colours(struct screen *screen)
{
    return tmux(screen, ARGV("capture-pane", "-ep"), NULL);
}

const char *screen_fact(struct screen *screen, const char *name)
{
    const char *line =
        tmux(screen, ARGV("display-message", "-p", test_format("#{%s}", name)), NULL);

    return test_format("%.*s", (int)strcspn(line, "\n"), line);
}

bool text_matches(const char *text, const char *pattern)
{
    regex_t expression;

    if (regcomp(&expression, pattern, REG_EXTENDED | REG_NEWLINE | REG_NOSUB) != 0)
        test_fail("'%s' is no regular expression", pattern);

    bool matches = regexec(&expression, text, 0, NULL, 0) == 0;
    regfree(&expression);
    return matches;
}

/* A screen can be caught half drawn, so it counts only once it has been seen twice. */
static const char *await(struct screen *screen, const char *pattern, bool wanted)
{
    struct patience patience = patience_begin(PATIENCE_SECONDS);

    for (;;) {
        const char *text = screen_text(screen);

        if (text_matches(text, pattern) == wanted &&
            text_matches(text = screen_text(screen), pattern) == wanted)
            return text;
        if (!patience_pause(&patience))
            test_fail("the screen %s '%s':\n%s", wanted ? "never showed" : "still shows", pattern,
                      text);
    }
}

const char *screen_await(struct screen *screen, const char *pattern)
{
    return await(screen, pattern, true);
}

const char *screen_await_no(struct screen *screen, const char *pattern)
{
    return await(screen, pattern, false);
}

pid_t screen_program(struct screen *screen)
{
    pid_t pid = pid_child((pid_t)strtol(screen_fact(screen, "pane_pid"), NULL, 10));

    assert_true(pid > 1);
    return pid;
}

void screen_await_exit(struct screen *screen, int status)
{
    struct termios modes = {0};

    screen_await(screen, test_format("status %d$", status));
    assert_string_equal(screen_fact(screen, "alternate_on"), "0");
    assert_string_equal(screen_fact(screen, "cursor_flag"), "1");

    int terminal = open(screen_fact(screen, "pane_tty"), O_RDONLY | O_NOCTTY | O_CLOEXEC);
    tcgetattr(terminal, &modes);
    close(terminal);
    assert_int_equal(modes.c_lflag & (ECHO | ICANON), ECHO | ICANON);
}

void screen_quit(struct screen *screen)
{
    screen_press(screen, "q");
    screen_await_exit(screen, 0);
}
