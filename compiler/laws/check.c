#include "compiler/laws/check.h"

#include <string.h>

#include "compiler/base/text.h"
#include "compiler/core/print.h"
#include "compiler/laws/trial.h"
#include "compiler/rewrite/pattern.h"
#include "compiler/rewrite/show.h"
#include "compiler/rewrite/terms.h"

/* Each wiring is run on several inputs. The first are short, so that the first to fail is nearly as small as any. */
enum { WIRINGS = 120, INPUTS_PER_WIRING = 10, LONGEST_INPUT = 8, MOST_DRAWS = 20 * WIRINGS };

/* A counterexample of more events than this may be only the smallest nearby, so a few more are looked for. */
enum { SMALL_ENOUGH = 2, MOST_FAILURES = 8 };

/* A right side that needs far more steps than its left is taken not to end. */
enum { LEFT_FUEL = 100000, RIGHT_FUEL = 50 * LEFT_FUEL };

typedef enum { OUTCOME_SAME, OUTCOME_DIFFERENT, OUTCOME_UNKNOWN } Outcome;

typedef struct {
    Rewriter *rewriter;
    Program *program;
    RewriteRule *rule;
    Trial *trial;
    const Operator *left, *right;
    EventList left_events, right_events;
    Failure right_failure;
} Check;

static void wire_written_rule(Check *check)
{
    Trial *trial = check->trial;
    const Rule *rule = check->rule->rule;
    choices_turn_to(&trial->choices, TAPE_TYPES);
    TypeList types = generate_types(&trial->generator, rule->variables);
    const Expr *left = rule_side(check->program, rule, RULE_LEFT, types);
    const Expr *right = rule_side(check->program, rule, RULE_RIGHT, types);
    if (!left || !right)
        return;
    generator_learn(&trial->generator, left);
    generator_learn(&trial->generator, right);
    trial_draw_arguments(trial, left->type, rule->parameters, rule->must_be_ordered);
    check->left = trial_wire(trial, left);
    check->right = trial_wire(trial, right);
}

/* A network in which the sources that have a bit of their last letter in common share a node. */
enum { SAMPLE_JUNCTIONS = 2 };

static bool passes_by_name(const void *data, const Operator *source, size_t junction)
{
    (void)data;
    return source->endpoint && source->endpoint[strlen(source->endpoint) - 1] >> junction & 1;
}

/* The left side is one of the rule's samples, and the right is one of the things that it makes of that. */
static void wire_builtin_rule(Check *check)
{
    Trial *trial = check->trial;
    Program *program = check->program;
    Global *global = program_library(program, "Samples", check->rule->builtin->samples, (TypeList){0});
    const Expr *function = global_body(program, global);
    trial_draw_arguments(trial, function->type, trial_parameter_names(program, function), NULL);
    const Operator *samples = trial_wire(trial, function);
    if (!samples)
        return;
    choices_turn_to(&trial->choices, TAPE_REWRITE);
    check->left = samples->inputs.items[choose(&trial->choices, samples->inputs.count)];

    Site site = {check->rewriter, graph_of_stream(program, check->left), 0};
    check->rewriter->junctions = (Junctions){SAMPLE_JUNCTIONS, passes_by_name, NULL};
    identity_admit(&check->rewriter->identities, site.graph);
    OperatorList rights = {0};
    for (; site.vertex < site.graph->vertices.count; site.vertex++) {
        OperatorList replacements = {0};
        rewriter_apply(site, check->rule, &replacements);
        vector_each (replacement, replacements)
            vector_push(program->context->arena, &rights,
                        rewriter_splice(site, *replacement).items[0]->inputs.items[0]);
    }
    check->right = rights.count ? rights.items[choose(&trial->choices, rights.count)] : NULL;
}

/* Functions cannot be compared, but what a random function makes of them can. */
static void observe_functions(Check *check)
{
    Program *program = check->program;
    choices_turn_to(&check->trial->choices, TAPE_REWRITE);
    const Type *type = type_function(program, check->left->type, type_simple(program, TYPE_INT));
    const Expr *observer = generate_term(&check->trial->generator, type);
    check->left = rewriter_map(check->rewriter, observer, check->left);
    check->right = rewriter_map(check->rewriter, observer, check->right);
}

static bool draw_wiring(Check *check)
{
    check->left = check->right = NULL;
    if (check->rule->builtin)
        wire_builtin_rule(check);
    else
        wire_written_rule(check);
    if (check->left && check->right && check->left->type->has_function)
        observe_functions(check);
    return check->left && check->right && !check->trial->generator.beyond_reach;
}

