/* Compiles patterns to cases and tests. Consecutive clauses that examine the same value share one test, and when
 * they all fail, control jumps to the clauses after them. No clause is copied, so the code grows with the source. */
#include <assert.h>

#include "compiler/core/instantiate/lets.h"
#include "compiler/core/instantiate/rows.h"

/* Where to go when rows fail. A NULL fallback means that they cannot. */
typedef struct {
    const Local *jump;
    size_t uses;
} Fallback;

typedef struct {
    Scope *scope;
    Span span;
    const Type *type;
    const Binding *wanted; /* For project(): the result is this variable, and the row has no clause. */
} Match;

enum { SMALL_FALLBACK = 4 };

static const Expr *compile_rows(const Match *match, RowList rows, Fallback *fallback);

/* Fallbacks */

static const Expr *fail(const Match *match, Fallback *fallback)
{
    if (!fallback)
        return expr_unreachable(match->scope->program, match->span, match->type);
    fallback->uses++;
    return jump_to(match->scope->program, match->span, fallback->jump);
}

typedef struct {
    Program *program;
    const Local *jump;
    const Expr *term;
} Inlining;

static const Expr *inline_jump(void *data, const Expr *expr)
{
    const Inlining *inlining = data;
    if (expr->kind == EXPR_APPLY && expr->apply.function->kind == EXPR_LOCAL &&
        expr->apply.function->local == inlining->jump)
        return inlining->term;
    if (expr->kind == EXPR_LAMBDA && !locals_contain(expr->lambda.captures, inlining->jump))
        return expr;
    return expr_map(inlining->program, expr, inline_jump, data);
}

/* Makes `attempt`, which jumps to `own` when it fails, go on with those rows. */
static const Expr *or_else(const Match *match, const Expr *attempt, const Fallback *own, RowList rows, Fallback *outer)
{
    Program *program = match->scope->program;
    if (own->uses == 0)
        return attempt;
    size_t outer_uses = outer ? outer->uses : 0;
    const Expr *rest = compile_rows(match, rows, outer);
    bool can_be_copied = rest->size <= SMALL_FALLBACK && (!outer || outer->uses == outer_uses);
    if (own->uses == 1 || can_be_copied)
        return inline_jump(&(Inlining){program, own->jump, rest}, attempt);
    return expr_let(program, own->jump, make_thunk(program, rest), attempt);
}

/* Clauses */

static const Expr *translate_bodies(const Match *match, const AstBody *body, const AstBody *end, Fallback *fallback)
{
    if (body == end)
        return fail(match, fallback);
    if (checked_is_unconditional(body))
        return translate(match->scope, body->result);
    const Expr *condition = translate(match->scope, body->condition), *result = translate(match->scope, body->result);
    return expr_if(match->scope->program, span_join(body->condition->span, end[-1].result->span), condition, result,
                   translate_bodies(match, body + 1, end, fallback));
}

static const Expr *take_clause(const Match *match, const Row *row, Fallback *fallback)
{
    Scope *scope = match->scope;
    const AstClause *clause = row->clause;
    VECTOR(const PatternVariable *) variables = {0};
    vector_each (capture, row->captures) {
        const Expr *term = capture->subject->term;
        if (capture->binding == match->wanted)
            return term;
        if (!match->wanted)
            vector_push(scope->arena, &variables,
                        bind_variable(scope, capture->binding,
                                      term->kind == EXPR_LOCAL
                                          ? term->local
                                          : local_new(scope->program, capture->binding->name, term->type)));
    }
    assert(clause);
    block_open(scope, clause->where);
    const Expr *body =
        translate_bodies(match, clause->bodies.items, clause->bodies.items + clause->bodies.count, fallback);
    body = block_close(scope, clause->where, body);
    for (size_t i = variables.count; i-- > 0;) {
        const Expr *term = row->captures.items[i].subject->term;
        if (variables.items[i]->is_used && term->kind != EXPR_LOCAL)
            body = expr_let(scope->program, variables.items[i]->local, term, body);
    }
    return body;
}

/* Branches */

