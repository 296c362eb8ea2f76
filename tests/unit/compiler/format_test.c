/* Run from the repository's root. $FORMAT_ROUNDS asks for more scrambled copies of each file. */
#include <ftw.h>
#include <stdlib.h>
#include <string.h>

#include "compiler/base/text.h"
#include "compiler/format/format.h"
#include "grammar/parse.h"
#include "grammar/parser.tab.h"
#include "tests/unit/unit.h"

/* A tree as text. The formatter's own check looks at tokens; this one shares nothing with it. */

static void dump_expr(Text *text, const AstExpr *expr);
static void dump_block(Text *text, const AstDeclarationList *block);

static void dump_name(Text *text, AstName name)
{
    text_format(text, " %s.%s", name.module ? name.module : "", name.name ? name.name : "");
}

static void dump_names(Text *text, const AstNameList *names)
{
    vector_each (name, *names)
        dump_name(text, *name);
}

static void dump_literal(Text *text, AstLiteral literal)
{
    text_format(text, " %d %lld %a %s", literal.kind, (long long)literal.integer, literal.real,
                literal.text ? ast_quote(text->arena, literal.text, literal.size) : "");
}

static void dump_type(Text *text, const AstType *type)
{
    text_format(text, "(t%d", type->kind);
    dump_name(text, type->name);
    dump_names(text, &type->field_names);
    vector_each (part, type->parts)
        dump_type(text, *part);
    text_append(text, ")");
}

static void dump_scheme(Text *text, const AstScheme *scheme)
{
    vector_each (constraint, scheme->constraints) {
        dump_name(text, constraint->name);
        dump_name(text, constraint->variable);
    }
    if (scheme->type)
        dump_type(text, scheme->type);
}

static void dump_pattern(Text *text, const AstPattern *pattern)
{
    text_format(text, "(p%d", pattern->kind);
    dump_name(text, pattern->name);
    dump_literal(text, pattern->literal);
    dump_names(text, &pattern->field_names);
    vector_each (part, pattern->parts)
        dump_pattern(text, *part);
    text_append(text, ")");
}

static void dump_clause(Text *text, const AstClause *clause)
{
    text_append(text, "(clause");
    vector_each (pattern, clause->patterns)
        dump_pattern(text, *pattern);
    vector_each (body, clause->bodies) {
        dump_expr(text, body->condition);
        dump_expr(text, body->result);
    }
    dump_block(text, &clause->where);
    text_append(text, ")");
}

/* What an expression holds beside its children and clauses. */
static void dump_details(Text *text, const AstExpr *expr)
{
    switch (expr->kind) {
    case AST_LITERAL:
        dump_literal(text, expr->literal);
        break;
    case AST_VARIABLE:
    case AST_CONSTRUCTOR:
        dump_name(text, expr->name);
        break;
    case AST_OPERATOR:
        text_append(text, ast_operator_text(expr->builtin));
        break;
    case AST_SECTION:
        text_append(text, expr->binary.left ? " left" : " right");
        break;
    case AST_LET:
        dump_block(text, &expr->let.block);
        break;
    case AST_RECORD:
    case AST_UPDATE:
        vector_each (field, expr->record.fields)
            dump_name(text, field->name);
        break;
    case AST_ACCESS:
        dump_name(text, expr->access.field);
        break;
    case AST_ACCESSOR:
        dump_names(text, &expr->path);
        break;
    case AST_ANNOTATED:
        dump_scheme(text, &expr->annotated.scheme);
        break;
    default:
        break;
    }
}

static void dump_expr(Text *text, const AstExpr *expr)
{
    if (!expr) {
        text_append(text, "()");
        return;
    }
    text_format(text, "(e%d", expr->kind);
    dump_details(text, expr);
    for (size_t i = 0; ast_child(expr, i); i++)
        dump_expr(text, ast_child(expr, i));
    AstClauseList clauses = ast_clauses(expr);
    vector_each (clause, clauses)
        dump_clause(text, *clause);
    text_append(text, ")");
}

static void dump_block(Text *text, const AstDeclarationList *block)
{
    vector_each (item, *block) {
        const AstDeclaration *declaration = *item;
        text_format(text, "(d%d %d", declaration->kind, declaration->rule.rule_class);
        dump_name(text, declaration->name);
        dump_name(text, declaration->foreign_symbol);
        dump_names(text, &declaration->parameters);
        dump_scheme(text, &declaration->scheme);
        vector_each (constructor, declaration->constructors) {
            dump_name(text, constructor->name);
            vector_each (field, constructor->fields)
                dump_type(text, *field);
        }
        if (declaration->pattern)
            dump_pattern(text, declaration->pattern);
        vector_each (clause, declaration->clauses)
            dump_clause(text, *clause);
        dump_expr(text, declaration->rule.left);
        dump_expr(text, declaration->rule.right);
        dump_names(text, &declaration->rule.ordered);
        text_append(text, ")\n");
    }
}

