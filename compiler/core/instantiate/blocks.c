/* Translates `let` and `where`. The body comes first; each use of a definition asks for a copy of it at some types,
 * and the copies are then translated and bound, from the last group of the block to the first. */
#include <assert.h>

#include "compiler/core/instantiate/marks.h"

typedef struct {
    const Definition *definition;
    TypeList arguments;
    const Local *local; /* Unused in a recursive group. */
    const Type *type;
    size_t index;
} Copy;

typedef struct {
    const Binding *binding;
    const Local *local;
} Part;

/* What has been asked of one group of definitions. */
typedef struct {
    Scope *scope;
    VECTOR(Copy *) copies;
    Table known;        /* From a definition and its type arguments to its copy. */
    const Local *tuple; /* If it is recursive: the LET_GROUP. */
    VECTOR(Part) parts; /* If it is a pattern binding: the names that are used. */
} Group;

static void *look_up(const Scope *scope, const void *key)
{
    for (; scope; scope = scope->parent) {
        void *found = table_get_pointer(&scope->locals, key);
        if (found)
            return found;
    }
    return NULL;
}

Variable *bind_variable(Scope *scope, const Binding *binding, const Local *local)
{
    Variable *variable = arena_copy(scope->arena, &(Variable){.local = local}, sizeof(Variable));
    table_put_pointer(scope->arena, &scope->locals, binding, variable);
    return variable;
}

void block_open(Scope *scope, AstDeclarationList block)
{
    DefinitionGroupList groups = block.count > 0 ? checked_groups(block) : (DefinitionGroupList){0};
    vector_each (checked, groups) {
        Group *group = arena_copy(scope->arena, &(Group){.scope = scope}, sizeof(Group));
        if (checked->is_recursive) {
            /* How many copies it will hold is not known yet, and nothing asks for its type. */
            group->tuple = fresh_local(scope, "group", type_simple(scope->program, TYPE_TUPLE));
            mark_of(scope->instantiator, group->tuple)->kind = LET_GROUP;
        }
        vector_each (member, checked->members)
            table_put_pointer(scope->arena, &scope->locals, *member, group);
    }
}

/* Uses */

static const Expr *use_copy(Scope *scope, const AstExpr *use, const Definition *definition)
{
    Program *program = scope->program;
    Group *group = look_up(scope, definition);
    TypeList arguments = concrete_types(scope, use->checked->type_arguments);
    void **slot = instance_slot(scope->arena, &group->known, definition, arguments);
    if (!*slot) {
        const Type *type = concrete_type(scope, use->checked->type);
        Copy copy = {definition, arguments, local_new(program, definition->declaration->name.name, type), type,
                     group->copies.count};
        *slot = arena_copy(scope->arena, &copy, sizeof copy);
        vector_push(scope->arena, &group->copies, *slot);
    }
    const Copy *copy = *slot;
    if (!group->tuple)
        return expr_local(program, use->span, copy->local);
    return expr_make(program, (Expr){EXPR_FIELD, copy->type, use->span,
                                     .field = {expr_local(program, use->span, group->tuple), copy->index}});
}

const Expr *use_local(Scope *scope, const AstExpr *use)
{
    const Binding *binding = use->checked->binding;
    if (binding->kind == BINDING_DEFINITION)
        return use_copy(scope, use, binding->definition);
    Variable *variable = look_up(scope, binding);
    if (!variable) {
        Group *group = look_up(scope, binding->definition);
        assert(group);
        Part part = {binding, local_new(scope->program, binding->name, concrete_type(group->scope, binding->type))};
        vector_push(scope->arena, &group->parts, part);
        variable = bind_variable(group->scope, binding, part.local);
    }
    variable->is_used = true;
    return expr_local(scope->program, use->span, variable->local);
}

/* Binding */

static const Expr *translate_copy(const Group *group, const Copy *copy)
{
    Scope *scope = group->scope;
    if (copy->arguments.count > 0)
        scope = scope_create(scope->instantiator, scope, copy->definition, copy->arguments);
    return translate_definition(scope, copy->definition);
}

static const Expr *bind_recursive(const Group *group, const Expr *body)
{
    Scope *scope = group->scope;
    ExprList members = {0};
    for (size_t i = 0; i < group->copies.count; i++) { /* Translating one may ask for more. */
        const Copy *copy = group->copies.items[i];
        vector_push(scope->arena, &members, translate_copy(group, copy));
        vector_push(scope->arena, &mark_of(scope->instantiator, group->tuple)->names, copy->local->name);
    }
    return expr_let(scope->program, group->tuple,
                    expr_construct(scope->program, body->span, group->tuple->type, 0, members), body);
}

static const Expr *bind_pattern(const Group *group, const Definition *definition, const Expr *body)
{
    Scope *scope = group->scope;
    const AstPattern *pattern = definition->declaration->pattern;
    const Expr *value = translate_definition(scope, definition);
    const Local *whole = fresh_local(scope, "parts", value->type);
    LetList parts = {0};
    vector_each (part, group->parts)
        vector_push(scope->arena, &parts,
                    (Let){part->local,
                          project(scope, expr_local(scope->program, pattern->span, whole), pattern, part->binding)});
    return promise(scope->instantiator, (Let){whole, value}, parts, body);
}

const Expr *block_close(Scope *scope, AstDeclarationList block, const Expr *body)
{
    DefinitionGroupList groups = block.count > 0 ? checked_groups(block) : (DefinitionGroupList){0};
    for (size_t i = groups.count; i-- > 0 && !scope->instantiator->has_failed;) {
        const Definition *first = groups.items[i].members.items[0];
        const Group *group = look_up(scope, first);
        if (group->parts.count > 0)
            body = bind_pattern(group, first, body);
        else if (group->tuple && group->copies.count > 0)
            body = bind_recursive(group, body);
        else
            vector_each (copy, group->copies)
                body = promise(scope->instantiator, (Let){(*copy)->local, translate_copy(group, *copy)}, (LetList){0},
                               body);
    }
    return body;
}
