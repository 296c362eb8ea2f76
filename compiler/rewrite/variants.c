/* A breadth-first search, one level for each rule applied. While the budget allows, it finds every variant.
 *
 * When it does not, each level leaves some for those below it. A level then starts from the variants with the best
 * scores, and first follows up their last rewrite, since moving an operator far takes several rules at one place. */
#include "compiler/rewrite/variants.h"

#include <stdlib.h>

#include "compiler/rewrite/rewriter.h"

/* The default budget. Costing a variant takes longer the more vertices it has. */
enum { MOST_VARIANTS = 1000, FEWEST_VARIANTS = 50, MOST_VERTICES = 60000 };

typedef struct {
    size_t variant;
    OperatorList made; /* By its last rule. */
    double score;
} Lead;

typedef VECTOR(Lead) LeadList;

typedef struct {
    Arena *arena;
    Rewriter *rewriter;
    RewriteOptions options;
    Variants found;
    Table seen;    /* The sinks of each variant. */
    LeadList next; /* The level being made. */
    size_t limit;  /* On the variants found, for now. */
    bool is_full;  /* One has been turned away by that limit. */
} Search;

static void add_variant(Search *search, Variant parent, const Rule *rule, OperatorList sinks)
{
    size_t size = sinks.count * sizeof *sinks.items;
    if (table_get(&search->seen, sinks.items, size))
        return;
    search->is_full = search->found.variants.count >= search->limit;
    if (search->is_full)
        return;
    Variant variant = {.graph = graph_from_sinks(search->rewriter->program, sinks)};
    vector_each (earlier, parent.rules)
        vector_push(search->arena, &variant.rules, *earlier);
    vector_push(search->arena, &variant.rules, rule);
    table_put(search->arena, &search->seen, sinks.items, size, variant.graph);
    vector_push(search->arena, &search->next, (Lead){search->found.variants.count, search->rewriter->made, 0});
    vector_push(search->arena, &search->found.variants, variant);
}

static bool is_allowed(RewriteOptions options, RuleClass rule_class)
{
    return rule_class == RULE_EXACT || (rule_class == RULE_REORDER ? options.allow_reorder : options.allow_reshape);
}

static void try_rules(Search *search, Variant parent, size_t vertex)
{
    Site site = {search->rewriter, parent.graph, vertex};
    vector_each (rule, search->rewriter->rules) {
        if (search->is_full || !is_allowed(search->options, rule->rule->rule_class))
            continue;
        OperatorList replacements = search->rewriter->made = (OperatorList){0};
        rewriter_apply(site, rule, &replacements);
        for (size_t i = 0; i < replacements.count && !search->is_full; i++)
            add_variant(search, parent, rule->rule, rewriter_splice(site, replacements.items[i]));
    }
}

static bool follows_up(const Lead *lead, const Operator *op)
{
    vector_each (made, lead->made) {
        if (*made == op)
            return true;
        vector_each (input, op->inputs)
            if (*made == *input)
                return true;
    }
    return false;
}

static void expand(Search *search, LeadList leads, size_t limit, bool only_follow_up)
{
    search->limit = limit;
    search->is_full = false;
    vector_each (lead, leads) {
        Variant parent = search->found.variants.items[lead->variant];
        for (size_t v = 0; v < parent.graph->vertices.count && !search->is_full; v++)
            if (!only_follow_up || follows_up(lead, parent.graph->vertices.items[v].op))
                try_rules(search, parent, v);
    }
}

static int compare_leads(const void *first, const void *second)
{
    const Lead *a = first, *b = second;
    if (a->score != b->score)
        return a->score < b->score ? -1 : 1;
    return a->variant < b->variant ? -1 : a->variant > b->variant;
}

static void sort_by_score(const Search *search, LeadList leads)
{
    if (!search->options.score)
        return;
    vector_each (lead, leads)
        lead->score =
            search->options.score(search->options.score_data, search->found.variants.items[lead->variant].graph);
    qsort(leads.items, leads.count, sizeof *leads.items, compare_leads);
}

/* Makes the next level, of at most `room` variants. The level before had `growth` for each that it started from. */
static void add_level(Search *search, size_t room, size_t growth)
{
    LeadList leads = search->next;
    size_t count = search->found.variants.count;
    search->next = (LeadList){0};
    if (leads.count > 1 && leads.count * growth > room) {
        sort_by_score(search, leads);
        expand(search, leads, count + room / 3, true);
    }
    expand(search, leads, count + room, false);
    search->found.hit_budget |= search->is_full;
}

static size_t default_budget(const Graph *graph)
{
    size_t budget = MOST_VERTICES / (graph->vertices.count + 1);
    return budget > MOST_VARIANTS ? MOST_VARIANTS : budget < FEWEST_VARIANTS ? FEWEST_VARIANTS : budget;
}

Variants rewrite_variants(Program *program, const Graph *graph, RewriteOptions options)
{
    Search search = {.arena = program->context->arena, .rewriter = rewriter_create(program), .options = options};
    identity_admit(&search.rewriter->identities, graph);
    table_put(search.arena, &search.seen, graph->sinks.items, graph->sinks.count * sizeof *graph->sinks.items, graph);
    vector_push(search.arena, &search.found.variants, (Variant){.graph = graph});
    vector_push(search.arena, &search.next, (Lead){0});

    size_t budget = options.budget ? options.budget : default_budget(graph), growth = 0;
    for (size_t depth = 0; depth < options.depth && search.next.count; depth++) {
        size_t left = budget - search.found.variants.count, parents = search.next.count;
        add_level(&search, depth + 1 == options.depth ? left : (left + 1) / 2, growth);
        growth = search.next.count / parents + 1;
    }
    return search.found;
}
