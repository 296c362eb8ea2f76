/* The patterns form a matrix, with a row for each clause. It is split by what its first column tests, until the top
 * row tests nothing (that clause is reached) or no row is left (the way there is a value that nothing matches). */
#include "compiler/types/coverage.h"

#include <stdlib.h>
#include <string.h>

#include "compiler/base/text.h"
#include "compiler/types/probe.h"
#include "grammar/parse.h"

enum {
    SHOWN_GAPS = 4,
    STEP_LIMIT = 4 * 1000 * 1000,
    DEPTH_LIMIT = 2 * NESTING_LIMIT,
};

/* A list of probes. Where one describes a value, it stops early if any value will do for the rest. */
typedef struct Cell {
    const Probe *probe; /* NULL for any value. */
    const struct Cell *next;
} Cell;

typedef struct {
    const Cell *cells;
    size_t probe_count; /* Of its cells, those that test something. */
    size_t clause;
} Row;

typedef VECTOR(Row) Matrix;

/* Values that nothing matches, up to one more than is shown. */
typedef struct {
    const Cell *items[SHOWN_GAPS + 1];
    size_t count;
} Gaps;

typedef struct {
    Arena *arena;                /* Lasts for one match. */
    bool *is_total, *is_reached; /* For each clause: its guards cannot all fail; some value gets to it. */
    size_t steps;
    bool is_unsound; /* The patterns have errors, which were reported. */
    bool is_too_hard;
} Coverage;

static void cover(Coverage *coverage, Matrix matrix, Gaps *gaps, size_t depth);

static const Cell *push_cell(Coverage *coverage, const Probe *probe, const Cell *next)
{
    coverage->steps++;
    return arena_copy(coverage->arena, &(Cell){probe, next}, sizeof(Cell));
}

/* The row for values that pass `probe`: the parts of those take the place of its first cell. */
static Row open_row(Coverage *coverage, Row row, const Probe *probe)
{
    const Probe *own = row.cells->probe;
    row.cells = row.cells->next;
    row.probe_count -= own != NULL;
    coverage->steps++;
    for (size_t i = probe ? probe->arity : 0; i-- > 0;) {
        const Probe *part = own ? probe_part(own, probe, i) : NULL;
        row.cells = push_cell(coverage, part, row.cells);
        row.probe_count += part != NULL;
    }
    return row;
}

/* The reverse, for a gap found among those rows. */
static void add_gap(Coverage *coverage, Gaps *gaps, const Probe *probe, const Cell *cells)
{
    if (gaps->count == COUNT_OF(gaps->items))
        return;
    Probe *closed = probe ? probe_copy(coverage->arena, probe) : NULL;
    for (size_t i = 0; probe && i < probe->arity && cells; i++, cells = cells->next)
        closed->parts[i] = cells->probe;
    gaps->items[gaps->count++] = push_cell(coverage, closed, cells);
}

/* Takes the rows that have that probe and those that have none, in the order of their clauses. */
static Gaps cover_branch(Coverage *coverage, const Probe *probe, Matrix testing, Matrix accepting, size_t depth)
{
    size_t count = testing.count + accepting.count;
    Matrix opened = {arena_array(coverage->arena, Row, count), count, count};
    size_t t = 0, a = 0;
    vector_each (row, opened) {
        bool is_testing =
            a == accepting.count || (t < testing.count && testing.items[t].clause < accepting.items[a].clause);
        *row = open_row(coverage, is_testing ? testing.items[t++] : accepting.items[a++], probe);
        if (coverage->steps > STEP_LIMIT)
            break;
    }
    Gaps gaps = {0};
    cover(coverage, opened, &gaps, depth + 1);
    return gaps;
}

static int compare_rows(const void *left, const void *right)
{
    const Row *a = left, *b = right;
    int by_test = probe_compare(a->cells->probe, b->cells->probe);
    return by_test ? by_test : (a->clause > b->clause) - (a->clause < b->clause);
}

