#include <stdio.h>
#include <string.h>

#include "compiler/base/text.h"
#include "compiler/graph/elaborate.h"
#include "compiler/rewrite/rewriter.h"
#include "compiler/rewrite/show.h"
#include "compiler/rewrite/variants.h"
#include "tests/unit/unit.h"

static const char prelude[] = "type Row = { at :: Time, n :: Int, x :: Float, note :: String }\n"
                              "rows name = (streamSource name :: Stream Row) |> streamTimed .at\n"
                              "raw name = (streamSource name :: Stream Int)\n"
                              "lists name = (streamSource name :: Stream [Int])\n"
                              "timed name = raw name |> streamTimed Time.fromMillis\n"
                              "timedLists name = lists name |> streamTimed (Time.fromMillis . sum)\n"
                              "double n = 2 * n\n"
                              "big n = n > 9\n"
                              "endless n = n == 0 || endless (n - 1)\n"
                              "rising s = streamFilterAcc (\\_ n -> n) 0 (>) s\n"
                              "total s = streamScan (+) 0 s\n"
                              "half n = if even n then Just (div n 2) else Nothing\n";

static const RewriteOptions exact = {.depth = 5}, one_step = {.depth = 1};

typedef struct {
    Context *context;
    Program *program;
    const Graph *graph;
} Loaded;

static Loaded load(const char *declarations)
{
    Loaded loaded = {.context = context_create()};
    const char *text = arena_format(loaded.context->arena, "%s%s\n", prelude, declarations);
    loaded.program =
        program_load(loaded.context, source_from_text(loaded.context->arena, "test.sio", text, strlen(text)));
    loaded.graph = loaded.program ? elaborate_program(loaded.program) : NULL;
    ck_assert_msg(loaded.graph, "%s", loaded.graph ? "" : loaded.context->diagnostics.items[0]->message);
    return loaded;
}

/* The names of a variant's rules, with a space between them. */
static const char *rules_of(Loaded loaded, const Variant *variant)
{
    Text text = {.arena = loaded.context->arena};
    vector_each (rule, variant->rules)
        text_format(&text, "%s%s", text.size ? " " : "", (*rule)->name);
    return text_string(&text);
}

/* The graph of the first variant that these rules made; or NULL. */
static const Graph *reached_by(Loaded loaded, Variants variants, const char *rules)
{
    vector_each (variant, variants.variants)
        if (strcmp(rules_of(loaded, variant), rules) == 0)
            return variant->graph;
    return NULL;
}

static const Graph *rewritten(Loaded loaded, RewriteOptions options, const char *rules)
{
    return reached_by(loaded, rewrite_variants(loaded.program, loaded.graph, options), rules);
}

static size_t count_firings(const char *declarations, const char *rule)
{
    Loaded loaded = load(declarations);
    Variants variants = rewrite_variants(loaded.program, loaded.graph, one_step);
    size_t count = 0;
    vector_each (variant, variants.variants)
        count += strcmp(rules_of(loaded, variant), rule) == 0;
    context_destroy(loaded.context);
    return count;
}

/* The operators of a graph in order of flow, as `kind name`. */
static const char *outline(Loaded loaded, const Graph *graph)
{
    ck_assert_ptr_nonnull(graph);
    Text text = {.arena = loaded.context->arena};
    vector_each (vertex, graph->vertices)
        text_format(&text, "%s%s %s", text.size ? ", " : "", operator_kind_name(vertex->op->kind),
                    operator_name(loaded.program, vertex->op));
    return text_string(&text);
}

#define RAW "raw \"a\" |> "
#define TIMED "timed \"t\" |> "
#define RAWS "[raw \"a\", raw \"b\"]"
#define TIMEDS "[timed \"t\", timed \"u\"]"
#define LISTS "[lists \"l\", lists \"m\"]"
#define TIMED_LISTS "[timedLists \"k\", timedLists \"j\"]"
#define FLOATS "streamMerge [streamMap .x (rows \"r\"), streamMap .x (rows \"s\")] |> "
#define SCATTERED "streamMerge [raw \"a\", timed \"t\", raw \"b\"] |> "
#define SECONDS "streamWindow (tumbling 1s) |> "

