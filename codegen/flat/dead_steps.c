/* Every step may go if its result is unused: effects are kept by the World that they return. */
#include <string.h>

#include "codegen/flat/passes.h"

static void sweep(Block *block)
{
    variable_root(block->result)->uses++;
    size_t kept = block->steps.count;
    for (size_t i = block->steps.count; i-- > 0;) {
        Step *step = block->steps.items[i];
        if (!step->result->uses)
            continue;
        vector_each (operand, step->operands)
            variable_root(*operand)->uses++;
        vector_each (branch, step->branches)
            sweep(branch->block);
        block->steps.items[--kept] = step;
    }
    if (kept) {
        block->steps.count -= kept;
        memmove(block->steps.items, block->steps.items + kept, block->steps.count * sizeof *block->steps.items);
    }
}

void flat_remove_dead_steps(FlatFunction *function)
{
    sweep(&function->body);
}
