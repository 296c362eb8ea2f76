/* Recursive descent, over the part of Python's syntax that can be matched in linear time:
 *
 *     choice   = sequence ("|" sequence)*
 *     sequence = (atom quantifier?)*
 *     atom     = "(" kind? choice ")" | "[" class "]" | "\" escape | "." | "^" | "$" | character
 *
 * The first problem moves the parser to the end of the pattern, so every loop ends without testing for it. */
#include "compiler/core/precompile/regex_syntax.h"

#include <string.h>

#include "compiler/base/text.h"
#include "runtime/core/text.h"

enum { DEEPEST_GROUP = 100 };

/* In the order of FLAG_LETTERS. */
enum { IGNORES_CASE = 1, HAS_LINES = 2, DOT_TAKES_ALL = 4 };
#define FLAG_LETTERS "ims"

typedef struct {
    Arena *arena;
    const char *start, *next, *end;
    unsigned flags;
    size_t depth;
    RegexSyntax syntax;
} Parser;

static const Regex *parse_choice(Parser *parser);

static void refuse(Parser *parser, const char *place, const char *problem)
{
    if (!parser->syntax.problem) {
        parser->syntax.problem = problem;
        parser->syntax.problem_offset = (size_t)(place - parser->start);
    }
    parser->next = parser->end;
}

static bool take(Parser *parser, const char *text)
{
    bool is_there = text_starts_with(parser->next, text);
    parser->next += is_there ? strlen(text) : 0;
    return is_there;
}

/* Takes the next character if it is one of these, and gives its place among them; or -1. */
static int take_among(Parser *parser, const char *characters)
{
    const char *found = *parser->next ? strchr(characters, *parser->next) : NULL;
    parser->next += found != NULL;
    return found ? (int)(found - characters) : -1;
}

static uint32_t take_code_point(Parser *parser)
{
    size_t size = sio_utf8_length(parser->next, parser->end);
    uint32_t code = (unsigned char)*parser->next++;
    code &= size > 1 ? 0x7FU >> size : 0xFF;
    for (; size > 1; size--)
        code = code << 6 | (*parser->next++ & 0x3F);
    return code;
}

static Regex *make(Parser *parser, Regex node)
{
    return arena_copy(parser->arena, &node, sizeof node);
}

static const Regex *wrap(Parser *parser, Regex node, const Regex *part)
{
    vector_push(parser->arena, &node.parts, part);
    node.may_be_empty |= part->may_be_empty;
    return make(parser, node);
}

/* Characters */

/* One code point, or else a class such as `\d`. */
typedef struct {
    uint32_t code;
    CharacterSet set;
} Member;

static CharacterSet named_class(Arena *arena, int place)
{
    static const char *const bounds[] = {"09", "09AZ__az", "\t\r  "};
    CharacterSet set = {0};
    for (const char *pair = bounds[place / 2]; *pair; pair += 2)
        character_set_add(arena, &set, (CodeRange){(uint32_t)pair[0], (uint32_t)pair[1]});
    return place % 2 ? character_set_complement(arena, set) : set;
}

static uint32_t parse_hexadecimal(Parser *parser, const char *escape, int count)
{
    uint32_t code = 0;
    for (int i = 0; i < count; i++) {
        int digit = take_among(parser, "0123456789abcdefABCDEF");
        if (digit < 0)
            refuse(parser, escape, arena_format(parser->arena, "`\\%c` needs %d hexadecimal digits", escape[1], count));
        code = code * 16 + (uint32_t)(digit < 16 ? digit : digit - 6);
    }
    if (code > LAST_CODE_POINT)
        refuse(parser, escape, "there is no such code point");
    return code > LAST_CODE_POINT ? 0 : code;
}

