/* Rules that move work from after a streamGather onto the devices of the fleet. A device does not know its own name,
 * so whatever reads that stays behind. */
#include "compiler/rewrite/builtin.h"
#include "compiler/rewrite/inner.h"
#include "compiler/rewrite/projections.h"
#include "compiler/rewrite/rules/gathered.h"

static Gathered gathered_into(Site site, OperatorKind kind)
{
    return site_operator(site)->kind == kind && site_is_free(site) ? gathered_at(site_input(site, 0)) : (Gathered){0};
}

/* The operator at the site, on each device; or NULL if it reads the device's name. */
static const Operator *move_whole(Site site, const Gathered *gathered)
{
    Rewriter *rewriter = site.rewriter;
    Operator op = operator_moved(rewriter->program, site_operator(site), gathered->stream);
    if (gathered_reveals_device(gathered, reads_of_argument(rewriter->reads, op.arguments.items[0])))
        return NULL;
    op.arguments = EXPRS(rewriter->program, gathered_function_on_device(gathered, op.arguments.items[0]));
    op.type = op.kind == OPERATOR_FILTER ? gathered->stream->type : op.type;
    return rewriter_make(rewriter, op);
}

static void move_filter(Site site, OperatorList *replacements)
{
    Gathered gathered = gathered_into(site, OPERATOR_FILTER);
    const Operator *filter = gathered.gather ? move_whole(site, &gathered) : NULL;
    if (filter)
        vector_push(site.rewriter->program->context->arena, replacements,
                    gathered_remake(&gathered, filter, gathered.value, gathered.view));
}

const BuiltinRule filter_to_device_rule = {
    .name = "filterToDevice",
    .doc = "The test does not read the name of the device, so the device can make it.",
    .sketch = "streamFilter (p . snd) (streamGather s) ==> streamGather (streamFilter p s)",
    .samples = "gatheredValues",
    .restructures = true,
    .apply = move_filter,
};

/* Maps */

/* A function's body, as the terms that a device can work out are taken from it. */
typedef struct {
    Program *program;
    const Gathered *gathered;
    bool is_guarded; /* What is being looked at is not always evaluated. */
    ExprList terms;
    LocalList stand_ins;
} Extraction;

static bool device_can_send(const Extraction *extraction, const Expr *term)
{
    LocalList locals = expr_free_locals(extraction->program, term);
    return locals.count == 1 && locals.items[0] == extraction->gathered->value && !term->type->has_function &&
           term->type->kind != TYPE_LAZY && (!extraction->is_guarded || term_is_projection(term));
}

static const Expr *extract(void *data, const Expr *term);

typedef struct {
    Extraction *extraction;
    const Expr *parent;
    size_t next;
} Children;

static const Expr *extract_from_child(void *data, const Expr *child)
{
    Children *children = data;
    bool was_guarded = children->extraction->is_guarded;
    children->extraction->is_guarded |= !term_is_strict_in(children->parent, children->next++);
    const Expr *rest = extract(children->extraction, child);
    children->extraction->is_guarded = was_guarded;
    return rest;
}

static const Expr *extract(void *data, const Expr *term)
{
    Extraction *extraction = data;
    Program *program = extraction->program;
    if (!term_mentions(term, extraction->gathered->value))
        return term;
    if (!device_can_send(extraction, term))
        return expr_map(program, term, extract_from_child, &(Children){extraction, term, 0});
    vector_push(program->context->arena, &extraction->terms, term);
    vector_push(program->context->arena, &extraction->stand_ins, term_local(program, "y", term->type));
    return term_variable(program, vector_last(extraction->stand_ins));
}

/* A function of a device's value, and one of the device's name with what the first gave. Both are NULL if the first
 * would only pick fields, which is the work of dropFields. */
typedef struct {
    const Expr *early, *late;
    bool filters; /* The first gives a Maybe, and the second maps what is in it. */
} Division;

static Division divide_body(const Gathered *gathered, const Expr *body)
{
    Program *program = gathered->rewriter->program;
    Extraction extraction = {program, gathered, .is_guarded = false};
    body = extract(&extraction, body);
    const Expr *sent = extraction.terms.count == 1 ? extraction.terms.items[0] : term_tuple(program, extraction.terms);
    if (term_is_projection(sent) || term_mentions(body, gathered->value))
        return (Division){0};
    const Local *received = extraction.terms.count == 1 ? extraction.stand_ins.items[0] : NULL;
    if (!received) {
        received = term_local(program, "ys", sent->type);
        for (size_t i = 0; i < extraction.terms.count; i++)
            body = expr_let(program, extraction.stand_ins.items[i], term_field(program, received, i), body);
    }
    const Type *pair = type_tuple(program, TYPES(program, gathered->device->type, sent->type));
    return (Division){term_function(program, gathered->value, sent),
                      term_function_of_fields(program, pair, (const Local *[]){gathered->device, received}, body),
                      false};
}

