#include <assert.h>

#include "codegen/lower/primitive.h"

#include "codegen/lower/closure.h"
#include "codegen/lower/codecs.h"
#include "codegen/lower/compare.h"
#include "codegen/lower/counts.h"
#include "codegen/lower/layout.h"
#include "codegen/lower/map.h"
#include "compiler/core/precompile/precompile.h"

static const Type *operand_type(const Step *step, size_t index)
{
    return step->operands.items[index]->type;
}

static const IrExpr *call_runtime(Lowering *lowering, IrBlock *block, const Step *step, const IrExpr *const *operands)
{
    const PrimitiveInfo *info = primitive_info(step->operation);
    const Type *result = step->result->type;
    IrExprList arguments = {0};
    for (size_t i = 0; i < info->arity; i++)
        vector_push(lowering->arena, &arguments, operands[i]);
    if (info->form == FORM_CALL) {
        bool is_float = info->float_function && operand_type(step, 0)->kind == TYPE_FLOAT;
        return ir_runtime(layout_of(lowering, result), is_float ? info->float_function : info->function, arguments);
    }
    const IrExpr *found = ir_let(block, "found", ir_zero(layout_of(lowering, result->parts.items[0])));
    vector_push(lowering->arena, &arguments, ir_address(found));
    return layout_maybe(lowering, result, ir_let(block, "isFound", ask(lowering, IR_BOOL, info->function, arguments)),
                        found);
}

static const IrExpr *push(Lowering *lowering, IrBlock *block, const Step *step, const IrExpr *sequence,
                          const IrExpr *item)
{
    const IrExpr *grown = ir_let(block, step->result->name ? step->result->name : "grown", sequence);
    slice_push(lowering, block, step->result->type, grown, item, step->operation == PRIMITIVE_PUSH_FRONT);
    return grown;
}

static const IrExpr *set_item(Lowering *lowering, IrBlock *block, const Type *type, const IrExpr *const *operands)
{
    const IrExpr *items = slice_items(lowering, type);
    const IrExpr *changed =
        ir_let(block, "changed", ir_runtime(lowering->slice, "sio_slice_unshare", IR_LIST(operands[2], items)));
    const IrExpr *place = layout_item(lowering, type, changed, operands[0]);
    if (type->kind == TYPE_LIST)
        count_release(lowering, block, type->parts.items[0], place);
    if (place)
        ir_assign(block, place, ir_cast(place->type, operands[1]));
    return changed;
}

static const IrExpr *fill_item(Lowering *lowering, IrBlock *block, const Type *type, const IrExpr *const *operands)
{
    ir_assign(block, layout_item(lowering, type, operands[2], operands[0]), operands[1]);
    return operands[2];
}

static const IrExpr *get_item(Lowering *lowering, const Step *step, const IrExpr *const *operands)
{
    const IrExpr *place = layout_item(lowering, operand_type(step, 1), operands[1], operands[0]);
    return place ? ir_cast(layout_of(lowering, step->result->type), place) : NULL;
}

static const IrExpr *show(Lowering *lowering, IrBlock *block, const Type *type, const IrExpr *value)
{
    if (type->kind == TYPE_STRING)
        return ir_runtime(lowering->slice, "sio_slice_retain", IR_LIST(value));
    const IrType *writer_type = ir_handle(lowering->ir, "SioWriter");
    const IrExpr *writer = ir_let(block, "writer", ir_runtime(writer_type, "sio_writer_create", IR_NO_OPERANDS));
    codec_write(lowering, codec_json(), block, type, writer, value);
    return ir_runtime(lowering->slice, "sio_writer_finish", IR_LIST(writer));
}

static const IrExpr *decode(Lowering *lowering, IrBlock *block, const Type *maybe, const IrExpr *text)
{
    const Type *type = maybe->parts.items[0];
    const IrExpr *json =
        ir_let(block, "json", ir_runtime(ir_handle(lowering->ir, "SioJson"), "sio_json_open", IR_LIST(text)));
    const IrExpr *value = ir_let(block, "decoded", codec_read(lowering, codec_json(), type, json));
    const IrExpr *is_good = ir_let(block, "isGood", ask(lowering, IR_BOOL, "sio_json_close", IR_LIST(json)));
    count_release(lowering, ir_if(block, is_good)->otherwise, type, value);
    return layout_maybe(lowering, maybe, is_good, value);
}

static const IrExpr *capture_groups(Lowering *lowering, IrBlock *block, const Type *maybe,
                                    const IrExpr *const *operands)
{
    const IrExpr *groups = ir_let(block, "groups", ir_zero(lowering->slice));
    IrExprList arguments =
        IR_LIST(operands[0], operands[1], slice_items(lowering, maybe->parts.items[0]), ir_address(groups));
    return layout_maybe(lowering, maybe,
                        ir_let(block, "isFound", ask(lowering, IR_BOOL, "sio_regex_captures", arguments)), groups);
}