/* The values that pass none of the column's probes, which are sorted. */
static void cover_others(Coverage *coverage, Matrix testing, Matrix accepting, Gaps *gaps, size_t depth)
{
    const Probe *sample = testing.count ? testing.items[0].cells->probe : NULL;
    size_t variants = sample ? probe_variant_count(sample) : 0, next = 0;
    VECTOR(const Probe *) untested = {0};
    if (!variants)
        vector_push(coverage->arena, &untested, NULL);
    for (size_t tag = 0; tag < variants && untested.count <= SHOWN_GAPS; tag++) {
        size_t first = next;
        while (next < testing.count && testing.items[next].cells->probe->tag == tag)
            next++;
        if (next == first)
            vector_push(coverage->arena, &untested, probe_variant(coverage->arena, sample, tag));
    }
    if (!untested.count)
        return;
    Gaps rest = cover_branch(coverage, NULL, (Matrix){0}, accepting, depth);
    vector_each (probe, untested)
        for (size_t i = 0; i < rest.count && gaps->count < COUNT_OF(gaps->items); i++)
            gaps->items[gaps->count++] = push_cell(coverage, *probe, rest.items[i]);
}

static void cover_tested(Coverage *coverage, Matrix testing, Matrix accepting, Gaps *gaps, size_t depth)
{
    for (size_t first = 0, end = 0; first < testing.count && !coverage->is_too_hard; first = end) {
        const Probe *probe = testing.items[first].cells->probe;
        for (end = first + 1; end < testing.count && probe_compare(probe, testing.items[end].cells->probe) == 0; end++)
            probe = probe_widen(coverage->arena, probe, testing.items[end].cells->probe);
        Gaps inner = cover_branch(coverage, probe, (Matrix){.items = testing.items + first, .count = end - first},
                                  accepting, depth);
        for (size_t i = 0; i < inner.count; i++)
            add_gap(coverage, gaps, probe, inner.items[i]);
    }
}

static void cover(Coverage *coverage, Matrix matrix, Gaps *gaps, size_t depth)
{
    coverage->is_too_hard |= coverage->steps > STEP_LIMIT || depth > DEPTH_LIMIT;
    if (coverage->is_too_hard || coverage->is_unsound)
        return;
    for (; matrix.count && !matrix.items[0].probe_count; matrix.items++, matrix.count--) {
        coverage->is_reached[matrix.items[0].clause] = true;
        if (coverage->is_total[matrix.items[0].clause])
            return;
    }
    if (!matrix.count) {
        gaps->items[gaps->count++] = NULL;
        return;
    }
    Matrix testing = {0}, accepting = {0};
    vector_each (row, matrix) {
        Matrix *side = row->cells->probe ? &testing : &accepting;
        vector_push(coverage->arena, side, *row);
        coverage->is_unsound |= side == &testing && !probe_is_akin(testing.items[0].cells->probe, row->cells->probe);
    }
    if (coverage->is_unsound)
        return;
    if (testing.count)
        qsort(testing.items, testing.count, sizeof(Row), compare_rows);
    cover_others(coverage, testing, accepting, gaps, depth);
    cover_tested(coverage, testing, accepting, gaps, depth);
}

static Row first_row(Coverage *coverage, AstPatternList patterns, size_t clause)
{
    Row row = {.clause = clause};
    for (size_t i = patterns.count; i-- > 0;) {
        const Probe *probe = probe_of_pattern(coverage->arena, patterns.items[i], &coverage->is_unsound);
        row.cells = push_cell(coverage, probe, row.cells);
        row.probe_count += probe != NULL;
    }
    return row;
}

static const char *show_gaps(Arena *arena, const Gaps *gaps, size_t width)
{
    Text text = {.arena = arena};
    for (size_t i = 0; i < gaps->count; i++) {
        text_append(&text, !i ? "" : i + 1 < gaps->count ? ", " : " or ");
        if (i == SHOWN_GAPS) {
            text_append(&text, "others");
            break;
        }
        const Cell *cell = gaps->items[i];
        for (size_t column = 0; column < width; column++, cell = cell ? cell->next : NULL) {
            text_append(&text, column ? " " : "`");
            probe_write(&text, cell ? cell->probe : NULL, width > 1);
        }
        text_append(&text, "`");
    }
    return text_string(&text);
}

static bool is_any_value(const Cell *gap)
{
    while (gap && !gap->probe)
        gap = gap->next;
    return !gap;
}

static Diagnostic *report_gaps(Checker *checker, const Gaps *gaps, size_t width, Span span, const char *subject)
{
    if (is_any_value(gaps->items[0]))
        return report_error(checker->context, span, "%s does not cover every value", subject);
    return report_error(checker->context, span, "%s does not cover %s", subject,
                        show_gaps(checker->arena, gaps, width));
}

