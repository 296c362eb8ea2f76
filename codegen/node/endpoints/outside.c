/* Parameters and tables, which the runtime stores in globals before the node starts; and the user's C functions. */
#include "compiler/graph/outside.h"

#include <string.h>

#include "codegen/lower/codecs.h"
#include "codegen/lower/counts.h"
#include "codegen/lower/layout.h"
#include "codegen/node/placed.h"

/* It stays Nothing unless the parameter is set. */
const IrExpr *parameter_place(Node *node, const Outside *parameter)
{
    Lowering *lowering = node->lowering;
    const Type *maybe = type_maybe(lowering->program, parameter->type);
    const IrExpr *place =
        ir_global(arena_format(lowering->arena, "setting_of_%s", parameter->name), layout_of(lowering, maybe), NULL);
    vector_push(lowering->arena, &lowering->kept, (Kept){maybe, place});
    table_put_pointer(lowering->arena, &node->outsides, parameter, place);
    return place;
}

static void declare_parameter(Node *node, const Outside *parameter, const char *text)
{
    Lowering *lowering = node->lowering;
    Ir *ir = lowering->ir;
    const Type *maybe = type_maybe(lowering->program, parameter->type);
    const IrExpr *place = parameter_place(node, parameter);
    IrFunction *on_value = callback_named(node, "json_from", parameter->name, IR_VOID);
    const IrExpr *json = ir_parameter(on_value, "json", ir_handle(ir, "SioJson"));
    const IrExpr *value = ir_let(on_value->body, "value", codec_read(lowering, codec_json(), parameter->type, json));
    ir_assign(on_value->body, place, layout_maybe(lowering, maybe, ir_bool(ir, true), value));
    ir_perform(node->main, "sio_parameter_create",
               IR_LIST(node->handle, ir_string(ir, parameter->name), ir_string(ir, text),
                       ir_int(ir, outside_text_kind(lowering->program, parameter)), ir_bool(ir, parameter->is_fixed),
                       ir_function_address(on_value), ir->context));
}

OutsideList outsides_read_at(const Node *node, size_t vertex)
{
    return outsides_read_by(node->lowering->program, node->deployment->graph->vertices.items[vertex].op);
}

static bool is_read_here(const Node *node, const Outside *parameter)
{
    for (size_t vertex = 0; vertex < node->deployment->graph->vertices.count; vertex++) {
        if (!runs_here(node, vertex))
            continue;
        OutsideList outsides = outsides_read_at(node, vertex);
        vector_each (outside, outsides)
            if (*outside == parameter)
                return true;
    }
    return false;
}

/* Every node takes every parameter, so that all of them can be given the same flags. But a variable in a setting need
 * exist only where the parameter is read. */
void parameters_declare(Node *node)
{
    vector_each (outside, node->lowering->program->outsides) {
        const char *text = (*outside)->text;
        if (!(*outside)->source)
            declare_parameter(node, *outside,
                              text && strstr(text, "${") && !is_read_here(node, *outside) ? NULL : text);
    }
}

/* Only a node that uses a table reads it. */
static const IrExpr *place_of(Node *node, const Outside *outside, const Type *type)
{
    Lowering *lowering = node->lowering;
    const IrExpr *place = table_get_pointer(&node->outsides, outside);
    if (place)
        return place;
    place = ir_global(arena_format(lowering->arena, "table_of_%s", outside->name), layout_of(lowering, type), NULL);
    vector_push(lowering->arena, &lowering->kept, (Kept){type, place});
    table_put_pointer(lowering->arena, &node->outsides, outside, place);
    return place;
}

void tables_declare(Node *node)
{
    vector_each (outside, node->lowering->program->outsides) {
        const IrExpr *place = table_get_pointer(&node->outsides, *outside);
        if (!place || !(*outside)->source)
            continue;
        connectors_add_for(node, (*outside)->text, false);
        table_declare(node, (*outside)->source, (*outside)->text, place);
        vector_push(node->lowering->arena, &node->survey.tables, *outside);
    }
}

const IrExpr *outside_lower(Node *node, IrBlock *block, const Step *step, const IrExpr *const *operands)
{
    Lowering *lowering = node->lowering;
    const Expr *name = step->operands.items[0]->literal;
    const Type *type = step->result->type;
    const Outside *outside =
        name ? outside_find(lowering->program, step->operation, name->text.bytes, name->text.size) : NULL;
    if (!outside) {
        report_error(lowering->program->context, name ? name->span : (Span){0},
                     "a rule cannot bring in a parameter or table that the program does not use");
        return ir_zero(layout_of(lowering, type));
    }
    const IrExpr *value = place_of(node, outside, type);
    if (step->operation == PRIMITIVE_PARAMETER) {
        const Type *maybe = type_maybe(lowering->program, outside->type);
        const IrExpr *setting = value;
        value = ir_let(block, "parameter", operands[1]);
        ir_assign(ir_if(block, layout_tag(lowering, maybe, setting))->body, value,
                  layout_field(lowering, maybe, setting, TAG_JUST, 0));
    }
    count_retain(lowering, block, type, value);
    return value;
}

IrFunction *foreign_declare(Ir *ir, const char *symbol, const IrType *result)
{
    IrFunction *function = ir_function(arena_format(ir->arena, "foreign_%s", symbol), result);
    function->symbol = symbol;
    ir->has_foreign = true;
    return function;
}

const IrExpr *foreign_lower(Node *node, IrBlock *block, const Step *step, const IrExpr *const *operands)
{
    Lowering *lowering = node->lowering;
    Ir *ir = lowering->ir;
    const Expr *name = step->operands.items[0]->literal;
    const Type *tuple = step->operands.items[1]->type;
    const IrExpr *all = ir_once(block, "arguments", operands[1]);
    IrExprList arguments = {0};
    for (size_t i = 0; i < tuple->parts.count; i++) {
        const IrExpr *argument = layout_field(lowering, tuple, all, 0, i);
        if (argument->type != lowering->slice) {
            vector_push(ir->arena, &arguments, argument);
            continue;
        }
        const IrExpr *start = ir_member(argument, SLICE_START); /* Never null, for the sake of memcpy and its kin. */
        vector_push(ir->arena, &arguments,
                    ir_choose(ir_binary(start, IR_EQUAL, ir_zero(start->type)), ir_string(ir, ""), start));
        vector_push(ir->arena, &arguments, ir_cast(scalar(lowering, IR_SIZE), ir_member(argument, SLICE_LENGTH)));
    }
    const void *key[] = {symbol_from_bytes(lowering->program->context, name->text.bytes, name->text.size), tuple,
                         step->result->type};
    IrFunction *function = table_get(&node->outsides, key, sizeof key);
    if (!function) {
        function = foreign_declare(ir, key[0], layout_of(lowering, step->result->type));
        vector_each (argument, arguments)
            ir_parameter(function, "argument", (*argument)->type);
        table_put(ir->arena, &node->outsides, key, sizeof key, function);
    }
    return ir_call(function, arguments);
}
