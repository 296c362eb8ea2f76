#include <string.h>

#include "compiler/base/text.h"
#include "grammar/parse.h"
#include "tests/unit/unit.h"

static Context *context;

static void set_up(void)
{
    context = context_create();
}

static void tear_down(void)
{
    context_destroy(context);
}

static AstModule *parse(const char *text)
{
    return parse_module(context, source_from_text(context->arena, "test.sio", text, strlen(text)));
}

/* Each diagnostic as "line:column: message; hint". */
static const char *diagnostics(void)
{
    Text text = {.arena = context->arena};
    vector_each (item, context->diagnostics) {
        Position position = span_position((*item)->span);
        text_format(&text, "%s%u:%u: %s", text.size > 0 ? "\n" : "", position.line, position.column, (*item)->message);
        if ((*item)->hint)
            text_format(&text, "; %s", (*item)->hint);
    }
    return text_string(&text);
}

/* A mistake, and how its diagnostic begins. */
static const char *const mistakes[][2] = {
    {"x = a != b", "1:7: unknown operator `!=`; `/=`"},
    {"x = f a)", "1:8: this `)` closes no bracket"},
    {"x = [1, 2)", "1:10: expected `,` or `]`, but found `)`"},
    {"x = f (g [1,\n  2]\ny = 2", "1:7: this `(` is never closed"},
    {"x = 1 {- a {- b -}", "1:7: this comment is never closed"},
    {"x = (\"a)", "1:6: this string is never closed"},
    {"x = 'c'", "1:5: there are no single quotes"},
    {"class C a where\n  f :: a", "1:11: expected `=`, but found `where`; there are no type classes"},
    {"import Data.List", "1:8: expected a name that begins with a capital, but found `Data.List`; `import Name`"},
    {"data T = A\n  deriving Show", "2:3: there is no `deriving`"},
    {"newtype T = T Int", "1:1: there is no `newtype`"},
    {"type T = A | B", "1:12: unexpected `|`; a type with several constructors"},
    {"main = do\n  x <- y\n  z", "2:5: unknown operator `<-`; there is no `do`"},
    {"x = [a | a <- b]", "1:8: expected `,` or `]`, but found `|`; there are no list comprehensions"},
    {"x = [1 ..]", "1:10: expected an expression, but found `]`; a range"},
    {"x = if a then b", "1:15: expected `else` after `b`"},
    {"x = let a = 1\n      b = 2\n    in a", "2:7: expected `in`, but found `b`; check the indentation"},
    {"x = case a of\n  A -> 1\n   B -> 2", "3:6: unexpected `->`"},
    {"x = case a of\nA -> 1", "1:12: expected a pattern after `of`; indent"},
    {"x = case a of { A -> 1 }", "1:17: expected a field, but found `A`; braces are only for records"},
    {"x = 1 +\ny = 2", "1:7: expected an expression after `+`"},
    {"x = 1\n+ 2", "2:1: expected a declaration, but found `+`; to go on"},
    {"x = a < b < c", "1:11: unexpected `<`; comparisons do not chain"},
    {"x = f \\y -> y", "1:7: unexpected `\\`; to pass this as an argument"},
    {"x = { a = 1 b = 2 }", "1:15: expected `,` or `}`, but found `=`; a comma goes between fields"},
    {"x = { a = 1, a = 2 }", "1:14: the field `a` is given twice"},
    {"x = (1, 2,)", "1:11: expected an expression, but found `)`; no comma"},
    {"x = (\\y -> y +)", "1:15: expected an expression, but found `)`; for a section"},
    {"x = (if a then b else c +)", "1:26: expected an expression"},
    {"x = f. g", "1:6: expected a field's name after this dot; to compose"},
    {"x = r.\"\\0\"", "1:6: a field's name cannot hold"},
    {"x = \"a\\qb\"", "1:7: unknown escape"},
    {"x = \"\\u{d800}\"", "1:6: this escape names no character"},
    {"x = 0x", "1:5: a number that begins with `0x`"},
    {"x = 0x1ffffffffffffffff", "1:5: this number does not fit"},
    {"x = 1e999", "1:5: this number is too large"},
    {"x = 1_", "1:5: a `_` in a number"},
    {"x = 5sec", "1:5: unknown unit `sec`"},
    {"x = \"\xc3\xa9\xff\"", "1:7: this file is not UTF-8 text: it has the byte 0xff"},
    {"x = \"\xed\xa0\x80\"", "1:6: this file is not UTF-8"},
    {"x = \"\xc0\xaf\"", "1:6: this file is not UTF-8"},
    {"f, g :: Int", "1:2: expected `=`, but found `,`; a signature has one name"},
    {"f :: Int", "1:1: `f` has a signature but no definition"},
    {"f :: Int\nf :: Int\nf = 1", "2:1: `f` has two signatures"},
    {"f :: Int ->", "1:10: expected a type after `->`"},
    {"f :: { a : Int }", "1:10: expected `::`, but found `:`"},
    {"f x | x > 0, x < 3 = 1", "1:12: expected `=`, but found `,`; a guard has one condition"},
    {"f 0 = 1\nf a b = 2", "2:1: this clause of `f` has 2 parameters, but the first has 1"},
    {"f of = 1", "1:3: expected `=`, but found `of`; `of` is a keyword"},
    {"(a, b) = (1, 2)", "1:1: a definition at top level begins with a name"},
    {"foreign \"a b\" f :: Int", "1:9: expected the name of a C function"},
    {"rule (fast) r s: s ==> s", "1:7: unknown class of rule `fast`"},
    {"rule r s when sorted s: s ==> s", "1:15: unknown condition `sorted`"},
};

