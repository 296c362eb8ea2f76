/* Translates `let` and `where`. The body comes first; each use of a definition asks for a copy of it at some types,
 * and the copies are then translated and bound, from the last group of the block to the first. */
#include <assert.h>

#include "compiler/core/instantiate/regions.h"

typedef struct {
    const Definition *definition;
    TypeList arguments;
    const Local *local; /* Unused in a recursive group. */
    const Type *type;
    size_t index;
} Copy;

/* What has been asked of one group of definitions. */
typedef struct {
    Scope *scope;
    const void *block;
    VECTOR(Copy *) copies;
    Table known;        /* From a definition and its type arguments to its copy. */
    const Local *tuple; /* If it is recursive: the LET_GROUP. */
    BindingList names;  /* If it is a pattern binding: those that are used... */
    LetList parts;      /* ...and their locals. */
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

PatternVariable *bind_variable(Scope *scope, const Binding *binding, const Local *local)
{
    PatternVariable *variable = arena_copy(scope->arena, &(PatternVariable){.local = local}, sizeof(PatternVariable));
    table_put_pointer(scope->arena, &scope->locals, binding, variable);
    return variable;
}

static const Local *new_local(const Group *group, Symbol name, const Type *type)
{
    const Local *local = local_new(group->scope->program, name, type);
    note_of(group->scope->instantiator, local)->block = group->block;
    return local;
}

void block_open(Scope *scope, AstDeclarationList block)
{
    DefinitionGroupList groups = block.count > 0 ? checked_groups(block) : (DefinitionGroupList){0};
    Group *made = arena_array(scope->arena, Group, groups.count);
    for (size_t i = 0; i < groups.count; i++) {
        made[i] = (Group){scope, .block = made};
        if (groups.items[i].is_recursive) {
            /* How many copies it will hold is not known yet, and nothing asks for its type. */
            made[i].tuple =
                new_local(&made[i], symbol(scope->program->context, "group"), type_simple(scope->program, TYPE_TUPLE));
            note_of(scope->instantiator, made[i].tuple)->kind = LET_GROUP;
        }
        vector_each (member, groups.items[i].members)
            table_put_pointer(scope->arena, &scope->locals, *member, &made[i]);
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
        Copy copy = {definition, arguments, new_local(group, definition->declaration->name.name, type), type,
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
    PatternVariable *variable = look_up(scope, binding);
    if (!variable) {
        Group *group = look_up(scope, binding->definition);
        assert(group);
        const Local *local = new_local(group, binding->name, concrete_type(group->scope, binding->type));
        vector_push(scope->arena, &group->names, (Binding *)binding);
        vector_push(scope->arena, &group->parts, (Let){.local = local});
        variable = bind_variable(group->scope, binding, local);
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

static void add_recursive(Region *regions, const Group *group)
{
    Scope *scope = group->scope;
    ExprList members = {0};
    for (size_t i = 0; i < group->copies.count; i++) { /* Translating one may ask for more. */
        const Copy *copy = group->copies.items[i];
        vector_push(scope->arena, &members, translate_copy(group, copy));
        vector_push(scope->arena, &note_of(scope->instantiator, group->tuple)->names, copy->local->name);
    }
    const Expr *tuple = expr_construct(scope->program, (Span){0}, group->tuple->type, 0, members);
    regions_add(regions, (Let){group->tuple, tuple}, (LetList){0});
}

static void add_pattern_binding(Region *regions, const Group *group, const Definition *definition)
{
    Scope *scope = group->scope;
    const AstPattern *pattern = definition->declaration->pattern;
    const Expr *value = translate_definition(scope, definition);
    const Local *whole = fresh_local(scope, "parts", value->type);
    ExprList parts = project(scope, expr_local(scope->program, pattern->span, whole), pattern, group->names);
    for (size_t i = 0; i < parts.count; i++)
        group->parts.items[i].value = parts.items[i];
    regions_add(regions, (Let){whole, value}, group->parts);
}

const Expr *block_close(Scope *scope, AstDeclarationList block, const Expr *body)
{
    DefinitionGroupList groups = block.count > 0 ? checked_groups(block) : (DefinitionGroupList){0};
    if (groups.count == 0)
        return body;
    const Group *made = look_up(scope, groups.items[0].members.items[0]);
    Region *regions = regions_create(scope->instantiator, made, body);
    for (size_t i = groups.count; i-- > 0 && !scope->instantiator->has_failed;) {
        const Group *group = &made[i];
        if (group->parts.count > 0)
            add_pattern_binding(regions, group, groups.items[i].members.items[0]);
        else if (group->tuple)
            add_recursive(regions, group);
        else
            vector_each (copy, group->copies)
                regions_add(regions, (Let){(*copy)->local, translate_copy(group, *copy)}, (LetList){0});
    }
    return regions_finish(regions);
}
