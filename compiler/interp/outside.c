/* The parameters, tables and connectors of an interpreted node. */
#include <string.h>

#include "compiler/core/sequence.h"
#include "compiler/core/serialise.h"
#include "compiler/interp/foreign.h"
#include "runtime/endpoint/parameter.h"
#include "runtime/format/json/json.h"

typedef struct {
    Interpreter *interpreter;
    const Outside *outside;
    SioJson *json;
    Value value;
    bool is_set;
} Kept;

static void read_setting(void *data)
{
    Kept *kept = data;
    kept->value = value_read(kept->interpreter->runner.evaluator, codec_json(), kept->json, kept->outside->type);
    kept->is_set = true;
}

static void on_setting(void *data, SioJson *json)
{
    Kept *kept = data;
    kept->json = json;
    interpreter_try(kept->interpreter, read_setting, kept);
}

#define CONNECTOR(name, schemes, module, ...) module(void sio_add_##name(SioNode *node);)
#define MODULE(header) SIO_UNWRAP
#define NO_MODULE(...)
#include "runtime/io/connectors.def"

void interpreter_add_connectors(SioNode *node)
{
#define CONNECTOR(name, schemes, module, ...) module(sio_add_##name(node);)
#include "runtime/io/connectors.def"
}

void interpreter_add_outside(Interpreter *interpreter, BoundList outsides)
{
    SioNode *node = interpreter->runner.node;
    sio_node_set_program(node, interpreter->program->name);
    interpreter_add_connectors(node);
    vector_each (bound, outsides) {
        const Outside *outside = bound->outside;
        Kept *kept = arena_new(interpreter->runner.arena, Kept);
        *kept = (Kept){interpreter, outside, .is_set = outside->source};
        table_put(interpreter->runner.arena, outside->source ? &interpreter->tables : &interpreter->parameters,
                  bound->name, strlen(bound->name), kept);
        if (outside->source)
            interpreter_add_table(interpreter, outside->source, bound->text, &kept->value);
        else
            sio_parameter_create(node, outside->name, bound->text, outside_text_kind(interpreter->program, outside),
                                 outside->is_fixed, on_setting, kept);
    }
}

Value interpreter_reach(Evaluator *evaluator, const Expr *primitive, const Value *operands)
{
    Interpreter *interpreter = evaluator->wire_data;
    Primitive kind = primitive->primitive.operation;
    if (kind == PRIMITIVE_FOREIGN)
        return foreign_call(interpreter, primitive, operands[1]);
    const Kept *kept = table_get(kind == PRIMITIVE_TABLE ? &interpreter->tables : &interpreter->parameters,
                                 sequence_bytes(operands[0]), operands[0].length);
    if (!kept)
        heap_fail(&evaluator->heap, FAILURE_UNKNOWN);
    return value_retain(kept->is_set ? kept->value : operands[1]);
}
