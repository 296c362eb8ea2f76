#include "compiler/types/names.h"

#include <ctype.h>
#include <string.h>

#include "compiler/base/suggest.h"
#include "compiler/types/hints.h"
#include "compiler/types/load.h"
#include "compiler/types/show.h"
#include "grammar/habits.h"

/* Each suggestion scans every name, so none is made after this many errors. */
enum { SUGGESTION_LIMIT = 100 };

void *names_get(const NameSet *names, Namespace space, Symbol name)
{
    return table_get_pointer(&names->by_name[space], name);
}

static void put_name(Checker *checker, NameSet *names, Namespace space, Symbol name, const void *meaning)
{
    table_put_pointer(checker->arena, &names->by_name[space], name, meaning);
    vector_push(checker->arena, &names->listed[space], name);
}

Diagnostic *names_report_repeat(Checker *checker, AstName name, Span first)
{
    Diagnostic *error = report_error(checker->context, name.span, "`%s` is defined twice", name.name);
    report_note(checker->context, error, first, "it is first defined here");
    return error;
}

void names_report_repeated_value(Checker *checker, const Binding *binding, const Binding *first)
{
    Diagnostic *error =
        names_report_repeat(checker, (AstName){.name = binding->name, .span = binding->span}, first->span);
    if (binding->kind != BINDING_DEFINITION || first->kind != BINDING_DEFINITION)
        return;
    binding->definition->is_repeated = first->definition->is_repeated = true;
    const AstDeclaration *declaration = binding->definition->declaration;
    if (declaration->kind == AST_DEFINITION && declaration->clauses.items[0]->patterns.count)
        error->hint = "the clauses of a function must stand next to each other";
}

static void enter(Checker *checker, NameSet *names, Namespace space, AstName name, const void *meaning)
{
    const void *earlier = names_get(names, space, name.name);
    if (!earlier)
        put_name(checker, names, space, name.name, meaning);
    else if (space == NAMESPACE_VALUE)
        names_report_repeated_value(checker, meaning, earlier);
    else
        names_report_repeat(checker, name, ((const TypeDefinition *)earlier)->declaration->name.span);
}

/* The library's first module declares the types that the language itself relies on. */
static bool is_core(const Checker *checker, const AstDeclaration *declaration)
{
    return checker->module == checker->program->modules.items[0] && declaration->kind != AST_FOREIGN &&
           declaration->doc;
}

/* A module such as `Map` keeps a constructor to itself, unless the comment on its type names it as `Module.Name`. */
static bool is_hidden_constructor(Checker *checker, const AstDeclaration *declaration, Namespace space, Symbol name)
{
    return space == NAMESPACE_VALUE && declaration->kind == AST_DATA &&
           !strstr(declaration->doc, arena_format(checker->arena, "`%s.%s`", checker->module->name, name));
}

static void declare(Checker *checker, const AstDeclaration *declaration, Namespace space, AstName name,
                    const void *meaning)
{
    Module *module = checker->module;
    enter(checker, &module->names, space, name, meaning);
    if (is_core(checker, declaration))
        enter(checker, &checker->program->core, space, name, meaning);
    if (!declaration->doc || module->exposure == EXPOSED_NOT)
        return;
    if (module->exposure == EXPOSED_BARE || space == NAMESPACE_TYPE)
        enter(checker, &checker->program->prelude, space, name, meaning);
    if (module->exposure == EXPOSED_QUALIFIED && !is_hidden_constructor(checker, declaration, space, name.name))
        put_name(checker, &module->public_names, space, name.name, meaning);
}

