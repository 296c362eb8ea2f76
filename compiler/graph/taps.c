#include "compiler/graph/taps.h"

#include <string.h>

#include "compiler/base/suggest.h"
#include "compiler/base/text.h"

bool taps_print(Program *program, const Deployment *deployment, const Operator *op)
{
    vector_each (name, deployment->taps)
        if (op->origin && strcmp(*name, operator_name(program, op)) == 0)
            return true;
    return false;
}

static void check_tap(Program *program, OperatorList operators, const char *name)
{
    Context *context = program->context;
    Text known = {.arena = context->arena};
    vector_each (op, operators) {
        if (!(*op)->origin)
            continue;
        if (strcmp(name, operator_name(program, *op)) == 0) {
            if ((*op)->type->has_function)
                report_error(context, (*op)->origin->span, "`%s` cannot be tapped, since it emits functions", name);
            return;
        }
        text_format(&known, "%s`%s`", known.size ? ", " : "", operator_name(program, *op));
    }
    Diagnostic *error = report_error(context, (Span){0}, "--tap: there is no operator `%s`", name);
    report_note(context, error, (Span){0}, "the operators are %s", text_string(&known));
    report_hint(context, error, "to give one a name, put `|> streamNamed \"NAME\"` after it");
}

bool taps_check(Program *program, const Deployment *deployment)
{
    vector_each (name, deployment->taps)
        check_tap(program, graph_operators(program, deployment->graph), *name);
    return !program->context->error_count;
}
