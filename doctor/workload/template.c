#include "doctor/workload/template.h"

#include <string.h>

#include "doctor/workload/keyset.h"
#include "doctor/workload/random.h"

static const char *const blanks[PIECE_TEXT] = {
    [PIECE_NUMBER] = "{n}",    [PIECE_GROUP] = "{group}",   [PIECE_ANY] = "{any}",
    [PIECE_VALUE] = "{value}", [PIECE_RANDOM] = "{random}",
};

/* The piece that starts the text. Its length is 0 at a blank that has no meaning. */
static struct template_piece scan_piece(const char *text)
{
    for (unsigned kind = 0; kind < PIECE_TEXT; kind++)
        if (strncmp(text, blanks[kind], strlen(blanks[kind])) == 0)
            return (struct template_piece){.kind = kind, .length = strlen(blanks[kind])};
    return (struct template_piece){.kind = PIECE_TEXT, .text = text, .length = strcspn(text, " {")};
}

bool template_parse(struct command_template *command, const char *text, struct error *error)
{
    command->count = command->words = 0;
    while (*(text += strspn(text, " "))) {
        struct template_piece piece = scan_piece(text);
        if (piece.length == 0)
            return error_set(error, "unknown blank '%.*s'", (int)strcspn(text, " "), text);
        if (command->count == TEMPLATE_PIECES_MAX)
            return error_set(error, "a template has at most %d pieces", TEMPLATE_PIECES_MAX);
        text += piece.length;
        piece.ends_word = *text == ' ' || *text == '\0';
        command->words += piece.ends_word;
        command->pieces[command->count++] = piece;
    }
    return command->words > 0 || error_set(error, "the template is empty");
}

/* What the blanks of one command become. */
struct answers {
    uint32_t numbers[PIECE_TEXT];
    size_t lengths[PIECE_TEXT];
    uint64_t value_stream, any_stream;
    uint32_t groups;
};

static struct answers answer(const struct template_filling *filling, uint32_t number)
{
    uint64_t stream = random_fork(filling->seed, number);
    uint32_t drawn =
        filling->random_min + random_below(&stream, filling->random_max - filling->random_min + 1);
    size_t digits = 1;
    for (uint32_t rest = drawn; rest >= 10; rest /= 10)
        digits++;

    struct answers answers = {.value_stream = stream,
                              .any_stream = random_fork(stream, PIECE_ANY),
                              .groups = filling->groups};
    answers.numbers[PIECE_NUMBER] = number + 1;
    answers.numbers[PIECE_GROUP] = number % filling->groups + 1;
    answers.numbers[PIECE_RANDOM] = drawn;
    answers.lengths[PIECE_NUMBER] = answers.lengths[PIECE_GROUP] = KEYSET_DIGITS;
    answers.lengths[PIECE_ANY] = KEYSET_DIGITS;
    answers.lengths[PIECE_RANDOM] = digits;
    answers.lengths[PIECE_VALUE] = value_size(&filling->sizes, stream);
    return answers;
}

static size_t piece_length(const struct template_piece *piece, const struct answers *answers)
{
    return piece->kind == PIECE_TEXT ? piece->length : answers->lengths[piece->kind];
}

static char *write_piece(const struct template_piece *piece, struct answers *answers, char *out)
{
    size_t length = piece_length(piece, answers);
    if (piece->kind == PIECE_ANY)
        answers->numbers[PIECE_ANY] = random_below(&answers->any_stream, answers->groups) + 1;
    if (piece->kind == PIECE_TEXT)
        memcpy(out, piece->text, length);
    else if (piece->kind == PIECE_VALUE)
        value_write(answers->value_stream, out, length);
    else
        value_write_digits(answers->numbers[piece->kind], out, length);
    return out + length;
}

bool template_push(const struct command_template *command, const struct template_filling *filling,
                   uint32_t number, struct wire *wire, struct error *error)
{
    struct answers answers = answer(filling, number);
    const struct template_piece *pieces = command->pieces;
    size_t bytes = 0;
    for (size_t i = 0; i < command->count; i++)
        bytes += piece_length(&pieces[i], &answers);
    if (!wire_begin(wire, command->words, bytes, error))
        return false;

    size_t word_length = 0;
    for (size_t i = 0, unwritten = 0; i < command->count; i++) {
        word_length += piece_length(&pieces[i], &answers);
        if (!pieces[i].ends_word)
            continue;
        for (char *out = wire_word(wire, word_length); unwritten <= i; unwritten++)
            out = write_piece(&pieces[unwritten], &answers, out);
        word_length = 0;
    }
    return true;
}
