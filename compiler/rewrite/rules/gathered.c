#include "compiler/rewrite/rules/gathered.h"

#include "compiler/rewrite/inner.h"
#include "compiler/rewrite/projections.h"

static bool is_private_of_kind(Site site, OperatorKind kind)
{
    return site_operator(site)->kind == kind && site_is_private(site);
}

/* Whether this is the end of what gathered_remake() makes to keep times. */
static bool restores_times(Site site)
{
    if (!is_private_of_kind(site, OPERATOR_FROM_EVENTS))
        return false;
    Site map = site_input(site, 0);
    return is_private_of_kind(map, OPERATOR_MAP) &&
           term_is_library(site_operator(map)->arguments.items[0], "Fleets", "atOwnTime") &&
           is_private_of_kind(site_input(map, 0), OPERATOR_GATHER) &&
           is_private_of_kind(site_input(site_input(map, 0), 0), OPERATOR_WITH_TIME);
}

Gathered gathered_at(Site site)
{
    Program *program = site.rewriter->program;
    if (is_private_of_kind(site, OPERATOR_MAP)) {
        Gathered gathered = gathered_at(site_input(site, 0));
        if (gathered.gather)
            gathered.view = projection_apply(program, site_operator(site)->arguments.items[0], gathered.view);
        return gathered.view ? gathered : (Gathered){0};
    }
    Gathered gathered = {site.rewriter, .keeps_times = restores_times(site)};
    Site gather = gathered.keeps_times ? site_input(site_input(site, 0), 0) : site;
    if (!is_private_of_kind(gather, OPERATOR_GATHER))
        return (Gathered){0};
    gathered.gather = site_operator(gather);
    gathered.stream = gathered.gather->inputs.items[0];
    gathered.stream = gathered.keeps_times ? gathered.stream->inputs.items[0] : gathered.stream;
    gathered.device = term_local(program, "device", type_simple(program, TYPE_STRING));
    gathered.value = term_local(program, "x", gathered.stream->type);
    gathered.view = term_tuple(
        program, EXPRS(program, term_variable(program, gathered.device), term_variable(program, gathered.value)));
    return gathered;
}

static bool reveals(const Expr *view, const Use *use, const Local *device)
{
    if (!use || view->kind != EXPR_CONSTRUCT)
        return use && term_mentions(view, device);
    for (size_t i = 0; i < view->construct.fields.count; i++)
        if (reveals(view->construct.fields.items[i], use_part(use, i), device))
            return true;
    return false;
}

bool gathered_reveals_device(const Gathered *gathered, const Use *use)
{
    return reveals(gathered->view, use, gathered->device);
}

static const Expr *view_on_device(const Gathered *gathered)
{
    Program *program = gathered->rewriter->program;
    const Local *device = gathered->device;
    return expr_substitute(program, gathered->view, (LocalList){&device, 1, 1},
                           EXPRS(program, term_blank(program, device->type)));
}

const Operator *gathered_on_device(const Gathered *gathered)
{
    const Expr *view = view_on_device(gathered);
    if (view->kind == EXPR_LOCAL)
        return gathered->stream;
    return rewriter_map(gathered->rewriter, term_function(gathered->rewriter->program, gathered->value, view),
                        gathered->stream);
}

const Expr *gathered_function_on_device(const Gathered *gathered, const Expr *function)
{
    Program *program = gathered->rewriter->program;
    return term_function(program, gathered->value, term_call(program, function, view_on_device(gathered)));
}

static const Operator *gather_stream(const Gathered *gathered, const Operator *stream)
{
    Program *program = gathered->rewriter->program;
    Operator gather = operator_moved(program, gathered->gather, stream);
    gather.type = type_tuple(program, TYPES(program, gathered->device->type, stream->type));
    return rewriter_make(gathered->rewriter, gather);
}

static const Operator *gather_with_times(const Gathered *gathered, const Operator *stream)
{
    Rewriter *rewriter = gathered->rewriter;
    Program *program = rewriter->program;
    const Operator *timed = gather_stream(gathered, rewriter_with_time(rewriter, stream));
    Global *restore = program_library(program, "Fleets", "atOwnTime", TYPES(program, timed->type));
    const Operator *events = rewriter_map(rewriter, expr_global(program, (Span){0}, restore), timed);
    Operator unwrap = {.kind = OPERATOR_FROM_EVENTS,
                       .type = type_tuple(program, TYPES(program, gathered->device->type, stream->type))};
    return rewriter_make(rewriter, operator_moved(program, &unwrap, events));
}

static bool is_variable(const Expr *term, const Local *local)
{
    return term->kind == EXPR_LOCAL && term->local == local;
}

const Operator *gathered_remake(const Gathered *gathered, const Operator *stream, const Local *value,
                                const Expr *result)
{
    Rewriter *rewriter = gathered->rewriter;
    const Operator *pairs = (gathered->keeps_times ? gather_with_times : gather_stream)(gathered, stream);
    if (!result)
        return rewriter_map(rewriter, stream_picker(rewriter, "snd", pairs), pairs);
    if (result->kind == EXPR_CONSTRUCT && result->type == pairs->type &&
        is_variable(result->construct.fields.items[0], gathered->device) &&
        is_variable(result->construct.fields.items[1], value))
        return pairs;
    const Local *fields[] = {gathered->device, value};
    return rewriter_map(rewriter, term_function_of_fields(rewriter->program, pairs->type, fields, result), pairs);
}

bool operator_ignores_times(const Operator *op)
{
    for (size_t v = 1; op->inner && v < op->inner->vertices.count; v++)
        if (!operator_ignores_times(inner_operator(op, v)))
            return false;
    if (op->inner)
        return !operator_forgets_keys(op);
    if (op->kind == OPERATOR_WINDOW)
        return operator_maker_has(op, IS_BY_COUNT) || operator_maker(op) == PRIMITIVE_COMPLETE;
    return operator_assigns_times(op) || (operator_has(op, TRAIT_IGNORES_WATERMARKS) &&
                                          op->kind != OPERATOR_WITH_TIME && op->kind != OPERATOR_EVENTS);
}

bool site_times_are_unread(Site site)
{
    const Graph *graph = site.graph;
    bool *has_them = arena_array(site.rewriter->program->context->arena, bool, graph->vertices.count);
    has_them[site.vertex] = true;
    for (size_t v = site.vertex; v < graph->vertices.count; v++)
        for (size_t i = 0; has_them[v] && i < graph->vertices.items[v].consumers.count; i++) {
            size_t consumer = graph->vertices.items[v].consumers.items[i];
            if (!operator_ignores_times(graph->vertices.items[consumer].op))
                return false;
            has_them[consumer] |= !operator_assigns_times(graph->vertices.items[consumer].op);
        }
    return true;
}
