#include "compiler/interp/foreign.h"

#include <dlfcn.h>
#include <string.h>

#include "compiler/core/sequence.h"
#include "compiler/graph/uri.h"
#include "runtime/connectors/driver.h"
#include "runtime/posix/host.h"

typedef void Caller(Slot *slots);

static bool is_same_function(const Expr *a, const Expr *b)
{
    const Expr *const *left = a->primitive.operands.items, *const *right = b->primitive.operands.items;
    return type_same(a->type, b->type) && type_same(left[1]->type, right[1]->type) &&
           left[0]->text.size == right[0]->text.size &&
           memcmp(left[0]->text.bytes, right[0]->text.bytes, left[0]->text.size) == 0;
}

static Caller *caller_of(Interpreter *interpreter, const Expr *primitive)
{
    Arena *arena = interpreter->runner.arena;
    void *found = table_get_pointer(&interpreter->outsides, primitive);
    for (size_t index = 0; !found && interpreter->library && index < interpreter->program->foreigns.count; index++)
        if (is_same_function(interpreter->program->foreigns.items[index], primitive)) {
            found = dlsym(interpreter->library, arena_format(arena, "sio_call_%zu", index));
            table_put_pointer(arena, &interpreter->outsides, primitive, found);
        }
    if (!found)
        heap_fail(&interpreter->runner.evaluator->heap, FAILURE_UNKNOWN);
    return (Caller *)found;
}

/* Fills the next one or two slots, and gives the one after. The Floats of a list are copied to `*reals`. */
static Slot *pass(Slot *slot, const Type *type, Value value, double **reals)
{
    if (type->kind == TYPE_INT || type->kind == TYPE_FLOAT || type->kind == TYPE_DATA) {
        *slot = type->kind == TYPE_INT     ? (Slot){.integer = value.integer}
                : type->kind == TYPE_FLOAT ? (Slot){.real = value.real}
                                           : (Slot){.truth = value.tag == TAG_TRUE};
        return slot + 1;
    }
    slot[0].start = type->kind == TYPE_LIST ? (const void *)*reals : value.length ? sequence_bytes(value) : "";
    slot[1].length = value.length;
    for (size_t i = 0; type->kind == TYPE_LIST && i < value.length; i++)
        *(*reals)++ = sequence_item(value, i).real;
    return slot + 2;
}

Value foreign_call(Interpreter *interpreter, const Expr *primitive, Value arguments)
{
    Caller *call = caller_of(interpreter, primitive);
    TypeList types = primitive->primitive.operands.items[1]->type->parts;
    size_t slot_count = 1 + 2 * types.count, real_count = 0;
    for (size_t i = 0; i < types.count; i++)
        real_count += types.items[i]->kind == TYPE_LIST ? value_field(arguments, i).length : 0;
    size_t size = slot_count * sizeof(Slot) + real_count * sizeof(double);
    Slot *slots = sio_allocate(sio_process_instance(), size), *next = slots + 1;
    double *reals = (double *)(slots + slot_count);
    for (size_t i = 0; i < types.count; i++)
        next = pass(next, types.items[i], value_field(arguments, i), &reals);
    call(slots);
    Slot result = *slots;
    sio_free(sio_process_instance(), slots, size);
    TypeKind kind = primitive->type->kind;
    return kind == TYPE_INT     ? value_int(result.integer)
           : kind == TYPE_FLOAT ? value_float(result.real)
                                : value_bool(result.truth);
}

void foreign_add_driver(Interpreter *interpreter, size_t vertex, const char *uri)
{
    Arena *arena = interpreter->runner.arena;
    const char *name = uri_driver(arena, uri);
    SioAnyFunction *const *functions = name && interpreter->library
                                           ? dlsym(interpreter->library, arena_format(arena, "sio_driver_%zu", vertex))
                                           : NULL;
    if (functions)
        sio_add_driver(interpreter->runner.node, name,
                       interpreter->graph->vertices.items[vertex].op->kind == OPERATOR_SOURCE, functions[0],
                       functions[1], functions[2]);
}
