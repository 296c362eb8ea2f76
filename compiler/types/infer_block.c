/* Infers a block's definitions one recursive group at a time, each after the groups that it uses. A group is inferred
 * one level deeper than its block, and then generalised over the variables that are still at that level. */
#include "compiler/types/infer.h"

#include "compiler/types/coverage.h"
#include "compiler/types/growth.h"
#include "compiler/types/resolve.h"
#include "compiler/types/show.h"
#include "compiler/types/slips.h"
#include "compiler/types/store.h"
#include "compiler/types/unify.h"
#include "compiler/types/written.h"

/* Optional. */
static const AstScheme *signature_of(const Definition *definition)
{
    const AstDeclaration *declaration = definition->declaration;
    if (declaration->kind == AST_FOREIGN)
        return &declaration->scheme;
    return declaration->signature ? &declaration->signature->scheme : NULL;
}

static void set_type(Definition *definition, CheckedType *type)
{
    definition->type = type;
    if (definition->binding)
        definition->binding->type = type;
}

static bool find_stream(void *is_found, const CheckedType *type)
{
    *(bool *)is_found |= type->shape == SHAPE_STREAM || type->shape == SHAPE_SINK ||
                         (type->shape == SHAPE_DATA && type->data->unmet & NEEDS_EVENT);
    return type->shape != SHAPE_FUNCTION;
}

/* Such a value is wired up once, so all its uses share one type, as those of a source must. */
static bool holds_stream(Checker *checker, CheckedType *type)
{
    bool is_found = false;
    store_walk(checker, type, find_stream, &is_found);
    return is_found;
}

static bool find_wiring(void *is_found, const CheckedType *type)
{
    *(bool *)is_found |= unify_unmet_needs(type) & NEEDS_EVENT;
    return true;
}

static bool fits_c(const Checker *checker, const CheckedType *type, bool is_argument)
{
    type = checked_resolve(type);
    if (type->shape == SHAPE_INT || type->shape == SHAPE_FLOAT || type->shape == SHAPE_ERROR)
        return true;
    if (type->shape == SHAPE_DATA)
        return type->data == checker->program->bool_type;
    return is_argument && (type->shape == SHAPE_STRING || type->shape == SHAPE_BYTES ||
                           (type->shape == SHAPE_LIST && checked_resolve(type->parts.items[0])->shape == SHAPE_FLOAT));
}

static void check_c_function(Checker *checker, const Definition *definition)
{
    const CheckedType *type = checked_resolve(definition->type);
    size_t place = 1;
    for (; type->shape == SHAPE_FUNCTION && fits_c(checker, type->parts.items[0], true); place++)
        type = checked_resolve(type->parts.items[1]);
    if (fits_c(checker, type, false))
        return;
    const char *name = definition->binding->name;
    Span span = definition->declaration->scheme.type->span;
    Diagnostic *error =
        type->shape == SHAPE_FUNCTION
            ? report_error(checker->context, span, "argument %zu of `%s` cannot be passed to C", place, name)
            : report_error(checker->context, span, "the result of `%s` cannot come from C", name);
    report_hint(checker->context, error,
                "a `foreign` function takes Int, Float, Bool, String, Bytes or [Float], and gives Int, Float or Bool");
}

/* All that a stream operator handles, its accumulator too, exists while the program runs. */
static void check_foreign(Checker *checker, Definition *definition)
{
    if (!checker->module->is_library)
        check_c_function(checker, definition);
    bool is_wiring = false;
    store_walk(checker, definition->type, find_wiring, &is_wiring);
    vector_each (variable, definition->variables)
        (*variable)->needs |= is_wiring ? NEEDS_EVENT : 0;
}

static void declare_signature(Checker *checker, Definition *definition)
{
    CheckedTypeList variables = {0};
    set_type(definition, written_scheme(checker, signature_of(definition), &variables));
    bool has_open_record = false;
    vector_each (variable, variables)
        has_open_record |= (*variable)->parts.count > 0;
    if (has_open_record && holds_stream(checker, definition->type)) {
        unify_level(checker, definition->type, checker->level - 1); /* Its uses say which other fields it has. */
        return;
    }
    vector_each (variable, variables)
        if (written_quantify(checker, *variable))
            vector_push(checker->arena, &definition->variables, *variable);
}

