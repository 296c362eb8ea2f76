#include "compiler/types/infer.h"

#include "compiler/types/coverage.h"
#include "compiler/types/slips.h"
#include "compiler/types/store.h"
#include "compiler/types/unify.h"
#include "compiler/types/written.h"

void infer_assign(Checker *checker, AstExpr *expr, CheckedType *type)
{
    expr->checked->type = type;
    vector_push(checker->arena, &checker->places, (TypedPlace){.span = expr->span, .type = type});
}

Diagnostic *infer_expect(Checker *checker, const AstExpr *expr, Expected expected, CheckedType *found)
{
    Diagnostic *error = explain_unless_fits(checker, expr->span, expected, found);
    if (error)
        checker->blamed = expr;
    return error;
}

CheckedType *infer_freely(Checker *checker, AstExpr *expr)
{
    CheckedType *type = store_variable(checker, 0, (Span){0});
    infer_expr(checker, expr, (Expected){.type = type});
    return type;
}

CheckedType *infer_literal(Checker *checker, const AstLiteral *literal, Span span)
{
    if (literal->kind != AST_LITERAL_INTEGER)
        return store_simple(checker, literal->kind == AST_LITERAL_STRING ? SHAPE_STRING : SHAPE_FLOAT, span);
    CheckedType *number = store_variable(checker, NEEDS_NUM | NEEDS_ORD, span);
    if (literal->is_too_large) {
        number->level = LEVEL_OUTERMOST;
        vector_push(checker->arena, &checker->places, (TypedPlace){span, number, true});
    }
    return number;
}

CheckedType *infer_field(Checker *checker, CheckedType *record, AstName field)
{
    CheckedType *type = store_variable(checker, 0, (Span){0});
    if (field.name == checker->hole)
        return type;
    Expected expected = {.type = unify_with_field(checker, field, type)};
    if (checked_resolve(record)->shape == SHAPE_ERROR || explain_unless_fits(checker, field.span, expected, record))
        return checker->error_type;
    return type;
}

/* The outline of an expression's type, such as `(a, b)` for a pair, learns what it can from what is expected before
 * the parts are checked. If it does not fit, that is reported afterwards, when more is known of it. */
static Reason outline(Checker *checker, Expected expected, CheckedType *type)
{
    return unify_types(checker, expected.type, type, NULL) && expected.reason.kind == BECAUSE_SIGNATURE
               ? expected.reason
               : (Reason){0};
}

/* Whether nothing is known of the type yet, so that the first of several alternatives will decide it. */
static bool is_unknown(const CheckedType *type)
{
    type = checked_resolve(type);
    return type->shape == SHAPE_VARIABLE && !type->is_quantified;
}

/* Checks one of several expressions of one type. Once the first has decided it, that is the reason for the rest. */
static void infer_alternative(Checker *checker, AstExpr *expr, Expected *expected, ReasonKind kind)
{
    bool decides = is_unknown(expected->type) && expected->reason.kind != kind;
    infer_expr(checker, expr, *expected);
    if (decides)
        expected->reason = (Reason){.kind = kind, .span = expr->span};
}

static void infer_condition(Checker *checker, AstExpr *condition)
{
    infer_expr(checker, condition, (Expected){store_bool(checker, condition->span), {.kind = BECAUSE_CONDITION}});
}

void infer_clauses(Checker *checker, AstClauseList clauses, CheckedTypeList parameters, Expected result)
{
    vector_each (clause, clauses)
        for (size_t i = 0; i < (*clause)->patterns.count; i++)
            infer_pattern(checker, (*clause)->patterns.items[i],
                          i < parameters.count ? parameters.items[i] : checker->error_type);
    vector_each (clause, clauses) {
        infer_groups(checker, checked_groups((*clause)->where));
        vector_each (body, (*clause)->bodies) {
            if (body->condition)
                infer_condition(checker, body->condition);
            infer_alternative(checker, body->result, &result, BECAUSE_BRANCH);
        }
    }
}

static CheckedType *infer_lambda(Checker *checker, AstExpr *expr, Expected expected)
{
    CheckedTypeList parameters = store_variables(checker, expr->lambda->patterns.count);
    Expected result = {.type = store_variable(checker, 0, (Span){0})};
    CheckedType *type = store_curried(checker, parameters, result.type);
    if (unify_types(checker, expected.type, type, NULL) &&
        (expected.reason.kind == BECAUSE_ARGUMENT || expected.reason.kind == BECAUSE_SIGNATURE)) {
        result.reason = expected.reason;
        result.reason.is_result = true;
    }
    infer_clauses(checker, (AstClauseList){.items = &expr->lambda, .count = 1}, parameters, result);
    vector_each (pattern, expr->lambda->patterns)
        coverage_of_pattern(checker, *pattern, "the pattern of this lambda");
    return type;
}

static void infer_case(Checker *checker, AstExpr *expr, Expected expected)
{
    CheckedType *subject = infer_freely(checker, expr->match.subject);
    infer_clauses(checker, expr->match.alternatives, (CheckedTypeList){.items = &subject, .count = 1}, expected);
    coverage_of_clauses(checker, expr->match.alternatives, span_join(expr->span, expr->match.subject->span),
                        "this `case`");
}

static CheckedType *infer_tuple(Checker *checker, AstExpr *expr, Expected expected)
{
    CheckedType *type = store_compound(checker, SHAPE_TUPLE, store_variables(checker, expr->items.count), expr->span);
    Reason reason = outline(checker, expected, type);
    for (size_t i = 0; i < expr->items.count; i++)
        infer_expr(checker, expr->items.items[i], (Expected){type->parts.items[i], reason});
    return type;
}

