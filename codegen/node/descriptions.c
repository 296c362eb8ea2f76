/* What checkpoints and links say of each state and stream; see runtime/upgrade/identity.h. */
#include <inttypes.h>
#include <string.h>

#include "codegen/lower/schema.h"
#include "codegen/node/placed.h"
#include "compiler/base/text.h"
#include "compiler/core/print.h"
#include "compiler/graph/columns.h"
#include "compiler/graph/replicas.h"
#include "compiler/rewrite/show.h"
#include "compiler/rewrite/terms.h"
#include "runtime/core/arithmetic.h"
#include "runtime/core/text.h"
#include "runtime/upgrade/identity.h"

enum { MOST_READS = 32, LONGEST_ABOUT = 60 };

static void put(SioWriter *line, SioTrait trait, const char *value)
{
    sio_put_trait(line, trait, sio_text_of(value));
}

static void put_set(Arena *arena, SioWriter *line, SioTrait trait, HashSet set)
{
    Text words = {.arena = arena};
    vector_each (hash, set)
        text_format(&words, "%" PRIx32 " ", *hash);
    if (set.count > 0)
        put(line, trait, text_string(&words));
}

static const char *finish(Arena *arena, SioWriter *line)
{
    const char *text = arena_string(arena, line->start, line->size);
    sio_writer_release(line);
    return text;
}

/* The vertex as planned, before any window was changed to be aggregated incrementally. */
static const Vertex *planned(const Node *node, size_t vertex)
{
    size_t owner = placed_at(node, vertex)->owner;
    if (owner == NO_OWNER)
        return &node->deployment->graph->vertices.items[vertex];
    return &planned(node, owner)->op->inner->vertices.items[vertex - placed_at(node, owner)->first_inner];
}

static const Lineage *lineage_at(Node *node, size_t vertex)
{
    size_t owner = placed_at(node, vertex)->owner;
    if (!node->lineages) {
        node->signer.program = node->lowering->program;
        node->lineages = lineages_of(&node->signer, node->deployment->graph);
    }
    return owner == NO_OWNER ? &node->lineages[vertex]
                             : &lineage_at(node, owner)->inner[vertex - placed_at(node, owner)->first_inner];
}

/* What values are made from */

typedef struct {
    Signer *signer;
    Text words;
    size_t count;
} Reads;

static void add_reads(Reads *reads, uint64_t path, const Symbolic *value, const Type *type)
{
    bool has_parts = type && (type->kind == TYPE_TUPLE || type->kind == TYPE_RECORD);
    for (size_t i = 0; has_parts && i < type->parts.count && reads->count < MOST_READS; i++) {
        const char *name = type->field_names ? type->field_names[i] : NULL;
        add_reads(reads, name ? hash_bytes(path, name, strlen(name)) : hash_number(path, i),
                  symbolic_field(reads->signer, value, type, i), type->parts.items[i]);
    }
    if (!has_parts)
        text_format(&reads->words, "%" PRIx32 ":%" PRIx64 " ", (uint32_t)path,
                    symbolic_signature(reads->signer, value).reads);
    reads->count++;
}

static const Symbolic *without_blanks(Signer *signer, const Symbolic *value, uint64_t more)
{
    Signature signature = symbolic_signature(signer, value);
    signature.reads = (signature.reads | more) & ~SIO_READS_BLANK;
    return symbolic_opaque(signer, signature);
}

static bool is_described_by_inputs(const PlacedOperator *placed)
{
    StateKind state = operator_info(placed->vertex.op)->state;
    return (state == STATE_VALUES || state == STATE_NONE) && !operator_serves_replicas(placed->vertex.op);
}

