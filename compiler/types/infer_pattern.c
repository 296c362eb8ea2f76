#include "compiler/types/infer.h"

#include "compiler/types/show.h"
#include "compiler/types/store.h"

static void expect_pattern(Checker *checker, const AstPattern *pattern, CheckedType *type, CheckedType *own)
{
    explain_unless_fits(checker, pattern->span, (Expected){type, {.kind = BECAUSE_PATTERN}}, own);
}

static void report_arity(Checker *checker, const AstPattern *pattern, size_t arity)
{
    Diagnostic *error = report_error(checker->context, pattern->span,
                                     "the constructor `%s` has %zu field%s, but this pattern gives it %zu",
                                     pattern->name.name, arity, plural(arity), pattern->parts.count);
    if (!pattern->parts.count)
        report_hint(checker->context, error,
                    "among parameters, a constructor and its fields need brackets, as in `f (Just x) = ...`");
}

static void infer_constructor(Checker *checker, AstPattern *pattern, CheckedType *type)
{
    const Binding *constructor = pattern->checked->binding;
    CheckedType *rest = checker->error_type;
    if (constructor && constructor->fields.count != pattern->parts.count) {
        report_arity(checker, pattern, constructor->fields.count);
    } else if (constructor) {
        rest = store_instantiate(checker, constructor->type, constructor->data->variables, LEVEL_TOP, pattern->span,
                                 &(CheckedTypeList){0});
        CheckedType *result = rest;
        while (result->shape == SHAPE_FUNCTION)
            result = result->parts.items[1];
        expect_pattern(checker, pattern, type, result);
    }
    vector_each (part, pattern->parts) {
        bool is_known = rest->shape == SHAPE_FUNCTION;
        infer_pattern(checker, *part, is_known ? rest->parts.items[0] : rest);
        rest = is_known ? rest->parts.items[1] : rest;
    }
}

static void infer_tuple(Checker *checker, AstPattern *pattern, CheckedType *type)
{
    CheckedTypeList items = store_variables(checker, pattern->parts.count);
    expect_pattern(checker, pattern, type, store_compound(checker, SHAPE_TUPLE, items, pattern->span));
    for (size_t i = 0; i < items.count; i++)
        infer_pattern(checker, pattern->parts.items[i], items.items[i]);
}

static void infer_list(Checker *checker, AstPattern *pattern, CheckedType *type)
{
    CheckedType *item = store_variable(checker, 0, (Span){0});
    CheckedType *list = store_wrap(checker, SHAPE_LIST, item, pattern->span);
    expect_pattern(checker, pattern, type, list);
    for (size_t i = 0; i < pattern->parts.count; i++)
        infer_pattern(checker, pattern->parts.items[i], pattern->kind == AST_PATTERN_CONS && i == 1 ? list : item);
}

static void infer_record(Checker *checker, AstPattern *pattern, CheckedType *type)
{
    if (!pattern->parts.count)
        expect_pattern(checker, pattern, type, store_simple(checker, SHAPE_RECORD, pattern->span));
    for (size_t i = 0; i < pattern->parts.count; i++)
        infer_pattern(checker, pattern->parts.items[i], infer_field(checker, type, pattern->field_names.items[i]));
}

void infer_pattern(Checker *checker, AstPattern *pattern, CheckedType *type)
{
    pattern->checked->type = type;
    switch (pattern->kind) {
    case AST_PATTERN_NAME:
    case AST_PATTERN_AS:
    case AST_PATTERN_WILDCARD:
    case AST_PATTERN_PARENS:
        if (pattern->checked->binding)
            pattern->checked->binding->type = type;
        vector_each (part, pattern->parts)
            infer_pattern(checker, *part, type);
        break;
    case AST_PATTERN_LITERAL:
        expect_pattern(checker, pattern, type, infer_literal(checker, &pattern->literal, pattern->span));
        break;
    case AST_PATTERN_CONSTRUCTOR:
        infer_constructor(checker, pattern, type);
        break;
    case AST_PATTERN_TUPLE:
        infer_tuple(checker, pattern, type);
        break;
    case AST_PATTERN_LIST:
    case AST_PATTERN_CONS:
        infer_list(checker, pattern, type);
        break;
    case AST_PATTERN_RECORD:
        infer_record(checker, pattern, type);
        break;
    }
}
