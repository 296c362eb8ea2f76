#include "grammar/token.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "compiler/base/text.h"
#include "grammar/parser.tab.h"

static const char *token_start(const Token *token)
{
    return token->span.source->text + token->span.start;
}

static size_t token_size(const Token *token)
{
    return token->span.end - token->span.start;
}

bool token_is_word(const Token *token, const char *word)
{
    return token->kind == TOKEN_NAME && strcmp(token->name.name, word) == 0;
}

void token_refuse(Token *token, const char *message, const char *hint)
{
    token->kind = TOKEN_INVALID;
    token->fault.message = message;
    token->fault.hint = hint;
}

void token_read_name(Context *context, Token *token)
{
    const char *start = token_start(token), *end = start + token_size(token);
    const char *dot = memchr(start, '.', token_size(token));
    token->name = (AstName){.span = token->span};
    if (dot) {
        token->name.module = symbol_from_bytes(context, start, (size_t)(dot - start));
        start = dot + 1;
    }
    token->name.name = symbol_from_bytes(context, start, (size_t)(end - start));
}

/* Numbers */

static void read_hexadecimal(Token *token, const char *digits)
{
    digits += strspn(digits, "0");
    if (strlen(digits) > 16) {
        token_refuse(token, "this number does not fit in the 64 bits of an `Int`", NULL);
        return;
    }
    uint64_t bits = strtoull(digits, NULL, 16);
    token->literal = (AstLiteral){AST_LITERAL_INTEGER, .integer = (int64_t)bits, .real = (double)bits};
}

static void read_integer(Token *token, const char *digits)
{
    uint64_t value = strtoull(digits, NULL, 10);
    token->literal = (AstLiteral){AST_LITERAL_INTEGER, .integer = (int64_t)value, .real = strtod(digits, NULL),
                                  .is_too_large = value > INT64_MAX};
}

static void read_duration(Context *context, Token *token, const char *digits, const char *unit)
{
    static const struct {
        const char *name;
        int64_t nanoseconds;
    } units[] = {{"ns", 1},
                 {"us", 1000},
                 {"ms", 1000000},
                 {"s", 1000000000},
                 {"min", 60000000000},
                 {"h", 3600000000000},
                 {"d", 86400000000000}};
    for (size_t i = 0; i < COUNT_OF(units); i++) {
        if (strcmp(units[i].name, unit) != 0)
            continue;
        /* Going by whole nanoseconds makes 1.1s exactly 1100, which 1.1 * 1000 is not. */
        double nanoseconds = strtod(digits, NULL) * (double)units[i].nanoseconds;
        if (fabs(nanoseconds - round(nanoseconds)) <= nanoseconds * 0x1p-51)
            nanoseconds = round(nanoseconds);
        token->literal = (AstLiteral){AST_LITERAL_DURATION, .real = nanoseconds / 1e6};
        return;
    }
    token_refuse(token, arena_format(context->arena, "unknown unit `%s`", unit),
                 "the units are `ns`, `us`, `ms`, `s`, `min`, `h` and `d`");
}

static void read_decimal(Context *context, Token *token, const char *digits)
{
    char *unit;
    double real = strtod(digits, &unit);
    if (*unit)
        read_duration(context, token, digits, unit);
    else if (strpbrk(digits, ".eE"))
        token->literal = (AstLiteral){AST_LITERAL_FLOAT, .real = real};
    else
        read_integer(token, digits);
    if (token->kind != TOKEN_INVALID && isinf(token->literal.real))
        token_refuse(token, "this number is too large even for a `Float`", "the largest is about 1.8e308");
}

void token_read_number(Context *context, Token *token)
{
    const char *text = token_start(token);
    char *digits = arena_array(context->arena, char, token_size(token) + 1), *end = digits;
    for (size_t i = 0; i < token_size(token); i++) {
        if (text[i] != '_') {
            *end++ = text[i];
        } else if (!isxdigit((unsigned char)text[i - 1]) || !isxdigit((unsigned char)text[i + 1])) {
            token_refuse(token, "a `_` in a number must stand between two digits", NULL);
            return;
        }
    }
    if (digits[0] != '0' || tolower((unsigned char)digits[1]) != 'x')
        read_decimal(context, token, digits);
    else if (digits[2] && !digits[2 + strspn(digits + 2, "0123456789abcdefABCDEF")])
        read_hexadecimal(token, digits + 2);
    else
        token_refuse(token, "a number that begins with `0x` needs hexadecimal digits, as in `0xFF`", NULL);
}

/* Strings */

static void append_code_point(Text *text, unsigned long point)
{
    static const unsigned char leads[] = {0, 0xc0, 0xe0, 0xf0};
    int more = (point >= 0x80) + (point >= 0x800) + (point >= 0x10000);
    text_repeat(text, (char)(leads[more] | point >> 6 * more), 1);
    while (more-- > 0)
        text_repeat(text, (char)(0x80 | (point >> 6 * more & 0x3f)), 1);
}