static void report_parameters(Checker *checker, const Definition *definition, size_t count)
{
    size_t stated = 0;
    for (const CheckedType *type = checked_resolve(definition->type); type->shape == SHAPE_FUNCTION; stated++)
        type = checked_resolve(type->parts.items[1]);
    Diagnostic *error = report_error(checker->context, definition->binding->span,
                                     "`%s` has %zu parameter%s, but its signature gives it %zu",
                                     definition->binding->name, count, plural(count), stated);
    report_note(checker->context, error, signature_of(definition)->type->span, "the type is stated here");
}

static void infer_body(Checker *checker, Definition *definition)
{
    const AstDeclaration *declaration = definition->declaration;
    const AstScheme *signature = signature_of(definition);
    CheckedTypeList parameters = store_variables(checker, declaration->clauses.items[0]->patterns.count);
    Expected result = {.type = store_variable(checker, 0, (Span){0})};
    CheckedType *type = store_curried(checker, parameters, result.type);
    size_t first_diagnostic = checker->context->diagnostics.count;
    Span span = declaration->pattern ? declaration->pattern->span : declaration->name.span;
    if (!signature)
        explain_unless_fits(checker, span, (Expected){.type = definition->type}, type);
    else if (unify_types(checker, definition->type, type, NULL))
        result.reason = (Reason){.kind = BECAUSE_SIGNATURE, .span = signature->type->span};
    else
        report_parameters(checker, definition, parameters.count);
    infer_clauses(checker, declaration->clauses, parameters, result);
    const char *subject =
        declaration->pattern ? "this definition" : arena_format(checker->arena, "`%s`", declaration->name.name);
    if (!definition->is_repeated)
        coverage_of_clauses(checker, declaration->clauses, span, subject);
    if (definition->is_garbled)
        slips_withdraw(checker, first_diagnostic, declaration->span);
}

static void infer_signed(Checker *checker, Definition *definition)
{
    if (definition->declaration->kind == AST_FOREIGN) {
        check_foreign(checker, definition);
        return;
    }
    size_t scope = checker->type_scope.count;
    vector_each (variable, definition->variables)
        vector_push(checker->arena, &checker->type_scope, (TypeName){(*variable)->name, *variable});
    definition->is_open = true;
    infer_body(checker, definition);
    definition->is_open = false;
    checker->type_scope.count = scope;
}

static CheckedTypeList quantify(Checker *checker, CheckedTypeList types)
{
    CheckedTypeList variables = store_gather(checker, types, checker->level);
    vector_each (variable, variables)
        (*variable)->is_quantified = true;
    return variables;
}

/* The members share all their variables, so each one's body is decided by the types given for them. */
static void generalise(Checker *checker, DefinitionList members)
{
    CheckedTypeList types = {0};
    vector_each (each, members) {
        Definition *member = *each;
        checker->place = member->binding ? member->binding->span : member->declaration->span;
        store_measure(checker, member->type, true);
        if (!member->binding || holds_stream(checker, member->type))
            unify_level(checker, member->type, checker->level - 1);
        vector_push(checker->arena, &types, member->type);
    }
    CheckedTypeList variables = quantify(checker, types);
    vector_each (member, members) {
        (*member)->variables = variables;
        vector_each (use, (*member)->uses)
            if ((*use)->checked->binding->definition->is_open)
                (*use)->checked->type_arguments = variables;
    }
}

/* Definitions without signatures, which are inferred together. */
static void infer_unsigned(Checker *checker, DefinitionList members)
{
    size_t errors = checker->context->error_count;
    vector_each (each, members) {
        Definition *member = *each;
        member->is_open = true;
        set_type(member, store_variable(checker, 0, (Span){0}));
        if (member->declaration->pattern) {
            infer_pattern(checker, member->declaration->pattern, member->type);
            coverage_of_pattern(checker, member->declaration->pattern, "the pattern of this definition");
        }
    }
    vector_each (member, members)
        infer_body(checker, *member);
    generalise(checker, members);
    vector_each (member, members) {
        (*member)->is_open = false;
        /* The type inferred for a faulty definition would only cause misleading errors where it is used. A stream's
         * type seldom does. */
        if ((*member)->is_garbled ||
            (errors != checker->context->error_count && !holds_stream(checker, (*member)->type)))
            set_type(*member, checker->error_type);
    }
}