static void declare_type(Checker *checker, AstDeclaration *declaration)
{
    TypeDefinition *type = arena_new(checker->arena, TypeDefinition);
    *type = (TypeDefinition){.declaration = declaration,
                             .name = declaration->name.name,
                             .module = checker->module,
                             .index = checker->module->types.count};
    vector_push(checker->arena, &checker->module->types, type);
    declare(checker, declaration, NAMESPACE_TYPE, declaration->name, type);
    vector_each (constructor, declaration->constructors) {
        Binding *binding = arena_new(checker->arena, Binding);
        *binding = (Binding){.kind = BINDING_CONSTRUCTOR,
                             .name = constructor->name.name,
                             .span = constructor->name.span,
                             .data = type,
                             .tag = type->constructors.count};
        vector_push(checker->arena, &type->constructors, binding);
        declare(checker, declaration, NAMESPACE_VALUE, constructor->name, binding);
    }
}

Definition *names_define(Checker *checker, AstDeclaration *declaration, DefinitionBlock *block)
{
    Definition *definition = declaration->checked = arena_new(checker->arena, Definition);
    *definition = (Definition){.declaration = declaration,
                               .module = checker->module,
                               .block = block,
                               .is_top_level = !block || block == &checker->module->block};
    if (block) {
        definition->index = block->definitions.count;
        vector_push(checker->arena, &block->definitions, definition);
    }
    if (declaration->kind == AST_DEFINITION || declaration->kind == AST_FOREIGN) {
        definition->binding = arena_new(checker->arena, Binding);
        *definition->binding =
            (Binding){.kind = declaration->kind == AST_FOREIGN && checker->module->is_library ? BINDING_PRIMITIVE
                                                                                              : BINDING_DEFINITION,
                      .name = declaration->name.name,
                      .span = declaration->name.span,
                      .definition = definition};
    }
    return definition;
}

static void declare_rule(Checker *checker, Table *rules, AstDeclaration *declaration)
{
    const AstDeclaration *earlier = table_get_pointer(rules, declaration->name.name);
    if (earlier)
        names_report_repeat(checker, declaration->name, earlier->name.span);
    else
        table_put_pointer(checker->arena, rules, declaration->name.name, declaration);
    vector_push(checker->arena, &checker->program->rules, names_define(checker, declaration, NULL));
}

void names_declare_module(Checker *checker)
{
    Table rules = {0};
    vector_each (each, checker->module->ast->declarations) {
        AstDeclaration *declaration = *each;
        if (declaration->kind == AST_DATA || declaration->kind == AST_ALIAS)
            declare_type(checker, declaration);
        else if (declaration->kind == AST_RULE)
            declare_rule(checker, &rules, declaration);
        else if (declaration->kind == AST_DEFINITION || declaration->kind == AST_FOREIGN)
            declare(checker, declaration, NAMESPACE_VALUE, declaration->name,
                    names_define(checker, declaration, &checker->module->block)->binding);
    }
}

static const Module *module_in_sight(const Module *module, Symbol name)
{
    vector_each (import, module->imports)
        if ((*import)->name == name)
            return *import;
    return module->name == name ? module : NULL;
}

static void *find_qualified(const CheckedProgram *program, const Module *module, Namespace space, AstName name)
{
    const Module *named = module_in_sight(module, name.module);
    void *meaning = named ? names_get(&named->names, space, name.name) : NULL;
    if (meaning || module->is_library)
        return meaning;
    named = load_exposed_module(program, name.module);
    return named ? names_get(&named->public_names, space, name.name) : NULL;
}

/* The first import that declares the name, apart from `other`; or NULL. */
static const Module *find_owner(const Module *module, Namespace space, Symbol name, const Module *other)
{
    vector_each (import, module->imports)
        if (*import != other && names_get(&(*import)->names, space, name))
            return *import;
    return NULL;
}

void *names_meaning(const CheckedProgram *program, const Module *module, Namespace space, AstName name)
{
    if (name.module)
        return find_qualified(program, module, space, name);
    void *meaning = names_get(&module->names, space, name.name);
    const Module *owner = meaning ? NULL : find_owner(module, space, name.name, NULL);
    if (owner)
        meaning = names_get(&owner->names, space, name.name);
    if (!meaning && !module->is_library)
        meaning = names_get(&program->prelude, space, name.name);
    return meaning ? meaning : names_get(&program->core, space, name.name);
}

