/* Feeds any bytes to the front end, as far as a stream graph. Beyond not crashing, every body must pass the
 * verifier, every error must be rendered, and what the printer writes must parse. */
#include <assert.h>
#include <string.h>

#include "compiler/base/render.h"
#include "compiler/core/print.h"
#include "compiler/format/format.h"
#include "compiler/graph/elaborate.h"
#include "compiler/types/checked.h"
#include "grammar/parse.h"

/* A folder that does not exist, so that `import` finds nothing. */
static const char path[] = "/nonexistent/program.sio";

/* Returns whether any of them wires streams by recursion. */
static bool print_definitions(Program *program, const Expr *expr, Table *seen)
{
    Context *context = program->context;
    bool may_be_endless = false;
    if (expr->kind == EXPR_GLOBAL && !expr->global->is_library && !table_get_pointer(seen, expr->global)) {
        table_put_pointer(context->arena, seen, expr->global, expr);
        const Expr *body = global_body(program, expr->global);
        const char *text = arena_format(context->arena, "printed = %s", print_expr(program, body));
        assert(!parse_module(context, source_from_text(context->arena, path, text, strlen(text)))->has_errors);
        may_be_endless =
            print_definitions(program, body, seen) || (expr->global->is_recursive && body->type->is_wiring);
    }
    for (size_t i = 0, count = expr_child_count(expr); i < count; i++)
        may_be_endless |= print_definitions(program, expr_child(expr, i), seen);
    return may_be_endless;
}

static void compile(Context *context, const CheckedProgram *checked)
{
    Program *program = program_from_checked(context, checked);
    if (!program)
        return;
    Table seen = {0};
    bool may_be_endless = false;
    vector_each (sink, program->sinks)
        may_be_endless |= print_definitions(program, expr_global(program, (*sink)->span, *sink), &seen);
    vector_each (rule, program->rules) {
        for (RuleSide side = RULE_LEFT; side <= RULE_RIGHT && !(*rule)->is_library; side++)
            rule_side(program, *rule, side, (*rule)->variables);
    }
    /* Endless wiring is refused, but with these checks on that takes as long as thousands of other inputs. */
    if (context->error_count == 0 && !may_be_endless)
        elaborate_program(program);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    static Context *lasting;
    static CheckedProgram *library;
    static FILE *nowhere;
    if (!lasting) {
        lasting = context_create();
        library = check_library(lasting);
        nowhere = fopen("/dev/null", "w");
        assert(nowhere);
    }
    Context *context = context_extend(lasting);
    Draft draft = {.main = source_from_text(context->arena, path, (const char *)bytes, size)};
    const CheckedProgram *checked = check_draft(context, library, &draft);
    if (context->error_count == 0)
        compile(context, checked);
    diagnostics_render(context, nowhere, false);
    assert(format_source(context, draft.main) || parse_module(context, draft.main)->has_errors);
    context_destroy(context);
    return 0;
}
