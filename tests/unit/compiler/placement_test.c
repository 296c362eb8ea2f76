/* Generates graphs and catalogs. The search must agree with the exhaustive one, and exact rules must keep the rates. */
#include <string.h>

#include "compiler/base/text.h"
#include "compiler/graph/elaborate.h"
#include "compiler/plan/planner.h"
#include "compiler/rewrite/show.h"
#include "tests/unit/unit.h"

enum { PROGRAMS = 10, CASES = 100, RATE_CASES = 12, SMALL = 3, LONG = 7, LARGEST_GRAPH = 9 };

typedef struct {
    Context *context;
    uint64_t state;
    Text text;
    size_t names;
} Generator;

static size_t below(Generator *generator, size_t limit)
{
    generator->state = generator->state * 6364136223846793005U + 1442695040888963407U;
    return (size_t)(generator->state >> 33) % limit;
}

#define ONE_OF(generator, ...)                                                                                         \
    ((const char *[]){__VA_ARGS__})[below(generator, COUNT_OF(((const char *[]){__VA_ARGS__})))]

/* Each takes Ints and gives Ints. A `@` is another stream. */
static const char *const stages[] = {
    "streamFilter odd",
    "streamFilter (\\n -> small n && n > 0)",
    "streamFilter (\\n -> n /= 3 && both n)",
    "streamFilterAcc (\\_ n -> n) 0 (/=)",
    "streamMap ((* 3) >>> (+ 1))",
    "streamMap (\\_ -> 7)",
    "streamMapMaybe (\\n -> if even n then Just n else Nothing)",
    "streamScan (+) 0",
    "streamWindow (chop 4) |> streamMap sum",
    "streamWindow (tumbling 1s) |> streamMap length",
    "streamWindow (tumbling 50ms) |> streamExpand",
    "streamWindow (tumbling 2s) |> streamFilter (\\xs -> length xs > 2) |> streamExpand",
    "streamWindow (sliding 3) |> streamMap (filter small) |> streamExpand",
    "streamWindow (chopTime 1s) |> streamMap (take 2) |> streamExpand",
    "streamWindow (hopping 2s 500ms) |> streamMap sum",
    "streamWindowSpan (session 10ms) |> streamMap .values |> streamExpand",
    "streamByKey odd (streamScan (+) 0) |> streamFilter (\\(k, _) -> k) |> streamMap snd",
    "streamByKey abs (streamFilter odd >>> streamWindow (tumbling 1s) >>> streamMap sum) |> streamMap snd",
    "streamMap (\\n -> [n, n + 1]) |> streamExpand",
    "streamMap (+) |> streamMap (\\f -> f 1)",
    "(\\s -> streamMerge [s, @])",
    "(\\s -> streamMerge [streamMap negate s, s])",
    "(\\s -> streamMap fst (streamJoin s (@)))",
};

static void write_stream(Generator *generator, size_t length)
{
    text_format(&generator->text, "source \"s%zu\"", generator->names++);
    for (; length > 0; length--) {
        text_append(&generator->text, " |> ");
        for (const char *next = stages[below(generator, COUNT_OF(stages))]; *next; next++) {
            if (*next == '@')
                write_stream(generator, below(generator, 2));
            else
                text_append_bytes(&generator->text, next, 1);
        }
    }
}

/* One program holds many cases, each of which is one or two of its sinks. */
static const Graph *make_program(Generator *generator, size_t cases, size_t length, Program **program)
{
    generator->text = (Text){.arena = generator->context->arena};
    text_append(&generator->text, "source name = (streamSource name :: Stream Int) |> streamTimed Time.fromMillis\n"
                                  "small n = n < 8\nboth n = small n && mod n 3 == 0\n");
    for (size_t index = 0; index < cases; index++) {
        text_format(&generator->text, "stream%zu = ", index);
        write_stream(generator, 1 + below(generator, length));
        text_format(&generator->text, "\nfirst%zu = streamSink stream%zu\n", index, index);
        text_format(&generator->text, "second%zu = streamSink (streamMap abs stream%zu)\n", index, index);
    }
    const Source *source =
        source_from_text(generator->context->arena, "p.sio", text_string(&generator->text), generator->text.size);
    *program = program_load(generator->context, source);
    ck_assert_ptr_nonnull(*program);
    const Graph *graph = elaborate_program(*program);
    ck_assert_ptr_nonnull(graph);
    return graph;
}

