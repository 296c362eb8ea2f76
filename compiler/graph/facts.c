/* Works out the Facts of an operator's output from its `times` column and the Facts of its inputs.
 *
 * Each fact must hold for every possible input, because generated code leaves out the checks that it makes needless.
 * The interpreter asserts the facts of every event, so the tests catch one that is wrong. */
#include "compiler/graph/graph.h"

#include <assert.h>

Primitive operator_maker(const Operator *op)
{
    if (!operator_is_window(op) || op->arguments.items[0]->kind != EXPR_PRIMITIVE)
        return PRIMITIVE_WINDOW_MAKER;
    return op->arguments.items[0]->primitive.operation;
}

bool window_is_unordered_sliding(const Operator *window)
{
    return operator_maker(window) == PRIMITIVE_SLIDING_TIME && !window->inputs.items[0]->facts.is_monotone;
}

Gathering window_gathering(const Operator *window)
{
    if (window_is_unordered_sliding(window) || operator_maker(window) == PRIMITIVE_WINDOW_MAKER)
        return GATHERS_LIST;
    return operator_maker_has(window, IS_OVERLAPPING) ? GATHERS_QUEUE : GATHERS_SUMMARY;
}

bool window_may_roll(const Operator *window)
{
    enum { SHORTEST = 64, FEWEST_HOPS = 16 };
    if (window_gathering(window) != GATHERS_QUEUE)
        return false;
    ExprList sizes = operator_operands(window);
    if (operator_maker(window) == PRIMITIVE_HOPPING)
        return sizes.items[0]->real >= FEWEST_HOPS * sizes.items[1]->real;
    return !operator_maker_has(window, IS_BY_COUNT) || sizes.items[0]->integer >= SHORTEST;
}

bool operator_needs_order(const Operator *op)
{
    return operator_info(op)->times == TIMES_SORTED || operator_maker_has(op, IS_SORTING);
}

bool operator_assigns_times(const Operator *op)
{
    return operator_info(op)->times == TIMES_ASSIGNED || operator_info(op)->times == TIMES_ARBITRARY;
}

bool operator_forgets_keys(const Operator *op)
{
    return op->kind == OPERATOR_BY_KEY && op->arguments.count > 1;
}

bool operator_needs_times(const Operator *op)
{
    return operator_needs_order(op) || operator_forgets_keys(op) || operator_maker_has(op, IS_BY_TIME);
}

static Facts sorted_facts(Facts input)
{
    return (Facts){.timing = TIMING_ALWAYS, .may_watermark = input.may_watermark, .is_monotone = true};
}

static Facts window_facts(Primitive maker, Facts input)
{
    /* The first event of each window of a chopTime is past the end of the window before, so those are in order too. */
    if (primitive_has(maker, IS_SORTING) || maker == PRIMITIVE_CHOP_TIME)
        return sorted_facts(input);
    if (!primitive_has(maker, IS_BY_COUNT | IS_BY_TIME)) /* It may emit an empty window, which has no time. */
        return (Facts){.timing = TIMING_SOMETIMES};
    return (Facts){.timing = primitive_has(maker, IS_BY_TIME) ? TIMING_ALWAYS : input.timing,
                   .may_watermark = input.may_watermark,
                   .is_monotone = input.is_monotone};
}

static Facts kept_facts(const Operator *op, Facts facts)
{
    facts.may_tick &= !operator_has(op, TRAIT_DROPS_TICKS);
    facts.timing = operator_has(op, TRAIT_DROPS_UNTIMED) ? TIMING_ALWAYS : facts.timing;
    facts.is_monotone |= facts.is_ordered;
    return facts;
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

/* Whether it emits each event just as the clock reaches that event's time, so that the results of different keys
 * interleave in order. A key that is ended early closes its windows and timers before their time. */
static bool is_punctual(const Operator *op, bool may_end_early)
{
    if (op->inner) {
        for (size_t i = 1; i < op->inner->vertices.count; i++)
            if (!is_punctual(op->inner->vertices.items[i].op, may_end_early || operator_forgets_keys(op)))
                return false;
        return true;
    }
    if (operator_is_window(op))
        return operator_maker_has(op, IS_CLOSING) ? !may_end_early : operator_maker_has(op, IS_TRAILING);
    if (operator_has(op, TRAIT_IS_TIMER))
        return !may_end_early || operator_has(op, TRAIT_WITHIN_CLOCK);
    return operator_info(op)->inputs == INPUTS_ONE && !operator_assigns_times(op);
}

/* The stream's watermarks hold for a key's results only if that key's watermarks all come from them. */
static bool follows_outer_clock(const Graph *inner)
{
    for (size_t i = 0; i < inner->vertices.count; i++) {
        const Operator *op = inner->vertices.items[i].op;
        if (!op->facts.may_watermark || operator_has(op, TRAIT_MAKES_WATERMARKS))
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
    Facts input = op->inputs.count > 0 ? op->inputs.items[0]->facts : op->facts;
    switch (operator_info(op)->times) {
    case TIMES_KEPT:
        return kept_facts(op, input);
    case TIMES_SORTED:
        return sorted_facts(input);
    case TIMES_ARRIVAL:
        return (Facts){.timing = TIMING_SOMETIMES, .may_watermark = true, .is_monotone = true};
    case TIMES_ASSIGNED:
        return (Facts){.timing = TIMING_ALWAYS, .may_watermark = true, .is_monotone = true};
    case TIMES_ARBITRARY:
        return (Facts){.timing = TIMING_SOMETIMES, .may_tick = true};
    case TIMES_WINDOWED:
        return window_facts(operator_maker(op), input);
    case TIMES_MERGED:
        return merge_facts(op->inputs);
    case TIMES_ZIPPED: /* Its watermarks are the times of its own pairs. */
        return (Facts){.timing = input.timing, .may_watermark = input.is_monotone, .is_monotone = input.is_monotone};
    case TIMES_SAMPLED:
        return (Facts){input.timing, .may_watermark = merge_facts(op->inputs).may_watermark,
                       .is_monotone = input.is_monotone};
    case TIMES_KEYED:
        return by_key_facts(op, input);
    case TIMES_GIVEN:
        break;
    }
    return op->facts;
}

/* Keys get watermarks only if the input is monotone. */
Facts facts_of_each_key(Facts outer)
{
    return (Facts){.timing = outer.timing, .may_watermark = outer.is_monotone, .is_monotone = outer.is_monotone};
}

/* The inner graph, with the facts that follow from these, the outer input's. */
static const Graph *fit_inner(Program *program, const Graph *inner, Facts outer)
{
    Operator head = *inner->vertices.items[0].op;
    Facts facts = facts_of_each_key(outer);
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