void *names_find(Checker *checker, const Module *module, Namespace space, AstName name)
{
    bool may_be_imported = !name.module && !names_get(&module->names, space, name.name);
    const Module *owner = may_be_imported ? find_owner(module, space, name.name, NULL) : NULL;
    const Module *rival = owner ? find_owner(module, space, name.name, owner) : NULL;
    if (rival) {
        Diagnostic *error = report_error(checker->context, name.span, "`%s` is ambiguous: both `%s` and `%s` define it",
                                         name.name, owner->name, rival->name);
        report_hint(checker->context, error, "write `%s.%s` or `%s.%s`", owner->name, name.name, rival->name,
                    name.name);
    }
    return names_meaning(checker->program, module, space, name);
}

static void offer_all(Suggestion *suggestion, SymbolList names)
{
    vector_each (name, names)
        suggestion_offer(suggestion, *name);
}

static void suggest_module(Checker *checker, Diagnostic *error, Symbol name)
{
    Suggestion suggestion = {.wrong = name};
    vector_each (module, checker->program->modules)
        if ((*module)->name && ((*module)->exposure == EXPOSED_QUALIFIED || !(*module)->is_library))
            suggestion_offer(&suggestion, (*module)->name);
    error->hint = hint_for_habit(HABIT_MODULE, name);
    if (!error->hint && suggestion.best && suggestion.best != name)
        report_hint(checker->context, error, "did you mean `%s`?", suggestion.best);
    else if (!error->hint)
        report_hint(checker->context, error, "to use the file %s.sio, write `import %s`", name, name);
}

static void report_unknown_member(Checker *checker, Namespace space, AstName name)
{
    Context *context = checker->context;
    const Module *own = module_in_sight(checker->module, name.module);
    const Module *library = checker->module->is_library ? NULL : load_exposed_module(checker->program, name.module);
    if (!own && !library) {
        suggest_module(checker, report_error(context, name.span, "unknown module `%s`", name.module), name.module);
        return;
    }
    Suggestion suggestion = {.wrong = name.name};
    offer_all(&suggestion, own ? own->names.listed[space] : library->public_names.listed[space]);
    Diagnostic *error = report_error(context, name.span, "the module `%s` has no `%s`", name.module, name.name);
    error->hint = hint_for_habit(HABIT_VALUE, show_name(checker->arena, name));
    if (!error->hint && suggestion.best)
        report_hint(context, error, "did you mean `%s.%s`?", name.module, suggestion.best);
    else if (!error->hint && names_get(&checker->program->core, space, name.name))
        report_hint(context, error, "write `%s`, with no prefix", name.name);
}

/* Looks for the very name in a module whose names are not bare here. */
static const char *hint_of_home(const Checker *checker, Namespace space, Symbol name)
{
    const char *homes = NULL;
    vector_each (each, checker->program->modules) {
        const Module *module = *each;
        if (module->is_library == checker->module->is_library && module->name && names_get(&module->names, space, name))
            return arena_format(checker->arena, "`%s` defines it, and imports are not passed on: write `import %s`",
                                module->name, module->name);
        if (names_get(&module->public_names, space, name))
            homes = arena_format(checker->arena, "%s%s`%s.%s`", homes ? homes : "", homes ? " or " : "", module->name,
                                 name);
    }
    return homes ? arena_format(checker->arena, "did you mean %s?", homes) : NULL;
}