static const char *reads_of_state(Node *node, size_t vertex)
{
    const PlacedOperator *placed = placed_at(node, vertex);
    const Operator *op = planned(node, vertex)->op;
    Signer *signer = &node->signer;
    Reads reads = {signer, .words = {.arena = node->lowering->arena}};
    const Symbolic *value = lineage_at(node, vertex)->value;
    if (op->inner)
        add_reads(&reads, 0, without_blanks(signer, symbolic_field(signer, value, op->type, 0), 0), NULL);
    else if (!is_described_by_inputs(placed) || placed->summary)
        add_reads(&reads, 0, without_blanks(signer, value, 0), NULL);
    for (size_t i = 0; is_described_by_inputs(placed) && !placed->summary && i < op->inputs.count; i++)
        add_reads(&reads, i + 1, lineage_at(node, placed->vertex.inputs.items[i])->value, op->inputs.items[i]->type);
    return text_string(&reads.words);
}

/* Replicas */

static bool is_keyed_replica(const Operator *op, const Replication *stage)
{
    return op->inner && op->replication == stage;
}

static void put_replicas(Node *node, SioWriter *line, size_t vertex, bool names_owners)
{
    Arena *arena = node->lowering->arena;
    const Deployment *deployment = node->deployment;
    const Replication *stage = vertex_at(node, vertex)->op->replication;
    Text owners = {.arena = arena};
    for (size_t other = 0; names_owners && other < deployment->graph->vertices.count; other++)
        if (stage ? is_keyed_replica(vertex_at(node, other)->op, stage) : other == vertex)
            text_format(&owners, "%s ", deployment->nodes.items[deployment->node_of[other]].name);
    if (stage)
        put(line, SIO_TRAIT_REPLICAS, arena_format(arena, "%zu", stage->count));
    if (owners.size > 0)
        put(line, SIO_TRAIT_OWNERS, text_string(&owners));
}

/* Operators */

static const char *about(Node *node, size_t vertex)
{
    Program *program = node->lowering->program;
    Arena *arena = node->lowering->arena;
    const Operator *op = planned(node, vertex)->op;
    const char *text = operator_variety(op);
    if (op->inner)
        text = arena_format(arena, "%s %s", text, print_argument(program, vector_last(op->arguments)));
    else if (operator_maker(op) != PRIMITIVE_WINDOW_MAKER)
        text = show_size(program, op->arguments.items[0]);
    else if (operator_has(op, TRAIT_SIZED_BY_DURATION))
        text = arena_format(arena, "%s %s", text, show_size(program, op->arguments.items[0]));
    else if (operator_takes_list(op))
        text = arena_format(arena, "%s of %zu", text, op->inputs.count);
    else if (operator_has(op, TRAIT_SEES_ALL_REPLICAS))
        text = arena_format(arena, "%s for %zu replicas", text, op->replication->count);
    return strlen(text) <= LONGEST_ABOUT ? text : operator_variety(op);
}

static const char *schema_of_state(Node *node, size_t vertex)
{
    Program *program = node->lowering->program;
    const PlacedOperator *placed = placed_at(node, vertex);
    if (placed->keyed)
        return schema_of(program, placed->vertex.op->type->parts.items[0]);
    return placed->event_time ? schema_with_clock(program, state_type(node, vertex), placed->vertex.op->type)
                              : schema_of(program, state_stored_type(node, vertex));
}

static void put_flow(Node *node, SioWriter *line, const Lineage *lineage, uint64_t salt)
{
    sio_put_hash_trait(line, SIO_TRAIT_HISTORY, hash_number(lineage->history, salt));
    put_set(node->lowering->arena, line, SIO_TRAIT_STEPS, lineage->steps);
    put_set(node->lowering->arena, line, SIO_TRAIT_SINKS, lineage->sinks);
}

/* As graph_merge_of_join(), also inside a streamByKey. */
static size_t merge_of_join(Node *node, size_t vertex)
{
    size_t owner = placed_at(node, vertex)->owner, first = owner == NO_OWNER ? 0 : placed_at(node, owner)->first_inner;
    const Graph *graph = owner == NO_OWNER ? node->deployment->graph : vertex_at(node, owner)->op->inner;
    size_t merge = graph_merge_of_join(graph, vertex - first);
    return merge == SIZE_MAX ? merge : first + merge;
}