static const char *dump_module(Arena *arena, const AstModule *module)
{
    Text text = {.arena = arena};
    dump_block(&text, &module->declarations);
    vector_each (comment, module->comments) {
        for (uint32_t i = comment->start; i < comment->end; i++)
            text_repeat(&text, module->source->text[i], !strchr(" \t\r", module->source->text[i]));
        text_append(&text, "\n");
    }
    return text_string(&text);
}

/* Checks */

static const Source *source_of(Context *context, const char *path, const char *text)
{
    return source_from_text(context->arena, path, text, strlen(text));
}

static void expect_same(const char *first, const char *second, const char *what, const char *path)
{
    size_t same = 0;
    while (first[same] && first[same] == second[same])
        same++;
    size_t from = same < 200 ? 0 : same - 200;
    ck_assert_msg(first[same] == second[same], "%s: %s:\n%.400s\n== against ==\n%.400s", path, what, first + from,
                  second + from);
}

/* NULL if it has a syntax error. */
static const char *format_and_check(Context *context, const Source *source)
{
    const AstModule *before = parse_module(context, source);
    const char *text = format_source(context, source);
    ck_assert_msg(before->has_errors == !text, "%s was refused", source->path);
    if (!text)
        return NULL;
    const Source *formatted = source_of(context, source->path, text);
    expect_same(dump_module(context->arena, before), dump_module(context->arena, parse_module(context, formatted)),
                "the tree or the comments changed", source->path);
    expect_same(text, format_source(context, formatted), "a second pass changed it", source->path);
    return text;
}

static uint32_t draw(uint64_t *state, uint32_t bound)
{
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    return (uint32_t)(*state >> 33) % bound;
}

/* Comments and new lines between any tokens. Each keeps the next token's column, so that blocks stay blocks. */
static const char *scramble(Context *context, const Source *source, uint64_t state)
{
    static const char *const insertions[] = {"\n", " -- a\n", "\n-- b\n", " {- c -}\n",
                                             " {- d\n e -} -- f\n\n{- g -}\n"};
    AstModule module = {.source = source};
    Text text = {.arena = context->arena};
    uint32_t copied = 0, rarity = 2 + draw(&state, 40);
    TokenList tokens = lex_module(context, &module);
    vector_each (token, tokens) {
        text_append_bytes(&text, source->text + copied, token->span.start - copied);
        copied = token->span.start;
        if (token->kind == TOKEN_ACCESS || draw(&state, rarity) > 0)
            continue;
        text_append(&text, insertions[draw(&state, COUNT_OF(insertions))]);
        text_repeat(&text, ' ', token->column);
    }
    return text_string(&text);
}

/* Longer lines, with the same blocks, since formatted text lines up only what follows a `let`. */
static const char *lengthen(Context *context, const char *formatted, uint64_t state)
{
    AstModule module = {.source = source_of(context, "", formatted)};
    Text text = {.arena = context->arena};
    TokenList tokens = lex_module(context, &module);
    uint32_t copied = 0;
    vector_each (token, tokens) {
        text_append_bytes(&text, formatted + copied, token->span.end - copied);
        copied = token->span.end;
        bool precedes_block = false;
        for (const Token *later = token; later->kind != TOKEN_END && later->line == token->line; later++)
            precedes_block |= later->kind == TOKEN_LET;
        if (token->kind == TOKEN_NAME && !precedes_block && token->column > 0 && token[1].kind != TOKEN_HAS_TYPE &&
            !token_is_word(token, "when") && strncmp(token->name.name, "re", 2) != 0 &&
            !token_is_word(token, "ordered"))
            text_repeat(&text, 'x', (hash_bytes(state, token->name.name, strlen(token->name.name)) % 4) * 5);
    }
    return text_string(&text);
}

static size_t files_checked, copies_checked;

static int check_file(const char *path, const struct stat *status, int kind)
{
    (void)status;
    const char *dot = strrchr(path, '.'), *rounds = getenv("FORMAT_ROUNDS");
    if (kind != FTW_F || !dot || strcmp(dot, ".sio") != 0)
        return 0;
    for (uint64_t round = 0; round < (rounds ? strtoul(rounds, NULL, 10) : 1); round++) {
        Context *context = context_create();
        const Source *source = source_read(context->arena, path);
        ck_assert_ptr_nonnull(source);
        const char *text = format_and_check(context, source);
        uint64_t seed = hash_bytes(round, path, strlen(path));
        files_checked += text && round == 0;
        if (text) {
            copies_checked += format_and_check(context, source_of(context, path, scramble(context, source, seed))) != 0;
            copies_checked += format_and_check(context, source_of(context, path, lengthen(context, text, seed))) != 0;
        }
        context_destroy(context);
    }
    return 0;
}

