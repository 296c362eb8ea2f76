/* The evaluator's costs and limits. What it computes is tested by the programs in tests/programs/. */
#include "compiler/core/evaluate.h"
#include "compiler/graph/elaborate.h"
#include "tests/unit/unit.h"

#include <string.h>

enum { MEGABYTE = 1 << 20 };

typedef struct {
    Evaluator *evaluator;
    const Expr *function;
    int64_t result;
} Trial;

static void call_with(void *data)
{
    Trial *trial = data;
    Value function = evaluate(trial->evaluator, trial->function);
    trial->result = evaluate_call(trial->evaluator, function, (Value[]){value_int(trial->result)}, 1).integer;
}

/* Calls `f :: Int -> Int` on 100,000, with 1 MB of stack and this much memory. */
static void expect(const char *definitions, size_t room, Failure failure, int64_t result)
{
    Context *context = context_create();
    const char *text = arena_format(
        context->arena, "f :: Int -> Int\n%s\nmain = streamSink (streamMap f (streamSource \"in\"))\n", definitions);
    Program *program = program_load(context, source_from_text(context->arena, "test.sio", text, strlen(text)));
    ck_assert_ptr_nonnull(program);
    Trial trial = {evaluator_create(program), elaborate_program(program)->vertices.items[1].op->arguments.items[0],
                   100000};
    trial.evaluator->fuel = 4000000;
    trial.evaluator->heap.room = room;
    evaluator_limit_stack(trial.evaluator, MEGABYTE);
    ck_assert_int_eq(evaluator_try(trial.evaluator, call_with, &trial), failure);
    if (!failure)
        ck_assert_int_eq(trial.result, result);
    context_destroy(context);
}

START_TEST(garbage_is_used_again)
{
    expect("f n = loop n [\"\", \"\"] Map.empty\n"
           "loop n queue m\n"
           "  | n == 0 = length queue + Map.size m\n"
           "  | otherwise = loop (n - 1) (tail queue ++ [show (n, m)]) (Map.map (\\_ -> n) (Map.insert 1 0 m))",
           MEGABYTE / 16, FAILURE_NONE, 3);
}
END_TEST

START_TEST(a_list_that_holds_itself_is_freed)
{
    expect("data Rose = Rose [Rose]\n"
           "f n = if n == 0 then 0 else f (n + 1 - length (nest (nest [])))\n"
           "nest kids = kids ++ [Rose kids]",
           MEGABYTE / 16, FAILURE_NONE, 0);
}
END_TEST

START_TEST(freeing_a_deep_value_takes_no_stack)
{
    expect("data Chain = End | Link Chain\n"
           "f n = length [foldl (\\chain _ -> Link chain) End [1 .. n]]",
           SIZE_MAX, FAILURE_NONE, 1);
}
END_TEST

START_TEST(constants_and_lazy_locals_are_computed_once)
{
    expect("slow = sum [1 .. 1000]\n"
           "f n = if n == 0 then 0 else foldl (\\total x -> total + (if x > 0 then local - slow else 0)) 0 [1 .. n]\n"
           "  where local = sum [1 .. 1000] + div n n",
           SIZE_MAX, FAILURE_NONE, 100000);
}
END_TEST

START_TEST(each_limit_stops_the_work)
{
    expect("f n = f (n + 1)", SIZE_MAX, FAILURE_FUEL, 0);
    expect("f n = 1 + f n", SIZE_MAX, FAILURE_STACK, 0);
    expect("f n = length [1 .. n]", MEGABYTE, FAILURE_MEMORY, 0);
    expect("f n = length [-n .. 9223372036854775807]", SIZE_MAX, FAILURE_MEMORY, 0);
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_test(tests, garbage_is_used_again);
    tcase_add_test(tests, a_list_that_holds_itself_is_freed);
    tcase_add_test(tests, freeing_a_deep_value_takes_no_stack);
    tcase_add_test(tests, constants_and_lazy_locals_are_computed_once);
    tcase_add_test(tests, each_limit_stops_the_work);
}
