/* Builds the core term of each operator's machine, and specialises its entries to flat code.
 *
 * A machine is the library function that operators.def names. It is applied to the operator's arguments, with durations
 * as nanoseconds; then to whatever extra the operator's columns call for; and last to an `Out` record whose functions
 * are the emit primitives. Partial evaluation removes these records, so none of them exists at run time. */
#include "codegen/lower/function.h"
#include "codegen/node/placed.h"
#include "compiler/graph/replicas.h"
#include "compiler/graph/timers.h"
#include "runtime/core/arithmetic.h"

typedef struct {
    const char *module, *name;
} MachineName;

static const Span nowhere;

const char *signal_name(Signal signal)
{
    static const char *const names[] = {"value", "tick", "watermark", "end"};
    return names[signal];
}

/* The field for a signal in the `Entries` of stdlib/machines/Machine.sio. */
static const char *entry_field(Signal signal)
{
    return signal == SIGNAL_WATERMARK ? "mark" : signal_name(signal);
}

const Type *signal_time_type(Program *program, Facts facts, Signal signal)
{
    const Type *time = type_simple(program, TYPE_TIME);
    Timing timing = signal == SIGNAL_WATERMARK ? TIMING_ALWAYS : signal == SIGNAL_END ? TIMING_SOMETIMES : facts.timing;
    if (timing == TIMING_NEVER)
        return type_tuple(program, (TypeList){0});
    return timing == TIMING_ALWAYS ? time : type_maybe(program, time);
}

static const Expr *call(Program *program, MachineName name, ExprList arguments)
{
    TypeList types = {0};
    vector_each (argument, arguments)
        vector_push(program->context->arena, &types, (*argument)->type);
    Global *global = program_library(program, name.module, name.name, types);
    return expr_apply(program, nowhere, expr_global(program, nowhere, global), arguments);
}

const Expr *machine_part(Program *program, const Expr *record, const char *field)
{
    return expr_field(program, nowhere, record, type_field_index(record->type, symbol(program->context, field)));
}

/* Adds a local to `locals`, and gives the term for it. */
static const Expr *add_local(Program *program, LocalList *locals, const char *name, const Type *type)
{
    vector_push(program->context->arena, locals,
                local_new(program, name ? symbol(program->context, name) : NULL, type));
    return expr_local(program, nowhere, vector_last(*locals));
}

/* Machines take the time of an event as a Maybe. They are inlined, so what is known of it costs nothing. */
static const Expr *time_as(Program *program, const Type *wanted, const Expr *time)
{
    if (type_same(wanted, time->type))
        return time;
    if (wanted->kind == TYPE_TIME)
        return call(program, (MachineName){"Machine", "certain"}, EXPRS(program, time));
    bool is_just = time->type->kind == TYPE_TIME;
    return expr_construct(program, nowhere, wanted, is_just, is_just ? EXPRS(program, time) : (ExprList){0});
}

/* `\parameters world -> effect operands world`, for the operator at `vertex`. */
static const Expr *effect(Program *program, Primitive primitive, size_t vertex, LocalList parameters, ExprList operands,
                          const Type *result)
{
    const Type *world = type_simple(program, TYPE_WORLD);
    vector_push(program->context->arena, &operands, add_local(program, &parameters, NULL, world));
    Expr call = {EXPR_PRIMITIVE, result ? result : world, .primitive = {primitive, operands, .stream = vertex}};
    return expr_lambda(program, nowhere, parameters, expr_make(program, call));
}

