/* A call of the library is admitted only while the buffer is under its limit, and the buffer has room beyond that for
 * all that one call can add. Where the compiler knows no bound for that, the buffer grows on the heap instead.
 *
 * A restored node may go on with other events than it sent after it was saved. So what it had saved becomes a closed
 * era, and the rest is sent under a new run. In the buffer, a mark stands before each era but the first, and holds its
 * run. An era gets that from the receiver when it is first sent. One that is saved before then is closed, and named
 * after its content, so that it has the same run after every restore.
 *
 * A receiver remembers only its last few runs. So a restored node asks of its eras from the newest back, and forgets
 * all before the first that is known. */
#include "runtime/library/outlet.h"

#include "runtime/core/arithmetic.h"

enum { SIO_FRAMES_IN_BUFFER = 4 };

#define SIO_MARK_COUNT UINT32_MAX /* In place of a frame's count of events. */

_Static_assert(sizeof(SioOutlet) <= SIO_OUTLET_SIZE(sizeof(void *)), "SIO_OUTLET_SIZE is too small");

SIO_API SioOutlet *sio_outlet_create(SioInstance *instance, int64_t peer, int64_t traits, size_t limit, size_t capacity,
                                     int64_t batch, int64_t grain)
{
    SioOutlet *outlet = memset(sio_allocate(instance, sizeof *outlet), 0, sizeof *outlet);
    outlet->frames = (SioWriter){sio_allocate(instance, capacity), 0, capacity, instance};
    outlet->peer = (uint8_t)peer;
    outlet->traits = (uint8_t)traits;
    outlet->limit = limit;
    outlet->batch = (uint32_t)batch;
    outlet->grain = grain;
    outlet->end = UINT64_MAX;
    outlet->has_progress = true;
    outlet->watermark = outlet->sent_watermark = outlet->silence = INT64_MIN;
    outlet->next = sio_library_of(instance)->outlets;
    return sio_library_of(instance)->outlets = outlet;
}

/* Making frames */

static SIO_NOINLINE void sio_outlet_put(SioOutlet *outlet, uint64_t bits)
{
    sio_put_count(&outlet->frames, (int64_t)bits);
}

static SIO_NOINLINE void sio_outlet_record(SioOutlet *outlet, int code, bool is_timed, int64_t time)
{
    sio_outlet_put(outlet, (uint64_t)(code << 2 | SIO_OTHER_RECORD));
    if (!is_timed)
        return;
    sio_outlet_put(outlet, sio_zigzag(sio_subtract(time, outlet->time)));
    outlet->time = time;
}

static void sio_outlet_open(SioOutlet *outlet)
{
    if (outlet->frames.size > outlet->sealed)
        return;
    memset(sio_writer_reserve(&outlet->frames, SIO_FRAME_HEADER_SIZE), 0, SIO_FRAME_HEADER_SIZE);
    outlet->frames.size += SIO_FRAME_HEADER_SIZE;
    outlet->time = 0;
}

static void sio_outlet_put_control(SioOutlet *outlet)
{
    sio_outlet_open(outlet);
    if (outlet->watermark != outlet->sent_watermark && !outlet->has_ended)
        sio_outlet_record(outlet, SIO_RECORD_WATERMARK, true, outlet->sent_watermark = outlet->watermark);
    if (outlet->silence != INT64_MIN && !outlet->has_ended)
        sio_outlet_record(outlet, SIO_RECORD_SILENCE, true, outlet->silence);
    outlet->silence = INT64_MIN;
}

SIO_API void sio_outlet_seal(SioOutlet *outlet, uint32_t contact)
{
    sio_outlet_put_control(outlet);
    if (contact > 0 && !outlet->has_ended) {
        sio_outlet_record(outlet, SIO_RECORD_CONTACT, false, 0);
        sio_outlet_put(outlet, contact * (uint64_t)SIO_MILLISECOND);
    }
    uint64_t size = outlet->frames.size - outlet->sealed - SIO_FRAME_HEADER_SIZE;
    uint64_t header[] = {size | (outlet->written - outlet->sealed_count) << 32, outlet->sealed_count};
    memcpy(outlet->frames.start + outlet->sealed, header, sizeof header);
    outlet->sealed = outlet->frames.size;
    outlet->sealed_count = outlet->written;
    outlet->is_batching = false;
}

