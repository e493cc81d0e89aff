/* Patterns and sums from facts about keys. */
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "doctor/shape.h"
#include "doctor/tally.h"

#define NOW INT64_C(1800000000000)

static struct survey survey;

/* In a template, <d>, <x>, <l>, <t> and <b> are each 12 random digits, hex digits, letters,
 * base64url characters or bytes. */
static size_t expand(char *name, const char *form)
{
    static const char base64[] = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ-_";
    char *out = name;

    for (; *form; form += *form == '<' ? 3 : 1) {
        if (*form != '<')
            *out++ = *form;
        for (int i = 0; *form == '<' && i < 12; i++) {
            long n = random(), radix = form[1] == 'd' ? 10 : form[1] == 'x' ? 16 : 64;
            *out++ = (char)(form[1] == 'b' ? n : base64[form[1] == 'l' ? 10 + n % 26 : n % radix]);
        }
    }
    return (size_t)(out - name);
}

static void add(struct tally *tally, const char *form, struct key_facts key)
{
    char name[256];

    key.name = name;
    key.name_length = expand(name, form);
    key.type = "string";
    key.weight = 1;
    tally_add(tally, &key);
}

static void finish(struct tally *tally, double scale)
{
    tally_finish(tally, scale, &survey);
    tally_free(tally);
}

static double keys_of(const char *pattern)
{
    for (size_t i = 0; i < survey.pattern_count; i++)
        if (strcmp(survey.patterns[i].name, pattern) == 0)
            return survey.patterns[i].keys;
    return 0;
}

static void generated_parts_become_stars(void **state __attribute__((unused)))
{
    static const char *const cases[][2] = {
        {"user:42:cart", "user:*:cart"},
        {"session:abcdefab-cdef-abcd-efab-cdefabcdefab", "session:*"},
        {"job_550e8400-e29b-41d4-a716-446655440000_lock", "job_*_lock"},
        {"blob/da39a3ee5e6b4b0d3255bfef95601890afd80709", "blob/*"},
        {"t|Zk3-_q9XbT/w+Lm0Ae7R==|meta", "t|*|meta"},
        {"login:ann.lee+x@example.co.uk:count", "login:*:count"},
        {"stats.2027-01-02.views", "stats.*.views"},
        {"rate#10.0.0.1", "rate#*"},
        {"{user1000}.following", "{user*}.following"},
        {"api:v2:i18n:oauth2:24h:7", "api:v2:i18n:oauth2:24h:*"},
        {"getUserById:7", "getUserById:*"},
        {"user9f8e7d6c5b4a", "user*"},
        {"img:ab\x01\xff:x", "img:*"},
        {"caf\xc3\xa9:1", "caf\xc3\xa9:*"},
        {"leaderboard", "leaderboard"},
        {"", ""},
    };
    char shape[SHAPE_SIZE];

    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        shape_of(shape, cases[i][0], strlen(cases[i][0]));
        assert_string_equal(shape, cases[i][1]);
    }
}

static void mixed_patterns_keep_nearly_all_their_keys(void **state __attribute__((unused)))
{
    static const char *const cases[][2] = {
        {"user:<l>:cart", "user:*:cart"}, {"user:<l>:inbox:<d>", "user:*:inbox:*"},
        {"sess:<t><t>", "sess:*"},        {"short:<t>", "short:*"},
        {"hash:<x>", "hash:*"},           {"raw:<b>", "raw:*"},
        {"svc1:<d>", "svc1:*"},           {"svc2:<d>", "svc2:*"},
        {"name-<l>.<l>", "name-*"},       {"<l>", "*"},
    };
    const size_t count = sizeof cases / sizeof *cases;

    for (size_t each = 100; each <= 10000; each *= 100) {
        struct tally *tally = tally_new(NOW, each * count);
        for (size_t i = 0; i < each * count; i++)
            add(tally, cases[i % count][0], (struct key_facts){.bytes = 100});
        finish(tally, 1);
        for (size_t i = 0; i < count; i++)
            assert_in_range(keys_of(cases[i][1]), each * 92 / 100, each * 105 / 100);
    }
}

