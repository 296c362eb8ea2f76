#include "codegen/lower/map.h"

#include "codegen/lower/compare.h"
#include "codegen/lower/counts.h"
#include "codegen/lower/layout.h"
#include "runtime/core/map.h"

/* Describing a type */

static bool has_bits(Lowering *lowering, const Type *type)
{
    return layout_of(lowering, type)->kind != IR_VOID;
}

static bool has_plain_fields(const Type *type)
{
    return type_is_product(type) || (type->kind == TYPE_DATA && constructor_count(type) == 1 && !type_is_boxed(type));
}

/* The field that comes first both in the order of keys and in memory. Clears `*is_whole` if there are others. */
static const Type *leading_field(Lowering *lowering, const Type *type, bool *is_whole)
{
    if (!has_plain_fields(type))
        return type;
    const Type *first = NULL;
    TypeList fields = constructor_fields(type, 0);
    vector_each (field, fields) {
        *is_whole &= !first || !has_bits(lowering, *field);
        first = !first && has_bits(lowering, *field) ? *field : first;
    }
    return first ? leading_field(lowering, first, is_whole) : type;
}

static SioMapLead lead_of(const Type *field)
{
    if (field->kind == TYPE_INT || field->kind == TYPE_TIME)
        return SIO_LEADS_INT;
    if (field->kind == TYPE_STRING || field->kind == TYPE_BYTES)
        return SIO_LEADS_TEXT;
    return field->kind == TYPE_FLOAT ? SIO_LEADS_FLOAT : SIO_LEADS_OTHER;
}

static bool has_only_ints(const Type *type)
{
    if (!has_plain_fields(type))
        return lead_of(type) == SIO_LEADS_INT;
    TypeList fields = constructor_fields(type, 0);
    vector_each (field, fields)
        if (!has_only_ints(*field))
            return false;
    return true;
}

static const IrExpr *value_at(Lowering *lowering, const Type *type, const IrExpr *address)
{
    return has_bits(lowering, type) ? ir_dereference(ir_cast(ir_pointer(layout_of(lowering, type)), address)) : NULL;
}

static const IrExpr *order_callback(Lowering *lowering, const Type *key)
{
    IrFunction *order;
    if (helper_start(lowering, "order_keys", key->canonical, scalar(lowering, IR_INT), &order)) {
        ir_make_callback(order);
        const IrExpr *left = ir_parameter(order, "left", ir_any_pointer(lowering->ir));
        const IrExpr *right = ir_parameter(order, "right", left->type);
        ir_return(order->body,
                  compare_order(lowering, key, value_at(lowering, key, left), value_at(lowering, key, right)));
    }
    return ir_function_address(order);
}

static const IrExpr *items_of(Lowering *lowering, const Type *type)
{
    return has_bits(lowering, type) ? slice_items(lowering, type_wrap(lowering->program, TYPE_LIST, type)) : NULL;
}

const IrExpr *map_type(Lowering *lowering, const Type *map)
{
    const IrExpr *known = table_get_pointer(&lowering->values, map->canonical);
    if (known)
        return known;
    const Type *key = map->parts.items[0];
    bool is_whole = true;
    SioMapLead lead = lead_of(leading_field(lowering, key, &is_whole));
    IrExprList members =
        IR_LIST(items_of(lowering, key), items_of(lowering, map->parts.items[1]), order_callback(lowering, key),
                ir_integer(scalar(lowering, IR_TAG), lead), ir_bool(lowering->ir, is_whole && lead != SIO_LEADS_OTHER),
                ir_bool(lowering->ir, lead == SIO_LEADS_TEXT ? is_whole : lead == SIO_LEADS_INT && has_only_ints(key)));
    const char *name = arena_format(lowering->arena, "type_of_%s", type_word(lowering->arena, map));
    known = ir_address(ir_global(name, lowering->map_type, ir_compound(lowering->map_type, members)));
    table_put_pointer(lowering->arena, &lowering->values, map->canonical, known);
    return known;
}

/* Primitives */

typedef struct {
    Lowering *lowering;
    IrBlock *block;
    const Type *map, *result;
    const IrExpr *type;
} Access;

static const IrExpr *address_of_key(Access access, const IrExpr *key)
{
    const IrExpr *copy = ir_let(access.block, "key",
                                key ? ir_cast(layout_of(access.lowering, access.map->parts.items[0]), key)
                                    : ir_int(access.block->ir, 0));
    return ir_cast(ir_any_pointer(access.block->ir), ir_address(copy));
}

