#include "codegen/c/printer.h"

static const char *const scalar_names[] = {
    [IR_VOID] = "void", [IR_BOOL] = "bool",   [IR_CHAR] = "char",   [IR_BYTE] = "uint8_t",
    [IR_TAG] = "int",   [IR_INT] = "int64_t", [IR_SIZE] = "size_t", [IR_FLOAT] = "double",
};

static void spell(Printer *printer, Text *out, const IrType *type, const char *name, bool needs_size);

static const char *tag_of(Printer *printer, const IrType *type)
{
    const char *tag = table_get_pointer(&printer->names, type);
    if (!tag) {
        const char *name = name_claim(printer->arena, &printer->tags, type->name);
        tag = arena_format(printer->arena, "%s %s", type->kind == IR_UNION ? "union" : "struct", name);
        table_put_pointer(printer->arena, &printer->names, type, tag);
    }
    return tag;
}

static void define_struct(Printer *printer, const IrType *type)
{
    if (table_get_pointer(&printer->defined, type))
        return;
    table_put_pointer(printer->arena, &printer->defined, type, type);
    Text definition = {.arena = printer->arena};
    Names members = {0};
    text_format(&definition, "%s {\n", tag_of(printer, type));
    vector_each (member, type->members) {
        const char *name = name_claim(printer->arena, &members, member->name);
        table_put_pointer(printer->arena, &printer->names, member, name);
        text_append(&definition, "    ");
        spell(printer, &definition, member->type, name, true);
        text_append(&definition, ";\n");
    }
    text_format(&printer->types, "%s};\n\n", text_string(&definition));
}

static const char *declare_struct(Printer *printer, const IrType *type, bool needs_size)
{
    if (needs_size)
        define_struct(printer, type);
    else if (!table_get_pointer(&printer->names, type))
        text_format(&printer->types, "%s;\n\n", tag_of(printer, type));
    return tag_of(printer, type);
}

static const char *define_code(Printer *printer, const IrType *type)
{
    const char *name = table_get_pointer(&printer->names, type);
    if (name)
        return name;
    name = name_claim_global(printer->arena, &printer->globals, "Code_pointer");
    table_put_pointer(printer->arena, &printer->names, type, name);
    Text definition = {.arena = printer->arena};
    spell(printer, &definition, type->target, arena_format(printer->arena, "(*%s)(", name), false);
    vector_each (parameter, type->parameters) {
        text_append(&definition, parameter == type->parameters.items ? "" : ", ");
        spell(printer, &definition, *parameter, "", false);
    }
    text_format(&printer->types, "typedef %s%s);\n\n", text_string(&definition), type->parameters.count ? "" : "void");
    return name;
}

static void spell(Printer *printer, Text *out, const IrType *type, const char *name, bool needs_size)
{
    if (type->kind == IR_POINTER) {
        spell(printer, out, type->target, arena_format(printer->arena, "*%s", name), false);
        return;
    }
    const char *base = type->kind <= IR_FLOAT  ? scalar_names[type->kind]
                       : type->kind == IR_CODE ? define_code(printer, type)
                       : type->is_runtime      ? type->name
                                               : declare_struct(printer, type, needs_size);
    text_format(out, *name ? "%s %s" : "%s%s", base, name);
}

void print_declarator(Printer *printer, Text *out, const IrType *type, const char *name)
{
    spell(printer, out, type, name, true);
}

const char *member_name(Printer *printer, const IrType *type, size_t member)
{
    if (type->is_runtime)
        return type->members.items[member].name;
    define_struct(printer, type);
    return table_get_pointer(&printer->names, &type->members.items[member]);
}
