/* Pipelines are made shortest first. One that agrees with an earlier one is a law, and is not built on; so no law that
 * is found is just a shorter one with something before or after it. */
#include "compiler/laws/discover.h"

#include "compiler/base/text.h"
#include "compiler/laws/trial.h"
#include "compiler/rewrite/pattern.h"
#include "compiler/rewrite/show.h"
#include "compiler/rewrite/terms.h"
#include "compiler/rewrite/variants.h"

enum {
    LONGEST_PIPELINE = 3,
    CASES = 200,
    FIRST_CASES = 12,
    INPUT_LENGTH = 12,
    FUEL = 1000000,
    PROOF_DEPTH = 3,
    PROOF_BUDGET = 200
};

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
    EventList *results; /* For each case, once it is built on. */
    bool has_digests;
    uint64_t digests[2];         /* Over all cases, and over the ordered ones. */
    struct Pipeline *next_alike; /* The next that the first cases do not tell from it. */
    bool repeats_if_ordered;     /* On ordered inputs it, or a part of it, agrees with an earlier one. */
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
    Table by_first_cases;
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
    return index < CASES / 2;
}

static void make_cases(Search *search)
{
    Trial *trial = search->trial;
    for (size_t i = 0; i < CASES; i += wire_case(search, &search->cases[i])) {
        draw_arguments(search, is_ordered_case(i));
        trial_draw_events(trial, INPUT_LENGTH);
        vector_each (argument, trial->arguments) /* A stage may follow any other, so it can count on nothing. */
            if (argument->stream)
                argument->stream = hole_make(search->program, NULL, argument->stream->type, false);
    }
    search->locals = search->vocabulary[0]->lambda.parameters;
    for (size_t i = 0; i < COUNT_OF(search->general); i++) {
        draw_arguments(search, i == 1);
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

/* The functions that a pipeline takes, in order of flow. False if some operator is given two in one argument. */
static bool list_functions(Program *program, const Operator *op, LocalList *functions)
{
    bool is_plain = !op->inputs.count || list_functions(program, op->inputs.items[0], functions);
    vector_each (argument, op->arguments) {
        LocalList locals = expr_free_locals(program, *argument);
        is_plain &= locals.count <= 1;
        if (locals.count && locals.items[0]->type->kind == TYPE_FUNCTION)
            vector_push(program->context->arena, functions, locals.items[0]);
    }
    return is_plain;
}

/* Whether it takes the functions of each type once each, in their order. Any other is an instance of one that does. */
static bool is_most_general(const Search *search, const Operator *stream)
{
    LocalList functions = {0}, earlier = {0};
    bool is_general = list_functions(search->program, stream, &functions);
    vector_each (function, functions) {
        const Local *const *next = search->locals.items;
        while (*next != *function && ((*next)->type != (*function)->type || locals_contain(earlier, *next)))
            next++;
        is_general &= *next == *function && !locals_contain(earlier, *function);
        vector_push(search->program->context->arena, &earlier, *function);
    }
    return is_general;
}

static void add_law(Search *search, const Pipeline *later, const Pipeline *earlier, bool is_ordered)
{
    Program *program = search->program;
    const Operator *left = pipeline_stream(search, later, is_ordered);
    const Operator *right = pipeline_stream(search, earlier, is_ordered);
    if (!is_most_general(search, left))
        return;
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

static void run_case(Search *search, const Pipeline *pipeline, size_t index, EventList *result)
{
    const Case *test = &search->cases[index];
    Feed *feed = search->trial->feeds.items;
    search->trial->feeds.count = 1;
    const Operator *stage = pipeline->before ? test->stages.items[pipeline->stage] : NULL;
    *feed = stage ? (Feed){stage->inputs.items[0], pipeline->before->results[index]} : test->feeds[pipeline->stream];
    trial_run(search->trial, stage ? stage : feed->stream, FUEL, result);
}

static uint64_t digest_of_cases(Search *search, const Pipeline *pipeline, size_t from, size_t to)
{
    uint64_t digest = hash_number(pipeline->stream, pipeline->type->id);
    for (size_t i = from; i < to; i++) {
        run_case(search, pipeline, i, &search->scratch);
        digest = hash_number(digest, trial_digest(search->trial, pipeline->type, search->scratch, RULE_EXACT, false));
    }
    return digest;
}

static uint64_t digest_of(Search *search, Pipeline *pipeline, bool is_ordered)
{
    if (!pipeline->has_digests) {
        pipeline->digests[true] = digest_of_cases(search, pipeline, 0, CASES / 2);
        pipeline->digests[false] = pipeline->digests[true] ^ digest_of_cases(search, pipeline, CASES / 2, CASES);
        pipeline->has_digests = true;
    }
    return pipeline->digests[is_ordered];
}

static const Pipeline *find_same(Search *search, Pipeline *alike, Pipeline *pipeline, bool is_ordered)
{
    while (alike && digest_of(search, alike, is_ordered) != digest_of(search, pipeline, is_ordered))
        alike = alike->next_alike;
    return alike;
}

/* Keeps a new pipeline, unless it agrees with an earlier one. A few cases tell most from all the others. */
static Pipeline *try_pipeline(Search *search, Pipeline wanted)
{
    Arena *arena = search->program->context->arena;
    Pipeline *pipeline = arena_copy(arena, &wanted, sizeof wanted);
    search->found.pipeline_count++;
    uint64_t key = digest_of_cases(search, pipeline, 0, FIRST_CASES);
    Pipeline *alike = table_get(&search->by_first_cases, &key, sizeof key), **end = &alike;
    const Pipeline *same = find_same(search, alike, pipeline, false);
    if (same) {
        add_law(search, pipeline, same, false);
        return NULL;
    }
    same = find_same(search, alike, pipeline, true);
    if (same && !pipeline->repeats_if_ordered)
        add_law(search, pipeline, same, true);
    pipeline->repeats_if_ordered |= same != NULL;

    while (*end)
        end = &(*end)->next_alike;
    *end = pipeline;
    table_put(arena, &search->by_first_cases, &key, sizeof key, alike);
    vector_push(arena, &search->pipelines, pipeline);
    return pipeline;
}

static void build_on(Search *search, Pipeline *before)
{
    OperatorList stages = search->general[0].stages;
    before->after = arena_array(search->program->context->arena, Pipeline *, stages.count);
    before->results = arena_array(search->program->context->arena, EventList, CASES);
    for (size_t i = 0; i < CASES; i++)
        run_case(search, before, i, &before->results[i]);
    for (size_t i = 0; i < stages.count; i++) {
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

Discoveries discover_laws(Program *program, uint64_t seed)
{
    Search *search = arena_new(program->context->arena, Search);
    search->program = program;
    search->trial = trial_create(program, hash_number(0, seed));
    search->vocabulary[0] = global_body(program, program_library(program, "Samples", "givingValues", (TypeList){0}));
    search->vocabulary[1] = global_body(program, program_library(program, "Samples", "givingLists", (TypeList){0}));
    search->names = trial_parameter_names(program, search->vocabulary[0]);
    search->found.case_count = CASES;
    make_cases(search);
    for (size_t i = 0; i < STREAM_COUNT; i++)
        try_pipeline(search, (Pipeline){.stream = i, .type = search->general[0].feeds[i].stream->type});
    for (size_t i = 0; i < search->pipelines.count && search->pipelines.items[i]->length < LONGEST_PIPELINE; i++)
        build_on(search, search->pipelines.items[i]);
    return search->found;
}