static const Expr *emitter(Program *program, const Operator *op, size_t vertex, Signal signal)
{
    static const Primitive emits[] = {PRIMITIVE_EMIT_VALUE, PRIMITIVE_EMIT_TICK, PRIMITIVE_EMIT_WATERMARK,
                                      PRIMITIVE_EMIT_END};
    LocalList parameters = {0};
    const Type *general = signal_time_type(program, (Facts){.timing = TIMING_SOMETIMES}, signal);
    const Expr *time = add_local(program, &parameters, NULL, general);
    ExprList operands = EXPRS(program, time_as(program, signal_time_type(program, op->facts, signal), time));
    if (signal == SIGNAL_VALUE)
        vector_push(program->context->arena, &operands, add_local(program, &parameters, NULL, op->type));
    return effect(program, emits[signal], vertex, parameters, operands, NULL);
}

static const Expr *output_of(Program *program, const Operator *op, size_t vertex)
{
    ExprList emitters = {0};
    for (Signal signal = 0; signal < SIGNAL_COUNT; signal++)
        vector_push(program->context->arena, &emitters, emitter(program, op, vertex, signal));
    return call(program, (MachineName){"Machine", "output"}, emitters);
}

/* A machine, as its arguments are gathered. */
typedef struct {
    Program *program;
    const PlacedOperator *placed;
    const Operator *op;
    size_t vertex;
    const Expr *output;
    ExprList arguments;
} Assembly;

static void add(Assembly *assembly, const Expr *argument)
{
    vector_push(assembly->program->context->arena, &assembly->arguments, argument);
}

/* A count, or a duration as nanoseconds. */
static void add_size(Assembly *assembly, const Expr *size)
{
    add(assembly,
        expr_int(assembly->program, nowhere, size->kind == EXPR_FLOAT ? sio_nanoseconds(size->real) : size->integer));
}

/* As a global, so that it is computed once and not by each entry that uses it. */
static void add_term(Assembly *assembly, const Expr *term)
{
    Program *program = assembly->program;
    add(assembly, expr_global(program, term->span,
                              program_constant(program, symbol(program->context, assembly->placed->name), term)));
}

static void add_arguments(Assembly *assembly, size_t first)
{
    const Operator *op = assembly->op;
    for (size_t i = first; i < op->arguments.count; i++)
        (role_is_size(operator_role(op, i)) ? add_size : add_term)(assembly, op->arguments.items[i]);
}

static MachineName machine_named(const Operator *op, const char *function)
{
    return (MachineName){operator_info(op)->machine, function};
}

static const Expr *finish(Assembly *assembly, MachineName name)
{
    add(assembly, assembly->output);
    return call(assembly->program, name, assembly->arguments);
}

static Facts input_facts(const Operator *op)
{
    return op->inputs.items[0]->facts;
}

static const Expr *in_order(const Assembly *assembly, const Expr *machine)
{
    Facts facts = input_facts(assembly->op);
    MachineName name = {"Ordering", facts.is_monotone ? "timedOnly" : "inOrder"};
    return facts.is_ordered ? machine : call(assembly->program, name, EXPRS(assembly->program, machine));
}

static const Expr *gatherer(const Assembly *assembly, Gathering gathering)
{
    Program *program = assembly->program;
    const Expr *summary = assembly->placed->summary, *rolling = assembly->placed->rolling;
    if (rolling)
        return call(program, (MachineName){"Rolling", "queue"}, EXPRS(program, rolling));
    if (summary)
        return gathering == GATHERS_QUEUE ? call(program, (MachineName){"Summaries", "stacks"}, EXPRS(program, summary))
                                          : summary;
    const Type *list = type_wrap(program, TYPE_LIST, assembly->op->inputs.items[0]->type);
    return call(program, (MachineName){"Summaries", gathering == GATHERS_QUEUE ? "listQueue" : "listing"},
                EXPRS(program, expr_make(program, (Expr){.kind = EXPR_LIST, .type = list})));
}

