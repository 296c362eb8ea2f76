#include "compiler/core/precompile/precompile.h"

#include <string.h>

#include "compiler/core/precompile/regex.h"
#include "compiler/core/precompile/zone.h"

bool precompile_is_wanted(const Global *function, Primitive *kind)
{
    static const struct {
        const char *module, *name;
        Primitive kind;
    } takers[] = {{"Regex", "matches", PRIMITIVE_REGEX},
                  {"Regex", "captures", PRIMITIVE_REGEX},
                  {"Time", "parseIn", PRIMITIVE_ZONE},
                  {"Time", "formatIn", PRIMITIVE_ZONE},
                  {"Time", "partsIn", PRIMITIVE_ZONE}};
    for (size_t i = 0; function->is_public && i < COUNT_OF(takers); i++)
        if (strcmp(takers[i].module, function->module) == 0 && strcmp(takers[i].name, function->name) == 0) {
            *kind = takers[i].kind;
            return true;
        }
    return false;
}

/* The lowest byte of each comes first, whatever machine this is. */
static SioSlice *pack_words(Arena *arena, WordList words)
{
    char *bytes = arena_array(arena, char, 8 * words.count);
    for (size_t i = 0; i < 8 * words.count; i++)
        bytes[i] = (char)(words.items[i / 8] >> 8 * (i % 8));
    SioSlice table = sio_slice_literal(bytes, 8 * (int64_t)words.count);
    return arena_copy(arena, &table, sizeof table);
}

SioSlice precompile(Program *program, Primitive kind, SioSlice spelling, Span span)
{
    Context *context = program->context;
    Table *made = kind == PRIMITIVE_ZONE ? &program->zones : &program->regexes;
    size_t size = (size_t)spelling.length;
    SioSlice *table = table_get(made, spelling.start, size);
    if (table)
        return *table;
    const char *text = arena_string(context->arena, spelling.start, size);
    WordList words = (kind == PRIMITIVE_ZONE ? zone_compile : regex_compile)(context, text, size, span);
    if (words.count == 0)
        return (SioSlice){0};
    table = pack_words(context->arena, words);
    table_put(context->arena, made, text, size, table);
    return *table;
}

void precompile_report_unknown(Program *program, Primitive kind, Span span)
{
    bool is_zone = kind == PRIMITIVE_ZONE;
    Diagnostic *error = report_error(program->context, span, "this %s must be known while compiling",
                                     is_zone ? "time zone" : "pattern");
    report_hint(program->context, error,
                "use a constant or a `parameter`; to choose among several, pass on a function such as `%s`",
                is_zone ? "Time.partsIn \"Europe/Paris\"" : "Regex.matches \"^a+\"");
}
