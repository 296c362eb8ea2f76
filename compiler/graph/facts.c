/* What each operator lets be known of its output. The interpreter asserts these facts of every event. */
#include "compiler/graph/graph.h"

#include <assert.h>

#include "compiler/graph/replicas.h"

Primitive operator_maker(const Operator *op)
{
    bool is_window = op->kind == OPERATOR_WINDOW || op->kind == OPERATOR_WINDOW_SPAN;
    if (!is_window || op->arguments.items[0]->kind != EXPR_PRIMITIVE)
        return PRIMITIVE_WINDOW_MAKER;
    return op->arguments.items[0]->primitive.operation;
}

/* Whether its windows are at their last nanosecond. */
static bool is_closing_window(const Operator *op)
{
    Primitive maker = operator_maker(op);
    return maker == PRIMITIVE_TUMBLING || maker == PRIMITIVE_HOPPING || maker == PRIMITIVE_SESSION;
}

bool operator_needs_order(const Operator *op)
{
    return is_closing_window(op) || operator_maker(op) == PRIMITIVE_TRAILING || op->kind == OPERATOR_TIMEOUT ||
           op->kind == OPERATOR_TRAILING_FOLD;
}

bool operator_forgets_keys(const Operator *op)
{
    return op->kind == OPERATOR_BY_KEY && op->arguments.count > 1;
}

bool operator_needs_times(const Operator *op)
{
    Primitive maker = operator_maker(op);
    return operator_needs_order(op) || operator_forgets_keys(op) || maker == PRIMITIVE_CHOP_TIME ||
           maker == PRIMITIVE_SLIDING_TIME;
}

static Facts window_facts(Primitive maker, Facts input)
{
    switch (maker) {
    case PRIMITIVE_CHOP:
    case PRIMITIVE_SLIDING:
    case PRIMITIVE_TRAILING_COUNT:
        return (Facts){.timing = input.timing, .may_watermark = input.may_watermark, .is_monotone = input.is_monotone};
    case PRIMITIVE_SLIDING_TIME:
        return (Facts){.timing = TIMING_ALWAYS, .may_watermark = input.may_watermark, .is_monotone = input.is_monotone};
    case PRIMITIVE_CHOP_TIME: /* Each window's first event is past the end of the one before. */
        return (Facts){.timing = TIMING_ALWAYS, .may_watermark = input.may_watermark, .is_monotone = true};
    default: /* An empty window has no time. */
        return (Facts){.timing = TIMING_SOMETIMES};
    }
}

static Facts merge_facts(OperatorList inputs)
{
    if (inputs.count == 0)
        return (Facts){.timing = TIMING_SOMETIMES};
    Facts facts = inputs.items[0]->facts;
    vector_each (input, inputs) {
        Facts other = (*input)->facts;
        facts.timing = facts.timing == other.timing ? facts.timing : TIMING_SOMETIMES;
        facts.may_tick |= other.may_tick;
        facts.may_watermark |= other.may_watermark;
        facts.is_monotone &= other.is_monotone;
    }
    return facts;
}

/* Whether all that it emits leaves as the clock reaches that time, so that keys' results interleave in order.
 * Ending a key early closes its windows before their time. */
static bool is_punctual(const Operator *op, bool may_end_early)
{
    if (op->kind == OPERATOR_BY_KEY) {
        for (size_t i = 1; i < op->inner->vertices.count; i++)
            if (!is_punctual(op->inner->vertices.items[i].op, may_end_early || operator_forgets_keys(op)))
                return false;
        return true;
    }
    if (op->kind == OPERATOR_WINDOW || op->kind == OPERATOR_WINDOW_SPAN)
        return is_closing_window(op)
                   ? !may_end_early
                   : operator_maker(op) == PRIMITIVE_TRAILING || operator_maker(op) == PRIMITIVE_TRAILING_COUNT;
    return op->inputs.count == 1 && op->kind != OPERATOR_MERGE && op->kind != OPERATOR_TIMED &&
           op->kind != OPERATOR_FROM_EVENTS;
}