/* For `Maybe.map f e`, where only the device's part decides whether there is a value. */
static Division divide_filter(const Gathered *gathered, const Expr *body)
{
    Program *program = gathered->rewriter->program;
    if (body->kind != EXPR_APPLY || !term_is_library(body->apply.function, "Maybe", "map") ||
        body->apply.arguments.count != 2)
        return (Division){0};
    const Expr *finish = body->apply.arguments.items[0], *sent = body->apply.arguments.items[1];
    if (term_mentions(finish, gathered->value) ||
        !device_can_send(&(Extraction){program, gathered, .is_guarded = false}, sent))
        return (Division){0};
    const Local *received = term_local(program, "y", sent->type->parts.items[0]);
    const Type *pair = type_tuple(program, TYPES(program, gathered->device->type, received->type));
    body = term_call(program, finish, term_variable(program, received));
    return (Division){term_function(program, gathered->value, sent),
                      term_function_of_fields(program, pair, (const Local *[]){gathered->device, received}, body),
                      true};
}

static Division divide(const Gathered *gathered, const Expr *function, bool may_filter, const Expr *tag, size_t depth)
{
    Program *program = gathered->rewriter->program;
    Opened opened = depth < MOST_OPENED ? term_open(program, function, tag) : (Opened){0};
    if (!opened.inside) {
        const Expr *body = term_project(program, term_call(program, function, gathered->view));
        Division division = may_filter ? divide_filter(gathered, body) : (Division){0};
        return division.early ? division : divide_body(gathered, body);
    }
    Division division = divide(gathered, opened.inside, may_filter, opened.tag, depth + 1);
    if (!division.early)
        return division;
    return (Division){term_piece(program, opened, term_simplify(program, division.early), 0, 2),
                      term_piece(program, opened, term_simplify(program, division.late), 1, 2), division.filters};
}

static const Operator *move_part(Site site, const Gathered *gathered)
{
    Rewriter *rewriter = site.rewriter;
    Program *program = rewriter->program;
    const Operator *op = site_operator(site);
    Division division = divide(gathered, op->arguments.items[0], op->kind == OPERATOR_MAP_MAYBE, NULL, 0);
    if (!division.early)
        return NULL;
    Operator moved = operator_moved(program, op, gathered->stream);
    moved.arguments = EXPRS(program, division.early);
    moved.type = division.filters ? type_result(division.early->type, 1)->parts.items[0] : NULL;
    const Operator *early =
        moved.type ? rewriter_make(rewriter, moved) : rewriter_map(rewriter, division.early, gathered->stream);
    const Local *value = term_local(program, "y", early->type);
    const Expr *pair =
        term_tuple(program, EXPRS(program, term_variable(program, gathered->device), term_variable(program, value)));
    const Expr *projection = projection_apply(program, division.late, pair);
    if (projection && (division.filters || op->kind == OPERATOR_MAP))
        return gathered_remake(gathered, early, value, projection);
    const Operator *pairs = gathered_remake(gathered, early, value, pair);
    if (division.filters)
        return rewriter_map(rewriter, division.late, pairs);
    Operator late = operator_moved(program, op, pairs);
    late.arguments = EXPRS(program, division.late);
    return rewriter_make(rewriter, late);
}

static void move_map(Site site, OperatorList *replacements)
{
    const Operator *op = site_operator(site);
    Program *program = site.rewriter->program;
    Gathered gathered = operator_is_map(op) ? gathered_into(site, op->kind) : (Gathered){0};
    if (!gathered.gather || op->type->has_function || projection_apply(program, op->arguments.items[0], gathered.view))
        return;
    const Operator *whole = move_whole(site, &gathered);
    const Operator *moved = whole ? gathered_remake(&gathered, whole, NULL, NULL) : move_part(site, &gathered);
    if (moved)
        vector_push(program->context->arena, replacements, moved);
}

const BuiltinRule map_to_device_rule = {
    .name = "mapToDevice",
    .doc = "The device works out whatever part of the result does not depend on its name. The same goes for a\n"
           "streamMapMaybe.",
    .sketch = "streamMap (\\(device, x) -> g device (f x)) (streamGather s)\n"
              "    ==> streamMap (\\(device, y) -> g device y) (streamGather (streamMap f s))",
    .samples = "gatheredValues",
    .restructures = true,
    .apply = move_map,
};

/* Pipelines for each device */

/* The index of the key's part that is the device's name, if no other part depends on that; else SIZE_MAX. */
static size_t find_device(const Gathered *gathered, const Expr *key)
{
    size_t found = SIZE_MAX;
    for (size_t i = 0; key->kind == EXPR_CONSTRUCT && i < key->construct.fields.count; i++) {
        const Expr *part = key->construct.fields.items[i];
        if (term_mentions(part, gathered->device) && (found != SIZE_MAX || part->kind != EXPR_LOCAL))
            return SIZE_MAX;
        found = term_mentions(part, gathered->device) ? i : found;
    }
    return found;
}

