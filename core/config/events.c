#include "core/config/events.h"

/* In the order of their bits. */
static const char letters[] = "g$lshzxetdnKEm";

enum {
    LETTER_COUNT = sizeof letters - 1,
    USUAL_EVENTS = EVENT_NEW - 1, /* what 'A' stands for */
};

_Static_assert(EVENT_MISS == 1 << (LETTER_COUNT - 1), "each class has a letter");

const char *events_parse(void *field, struct bytes text)
{
    unsigned *events = field;

    *events = 0;
    for (size_t i = 0; i < text.len; i++) {
        const char *letter = memchr(letters, text.data[i], LETTER_COUNT);

        if (!letter && text.data[i] != 'A')
            return "Invalid event class character. Use 'Ag$lshzxeKEtmdn'.";
        *events |= letter ? 1U << (letter - letters) : USUAL_EVENTS;
    }
    return NULL;
}

void events_show(const void *field, struct buffer *out)
{
    unsigned events = *(const unsigned *)field;

    if ((events & USUAL_EVENTS) == USUAL_EVENTS) {
        buffer_append(out, "A", 1);
        events -= USUAL_EVENTS;
    }
    for (size_t i = 0; i < LETTER_COUNT; i++)
        if (events & 1U << i)
            buffer_append(out, &letters[i], 1);
}
