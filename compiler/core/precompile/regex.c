/* Each node of the tree becomes a few instructions. A counted repeat is written out as copies, since the matcher can
 * only stay linear if its whole state is an instruction and a position. */
#include "compiler/core/precompile/regex.h"

#include "compiler/core/precompile/regex_syntax.h"
#include "runtime/core/text.h"

/* The most nodes that a pattern may have once its repeats are written out. */
enum { LARGEST_PATTERN = 10000 };

enum { BYTE_COUNT = 256, SHOWN_CHARACTERS = 20 };

typedef VECTOR(size_t) PlaceList;

typedef struct {
    Arena *arena;
    RegexSyntax syntax;
    WordList words;
    size_t *set_places; /* The word at which each set starts. */
    size_t node_count;
    size_t depth; /* How many pairs of ENTER and LEAVE are open. */
} Emitter;

static void emit_node(Emitter *emitter, const Regex *node);

/* Sets */

static void set_bit(uint64_t *words, uint32_t bit)
{
    words[bit / 64] |= UINT64_C(1) << bit % 64;
}

static size_t add_words(Emitter *emitter, size_t count)
{
    for (size_t i = 0; i < count; i++)
        vector_push(emitter->arena, &emitter->words, 0);
    return emitter->words.count - count;
}

static size_t emit_set(Emitter *emitter, CharacterSet set)
{
    size_t place = add_words(emitter, 3);
    vector_each (range, set) {
        for (uint32_t code = range->first; code <= range->last && code <= LAST_ASCII; code++)
            set_bit(emitter->words.items + place, code);
        if (range->last > LAST_ASCII)
            vector_push(emitter->arena, &emitter->words, sio_regex_word(SIO_REGEX_SET, range->first, range->last));
    }
    emitter->words.items[place + 2] = emitter->words.count - place - 3;
    return place;
}

/* Writes its bytes and returns their end, which is their start unless the set is of just one character. */
static char *spell_only_member(CharacterSet set, char *bytes)
{
    bool is_single = set.count == 1 && set.items[0].first == set.items[0].last;
    return is_single ? sio_utf8_encode(bytes, set.items[0].first) : bytes;
}

static void emit_sets(Emitter *emitter)
{
    emitter->set_places = arena_array(emitter->arena, size_t, emitter->syntax.sets.count);
    for (size_t i = 0; i < emitter->syntax.sets.count; i++) {
        char bytes[4];
        if (spell_only_member(emitter->syntax.sets.items[i], bytes) == bytes)
            emitter->set_places[i] = emit_set(emitter, emitter->syntax.sets.items[i]);
    }
}

/* Instructions */

static size_t emit(Emitter *emitter, SioRegexOperation operation, size_t operand)
{
    bool chooses =
        operation == SIO_REGEX_RUN || operation == SIO_REGEX_NEXT_OR_JUMP || operation == SIO_REGEX_JUMP_OR_NEXT;
    uint64_t mark = chooses ? emitter->words.items[SIO_REGEX_MARK_COUNT] : 0;
    emitter->words.items[SIO_REGEX_MARK_COUNT] += chooses ? emitter->depth + 1 : 0;
    vector_push(emitter->arena, &emitter->words, sio_regex_word(operation, operand, mark));
    return emitter->words.count - 1;
}

/* Makes an instruction that was emitted with no operand jump to the next to be emitted. */
static void land(Emitter *emitter, size_t jump)
{
    emitter->words.items[jump] |= sio_regex_word(0, emitter->words.count, 0);
}

static void emit_character(Emitter *emitter, size_t set)
{
    char bytes[4], *end = spell_only_member(emitter->syntax.sets.items[set], bytes);
    if (end == bytes)
        emit(emitter, SIO_REGEX_SET, emitter->set_places[set]);
    for (const char *byte = bytes; byte < end; byte++)
        emit(emitter, SIO_REGEX_BYTE, (unsigned char)*byte);
}

static void emit_choice(Emitter *emitter, const Regex *choice)
{
    PlaceList exits = {0};
    for (size_t i = 0; i + 1 < choice->parts.count; i++) {
        size_t other = emit(emitter, SIO_REGEX_NEXT_OR_JUMP, 0);
        emit_node(emitter, choice->parts.items[i]);
        vector_push(emitter->arena, &exits, emit(emitter, SIO_REGEX_JUMP, 0));
        land(emitter, other);
    }
    emit_node(emitter, vector_last(choice->parts));
    vector_each (jump, exits)
        land(emitter, *jump);
}

/* One repetition that may be left out. It adds the jumps that leave the loop to `exits`. */
static void emit_optional(Emitter *emitter, const Regex *repeat, PlaceList *exits)
{
    const Regex *body = repeat->parts.items[0];
    vector_push(emitter->arena, exits,
                emit(emitter, repeat->is_lazy ? SIO_REGEX_JUMP_OR_NEXT : SIO_REGEX_NEXT_OR_JUMP, 0));
    if (!body->may_be_empty) {
        emit_node(emitter, body);
        return;
    }
    emit(emitter, SIO_REGEX_ENTER, 0);
    emitter->depth++;
    emit_node(emitter, body);
    emitter->depth--;
    vector_push(emitter->arena, exits, emit(emitter, SIO_REGEX_LEAVE, 0));
}

static bool is_too_large(const Emitter *emitter)
{
    return emitter->node_count > LARGEST_PATTERN;
}