static void numbered_words_join_their_pattern(void **state __attribute__((unused)))
{
    struct tally *tally = tally_new(NOW, 500);
    char name[32];

    for (int i = 0; i < 500; i++) {
        snprintf(name, sizeof name, "key%d", i);
        add(tally, name, (struct key_facts){.bytes = 1});
    }
    finish(tally, 1);
    assert_int_equal(keys_of("key*"), 500);
}

static void no_byte_is_lost_among_countless_patterns(void **state __attribute__((unused)))
{
    struct tally *tally = tally_new(NOW, 1000);
    char name[700];
    struct key_facts key = {.name = name, .type = "set", .weight = 1, .bytes = 8};
    double bytes = 0;

    for (int i = 0; i < 20000; i++) {
        key.name_length = (size_t)random() % sizeof name;
        for (size_t j = 0; j < key.name_length; j++)
            name[j] = "aZ7::-*/\xc3\xa9"[random() % (i % 2 ? 8 : 10)];
        tally_add(tally, &key);
    }
    finish(tally, 2);
    for (size_t i = 0; i < survey.pattern_count; i++)
        bytes += survey.patterns[i].bytes;
    assert_int_equal(bytes, 20000 * 8 * 2);
    assert_string_equal(survey.patterns[survey.pattern_count - 1].name, "(other)");
}

static void a_spike_stands_out_from_scattered_deadlines(void **state __attribute__((unused)))
{
    struct tally *tally = tally_new(NOW, 50000);

    for (int i = 0; i < 50000; i++) {
        int64_t in = i % 10 ? 1000 * (3601 + random() % 2000000) : 300500;
        add(tally, i % 10 ? "page:<d>" : "promo:<l>",
            (struct key_facts){.bytes = 10, .expires = true, .deadline_ms = NOW + in});
    }
    finish(tally, 10);
    assert_in_range(survey.spike_keys, 49900, 50000);
    assert_int_equal(survey.spike_in_seconds, 300);
    assert_string_equal(survey.spike_pattern, "promo:*");
    assert_int_equal(survey.horizon_bytes[1], 500000);
    assert_int_equal(survey.expiring_bytes, survey.bytes);
    assert_true(survey.spike_sharpness > 0.99);
}

static void a_load_with_one_ttl_makes_a_blunt_spike(void **state __attribute__((unused)))
{
    struct tally *tally = tally_new(NOW, 5000);

    for (int i = 0; i < 5000; i++)
        add(tally, "page:<d>",
            (struct key_facts){.bytes = 10, .expires = true, .deadline_ms = NOW + 300000 + i});
    finish(tally, 1);
    assert_int_equal(survey.spike_keys, 1000);
    assert_int_equal(survey.spike_sharpness * 1000, 100);
}

static void the_biggest_keys_are_listed_once_and_escaped(void **state __attribute__((unused)))
{
    struct tally *tally = tally_new(NOW, 100);

    for (int i = 1; i <= 100; i++)
        add(tally, i % 50 ? "k:<d>" : "big\x1b", (struct key_facts){.bytes = i % 50 ? i : 999});
    finish(tally, 5);
    assert_int_equal(survey.big_key_count, SURVEY_BIG_KEYS);
    assert_string_equal(survey.big_keys[0].name, "big\\x1b");
    assert_int_equal(survey.big_keys[0].bytes, 999);
    assert_int_equal(survey.big_keys[1].bytes, 99);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(generated_parts_become_stars),
        cmocka_unit_test(mixed_patterns_keep_nearly_all_their_keys),
        cmocka_unit_test(numbered_words_join_their_pattern),
        cmocka_unit_test(no_byte_is_lost_among_countless_patterns),
        cmocka_unit_test(a_spike_stands_out_from_scattered_deadlines),
        cmocka_unit_test(a_load_with_one_ttl_makes_a_blunt_spike),
        cmocka_unit_test(the_biggest_keys_are_listed_once_and_escaped),
    };

    srandom(1);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
