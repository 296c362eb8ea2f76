#include "codegen/lower/view.h"

#include "codegen/lower/counts.h"
#include "codegen/lower/function.h"
#include "codegen/lower/layout.h"

const Type *view_type(Lowering *lowering, const Type *type)
{
    if (!type_has_role(type, DATA_MAP) && !type_has_role(type, DATA_SET))
        return NULL;
    const Type *item = type->role == DATA_MAP ? type_tuple(lowering->program, type->parts) : type->parts.items[0];
    return type_wrap(lowering->program, TYPE_LIST, item);
}

static const char *module_of(const Type *type)
{
    return type->role == DATA_MAP ? "Map" : "Set";
}

const IrExpr *view_to_list(Lowering *lowering, IrBlock *block, const Type *type, const IrExpr *value)
{
    count_retain(lowering, block, type, value);
    return ir_let(block, "list", ir_call(lower_library(lowering, module_of(type), "toList", type), IR_LIST(value)));
}

void view_return(Lowering *lowering, IrBlock *block, const Type *type, const IrExpr *list, const IrExpr *has_failed)
{
    const Type *list_type = view_type(lowering, type);
    IrBlock *failure = ir_if(block, has_failed)->body;
    count_release(lowering, failure, list_type, list);
    ir_return(failure, ir_zero(layout_of(lowering, type)));
    ir_return(block, ir_call(lower_library(lowering, module_of(type), "fromList", list_type), IR_LIST(list)));
}
