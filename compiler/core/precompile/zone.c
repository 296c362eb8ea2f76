/* A zone's yearly rule is spelt out up to the last year that a Time can have, so a node only searches a table. */
#include "compiler/core/precompile/zone.h"

#include <glob.h>
#include <string.h>
#include <strings.h>

#include "compiler/base/suggest.h"
#include "compiler/base/text.h"
#include "runtime/core/arithmetic.h"
#include "runtime/core/calendar.h"
#include "runtime/core/zone_table.h"
#include "runtime/format/local_time.h"

/* A little beyond the range of a Time, either way from 1970. */
static const int64_t FURTHEST_SECOND = INT64_MAX / SIO_SECOND + INT64_C(2) * SIO_DAY_SECONDS;

/* The database's folder also holds this machine's own zone, and copies that count leap seconds. Those have names in
 * lower case. */
static bool may_name_zone(const char *name, size_t size)
{
    return strlen(name) == size && !strchr(name, '.') &&
           (*name == '+' || *name == '-' || (*name >= 'A' && *name <= 'Z'));
}

static WordList tabulate(Arena *arena, const SioZone *zone)
{
    WordList words = {0};
    int64_t second = -FURTHEST_SECOND;
    int offset = zone->rules ? sio_zone_offset(zone->rules, second) : zone->offsets[0];
    vector_push(arena, &words, sio_zone_word(second, offset));
    while (zone->rules && (second = sio_zone_next_change(zone->rules, second)) < FURTHEST_SECOND) {
        int before = offset;
        offset = sio_zone_offset(zone->rules, second);
        if (offset != before)
            vector_push(arena, &words, sio_zone_word(second, offset));
    }
    return words;
}

static SymbolList list_zones(Context *context)
{
    static const char *const depths[] = {"[A-Z]*", "[A-Z]*/*", "[A-Z]*/*/*"};
    SymbolList names = {0};
    for (size_t depth = 0; depth < COUNT_OF(depths); depth++) {
        glob_t found = {0};
        glob(arena_format(context->arena, "%s/%s", sio_zone_folder(), depths[depth]), GLOB_MARK, NULL, &found);
        for (size_t i = 0; i < found.gl_pathc; i++)
            if (!text_ends_with(found.gl_pathv[i], "/"))
                vector_push(context->arena, &names, symbol(context, found.gl_pathv[i] + strlen(sio_zone_folder()) + 1));
        globfree(&found);
    }
    return names;
}

/* A zone with the same city is preferred to one that is spelt alike. */
static const char *likeliest(SymbolList names, const char *wrong)
{
    Suggestion suggestion = {.wrong = wrong};
    vector_each (name, names) {
        if (strcasecmp(path_name(*name), path_name(wrong)) == 0)
            return *name;
        suggestion_offer(&suggestion, *name);
    }
    return suggestion.best;
}

static void report_unknown(Context *context, const char *name, Span span)
{
    Diagnostic *error = report_error(context, span, "there is no time zone `%s`", name);
    SymbolList names = list_zones(context);
    const char *meant = likeliest(names, name);
    if (names.count == 0)
        report_hint(context, error, "%s has no zones: install the package tzdata, or set TZDIR", sio_zone_folder());
    else if (meant)
        report_hint(context, error, "did you mean `%s`?", meant);
    else
        report_hint(context, error, "use a name such as `Europe/Paris` or `UTC`, or an offset such as `+05:30`");
}

WordList zone_compile(Context *context, const char *name, size_t size, Span span)
{
    SioZone zone;
    if (!may_name_zone(name, size) || !sio_zone_set(&zone, name)) {
        report_unknown(context, name, span);
        return (WordList){0};
    }
    WordList words = tabulate(context->arena, &zone);
    sio_zone_release(&zone);
    return words;
}
