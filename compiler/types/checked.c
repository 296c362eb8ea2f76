#include "compiler/types/checked.h"

#include <string.h>

#include "compiler/types/data.h"
#include "compiler/types/infer.h"
#include "compiler/types/load.h"
#include "compiler/types/names.h"
#include "compiler/types/resolve.h"
#include "compiler/types/slips.h"
#include "compiler/types/store.h"

/* Steps over types. Ordinary programs take about a tenth of this for each byte. */
enum { FIXED_FUEL = 50 * 1000 * 1000, FUEL_PER_BYTE = 400 };

Definition *checked_library_definition(Context *context, const CheckedProgram *program, const char *module,
                                       const char *name)
{
    Symbol module_name = symbol(context, module), wanted = symbol(context, name);
    vector_each (each, program->modules) {
        bool is_named = (*each)->is_library && (*each)->name == module_name;
        const Binding *binding = is_named ? names_get(&(*each)->names, NAMESPACE_VALUE, wanted) : NULL;
        if (binding)
            return binding->definition;
    }
    return NULL;
}

DefinitionGroupList checked_groups(AstDeclarationList block)
{
    vector_each (declaration, block)
        if ((*declaration)->checked)
            return (*declaration)->checked->block->groups;
    return (DefinitionGroupList){0};
}

bool checked_is_unconditional(const AstBody *body)
{
    if (!body->condition)
        return true;
    const Binding *binding = ast_unwrap(body->condition)->checked->binding;
    return binding && binding->kind == BINDING_DEFINITION && binding->definition->module->is_library &&
           strcmp(binding->name, "otherwise") == 0;
}

static void check_module(Checker *checker, Module *module)
{
    CheckedProgram *program = checker->program;
    size_t first_rule = program->rules.count;
    checker->module = module;
    checker->fuel += FUEL_PER_BYTE * module->ast->source->size;
    names_declare_module(checker);
    if (!program->bool_type) {
        program->bool_type = names_get(&program->core, NAMESPACE_TYPE, symbol(checker->context, "Bool"));
        program->maybe_type = names_get(&program->core, NAMESPACE_TYPE, symbol(checker->context, "Maybe"));
    }
    data_declare_module(checker);
    resolve_module(checker);
    infer_groups(checker, module->block.groups);
    for (size_t i = first_rule; i < program->rules.count; i++)
        infer_rule(checker, program->rules.items[i]);
}

/* What can be said only once every type is final. */
static void review_places(Checker *checker)
{
    vector_each (place, checker->places) {
        checker->place = place->span;
        store_measure(checker, place->type, place == checker->places.items);
        if (place->is_too_large && checked_resolve(place->type)->shape == SHAPE_INT)
            report_error(checker->context, place->span, "this number is too large for an `Int`, which has 64 bits")
                ->hint = "with a decimal point it is a `Float`";
    }
}

/* Once a limit is passed, types are no longer reliable, so the diagnostics reported since then are dropped. */
static void drop_later_diagnostics(Context *context, const Diagnostic *last)
{
    for (; vector_last(context->diagnostics) != last; context->diagnostics.count--)
        context->error_count -= vector_last(context->diagnostics)->severity == SEVERITY_ERROR;
}

static void find_sinks(Context *context, CheckedProgram *program)
{
    vector_each (definition, program->main->block.definitions)
        if (checked_resolve((*definition)->type)->shape == SHAPE_SINK)
            vector_push(context->arena, &program->sinks, *definition);
    const Binding *main = names_get(&program->main->names, NAMESPACE_VALUE, symbol(context, "main"));
    if (main && !main->is_used && !context->error_count && checked_resolve(main->type)->shape != SHAPE_SINK) {
        Diagnostic *warning = report_warning(context, main->span, "`main` is not a `Sink`, so it writes nothing");
        warning->label = arena_format(context->arena, "its type is `%s`", checked_show_signature(context, main->type));
        warning->hint = "an output is a stream that is given to `streamSink`";
    }
}

/* Checks the program's modules from `first` on. */
static void check_modules(Checker checker, size_t first)
{
    CheckedProgram *program = checker.program;
    checker.arena = checker.context->arena;
    checker.fuel = FIXED_FUEL;
    checker.visit = program->walk_count;
    checker.error_type = store_simple(&checker, SHAPE_ERROR, (Span){0});
    for (size_t i = first; i < program->modules.count; i++)
        check_module(&checker, program->modules.items[i]);
    store_settle(&checker);
    review_places(&checker);
    slips_warn(&checker);
    if (checker.exhaustion)
        drop_later_diagnostics(checker.context, checker.exhaustion);
    program->walk_count = checker.visit;
}

CheckedProgram *check_library(Context *context)
{
    CheckedProgram *library = arena_new(context->arena, CheckedProgram);
    load_library(context, library);
    check_modules((Checker){.context = context, .program = library}, 0);
    return library;
}

CheckedProgram *check_draft(Context *context, CheckedProgram *library, const Draft *draft)
{
    CheckedProgram *program = arena_copy(context->arena, library, sizeof *library);
    /* With no room to spare, these are copied when they grow. */
    program->modules.capacity = program->modules.count;
    program->rules.capacity = program->rules.count;
    load_draft(context, program, draft);
    check_modules((Checker){.context = context, .program = program, .hole = draft->hole}, library->modules.count);
    library->walk_count = program->walk_count;
    find_sinks(context, program);
    return program;
}

CheckedProgram *check_program(Context *context, const Source *main)
{
    return check_draft(context, check_library(context), &(Draft){.main = main});
}