static const IrExpr *find(Access access, const IrExpr *key, const IrExpr *map)
{
    Lowering *lowering = access.lowering;
    IrExprList arguments = IR_LIST(access.type, map, address_of_key(access, key));
    const IrExpr *slot =
        ir_let(access.block, "slot", ir_runtime(ir_any_pointer(lowering->ir), "sio_map_find", arguments));
    const IrExpr *found = ir_let(access.block, "found", ir_zero(layout_of(lowering, access.result)));
    const IrExpr *value = value_at(lowering, access.map->parts.items[1], slot);
    ir_assign(ir_if(access.block, ir_binary(slot, IR_UNEQUAL, ir_zero(slot->type)))->body, found,
              layout_maybe(lowering, access.result, ir_bool(lowering->ir, true), value));
    return found;
}

/* The slot is passed on as Bytes that start there. It holds zeros meanwhile, which are safe to release. */
static const IrExpr *open_key(Access access, const IrExpr *key, const IrExpr *given)
{
    Lowering *lowering = access.lowering;
    IrBlock *block = access.block;
    const Type *value_type = access.map->parts.items[1];
    const IrExpr *map = ir_let(block, "map", given),
                 *was_present = ir_let(block, "wasPresent", ir_bool(block->ir, false));
    IrExprList arguments = IR_LIST(access.type, ir_address(map), address_of_key(access, key), ir_address(was_present));
    const IrExpr *slot = ir_let(block, "slot", ir_runtime(ir_any_pointer(block->ir), "sio_map_open", arguments));
    const IrExpr *place = value_at(lowering, value_type, slot), *old = ir_let(block, "old", place);
    if (type_is_counted(lowering->arena, &lowering->counted, value_type))
        ir_assign(block, place, ir_zero(place->type));
    const IrExpr *start = ir_cast(lowering->slice->members.items[SLICE_START].type, slot);
    const IrExpr *parts[] = {map, ir_compound(lowering->slice, IR_LIST(NULL, start, NULL)),
                             layout_maybe(lowering, access.result->parts.items[2], was_present, old)};
    return layout_make(lowering, block, access.result, 0, parts);
}

static const IrExpr *remove_key(Access access, const IrExpr *key, const IrExpr *given)
{
    const IrExpr *map = ir_let(access.block, "map", given);
    ir_perform(access.block, "sio_map_remove", IR_LIST(access.type, ir_address(map), address_of_key(access, key)));
    count_release(access.lowering, access.block, access.map->parts.items[0], key);
    return map;
}

static const IrExpr *key_at(Access access, const IrExpr *rank, const IrExpr *map)
{
    Ir *ir = access.lowering->ir;
    IrExprList arguments = IR_LIST(access.type, map, rank, ir_address(ir_let(access.block, "room", ir_int(ir, 0))));
    return value_at(access.lowering, access.result, ir_runtime(ir_any_pointer(ir), "sio_map_key_at", arguments));
}

static const IrExpr *list_entries(Access access, const IrExpr *given, const IrExpr *map)
{
    const IrExpr *count = ir_once(access.block, "count", given), *lists[2];
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        lists[i] = ir_let(access.block, i ? "values" : "keys",
                          slice_reserve(access.lowering, access.result->parts.items[i], count));
    ir_perform(access.block, "sio_map_list",
               IR_LIST(access.type, map, count, ir_address(lists[0]), ir_address(lists[1])));
    return layout_make(access.lowering, access.block, access.result, 0, lists);
}

const IrExpr *map_primitive(Lowering *lowering, IrBlock *block, const Step *step, const IrExpr *const *operands)
{
    const Type *type = vector_last(step->operands)->type, *result = step->result->type;
    const IrExpr *first = operands[0], *map = operands[step->operands.count - 1];
    Access access = {lowering, block, type, result, map_type(lowering, type)};
    switch (step->operation) {
    case PRIMITIVE_MAP_SIZE:
        return ask(lowering, IR_INT, "sio_map_size", IR_LIST(map));
    case PRIMITIVE_MAP_FIND:
        return find(access, first, map);
    case PRIMITIVE_MAP_OPEN:
        return open_key(access, first, map);
    case PRIMITIVE_MAP_FILL:
        ir_assign(block, value_at(lowering, type->parts.items[1], ir_member(first, SLICE_START)), operands[1]);
        return map;
    case PRIMITIVE_MAP_REMOVE:
        return remove_key(access, first, map);
    case PRIMITIVE_MAP_KEY_AT:
        return key_at(access, first, map);
    default:
        return list_entries(access, first, map);
    }
}
