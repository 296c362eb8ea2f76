/* Compiles patterns to cases and tests. Consecutive clauses that examine the same value share one test, and when
 * they all fail, control jumps to the clauses after them. No clause is copied, so the code grows with the source. */
#include <assert.h>

#include "compiler/core/instantiate/marks.h"

/* A value under examination. Its term is cheap to repeat. */
typedef struct Subject {
    const Expr *term;
    struct Subject **fields; /* Of a tuple or record, made when first needed, so that all clauses share them. */
} Subject;

/* A pattern that may fail: a constructor, a literal, or a list of some size. */
typedef struct {
    Subject *subject;
    const AstPattern *pattern;
    AstPatternList parts; /* A constructor's arguments; or a list's first items, and then its tail if it is open. */
    bool is_open;
} Test;

typedef struct {
    const Binding *binding;
    const Subject *subject;
} Capture;

/* What remains to be done before a clause is taken. */
typedef struct {
    const AstClause *clause;
    VECTOR(Test) tests;
    VECTOR(Capture) captures;
} Row;

typedef VECTOR(Row *) RowList;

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

/* Rows whose tests of one subject ask the same thing. */
typedef struct {
    Test test;
    RowList rows;
    VECTOR(AstPatternList) parts; /* Beside the rows. */
} Branch;

typedef VECTOR(Branch *) BranchList;

enum { SMALL_FALLBACK = 4 };

static const Expr *compile_rows(const Match *match, RowList rows, Fallback *fallback);

/* Rows */

static Subject *new_subject(Scope *scope, const Expr *term)
{
    return arena_copy(scope->arena, &(Subject){.term = term}, sizeof(Subject));
}

static Subject *field_of(Scope *scope, Subject *subject, size_t index)
{
    const Expr *term = subject->term;
    if (!subject->fields)
        subject->fields = arena_array(scope->arena, Subject *, term->type->parts.count);
    if (!subject->fields[index])
        subject->fields[index] =
            new_subject(scope, term->kind == EXPR_CONSTRUCT ? term->construct.fields.items[index]
                                                            : expr_field(scope->program, term->span, term, index));
    return subject->fields[index];
}

static const AstPattern *unwrap(const AstPattern *pattern)
{
    while (pattern->kind == AST_PATTERN_PARENS)
        pattern = pattern->parts.items[0];
    return pattern;
}

static Test list_test(Scope *scope, Subject *subject, const AstPattern *pattern)
{
    Test test = {subject, .pattern = pattern};
    for (; pattern->kind == AST_PATTERN_CONS; pattern = unwrap(pattern->parts.items[1]))
        vector_push(scope->arena, &test.parts, pattern->parts.items[0]);
    test.is_open = pattern->kind != AST_PATTERN_LIST;
    if (test.is_open)
        vector_push(scope->arena, &test.parts, (AstPattern *)pattern);
    else
        vector_each (item, pattern->parts)
            vector_push(scope->arena, &test.parts, *item);
    return test;
}

static void add_pattern(Scope *scope, Row *row, Subject *subject, const AstPattern *pattern)
{
    pattern = unwrap(pattern);
    if (!spend_work(scope))
        return;
    if (pattern->kind == AST_PATTERN_NAME || pattern->kind == AST_PATTERN_AS)
        vector_push(scope->arena, &row->captures, (Capture){pattern->checked->binding, subject});
    if (pattern->kind == AST_PATTERN_AS) {
        add_pattern(scope, row, subject, pattern->parts.items[0]);
    } else if (pattern->kind == AST_PATTERN_TUPLE || pattern->kind == AST_PATTERN_RECORD) {
        for (size_t i = 0; i < pattern->parts.count; i++) {
            size_t index = pattern->kind == AST_PATTERN_TUPLE
                               ? i
                               : type_field_index(subject->term->type, pattern->field_names.items[i].name);
            add_pattern(scope, row, field_of(scope, subject, index), pattern->parts.items[i]);
        }
    } else if (pattern->kind == AST_PATTERN_LIST || pattern->kind == AST_PATTERN_CONS) {
        vector_push(scope->arena, &row->tests, list_test(scope, subject, pattern));
    } else if (pattern->kind == AST_PATTERN_CONSTRUCTOR || pattern->kind == AST_PATTERN_LITERAL) {
        vector_push(scope->arena, &row->tests, (Test){subject, pattern, .parts = pattern->parts});
    }
}

