/* Generates programs, and holds every variant that needs no permission to the events and times of the original. */
#include <stdlib.h>
#include <string.h>

#include "compiler/base/text.h"
#include "compiler/core/verify.h"
#include "compiler/laws/trial.h"
#include "compiler/rewrite/show.h"
#include "compiler/rewrite/variants.h"
#include "tests/unit/unit.h"

enum { PROGRAMS = 24, SINKS = 5, STAGES = 7, BUDGET = 60, INPUTS = 3, INPUT_LENGTH = 14, FUEL = 10000000 };

static const char prelude[] =
    "type Row = { n :: Int, x :: Float, tag :: String, pair :: (Int, Maybe Int) }\n"
    "source name = streamFromEvents (streamSource name :: Stream (Event Int))\n"
    "ordered name = (streamSource name :: Stream Int) |> streamScan (\\(t, _) n -> (t + mod n 3, n)) (0, 0)\n"
    "  |> streamTimed (Time.fromMillis . fst) |> streamMap snd\n"
    "row :: Int -> Row\n"
    "row n = { n, x = if n < 3 then 0.0 * toFloat (1 - n) else 0.1 * toFloat n, tag = show n, pair = (n + 1, half n) "
    "}\n"
    "half n = if even n then Just (div n 2) else Nothing\n"
    "small n = n < 8 && n > -2\n"
    "within low high n = low <= n && small n && n <= high\n"
    "reachesZero n = n == 0 || reachesZero (n - 1)\n"
    "scale k = (* k) >>> (+ 1)\n"
    "average ns = div (sum ns) (length ns)\n"
    "summary rs = { count = length rs, low = minimum (map .x rs), mid = average (map .n (filter (odd . .n) rs)) }\n"
    "lone [n] = n > 0\n"
    "lone _ = False\n";

typedef enum { INTS, LISTS, ROWS, ROW_LISTS } Shape;