static void sio_outlet_event(SioOutlet *outlet, SioRecord kind, bool is_timed, int64_t time)
{
    sio_outlet_open(outlet);
    outlet->written++;
    sio_outlet_record(outlet, (int)kind + (is_timed ? SIO_RECORD_TIMED : 0), is_timed, time);
}

/* Only milliseconds get the short form, since each division is slow here. */
SIO_API SioWriter *sio_outlet_value(SioOutlet *outlet, bool is_timed, int64_t time)
{
    sio_outlet_open(outlet);
    int64_t step = sio_subtract(time, outlet->time), whole = is_timed ? step / SIO_MILLISECOND : 0;
    if (is_timed && whole * SIO_MILLISECOND == step) {
        outlet->written++;
        outlet->time = time;
        sio_outlet_put(outlet, sio_zigzag(whole) << 2 | SIO_STEP_MS);
    } else {
        sio_outlet_event(outlet, SIO_RECORD_VALUE, is_timed, time);
    }
    return &outlet->frames;
}

SIO_API void sio_outlet_tick(SioOutlet *outlet, bool is_timed, int64_t time)
{
    sio_outlet_event(outlet, SIO_RECORD_TICK, is_timed, time);
}

SIO_API void sio_outlet_jump(SioOutlet *outlet, int64_t from, int64_t to)
{
    if (outlet->has_ended)
        return;
    sio_outlet_put_control(outlet);
    outlet->written++;
    sio_outlet_record(outlet, SIO_RECORD_JUMP, true, from);
    sio_outlet_put(outlet, sio_zigzag(to));
    outlet->watermark = outlet->sent_watermark = INT64_MIN;
}

SIO_API void sio_outlet_watermark(SioOutlet *outlet, int64_t time)
{
    outlet->watermark = time;
}

SIO_API void sio_outlet_silence(SioOutlet *outlet, int64_t time)
{
    outlet->silence = time;
}

SIO_API void sio_outlet_end(SioOutlet *outlet, bool has_clock, int64_t clock)
{
    sio_outlet_event(outlet, SIO_RECORD_END, has_clock, clock);
    outlet->has_ended = true;
    sio_outlet_seal(outlet, 0);
}

/* Keeping frames */

/* Its size is with its header. */
static SioFrame sio_outlet_frame_at(const SioOutlet *outlet, size_t start)
{
    uint64_t header[2];
    memcpy(header, outlet->frames.start + start, sizeof header);
    return (SioFrame){(uint32_t)header[0] + SIO_FRAME_HEADER_SIZE, header[0] >> 32, header[1]};
}

/* The frame must have been taken whole, or not offered at all. */
static void sio_outlet_remove(SioOutlet *outlet, size_t start, size_t size)
{
    memmove(outlet->frames.start + start, outlet->frames.start + start + size, outlet->frames.size - start - size);
    outlet->frames.size -= size;
    outlet->sealed -= size;
    outlet->era_size -= start < outlet->era_size ? size : 0;
    if (outlet->connection.taken > outlet->hello_size + start) {
        outlet->connection.taken -= size;
        outlet->connection.offered -= size;
    }
}

SIO_API void sio_outlet_hang_up(SioOutlet *outlet)
{
    outlet->connection = (SioPipeConnection){.state = outlet->says_goodbye ? SIO_OUTLET_DONE : SIO_OUTLET_CALLING};
    outlet->sent_watermark = INT64_MIN; /* Watermarks are not acknowledged, so the last may have been lost. */
    if (outlet->says_goodbye)
        outlet->frames.size = outlet->sealed = 0;
}

/* Eras */

static uint64_t sio_outlet_run_at(const SioOutlet *outlet, size_t mark)
{
    uint64_t run;
    memcpy(&run, outlet->frames.start + mark + SIO_FRAME_HEADER_SIZE, sizeof run);
    return run;
}

/* The first at or after `start`; or else the end of the whole frames. */
static size_t sio_outlet_next_mark(const SioOutlet *outlet, size_t start)
{
    while (start < outlet->sealed && sio_outlet_frame_at(outlet, start).count != SIO_MARK_COUNT)
        start += (size_t)sio_outlet_frame_at(outlet, start).size;
    return start;
}

/* The mark that has this run; or else the end of the whole frames. `*before` is the run of the mark before, or 0. */
static size_t sio_outlet_find_mark(const SioOutlet *outlet, uint64_t run, uint64_t *before)
{
    size_t mark = sio_outlet_next_mark(outlet, 0);
    for (*before = 0; mark < outlet->sealed && sio_outlet_run_at(outlet, mark) != run;
         mark = sio_outlet_next_mark(outlet, mark + SIO_MARK_SIZE))
        *before = sio_outlet_run_at(outlet, mark);
    return mark;
}