static void add_maker_operands(Assembly *assembly)
{
    Program *program = assembly->program;
    ExprList operands = operator_operands(assembly->op);
    Primitive kind = operator_maker(assembly->op);
    if (kind == PRIMITIVE_CALENDAR) {
        const Expr *period = operands.items[0], *zone = operands.items[1];
        add(assembly, expr_int(program, nowhere, (int64_t)period->construct.tag));
        add_term(assembly, expr_primitive(program, zone->span, zone->type, PRIMITIVE_ZONE, EXPRS(program, zone)));
        return;
    }
    vector_each (operand, operands)
        (kind == PRIMITIVE_WINDOW_MAKER ? add_term : add_size)(assembly, *operand);
}

/* A window's machine has the name of its maker. */
static const Expr *window_machine(Assembly *assembly)
{
    Program *program = assembly->program;
    const Operator *op = assembly->op;
    Primitive kind = operator_maker(op);
    add_maker_operands(assembly);
    if (assembly->placed->window_size) {
        add(assembly, assembly->placed->summary);
        return finish(assembly, (MachineName){"FixedMachines", primitive_info(kind)->name});
    }
    if (kind == PRIMITIVE_SLIDING || kind == PRIMITIVE_CHOP_TIME)
        add(assembly, expr_bool(program, nowhere, input_facts(op).is_monotone));
    if (window_gathering(op) != GATHERS_LIST)
        add(assembly, gatherer(assembly, window_gathering(op)));
    if (primitive_has(kind, IS_BY_TIME))
        add(assembly, call(program, machine_named(op, operator_info(op)->values == VALUES_SPANS ? "spanned" : "bare"),
                           EXPRS(program, assembly->output)));
    MachineName name = {primitive_has(kind, IS_OVERLAPPING) ? "OverlapMachines" : operator_info(op)->machine,
                        window_is_unordered_sliding(op) ? "slidingTimeUnordered" : primitive_info(kind)->name};
    return finish(assembly, name);
}

static const Expr *question(const Assembly *assembly, Primitive primitive, const Type *parameter, const Type *answer)
{
    LocalList parameters = {0};
    ExprList operands = EXPRS(assembly->program, add_local(assembly->program, &parameters, NULL, parameter));
    return effect(assembly->program, primitive, assembly->vertex, parameters, operands, answer);
}

static const Expr *timing_of(Assembly *assembly)
{
    Program *program = assembly->program;
    const Operator *op = assembly->op;
    bool only_reads = !operator_assigns_times(op), sorts = sio_nanoseconds(op->arguments.items[0]->real) > 0;
    add_arguments(assembly, sorts || only_reads ? 0 : 1); /* The machine `timed` takes no tolerance. */
    if (only_reads)
        return finish(assembly, machine_named(op, operator_kind_name(op->kind)));
    const Expr *is_on_source = expr_bool(program, nowhere, assembly->op->inputs.items[0]->kind == OPERATOR_SOURCE);
    const Expr *note = effect(program, PRIMITIVE_NOTE_CLOCK, assembly->vertex, (LocalList){0}, (ExprList){0}, NULL);
    LocalList row = {0};
    ExprList operands = EXPRS(program, add_local(program, &row, NULL, type_simple(program, TYPE_TIME)));
    vector_push(program->context->arena, &operands, add_local(program, &row, NULL, assembly->op->type));
    const Expr *adopt = effect(program, PRIMITIVE_ADOPT, assembly->vertex, row, operands, NULL);
    add(assembly, call(program, (MachineName){"TimeMachines", "host"}, EXPRS(program, is_on_source, note, adopt)));
    return finish(assembly, machine_named(op, sorts ? "timedWithin" : "timed"));
}

