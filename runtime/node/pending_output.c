#include "runtime/node/pending_output.h"

#include "runtime/core/wire.h"

/* Leaves out links: a sender has a role, and the connections that carry a link through a broker are never needed. */
static bool sio_is_sink_in_debt(const SioComponent *component)
{
    return component->delivered < component->written && component->is_needed && !component->kind->role;
}

SIO_API void sio_debts_note(SioWriter *debts, const SioNode *node, bool includes_links)
{
    debts->size = 0;
    for (const SioComponent *component = node->components; component; component = component->next)
        sio_put_count(debts, includes_links || sio_is_sink_in_debt(component) ? (int64_t)component->written : 0);
}

SIO_API bool sio_debts_collect(const SioWriter *debts, const SioNode *node)
{
    SioReader owed = sio_reader_of(debts, 0);
    for (SioComponent *component = node->components; component; component = component->next) {
        uint64_t debt = sio_get_varint(&owed);
        if (component->delivered < debt && sio_is_sink_in_debt(component) && component->kind->steps[SIO_STEP_PREPARE])
            component->kind->steps[SIO_STEP_PREPARE](component);
        if (component->delivered < debt)
            return false;
    }
    return true;
}
