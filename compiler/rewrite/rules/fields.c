/* Projection pushdown: drops the fields that nothing downstream reads, so that a link need not carry them.
 *
 * The operators downstream are typed for the whole record, so a second map puts constants in the dropped fields. */
#include "compiler/rewrite/builtin.h"
#include "compiler/rewrite/projections.h"

/* Functions from a type to a smaller one, and back. Both are NULL if nothing can be dropped. */
typedef struct {
    const Expr *narrow, *widen;
} Narrowing;

static Narrowing narrowing(Program *program, const Type *type, const Use *use);

static const Expr *convert(Program *program, const Expr *function, const Expr *value)
{
    return function ? term_call(program, function, value) : value;
}

static const Expr *for_each_item(Program *program, const Expr *function)
{
    return term_call_library(program, "Lists", "map", EXPRS(program, function));
}

/* A part of a record or tuple: either it is kept, perhaps narrowed, or a constant takes its place. */
typedef struct {
    const Expr *constant;
    Narrowing inside;
    size_t place; /* Among those that are kept. */
} Part;

/* What is kept of a record is a record, and of a tuple a tuple, or its one part. */
static const Expr *narrow_parts(Program *program, const Type *type, const Part *parts)
{
    Arena *arena = program->context->arena;
    const Local *wide = term_local(program, "r", type);
    ExprList kept = {0};
    TypeList types = {0};
    SymbolList names = {0};
    for (size_t i = 0; i < type->parts.count; i++) {
        if (parts[i].constant)
            continue;
        const Expr *field = expr_field(program, (Span){0}, term_variable(program, wide), i);
        vector_push(arena, &kept, convert(program, parts[i].inside.narrow, field));
        vector_push(arena, &types, vector_last(kept)->type);
        vector_push(arena, &names, type->kind == TYPE_RECORD ? type->field_names[i] : NULL);
    }
    if (type->kind == TYPE_TUPLE && kept.count == 1)
        return term_function(program, wide, kept.items[0]);
    const Type *small =
        type->kind == TYPE_RECORD && kept.count ? type_record(program, names.items, types) : type_tuple(program, types);
    return term_function(program, wide, expr_construct(program, (Span){0}, small, 0, kept));
}

static const Expr *widen_parts(Program *program, const Type *type, const Part *parts, const Type *small, bool is_bare)
{
    const Local *narrow = term_local(program, "r", small);
    ExprList fields = {0};
    for (size_t i = 0; i < type->parts.count; i++) {
        const Expr *field = parts[i].constant;
        if (!field) {
            field = term_variable(program, narrow);
            field = is_bare ? field : expr_field(program, (Span){0}, field, parts[i].place);
            field = convert(program, parts[i].inside.widen, field);
        }
        vector_push(program->context->arena, &fields, field);
    }
    return term_function(program, narrow, expr_construct(program, (Span){0}, type, 0, fields));
}

static Narrowing narrowing_of_parts(Program *program, const Type *type, const Use *use)
{
    Part *parts = arena_array(program->context->arena, Part, type->parts.count);
    size_t kept = 0;
    bool is_smaller = false;
    for (size_t i = 0; i < type->parts.count; i++) {
        const Use *part = use_part(use, i);
        parts[i].constant = part ? NULL : term_blank(program, type->parts.items[i]);
        if (!parts[i].constant) {
            parts[i].inside = narrowing(program, type->parts.items[i], part);
            parts[i].place = kept++;
        }
        is_smaller |= parts[i].constant || parts[i].inside.narrow;
    }
    if (!is_smaller)
        return (Narrowing){0};
    const Expr *narrow = narrow_parts(program, type, parts);
    bool is_bare = type->kind == TYPE_TUPLE && kept == 1;
    return (Narrowing){narrow, widen_parts(program, type, parts, type_result(narrow->type, 1), is_bare)};
}

