#include "compiler/types/growth.h"

#include "compiler/base/components.h"
#include "compiler/types/show.h"
#include "compiler/types/store.h"

/* The type of one variable becomes that of another, or a part of it. Types grow without end exactly if a cycle of
 * flows has one of the second kind. */
typedef struct {
    size_t from, to;
    AstName name;
    const CheckedType *argument;
} GrowingFlow;

typedef struct {
    Arena *arena;
    Table vertices;
    VECTOR(IndexList) edges;
    VECTOR(GrowingFlow) growing;
} Flows;

static size_t vertex_of(Flows *flows, const CheckedType *variable)
{
    const size_t *known = flows->edges.count ? table_get_pointer(&flows->vertices, variable) : NULL;
    if (known)
        return *known;
    size_t vertex = flows->edges.count;
    table_put_pointer(flows->arena, &flows->vertices, variable, arena_copy(flows->arena, &vertex, sizeof vertex));
    vector_push(flows->arena, &flows->edges, (IndexList){0});
    return vertex;
}

static void add_flows(Checker *checker, Flows *flows, AstName name, const CheckedType *variable, CheckedType *argument)
{
    size_t to = vertex_of(flows, variable);
    CheckedTypeList sources = {.items = &argument, .count = 1};
    if (!argument->is_quantified)
        sources = store_gather(checker, sources, LEVEL_OUTERMOST);
    vector_each (source, sources) {
        size_t from = vertex_of(flows, *source);
        vector_push(flows->arena, &flows->edges.items[from], to);
        if (*source != argument)
            vector_push(flows->arena, &flows->growing, (GrowingFlow){from, to, name, argument});
    }
}

static void report_growth(Checker *checker, const GrowingFlow *flow)
{
    TypeNamer namer = show_namer(checker);
    Diagnostic *error =
        report_error(checker->context, flow->name.span,
                     "`%s` is recursive, and cannot be used within itself at another type", flow->name.name);
    error->label = arena_format(checker->arena, "here with %s, which is larger each time round",
                                show_phrase(&namer, flow->argument));
}

void growth_check(Checker *checker, size_t first)
{
    Flows flows = {.arena = checker->arena};
    for (size_t i = first; i < checker->specialisations.count; i++) {
        const Specialisation *use = &checker->specialisations.items[i];
        for (size_t j = 0; j < use->arguments.count; j++)
            add_flows(checker, &flows, use->name, use->variables.items[j], checked_resolve(use->arguments.items[j]));
    }
    ComponentList components = components_find(flows.arena, flows.edges.items, flows.edges.count);
    const Component **component_of = arena_array(flows.arena, const Component *, flows.edges.count);
    vector_each (component, components)
        vector_each (member, component->members)
            component_of[*member] = component;
    vector_each (flow, flows.growing)
        if (component_of[flow->from] == component_of[flow->to]) {
            report_growth(checker, flow);
            return;
        }
}
