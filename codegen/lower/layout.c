#include "codegen/lower/layout.h"

#include <assert.h>

#define NO_MEMBER SIZE_MAX

/* The fields of one constructor. */
typedef struct {
    const IrType *type;
    size_t *members; /* For each field, or NO_MEMBER if it has no bits. */
    bool is_bare;    /* One field has bits, and stands for the whole. */
    size_t place;    /* Its member of the body, or of the body's union. */
} Pack;

typedef struct {
    const IrType *type;
    IrType *body; /* Of data with fields: its count if it is boxed, its tag if need be, and its packs. */
    size_t tag_member, union_member;
    Pack *packs; /* NULL until they are needed, which lets a recursive type mention itself. */
} Layout;

size_t constructor_count(const Type *type)
{
    return type->kind == TYPE_DATA ? type->constructors.count : 1;
}

TypeList constructor_fields(const Type *type, size_t tag)
{
    return type->kind == TYPE_DATA ? type->constructors.items[tag].fields : type->parts;
}

static Pack make_pack(Lowering *lowering, const char *name, TypeList fields, const Symbol *names)
{
    IrType *whole = ir_struct(lowering->ir, IR_STRUCT, name);
    Pack pack = {whole, arena_array(lowering->arena, size_t, fields.count), false, NO_MEMBER};
    for (size_t i = 0; i < fields.count; i++) {
        const IrType *field = layout_of(lowering, fields.items[i]);
        const char *member = names ? names[i] : arena_format(lowering->arena, "part%zu", i + 1);
        pack.members[i] = field->kind == IR_VOID ? NO_MEMBER : ir_add_member(whole, member, field);
    }
    pack.is_bare = whole->members.count == 1 && !names;
    if (pack.is_bare || !whole->members.count)
        pack.type = pack.is_bare ? whole->members.items[0].type : scalar(lowering, IR_VOID);
    return pack;
}

static const IrType *tag_type(const Lowering *lowering, const Type *type)
{
    size_t count = constructor_count(type);
    return scalar(lowering, count < 2 ? IR_VOID : count == 2 ? IR_BOOL : IR_TAG);
}

static size_t constructors_with_fields(const Type *type, size_t *last)
{
    size_t count = 0;
    for (size_t tag = 0; tag < constructor_count(type); tag++)
        if (constructor_fields(type, tag).count) {
            count++;
            *last = tag;
        }
    return count;
}

static void place_packs(Lowering *lowering, Layout *layout, const Type *type, size_t packs_with_bits)
{
    IrType *holder = layout->body;
    if (packs_with_bits > 1) {
        holder = ir_struct(lowering->ir, IR_UNION, arena_format(lowering->arena, "%sFields", layout->body->name));
        layout->union_member = ir_add_member(layout->body, "as", holder);
    }
    for (size_t tag = 0; tag < type->constructors.count; tag++)
        if (layout->packs[tag].type->kind != IR_VOID) {
            layout->packs[tag].place =
                ir_add_member(holder, type->constructors.items[tag].name, layout->packs[tag].type);
            vector_last(holder->members).tag = (int64_t)tag;
        }
}

static void fill_data(Lowering *lowering, Layout *layout, const Type *type)
{
    Arena *arena = lowering->arena;
    assert(layout->body);
    size_t count = type->constructors.count, packs_with_bits = 0, last = 0;
    layout->packs = arena_array(arena, Pack, count);
    for (size_t tag = 0; tag < count; tag++) {
        const Constructor *constructor = &type->constructors.items[tag];
        const char *name = arena_format(arena, "%s%s", layout->body->name, constructor->name);
        layout->packs[tag] = make_pack(lowering, name, constructor->fields, NULL);
        packs_with_bits += layout->packs[tag].type->kind != IR_VOID;
    }
    if (type->is_recursive)
        ir_add_member(layout->body, "count", scalar(lowering, IR_SIZE));
    else if (!packs_with_bits)
        layout->type = tag_type(lowering, type);
    if ((type->is_recursive ? constructors_with_fields(type, &last) : count) > 1) {
        const char *name = count == 2 ? arena_format(arena, "is%s", type->constructors.items[1].name) : "tag";
        layout->tag_member = ir_add_member(layout->body, name, tag_type(lowering, type));
    }
    place_packs(lowering, layout, type, packs_with_bits);
}

static void fill_lazy(Lowering *lowering, Layout *layout, const Type *type)
{
    const IrType *value = layout_of(lowering, type->parts.items[0]);
    layout->packs = arena_new(lowering->arena, Pack);
    ir_add_member(layout->body, "count", scalar(lowering, IR_SIZE));
    ir_add_member(layout->body, "thunk", ir_pointer(lowering->closure));
    if (value->kind != IR_VOID)
        ir_add_member(layout->body, "value", value);
}

