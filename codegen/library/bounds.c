/* A library is bounded by construction if the code that its host can run after the start calls nothing that allocates,
 * and each call writes a bounded number of bytes to its links. Both are read off the IR, so they hold for the user's
 * functions as for the machines. Whatever is not known to be harmless counts as allocating. */
#include <math.h>
#include <string.h>

#include "codegen/ir/exports.h"
#include "codegen/library/builder.h"
#include "codegen/lower/layout.h"
#include "runtime/core/text.h"
#include "runtime/library/outlet.h"
#include "runtime/upgrade/identity.h"

typedef struct {
    Builder *builder;
    const PlacedOperator *owner; /* Or NULL. */
    Table *known;                /* From a function and its owner to its bytes. */
} Walk;

/* Releasing allocates nothing where there are no cells, and neither does taking a part of a slice. */
static const char harmless[] =
    "sio_byte_items sio_slice_retain sio_slice_release sio_slice_literal sio_slice_part sio_free sio_dispose "
    "sio_text_equal sio_text_compare sio_text_find sio_text_to_int sio_text_to_float sio_text_validity "
    "sio_time_offset_in sio_period_start sio_period_end sio_library_options sio_library_refuse "
    "sio_library_has_refused sio_library_note_late sio_library_note_gap sio_library_now sio_library_set_now "
    "sio_library_step_moves sio_library_lend sio_library_mark sio_library_release sio_outlets_have_room "
    "sio_outlet_watermark sio_outlet_silence sio_outlet_save sio_library_reader sio_get_int sio_get_tag sio_get_float ";

static const struct {
    const char *name;
    double bytes;
} writers[] = {{"sio_put_int", SIO_VARINT_SIZE},         {"sio_put_count", SIO_VARINT_SIZE},
               {"sio_put_float", sizeof(double)},        {"sio_put_text", INFINITY},
               {"sio_outlet_value", SIO_RECORD_ROOM},    {"sio_outlet_tick", SIO_RECORD_ROOM},
               {"sio_outlet_jump", 4 * SIO_RECORD_ROOM}, {"sio_outlet_end", 3 * SIO_RECORD_ROOM}};

static const char *what_allocates(const PlacedOperator *placed)
{
    const Operator *op = placed->vertex.op;
    if (op->inner)
        return "keeps a state for each key";
    if (op->kind == OPERATOR_SOURCE)
        return "copies the lists or text in its values";
    if (op->kind == OPERATOR_SINK)
        return "gives values that hold lists of structs, maps or recursive data";
    if (op->inputs.count > 1)
        return "queues the values of one input until the others catch up";
    if (operator_is_window(op) && !placed->window_size)
        return placed->summary ? "keeps a list of totals, or totals that hold lists" : "keeps its values in a list";
    return "makes or keeps lists, text or maps";
}

static void blame(const Walk *walk, const char *reason)
{
    Library *library = walk->builder->library;
    Program *program = walk->builder->node.lowering->program;
    const Operator *op = walk->owner ? walk->owner->vertex.op : NULL;
    if (library->unbounded)
        return;
    library->unbounded = !op ? "a parameter holds a list or text"
                             : arena_format(program->context->arena, "`%s`%s%s %s", walk->owner->name,
                                            op->origin ? " at " : "", op->origin ? operator_place(program, op) : "",
                                            reason ? reason : what_allocates(walk->owner));
}

static double weigh_call(const Walk *walk, const char *name)
{
    for (size_t i = 0; i < COUNT_OF(writers); i++) {
        if (strcmp(writers[i].name, name) != 0)
            continue;
        if (isinf(writers[i].bytes))
            blame(walk, "sends or saves text, which may be of any length");
        return writers[i].bytes;
    }
    if (!text_ends_with(export_find(name)->header, "/arithmetic.h") && !sio_set_has(harmless, sio_text_of(name)))
        blame(walk, NULL);
    return 0;
}

static double weigh_function(Walk walk, const IrFunction *function);

/* A function whose address is taken is counted as called. */
static double weigh_expr(const Walk *walk, const IrExpr *expr)
{
    if (!expr)
        return 0;
    double bytes = expr->kind == IR_RUNTIME    ? weigh_call(walk, expr->runtime)
                   : expr->kind == IR_FUNCTION ? weigh_function(*walk, expr->function)
                   : expr->kind == IR_VARIABLE ? weigh_expr(walk, expr->variable->initial)
                                               : 0;
    vector_each (operand, expr->operands)
        bytes += weigh_expr(walk, *operand);
    return bytes;
}