START_TEST(a_mistake_gets_one_error_that_explains_it)
{
    ck_assert(parse(mistakes[_i][0])->has_errors);
    ck_assert_msg(strncmp(diagnostics(), mistakes[_i][1], strlen(mistakes[_i][1])) == 0, "%s", diagnostics());
    ck_assert_uint_eq(context->error_count, 1);
}

START_TEST(parsing_resumes_at_the_next_declaration)
{
    AstModule *module = parse("a = (1\nb = 2\nc :: Int\nc = [\n  )\nd = 4");
    ck_assert_uint_eq(context->error_count, 2);
    ck_assert_uint_eq(module->declarations.count, 3);
    ck_assert_str_eq(module->declarations.items[0]->name.name, "b");
    ck_assert_str_eq(module->declarations.items[2]->name.name, "d");
}

START_TEST(clauses_signatures_and_comments_are_gathered)
{
    AstModule *module =
        parse("\xef\xbb\xbf-- Aside.\r\n-- | Halves.\r\n-- Twice.\r\nf :: Int -> Int\r\nf 0 = 0\r\nf n = n -- Late.\r\n"
              "g = 1\r\n-- Why.\r\nrule (reshape) r a b when ordered a, ordered b: a ==> b\r\n");
    ck_assert_str_eq(diagnostics(), "");
    AstDeclaration **items = module->declarations.items;
    ck_assert_uint_eq(module->declarations.count, 4);
    ck_assert_uint_eq(module->comments.count, 5);
    ck_assert_ptr_eq(items[1]->signature, items[0]);
    ck_assert_uint_eq(items[1]->clauses.count, 2);
    ck_assert_str_eq(items[1]->doc, "Halves.\nTwice.");
    ck_assert_ptr_null(items[2]->doc);
    ck_assert_str_eq(items[3]->doc, "Why.");
    ck_assert_int_eq(items[3]->rule.rule_class, AST_RULE_RESHAPE);
    ck_assert_uint_eq(items[3]->rule.ordered.count, 2);
}

START_TEST(spans_leave_out_what_layout_implies)
{
    const AstDeclaration *first = parse("x = case a of\n  _ -> (b)\n\ny = 1")->declarations.items[0];
    const AstExpr *body = first->clauses.items[0]->bodies.items[0].result;
    ck_assert_uint_eq(body->span.start, strlen("x = "));
    ck_assert_uint_eq(body->span.end, strlen("x = case a of\n  _ -> (b)"));
    ck_assert_uint_eq(first->span.end, body->span.end);
}