static void write_machines(Generator *generator, Text *text, size_t kinds)
{
    text_append(text, "nodes:\n");
    for (size_t kind = 0; kind < kinds; kind++)
        text_format(text, "  %c: { speed: %s, cost: %zu, power: %zu W, energy_per_byte: %zu uJ%s }\n",
                    (int)('a' + kind), ONE_OF(generator, "0.2", "1", "3"), below(generator, 4), below(generator, 5),
                    below(generator, 50), ONE_OF(generator, "", "", ", count: 2", ", memory: 400 kB"));
    if (below(generator, 2) == 0)
        return;
    text_append(text, "links:\n");
    for (size_t from = 0; from < kinds; from++)
        for (size_t to = 0; to < kinds; to++)
            if (to == from + 1 || (to != from && below(generator, 3) == 0))
                text_format(text, "  - { from: %c, to: %c, latency: %zums%s }\n", (int)('a' + from), (int)('a' + to),
                            below(generator, 30), ONE_OF(generator, "", ", bandwidth: 1 kB/s", ", batch: 50ms"));
}

static void write_estimates(Generator *generator, Text *text, const Graph *graph)
{
    text_append(text, "operators:\n");
    vector_each (vertex, graph->vertices) {
        const Operator *op = vertex->op;
        if (op->kind == OPERATOR_SOURCE || op->kind == OPERATOR_SINK || below(generator, 3) == 0)
            continue;
        bool is_test = op->kind == OPERATOR_FILTER || op->kind == OPERATOR_FILTER_ACC || op->kind == OPERATOR_MAP_MAYBE;
        text_format(text, "  \"%s\": { service: %zuus%s }\n", op->origin->name, below(generator, 5000),
                    is_test ? ONE_OF(generator, "", ", selectivity: 0.1", ", selectivity: 0.8") : "");
    }
}

static const Catalog *make_catalog(Generator *generator, const Graph *graph, size_t kinds)
{
    Text *text = &generator->text;
    *text = (Text){.arena = generator->context->arena};
    text_format(text, "require: { max_utilisation: 80%%, minimise: %s%s%s }\n",
                objective_names[below(generator, OBJECTIVE_COUNT)], ONE_OF(generator, "", ", max_bandwidth: 2 kB/s"),
                ONE_OF(generator, "", "", ", max_latency: 80ms"));
    if (kinds > 0)
        write_machines(generator, text, kinds);
    for (OperatorKind kind = OPERATOR_SOURCE; kind <= OPERATOR_SINK; kind++) {
        text_format(text, "%ss:\n", operator_kind_name(kind));
        vector_each (vertex, graph->vertices) {
            if (vertex->op->kind != kind)
                continue;
            text_format(text, "  %s:\n", vertex->op->endpoint);
            if (kind == OPERATOR_SOURCE)
                text_format(text, "    rate: %s/s\n", ONE_OF(generator, "0.5", "3", "40", "100"));
            if (kinds > 0 && below(generator, 4) > 0)
                text_format(text, "    node: %c\n", (int)('a' + (kind == OPERATOR_SINK ? kinds - 1 : 0)));
        }
    }
    write_estimates(generator, text, graph);
    const Source *source = source_from_text(text->arena, "p.yaml", text_string(text), text->size);
    const Catalog *catalog = catalog_parse(generator->context, &source, 1);
    ck_assert_msg(catalog, "%s", text_string(text));
    return catalog;
}

static const Graph *case_graph(Program *program, const Graph *whole, size_t index, size_t sinks)
{
    return graph_from_sinks(program, (OperatorList){whole->sinks.items + 2 * index, sinks, sinks});
}

static Planner *searched(Program *program, const Graph *graph, const Catalog *catalog, PlanOptions options)
{
    Planner *planner = NULL;
    ck_assert_int_eq(planner_create(program, graph, catalog, options, &planner), PLAN_OK);
    PlanStatus status = plan_search(planner);
    ck_assert(status == PLAN_OK || status == PLAN_NOT_VIABLE);
    return planner;
}

/* Each edge between nodes has a link and can be cut, and the nodes' loads add up. */
static void check_blueprint(Planner *planner)
{
    const ResolvedPlan *blueprint = resolved_plan_make(planner->program, planner->model, planner_choice(planner));
    ck_assert_int_eq(blueprint->breaches.count == 0, outcome_is_viable(&planner->outcome));
    for (size_t vertex = 0; vertex < blueprint->graph->vertices.count; vertex++)
        vector_each (input, blueprint->graph->vertices.items[vertex].inputs) {
            size_t from = blueprint->node_of[*input], to = blueprint->node_of[vertex];
            bool is_linked = from == to;
            vector_each (link, blueprint->links)
                is_linked |= link->from == from && link->to == to && edge_can_be_cut(blueprint->graph, *input, vertex);
            ck_assert(is_linked);
        }
    for (size_t node = 0; node < blueprint->nodes.count; node++) {
        double utilisation = blueprint->nodes.items[node].link_utilisation + blueprint->nodes.items[node].waking;
        vector_each (stage, blueprint->stages)
            utilisation += stage->node == node ? stage->utilisation : 0;
        ck_assert_double_eq_tol(utilisation, blueprint->nodes.items[node].utilisation, 1e-9);
    }
}

