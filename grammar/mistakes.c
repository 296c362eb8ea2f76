#include "grammar/mistakes.h"

#include <string.h>

#include "compiler/base/text.h"
#include "grammar/habits.h"
#include "grammar/parser.tab.h"

enum { QUOTE_LIMIT = 40 };

typedef struct {
    Context *context;
    const Layout *layout;
    const char *const *expected;
    const Token *first;    /* Of the declaration. */
    const Token *found;    /* The real token at which the error showed. */
    const Token *previous; /* The one before it; itself if it is the first. */
    const Token *opener;   /* The innermost bracket or keyword that awaits its partner, or NULL. */
    bool is_cut_short;     /* The error is that a line, or the file, ended before `found`. */
} Mistake;

static const char *quote(const Mistake *mistake, const Token *token)
{
    const char *text = token->span.source->text + token->span.start;
    int size = (int)(token->span.end - token->span.start);
    if (token->kind == TOKEN_STRING || token->kind == TOKEN_BACKTICKS)
        return token->kind == TOKEN_STRING ? "a string" : "a name in backticks";
    if (size > QUOTE_LIMIT)
        return "a long word";
    return arena_format(mistake->context->arena, "`%.*s`", size, text);
}

static bool is_inside(const Mistake *mistake, int kind)
{
    return mistake->opener && mistake->opener->kind == kind;
}

static bool closes_bracket(const Token *token)
{
    return token->kind >= TOKEN_CLOSE_ROUND && token->kind <= TOKEN_CLOSE_CURLY;
}

static bool is_operator(const Token *token)
{
    return token->kind >= TOKEN_DOLLAR && token->kind <= TOKEN_COMPOSITION;
}

/* What was expected */

/* The punctuation that would have ended the phrase so far, or NULL. */
static const char *expected_punctuation(const Mistake *mistake)
{
    static const int needed[] = {TOKEN_EQUALS,   TOKEN_THEN,  TOKEN_ELSE,        TOKEN_OF,           TOKEN_IN,
                                 TOKEN_REWRITES, TOKEN_COMMA, TOKEN_CLOSE_ROUND, TOKEN_CLOSE_SQUARE, TOKEN_CLOSE_CURLY};
    Text text = {.arena = mistake->context->arena};
    for (size_t i = 0; i < COUNT_OF(needed); i++)
        if (mistake->expected[needed[i]])
            text_format(&text, "%s`%s`", text.size > 0 ? " or " : "", mistake->expected[needed[i]]);
    return text.size > 0 ? text_string(&text) : NULL;
}

/* The kind of phrase that had to begin here, or NULL. */
static const char *expected_phrase(const Mistake *mistake)
{
    const char *const *expected = mistake->expected;
    int previous = mistake->previous->kind;
    if (expected[TOKEN_IMPORT])
        return "a declaration";
    if (expected[TOKEN_IF])
        return "an expression";
    if (expected[TOKEN_LABEL])
        return "a field";
    if (expected[TOKEN_WILDCARD] && expected[TOKEN_MINUS])
        return expected[TOKEN_BLOCK_CLOSE] && !is_inside(mistake, TOKEN_OF) ? "a definition" : "a pattern";
    if (previous == TOKEN_BACKSLASH || previous == TOKEN_AT)
        return "a pattern";
    bool begins_type = previous == TOKEN_HAS_TYPE || previous == TOKEN_ARROW || previous == TOKEN_FAT_ARROW ||
                       previous == TOKEN_EQUALS || previous == TOKEN_COMMA || token_opens_bracket(mistake->previous);
    return begins_type && expected[TOKEN_OPEN_SQUARE] ? "a type" : NULL;
}