static void emit_repeat(Emitter *emitter, const Regex *repeat)
{
    const Regex *body = repeat->parts.items[0];
    PlaceList exits = {0};
    for (size_t i = 0; i < repeat->fewest; i++)
        emit_node(emitter, body);
    size_t loop = emitter->words.count;
    if (repeat->most != REGEX_UNBOUNDED) {
        for (size_t i = repeat->fewest; i < repeat->most; i++)
            emit_optional(emitter, repeat, &exits);
    } else if (body->kind == REGEX_CHARACTER && !repeat->is_lazy && emitter->set_places[body->index]) {
        emit(emitter, SIO_REGEX_RUN, emitter->set_places[body->index]);
    } else {
        emit_optional(emitter, repeat, &exits);
        emit(emitter, SIO_REGEX_JUMP, loop);
    }
    vector_each (jump, exits)
        land(emitter, *jump);
}

static void emit_node(Emitter *emitter, const Regex *node)
{
    emitter->node_count++;
    if (is_too_large(emitter))
        return;
    switch (node->kind) {
    case REGEX_CHARACTER:
        emit_character(emitter, node->index);
        break;
    case REGEX_ANCHOR:
        emit(emitter, SIO_REGEX_ANCHOR, node->index);
        break;
    case REGEX_SEQUENCE:
        vector_each (part, node->parts)
            emit_node(emitter, *part);
        break;
    case REGEX_CHOICE:
        emit_choice(emitter, node);
        break;
    case REGEX_GROUP:
        emit(emitter, SIO_REGEX_SAVE, 2 * node->index);
        emit_node(emitter, node->parts.items[0]);
        emit(emitter, SIO_REGEX_SAVE, 2 * node->index + 1);
        break;
    case REGEX_REPEAT:
        emit_repeat(emitter, node);
        break;
    }
}

/* Starters */

static void add_first_bytes(uint64_t *starters, CodeRange range)
{
    char first[4], last[4];
    sio_utf8_encode(first, range.first);
    sio_utf8_encode(last, range.last);
    for (uint32_t byte = (unsigned char)*first; byte <= (unsigned char)*last; byte++)
        if ((byte & 0xC0) != 0x80)
            set_bit(starters, byte);
}

/* Adds the bytes that a node may take first, when it is not at the start of the text. It says whether the node may
 * also match there without taking any. */
static bool add_starters(const RegexSyntax *syntax, const Regex *node, uint64_t *starters)
{
    if (node->kind == REGEX_ANCHOR)
        return node->index != SIO_AT_START;
    if (node->kind == REGEX_CHARACTER) {
        vector_each (range, syntax->sets.items[node->index])
            add_first_bytes(starters, *range);
        return false;
    }
    bool may_pass = node->kind == REGEX_REPEAT && node->fewest == 0;
    vector_each (part, node->parts)
        if (add_starters(syntax, *part, starters))
            may_pass = true;
        else if (node->kind == REGEX_SEQUENCE)
            return false;
    return may_pass || node->parts.count == 0;
}

static void note_starters(const RegexSyntax *syntax, uint64_t *header)
{
    uint64_t *starters = header + SIO_REGEX_STARTERS;
    if (add_starters(syntax, syntax->root, starters))
        add_first_bytes(starters, (CodeRange){0, LAST_CODE_POINT});
    size_t count = 0, only = 0xFF; /* UTF-8 never has this byte, so with no starters the search skips to the end. */
    for (size_t byte = 0; byte < BYTE_COUNT; byte++)
        if (starters[byte / 64] >> byte % 64 & 1) {
            count++;
            only = byte;
        }
    header[SIO_REGEX_ONLY_STARTER] = count > 1 ? BYTE_COUNT : only;
}

/* The whole */

static bool starts_character(char byte)
{
    return (byte & 0xC0) != 0x80;
}

static void report_problem(Context *context, const RegexSyntax *syntax, const char *pattern, Span span)
{
    const char *place = pattern + syntax->problem_offset, *end = place;
    size_t column = 1;
    for (const char *byte = pattern; byte < place; byte++)
        column += starts_character(*byte);
    for (size_t shown = 0; (unsigned char)*end >= ' ' && (shown < SHOWN_CHARACTERS || !starts_character(*end)); end++)
        shown += starts_character(*end);
    Diagnostic *error = report_error(context, span, "at character %zu of this pattern, %s", column, syntax->problem);
    if (end > place)
        error->label = arena_format(context->arena, "from `%.*s`", (int)(end - place), place);
}

WordList regex_compile(Context *context, const char *pattern, size_t size, Span span)
{
    Emitter emitter = {context->arena, .syntax = regex_parse(context->arena, pattern, size)};
    if (emitter.syntax.problem) {
        report_problem(context, &emitter.syntax, pattern, span);
        return (WordList){0};
    }
    add_words(&emitter, SIO_REGEX_HEADER_SIZE);
    note_starters(&emitter.syntax, emitter.words.items);
    emit_sets(&emitter);
    emitter.words.items[SIO_REGEX_ENTRY] = emitter.words.count;
    emitter.words.items[SIO_REGEX_GROUP_COUNT] = emitter.syntax.group_count;
    emit_node(&emitter, emitter.syntax.root);
    emit(&emitter, SIO_REGEX_MATCH, 0);
    if (!is_too_large(&emitter))
        return emitter.words;
    report_error(context, span, "with its repeats written out, this pattern has more than %d parts, which is the limit",
                 LARGEST_PATTERN);
    return (WordList){0};
}
