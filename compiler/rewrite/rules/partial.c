/* Partial aggregation: each input of a merge, or each device of a fleet, aggregates its own share of a window, and
 * only those parts travel. */
#include "compiler/rewrite/builtin.h"
#include "compiler/rewrite/rules/aggregation.h"
#include "compiler/rewrite/rules/gathered.h"

#include <assert.h>

static void aggregate_inputs(Site site, Aggregation aggregation, OperatorList *replacements)
{
    Arena *arena = site.rewriter->program->context->arena;
    Operator merge = *site_operator(aggregation.input);
    if (merge.kind != OPERATOR_MERGE || !merge.inputs.count || !site_is_private(aggregation.input) ||
        operator_maker(aggregation.window) == PRIMITIVE_COMPLETE ||
        aggregation_settle(&aggregation, merge.facts.is_ordered) != site.rewriter->rule_class)
        return;
    OperatorList parts = {0};
    vector_each (input, merge.inputs)
        vector_push(arena, &parts, aggregation_parts(&aggregation, *input));
    assert(parts.items);
    merge.inputs = parts;
    merge.type = parts.items[0]->type;
    vector_push(arena, replacements, aggregation_finish(&aggregation, rewriter_make(site.rewriter, merge)));
}

static void aggregate_merged(Site site, OperatorList *replacements)
{
    Aggregation aggregation = aggregation_at(site);
    if (aggregation.window && !aggregation.keyed)
        aggregate_inputs(site, aggregation, replacements);
}

#define PARTIAL_SKETCH                                                                                                 \
    "streamMap f (streamWindow (tumbling d) (streamMerge ss))\n"                                                       \
    "    ==> streamMap finish (streamWindow (tumbling d) (streamMerge (map (streamMap part . streamWindow (tumbling "  \
    "d)) ss)))"

const BuiltinRule partial_aggregates_rule = {
    .name = "partialAggregates",
    .doc =
        "`f` knows its window only by `length`, `sum` of Ints, `any`, `all` and its extremes, each perhaps after\n"
        "`map` and `filter`, and those can be taken in parts. An extreme of Floats or by a key needs ordered inputs.",
    .sketch = PARTIAL_SKETCH,
    .samples = "aggregates",
    .apply = aggregate_merged,
};

const BuiltinRule partial_extremes_rule = {
    .name = "partialFloatExtremes",
    .rule_class = RULE_REORDER,
    .doc = "The same for such extremes of any inputs. A tie, as of 0.0 and -0.0, may go the other way.",
    .sketch = PARTIAL_SKETCH,
    .samples = "floatAggregates",
    .is_checked_roughly = true,
    .apply = aggregate_merged,
};

const BuiltinRule partial_aggregates_regrouped_rule = {
    .name = "partialFloatAggregates",
    .rule_class = RULE_REGROUP,
    .doc = "The same for `sum` and `mean` of Floats too. They are added in another order, and so rounded differently.\n"
           "Where large values cancel or overflow, that can change the whole result.",
    .sketch = PARTIAL_SKETCH,
    .samples = "floatAggregates",
    .is_checked_roughly = true,
    .apply = aggregate_merged,
};

/* Without a clock for all keys, their results would leave in the order in which they were first seen. */
static void aggregate_keyed(Site site, OperatorList *replacements)
{
    Aggregation aggregation = aggregation_at(site);
    if (aggregation.keyed && site_operator(aggregation.input)->facts.is_monotone)
        aggregate_inputs(site, aggregation, replacements);
}

#define KEYED_SKETCH                                                                                                   \
    "streamByKey key (streamWindowAggregate w f) (streamMerge ss)\n"                                                   \
    "    ==> streamByKey fst (streamMap snd >>> streamWindowAggregate w finish)\n"                                     \
    "          (streamMerge (map (streamByKey key (streamWindowAggregate w part)) ss))"

const BuiltinRule keyed_partials_rule = {
    .name = "keyedPartials",
    .doc = "As `partialAggregates`, for each key. The inputs must be in time order, and the window the first operator\n"
           "with state. `f` may also stand after the streamByKey.",
    .sketch = KEYED_SKETCH,
    .samples = "keyedAggregates",
    .restructures = true,
    .apply = aggregate_keyed,
};

const BuiltinRule keyed_float_partials_rule = {
    .name = "keyedFloatPartials",
    .rule_class = RULE_REGROUP,
    .doc = "As `partialFloatAggregates`, for each key.",
    .sketch = KEYED_SKETCH,
    .samples = "keyedFloatAggregates",
    .is_checked_roughly = true,
    .restructures = true,
    .apply = aggregate_keyed,
};

/* Arrival decides the order of the devices' values in any case, and so a tie, unless they have times. But it may not
 * decide which window a value is in. */
static void aggregate_gathered(Site site, OperatorList *replacements)
{
    Aggregation aggregation = aggregation_at(site);
    Gathered gathered = aggregation.window ? gathered_at(aggregation.input) : (Gathered){0};
    if (!gathered.gather || (aggregation.halving.adds_floats ? RULE_REGROUP : RULE_EXACT) != site.rewriter->rule_class)
        return;
    bool is_complete = operator_maker(aggregation.window) == PRIMITIVE_COMPLETE;
    if ((is_complete ? !site_times_are_unread(site) : !gathered.keeps_times) ||
        gathered_reveals_device(&gathered, reads_of(site.rewriter->reads, site.graph, aggregation.input.vertex)))
        return;
    if (!is_complete)
        aggregation_settle(&aggregation, true);
    const Operator *parts = aggregation_parts(&aggregation, gathered_on_device(&gathered));
    gathered.keeps_times = !is_complete;
    vector_push(site.rewriter->program->context->arena, replacements,
                aggregation_finish(&aggregation, gathered_remake(&gathered, parts, NULL, NULL)));
}

#define FLEET_SKETCH                                                                                                   \
    "streamWindowAggregate complete f (streamMap snd (streamGather s))\n"                                              \
    "    ==> streamWindowAggregate complete finish\n"                                                                  \
    "          (streamMap snd (streamGather (streamWindowAggregate complete part s)))"

const BuiltinRule fleet_partials_rule = {
    .name = "fleetPartials",
    .doc = "As `partialAggregates` and `keyedPartials`, on each device. The window must be `complete`, or go by times\n"
           "that the devices gave, since a part would not arrive in the same window as its values.",
    .sketch = FLEET_SKETCH,
    .samples = "gatheredAggregates",
    .restructures = true,
    .apply = aggregate_gathered,
};

const BuiltinRule fleet_float_partials_rule = {
    .name = "fleetFloatPartials",
    .rule_class = RULE_REGROUP,
    .doc = "As `partialFloatAggregates`, on each device.",
    .sketch = FLEET_SKETCH,
    .samples = "gatheredFloatAggregates",
    .is_checked_roughly = true,
    .restructures = true,
    .apply = aggregate_gathered,
};
