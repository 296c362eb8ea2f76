/* A call's arguments are checked in the order in which data flows: streams and other values first, and then, with
 * their parameters' types known, functions. */
#include "compiler/types/infer.h"

#include "compiler/types/call.h"
#include "compiler/types/operators.h"
#include "compiler/types/slips.h"
#include "compiler/types/store.h"
#include "compiler/types/unify.h"

CheckedType *infer_name(Checker *checker, AstExpr *expr)
{
    if (expr->kind == AST_OPERATOR)
        return operator_type(checker, expr->builtin, expr->span);
    const Binding *binding = expr->checked->binding;
    if (!binding)
        return checker->error_type;
    CheckedTypeList *arguments = &expr->checked->type_arguments;
    if (binding->kind == BINDING_CONSTRUCTOR)
        return store_instantiate(checker, binding->type, binding->data->variables, LEVEL_TOP, expr->span, arguments);
    const Definition *definition = binding->definition;
    if (binding->kind == BINDING_LOCAL)
        return binding->type;
    if (definition->is_open) {
        *arguments = definition->variables;
        return binding->type;
    }
    CheckedType *type =
        store_instantiate(checker, binding->type, definition->variables, definition->level, expr->span, arguments);
    if (arguments->count && definition->module == checker->module)
        vector_push(checker->arena, &checker->specialisations,
                    (Specialisation){expr->name, definition->variables, *arguments});
    slips_review_name(checker, expr, type);
    return type;
}

static bool is_plumbing(const AstExpr *expr)
{
    return expr->kind == AST_BINARY && (ast_is_operator(expr->binary.function, AST_OPERATOR_APPLY) ||
                                        ast_is_operator(expr->binary.function, AST_OPERATOR_PIPE));
}

static void add_argument(Call *call, AstExpr *value, const AstExpr *receiver)
{
    vector_push(call->checker->arena, &call->arguments, (Argument){.value = value, .receiver = receiver});
}

/* Adds the expression's arguments, last first, and returns what it applies to them; or NULL if it is no call. */
static AstExpr *take_apart(Call *call, AstExpr *expr)
{
    if (expr->kind == AST_PARENS)
        return expr->inner;
    if (expr->kind == AST_APPLY) {
        for (size_t i = expr->apply.arguments.count; i-- > 0;)
            add_argument(call, expr->apply.arguments.items[i], NULL);
        return expr->apply.function;
    }
    if (is_plumbing(expr)) {
        bool is_pipe = ast_is_operator(expr->binary.function, AST_OPERATOR_PIPE);
        AstExpr *receiver = is_pipe ? expr->binary.right : expr->binary.left;
        add_argument(call, is_pipe ? expr->binary.left : expr->binary.right, receiver);
        return receiver;
    }
    if ((expr->kind != AST_BINARY && expr->kind != AST_SECTION) || !expr->binary.left)
        return NULL;
    if (expr->binary.right)
        add_argument(call, expr->binary.right, NULL);
    add_argument(call, expr->binary.left, NULL);
    return expr->binary.function;
}

static Call flatten(Checker *checker, AstExpr *expr)
{
    Call call = {.checker = checker};
    for (; expr; expr = take_apart(&call, expr)) {
        vector_push(checker->arena, &call.stages, (CallStage){expr, call.arguments.count});
        call.function = expr;
    }
    call.stages.count--;
    for (size_t first = 0, last = call.arguments.count - 1; first < last; first++, last--) {
        Argument swapped = call.arguments.items[first];
        call.arguments.items[first] = call.arguments.items[last];
        call.arguments.items[last] = swapped;
    }
    return call;
}

/* The type as a function's, or NULL if it cannot be one. */
static CheckedType *as_function(Checker *checker, CheckedType *type)
{
    type = checked_resolve(type);
    if (type->shape == SHAPE_FUNCTION)
        return type;
    if (type->shape == SHAPE_ERROR)
        return store_function(checker, type, type);
    CheckedType *function = store_compound(checker, SHAPE_FUNCTION, store_variables(checker, 2), (Span){0});
    return unify_types(checker, type, function, NULL) ? function : NULL;
}

static bool is_written_as_function(AstExpr *expr)
{
    AstExprKind kind = ast_unwrap(expr)->kind;
    return kind == AST_LAMBDA || kind == AST_ACCESSOR || kind == AST_SECTION;
}

static Turn turn_of(const Argument *argument)
{
    Shape shape = checked_resolve(argument->parameter)->shape;
    bool is_before_receiver = argument->receiver && argument->value->span.start < argument->receiver->span.start;
    if (is_before_receiver || (argument->receiver && shape == SHAPE_STREAM))
        return TURN_PIPED;
    if (shape == SHAPE_FUNCTION || is_written_as_function(argument->value))
        return TURN_FUNCTION;
    return shape == SHAPE_STREAM ? TURN_STREAM : TURN_VALUE;
}

/* Pairs arguments with parameters, from `first` on, as far as the type is known to be a function's. Returns the end. */
static size_t pair_arguments(Call *call, size_t first)
{
    CheckedType *type = first ? call->arguments.items[first - 1].rest : call->type;
    size_t end = first;
    for (; end < call->arguments.count && (end == first || checked_resolve(type)->shape != SHAPE_VARIABLE); end++) {
        CheckedType *function = as_function(call->checker, type);
        if (!function) {
            if (!call->has_failed)
                slips_report_surplus(call, end, type);
            call->has_failed = true;
            function = as_function(call->checker, call->checker->error_type);
        }
        Argument *argument = &call->arguments.items[end];
        argument->parameter = function->parts.items[0];
        argument->rest = type = function->parts.items[1];
        argument->turn = turn_of(argument);
    }
    return end;
}