static const IrType *simple_layout(Lowering *lowering, const Type *type)
{
    switch (type->kind) {
    case TYPE_INT:
    case TYPE_TIME:
        return scalar(lowering, IR_INT);
    case TYPE_FLOAT:
        return scalar(lowering, IR_FLOAT);
    case TYPE_STRING:
    case TYPE_BYTES:
    case TYPE_LIST:
        return lowering->slice;
    case TYPE_FUNCTION:
        return ir_pointer(lowering->closure);
    default:
        return scalar(lowering, IR_VOID);
    }
}

static Layout *find_layout(Lowering *lowering, const Type *type)
{
    Layout *layout = table_get_pointer(&lowering->layouts, type->canonical);
    if (layout)
        return layout;
    layout = arena_new(lowering->arena, Layout);
    *layout = (Layout){simple_layout(lowering, type), .tag_member = NO_MEMBER, .union_member = NO_MEMBER};
    table_put_pointer(lowering->arena, &lowering->layouts, type->canonical, layout);
    const char *name = type_word(lowering->arena, type);
    if (type_is_product(type)) {
        Pack pack = make_pack(lowering, name, type->parts, type->kind == TYPE_RECORD ? type->field_names : NULL);
        layout->packs = arena_copy(lowering->arena, &pack, sizeof pack);
        layout->type = pack.type;
    } else if (type_has_role(type, DATA_MAP)) {
        layout->type = ir_handle(lowering->ir, "SioMap");
    } else if (type->kind == TYPE_DATA || type->kind == TYPE_LAZY) {
        layout->body = ir_struct(lowering->ir, IR_STRUCT, name);
        layout->type = type_is_boxed(type) ? ir_pointer(layout->body) : layout->body;
        if (!type_is_boxed(type))
            fill_data(lowering, layout, type);
    }
    return layout;
}

static const Layout *full_layout(Lowering *lowering, const Type *type)
{
    assert(!type_has_role(type, DATA_MAP));
    Layout *layout = find_layout(lowering, type);
    if (!layout->packs)
        (type->kind == TYPE_LAZY ? fill_lazy : fill_data)(lowering, layout, type);
    return layout;
}

const IrType *layout_of(Lowering *lowering, const Type *type)
{
    return find_layout(lowering, type)->type;
}

const IrType *layout_cell(Lowering *lowering, const Type *type)
{
    return type->kind == TYPE_FUNCTION ? lowering->closure : full_layout(lowering, type)->body;
}

static IrExprList blank_members(Lowering *lowering, const IrType *type)
{
    assert(type);
    return (IrExprList){arena_array(lowering->arena, const IrExpr *, type->members.count), type->members.count, 0};
}

static const IrExpr *pack_up(Lowering *lowering, const Pack *pack, const IrExpr *const *fields, size_t count)
{
    IrExprList members = blank_members(lowering, pack->type);
    for (size_t i = 0; i < count; i++) {
        if (pack->members[i] == NO_MEMBER)
            continue;
        if (pack->is_bare)
            return fields[i];
        members.items[pack->members[i]] = fields[i];
    }
    return pack->type->kind == IR_VOID ? NULL : ir_compound(pack->type, members);
}

static const IrExpr *make_body(Lowering *lowering, const Type *type, const IrExpr *tag_value, size_t tag,
                               const IrExpr *packed)
{
    const Layout *layout = full_layout(lowering, type);
    IrExprList members = blank_members(lowering, layout->body);
    if (type->is_recursive)
        members.items[CELL_COUNT] = ir_size(lowering->ir, 1);
    if (layout->tag_member != NO_MEMBER)
        members.items[layout->tag_member] = tag_value;
    if (packed && layout->union_member != NO_MEMBER) {
        const IrType *choice = layout->body->members.items[layout->union_member].type;
        IrExprList choices = blank_members(lowering, choice);
        choices.items[layout->packs[tag].place] = packed;
        members.items[layout->union_member] = ir_compound(choice, choices);
    } else if (packed) {
        members.items[layout->packs[tag].place] = packed;
    }
    return ir_compound(layout->body, members);
}

const IrExpr *layout_allocate(Lowering *lowering, IrBlock *block, const IrExpr *contents)
{
    const IrExpr *memory = ir_runtime(ir_any_pointer(lowering->ir), "sio_allocate", IR_LIST(ir_sizeof(contents->type)));
    const IrExpr *cell = ir_let(block, "cell", ir_cast(ir_pointer(contents->type), memory));
    ir_assign(block, ir_dereference(cell), contents);
    return cell;
}

