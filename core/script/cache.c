#include "core/script/cache.h"

#include <ctype.h>
#include <sha1.h>

static struct bytes sha_of(const void *script)
{
    return (struct bytes){((const struct script *)script)->sha, SHA_DIGITS};
}

static size_t size_of(const struct script_cache *cache, const struct script *script)
{
    return heap_class_size(cache->store->heap, sizeof *script + script->length);
}

void script_digest(struct bytes source, char sha[static SHA_DIGITS])
{
    char text[SHA1_DIGEST_STRING_LENGTH];

    memcpy(sha, SHA1Data((const uint8_t *)source.data, source.len, text), SHA_DIGITS);
}

void script_cache_init(struct script_cache *cache, struct store *store)
{
    static const struct table_type type = {.name_of = sha_of, .pinned = true};

    *cache = (struct script_cache){.store = store, .by_sha.type = &type};
    TAILQ_INIT(&cache->transient);
}

static void dispose(struct store *store, void *item)
{
    struct script *script = item;

    heap_free_pinned(store->heap, script, sizeof *script + script->length);
}

void script_cache_clear(struct script_cache *cache)
{
    table_clear(&cache->by_sha, cache->store, dispose);
    script_cache_init(cache, cache->store);
}

static struct script *find_exactly(const struct script_cache *cache, struct bytes sha)
{
    slot_t *slot = table_find(&cache->by_sha, store_hash(cache->store, sha), sha);

    return slot ? slot_item(*slot) : NULL;
}

struct script *script_cache_find(const struct script_cache *cache, struct bytes sha)
{
    char lower[SHA_DIGITS];

    if (sha.len != SHA_DIGITS || !cache->by_sha.count)
        return NULL;

    struct script *script = find_exactly(cache, sha);
    if (script)
        return script;
    for (size_t i = 0; i < SHA_DIGITS; i++)
        lower[i] = (char)tolower((unsigned char)sha.data[i]);
    return find_exactly(cache, (struct bytes){lower, SHA_DIGITS});
}

static void enlist(struct script_cache *cache, struct script *script)
{
    TAILQ_INSERT_TAIL(&cache->transient, script, link);
    cache->transient_count++;
}

static void delist(struct script_cache *cache, struct script *script)
{
    TAILQ_REMOVE(&cache->transient, script, link);
    cache->transient_count--;
}

struct script *script_cache_add(struct script_cache *cache, const char sha[static SHA_DIGITS],
                                struct bytes source)
{
    struct script *script = heap_alloc_pinned(cache->store->heap, sizeof *script + source.len);

    if (!script)
        return NULL;
    *script = (struct script){.length = source.len};
    memcpy(script->sha, sha, SHA_DIGITS);
    memcpy(script->source, source.data, source.len);
    table_insert(&cache->by_sha, cache->store, store_hash(cache->store, sha_of(script)), script);
    cache->bytes += size_of(cache, script);
    enlist(cache, script);
    return script;
}

void script_cache_keep(struct script_cache *cache, struct script *script)
{
    if (!script->kept) {
        delist(cache, script);
        cache->kept_bytes += size_of(cache, script);
    }
    script->kept = true;
}

void script_cache_touch(struct script_cache *cache, struct script *script)
{
    if (!script->kept) {
        delist(cache, script);
        enlist(cache, script);
    }
}

void script_cache_remove(struct script_cache *cache, struct script *script)
{
    uint64_t hash = store_hash(cache->store, sha_of(script));

    table_remove(&cache->by_sha, cache->store, hash,
                 table_find(&cache->by_sha, hash, sha_of(script)));
    delist(cache, script);
    cache->bytes -= size_of(cache, script);
    dispose(cache->store, script);
}

struct script *script_cache_surplus(const struct script_cache *cache, size_t limit)
{
    bool crowded = cache->transient_count > TRANSIENT_LIMIT ||
                   (cache->transient_count > 1 && cache->bytes > limit);

    return crowded ? TAILQ_FIRST(&cache->transient) : NULL;
}
