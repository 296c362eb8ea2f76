/* The evaluator does the work; this gives the wiring primitives their meaning. A stream or sink is an Operator, and a
 * window maker is its term. */
#include "compiler/graph/elaborate.h"

#include "compiler/core/precompile/precompile.h"
#include "compiler/core/sequence.h"
#include "compiler/graph/names.h"
#include "compiler/graph/outside.h"
#include "compiler/graph/read_back.h"
#include "runtime/core/arithmetic.h"

#include <string.h>

enum { OPERATOR_LIMIT = 100000, FUEL_LIMIT = 20000000, RULE_FUEL_LIMIT = 100000, PATTERN_STEP_LIMIT = 1000 };
enum { MEMORY_LIMIT = 256 << 20, STACK_LIMIT = 48 << 20 };

typedef struct {
    Program *program;
    Context *context;
    Evaluator *evaluator;
    Reader reader;
    bool is_rule; /* So nothing is tagged, named or reported. */
    Table sources;
    size_t operator_count;
} Wiring;

/* One use of a wiring primitive. */
typedef struct {
    const Expr *term;
    const Value *operands;
    Span site;
} Call;

static _Noreturn void stop(Wiring *wiring)
{
    heap_fail(&wiring->evaluator->heap, FAILURE_REPORTED);
}

static _Noreturn PRINTF_LIKE(4) void refuse(Wiring *wiring, Span span, const char *hint, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *message = arena_vformat(wiring->context->arena, format, arguments);
    va_end(arguments);
    if (!wiring->is_rule)
        report_error(wiring->context, span, "%s", message)->hint = hint;
    stop(wiring);
}

static const Type *operand_type(const Call *call, size_t index)
{
    return call->term->primitive.operands.items[index]->type;
}

static const Expr *read_operand(Wiring *wiring, const Call *call, size_t index)
{
    if (operand_type(call, index)->is_wiring)
        refuse(wiring, call->site, "streams are wired up while compiling", "an event or a state cannot hold a stream");
    return read_back(&wiring->reader, operand_type(call, index), call->operands[index], call->site);
}

static Symbol force_name(Wiring *wiring, const Call *call)
{
    Value name = evaluate_force(wiring->evaluator, call->operands[0]);
    bool is_printable = name.length > 0;
    for (size_t i = 0; i < name.length; i++)
        is_printable &= sequence_item(name, i).integer >= ' ';
    if (!is_printable)
        refuse(wiring, call->site, NULL, "a name cannot be empty or hold a control character");
    return symbol_from_bytes(wiring->context, sequence_bytes(name), name.length);
}

static Origin *origin_new(Wiring *wiring, OperatorKind kind, const char *name, Span span)
{
    if (++wiring->operator_count > OPERATOR_LIMIT)
        refuse(wiring, span, "if a function builds them, check that its recursion ends",
               "the wiring makes more than %d operators, which is the limit", OPERATOR_LIMIT);
    if (wiring->is_rule)
        return NULL;
    Origin origin = {.kind = kind, .bare_name = symbol(wiring->context, name), .span = span};
    return arena_copy(wiring->context->arena, &origin, sizeof origin);
}

static void check_same_type(Wiring *wiring, const Operator *source, const Type *type, Span site)
{
    if (type_same(source->type, type))
        return;
    Diagnostic *error =
        report_error(wiring->context, site, "the source `%s` is read as `%s`, but a source has one type",
                     source->endpoint, type_show(wiring->program, type));
    report_note(wiring->context, error, source->origin->span, "here it is read as `%s`",
                type_show(wiring->program, source->type));
    report_hint(wiring->context, error, "define the stream once, with a signature, and use that name everywhere");
    stop(wiring);
}

