#include "compiler/types/data.h"

#include "compiler/base/components.h"
#include "compiler/types/growth.h"
#include "compiler/types/names.h"
#include "compiler/types/store.h"
#include "compiler/types/unify.h"
#include "compiler/types/written.h"

static void declare_parameters(Checker *checker, TypeDefinition *type)
{
    Table seen = {0};
    vector_each (parameter, type->declaration->parameters) {
        const AstName *earlier = table_get_pointer(&seen, parameter->name);
        if (earlier)
            names_report_repeat(checker, *parameter, earlier->span);
        table_put_pointer(checker->arena, &seen, parameter->name, parameter);
        CheckedType *variable = store_variable(checker, 0, parameter->span);
        variable->name = parameter->name;
        vector_push(checker->arena, &type->variables, variable);
    }
}

static void declare_constructors(Checker *checker, TypeDefinition *data)
{
    data->type = store_data(checker, data, data->variables, (Span){0});
    vector_each (each, data->constructors) {
        Binding *constructor = *each;
        vector_each (field, data->declaration->constructors.items[constructor->tag].fields)
            vector_push(checker->arena, &constructor->fields, written_in_declaration(checker, data, *field));
        constructor->type = store_curried(checker, constructor->fields, data->type);
    }
}

/* What the fields of one data type mention. */
typedef struct {
    Arena *arena;
    TypeDefinition *data;
    IndexList *neighbours; /* The data types of the same module. */
} Mentions;

static bool note_mention(void *state, const CheckedType *type)
{
    Mentions *mentions = state;
    if (type->shape == SHAPE_DATA && type->data->module == mentions->data->module)
        vector_push(mentions->arena, mentions->neighbours, type->data->index);
    mentions->data->unmet |= unify_unmet_needs(type) & (NEEDS_ORD | NEEDS_EVENT);
    return true;
}

static void find_recursion(Checker *checker)
{
    TypeDefinition **types = checker->module->types.items;
    size_t count = checker->module->types.count;
    if (!types)
        return;
    IndexList *edges = arena_array(checker->arena, IndexList, count);
    for (size_t i = 0; i < count; i++)
        vector_each (constructor, types[i]->constructors)
            vector_each (field, (*constructor)->fields)
                store_walk(checker, *field, note_mention, &(Mentions){checker->arena, types[i], &edges[i]});
    ComponentList components = components_find(checker->arena, edges, count);
    vector_each (component, components) {
        unsigned unmet = 0;
        vector_each (member, component->members) {
            unmet |= types[*member]->unmet;
            vector_each (neighbour, edges[*member])
                unmet |= types[*neighbour]->unmet;
        }
        vector_each (member, component->members) {
            types[*member]->unmet = unmet;
            types[*member]->is_recursive = component->is_cyclic;
        }
    }
}

void data_declare_module(Checker *checker)
{
    size_t first = checker->specialisations.count;
    checker->level = LEVEL_TOP;
    vector_each (type, checker->module->types)
        declare_parameters(checker, *type);
    vector_each (type, checker->module->types) {
        if ((*type)->declaration->kind == AST_ALIAS)
            written_alias(checker, *type);
        else
            declare_constructors(checker, *type);
    }
    find_recursion(checker);
    written_check_events(checker);
    vector_each (type, checker->module->types)
        vector_each (variable, (*type)->variables)
            written_quantify(checker, *variable);
    growth_check(checker, first);
    checker->level = LEVEL_OUTERMOST;
}
