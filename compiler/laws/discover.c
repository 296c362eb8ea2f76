/* Pipelines are made shortest first. One that agrees with an earlier one is a law, and is not built on; so no law that
 * is found is just a shorter one with something before or after it. */
#include "compiler/laws/discover.h"

#include "compiler/base/text.h"
#include "compiler/laws/trial.h"
#include "compiler/rewrite/pattern.h"
#include "compiler/rewrite/show.h"
#include "compiler/rewrite/terms.h"
#include "compiler/rewrite/variants.h"

enum { LONGEST_PIPELINE = 3, CASES = 160, INPUT_LENGTH = 9, FUEL = 1000000, PROOF_DEPTH = 3, PROOF_BUDGET = 200 };

/* A pipeline starts from one of the vocabulary's two streams. */
enum { STREAM_COUNT = 2 };

/* The operators of the vocabulary, with one set of arguments. */
typedef struct {
    OperatorList stages;
    Feed feeds[STREAM_COUNT];
} Case;

typedef struct Pipeline {
    const struct Pipeline *before; /* Without its last stage; NULL for a bare stream. */
    const struct Pipeline *rest;   /* Without its first stage, likewise. */
    struct Pipeline **after;       /* For each stage; NULL where that makes a law, or is not tried. */
    size_t stream, stage, length;
    const Type *type;
    EventList *results;      /* For each case. */
    bool repeats_if_ordered; /* On ordered inputs it, or a part of it, agrees with an earlier one. */
} Pipeline;

typedef struct {
    Program *program;
    Trial *trial;
    const Expr *vocabulary[2];
    SymbolList names;
    Case cases[CASES];
    Case general[2]; /* With a local for each value: on any streams, and on ordered ones. */
    LocalList locals;
    VECTOR(Pipeline *) pipelines;
    Table by_digest[2]; /* Over all cases, and over the ordered ones. */
    EventList scratch;
    Discoveries found;
} Search;

/* Of the trial's arguments. False if they give a window no size. */
static bool wire_case(Search *search, Case *wired)
{
    *wired = (Case){.feeds = {search->trial->feeds.items[0], search->trial->feeds.items[1]}};
    for (size_t i = 0; i < COUNT_OF(search->vocabulary); i++) {
        const Operator *stages = trial_wire(search->trial, search->vocabulary[i]);
        if (!stages)
            return false;
        vector_each (stage, stages->inputs)
            vector_push(search->program->context->arena, &wired->stages, *stage);
    }
    return true;
}

static void draw_arguments(Search *search, bool is_ordered)
{
    bool *ordered = arena_array(search->program->context->arena, bool, search->names.count);
    for (size_t i = 0; i < search->names.count; i++)
        ordered[i] = is_ordered;
    trial_draw_arguments(search->trial, search->vocabulary[0]->type, search->names, ordered);
}

static bool is_ordered_case(size_t index)
{
    return index % 2 == 1;
}

static void make_cases(Search *search)
{
    Trial *trial = search->trial;
    for (size_t i = 0; i < CASES; i += wire_case(search, &search->cases[i])) {
        draw_arguments(search, is_ordered_case(i));
        trial_draw_events(trial, INPUT_LENGTH);
    }
    search->locals = search->vocabulary[0]->lambda.parameters;
    for (size_t i = 0; i < COUNT_OF(search->general); i++) {
        draw_arguments(search, is_ordered_case(i));
        for (size_t j = 0; j < search->locals.count - STREAM_COUNT; j++)
            trial->arguments.items[j].term = term_variable(search->program, search->locals.items[j]);
        wire_case(search, &search->general[i]);
    }
}

static const Operator *pipeline_stream(const Search *search, const Pipeline *pipeline, bool is_ordered)
{
    const Case *general = &search->general[is_ordered];
    if (!pipeline->before)
        return general->feeds[pipeline->stream].stream;
    const Operator *input = pipeline_stream(search, pipeline->before, is_ordered);
    return operator_make(search->program,
                         operator_moved(search->program, general->stages.items[pipeline->stage], input));
}

static const Operator *canonical(Rewriter *rewriter, const Operator *op)
{
    if (op->kind == OPERATOR_HOLE)
        return op;
    return rewriter_make(rewriter, operator_moved(rewriter->program, op, canonical(rewriter, op->inputs.items[0])));
}

/* Whether the rules take the two to the same pipeline. */
static bool is_implied(Program *program, const Operator *left, const Operator *right)
{
    Rewriter *rewriter = rewriter_create(program);
    RewriteOptions options = {.depth = PROOF_DEPTH, .budget = PROOF_BUDGET};
    Variants lefts = rewrite_variants(program, graph_of_stream(program, left), options);
    Variants rights = rewrite_variants(program, graph_of_stream(program, right), options);
    Table reached = {0};
    vector_each (variant, lefts.variants)
        table_put_pointer(program->context->arena, &reached, canonical(rewriter, variant->graph->sinks.items[0]), left);
    vector_each (variant, rights.variants)
        if (table_get_pointer(&reached, canonical(rewriter, variant->graph->sinks.items[0])))
            return true;
    return false;
}

