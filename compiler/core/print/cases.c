/* Prints cases, and gives back the operators and list patterns that became cases. */
#include "compiler/core/print/printer.h"

static bool is_primitive(const Expr *expr, Primitive operation)
{
    return expr->kind == EXPR_PRIMITIVE && expr->primitive.operation == operation;
}

static bool is_truth(const Expr *expr, size_t tag)
{
    return expr->kind == EXPR_CONSTRUCT && type_has_role(expr->type, DATA_BOOL) && expr->construct.tag == tag;
}

static const Expr *body_for(const Expr *match, size_t tag)
{
    vector_each (arm, match->match.arms)
        if (arm->tag == tag)
            return arm->body;
    return match->match.otherwise;
}

static void print_case_head(TermPrinter *printer, const Expr *subject, Level place)
{
    print_open(printer, LEVEL_CASE, place);
    text_append(&printer->text, "case ");
    print_term(printer, subject, LEVEL_OPEN);
    text_append(&printer->text, " of ");
}

/* The result of an alternative whose pattern has just bound these locals, some of which may be NULL. */
static void print_result(TermPrinter *printer, LocalList locals, const Symbol *before, const Expr *body)
{
    text_append(&printer->text, " -> ");
    print_term(printer, body, LEVEL_OPEN);
    for (size_t i = locals.count; i-- > 0;)
        if (locals.items[i])
            release_binder(printer, locals.items[i], before[i]);
}

/* List patterns */

typedef struct {
    const Expr *list; /* NULL if the term is no such test. */
    size_t count;
    bool is_open;
} SizeTest;

static SizeTest size_test(const Expr *expr)
{
    enum { LONGEST_PATTERN = 16 };
    const Expr *test = expr->kind == EXPR_CASE ? expr->match.subject : expr;
    bool is_open = is_primitive(test, PRIMITIVE_LESS_EQUAL);
    if (test == expr || (!is_open && !is_primitive(test, PRIMITIVE_EQUAL)))
        return (SizeTest){0};
    const Expr *size = test->primitive.operands.items[is_open], *count = test->primitive.operands.items[!is_open];
    if (!is_primitive(size, PRIMITIVE_SIZE) || count->kind != EXPR_INT || count->integer < is_open ||
        count->integer > LONGEST_PATTERN || size->primitive.operands.items[0]->type->kind != TYPE_LIST)
        return (SizeTest){0};
    return (SizeTest){size->primitive.operands.items[0], (size_t)count->integer, is_open};
}

/* Whether they are the same local, or the same field of one. */
static bool is_same_place(const Expr *a, const Expr *b)
{
    if (a->kind == EXPR_FIELD && b->kind == EXPR_FIELD)
        return a->field.index == b->field.index && is_same_place(a->field.of, b->field.of);
    return a == b || (a->kind == EXPR_LOCAL && is_local(b, a->local));
}

/* The index at which a let takes an item, or the tail, from the list; SIZE_MAX if it does not. */
static size_t index_taken(const Expr *let, const Expr *list, Primitive operation)
{
    if (let->kind != EXPR_LET || !is_primitive(let->let.value, operation))
        return SIZE_MAX;
    ExprList operands = let->let.value->primitive.operands;
    bool is_to_end = operation == PRIMITIVE_ITEM || is_primitive(operands.items[1], PRIMITIVE_SUBTRACT);
    bool is_taken = is_to_end && operands.items[0]->kind == EXPR_INT && is_same_place(vector_last(operands), list);
    return is_taken ? (size_t)operands.items[0]->integer : SIZE_MAX;
}

/* The last alternative had no test, so its pattern is as long as what it takes from the list. */
static SizeTest implied_test(const Expr *body, const Expr *list)
{
    size_t count = 0;
    for (; index_taken(body, list, PRIMITIVE_ITEM) != SIZE_MAX; body = body->let.body)
        count = index_taken(body, list, PRIMITIVE_ITEM) + 1;
    size_t tail = index_taken(body, list, PRIMITIVE_SLICE);
    return (SizeTest){list, tail != SIZE_MAX ? tail : count, true};
}

