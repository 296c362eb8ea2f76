#include "compiler/types/resolve.h"

#include "compiler/base/components.h"
#include "compiler/types/names.h"
#include "grammar/habits.h"

typedef struct LocalName {
    Binding *binding;
    struct LocalName *hidden; /* What the name meant before. */
    size_t position;
} LocalName;

typedef struct {
    Checker *checker;
    Table by_name;
    VECTOR(LocalName *) locals; /* The innermost last. A scope is known by how many there were before it. */
} Resolver;

static void resolve_expr(Resolver *resolver, AstExpr *expr);
static void resolve_clause(Resolver *resolver, AstClause *clause);

static void bind(Resolver *resolver, size_t scope, Binding *binding)
{
    Arena *arena = resolver->checker->arena;
    LocalName *hidden = table_get_pointer(&resolver->by_name, binding->name);
    if (hidden && hidden->position >= scope) {
        names_report_repeated_value(resolver->checker, binding, hidden->binding);
        return;
    }
    LocalName *local = arena_new(arena, LocalName);
    *local = (LocalName){binding, hidden, resolver->locals.count};
    vector_push(arena, &resolver->locals, local);
    table_put_pointer(arena, &resolver->by_name, binding->name, local);
}

static Binding *bind_local(Resolver *resolver, size_t scope, AstName name, Definition *owner)
{
    Binding *binding = arena_new(resolver->checker->arena, Binding);
    *binding = (Binding){.kind = BINDING_LOCAL, .name = name.name, .span = name.span, .definition = owner};
    bind(resolver, scope, binding);
    return binding;
}

static void leave_scope(Resolver *resolver, size_t scope)
{
    for (; resolver->locals.count > scope; resolver->locals.count--) {
        const LocalName *local = vector_last(resolver->locals);
        table_put_pointer(resolver->checker->arena, &resolver->by_name, local->binding->name, local->hidden);
    }
}

static Binding *look_up(Resolver *resolver, AstName name)
{
    enum { SUGGESTED_LOCALS = 200 };
    Checker *checker = resolver->checker;
    const LocalName *local = name.module ? NULL : table_get_pointer(&resolver->by_name, name.name);
    Binding *binding = local ? local->binding : names_find(checker, checker->module, NAMESPACE_VALUE, name);
    Definition *user = checker->module->block.current;
    if (!binding && !(user && user->is_garbled)) {
        SymbolList nearby = {0};
        for (size_t i = resolver->locals.count; i-- > 0 && nearby.count < SUGGESTED_LOCALS;)
            vector_push(checker->arena, &nearby, resolver->locals.items[i]->binding->name);
        names_report_unknown(checker, NAMESPACE_VALUE, name, nearby);
        if (user && !name.module && habit_is_keyword(name.name))
            user->is_garbled = true;
    }
    return binding;
}

static void resolve_pattern(Resolver *resolver, size_t scope, AstPattern *pattern, Definition *owner)
{
    pattern->checked = arena_new(resolver->checker->arena, CheckedPattern);
    if (pattern->kind == AST_PATTERN_NAME || pattern->kind == AST_PATTERN_AS)
        pattern->checked->binding = bind_local(resolver, scope, pattern->name, owner);
    else if (pattern->kind == AST_PATTERN_CONSTRUCTOR)
        pattern->checked->binding = look_up(resolver, pattern->name);
    vector_each (part, pattern->parts)
        resolve_pattern(resolver, scope, *part, owner);
}

DefinitionGroupList resolve_groups(Arena *arena, DefinitionList definitions)
{
    for (size_t i = 0; i < definitions.count; i++)
        definitions.items[i]->index = i;
    IndexList *edges = arena_array(arena, IndexList, definitions.count);
    for (size_t i = 0; i < definitions.count; i++)
        vector_each (use, definitions.items[i]->uses) {
            const Definition *used = (*use)->checked->binding->definition;
            if (used->index < definitions.count && definitions.items[used->index] == used)
                vector_push(arena, &edges[i], used->index);
        }
    DefinitionGroupList groups = {0};
    ComponentList components = components_find(arena, edges, definitions.count);
    vector_each (component, components) {
        DefinitionGroup group = {.is_recursive = component->is_cyclic};
        vector_each (member, component->members)
            vector_push(arena, &group.members, definitions.items[*member]);
        vector_push(arena, &groups, group);
    }
    return groups;
}