static void add_law(Search *search, const Pipeline *later, const Pipeline *earlier, bool is_ordered)
{
    Program *program = search->program;
    const Operator *left = pipeline_stream(search, later, is_ordered);
    const Operator *right = pipeline_stream(search, earlier, is_ordered);
    if (is_implied(program, left, right)) {
        search->found.implied_count++;
        return;
    }
    Symbol stream = search->general[0].feeds[later->stream].stream->endpoint;
    Text text = {.arena = program->context->arena};
    text_format(&text, "rule law%zu", search->found.laws.count + 1);
    vector_each (local, search->locals)
        if (stream_mentions(left, *local) || stream_mentions(right, *local))
            text_format(&text, " %s", (*local)->name);
    text_format(&text, " %s%s%s:\n  %s\n    ==> %s\n", stream, is_ordered ? " when ordered " : "",
                is_ordered ? stream : "", show_stream(program, left), show_stream(program, right));
    vector_push(text.arena, &search->found.laws, text_string(&text));
}

/* What the pipeline gives in one case. Only those that will be built on keep it. */
static EventList run_case(Search *search, Pipeline *pipeline, size_t index)
{
    const Case *test = &search->cases[index];
    if (!pipeline->before)
        return pipeline->results[index] = test->feeds[pipeline->stream].events;
    const Operator *stage = test->stages.items[pipeline->stage];
    search->trial->feeds.items[0] = (Feed){stage->inputs.items[0], pipeline->before->results[index]};
    search->trial->feeds.count = 1;
    EventList *result = pipeline->results ? &pipeline->results[index] : &search->scratch;
    trial_run(search->trial, stage, FUEL, result);
    return *result;
}

/* Runs a new pipeline, and keeps it unless it agrees with an earlier one. */
static Pipeline *try_pipeline(Search *search, Pipeline wanted)
{
    Arena *arena = search->program->context->arena;
    Pipeline *pipeline = arena_copy(arena, &wanted, sizeof wanted);
    pipeline->after = arena_array(arena, Pipeline *, search->general[0].stages.count);
    pipeline->results = pipeline->length < LONGEST_PIPELINE ? arena_array(arena, EventList, CASES) : NULL;
    uint64_t all = hash_number(pipeline->stream, pipeline->type->id), ordered = all;
    for (size_t i = 0; i < CASES; i++) {
        uint64_t digest = trial_digest(search->trial, pipeline->type, run_case(search, pipeline, i), RULE_EXACT, false);
        all = hash_number(all, digest);
        ordered = is_ordered_case(i) ? hash_number(ordered, digest) : ordered;
    }
    search->found.pipeline_count++;

    const Pipeline *same = table_get(&search->by_digest[0], &all, sizeof all);
    if (same) {
        add_law(search, pipeline, same, false);
        return NULL;
    }
    table_put(arena, &search->by_digest[0], &all, sizeof all, pipeline);
    same = table_get(&search->by_digest[1], &ordered, sizeof ordered);
    if (!same)
        table_put(arena, &search->by_digest[1], &ordered, sizeof ordered, pipeline);
    else if (!pipeline->repeats_if_ordered)
        add_law(search, pipeline, same, true);
    pipeline->repeats_if_ordered |= same != NULL;
    vector_push(arena, &search->pipelines, pipeline);
    return pipeline;
}

static void build_on(Search *search, Pipeline *before)
{
    OperatorList stages = search->general[0].stages;
    for (size_t i = 0; before->length < LONGEST_PIPELINE && i < stages.count; i++) {
        const Operator *stage = stages.items[i];
        if (!type_same(stage->inputs.items[0]->type, before->type))
            continue;
        const Pipeline *rest =
            before->rest ? before->rest->after[i] : search->pipelines.items[stage->type->kind == TYPE_LIST];
        if (rest)
            before->after[i] = try_pipeline(
                search, (Pipeline){before, rest, .stream = before->stream, .stage = i, .length = before->length + 1,
                                   .type = stage->type,
                                   .repeats_if_ordered = before->repeats_if_ordered || rest->repeats_if_ordered});
    }
}

Discoveries discover_laws(Evaluator *evaluator, uint64_t seed)
{
    Program *program = evaluator->program;
    Search *search = arena_new(program->context->arena, Search);
    search->program = program;
    search->trial = trial_create(evaluator, hash_number(0, seed));
    search->vocabulary[0] = global_body(program, program_library(program, "Samples", "givingValues", (TypeList){0}));
    search->vocabulary[1] = global_body(program, program_library(program, "Samples", "givingLists", (TypeList){0}));
    search->names = trial_parameter_names(program, search->vocabulary[0]);
    search->found.case_count = CASES;
    make_cases(search);
    for (size_t i = 0; i < STREAM_COUNT; i++)
        try_pipeline(search, (Pipeline){.stream = i, .type = search->general[0].feeds[i].stream->type});
    for (size_t i = 0; i < search->pipelines.count; i++)
        build_on(search, search->pipelines.items[i]);
    return search->found;
}
