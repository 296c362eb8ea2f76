#include <stdlib.h>
#include <string.h>

#include "compiler/base/render.h"
#include "compiler/base/text.h"
#include "tests/unit/unit.h"

/* The first place where `word` is in `text`. */
static Span span_of(Context *context, const char *text, const char *word)
{
    uint32_t start = (uint32_t)(strstr(text, word) - text);
    return (Span){source_from_text(context->arena, "a.sio", text, strlen(text)), start, start + (uint32_t)strlen(word)};
}

static const char *rendered(Context *context, bool colour)
{
    char *bytes;
    size_t size;
    FILE *out = open_memstream(&bytes, &size);
    diagnostics_render(context, out, colour);
    fclose(out);
    const char *text = arena_string(context->arena, bytes, size);
    free(bytes);
    return text;
}

static const struct {
    const char *text, *word, *shown;
} excerpts[] = {
    {"x\r\n\ty = bad\r\n", "bad", "a.sio:2:6: error: no\n    2 |         y = bad\n      |             ^^^\n"},
    {"\"\xe6\xb8\xa9\" bad", "bad", "a.sio:1:5: error: no\n    1 | \"\xe6\xb8\xa9\" bad\n      |      ^^^\n"},
    {"\033[2J\xff bad", "bad", "a.sio:1:7: error: no\n    1 | \xef\xbf\xbd[2J\xef\xbf\xbd bad\n      |       ^^^\n"},
    {"a (b\n c)", "(b\n c)", "a.sio:1:3: error: no\n    1 | a (b\n      |   ^^\n"},
    {"", "", "a.sio:1:1: error: no\n    1 |\n      | ^\n"},
};

START_TEST(the_caret_stands_under_the_place)
{
    Context *context = context_create();
    report_error(context, span_of(context, excerpts[_i].text, excerpts[_i].word), "no");
    ck_assert_str_eq(rendered(context, false), excerpts[_i].shown);
    context_destroy(context);
}

START_TEST(a_long_line_is_cut_around_the_place)
{
    Context *context = context_create();
    report_error(context, span_of(context, arena_format(context->arena, "%5000s%5000s", "bad", "end"), "bad"), "no");
    ck_assert_str_eq(rendered(context, false),
                     arena_format(context->arena, "a.sio:1:4998: error: no\n    1 | ...%43s%77s...\n      | %46s\n",
                                  "bad", "", "^^^"));
    context_destroy(context);
}

START_TEST(errors_come_first_in_order_and_once)
{
    Context *context = context_create();
    report_warning(context, (Span){0}, "careful");
    report_error(context, (Span){0}, "nowhere")->hint = "try this";
    report_error(context, span_of(context, "a b", "b"), "second")->label = "here";
    report_error(context, span_of(context, "a b", "b"), "second");
    report_note(context, report_error(context, span_of(context, "a b", "a"), "first"), span_of(context, "a b", "b"),
                "why");
    ck_assert_str_eq(rendered(context, false), "a.sio:1:1: error: first\n    1 | a b\n      | ^\n"
                                               "a.sio:1:3: note: why\n    1 | a b\n      |   -\n\n"
                                               "a.sio:1:3: error: second\n    1 | a b\n      |   ^ here\n\n"
                                               "sio: error: nowhere\n  hint: try this\n\n"
                                               "sio: warning: careful\n");
    ck_assert_ptr_nonnull(strstr(rendered(context, true), "\033[1;31merror: "));
    context_destroy(context);
}

START_TEST(a_flood_is_counted)
{
    Context *context = context_create();
    for (int i = 0; i < 25; i++)
        report_error(context, (Span){0}, "number %d", i);
    ck_assert_str_eq(strstr(rendered(context, false), "number 19"), "number 19\n\nsio: 5 more errors are not shown\n");
    context_destroy(context);
}

void unit_add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, the_caret_stands_under_the_place, 0, COUNT_OF(excerpts));
    tcase_add_test(tests, a_long_line_is_cut_around_the_place);
    tcase_add_test(tests, errors_come_first_in_order_and_once);
    tcase_add_test(tests, a_flood_is_counted);
}
