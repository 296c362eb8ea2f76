#include "codegen/node/station.h"
#include "runtime/arithmetic.h"

typedef struct {
    const char *module, *name;
} MachineName;

static const MachineName operator_machines[OPERATOR_HOLE] = {
    [OPERATOR_FILTER] = {"ValueMachines", "filter"},
    [OPERATOR_FILTER_ACC] = {"ValueMachines", "filterAcc"},
    [OPERATOR_MAP] = {"ValueMachines", "map"},
    [OPERATOR_SCAN] = {"ValueMachines", "scan"},
    [OPERATOR_EXPAND] = {"ValueMachines", "expand"},
    [OPERATOR_TIMED] = {"ValueMachines", "timed"},
    [OPERATOR_MAP_MAYBE] = {"ValueMachines", "mapMaybe"},
    [OPERATOR_MAP_ACC] = {"ValueMachines", "mapAcc"},
    [OPERATOR_WITH_TIME] = {"ValueMachines", "withTime"},
    [OPERATOR_EVENTS] = {"ValueMachines", "events"},
    [OPERATOR_FROM_EVENTS] = {"ValueMachines", "fromEvents"},
    [OPERATOR_RELAY] = {"ValueMachines", "relay"},
    [OPERATOR_MERGE] = {"JoiningMachines", "merge"},
    [OPERATOR_JOIN] = {"JoiningMachines", "join"},
};

/* A window's machine has the name of its maker. */
static const struct {
    bool takes_fold, needs_order;
} makers[PRIMITIVE_COUNT] = {
    [PRIMITIVE_CHOP] = {.takes_fold = true},
    [PRIMITIVE_CHOP_TIME] = {.takes_fold = true},
    [PRIMITIVE_COMPLETE] = {.takes_fold = true},
    [PRIMITIVE_TUMBLING] = {.takes_fold = true, .needs_order = true},
};

static const Span nowhere;

const char *signal_name(Signal signal)
{
    static const char *const names[] = {"value", "tick", "mark", "end"};
    return names[signal];
}

