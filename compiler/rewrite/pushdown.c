/* Work that has been copied to each input of a merge can still be placed beside the merge, so the form in which all of
 * a chain has been pushed stands for those in which part of it has. That does not hold for a device, which must run
 * what it is given, nor for partial aggregates, keys and groups, which add operators. So forms are kept before each of
 * those, and the planner chooses. */
#include "compiler/rewrite/pushdown.h"

#include "runtime/core/text.h"
#include "runtime/upgrade/identity.h"

/* Sets of rules. Within a set, the earlier ones go first. */
#define SHARING "shareStream "
#define TO_DEVICES "pipelineToDevice filterToDevice mapToDevice fleetPartials fleetFloatPartials "
#define STATELESS                                                                                                      \
    "mergeMap mergeFilterOrdered mergeMapMaybeOrdered mergeExpandOrdered mergeFilter mergeMapMaybe mergeExpand "       \
    "keyFilter joinFilter "
#define GROUPS "regroupAggregated regroupFloats regroupMerge "
#define PARTIALS "partialAggregates partialFloatExtremes partialFloatAggregates keyedPartials keyedFloatPartials "
#define HEADS "headOutOfKey "

/* Each rule moves work upstream or removes it, so this is only a guard. */
enum { MOST_PASSES = 2000 };

typedef struct {
    Rewriter *rewriter;
    Arena *arena;
    VariantList found;
} Pusher;

/* Where a link is likely. */
static bool is_crossing(Site site)
{
    return site_operator(site)->kind == OPERATOR_MERGE || site_operator(site)->kind == OPERATOR_GATHER;
}

/* Applies a rule wherever it can be at once: at no vertex that is upstream of another. Gives whether it did. */
static bool apply_everywhere(const Pusher *pusher, Variant *variant, RewriteRule *rule, bool (*is_wanted)(Site site))
{
    const Graph *graph = variant->graph;
    const Operator **changed = NULL;
    bool *is_upstream = NULL;
    for (size_t v = graph->vertices.count; v-- > 0;) {
        Site site = {pusher->rewriter, graph, v};
        OperatorList replacements = {0};
        if (!(changed && is_upstream[v]) && (!is_wanted || is_wanted(site)))
            rewriter_apply(site, rule, &replacements);
        if (replacements.count > 0 && !changed) {
            changed = arena_array(pusher->arena, const Operator *, graph->vertices.count);
            is_upstream = arena_array(pusher->arena, bool, graph->vertices.count);
        }
        if (replacements.count > 0)
            changed[v] = replacements.items[0];
        for (size_t i = 0; changed && (changed[v] || is_upstream[v]) && i < graph->vertices.items[v].inputs.count; i++)
            is_upstream[graph->vertices.items[v].inputs.items[i]] = true;
    }
    if (!changed)
        return false;
    OperatorList sinks = rewriter_splice_all(pusher->rewriter, graph, changed);
    *variant = variant_extend(pusher->arena, *variant, variant_uses(variant, rule->rule) ? NULL : rule->rule,
                              graph_from_sinks(pusher->rewriter->program, sinks));
    return true;
}

/* Applies the first rule of the set that applies anywhere, and gives its name; or NULL. */
static const char *apply_first(const Pusher *pusher, Variant *variant, const char *names, bool (*is_wanted)(Site site))
{
    while (*names) {
        RewriteRule *rule = rewriter_library_rule(pusher->rewriter, sio_set_take(&names));
        if (!rule->is_barred && apply_everywhere(pusher, variant, rule, is_wanted))
            return rule->rule->name;
    }
    return NULL;
}

static void keep(Pusher *pusher, Variant variant)
{
    vector_push(pusher->arena, &pusher->found, variant);
    if (apply_first(pusher, &variant, "dropFields ", is_crossing))
        vector_push(pusher->arena, &pusher->found, variant);
}

static Variant push(Pusher *pusher, Variant variant, const char *names)
{
    const Graph *kept = variant.graph;
    for (size_t pass = 0; pass < MOST_PASSES; pass++) {
        const char *name = apply_first(pusher, &variant, names, NULL);
        if (!name)
            break;
        if (sio_text_among(sio_text_of(name), TO_DEVICES) >= 0) {
            keep(pusher, variant);
            kept = variant.graph;
        }
    }
    if (variant.graph != kept)
        keep(pusher, variant);
    return variant;
}

static void push_all(Pusher *pusher, Variant variant)
{
    Variant stateless = push(pusher, variant, TO_DEVICES STATELESS);
    push(pusher, stateless, TO_DEVICES STATELESS HEADS);
    push(pusher, push(pusher, stateless, TO_DEVICES STATELESS PARTIALS), TO_DEVICES STATELESS PARTIALS HEADS);
    push(pusher, push(pusher, stateless, TO_DEVICES STATELESS GROUPS PARTIALS),
         TO_DEVICES STATELESS GROUPS PARTIALS HEADS);
}

static bool has_fan_out(const Graph *graph)
{
    vector_each (vertex, graph->vertices)
        if (vertex->consumers.count > 1 && vertex->op->inputs.count > 0)
            return true;
    return false;
}

VariantList pushdown_variants(Rewriter *rewriter, const Graph *graph)
{
    Pusher pusher = {rewriter, rewriter->program->context->arena, {0}};
    Variant shared = push(&pusher, (Variant){.graph = graph}, SHARING);
    push_all(&pusher, shared);
    rewriter->may_copy = true;
    if (has_fan_out(shared.graph))
        push_all(&pusher, shared);
    rewriter->may_copy = false;
    return pusher.found;
}
