#include "codegen/toolchain/foreign.h"

#include "compiler/base/text.h"
#include "compiler/graph/uri.h"

bool foreign_is_used(Program *program, const Deployment *deployment)
{
    bool is_used = program->foreigns.count > 0;
    for (size_t vertex = 0; vertex < deployment->graph->vertices.count; vertex++)
        is_used |= uri_driver(program->context->arena, deployment->uri_of[vertex]) != NULL;
    return is_used;
}

/* The member of a slot that holds a value of this type, or else the start of one. */
static const char *member_for(const Type *type)
{
    return type->kind == TYPE_INT     ? "integer"
           : type->kind == TYPE_FLOAT ? "real"
           : type->kind == TYPE_DATA  ? "truth"
                                      : NULL;
}

static void write_caller(Text *out, const Expr *call, size_t index)
{
    const Expr *name = call->primitive.operands.items[0];
    Text types = {.arena = out->arena}, arguments = {.arena = out->arena};
    size_t slot = 1;
    TypeList parts = call->primitive.operands.items[1]->type->parts;
    vector_each (part, parts) {
        const char *members[] = {member_for(*part) ? member_for(*part) : "start", member_for(*part) ? NULL : "length"};
        for (size_t i = 0; i < COUNT_OF(members) && members[i]; i++, slot++) {
            text_format(&types, "%sTYPE(%s)", slot > 1 ? ", " : "", members[i]);
            text_format(&arguments, "%sslots[%zu].%s", slot > 1 ? ", " : "", slot, members[i]);
        }
    }
    text_format(out, "TYPE(%s) sio_function_%zu(%s) __asm__(\"%.*s\");\n", member_for(call->type), index,
                slot > 1 ? text_string(&types) : "void", (int)name->text.size, name->text.bytes);
    text_format(out, "void sio_call_%zu(Slot *slots) { slots->%s = sio_function_%zu(%s); }\n", index,
                member_for(call->type), index, text_string(&arguments));
}

static void write_driver(Text *out, const char *driver, size_t vertex, bool reads)
{
    const char *verbs[] = {"open", reads ? "read" : "write", "close"};
    for (size_t i = 0; i < COUNT_OF(verbs); i++)
        text_format(out, "void sio_driver_%zu_%zu(void) __asm__(\"%s_%s\");\n", vertex, i, driver, verbs[i]);
    text_format(out, "void (*const sio_driver_%zu[])(void) = {sio_driver_%zu_0, sio_driver_%zu_1, sio_driver_%zu_2};\n",
                vertex, vertex, vertex, vertex);
}

const char *foreign_tables(Program *program, const Deployment *deployment)
{
    Text out = {.arena = program->context->arena};
    text_append(&out,
                "#include <stddef.h>\n#include <stdint.h>\n"
                "typedef union { int64_t integer; double real; _Bool truth; const void *start; size_t length; } Slot;\n"
                "#define TYPE(member) __typeof__(((Slot *)0)->member)\n");
    for (size_t index = 0; index < program->foreigns.count; index++)
        write_caller(&out, program->foreigns.items[index], index);
    for (size_t vertex = 0; vertex < deployment->graph->vertices.count; vertex++) {
        const char *driver = uri_driver(out.arena, deployment->uri_of[vertex]);
        if (driver)
            write_driver(&out, driver, vertex, deployment->graph->vertices.items[vertex].op->kind == OPERATOR_SOURCE);
    }
    return text_string(&out);
}
