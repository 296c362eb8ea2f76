#include "compiler/core/program.h"

#include <assert.h>
#include <string.h>

#include "compiler/core/instantiate/lets.h"
#include "compiler/core/verify.h"

struct Instance {
    Scope *scope;
};

struct RuleDefinition {
    const Definition *definition;
};

/* Bodies */

static void verify(Program *program, const Expr *body, Symbol name)
{
    const char *fault = verifiers_are_on() && !program->instantiator->has_failed ? verify_expr(program, body) : NULL;
    if (fault)
        verify_or_abort("core", arena_format(program->context->arena, "in `%s`: %s", name, fault));
}

static const Expr *finish_body(Scope *scope, const Expr *body)
{
    Instantiator *instantiator = scope->instantiator;
    const Module *module = scope->definition->module;
    if (instantiator->has_failed)
        return expr_unreachable(scope->program, body->span, body->type);
    body = lift_groups(instantiator, place_promises(instantiator, body, module->is_library), module);
    verify(scope->program, body, scope->definition->declaration->name.name);
    return body;
}

const Expr *global_body(Program *program, Global *global)
{
    if (!global->body) {
        Scope *scope = global->instance->scope;
        global->body =
            finish_body(scope, expr_retype(program, translate_definition(scope, scope->definition), global->type));
    }
    return global->body;
}

/* Makes every body that has been named, so that a program past the limits is refused before anything uses it. */
static bool make_pending_bodies(Instantiator *instantiator)
{
    for (size_t i = 0; i < instantiator->pending.count && !instantiator->has_failed; i++) {
        Global *global = instantiator->pending.items[i];
        if (global->instance)
            global_body(instantiator->program, global);
        else
            verify(instantiator->program, global->body, global->name);
    }
    instantiator->pending.count = 0;
    instantiator->work = 0;
    return !instantiator->has_failed;
}

/* Globals */

Global *instance_of(Instantiator *instantiator, const Definition *definition, TypeList arguments)
{
    void **slot = instance_slot(instantiator->arena, &instantiator->instances, definition, arguments);
    if (*slot)
        return *slot;
    struct Instance instance = {scope_create(instantiator, NULL, definition, arguments)};
    Global *global = *slot = arena_new(instantiator->arena, Global);
    *global = (Global){.name = definition->declaration->name.name,
                       .module = definition->module->name,
                       .span = definition->declaration->name.span,
                       .type = concrete_type(instance.scope, definition->type),
                       .is_library = definition->module->is_library,
                       .is_recursive = definition->is_recursive,
                       .is_top_level = true,
                       .is_public = definition->module->is_library && definition->declaration->doc,
                       .instance = arena_copy(instantiator->arena, &instance, sizeof instance)};
    vector_push(instantiator->arena, &instantiator->pending, global);
    return global;
}

Global *library_instance(Instantiator *instantiator, const char *module, const char *name, TypeList parameter_types)
{
    const Definition *definition =
        checked_library_definition(instantiator->program->context, instantiator->checked, module, name);
    assert(definition);
    return instance_of(instantiator, definition, infer_arguments(instantiator, definition, parameter_types));
}

Global *program_library(Program *program, const char *module, const char *name, TypeList parameter_types)
{
    Global *global = library_instance(program->instantiator, module, name, parameter_types);
    make_pending_bodies(program->instantiator);
    return global;
}

bool program_library_has(const Program *program, const char *module, const char *name)
{
    return checked_library_definition(program->context, program->instantiator->checked, module, name) != NULL;
}

Global *program_counterpart(Program *program, Global *global, const char *module)
{
    const Expr *body = global_body(program, global);
    if (body->kind != EXPR_LAMBDA || !program_library_has(program, module, global->name))
        return NULL;
    TypeList types = {0};
    vector_each (parameter, body->lambda.parameters)
        vector_push(program->context->arena, &types, (*parameter)->type);
    return program_library(program, module, global->name, types);
}

