#include "codegen/lower/lowering.h"

#include <ctype.h>

#include "compiler/base/text.h"

enum { LONG_ENOUGH_WORD = 24 };

static const IrType *slice_type(Ir *ir)
{
    IrType *slice = ir_struct(ir, IR_STRUCT, "SioSlice");
    slice->is_runtime = true;
    ir_add_member(slice, "buffer", ir_handle(ir, "SioBuffer"));
    ir_add_member(slice, "start", ir_pointer(ir_scalar(ir, IR_CHAR)));
    ir_add_member(slice, "length", ir_scalar(ir, IR_INT));
    return slice;
}

static const IrType *visitor_type(Ir *ir)
{
    return ir_code(ir_scalar(ir, IR_VOID),
                   (IrTypeList){(const IrType *[]){ir_any_pointer(ir), ir_any_pointer(ir)}, 2, 2});
}

static const IrType *items_type(Ir *ir)
{
    IrType *items = ir_struct(ir, IR_STRUCT, "SioItems");
    items->is_runtime = true;
    ir_add_member(items, "size", ir_scalar(ir, IR_SIZE));
    ir_add_member(items, "retain", visitor_type(ir));
    ir_add_member(items, "release", visitor_type(ir));
    ir_add_member(items, "may_nest", ir_scalar(ir, IR_BOOL));
    return items;
}

static const IrType *map_type_type(Ir *ir, const IrType *items)
{
    IrType *type = ir_struct(ir, IR_STRUCT, "SioMapType");
    const IrType *any = ir_any_pointer(ir);
    type->is_runtime = true;
    ir_add_member(type, "keys", ir_pointer(items));
    ir_add_member(type, "values", ir_pointer(items));
    ir_add_member(type, "order", ir_code(ir_scalar(ir, IR_INT), (IrTypeList){(const IrType *[]){any, any, any}, 3, 3}));
    ir_add_member(type, "lead", ir_scalar(ir, IR_TAG));
    ir_add_member(type, "is_whole", ir_scalar(ir, IR_BOOL));
    ir_add_member(type, "is_hashed", ir_scalar(ir, IR_BOOL));
    return type;
}

static const IrType *closure_type(Ir *ir)
{
    IrType *closure = ir_struct(ir, IR_STRUCT, "Closure");
    ir_add_member(closure, "count", ir_scalar(ir, IR_SIZE));
    ir_add_member(closure, "destroy", visitor_type(ir));
    ir_add_member(closure, "code", ir_code(ir_scalar(ir, IR_VOID), (IrTypeList){0}));
    return closure;
}

Lowering *lowering_create(Program *program, LowerEffect *lower_effect, void *node)
{
    Arena *arena = program->context->arena;
    Ir *ir = ir_create(arena);
    Lowering lowering = {.program = program,
                         .arena = arena,
                         .ir = ir,
                         .specialiser = specialiser_create(program),
                         .slice = slice_type(ir),
                         .items = items_type(ir),
                         .closure = closure_type(ir),
                         .lower_effect = lower_effect,
                         .node = node};
    lowering.map_type = map_type_type(ir, lowering.items);
    return arena_copy(arena, &lowering, sizeof lowering);
}

bool helper_start(Lowering *lowering, const char *verb, const Type *type, const IrType *result, IrFunction **helper)
{
    const void *key[] = {symbol(lowering->program->context, verb), type};
    *helper = table_get(&lowering->helpers, key, sizeof key);
    if (*helper)
        return false;
    *helper = ir_function(arena_format(lowering->arena, "%s_%s", verb, type_word(lowering->arena, type)), result);
    table_put(lowering->arena, &lowering->helpers, key, sizeof key, *helper);
    return true;
}

static void append_capitalised(Text *word, const char *name)
{
    for (bool is_first = true; *name; name++)
        if (isalnum((unsigned char)*name)) {
            text_format(word, "%c", is_first ? toupper((unsigned char)*name) : *name);
            is_first = false;
        }
}

static void append_word(Text *word, const Type *type)
{
    static const char *const kinds[TYPE_VARIABLE + 1] = {
        [TYPE_INT] = "Int",   [TYPE_FLOAT] = "Float",   [TYPE_STRING] = "String", [TYPE_BYTES] = "Bytes",
        [TYPE_TIME] = "Time", [TYPE_LIST] = "List",     [TYPE_TUPLE] = "Tuple",   [TYPE_FUNCTION] = "Function",
        [TYPE_LAZY] = "Lazy", [TYPE_RECORD] = "Record",
    };
    const char *name = type->name ? type->name : kinds[type->kind];
    append_capitalised(word, name ? name : "Unit");
    if (type->name && type->kind != TYPE_DATA)
        return;
    for (size_t i = 0; i < type->parts.count && word->size < LONG_ENOUGH_WORD; i++)
        if (type->kind == TYPE_RECORD)
            append_capitalised(word, type->field_names[type->written[i]]);
        else
            append_word(word, type->parts.items[i]);
}

const char *type_word(Arena *arena, const Type *type)
{
    Text word = {.arena = arena};
    append_word(&word, type);
    return text_string(&word);
}
