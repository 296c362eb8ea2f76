#include <string.h>

#include "compiler/base/components.h"
#include "compiler/base/context.h"
#include "compiler/base/suggest.h"
#include "compiler/base/text.h"
#include "tests/unit/unit.h"

START_TEST(symbols_are_interned_as_the_table_grows)
{
    Context *context = context_create();
    Symbol first = symbol(context, "name0");
    for (int i = 1; i < 1000; i++)
        ck_assert_ptr_ne(symbol(context, arena_format(context->arena, "name%d", i)), first);
    ck_assert_ptr_eq(symbol(context, "name0"), first);
    ck_assert_uint_eq(context->symbols.count, 1000);
    context_destroy(context);
}

START_TEST(text_grows)
{
    Arena *arena = arena_create();
    Text text = {.arena = arena};
    ck_assert_str_eq(text_string(&text), "");
    text_repeat(&text, '-', 20);
    text_format(&text, "%d%s", 42, "x");
    ck_assert_str_eq(text_string(&text), "--------------------42x");
    arena_destroy(arena);
}

START_TEST(columns_count_code_points_after_a_byte_order_mark)
{
    Arena *arena = arena_create();
    const char *text = "\xef\xbb\xbfx\nZo\xc3\xab = 1";
    Position position = span_position((Span){source_from_text(arena, "a.sio", text, strlen(text)), 7, 8});
    ck_assert_uint_eq(position.line, 2);
    ck_assert_uint_eq(position.column, 5);
    arena_destroy(arena);
}

START_TEST(only_near_names_are_suggested)
{
    Suggestion suggestion = {.wrong = "tmep"};
    suggestion_offer(&suggestion, "id");
    ck_assert_ptr_null(suggestion.best);
    suggestion_offer(&suggestion, "temp");
    ck_assert_str_eq(suggestion.best, "temp");
}

START_TEST(components_come_after_what_they_need)
{
    Arena *arena = arena_create();
    static const size_t pairs[][2] = {{0, 1}, {1, 2}, {2, 1}, {2, 3}, {3, 3}};
    IndexList edges[4] = {0};
    for (size_t i = 0; i < COUNT_OF(pairs); i++)
        vector_push(arena, &edges[pairs[i][0]], pairs[i][1]);
    ComponentList found = components_find(arena, edges, 4);
    ck_assert_uint_eq(found.count, 3);
    ck_assert(found.items[0].members.items[0] == 3 && found.items[0].is_cyclic);
    ck_assert(found.items[1].members.count == 2 && found.items[1].is_cyclic);
    ck_assert(found.items[2].members.items[0] == 0 && !found.items[2].is_cyclic);
    arena_destroy(arena);
}

void unit_add_tests(TCase *tests)
{
    tcase_add_test(tests, symbols_are_interned_as_the_table_grows);
    tcase_add_test(tests, text_grows);
    tcase_add_test(tests, columns_count_code_points_after_a_byte_order_mark);
    tcase_add_test(tests, only_near_names_are_suggested);
    tcase_add_test(tests, components_come_after_what_they_need);
}
