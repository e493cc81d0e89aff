#include "tui/screen/terminal.h"

#include <locale.h>
#include <math.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <term.h>
#include <unistd.h>

#include "doctor/clock.h"
#include "doctor/escape.h"
#include "tui/screen/theme.h"

enum {
    ESCAPE_DELAY_MS = 40,
    RUBOUT = 127,
};

static const int endings[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT};
static const int crashes[] = {SIGSEGV, SIGBUS, SIGABRT, SIGFPE, SIGILL};

/* Signal handlers can reach nothing but statics. */
static volatile sig_atomic_t ending, continued;
static struct sigaction former_actions[NSIG];
static sigset_t former_mask;
static SCREEN *screen;
static bool hung_up;

static void on_ending(int number)
{
    ending = number;
}

static void on_continue(int number)
{
    (void)number;
    continued = true;
}

/* endwin() is not safe here, but the process is lost anyway, and the user's shell is not. */
static void on_crash(int number)
{
    sigaction(number, &former_actions[number], NULL);
    endwin(); // NOLINT(bugprone-signal-handler,cert-sig30-c)
    raise(number);
}

static void handle(int number, void (*handler)(int))
{
    sigaction(number, NULL, &former_actions[number]);
    if (former_actions[number].sa_handler != SIG_IGN)
        sigaction(number, &(struct sigaction){.sa_handler = handler}, NULL);
}

/* curses has handlers of its own for SIGWINCH and SIGTSTP. */
static void take_signals(void)
{
    sigset_t deferred;

    sigemptyset(&deferred);
    sigaddset(&deferred, SIGWINCH);
    sigaddset(&deferred, SIGTSTP);
    sigaddset(&deferred, SIGCONT);
    handle(SIGCONT, on_continue);
    for (size_t i = 0; i < sizeof endings / sizeof *endings; i++) {
        sigaddset(&deferred, endings[i]);
        handle(endings[i], on_ending);
    }
    for (size_t i = 0; i < sizeof crashes / sizeof *crashes; i++)
        handle(crashes[i], on_crash);
    pthread_sigmask(SIG_BLOCK, &deferred, &former_mask);
}

/* The handlers for endings stay, so that a second Ctrl-C does not cut the cleaning up short. */
static void return_signals(void)
{
    for (size_t i = 0; i < sizeof crashes / sizeof *crashes; i++)
        sigaction(crashes[i], &former_actions[crashes[i]], NULL);
    pthread_sigmask(SIG_SETMASK, &former_mask, NULL);
}

bool terminal_is_usable(void)
{
    if (!isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO))
        return false;

    int cause;
    bool usable = setupterm(NULL, STDOUT_FILENO, &cause) == OK && cursor_address;
    const char *type = getenv("TERM");

    if (cur_term)
        del_curterm(cur_term);
    if (!usable)
        fprintf(stderr, "snug: TERM='%s' is no terminal that can show a screen; printing lines\n",
                escape(type ? type : "").text);
    return usable;
}

/* A serial line has no size, and keeps that of its type. */
static void follow_size(void)
{
    struct winsize size = {0};

    ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
    if (size.ws_row && size.ws_col && is_term_resized(size.ws_row, size.ws_col))
        resizeterm(size.ws_row, size.ws_col);
}

bool terminal_open(struct error *error)
{
    setlocale(LC_CTYPE, "");
    use_env(false); /* an exported COLUMNS would outlive a resize */
    take_signals();
    screen = newterm(NULL, stdout, stdin);
    if (!screen) {
        return_signals();
        return error_set(error, "cannot set up the terminal");
    }
    cbreak();
    noecho();
    curs_set(0);
    keypad(stdscr, true);
    nodelay(stdscr, true);
    set_escdelay(ESCAPE_DELAY_MS);
    theme_load();
    follow_size();
    return true;
}

void terminal_close(void)
{
    endwin();
    signal(SIGTSTP, SIG_DFL); /* curses' handler would use the screen */
    delscreen(screen);
    return_signals();
    clearerr(stdout); /* a terminal that hung up is no failure to write */
}

bool terminal_wait(int first, int second, double seconds)
{
    struct pollfd waits[] = {{STDIN_FILENO, POLLIN, 0}, {first, POLLIN, 0}, {second, POLLIN, 0}};
    struct timespec timeout = clock_to_timespec((int64_t)(fmax(seconds, 0) * NS_PER_SECOND));

    int ready = ppoll(waits, sizeof waits / sizeof *waits, &timeout, &former_mask);

    if (ready > 0)
        hung_up |= (waits[0].revents & (POLLHUP | POLLERR | POLLNVAL)) != 0;
    if (continued) { /* after SIGSTOP, which curses cannot see, a shell has had the terminal */
        continued = false;
        endwin();
    }
    follow_size();
    return ready != 0;
}

int terminal_key(void)
{
    if (ending || hung_up)
        return KEY_HANG_UP;

    int key = getch();
    if (key == KEY_ENTER || key == '\r')
        return '\n';
    return key == RUBOUT || key == '\b' ? KEY_BACKSPACE : key;
}

void terminal_pass_signal_on(void)
{
    if (ending) {
        signal(ending, SIG_DFL);
        raise(ending);
    }
}