/* For a type used as a constructor, or the reverse. */
static const char *hint_of_namespace(Checker *checker, Namespace space, AstName name)
{
    if (space == NAMESPACE_TYPE) {
        const Binding *constructor = names_find(checker, checker->module, NAMESPACE_VALUE, name);
        return constructor ? arena_format(checker->arena, "`%s` is a constructor; its type is `%s`", name.name,
                                          constructor->data->name)
                           : NULL;
    }
    const TypeDefinition *type = names_find(checker, checker->module, NAMESPACE_TYPE, name);
    if (!type)
        return NULL;
    if (type->constructors.count && type->module->exposure != EXPOSED_QUALIFIED)
        return arena_format(checker->arena, "`%s` is a type; its values begin with a constructor, such as `%s`",
                            name.name, type->constructors.items[0]->name);
    return arena_format(checker->arena, "`%s` is a type, not a constructor%s", name.name,
                        type->constructors.count ? "" : "; a record is written with braces alone, as in `{ x = 1 }`");
}

/* `const limit = 3` defines `const`, with a parameter. */
static const char *hint_of_declarer(Checker *checker, Symbol name)
{
    static const char *const declarers[] = {"const", "var", "val", "def", "function"};
    for (size_t i = 0; i < COUNT_OF(declarers); i++) {
        const Binding *binding =
            names_get(&checker->module->names, NAMESPACE_VALUE, symbol(checker->context, declarers[i]));
        AstClauseList clauses = binding ? binding->definition->declaration->clauses : (AstClauseList){0};
        vector_each (clause, clauses)
            if ((*clause)->patterns.count && (*clause)->patterns.items[0]->name.name == name)
                return arena_format(checker->arena, "`%s %s` defines a function named `%s`: leave that word out",
                                    declarers[i], name, declarers[i]);
    }
    return NULL;
}

/* SQL's names may be in capitals. */
static const char *hint_of_habit(Checker *checker, AstName name)
{
    if (strcmp(name.name, "f") == 0 && name.span.source->text[name.span.end] == '"')
        return "there are no f-strings: join strings with `++`, as in `\"n is \" ++ show n`";
    char *lowered = arena_string(checker->arena, name.name, strlen(name.name));
    bool is_capitals = true;
    for (char *letter = lowered; *letter; letter++) {
        is_capitals &= !islower((unsigned char)*letter);
        *letter = (char)tolower((unsigned char)*letter);
    }
    const char *hint = hint_for_habit(HABIT_VALUE, name.name);
    if (!hint && is_capitals)
        hint = hint_for_habit(HABIT_VALUE, lowered);
    return hint ? hint : hint_of_declarer(checker, name.name);
}

static const char *hint_of_spelling(const Checker *checker, Namespace space, Symbol name, SymbolList others)
{
    Suggestion suggestion = {.wrong = name};
    offer_all(&suggestion, others);
    offer_all(&suggestion, checker->module->names.listed[space]);
    vector_each (import, checker->module->imports)
        offer_all(&suggestion, (*import)->names.listed[space]);
    offer_all(&suggestion, checker->program->prelude.listed[space]);
    offer_all(&suggestion, checker->program->core.listed[space]);
    return suggestion.best ? arena_format(checker->arena, "did you mean `%s`?", suggestion.best) : NULL;
}

void names_report_unknown(Checker *checker, Namespace space, AstName name, SymbolList others)
{
    if (checker->module->is_incomplete || name.name == checker->hole)
        return;
    if (name.module) {
        report_unknown_member(checker, space, name);
        return;
    }
    if (space == NAMESPACE_VALUE && habit_report_keyword(checker->context, name))
        return;
    const char *kind = space == NAMESPACE_TYPE ? "type" : isupper((unsigned char)*name.name) ? "constructor" : "name";
    Diagnostic *error = report_error(checker->context, name.span, "unknown %s `%s`", kind, name.name);
    if (checker->context->error_count > SUGGESTION_LIMIT)
        return;
    error->hint = hint_of_namespace(checker, space, name);
    if (!error->hint)
        error->hint = space == NAMESPACE_TYPE ? hint_for_habit(HABIT_TYPE, name.name) : hint_of_habit(checker, name);
    if (!error->hint)
        error->hint = hint_of_home(checker, space, name.name);
    if (!error->hint)
        error->hint = hint_of_spelling(checker, space, name.name, others);
}
