/* Regroups a merge to match the network, so that a node in the middle can combine the streams that pass through it. */
#include "compiler/rewrite/builtin.h"
#include "compiler/rewrite/rules/aggregation.h"

/* For each junction, whether all of a stream's sources can pass it. */
static const bool *junctions_of(Rewriter *rewriter, const Operator *stream)
{
    bool *passes = table_get_pointer(&rewriter->junctions_passed, stream);
    if (passes)
        return passes;
    Junctions junctions = rewriter->junctions;
    passes = arena_array(rewriter->program->context->arena, bool, junctions.count);
    for (size_t junction = 0; junction < junctions.count; junction++)
        passes[junction] = stream->inputs.count > 0 || junctions.can_pass(junctions.data, stream, junction);
    vector_each (input, stream->inputs) {
        const bool *others = junctions_of(rewriter, *input);
        for (size_t junction = 0; junction < junctions.count; junction++)
            passes[junction] &= others[junction];
    }
    table_put_pointer(rewriter->program->context->arena, &rewriter->junctions_passed, stream, passes);
    return passes;
}

typedef struct {
    Rewriter *rewriter;
    const Operator *merge;
    bool keeps_order; /* Only neighbours may be grouped, since the order of the inputs settles ties. */
    const bool **passes;
    size_t *group_of; /* For each input, one more than the first input of its group; or 0. */
} Grouping;

/* Some inputs: those from `first` to `last` that can pass the junction and have no group yet. */
typedef struct {
    size_t junction, first, last, count;
} Group;

static bool can_join(const Grouping *grouping, size_t input, size_t junction)
{
    return grouping->passes[input][junction] && !grouping->group_of[input];
}

static Group largest_at(const Grouping *grouping, size_t junction)
{
    Group largest = {0}, group = {0};
    for (size_t input = 0; input < grouping->merge->inputs.count; input++) {
        if (can_join(grouping, input, junction))
            group = (Group){junction, group.count ? group.first : input, input, group.count + 1};
        else if (grouping->keeps_order)
            group.count = 0;
        largest = group.count > largest.count ? group : largest;
    }
    return largest;
}

/* The largest groups are nearest to the merge. Those within them are made when the rule is applied again. */
static bool add_group(const Grouping *grouping)
{
    Group best = {.count = 1};
    for (size_t junction = 0; junction < grouping->rewriter->junctions.count; junction++) {
        Group group = largest_at(grouping, junction);
        best = group.count > best.count && group.count < grouping->merge->inputs.count ? group : best;
    }
    for (size_t input = best.first; best.count > 1 && input <= best.last; input++)
        if (can_join(grouping, input, best.junction))
            grouping->group_of[input] = best.first + 1;
    return best.count > 1;
}

static const Operator *merge_of_group(const Grouping *grouping, size_t first)
{
    Operator merge = *grouping->merge;
    merge.inputs = (OperatorList){0};
    for (size_t input = first; input < grouping->merge->inputs.count; input++)
        if (grouping->group_of[input] == first + 1)
            vector_push(grouping->rewriter->program->context->arena, &merge.inputs,
                        grouping->merge->inputs.items[input]);
    return rewriter_make(grouping->rewriter, merge);
}

/* NULL if the network suggests no groups. */
static const Operator *regroup(Rewriter *rewriter, const Operator *merge, bool keeps_order)
{
    Arena *arena = rewriter->program->context->arena;
    size_t count = merge->inputs.count;
    if (merge->kind != OPERATOR_MERGE || count < 3 || !rewriter->junctions.count)
        return NULL;
    rewriter->has_passed_over = true;
    Grouping grouping = {rewriter, merge, keeps_order, arena_array(arena, const bool *, count),
                         arena_array(arena, size_t, count)};
    for (size_t input = 0; input < count; input++)
        grouping.passes[input] = junctions_of(rewriter, merge->inputs.items[input]);
    while (add_group(&grouping))
        continue;
    Operator outer = *merge;
    outer.inputs = (OperatorList){0};
    for (size_t input = 0; input < count; input++)
        if (!grouping.group_of[input])
            vector_push(arena, &outer.inputs, merge->inputs.items[input]);
        else if (grouping.group_of[input] == input + 1)
            vector_push(arena, &outer.inputs, merge_of_group(&grouping, input));
    return outer.inputs.count < count ? rewriter_make(rewriter, outer) : NULL;
}

static void regroup_neighbours(Site site, OperatorList *replacements)
{
    const Operator *merge = site_is_free(site) ? regroup(site.rewriter, site_operator(site), true) : NULL;
    if (merge)
        vector_push(site.rewriter->program->context->arena, replacements, merge);
}

#define REGROUPED "streamMerge [streamMerge [a, c], streamMerge [b, d]]"

const BuiltinRule regroup_merge_rule = {
    .name = "regroupMerge",
    .doc = "`mergeFuse` the other way. The inputs that are grouped are neighbours whose sources reach the same node.",
    .sketch = "streamMerge [a, b, c, d] ==> streamMerge [streamMerge [a, b], streamMerge [c, d]]",
    .samples = "wideMerges",
    .restructures = true,
    .apply = regroup_neighbours,
};

static void regroup_aggregated(Site site, OperatorList *replacements)
{
    Aggregation aggregation = aggregation_at(site);
    if (!aggregation.window || !site_is_private(aggregation.input) ||
        !site_operator(aggregation.input)->facts.is_monotone ||
        operator_maker(aggregation.window) == PRIMITIVE_COMPLETE)
        return;
    bool has_floats = aggregation.halving.adds_floats || aggregation.halving.may_tie;
    if ((has_floats ? RULE_REGROUP : RULE_EXACT) != site.rewriter->rule_class)
        return;
    const Operator *merge = regroup(site.rewriter, site_operator(aggregation.input), false);
    if (merge)
        vector_push(site.rewriter->program->context->arena, replacements, aggregation_moved(&aggregation, merge));
}

#define AGGREGATED_SKETCH                                                                                              \
    "streamWindowAggregate w f (streamMerge [a, b, c, d])\n    ==> streamWindowAggregate w f (" REGROUPED ")"

const BuiltinRule regroup_aggregated_rule = {
    .name = "regroupAggregated",
    .doc = "A function that can be taken in parts, and has no Floats, does not depend on the order of its window. So\n"
           "any inputs may be grouped, and not only neighbours.",
    .sketch = AGGREGATED_SKETCH,
    .samples = "wideMerges",
    .restructures = true,
    .apply = regroup_aggregated,
};

const BuiltinRule regroup_floats_rule = {
    .name = "regroupFloats",
    .rule_class = RULE_REGROUP,
    .doc = "The same with Floats, which are then added in another order.",
    .sketch = AGGREGATED_SKETCH,
    .samples = "wideFloatMerges",
    .is_checked_roughly = true,
    .restructures = true,
    .apply = regroup_aggregated,
};
