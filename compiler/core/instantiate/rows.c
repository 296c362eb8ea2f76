#include "compiler/core/instantiate/rows.h"

RowList rows_new(Scope *scope, AstClauseList clauses)
{
    RowList rows = {0};
    vector_each (clause, clauses)
        vector_push(scope->arena, &rows, arena_copy(scope->arena, &(Row){.clause = *clause}, sizeof(Row)));
    return rows;
}

Subject *subject_new(Scope *scope, const Expr *term)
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
            subject_new(scope, term->kind == EXPR_CONSTRUCT ? term->construct.fields.items[index]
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

void row_add_pattern(Scope *scope, Row *row, Subject *subject, const AstPattern *pattern)
{
    pattern = unwrap(pattern);
    if (!spend_work(scope))
        return;
    if (pattern->kind == AST_PATTERN_NAME || pattern->kind == AST_PATTERN_AS)
        vector_push(scope->arena, &row->captures, (Capture){pattern->checked->binding, subject});
    if (pattern->kind == AST_PATTERN_AS) {
        row_add_pattern(scope, row, subject, pattern->parts.items[0]);
    } else if (pattern->kind == AST_PATTERN_TUPLE || pattern->kind == AST_PATTERN_RECORD) {
        for (size_t i = 0; i < pattern->parts.count; i++) {
            size_t index = pattern->kind == AST_PATTERN_TUPLE
                               ? i
                               : type_field_index(subject->term->type, pattern->field_names.items[i].name);
            row_add_pattern(scope, row, field_of(scope, subject, index), pattern->parts.items[i]);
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

const Local *rows_add_place(Scope *scope, RowList rows, const AstPatternList *lists, size_t place, const Type *type)
{
    const Local *local = name_place(scope, lists, rows.count, place, type);
    Subject *subject =
        local ? subject_new(scope, expr_local(scope->program, lists[0].items[place]->span, local)) : NULL;
    for (size_t i = 0; subject && i < rows.count; i++)
        row_add_pattern(scope, rows.items[i], subject, lists[i].items[place]);
    return local;
}

/* Branches */

bool test_is_of_list(const Test *test)
{
    return test->pattern->kind == AST_PATTERN_LIST || test->pattern->kind == AST_PATTERN_CONS;
}

/* The branch of the tests that ask the same as this one. */
static RowBranch *branch_for(Scope *scope, Table *table, BranchList *branches, const Test *test)
{
    const AstLiteral *literal = &test->pattern->literal;
    union {
        uint64_t number;
        double real;
    } key = {.number = (uint64_t)literal->integer};
    if (test_is_of_list(test))
        key.number = test->parts.count * 2 + test->is_open;
    else if (test->pattern->kind == AST_PATTERN_CONSTRUCTOR)
        key.number = test->pattern->checked->binding->tag;
    else if (test->subject->term->type->kind == TYPE_FLOAT)
        key.real = literal->real + 0.0; /* Minus zero equals zero. */
    const void *bytes = literal->text ? (const void *)literal->text : &key;
    size_t size = literal->text ? literal->size : sizeof key;
    RowBranch *branch = table_get(table, bytes, size);
    if (!branch) {
        branch = arena_copy(scope->arena, &(RowBranch){.test = *test}, sizeof(RowBranch));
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
        for (size_t i = 0; test_is_of_list(test) && i < branches.count; i++)
            if (overlaps(test, &branches.items[i]->test))
                return NULL;
        return test;
    }
    return NULL;
}

BranchList rows_take_branches(Scope *scope, RowList *rows)
{
    BranchList branches = {0};
    Table table = {0};
    const Subject *subject = rows->items[0]->tests.items[0].subject;
    for (Test *test; rows->count > 0 && (test = find_test(rows->items[0], subject, branches));
         rows->items++, rows->count--) {
        Row *row = rows->items[0];
        RowBranch *branch = branch_for(scope, &table, &branches, test);
        vector_push(scope->arena, &branch->rows, row);
        vector_push(scope->arena, &branch->parts, test->parts);
        for (; test < &vector_last(row->tests); test++)
            test[0] = test[1];
        row->tests.count--;
    }
    return branches;
}
