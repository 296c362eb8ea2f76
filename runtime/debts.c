#include "runtime/debts.h"

#include "runtime/wire.h"

/* The sender of a link has a role, and the connections that carry a link through a broker are never needed. */
static bool sio_is_sink_in_debt(const SioPart *part)
{
    return part->delivered < part->written && part->is_needed && !part->kind->role;
}

SIO_API void sio_debts_note(SioWriter *debts, const SioNode *node, bool includes_links)
{
    debts->size = 0;
    for (const SioPart *part = node->parts; part; part = part->next)
        sio_put_count(debts, includes_links || sio_is_sink_in_debt(part) ? (int64_t)part->written : 0);
}

SIO_API bool sio_debts_collect(const SioWriter *debts, const SioNode *node)
{
    SioReader owed = sio_reader_of(debts, 0);
    for (SioPart *part = node->parts; part; part = part->next) {
        uint64_t debt = sio_get_varint(&owed);
        if (part->delivered < debt && sio_is_sink_in_debt(part) && part->kind->steps[SIO_STEP_PREPARE])
            part->kind->steps[SIO_STEP_PREPARE](part);
        if (part->delivered < debt)
            return false;
    }
    return true;
}
