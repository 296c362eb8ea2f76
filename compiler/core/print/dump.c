/* Prints the definitions that a program's sinks reach, for `sio build --dump core`. */
#include "compiler/base/text.h"
#include "compiler/core/print.h"

typedef struct {
    Arena *arena;
    Table seen;
    VECTOR(Global *) globals; /* In order of first use. */
} Reached;

static void add_global(Reached *reached, Global *global)
{
    if (table_get_pointer(&reached->seen, global))
        return;
    table_put_pointer(reached->arena, &reached->seen, global, global);
    vector_push(reached->arena, &reached->globals, global);
}

static void add_globals_in(Reached *reached, const Expr *expr)
{
    if (expr->kind == EXPR_GLOBAL)
        add_global(reached, expr->global);
    for (size_t i = 0; i < expr_child_count(expr); i++)
        add_globals_in(reached, expr_child(expr, i));
}

const char *print_program(Program *program)
{
    Reached reached = {.arena = program->context->arena};
    Text text = {.arena = reached.arena};
    vector_each (sink, program->sinks)
        add_global(&reached, *sink);
    for (size_t i = 0; i < reached.globals.count; i++) {
        Global *global = reached.globals.items[i];
        const Expr *body = global_body(program, global);
        add_globals_in(&reached, body);
        if (!global->is_top_level) /* A lifted function is printed where it is used. */
            continue;
        const char *name =
            global->module ? arena_format(reached.arena, "%s.%s", global->module, global->name) : global->name;
        text_format(&text, "%s%s :: %s\n%s = %s\n", i > 0 ? "\n" : "", name, type_show(program, global->type), name,
                    print_expr(program, body));
    }
    return text_string(&text);
}