/* Whether nothing in the pipeline goes by the times of arrival. Sets whether its results have times of its own. */
static bool ignores_arrivals(Arena *arena, const Graph *inner, bool *has_own_times)
{
    bool *has_arrivals = arena_array(arena, bool, inner->vertices.count);
    has_arrivals[0] = true;
    for (size_t v = 1; v < inner->vertices.count; v++) {
        const Vertex *vertex = &inner->vertices.items[v];
        vector_each (input, vertex->inputs)
            has_arrivals[v] |= has_arrivals[*input];
        if (has_arrivals[v] && !operator_ignores_times(vertex->op))
            return false;
        has_arrivals[v] &= !operator_assigns_times(vertex->op);
    }
    *has_own_times =
        !has_arrivals[inner->vertices.count - 1] && vector_last(inner->vertices).op->facts.timing == TIMING_ALWAYS;
    return true;
}

/* The pipeline alone, with no streamByKey around it. The projections at its head are taken into the view. */
static const Operator *unkeyed_on_device(const Operator *keyed, Gathered gathered)
{
    size_t first = 0;
    for (; first < inner_chain_length(keyed) && inner_operator(keyed, first + 1)->kind == OPERATOR_MAP; first++) {
        const Expr *function = inner_operator(keyed, first + 1)->arguments.items[0];
        const Expr *view = projection_apply(gathered.rewriter->program, function, gathered.view);
        if (!view)
            break;
        gathered.view = view;
    }
    return inner_copy(gathered.rewriter, keyed, first, keyed->inner->vertices.count - 1, gathered_on_device(&gathered));
}

/* Figures that were measured of the whole streamByKey would be lost without it. It also drops ticks, and runs nothing
 * for a device that has no values. */
static bool can_do_without_keys(const Operator *keyed, const Gathered *gathered)
{
    return !(keyed->origin && keyed->origin->is_measured) && !gathered->stream->facts.may_tick &&
           !operator_has_within(keyed, operator_may_emit_unprompted);
}

/* The key that the device gave, with the name in the place of its blank. */
static const Expr *key_with_name(const Gathered *gathered, const Local *pair, size_t place)
{
    Program *program = gathered->rewriter->program;
    const Expr *key = term_field(program, pair, 0), *name = term_variable(program, gathered->device);
    ExprList parts = {0};
    for (size_t i = 0; place != SIZE_MAX && i < key->type->parts.count; i++)
        vector_push(program->context->arena, &parts, i == place ? name : expr_field(program, (Span){0}, key, i));
    return place == SIZE_MAX ? name : expr_construct(program, (Span){0}, key->type, 0, parts);
}

static const Operator *move_keyed(const Operator *keyed, const Gathered *gathered, size_t place)
{
    Rewriter *rewriter = gathered->rewriter;
    Program *program = rewriter->program;
    bool is_unkeyed = place == SIZE_MAX && can_do_without_keys(keyed, gathered);
    const Operator *early = NULL;
    if (is_unkeyed) {
        early = unkeyed_on_device(keyed, *gathered);
    } else {
        Operator own = operator_moved(program, keyed, gathered_on_device(gathered));
        own.has_share_of_keys = true;
        early = rewriter_make(rewriter, own);
    }
    const Local *value = term_local(program, "y", early->type);
    ExprList parts = is_unkeyed
                         ? EXPRS(program, term_variable(program, gathered->device), term_variable(program, value))
                         : EXPRS(program, key_with_name(gathered, value, place), term_field(program, value, 1));
    return gathered_remake(gathered, early, value, term_tuple(program, parts));
}

static void move_pipeline(Site site, OperatorList *replacements)
{
    Program *program = site.rewriter->program;
    const Operator *keyed = site_operator(site);
    Gathered gathered = gathered_into(site, OPERATOR_BY_KEY);
    if (!gathered.gather || gathered.keeps_times || keyed->type->has_function ||
        operator_has_within(keyed, operator_waits_for_silence) ||
        gathered_reveals_device(&gathered, reads_of_pipeline(site.rewriter->reads, keyed->inner)))
        return;
    const Expr *key = projection_apply(program, keyed->arguments.items[0], gathered.view);
    size_t place = key ? find_device(&gathered, key) : SIZE_MAX;
    bool is_by_device = place != SIZE_MAX || (key && key->kind == EXPR_LOCAL && key->local == gathered.device);
    bool has_own_times = false;
    if (!is_by_device || !ignores_arrivals(program->context->arena, keyed->inner, &has_own_times))
        return;
    gathered.keeps_times = !site_times_are_unread(site);
    if (has_own_times || !gathered.keeps_times)
        vector_push(program->context->arena, replacements, move_keyed(keyed, &gathered, place));
}

const BuiltinRule pipeline_to_device_rule = {
    .name = "pipelineToDevice",
    .doc =
        "The key is, or holds, the name of the device, so all of a key's values are on one device. The pipeline must\n"
        "not go by the times of arrival, nor wait for a silence, which a device that has died would not report.\n"
        "Where anything reads the times of its results, they are sent too.",
    .sketch = "streamByKey fst (streamMap snd >>> rest) (streamGather s) ==> streamGather (rest s)",
    .samples = "gatheredPipelines",
    .restructures = true,
    .apply = move_pipeline,
};