static const Operator *wire_source(Wiring *wiring, const Call *call)
{
    if (wiring->is_rule)
        stop(wiring);
    Symbol name = force_name(wiring, call);
    const Type *type = call->term->type->parts.items[0];
    if (type->has_undecided)
        refuse(wiring, call->site, "give the stream a signature, such as `readings :: Stream { temp :: Float }`",
               "nothing decides the type of the source `%s`", name);
    if (type->has_function || type->is_wiring)
        refuse(wiring, call->site, NULL, "the source `%s` has the type `%s`, but a %s cannot be read", name,
               type_show(wiring->program, type), type->is_wiring ? "stream" : "function");
    const Operator *source = table_get_pointer(&wiring->sources, name);
    bool keeps_topic = strcmp(call->term->primitive.name, "streamSource") != 0;
    if (source && source->keeps_topic != keeps_topic)
        refuse(wiring, call->site, "use streamMessages, and drop the topic with `streamMap .value`",
               "the source `%s` is read both by streamSource and by %s", name,
               keeps_topic                       ? call->term->primitive.name
               : operator_keeps_retained(source) ? "streamMqtt"
                                                 : "streamMessages");
    if (!source) {
        const Origin *origin = origin_new(wiring, OPERATOR_SOURCE, name, call->site);
        source = operator_make(
            wiring->program,
            (Operator){
                .kind = OPERATOR_SOURCE, .type = type, .endpoint = name, .keeps_topic = keeps_topic, .origin = origin});
        table_put_pointer(wiring->context->arena, &wiring->sources, name, source);
    }
    check_same_type(wiring, source, type, call->site);
    return source;
}

static const Operator *wire_name(Wiring *wiring, const Call *call)
{
    const Operator *stream = call->operands[1].wired;
    if (wiring->is_rule)
        return stream;
    Origin *origin = (Origin *)stream->origin;
    if (!origin)
        refuse(wiring, call->site, "put `streamNamed` after an operator of the inner pipeline",
               "there is no operator before this to name");
    Symbol name = force_name(wiring, call);
    if (origin->is_named && origin->bare_name != name)
        report_warning(wiring->context, call->site, "this operator was named `%s`, and is now named `%s`",
                       origin->bare_name, name);
    origin->bare_name = name;
    origin->is_named = true;
    return stream;
}

/* A count or a duration: a literal, unless a pattern leaves it open. Only a tolerance may be 0. */
static const Expr *read_size(Wiring *wiring, const Call *call, size_t index, bool is_tolerance)
{
    const Expr *written = wiring->is_rule ? read_operand(wiring, call, index) : NULL;
    if (written && expr_free_locals(wiring->program, written).count > 0)
        return written;
    Value size = evaluate_force(wiring->evaluator, call->operands[index]);
    if (operand_type(call, index)->kind == TYPE_INT) {
        if (size.integer <= 0)
            refuse(wiring, call->site, NULL, "this count must be positive, but it is %lld", (long long)size.integer);
        if (call->term->type->kind != TYPE_WINDOW_MAKER && size.integer > PATTERN_STEP_LIMIT)
            refuse(wiring, call->site, "to count many values, use a window",
                   "this pattern has %lld steps, but the limit is %d", (long long)size.integer, PATTERN_STEP_LIMIT);
        return expr_int(wiring->program, call->site, size.integer);
    }

    if (is_tolerance ? !(size.real >= 0) : sio_nanoseconds(size.real) <= 0)
        refuse(wiring, call->site, size.real > 0 ? "durations are rounded to the nearest nanosecond" : NULL,
               "this duration must be %s, but it is %gms", is_tolerance ? "0 or more" : "positive", size.real);
    return expr_float(wiring->program, call->site, size.real);
}

/* A calendar's period or zone: a literal, unless a pattern leaves it open. */
static const Expr *read_calendar_operand(Wiring *wiring, const Call *call, size_t index)
{
    const Expr *written = wiring->is_rule ? read_operand(wiring, call, index) : NULL;
    if (written && expr_free_locals(wiring->program, written).count > 0)
        return written;
    const Type *type = operand_type(call, index);
    Value value = evaluate_force(wiring->evaluator, call->operands[index]);
    if (type->kind == TYPE_STRING &&
        precompile(wiring->program, PRIMITIVE_ZONE, sequence_for_runtime(value), call->site).length == 0)
        stop(wiring);
    return read_back(&wiring->reader, type, value, call->site);
}

static const Expr *read_maker_operand(Wiring *wiring, const Call *call, size_t index)
{
    Primitive maker = call->term->primitive.operation;
    if (maker == PRIMITIVE_CALENDAR)
        return read_calendar_operand(wiring, call, index);
    return maker == PRIMITIVE_WINDOW_MAKER ? read_operand(wiring, call, index) : read_size(wiring, call, index, false);
}