static bool is_merge_of_join(Node *node, size_t vertex)
{
    bool is_merge = vertex_at(node, vertex)->op->kind == OPERATOR_MERGE;
    for (size_t other = vertex; is_merge && other < node->deployment->graph->vertices.count; other++)
        if (merge_of_join(node, other) == vertex)
            return true;
    return false;
}

/* A side of a join is known by what it was before a map marked it as the left or the right. */
static size_t before_maps(Node *node, size_t vertex)
{
    while (operator_is_map(vertex_at(node, vertex)->op) ||
           operator_has(vertex_at(node, vertex)->op, TRAIT_FROM_PLANNER))
        vertex = vertex_at(node, vertex)->inputs.items[0];
    return vertex;
}

static void put_inputs(Node *node, SioWriter *line, size_t vertex)
{
    size_t merge = merge_of_join(node, vertex);
    bool has_sides = merge != SIZE_MAX || is_merge_of_join(node, vertex);
    const Vertex *taker = vertex_at(node, merge != SIZE_MAX ? merge : vertex);
    Text words = {.arena = node->lowering->arena};
    vector_each (input, taker->inputs)
        text_format(&words, "%" PRIx32 " ",
                    (uint32_t)lineage_at(node, has_sides ? before_maps(node, *input) : *input)->history);
    if (taker->inputs.count > 1 && !operator_serves_replicas(taker->op))
        put(line, SIO_TRAIT_INPUTS, text_string(&words));
}

static void put_span(Arena *arena, SioWriter *line, const Operator *op)
{
    if (op->kind == OPERATOR_TIMEOUT || operator_forgets_keys(op))
        put(line, SIO_TRAIT_SPAN, arena_format(arena, "%" PRId64, sio_nanoseconds(op->arguments.items[0]->real)));
}

/* The count of a `topOn` is a size, like a window's: what it has cut off is gone. */
static uint64_t hash_top_counts(Signer *signer, uint64_t hash, const Expr *term)
{
    if (term->kind == EXPR_APPLY && term_is_library(term->apply.function, "Sorting", "addTop"))
        hash = hash_number(hash, term_signature(signer, term->apply.arguments.items[0]).hash);
    for (size_t i = 0; i < expr_child_count(term); i++)
        hash = hash_top_counts(signer, hash, expr_child(term, i));
    return hash;
}

/* A state of totals is identified by its aggregates. A change to a mere number in them counts as a change of function,
 * and not of meaning. */
static uint64_t meaning_of_state(Node *node, size_t vertex)
{
    const Expr *summary = placed_at(node, vertex)->summary;
    const Lineage *lineage = lineage_at(node, vertex);
    uint64_t hash = hash_number(lineage->meaning, summary ? term_signature(&node->signer, summary).form : 0);
    return lineage->holds_partials && !lineage->inner ? hash_number(hash, lineage->aggregates) : hash;
}

static void put_prefilters(Node *node, SioWriter *line, const Operator *op)
{
    uint64_t sum = 0;
    vector_each (test, op->prefilters)
        sum += term_signature(&node->signer, *test).hash;
    if (op->prefilters.count)
        sio_put_hash_trait(line, SIO_TRAIT_FILTERED, sum);
}