/* Closes the last era, whose frames must be sealed. The next has no run yet. */
static void sio_outlet_add_mark(SioOutlet *outlet)
{
    const uint64_t mark[] = {sizeof(uint64_t) | (uint64_t)SIO_MARK_COUNT << 32, outlet->written, 0};
    if (outlet->end == UINT64_MAX) {
        outlet->end = outlet->written;
        outlet->era_size = outlet->sealed;
    }
    sio_write_text(&outlet->frames, sio_slice_literal((const char *)mark, sizeof mark));
    outlet->sealed = outlet->frames.size;
}

/* Forgets all before the mark. */
static void sio_outlet_begin_era(SioOutlet *outlet, size_t mark)
{
    uint64_t run = sio_outlet_run_at(outlet, mark);
    outlet->first = outlet->delivered = sio_outlet_frame_at(outlet, mark).before;
    outlet->is_named = run != 0;
    outlet->run = run ? run : outlet->run;
    sio_outlet_hang_up(outlet);
    sio_outlet_remove(outlet, 0, mark + SIO_MARK_SIZE);
    size_t next = sio_outlet_next_mark(outlet, 0);
    outlet->end = next < outlet->sealed ? sio_outlet_frame_at(outlet, next).before : UINT64_MAX;
    outlet->era_size = next < outlet->sealed ? next : 0;
}

static void sio_outlet_pass_done_eras(SioOutlet *outlet)
{
    while (outlet->end != UINT64_MAX && (outlet->era_size == 0 || outlet->delivered >= outlet->end))
        sio_outlet_begin_era(outlet, outlet->era_size);
}

SIO_API void sio_outlet_take_answer(SioOutlet *outlet, bool is_known)
{
    size_t mark = sio_outlet_find_mark(outlet, outlet->asked, &outlet->asked);
    if (is_known || mark == outlet->sealed)
        outlet->asked = 0;
    if (is_known && mark < outlet->sealed)
        sio_outlet_begin_era(outlet, mark);
}

/* A node that has never connected has nothing to tell it from one that was erased, so it names nothing. */
static void sio_outlet_name_last_era(SioOutlet *outlet, const SioWriter *state)
{
    uint64_t before;
    size_t mark = sio_outlet_find_mark(outlet, 0, &before);
    bool has_mark = mark < outlet->sealed;
    uint64_t first = has_mark ? sio_outlet_frame_at(outlet, mark).before : outlet->first;
    if (outlet->run == 0 || outlet->written == first || (outlet->is_named && !has_mark))
        return;
    const uint64_t lineage[] = {outlet->run, outlet->written, sio_small_crc32c(0, state->start, state->size)};
    uint32_t checksum = sio_small_crc32c(0, (const char *)lineage, sizeof lineage);
    uint64_t run = (uint64_t)sio_small_crc32c(checksum, outlet->frames.start, outlet->sealed) << 32 | checksum | 1;
    if (has_mark)
        memcpy(outlet->frames.start + mark + SIO_FRAME_HEADER_SIZE, &run, sizeof run);
    else
        outlet->run = run;
    outlet->is_named = true;
    sio_outlet_add_mark(outlet);
}

/* Making room */

SIO_API void sio_outlet_forget(SioOutlet *outlet)
{
    while (sio_outlet_era_size(outlet) > 0) {
        SioFrame frame = sio_outlet_frame_at(outlet, 0);
        bool is_taken = outlet->hello_size + frame.size <= outlet->connection.taken;
        bool is_unsent = outlet->connection.offered <= outlet->hello_size && frame.count > 0;
        if (!(is_taken || is_unsent) || frame.before + frame.count > outlet->delivered)
            break;
        sio_outlet_remove(outlet, 0, (size_t)frame.size);
    }
    sio_outlet_pass_done_eras(outlet);
    if (outlet->frames.size > 0 || !outlet->has_ended)
        return;
    if (outlet->says_goodbye || outlet->connection.state != SIO_OUTLET_WELCOME) {
        outlet->says_goodbye = true;
        sio_outlet_hang_up(outlet);
        return;
    }
    outlet->says_goodbye = true;
    sio_outlet_open(outlet); /* An empty frame tells the receiver that it need not stay. */
    outlet->sealed = outlet->frames.size;
}