/* A local for what several clauses match at one place, with the name that the first of them gives it. NULL if they
 * all ignore it. */
static const Local *name_place(Scope *scope, const AstPatternList *lists, size_t count, size_t place, const Type *type)
{
    bool is_examined = false;
    for (size_t i = 0; i < count; i++) {
        const AstPattern *pattern = unwrap(lists[i].items[place]);
        if (pattern->kind == AST_PATTERN_NAME || pattern->kind == AST_PATTERN_AS)
            return local_new(scope->program, pattern->name.name, type);
        is_examined |= pattern->kind != AST_PATTERN_WILDCARD;
    }
    return is_examined ? fresh_local(scope,
                                     type->kind == TYPE_LIST     ? "xs"
                                     : type->kind == TYPE_RECORD ? "r"
                                                                 : "x",
                                     type)
                       : NULL;
}

/* Gives each row its pattern for that place, as a match on a new local. */
static const Local *add_place(const Match *match, RowList rows, const AstPatternList *lists, size_t place,
                              const Type *type)
{
    Scope *scope = match->scope;
    const Local *local = name_place(scope, lists, rows.count, place, type);
    Subject *subject =
        local ? new_subject(scope, expr_local(scope->program, lists[0].items[place]->span, local)) : NULL;
    for (size_t i = 0; subject && i < rows.count; i++)
        add_pattern(scope, rows.items[i], subject, lists[i].items[place]);
    return local;
}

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
    VECTOR(const Variable *) variables = {0};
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

static bool is_list_test(const Test *test)
{
    return test->pattern->kind == AST_PATTERN_LIST || test->pattern->kind == AST_PATTERN_CONS;
}

/* The branch of the tests that ask the same as this one. */
static Branch *branch_for(Scope *scope, Table *table, BranchList *branches, const Test *test)
{
    const AstLiteral *literal = &test->pattern->literal;
    union {
        uint64_t number;
        double real;
    } key = {.number = (uint64_t)literal->integer};
    if (is_list_test(test))
        key.number = test->parts.count * 2 + test->is_open;
    else if (test->pattern->kind == AST_PATTERN_CONSTRUCTOR)
        key.number = test->pattern->checked->binding->tag;
    else if (test->subject->term->type->kind == TYPE_FLOAT)
        key.real = literal->real + 0.0; /* Minus zero equals zero. */
    const void *bytes = literal->text ? (const void *)literal->text : &key;
    size_t size = literal->text ? literal->size : sizeof key;
    Branch *branch = table_get(table, bytes, size);
    if (!branch) {
        branch = arena_copy(scope->arena, &(Branch){.test = *test}, sizeof(Branch));
        table_put(scope->arena, table, bytes, size, branch);
        vector_push(scope->arena, branches, branch);
    }
    return branch;
}

/* Whether some list passes both tests, though they differ. */
static bool overlaps(const Test *a, const Test *b)
{
    if (a->is_open == b->is_open)
        return a->is_open && a->parts.count != b->parts.count;
    return a->is_open ? b->parts.count + 1 >= a->parts.count : overlaps(b, a);
}

static Test *find_test(const Row *row, const Subject *subject, BranchList branches)
{
    vector_each (test, row->tests) {
        if (test->subject != subject)
            continue;
        for (size_t i = 0; is_list_test(test) && i < branches.count; i++)
            if (overlaps(test, &branches.items[i]->test))
                return NULL;
        return test;
    }
    return NULL;
}