static bool accepts_repeated(const char *open, const char *close, size_t count)
{
    Text text = {.arena = context->arena};
    text_append(&text, "x = ");
    for (size_t i = 0; i < count; i++)
        text_append(&text, open);
    text_append(&text, "y");
    for (size_t i = 0; i < count; i++)
        text_append(&text, close);
    return !parse(text_string(&text))->has_errors;
}

static const char *const nestings[][2] = {{"(", ")"},
                                          {"[", "]"},
                                          {"", " + 1"},
                                          {"1 : ", ""},
                                          {"\\a -> ", ""},
                                          {"- ", ""},
                                          {"", ".a"},
                                          {"{ a = ", " }"},
                                          {"if a then b else ", ""},
                                          {"case a of _ | b -> ", ""}};

START_TEST(nesting_is_refused_only_past_the_limit)
{
    ck_assert(accepts_repeated(nestings[_i][0], nestings[_i][1], NESTING_LIMIT - 2));
    ck_assert(!accepts_repeated(nestings[_i][0], nestings[_i][1], NESTING_LIMIT));
    ck_assert(!accepts_repeated(nestings[_i][0], nestings[_i][1], (size_t)NESTING_LIMIT * 11));
    ck_assert_uint_eq(context->error_count, 2);
    ck_assert_ptr_nonnull(strstr(diagnostics(), "nested too deeply: the limit is 10000"));
}

/* An expression, and the text of each child, then of each clause's first result. */
static const char *const families[][2] = {
    {"a", ""},
    {".a.b", ""},
    {"f a (g b)", "<f><a><(g b)>"},
    {"a + b * c", "<a><+><b * c>"},
    {"(a +)", "<a><+>"},
    {"(+ b)", "<+><b>"},
    {"-a", "<a>"},
    {"(a)", "<a>"},
    {"if a then b else c", "<a><b><c>"},
    {"\\a -> b", "{b}"},
    {"case a of A -> b; B -> c", "<a>{b}{c}"},
    {"let a = b in c", "<c>"},
    {"()", ""},
    {"[a, b, c, d]", "<a><b><c><d>"},
    {"[a .. b]", "<a><b>"},
    {"{ a = b, c }", "<b><c>"},
    {"{ r | a = b }", "<r><b>"},
    {"r.a", "<r>"},
    {"a :: Int", "<a>"},
};

static void append_span(Text *text, const char *brackets, Span span)
{
    text_format(text, "%c%.*s%c", brackets[0], (int)(span.end - span.start), span.source->text + span.start,
                brackets[1]);
}

START_TEST(children_and_clauses_come_in_the_order_written)
{
    Text found = {.arena = context->arena};
    const AstModule *module = parse(arena_format(context->arena, "x = %s", families[_i][0]));
    ck_assert_str_eq(diagnostics(), "");
    const AstExpr *expr = module->declarations.items[0]->clauses.items[0]->bodies.items[0].result;
    for (size_t i = 0; ast_child(expr, i); i++)
        append_span(&found, "<>", ast_child(expr, i)->span);
    AstClauseList clauses = ast_clauses(expr);
    vector_each (clause, clauses)
        append_span(&found, "{}", (*clause)->bodies.items[0].result->span);
    ck_assert_str_eq(text_string(&found), families[_i][1]);
}

void unit_add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, set_up, tear_down);
    tcase_add_loop_test(tests, a_mistake_gets_one_error_that_explains_it, 0, COUNT_OF(mistakes));
    tcase_add_test(tests, parsing_resumes_at_the_next_declaration);
    tcase_add_test(tests, clauses_signatures_and_comments_are_gathered);
    tcase_add_test(tests, spans_leave_out_what_layout_implies);
    tcase_add_loop_test(tests, nesting_is_refused_only_past_the_limit, 0, COUNT_OF(nestings));
    tcase_add_loop_test(tests, children_and_clauses_come_in_the_order_written, 0, COUNT_OF(families));
}
