/* Keeps a million notes, deletes most, and has libsnugdefrag give the memory back.
 *
 *     cc notes.c $(pkg-config --cflags --libs snugdefrag) -o notes && ./notes */
#include <snugdefrag.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define NOTES 1000000

struct note {
    size_t number;
    char text[];
};

/* Each element is the only pointer to its note, so the library may move the note. */
static struct note *notes[NOTES];

static bool walk(void *owner, struct snug_mover *mover, size_t *cursor)
{
    struct note **slots = owner;

    *cursor += snug_visit(mover, slots + *cursor, NOTES - *cursor);
    return *cursor < NOTES;
}

static size_t length_of(size_t number)
{
    return 40 + number % 200;
}

static void report(const struct snug_heap *heap, const char *when)
{
    char line[128] = "";
    FILE *statm = fopen("/proc/self/statm", "r");

    if (!statm || !fgets(line, sizeof line, statm))
        exit(EXIT_FAILURE);
    fclose(statm);

    long rss = strtol(strchr(line, ' '), NULL, 10) * sysconf(_SC_PAGESIZE);
    printf("%-13s data %3d MB, RSS %3ld MB\n", when, (int)(snug_get(heap, SNUG_USED_BYTES) >> 20),
           rss >> 20);
}

int main(void)
{
    struct snug_heap *heap = snug_heap_create(walk, notes);

    if (!heap)
        return EXIT_FAILURE;
    for (size_t i = 0; i < NOTES; i++) {
        notes[i] = snug_alloc(heap, sizeof(struct note) + length_of(i) + 1);
        if (!notes[i])
            return EXIT_FAILURE;
        notes[i]->number = i;
        memset(notes[i]->text, 'x', length_of(i));
        notes[i]->text[length_of(i)] = '\0';
    }
    report(heap, "written:");

    for (size_t i = 0; i < NOTES; i++) {
        if (i % 7 != 0) {
            snug_free(heap, notes[i]);
            notes[i] = NULL;
        }
    }
    report(heap, "thinned:");

    /* A program's event loop, with its own work between the ticks. snug_defrag() would do. */
    while (snug_get(heap, SNUG_PASSES) == 0)
        usleep((useconds_t)snug_tick(heap));
    report(heap, "defragmented:");

    for (size_t i = 0; i < NOTES; i += 7)
        if (notes[i]->number != i || strlen(notes[i]->text) != length_of(i))
            return EXIT_FAILURE;
    puts("Every note is intact.");
    snug_heap_destroy(heap);
    return EXIT_SUCCESS;
}
