/* Removes each step whose result is unused. A step with a side effect stays, because the World that it returns is
 * used. */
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
