/* Two properties of event time, on random pipelines and inputs: marks never change a result, and each key's results
 * are those of the inner pipeline on that key's values alone. */
#include "compiler/base/text.h"
#include "compiler/graph/elaborate.h"
#include "compiler/interp/interpret.h"
#include "tests/unit/unit.h"

#include <string.h>

enum { BATCHES = 4, PIPELINES = 40, INPUTS = 4, VALUES = 16, KEYS = 3, MILLISECOND = 1000000 };

/* Each takes a stream of Ints to another. In a `%s` goes a further pipeline. */
static const char *const stages[] = {
    "streamFilter odd",
    "streamScan (+) 0",
    "window (chop 2)",
    "window (sliding 3)",
    "window (trailingCount 2)",
    "window complete",
    "window (chopTime 7ms)",
    "window (slidingTime 6ms)",
    "window (tumbling 5ms)",
    "window (hopping 9ms 4ms)",
    "window (session 4ms)",
    "window (trailing 6ms)",
    "streamTrailingFold 6ms (+) (\\s x -> s * 2 - x) 0",
    "streamTimedWithin 5ms (\\x -> Time.fromMillis (mod x 30))",
    "(\\s -> streamMerge [(%s) s, s])",
    "(\\s -> mix (streamLatest s ((%s) s) |> streamMap (\\(x, y) -> (x, y ?? 0))))",
    "(\\s -> mix (streamJoin s ((%s) s)))",
    "(mix . streamByKey key (%s))",
    "(mix . streamByKeyFor 8ms key (%s) . streamMapMaybe last . streamWindow (trailing 1ms))",
    /* Alone, a timeout is also fired by the windows that the end flushes; by key, time stands still for those. So it
     * is last here, for the second property to put only where no window comes before it. */
    "streamTimeout 5ms",
};

static const char definitions[] = "input :: Stream Int\n"
                                  "input = streamSource \"input\"\n"
                                  "key x = mod x 3\n"
                                  "window maker = streamWindowAggregate maker (foldl (\\h x -> h * 31 + x) 7)\n"
                                  "mix = streamMap (\\(x, y) -> x * 1009 + y)\n";

typedef struct {
    Context *context;
    uint64_t seed;
    Evaluator *evaluator;
    const Graph *graph;
} Trial;

static size_t choose(Trial *trial, size_t count)
{
    trial->seed = hash_number(trial->seed, count);
    return (trial->seed >> 16) % count;
}

/* Of the first `choices` stages. */
static const char *random_pipeline(Trial *trial, size_t choices, size_t depth)
{
    Text text = {.arena = trial->context->arena};
    for (size_t length = 1 + choose(trial, depth + 1); length > 0; length--) {
        const char *stage = stages[choose(trial, choices)], *gap = strstr(stage, "%s");
        if (gap)
            text_format(&text, "%.*s%s%s", (int)(gap - stage), stage,
                        depth > 0 ? random_pipeline(trial, choices, depth - 1) : "id", gap + 2);
        else
            text_append(&text, stage);
        text_append(&text, length > 1 ? " >>> " : "");
    }
    return text_string(&text);
}

static void load(Trial *trial, const Text *sinks)
{
    const char *text = arena_format(sinks->arena, "%s%s", definitions, text_string(sinks));
    Program *program = program_load(trial->context, source_from_text(sinks->arena, "test.sio", text, strlen(text)));
    ck_assert_ptr_nonnull(program);
    trial->graph = elaborate_program(program);
    ck_assert_ptr_nonnull(trial->graph);
    trial->evaluator = evaluator_create(program);
}

/* Values in time order, then the final clock as the only mark. */
static EventList random_input(Trial *trial)
{
    static const int64_t steps[] = {0, 0, 1, 1, 2, 3, 5, 12};
    EventList events = {0};
    for (int64_t time = -5; events.count <= VALUES; time += steps[choose(trial, COUNT_OF(steps))]) {
        Event event = {true, true, time * MILLISECOND, value_int((int64_t)choose(trial, 100)), events.count == VALUES};
        vector_push(trial->context->arena, &events, event);
    }
    return events;
}