const Type *signal_time_type(Program *program, Facts facts, Signal signal)
{
    const Type *time = type_simple(program, TYPE_TIME);
    Timing timing = signal == SIGNAL_MARK ? TIMING_ALWAYS : signal == SIGNAL_END ? TIMING_SOMETIMES : facts.timing;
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

static const Expr *emitter(Program *program, const Operator *op, size_t vertex, Signal signal)
{
    static const Primitive emits[] = {PRIMITIVE_EMIT_VALUE, PRIMITIVE_EMIT_TICK, PRIMITIVE_EMIT_MARK,
                                      PRIMITIVE_EMIT_END};
    Arena *arena = program->context->arena;
    LocalList parameters = {0};
    Expr emit = {EXPR_PRIMITIVE, type_simple(program, TYPE_WORLD), .primitive = {emits[signal], .stream = vertex}};
    const Type *general = signal_time_type(program, (Facts){.timing = TIMING_SOMETIMES}, signal);
    const Expr *time = add_local(program, &parameters, NULL, general);
    vector_push(arena, &emit.primitive.operands, time_as(program, signal_time_type(program, op->facts, signal), time));
    if (signal == SIGNAL_VALUE)
        vector_push(arena, &emit.primitive.operands, add_local(program, &parameters, NULL, op->type));
    vector_push(arena, &emit.primitive.operands, add_local(program, &parameters, NULL, emit.type));
    return expr_lambda(program, nowhere, parameters, expr_make(program, emit));
}

static const Expr *output_of(Program *program, const Operator *op, size_t vertex)
{
    ExprList emitters = {0};
    for (Signal signal = 0; signal < SIGNAL_COUNT; signal++)
        vector_push(program->context->arena, &emitters, emitter(program, op, vertex, signal));
    return call(program, (MachineName){"Machine", "output"}, emitters);
}

/* An argument is computed once, not by each entry that uses it. */
static void add_arguments(Program *program, Symbol name, ExprList terms, ExprList *arguments)
{
    vector_each (term, terms) {
        const Expr *constant = expr_global(program, (*term)->span, program_constant(program, name, *term));
        vector_push(program->context->arena, arguments, constant);
    }
}

static const Expr *window_machine(Program *program, const Operator *op, Symbol name, const Expr *output)
{
    Arena *arena = program->context->arena;
    const Expr *maker = op->arguments.items[0];
    Primitive kind = maker->primitive.operation;
    ExprList arguments = {0};
    if (kind == PRIMITIVE_WINDOW_MAKER)
        add_arguments(program, name, maker->primitive.operands, &arguments);
    else
        vector_each (size, maker->primitive.operands) {
            int64_t amount = (*size)->kind == EXPR_FLOAT ? sio_nanoseconds((*size)->real) : (*size)->integer;
            vector_push(arena, &arguments, expr_int(program, nowhere, amount));
        }
    if (makers[kind].takes_fold) {
        const Expr *empty = expr_make(program, (Expr){.kind = EXPR_LIST, .type = op->type});
        vector_push(arena, &arguments, call(program, (MachineName){"WindowMachines", "gather"}, EXPRS(program, empty)));
    }
    vector_push(arena, &arguments, output);
    const Expr *machine = call(program, (MachineName){"WindowMachines", primitive_info(kind)->name}, arguments);
    if (makers[kind].needs_order && !op->inputs.items[0]->facts.is_ordered)
        return call(program, (MachineName){"Ordering", "inOrder"}, EXPRS(program, machine));
    return machine;
}

const Expr *machine_for(Node *node, size_t vertex)
{
    Program *program = node->lowering->program;
    const Operator *op = vertex_at(node, vertex)->op;
    Symbol name = symbol(program->context, node->stations[vertex].name);
    const Expr *output = output_of(program, op, vertex);
    if (op->kind == OPERATOR_WINDOW)
        return window_machine(program, op, name, output);
    ExprList arguments = {0};
    add_arguments(program, name, op->kind == OPERATOR_TIMED ? EXPRS(program, vector_last(op->arguments)) : op->arguments, &arguments);
    if (op->kind == OPERATOR_MERGE)
        vector_push(program->context->arena, &arguments, expr_int(program, nowhere, (int64_t)op->inputs.count));
    vector_push(program->context->arena, &arguments, output);
    return call(program, operator_machines[op->kind], arguments);
}

static const Expr *entries_of(Program *program, const Operator *op, const Expr *machine, size_t input)
{
    if (op->kind == OPERATOR_JOIN)
        return machine_part(program, machine, input ? "right" : "left");
    const Expr *entries = machine_part(program, machine, "on");
    if (op->kind != OPERATOR_MERGE)
        return entries;
    bool is_ordered = op->inputs.items[input]->facts.is_ordered;
    return expr_apply(program, nowhere, entries,
                      EXPRS(program, expr_int(program, nowhere, (int64_t)input),
                            expr_construct(program, nowhere, type_bool(program), is_ordered, (ExprList){0})));
}

FlatFunction *machine_entry(Node *node, size_t vertex, size_t input, Signal signal)
{
    Program *program = node->lowering->program;
    Arena *arena = program->context->arena;
    const Operator *op = vertex_at(node, vertex)->op, *from = op->inputs.items[input];
    const Expr *entries = entries_of(program, op, node->stations[vertex].machine, input);
    const Expr *entry = machine_part(program, entries, signal_name(signal));

    LocalList parameters = {0};
    ExprList arguments = {0};
    vector_push(arena, &arguments, add_local(program, &parameters, "state", entry->type->parts.items[0]));
    const Expr *time = add_local(program, &parameters, signal == SIGNAL_END ? "clock" : "time",
                                 signal_time_type(program, from->facts, signal));
    vector_push(arena, &arguments, time_as(program, type_result(entry->type, 1)->parts.items[0], time));
    if (signal == SIGNAL_VALUE)
        vector_push(arena, &arguments, add_local(program, &parameters, NULL, from->type));
    vector_push(arena, &arguments, add_local(program, &parameters, NULL, type_simple(program, TYPE_WORLD)));
    return specialise(node->lowering->specialiser, NULL, parameters, expr_apply(program, nowhere, entry, arguments));
}
