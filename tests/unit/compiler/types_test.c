#include <string.h>

#include "compiler/base/text.h"
#include "compiler/types/checked.h"
#include "tests/unit/unit.h"

static CheckedProgram *check_text(Context *context, const char *text)
{
    return check_program(context, source_from_text(context->arena, "test.sio", text, strlen(text)));
}

static const char *first_message(const Context *context)
{
    return context->diagnostics.count ? context->diagnostics.items[0]->message : "";
}

/* Each program defines `it` first. */
static const struct {
    const char *program, *type;
} inferences[] = {
    {"it x = x", "a -> a"},
    {"it = 1", "Num a => a"},
    {"it = 5s", "Float"},
    {"it a b = a ++ b < b", "(Ord a, Append a) => a -> a -> Bool"},
    {"it x n = -x ^ n", "Num a => a -> Int -> a"},
    {"it f g = f >>> g", "(a -> b) -> (b -> c) -> a -> c"},
    {"it = ($ True)", "(Bool -> a) -> a"},
    {"it = (`div` 2)", "Int -> Int"},
    {"it = (?? \"\")", "Maybe String -> String"},
    {"it = id id (fst (not, 1)) True", "Bool"},
    {"it = .pos.lat", "{ r | pos :: { r2 | lat :: a } } -> a"},
    {"it r = { r | on = True }", "{ r | on :: Bool } -> { r | on :: Bool }"},
    {"it r = r == r && r.f > r.g", "(Ord r, Ord a) => { r | f :: a, g :: a } -> Bool"},
    {"it { \"a b\" = Just x } = x\nit _ = ()", "{ r | \"a b\" :: Maybe () } -> ()"},
    /* A record keeps its written order through a function, and through a comparison with another order. */
    {"it = (\\r -> if r == { a = (), b = () } then r else r) { b = (), a = () }", "{ b :: (), a :: () }"},
    {"it = id (x :: P)\nx = { b = True, a = \"\" }\ntype P = { a :: String, b :: Bool }", "P"},
    {"it = x.inner\nx :: Box Int\nx = { inner = [] }\ntype Box a = { inner :: [Event a] }", "[Event Int]"},
    {"it :: Named (Aged r) -> r\nit r = r\ntype Named r = { r | name :: String }\ntype Aged r = { r | age :: Int }",
     "{ r | age :: Int, name :: String } -> { r | age :: Int, name :: String }"},
    /* Local definitions are polymorphic, but not in what they take from outside. */
    {"it = let twice x = (x, x); n = 1 in (twice \"\", twice True, n / 2, div n 2)",
     "((String, String), (Bool, Bool), Float, Int)"},
    {"it r = let field _ = r.x in (field 1, not (field \"\"))", "{ r | x :: Bool } -> (Bool, Bool)"},
    {"it :: a -> [a]\nit x = ys where ys :: [a]; ys = [x]", "a -> [a]"},
    /* Recursion. */
    {"it [] = 0\nit (_ : xs) = other xs\nother xs = 1 + it xs", "Num b => [a] -> b"},
    {"it :: [a] -> Int\nit xs = other xs\nother :: [b] -> Int\nother ys = it ys", "[a] -> Int"},
    {"it _ n = signed n\nsigned :: Int -> Int\nsigned n = it \"\" n + it True n", "a -> Int -> Int"},
    {"it = sum . map (\\(Rose kids) -> 1 + it kids)\ndata Rose = Rose [Rose]", "Num a => [Rose] -> a"},
    /* A source has one type, which all its uses decide; a function of streams has many. */
    {"it = streamSource \"s\"\nlate = streamMap (\\r -> r.z + 1) early\nearly = streamFilter (\\r -> r.a && r.z > 0) "
     "it",
     "Stream { z :: Int, a :: Bool }"},
    {"it :: Stream { r | t :: Float }\nit = streamSource \"s\"\nuser = streamFilter .on it",
     "Stream { t :: Float, on :: Bool }"},
    {"it = streamSource \"s\"", "Stream _"},
    {"it = streamMap fst >>> streamChanges", "Ord a => Stream (a, b) -> Stream a"},
    {"it = chop 2", "WindowMaker a"},
    /* A program's names hide the library's. */
    {"it = map Just\nmap f = f ()\ndata Own a = Just a", "Own ()"},
    {"it = 10000000000000000000\nhalf = it / 2", "Float"},
};

