#include "compiler/adapt/carry.h"

#include <string.h>

#include "compiler/graph/replicas.h"
#include "compiler/report/report.h"

static const char *name_of(const Fingerprints *prints, const Operator *op)
{
    Program *program = prints->program;
    return printable(program->context->arena, op->endpoint ? op->endpoint : operator_name(program, op));
}

/* An operator with state that the other graph lacks, or NULL. */
static const Operator *find_unmatched(Fingerprints *prints, const Graph *graph, const Graph *other)
{
    vector_each (vertex, graph->vertices) {
        bool is_matched = operator_kind_is_stateless(vertex->op->kind) || operator_is_endpoint(vertex->op);
        vector_each (candidate, other->vertices)
            is_matched = is_matched || fingerprint_of(prints, candidate->op) == fingerprint_of(prints, vertex->op);
        if (!is_matched)
            return vertex->op;
    }
    return NULL;
}

const char *carry_obstacle(Fingerprints *prints, const Graph *old, const Graph *new)
{
    Arena *arena = prints->program->context->arena;
    const Operator *lost = find_unmatched(prints, old, new), *added = find_unmatched(prints, new, old);
    if (lost)
        return arena_format(arena, "its rules change `%s` or its input, so the state of that cannot be carried over",
                            name_of(prints, lost));
    return added ? arena_format(arena, "its rules make `%s`, whose state the running plan does not have",
                                name_of(prints, added))
                 : NULL;
}

/* Whether two operators have the same job, or are replicas that share one. */
static bool correspond(Fingerprints *prints, const Operator *old, const Operator *new)
{
    if (old->hides_fields || new->hides_fields)
        return false;
    if (old->kind != new->kind || operator_is_endpoint(old))
        return old->kind == new->kind && old->endpoint == new->endpoint;
    if (!operator_serves_replicas(old))
        return fingerprint_of(prints, old) == fingerprint_of(prints, new);
    const Replication *before = old->replication, *after = new->replication;
    return before->count == after->count &&
           fingerprint_of(prints, before->first) == fingerprint_of(prints, after->first) &&
           fingerprint_of(prints, before->last) == fingerprint_of(prints, after->last);
}

static size_t replica_count(const Operator *op)
{
    return op->replication ? op->replication->count : 1;
}

/* A program may do the same thing twice, and then either's state will do. */
static IndexList find_origins(Fingerprints *prints, const RunningPlan *old, const Operator *op)
{
    IndexList origins = {0};
    for (size_t vertex = 0; vertex < running_plan_size(old); vertex++) {
        const Operator *candidate = running_plan_operator(old, vertex);
        bool keeps_shares = replica_count(candidate) == replica_count(op);
        if (!correspond(prints, candidate, op) || (keeps_shares && candidate->replica != op->replica) ||
            (origins.count > 0 && candidate->replication != running_plan_operator(old, origins.items[0])->replication))
            continue;
        vector_push(prints->program->context->arena, &origins, vertex);
        if (keeps_shares || !candidate->replication)
            break;
    }
    return origins;
}

/* Once the links are empty, the operators around a stage hold only a sequence number, which may restart. But if the
 * stage has deadlines, results may still be waiting for a replica's clock. */
static const char *check_old(Fingerprints *prints, const RunningPlan *old, size_t vertex, const RunningPlan *new)
{
    Arena *arena = prints->program->context->arena;
    const Operator *op = running_plan_operator(old, vertex);
    if (old->outline.vertices[vertex].holds_functions)
        return arena_format(arena, "the state of `%s` may hold a function, which cannot be saved", name_of(prints, op));
    if (op->kind == OPERATOR_COLLECT && op->replication->has_deadlines && find_origins(prints, new, op).count == 0)
        return arena_format(arena, "`%s` may hold results that wait for time to pass on its %zu replicas",
                            name_of(prints, op), op->replication->count);
    return NULL;
}

static const char *check_new(Fingerprints *prints, const RunningPlan *old, IndexList origins, const RunningPlan *new,
                             size_t vertex)
{
    Arena *arena = prints->program->context->arena;
    const Operator *op = running_plan_operator(new, vertex);
    vector_each (origin, origins) {
        if (operator_is_endpoint(op) && running_plan_node_of(old, *origin) != running_plan_node_of(new, vertex))
            return arena_format(arena, "it moves the %s `%s` to another machine", operator_kind_name(op->kind),
                                name_of(prints, op));
        if (old->outline.vertices[*origin].shape != new->outline.vertices[vertex].shape)
            return arena_format(arena,
                                "`%s` keeps totals in one plan and whole windows in the other, so its state cannot be "
                                "carried over",
                                name_of(prints, op));
    }
    return NULL;
}

Carry carry_between(Fingerprints *prints, const RunningPlan *old, const RunningPlan *new)
{
    Carry carry = {carry_obstacle(prints, old->plan->problem->variant->graph, new->plan->problem->variant->graph),
                   arena_array(prints->program->context->arena, IndexList, running_plan_size(new))};
    for (size_t vertex = 0; vertex < running_plan_size(old) && !carry.obstacle; vertex++)
        carry.obstacle = check_old(prints, old, vertex, new);
    for (size_t vertex = 0; vertex < running_plan_size(new) && !carry.obstacle; vertex++) {
        const Operator *op = running_plan_operator(new, vertex);
        if (new->outline.vertices[vertex].is_kept || operator_is_endpoint(op))
            carry.origins[vertex] = find_origins(prints, old, op);
        carry.obstacle = check_new(prints, old, carry.origins[vertex], new, vertex);
    }
    return carry;
}

/* The nodes that run it, or "". */
static const char *places_of(Fingerprints *prints, const RunningPlan *running_plan, const Operator *op)
{
    Arena *arena = prints->program->context->arena;
    StringList places = {0};
    for (size_t vertex = 0; vertex < running_plan_size(running_plan); vertex++)
        if (correspond(prints, running_plan_operator(running_plan, vertex), op))
            vector_push(arena, &places, running_plan_node_of(running_plan, vertex));
    return strings_join(arena, places, ", ");
}

StringList carry_describe(Fingerprints *prints, const RunningPlan *old, const RunningPlan *new)
{
    Arena *arena = prints->program->context->arena;
    StringList lines = {0};
    for (size_t vertex = 0; vertex < running_plan_size(new); vertex++) {
        const Operator *op = running_plan_operator(new, vertex);
        if (operator_is_transparent(op) || op->replica > 0)
            continue;
        const char *before = places_of(prints, old, op), *after = places_of(prints, new, op);
        if (!*before)
            vector_push(arena, &lines, arena_format(arena, "`%s` is rewritten, on %s", name_of(prints, op), after));
        else if (strcmp(before, after) != 0)
            vector_push(arena, &lines,
                        arena_format(arena, "`%s` moves from %s to %s%s", name_of(prints, op), before, after,
                                     new->outline.vertices[vertex].is_kept ? ", with its state" : ""));
    }
    return lines;
}
