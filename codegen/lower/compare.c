/* One three-way comparison serves all the tests. Where Floats follow IEEE, a NaN on either side counts as
 * "greater", which makes each of ==, < and <= false. */
#include "codegen/lower/compare.h"

#include "codegen/lower/counts.h"
#include "codegen/lower/layout.h"
#include "codegen/lower/view.h"

typedef enum { BY_IEEE, BY_ORDER, BY_BITS } Manner;

typedef struct {
    Lowering *lowering;
    Manner manner;
} Comparer;

static const IrExpr *compare(Comparer comparer, const Type *type, const IrExpr *left, const IrExpr *right);

static bool is_number(const IrExpr *value)
{
    return value->type->kind <= IR_FLOAT;
}

static const IrExpr *compare_numbers(Ir *ir, const IrExpr *left, const IrExpr *right)
{
    if (left->type->kind != IR_FLOAT) {
        const IrType *wide = ir_scalar(ir, IR_INT);
        return ir_runtime(wide, "sio_int_order", IR_LIST(ir_cast(wide, left), ir_cast(wide, right)));
    }
    return ir_choose(ir_binary(left, IR_LESS, right), ir_int(ir, -1),
                     ir_cast(ir_scalar(ir, IR_INT), ir_binary(left, IR_UNEQUAL, right)));
}

static void return_unless_equal(IrBlock *block, const IrExpr *comparison)
{
    const IrExpr *order = ir_let(block, "order", comparison);
    ir_return(ir_if(block, ir_binary(order, IR_UNEQUAL, ir_zero(order->type)))->body, order);
}

static void compare_lists(Comparer comparer, IrBlock *block, const Type *type, const IrExpr *left, const IrExpr *right)
{
    Lowering *lowering = comparer.lowering;
    const IrExpr *lengths[] = {ir_member(left, SLICE_LENGTH), ir_member(right, SLICE_LENGTH)}, *index;
    if (comparer.manner == BY_BITS)
        return_unless_equal(block, compare_numbers(lowering->ir, lengths[0], lengths[1]));
    const IrExpr *shorter = ir_choose(ir_binary(lengths[0], IR_LESS, lengths[1]), lengths[0], lengths[1]);
    IrBlock *body = layout_each(block, ir_let(block, "shorter", shorter), &index);
    return_unless_equal(body, compare(comparer, type->parts.items[0], layout_item(lowering, type, left, index),
                                      layout_item(lowering, type, right, index)));
    ir_return(block, compare_numbers(lowering->ir, lengths[0], lengths[1]));
}

static void compare_views(Comparer comparer, IrBlock *block, const Type *type, const IrExpr *left, const IrExpr *right)
{
    Lowering *lowering = comparer.lowering;
    const Type *list = view_type(lowering, type);
    if (comparer.manner == BY_BITS)
        return_unless_equal(block, compare_numbers(lowering->ir, ask(lowering, IR_INT, "sio_map_size", IR_LIST(left)),
                                                   ask(lowering, IR_INT, "sio_map_size", IR_LIST(right))));
    left = view_to_list(lowering, block, type, left);
    right = view_to_list(lowering, block, type, right);
    const IrExpr *order = ir_let(block, "order", compare(comparer, list, left, right));
    count_release(lowering, block, list, left);
    count_release(lowering, block, list, right);
    ir_return(block, order);
}

static void compare_fields(Comparer comparer, IrBlock *block, const Type *type, const IrExpr *left, const IrExpr *right)
{
    Lowering *lowering = comparer.lowering;
    if (constructor_count(type) > 1)
        return_unless_equal(
            block, compare_numbers(lowering->ir, layout_tag(lowering, type, left), layout_tag(lowering, type, right)));
    IrBlock **blocks = layout_branches(lowering, block, type, left);
    for (size_t tag = 0; tag < constructor_count(type); tag++) {
        TypeList fields = constructor_fields(type, tag);
        for (size_t i = 0; i < fields.count; i++)
            return_unless_equal(blocks[tag],
                                compare(comparer, fields.items[i], layout_field(lowering, type, left, tag, i),
                                        layout_field(lowering, type, right, tag, i)));
    }
    ir_return(block, ir_int(lowering->ir, 0));
}

static const IrExpr *compare(Comparer comparer, const Type *type, const IrExpr *left, const IrExpr *right)
{
    Lowering *lowering = comparer.lowering;
    if (!left)
        return ir_int(lowering->ir, 0);
    if (left->type->kind == IR_FLOAT && comparer.manner != BY_IEEE)
        return ask(lowering, IR_INT, comparer.manner == BY_ORDER ? "sio_float_order" : "sio_float_bits_differ",
                   IR_LIST(left, right));
    if (type->kind == TYPE_FUNCTION)
        return ir_cast(scalar(lowering, IR_INT), ir_binary(left, IR_UNEQUAL, right));
    if (is_number(left))
        return compare_numbers(lowering->ir, left, right);
    if (type->kind == TYPE_STRING || type->kind == TYPE_BYTES)
        return ask(lowering, IR_INT, "sio_text_compare", IR_LIST(left, right));
    static const char *const verbs[] = {"compare", "order", "differ"};
    IrFunction *helper;
    if (helper_start(lowering, verbs[comparer.manner], type->canonical, scalar(lowering, IR_INT), &helper)) {
        const IrExpr *a = ir_parameter(helper, "left", left->type), *b = ir_parameter(helper, "right", left->type);
        (type->kind == TYPE_LIST ? compare_lists
         : (comparer.manner == BY_BITS ? type_has_role(type, DATA_MAP) : view_type(lowering, type) != NULL)
             ? compare_views
             : compare_fields)(comparer, helper->body, type, a, b);
    }
    return ir_call(helper, IR_LIST(left, right));
}

const IrExpr *compare_test(Lowering *lowering, const Type *type, const IrExpr *left, IrOperator test,
                           const IrExpr *right)
{
    if (left && is_number(left) && (left->type->kind != IR_BOOL || test == IR_EQUAL))
        return ir_binary(left, test, right);
    if (test == IR_EQUAL && (type->kind == TYPE_STRING || type->kind == TYPE_BYTES))
        return ask(lowering, IR_BOOL, "sio_text_equal", IR_LIST(left, right));
    return ir_binary(compare((Comparer){lowering, BY_IEEE}, type, left, right), test, ir_int(lowering->ir, 0));
}

const IrExpr *compare_order(Lowering *lowering, const Type *type, const IrExpr *left, const IrExpr *right)
{
    return compare((Comparer){lowering, BY_ORDER}, type, left, right);
}

const IrExpr *compare_same(Lowering *lowering, const Type *type, const IrExpr *left, const IrExpr *right)
{
    return ir_binary(compare((Comparer){lowering, BY_BITS}, type, left, right), IR_EQUAL, ir_int(lowering->ir, 0));
}