static const char *const folders[] = {"tests", "stdlib", "examples"};

START_TEST(every_file_keeps_its_tree_and_its_comments)
{
    files_checked = copies_checked = 0;
    ck_assert_msg(ftw(folders[_i], check_file, 16) == 0, "cannot read %s", folders[_i]);
    ck_assert_uint_ge(files_checked, 10);
    ck_assert_uint_ge(copies_checked, files_checked);
    printf("%s: %zu files, and %zu scrambled copies\n", folders[_i], files_checked, copies_checked);
}
END_TEST

#define LONG "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa"

/* A file, and how it is formatted. */
static const char *const styles[][2] = {
    {"", ""},
    {"\n\n-- only\n\n", "-- only\n"},
    {"\xef\xbb\xbf  x=1+2*3  \r\n\r\n\r\n  y=[ 1,2 ];z={a=1,b}", "x = 1 + 2 * 3\n\ny = [1, 2]\nz = { a = 1, b }\n"},
    {"x = (0xFF,1_000,5min,\"\\u{e9}\",r.\"A b\",( .a.b ),f.g,f . g)",
     "x = (0xFF, 1_000, 5min, \"\\u{e9}\", r.\"A b\", (.a.b), f.g, f . g)\n"},
    {"x = (- -1, (- 1), a-1, ( + ), (`f`1), [ 1 .. n ], [1..f n], { }, [ ])",
     "x = (- -1, (-1), a - 1, (+), (`f` 1), [1..n], [1 .. f n], {}, [])\n"},
    {"f all @ (x:_) {a,b=(- 1)}=\\ y->y", "f all@(x : _) { a, b = (-1) } = \\y -> y\n"},
    {"f::(Ord a,Num b)=>{r|x::a}->[b]\nf _=[]", "f :: (Ord a, Num b) => { r | x :: a } -> [b]\nf _ = []\n"},
    {"data T a=A|B Int a\ndata U = A |\n B", "data T a = A | B Int a\ndata U\n  = A\n  | B\n"},
    {"rule( reorder )r a b when ordered a,ordered b : f a==>b",
     "rule (reorder) r a b when ordered a, ordered b:\n  f a ==> b\n"},
    {"main = a |> b |>\n      c", "main = a\n  |> b\n  |> c\n"},
    {"main = " LONG " |> f " LONG, "main = " LONG "\n  |> f " LONG "\n"},
    {"x = case a of A -> 1; B -> y where y = 2", "x = case a of\n  A -> 1\n  B -> y\n  where y = 2\n"},
    {"x = case a of\n   B -> y\n     where y = 2", "x = case a of\n  B -> y\n    where y = 2\n"},
    {"x = let a = 1; b = 2 in a", "x =\n  let a = 1\n      b = 2\n  in a\n"},
    {"x = y where a = 1; b = 2", "x = y\n  where\n    a = 1\n    b = 2\n"},
    {"f x | a = 1 | b = 2", "f x\n  | a = 1\n  | b = 2\n"},
    {"x = if a then 1\n else if b then 2 else 3", "x =\n  if a then 1\n  else if b then 2\n  else 3\n"},
    {"x = { r | a = " LONG ", b = " LONG " }", "x =\n  { r\n    | a = " LONG "\n    , b = " LONG "\n  }\n"},
    {"x = [1, 0,\n 0, -1]", "x =\n  [ 1, 0\n  , 0, -1\n  ]\n"},
    {"x = [a, -- first\n  bcd, -- second\n  e]", "x =\n  [ a   -- first\n  , bcd -- second\n  , e\n  ]\n"},
    {"x = f {- size -} 3 ({- a -} b)   -- why", "x = f {- size -} 3 ( {- a -} b) -- why\n"},
    {"{- a -} x = let {- é -} a = 1; b = 2 in a", "{- a -}\nx =\n  let {- é -} a = 1\n              b = 2\n  in a\n"},
    {"x = case a of\n      A -> 1\n  - 2", "x =\n  case a of\n      A -> 1\n    - 2\n"},
    {"x = if a then b else case a of\n      A -> 1\n  :: Int",
     "x =\n  if a then b\n  else case a of\n    A -> 1\n   :: Int\n"},
    {"x = let in y where", "x = let in y\n  where\n"},
};

START_TEST(the_style_is_as_documented)
{
    Context *context = context_create();
    ck_assert_pstr_eq(format_and_check(context, source_of(context, "style.sio", styles[_i][0])), styles[_i][1]);
    context_destroy(context);
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, every_file_keeps_its_tree_and_its_comments, 0, COUNT_OF(folders));
    tcase_add_loop_test(tests, the_style_is_as_documented, 0, COUNT_OF(styles));
}