static void put_operator(Node *node, SioWriter *line, size_t vertex)
{
    Arena *arena = node->lowering->arena;
    const PlacedOperator *placed = placed_at(node, vertex);
    const Operator *op = placed->vertex.op;
    const Lineage *lineage = lineage_at(node, vertex);
    const char *kind = operator_state_name(op);
    Signature summary = placed->summary ? term_signature(&node->signer, placed->summary) : (Signature){0};
    uint64_t kind_hash = hash_bytes(0, kind, strlen(kind)), place = kind_hash;
    vector_each (input, placed->vertex.inputs)
        place = op->kind == OPERATOR_COLLECT ? hash_number(kind_hash, lineage->place)
                                             : hash_number(place, lineage_at(node, *input)->place);
    put(line, SIO_TRAIT_KIND, kind);
    put(line, SIO_TRAIT_ABOUT, about(node, vertex));
    const char *where = operator_place(node->lowering->program, op), *slash = strrchr(where, '/');
    if (op->origin && op->origin->span.source)
        put(line, SIO_TRAIT_WHERE, slash ? slash + 1 : where);
    if (op->origin && op->origin->is_named)
        put(line, SIO_TRAIT_NAMED, op->origin->bare_name);
    sio_put_hash_trait(line, SIO_TRAIT_MEANING, meaning_of_state(node, vertex));
    sio_put_hash_trait(line, SIO_TRAIT_FUNCTION, hash_number(lineage->function, summary.hash));
    sio_put_hash_trait(line, SIO_TRAIT_PLACE, place);
    put_flow(node, line, lineage, hash_number(kind_hash, summary.hash));
    put(line, SIO_TRAIT_READS, reads_of_state(node, vertex));
    put_inputs(node, line, vertex);
    put_span(arena, line, op);
    put_prefilters(node, line, op);
    uint64_t top_counts = placed->summary ? hash_top_counts(&node->signer, 0, placed->summary) : 0;
    if (top_counts)
        sio_put_hash_trait(line, SIO_TRAIT_TOPS, top_counts);
    if (is_described_by_inputs(placed)) {
        put_set(arena, line, SIO_TRAIT_BEFORE, lineage->before);
        put_set(arena, line, SIO_TRAIT_AFTER, lineage->after);
    }
    if (op->kind != OPERATOR_GATHER)
        put(line, SIO_TRAIT_SCHEMA, schema_of_state(node, vertex));
    if (placed->keyed && keyed_promise(node, vertex))
        put(line, SIO_TRAIT_PROMISE, "1");
    put_replicas(node, line, vertex, placed->keyed && placed->owner == NO_OWNER);
}

static void put_members(Node *node, SioWriter *line, size_t vertex, size_t depth)
{
    IndexList members = placed_at(node, vertex)->keyed ? keyed_members(node, vertex) : (IndexList){0};
    vector_each (member, members) {
        if (!placed_at(node, *member)->state)
            continue;
        sio_write_byte(line, '\n');
        put(line, SIO_TRAIT_ROLE, "operator");
        put(line, SIO_TRAIT_NAME, placed_label(node, *member));
        put(line, SIO_TRAIT_DEPTH, arena_format(node->lowering->arena, "%zu", depth));
        put_operator(node, line, *member);
        put_members(node, line, *member, depth + 1);
    }
}

const char *describe_operator(Node *node, size_t vertex)
{
    SioWriter line = {0};
    put_operator(node, &line, vertex);
    put_members(node, &line, vertex, 1);
    return finish(node->lowering->arena, &line);
}

const char *describe_sink(Node *node, size_t vertex)
{
    ColumnList columns = columns_of(node->lowering->program, vertex_at(node, vertex)->op->type);
    uint64_t hash = 0;
    vector_each (column, columns)
        hash = hash_bytes(hash, column->name, strlen(column->name));
    SioWriter line = {0};
    sio_put_hash_trait(&line, SIO_TRAIT_SCHEMA, hash);
    const Type *type = vertex_at(node, vertex)->op->type;
    const Symbolic *value = lineage_at(node, vertex)->value;
    Reads reads = {&node->signer, .words = {.arena = node->lowering->arena}};
    if (type->kind == TYPE_TUPLE) { /* Its columns have no names to tell them apart. */
        add_reads(&reads, 0, value, type);
        put(&line, SIO_TRAIT_READS, text_string(&reads.words));
    }
    return finish(node->lowering->arena, &line);
}

/* Links */

static bool wraps_values(const Operator *op)
{
    return operator_info(op)->values == VALUES_WRAPPED;
}