/* Only the loops of a fixed window have a known number of turns. */
static double repeated(const Walk *walk, double bytes)
{
    size_t size = walk->owner ? walk->owner->window_size : 0;
    if (bytes > 0 && size == 0) {
        blame(walk, "may send any number of values at once");
        return INFINITY;
    }
    return bytes * (double)(size + 1);
}

static double weigh_block(const Walk *walk, const IrBlock *block)
{
    double bytes = 0;
    for (size_t i = 0; block && i < block->statements.count; i++) {
        const IrStatement *statement = block->statements.items[i];
        double own = weigh_expr(walk, statement->target) + weigh_expr(walk, statement->value);
        double branch = fmax(weigh_block(walk, statement->body), weigh_block(walk, statement->otherwise));
        vector_each (each, statement->cases)
            branch = fmax(branch, weigh_block(walk, each->block));
        bytes += statement->kind == IR_WHILE ? repeated(walk, own + branch) : own + branch;
    }
    return bytes;
}

typedef struct {
    double bytes;
    bool is_open, recurs;
} Weight;

static double weigh_function(Walk walk, const IrFunction *function)
{
    Arena *arena = walk.builder->node.lowering->arena;
    const PlacedOperator *owner = table_get_pointer(&walk.builder->owners, function);
    walk.owner = owner ? owner : walk.owner;
    const void *key[] = {function, walk.owner};
    Weight *weight = table_get(walk.known, key, sizeof key);
    if (weight) {
        weight->recurs |= weight->is_open;
        return weight->bytes;
    }
    weight = arena_copy(arena, &(Weight){.is_open = true}, sizeof *weight);
    table_put(arena, walk.known, key, sizeof key, weight);
    double bytes = weigh_block(&walk, function->body);
    *weight = (Weight){.bytes = weight->recurs ? repeated(&walk, bytes) : bytes};
    return weight->bytes;
}

static void own(Builder *builder, const IrFunction *function, const PlacedOperator *placed)
{
    if (function)
        table_put_pointer(builder->node.lowering->arena, &builder->owners, function, placed);
}

double bounds_of(Builder *builder, const IrFunction *function)
{
    vector_each (placed, builder->node.operators) {
        for (size_t i = 0; placed->entries && i < placed->vertex.inputs.count * SIGNAL_COUNT; i++)
            own(builder, placed->entries[i], placed);
        for (size_t i = 0; i < (size_t)2 * CLOCK_EVENT_COUNT; i++)
            own(builder, placed->clock_event_entries[i / 2][i % 2], placed);
    }
    return weigh_function((Walk){builder, NULL, &(Table){0}}, function);
}

/* Sizes */

static size_t alignment_of(const IrType *type, size_t pointer)
{
    size_t alignment = type->members.count ? 1 : size_of(type, pointer);
    vector_each (member, type->members) {
        size_t own = alignment_of(member->type, pointer);
        alignment = own > alignment ? own : alignment;
    }
    return alignment;
}

static size_t round_up(size_t size, size_t alignment)
{
    return (size + alignment - 1) / alignment * alignment;
}

size_t size_of(const IrType *type, size_t pointer)
{
    if (type->kind == IR_SIZE || type->kind == IR_POINTER || type->kind == IR_CODE)
        return pointer;
    if (type->kind != IR_STRUCT && type->kind != IR_UNION)
        return type->kind == IR_INT || type->kind == IR_FLOAT ? sizeof(int64_t)
               : type->kind == IR_TAG                         ? sizeof(int32_t)
                                                              : 1;
    size_t size = 0;
    vector_each (member, type->members) {
        size_t start = type->kind == IR_UNION ? 0 : round_up(size, alignment_of(member->type, pointer));
        size_t end = start + size_of(member->type, pointer);
        size = end > size ? end : size;
    }
    return round_up(size, alignment_of(type, pointer));
}

static size_t size_of_lists(Lowering *lowering, const Type *state, size_t length, size_t pointer)
{
    size_t size = 0, header = sizeof(SioBuffer) / sizeof(void *) * pointer;
    if (state->kind == TYPE_LIST)
        return SIO_BLOCK_SIZE(header + length * size_of(layout_of(lowering, state->parts.items[0]), pointer), pointer);
    for (size_t i = 0; type_is_product(state) && i < state->parts.count; i++)
        size += size_of_lists(lowering, state->parts.items[i], length, pointer);
    return size;
}

size_t bounds_of_windows(Builder *builder, size_t pointer)
{
    Node *node = &builder->node;
    size_t size = 0;
    for (size_t vertex = 0; vertex < node->operators.count; vertex++)
        if (placed_at(node, vertex)->window_size)
            size +=
                size_of_lists(node->lowering, state_type(node, vertex), placed_at(node, vertex)->window_size, pointer);
    return size;
}
