/* The manual's tables of commands, options and findings are made from the code's own rows. This
 * checks that they are current, or with REWRITE_DOCS set makes them so. */
#include <ctype.h>

#include "core/config/option.h"
#include "doctor/rules/rules.h"
#include "tests/unit/rig.h"

static const char marker[] = "<!-- `make docs` writes the rest of this page. -->\n";

static void write_cell(FILE *out, const char *text, bool upper)
{
    for (; *text; text++) {
        if (*text == '|')
            fputs(upper ? " " : "\\|", out);
        else
            fputc(upper ? toupper(*text) : *text, out);
    }
}

static void write_commands(FILE *out, const struct registry *registry)
{
    static const char *const groups[][2] = {
        {"string", "Strings"},    {"bitmap", "Bits"},
        {"hash", "Hashes"},       {"list", "Lists"},
        {"set", "Sets"},          {"sorted-set", "Sorted sets"},
        {"generic", "Keys"},      {"transactions", "Transactions"},
        {"pubsub", "Pub/sub"},    {"connection", "Connections"},
        {"scripting", "Scripts"}, {"server", "The server"},
    };
    size_t seen = 0;

    for (size_t i = 0; i < LENGTH_OF(groups); i++) {
        fprintf(out, "\n## %s\n\n| Command | |\n|---|---|\n", groups[i][1]);
        for (const struct verb *verb = registry->verbs; verb < registry->verbs + registry->count;
             verb++) {
            if (strcmp(verb->group, groups[i][0]) != 0)
                continue;
            seen++;
            if (!verb->row->run || strstr(verb->row->name, "|help"))
                continue;
            fputs("| `", out);
            write_cell(out, verb->row->name, true);
            fputs(*verb->row->syntax ? " " : "", out);
            write_cell(out, verb->row->syntax, false);
            fprintf(out, "` | %s |\n", verb->row->summary);
        }
    }
    assert_int_equal(seen, registry->count);
}

static void write_options(FILE *out, const struct registry *registry)
{
    (void)registry;
    fputs("\n| Option | Default | |\n|---|---|---|\n", out);
    for (const struct option *option = options; option->name; option++) {
        fprintf(out, "| `%s`%s | `%s` | %s", option->name, option->fixed ? " †" : "",
                *option->initial ? option->initial : "\"\"", option->help);
        for (size_t i = 0; option->choices && option->choices[i]; i++)
            fprintf(out, "%s`%s`%s", i ? ", " : " One of ", option->choices[i],
                    option->choices[i + 1] ? "" : ".");
        fputs(" |\n", out);
    }
}

static void write_rules(FILE *out, const char *title, const struct rule *const families[])
{
    fprintf(out, "\n## %s\n\n| Finding | Means | A warning, or worse, when |\n|---|---|---|\n",
            title);
    for (; *families; families++)
        for (const struct rule *rule = *families; rule->id; rule++)
            fprintf(out, "| `%s` | %s | %s |\n", rule->id, rule->trouble,
                    rule->test ? rule->test : "Never: it is information.");
}

static void write_findings(FILE *out, const struct registry *registry)
{
    (void)registry;
    write_rules(out, "Findings", rule_families);
    write_rules(out, "Findings of `--migrate`",
                (const struct rule *const[]){migration_rules, NULL});
}

static void check_page(struct rig *rig, const char *path,
                       void (*write)(FILE *out, const struct registry *registry))
{
    static char page[1 << 16];
    static char made[1 << 16];
    FILE *file = fopen(path, "r");

    assert_non_null(file);
    page[fread(page, 1, sizeof page - 1, file)] = '\0';
    fclose(file);

    const char *tables = strstr(page, marker);
    assert_non_null(tables);

    bool rewriting = getenv("REWRITE_DOCS");
    FILE *out = rewriting ? fopen(path, "w") : fmemopen(made, sizeof made, "w");
    assert_non_null(out);
    fprintf(out, "%.*s%s", (int)(tables - page), page, marker);
    write(out, &rig->server.commands);
    fclose(out);
    if (!rewriting && strcmp(page, made) != 0)
        fail_msg("%s is out of date: run make docs", path);
}

static void the_manual_lists_every_command(void **state)
{
    check_page(*state, "docs/commands.md", write_commands);
}

static void the_manual_lists_every_option(void **state)
{
    check_page(*state, "docs/configuration.md", write_options);
}

static void the_manual_explains_every_finding(void **state)
{
    check_page(*state, "docs/doctor.md", write_findings);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RIG_TEST(the_manual_lists_every_command),
        RIG_TEST(the_manual_lists_every_option),
        RIG_TEST(the_manual_explains_every_finding),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
