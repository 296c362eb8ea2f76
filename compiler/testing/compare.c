#include "compiler/testing/compare.h"

#include <jansson.h>
#include <math.h>
#include <string.h>

#include "compiler/base/suggest.h"
#include "compiler/base/text.h"
#include "compiler/base/utf8.h"
#include "compiler/catalog/field.h"
#include "runtime/core/json_text.h"
#include "runtime/core/text.h"
#include "runtime/format/time_syntax.h"

enum { MOST_ROWS_SHOWN = 10 };

/* C libraries differ in the last digits of `sin` and its kin, and people do not type all seventeen. */
static const double relative_tolerance = 1e-9;

static bool is_same_time(const char *first, const char *second)
{
    int64_t times[2];
    return strchr(first, ':') && text_ends_with(second, "Z") &&
           !sio_read_time(&(SioSpelling){0}, sio_text_of(first), &times[0]) &&
           !sio_read_time(&(SioSpelling){0}, sio_text_of(second), &times[1]) && times[0] == times[1];
}

static bool is_same(json_t *wanted, json_t *got, double tolerance);

/* NULL if they are alike. */
static const char *differing_key(json_t *wanted, json_t *got, double tolerance)
{
    const char *key;
    json_t *value;
    json_object_foreach(wanted, key, value) if (!is_same(value, json_object_get(got, key), tolerance)) return key;
    json_object_foreach(got, key, value) if (!json_object_get(wanted, key)) return key;
    return NULL;
}

static bool is_same(json_t *wanted, json_t *got, double tolerance)
{
    if (json_is_number(wanted) && json_is_real(got))
        return fabs(json_number_value(wanted) - json_real_value(got)) <=
               fmax(tolerance, relative_tolerance * fabs(json_real_value(got)));
    if (json_is_object(wanted) && json_is_object(got))
        return !differing_key(wanted, got, tolerance);
    if (json_is_array(wanted) && json_is_array(got) && json_array_size(wanted) == json_array_size(got)) {
        for (size_t index = 0; index < json_array_size(got); index++)
            if (!is_same(json_array_get(wanted, index), json_array_get(got, index), tolerance))
                return false;
        return true;
    }
    return json_equal(wanted, got) || (json_is_string(wanted) && json_is_string(got) &&
                                       is_same_time(json_string_value(wanted), json_string_value(got)));
}

/* Gives NULL if the rows are alike; or else the field in which they differ, which may be empty. */
static const char *row_difference(Arena *arena, const char *wanted_row, const char *row, double tolerance)
{
    json_t *wanted = json_loads(wanted_row, JSON_DECODE_ANY, NULL);
    json_t *got = json_loads(row, JSON_DECODE_ANY | JSON_ALLOW_NUL, NULL);
    const char *key = json_is_object(wanted) && json_is_object(got) ? differing_key(wanted, got, tolerance) : NULL;
    const char *difference = is_same(wanted, got, tolerance) ? NULL : arena_format(arena, "%s", key ? key : "");
    json_decref(wanted);
    json_decref(got);
    return difference;
}

static StringList rows_of(Arena *arena, const TestOutput *output)
{
    StringList rows = {0};
    const char *text = file_read(arena, output->path).bytes;
    for (const char *end; text && (end = strchr(text, '\n')); text = end + 1)
        vector_push(arena, &rows, arena_string(arena, text, (size_t)(end - text)));
    return rows;
}

static void show_rows(Text *text, char sign, StringList rows, size_t first, size_t end)
{
    for (size_t index = first; index < end && index < first + MOST_ROWS_SHOWN; index++)
        text_format(text, "%c %s\n", sign, rows.items[index]);
    if (end > first + MOST_ROWS_SHOWN)
        text_format(text, "%c ... and %zu more\n", sign, end - first - MOST_ROWS_SHOWN);
}

static void compare_rows(Text *text, const char *sink, StringList wanted, StringList got, double tolerance)
{
    size_t same = 0, tail = 0, fewest = wanted.count < got.count ? wanted.count : got.count;
    const char *field = NULL;
    while (same < fewest && !(field = row_difference(text->arena, wanted.items[same], got.items[same], tolerance)))
        same++;
    while (same + tail < fewest && !row_difference(text->arena, wanted.items[wanted.count - 1 - tail],
                                                   got.items[got.count - 1 - tail], tolerance))
        tail++;
    if (same == wanted.count && same == got.count)
        return;
    text_format(text, "`%s` differs at row %zu", sink, same + 1);
    if (wanted.count != got.count)
        text_format(text, "; it has %zu of them, not %zu", got.count, wanted.count);
    else if (field && *field)
        text_format(text, ", in `%s`", field);
    text_append(text, " (- expected, + got):\n");
    show_rows(text, ' ', got, same - (same > 0), same);
    show_rows(text, '-', wanted, same, wanted.count - tail);
    show_rows(text, '+', got, same, got.count - tail);
}

static const Item *expected_of(const TestCase *test, const TestOutput *output)
{
    const Entry *entry = test->expected ? document_find(test->expected, output->sink->endpoint) : NULL;
    return entry ? entry->value : NULL;
}

void expectations_check(Context *context, const TestCase *test, TestOutputList outputs)
{
    SymbolList names = {0};
    vector_each (output, outputs)
        vector_push(context->arena, &names, output->sink->endpoint);
    for (size_t index = 0; test->expected && index < test->expected->entries.count; index++) {
        const Entry *entry = &test->expected->entries.items[index];
        bool is_known = false;
        vector_each (name, names)
            is_known |= *name == entry->key->text;
        if (!is_known)
            suggest_among(context, report_error(context, entry->key->span, "there is no sink `%s`", entry->key->text),
                          entry->key->text, names);
        else if (!entry->value->is_null)
            field_expect(context, entry->value, ITEM_SEQUENCE, "what a sink is to write");
    }
}

const char *expectations_compare(Context *context, const TestCase *test, TestOutputList outputs)
{
    Text text = {.arena = context->arena};
    if (!test->expected || test->expected->entries.count == 0)
        return "it has no `expect`; `sio test --update` writes one from the present output\n";
    vector_each (output, outputs) {
        const Item *expected = expected_of(test, output);
        StringList wanted = {0};
        if (!expected)
            continue;
        vector_each (row, expected->entries)
            vector_push(context->arena, &wanted, document_json(context->arena, row->value, output->sink->type));
        compare_rows(&text, output->sink->endpoint, wanted, rows_of(context->arena, output), test->tolerance);
    }
    return text_string(&text);
}

/* JSON is YAML, but for the characters that YAML forbids or takes for the end of a line. */
static void append_row(Text *text, const char *row)
{
    text_append(text, "  - ");
    for (Character next; *row && (next = utf8_decode(row)).size > 0; row += next.size) {
        uint32_t code = next.code;
        if ((code >= 0x7F && code <= 0x9F) || code == 0x2028 || code == 0x2029 || code == 0xFFFE || code == 0xFFFF)
            text_format(text, "\\u%04x", code);
        else
            text_append_bytes(text, row, next.size);
    }
    text_append(text, "\n");
}

/* A sink's name is one of the program's, and needs no quotes. */
const char *expectations_from_output(Arena *arena, const TestCase *test, TestOutputList outputs)
{
    Text text = {.arena = arena};
    vector_each (output, outputs) {
        if (test->expected && test->expected->entries.count > 0 && !expected_of(test, output))
            continue;
        StringList rows = rows_of(arena, output);
        text_format(&text, "%s:%s\n", output->sink->endpoint, rows.count ? "" : " []");
        vector_each (row, rows)
            append_row(&text, *row);
    }
    return text_string(&text);
}