static uint64_t digest(const Check *check, EventList events)
{
    bool is_rough = check->rule->builtin && check->rule->builtin->is_checked_roughly;
    return trial_digest(check->trial, check->left->type, events, check->rule->rule->rule_class, is_rough);
}

static Outcome draw_input(Check *check, size_t length)
{
    trial_draw_events(check->trial, length);
    if (check->trial->generator.beyond_reach || trial_run(check->trial, check->left, LEFT_FUEL, &check->left_events))
        return OUTCOME_UNKNOWN;
    check->right_failure = trial_run(check->trial, check->right, RIGHT_FUEL, &check->right_events);
    bool is_same = !check->right_failure && digest(check, check->left_events) == digest(check, check->right_events);
    return is_same ? OUTCOME_SAME : OUTCOME_DIFFERENT;
}

static bool still_fails(void *check)
{
    return draw_wiring(check) && draw_input(check, 0) == OUTCOME_DIFFERENT;
}

static void describe_argument(const Check *check, Text *text, Symbol name, WiringArgument argument)
{
    if (argument.term) {
        text_format(text, "  %s = %s\n", name, print_expr(check->program, argument.term));
    } else if (!argument.stream) {
        text_format(text, "  %s = [", name);
        vector_each (stream, argument.streams)
            text_format(text, "%s%s", stream == argument.streams.items ? "" : ", ", (*stream)->endpoint);
        text_append(text, "]\n");
    }
}

static Verdict describe_failure(const Check *check)
{
    Trial *trial = check->trial;
    Verdict verdict = {.kind = VERDICT_FAILS};
    Text text = {.arena = check->program->context->arena};
    if (check->rule->builtin)
        text_format(&text, "  %s\n    ==> %s\n", show_stream(check->program, check->left),
                    show_stream(check->program, check->right));
    for (size_t i = 0; !check->rule->builtin && i < trial->names.count; i++)
        describe_argument(check, &text, trial->names.items[i], trial->arguments.items[i]);
    vector_each (feed, trial->feeds) {
        text_format(&text, "  %s = %s\n", feed->stream->endpoint,
                    trial_show_events(trial, feed->stream->type, feed->events));
        vector_each (event, feed->events)
            verdict.event_count += !event->is_watermark;
    }
    text_format(&text, "  the left side gives:  %s\n", trial_show_events(trial, check->left->type, check->left_events));
    if (check->right_failure)
        text_format(&text, "  the right side %s, and may never end\n", failure_describe(check->right_failure));
    else
        text_format(&text, "  the right side gives: %s\n",
                    trial_show_events(trial, check->left->type, check->right_events));
    verdict.text = text_string(&text);
    return verdict;
}

static Verdict shrink(Check *check)
{
    if (!check->right_failure) /* Each further attempt would use up all of its fuel. */
        choices_shrink(&check->trial->choices, still_fails, check);
    check->trial->choices.is_replaying = true;
    still_fails(check);
    check->trial->choices.is_replaying = false;
    return describe_failure(check);
}

/* Runs the wiring in hand on inputs of about that length, until one fails. */
static bool finds_failure(Check *check, size_t length, size_t *case_count)
{
    for (size_t i = 0; i < INPUTS_PER_WIRING; i++) {
        Outcome outcome = draw_input(check, length);
        *case_count += outcome != OUTCOME_UNKNOWN;
        if (outcome == OUTCOME_DIFFERENT)
            return true;
    }
    return false;
}

static Verdict untested(const Check *check)
{
    const Type *type = check->trial->generator.beyond_reach;
    const char *text = "no case could be wired and run to its end";
    if (type)
        text = arena_format(check->program->context->arena, "there is no way to draw a random `%s`",
                            type_show(check->program, type));
    return (Verdict){.kind = VERDICT_UNTESTED, .text = text};
}

Verdict check_rule(Rewriter *rewriter, RewriteRule *rule, uint64_t seed)
{
    Check check = {rewriter, rewriter->program, rule, .trial = trial_create(rewriter->program, hash_number(0, seed))};
    Verdict verdict = {.kind = VERDICT_HOLDS};
    size_t wirings = 0, failures = 0, case_count = 0;
    for (size_t draws = 0; draws < MOST_DRAWS && wirings < WIRINGS && failures < MOST_FAILURES; draws++) {
        if (!draw_wiring(&check) || !finds_failure(&check, 1 + wirings++ * LONGEST_INPUT / WIRINGS, &case_count))
            continue;
        Verdict found = shrink(&check);
        if (!failures++ || found.event_count < verdict.event_count)
            verdict = found;
        if (verdict.event_count <= SMALL_ENOUGH)
            break;
    }
    verdict.case_count = case_count;
    return case_count ? verdict : untested(&check);
}