/* A `@` is another stream of the shape that the stage takes. */
static const struct {
    Shape from, to;
    const char *text;
} stages[] = {
    {INTS, INTS, "streamFilter odd"},
    {INTS, INTS, "streamFilter (within 0 5 . abs)"},
    {INTS, INTS, "streamFilter (\\n -> n >= 0 && n < 50 && reachesZero n)"},
    {INTS, INTS, "streamFilterAcc (\\_ n -> n) 0 (/=)"},
    {INTS, INTS, "streamMap (scale 2)"},
    {INTS, INTS, "streamMap (\\n -> let m = mod n 4 in m * m)"},
    {INTS, INTS, "streamMapMaybe half"},
    {INTS, INTS, "streamScan (\\total n -> mod (2 * total + n) 7) 1"},
    {INTS, INTS, "(\\s -> streamMerge [s, @])"},
    {INTS, INTS, "(\\s -> streamMerge [@, s, @])"},
    {INTS, INTS, "(\\s -> streamMerge (map (streamFilter small) [s, @]))"},
    {INTS, INTS, "(\\s -> streamMerge [streamMap negate s, streamFilter even s])"},
    {INTS, INTS, "(\\s -> streamMap (uncurry (-)) (streamJoin s @))"},
    {INTS, INTS, "streamTimeout 2ms"},
    {INTS, INTS, "(\\s -> streamMap (\\(n, m) -> n - (m ?? 0)) (streamLatest s @))"},
    {INTS, INTS, "streamByKey even (streamFilter small >>> streamTimeout 1ms) |> streamMap snd"},
    {INTS, INTS,
     "streamTrailingFold 1ms (\\_ n -> n) const 0" /* Which sorts it. */
     " |> streamByKeyFor 4ms (`mod` 3) (\\s -> let t = streamScan (+) 0 s in streamMerge [t, t])"
     " |> streamFilter (\\(k, n) -> k > 0 && n /= 2) |> streamMap snd"},
    {INTS, INTS,
     "(\\s -> streamWindowSpan (tumbling 3ms) (streamMerge [s, @]))"
     " |> streamMap (\\w -> Time.toMillis w.start + sum w.values)"},
    {INTS, LISTS, "streamByKey odd (streamWindow (tumbling 3ms)) |> streamFilter fst |> streamMap snd"},
    {INTS, LISTS, "(\\s -> streamWindow (hopping 4ms 2ms) (streamMerge [s, @]))"},
    {INTS, LISTS, "streamWindow (session 2ms)"},
    {INTS, LISTS, "streamWindow (chop 2)"},
    {INTS, LISTS, "streamWindow (sliding 2)"},
    {INTS, LISTS, "streamWindow (chopTime 2ms)"},
    {INTS, LISTS, "streamWindow (slidingTime 2ms)"},
    {INTS, LISTS, "streamWindow (tumbling 3ms)"},
    {INTS, LISTS, "(\\s -> streamWindow (tumbling 4ms) (streamMerge [s, @]))"},
    {INTS, LISTS, "streamWindow complete"},
    {INTS, LISTS, "streamMap (\\n -> replicate (mod n 3) n)"},
    {INTS, ROWS, "streamMap row"},
    {INTS, ROWS, "streamMap (row . abs)"},
    {INTS, ROWS, "streamMap (\\n -> { tag = \"t\", pair = (n, Nothing), x = 0.5, n })"},
    {LISTS, INTS, "streamExpand"},
    {LISTS, INTS, "streamMap average"},
    {LISTS, INTS, "streamMap (fromMaybe 0 . maximum . map (scale 3))"},
    {LISTS, INTS, "(\\s -> streamExpand (streamExpand (streamWindow (chop 2) s)))"},
    {LISTS, INTS, "(\\s -> streamExpand (streamMerge [s, @]))"},
    {LISTS, LISTS, "streamFilter (\\ns -> not (lone ns) && length ns < 4)"},
    {ROWS, INTS, "streamMap (\\{ n, pair } -> n + fst pair)"},
    {ROWS, INTS, "streamMap (String.length . show)"},
    {ROWS, ROWS, "streamFilter (\\r -> r.tag /= \"1\" && small r.n)"},
    {ROWS, ROWS, "streamMap (\\r -> { r | n = snd r.pair ?? 3 })"},
    {ROWS, ROWS, "streamChangesOn .tag"},
    {ROWS, INTS, "streamByKey .tag (streamMap .n) |> streamMap snd"},
    {ROWS, ROWS, "(\\s -> streamMerge [s, @])"},
    {ROWS, ROW_LISTS, "streamWindow (sliding 2)"},
    {ROWS, ROW_LISTS, "(\\s -> streamWindow (tumbling 5ms) (streamMerge [@, s]))"},
    {ROW_LISTS, INTS, "streamMap (\\rs -> String.length (show (summary rs)))"},
    {ROW_LISTS, INTS, "streamMap (maybe 0 .n . maximumOn .x)"},
    {ROW_LISTS, INTS, "streamMap (String.length . show . sum . map .x)"},
    {ROW_LISTS, ROWS, "streamExpand"},
};

static void write_source(Text *text, Choices *choices, Shape shape, bool is_ordered)
{
    static const char *const makers[] = {[INTS] = "id", [LISTS] = "streamWindow (chop 2)", [ROWS] = "streamMap row"};
    text_format(text, "(%s (%s \"%c%zu\"))", makers[shape], is_ordered ? "ordered" : "source", is_ordered ? 'o' : 's',
                choose(choices, 3));
}

static void write_pipeline(Text *text, Choices *choices)
{
    bool is_ordered = choose(choices, 3) > 0;
    Shape shape = INTS;
    write_source(text, choices, shape, is_ordered);
    for (size_t left = 2 + choose(choices, STAGES - 1); left > 0;) {
        size_t stage = choose(choices, COUNT_OF(stages));
        if (stages[stage].from != shape)
            continue;
        text_append(text, "\n  |> ");
        for (const char *next = stages[stage].text; *next; next++)
            if (*next == '@')
                write_source(text, choices, shape, is_ordered);
            else
                text_append_bytes(text, next, 1);
        shape = stages[stage].to;
        left--;
    }
}

typedef struct {
    Program *program;
    const Graph *graph;
    Trial *trial;
} Loaded;

