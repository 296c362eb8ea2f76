#include "compiler/rewrite/rules/aggregation.h"

#include "compiler/rewrite/inner.h"
#include "runtime/core/arithmetic.h"

/* Whether its windows are a calendar's, or each ends where a tumbling one of its step does, with the same bounds if
 * those are given. */
static bool ends_on_grid(const Operator *window)
{
    Primitive maker = operator_maker(window);
    if (maker != PRIMITIVE_HOPPING || window->kind != OPERATOR_WINDOW)
        return maker == PRIMITIVE_TUMBLING || maker == PRIMITIVE_CALENDAR;
    const Expr *const *sizes = window->arguments.items[0]->primitive.operands.items;
    return sio_nanoseconds(sizes[0]->real) % sio_nanoseconds(sizes[1]->real) == 0;
}

/* The window of a pipeline that has only stateless operators before it, and none after it that goes by time; or 0. */
static size_t find_window(const Operator *keyed)
{
    size_t count = keyed->inner->vertices.count, place = 1;
    if (operator_forgets_keys(keyed) || inner_chain_length(keyed) + 1 != count)
        return 0;
    while (place < count && operator_kind_is_stateless(inner_operator(keyed, place)->kind))
        place++;
    for (size_t later = place + 1; later < count; later++)
        if (!operator_has(inner_operator(keyed, later), TRAIT_IMMEDIATE))
            return 0;
    return place < count && ends_on_grid(inner_operator(keyed, place)) ? place : 0;
}

/* `outer` is the map that follows the streamByKey, if the window is to be the last thing inside. */
static Aggregation keyed_aggregation(Site site, const Operator *outer)
{
    const Operator *keyed = site_operator(site);
    size_t place = find_window(keyed);
    if (!place || (place + 1 == keyed->inner->vertices.count) != (outer != NULL))
        return (Aggregation){0};
    return (Aggregation){site.rewriter,
                         inner_operator(keyed, place),
                         outer ? outer : inner_operator(keyed, place + 1),
                         keyed,
                         place,
                         site_input(site, 0),
                         {0}};
}

static Aggregation find_operators(Site site)
{
    const Operator *op = site_operator(site);
    if (op->kind == OPERATOR_BY_KEY)
        return keyed_aggregation(site, NULL);
    if (op->kind != OPERATOR_MAP || !site_is_private(site_input(site, 0)))
        return (Aggregation){0};
    const Operator *window = op->inputs.items[0];
    if (window->kind == OPERATOR_BY_KEY)
        return keyed_aggregation(site_input(site, 0), op);
    if (!ends_on_grid(window) && operator_maker(window) != PRIMITIVE_COMPLETE)
        return (Aggregation){0};
    return (Aggregation){site.rewriter, window, op, .input = site_input(site_input(site, 0), 0)};
}

Aggregation aggregation_at(Site site)
{
    Aggregation found = site_is_free(site) ? find_operators(site) : (Aggregation){0};
    if (!found.window || found.map->kind != OPERATOR_MAP)
        return (Aggregation){0};
    found.halving = function_halve(site.rewriter, found.map->arguments.items[0], false);
    return found.halving.part ? found : (Aggregation){0};
}

RuleClass aggregation_settle(Aggregation *aggregation, bool is_ordered)
{
    Halving halving = aggregation->halving;
    if (halving.adds_floats || (halving.may_tie && !is_ordered))
        return halving.adds_floats ? RULE_REGROUP : RULE_REORDER;
    if (halving.may_tie)
        aggregation->halving = function_halve(aggregation->rewriter, aggregation->map->arguments.items[0], true);
    return RULE_EXACT;
}