/* `escape` points at a backslash. Returns how many bytes the escape has, or 0 if it is none. */
static size_t append_escape(Text *text, const char *escape)
{
    static const char letters[] = "ntr0\\\"'", meanings[] = "\n\t\r\0\\\"'";
    const char *letter = strchr(letters, escape[1]);
    if (letter) {
        text_repeat(text, meanings[letter - letters], 1);
        return 2;
    }
    if (escape[1] != 'u' || escape[2] != '{')
        return 0;
    size_t digits = strspn(escape + 3, "0123456789abcdefABCDEF");
    unsigned long point = strtoul(escape + 3, NULL, 16);
    if (digits == 0 || escape[3 + digits] != '}' || point > 0x10ffff || (point >= 0xd800 && point <= 0xdfff))
        return 0;
    append_code_point(text, point);
    return digits + 4;
}

static void refuse_escape(Token *token, const char *escape)
{
    token->span.start += (uint32_t)(escape - token_start(token));
    token->span.end = token->span.start + (isgraph((unsigned char)escape[1]) ? 2 : 1);
    if (escape[1] == 'u')
        token_refuse(token, "this escape names no character",
                     "write a code point in hexadecimal, as in `\\u{e9}`: at most 10ffff, and no surrogate");
    else
        token_refuse(token, "unknown escape in a string",
                     "for a backslash itself, as in a regular expression, write `\\\\`; the escapes are `\\n`, `\\t`, "
                     "`\\r`, `\\0`, `\\\"`, `\\\\` and `\\u{e9}`");
}

void token_read_string(Context *context, Token *token)
{
    Text text = {.arena = context->arena};
    const char *end = token_start(token) + token_size(token) - 1;
    for (const char *next = strchr(token_start(token), '"') + 1; next < end;) {
        size_t size = strcspn(next, "\\\"");
        if (size > 0) {
            text_append_bytes(&text, next, size);
        } else if ((size = append_escape(&text, next)) == 0) {
            refuse_escape(token, next);
            return;
        }
        next += size;
    }
    token->literal = (AstLiteral){AST_LITERAL_STRING, .text = text_string(&text), .size = text.size};
}

void token_read_field(Context *context, Token *token)
{
    Span span = token->span;
    span.start += *token_start(token) == '.';
    const char *text = span.source->text + span.start;
    size_t size = span.end - span.start;
    if (*text == '"') {
        token_read_string(context, token);
        if (token->kind == TOKEN_INVALID)
            return;
        text = token->literal.text;
        size = token->literal.size;
    }
    if (memchr(text, 0, size))
        token_refuse(token, "a field's name cannot hold `\\0`", NULL);
    else
        token->name = (AstName){.name = symbol_from_bytes(context, text, size), .span = span};
}

/* Habits from other languages */

static const char *stray_hint(const char *text)
{
    static const char *const hints[][2] = {
        {"!=", "`/=` means \"is not equal to\""},
        {"!==", "`/=` means \"is not equal to\""},
        {"?.", "`Maybe.map .field m` reaches inside a `Maybe`"},
        {"===", "`==` compares two values"},
        {"!", "`not` turns a `Bool` round"},
        {"!!", "`at i xs` gives the item at an index, as a `Maybe`"},
        {"%", "`mod a b` gives the remainder"},
        {"//", "`div a b` divides whole numbers, and a comment begins with `--`"},
        {"/*", "a block comment is written `{- like this -}`"},
        {"#", "a comment begins with `--`"},
        {"&", "`x |> f` passes a value on, `&&` means \"and\", and `Bits.and` works on bits"},
        {"<|", "`f $ x` applies a function"},
        {"<>", "`/=` means \"is not equal to\", and `++` joins lists and strings"},
        {"<$>", "use `map` for a list, `Maybe.map` for a `Maybe`, or `streamMap` for a stream"},
        {">>=", "use `Maybe.andThen` for a `Maybe`, or `concatMap` for a list"},
        {">>", "`f >>> g` composes functions, and `Bits.shiftR` shifts bits"},
        {"<<", "`g . f` composes functions, and `Bits.shiftL` shifts bits"},
        {"<-", "there is no `do` and no list comprehension: name a value with `let x = ... in ...`"},
        {"+=", "a value never changes: give the new one a name, or keep a total with `streamScan`"},
        {":=", "`=` gives a value a name"},
        {"?", "choose with `if ... then ... else ...`; `m ?? d` gives a `Maybe` a default"},
        {"`", "backticks go on both sides of a function's name, as in a `div` b"},
        {"\u201c", "a string goes between straight quotes, `\"like this\"`"},
        {"\u201d", "a string goes between straight quotes, `\"like this\"`"},
        {"\u00a0", "this is a no-break space: type an ordinary one"},
    };
    for (size_t i = 0; i < COUNT_OF(hints); i++)
        if (strcmp(hints[i][0], text) == 0)
            return hints[i][1];
    return *text & 0x80 ? "names are ASCII, but a field's may be quoted, as in `r.\"caf\u00e9\"`" : NULL;
}

void token_read_stray(Context *context, Token *token)
{
    const char *text = arena_string(context->arena, token_start(token), token_size(token));
    const char *what = ispunct((unsigned char)*text) ? "unknown operator" : "unexpected character";
    if (iscntrl((unsigned char)*text))
        token_refuse(token, arena_format(context->arena, "unexpected control character 0x%02x", *text), NULL);
    else if (*text == '`')
        token_refuse(token, "unexpected backtick", stray_hint(text));
    else
        token_refuse(token, arena_format(context->arena, "%s `%s`", what, text), stray_hint(text));
}
