/* Precise reference counting after Perceus, in one backward pass that tracks what is still needed.
 *
 * Tuples and records are never counted as wholes. The pass deals in their counted fields, the "leaves", so that
 * `{ s | seen = x : s.seen }` moves `s.seen` out and finds it unshared. */
#include "codegen/flat/passes.h"

typedef struct {
    Arena *arena;
    Table *counted;
    size_t slot_count;
} Ownership;

/* The leaves that are needed later, sorted by slot. Slots are handed out going backwards, so most changes are at the
 * end. */
typedef VariableList Live;

static void collect_leaves(Ownership *ownership, Variable *variable, VariableList *leaves)
{
    if (variable->literal || !type_is_counted(ownership->arena, ownership->counted, variable->type))
        return;
    if (type_is_product(variable->type)) {
        for (size_t i = 0; i < variable->type->parts.count; i++)
            collect_leaves(ownership, variable_field(ownership->arena, variable, i), leaves);
        return;
    }
    if (!variable->slot)
        variable->slot = ++ownership->slot_count;
    vector_push(ownership->arena, leaves, variable);
}

/* Those that the function must itself release. */
static VariableList leaves_of(Ownership *ownership, Variable *variable)
{
    VariableList leaves = {0};
    if (!variable_root(variable)->is_borrowed)
        collect_leaves(ownership, variable, &leaves);
    return leaves;
}

static size_t place_in(const Live *live, const Variable *leaf)
{
    size_t low = 0, high = live->count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (live->items[middle]->slot < leaf->slot)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static bool is_live(const Live *live, const Variable *leaf)
{
    size_t place = place_in(live, leaf);
    return place < live->count && live->items[place] == leaf;
}

/* Returns whether it was live already. */
static bool make_live(Ownership *ownership, Live *live, Variable *leaf)
{
    if (is_live(live, leaf))
        return true;
    vector_push(ownership->arena, live, leaf);
    size_t place = live->count - 1;
    for (; place > 0 && live->items[place - 1]->slot > leaf->slot; place--)
        live->items[place] = live->items[place - 1];
    live->items[place] = leaf;
    return false;
}

/* Returns whether it was live. */
static bool make_dead(Live *live, const Variable *leaf)
{
    if (!is_live(live, leaf))
        return false;
    for (size_t place = place_in(live, leaf) + 1; place < live->count; place++)
        live->items[place - 1] = live->items[place];
    live->count--;
    return true;
}

/* Where a variable is defined. If it is owned, its unneeded leaves are released. If it is borrowed, its needed leaves
 * are retained. */
static void define(Ownership *ownership, Live *live, Variable *variable, VariableList *needed, VariableList *unneeded)
{
    VariableList leaves = leaves_of(ownership, variable);
    vector_each (leaf, leaves) {
        VariableList *list = make_dead(live, *leaf) ? needed : unneeded;
        if (list)
            vector_push(ownership->arena, list, *leaf);
    }
}

static void consume(Ownership *ownership, Live *live, Variable *variable, Counts *before)
{
    if (variable_root(variable)->is_borrowed)
        collect_leaves(ownership, variable, &before->retains);
    VariableList leaves = leaves_of(ownership, variable);
    vector_each (leaf, leaves)
        if (make_live(ownership, live, *leaf))
            vector_push(ownership->arena, &before->retains, *leaf);
}

static void borrow(Ownership *ownership, Live *live, Variable *variable, Counts *after)
{
    VariableList leaves = leaves_of(ownership, variable);
    vector_each (leaf, leaves)
        if (!make_live(ownership, live, *leaf))
            vector_push(ownership->arena, &after->releases, *leaf);
}

static void place_in_block(Ownership *ownership, Block *block, Live *live);

/* Turns `live` from what is needed after the case into what this branch needs on entry. */
static void place_in_branch(Ownership *ownership, Branch *branch, VariableList subject, Live *live)
{
    place_in_block(ownership, branch->block, live);
    if (branch->is_default || !subject.count)
        return;
    branch->takes_subject = !make_live(ownership, live, subject.items[0]);
    /* If the cell turns out to be shared, its fields are retained instead of moved. So both lists are recorded. */
    VariableList *needed = branch->takes_subject ? &branch->unused.retains : &branch->block->entry.retains;
    vector_each (field, branch->fields)
        define(ownership, live, *field, needed, branch->takes_subject ? &branch->unused.releases : NULL);
}

static void place_in_case(Ownership *ownership, Step *step, Live *live)
{
    Arena *arena = ownership->arena;
    VariableList subject = leaves_of(ownership, step->operands.items[0]);
    Live *needs = arena_array(arena, Live, step->branches.count);
    for (size_t i = 0; i < step->branches.count; i++) {
        needs[i] = (Live){arena_copy(arena, live->items, live->count * sizeof *live->items), live->count, live->count};
        place_in_branch(ownership, &step->branches.items[i], subject, &needs[i]);
    }
    vector_each (leaf, subject)
        make_live(ownership, live, *leaf);
    for (size_t i = 0; i < step->branches.count; i++)
        vector_each (leaf, needs[i])
            make_live(ownership, live, *leaf);
    for (size_t i = 0; i < step->branches.count; i++)
        vector_each (leaf, *live)
            if (!is_live(&needs[i], *leaf))
                vector_push(arena, &step->branches.items[i].block->entry.releases, *leaf);
}

static void place_in_step(Ownership *ownership, Step *step, Live *live)
{
    bool is_borrowed = step_result_is_borrowed(step);
    define(ownership, live, step->result, is_borrowed ? &step->after.retains : NULL,
           is_borrowed ? NULL : &step->after.releases);
    if (step->kind == STEP_CASE) {
        place_in_case(ownership, step, live);
        return;
    }
    /* What is borrowed must outlive the step, even if the step also consumes it. */
    for (size_t i = 0; i < step->operands.count; i++)
        if (step_borrows(step, i))
            borrow(ownership, live, step->operands.items[i], &step->after);
    for (size_t i = 0; i < step->operands.count; i++)
        if (!step_borrows(step, i))
            consume(ownership, live, step->operands.items[i], &step->before);
}

static void place_in_block(Ownership *ownership, Block *block, Live *live)
{
    consume(ownership, live, block->result, &block->exit);
    for (size_t i = block->steps.count; i-- > 0;)
        place_in_step(ownership, block->steps.items[i], live);
}

void flat_place_counts(Arena *arena, Table *counted, FlatFunction *function)
{
    Ownership ownership = {arena, counted, 0};
    Live live = {0};
    place_in_block(&ownership, &function->body, &live);
    vector_each (parameter, function->parameters)
        define(&ownership, &live, *parameter, NULL, &function->body.entry.releases);
}