START_TEST(types_are_inferred)
{
    Context *context = context_create();
    const CheckedProgram *program = check_text(context, inferences[_i].program);
    ck_assert_str_eq(first_message(context), "");
    ck_assert_str_eq(checked_show_signature(context, program->main->block.definitions.items[0]->type),
                     inferences[_i].type);
    context_destroy(context);
}

START_TEST(groups_come_after_those_that_they_use)
{
    Context *context = context_create();
    DefinitionGroupList groups =
        check_text(context, "top = odds 3\nodds n = evens n\nevens n = base && odds n\nbase = True")
            ->main->block.groups;
    ck_assert_uint_eq(groups.count, 3);
    ck_assert_str_eq(groups.items[0].members.items[0]->binding->name, "base");
    ck_assert(!groups.items[0].is_recursive && groups.items[1].is_recursive);
    ck_assert_uint_eq(groups.items[1].members.count, 2);
    ck_assert_str_eq(groups.items[2].members.items[0]->binding->name, "top");
    context_destroy(context);
}

static size_t memory_for_chain(int length)
{
    Context *context = context_create();
    Text text = {.arena = context->arena};
    text_append(&text, "s0 = streamSource \"s\"\nf0 x = x\n");
    for (int i = 0; i < length; i++)
        text_format(&text, "f%d x = f%d x + 1\ns%d = streamFilter (\\r -> f%d r.x > 0) s%d\n", i + 1, i, i + 1, i, i);
    check_text(context, text_string(&text));
    ck_assert_str_eq(first_message(context), "");
    size_t size = arena_size(context->arena);
    context_destroy(context);
    return size;
}

START_TEST(memory_grows_in_step_with_the_program)
{
    size_t library = memory_for_chain(0);
    ck_assert_uint_le(memory_for_chain(2000) - library, 12 * (memory_for_chain(200) - library));
}

/* Each line doubles a type, in size or in depth. It names two steps: its own, and the one before. */
static const struct {
    const char *start, *line;
} explosions[] = {
    {"f0 x = [x]\n", "f%1$d = f%2$d . f%2$d\n"},
    {"type T0 = Int\n", "type T%1$d = (T%2$d, T%2$d)\n"},
    {"type T0 a = [a]\n", "type T%1$d a = T%2$d (T%2$d a)\n"},
    {"f x = () where\n  a0 = x\n", "  (a%1$d, _) = ((a%2$d, a%2$d), ())\n"},
};

START_TEST(a_type_that_explodes_gets_one_error)
{
    Context *context = context_create();
    Text text = {.arena = context->arena};
    text_append(&text, explosions[_i].start);
    for (int i = 0; i < 100; i++)
        text_format(&text, explosions[_i].line, i + 1, i);
    check_text(context, text_string(&text));
    ck_assert_str_eq(first_message(context), "the type here grows too large to check");
    ck_assert_uint_eq(context->error_count, 1);
    context_destroy(context);
}

/* Drafts leave their marks on the library's types, and those that fail undo changes to them. */
START_TEST(one_library_serves_many_drafts)
{
    static const char faulty[] = "it = (Time.hour 1s, sort [not], Map.size [mean], chop True)";
    Context *lasting = context_create();
    CheckedProgram *library = check_library(lasting);
    size_t size = arena_size(lasting->arena), module_count = library->modules.count;
    for (size_t i = 0; i < 2 * COUNT_OF(inferences); i++) {
        Context *context = context_extend(lasting);
        const char *text = i % 2 ? inferences[i / 2].program : faulty;
        Draft draft = {.main = source_from_text(context->arena, "test.sio", text, strlen(text))};
        const Definition *it = check_draft(context, library, &draft)->main->block.definitions.items[0];
        ck_assert_uint_eq(context->error_count, i % 2 ? 0 : 4);
        if (i % 2)
            ck_assert_str_eq(checked_show_signature(context, it->type), inferences[i / 2].type);
        context_destroy(context);
    }
    ck_assert_uint_eq(arena_size(lasting->arena), size);
    ck_assert_uint_eq(library->modules.count, module_count);
    context_destroy(lasting);
}

void unit_add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, types_are_inferred, 0, COUNT_OF(inferences));
    tcase_add_test(tests, groups_come_after_those_that_they_use);
    tcase_add_test(tests, one_library_serves_many_drafts);
    tcase_add_test(tests, memory_grows_in_step_with_the_program);
    tcase_add_loop_test(tests, a_type_that_explodes_gets_one_error, 0, COUNT_OF(explosions));
}