static const Operator *window_of(Rewriter *rewriter, Operator window, Primitive maker, ExprList sizes,
                                 const Operator *input)
{
    Program *program = rewriter->program;
    const Type *type = type_wrap(program, TYPE_WINDOW_MAKER, input->type),
               *list = type_wrap(program, TYPE_LIST, input->type);
    window.arguments = EXPRS(program, expr_primitive(program, window.arguments.items[0]->span, type, maker, sizes));
    if (window.kind == OPERATOR_WINDOW) {
        window.type = list;
    } else {
        TypeList fields = type_list(program, window.type->parts.items, window.type->parts.count);
        fields.items[type_field_index(window.type, "values")] = list;
        window.type = type_with_parts(program, window.type, fields);
    }
    return rewriter_make(rewriter, operator_moved(program, &window, input));
}

static const Operator *parts_of_values(const Aggregation *aggregation, const Operator *values)
{
    Rewriter *rewriter = aggregation->rewriter;
    Operator early = *aggregation->window;
    early.kind = OPERATOR_WINDOW;
    values = aggregation->halving.with_times ? rewriter_with_time(rewriter, values) : values;
    return rewriter_map(rewriter, aggregation->halving.part,
                        window_of(rewriter, early, operator_maker(&early), operator_operands(&early), values));
}

const Operator *aggregation_parts(const Aggregation *aggregation, const Operator *share)
{
    Rewriter *rewriter = aggregation->rewriter;
    if (!aggregation->keyed)
        return parts_of_values(aggregation, share);
    const Operator *values =
        inner_copy(rewriter, aggregation->keyed, 0, aggregation->place - 1, inner_input(rewriter, share));
    return keyed_remake(rewriter, *aggregation->keyed, NULL, parts_of_values(aggregation, values), share);
}

static const Operator *window_of_parts(const Aggregation *aggregation, const Operator *parts)
{
    Operator window = *aggregation->window;
    ExprList sizes = operator_operands(&window);
    window.origin = NULL;
    if (operator_maker(&window) != PRIMITIVE_HOPPING)
        return window_of(aggregation->rewriter, window, operator_maker(&window), sizes, parts);
    return window_of(aggregation->rewriter, window, PRIMITIVE_TUMBLING,
                     EXPRS(aggregation->rewriter->program, vector_last(sizes)), parts);
}

static const Operator *finish_windows(const Aggregation *aggregation, const Operator *windows)
{
    Program *program = aggregation->rewriter->program;
    Operator finish = operator_moved(program, aggregation->map, windows);
    finish.arguments = EXPRS(program, aggregation->halving.finish);
    return rewriter_make(aggregation->rewriter, finish);
}

static bool has_map_inside(const Aggregation *aggregation)
{
    return aggregation->keyed && aggregation->place + 1 < aggregation->keyed->inner->vertices.count;
}

const Operator *aggregation_finish(const Aggregation *aggregation, const Operator *parts)
{
    Rewriter *rewriter = aggregation->rewriter;
    const Operator *keyed = aggregation->keyed;
    if (!keyed)
        return finish_windows(aggregation, window_of_parts(aggregation, parts));
    const Operator *values =
        rewriter_map(rewriter, stream_picker(rewriter, "snd", parts), inner_input(rewriter, parts));
    const Operator *result = window_of_parts(aggregation, values);
    if (has_map_inside(aggregation))
        result = inner_copy(rewriter, keyed, aggregation->place + 1, keyed->inner->vertices.count - 1,
                            finish_windows(aggregation, result));
    result = keyed_remake(rewriter, *keyed, stream_picker(rewriter, "fst", parts), result, parts);
    return has_map_inside(aggregation) ? result : finish_windows(aggregation, result);
}

const Operator *aggregation_moved(const Aggregation *aggregation, const Operator *input)
{
    Rewriter *rewriter = aggregation->rewriter;
    const Operator *first = aggregation->keyed ? aggregation->keyed : aggregation->window;
    first = rewriter_make(rewriter, operator_moved(rewriter->program, first, input));
    return has_map_inside(aggregation)
               ? first
               : rewriter_make(rewriter, operator_moved(rewriter->program, aggregation->map, first));
}
