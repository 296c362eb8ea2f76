/* Instantiation, seen through the printer. */
#include <string.h>

#include "compiler/base/text.h"
#include "compiler/core/print.h"
#include "compiler/core/verify.h"
#include "tests/unit/unit.h"

static Context *context;
static Program *program;

static void set_up(void)
{
    context = context_create();
}

static void tear_down(void)
{
    context_destroy(context);
}

static const Expr *find(const Expr *expr, bool (*is_wanted)(const Expr *))
{
    const Expr *found = is_wanted(expr) ? expr : NULL;
    for (size_t i = 0; i < expr_child_count(expr) && !found; i++)
        found = find(expr_child(expr, i), is_wanted);
    return found;
}

static bool is_f(const Expr *expr)
{
    return expr->kind == EXPR_GLOBAL && strcmp(expr->global->name, "f") == 0;
}

static bool is_delay(const Expr *expr)
{
    return expr->kind == EXPR_PRIMITIVE && expr->primitive.operation == PRIMITIVE_DELAY;
}

/* The body of `f`, or NULL if the program is refused. `slow` stands for anything that may not end. */
static const Expr *instantiate(const char *definitions)
{
    const char *text = arena_format(context->arena,
                                    "%s\nslow :: Int -> Int\nslow n = slow n\n"
                                    "main = streamSink (streamMap (\\n -> const (n + 1) f) (streamSource \"n\"))\n",
                                    definitions);
    program = program_load(context, source_from_text(context->arena, "test.sio", text, strlen(text)));
    return program ? global_body(program, find(global_body(program, program->sinks.items[0]), is_f)->global) : NULL;
}

static const struct {
    const char *source, *printed;
    bool is_delayed;
} cases[] = {
    /* Calls */
    {"f n = max 1 $ n |> min 2 |> (+ 3)", "\\n -> max 1 (min 2 n + 3)", false},
    {"f = (map Just, sqrt, .a.b { a = { b = 1 } }, (slow 1 >), abs . slow)",
     "(map Just, sqrt, { a = { b = 1 } }.a.b, let operand = slow 1 in \\x -> x < operand, abs . slow)", false},
    {"f r = { r | a = -1.5, b = r.c /= 2 && r.b }", "\\r -> { r | a = -1.5, b = r.c /= 2 && r.b }", false},
    {"f n = (same (n + 1), same \"a\\n\") where same x = x",
     "\\n -> let same = \\x -> x in let same2 = \\x -> x in (same2 (n + 1), same \"a\\n\")", false},
    {"f = slow . f", "\\x -> (slow . f) x", false},
    /* Matches */
    {"f [] = 0\nf [x] = x\nf (x : _ : rest) = x + f rest",
     "\\xs -> case xs of [] -> 0; [x] -> x; x : _ : rest -> x + f rest", false},
    {"f a b = case (a, b) of (Just 1, True) -> 1; _ -> slow 2 + 1",
     "\\a b -> let fallback = \\_ -> slow 2 + 1 in case a of Just x -> if b then if x == 1 then 1 else fallback () "
     "else fallback (); _ -> fallback ()",
     false},
    {"f n = case head [slow n] of Just x -> x; Nothing -> 0", "\\n -> head [slow n] ?? 0", false},
    /* Local definitions */
    {"f n = if n > 0 then b else 0 where a = slow n; b = a + 1; unused = slow 0",
     "\\n -> if n > 0 then let a = slow n in let b = a + 1 in b else 0", false},
    {"f xs = (xs ++ [1], if null xs then 0 else n) where n = length xs + 1",
     "\\xs -> let n = length xs + 1 in (xs ++ [1], if null xs then 0 else n)", false},
    {"f n = if n > 0 then a + b else 0 where (a, b) = (slow n, 1)",
     "\\n -> if n > 0 then let parts = (slow n, 1) in let a = fst parts in let b = snd parts in a + b else 0", false},
    {"f xs = map (\\x -> x - m) xs where m = mean xs", "\\xs -> let m = mean xs in map (\\x -> x - m) xs", false},
    {"f xs = map (\\x -> x - m) xs where m = slow 1", "\\xs -> let m = slow 1 in map (\\x -> x - m) xs", true},
    {"f n = if n > 0 then g 1 else 0 where m = slow n; g x = x + m",
     "\\n -> if n > 0 then let m = slow n in let g = \\x -> x + m in g 1 else 0", false},
    {"f n = go 0 where go i = if i > n + 1 then i else go (i + 1)",
     "\\n -> (let go = \\n2 i -> if i > n2 + 1 then i else go n2 (i + 1) in go) n 0", false},
};

START_TEST(a_definition_becomes_this_core)
{
    const Expr *body = instantiate(cases[_i].source);
    ck_assert_ptr_nonnull(body);
    ck_assert_ptr_null(verify_expr(program, body));
    ck_assert_str_eq(print_expr(program, body), cases[_i].printed);
    ck_assert_int_eq(find(body, is_delay) != NULL, cases[_i].is_delayed);
    ck_assert_ptr_nonnull(instantiate(arena_format(context->arena, "f = %s", cases[_i].printed)));
}

/* A decision tree for these clauses would double with each one. */
START_TEST(a_match_grows_with_its_source)
{
    enum { PAIRS = 12 };
    Text text = {.arena = context->arena};
    for (int row = 0; row <= PAIRS; row++) {
        text_append(&text, "f");
        for (int column = 0; column < 2 * PAIRS; column++)
            text_append(&text, column / 2 == row ? " True" : " _");
        text_format(&text, " = %d\n", row);
    }
    ck_assert_uint_lt(instantiate(text_string(&text))->size, (size_t)20 * PAIRS);
}