static void resolve_bodies(Resolver *resolver, DefinitionBlock *block)
{
    vector_each (definition, block->definitions) {
        block->current = *definition;
        vector_each (clause, (*definition)->declaration->clauses)
            resolve_clause(resolver, *clause);
    }
    block->current = NULL;
    block->groups = resolve_groups(resolver->checker->arena, block->definitions);
}

/* Leaves the block's names in scope. */
static void resolve_block(Resolver *resolver, AstDeclarationList declarations)
{
    if (!declarations.count)
        return;
    size_t scope = resolver->locals.count;
    DefinitionBlock *block = arena_new(resolver->checker->arena, DefinitionBlock);
    vector_each (each, declarations) {
        AstDeclaration *declaration = *each;
        if (declaration->kind == AST_DEFINITION)
            bind(resolver, scope, names_define(resolver->checker, declaration, block)->binding);
        else if (declaration->kind == AST_BINDING)
            resolve_pattern(resolver, scope, declaration->pattern, names_define(resolver->checker, declaration, block));
    }
    resolve_bodies(resolver, block);
}

static void resolve_clause(Resolver *resolver, AstClause *clause)
{
    size_t scope = resolver->locals.count;
    vector_each (pattern, clause->patterns)
        resolve_pattern(resolver, scope, *pattern, NULL);
    resolve_block(resolver, clause->where);
    vector_each (body, clause->bodies) {
        resolve_expr(resolver, body->condition);
        resolve_expr(resolver, body->result);
    }
    leave_scope(resolver, scope);
}

static void resolve_name(Resolver *resolver, AstExpr *expr)
{
    Binding *binding = expr->checked->binding = look_up(resolver, expr->name);
    if (!binding)
        return;
    binding->is_used = true;
    Definition *user = binding->definition ? binding->definition->block->current : NULL;
    if (user)
        vector_push(resolver->checker->arena, &user->uses, expr);
}

static void resolve_expr(Resolver *resolver, AstExpr *expr)
{
    if (!expr)
        return;
    size_t scope = resolver->locals.count;
    expr->checked = arena_new(resolver->checker->arena, CheckedExpr);
    if (expr->kind == AST_VARIABLE || expr->kind == AST_CONSTRUCTOR)
        resolve_name(resolver, expr);
    else if (expr->kind == AST_LET)
        resolve_block(resolver, expr->let.block);
    for (size_t i = 0; ast_child(expr, i); i++)
        resolve_expr(resolver, ast_child(expr, i));
    AstClauseList clauses = ast_clauses(expr);
    vector_each (clause, clauses)
        resolve_clause(resolver, *clause);
    leave_scope(resolver, scope);
}

/* A rule is applied by matching its left side, which must therefore give every parameter a value. */
static void resolve_rule(Resolver *resolver, Definition *rule)
{
    Context *context = resolver->checker->context;
    const AstDeclaration *declaration = rule->declaration;
    vector_each (parameter, declaration->parameters)
        vector_push(context->arena, &rule->parameters, bind_local(resolver, 0, *parameter, NULL));
    size_t errors = context->error_count;
    resolve_expr(resolver, declaration->rule.left);
    bool is_left_sound = errors == context->error_count;
    vector_each (parameter, rule->parameters)
        if (is_left_sound && !(*parameter)->is_used)
            report_error(context, (*parameter)->span, "the left side of the rule does not use `%s`", (*parameter)->name)
                ->hint = "a rule's parameters get their values by matching its left side";
    resolve_expr(resolver, declaration->rule.right);

    rule->must_be_ordered = arena_array(context->arena, bool, rule->parameters.count);
    vector_each (name, declaration->rule.ordered) {
        const LocalName *local = table_get_pointer(&resolver->by_name, name->name);
        if (local)
            rule->must_be_ordered[local->position] = true;
        else
            report_error(context, name->span, "`%s` is not a parameter of the rule", name->name);
    }
    leave_scope(resolver, 0);
}

void resolve_module(Checker *checker)
{
    Resolver resolver = {.checker = checker};
    resolve_bodies(&resolver, &checker->module->block);
    vector_each (declaration, checker->module->ast->declarations)
        if ((*declaration)->kind == AST_RULE)
            resolve_rule(&resolver, (*declaration)->checked);
}