static const Expr *wire_maker(Wiring *wiring, const Call *call)
{
    Primitive maker = call->term->primitive.operation;
    ExprList operands = {0};
    for (size_t i = 0; i < call->term->primitive.operands.count; i++)
        vector_push(wiring->context->arena, &operands, read_maker_operand(wiring, call, i));
    return expr_primitive(wiring->program, call->site, call->term->type, maker, operands);
}

/* Wraps each function among these terms, and among the operands of a maker. */
static ExprList tag_functions(Wiring *wiring, const Origin *origin, ExprList terms)
{
    ExprList tagged = {0};
    for (size_t i = 0; i < terms.count; i++) {
        const Expr *term = terms.items[i];
        if (term->type->kind == TYPE_WINDOW_MAKER)
            term = expr_primitive(wiring->program, term->span, term->type, term->primitive.operation,
                                  tag_functions(wiring, origin, term->primitive.operands));
        else if (term->type->kind == TYPE_FUNCTION)
            term = expr_make(wiring->program, (Expr){.kind = EXPR_TAG,
                                                     .type = term->type,
                                                     .span = term->span,
                                                     .tag = {.origin = origin, .argument = i, .term = term}});
        vector_push(wiring->context->arena, &tagged, term);
    }
    return tagged;
}

/* Applies a streamByKey's pipeline to a new input. Its facts are put right when the operator is made. */
static const Graph *wire_inner(Wiring *wiring, const Call *call, size_t index)
{
    const Type *type = operand_type(call, index + 1)->parts.items[0];
    const Operator *input = operator_make(wiring->program, (Operator){.kind = OPERATOR_KEY_INPUT, .type = type});
    Value pipeline = evaluate_force(wiring->evaluator, call->operands[index]);
    Value result = evaluate_call(wiring->evaluator, pipeline, &(Value){.wired = input}, 1);
    const Graph *inner = graph_from_stream(wiring->context->arena, input, result.wired);
    for (size_t i = 1; i < inner->vertices.count; i++) {
        const Operator *op = inner->vertices.items[i].op;
        if (op->inputs.count == 0 && !operator_takes_list(op))
            refuse(wiring, call->site, "join or merge the streams first, and go by key after that",
                   "the pipeline for each key uses a stream from outside it");
        if (op->kind == OPERATOR_GATHER)
            refuse(wiring, call->site, "gather first, and go by key after that",
                   "the pipeline for each key cannot hold a streamGather");
    }
    return inner;
}

static void add_argument(Wiring *wiring, Operator *op, const Call *call, size_t index)
{
    ArgumentRole role = operator_info(op)->roles[op->arguments.count];
    bool is_size = role_is_size(role) && operand_type(call, index)->kind != TYPE_FUNCTION; /* It may be absent. */
    vector_push(wiring->context->arena, &op->arguments,
                is_size ? read_size(wiring, call, index, role == ROLE_TOLERANCE) : read_operand(wiring, call, index));
}

/* Makes an operand an input, several inputs, the inner graph, or an argument. */
static void add_operand(Wiring *wiring, Operator *op, const Call *call, size_t index)
{
    Arena *arena = wiring->context->arena;
    const Type *type = operand_type(call, index);
    Value operand = call->operands[index];
    if (operator_takes_list(op) && type->is_wiring)
        for (size_t i = 0; i < operand.length; i++)
            vector_push(arena, &op->inputs, sequence_item(operand, i).wired);
    else if (type->kind == TYPE_STREAM)
        vector_push(arena, &op->inputs, operand.wired);
    else if (type->kind == TYPE_WINDOW_MAKER)
        vector_push(arena, &op->arguments, operand.wired);
    else if (operator_info(op)->values == VALUES_KEYED && type->is_wiring)
        op->inner = wire_inner(wiring, call, index);
    else
        add_argument(wiring, op, call, index);
}

static const char *default_name(Wiring *wiring, const Operator *op, const Call *call)
{
    const char *name = NULL;
    for (size_t i = call->term->primitive.operands.count; !wiring->is_rule && !name && i-- > 0;)
        if (operand_type(call, i)->kind == TYPE_FUNCTION && !operand_type(call, i)->is_wiring)
            name = read_function_name(&wiring->reader, call->operands[i]);
    return name ? name : operator_variety(op);
}

