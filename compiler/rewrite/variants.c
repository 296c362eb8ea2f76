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
    return rule_class == RULE_EXACT || (options.allowed & 1U << rule_class);
}

/* Two vertices are twins if they and everything upstream of them have the same kinds. So no twin is upstream of
 * another. */
static IndexList *find_twins(Arena *arena, const Graph *graph)
{
    IndexList *twins = arena_array(arena, IndexList, graph->vertices.count);
    const IndexList **of_vertex = arena_array(arena, const IndexList *, graph->vertices.count);
    VECTOR(uintptr_t) shape = {0};
    Table by_shape = {0};
    for (size_t v = 0; v < graph->vertices.count; v++) {
        const Vertex *vertex = &graph->vertices.items[v];
        shape.count = 0;
        vector_push(arena, &shape, vertex->op->kind);
        vector_each (input, vertex->inputs)
            vector_push(arena, &shape, (uintptr_t)of_vertex[*input]);
        IndexList *list = table_get(&by_shape, shape.items, shape.count * sizeof *shape.items);
        if (!list)
            table_put(arena, &by_shape, shape.items, shape.count * sizeof *shape.items, list = &twins[v]);
        vector_push(arena, list, v);
        of_vertex[v] = list;
    }
    return twins; /* The first of each set lists them all, and the others' lists are empty. */
}

/* A rule applied to all twins at once is one step, or no depth would do for a pipeline on each of many sensors. */
static void apply_to_all(Search *search, Variant parent, RewriteRule *rule, IndexList vertices)
{
    Rewriter *rewriter = search->rewriter;
    rewriter->made = (OperatorList){0};
    OperatorList *found = NULL;
    size_t most = 0;
    for (size_t i = 0; i < vertices.count; i++) {
        OperatorList replacements = {0};
        rewriter_apply((Site){rewriter, parent.graph, vertices.items[i]}, rule, &replacements);
        if (!replacements.count)
            continue;
        found = found ? found : arena_array(search->arena, OperatorList, vertices.count);
        found[i] = replacements;
        most = replacements.count > most ? replacements.count : most;
    }
    for (size_t way = 0; way < most && !search->is_full; way++) {
        const Operator **changed = arena_array(search->arena, const Operator *, parent.graph->vertices.count);
        for (size_t i = 0; i < vertices.count; i++)
            changed[vertices.items[i]] = way < found[i].count ? found[i].items[way] : NULL;
        add_variant(search, parent, rule->rule, rewriter_splice_all(rewriter, parent.graph, changed));
    }
}

static void try_rules(Search *search, Variant parent, IndexList vertices)
{
    vector_each (rule, search->rewriter->rules)
        if (!search->is_full && is_allowed(search->options, rule->rule->rule_class))
            apply_to_all(search, parent, rule, vertices);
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

static void expand_lead(Search *search, const Lead *lead, bool only_follow_up)
{
    Variant parent = search->found.variants.items[lead->variant];
    const Vertex *vertices = parent.graph->vertices.items;
    size_t count = parent.graph->vertices.count;
    const IndexList *twins = find_twins(search->arena, parent.graph);
    for (size_t v = 0; v < count; v++)
        if (twins[v].count > 1 && (!only_follow_up || follows_up(lead, vertices[v].op)))
            try_rules(search, parent, twins[v]);
    for (size_t v = 0; v < count; v++)
        if (!only_follow_up || follows_up(lead, vertices[v].op))
            try_rules(search, parent, (IndexList){&v, 1, 1});
}

static void expand(Search *search, LeadList leads, size_t limit, bool only_follow_up)
{
    search->limit = limit;
    search->is_full = false;
    for (size_t i = 0; i < leads.count && !search->is_full; i++)
        expand_lead(search, &leads.items[i], only_follow_up);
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
