#include "core/commands/hash_request.h"

#include "core/base/number.h"
#include "core/store/field_deadline.h"

static bool fail_unknown(struct call *call, struct bytes word)
{
    reply_error(call->reply, "ERR unknown argument: %.*s", BYTES_SHOWN(word));
    return false;
}

static bool parse_deadline(struct call *call, struct bytes argument, struct time_form form,
                           struct hash_request *request)
{
    int64_t time;

    if (number_parse(argument, &time) && time < 0)
        return call_fail(call, "ERR invalid expire time, must be >= 0");
    request->change = DEADLINE_GIVEN;
    return deadline_parse(call, argument, form, 0, &request->deadline) &&
           (request->deadline <= FIELD_DEADLINE_MAX || deadline_fail(call));
}

bool hash_request_of_fields(struct call *call, struct hash_request *request)
{
    int64_t count;

    if (!bytes_is(call->argv[2], "fields"))
        return call_fail(call,
                         "ERR Mandatory argument FIELDS is missing or not at the right position");
    if (!call_integer_in(call, call->argv[3], 1, INT64_MAX,
                         "ERR Number of fields must be a positive integer", &count))
        return false;
    request->fields = call->argv + 4;
    request->count = call->argc - 4;
    return (size_t)count == request->count ||
           call_fail(call, "ERR The `numfields` parameter must match the number of arguments");
}

/* ---- Options come before or after the fields. These move `*at` to the last argument used. ---- */

static bool is_first_list(struct call *call, const struct hash_request *request)
{
    return !request->fields || call_fail(call, "ERR FIELDS keyword specified multiple times");
}

static bool has_list(struct call *call, const struct hash_request *request)
{
    return request->fields || call_fail(call, "ERR missing FIELDS argument");
}

/* `step` is the number of arguments to a field. */
static bool parse_list(struct call *call, size_t *at, size_t step, const char *bad_count,
                       struct hash_request *request)
{
    int64_t count;

    if (++*at == call->argc)
        return call_fail_arity(call);
    if (!call_integer_in(call, call->argv[*at], 1, INT32_MAX, bad_count, &count))
        return false;
    request->fields = call->argv + *at + 1;
    request->count = (size_t)count;
    *at += request->count * step;
    return *at < call->argc || call_fail(call, "ERR wrong number of arguments");
}

bool hash_request_of_hexpire(struct call *call, struct time_form form, struct hash_request *request)
{
    if (!parse_deadline(call, call->argv[2], form, request))
        return false;
    for (size_t i = 3; i < call->argc; i++) {
        unsigned condition = deadline_condition(call->argv[i]);

        request->conditions |= condition;
        if (condition)
            continue;
        if (!bytes_is(call->argv[i], "fields"))
            return fail_unknown(call, call->argv[i]);
        if (!is_first_list(call, request))
            return false;
        if (i + 2 >= call->argc)
            return call_fail(call, "ERR FIELDS requires at least numfields and one field argument");
        if (!parse_list(call, &i, 1, "ERR Parameter `numFields` should be greater than 0", request))
            return false;
    }
    /* Valkey takes XX together with GT or LT, and passes them on. */
    return has_list(call, request) &&
           (!(request->conditions & (request->conditions - 1)) || call->server->expiry.applying ||
            call_fail(call, "ERR Multiple condition flags specified"));
}

/* Takes any argument that HGETEX and HSETEX both have, or the word that stands in for a time. */
static bool parse_option(struct call *call, size_t *at, bool sets, struct hash_request *request)
{
    const char *instead = sets ? "KEEPTTL" : "PERSIST";
    struct bytes word = call->argv[*at];
    struct time_form form;

    if (bytes_is(word, "fields"))
        return is_first_list(call, request) &&
               parse_list(call, at, sets ? 2 : 1, "ERR invalid number of fields", request);

    bool has_time = deadline_option(word, &form);
    if (!has_time && !bytes_is(word, sets ? "keepttl" : "persist"))
        return fail_unknown(call, word);
    if (request->change != DEADLINE_UNSAID) {
        reply_error(call->reply,
                    "ERR Only one of EX, PX, EXAT, PXAT or %s arguments can be specified", instead);
        return false;
    }
    if (!has_time) {
        request->change = sets ? DEADLINE_KEPT : DEADLINE_REMOVED;
        return true;
    }
    if (++*at == call->argc)
        return call_fail(call, "ERR missing expire time");
    return parse_deadline(call, call->argv[*at], form, request);
}

bool hash_request_of_hgetex(struct call *call, struct hash_request *request)
{
    for (size_t i = 2; i < call->argc; i++)
        if (!parse_option(call, &i, false, request))
            return false;
    return has_list(call, request);
}

/* Valkey has conditions on the key too. In its stream they are known to have held. */
static bool is_settled(const struct call *call, struct bytes word)
{
    return call->server->expiry.applying && (bytes_is(word, "nx") || bytes_is(word, "xx"));
}

bool hash_request_of_hsetex(struct call *call, struct hash_request *request)
{
    for (size_t i = 2; i < call->argc; i++) {
        bool if_absent = bytes_is(call->argv[i], "fnx");

        if (if_absent || bytes_is(call->argv[i], "fxx")) {
            if (request->if_all_absent || request->if_all_present)
                return call_fail(call, "ERR Only one of FXX or FNX arguments can be specified");
            request->if_all_absent = if_absent;
            request->if_all_present = !if_absent;
        } else if (!is_settled(call, call->argv[i]) && !parse_option(call, &i, true, request)) {
            return false;
        }
    }
    return has_list(call, request);
}