/* The stream's marks hold for a key's results only if that key's marks all come from them. */
static bool follows_outer_clock(const Graph *inner)
{
    for (size_t i = 0; i < inner->vertices.count; i++) {
        const Operator *op = inner->vertices.items[i].op;
        if (!op->facts.may_watermark || op->kind == OPERATOR_TIMED || op->kind == OPERATOR_JOIN)
            return false;
    }
    return true;
}

static Facts by_key_facts(const Operator *op, Facts input)
{
    assert(op->inner && op->inner->vertices.items);
    return (Facts){.timing = vector_last(op->inner->vertices).op->facts.timing,
                   .may_watermark = follows_outer_clock(op->inner),
                   .is_monotone = input.is_monotone && is_punctual(op, false)};
}

static Facts facts_of(const Operator *op)
{
    if (operator_serves_replicas(op))
        return op->facts;
    Facts facts = op->inputs.count > 0 ? op->inputs.items[0]->facts : op->facts;
    if (operator_needs_order(op))
        return (Facts){.timing = TIMING_ALWAYS, .may_watermark = facts.may_watermark, .is_monotone = true};
    switch (op->kind) {
    case OPERATOR_SOURCE:
        return (Facts){.timing = TIMING_SOMETIMES, .may_watermark = true, .is_monotone = true};
    case OPERATOR_TIMED:
    case OPERATOR_GATHER:
        return (Facts){.timing = TIMING_ALWAYS, .may_watermark = true, .is_monotone = true};
    case OPERATOR_FROM_EVENTS:
        return (Facts){.timing = TIMING_SOMETIMES, .may_tick = true};
    case OPERATOR_WINDOW:
    case OPERATOR_WINDOW_SPAN:
        return window_facts(operator_maker(op), facts);
    case OPERATOR_MERGE:
        return merge_facts(op->inputs);
    case OPERATOR_JOIN: /* Its marks are the times of its own pairs. */
        return (Facts){.timing = facts.timing, .may_watermark = facts.is_monotone, .is_monotone = facts.is_monotone};
    case OPERATOR_LATEST:
        return (Facts){facts.timing, .may_watermark = merge_facts(op->inputs).may_watermark,
                       .is_monotone = facts.is_monotone};
    case OPERATOR_BY_KEY:
        return by_key_facts(op, facts);
    default:
        facts.may_tick &= op->kind != OPERATOR_EVENTS;
        facts.timing = op->kind == OPERATOR_WITH_TIME ? TIMING_ALWAYS : facts.timing;
        facts.is_monotone |= facts.is_ordered;
        return facts;
    }
}

/* The inner graph, with the facts that follow from these, the outer input's. Keys get marks if that is monotone. */
static const Graph *fit_inner(Program *program, const Graph *inner, Facts outer)
{
    Operator head = *inner->vertices.items[0].op;
    Facts facts = {.timing = outer.timing, .may_watermark = outer.is_monotone, .is_monotone = outer.is_monotone};
    if (head.facts.timing == facts.timing && head.facts.is_monotone == facts.is_monotone)
        return inner;
    Arena *arena = program->context->arena;
    OperatorList made = {0};
    head.facts = facts;
    vector_push(arena, &made, operator_make(program, head));
    for (size_t i = 1; i < inner->vertices.count; i++) {
        Operator op = *inner->vertices.items[i].op;
        op.inputs = (OperatorList){0};
        vector_each (input, inner->vertices.items[i].inputs)
            vector_push(arena, &op.inputs, made.items[*input]);
        vector_push(arena, &made, operator_make(program, op));
    }
    return graph_from_stream(arena, made.items[0], vector_last(made));
}

const Operator *operator_make(Program *program, Operator op)
{
    if (op.inner && op.inputs.count > 0)
        op.inner = fit_inner(program, op.inner, op.inputs.items[0]->facts);
    op.facts = facts_of(&op);
    op.facts.is_ordered = op.facts.is_monotone && op.facts.timing == TIMING_ALWAYS && !op.facts.may_tick;
    return arena_copy(program->context->arena, &op, sizeof op);
}