static void keep_best(void *data, const Board *board, const Placement *placement)
{
    Score score = placement_score(board, placement);
    if (score_compare(&score, data, board->require->objective) < 0)
        *(Score *)data = score;
}

/* Small problems never need the beam, so it is tried on its own. */
static bool beam_finds(Planner *planner, const Plan *best)
{
    static const double weights[LIMIT_COUNT] = {1, 1, 1, 1};
    Board board = board_make(best->problem, weights);
    Score found = {.excess = INFINITY};
    beam_search(&board, 24, &(Room){.arena = planner->arena}, keep_best, &found);
    Objective objective = planner->catalog->require.objective;
    ck_assert_int_ge(score_compare(&found, &best->score, objective), 0);
    return found.excess == 0 && (float)found.objectives[objective] == (float)best->score.objectives[objective];
}

START_TEST(the_search_finds_what_listing_every_plan_does)
{
    Generator generator = {context_create(), .state = (uint64_t)_i + 1};
    Program *program = NULL;
    const Graph *whole = make_program(&generator, (size_t)2 * CASES, SMALL, &program);
    size_t done = 0, viable = 0, by_beam = 0;
    for (size_t index = 0; done < CASES; index++) {
        ck_assert_uint_lt(index, (size_t)2 * CASES);
        const Graph *graph = case_graph(program, whole, index, below(&generator, 4) == 0 ? 2 : 1);
        if (graph->vertices.count > LARGEST_GRAPH)
            continue;
        const Catalog *catalog = make_catalog(&generator, graph, below(&generator, 4));
        size_t depth = graph->vertices.count < LARGEST_GRAPH - 2 ? 2 : 0;
        Planner *all = searched(program, graph, catalog, (PlanOptions){.depth = depth, .exhaustive = true});
        Planner *quick = searched(program, graph, catalog, (PlanOptions){.depth = depth});
        const Plan *best = planner_choice(all), *found = planner_choice(quick);
        ck_assert_msg(quick->outcome.is_proven && score_compare(&found->score, &best->score, OBJECTIVE_COST) == 0 &&
                          found->problem->rank == best->problem->rank,
                      "%s\n%s", show_graph(program, graph), text_string(&generator.text));
        check_blueprint(quick);
        done++;
        viable += outcome_is_viable(&all->outcome);
        by_beam += outcome_is_viable(&all->outcome) && beam_finds(all, best);
    }
    ck_assert_uint_gt(viable, CASES / 3);
    ck_assert_uint_lt(viable, CASES);
    ck_assert_uint_ge(100 * by_beam, 95 * viable);
    context_destroy(generator.context);
}

START_TEST(exact_rules_keep_the_rate_at_each_sink)
{
    Generator generator = {context_create(), .state = (uint64_t)_i + 1000};
    Program *program = NULL;
    const Graph *whole = make_program(&generator, RATE_CASES, LONG, &program);
    size_t compared = 0;
    for (size_t index = 0; index < RATE_CASES; index++) {
        const Graph *graph = case_graph(program, whole, index, 1);
        Planner *planner = searched(program, graph, make_catalog(&generator, graph, 1), (PlanOptions){0});
        double rate = model_load(planner->model, graph->sinks.items[0])->rate_in;
        Variants variants = rewrite_variants(program, graph, (RewriteOptions){PLAN_DEFAULT_DEPTH, .budget = 150});
        vector_each (variant, variants.variants) {
            double rewritten = model_load(planner->model, variant->graph->sinks.items[0])->rate_in;
            ck_assert_msg(fabs(rewritten - rate) <= 1e-9 * rate, "%g became %g by %s:\n%s\n%s\n%s", rate, rewritten,
                          vector_last(variant->rules)->name, show_graph(program, graph),
                          show_graph(program, variant->graph), text_string(&generator.text));
            compared++;
        }
    }
    ck_assert_uint_gt(compared, (size_t)10 * RATE_CASES);
    context_destroy(generator.context);
}

void unit_add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, the_search_finds_what_listing_every_plan_does, 0, UNIT_SEEDS(PROGRAMS));
    tcase_add_loop_test(tests, exact_rules_keep_the_rate_at_each_sink, 0, UNIT_SEEDS(PROGRAMS));
}