static const char *const firings[][2] = {
    {"filterFuse", RAW "streamFilter big |> streamFilter even"},
    {"filterFilterAcc", RAW "streamFilter big |> rising"},
    {"filterAccFilter", RAW "rising |> streamFilter big"},
    {"filterAccFuse", RAW "rising |> streamChanges"},
    {"mapFuse", RAW "streamMap double |> streamMap show"},
    {"mapScan", RAW "streamMap double |> total"},
    {"scanMap", RAW "total |> streamMap double"},
    {"scanFuse", RAW "total |> total"},
    {"mapFilter", RAW "streamMap double |> streamFilter big"},
    {"mapFilterAcc", RAW "streamMap double |> rising"},
    {"mapJoinLeft", "streamJoin (streamMap double (raw \"a\")) (raw \"b\")"},
    {"mapJoinRight", "streamJoin (raw \"a\") (streamMap double (raw \"b\"))"},
    {"scanJoinLeft", "streamJoin (total (raw \"a\")) (raw \"b\")"},
    {"scanJoinRight", "streamJoin (raw \"a\") (total (raw \"b\"))"},
    {"mapChop", RAW "streamMap double |> streamWindow (chop 2)"},
    {"mapSliding", RAW "streamMap double |> streamWindow (sliding 2)"},
    {"mapChopTime", RAW "streamMap double |> streamWindow (chopTime 1s)"},
    {"mapSlidingTime", RAW "streamMap double |> streamWindow (slidingTime 1s)"},
    {"mapTumbling", RAW "streamMap double |> streamWindow (tumbling 1s)"},
    {"mapComplete", RAW "streamMap double |> streamWindow complete"},
    {"mapHopping", RAW "streamMap double |> streamWindow (hopping 2s 1s)"},
    {"mapSession", RAW "streamMap double |> streamWindow (session 1s)"},
    {"mapTrailing", RAW "streamMap double |> streamWindow (trailing 1s)"},
    {"mapTrailingCount", RAW "streamMap double |> streamWindow (trailingCount 2)"},
    {"mapTumblingSpan", RAW "streamMap double |> streamWindowSpan (tumbling 1s)"},
    {"mapHoppingSpan", RAW "streamMap double |> streamWindowSpan (hopping 2s 1s)"},
    {"mapSessionSpan", RAW "streamMap double |> streamWindowSpan (session 1s)"},
    {"filterHopping", RAW "streamFilter big |> streamWindow (hopping 2s 1s)"},
    {"filterTumblingSpan", RAW "streamFilter big |> streamWindowSpan (tumbling 1s)"},
    {"mapTimeout", RAW "streamMap double |> streamTimeout 1s"},
    {"mapLatestLeft", "streamLatest (streamMap double (raw \"a\")) (raw \"b\")"},
    {"mapLatestRight", "streamLatest (raw \"a\") (streamMap double (raw \"b\"))"},
    {"keyFilter", TIMED "streamByKey half (streamTimeout 1s) |> streamFilter (isJust . fst)"},
    {"joinFilter", "streamLookup even even (raw \"a\") (raw \"b\") |> streamFilter (big . fst)"},
    {"filterOutOfKey", RAW "streamByKey even (streamFilter big >>> total)"},
    {"scanChop", RAW "total |> streamWindow (chop 2)"},
    {"scanChopTime", TIMED "total |> streamWindow (chopTime 1s)"},
    {"scanTumbling", TIMED "total |> streamWindow (tumbling 1s)"},
    {"scanComplete", RAW "total |> streamWindow complete"},
    {"filterTumbling", RAW "streamFilter big |> streamWindow (tumbling 1s)"},
    {"mapMaybeTumbling", RAW "streamMapMaybe half |> streamWindow (tumbling 1s)"},
    {"filterAccTumbling", TIMED "rising |> streamWindow (tumbling 1s)"},
    {"filterChop", RAW "streamFilter big |> streamWindow (chop 2)"},
    {"filterChopTime", RAW "streamFilter big |> streamWindow (chopTime 1s)"},
    {"filterComplete", RAW "streamFilter big |> streamWindow complete"},
    {"filterAccChop", RAW "rising |> streamWindow (chop 2)"},
    {"filterAccChopTime", TIMED "rising |> streamWindow (chopTime 1s)"},
    {"filterAccComplete", RAW "rising |> streamWindow complete"},
    {"expandFilter", "lists \"l\" |> streamExpand |> streamFilter big"},
    {"expandFilterAcc", "lists \"l\" |> streamExpand |> rising"},
    {"expandMap", "lists \"l\" |> streamExpand |> streamMap double"},
    {"expandScan", "lists \"l\" |> streamExpand |> total"},
    {"expandFuse", "lists \"l\" |> streamWindow (chop 2) |> streamExpand |> streamExpand"},
    {"filterExpand", "lists \"l\" |> streamFilter (any big) |> streamExpand"},
    {"mergeMap", "streamMerge " RAWS " |> streamMap double"},
    {"mapMerge", "streamMerge [streamMap (\\n -> n + 1) (raw \"a\"), streamMap (\\m -> m + 1) (raw \"b\")]"},
    {"mergeFuse", "streamMerge [raw \"c\", streamMerge " RAWS ", raw \"d\"]"},
    {"mergeFilterOrdered", "streamMerge " TIMEDS " |> streamFilter big"},
    {"filterMergeOrdered", "streamMerge (map (streamFilter big) " TIMEDS ")"},
    {"mergeMapMaybeOrdered", "streamMerge " TIMEDS " |> streamMapMaybe half"},
    {"mergeExpandOrdered", "streamMerge " TIMED_LISTS " |> streamExpand"},
    {"expandMergeOrdered", "streamMerge (map streamExpand " TIMED_LISTS ")"},
    {"mergeFilter", "streamMerge " RAWS " |> streamFilter big"},
    {"filterMerge", "streamMerge (map (streamFilter big) " RAWS ")"},
    {"mergeMapMaybe", "streamMerge " RAWS " |> streamMapMaybe half"},
    {"mergeExpand", "streamMerge " LISTS " |> streamExpand"},
    {"expandMerge", "streamMerge (map streamExpand " LISTS ")"},
    {"mapLength", "lists \"l\" |> streamMap (map double) |> streamMap length"},
    {"nonEmptyExpand", "lists \"l\" |> streamFilter (\\ns -> length ns > 0) |> streamExpand"},
    {"nonEmptyTwice",
     "let full s = streamFilter (\\ns -> length ns > 0) s in full (streamMap (filter big) (full (lists \"l\")))"},
    {"chopAgain", RAW "streamWindow (chop 2) |> streamExpand |> streamWindow (chop 2)"},
    {"tumblingAgain", RAW SECONDS "streamExpand |> streamWindow (tumbling 1s)"},
    {"splitFilter", RAW "streamFilter (\\n -> big n && even n)"},
    {"swapFilters", RAW "streamFilter endless |> streamFilter big"},
    {"splitMap", RAW "streamMap (show . double)"},
    {"partialAggregates", "streamMerge " RAWS " |> " SECONDS "streamMap sum"},
    {"partialFloatExtremes", "streamMerge " RAWS " |> " SECONDS "streamMap (maximum . map toFloat)"},
    {"partialFloatAggregates", FLOATS SECONDS "streamMap mean"},
    {"mapGather", RAW "streamMap double |> streamGather"},
    {"filterGather", RAW "streamFilter big |> streamGather"},
    {"mapMaybeGather", RAW "streamMapMaybe half |> streamGather"},
    {"dropFields", "rows \"r\" |> streamMap .n"},
    {"keyedPartials", "streamMerge " TIMEDS " |> streamByKey even (streamWindowAggregate (tumbling 1s) sum)"},
    {"keyedFloatPartials", FLOATS "streamByKey (> 0) (streamWindowAggregate (tumbling 1s) mean)"},
    {"fleetPartials", RAW "streamGather |> streamWindowAggregate complete length"},
    {"fleetFloatPartials", RAW "streamGather |> streamWindowAggregate complete (mean . map (toFloat . snd))"},
    {"headOutOfKey", RAW "streamByKey even (streamMap double >>> total)"},
    {"tailOutOfKey", RAW "streamByKey even (total >>> streamMap double)"},
    {"insideKey", RAW "streamByKey even (streamMap double >>> total)"},
    {"filterToDevice", RAW "streamGather |> streamFilter (big . snd)"},
    {"mapToDevice", RAW "streamGather |> streamMap (\\(device, n) -> (device, double n))"},
    {"pipelineToDevice", RAW "streamGather |> streamByKey fst (streamMap snd >>> total)"},
    {"regroupMerge", "streamMerge [raw \"a\", raw \"b\", timed \"t\"]"},
    {"regroupAggregated", SCATTERED SECONDS "streamMap sum"},
    {"regroupFloats", SCATTERED SECONDS "streamMap (mean . map toFloat)"},
    {"shareStream", "streamJoin (total (raw \"a\")) (total (raw \"a\"))"},
};