const IrExpr *layout_make(Lowering *lowering, IrBlock *block, const Type *type, size_t tag, const IrExpr *const *fields)
{
    if (type_has_role(type, DATA_MAP)) /* The specialiser leaves only the empty one to be made here. */
        return ir_zero(layout_of(lowering, type));
    const Layout *layout = full_layout(lowering, type);
    size_t count = constructor_fields(type, tag).count;
    const IrExpr *packed = pack_up(lowering, &layout->packs[tag], fields, count);
    if (type_is_product(type) || layout->type->kind == IR_VOID)
        return packed;
    if (type->is_recursive ? count == 0 : layout->type != layout->body)
        return ir_integer(layout->type, (int64_t)tag);
    const IrExpr *body = make_body(lowering, type, ir_integer(tag_type(lowering, type), (int64_t)tag), tag, packed);
    return type->is_recursive ? layout_allocate(lowering, block, body) : body;
}

const IrExpr *layout_maybe(Lowering *lowering, const Type *maybe, const IrExpr *is_just, const IrExpr *value)
{
    return value ? make_body(lowering, maybe, is_just, TAG_JUST, value) : is_just;
}

const IrExpr *layout_field(Lowering *lowering, const Type *type, const IrExpr *value, size_t tag, size_t index)
{
    const Layout *layout = full_layout(lowering, type);
    const Pack *pack = &layout->packs[tag];
    if (pack->members[index] == NO_MEMBER)
        return NULL;
    if (layout->union_member != NO_MEMBER)
        value = ir_member(value, layout->union_member);
    if (!type_is_product(type))
        value = ir_member(value, pack->place);
    return pack->is_bare ? value : ir_member(value, pack->members[index]);
}

const IrExpr *layout_path(Lowering *lowering, const Type **type, const IrExpr *value, IndexList path)
{
    vector_each (index, path) {
        value = layout_field(lowering, *type, value, 0, *index);
        *type = (*type)->parts.items[*index];
    }
    return value;
}

const IrExpr *layout_has_cell(Lowering *lowering, const Type *type, const IrExpr *value)
{
    const IrExpr *count = ir_size(lowering->ir, constructor_count(type));
    return ir_binary(count, IR_LESS_EQUAL, ir_cast(count->type, value));
}

static const IrExpr *boxed_tag(Lowering *lowering, const Type *type, const IrExpr *value)
{
    const Layout *layout = full_layout(lowering, type);
    size_t last = 0, with_fields = constructors_with_fields(type, &last), count = constructor_count(type);
    const IrExpr *has_cell = layout_has_cell(lowering, type, value);
    if (count == 2 && with_fields == 1)
        return last ? has_cell : ir_not(has_cell);
    const IrExpr *in_cell =
        with_fields > 1 ? ir_member(value, layout->tag_member) : ir_integer(tag_type(lowering, type), (int64_t)last);
    if (with_fields == count)
        return in_cell;
    return ir_choose(has_cell, in_cell, ir_cast(in_cell->type, ir_cast(scalar(lowering, IR_SIZE), value)));
}

const IrExpr *layout_tag(Lowering *lowering, const Type *type, const IrExpr *value)
{
    const Layout *layout = full_layout(lowering, type);
    if (type->is_recursive)
        return boxed_tag(lowering, type, value);
    return layout->type == layout->body ? ir_member(value, layout->tag_member) : value;
}

IrBlock **layout_branches(Lowering *lowering, IrBlock *block, const Type *type, const IrExpr *value)
{
    size_t count = constructor_count(type);
    IrBlock **blocks = arena_array(lowering->arena, IrBlock *, count);
    if (count == 1) {
        blocks[0] = block;
    } else if (count == 2) {
        IrStatement *choice = ir_if(block, layout_tag(lowering, type, value));
        blocks[0] = choice->otherwise;
        blocks[1] = choice->body;
    } else {
        IrStatement *choice = ir_switch(block, layout_tag(lowering, type, value));
        for (size_t tag = 0; tag < count; tag++)
            blocks[tag] = tag + 1 < count ? ir_case(choice, (int64_t)tag) : choice->otherwise;
    }
    return blocks;
}

const IrExpr *layout_item(Lowering *lowering, const Type *sequence, const IrExpr *slice, const IrExpr *index)
{
    const IrType *item =
        sequence->kind == TYPE_LIST ? layout_of(lowering, sequence->parts.items[0]) : scalar(lowering, IR_BYTE);
    return item->kind == IR_VOID ? NULL : ir_element(ir_cast(ir_pointer(item), ir_member(slice, SLICE_START)), index);
}

IrBlock *layout_each(IrBlock *block, const IrExpr *length, const IrExpr **index)
{
    const IrExpr *next = ir_let(block, "next", ir_zero(length->type));
    IrBlock *body = ir_while(block, ir_binary(next, IR_LESS, length));
    *index = ir_let(body, "index", next);
    ir_increase(body, next, 1);
    return body;
}
