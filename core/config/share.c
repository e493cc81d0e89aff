#include "core/config/share.h"

#include <inttypes.h>

#include "core/base/number.h"

const char *share_parse(void *field, struct bytes text)
{
    struct share *share = field;

    if (bytes_is(text, "auto")) {
        share->kind = SHARE_AUTOMATIC;
        return NULL;
    }
    if (number_parse_size(text, &share->amount)) {
        share->kind = SHARE_BYTES;
        return NULL;
    }
    share->kind = SHARE_PERCENT;
    if (!text.len || text.data[text.len - 1] != '%' ||
        !number_parse((struct bytes){text.data, text.len - 1}, &share->amount) || share->amount < 0)
        return "argument must be a memory or percent value";
    return share->amount > 100 ? "percentage argument must be less or equal to 100" : NULL;
}

void share_show(const void *field, struct buffer *out)
{
    const struct share *share = field;

    if (share->kind == SHARE_AUTOMATIC)
        buffer_printf(out, "auto");
    else
        buffer_printf(out, "%" PRId64 "%s", share->amount, share->kind == SHARE_PERCENT ? "%" : "");
}
