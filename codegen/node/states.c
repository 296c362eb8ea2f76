/* The states of operators. One outside any streamByKey is a global; the others are members of their key's struct. */
#include "codegen/lower/counts.h"
#include "codegen/lower/function.h"
#include "codegen/lower/layout.h"
#include "codegen/node/placed.h"

bool has_state(const Node *node, size_t vertex)
{
    const Operator *op = vertex_at(node, vertex)->op;
    return operator_info(op)->machine || op->inner;
}

static const Expr *first_state(Node *node, size_t vertex)
{
    return machine_part(node->lowering->program, placed_at(node, vertex)->machine, "start");
}

const Type *state_type(Node *node, size_t vertex)
{
    return first_state(node, vertex)->type;
}

static const Type *as_stored(Program *program, const Type *type)
{
    if (type_has_role(type, DATA_ROLLING))
        return type->constructors.items[0].fields.items[0];
    if (!type_is_product(type))
        return type;
    TypeList parts = {0};
    vector_each (part, type->parts)
        vector_push(program->context->arena, &parts, as_stored(program, *part));
    return type_with_parts(program, type, parts);
}

const Type *state_stored_type(Node *node, size_t vertex)
{
    const Type *type = state_type(node, vertex);
    return placed_at(node, vertex)->rolling ? as_stored(node->lowering->program, type) : type;
}

void state_declare(Node *node, size_t vertex)
{
    Lowering *lowering = node->lowering;
    PlacedOperator *placed = placed_at(node, vertex);
    const Operator *op = placed->vertex.op;
    placed->entries = arena_array(lowering->arena, const IrFunction *, op->inputs.count *SIGNAL_COUNT);
    if (!op->inner)
        machine_choose(node, vertex);
    const IrType *type =
        op->inner ? ir_handle(lowering->ir, "SioKeys") : layout_of(lowering, first_state(node, vertex)->type);
    if (placed->owner == NO_OWNER)
        placed->state = ir_global(arena_format(lowering->arena, "state_of_%s", placed->name), type, NULL);
    else
        placed->state = keyed_add_member(node, placed->owner, placed->name, type);
    if (op->inner)
        keyed_declare(node, vertex);
    if (node->embedding)
        return;
    event_time_declare(node, vertex);
    merge_declare(node, vertex);
}

void state_start(Node *node, IrBlock *block, size_t vertex)
{
    Lowering *lowering = node->lowering;
    const PlacedOperator *placed = placed_at(node, vertex);
    if (placed->keyed) {
        ir_assign(block, placed->state, keyed_create(node, vertex));
    } else if (placed->state) {
        const char *name = arena_format(lowering->arena, "start_%s", placed->name);
        FlatFunction *flat = specialise(lowering->specialiser, name, (LocalList){0}, first_state(node, vertex));
        ir_assign(block, placed->state, ir_call(lower_function(lowering, flat), IR_NO_OPERANDS));
    }
}

void state_release(Node *node, IrBlock *block, size_t vertex)
{
    const PlacedOperator *placed = placed_at(node, vertex);
    if (placed->keyed)
        ir_perform(block, "sio_keys_destroy", IR_LIST(placed->state));
    else
        count_release(node->lowering, block, first_state(node, vertex)->type, placed->state);
    event_time_release(node, block, vertex);
}

const IrExpr *state_ask(Node *node, size_t vertex, const char *question, const IrExpr *argument)
{
    return state_ask_of(node, vertex, placed_at(node, vertex)->machine, question, argument);
}

const IrExpr *state_deadline(Node *node, size_t vertex, const IrExpr *given)
{
    const PlacedOperator *placed = placed_at(node, vertex);
    if (!placed->keyed)
        return state_ask(node, vertex, "deadline", given);
    const IrExpr *first = ask(node->lowering, IR_INT, "sio_keys_deadline", IR_LIST(placed->state));
    return ir_choose(ir_binary(given, IR_LESS, first), first, ir_int(node->lowering->ir, INT64_MAX));
}

const IrExpr *state_ask_of(Node *node, size_t vertex, const Expr *record, const char *question, const IrExpr *argument)
{
    Lowering *lowering = node->lowering;
    Program *program = lowering->program;
    const PlacedOperator *placed = placed_at(node, vertex);
    const Expr *function = machine_part(program, record, question);
    const Local *locals[] = {local_new(program, symbol(program->context, "state"), first_state(node, vertex)->type),
                             local_new(program, NULL, function->type->parts.items[0])};
    const Expr *state = expr_local(program, function->span, locals[0]);
    ExprList arguments =
        argument ? EXPRS(program, expr_local(program, function->span, locals[1]), state) : EXPRS(program, state);
    FlatFunction *flat = specialise_query(
        lowering->specialiser, arena_format(lowering->arena, "%s_%s", question, placed->name),
        (LocalList){locals, arguments.count, 0}, expr_apply(program, function->span, function, arguments));
    return ir_call(lower_function(lowering, flat), IR_LIST(placed->state, argument));
}