START_TEST(sinking_copies_no_more_than_a_little)
{
    enum { DEPTH = 40 };
    Text text = {.arena = context->arena};
    text_append(&text, "f n = if n > 0 then a0 else 0 where\n");
    for (int i = 0; i < DEPTH; i++)
        text_format(&text, "  a%d = if n > 1 then a%d else if n > 2 then a%d + 1 else 0\n", i, i + 1, i + 1);
    text_format(&text, "  a%d = slow n", DEPTH);
    const Expr *body = instantiate(text_string(&text));
    ck_assert_uint_lt(body->size, (size_t)100 * DEPTH);
    ck_assert_ptr_null(find(body, is_delay));
}

START_TEST(a_type_that_explodes_is_refused)
{
    Text text = {.arena = context->arena};
    text_append(&text, "data T0 = T0 Int\n");
    for (int i = 1; i <= 40; i++)
        text_format(&text, "data T%d = T%d T%d T%d\n", i, i, i - 1, i - 1);
    text_append(&text, "f (T40 a _) = a");
    ck_assert_ptr_null(instantiate(text_string(&text)));
    ck_assert_uint_eq(context->error_count, 1);
    ck_assert_ptr_nonnull(strstr(context->diagnostics.items[0]->message, "too large"));
}

START_TEST(a_literal_must_fit_each_type_at_which_it_is_used)
{
    ck_assert_ptr_nonnull(instantiate("big x = x + 10000000000000000000\nf = big 1.5"));
    ck_assert_ptr_null(instantiate("big x = x + 10000000000000000000\nf = big (length [])"));
}

START_TEST(field_order_tells_types_apart_only_for_output)
{
    const Expr *body =
        instantiate("data Tree a = Leaf | Node (Tree a) a (Int -> Int)\ntype P = { b :: Int, \"a a\" :: [Float] }\n"
                    "f :: (Tree P, Tree { \"a a\" :: [Float], b :: Int }, Maybe (Maybe ()) -> Int)\n"
                    "f = (Leaf, Leaf, const 1)");
    const Type **parts = body->type->parts.items;
    ck_assert_ptr_ne(parts[0], parts[1]);
    ck_assert(type_same(parts[0], parts[1]));
    ck_assert_uint_eq(type_hash(program, parts[0]), type_hash(program, parts[1]));
    ck_assert_uint_ne(type_hash(program, parts[0]), type_hash(program, parts[0]->parts.items[0]));
    ck_assert(parts[0]->has_function && parts[0]->is_recursive && !parts[0]->parts.items[0]->has_function);
    ck_assert_str_eq(type_show(program, body->type), "(Tree P, Tree P, Maybe (Maybe ()) -> Int)");
}

START_TEST(a_rule_is_instantiated_only_at_types_that_meet_its_constraints)
{
    instantiate("f = 1\nrule twice s: streamMap (\\r -> r.x + r.x) s ==> streamMap (\\r -> 2 * r.x) s");
    const Rule *rule = vector_last(program->rules);
    ck_assert_str_eq(print_expr(program, rule_side(program, rule, RULE_RIGHT, rule->variables)),
                     "\\s -> streamMap (\\r -> 2 * r.x) s");
    Symbol name = symbol(context, "x");
    for (TypeKind kind = TYPE_INT; kind <= TYPE_STRING; kind++) {
        const Type *field = type_simple(program, kind), *types[2];
        ck_assert_uint_eq(rule->variables.count, COUNT_OF(types));
        for (size_t i = 0; i < COUNT_OF(types); i++)
            types[i] =
                rule->variables.items[i]->parts.count > 0 ? type_record(program, &name, TYPES(program, field)) : field;
        ck_assert_int_eq(rule_side(program, rule, RULE_LEFT, type_list(program, types, 2)) != NULL,
                         kind != TYPE_STRING);
    }
}

START_TEST(substitution_stops_where_the_local_is_bound_again)
{
    const Expr *lambda = instantiate("f n = n + 1"), *two = expr_int(program, lambda->span, 2);
    const Expr *open = expr_apply(program, lambda->span, lambda, EXPRS(program, lambda->lambda.body));
    ck_assert_str_eq(verify_expr(program, open), "`n` is not in scope");
    const Expr *closed = expr_substitute(program, open, lambda->lambda.parameters, EXPRS(program, two));
    ck_assert_str_eq(print_argument(program, closed), "((\\n -> n + 1) (2 + 1))");
    ck_assert_ptr_null(verify_expr(program, closed));
    ck_assert_ptr_nonnull(verify_expr(program, expr_apply(program, lambda->span, lambda, EXPRS(program, lambda))));
}

void unit_add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, set_up, tear_down);
    tcase_add_loop_test(tests, a_definition_becomes_this_core, 0, COUNT_OF(cases));
    tcase_add_test(tests, a_match_grows_with_its_source);
    tcase_add_test(tests, sinking_copies_no_more_than_a_little);
    tcase_add_test(tests, a_type_that_explodes_is_refused);
    tcase_add_test(tests, a_literal_must_fit_each_type_at_which_it_is_used);
    tcase_add_test(tests, field_order_tells_types_apart_only_for_output);
    tcase_add_test(tests, a_rule_is_instantiated_only_at_types_that_meet_its_constraints);
    tcase_add_test(tests, substitution_stops_where_the_local_is_bound_again);
}