static CheckedType *infer_list(Checker *checker, AstExpr *expr, Expected expected)
{
    Expected item = {.type = store_variable(checker, 0, (Span){0})};
    CheckedType *type = store_wrap(checker, SHAPE_LIST, item.type, expr->span);
    item.reason = outline(checker, expected, type);
    vector_each (each, expr->items)
        infer_alternative(checker, *each, &item, BECAUSE_ITEM);
    return type;
}

static CheckedType *infer_range(Checker *checker, AstExpr *expr)
{
    CheckedType *integer = store_simple(checker, SHAPE_INT, expr->span);
    vector_each (bound, expr->items)
        infer_expr(checker, *bound, (Expected){integer, {.kind = BECAUSE_RANGE}});
    return store_wrap(checker, SHAPE_LIST, integer, expr->span);
}

static CheckedType *infer_record(Checker *checker, AstExpr *expr, Expected expected)
{
    AstFieldList fields = expr->record.fields;
    CheckedType *type = store_compound(checker, SHAPE_RECORD, store_variables(checker, fields.count), expr->span);
    type->field_names = arena_array(checker->arena, AstName, fields.count);
    for (size_t i = 0; i < fields.count; i++)
        type->field_names[i] = fields.items[i].name;
    Reason reason = outline(checker, expected, type);
    for (size_t i = 0; i < fields.count; i++)
        infer_expr(checker, fields.items[i].value, (Expected){type->parts.items[i], reason});
    return type;
}

static CheckedType *infer_update(Checker *checker, AstExpr *expr)
{
    CheckedType *type = infer_freely(checker, expr->record.base);
    vector_each (field, expr->record.fields) {
        size_t errors = checker->context->error_count;
        Expected value = {infer_field(checker, type, field->name), {.kind = BECAUSE_UPDATE}};
        if (errors != checker->context->error_count)
            vector_last(checker->context->diagnostics)->label = "an update changes fields, and adds none";
        infer_expr(checker, field->value, value);
    }
    return type;
}

static CheckedType *infer_accessor(Checker *checker, const AstExpr *expr, Expected expected)
{
    CheckedType *record = store_variable(checker, 0, (Span){0}), *value = record;
    outline(checker, expected, store_function(checker, record, store_variable(checker, 0, (Span){0})));
    vector_each (field, expr->path)
        value = infer_field(checker, value, *field);
    return store_function(checker, record, value);
}

static CheckedType *infer_negation(Checker *checker, AstExpr *expr)
{
    CheckedType *number = store_variable(checker, NEEDS_NUM | NEEDS_ORD, expr->span);
    infer_expr(checker, expr->inner, (Expected){number, {.kind = BECAUSE_ARGUMENT, .function = expr}});
    return number;
}

/* New variables in an annotation stand for whatever inference finds. */
static CheckedType *infer_annotated(Checker *checker, AstExpr *expr)
{
    CheckedType *type = written_scheme(checker, &expr->annotated.scheme, &(CheckedTypeList){0});
    if (slips_report_annotation(checker, expr, type))
        type = checker->error_type;
    Reason reason = {.kind = BECAUSE_SIGNATURE, .span = expr->annotated.scheme.type->span};
    infer_expr(checker, expr->annotated.inner, (Expected){type, reason});
    return type;
}

/* The type of the expression, which the caller holds against the one expected. */
static CheckedType *infer_form(Checker *checker, AstExpr *expr, Expected expected)
{
    switch (expr->kind) {
    case AST_LITERAL:
        return infer_literal(checker, &expr->literal, expr->span);
    case AST_VARIABLE:
    case AST_CONSTRUCTOR:
    case AST_OPERATOR:
        return infer_name(checker, expr);
    case AST_NEGATE:
        return infer_negation(checker, expr);
    case AST_LAMBDA:
        return infer_lambda(checker, expr, expected);
    case AST_TUPLE:
        return infer_tuple(checker, expr, expected);
    case AST_LIST:
        return infer_list(checker, expr, expected);
    case AST_RANGE:
        return infer_range(checker, expr);
    case AST_RECORD:
        return infer_record(checker, expr, expected);
    case AST_UPDATE:
        return infer_update(checker, expr);
    case AST_ACCESS:
        return infer_field(checker, infer_freely(checker, expr->access.of), expr->access.field);
    case AST_ACCESSOR:
        return infer_accessor(checker, expr, expected);
    case AST_ANNOTATED:
        return infer_annotated(checker, expr);
    case AST_APPLY:
    case AST_BINARY:
    case AST_SECTION:
        infer_call(checker, expr, expected);
        break;
    case AST_PARENS:
        infer_expr(checker, expr->inner, expected);
        break;
    case AST_IF:
        infer_condition(checker, expr->branch.condition);
        infer_alternative(checker, expr->branch.then, &expected, BECAUSE_BRANCH);
        infer_alternative(checker, expr->branch.otherwise, &expected, BECAUSE_BRANCH);
        break;
    case AST_CASE:
        infer_case(checker, expr, expected);
        break;
    case AST_LET:
        infer_groups(checker, checked_groups(expr->let.block));
        infer_expr(checker, expr->let.body, expected);
        break;
    }
    return expected.type;
}

void infer_expr(Checker *checker, AstExpr *expr, Expected expected)
{
    checker->place = expr->span;
    CheckedType *type = infer_form(checker, expr, expected);
    if (!expr->checked->type)
        infer_assign(checker, expr, type);
    infer_expect(checker, expr, expected, type);
}
