#include "codegen/c/names.h"

#include <ctype.h>
#include <stdbool.h>
#include <string.h>

enum { LONGEST_NAME = 60 };

/* Keywords, and the macros and functions in scope whose names have neither an underscore nor only capitals. */
static const char reserved[] =
    " alignas alignof asm auto bool break case char complex const constexpr continue default do double else enum errno"
    " extern false float for goto i386 if imaginary inline int linux long main mips noreturn nullptr powerpc register"
    " restrict return short signed sizeof sparc static stderr stdin stdout struct sun switch true typedef typeof union"
    " unix unsigned void volatile while acos asin atan atan2 cos exp fabs log log10 pow sin sqrt tan ";

/* The keywords of C++, and the names with an underscore that are keywords, types or macros. */
static const char reserved_in_headers[] =
    " and and_eq bitand bitor catch char8_t char16_t char32_t class compl concept const_cast consteval constinit"
    " co_await co_return co_yield decltype delete dynamic_cast explicit export friend int64_t mutable namespace new"
    " noexcept not not_eq operator or or_eq private protected public reinterpret_cast requires size_t static_assert"
    " static_cast template this thread_local throw try typeid typename uint8_t using virtual wchar_t xor xor_eq"
    " math_errhandling ";

char *name_legal(Arena *arena, const char *hint)
{
    Text name = {.arena = arena};
    for (; *hint && name.size < LONGEST_NAME; hint++) {
        bool is_word = isascii((unsigned char)*hint) && isalnum((unsigned char)*hint);
        if (!name.size && isdigit((unsigned char)*hint))
            text_append(&name, "n");
        if (is_word || (name.size && name.bytes[name.size - 1] != '_'))
            text_append_bytes(&name, is_word ? hint : "_", 1);
    }
    if (!name.size)
        text_append(&name, "value");
    return name.bytes;
}

static bool may_clash(Arena *arena, const char *name)
{
    bool has_lower = strpbrk(name, "abcdefghijklmnopqrstuvwxyz");
    return strchr(name, '_') || (!has_lower && name[1]) || !strncmp(name, "Sio", 3) || !strncmp(name, "PRI", 3) ||
           !strncmp(name, "SCN", 3) || strstr(reserved, arena_format(arena, " %s ", name));
}

static const char *claim(Arena *arena, Names *scope, const char *base, bool is_global)
{
    size_t *next = table_get(&scope->taken, base, strlen(base));
    const char *name = base;
    while (table_get(&scope->taken, name, strlen(name))) {
        name = arena_format(arena, is_global ? "%s_%zu" : "%s%zu", base, (*next)++);
        if (!is_global && !strchr(base, '_') && may_clash(arena, name))
            name = arena_format(arena, "%s_", name);
    }
    table_put(arena, &scope->taken, name, strlen(name), arena_copy(arena, &(size_t){2}, sizeof(size_t)));
    return name;
}

/* No system header ends a name in an underscore without also starting it with one. */
const char *name_claim(Arena *arena, Names *scope, const char *hint)
{
    const char *name = name_legal(arena, hint ? hint : "");
    if (may_clash(arena, name) && name[strlen(name) - 1] != '_')
        name = arena_format(arena, "%s_", name);
    return claim(arena, scope, name, false);
}

const char *name_claim_public(Arena *arena, Names *scope, const char *hint)
{
    const char *name = name_legal(arena, hint), *word = arena_format(arena, " %s ", name);
    bool is_macro = name[1] && !strpbrk(name, "abcdefghijklmnopqrstuvwxyz");
    bool is_taken = is_macro || strstr(reserved, word) || strstr(reserved_in_headers, word);
    return claim(arena, scope, is_taken ? arena_format(arena, "%s_", name) : name, true);
}

const char *name_claim_global(Arena *arena, Names *scope, const char *hint)
{
    char *name = name_legal(arena, hint);
    /* A local may end in an underscore, and must not hide this. */
    bool is_open_ended = name[strlen(name) - 1] == '_';
    return claim(arena, scope, is_open_ended ? arena_format(arena, "%sx", name) : name, true);
}

void print_string(Text *out, const char *bytes, size_t size)
{
    text_append(out, "\"");
    for (size_t i = 0; i < size; i++) {
        unsigned char byte = (unsigned char)bytes[i];
        bool may_be_trigraph = byte == '?' && i > 0 && bytes[i - 1] == '?';
        if (byte == '"' || byte == '\\' || may_be_trigraph)
            text_format(out, "\\%c", byte);
        else
            text_format(out, byte < ' ' || byte > '~' ? "\\%03o" : "%c", byte);
    }
    text_append(out, "\"");
}

void print_comment(Text *out, const char *comment)
{
    text_append(out, "/* ");
    for (char before = ' '; *comment; before = *comment++) {
        unsigned char byte = (unsigned char)*comment;
        if ((before == '*' && byte == '/') || (before == '/' && byte == '*') || (before == '?' && byte == '?'))
            text_append(out, " ");
        if (byte == '\n')
            text_append(out, comment[1] == '\n' ? "\n *" : "\n * ");
        else
            text_append_bytes(out, byte < ' ' || byte > '~' || byte == '\\' ? "_" : comment, 1);
    }
    text_append(out, " */\n");
}