/* Moves the leading rows that test the same subject as the first into branches, no two of which a value can take. */
static BranchList take_branches(Scope *scope, RowList *rows)
{
    BranchList branches = {0};
    Table table = {0};
    const Subject *subject = rows->items[0]->tests.items[0].subject;
    for (Test *test; rows->count > 0 && (test = find_test(rows->items[0], subject, branches));
         rows->items++, rows->count--) {
        Row *row = rows->items[0];
        Branch *branch = branch_for(scope, &table, &branches, test);
        vector_push(scope->arena, &branch->rows, row);
        vector_push(scope->arena, &branch->parts, test->parts);
        for (; test < &vector_last(row->tests); test++)
            test[0] = test[1];
        row->tests.count--;
    }
    return branches;
}

static Arm compile_arm(const Match *match, const Branch *branch, Fallback *fallback)
{
    Arm arm = {.tag = branch->test.pattern->checked->binding->tag};
    TypeList fields = branch->test.subject->term->type->constructors.items[arm.tag].fields;
    for (size_t i = 0; i < fields.count; i++) {
        const Local *local = add_place(match, branch->rows, branch->parts.items, i, fields.items[i]);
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
static const Expr *compile_passed(const Match *match, const Branch *branch, Fallback *fallback)
{
    const Test *test = &branch->test;
    LetList lets = {0};
    for (size_t i = 0; i < test->parts.count; i++) {
        const Expr *part =
            list_part(match->scope->program, test->subject->term, i, test->is_open && i + 1 == test->parts.count);
        const Local *local = add_place(match, branch->rows, branch->parts.items, i, part->type);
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
    if (!is_list_test(test))
        return expr_primitive(
            program, span, type_bool(program), PRIMITIVE_EQUAL,
            EXPRS(program, subject, translate_literal(scope, span, &test->pattern->literal, subject->type)));
    const Expr *count = expr_int(program, span, (int64_t)test->parts.count - test->is_open),
               *size = size_of(program, subject);
    if (test->is_open)
        return expr_primitive(program, span, type_bool(program), PRIMITIVE_LESS_EQUAL, EXPRS(program, count, size));
    return expr_primitive(program, span, type_bool(program), PRIMITIVE_EQUAL, EXPRS(program, size, count));
}

static const Expr *compile_conditions(const Match *match, Branch **branch, Branch **end, Fallback *fallback)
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
        branches = take_branches(scope, &rows);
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

static RowList new_rows(Scope *scope, AstClauseList clauses)
{
    RowList rows = {0};
    vector_each (clause, clauses)
        vector_push(scope->arena, &rows, arena_copy(scope->arena, &(Row){.clause = *clause}, sizeof(Row)));
    return rows;
}

const Expr *translate_clauses(Scope *scope, Span span, AstClauseList clauses, const Type *type)
{
    size_t arity = clauses.items[0]->patterns.count;
    Match match = {scope, span, .type = type_result(type, arity)};
    RowList rows = new_rows(scope, clauses);
    AstPatternList *patterns = arena_array(scope->arena, AstPatternList, clauses.count);
    for (size_t i = 0; i < clauses.count; i++)
        patterns[i] = clauses.items[i]->patterns;
    LocalList parameters = {0};
    for (size_t i = 0; i < arity; i++, type = type->parts.items[1]) {
        const Local *local = add_place(&match, rows, patterns, i, type->parts.items[0]);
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
    Subject *subject = new_subject(scope, share_subject(scope, &lets, translate(scope, expr->match.subject)));
    Match match = {scope, expr->span, .type = concrete_type(scope, expr->checked->type)};
    RowList rows = new_rows(scope, expr->match.alternatives);
    vector_each (row, rows)
        add_pattern(scope, *row, subject, (*row)->clause->patterns.items[0]);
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
            add_pattern(scope, &row, new_subject(scope, whole), pattern);
            is_spent = row.tests.count > 0;
        }
        Match match = {scope, (*name)->span, concrete_type(scope, (*name)->type), *name};
        vector_push(scope->arena, &parts, compile_rows(&match, (RowList){&only, 1, 1}, NULL));
    }
    return parts;
}