static const Operator *wire_operator(Wiring *wiring, const Call *call)
{
    Operator op = {0};
    if (!operator_kind_find(call->term->primitive.name, &op.kind))
        refuse(wiring, call->site, NULL, "there is no operator for the primitive `%s`", call->term->primitive.name);
    if (op.kind == OPERATOR_SOURCE)
        return wire_source(wiring, call);
    op.type = (op.kind == OPERATOR_SINK ? operand_type(call, 0) : call->term->type)->parts.items[0];
    if (op.kind == OPERATOR_SINK && op.type->has_function)
        refuse(wiring, call->site, "is an argument missing?",
               "this sink is given values of the type `%s`, but a function cannot be written",
               type_show(wiring->program, op.type));
    for (size_t i = 0; i < call->term->primitive.operands.count; i++)
        add_operand(wiring, &op, call, i);
    if (op.kind == OPERATOR_SORT && op.inputs.items[0]->facts.is_monotone)
        return op.inputs.items[0];
    if (op.kind == OPERATOR_WINDOW_SPAN && !wiring->is_rule && !operator_needs_times(&op))
        refuse(wiring, call->site, "use `streamWindow`, or a maker that goes by time",
               "the windows of `%s` have no start and end", primitive_info(operator_maker(&op))->name);
    op.origin = origin_new(wiring, op.kind, default_name(wiring, &op, call), call->site);
    if (op.origin)
        op.arguments = tag_functions(wiring, op.origin, op.arguments);
    return operator_make(wiring->program, op);
}

static Value wire(void *data, const Expr *primitive, const Value *operands, Span site)
{
    const Call call = {primitive, operands, site};
    if (primitive->type->kind == TYPE_WINDOW_MAKER)
        return (Value){.wired = wire_maker(data, &call)};

    if (primitive->primitive.operation == PRIMITIVE_STREAM_NAMED)
        return (Value){.wired = wire_name(data, &call)};
    return (Value){.wired = wire_operator(data, &call)};
}

static void wiring_start(Wiring *wiring, Evaluator *evaluator, bool is_rule)
{
    *wiring = (Wiring){.program = evaluator->program,
                       .context = evaluator->program->context,
                       .evaluator = evaluator,
                       .reader = {.evaluator = evaluator, .is_verbatim = is_rule},
                       .is_rule = is_rule};
    evaluator->wire = wire;
    evaluator->reach = is_rule ? NULL : outside_fix;
    evaluator->wire_data = wiring;
    evaluator->site = NULL;
    evaluator->fuel = is_rule ? RULE_FUEL_LIMIT : FUEL_LIMIT;
    evaluator->heap.room = MEMORY_LIMIT;
    evaluator_limit_stack(evaluator, STACK_LIMIT);
}

typedef struct {
    Wiring wiring;
    Global *sink; /* The one in hand. */
    OperatorList sinks;
} ProgramWiring;

/* Each definition is an output of its own, even if it only names another. */
static void wire_sink(void *data)
{
    ProgramWiring *work = data;
    Wiring *wiring = &work->wiring;
    Operator sink = *(const Operator *)evaluate_global(wiring->evaluator, work->sink).wired;
    sink.endpoint = work->sink->name;
    sink.origin = origin_new(wiring, OPERATOR_SINK, sink.endpoint, work->sink->span);
    vector_push(wiring->context->arena, &work->sinks, operator_make(wiring->program, sink));
}

static void report_failure(Wiring *wiring, const Global *sink, Failure failure)
{
    const Span *site = wiring->evaluator->site;
    Diagnostic *error = report_error(wiring->context, site ? *site : sink->span, "wiring up `%s` %s, and may never end",
                                     sink->name, failure_describe(failure));
    report_hint(wiring->context, error,
                "streams, their names and their windows' sizes are worked out while compiling, in at most %d steps, "
                "%d MB of memory and %d MB of stack",
                FUEL_LIMIT, MEMORY_LIMIT >> 20, STACK_LIMIT >> 20);
}

