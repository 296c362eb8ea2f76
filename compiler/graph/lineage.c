/* Two passes over the graph. The first goes downstream and hashes each operator together with what feeds it. The second
 * goes upstream and collects what each stream feeds.
 *
 * These hashes are stored in checkpoints and sent on links, so no change here may alter one for an existing program.
 * Operators that the compiler adds must not affect them either, or a change of plan would look like a change of
 * program. */
#include "compiler/graph/lineage.h"

#include <assert.h>

#include <string.h>

#include "compiler/graph/replicas.h"
#include "runtime/upgrade/identity.h"

enum { LARGEST_HASH_SET = 24, MOST_PARTS = 64 };

static uint64_t hash_text(uint64_t hash, const char *text)
{
    return hash_bytes(hash, text, strlen(text));
}

static bool hash_set_has(HashSet set, uint64_t hash)
{
    vector_each (known, set)
        if (*known == (uint32_t)hash)
            return true;
    return false;
}

static void hash_set_add(Arena *arena, HashSet *set, uint64_t hash)
{
    if (set->count < LARGEST_HASH_SET && !hash_set_has(*set, hash))
        vector_push(arena, set, (uint32_t)hash);
}

void hash_set_unite(Arena *arena, HashSet *set, HashSet more)
{
    vector_each (hash, more)
        hash_set_add(arena, set, *hash);
}

static bool is_transparent(const Operator *op)
{
    return operator_is_transparent(op) || op->kind == OPERATOR_SINK;
}

bool operator_has_state(const Operator *op)
{
    if (op->inner) {
        vector_each (inner, op->inner->vertices)
            if (operator_has_state(inner->op))
                return true;
        return false;
    }
    return operator_info(op)->state != STATE_NONE;
}

/* The operator itself */

typedef struct {
    Signer *signer;
    Lineage *lineage;
    bool has_state;
} TagSearch;

/* A rule may have fused several of the user's operators, and the tags tell them apart. */
static void sign_tags(TagSearch *search, const Expr *term)
{
    Arena *arena = search->signer->program->context->arena;
    if (term->kind != EXPR_TAG || !term->tag.origin) {
        for (size_t i = 0; i < expr_child_count(term); i++)
            sign_tags(search, expr_child(term, i));
        return;
    }
    Signature signature = term_signature(search->signer, term);
    if (operator_kind_is_stateless(term->tag.origin->kind)) {
        hash_set_add(arena, &search->lineage->steps, signature.hash);
        hash_set_add(arena, &search->lineage->own_steps, signature.form & ~(uint64_t)SIO_IS_COMPUTATION);
    } else {
        search->lineage->function = hash_number(search->lineage->function, signature.hash);
        search->has_state = true;
    }
}

/* Hashes the arguments that decide what its state means. A saved state is of no use if one of them changes. */
static uint64_t meaning_of(Signer *signer, const Operator *op)
{
    uint64_t hash = hash_number(hash_text(0, operator_state_name(op)), op->inputs.count);
    if (op->inner)
        return hash_number(hash, term_signature(signer, vector_last(op->arguments)).hash);
    if (op->kind == OPERATOR_SOURCE)
        return hash_text(hash, op->endpoint);
    if (operator_has(op, TRAIT_SEES_ALL_REPLICAS))
        return hash_number(hash, op->replication->count);
    if (op->kind == OPERATOR_MATCH) /* An attempt records that its values passed the steps of this very pattern. */
        return hash_number(hash, term_signature(signer, vector_last(op->arguments)).hash);
    if (operator_is_window(op))
        hash = hash_text(hash, primitive_info(operator_maker(op))->name);
    bool has_size = operator_has(op, TRAIT_SIZED_BY_DURATION) || operator_maker(op) != PRIMITIVE_WINDOW_MAKER;
    return has_size ? hash_number(hash, term_signature(signer, op->arguments.items[0]).hash) : hash;
}

static void sign_operator(Signer *signer, const Operator *op, Lineage *lineage)
{
    lineage->function = lineage->meaning = meaning_of(signer, op);
    vector_each (argument, op->arguments) {
        TagSearch search = {signer, lineage, false};
        sign_tags(&search, *argument);
        if (!search.has_state)
            lineage->function = hash_number(lineage->function, term_signature(signer, *argument).hash);
    }
}

/* Its stream */

static const Symbolic *blend(Signer *signer, const Vertex *vertex, const Lineage *all, uint64_t hash)
{
    Signature signature = {hash, hash, 0};
    vector_each (input, vertex->inputs)
        signature.reads |= symbolic_signature(signer, all[*input].value).reads;
    return symbolic_opaque(signer, signature);
}