static Narrowing narrowing(Program *program, const Type *type, const Use *use)
{
    if (use && use->is_whole)
        return (Narrowing){0};
    if (type->kind == TYPE_RECORD || type->kind == TYPE_TUPLE)
        return narrowing_of_parts(program, type, use);
    Narrowing item =
        type->kind == TYPE_LIST ? narrowing(program, type->parts.items[0], use_part(use, 0)) : (Narrowing){0};
    return item.narrow ? (Narrowing){for_each_item(program, item.narrow), for_each_item(program, item.widen)} : item;
}

/* No rule may take these maps: one that moved them would only find what this rule finds at the other place. */
static const Operator *sealed_map(Rewriter *rewriter, const Expr *function, const Operator *input)
{
    const Operator *map = rewriter_map(rewriter, function, input);
    ((Operator *)map)->hides_fields = true;
    table_put_pointer(rewriter->program->context->arena, &rewriter->sealed, map->arguments.items[0], map);
    return map;
}

static bool is_open_merge(Site site, bool is_last)
{
    return site_operator(site)->kind == OPERATOR_MERGE && (is_last ? site_is_free(site) : site_is_private(site));
}

/* A merge's inputs are narrowed in its place, so that one rule serves all the links into it. */
static const Operator *narrow_stream(Site site, const Expr *narrow, bool is_last)
{
    if (!is_open_merge(site, is_last))
        return sealed_map(site.rewriter, narrow, site_operator(site));
    Operator merge = *site_operator(site);
    merge.type = type_result(narrow->type, 1);
    merge.inputs = (OperatorList){0};
    for (size_t i = 0; i < site_operator(site)->inputs.count; i++)
        vector_push(site.rewriter->program->context->arena, &merge.inputs,
                    narrow_stream(site_input(site, i), narrow, false));
    return rewriter_make(site.rewriter, merge);
}

/* Whether this stream has been narrowed, or would be along with the merge that alone reads it. */
static bool is_seen_to(Site site)
{
    IndexList consumers = site.graph->vertices.items[site.vertex].consumers;
    Site next = {site.rewriter, site.graph, consumers.items[0]};
    return site_is_sealed(site) || (consumers.count == 1 && (site_is_sealed(next) || is_open_merge(next, true)));
}

/* The link is at the streamGather, so the devices narrow their values, and the node that gathers widens them. */
static const Operator *narrow_gathered(Site site, Narrowing found)
{
    Rewriter *rewriter = site.rewriter;
    Program *program = rewriter->program;
    Operator gather =
        operator_moved(program, site_operator(site), narrow_stream(site_input(site, 0), found.narrow, false));
    gather.type = type_tuple(program, TYPES(program, gather.type->parts.items[0], gather.inputs.items[0]->type));
    const Local *pair = term_local(program, "pair", gather.type);
    ExprList parts =
        EXPRS(program, term_field(program, pair, 0), term_call(program, found.widen, term_field(program, pair, 1)));
    return sealed_map(rewriter, term_function(program, pair, term_tuple(program, parts)),
                      rewriter_make(rewriter, gather));
}

static void drop_fields(Site site, OperatorList *replacements)
{
    Rewriter *rewriter = site.rewriter;
    if (is_seen_to(site))
        return;
    const Use *use = reads_of(rewriter->reads, site.graph, site.vertex);
    if (site_operator(site)->kind == OPERATOR_GATHER && site_is_free(site)) {
        Narrowing sent = narrowing(rewriter->program, site_operator(site)->inputs.items[0]->type, use_part(use, 1));
        if (sent.narrow)
            vector_push(rewriter->program->context->arena, replacements, narrow_gathered(site, sent));
    }
    Narrowing found = narrowing(rewriter->program, site_operator(site)->type, use);
    if (found.narrow)
        vector_push(rewriter->program->context->arena, replacements,
                    sealed_map(rewriter, found.widen, narrow_stream(site, found.narrow, true)));
}

const BuiltinRule drop_fields_rule = {
    .name = "dropFields",
    .doc = "No branch that the operators downstream take, and nothing that they write, depends on the other fields.",
    .sketch = "s ==> streamMap (\\r -> { read = r.read, unread = 0 }) (streamMap (\\r -> { read = r.read }) s)",
    .samples = "unreadFields",
    .apply = drop_fields,
};
