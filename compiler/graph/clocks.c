#include "compiler/graph/clocks.h"

#include "runtime/core/arithmetic.h"
#include "runtime/event_time/event_time.h"
#include "runtime/event_time/merge_watch.h"

bool operator_reads_times(const Operator *op)
{
    return operator_kind_find_role(op->kind, ROLE_EVENT_TIME) != SIZE_MAX;
}

bool operator_joins_sides(const Operator *op)
{
    return operator_info(op)->values == VALUES_MATCHES || operator_info(op)->values == VALUES_LEFT_MATCHES;
}

bool operator_replaces_times(const Operator *op)
{
    for (size_t i = 0; op->inner && i < op->inner->vertices.count; i++)
        if (operator_replaces_times(op->inner->vertices.items[i].op))
            return true;
    return operator_assigns_times(op);
}

bool operator_merges(const Operator *op)
{
    TimeFlow times = operator_info(op)->times;
    return (times == TIMES_MERGED || times == TIMES_SAMPLED) && op->inputs.count > 1;
}

bool operator_passes_clock_event(const Operator *op, size_t input, bool is_silence)
{
    if (operator_replaces_times(op) || (operator_info(op)->inputs == INPUTS_TWO && input > 0))
        return false;
    return !is_silence || operator_info(op)->times != TIMES_ZIPPED;
}

static int64_t common_divisor(int64_t a, int64_t b)
{
    return b ? common_divisor(b, a % b) : a;
}

/* A window that closes only at multiples of some time has that as its step, and any other has 1. The zones of today
 * differ by quarters of an hour. */
static int64_t window_step(const Operator *window)
{
    ExprList sizes = operator_operands(window);
    if (operator_maker(window) == PRIMITIVE_CALENDAR)
        return SIO_SECOND * 15 * 60;
    if (operator_maker(window) != PRIMITIVE_TUMBLING && operator_maker(window) != PRIMITIVE_HOPPING)
        return 1;
    return common_divisor(sio_nanoseconds(sizes.items[0]->real), sio_nanoseconds(vector_last(sizes)->real));
}

static int64_t period_of(Arena *arena, const Vertex *vertex, const ClockFacts *all)
{
    const Operator *op = vertex->op;
    if (op->inner && op->facts.is_monotone)
        return clock_facts(arena, op->inner, false)[op->inner->vertices.count - 1].period;
    if (operator_is_window(op))
        return window_step(op);
    int64_t period = 0;
    vector_each (input, vertex->inputs)
        period = common_divisor(period, all[*input].period);
    TimeFlow times = operator_info(op)->times;
    return period && (times == TIMES_KEPT || times == TIMES_MERGED) ? period : 1;
}

/* Of an operator's inputs. A merge holds each event until the other inputs have passed its time. */
static int64_t grain_before(Arena *arena, const Operator *op, ClockFacts output)
{
    if (operator_assigns_times(op))
        return NO_GRAIN;
    if (operator_has(op, TRAIT_IGNORES_WATERMARKS) || op->kind == OPERATOR_RELAY)
        return output.grain;
    int64_t own = op->kind == OPERATOR_MERGE ? output.period : operator_is_window(op) ? window_step(op) : 1;
    if (op->inner && !operator_forgets_keys(op))
        own = clock_facts(arena, op->inner, false)->grain;
    return common_divisor(own, output.grain);
}

int64_t clock_patience(ClockFacts facts)
{
    return sio_saturating_add(sio_saturating_add(facts.tolerance, facts.grain > 1 ? facts.grain : 0),
                              facts.merges * SIO_MERGE_PATIENCE);
}

static void look_upstream(const Vertex *vertex, const ClockFacts *all, ClockFacts *own)
{
    const Operator *op = vertex->op;
    own->is_direct |=
        op->kind == OPERATOR_SOURCE || (operator_has(op, TRAIT_IMMEDIATE) && all[vertex->inputs.items[0]].is_direct);
    if (op->kind == OPERATOR_TIMED)
        own->tolerance = sio_nanoseconds(op->arguments.items[0]->real);
    vector_each (input, vertex->inputs)
        if (!operator_replaces_times(op) && all[*input].tolerance > own->tolerance)
            own->tolerance = all[*input].tolerance;
    vector_each (input, vertex->inputs)
        if (!operator_replaces_times(op) && all[*input].merges + operator_merges(op) > own->merges)
            own->merges = all[*input].merges + operator_merges(op);
}

static void add_downstream(ClockFacts *facts, ClockFacts more, bool keeps_times)
{
    facts->feeds_timed |= more.feeds_timed;
    facts->feeds_timeout |= keeps_times && more.feeds_timeout;
    facts->feeds_merge |= keeps_times && more.feeds_merge;
    facts->feeds_window |= keeps_times && more.feeds_window;
    facts->feeds_join |= keeps_times && more.feeds_join;
}

/* What an input of this operator feeds. */
static ClockFacts look_downstream(Arena *arena, const Operator *op, ClockFacts output)
{
    ClockFacts facts = {operator_reads_times(op), operator_has(op, TRAIT_FIRES_ON_SILENCE), operator_merges(op),
                        .feeds_window = operator_needs_times(op),
                        .feeds_join = operator_joins_sides(op) && operator_needs_times(op)};
    add_downstream(&facts, output, !operator_replaces_times(op));
    if (op->inner)
        add_downstream(&facts, *clock_facts(arena, op->inner, false), true);
    return facts;
}

const ClockFacts *clock_facts(Arena *arena, const Graph *graph, bool starts_direct)
{
    ClockFacts *all = arena_array(arena, ClockFacts, graph->vertices.count + 1);
    all->is_direct = starts_direct;
    for (size_t index = 0; index < graph->vertices.count; index++) {
        look_upstream(&graph->vertices.items[index], all, &all[index]);
        all[index].period = period_of(arena, &graph->vertices.items[index], all);
    }
    for (size_t index = graph->vertices.count; index-- > 0;) {
        const Vertex *vertex = &graph->vertices.items[index];
        ClockFacts fed = look_downstream(arena, vertex->op, all[index]);
        int64_t grain = vertex->inputs.count > 0 ? grain_before(arena, vertex->op, all[index]) : NO_GRAIN;
        vector_each (input, vertex->inputs) {
            add_downstream(&all[*input], fed, true);
            all[*input].grain = common_divisor(all[*input].grain, grain);
        }
    }
    return all;
}

int64_t clock_traits(const Graph *graph, const ClockFacts *facts, size_t vertex)
{
    const Vertex *own = &graph->vertices.items[vertex];
    ClockFacts output = facts[vertex];
    return (own->op->kind == OPERATOR_LATE ? SIO_TIMING_KEEPS_LATE : 0) |
           (graph->vertices.items[0].op->kind == OPERATOR_KEY_INPUT ? SIO_TIMING_IS_KEYED : 0) |
           (facts[own->inputs.items[0]].is_direct ? SIO_TIMING_IS_DIRECT : 0) |
           (output.feeds_timeout ? SIO_TIMING_HAS_TIMEOUT : 0) |
           (output.feeds_window && !output.feeds_timeout && !output.feeds_merge ? SIO_TIMING_MAY_HOLD : 0);
}
