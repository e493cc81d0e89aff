#include "core/store/assembly.h"

#include "core/store/hash.h"
#include "core/store/list.h"
#include "core/store/zset_packed.h"

enum {
    /* Past this, the memory that a hash's run takes matters more than the time that it saves. */
    GATHERED_BYTES = 64 << 20
};

void assembly_init(struct assembly *assembly, struct store *store)
{
    assembly->run = assembly->seen = (struct buffer){.heap = store->heap};
}

void assembly_free(struct assembly *assembly)
{
    buffer_free(&assembly->run);
    buffer_free(&assembly->seen);
}

static void begin_run(struct assembly *assembly)
{
    assembly->run.end = assembly->run.start;
    if (assembly->type == TYPE_LIST)
        buffer_append(&assembly->run, RUN_EMPTY.data, RUN_EMPTY.length);
}

void assembly_begin(struct assembly *assembly, struct key *key, enum value_type type,
                    size_t expected)
{
    assembly->key = key;
    assembly->type = type;
    assembly->expected = expected;
    assembly->count = 0;
    assembly->packable = true;
    assembly->gathering = type != TYPE_SET;
    begin_run(assembly);
    if (type == TYPE_SET)
        set_builder_open(&assembly->set, key_store(key));
    assembly->result = assembly->run.failed ? ASSEMBLY_NO_MEMORY : ASSEMBLY_OK;
}

/* Keeps the first failure. */
static void require(struct assembly *assembly, bool condition, enum assembly_result otherwise)
{
    if (!condition && assembly->result == ASSEMBLY_OK)
        assembly->result = otherwise;
}

static void require_added(struct assembly *assembly, enum put_result result)
{
    require(assembly, result != PUT_FAILED, ASSEMBLY_NO_MEMORY);
    require(assembly, result != PUT_PRESENT, ASSEMBLY_REPEAT);
}

/* ---- The run ---- */

static void gather_field(struct buffer *run, const struct pair *field)
{
    char *end = buffer_reserve(run, atom_room(field->name) + atom_room(field->value));

    if (end)
        run->end += (size_t)(atom_write(atom_write(end, field->name), field->value) - end);
}

/* Looks at every `stride`th element of a run. The table holds offsets, above 16 bits of hash. */
static void look_for_repeats(struct assembly *assembly, struct bytes run, size_t stride)
{
    size_t mask = SIZE_MAX >> __builtin_clzll(assembly->count + assembly->count / 2);
    uint64_t *seen = (uint64_t *)buffer_reserve(&assembly->seen, (mask + 1) * sizeof *seen);

    require(assembly, seen, ASSEMBLY_NO_MEMORY);
    if (!seen)
        return;
    memset(seen, 0, (mask + 1) * sizeof *seen);
    for (const char *at = run.data; at < run.data + run.len;) {
        struct bytes member = {at, (size_t)(element_skip(at) - at)};
        uint64_t hash = store_hash(key_store(assembly->key), member);
        uint64_t tag = hash >> 48 | 1;

        for (; seen[hash & mask]; hash++)
            if ((uint16_t)seen[hash & mask] == tag &&
                memcmp(run.data + (seen[hash & mask] >> 16), at, member.len) == 0) {
                require(assembly, false, ASSEMBLY_REPEAT);
                return;
            }
        seen[hash & mask] = (uint64_t)(at - run.data) << 16 | tag;
        for (size_t i = 0; i < stride; i++)
            at = element_skip(at);
    }
}

static void store_run(struct assembly *assembly, int64_t deadline)
{
    static const enum kind kinds[TYPE_COUNT] = {[TYPE_LIST] = KIND_LIST_PACKED,
                                                [TYPE_ZSET] = KIND_ZSET_PACKED,
                                                [TYPE_HASH] = KIND_HASH_PACKED};
    struct bytes run = buffer_bytes(&assembly->run);
    size_t count = assembly->count;

    assembly->gathering = false;
    if (!count || assembly->result != ASSEMBLY_OK)
        return;
    if (!assembly->packable) {
        require_added(assembly, members_load(assembly->key, KIND_HASH_LARGE, run, count, deadline));
        return;
    }
    if (assembly->type != TYPE_LIST)
        look_for_repeats(assembly, run, 2);

    char *body =
        key_put(assembly->key, kinds[assembly->type], varint_size(count) + run.len, deadline);
    memcpy(varint_write(body, count), run.data, run.len);
}

/* ---- The types ---- */

/* The first run becomes the list, and each later one a chunk of it. */
static void store_elements(struct assembly *assembly, int64_t deadline)
{
    struct key *key = assembly->key;
    size_t count = assembly->count - list_length(key->entry);
    struct bytes run = buffer_bytes(&assembly->run);

    if (!key->entry)
        store_run(assembly, deadline);
    else if (count && assembly->result == ASSEMBLY_OK)
        require(assembly, list_extend(key, (struct run){run.data, run.len, count}),
                ASSEMBLY_NO_MEMORY);
    begin_run(assembly);
}

static void add_element(struct assembly *assembly, struct bytes element)
{
    struct key *key = assembly->key;

    if (list_gather(key, &assembly->run, assembly->count - list_length(key->entry), element))
        return;
    store_elements(assembly, NO_DEADLINE);
    require(assembly, !assembly->run.failed, ASSEMBLY_NO_MEMORY);
    if (assembly->result == ASSEMBLY_OK && !list_gather(key, &assembly->run, 0, element))
        require(assembly, list_insert(key, assembly->count, element), ASSEMBLY_NO_MEMORY);
}

