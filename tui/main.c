/* The `snug` command: finds the subcommand, and hands over. */
#include <signal.h>
#include <stdio.h>
#include <string.h>

#include "doctor/escape.h"
#include "tui/subcommand.h"

static const struct subcommand {
    const char *name;
    enum status (*main)(int argc, char **argv);
    const char *summary;
} subcommands[] = {
    {"top", top_main, "Watch a server's memory, live"},
    {"doctor", doctor_main, "Account for a server's memory, and name what is wrong"},
    {"trace", trace_main, "Show what the kernel does to a local server's memory"},
    {"run", run_main, "Run a scripted workload on one server, or on several side by side"},
    {"demo", demo_main, "Watch a private server fragment and heal"},
    {0},
};

static void print_help(FILE *out)
{
    fputs("Usage: snug COMMAND [OPTION]...\n"
          "       snug --help | --version\n\n"
          "Commands:\n",
          out);
    for (const struct subcommand *row = subcommands; row->name; row++)
        fprintf(out, "  %-8s %s\n", row->name, row->summary);
    fputs("\n'snug COMMAND --help' lists a command's options.\n", out);
}

static enum status dispatch(int argc, char **argv)
{
    if (argc < 2) {
        print_help(stderr);
        return STATUS_COULD_NOT_RUN;
    }
    if (strcmp(argv[1], "--help") == 0) {
        print_help(stdout);
        return STATUS_PASSED;
    }
    if (strcmp(argv[1], "--version") == 0) {
        puts("snug " SNUG_VERSION);
        return STATUS_PASSED;
    }
    for (const struct subcommand *row = subcommands; row->name; row++)
        if (strcmp(argv[1], row->name) == 0)
            return row->main(argc - 1, argv + 1);

    fprintf(stderr, "snug: unknown command '%s'; see 'snug --help'\n", escape(argv[1]).text);
    return STATUS_COULD_NOT_RUN;
}

int main(int argc, char **argv)
{
    signal(SIGPIPE, SIG_IGN); /* a server that hangs up is an error to explain */
    setvbuf(stdout, NULL, _IOLBF, 0);

    enum status status = dispatch(argc, argv);
    if (fflush(stdout) != 0 || ferror(stdout)) {
        fputs("snug: cannot write to standard output\n", stderr);
        /* To a monitor, the doctor's 2 would mean a critical server. */
        return argc > 1 && strcmp(argv[1], "doctor") == 0 ? STATUS_UNKNOWN : STATUS_COULD_NOT_RUN;
    }
    return (int)status;
}