/* After the backslash. */
static Member parse_escape(Parser *parser)
{
    const char *escape = parser->next - 1;
    int place = take_among(parser, "dDwWsS");
    if (place >= 0)
        return (Member){.set = named_class(parser->arena, place)};
    if ((place = take_among(parser, "abtnvfr")) >= 0)
        return (Member){.code = '\a' + (uint32_t)place};
    if ((place = take_among(parser, "xuU")) >= 0)
        return (Member){.code = parse_hexadecimal(parser, escape, 2 << place)};
    if (parser->next == parser->end)
        refuse(parser, escape, "nothing follows this backslash");
    else if (*parser->next == '0')
        refuse(parser, escape, "octal escapes are not supported, but `\\x00` is");
    else if (sio_is_digit(*parser->next) || *parser->next == 'k')
        refuse(parser, escape, "back-references are not supported");
    else if (sio_is_letter(*parser->next))
        refuse(parser, escape, arena_format(parser->arena, "there is no escape `\\%c`", *parser->next));
    return (Member){.code = parser->next < parser->end ? take_code_point(parser) : 0};
}

static Member parse_member(Parser *parser)
{
    return take(parser, "\\") ? parse_escape(parser) : (Member){.code = take_code_point(parser)};
}

static void add_member(Parser *parser, CharacterSet *set, Member member)
{
    if (member.set.count == 0)
        character_set_add(parser->arena, set, (CodeRange){member.code, member.code});
    vector_each (range, member.set)
        character_set_add(parser->arena, set, *range);
}

static const Regex *make_character(Parser *parser, CharacterSet set, bool is_negated)
{
    if (parser->flags & IGNORES_CASE)
        character_set_fold_case(parser->arena, &set);
    vector_push(parser->arena, &parser->syntax.sets, is_negated ? character_set_complement(parser->arena, set) : set);
    return make(parser, (Regex){REGEX_CHARACTER, .index = parser->syntax.sets.count - 1});
}

static const Regex *make_member(Parser *parser, Member member, bool is_negated)
{
    CharacterSet set = {0};
    add_member(parser, &set, member);
    return make_character(parser, set, is_negated);
}

static bool is_posix_class(const char *text)
{
    size_t letters = text_starts_with(text, "[:") ? strspn(text + 2, "abcdefghijklmnopqrstuvwxyz") : 0;
    return letters > 0 && text_starts_with(text + 2 + letters, ":]");
}

static void parse_range(Parser *parser, CharacterSet *set)
{
    const char *place = parser->next;
    Member first = parse_member(parser);
    if (is_posix_class(place))
        refuse(parser, place, "classes such as `[:alpha:]` are not supported, but `[A-Za-z]` is");
    if (parser->end - parser->next < 2 || parser->next[1] == ']' || !take(parser, "-")) {
        add_member(parser, set, first);
        return;
    }
    Member last = parse_member(parser);
    if (first.set.count > 0 || last.set.count > 0)
        refuse(parser, place, "each end of a range must be one character");
    else if (first.code > last.code)
        refuse(parser, place, "this range runs backwards");
    else
        character_set_add(parser->arena, set, (CodeRange){first.code, last.code});
}

/* After the bracket. A `]` that comes first is a member. */
static const Regex *parse_class(Parser *parser)
{
    const char *open = parser->next - 1;
    bool is_negated = take(parser, "^");
    CharacterSet set = {0};
    while (parser->next < parser->end && (set.count == 0 || *parser->next != ']'))
        parse_range(parser, &set);
    if (!take(parser, "]"))
        refuse(parser, open, "this `[` is never closed");
    return make_character(parser, set, is_negated);
}

/* Groups */

static unsigned parse_flags(Parser *parser)
{
    unsigned flags = 0;
    for (int place; (place = take_among(parser, FLAG_LETTERS)) >= 0;)
        flags |= 1U << place;
    return flags;
}

static void refuse_by_name(Parser *parser, const char *open)
{
    static const struct {
        const char *start, *problem;
    } forms[] = {{"(?=", "look-ahead is not supported"},        {"(?!", "look-ahead is not supported"},
                 {"(?<=", "look-behind is not supported"},      {"(?<!", "look-behind is not supported"},
                 {"(?P=", "back-references are not supported"}, {"(?(", "conditional groups are not supported"},
                 {"(?>", "atomic groups are not supported"}};
    for (size_t i = 0; i < COUNT_OF(forms); i++)
        if (text_starts_with(open, forms[i].start))
            refuse(parser, open, forms[i].problem);
}