static const Expr *operator_machine(Assembly *assembly)
{
    Program *program = assembly->program;
    const Operator *op = assembly->op;
    MachineName name = machine_named(op, operator_kind_name(op->kind));
    add_arguments(assembly, 0);
    if (operator_has(op, TRAIT_IS_TIMER)) {
        assembly->arguments = EXPRS(program, timer_term(program, op, assembly->arguments));
        name = (MachineName){"Timer", operator_has(op, TRAIT_FIRES_ON_SILENCE) ? "alarm" : "expiring"};
    }
    if (operator_takes_list(op))
        add(assembly, expr_int(program, nowhere, (int64_t)op->inputs.count));
    if (operator_info(op)->times == TIMES_ZIPPED)
        add(assembly, expr_bool(program, nowhere, input_facts(op).is_monotone));
    if (operator_has(op, TRAIT_FIRES_ON_SILENCE))
        add(assembly, question(assembly, PRIMITIVE_CLOCK_LIMIT, type_bool(program), type_simple(program, TYPE_TIME)));
    return finish(assembly, name);
}

/* Each has the name of its kind, but for the split of a stage without keys. */
static const Expr *replica_machine(Assembly *assembly)
{
    Program *program = assembly->program;
    const Operator *op = assembly->op;
    const Replication *stage = op->replication;
    const Type *unit = type_tuple(program, (TypeList){0});
    bool deals = op->kind == OPERATOR_SPLIT && !replication_is_keyed(stage);
    bool splits = op->kind == OPERATOR_SPLIT && !deals;
    add_arguments(assembly, 0);
    if (op->kind != OPERATOR_ENTER && op->kind != OPERATOR_LEAVE)
        add(assembly, expr_int(program, nowhere, (int64_t)(op->kind == OPERATOR_SHARE ? op->replica : stage->count)));
    if (splits || op->kind == OPERATOR_COLLECT)
        add(assembly, expr_bool(program, nowhere, stage->has_deadlines));
    if (splits)
        add(assembly,
            question(assembly, PRIMITIVE_KEY_HASH, stage->first->type->parts.items[0], type_simple(program, TYPE_INT)));
    if (op->kind == OPERATOR_LEAVE) {
        const Type *turns = type_wrap(program, TYPE_LIST, op->inputs.items[1]->type);
        add(assembly, expr_make(program, (Expr){.kind = EXPR_LIST, .type = turns}));
        add(assembly, expr_bool(program, nowhere, stage->holds_watermarks));
        add(assembly, question(assembly, PRIMITIVE_RESULT_CAUSE, unit, type_simple(program, TYPE_TIME)));
        add(assembly, question(assembly, PRIMITIVE_RESULT_KEY, unit, type_simple(program, TYPE_BYTES)));
    }
    return finish(assembly, machine_named(op, deals ? "deal" : operator_kind_name(op->kind)));
}

void machine_choose(Node *node, size_t vertex)
{
    Program *program = node->lowering->program;
    PlacedOperator *placed = placed_at(node, vertex);
    const Operator *op = placed->vertex.op;
    Assembly assembly = {program, placed, op, vertex, .output = output_of(program, op, vertex)};
    if (operator_reads_times(op)) {
        placed->timing = timing_of(&assembly);
        placed->machine = machine_part(program, placed->timing, "machine");
    } else if (operator_serves_replicas(op)) {
        placed->machine = replica_machine(&assembly);
    } else {
        placed->machine = operator_is_window(op) ? window_machine(&assembly) : operator_machine(&assembly);
    }
    if (operator_needs_order(op))
        placed->machine = in_order(&assembly, placed->machine);
    if (!operator_has(op, TRAIT_FIRES_ON_SILENCE))
        return;
    Assembly for_silence = {program, placed, op, vertex,
                            .output =
                                call(program, (MachineName){"Machine", "unmarked"}, EXPRS(program, assembly.output))};
    placed->silence_machine = in_order(&for_silence, operator_machine(&for_silence));
}

static const Expr *entries_of(Program *program, const Operator *op, const Expr *machine, size_t input)
{
    const Expr *is_monotone = expr_bool(program, nowhere, op->inputs.items[input]->facts.is_monotone);
    if (operator_info(op)->inputs == INPUTS_TWO)
        return expr_apply(program, nowhere, machine_part(program, machine, input ? "right" : "left"),
                          EXPRS(program, is_monotone));
    const Expr *entries = machine_part(program, machine, "on");
    if (operator_info(op)->inputs != INPUTS_LIST)
        return entries;
    return expr_apply(program, nowhere, entries,
                      EXPRS(program, expr_int(program, nowhere, (int64_t)input), is_monotone));
}