static Arm compile_arm(const Match *match, const RowBranch *branch, Fallback *fallback)
{
    Arm arm = {.tag = branch->test.pattern->checked->binding->tag};
    TypeList fields = branch->test.subject->term->type->constructors.items[arm.tag].fields;
    for (size_t i = 0; i < fields.count; i++) {
        const Local *local = rows_add_place(match->scope, branch->rows, branch->parts.items, i, fields.items[i]);
        vector_push(match->scope->arena, &arm.fields, local ? local : fresh_local(match->scope, "_", fields.items[i]));
    }
    arm.body = compile_rows(match, branch->rows, fallback);
    return arm;
}

static const Expr *compile_constructors(const Match *match, BranchList branches, Fallback *fallback)
{
    const Expr *subject = branches.items[0]->test.subject->term, *otherwise = NULL;
    ArmList arms = {0};
    vector_each (branch, branches) {
        vector_push(match->scope->arena, &arms, compile_arm(match, *branch, fallback));
        for (Arm *arm = &vector_last(arms); arm > arms.items && arm[-1].tag > arm->tag; arm--) {
            Arm earlier = arm[-1];
            arm[-1] = *arm;
            *arm = earlier;
        }
    }
    bool is_complete = arms.count == subject->type->constructors.count;
    if (!is_complete && !fallback && arms.count == 1 && arms.items[0].fields.count == 0)
        return arms.items[0].body;
    if (!is_complete)
        otherwise = fail(match, fallback);
    return expr_make(match->scope->program,
                     (Expr){EXPR_CASE, match->type, match->span, .match = {subject, arms, otherwise}});
}

static const Expr *size_of(Program *program, const Expr *list)
{
    return expr_primitive(program, list->span, type_simple(program, TYPE_INT), PRIMITIVE_SIZE, EXPRS(program, list));
}

/* The item at that index, or with `is_tail` the list from there on. */
static const Expr *list_part(Program *program, const Expr *list, size_t index, bool is_tail)
{
    const Expr *start = expr_int(program, list->span, (int64_t)index);
    if (!is_tail)
        return expr_primitive(program, list->span, list->type->parts.items[0], PRIMITIVE_ITEM,
                              EXPRS(program, start, list));
    const Expr *count = expr_primitive(program, list->span, start->type, PRIMITIVE_SUBTRACT,
                                       EXPRS(program, size_of(program, list), start));
    return expr_primitive(program, list->span, list->type, PRIMITIVE_SLICE, EXPRS(program, start, count, list));
}

/* What follows a successful test of a list or a literal. */
static const Expr *compile_passed(const Match *match, const RowBranch *branch, Fallback *fallback)
{
    const Test *test = &branch->test;
    LetList lets = {0};
    for (size_t i = 0; i < test->parts.count; i++) {
        const Expr *part =
            list_part(match->scope->program, test->subject->term, i, test->is_open && i + 1 == test->parts.count);
        const Local *local = rows_add_place(match->scope, branch->rows, branch->parts.items, i, part->type);
        if (local)
            vector_push(match->scope->arena, &lets, (Let){local, part});
    }
    return wrap_lets(match->scope, lets, compile_rows(match, branch->rows, fallback));
}

static const Expr *condition_of(Scope *scope, const Test *test)
{
    Program *program = scope->program;
    Span span = test->pattern->span;
    const Expr *subject = test->subject->term;
    if (!test_is_of_list(test))
        return expr_primitive(
            program, span, type_bool(program), PRIMITIVE_EQUAL,
            EXPRS(program, subject, translate_literal(scope, span, &test->pattern->literal, subject->type)));
    const Expr *count = expr_int(program, span, (int64_t)test->parts.count - test->is_open),
               *size = size_of(program, subject);
    if (test->is_open)
        return expr_primitive(program, span, type_bool(program), PRIMITIVE_LESS_EQUAL, EXPRS(program, count, size));
    return expr_primitive(program, span, type_bool(program), PRIMITIVE_EQUAL, EXPRS(program, size, count));
}

static const Expr *compile_conditions(const Match *match, RowBranch **branch, RowBranch **end, Fallback *fallback)
{
    if (branch == end)
        return fail(match, fallback);
    const Expr *passed = compile_passed(match, *branch, fallback);
    if (branch + 1 == end && !fallback)
        return passed;
    return expr_if(match->scope->program, match->span, condition_of(match->scope, &(*branch)->test), passed,
                   compile_conditions(match, branch + 1, end, fallback));
}

