/* A breadth-first search, one level for each rule applied. While the budget allows, it finds every variant.
 *
 * When it does not, each level leaves some for those below it. A level then starts from the variants with the best
 * scores, and first follows up their last rewrite, since moving an operator far takes several rules at one place.
 *
 * The search runs twice. The first starts from the program as written, and keeps its shape. The second also starts from
 * the forms that pushdown reaches, and adds the rules that restructure. So those cannot crowd out a plain variant. */
#include "compiler/rewrite/variants.h"

#include <stdlib.h>

#include "compiler/rewrite/pushdown.h"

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
    Table seen;        /* The sinks of each variant. */
    LeadList next;     /* The level being made. */
    size_t limit;      /* On the variants found, for now. */
    bool restructures; /* The rules that do so are tried too. */
    bool is_full;      /* One has been turned away by that limit. */
} Search;

Variant variant_extend(Arena *arena, Variant parent, const Rule *rule, const Graph *graph)
{
    Variant variant = {.graph = graph};
    vector_each (earlier, parent.rules)
        vector_push(arena, &variant.rules, *earlier);
    if (rule)
        vector_push(arena, &variant.rules, rule);
    return variant;
}

bool variant_uses(const Variant *variant, const Rule *rule)
{
    vector_each (used, variant->rules)
        if (*used == rule)
            return true;
    return false;
}

static bool is_seen(const Search *search, OperatorList sinks)
{
    return table_get(&search->seen, sinks.items, sinks.count * sizeof *sinks.items);
}

static void add_lead(Search *search, Variant variant)
{
    OperatorList sinks = variant.graph->sinks;
    table_put(search->arena, &search->seen, sinks.items, sinks.count * sizeof *sinks.items, variant.graph);
    vector_push(search->arena, &search->next, (Lead){search->found.variants.count, search->rewriter->made, 0});
    vector_push(search->arena, &search->found.variants, variant);
}

static void add_variant(Search *search, Variant parent, const Rule *rule, OperatorList sinks)
{
    if (is_seen(search, sinks))
        return;
    search->is_full = search->found.variants.count >= search->limit;
    if (!search->is_full)
        add_lead(search,
                 variant_extend(search->arena, parent, rule, graph_from_sinks(search->rewriter->program, sinks)));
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
        if (!search->is_full && !rule->is_barred &&
            (search->restructures || !rule->builtin || !rule->builtin->restructures))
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

static size_t budget_for(const Search *search, const Graph *graph)
{
    if (search->options.budget)
        return search->options.budget;
    size_t budget = MOST_VERTICES / (graph->vertices.count + 1);
    return budget > MOST_VARIANTS ? MOST_VARIANTS : budget < FEWEST_VARIANTS ? FEWEST_VARIANTS : budget;
}

/* From the leads in hand, with a budget of its own. */
static void search_levels(Search *search, size_t budget)
{
    size_t end = search->found.variants.count + budget - 1, growth = 0;
    for (size_t depth = 0; depth < search->options.depth && search->next.count; depth++) {
        size_t left = end - search->found.variants.count, parents = search->next.count;
        add_level(search, depth + 1 == search->options.depth ? left : (left + 1) / 2, growth);
        growth = search->next.count / parents + 1;
    }
    if (search->found.hit_budget || search->found.hit_depth)
        return;
    expand(search, search->next, search->found.variants.count, false); /* There is no room, so it only looks. */
    search->found.hit_depth = search->is_full;
}

static void restructure(Search *search, const Graph *graph)
{
    Variants *found = &search->found;
    search->next = (LeadList){0};
    for (size_t variant = 0; variant < (variants_are_all(found) ? found->variants.count : 1); variant++)
        vector_push(search->arena, &search->next, (Lead){.variant = variant});
    size_t budget = budget_for(search, graph);
    VariantList seeds = search->options.depth ? pushdown_variants(search->rewriter, graph) : (VariantList){0};
    search->rewriter->made = (OperatorList){0};
    vector_each (seed, seeds) {
        if (!is_seen(search, seed->graph->sinks))
            add_lead(search, *seed);
        budget = budget_for(search, seed->graph) < budget ? budget_for(search, seed->graph) : budget;
    }
    search->restructures = true;
    search_levels(search, budget);
}

/* A counting sort, so that those with as many rules stay in the order in which they were found. */
static VariantList by_count_of_rules(Arena *arena, VariantList variants)
{
    VariantList sorted = {0};
    for (size_t count = 0; sorted.count < variants.count; count++)
        vector_each (variant, variants)
            if (variant->rules.count == count)
                vector_push(arena, &sorted, *variant);
    return sorted;
}

Variants rewrite_variants(Program *program, const Graph *graph, RewriteOptions options)
{
    Search search = {.arena = program->context->arena, .rewriter = rewriter_create(program), .options = options};
    search.rewriter->junctions = options.junctions;
    rewriter_restrict(search.rewriter, options.allowed, options.only);
    identity_admit(&search.rewriter->identities, graph);
    add_lead(&search, (Variant){.graph = graph});
    search_levels(&search, budget_for(&search, graph));
    restructure(&search, graph);
    search.found.has_passed_over = search.rewriter->has_passed_over;
    search.found.variants = by_count_of_rules(search.arena, search.found.variants);
    return search.found;
}