/* The value that is piped in already has its type, so the error is reported at the step that cannot take it. */
static void infer_piped(Call *call, const Argument *argument)
{
    Checker *checker = call->checker;
    CheckedType *type = infer_freely(checker, argument->value);
    Expected expected = {argument->parameter, {.kind = BECAUSE_PIPED, .function = call->function}};
    bool is_headless = checker->headless == ast_unwrap(argument->value);
    call->has_failed |= is_headless;
    Diagnostic *error =
        call->has_failed ? NULL : explain_unless_fits(checker, argument->receiver->span, expected, type);
    call->has_failed |= error != NULL;
    if (error)
        slips_advise(call, argument, error);
    if (is_headless || (error && slips_pipes_a_step(argument)))
        checker->headless = call->stages.items[0].expr;
}

static void infer_argument(Call *call, size_t index)
{
    Checker *checker = call->checker;
    const Argument *argument = &call->arguments.items[index];
    Reason reason = {.kind = BECAUSE_ARGUMENT, .function = call->function, .index = index};
    slips_warn_of_bare_duration(call, argument);
    infer_expr(checker, argument->value,
               (Expected){call->has_failed ? checker->error_type : argument->parameter, reason});
    if (checker->blamed == ast_unwrap(argument->value)) {
        call->has_failed = true;
        slips_advise(call, argument, vector_last(checker->context->diagnostics));
    }
}

static void take_turn(Call *call, size_t first, size_t end, Turn turn)
{
    bool is_backward = ast_is_operator(call->function, AST_OPERATOR_COMPOSE);
    for (size_t i = first; i < end; i++) {
        size_t index = is_backward ? first + end - 1 - i : i;
        const Argument *argument = &call->arguments.items[index];
        if (argument->turn == turn && turn == TURN_PIPED)
            infer_piped(call, argument);
        else if (argument->turn == turn)
            infer_argument(call, index);
    }
}

static void infer_arguments(Call *call, Expected expected)
{
    call->type = infer_freely(call->checker, call->function);
    for (size_t first = 0, end; first < call->arguments.count; first = end) {
        end = pair_arguments(call, first);
        for (Turn turn = TURN_PIPED; turn < TURN_FUNCTION; turn++)
            take_turn(call, first, end, turn);
        if (end == call->arguments.count && !call->has_failed)
            unify_types(call->checker, expected.type, vector_last(call->arguments).rest, NULL);
        take_turn(call, first, end, TURN_FUNCTION);
    }
}

/* As in `x |> \y -> ...`: the function learns from its arguments, not they from it. */
static void infer_written_function(Call *call)
{
    Checker *checker = call->checker;
    vector_each (argument, call->arguments)
        argument->parameter = infer_freely(checker, argument->value);
    call->type = store_variable(checker, 0, (Span){0});
    for (size_t i = call->arguments.count; i-- > 0;) {
        call->arguments.items[i].rest = call->type;
        call->type = store_function(checker, call->arguments.items[i].parameter, call->type);
    }
    infer_expr(checker, call->function, (Expected){.type = call->type});
}

static void assign_stages(const Call *call)
{
    Checker *checker = call->checker;
    for (size_t i = call->stages.count; i-- > 0;) {
        AstExpr *expr = call->stages.items[i].expr;
        size_t given = call->arguments.count - call->stages.items[i].lacking;
        CheckedType *type = given ? call->arguments.items[given - 1].rest : call->type;
        infer_assign(checker, expr, type);
        if (is_plumbing(expr)) {
            CheckedType *rest = store_function(checker, expr->binary.right->checked->type, type);
            expr->binary.function->checked->type = store_function(checker, expr->binary.left->checked->type, rest);
        }
    }
}

/* `(> 3)` lacks its left operand. */
static void infer_right_section(Checker *checker, AstExpr *expr, Expected expected)
{
    CheckedTypeList operands = store_variables(checker, 2);
    CheckedType *result = store_variable(checker, 0, (Span){0});
    infer_expr(checker, expr->binary.function, (Expected){.type = store_curried(checker, operands, result)});
    CheckedType *type = store_function(checker, operands.items[0], result);
    bool fits = unify_types(checker, expected.type, type, NULL);
    Reason reason = {.kind = BECAUSE_ARGUMENT, .function = expr->binary.function, .index = 1};
    infer_expr(checker, expr->binary.right, (Expected){operands.items[1], reason});
    infer_assign(checker, expr, type);
    Diagnostic *error = fits ? NULL : infer_expect(checker, expr, expected, type);
    if (error && !error->hint)
        error->hint = "an operator in brackets with one operand is a function of the other";
}

/* Of a long pipeline, only the last step is pointed at. */
static void expect_result(const Call *call, const AstExpr *expr, Expected expected)
{
    Checker *checker = call->checker;
    bool is_pipe = is_plumbing(expr) && ast_is_operator(expr->binary.function, AST_OPERATOR_PIPE);
    Span span = is_pipe ? expr->binary.right->span : expr->span;
    if (explain_unless_fits(checker, span, expected, call->has_failed ? checker->error_type : expr->checked->type))
        checker->blamed = expr;
}

void infer_call(Checker *checker, AstExpr *expr, Expected expected)
{
    if (expr->kind == AST_SECTION && !expr->binary.left) {
        infer_right_section(checker, expr, expected);
        return;
    }
    Call call = flatten(checker, expr);
    call.may_be_partial = checked_resolve(expected.type)->shape == SHAPE_FUNCTION;
    call.first_diagnostic = checker->context->diagnostics.count;
    if (is_written_as_function(call.function))
        infer_written_function(&call);
    else
        infer_arguments(&call, expected);
    assign_stages(&call);
    slips_review_call(&call);
    expect_result(&call, expr, expected);
}