static void report_recursive_value(Checker *checker, const Definition *definition)
{
    Context *context = checker->context;
    const Binding *binding = definition->binding;
    bool is_stream = holds_stream(checker, definition->type);
    Diagnostic *error =
        binding ? report_error(context, binding->span, "the %s `%s` depends on itself", is_stream ? "stream" : "value",
                               binding->name)
                : report_error(context, definition->declaration->pattern->span, "these values depend on themselves");
    vector_each (use, definition->uses)
        if ((*use)->checked->binding->definition->group == definition->group) {
            report_note(context, error, (*use)->span, "the cycle goes through this use of `%s`", (*use)->name.name);
            break;
        }
    error->hint = is_stream ? "streams cannot form a cycle; `streamScan` carries a value from one event to the next"
                            : "only functions may be recursive; a new value needs a new name";
}

static void check_recursion(Checker *checker, DefinitionList members)
{
    vector_each (member, members) {
        Shape shape = checked_resolve((*member)->type)->shape;
        if (!(*member)->binding || (shape != SHAPE_FUNCTION && shape != SHAPE_ERROR)) {
            report_recursive_value(checker, *member);
            return;
        }
    }
}

/* Signatures cut a recursive group into smaller ones: the rest is inferred first, relying on them. */
static void infer_group(Checker *checker, const DefinitionGroup *group)
{
    size_t first_specialisation = checker->specialisations.count;
    DefinitionList inferred = {0};
    checker->level++;
    vector_each (member, group->members) {
        (*member)->level = checker->level;
        (*member)->group = group;
        (*member)->is_recursive = group->is_recursive;
        if (signature_of(*member))
            declare_signature(checker, *member);
        else
            vector_push(checker->arena, &inferred, *member);
    }
    if (inferred.count == group->members.count) {
        infer_unsigned(checker, inferred);
    } else {
        DefinitionGroupList parts =
            inferred.count ? resolve_groups(checker->arena, inferred) : (DefinitionGroupList){0};
        vector_each (part, parts)
            infer_unsigned(checker, part->members);
        vector_each (member, group->members)
            if (signature_of(*member))
                infer_signed(checker, *member);
        if (group->members.count > 1)
            growth_check(checker, first_specialisation);
    }
    checker->level--;
    if (group->is_recursive)
        check_recursion(checker, group->members);
}

void infer_groups(Checker *checker, DefinitionGroupList groups)
{
    vector_each (group, groups)
        infer_group(checker, group);
}

static void check_ordered(Checker *checker, const Binding *parameter)
{
    const CheckedType *type = checked_resolve(parameter->type);
    Shape shape = (type->shape == SHAPE_LIST ? checked_resolve(type->parts.items[0]) : type)->shape;
    if (shape == SHAPE_STREAM || shape == SHAPE_ERROR)
        return;
    TypeNamer namer = show_namer(checker);
    report_error(checker->context, parameter->span,
                 "`when ordered` is for a stream or a list of streams, but `%s` is %s", parameter->name,
                 show_phrase(&namer, type));
}

void infer_rule(Checker *checker, Definition *rule)
{
    const AstRule *sides = &rule->declaration->rule;
    size_t errors = checker->context->error_count;
    rule->level = ++checker->level;
    CheckedTypeList types = store_variables(checker, rule->parameters.count);
    for (size_t i = 0; i < types.count; i++)
        rule->parameters.items[i]->type = types.items[i];
    rule->type = store_wrap(checker, SHAPE_STREAM, store_variable(checker, NEEDS_EVENT, (Span){0}), (Span){0});
    infer_expr(checker, sides->left, (Expected){rule->type, {.kind = BECAUSE_RULE}});
    CheckedType *right = errors == checker->context->error_count ? rule->type : checker->error_type;
    infer_expr(checker, sides->right, (Expected){right, {.kind = BECAUSE_RULE, .span = sides->left->span}});
    for (size_t i = 0; i < types.count && errors == checker->context->error_count; i++)
        if (rule->must_be_ordered[i])
            check_ordered(checker, rule->parameters.items[i]);
    vector_push(checker->arena, &types, rule->type);
    rule->variables = quantify(checker, types);
    checker->level--;
}
