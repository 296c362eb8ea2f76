/* streamTimed and streamLate on a stream that is live, or whose source has `idle=` or `max_ahead=`. On any other, the
 * operator's own machine does the work, and depends on nothing but the rows.
 *
 * Here each time is first checked for plausibility (timeline.h), for each partition separately. Rows then wait until
 * the watermark reaches them, which is the latest time less the tolerance. While the source is silent, the watermark
 * stands, and the time that it would have reached is passed on as a silence, which fires timeouts and closes no window.
 *
 * An operator has one SioTiming, which the node owns, and a SioEventClock for each key that it runs for, which the
 * client owns. For a row, the client does
 *
 *     put the value to sio_timing_writer(timing);
 *     sio_event_clock_take(clock, time); */
#pragma once

#include "runtime/core/wire.h"
#include "runtime/node/node.h"

typedef struct SioTiming SioTiming;
typedef struct SioEventClock SioEventClock;

/* What the compiler knows of the operator. */
enum {
    SIO_TIMING_KEEPS_LATE = 1,  /* It is a streamLate. */
    SIO_TIMING_IS_KEYED = 2,    /* It is inside a streamByKey. */
    SIO_TIMING_IS_DIRECT = 4,   /* Each of its rows derives from the current row of its one input. */
    SIO_TIMING_HAS_TIMEOUT = 8, /* Downstream. */
    SIO_TIMING_MAY_HOLD = 16,   /* Only windows are downstream, so rows may wait for as long as the silence lasts. */
};

/* `*is_in_charge` is kept up to date with whether the runtime, and not the machine, handles the stream. `on_pulse` is a
 * periodic timer, which must give each clock to sio_event_clock_pulse. */
SIO_API SioTiming *sio_timing_create(SioNode *node, int64_t tolerance, int64_t traits, bool *is_in_charge,
                                     SioCallback *on_pulse, void *context);

/* Where its stream goes. A row that is dropped is given to `on_value` too, as one that is unwanted. */
SIO_API void sio_timing_connect(SioTiming *timing, SioOnValue *on_value, SioOnWatermark *on_watermark,
                                SioOnJump *on_jump, SioOnWatermark *on_silence);

/* Call it for each input upstream on this node. */
SIO_API void sio_timing_fed_by(SioTiming *timing, SioInput *input);

/* `is_timed` and `time` are of the event that brought the row, and are what a streamLate emits its rows at. */
SIO_API SioWriter *sio_timing_writer(SioTiming *timing, bool is_timed, int64_t time);

/* `latest` is what the machine had reached. The callbacks get `context`. */
SIO_API SioEventClock *sio_event_clock_create(SioTiming *timing, int64_t latest, void *context);
SIO_API void sio_event_clock_destroy(SioEventClock *clock); /* It may be NULL. */

/* Takes a row that the machine had accepted, and was holding. */
SIO_API void sio_event_clock_adopt(SioEventClock *clock, int64_t time);

SIO_API void sio_event_clock_take(SioEventClock *clock, int64_t time);
SIO_API void sio_event_clock_pulse(SioEventClock *clock);

/* Emits all that it holds, and gives the final clock. */
SIO_API int64_t sio_event_clock_end(SioEventClock *clock);

/* For checkpoints. A clock may be NULL, as each is in version 1. codegen/lower/schema.c has its layout too. */
SIO_API void sio_event_clock_save(const SioEventClock *clock, SioWriter *writer);
SIO_API SioEventClock *sio_event_clock_load(SioTiming *timing, SioReader *reader);