/* A frame that is on its way must stay, or the connection would have to start again, and might never get further. One
 * that has arrived is not counted, since it is lost only if the receiver now crashes. */
static void sio_outlet_drop_oldest(SioOutlet *outlet)
{
    const SioPipeConnection *connection = &outlet->connection;
    bool has_arrived = outlet->hello_size + sio_outlet_frame_at(outlet, 0).size <= connection->taken;
    size_t start = 0, era_size = sio_outlet_era_size(outlet);
    while (!has_arrived && start < era_size && outlet->hello_size + start < connection->offered)
        start += (size_t)sio_outlet_frame_at(outlet, start).size;
    if (start == era_size) {
        sio_outlet_hang_up(outlet);
        start = 0;
    }
    SioFrame frame = sio_outlet_frame_at(outlet, start);
    outlet->dropped += has_arrived ? 0 : frame.count;
    sio_outlet_remove(outlet, start, (size_t)frame.size);
    sio_outlet_pass_done_eras(outlet);
}

SIO_API bool sio_outlets_have_room(SioInstance *instance)
{
    for (SioOutlet *outlet = sio_library_of(instance)->outlets; outlet; outlet = outlet->next) {
        if (outlet->frames.size - outlet->sealed >= outlet->limit / SIO_FRAMES_IN_BUFFER)
            sio_outlet_seal(outlet, 0);
        while (outlet->frames.size >= outlet->limit && !outlet->has_ended) {
            if (!(outlet->traits & SIO_OUTLET_DROPS_OLDEST)) {
                sio_library_refuse(instance, SIO_LIBRARY_FULL);
                return false;
            }
            sio_outlet_drop_oldest(outlet);
        }
    }
    return true;
}

/* Saved states */

SIO_API void sio_outlet_save(SioOutlet *outlet, SioWriter *writer, int64_t identity)
{
    sio_put_int(writer, identity);
    if (outlet->frames.size > outlet->sealed)
        sio_outlet_seal(outlet, 0);
    if (!outlet->says_goodbye)
        sio_outlet_name_last_era(outlet, writer);
    bool closes = outlet->run != 0 && outlet->end == UINT64_MAX;
    size_t size = outlet->says_goodbye ? 0 : outlet->sealed;
    const uint64_t numbers[] = {outlet->written,
                                outlet->delivered,
                                outlet->dropped,
                                outlet->run,
                                outlet->first,
                                closes ? outlet->written : outlet->end,
                                closes ? size : outlet->era_size,
                                (uint64_t)outlet->watermark,
                                outlet->has_ended};
    for (size_t index = 0; index < SIO_COUNT(numbers); index++)
        sio_put_count(writer, (int64_t)numbers[index]);
    sio_put_text(writer, sio_slice_literal(outlet->frames.start, (int64_t)size));
}

/* After an edit that changes its stream, an outlet starts afresh, and what it had not delivered counts as dropped. */
SIO_API void sio_outlet_load(SioOutlet *outlet, SioReader *reader, int64_t identity)
{
    bool is_same_stream = sio_get_int(reader) == identity;
    uint64_t *const numbers[] = {&outlet->written, &outlet->delivered, &outlet->dropped,
                                 &outlet->run,     &outlet->first,     &outlet->end};
    for (size_t index = 0; index < SIO_COUNT(numbers); index++)
        *numbers[index] = sio_get_varint(reader);
    outlet->era_size = (size_t)sio_get_varint(reader);
    outlet->watermark = (int64_t)sio_get_varint(reader);
    outlet->has_ended = sio_get_varint(reader);
    SioSlice frames = sio_get_view(reader);
    outlet->is_named = is_same_stream && outlet->run != 0;
    if (is_same_stream) {
        sio_write_text(&outlet->frames, frames);
    } else {
        outlet->dropped += outlet->written - outlet->delivered;
        outlet->written = outlet->delivered = outlet->first = outlet->era_size = 0;
        outlet->end = UINT64_MAX;
    }
    outlet->sealed = outlet->frames.size;
    outlet->sealed_count = outlet->written;
    if (sio_get_failed(reader))
        return;
    if (outlet->end != UINT64_MAX && sio_outlet_find_mark(outlet, 0, &outlet->asked) == outlet->sealed)
        sio_outlet_add_mark(outlet);
    sio_outlet_forget(outlet);
}
