#include "compiler/rewrite/inner.h"

#include "compiler/rewrite/terms.h"

size_t inner_chain_length(const Operator *keyed)
{
    const Graph *inner = keyed->inner;
    size_t last = 0;
    for (; last + 1 < inner->vertices.count; last++) {
        IndexList readers = inner->vertices.items[last].consumers;
        const Operator *next = inner_operator(keyed, last + 1);
        if (readers.count != 1 || readers.items[0] != last + 1 || next->inputs.count != 1 ||
            (next->origin && next->origin->is_pinned))
            break;
    }
    return last;
}

bool operator_has_within(const Operator *op, bool (*test)(const Operator *op))
{
    for (size_t v = 0; op->inner && v < op->inner->vertices.count; v++)
        if (operator_has_within(inner_operator(op, v), test))
            return true;
    return test(op);
}

bool operator_waits_for_silence(const Operator *op)
{
    return operator_has(op, TRAIT_FIRES_ON_SILENCE) || operator_forgets_keys(op);
}

bool operator_may_emit_unprompted(const Operator *op)
{
    return op->kind == OPERATOR_WINDOW && !operator_maker_has(op, IS_BY_COUNT | IS_BY_TIME);
}

const Operator *inner_input(Rewriter *rewriter, const Operator *stream)
{
    Facts facts = facts_of_each_key(stream->facts);
    const uintptr_t key[] = {(uintptr_t)stream->type, facts.timing, facts.is_monotone};
    const Operator *input = table_get(&rewriter->key_inputs, key, sizeof key);
    if (!input) {
        Operator op = {.kind = OPERATOR_KEY_INPUT, .type = stream->type, .facts = facts};
        input = operator_make(rewriter->program, op);
        table_put(rewriter->program->context->arena, &rewriter->key_inputs, key, sizeof key, input);
    }
    return input;
}

const Operator *inner_copy(Rewriter *rewriter, const Operator *keyed, size_t first, size_t last, const Operator *stream)
{
    Arena *arena = rewriter->program->context->arena;
    const Operator **copies = arena_array(arena, const Operator *, last + 1);
    copies[first] = stream;
    for (size_t v = first + 1; v <= last; v++) {
        Operator op = *inner_operator(keyed, v);
        op.inputs = (OperatorList){0};
        vector_each (input, keyed->inner->vertices.items[v].inputs)
            vector_push(arena, &op.inputs, copies[*input]);
        copies[v] = identity_of_operator(&rewriter->identities, op);
    }
    return copies[last];
}

const Operator *keyed_remake(Rewriter *rewriter, Operator keyed, const Expr *key, const Operator *result,
                             const Operator *input)
{
    Program *program = rewriter->program;
    keyed.inner = table_get_pointer(&rewriter->pipelines, result);
    if (!keyed.inner) {
        keyed.inner = graph_from_stream(program->context->arena, inner_input(rewriter, input), result);
        table_put_pointer(program->context->arena, &rewriter->pipelines, result, keyed.inner);
    }
    keyed.arguments = expr_list_of(program, keyed.arguments.items, keyed.arguments.count);
    key = vector_last(keyed.arguments) = key ? key : vector_last(keyed.arguments);
    keyed.type = type_tuple(program, TYPES(program, type_result(key->type, 1), result->type));
    return rewriter_make(rewriter, operator_moved(program, &keyed, input));
}

const Expr *stream_picker(Rewriter *rewriter, const char *name, const Operator *stream)
{
    Program *program = rewriter->program;
    return expr_global(program, (Span){0}, program_library(program, "Basics", name, TYPES(program, stream->type)));
}

Operator keyed_after_filter(Program *program, const Operator *keyed, const Operator *input, const Expr *test)
{
    Operator moved = operator_moved(program, keyed, input);
    moved.prefilters = EXPRS(program, test);
    vector_each (earlier, keyed->prefilters)
        vector_push(program->context->arena, &moved.prefilters, *earlier);
    return moved;
}