static const char *describe_expected(const Mistake *mistake)
{
    const char *const *expected = mistake->expected;
    const char *phrase = expected_phrase(mistake), *punctuation = expected_punctuation(mistake);
    if (phrase || punctuation)
        return phrase ? phrase : punctuation;
    if (expected[TOKEN_END] || expected[TOKEN_BLOCK_CLOSE])
        return NULL;
    if (expected[TOKEN_ARROW] || expected[TOKEN_COLON] || expected[TOKEN_HAS_TYPE])
        return expected[TOKEN_ARROW] ? "`->`" : expected[TOKEN_COLON] ? "`:`" : "`::`";
    if (expected[TOKEN_NAME] || expected[TOKEN_CAPITAL])
        return expected[TOKEN_NAME] ? "a name" : "a name that begins with a capital";
    if (expected[TOKEN_NUMBER] || expected[TOKEN_STRING])
        return expected[TOKEN_NUMBER] ? "a number" : "a C function's name in quotes";
    return "`::`"; /* After a record type's first name, which could also have been the `r` of `{ r | ... }`. */
}

/* Hints */

static const char *declaration_hint(const Mistake *mistake)
{
    static const char *const habits[][2] = {
        {"class", "there are no type classes: the constraints `Ord`, `Num` and `Append` are built in"},
        {"instance", "there are no instances: all data can already be compared and shown"},
        {"module", "a file needs no header: its name is the module's"},
        {"infixl", "the operators are a fixed set, but any function may go between backticks"},
        {"infixr", "the operators are a fixed set, but any function may go between backticks"},
        {"def", "a function is defined as `name x y = ...`"},
    };
    const Token *first = mistake->first;
    for (size_t i = 0; i < COUNT_OF(habits); i++)
        if (token_is_word(first, habits[i][0]))
            return habits[i][1];
    if (first->kind == TOKEN_IMPORT)
        return "`import Name` brings in the file Name.sio, whole; the library (`Map.insert`) needs no import";
    if (first->kind >= TOKEN_TYPE && first->kind <= TOKEN_FOREIGN && mistake->found == first + 1 &&
        (mistake->found->kind == TOKEN_EQUALS || mistake->found->kind == TOKEN_HAS_TYPE))
        return "this word begins a declaration of its own, so choose another name";
    if (first->kind == TOKEN_TYPE && token_is_word(first + 1, "alias"))
        return "an alias is written `type Name = ...`";
    if (first->kind == TOKEN_TYPE && mistake->found->kind == TOKEN_BAR && !mistake->opener)
        return "a type with several constructors is declared with `data`";
    if (mistake->found != first)
        return NULL;
    if (first->kind == TOKEN_LET)
        return "a definition at top level needs no `let`";
    return first == mistake->layout->tokens.items ? NULL : "to go on with the declaration above, indent this line";
}

static const char *bracket_hint(const Mistake *mistake)
{
    int found = mistake->found->kind, previous = mistake->previous->kind;
    if (closes_bracket(mistake->found) && previous == TOKEN_COMMA)
        return "no comma follows the last item";
    if (is_inside(mistake, TOKEN_OPEN_SQUARE) && found == TOKEN_BAR)
        return "there are no list comprehensions: use `map`, `filter` and `concatMap`";
    if (is_inside(mistake, TOKEN_OPEN_SQUARE) && (found == TOKEN_DOTS || previous == TOKEN_DOTS))
        return "a range has a first and a last number, as in `[1..n]`, and goes up by one";
    if (is_inside(mistake, TOKEN_OPEN_ROUND) && found == TOKEN_COMMA && previous == TOKEN_OPEN_ROUND)
        return "a function that makes a pair is `\\a b -> (a, b)`";
    if (is_inside(mistake, TOKEN_OPEN_ROUND) && found == TOKEN_CLOSE_ROUND && is_operator(mistake->previous))
        return "for a section, put the whole left operand in brackets of its own";
    if (is_inside(mistake, TOKEN_OPEN_CURLY) && mistake->opener > mistake->first &&
        (mistake->opener[-1].kind == TOKEN_OF || mistake->opener[-1].kind == TOKEN_LET ||
         mistake->opener[-1].kind == TOKEN_WHERE))
        return "braces are only for records: line a block's items up, or put `;` between them";
    if (is_inside(mistake, TOKEN_OPEN_CURLY) && (found == TOKEN_EQUALS || found == TOKEN_HAS_TYPE) &&
        mistake->expected[TOKEN_COMMA])
        return "a comma goes between fields";
    if (is_inside(mistake, TOKEN_OPEN_CURLY) &&
        (found == TOKEN_COLON || previous == TOKEN_LABEL || mistake->expected[TOKEN_LABEL]))
        return "a record is written `{ id = 3 }`, and its type `{ id :: Int }`";
    return NULL;
}