/* With a feed for each source that a generated program can have, so that a seed gives all of them the same input. */
static Loaded load(Context *context, const char *sinks)
{
    const char *text = arena_format(
        context->arena, "%sfeeds = streamSink (streamMerge (map source [\"s0\", \"s1\", \"s2\"] ++ %s))\n%s", prelude,
        "map ordered [\"o0\", \"o1\", \"o2\"]", sinks);
    Loaded loaded = {program_load(context, source_from_text(context->arena, "test.sio", text, strlen(text))), NULL,
                     NULL};
    loaded.graph = loaded.program ? elaborate_program(loaded.program) : NULL;
    ck_assert_msg(loaded.graph, "%s in\n%.3000s", loaded.graph ? "" : context->diagnostics.items[0]->message, sinks);
    loaded.trial = trial_create(loaded.program, 0);
    vector_each (vertex, loaded.graph->vertices)
        if (vertex->op->kind == OPERATOR_SOURCE)
            vector_push(context->arena, &loaded.trial->feeds, (Feed){.stream = vertex->op});
    trial_draw_events(loaded.trial, INPUT_LENGTH); /* The first draw also stocks up on values. */
    return loaded;
}

static uint64_t digest_of_runs(Loaded loaded, const Operator *sink)
{
    uint64_t digest = 0;
    EventList events = {0};
    for (uint64_t input = 0; input < INPUTS; input++) {
        loaded.trial->choices.random = input << 32;
        trial_draw_events(loaded.trial, INPUT_LENGTH);
        ck_assert_int_eq(trial_run(loaded.trial, sink->inputs.items[0], FUEL, &events), FAILURE_NONE);
        digest = hash_number(digest, trial_digest(loaded.trial, sink->type, events, RULE_EXACT, false));
    }
    return digest;
}

static void check_variant(Loaded loaded, const Variant *variant, uint64_t expected)
{
    vector_each (vertex, variant->graph->vertices)
        vector_each (argument, vertex->op->arguments)
            ck_assert_pstr_eq(verify_expr(loaded.program, *argument), NULL);
    if (digest_of_runs(loaded, variant->graph->sinks.items[0]) != expected)
        ck_abort_msg("%s changed the answer:\n%.3000s", vector_last(variant->rules)->name,
                     show_graph(loaded.program, variant->graph));
}

START_TEST(variants_give_the_same_events)
{
    Context *context = context_create();
    Choices choices = {.arena = context->arena, .random = (uint64_t)_i << 32};
    choices_turn_to(&choices, 0);
    Text text = {.arena = context->arena};
    for (size_t i = 0; i < SINKS; i++) {
        text_format(&text, "sink%zu = ", i);
        write_pipeline(&text, &choices);
        text_append(&text, "\n  |> streamSink\n");
    }
    Loaded loaded = load(context, text_string(&text));
    size_t variant_count = 0;
    for (size_t i = 1; i <= SINKS; i++) {
        const Graph *graph = graph_from_sinks(loaded.program, (OperatorList){&loaded.graph->sinks.items[i], 1, 1});
        Variants found = rewrite_variants(loaded.program, graph, (RewriteOptions){.depth = 5, .budget = BUDGET});
        uint64_t expected = digest_of_runs(loaded, graph->sinks.items[0]);
        vector_each (variant, found.variants)
            check_variant(loaded, variant, expected);
        variant_count += found.variants.count;

        /* What a plan shows is a program, with the same answer. */
        Context *other = context_create();
        Loaded shown = load(other, show_graph(loaded.program, vector_last(found.variants).graph));
        ck_assert_uint_eq(digest_of_runs(shown, shown.graph->sinks.items[1]), expected);
        context_destroy(other);
    }
    ck_assert_uint_gt(variant_count, SINKS);
    context_destroy(context);
}

void unit_add_tests(TCase *tests)
{
    const char *programs = getenv("SIO_PROGRAMS"); /* For a longer hunt. */
    tcase_add_loop_test(tests, variants_give_the_same_events, 0,
                        programs ? (int)strtol(programs, NULL, 10) : UNIT_SEEDS(PROGRAMS));
}