static const Symbolic *value_of(Signer *signer, const Vertex *vertex, const Lineage *all, const Lineage *own)
{
    const Operator *op = vertex->op;
    const Symbolic *input = vertex->inputs.count ? all[vertex->inputs.items[0]].value : NULL,
                   *unknown = symbolic_opaque(signer, (Signature){0});
    if (is_transparent(op) && !op->hides_fields)
        return input;
    switch (operator_info(op)->values) {
    case VALUES_READ:
        return symbolic_input(signer, op->endpoint);
    case VALUES_PASSED:
        return operator_info(op)->inputs == INPUTS_ONE ? input : blend(signer, vertex, all, own->place);
    case VALUES_MAPPED:
    case VALUES_MAPPED_MAYBE:
        input = symbolic_call(signer, operator_argument(op, ROLE_FUNCTION), input, NULL);
        return op->hides_fields ? symbolic_fill(signer, input, SIO_READS_BLANK) : input;
    case VALUES_ACCUMULATED:
        return symbolic_call(signer, operator_argument(op, ROLE_STEP), unknown, input);
    case VALUES_MAPPED_WITH_STATE: {
        const Expr *step = operator_argument(op, ROLE_FUNCTION);
        return symbolic_field(signer, symbolic_call(signer, step, unknown, input), type_result(step->type, 2), 1);
    }
    case VALUES_KEYED:
        return symbolic_pair(signer, symbolic_call(signer, operator_argument(op, ROLE_KEY), input, NULL),
                             own->inner[op->inner->vertices.count - 1].value);
    case VALUES_LABELLED:
        return symbolic_pair(signer, unknown, input);
    case VALUES_PAIRS:
        return symbolic_pair(signer, input, all[vertex->inputs.items[1]].value);
    case VALUES_OPAQUE:
    case VALUES_ITEMS:
    case VALUES_WINDOWS:
    case VALUES_SPANS:
    case VALUES_WITH_LATEST:
    case VALUES_MATCHES:
    case VALUES_LEFT_MATCHES:
    case VALUES_WRAPPED:
        break;
    }
    return blend(signer, vertex, all, own->place);
}

typedef VECTOR(Signature) SignatureList;

static void list_parts(Signer *signer, const Symbolic *value, const Type *type, SignatureList *parts)
{
    bool has_parts = type->kind == TYPE_TUPLE || type->kind == TYPE_RECORD;
    for (size_t i = 0; has_parts && i < type->parts.count && parts->count < MOST_PARTS; i++)
        list_parts(signer, symbolic_field(signer, value, type, i), type->parts.items[i], parts);
    if (!has_parts)
        vector_push(signer->program->context->arena, parts, symbolic_signature(signer, value));
}

/* Records each field that a map computes, rather than copies, by the input fields that it reads. If an earlier map
 * computed from the same fields, the hash is stepped, so that the two computations stay distinct. */
static void add_computations(Signer *signer, const Operator *op, Lineage *lineage, const Lineage *input)
{
    Arena *arena = signer->program->context->arena;
    SignatureList given = {0}, made = {0};
    list_parts(signer, input->value, op->inputs.items[0]->type, &given);
    list_parts(signer, lineage->value, op->type, &made);
    vector_each (part, made) {
        bool is_computed = part->reads && !(part->reads & SIO_READS_BLANK);
        vector_each (old, given)
            is_computed &= old->hash != part->hash;
        uint64_t word = hash_number(0, part->reads) | SIO_IS_COMPUTATION;
        for (size_t turn = 0; turn < input->before.count && hash_set_has(input->before, word); turn++)
            word = hash_number(word, 1) | SIO_IS_COMPUTATION;
        if (is_computed)
            hash_set_add(arena, &lineage->own_steps, word);
    }
    HashSet before = {0};
    hash_set_unite(arena, &before, lineage->own_steps);
    hash_set_unite(arena, &before, lineage->before);
    lineage->before = before;
}

static void take_input(Arena *arena, Lineage *lineage, const Lineage *input, bool is_first)
{
    lineage->place = is_first ? input->place : hash_number(lineage->place, input->place);
    lineage->history = is_first ? input->history : hash_number(lineage->history, input->history);
    lineage->stream_meaning =
        is_first ? input->stream_meaning : hash_number(lineage->stream_meaning, input->stream_meaning);
    lineage->aggregates = is_first || !lineage->aggregates ? input->aggregates : lineage->aggregates;
    hash_set_unite(arena, &lineage->steps, input->steps);
    hash_set_unite(arena, &lineage->before, input->before);
}

static Lineage *look_upstream(Signer *signer, const Graph *graph, const Lineage *key_input);