/* Each sink that reads a faulty stream reports the same error, so this drops the repeat. */
static void forget_repeated_error(Context *context)
{
    const Diagnostic *last = vector_last(context->diagnostics);
    for (size_t i = 0; i + 1 < context->diagnostics.count; i++) {
        const Diagnostic *earlier = context->diagnostics.items[i];
        if (memcmp(&earlier->span, &last->span, sizeof(Span)) == 0 && strcmp(earlier->message, last->message) == 0) {
            context->diagnostics.count--;
            context->error_count--;
            return;
        }
    }
}

/* If values may be out of time order, a value with a later time does not show that other keys have been silent. */
static void check_silences(Program *program, const Graph *graph)
{
    OperatorList operators = graph_operators(program, graph);
    vector_each (op, operators) {
        if (!operator_forgets_keys(*op) || (*op)->inputs.items[0]->facts.is_monotone)
            continue;
        Diagnostic *error =
            report_error(program->context, (*op)->origin->span,
                         "`streamByKeyFor` cannot tell when a key is silent, since its input may be out of time order");
        report_hint(program->context, error,
                    "sort it first, with `streamWithTime >>> streamTimedWithin 1min fst >>> streamMap snd` and a "
                    "tolerance that suits it; or use `streamByKey`, which keeps every key");
        forget_repeated_error(program->context);
    }
}

const Graph *elaborate_program(Program *program)
{
    ProgramWiring work = {0};
    wiring_start(&work.wiring, evaluator_create(program), false);
    size_t error_count = program->context->error_count;
    vector_each (sink, program->sinks) {
        work.sink = *sink;
        work.wiring.evaluator->site = NULL;
        Failure failure = evaluator_try(work.wiring.evaluator, wire_sink, &work);
        if (failure == FAILURE_REPORTED)
            forget_repeated_error(program->context);
        else if (failure)
            report_failure(&work.wiring, *sink, failure);
        if ((failure && failure != FAILURE_REPORTED) || work.wiring.operator_count > OPERATOR_LIMIT)
            return NULL;
    }
    vector_each (outside, program->outsides)
        if ((*outside)->source && table_get_pointer(&work.wiring.sources, (*outside)->name))
            report_error(program->context, (*outside)->span, "`%s` is the name of both a table and a source",
                         (*outside)->name);
    if (program->context->error_count > error_count)
        return NULL;
    const Graph *graph = graph_from_sinks(program, work.sinks);
    check_silences(program, graph);
    if (program->context->error_count > error_count)
        return NULL;
    names_assign(program, graph);
    return graph;
}

typedef struct {
    Wiring wiring;
    const Expr *function;
    const WiringArgument *arguments;
    size_t count;
    const Operator *stream;
} RuleWiring;

static Value argument_value(Evaluator *evaluator, const WiringArgument *argument)
{
    if (argument->stream)
        return (Value){.wired = argument->stream};
    if (argument->term && argument->term->type->kind == TYPE_WINDOW_MAKER)
        return (Value){.wired = argument->term};
    if (argument->term)
        return evaluate_later(evaluator, argument->term);
    Value list = {0};
    for (size_t i = 0; i < argument->streams.count; i++)
        list = sequence_push_back(&evaluator->heap, ITEMS_PLAIN, list, (Value){.wired = argument->streams.items[i]});
    return list;
}

static void wire_rule(void *data)
{
    RuleWiring *work = data;
    Evaluator *evaluator = work->wiring.evaluator;
    Value *values = arena_array(evaluator->heap.arena, Value, work->count);
    for (size_t i = 0; i < work->count; i++)
        values[i] = argument_value(evaluator, &work->arguments[i]);
    Value function = evaluate(evaluator, work->function);
    work->stream = (work->count > 0 ? evaluate_call(evaluator, function, values, work->count) : function).wired;
    value_release(&evaluator->heap, function);
}

const Operator *elaborate_stream(Program *program, const Expr *function, const WiringArgument *arguments, size_t count)
{
    if (!program->rule_evaluator)
        program->rule_evaluator = evaluator_create(program);
    RuleWiring work = {.function = function, .arguments = arguments, .count = count};
    wiring_start(&work.wiring, program->rule_evaluator, true);
    evaluator_try(program->rule_evaluator, wire_rule, &work);
    program->rule_evaluator->wire_data = NULL;
    return work.stream;
}