static bool field_is_packable(const struct assembly *assembly, const struct pair *field)
{
    const struct packing_limits *limits = &key_store(assembly->key)->limits;
    size_t longest = (size_t)limits->hash_max_listpack_value;
    size_t most = (size_t)limits->hash_max_listpack_entries;
    bool integers_fit = longest >= INTEGER_TEXT_SIZE;

    return assembly->expected <= most && assembly->count < most &&
           ((!field->name.text && integers_fit) || atom_length(field->name) <= longest) &&
           ((!field->value.text && integers_fit) || atom_length(field->value) <= longest);
}

/* Whether it joins the run. If not, neither does any that follows. */
static bool field_is_gathered(const struct assembly *assembly, const struct pair *field)
{
    size_t size = atom_room(field->name) + atom_room(field->value);

    return !field->deadline && buffer_length(&assembly->run) + size <= GATHERED_BYTES;
}

static void add_field(struct assembly *assembly, const struct pair *field)
{
    char rooms[2][INTEGER_TEXT_SIZE];

    if (assembly->gathering && field_is_gathered(assembly, field)) {
        assembly->packable = assembly->packable && field_is_packable(assembly, field);
        gather_field(&assembly->run, field);
        return;
    }
    if (assembly->gathering)
        store_run(assembly, NO_DEADLINE);
    require_added(assembly, hash_put(assembly->key, atom_bytes(field->name, rooms[0]),
                                     atom_bytes(field->value, rooms[1]), field->deadline,
                                     assembly->expected));
}

static void count_member(struct assembly *assembly)
{
    assembly->count++;
    require(assembly, !assembly->run.failed && store_has_room(key_store(assembly->key), 0),
            ASSEMBLY_NO_MEMORY);
}

void assembly_add(struct assembly *assembly, const struct pair *pair)
{
    char room[INTEGER_TEXT_SIZE];

    if (assembly->result != ASSEMBLY_OK)
        return;
    if (assembly->type == TYPE_HASH)
        add_field(assembly, pair);
    else if (assembly->type == TYPE_SET)
        set_builder_add(&assembly->set, pair);
    else
        add_element(assembly, atom_bytes(pair->name, room));
    count_member(assembly);
}

static bool item_is_packable(const struct assembly *assembly, struct zset_item item)
{
    size_t count = assembly->expected > assembly->count ? assembly->expected : assembly->count + 1;
    const char *last = buffer_bytes(&assembly->run).data + assembly->last_item;
    char room[INTEGER_TEXT_SIZE];

    return zset_is_small(key_store(assembly->key), count, item.member.len) &&
           (!assembly->count ||
            zset_is_before(zset_packed_read(last, room), &(struct zset_bound){.item = item}));
}

static void draft_item_once(struct assembly *assembly, struct zset_item item)
{
    require(assembly, !draft_place(&assembly->draft, item), ASSEMBLY_REPEAT);
}

static void move_run_to_draft(struct assembly *assembly)
{
    const char *at = buffer_bytes(&assembly->run).data;
    char room[INTEGER_TEXT_SIZE];

    assembly->gathering = false;
    draft_init(&assembly->draft, key_store(assembly->key));
    for (size_t i = 0; i < assembly->count; i++, at = element_skip(element_skip(at)))
        draft_item_once(assembly, zset_packed_read(at, room));
}

void assembly_add_item(struct assembly *assembly, struct zset_item item)
{
    if (assembly->result != ASSEMBLY_OK)
        return;
    if (assembly->gathering && !item_is_packable(assembly, item))
        move_run_to_draft(assembly);
    if (assembly->gathering) {
        char *end = buffer_reserve(&assembly->run, zset_packed_size(item));

        assembly->last_item = buffer_length(&assembly->run);
        if (end)
            assembly->run.end += (size_t)(zset_packed_write(end, item) - end);
    } else {
        draft_item_once(assembly, item);
    }
    count_member(assembly);
}

static void end_set(struct assembly *assembly, int64_t deadline)
{
    require(assembly, !assembly->set.failed, ASSEMBLY_NO_MEMORY);
    if (assembly->count && assembly->result == ASSEMBLY_OK && !set_builder_is_large(&assembly->set))
        look_for_repeats(assembly, buffer_bytes(&assembly->set.run), 1);
    if (assembly->count && assembly->result == ASSEMBLY_OK &&
        !set_builder_store(&assembly->set, assembly->key, deadline))
        assembly->result = assembly->set.repeated ? ASSEMBLY_REPEAT : ASSEMBLY_NO_MEMORY;
    set_builder_close(&assembly->set);
}

static void end_draft(struct assembly *assembly)
{
    struct draft *draft = &assembly->draft;

    require(assembly, !draft->failed, ASSEMBLY_NO_MEMORY);
    if (assembly->result == ASSEMBLY_OK) {
        draft_sort(draft);
        require(assembly, draft_store(draft, assembly->key), ASSEMBLY_NO_MEMORY);
    }
    draft_free(draft);
}

enum assembly_result assembly_end(struct assembly *assembly, int64_t deadline)
{
    if (assembly->type == TYPE_LIST)
        store_elements(assembly, deadline);
    else if (assembly->gathering)
        store_run(assembly, deadline);
    else if (assembly->type == TYPE_SET)
        end_set(assembly, deadline);
    else if (assembly->type == TYPE_ZSET)
        end_draft(assembly);
    if (assembly->key->entry && key_deadline(assembly->key) != deadline)
        key_set_deadline(assembly->key, deadline);
    return assembly->result;
}
