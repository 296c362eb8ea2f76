#include "runtime/link/era.h"

#include "runtime/posix/host.h"
#include "runtime/posix/system.h"

#include <stdlib.h>
#include <time.h>
#include <unistd.h>

SIO_API SioEra *sio_eras_last(SioEra *eras)
{
    while (eras && eras->next)
        eras = eras->next;
    return eras;
}

/* An era without events is replaced by the next. */
SIO_API void sio_eras_go_on(SioEra **eras, uint64_t first, uint64_t limit, SioSlice description, int64_t run)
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

SIO_API void sio_eras_begin(SioEra **eras, uint64_t first, uint64_t limit, SioSlice description)
{
    int64_t run;
    if (getentropy(&run, sizeof run) != 0)
        run = sio_read_clock(CLOCK_REALTIME);
    sio_eras_go_on(eras, first, limit, description, run);
}

SIO_API void sio_eras_drop_first(SioEra **eras)
{
    SioEra *era = *eras;
    *eras = era->next;
    sio_writer_release(&era->description);
    free(era);
}

SIO_API void sio_eras_keep(SioEra *eras, SioSnapshot *snapshot)
{
    for (SioEra *era = eras; era && !(snapshot->is_restoring && sio_get_failed(&snapshot->reader)); era = era->next) {
        SIO_KEEP(snapshot, era->run);
        SIO_KEEP(snapshot, era->first);
        SIO_KEEP(snapshot, era->end);
        SIO_KEEP(snapshot, era->limit);
        sio_keep_bytes(snapshot, &era->description);
        if (snapshot->is_restoring && era->end != UINT64_MAX)
            era->next = sio_allocate_zeroed(sizeof *era);
    }
}