static bool is_a_or_b(const void *data, const Operator *source, size_t junction)
{
    (void)data, (void)junction;
    return *source->endpoint <= 'b';
}

START_TEST(each_rule_of_the_library_fires)
{
    char declarations[16384] = "";
    for (size_t i = 0, size = 0; i < COUNT_OF(firings); i++)
        size += (size_t)snprintf(declarations + size, sizeof declarations - size, "%s = streamSink (%s)\n",
                                 firings[i][0], firings[i][1]);
    Loaded loaded = load(declarations);
    ck_assert_uint_eq(rewriter_create(loaded.program)->rules.count, COUNT_OF(firings));
    RewriteOptions options = {.depth = 1, .allowed = ~0U, .junctions = {1, is_a_or_b, NULL}};
    vector_each (sink, loaded.graph->sinks) {
        const Graph *graph = graph_from_sinks(loaded.program, (OperatorList){sink, 1, 1});
        ck_assert_msg(reached_by(loaded, rewrite_variants(loaded.program, graph, options), (*sink)->endpoint),
                      "%s did not fire", (*sink)->endpoint);
    }
    ck_assert_uint_eq(loaded.context->diagnostics.count, 0);
    context_destroy(loaded.context);
}

#define MAIN(stream) "main = " stream " |> streamSink\n"
#define WEARABLE(maker)                                                                                                \
    "still r = r.n == 0\nsquare r = r.x * r.x\nintSqrt = round . sqrt . abs\n" MAIN(                                   \
        "rows \"wrist\" |> streamFilter still |> streamMap square |> streamMap intSqrt"                                \
        " |> rising |> streamNamed \"step\" |> streamWindow (" maker " 120ms) |> streamMap length")

