/* What wiring makes of a program: its operators' names, arguments and facts. */
#include "compiler/base/text.h"
#include "compiler/core/print.h"
#include "compiler/graph/elaborate.h"
#include "tests/unit/unit.h"

#include <string.h>

typedef struct {
    Context *context;
    Program *program;
    const Graph *graph;
} Wired;

/* The program has a source of Ints, `xs`, on its first two lines. */
static Wired wire(const char *definitions)
{
    Wired wired = {.context = context_create()};
    Arena *arena = wired.context->arena;
    const char *text = arena_format(arena, "xs :: Stream Int\nxs = streamSource \"in\"\n%s\n", definitions);
    wired.program = program_load(wired.context, source_from_text(arena, "test.sio", text, strlen(text)));
    ck_assert_ptr_nonnull(wired.program);
    wired.graph = elaborate_program(wired.program);
    ck_assert_ptr_nonnull(wired.graph);
    return wired;
}

/* Checks what `describe` says of the operators, in order of flow. */
static void expect(const char *(*describe)(const Wired *wired, size_t vertex), const char *definitions,
                   const char *wanted)
{
    Wired wired = wire(definitions);
    Text text = {.arena = wired.context->arena};
    for (size_t vertex = 0; vertex < wired.graph->vertices.count; vertex++) {
        const char *description = describe(&wired, vertex);
        if (description)
            text_format(&text, "%s%s", text.size > 0 ? ", " : "", description);
    }
    ck_assert_str_eq(text_string(&text), wanted);
    context_destroy(wired.context);
}

static const Operator *operator_at(const Wired *wired, size_t vertex)
{
    return wired->graph->vertices.items[vertex].op;
}

static const char *name(const Wired *wired, size_t vertex)
{
    return operator_name(wired->program, operator_at(wired, vertex));
}

static const char *place(const Wired *wired, size_t vertex)
{
    return operator_place(wired->program, operator_at(wired, vertex));
}

static const char *last_argument(const Wired *wired, size_t vertex)
{
    ExprList arguments = operator_at(wired, vertex)->arguments;
    return arguments.count > 0 ? print_expr(wired->program, vector_last(arguments)) : NULL;
}

static const char *name_if_ordered(const Wired *wired, size_t vertex)
{
    return operator_at(wired, vertex)->facts.is_ordered ? name(wired, vertex) : NULL;
}

static const char *window_in_need(const Wired *wired, size_t vertex)
{
    if (operator_at(wired, vertex)->kind != OPERATOR_SOURCE)
        return NULL;
    const Operator *window = graph_needs_arrival_times(wired->program, wired->graph, vertex);
    return window ? window->origin->name : "none";
}

START_TEST(an_operator_goes_by_its_name_or_function_or_kind)
{
    expect(
        name,
        "rises new old = new > old\n"
        "main = xs |> streamFilterAcc const 0 rises |> streamScan max 0 |> streamMap negate |> streamNamed \"flip\"\n"
        "  |> streamFilter (rises 3) |> streamMap Bits.xor |> streamMap local |> streamSink\n"
        "  where local f = f 1",
        "in, rises, max, flip, filter, Bits.xor, local, main");
}
END_TEST

START_TEST(a_name_survives_being_passed_on)
{
    expect(name,
           "each f = streamMap f xs\n"
           "main = foldl (flip streamMap) (each abs) [negate] |> streamChangesOn even |> streamChanges\n"
           "  |> streamWindowAggregate (chop 2) sum |> streamSink",
           "in, abs, negate, even, filterAcc, window, sum, main");
}
END_TEST

START_TEST(repeats_are_numbered_in_the_order_written)
{
    expect(name, "main = streamSink $ streamMap (+ 1) $ streamMap (+ 2) xs", "in, map#2, map#1, main");
    expect(name, "main = xs |> streamMap (+ 1) |> streamMap (+ 2) |> streamSink", "in, map#1, map#2, main");
    expect(name, "twice f = f . f\nmain = streamSink (streamNamed \"map#1\" (twice (twice (streamMap (+ 1))) xs))",
           "in, map#2, map#3, map#4, map#1, main");
}
END_TEST

START_TEST(places_are_in_the_users_file)
{
    expect(place, "stages = streamChanges >>> streamWindowAggregate complete sum\nmain = streamSink (stages xs)",
           "test.sio:2:6, test.sio:3:10, test.sio:3:28, test.sio:3:28, test.sio:4:1");
}
END_TEST

START_TEST(a_stream_used_twice_is_one_operator)
{
    expect(name, "both s = streamJoin s s\nmain = streamSink (both (streamMerge [xs, streamSource \"in\"]))",
           "in, merge, join, main");
}
END_TEST

START_TEST(arguments_stay_as_written)
{
    expect(last_argument,
           "above limit x = x > limit\n"
           "keep limit = streamFilter (above limit)\n"
           "main = xs |> keep (2 + 3) |> keep (sum [1 .. 100000]) |> streamScan (+) (sum [1, 2])\n"
           "  |> streamWindow (chop (2 * 4)) |> streamSink",
           "above 5, above (sum [1 .. 100000]), sum [1, 2], chop 8");
}
END_TEST

START_TEST(a_costly_capture_is_named_so_that_it_is_computed_once)
{
    Wired wired = wire("keep limit = streamFilter (even . max limit)\nmain = streamSink (keep (sum [1 .. 100000]) xs)");
    const Expr *test = operator_at(&wired, 1)->arguments.items[0]->tag.term;
    const Expr *limit = vector_last(vector_last(test->apply.arguments)->apply.arguments);
    ck_assert_int_eq(limit->kind, EXPR_GLOBAL);
    ck_assert_str_eq(print_expr(wired.program, global_body(wired.program, limit->global)), "sum [1 .. 100000]");
    context_destroy(wired.context);
}
END_TEST

START_TEST(order_is_known_where_it_holds)
{
    expect(name_if_ordered,
           "timed = streamTimed Time.fromMillis xs\n"
           "a = timed |> streamFilter even |> streamWindow (sliding 2) |> streamNamed \"slid\" |> streamSink\n"
           "b = streamMerge [timed, xs] |> streamWindow (tumbling 1s) |> streamNamed \"tumbled\" |> streamSink\n"
           "c = timed |> streamEvents |> streamFromEvents |> streamSink\n"
           "d = timed |> streamWindow complete |> streamSink",
           "Time.fromMillis, even, slid, a, tumbled, b, events");
}
END_TEST

START_TEST(a_time_window_needs_the_times_that_reach_it)
{
    expect(window_in_need, "main = streamSink (streamWindow (chopTime 1s) (streamTimed Time.fromMillis xs))", "none");
    expect(window_in_need,
           "main = streamSink (streamWindow (chopTime 1s) (streamJoin xs (streamSource \"right\" :: Stream Int)))",
           "window, none");
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_test(tests, an_operator_goes_by_its_name_or_function_or_kind);
    tcase_add_test(tests, a_name_survives_being_passed_on);
    tcase_add_test(tests, repeats_are_numbered_in_the_order_written);
    tcase_add_test(tests, places_are_in_the_users_file);
    tcase_add_test(tests, a_stream_used_twice_is_one_operator);
    tcase_add_test(tests, arguments_stay_as_written);
    tcase_add_test(tests, a_costly_capture_is_named_so_that_it_is_computed_once);
    tcase_add_test(tests, order_is_known_where_it_holds);
    tcase_add_test(tests, a_time_window_needs_the_times_that_reach_it);
}