/* What follows `(?`. It says whether the group captures. A name only documents a group. */
static bool parse_group_kind(Parser *parser, const char *open)
{
    refuse_by_name(parser, open);
    if (take(parser, "P<") || take(parser, "<")) {
        const char *name = parser->next;
        while (sio_is_letter(*parser->next) || sio_is_digit(*parser->next) || *parser->next == '_')
            parser->next++;
        if (parser->next == name || !take(parser, ">"))
            refuse(parser, name, "a group's name is letters, digits and `_`, and ends with `>`");
        return true;
    }
    unsigned added = parse_flags(parser), removed = take(parser, "-") ? parse_flags(parser) : 0;
    parser->flags = (parser->flags | added) & ~removed;
    if (added && !removed && *parser->next == ')')
        refuse(parser, open, "flags go at the start of the pattern, or in a group such as `(?i:abc)`");
    else if (!take(parser, ":"))
        refuse(parser, open, "`(?` must be followed by `:`, by `P<name>`, or by flags among `i`, `m` and `s`");
    return false;
}

/* After the bracket. */
static const Regex *parse_group(Parser *parser)
{
    const char *open = parser->next - 1;
    unsigned outer_flags = parser->flags;
    bool captures = !take(parser, "?") || parse_group_kind(parser, open);
    Regex group = {captures ? REGEX_GROUP : REGEX_SEQUENCE, .index = parser->syntax.group_count};
    parser->syntax.group_count += captures;
    if (parser->syntax.group_count > SIO_REGEX_MOST_GROUPS)
        refuse(parser, open, arena_format(parser->arena, "at most %d groups may capture", SIO_REGEX_MOST_GROUPS));
    if (++parser->depth > DEEPEST_GROUP)
        refuse(parser, open, arena_format(parser->arena, "groups may be nested at most %d deep", DEEPEST_GROUP));
    const Regex *inside = parse_choice(parser);
    if (!take(parser, ")"))
        refuse(parser, open, "this `(` is never closed");
    parser->depth--;
    parser->flags = outer_flags;
    return wrap(parser, group, inside);
}

/* Repeats */

/* Any count beyond the limit is given as one more than the limit. */
static size_t parse_count(Parser *parser, size_t absent)
{
    if (!sio_is_digit(*parser->next))
        return absent;
    size_t count = 0;
    for (int digit; (digit = take_among(parser, "0123456789")) >= 0;)
        count = count > REGEX_MOST_REPEATS ? count : count * 10 + (size_t)digit;
    return count > REGEX_MOST_REPEATS ? REGEX_MOST_REPEATS + 1 : count;
}

/* A brace that starts no count is an ordinary character, and is not taken. */
static bool parse_counts(Parser *parser, Regex *repeat)
{
    const char *open = parser->next;
    if (!take(parser, "{"))
        return false;
    repeat->fewest = parse_count(parser, 0);
    repeat->most = take(parser, ",") ? parse_count(parser, REGEX_UNBOUNDED) : repeat->fewest;
    if (parser->next == open + 1 || !take(parser, "}")) {
        parser->next = open;
        return false;
    }
    if (repeat->fewest > REGEX_MOST_REPEATS || repeat->most == REGEX_MOST_REPEATS + 1)
        refuse(parser, open, arena_format(parser->arena, "a count may be at most %d", REGEX_MOST_REPEATS));
    else if (repeat->fewest > repeat->most)
        refuse(parser, open, "the smaller count must come first");
    return true;
}

static bool parse_quantifier(Parser *parser, Regex *repeat)
{
    int place = take_among(parser, "*+?");
    *repeat = (Regex){REGEX_REPEAT, .fewest = place == 1, .most = place == 2 ? 1 : REGEX_UNBOUNDED};
    if (place < 0 && !parse_counts(parser, repeat))
        return false;
    repeat->may_be_empty = repeat->fewest == 0;
    repeat->is_lazy = take(parser, "?");
    return true;
}