static void add_operator(Signer *signer, const Vertex *vertex, Lineage *lineage, const Lineage *all)
{
    const Operator *op = vertex->op;
    Arena *arena = signer->program->context->arena;
    lineage->history = hash_number(lineage->history, lineage->function);
    vector_each (step, lineage->steps)
        lineage->history = hash_number(lineage->history, *step);
    if (operator_is_window(op) && op->origin)
        lineage->aggregates = 1;
    else if (operator_is_map(op) && lineage->aggregates)
        lineage->aggregates = hash_number(lineage->aggregates, term_signature(signer, op->arguments.items[0]).form);
    if (operator_kind_is_stateless(op->kind))
        return;
    lineage->place =
        op->kind == OPERATOR_SOURCE ? lineage->meaning : hash_text(lineage->place, operator_state_name(op));
    if (!operator_has(op, TRAIT_STATE_ONLY_SELECTS))
        lineage->stream_meaning = hash_number(lineage->stream_meaning, lineage->meaning);
    if (!op->inner) {
        hash_set_add(arena, &lineage->steps, lineage->function);
        return;
    }
    lineage->value = all[vertex->inputs.items[0]].value;
    lineage->inner = look_upstream(signer, op->inner, lineage);
    take_input(arena, lineage, &lineage->inner[op->inner->vertices.count - 1], true);
    for (size_t i = 0; i < op->inner->vertices.count; i++)
        if (operator_has_state(op->inner->vertices.items[i].op))
            lineage->function = hash_number(lineage->function, lineage->inner[i].function);
}

static Lineage *look_upstream(Signer *signer, const Graph *graph, const Lineage *key_input)
{
    Arena *arena = signer->program->context->arena;
    Lineage *all = arena_array(arena, Lineage, graph->vertices.count);
    for (size_t index = 0; index < graph->vertices.count; index++) {
        const Vertex *vertex = &graph->vertices.items[index];
        Lineage *lineage = &all[index];
        if (vertex->op->kind == OPERATOR_KEY_INPUT) {
            assert(key_input); /* Only the graph inside a streamByKey has one. */
            take_input(arena, lineage, key_input, true);
            lineage->value = key_input->value;
            continue;
        }
        if (is_transparent(vertex->op))
            lineage->function = lineage->meaning = meaning_of(signer, vertex->op);
        else
            sign_operator(signer, vertex->op, lineage);
        hash_set_unite(arena, &lineage->before, lineage->own_steps);
        for (size_t i = 0; i < (is_transparent(vertex->op) ? 1 : vertex->inputs.count); i++)
            take_input(arena, lineage, &all[vertex->inputs.items[i]], i == 0);
        if (!is_transparent(vertex->op))
            add_operator(signer, vertex, lineage, all);
        lineage->value = value_of(signer, vertex, all, lineage);
        if (operator_is_map(vertex->op) && !is_transparent(vertex->op))
            add_computations(signer, vertex->op, lineage, &all[vertex->inputs.items[0]]);
    }
    return all;
}

static bool holds_partials(const Vertex *vertex, const Lineage *own, const Lineage *all)
{
    if (operator_is_window(vertex->op))
        return !vertex->op->origin;
    if (own->inner)
        return own->inner->holds_partials;
    return vertex->consumers.count > 0 && all[vertex->consumers.items[0]].holds_partials;
}

/* Whatever follows a streamByKey also follows each operator inside it. `owner` is that streamByKey, or NULL. */
static void look_downstream(Arena *arena, const Graph *graph, Lineage *all, const Lineage *owner)
{
    for (size_t index = graph->vertices.count; index-- > 0;) {
        const Vertex *vertex = &graph->vertices.items[index];
        Lineage *lineage = &all[index];
        if (vertex->op->kind == OPERATOR_SINK)
            hash_set_add(arena, &lineage->sinks, hash_text(0, vertex->op->endpoint));
        vector_each (consumer, vertex->consumers) {
            const Lineage *next = &all[*consumer];
            hash_set_unite(arena, &lineage->after, next->own_steps);
            hash_set_unite(arena, &lineage->after, next->inner ? next->inner->after : next->after);
            hash_set_unite(arena, &lineage->sinks, next->sinks);
        }
        if (owner && vertex->consumers.count == 0) {
            hash_set_unite(arena, &lineage->after, owner->after);
            hash_set_unite(arena, &lineage->sinks, owner->sinks);
        }
        if (lineage->inner)
            look_downstream(arena, vertex->op->inner, lineage->inner, lineage);
        lineage->holds_partials = lineage->aggregates && holds_partials(vertex, lineage, all);
    }
}

const Lineage *lineages_of(Signer *signer, const Graph *graph)
{
    Lineage *all = look_upstream(signer, graph, NULL);
    look_downstream(signer->program->context->arena, graph, all, NULL);
    return all;
}