static const char *token_hint(const Mistake *mistake)
{
    const char *const *expected = mistake->expected;
    switch (mistake->found->kind) {
    case TOKEN_COMPARISON:
        return expected[TOKEN_AND] ? "comparisons do not chain: write `a < b && b < c`" : NULL;
    case TOKEN_EQUALS:
        if (expected[TOKEN_ARROW] && !expected[TOKEN_END] && !expected[TOKEN_BLOCK_CLOSE])
            return "a lambda, and each alternative of a `case`, has `->` before its result";
        if (mistake->first->kind == TOKEN_NAME && mistake->first[1].kind == TOKEN_HAS_TYPE)
            return "a signature has a line of its own, and the definition begins the next one";
        return "`==` compares, and a local name needs `let`; if a new definition begins here, line it up with the one "
               "before";
    case TOKEN_ARROW:
        if (expected[TOKEN_EQUALS])
            return "a definition has `=` before its result";
        if (expected[TOKEN_OF])
            return "the alternatives of a `case` come after `of`";
        if (mistake->previous->kind == TOKEN_BACKSLASH)
            return "a lambda has at least one parameter, as in `\\_ -> ...`";
        return "a lambda begins with `\\`; if a new alternative begins here, line it up with the one before";
    case TOKEN_FAT_ARROW:
        return "a lambda is written `\\x -> ...`, and an alternative `pattern -> ...`";
    case TOKEN_COMMA:
        if (mistake->previous == mistake->first)
            return "a signature has one name: write one for each";
        if (expected[TOKEN_AND] && (expected[TOKEN_EQUALS] || expected[TOKEN_ARROW]))
            return "a guard has one condition: join several with `&&`";
        return expected[TOKEN_AND] ? "a tuple has brackets, as in `(a, b)`; arguments have only spaces between" : NULL;
    case TOKEN_WILDCARD:
        return expected[TOKEN_ACCESSOR] ? "`_` is only for patterns; the guard that always holds is `otherwise`" : NULL;
    case TOKEN_BACKSLASH:
    case TOKEN_IF:
    case TOKEN_LET:
    case TOKEN_CASE:
        if (mistake->previous->kind == TOKEN_BACKSLASH && mistake->found->kind == TOKEN_CASE)
            return "write `\\x -> case x of ...`";
        return expected[TOKEN_ACCESSOR] ? "to pass this as an argument, put it in brackets or after `$`" : NULL;
    default:
        return NULL;
    }
}

static const char *find_hint(const Mistake *mistake)
{
    const Token *found = mistake->found;
    const char *hint = declaration_hint(mistake);
    if (!hint && !mistake->is_cut_short)
        hint = bracket_hint(mistake);
    if (!hint && !mistake->is_cut_short)
        hint = token_hint(mistake);
    if (hint)
        return hint;
    if (mistake->expected[TOKEN_ELSE])
        return "an `if` always has an `else`, since it must give a value either way";
    if (mistake->previous->kind == TOKEN_OF && mistake->is_cut_short)
        return "indent the alternatives further than the definition that they are in";
    if (mistake->first[1].kind == TOKEN_COLON && mistake->first->kind == TOKEN_NAME)
        return "a signature has two colons: `name :: Type`";
    if (found->kind >= TOKEN_CASE && found->kind <= TOKEN_WHERE && mistake->expected[TOKEN_WILDCARD])
        return arena_format(mistake->context->arena, "%s is a keyword, so it cannot be a name", quote(mistake, found));
    if (found->kind != TOKEN_END && layout_starts_line(mistake->layout, found) && found->column > 0)
        return "check the indentation: a block's items line up, and a line that goes on with one is deeper";
    return NULL;
}

