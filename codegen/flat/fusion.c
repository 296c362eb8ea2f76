/* Fuses list pipelines, by the rules of stdlib/internal/Fused.sio. A list that has been put off must be used at most
 * once, and not inside a function, or its work would be repeated. So it is made as soon as it goes anywhere else. */
#include <ctype.h>
#include <string.h>

#include "codegen/flat/known.h"

static Known *rule_named(Specialiser *specialiser, const char *name, KnownList arguments)
{
    Program *program = specialiser->program;
    if (!program_library_has(program, "Fused", name))
        return NULL;
    TypeList types = {0};
    vector_each (argument, arguments)
        vector_push(specialiser->arena, &types, (*argument)->type);
    return known_global(specialiser, (Span){0}, program_library(program, "Fused", name, types));
}

static bool is_on_lists(const Known *function, size_t count)
{
    const Global *global = function->global;
    return global && global->is_library && global->is_top_level &&
           (strcmp(global->module, "Lists") == 0 || strcmp(global->module, "Maybes") == 0) &&
           function->lambda->lambda.parameters.count == function->parts.count + count;
}

Known *fusion_call(Specialiser *specialiser, Span span, const Known *function, KnownList given)
{
    if (!is_on_lists(function, given.count))
        return NULL;
    Arena *arena = specialiser->arena;
    const char *name = function->global->name;
    KnownList arguments = known_join(specialiser, function->parts, given);
    const Deferred *list = vector_last(arguments)->deferred;
    if (list && !(vector_last(arguments)->variable && vector_last(arguments)->scope->is_open)) {
        KnownList all = known_join(specialiser, (KnownList){arguments.items, arguments.count - 1, 0}, list->arguments);
        Known *fused =
            rule_named(specialiser, arena_format(arena, "%sOf%c%s", name, toupper(*list->name), list->name + 1), all);
        if (fused)
            return known_apply(specialiser, span, fused, all);
    }
    Known *make = rule_named(specialiser, arena_format(arena, "%sNow", name), arguments);
    if (!make)
        return NULL;
    Deferred deferred = {name, span, make, arguments};
    return known_make(specialiser, (Known){.kind = KNOWN_DEFERRED,
                                           .type = type_result(function->type, given.count),
                                           .deferred = arena_copy(arena, &deferred, sizeof deferred)});
}

Known *fusion_force(Specialiser *specialiser, Known *known)
{
    return known->deferred ? known_variable(specialiser, known_residual(specialiser, known)) : known;
}

/* A use inside a lambda counts as many. */
static size_t count_uses(const Expr *term, const Local *local)
{
    if (term->kind == EXPR_LAMBDA)
        return locals_contain(term->lambda.captures, local) ? 2 : 0;
    size_t uses = term->kind == EXPR_LOCAL && term->local == local;
    for (size_t i = 0; i < expr_child_count(term) && uses < 2; i++)
        uses += count_uses(expr_child(term, i), local);
    return uses;
}

Known *fusion_bind(Specialiser *specialiser, Known *value, const Local *local, const Expr *scope)
{
    return value->deferred && count_uses(scope, local) > 1 ? fusion_force(specialiser, value) : value;
}
