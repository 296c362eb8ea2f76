#include "compiler/lsp/whereabouts.h"

#include "compiler/catalog/quantity.h"
#include "compiler/plan/explain.h"

/* One place may make many operators: a function that wires streams can be used many times. */
enum { LABELLED_LIMIT = 3, DETAILED_LIMIT = 20 };

typedef struct {
    Span span;
    StringList labels, details;
    const Operator *latest; /* So that one with several tags counts once. */
} Site;

typedef struct {
    Program *program;
    Arena *arena;
    Table sites; /* By span. */
} Survey;

/* An operator of the plan. */
typedef struct {
    const Operator *op;
    const char *node;
    const Load *load;
    double copies; /* How many keys it runs for. */
} Placed;

static void credit(Survey *survey, const Origin *origin, const Placed *placed)
{
    Arena *arena = survey->arena;
    Site *site = origin ? table_get(&survey->sites, &origin->span, sizeof(Span)) : NULL;
    if (!site || site->latest == placed->op)
        return;
    site->latest = placed->op;
    const Load *load = placed->load;
    const char *in = quantity_show(arena, QUANTITY_RATE, placed->copies * load->rate_in);
    const char *out = quantity_show(arena, QUANTITY_RATE, placed->copies * load->out.rate);
    strings_add_once(arena, &site->labels, arena_format(arena, "%s %s", placed->node, out));
    const char *guesses = strings_join(arena, guess_names(arena, load->guesses), ", ");
    vector_push(arena, &site->details,
                arena_format(arena, "%s on %s: %s in, %s out, %s each%s%s", operator_name(survey->program, placed->op),
                             placed->node, in, out, quantity_show(arena, QUANTITY_SIZE, load->event_bytes),
                             *guesses ? "; guessed: " : "", guesses));
}

/* Where rules have fused or moved operators, the tags on their functions say which they were. */
static void credit_tags(Survey *survey, const Expr *term, const Placed *placed)
{
    if (term->kind == EXPR_TAG)
        credit(survey, term->tag.origin, placed);
    for (size_t i = 0; i < expr_child_count(term); i++)
        credit_tags(survey, expr_child(term, i), placed);
}

static void survey_operator(Survey *survey, Placed placed)
{
    credit(survey, placed.op->origin, &placed);
    vector_each (argument, placed.op->arguments)
        credit_tags(survey, *argument, &placed);
    for (size_t i = 0; placed.op->inner && i < placed.op->inner->vertices.count; i++)
        survey_operator(survey, (Placed){placed.op->inner->vertices.items[i].op, placed.node, placed.load->inner[i],
                                         placed.copies * placed.load->keys});
}

static const char *join_some(Arena *arena, StringList strings, size_t limit, const char *separator)
{
    size_t rest = strings.count > limit ? strings.count - limit : 0;
    strings.count -= rest;
    const char *joined = strings_join(arena, strings, separator);
    return rest ? arena_format(arena, "%s%sand %zu more", joined, separator, rest) : joined;
}

static Whereabouts describe(Arena *arena, const Site *site)
{
    if (!site->labels.count)
        return (Whereabouts){site->span, "rewritten", "Rules have replaced it; `sio plan` shows the result."};
    return (Whereabouts){site->span, join_some(arena, site->labels, LABELLED_LIMIT, ", "),
                         join_some(arena, site->details, DETAILED_LIMIT, "\n")};
}

WhereaboutsList whereabouts_find(Planner *planner)
{
    Program *program = planner->program;
    Arena *arena = planner->arena;
    WhereaboutsList list = {0};
    PlanStatus status = plan_search(planner);
    if (status != PLAN_OK && status != PLAN_NOT_VIABLE)
        return list;
    const ResolvedPlan *resolved = resolved_plan_make(program, planner->model, planner_choice(planner));
    if (status == PLAN_NOT_VIABLE)
        report_warning(program->context, (Span){0}, "there is no viable plan: at best, %s",
                       breaches_describe(arena, resolved))
            ->hint = "`sio plan` says which changes would do";

    Survey survey = {program, arena, .sites = {0}};
    VECTOR(Site *) sites = {0};
    OperatorList written = graph_operators(program, planner->written);
    vector_each (op, written) {
        Span span = (*op)->origin->span;
        if (table_get(&survey.sites, &span, sizeof span))
            continue;
        vector_push(arena, &sites, arena_copy(arena, &(Site){.span = span}, sizeof(Site)));
        table_put(arena, &survey.sites, &span, sizeof span, vector_last(sites));
    }
    for (size_t i = 0; i < resolved->graph->vertices.count; i++) {
        const Operator *op = resolved->graph->vertices.items[i].op;
        const char *node = resolved->nodes.items[resolved->node_of[i]].name;
        survey_operator(&survey, (Placed){op, node, model_load(planner->model, op), 1});
    }
    vector_each (site, sites)
        vector_push(arena, &list, describe(arena, *site));
    return list;
}