uint64_t program_text_hash(const Program *program)
{
    uint64_t hash = 0;
    vector_each (module, program->instantiator->checked->modules)
        if (!(*module)->is_library)
            hash = hash_bytes(hash, (*module)->ast->source->text, (*module)->ast->source->size);
    return hash;
}

Global *program_constant(Program *program, Symbol name, const Expr *term)
{
    Global global = {.name = name, .span = term->span, .type = term->type, .body = term};
    return arena_copy(program->context->arena, &global, sizeof global);
}

/* Rules */

static Rule *make_rule(Instantiator *instantiator, const Definition *definition)
{
    static const RuleClass classes[] = {
        [AST_RULE_EXACT] = RULE_EXACT, [AST_RULE_REORDER] = RULE_REORDER, [AST_RULE_RESHAPE] = RULE_RESHAPE};
    const AstDeclaration *declaration = definition->declaration;
    Rule *rule = arena_new(instantiator->arena, Rule);
    *rule = (Rule){.name = declaration->name.name,
                   .span = declaration->name.span,
                   .text = declaration->span,
                   .doc = declaration->doc,
                   .rule_class = classes[declaration->rule.rule_class],
                   .is_library = definition->module->is_library,
                   .must_be_ordered = definition->must_be_ordered,
                   .variables = general_types(instantiator, definition),
                   .definition = arena_new(instantiator->arena, struct RuleDefinition)};
    rule->definition->definition = definition;
    vector_each (parameter, definition->parameters)
        vector_push(instantiator->arena, &rule->parameters, (*parameter)->name);
    return rule;
}

static const Expr *translate_side(Instantiator *instantiator, const Definition *rule, const AstExpr *side,
                                  TypeList types)
{
    Scope *scope = scope_create(instantiator, NULL, rule, types);
    vector_each (variable, rule->variables)
        if (!meets_constraints(scope, *variable))
            return NULL;
    LocalList parameters = {0};
    vector_each (parameter, rule->parameters) {
        vector_push(scope->arena, &parameters,
                    local_new(scope->program, (*parameter)->name, concrete_type(scope, (*parameter)->type)));
        bind_variable(scope, *parameter, vector_last(parameters));
    }
    return finish_body(scope, expr_lambda(scope->program, side->span, parameters, translate(scope, side)));
}

const Expr *rule_side(Program *program, const Rule *rule, RuleSide side, TypeList types)
{
    Instantiator *instantiator = program->instantiator;
    const Definition *definition = rule->definition->definition;
    const AstExpr *syntax =
        side == RULE_LEFT ? definition->declaration->rule.left : definition->declaration->rule.right;
    void **slot = instance_slot(instantiator->arena, &instantiator->instances, syntax, types);
    if (!*slot)
        *slot = (void *)translate_side(instantiator, definition, syntax, types);
    return make_pending_bodies(instantiator) ? *slot : NULL;
}

/* Programs */

Program *program_load(Context *context, const Source *main)
{
    size_t errors = context->error_count;
    const CheckedProgram *checked = check_program(context, main);
    return context->error_count > errors ? NULL : program_from_checked(context, checked);
}

Program *program_from_checked(Context *context, const CheckedProgram *checked)
{
    Program *program = arena_new(context->arena, Program);
    Instantiator *instantiator = arena_new(context->arena, Instantiator);
    const char *name = path_name(checked->main->ast->source->path);
    *program = (Program){.context = context,
                         .name = arena_string(context->arena, name, strcspn(name, ".")),
                         .instantiator = instantiator};
    *instantiator = (Instantiator){program, context->arena, .checked = checked};
    vector_each (sink, checked->sinks)
        vector_push(context->arena, &program->sinks, instance_of(instantiator, *sink, (TypeList){0}));
    vector_each (rule, checked->rules)
        vector_push(context->arena, &program->rules, make_rule(instantiator, *rule));
    return make_pending_bodies(instantiator) ? program : NULL;
}