/* The whole */

static const Regex *parse_anchor(Parser *parser)
{
    static const struct {
        const char *spelling;
        SioAnchor plain, with_lines;
    } anchors[] = {{"^", SIO_AT_START, SIO_AT_LINE_START},
                   {"$", SIO_AT_LAST_LINE_END, SIO_AT_LINE_END},
                   {"\\A", SIO_AT_START, SIO_AT_START},
                   {"\\Z", SIO_AT_END, SIO_AT_END},
                   {"\\z", SIO_AT_END, SIO_AT_END},
                   {"\\b", SIO_AT_WORD_EDGE, SIO_AT_WORD_EDGE},
                   {"\\B", SIO_AT_NO_WORD_EDGE, SIO_AT_NO_WORD_EDGE}};
    for (size_t i = 0; i < COUNT_OF(anchors); i++)
        if (take(parser, anchors[i].spelling))
            return make(parser, (Regex){REGEX_ANCHOR, .may_be_empty = true,
                                        .index = parser->flags & HAS_LINES ? anchors[i].with_lines : anchors[i].plain});
    return NULL;
}

static const Regex *parse_atom(Parser *parser)
{
    if (take(parser, "("))
        return parse_group(parser);
    if (take(parser, "["))
        return parse_class(parser);
    if (!take(parser, "."))
        return make_member(parser, parse_member(parser), false);
    return parser->flags & DOT_TAKES_ALL ? make_character(parser, (CharacterSet){0}, true)
                                         : make_member(parser, (Member){.code = '\n'}, true);
}

static const Regex *parse_piece(Parser *parser)
{
    const char *place = parser->next;
    const Regex *anchor = parse_anchor(parser);
    if (anchor)
        return anchor;
    Regex repeat;
    if (parse_quantifier(parser, &repeat)) {
        refuse(parser, place, arena_format(parser->arena, "this `%c` has nothing to repeat", *place));
        return make(parser, repeat);
    }
    const Regex *atom = parse_atom(parser);
    if (!parse_quantifier(parser, &repeat))
        return atom;
    if (*parser->next == '+' && !repeat.is_lazy)
        refuse(parser, parser->next, "possessive quantifiers are not supported");
    return wrap(parser, repeat, atom);
}

static const Regex *parse_sequence(Parser *parser)
{
    Regex *sequence = make(parser, (Regex){REGEX_SEQUENCE, .may_be_empty = true});
    while (parser->next < parser->end && *parser->next != '|' && *parser->next != ')') {
        const Regex *piece = parse_piece(parser);
        vector_push(parser->arena, &sequence->parts, piece);
        sequence->may_be_empty &= piece->may_be_empty;
    }
    return sequence;
}

static const Regex *parse_choice(Parser *parser)
{
    Regex *choice = make(parser, (Regex){.kind = REGEX_CHOICE});
    do {
        const Regex *sequence = parse_sequence(parser);
        vector_push(parser->arena, &choice->parts, sequence);
        choice->may_be_empty |= sequence->may_be_empty;
    } while (take(parser, "|"));
    return choice;
}

/* Takes a group such as `(?i)`, if there is one. */
static bool parse_leading_flags(Parser *parser)
{
    const char *open = parser->next;
    unsigned flags = take(parser, "(?") ? parse_flags(parser) : 0;
    if (!flags || !take(parser, ")")) {
        parser->next = open;
        return false;
    }
    parser->flags |= flags;
    return true;
}

RegexSyntax regex_parse(Arena *arena, const char *pattern, size_t size)
{
    Parser parser = {arena, pattern, pattern, .end = pattern + size};
    while (parse_leading_flags(&parser))
        continue;
    parser.syntax.root = parse_choice(&parser);
    if (parser.next < parser.end)
        refuse(&parser, parser.next, "this `)` closes nothing");
    return parser.syntax;
}