START_TEST(the_papers_window_moves_only_if_reshaping_is_allowed)
{
    Loaded loaded = load(WEARABLE("chopTime"));
    ck_assert_ptr_null(rewritten(loaded, exact, "filterAccChopTime"));
    Variants variants =
        rewrite_variants(loaded.program, loaded.graph, (RewriteOptions){5, .allowed = 1U << RULE_RESHAPE});
    ck_assert_uint_ge(variants.variants.count, 57);
    ck_assert_ptr_eq(variants.variants.items[0].graph, loaded.graph);
    for (size_t i = 1; i < variants.variants.count; i++)
        ck_assert_uint_le(variants.variants.items[i - 1].rules.count, variants.variants.items[i].rules.count);
    ck_assert_str_eq(outline(loaded, reached_by(loaded, variants, "filterAccChopTime mapChopTime")),
                     "source wrist, timed timed, filter still, map square, window window, map intSqrt, mapAcc step, "
                     "map length, sink main");
    context_destroy(loaded.context);
}

START_TEST(a_tumbling_window_moves_without_permission)
{
    Loaded loaded = load(WEARABLE("tumbling"));
    ck_assert_ptr_nonnull(rewritten(loaded, exact, "filterAccTumbling mapTumbling"));
    context_destroy(loaded.context);
}