/* Reports */

/* A bracket suspends layout, so an unclosed one swallows the declarations after it. Returns the first of them, or
 * the end of the file; NULL if that is not what happened. */
static const Token *report_unclosed_bracket(const Mistake *mistake)
{
    const Token *swallowed = mistake->first, *bracket = NULL;
    while (swallowed <= mistake->found && swallowed->kind != TOKEN_END &&
           !layout_resumes_at(mistake->layout, swallowed))
        swallowed++;
    vector_each (frame, mistake->layout->frames)
        if (token_opens_bracket(frame->opener) && frame->opener < swallowed)
            bracket = frame->opener;
    if (!bracket || swallowed > mistake->found)
        return NULL;
    const char *closer = bracket->kind == TOKEN_OPEN_ROUND ? ")" : bracket->kind == TOKEN_OPEN_SQUARE ? "]" : "}";
    Diagnostic *error =
        report_error(mistake->context, bracket->span, "this %s is never closed", quote(mistake, bracket));
    report_hint(mistake->context, error, "add the `%s` that ends this bracket", closer);
    return swallowed;
}

static Diagnostic *report_unexpected(const Mistake *mistake)
{
    Context *context = mistake->context;
    const char *expected = describe_expected(mistake), *found = quote(mistake, mistake->found);
    if (mistake->is_cut_short)
        return report_error(context, mistake->previous->span, "expected %s after %s", expected ? expected : "more",
                            quote(mistake, mistake->previous));
    if (closes_bracket(mistake->found) && !mistake->opener && !expected)
        return report_error(context, mistake->found->span, "this %s closes no bracket", found);
    if (!expected)
        return report_error(context, mistake->found->span, "unexpected %s",
                            strncmp(found, "a ", 2) == 0 ? found + 2 : found);
    return report_error(context, mistake->found->span, "expected %s, but found %s", expected, found);
}

static void explain(const Mistake *mistake)
{
    if (mistake->found->kind == TOKEN_INVALID && !mistake->is_cut_short) {
        report_error(mistake->context, mistake->found->span, "%s", mistake->found->fault.message)->hint =
            mistake->found->fault.hint;
        return;
    }
    Diagnostic *error = report_unexpected(mistake);
    error->hint = find_hint(mistake);
    bool is_partner_missing =
        !expected_phrase(mistake) && !mistake->expected[TOKEN_EQUALS] && expected_punctuation(mistake);
    if (is_partner_missing && mistake->opener && mistake->opener->line != mistake->previous->line)
        report_note(mistake->context, error, mistake->opener->span, "to go with this %s",
                    quote(mistake, mistake->opener));
}

void report_mistake(Parser *parser, const char *const *expected)
{
    Layout *layout = &parser->layout;
    bool is_made_up = layout->latest.span.start == layout->latest.span.end;
    Mistake mistake = {parser->context,
                       layout,
                       expected,
                       .first = &layout->tokens.items[layout->first],
                       .found = &layout->tokens.items[layout->next - !is_made_up],
                       .opener = layout->around};
    mistake.previous = mistake.found - (mistake.found > mistake.first);
    mistake.is_cut_short =
        is_made_up && (mistake.found->kind == TOKEN_END || layout_starts_line(layout, mistake.found));
    const Token *resume = report_unclosed_bracket(&mistake);
    if (!resume && !habit_report(layout, mistake.found, expected))
        explain(&mistake);
    layout_recover(layout, resume ? resume : mistake.found);
}
