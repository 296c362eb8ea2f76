#include "compiler/types/slips.h"

#include <string.h>

#include "compiler/base/text.h"
#include "compiler/types/explain.h"
#include "compiler/types/hints.h"

/* Longer code is not repeated in a hint. */
enum { QUOTE_LIMIT = 60 };

struct Slip {
    Span span;
    const char *message; /* NULL if the clash's own will do. */
    const char *hint;
    bool deserves_warning;
};

static bool has_shape(const CheckedType *type, Shape shape)
{
    return checked_resolve(type)->shape == shape;
}

static bool touch(const AstExpr *left, const AstExpr *right)
{
    return left->span.end == right->span.start;
}

static bool is_from_library(const AstExpr *expr)
{
    const Binding *binding = expr->checked->binding;
    return binding && binding->definition && binding->definition->module->is_library;
}

/* Slips that show later. Each leaves a function where none was meant, and is known by that function's type. */

static void suspect(Checker *checker, const CheckedType *type, Slip slip)
{
    if (!has_shape(type, SHAPE_FUNCTION) || checker->module->is_library)
        return;
    Slip *kept = arena_copy(checker->arena, &slip, sizeof slip);
    vector_push(checker->arena, &checker->slips, kept);
    table_put_pointer(checker->arena, &checker->slips_by_type, checked_resolve(type), kept);
}

bool slips_blame(Checker *checker, Diagnostic *error, const CheckedType *type)
{
    Slip *slip = type ? table_get_pointer(&checker->slips_by_type, checked_resolve(type)) : NULL;
    if (!slip)
        return false;
    if (slip->message)
        *error = (Diagnostic){.severity = SEVERITY_ERROR, .span = slip->span, .message = slip->message};
    error->hint = slip->hint;
    slip->deserves_warning = false;
    return true;
}

void slips_warn(Checker *checker)
{
    vector_each (slip, checker->slips)
        if ((*slip)->deserves_warning)
            report_warning(checker->context, (*slip)->span, "%s", (*slip)->message)->hint = (*slip)->hint;
}

void slips_withdraw(Checker *checker, size_t first, Span span)
{
    if (!checker->exhaustion) /* That one must stay, wherever it is. */
        report_withdraw(checker->context, first, span);
}

void slips_review_name(Checker *checker, const AstExpr *name, const CheckedType *type)
{
    const char *hint =
        is_from_library(name) && !name->name.module ? hint_for_habit(HABIT_FALSE_FRIEND, name->name.name) : NULL;
    if (hint)
        suspect(checker, type, (Slip){.hint = hint});
}

/* `f(a, b)` */

static size_t count_parameters(const CheckedType *type)
{
    size_t count = 0;
    for (; has_shape(type, SHAPE_FUNCTION); count++)
        type = checked_resolve(type)->parts.items[1];
    return count;
}

static void append_argument(Text *text, const AstExpr *expr)
{
    const char *start = expr->span.source->text + expr->span.start;
    int size = (int)(expr->span.end - expr->span.start);
    bool is_closed = expr->kind == AST_PARENS || expr->kind == AST_LIST || expr->kind == AST_SECTION ||
                     expr->kind == AST_VARIABLE || expr->kind == AST_CONSTRUCTOR || expr->kind == AST_ACCESS ||
                     expr->kind == AST_ACCESSOR || (expr->kind == AST_LITERAL && *start != '-');
    text_format(text, is_closed ? " %.*s" : " (%.*s)", size, start);
}

/* The call with the tuple's items as its arguments, if that is short. */
static const char *spell_call(const Call *call, const AstExpr *tuple)
{
    Span name = call->function->span;
    Text text = {.arena = call->checker->arena};
    if (call->function->kind == AST_OPERATOR || tuple != call->arguments.items[0].value ||
        tuple->span.end - name.start > QUOTE_LIMIT)
        return "f a b";
    text_append_bytes(&text, name.source->text + name.start, name.end - name.start);
    vector_each (item, tuple->items)
        append_argument(&text, *item);
    return strchr(text_string(&text), '\n') ? "f a b" : text_string(&text);
}

const char *slips_tuple_hint(const Call *call, const Argument *argument)
{
    const AstExpr *tuple = argument->value;
    if (tuple->kind != AST_TUPLE || !tuple->items.count || argument->receiver)
        return NULL;
    bool is_last = argument == &vector_last(call->arguments) || argument[1].receiver;
    if (is_last && has_shape(argument->rest, SHAPE_FUNCTION))
        return arena_format(call->checker->arena,
                            "arguments follow a function with spaces between, as in `%s`; `(a, b)` is one tuple",
                            spell_call(call, tuple));
    return is_last && touch(call->function, tuple) ? "this function takes only one argument, and `(a, b)` is one tuple"
                                                   : NULL;
}