static void explain_gaps(Checker *checker, const Coverage *coverage, AstClauseList clauses, Diagnostic *error)
{
    error->label = "a match must be exhaustive";
    error->hint = "add the missing cases, or end with one for `_`, which matches anything";
    for (size_t i = clauses.count; i-- > 0;)
        if (!coverage->is_total[i] && clauses.items[i]->bodies.count) {
            report_note(checker->context, error, vector_last(clauses.items[i]->bodies).condition->span,
                        "this guard may fail");
            error->hint = "add the missing cases; guards cover every value only if they end with `| otherwise`";
            return;
        }
}

static bool check_guards(Checker *checker, const AstClause *clause)
{
    for (size_t i = 0; i < clause->bodies.count; i++)
        if (checked_is_unconditional(&clause->bodies.items[i])) {
            if (i + 1 < clause->bodies.count)
                report_warning(checker->context, clause->bodies.items[i + 1].condition->span,
                               "this guard is never reached")
                    ->label = "it comes after `otherwise`";
            return true;
        }
    return !clause->bodies.count;
}

static void warn_unreached(Checker *checker, const Coverage *coverage, AstClauseList clauses)
{
    for (size_t i = 0; i < clauses.count; i++) {
        AstPatternList patterns = clauses.items[i]->patterns;
        if (!coverage->is_reached[i])
            report_warning(checker->context, span_join(patterns.items[0]->span, vector_last(patterns)->span),
                           "this pattern is never reached")
                ->label = "those before it match every value that it does";
    }
}

/* Returns the error for values that nothing matches, if there are any. */
static Diagnostic *check_match(Checker *checker, AstClauseList clauses, Span span, const char *subject)
{
    Arena *arena = arena_create();
    Coverage coverage = {.arena = arena,
                         .is_total = arena_array(arena, bool, clauses.count),
                         .is_reached = arena_array(arena, bool, clauses.count),
                         .is_unsound = checker->module->is_incomplete};
    size_t width = clauses.items[0]->patterns.count;
    Matrix matrix = {0};
    for (size_t i = 0; i < clauses.count; i++) {
        coverage.is_total[i] = check_guards(checker, clauses.items[i]);
        coverage.is_unsound |= clauses.items[i]->patterns.count != width;
        vector_push(arena, &matrix, first_row(&coverage, clauses.items[i]->patterns, i));
    }
    Gaps gaps = {0};
    cover(&coverage, matrix, &gaps, 0);
    Diagnostic *error = NULL;
    if (coverage.is_too_hard) {
        report_error(checker->context, span, "%s is too large to check that it covers every value", subject)->hint =
            "split it into smaller matches";
    } else if (!coverage.is_unsound) {
        if (width)
            warn_unreached(checker, &coverage, clauses);
        if (gaps.count)
            explain_gaps(checker, &coverage, clauses, error = report_gaps(checker, &gaps, width, span, subject));
    }
    arena_destroy(arena);
    return error;
}

/* Most matches are of this kind, and need no matrix. */
static bool is_plain(const AstPattern *pattern)
{
    vector_each (part, pattern->parts)
        if (!is_plain(*part))
            return false;
    return pattern->kind != AST_PATTERN_LITERAL && pattern->kind != AST_PATTERN_CONSTRUCTOR &&
           pattern->kind != AST_PATTERN_LIST && pattern->kind != AST_PATTERN_CONS;
}

void coverage_of_clauses(Checker *checker, AstClauseList clauses, Span span, const char *subject)
{
    bool is_trivial = clauses.count == 1 && !clauses.items[0]->bodies.items[0].condition;
    vector_each (pattern, clauses.items[0]->patterns)
        is_trivial &= is_plain(*pattern);
    if (!is_trivial)
        check_match(checker, clauses, span, subject);
}

void coverage_of_pattern(Checker *checker, AstPattern *pattern, const char *subject)
{
    if (is_plain(pattern))
        return;
    AstClause *clause = &(AstClause){.patterns = {.items = &pattern, .count = 1}};
    Diagnostic *error = check_match(checker, (AstClauseList){.items = &clause, .count = 1}, pattern->span, subject);
    if (error) {
        error->label = "it must always match";
        error->hint = "use `case`, with an alternative for each kind of value";
    }
}
