/* Linked into the static snug of `make dist`: stands in for what a container may lack. */
#include <curses.h>
#include <nss.h>
#include <stdlib.h>
#include <string.h>
#include <term.h>
#include <unistd.h>

/* Names, and their descriptions in the form that $TERMINFO takes. Ends with NULLs. */
extern const char *const terminals[][2];

static bool terminal_is_described(void)
{
    int cause;
    bool described = setupterm(NULL, STDOUT_FILENO, &cause) == OK;

    if (cur_term)
        del_curterm(cur_term);
    return described;
}

/* An unknown terminal is taken for the first, which nearly all of them imitate. */
static void describe_terminal(void)
{
    const char *type = getenv("TERM");
    size_t chosen = 0;

    for (size_t i = 1; type && terminals[i][0]; i++)
        if (strcmp(type, terminals[i][0]) == 0)
            chosen = i;
    setenv("TERM", terminals[chosen][0], true);
    setenv("TERMINFO", terminals[chosen][1], true);
}

/* OpenSSL knows only where Debian keeps them. */
static void find_authorities(void)
{
    static const char *const bundles[] = {"/etc/ssl/certs/ca-certificates.crt",
                                          "/etc/pki/tls/certs/ca-bundle.crt"};

    for (size_t i = 0; i < sizeof bundles / sizeof *bundles; i++)
        if (access(bundles[i], R_OK) == 0)
            setenv("SSL_CERT_FILE", bundles[i], false);
}

__attribute__((constructor)) static void stand_alone(void)
{
    /* These two are inside libc. Any other would be loaded from the host, whose libc is another. */
    __nss_configure_lookup("hosts", "files dns");
    find_authorities();
    if (isatty(STDOUT_FILENO) && !terminal_is_described())
        describe_terminal();
}
