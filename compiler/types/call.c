#include "compiler/types/call.h"

#include <string.h>

#include "compiler/types/explain.h"
#include "compiler/types/show.h"
#include "compiler/types/slips.h"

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

void call_report_surplus(const Call *call, size_t index, const CheckedType *result)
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

bool call_pipes_a_step(const Argument *argument)
{
    const CheckedType *type = checked_resolve(argument->value->checked->type);
    Shape parameter = checked_resolve(argument->parameter)->shape;
    return argument->turn == TURN_PIPED && argument->value->span.start < argument->receiver->span.start &&
           type->shape == SHAPE_FUNCTION && parameter != SHAPE_FUNCTION &&
           checked_resolve(type->parts.items[1])->shape == parameter;
}

void call_advise(const Call *call, const Argument *argument, Diagnostic *error)
{
    const AstExpr *value = ast_unwrap(argument->value);
    Shape parameter = checked_resolve(argument->parameter)->shape;
    bool wants_more =
        argument == &vector_last(call->arguments) && checked_resolve(argument->rest)->shape == SHAPE_FUNCTION;
    bool is_literal = value->kind == AST_LITERAL;
    const char *tuple_hint = parameter == SHAPE_TUPLE ? NULL : slips_tuple_hint(call, argument);
    if (wants_more && argument->turn == TURN_PIPED && argument > call->arguments.items)
        tuple_hint = slips_tuple_hint(call, argument - 1);
    if (tuple_hint)
        error->hint = tuple_hint;
    else if (wants_more && argument->turn == TURN_PIPED)
        error->hint = "an argument is missing: what flows in comes after those that are written";
    else if (call_pipes_a_step(argument))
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

void call_warn_of_bare_duration(const Call *call, const Argument *argument)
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
