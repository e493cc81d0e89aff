/* The snug-server of `make dist`: runs the real one with the libraries in lib/, beside this file.
 *
 * Debian has no static liblzf or ISA-L, a program's loader cannot be named by a relative path, and
 * a container may have no shell. The loader is lib/snug-server, so that the process has that name.
 */
#include <err.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    char *self = realpath((const char *)getauxval(AT_EXECFN), NULL);
    char *lib, *loader, *program;

    if (!self || asprintf(&lib, "%s/lib", dirname(self)) < 0 ||
        asprintf(&loader, "%s/snug-server", lib) < 0 || asprintf(&program, "%s/server", lib) < 0)
        err(EXIT_FAILURE, "cannot find its own folder");

    char *ours[] = {loader, "--library-path", lib, program};
    size_t theirs = (size_t)argc * sizeof *argv; /* less the name, plus the NULL */
    char **arguments = malloc(sizeof ours + theirs);

    if (arguments) {
        memcpy(mempcpy(arguments, ours, sizeof ours), argv + 1, theirs);
        execv(loader, arguments);
    }
    err(EXIT_FAILURE, "cannot run %s", loader);
}
