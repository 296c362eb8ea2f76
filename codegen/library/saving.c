/* A saved state has whether each source has ended, then each operator's state, then each outlet. It carries no
 * description to convert by, so the identity must change with anything that gives those bytes another meaning. */
#include <string.h>

#include "codegen/library/builder.h"
#include "runtime/core/text.h"
#include "runtime/upgrade/identity.h"

static uint64_t hash_description(uint64_t hash, const char *description)
{
    static const SioTrait traits[] = {SIO_TRAIT_KIND, SIO_TRAIT_MEANING, SIO_TRAIT_HISTORY, SIO_TRAIT_SCHEMA};
    SioIdentities lines = {0};
    for (const SioIdentity *line = sio_identities_add(&lines, sio_text_of(description), NULL, 0); line;
         line = line->next)
        for (size_t i = 0; i < COUNT_OF(traits); i++)
            hash = hash_bytes(hash, line->traits[traits[i]], strlen(line->traits[traits[i]]) + 1);
    sio_identities_release(&lines);
    return hash;
}

static void transfer_operator(Builder *builder, IrBlock *block, size_t vertex, bool loads, const IrExpr *end)
{
    Node *node = &builder->node;
    Lowering *lowering = node->lowering;
    const PlacedOperator *placed = placed_at(node, vertex);
    VertexOutline outline = checkpoints_outline(node, vertex);
    if (outline.holds_functions && !builder->library->unsaved)
        builder->library->unsaved = operator_place(lowering->program, placed->vertex.op);
    if (!outline.is_kept)
        return;
    IrFunction *function = ir_function(arena_format(lowering->arena, "%s_%s", loads ? "load" : "save", placed->name),
                                       scalar(lowering, IR_VOID));
    checkpoints_transfer(node, function->body, vertex, loads, ir_parameter(function, "bytes", end->type));
    table_put_pointer(lowering->arena, &builder->owners, function, placed);
    ir_evaluate(block, ir_call(function, IR_LIST(end)));
    if (!loads)
        builder->library->identity =
            hash_description(hash_number(builder->library->identity, outline.shape), outline.description);
}

static const IrFunction *transfer_all(Builder *builder, bool loads)
{
    Node *node = &builder->node;
    Lowering *lowering = node->lowering;
    Library *library = builder->library;
    const IrExpr *end;
    IrFunction *entry = builder_entry(builder, loads ? "sio_entry_load" : "sio_entry_save",
                                      ir_handle(lowering->ir, loads ? "SioReader" : "SioWriter")->target, &end);
    for (size_t i = 0; i < library->sources.count; i++) {
        const IrExpr *has_ended = builder->has_ended[i];
        if (loads)
            ir_assign(entry->body, has_ended,
                      ir_cast(has_ended->type, ask(lowering, IR_INT, "sio_get_int", IR_LIST(end))));
        else
            ir_perform(entry->body, "sio_put_int", IR_LIST(end, has_ended));
    }
    for (size_t vertex = 0; vertex < node->deployment->graph->vertices.count; vertex++)
        if (runs_here(node, vertex) && has_state(node, vertex))
            transfer_operator(builder, entry->body, vertex, loads, end);
    for (size_t vertex = 0; vertex < node->deployment->graph->vertices.count; vertex++)
        vector_each (sender, placed_at(node, vertex)->senders) {
            uint64_t stream = hash_description(0, describe_link(node, vertex, sender->node));
            ir_perform(entry->body, loads ? "sio_outlet_load" : "sio_outlet_save",
                       IR_LIST(sender->handle, end, ir_int(lowering->ir, (int64_t)stream)));
            library->identity += !loads;
        }
    return entry;
}

const IrFunction *saving_declare(Builder *builder)
{
    builder->library->identity = builder->library->sources.count;
    transfer_all(builder, true);
    const IrFunction *save = transfer_all(builder, false);
    builder->node.lowering->ir->roots.count -= builder->library->unsaved ? 2 : 0;
    return save;
}
