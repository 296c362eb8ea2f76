#include "codegen/ir/reach.h"

typedef struct {
    Arena *arena;
    Table seen;
    IrReach reach;
} Search;

static bool is_new(Search *search, const void *thing)
{
    if (table_get_pointer(&search->seen, thing))
        return false;
    table_put_pointer(search->arena, &search->seen, thing, thing);
    return true;
}

static void search_expr(Search *search, const IrExpr *expr)
{
    if (!expr)
        return;
    if (expr->kind == IR_FUNCTION && is_new(search, expr->function))
        vector_push(search->arena, &search->reach.functions, expr->function);
    if (expr->kind == IR_VARIABLE && expr->variable->is_global && is_new(search, expr->variable)) {
        vector_push(search->arena, &search->reach.globals, expr->variable);
        search_expr(search, expr->variable->initial);
    }
    vector_each (operand, expr->operands)
        search_expr(search, *operand);
}

static void search_block(Search *search, const IrBlock *block)
{
    for (size_t i = 0; block && i < block->statements.count; i++) {
        const IrStatement *statement = block->statements.items[i];
        search_expr(search, statement->target);
        search_expr(search, statement->value);
        search_block(search, statement->body);
        vector_each (each, statement->cases)
            search_block(search, each->block);
        search_block(search, statement->otherwise);
    }
}

IrReach ir_reach(const Ir *ir)
{
    Search search = {.arena = ir->arena};
    vector_each (root, ir->roots)
        search_expr(&search, ir_function_address(*root));
    for (size_t i = 0; i < search.reach.functions.count; i++)
        search_block(&search, search.reach.functions.items[i]->body);
    return search.reach;
}