/* A function of any type, such as `max`, accepts the tuple and waits for more. */
static void review_partial_call(const Call *call)
{
    const Argument *argument = call->arguments.items;
    const AstExpr *function = call->function, *value = argument->value;
    const Binding *binding = function->checked->binding;
    if (call->arguments.count > 1 || !binding || !binding->type || !has_shape(binding->type, SHAPE_FUNCTION))
        return;
    const char *hint = slips_tuple_hint(call, argument);
    size_t count = count_parameters(binding->type);
    bool takes_tuple = has_shape(checked_resolve(binding->type)->parts.items[0], SHAPE_TUPLE);
    if (hint && !takes_tuple && value->items.count <= count) {
        const char *message = arena_format(call->checker->arena, "%s takes %zu arguments, but is given one tuple",
                                           explain_name_of(call->checker->arena, function), count);
        bool is_likely = touch(function, value) && !call->may_be_partial;
        suspect(call->checker, argument->rest, (Slip){value->span, message, hint, is_likely});
    } else if (has_shape(value->checked->type, SHAPE_LIST)) {
        slips_review_name(call->checker, function, argument->rest);
    }
}

/* `r.name.upper()` is accepted if nothing is known of `r.name`, which might be a record of functions. */
static void review_method_call(const Call *call)
{
    Checker *checker = call->checker;
    const AstExpr *function = call->function;
    if (function->kind != AST_ACCESS || !touch(function, call->arguments.items[0].value))
        return;
    const CheckedType *owner = checked_resolve(function->access.of->checked->type);
    AstName field = function->access.field;
    bool is_unknown = owner->shape == SHAPE_VARIABLE && !owner->is_quantified;
    const char *hint = is_unknown ? hint_for_method(checker->arena, checker->program, NULL, field.name) : NULL;
    if (hint)
        suspect(checker, call->type, (Slip){field.span, "this calls a function in a field of a record", hint, true});
}

/* Slips in the form of a call. Each gives one with no message if the call is not of its form. */

/* `xs[0]`, and `f xs[0]`, which gives `f` two arguments. */
static Slip find_index(const Call *call)
{
    const AstExpr *before = call->function;
    vector_each (argument, call->arguments) {
        const AstExpr *list = argument->value;
        const Binding *binding = before->checked->binding;
        bool is_function =
            binding && binding->kind != BINDING_LOCAL && has_shape(before->checked->type, SHAPE_FUNCTION);
        if (list->kind == AST_LIST && list->items.count == 1 && touch(before, list) && !is_function &&
            before->kind != AST_OPERATOR)
            return (Slip){list->span, "square brackets make a list, and do not index",
                          hint_for_index(before->checked->type, list->items.items[0]), before == call->function};
        before = list;
    }
    return (Slip){0};
}

static bool may_be_bool(const Checker *checker, const AstExpr *expr)
{
    const CheckedType *type = checked_resolve(expr->checked->type);
    return type->shape == SHAPE_ERROR || type->data == checker->program->bool_type;
}

/* `not a > b` */
static Slip find_loose_not(const Call *call)
{
    const AstExpr *function = call->function, *left = call->arguments.items[0].value;
    if (function->kind != AST_OPERATOR || function->builtin < AST_OPERATOR_EQUAL ||
        function->builtin > AST_OPERATOR_GREATER_EQUAL || call->arguments.count != 2 || left->kind != AST_APPLY)
        return (Slip){0};
    const AstExpr *negation = left->apply.function;
    if (!is_from_library(negation) || strcmp(negation->name.name, "not") != 0 ||
        (may_be_bool(call->checker, left->apply.arguments.items[0]) &&
         may_be_bool(call->checker, call->arguments.items[1].value)))
        return (Slip){0};
    return (Slip){left->span, "`not` applies only to what is next to it, not to the comparison",
                  "put the comparison in brackets, as in `not (a > b)`", false};
}

/* The function and the arguments that are written beside it. */
static Span written_span(const Call *call)
{
    Span span = call->function->span;
    vector_each (argument, call->arguments) {
        Span more = argument->receiver ? span : argument->value->span;
        span.start = more.start < span.start ? more.start : span.start;
        span.end = more.end > span.end ? more.end : span.end;
    }
    return span;
}

/* Reports the slip instead of the errors in the call, if there are any. */
static bool replace_errors(Call *call, Slip slip)
{
    Context *context = call->checker->context;
    size_t errors = context->error_count;
    slips_withdraw(call->checker, call->first_diagnostic, written_span(call));
    if (errors == context->error_count)
        return false;
    report_error(context, slip.span, "%s", slip.message)->hint = slip.hint;
    call->has_failed = true;
    return true;
}

void slips_review_call(Call *call)
{
    Slip slip = find_index(call);
    if (!slip.message)
        slip = find_loose_not(call);
    if (slip.message) {
        if (!replace_errors(call, slip) && slip.deserves_warning)
            suspect(call->checker, call->type, slip);
    } else if (!call->has_failed) {
        review_partial_call(call);
        review_method_call(call);
    }
}

bool slips_report_annotation(Checker *checker, const AstExpr *annotated, const CheckedType *type)
{
    if (annotated->annotated.inner->kind != AST_LAMBDA || has_shape(type, SHAPE_FUNCTION) ||
        has_shape(type, SHAPE_VARIABLE) || has_shape(type, SHAPE_ERROR))
        return false;
    report_error(checker->context, annotated->annotated.scheme.type->span,
                 "this type is stated for the whole lambda, not for its result")
        ->hint = "put the result and its type in brackets, as in `\\x -> (f x :: Type)`";
    return true;
}
