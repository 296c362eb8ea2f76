#include "compiler/core/instantiate/regions.h"

#include <assert.h>

typedef struct {
    Let whole;
    LetList parts;
    bool is_plain; /* It needs no promise: it is sure to be used, or there is nothing to evaluate. */
} Resident;

struct Region {
    Instantiator *instantiator;
    const void *block;
    const Expr *term;
    Region *parent;
    size_t depth;
    size_t index; /* Which part of its parent's case it is. */
    bool is_used;
    VECTOR(Region *) arms;      /* Those that are used. */
    VECTOR(Resident) residents; /* The innermost first. */
};

static Uses join_uses(Uses a, Uses b)
{
    if (!a.region || !b.region)
        return a.region ? a : b;
    while (a.region != b.region) {
        assert(a.region && b.region);
        Uses *deeper = a.region->depth > b.region->depth ? &a : &b;
        *deeper = (Uses){deeper->region->parent, false};
    }
    return (Uses){a.region, a.is_sure || b.is_sure};
}

static void note_local(Uses here, const Local *local)
{
    LetNote *note = find_note(here.region->instantiator, local);
    if (note && note->block == here.region->block) {
        note->uses = join_uses(note->uses, here);
        here.region->is_used = true;
    }
}

static void note_uses(Uses here, const Expr *expr)
{
    if (expr->kind == EXPR_LOCAL) {
        note_local(here, expr->local);
    } else if (expr->kind == EXPR_LAMBDA) {
        vector_each (capture, expr->lambda.captures)
            note_local((Uses){here.region, false}, *capture);
    } else {
        bool is_promise = expr->kind == EXPR_LET && kind_of(here.region->instantiator, expr->let.local) == LET_PROMISE;
        for (size_t i = 0, count = expr_child_count(expr); i < count; i++) {
            bool may_be_skipped = i == 0 ? is_promise : expr->kind == EXPR_CASE;
            note_uses((Uses){here.region, here.is_sure && !may_be_skipped}, expr_child(expr, i));
        }
    }
}

/* A region in which the block's locals do not occur is forgotten, and its memory serves for the next. */
static Region *add_region(Region shape)
{
    Region **spare = &shape.instantiator->spare_regions;
    Arena *arena = shape.instantiator->arena;
    Region *region = *spare ? *spare : arena_new(arena, Region);
    *spare = *spare ? (*spare)->parent : NULL;
    *region = shape;
    const Expr *term = region->term;
    note_uses((Uses){region, true}, term->kind == EXPR_CASE ? term->match.subject : term);
    for (size_t i = 1; term->kind == EXPR_CASE && i < expr_child_count(term); i++) {
        Region *arm = add_region(
            (Region){shape.instantiator, shape.block, expr_child(term, i), region, shape.depth + 1, .index = i});
        if (arm->is_used) {
            vector_push(arena, &region->arms, arm);
            region->is_used = true;
        } else {
            arm->parent = *spare;
            *spare = arm;
        }
    }
    return region;
}

Region *regions_create(Instantiator *instantiator, const void *block, const Expr *body)
{
    return add_region((Region){instantiator, block, .term = body});
}

void regions_add(Region *root, Let whole, LetList parts)
{
    Instantiator *instantiator = root->instantiator;
    Uses uses = note_of(instantiator, whole.local)->uses;
    vector_each (part, parts)
        uses = join_uses(uses, note_of(instantiator, part->local)->uses);
    if (!uses.region)
        return;
    bool is_code = whole.value->kind == EXPR_LAMBDA || kind_of(instantiator, whole.local) == LET_GROUP;
    vector_push(instantiator->arena, &uses.region->residents, (Resident){whole, parts, uses.is_sure || is_code});
    note_uses(uses, whole.value);
}

typedef struct {
    const Region *region;
    size_t part, arm; /* Which come next. */
} Finishing;

static const Expr *finish_part(void *data, const Expr *part)
{
    Finishing *finishing = data;
    const Region *region = finishing->region;
    size_t index = finishing->part++;
    if (finishing->arm == region->arms.count || region->arms.items[finishing->arm]->index != index)
        return part;
    return regions_finish(region->arms.items[finishing->arm++]);
}

const Expr *regions_finish(const Region *root)
{
    Program *program = root->instantiator->program;
    const Expr *term =
        root->arms.count > 0 ? expr_map(program, root->term, finish_part, &(Finishing){.region = root}) : root->term;
    vector_each (resident, root->residents)
        term = resident->is_plain ? bind_with_parts(program, resident->whole, resident->parts, term)
                                  : promise(root->instantiator, resident->whole, resident->parts, term);
    return term;
}
