#include "compiler/rewrite/fingerprint.h"

#include <inttypes.h>
#include <string.h>

#include "compiler/graph/replicas.h"
#include "compiler/rewrite/show.h"

static uint64_t hash_text(uint64_t hash, const char *text)
{
    return text ? hash_bytes(hash, text, strlen(text)) : hash;
}

static uint64_t work_out(Fingerprints *prints, const Operator *op)
{
    if (op->kind == OPERATOR_COLLECT)
        return fingerprint_of(prints, op->replication->last);
    if (operator_is_transparent(op))
        return fingerprint_of(prints, op->inputs.items[0]);
    Program *program = prints->program;
    uint64_t hash = hash_text(type_hash(program, op->type->canonical), op->endpoint);
    Operator alone = *op;
    alone.inputs = (OperatorList){0};
    vector_each (input, op->inputs) {
        hash = hash_number(hash, fingerprint_of(prints, *input));
        Operator hole = {OPERATOR_HOLE, .type = (*input)->type, .endpoint = "s"};
        vector_push(program->context->arena, &alone.inputs, operator_make(program, hole));
    }
    return hash_text(hash, show_stream(program, &alone));
}

uint64_t fingerprint_of(Fingerprints *prints, const Operator *op)
{
    const uint64_t *known = table_get_pointer(&prints->known, op);
    if (known)
        return *known;
    Arena *arena = prints->program->context->arena;
    uint64_t hash = work_out(prints, op);
    table_put_pointer(arena, &prints->known, op, arena_copy(arena, &hash, sizeof hash));
    return hash;
}

const char *fingerprint_form(Fingerprints *prints, const Graph *graph)
{
    uint64_t hash = 0;
    vector_each (vertex, graph->vertices) {
        hash = hash_number(hash, fingerprint_of(prints, vertex->op));
        hash = hash_number(hash, type_hash(prints->program, vertex->op->type->canonical));
        vector_each (input, vertex->inputs)
            hash = hash_number(hash, *input);
    }
    return arena_format(prints->program->context->arena, "%016" PRIx64, hash);
}