static const Expr *compile_rows(const Match *match, RowList rows, Fallback *fallback)
{
    Scope *scope = match->scope;
    if (scope->instantiator->has_failed)
        return fail(match, NULL);
    assert(rows.items);
    const Row *first = rows.items[0];
    BranchList branches = {0};
    if (first->tests.count > 0)
        branches = rows_take_branches(scope, &rows);
    else
        rows = (RowList){rows.items + 1, rows.count - 1, 0};
    Fallback own = {
        .jump = rows.count > 0 ? new_jump(scope->instantiator, symbol(scope->program->context, "fallback"), match->type)
                               : NULL};
    Fallback *next = own.jump ? &own : fallback;
    const Expr *attempt;
    if (branches.count == 0)
        attempt = take_clause(match, first, next);
    else if (branches.items[0]->test.pattern->kind == AST_PATTERN_CONSTRUCTOR)
        attempt = compile_constructors(match, branches, next);
    else
        attempt = compile_conditions(match, branches.items, branches.items + branches.count, next);
    return or_else(match, attempt, &own, rows, fallback);
}

/* What is matched */

const Expr *translate_clauses(Scope *scope, Span span, AstClauseList clauses, const Type *type)
{
    size_t arity = clauses.items[0]->patterns.count;
    Match match = {scope, span, .type = type_result(type, arity)};
    RowList rows = rows_new(scope, clauses);
    AstPatternList *patterns = arena_array(scope->arena, AstPatternList, clauses.count);
    for (size_t i = 0; i < clauses.count; i++)
        patterns[i] = clauses.items[i]->patterns;
    LocalList parameters = {0};
    for (size_t i = 0; i < arity; i++, type = type->parts.items[1]) {
        const Local *local = rows_add_place(scope, rows, patterns, i, type->parts.items[0]);
        vector_push(scope->arena, &parameters, local ? local : fresh_local(scope, "_", type->parts.items[0]));
    }
    return expr_lambda(scope->program, span, parameters, compile_rows(&match, rows, NULL));
}

/* A tuple that is built only to be matched is left as its items. */
static const Expr *share_subject(Scope *scope, LetList *lets, const Expr *term)
{
    if (term->kind != EXPR_CONSTRUCT || term->type->kind != TYPE_TUPLE)
        return share(scope, lets, "subject", term);
    ExprList items = {0};
    vector_each (item, term->construct.fields)
        vector_push(scope->arena, &items, share_subject(scope, lets, *item));
    return expr_construct(scope->program, term->span, term->type, 0, items);
}

/* `let s = e in case s of ...` is `case e of ...` if nothing else needs s. */
static const Expr *bind_subject(Scope *scope, LetList lets, const Expr *body)
{
    if (lets.count != 1 || body->kind != EXPR_CASE || body->match.subject->kind != EXPR_LOCAL ||
        body->match.subject->local != lets.items[0].local)
        return wrap_lets(scope, lets, body);
    Expr node = *body;
    node.match.subject = lets.items[0].value;
    const Expr *direct = expr_make(scope->program, node);
    UsageQuery query = {scope->instantiator, .locals = {&lets.items[0].local, 1, 1}};
    return usage_in(&query, direct) ? wrap_lets(scope, lets, body) : direct;
}

const Expr *translate_case(Scope *scope, const AstExpr *expr)
{
    LetList lets = {0};
    Subject *subject = subject_new(scope, share_subject(scope, &lets, translate(scope, expr->match.subject)));
    Match match = {scope, expr->span, .type = concrete_type(scope, expr->checked->type)};
    RowList rows = rows_new(scope, expr->match.alternatives);
    vector_each (row, rows)
        row_add_pattern(scope, *row, subject, (*row)->clause->patterns.items[0]);
    return bind_subject(scope, lets, compile_rows(&match, rows, NULL));
}

ExprList project(Scope *scope, const Expr *whole, const AstPattern *pattern, BindingList names)
{
    ExprList parts = {0};
    Row row = {0}, *only = &row;
    bool is_spent = true; /* Compiling a row uses up its tests, but most of these patterns have none. */
    vector_each (name, names) {
        if (is_spent) {
            row = (Row){0};
            row_add_pattern(scope, &row, subject_new(scope, whole), pattern);
            is_spent = row.tests.count > 0;
        }
        Match match = {scope, (*name)->span, concrete_type(scope, (*name)->type), *name};
        vector_push(scope->arena, &parts, compile_rows(&match, (RowList){&only, 1, 1}, NULL));
    }
    return parts;
}