/* Programs, a rule, and in how many ways it applies to each. */
static const struct {
    const char *declarations, *rule;
    size_t count;
} matches[] = {
    /* Every match, but no rule without its condition or its permission. */
    {MAIN(RAW "streamMap double |> streamMap double |> streamMap double"), "mapFuse", 2},
    {MAIN("streamMerge [streamMerge " RAWS ", raw \"c\", streamMerge " TIMEDS "]"), "mergeFuse", 2},
    {MAIN(RAW "rising |> streamWindow (tumbling 1s)"), "filterAccTumbling", 0},
    {MAIN("streamMerge [timed \"t\", raw \"a\"] |> streamFilter big"), "mergeFilterOrdered", 0},
    {MAIN("streamMerge " RAWS " |> streamFilter big"), "mergeFilter", 0},
    {MAIN("streamMerge [streamMap double (raw \"a\"), streamMap negate (raw \"b\")]"), "mapMerge", 0},
    {MAIN("streamMerge [streamMap double (raw \"a\"), raw \"b\"]"), "mapMerge", 0},
    {MAIN("streamMerge [streamMap show (streamSource \"a\" :: Stream { p :: Int, q :: Int }),"
          " streamMap show (streamSource \"b\" :: Stream { q :: Int, p :: Int })]"),
     "mapMerge", 0},

    /* A shared stream can be replaced, but not taken away. */
    {"shared = " RAW "streamMap double\nother = streamSink shared\n" MAIN("streamMap double shared"), "mapFuse", 0},
    {"shared = " RAW "streamMap (double . double)\nother = streamSink shared\n" MAIN("shared"), "splitMap", 1},

    /* Inside functions. */
    {"both n = big n && even n\nwanted n = both n && n < 99\n" MAIN(RAW "streamFilter wanted"), "splitFilter", 2},
    {"between a b n = a < n && n < b\n" MAIN(RAW "streamFilter (between 1 5 . double)"), "splitFilter", 1},
    {MAIN(RAW "streamFilter (\\n -> big n || even n)"), "splitFilter", 0},
    {"single [n] = big n\nsingle _ = False\n" MAIN("lists \"l\" |> streamFilter single"), "splitFilter", 0},
    {MAIN(RAW "streamFilter (>= 0) |> streamFilter endless"), "swapFilters", 0},
    {MAIN(RAW "streamFilter (< 9) |> streamFilter (\\n -> big (sum [1 .. n]))"), "swapFilters", 0},
    {"step n = big (double n + 1)\n" MAIN(RAW "streamMap (step . negate)"), "splitMap", 3},
    {MAIN(RAW "streamMap (\\n -> double n + n)"), "splitMap", 0},
    {MAIN(FLOATS SECONDS "streamMap sum"), "partialAggregates", 0},
    {MAIN(FLOATS SECONDS "streamMap maximum"), "partialAggregates", 1},
    {MAIN("streamMerge " RAWS " |> " SECONDS "streamMap (maximum . map toFloat)"), "partialAggregates", 0},
    {"average ns = div (sum ns) (length ns)\n" MAIN("streamMerge " RAWS " |> " SECONDS
                                                    "streamMap (\\ns -> { mid = average ns, top = maximum ns })"),
     "partialAggregates", 1},
    {MAIN("streamMerge " RAWS " |> " SECONDS
          "streamMap (\\ns -> if big (length ns) then length (filter endless ns) else 0)"),
     "partialAggregates", 0},
    {MAIN("rows \"r\" |> streamFilter (\\r -> big r.n)"), "dropFields", 0},
    {MAIN("rows \"r\" |> streamMap (String.length . show)"), "dropFields", 0},
    {MAIN("rows \"r\" |> " SECONDS "streamMap (mean . map .x)"), "dropFields", 2},
    {MAIN("streamMerge " RAWS " |> streamWindow (hopping 3s 1s) |> streamMap sum"), "partialAggregates", 1},
    {MAIN("streamMerge " RAWS " |> streamWindowSpan (tumbling 1s) |> streamMap (\\w -> (w.start, sum w.values))"),
     "partialAggregates", 1},

    /* Keys. A late value must still be reported, and a key that is -0.0 is given as 0.0. */
    {MAIN(RAW "streamByKey even total |> streamFilter (big . snd)"), "keyFilter", 0},
    {MAIN(RAW "streamByKey double total |> streamFilter (endless . fst)"), "keyFilter", 0},
    {MAIN(RAW "streamByKey even (streamTimed Time.fromMillis) |> streamFilter fst"), "keyFilter", 0},
    {MAIN(RAW "streamByKey toFloat total |> streamFilter (\\(k, _) -> 1 / k > 0)"), "keyFilter", 0},
    {MAIN("rows \"r\" |> streamByKey .note (streamMap .x)"), "dropFields", 1},

    /* A program's own rules. */
    {"rule mine k s: streamByKey k (streamMap double) s ==> streamMap (\\n -> (k n, double n)) s\n" MAIN(
         "streamMerge [streamByKey even (streamMap double) (raw \"a\"), streamByKey even total (timed \"t\")]"),
     "mine", 1},
    {"rule mine s: streamMap double (streamMap double s) ==> streamMap (* 4) s\n" MAIN(
         RAW "streamMap double |> streamMap double |> streamMap negate"),
     "mine", 1},
    {"rule mine k s: streamFilter (\\r -> r.n > k) s ==> streamFilter (\\r -> not (r.n <= k)) s\n" MAIN(
         "rows \"r\" |> streamFilter (\\row -> row.n > 3) |> streamFilter (\\row -> row.n > double row.n)"),
     "mine", 1},
    {"rule mine w s: streamExpand (streamMap id (streamWindow w s)) ==> streamExpand (streamWindow w s)\n" MAIN(
         RAW "streamWindow (sliding 3) |> streamMap id |> streamExpand"),
     "mine", 1},
    {"rule mine s: streamWindow (chop 1) s ==> streamWindow (sliding 1) s\n" MAIN(
         RAW "streamWindow (chop 1) |> streamWindow (chop 2)"),
     "mine", 1},
    {"rule mine s: streamMerge [s, s] ==> streamMerge [s, streamMap id s]\n" MAIN("streamMerge " RAWS), "mine", 0},
    {"rule mine ss: streamMerge (reverse ss) ==> streamMerge (reverse (map (streamMap id) ss))\n" MAIN(
         "streamMerge " RAWS),
     "mine", 0},
    {"rule mine f s: streamTimed f s ==> streamTimed f (streamMap id s)\n" MAIN("timed \"t\""), "mine", 0},
    {"rule mine s: s ==> streamMap id s\n" MAIN("timed \"t\""), "mine", 1},
};

