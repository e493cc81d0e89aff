/* The subcommands of `snug`. Each gets its own name as argv[0], and returns the exit status. */
#pragma once

/* In order of gravity. */
enum status {
    STATUS_PASSED,
    STATUS_FAILED,
    STATUS_COULD_NOT_RUN,
    STATUS_UNKNOWN, /* the doctor's, whose others are severities, as monitoring plugins have it */
};

enum status demo_main(int argc, char **argv);
enum status doctor_main(int argc, char **argv);
enum status run_main(int argc, char **argv);
enum status top_main(int argc, char **argv);
enum status trace_main(int argc, char **argv);
