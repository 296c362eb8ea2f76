/* News of a live stream's clock: a jump, when it has been set, and a silence. It is rare, so it takes a path of its
 * own beside the signals. An operator first heeds it, and the news then goes on from here. */
#include "codegen/lower/function.h"
#include "codegen/node/station.h"

static const char *news_name(News news)
{
    return news == NEWS_JUMP ? "jump" : "silence";
}

IrExprList news_parameters(IrFunction *function, News news)
{
    Ir *ir = function->body->ir;
    IrExprList times = {0};
    if (news == NEWS_JUMP)
        vector_push(ir->arena, &times, ir_parameter(function, "from", ir_scalar(ir, IR_INT)));
    vector_push(ir->arena, &times, ir_parameter(function, "time", ir_scalar(ir, IR_INT)));
    return times;
}

static void heed(Node *node, IrBlock *block, size_t vertex, News news, IrExprList times)
{
    Lowering *lowering = node->lowering;
    const Station *station = station_at(node, vertex);
    if (station->keyed) {
        keyed_heed(node, block, vertex, news, times);
        return;
    }
    if (news == NEWS_SILENCE && station->vertex.op->kind != OPERATOR_TIMEOUT)
        return;
    IrFunction *update = ir_function(arena_format(lowering->arena, "heed_%s_%s", news_name(news), station->name),
                                     scalar(lowering, IR_VOID));
    lower_update(lowering, machine_news(node, vertex, news), update, station->state);
    if (update->body->statements.count)
        ir_evaluate(block, ir_call(update, times));
}

/* The block in which the news goes on; NULL if it stops here. An operator that pairs has the times of its left input.
 */
static IrBlock *onward(Node *node, IrBlock *block, size_t vertex, size_t input, News news)
{
    const Station *station = station_at(node, vertex);
    const Operator *op = station->vertex.op;
    bool pairs = op->kind == OPERATOR_JOIN || op->kind == OPERATOR_LATEST || op->kind == OPERATOR_LEAVE;
    if (operator_replaces_times(op) || (pairs && input > 0) || (news == NEWS_SILENCE && op->kind == OPERATOR_JOIN))
        return NULL;
    if (news == NEWS_SILENCE && station->watch && op->kind == OPERATOR_MERGE)
        return ir_if(block, ask(node->lowering, IR_BOOL, "sio_merge_watch_is_quiet", IR_LIST(station->watch)))->body;
    return block;
}

static const IrFunction *news_entry(Node *node, size_t vertex, size_t input, News news)
{
    Lowering *lowering = node->lowering;
    Station *station = station_at(node, vertex);
    const IrFunction **known = &station->news_entries[news][input > 0];
    if (*known)
        return *known;
    IrFunction *entry = ir_function(arena_format(lowering->arena, "on_%s_%s", news_name(news), station->name),
                                    scalar(lowering, IR_VOID));
    IrExprList times = news_parameters(entry, news);
    if (station->vertex.op->kind != OPERATOR_GATHER)
        heed(node, entry->body, vertex, news, times);
    IrBlock *block = onward(node, entry->body, vertex, input, news);
    if (block)
        news_send(node, block, vertex, news, times);
    return *known = entry;
}

void news_send(Node *node, IrBlock *block, size_t vertex, News news, IrExprList times)
{
    const Station *station = station_at(node, vertex);
    if (station->vertex.op->facts.timing == TIMING_NEVER || (news == NEWS_SILENCE && !station->clock.feeds_timeout))
        return;
    for (size_t i = 0; i < station->senders.count && !is_on_fleet(node, vertex); i++)
        ir_perform(block, arena_format(node->lowering->arena, "sio_send_%s", news_name(news)),
                   IR_LIST(station->senders.items[i].handle, times.items[0], times.count > 1 ? times.items[1] : NULL));
    TakerList takers = takers_of(node, vertex);
    vector_each (taker, takers) {
        if (vertex_at(node, taker->vertex)->op->kind == OPERATOR_SINK)
            continue;
        const IrFunction *entry = news_entry(node, taker->vertex, taker->input, news);
        if (entry->body->statements.count)
            ir_evaluate(block, ir_call(entry, times));
    }
}

const IrExpr *news_callback(Node *node, size_t vertex, News news)
{
    IrFunction *callback =
        callback_start(node, arena_format(node->lowering->arena, "%s_from", news_name(news)), vertex, IR_VOID);
    news_send(node, callback->body, vertex, news, news_parameters(callback, news));
    return ir_function_address(callback);
}