START_TEST(rules_apply_where_they_should)
{
    ck_assert_uint_eq(count_firings(matches[_i].declarations, matches[_i].rule), matches[_i].count);
}

START_TEST(a_rule_that_cannot_match_draws_a_warning)
{
    Loaded loaded = load("rule mine f s: streamMap id (const s f) ==> streamMap f s\n" MAIN(RAW "streamMap id"));
    ck_assert_ptr_null(rewritten(loaded, exact, "mine"));
    ck_assert_uint_eq(loaded.context->diagnostics.count, 1);
    ck_assert_str_eq(loaded.context->diagnostics.items[0]->message,
                     "the rule `mine` can never apply: its left side does not use `f`");
    context_destroy(loaded.context);
}

static Origin *origin_at(Loaded loaded, size_t vertex)
{
    return (Origin *)loaded.graph->vertices.items[vertex].op->origin;
}

START_TEST(pinned_operators_stay)
{
    Loaded loaded = load(MAIN(RAW "streamMap double |> streamFilter big |> streamFilter even"));
    origin_at(loaded, 2)->is_pinned = true;
    ck_assert_uint_eq(rewrite_variants(loaded.program, loaded.graph, exact).variants.count, 1);
    context_destroy(loaded.context);
}

START_TEST(operators_with_different_estimates_are_not_united)
{
    Loaded loaded = load(MAIN("streamMerge (map (streamMap double) " RAWS ")"));
    origin_at(loaded, 1)->estimates = 7;
    ck_assert_ptr_null(rewritten(loaded, exact, "mapMerge"));
    origin_at(loaded, 3)->estimates = 7;
    ck_assert_ptr_nonnull(rewritten(loaded, exact, "mapMerge"));
    context_destroy(loaded.context);
}

