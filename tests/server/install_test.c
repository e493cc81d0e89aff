/* What `make install` leaves in a temporary DESTDIR, used from there. */
#include <stdlib.h>
#include <string.h>

#include "tests/support/server.h"

#define PREFIX "/opt/my-snug"

/* Runs a bash script in the installation's prefix, and returns what it printed. */
static const char *shell(const char *root, const char *script)
{
    const char *setup = "export PATH=$PWD/bin:$PATH LD_LIBRARY_PATH=$PWD/lib LC_ALL=C "
                        "PKG_CONFIG_PATH=$PWD/lib/pkgconfig PKG_CONFIG_SYSROOT_DIR=$0";
    struct process *bash =
        process_start(ARGV("bash", "-ec", test_format("%s\n%s", setup, script), root),
                      (struct process_options){.folder = test_format("%s" PREFIX, root)});

    assert_int_equal(process_wait(bash), 0);
    assert_string_equal(process_stderr(bash), "");
    return process_stdout(bash);
}

/* `make test` has built everything, with flags that this make does not know. */
static void make(const char *goal, const char *root)
{
    struct process *process =
        process_run(ARGV("env", "-u", "MAKEFLAGS", "make", "-C", source_path("."), "--old-file=all",
                         goal, test_format("BUILD=%s", build_path(".")), ("PREFIX=" PREFIX),
                         test_format("DESTDIR=%s", root)));

    assert_int_equal(process_wait(process), 0);
}

static const char *install(void)
{
    const char *root = test_format("%s/with space", test_folder());

    make("install", root);
    return root;
}

static void check_example(const char *libraries)
{
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
    test_skip("a sanitizer's memory hides the RSS of the example");
#endif
    const char *root = test_folder(); /* pkg-config's output cannot carry a space through $() */

    make("install", root);

    const char *said =
        shell(root, test_format("cc -O2 -Wall -Wextra share/doc/snug/examples/notes.c "
                                "$(pkg-config --cflags snugdefrag) %s -o notes\n"
                                "./notes",
                                libraries));
    assert_contains(said, "Every note is intact");

    long thinned = strtol(strstr(strstr(said, "thinned"), "RSS") + 3, NULL, 10);
    long defragmented = strtol(strstr(strstr(said, "defragmented"), "RSS") + 3, NULL, 10);
    assert_in_range(defragmented, 1, thinned / 3);
}

static void the_example_gives_memory_back_with_the_shared_library(void **state)
{
    (void)state;
    check_example("$(pkg-config --libs snugdefrag)");
}

static void the_example_gives_memory_back_with_the_static_library(void **state)
{
    (void)state;
    check_example("-static $(pkg-config --static --libs snugdefrag)");
}

static void the_libraries_export_what_the_header_declares(void **state)
{
    (void)state;
    const char *root = install();
    const char *declared =
        shell(root, "grep -oP '^(?!typedef)\\w.*?\\Ksnug_\\w+(?=\\()' include/snugdefrag.h | sort");

    assert_contains(declared, "snug_tick\n");
    assert_string_equal(shell(root, "nm -Dj --defined-only lib/libsnugdefrag.so.0"), declared);
    assert_string_equal(shell(root, "nm -gj --defined-only lib/libsnugdefrag.a | grep ^[a-z]"),
                        declared);
}

static void every_option_is_in_its_man_page(void **state)
{
    (void)state;
    const char *missing = shell(
        install(), "for page in server $(snug --help | awk '/^  [a-z]/ { print $1 }'); do\n"
                   "  [[ $page == server ]] && program=snug-server || program=\"snug $page\"\n"
                   "  options=$($program --help | grep -oP '^  \\K-\\S+')\n"
                   "  for option in $options; do\n"
                   "    grep -qF \"${option//-/\\\\-}\\\\fR\" share/man/man1/snug-$page.1 ||\n"
                   "      echo $page $option\n"
                   "  done\n"
                   "done");

    assert_string_equal(missing, "");
}

static void bash_completes_commands_options_and_values(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"snug doc", "doctor\n"},
        {"snug top --repl", "--replay\n"},
        {"snug top --replay --", "\n"},
        {"snug run random-d", "random-deletes\n"},
        {"snug-server --maxmemory-p", "--maxmemory-policy\n"},
        {"snug-server --appendfsync e", "everysec\n"},
        {"snug-server --appendonly y", "yes\n"},
    };
    const char *root = install();

    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_string_equal(
            shell(root, test_format("set -- %s; set +e; . share/bash-completion/completions/$1\n"
                                    "COMP_WORDS=(\"$@\") COMP_CWORD=$(($# - 1))\n"
                                    "_${1/-/_} $1 \"${@: -1}\" \"${@: -2:1}\"\n"
                                    "echo \"${COMPREPLY[*]}\"",
                                    cases[i][0])),
            cases[i][1]);
}

static void the_installed_demo_finds_its_server(void **state)
{
    (void)state;
    assert_contains(shell(install(), "PATH=/nowhere bin/snug demo --scale 0.1"), "verdict after");
}

static void the_service_binds_to_loopback_with_every_example_setting(void **state)
{
    (void)state;
    const char *root = install();
    const char *file = test_format("%s" PREFIX "/snug.conf", root);

    shell(root, "sed -E 's/^# ([a-z-]+ [^ ]+)$/\\1/; /^(dir|requirepass) /d' "
                "share/doc/snug/examples/snug.conf >snug.conf");

    const char *port = test_format("%d", reserve_port());
    struct process *server = process_start(ARGV(build_path("bin/snug-server"), file, "--port", port,
                                                "--unixsocket", "", "--dir", root),
                                           (struct process_options){0});
    wait_until(strstr(process_stdout(server), "Ready"));
    assert_contains(shell(root, test_format("exec 3<>/dev/tcp/127.0.0.1/%s\n"
                                            "printf 'CONFIG GET bind\\nQUIT\\n' >&3\n"
                                            "cat <&3",
                                            port)),
                    "\n127.0.0.1 -::1\r");
}

static void uninstalling_leaves_only_what_others_put_there(void **state)
{
    (void)state;
    const char *root = install();

    shell(root, "touch bin/other share/man/man1/other.1");
    make("uninstall", root);
    assert_string_equal(shell(root, "find . ! -type d | sort"),
                        "./bin/other\n./share/man/man1/other.1\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(the_example_gives_memory_back_with_the_shared_library),
        TEST(the_example_gives_memory_back_with_the_static_library),
        TEST(the_libraries_export_what_the_header_declares),
        TEST(every_option_is_in_its_man_page),
        TEST(bash_completes_commands_options_and_values),
        TEST(the_installed_demo_finds_its_server),
        TEST(the_service_binds_to_loopback_with_every_example_setting),
        TEST(uninstalling_leaves_only_what_others_put_there),
    };

    return RUN_TESTS(tests);
}