/* Wiring has made the operand a literal, unless it was a rule that brought it in. */
static const IrExpr *constant_table(Lowering *lowering, const Step *step)
{
    const Expr *spelling = step->operands.items[0]->literal;
    if (!spelling) {
        precompile_report_unknown(lowering->program, step->operation, step->span);
        return ir_zero(lowering->slice);
    }
    SioSlice table = precompile(lowering->program, step->operation,
                                sio_slice_literal(spelling->text.bytes, (int64_t)spelling->text.size), step->span);
    return ir_runtime(lowering->slice, "sio_slice_literal",
                      IR_LIST(ir_bytes(lowering->ir, table.start, (size_t)table.length),
                              ir_integer(scalar(lowering, IR_INT), table.length)));
}

static const IrExpr *lower_special(Lowering *lowering, IrBlock *block, const Step *step, const IrExpr *const *operands)
{
    static const IrOperator operators[] = {
        [PRIMITIVE_ADD] = IR_ADD,           [PRIMITIVE_SUBTRACT] = IR_SUBTRACT,
        [PRIMITIVE_MULTIPLY] = IR_MULTIPLY, [PRIMITIVE_DIVIDE] = IR_DIVIDE,
        [PRIMITIVE_BIT_AND] = IR_BIT_AND,   [PRIMITIVE_BIT_OR] = IR_BIT_OR,
        [PRIMITIVE_BIT_XOR] = IR_BIT_XOR,   [PRIMITIVE_EQUAL] = IR_EQUAL,
        [PRIMITIVE_LESS] = IR_LESS,         [PRIMITIVE_LESS_EQUAL] = IR_LESS_EQUAL,
    };
    const Type *result = step->result->type;
    switch (step->operation) {
    case PRIMITIVE_ADD:
    case PRIMITIVE_SUBTRACT:
    case PRIMITIVE_MULTIPLY:
    case PRIMITIVE_DIVIDE:
    case PRIMITIVE_BIT_AND:
    case PRIMITIVE_BIT_OR:
    case PRIMITIVE_BIT_XOR:
        return ir_binary(operands[0], operators[step->operation], operands[1]);
    case PRIMITIVE_NEGATE:
        return ir_negate(operands[0]);
    case PRIMITIVE_TO_FLOAT:
        return ir_cast(scalar(lowering, IR_FLOAT), operands[0]);
    case PRIMITIVE_EQUAL:
    case PRIMITIVE_LESS:
    case PRIMITIVE_LESS_EQUAL:
        return compare_test(lowering, operand_type(step, 0), operands[0], operators[step->operation], operands[1]);
    case PRIMITIVE_ORDER:
        return compare_order(lowering, operand_type(step, 0), operands[0], operands[1]);
    case PRIMITIVE_SAME:
        return compare_same(lowering, operand_type(step, 0), operands[0], operands[1]);
    case PRIMITIVE_SHOW:
        return show(lowering, block, step->written, operands[0]);
    case PRIMITIVE_JSON_DECODE:
        return decode(lowering, block, result, operands[0]);
    case PRIMITIVE_REGEX_MATCHES:
        return ask(lowering, IR_BOOL, "sio_regex_matches", IR_LIST(operands[0], operands[1]));
    case PRIMITIVE_REGEX_CAPTURES:
        return capture_groups(lowering, block, result, operands);
    case PRIMITIVE_ZONE:
    case PRIMITIVE_REGEX:
        return constant_table(lowering, step);
    case PRIMITIVE_SIZE:
        return ir_member(operands[0], SLICE_LENGTH);
    case PRIMITIVE_ITEM:
        return get_item(lowering, step, operands);
    case PRIMITIVE_SLICE:
        return ir_runtime(lowering->slice, "sio_slice_part",
                          IR_LIST(operands[2], operands[0], operands[1], slice_items(lowering, result)));
    case PRIMITIVE_APPEND:
        return ir_runtime(lowering->slice, "sio_slice_append",
                          IR_LIST(operands[0], operands[1], slice_items(lowering, result)));
    case PRIMITIVE_PUSH_FRONT:
        return push(lowering, block, step, operands[1], operands[0]);
    case PRIMITIVE_PUSH_BACK:
        return push(lowering, block, step, operands[0], operands[1]);
    case PRIMITIVE_SET_ITEM:
        return set_item(lowering, block, result, operands);
    case PRIMITIVE_UNFILLED:
        return ir_runtime(lowering->slice, "sio_slice_unfilled", IR_LIST(operands[0], slice_items(lowering, result)));
    case PRIMITIVE_FILL_ITEM:
        return fill_item(lowering, block, result, operands);
    case PRIMITIVE_RESERVE:
        return slice_reserve(lowering, result, operands[0]);
    case PRIMITIVE_COERCE:
        return operands[0];
    case PRIMITIVE_UNREACHABLE:
        return ir_zero(layout_of(lowering, result));
    case PRIMITIVE_DELAY:
        return lazy_make(lowering, block, result, operands[0]);
    case PRIMITIVE_FORCE:
        return lazy_force(lowering, operand_type(step, 0), operands[0]);
    default:
        assert(primitive_info(step->operation)->form != FORM_SPECIAL);
        return lowering->lower_effect(lowering, block, step, operands);
    }
}

const IrExpr *lower_primitive(Lowering *lowering, IrBlock *block, const Step *step, const IrExpr *const *operands)
{
    PrimitiveForm form = primitive_info(step->operation)->form;
    return (form == FORM_ON_MAP    ? map_primitive
            : form >= FORM_SPECIAL ? lower_special
                                   : call_runtime)(lowering, block, step, operands);
}