/* The receiver's code counts on what is known of the stream's times, but for a streamGather's, which drops them. */
static uint64_t link_meaning(Node *node, size_t vertex)
{
    const Operator *op = vertex_at(node, vertex)->op;
    uint64_t meaning = lineage_at(node, vertex)->stream_meaning;
    if (wraps_values(op))
        meaning = hash_number(hash_number(meaning, op->replication->count), op->replica);
    return is_on_fleet(node, vertex) ? meaning
                                     : hash_number(hash_number(meaning, op->facts.timing), op->facts.is_monotone);
}

/* Only the consumers at the far end of this link count as downstream. */
static Lineage lineage_of_link(Node *node, size_t vertex, size_t to)
{
    Arena *arena = node->lowering->arena;
    Lineage link = *lineage_at(node, vertex);
    link.after = link.sinks = (HashSet){0};
    vector_each (consumer, vertex_at(node, vertex)->consumers) {
        const Lineage *next = lineage_at(node, *consumer);
        if (placed_at(node, *consumer)->node != to)
            continue;
        hash_set_unite(arena, &link.after, next->own_steps);
        hash_set_unite(arena, &link.after, next->inner ? next->inner->after : next->after);
        hash_set_unite(arena, &link.sinks, next->sinks);
    }
    return link;
}

static const char *describe_stream(Node *node, size_t vertex, size_t to)
{
    Arena *arena = node->lowering->arena;
    const DeployedNode *nodes = node->deployment->nodes.items;
    const Operator *op = planned(node, vertex)->op;
    Lineage link = lineage_of_link(node, vertex, to);
    Reads reads = {&node->signer, .words = {.arena = arena}};
    if (!wraps_values(op))
        add_reads(&reads, 0, link.value, op->type);
    SioWriter line = {0};
    put(&line, SIO_TRAIT_KIND, "link");
    put(&line, SIO_TRAIT_ENDS, arena_format(arena, "%s %s", nodes[placed_at(node, vertex)->node].name, nodes[to].name));
    sio_put_hash_trait(&line, SIO_TRAIT_MEANING, link_meaning(node, vertex));
    sio_put_hash_trait(&line, SIO_TRAIT_FUNCTION, link.stream_meaning);
    sio_put_hash_trait(&line, SIO_TRAIT_PLACE, link.place);
    put_flow(node, &line, &link, wraps_values(op) ? hash_number(op->kind == OPERATOR_LEAVE, op->replica + 1) : 0);
    put(&line, SIO_TRAIT_READS, text_string(&reads.words));
    put_set(arena, &line, SIO_TRAIT_BEFORE, link.before);
    put_set(arena, &line, SIO_TRAIT_AFTER, link.after);
    put(&line, SIO_TRAIT_SCHEMA, schema_of(node->lowering->program, op->type));
    if (wraps_values(op))
        put_replicas(node, &line, vertex, op->kind != OPERATOR_LEAVE);
    return finish(arena, &line);
}

static bool goes_to(const Node *node, size_t vertex, size_t to)
{
    vector_each (consumer, vertex_at(node, vertex)->consumers)
        if (placed_at(node, *consumer)->node == to)
            return true;
    return false;
}

/* A program may compute the same stream twice, and each must still find its own receiver. */
const char *describe_link(Node *node, size_t vertex, size_t to)
{
    const char *description = describe_stream(node, vertex, to);
    uint64_t twins = 0;
    for (size_t other = 0; other < vertex; other++)
        twins += lineage_at(node, other)->history == lineage_at(node, vertex)->history && goes_to(node, other, to) &&
                 strcmp(describe_stream(node, other, to), description) == 0;
    if (twins == 0)
        return description;
    SioWriter line = {0};
    sio_write_text(&line, sio_text_of(description));
    sio_put_hash_trait(&line, SIO_TRAIT_TWIN, twins);
    return finish(node->lowering->arena, &line);
}

void describe_component(Node *node, const IrExpr *part, const char *description)
{
    Ir *ir = node->lowering->ir;
    ir_perform(node->main, "sio_describe", IR_LIST(ir_cast(ir_any_pointer(ir), part), ir_string(ir, description)));
}