START_TEST(moved_operators_keep_their_origins_and_fused_ones_their_tags)
{
    Loaded loaded = load(MAIN(RAW "streamMap double |> streamFilter big |> streamFilter even"));
    ck_assert_str_eq(outline(loaded, rewritten(loaded, exact, "mapFilter")),
                     "source a, filter big, map double, filter even, sink main");
    ck_assert_str_eq(outline(loaded, rewritten(loaded, exact, "filterFuse")),
                     "source a, map double, filter big+even, sink main");
    context_destroy(loaded.context);
}

START_TEST(a_function_that_both_sides_name_keeps_its_tag)
{
    Loaded loaded =
        load(MAIN(RAW "streamMap double |> streamWindow (chop 2) |> streamMap length |> streamNamed \"n\""));
    const Graph *graph = rewritten(loaded, exact, "mapChop mapLength");
    ck_assert_str_eq(outline(loaded, graph), "source a, window window, map n, sink main");
    ck_assert_ptr_eq(graph->vertices.items[2].op->arguments.items[0]->tag.origin, origin_at(loaded, 3));
    context_destroy(loaded.context);
}

START_TEST(pieces_share_out_the_whole)
{
    Loaded loaded = load("both n = big n && even n\n" MAIN(RAW "streamFilter (\\n -> n < 99 && both n)"));
    const Graph *graph = rewritten(loaded, exact, "splitFilter splitFilter");
    ck_assert_ptr_nonnull(graph);
    for (size_t i = 0; i < 3; i++) {
        const Expr *tag = graph->vertices.items[i + 1].op->arguments.items[0];
        ck_assert_ptr_eq(tag->tag.piece->whole, loaded.graph->vertices.items[1].op->arguments.items[0]);
        ck_assert(tag->tag.piece->from == i && tag->tag.piece->to == i + 1 && tag->tag.piece->count == 3);
    }
    const Piece *inner = graph->vertices.items[3].op->arguments.items[0]->tag.term->tag.piece;
    ck_assert_str_eq(inner->whole->global->name, "both");
    ck_assert(inner->from == 1 && inner->to == 2 && inner->count == 2);
    context_destroy(loaded.context);
}

START_TEST(each_variant_is_seen_once)
{
    /* Three maps can be grouped in four ways, whatever is fused first or split again. */
    Loaded loaded = load(MAIN(RAW "streamMap double |> streamMap negate |> streamMap abs"));
    ck_assert_uint_eq(rewrite_variants(loaded.program, loaded.graph, exact).variants.count, 4);
    context_destroy(loaded.context);
    loaded = load(MAIN(RAW "streamMap (double . negate . abs)"));
    ck_assert_uint_eq(rewrite_variants(loaded.program, loaded.graph, exact).variants.count, 4);
    context_destroy(loaded.context);
    loaded = load(MAIN("streamMerge " RAWS " |> streamMap double"));
    ck_assert_uint_eq(rewrite_variants(loaded.program, loaded.graph, exact).variants.count, 2);
    context_destroy(loaded.context);
}

START_TEST(work_done_once_is_not_moved_into_a_lambda)
{
    Loaded loaded = load(MAIN(RAW "streamFilter big |> streamFilter (flip Set.member (Set.fromList [1 .. 9999]))"));
    const Graph *graph = rewritten(loaded, exact, "filterFuse");
    ck_assert_ptr_nonnull(graph);
    const Expr *test = graph->vertices.items[1].op->arguments.items[0];
    ck_assert(test->kind == EXPR_LET && test->let.value->tag.origin == origin_at(loaded, 2));
    context_destroy(loaded.context);
}