static void print_list_alternative(TermPrinter *printer, SizeTest test, const Expr *body)
{
    LocalList locals = {0};
    Symbol *before = arena_array(printer->arena, Symbol, test.count + 1);
    text_append(&printer->text, test.is_open ? "" : "[");
    for (size_t i = 0; i < test.count + test.is_open; i++) {
        text_append(&printer->text, i == 0 ? "" : test.is_open ? " : " : ", ");
        bool is_taken = index_taken(body, test.list, i < test.count ? PRIMITIVE_ITEM : PRIMITIVE_SLICE) == i;
        vector_push(printer->arena, &locals, is_taken ? body->let.local : NULL);
        if (is_taken) {
            before[i] = print_binder(printer, body->let.local);
            body = body->let.body;
        } else {
            text_append(&printer->text, "_");
        }
    }
    text_append(&printer->text, test.is_open ? "" : "]");
    print_result(printer, locals, before, body);
}

static void print_list_case(TermPrinter *printer, const Expr *expr, Level place)
{
    const Expr *list = size_test(expr).list;
    print_case_head(printer, list, place);
    for (SizeTest test; (test = size_test(expr)).list && is_same_place(test.list, list);
         expr = body_for(expr, TAG_FALSE)) {
        print_list_alternative(printer, test, body_for(expr, TAG_TRUE));
        text_append(&printer->text, "; ");
    }
    print_list_alternative(printer, implied_test(expr, list), expr);
    print_close(printer, LEVEL_CASE, place);
}

/* Other cases */

static void print_if(TermPrinter *printer, const Expr *condition, const Expr *then, const Expr *otherwise, Level place)
{
    if (is_truth(then, TAG_FALSE) && is_truth(otherwise, TAG_TRUE) && is_primitive(condition, PRIMITIVE_EQUAL)) {
        print_infix(printer, expr_child(condition, 0), "/=", expr_child(condition, 1), LEVEL_COMPARISON, place);
    } else if (is_truth(then, TAG_FALSE) && is_truth(otherwise, TAG_TRUE)) {
        print_call(printer, "not", (ExprList){&condition, 1, 1}, place);
    } else if (is_truth(otherwise, TAG_FALSE)) {
        print_infix(printer, condition, "&&", then, LEVEL_AND, place);
    } else if (is_truth(then, TAG_TRUE)) {
        print_infix(printer, condition, "||", otherwise, LEVEL_OR, place);
    } else {
        Level rest = print_open(printer, LEVEL_OPEN, place);
        text_append(&printer->text, "if ");
        print_term(printer, condition, LEVEL_OPEN);
        text_append(&printer->text, " then ");
        print_term(printer, then, LEVEL_OPEN);
        text_append(&printer->text, " else ");
        print_term(printer, otherwise, rest);
        print_close(printer, LEVEL_OPEN, place);
    }
}

static void print_arms(TermPrinter *printer, const Expr *expr, Level place)
{
    print_case_head(printer, expr->match.subject, place);
    const char *separator = "";
    vector_each (arm, expr->match.arms) {
        Symbol *before = arena_array(printer->arena, Symbol, arm->fields.count);
        text_format(&printer->text, "%s%s", separator, expr->match.subject->type->constructors.items[arm->tag].name);
        for (size_t i = 0; i < arm->fields.count; i++) {
            text_append(&printer->text, " ");
            before[i] = print_binder(printer, arm->fields.items[i]);
        }
        print_result(printer, arm->fields, before, arm->body);
        separator = "; ";
    }
    if (expr->match.otherwise) {
        text_format(&printer->text, "%s_ -> ", separator);
        print_term(printer, expr->match.otherwise, LEVEL_OPEN);
    }
    print_close(printer, LEVEL_CASE, place);
}

static bool is_default(const Expr *expr)
{
    const Arm *last = expr->match.arms.count > 0 ? &vector_last(expr->match.arms) : NULL;
    return type_has_role(expr->match.subject->type, DATA_MAYBE) && last && last->tag == TAG_JUST &&
           is_local(last->body, last->fields.items[0]);
}

void print_case(TermPrinter *printer, const Expr *expr, Level place)
{
    const Expr *subject = expr->match.subject;
    if (size_test(expr).list)
        print_list_case(printer, expr, place);
    else if (type_has_role(subject->type, DATA_BOOL))
        print_if(printer, subject, body_for(expr, TAG_TRUE), body_for(expr, TAG_FALSE), place);
    else if (is_default(expr))
        print_infix(printer, subject, "??", body_for(expr, TAG_NOTHING), LEVEL_JOIN, place);
    else
        print_arms(printer, expr, place);
}