/* The same with marks between the events, some on time and some behind. */
static EventList with_marks(Trial *trial, EventList events)
{
    EventList marked = {0};
    vector_each (event, events) {
        for (size_t count = choose(trial, 4); count > 0; count--) {
            int64_t behind = (int64_t)(choose(trial, 3) * choose(trial, 5) * MILLISECOND + choose(trial, 2));
            vector_push(trial->context->arena, &marked, (Event){.time = event->time - behind, .is_watermark = true});
        }
        vector_push(trial->context->arena, &marked, *event);
    }
    return marked;
}

static const char *results(Trial *trial, size_t sink, EventList input)
{
    const Feed feed = {trial->graph->vertices.items[0].op, input};
    EventList events = {0};
    ck_assert(!interpret_events(trial->evaluator, trial->graph->sinks.items[sink]->inputs.items[0], &feed, 1, &events));
    Text text = {.arena = trial->context->arena};
    vector_each (event, events)
        text_format(&text, "%lld@%lld ", (long long)event->value.integer, event->is_timed ? (long long)event->time : 1);
    return text_string(&text);
}

static void expect_same(const char *pipeline, const char *got, const char *wanted)
{
    ck_assert_msg(strcmp(got, wanted) == 0, "%.900s\ngives %.900s\nnot   %.900s", pipeline, got, wanted);
}

START_TEST(marks_never_change_a_result)
{
    Trial trial = {.context = context_create(), .seed = (uint64_t)_i};
    Text sinks = {.arena = trial.context->arena};
    const char *pipelines[PIPELINES];
    for (size_t i = 0; i < PIPELINES; i++) {
        pipelines[i] = arena_format(sinks.arena, "%s >>> %s", random_pipeline(&trial, COUNT_OF(stages), 2),
                                    i % 2 ? "streamFilter even >>> streamTimeout 3ms" : "id");
        text_format(&sinks, "out%zu = streamSink ((%s) input)\n", i, pipelines[i]);
    }
    load(&trial, &sinks);
    for (size_t i = 0; i < (size_t)PIPELINES * INPUTS; i++) {
        EventList input = random_input(&trial);
        size_t sink = i % PIPELINES;
        expect_same(pipelines[sink], results(&trial, sink, with_marks(&trial, input)), results(&trial, sink, input));
    }
    context_destroy(trial.context);
}
END_TEST

START_TEST(each_key_gives_what_it_would_alone)
{
    Trial trial = {.context = context_create(), .seed = (uint64_t)_i};
    Text sinks = {.arena = trial.context->arena};
    const char *pipelines[PIPELINES];
    for (size_t i = 0; i < PIPELINES; i++) {
        pipelines[i] = arena_format(sinks.arena, "%s >>> %s", i % 3 ? "id" : stages[COUNT_OF(stages) - 1],
                                    random_pipeline(&trial, COUNT_OF(stages) - 2, 1));
        text_format(&sinks, "inner%zu s = (%s) s\nmine%zu x = div x 10 `mod` 3 == %zu\n", i, pipelines[i], i, i % KEYS);
        text_format(&sinks, "keyed%zu = streamByKey mine%zu inner%zu input |> streamFilter fst |> streamMap snd", i, i,
                    i);
        text_format(&sinks, " |> streamSink\nalone%zu = streamSink (inner%zu (streamFilter mine%zu input))\n", i, i, i);
    }
    load(&trial, &sinks);
    for (size_t i = 0; i < (size_t)PIPELINES * INPUTS; i++) {
        EventList input = random_input(&trial);
        size_t pair = i % PIPELINES;
        input.items[choose(&trial, VALUES)].value =
            value_int((int64_t)(pair % KEYS) * 10); /* So that the key exists. */
        expect_same(pipelines[pair], results(&trial, 2 * pair, with_marks(&trial, input)),
                    results(&trial, 2 * pair + 1, input));
    }
    context_destroy(trial.context);
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, marks_never_change_a_result, 0, UNIT_SEEDS(BATCHES));
    tcase_add_loop_test(tests, each_key_gives_what_it_would_alone, 0, UNIT_SEEDS(BATCHES));
}
