#include "runtime/era.h"

#include "runtime/memory.h"

#include <stdlib.h>
#include <time.h>
#include <unistd.h>

SIO_API SioEra *sio_eras_last(SioEra *eras)
{
    while (eras && eras->next)
        eras = eras->next;
    return eras;
}

/* An era without events gives its place to the next. */
SIO_API SIO_COLD void sio_eras_go_on(SioEra **eras, uint64_t first, uint64_t limit, SioSlice description, int64_t run)
{
    SioEra *era = sio_eras_last(*eras);
    if (!era) {
        era = *eras = sio_allocate_zeroed(sizeof *era);
    } else if (era->first < first) {
        era->end = first;
        era->limit = limit;
        era = era->next = sio_allocate_zeroed(sizeof *era);
    }
    era->run = run;
    era->first = first;
    era->end = era->limit = UINT64_MAX;
    era->description.size = 0;
    sio_write_text(&era->description, description);
}

SIO_API SIO_COLD void sio_eras_begin(SioEra **eras, uint64_t first, uint64_t limit, SioSlice description)
{
    int64_t run;
    if (getentropy(&run, sizeof run) != 0)
        run = sio_read_clock(CLOCK_REALTIME);
    sio_eras_go_on(eras, first, limit, description, run);
}

SIO_API SIO_COLD void sio_eras_drop_first(SioEra **eras)
{
    SioEra *era = *eras;
    *eras = era->next;
    sio_writer_release(&era->description);
    free(era);
}

SIO_API SIO_COLD void sio_eras_keep(SioEra *eras, SioStore *store)
{
    for (SioEra *era = eras; era && !(store->is_restoring && sio_get_failed(&store->reader)); era = era->next) {
        SIO_KEEP(store, era->run);
        SIO_KEEP(store, era->first);
        SIO_KEEP(store, era->end);
        SIO_KEEP(store, era->limit);
        sio_keep_bytes(store, &era->description);
        if (store->is_restoring && era->end != UINT64_MAX)
            era->next = sio_allocate_zeroed(sizeof *era);
    }
}
