/* `sio rules`: lists the rewrite rules, checks them, or looks for more. */
#include <stdio.h>
#include <string.h>

#include "compiler/driver/driver.h"
#include "compiler/laws/check.h"
#include "compiler/laws/discover.h"
#include "compiler/rewrite/pattern.h"

enum { SCRATCH_SIZE = 24 << 20 };

static const char *const class_names[] = {"exact", RULE_CLASS_NAMES};

static void print_comment(const char *text)
{
    while (text && *text) {
        size_t length = strcspn(text, "\n");
        printf("-- %.*s\n", (int)length, text);
        text += length + (text[length] == '\n');
    }
}

static Status list_rules(const Rewriter *rewriter)
{
    vector_each (entry, rewriter->rules) {
        const Rule *rule = entry->rule;
        printf("%s", entry == rewriter->rules.items ? "" : "\n");
        print_comment(rule->doc);
        if (!entry->builtin)
            printf("%.*s\n", (int)(rule->text.end - rule->text.start), rule->text.source->text + rule->text.start);
        else if (rule->rule_class == RULE_EXACT)
            printf("rule %s, built in:\n  %s\n", rule->name, entry->builtin->sketch);
        else
            printf("rule (%s) %s, built in:\n  %s\n", class_names[rule->rule_class], rule->name,
                   entry->builtin->sketch);
    }
    return STATUS_DONE;
}

static void report_verdict(Context *context, const Rule *rule, Verdict verdict)
{
    printf("%-24s %-8s ", rule->name, class_names[rule->rule_class]);
    if (verdict.kind == VERDICT_HOLDS) {
        printf("holds in %zu cases\n", verdict.case_count);
    } else if (verdict.kind == VERDICT_FAILS) {
        printf("FAILS, with a counterexample of %zu event%s:\n%s", verdict.event_count,
               verdict.event_count == 1 ? "" : "s", verdict.text);
        report_error(context, rule->span, "the rule `%s` does not hold: the check found a counterexample", rule->name);
    } else {
        printf("NOT TESTED\n");
        report_error(context, rule->span, "the rule `%s` cannot be tested: %s", rule->name, verdict.text);
    }
    fflush(stdout);
}

/* A check leaves megabytes in its arena, so the library's rules are checked in short-lived compilations. */
static Status check_rules(Rewriter *rewriter, size_t seed)
{
    Context *context = rewriter->program->context;
    RewriteRule *rules = rewriter->rules.items;
    size_t index = 0;
    while (index < rewriter->rules.count && rules[index].rule->is_library) {
        Context *scratch = context_create();
        Rewriter *library = rewriter_create(driver_load(scratch, NULL));
        size_t limit = arena_size(scratch->arena) + SCRATCH_SIZE;
        for (; index < library->rules.count && arena_size(scratch->arena) < limit; index++)
            report_verdict(context, rules[index].rule, check_rule(library, &library->rules.items[index], seed));
        context_destroy(scratch);
    }
    for (; index < rewriter->rules.count; index++)
        report_verdict(context, rules[index].rule, check_rule(rewriter, &rules[index], seed));
    return context->error_count ? STATUS_ERROR : STATUS_DONE;
}

static Status discover_rules(Program *program, size_t seed)
{
    Discoveries found = discover_laws(program, seed);
    printf("-- %zu pipelines were run on %zu cases each. The rules imply %zu of their laws, but not these %zu.\n",
           found.pipeline_count, found.case_count, found.implied_count, found.laws.count);
    vector_each (law, found.laws)
        printf("\n%s", *law);
    return STATUS_DONE;
}

Status command_rules(Context *context, const Options *options)
{
    Program *program = driver_load(context, options->program);
    if (!program)
        return STATUS_ERROR;
    vector_each (rule, program->rules)
        pattern_create(program, *rule); /* For its warning. */
    Rewriter *rewriter = rewriter_create(program);
    Status status = options->check ? check_rules(rewriter, options->seed) : STATUS_DONE;
    if (status == STATUS_DONE && options->discover)
        return discover_rules(program, options->seed);
    return options->check ? status : list_rules(rewriter);
}
