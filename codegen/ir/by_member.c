/* C compilers copy a struct with vector loads. If its members have just been stored one by one, as a row's mostly have,
 * each such load stalls until those stores are done. And a struct that is copied whole is not split into registers, so
 * its unread members are copied too. Inline functions that copy and clear one scalar at a time avoid both.
 *
 * A union is copied by the member that its tag names, so its other bytes are never read. */
#include "codegen/ir/reach.h"
#include "codegen/ir/structs.h"

/* In scalars. Past the second the code would be long, and the stall is a small part of the copy. */
enum { SMALL = 4, WIDEST_SPLIT = 64 };

typedef struct {
    Ir *ir;
    Table copiers, clearers; /* By type. */
} Splitter;

static bool is_split(const IrType *type)
{
    return ir_is_large(type) && ir_scalar_count(type, WIDEST_SPLIT) <= WIDEST_SPLIT;
}

static void store(Splitter *splitter, IrBlock *block, const IrExpr *target, const IrExpr *value);

static void copy_union(Splitter *splitter, IrBlock *block, const IrExpr *to, const IrExpr *from, const IrExpr *tag)
{
    IrStatement *choice = ir_switch(block, ir_cast(ir_scalar(splitter->ir, IR_TAG), tag));
    for (size_t i = 0; i < to->type->members.count; i++)
        store(splitter, ir_case(choice, to->type->members.items[i].tag), ir_member(to, i), ir_member(from, i));
}

static const IrFunction *helper_for(Splitter *splitter, const IrType *type, bool copies)
{
    Arena *arena = splitter->ir->arena;
    Table *known = copies ? &splitter->copiers : &splitter->clearers;
    IrFunction *helper = table_get_pointer(known, type);
    if (helper)
        return helper;
    helper = ir_function(arena_format(arena, "%s_%s", copies ? "copy" : "clear", type->name),
                         ir_scalar(splitter->ir, IR_VOID));
    helper->is_inline = true;
    table_put_pointer(arena, known, type, helper);
    const IrExpr *to = ir_parameter(helper, "to", ir_pointer(type));
    const IrExpr *from = copies ? ir_parameter(helper, "from", to->type) : NULL;
    for (size_t i = 0; i < type->members.count; i++) {
        const IrMember *member = &type->members.items[i];
        if (copies && member->type->kind == IR_UNION)
            copy_union(splitter, helper->body, ir_member(to, i), ir_member(from, i), ir_member(from, i - 1));
        else if (type->kind == IR_STRUCT || member->tag == 0)
            store(splitter, helper->body, ir_member(to, i), copies ? ir_member(from, i) : ir_zero(member->type));
    }
    return helper;
}

/* The value must not read the target, unless it is the target. */
static void store(Splitter *splitter, IrBlock *block, const IrExpr *target, const IrExpr *value)
{
    if (value->kind == IR_COMPOUND && value->operands.count) {
        for (size_t i = 0; i < value->operands.count; i++)
            if (value->operands.items[i] || value->type->kind == IR_STRUCT)
                store(splitter, block, ir_member(target, i),
                      value->operands.items[i] ? value->operands.items[i]
                                               : ir_zero(value->type->members.items[i].type));
    } else if (value->kind == IR_COMPOUND) {
        ir_evaluate(block, ir_call(helper_for(splitter, value->type, false), IR_LIST(ir_address(target))));
    } else if (value->type->kind == IR_STRUCT && ir_is_place(value) && !ir_is_same_place(target, value)) {
        ir_evaluate(block,
                    ir_call(helper_for(splitter, value->type, true), IR_LIST(ir_address(target), ir_address(value))));
    } else {
        ir_assign(block, target, value);
    }
}

static const IrExpr *root_of(const IrExpr *place)
{
    while (place->kind == IR_MEMBER)
        place = place->operands.items[0];
    return place;
}

/* Whether the value may read any part of a variable, or of what a pointer leads to. No pointer leads to a local. */
static bool may_read(const IrExpr *value, const IrExpr *root)
{
    bool is_local = root->kind == IR_VARIABLE && !root->variable->is_global;
    if (value->kind == IR_CALL || (!is_local && (value->kind == IR_ELEMENT || value->kind == IR_DEREFERENCE)))
        return true;
    vector_each (operand, value->operands)
        if (*operand && may_read(*operand, root))
            return true;
    return value->kind == IR_VARIABLE && ir_is_same_place(value, root);
}

/* Evaluates the parts of a value into variables, but for those that are already where they are bound. */
static const IrExpr *detach(Splitter *splitter, IrBlock *block, const IrExpr *target, const IrExpr *value)
{
    if (!value || ir_is_same_place(target, value) || !may_read(value, root_of(target)))
        return value;
    if (value->kind != IR_COMPOUND) {
        const IrExpr *part = ir_declare(block, "part", value->type);
        store(splitter, block, part, value);
        return part;
    }
    IrExprList parts = {0};
    for (size_t i = 0; i < value->operands.count; i++)
        vector_push(splitter->ir->arena, &parts,
                    detach(splitter, block, ir_member(target, i), value->operands.items[i]));
    return ir_compound(value->type, parts);
}

/* The same value, as a compound of its scalars; but for any union, which stays whole. */
static const IrExpr *spell_out(Ir *ir, const IrExpr *value)
{
    if (!value || value->type->kind != IR_STRUCT || !(ir_is_place(value) || value->kind == IR_COMPOUND) ||
        (value->kind == IR_COMPOUND && !value->operands.count))
        return value;
    IrExprList members = {0};
    for (size_t i = 0; i < value->type->members.count; i++)
        vector_push(ir->arena, &members, spell_out(ir, ir_member(value, i)));
    return ir_compound(value->type, members);
}

/* What goes in the place of an assignment is added to the block, and the statement is left with nothing to do. */
static void split_statement(void *data, IrBlock *block, IrStatement *statement)
{
    Splitter *splitter = data;
    const IrExpr *target = statement->target, *value = statement->value;
    if (!value || !is_split(value->type))
        return;
    if (statement->kind == IR_RETURN)
        statement->value = spell_out(splitter->ir, value);
    bool is_made_elsewhere = value->kind != IR_COMPOUND && !ir_is_place(value);
    bool is_small = ir_scalar_count(value->type, WIDEST_SPLIT) <= SMALL; /* C compilers split these by themselves. */
    if (!target || (statement->kind == IR_DECLARE && (is_made_elsewhere || is_small)) ||
        (is_small && value->kind == IR_RUNTIME && target->kind == IR_VARIABLE))
        return;
    if (statement->kind == IR_DECLARE)
        ir_redeclare(block, target);
    else
        value = is_made_elsewhere ? ir_let(block, "made", value) : detach(splitter, block, target, value);
    store(splitter, block, target, value);
    *statement = (IrStatement){.kind = IR_EVALUATE};
}

void ir_copy_by_member(Ir *ir)
{
    Splitter splitter = {.ir = ir};
    IrReach reach = ir_reach(ir);
    vector_each (function, reach.functions)
        ir_each_statement((*function)->body, split_statement, &splitter);
}