static FlatFunction *specialise_action(Node *node, const Expr *record, const char *action)
{
    Program *program = node->lowering->program;
    const Expr *function = machine_part(program, record, action);
    LocalList parameters = {0};
    ExprList arguments = {0};
    for (const Type *type = function->type; type->kind == TYPE_FUNCTION; type = type->parts.items[1])
        vector_push(program->context->arena, &arguments, add_local(program, &parameters, NULL, type->parts.items[0]));
    return specialise(node->lowering->specialiser, NULL, parameters, expr_apply(program, nowhere, function, arguments));
}

FlatFunction *machine_timing(Node *node, size_t vertex, const char *action)
{
    return specialise_action(node, placed_at(node, vertex)->timing, action);
}

FlatFunction *machine_clock_event(Node *node, size_t vertex, ClockEvent event)
{
    const PlacedOperator *placed = placed_at(node, vertex);
    if (event == CLOCK_EVENT_JUMP)
        return specialise_action(node, placed->machine, "jump");
    return specialise_action(node, machine_part(node->lowering->program, placed->silence_machine, "on"),
                             entry_field(SIGNAL_WATERMARK));
}

const IrExpr *machine_apply_last(Node *node, IrBlock *block, size_t vertex, const char *name, const IrExpr *value)
{
    Lowering *lowering = node->lowering;
    Program *program = lowering->program;
    const PlacedOperator *placed = placed_at(node, vertex);
    const Expr *function = vector_last(placed->vertex.op->arguments);
    const Local *parameter = local_new(program, NULL, function->type->parts.items[0]);
    const Expr *once = expr_global(program, function->span,
                                   program_constant(program, symbol(program->context, placed->name), function));
    const Expr *body =
        expr_apply(program, function->span, once, EXPRS(program, expr_local(program, function->span, parameter)));
    FlatFunction *flat = specialise_query(lowering->specialiser, name, (LocalList){&parameter, 1, 1}, body);
    return ir_let(block, name, ir_call(lower_function(lowering, flat), IR_LIST(value)));
}

FlatFunction *machine_entry(Node *node, size_t vertex, size_t input, Signal signal)
{
    Program *program = node->lowering->program;
    Arena *arena = program->context->arena;
    const Operator *op = vertex_at(node, vertex)->op, *from = op->inputs.items[input];
    const Type *value = vertex_at(node, vertex_at(node, vertex)->inputs.items[input])->op->type;
    const Expr *entries = entries_of(program, op, placed_at(node, vertex)->machine, input);
    const Expr *entry = machine_part(program, entries, entry_field(signal));

    LocalList parameters = {0};
    ExprList arguments = {0};
    vector_push(arena, &arguments, add_local(program, &parameters, "state", entry->type->parts.items[0]));
    const Expr *time = add_local(program, &parameters, signal == SIGNAL_END ? "clock" : "time",
                                 signal_time_type(program, from->facts, signal));
    vector_push(arena, &arguments, time_as(program, type_result(entry->type, 1)->parts.items[0], time));
    if (signal == SIGNAL_VALUE)
        vector_push(arena, &arguments, add_local(program, &parameters, NULL, value));
    vector_push(arena, &arguments, add_local(program, &parameters, NULL, type_simple(program, TYPE_WORLD)));
    FlatFunction *function =
        specialise(node->lowering->specialiser, NULL, parameters, expr_apply(program, nowhere, entry, arguments));
    function->purpose = arena_format(arena, "%s, on the %s signal of input %zu", placed_at(node, vertex)->name,
                                     signal_name(signal), input + 1);
    return function;
}
