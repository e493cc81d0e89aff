#include "tests/support/logged.h"

#include <string.h>

static const char *const *joined(const char *const first[], const char *const second[])
{
    size_t counts[2] = {0};
    while (first[counts[0]])
        counts[0]++;
    while (second && second[counts[1]])
        counts[1]++;
    const char **all = test_alloc((counts[0] + counts[1] + 1) * sizeof *all);
    for (size_t i = 0; i < counts[0] + counts[1]; i++)
        all[i] = i < counts[0] ? first[i] : second[i - counts[0]];
    return all;
}

struct server *logged_start(enum server_kind kind, const char *folder, const char *const options[])
{
    struct server *server =
        server_start(kind, joined(ARGV("--dir", folder, "--appendonly", "yes"), options));
    struct client *client = client_connect(server);
    wait_until(info_integer(client, "loading") == 0);
    client_close(client);
    return server;
}

const char *logged_refusal(const char *folder, const char *const options[])
{
    const char *port = test_format("%d", reserve_port());
    struct process *process =
        process_run(joined(ARGV(server_program(SNUG), "--bind", "127.0.0.1", "--port", port,
                                "--dir", folder, "--appendonly", "yes"),
                           options));
    assert_int_equal(process_wait(process), 1);
    return process_stdout(process);
}

static bool is_rewriting(struct client *client)
{
    const char *info = client_call(client, "INFO persistence")->text;
    return !strstr(info, "aof_rewrite_in_progress:0") || !strstr(info, "aof_rewrite_scheduled:0");
}

void await_rewrite(struct client *client)
{
    wait_until(!is_rewriting(client));
}

const char *shell_in(const char *folder, const char *script)
{
    struct process *shell =
        process_start(ARGV("bash", "-ec", script), (struct process_options){.folder = folder});
    assert_int_equal(process_wait(shell), 0);
    return process_stdout(shell);
}