START_TEST(one_step_serves_every_branch_of_one_shape)
{
    Loaded loaded = load(
        "sensor n = raw (show n) |> streamFilter (\\m -> big m && m < n)\n" MAIN("streamMerge (map sensor [1 .. 20])"));
    Variants variants = rewrite_variants(loaded.program, loaded.graph, one_step);
    ck_assert_uint_eq(variants.variants.count, 1 + 1 + 20);
    ck_assert_uint_eq(reached_by(loaded, variants, "splitFilter")->vertices.count, loaded.graph->vertices.count + 20);
    context_destroy(loaded.context);
}

static double place_of_window(void *data, const Graph *graph)
{
    (void)data;
    size_t place = 0;
    while (graph->vertices.items[place].op->kind != OPERATOR_WINDOW)
        place++;
    return (double)place;
}

START_TEST(the_search_is_bounded_and_follows_the_score)
{
    Loaded loaded = load(MAIN("foldl (\\s k -> streamMap (+ k) s) (raw \"a\") [1 .. 40] |> streamWindow (chop 2)"));
    Variants variants = rewrite_variants(loaded.program, loaded.graph, one_step);
    ck_assert(variants.variants.count == 41 && !variants.hit_budget);
    ck_assert_uint_eq(rewrite_variants(loaded.program, loaded.graph, (RewriteOptions){0}).variants.count, 1);

    variants = rewrite_variants(loaded.program, loaded.graph, (RewriteOptions){5, 400, .score = place_of_window});
    ck_assert(variants.variants.count == 400 && variants.hit_budget);
    bool moved_five_places = false;
    vector_each (variant, variants.variants)
        moved_five_places |= place_of_window(NULL, variant->graph) == 36;
    ck_assert(moved_five_places);
    context_destroy(loaded.context);
}

START_TEST(a_graph_is_shown_as_a_program)
{
    Loaded loaded =
        load(MAIN("streamMerge " RAWS " |> streamMap double |> streamWindow (chop 2) |> streamNamed \"w\""));
    ck_assert_str_eq(show_graph(loaded.program, rewritten(loaded, exact, "mapChop")),
                     "stream' = (streamSource \"a\" :: Stream Int)\n\n"
                     "stream2' = (streamSource \"b\" :: Stream Int)\n\n"
                     "main = streamMerge [stream', stream2']\n"
                     "  |> streamWindow (chop 2) |> streamNamed \"w\"\n"
                     "  |> streamMap (map double)\n"
                     "  |> streamSink\n");
    context_destroy(loaded.context);
}

void unit_add_tests(TCase *tests)
{
    tcase_add_test(tests, each_rule_of_the_library_fires);
    tcase_add_test(tests, the_papers_window_moves_only_if_reshaping_is_allowed);
    tcase_add_test(tests, a_tumbling_window_moves_without_permission);
    tcase_add_loop_test(tests, rules_apply_where_they_should, 0, COUNT_OF(matches));
    tcase_add_test(tests, a_rule_that_cannot_match_draws_a_warning);
    tcase_add_test(tests, pinned_operators_stay);
    tcase_add_test(tests, operators_with_different_estimates_are_not_united);
    tcase_add_test(tests, moved_operators_keep_their_origins_and_fused_ones_their_tags);
    tcase_add_test(tests, a_function_that_both_sides_name_keeps_its_tag);
    tcase_add_test(tests, pieces_share_out_the_whole);
    tcase_add_test(tests, each_variant_is_seen_once);
    tcase_add_test(tests, work_done_once_is_not_moved_into_a_lambda);
    tcase_add_test(tests, one_step_serves_every_branch_of_one_shape);
    tcase_add_test(tests, the_search_is_bounded_and_follows_the_score);
    tcase_add_test(tests, a_graph_is_shown_as_a_program);
}
