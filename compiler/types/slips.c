#include "compiler/types/slips.h"

#include <string.h>

#include "compiler/base/text.h"
#include "compiler/types/explain.h"
#include "compiler/types/hints.h"
#include "compiler/types/show.h"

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

/* Advice for a tuple that was probably meant as several arguments; or NULL. */
static const char *hint_for_tuple(const Call *call, const Argument *argument)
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
    const char *hint = hint_for_tuple(call, argument);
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

/* Advice on the arguments of a call */

static bool names_a_function(const AstExpr *expr)
{
    const Binding *binding = expr->checked->binding;
    return binding && binding->type && checked_resolve(binding->type)->shape == SHAPE_FUNCTION;
}

static const char *surplus_hint(const Call *call, size_t index)
{
    const Argument *surplus = &call->arguments.items[index];
    if (!index && surplus->value->kind == AST_ACCESSOR)
        return "to read a field, put no space before the dot";
    if (!index && !surplus->receiver)
        return names_a_function(surplus->value)
                   ? "a function goes before its arguments, or between them in backticks: a `div` b"
                   : "is an operator or a comma missing?";
    for (size_t i = 0; i < index; i++) {
        const Argument *argument = &call->arguments.items[i];
        if (names_a_function(argument->value) && checked_resolve(argument->parameter)->shape != SHAPE_FUNCTION)
            return "an argument that is itself a call needs brackets, as in `f (g x)`";
    }
    return vector_last(call->arguments).receiver
               ? "`|>` and `$` give a function one more argument, after those that it has"
               : NULL;
}

void slips_report_surplus(const Call *call, size_t index, const CheckedType *result)
{
    Checker *checker = call->checker;
    const AstExpr *function = call->function;
    const char *name = explain_name_of(checker->arena, function);
    Diagnostic *error;
    if (!index || function->kind == AST_OPERATOR) {
        TypeNamer namer = show_namer(checker);
        error =
            report_error(checker->context, function->span, "%s%s is given an argument, but it is %s, not a function",
                         index ? "the result of " : "", name ? name : "this", show_phrase(&namer, result));
    } else {
        error = report_error(checker->context, function->span, "%s takes %zu argument%s, but is given %zu",
                             name ? name : "this function", index, plural(index), call->arguments.count);
        explain_function(checker, error, function);
    }
    error->hint = surplus_hint(call, index);
}

bool slips_pipes_a_step(const Argument *argument)
{
    const CheckedType *type = checked_resolve(argument->value->checked->type);
    Shape parameter = checked_resolve(argument->parameter)->shape;
    return argument->turn == TURN_PIPED && argument->value->span.start < argument->receiver->span.start &&
           type->shape == SHAPE_FUNCTION && parameter != SHAPE_FUNCTION &&
           checked_resolve(type->parts.items[1])->shape == parameter;
}

void slips_advise(const Call *call, const Argument *argument, Diagnostic *error)
{
    const AstExpr *value = ast_unwrap(argument->value);
    Shape parameter = checked_resolve(argument->parameter)->shape;
    bool wants_more =
        argument == &vector_last(call->arguments) && checked_resolve(argument->rest)->shape == SHAPE_FUNCTION;
    bool is_literal = value->kind == AST_LITERAL;
    const char *tuple_hint = parameter == SHAPE_TUPLE ? NULL : hint_for_tuple(call, argument);
    if (wants_more && argument->turn == TURN_PIPED && argument > call->arguments.items)
        tuple_hint = hint_for_tuple(call, argument - 1);
    if (tuple_hint)
        error->hint = tuple_hint;
    else if (wants_more && argument->turn == TURN_PIPED)
        error->hint = "an argument is missing: what flows in comes after those that are written";
    else if (slips_pipes_a_step(argument))
        error->hint = "the step before this `|>` has no input: join steps into one function with `>>>`, or begin "
                      "with what flows in";
    else if (parameter == SHAPE_FUNCTION && (value->kind == AST_NEGATE || (is_literal && value->literal.real < 0)))
        error->hint = "`(- 1)` is minus one; the function that subtracts is `\\x -> x - 1`";
    else if (parameter == SHAPE_INT && is_literal && value->literal.kind == AST_LITERAL_DURATION)
        error->hint =
            "a count is needed here, not a duration; windows of time are `tumbling`, `chopTime` and `slidingTime`";
}

static bool makes_stream_or_window(const CheckedType *type)
{
    for (type = checked_resolve(type); type->shape == SHAPE_FUNCTION;)
        type = checked_resolve(type->parts.items[1]);
    return type->shape == SHAPE_WINDOW_MAKER || type->shape == SHAPE_STREAM;
}

void slips_warn_of_bare_duration(const Call *call, const Argument *argument)
{
    const TypeDefinition *alias = checked_resolve(argument->parameter)->alias;
    const AstExpr *value = ast_unwrap(argument->value);
    if (!alias || !alias->module->is_library || strcmp(alias->name, "Duration") != 0 || value->kind != AST_LITERAL ||
        value->literal.kind == AST_LITERAL_DURATION || value->literal.kind == AST_LITERAL_STRING ||
        value->literal.real <= 0 || !makes_stream_or_window(argument->rest))
        return;
    Context *context = call->checker->context;
    double number = value->literal.real;
    Diagnostic *warning = report_warning(context, value->span, "a duration without a unit means milliseconds");
    report_hint(context, warning, "write `%.15gms` if that is meant, or another unit: `%.15gs`, `%.15gmin`", number,
                number, number);
}
