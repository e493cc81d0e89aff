/* Conditions on what a string holds: IFEQ and IFNE on its bytes, IFDEQ and IFDNE on their hash. */
#pragma once

#include "core/commands/call.h"

/* Zeroed, it is no condition. */
struct string_condition {
    const struct bytes *operand;
    bool negated;
    bool by_digest;
};

/* Recognises the two arguments at `option`. */
bool string_condition_parse(const struct bytes *option, struct string_condition *condition);

/* False, with an error replied, if the key is no string or the digest is malformed. An absent key
 * equals nothing. */
bool string_condition_test(struct call *call, const struct string_condition *condition,
                           const struct key *key, bool *holds);
