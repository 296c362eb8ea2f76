/* The sending end of a channel from a library. It speaks the protocol of a Linux sender, over a byte pipe that the host
 * supplies, and keeps each event in a buffer until the receiver has it safe. No call blocks. The library's heap owns
 * it.
 *
 * outlet.c makes the frames and keeps the buffer, and outlet_pipe.c sends them. */
#pragma once

#include "runtime/core/link_protocol.h"
#include "runtime/library/library.h"
#include "runtime/library/packet.h"

typedef void SioSendBytes(void *context, const uint8_t *bytes, size_t size);

typedef enum { SIO_OUTLET_CALLING, SIO_OUTLET_GREETING, SIO_OUTLET_WELCOME, SIO_OUTLET_DONE } SioOutletState;

enum { SIO_OUTLET_DROPS_OLDEST = 1, SIO_OUTLET_TELLS_OF_CONTACT = 2, SIO_OUTLET_IS_DEVICE = 4 };

/* One connection. Its stream is the hello and then the buffer, and positions count from the start of the hello as if
 * no frame had yet left the buffer. Zeroed, it is about to call. */
typedef struct {
    size_t taken;   /* How far the other end has the stream, */
    size_t offered; /* and how far it has been sent. */
    uint32_t id;
    uint16_t offset; /* That of `taken` in the whole stream. */
    uint8_t state;   /* A SioOutletState. */
} SioPipeConnection;

struct SioOutlet {
    SioPipeConnection connection;
    bool has_ended, says_goodbye, is_replay, is_waiting, has_answer, has_progress, is_batching;
    bool is_named; /* Otherwise `run` is that of the era before, or 0 if there has been none. */
    uint8_t traits, peer, serial, piece, misses, refusal;
    SioUnframer unframer;
    uint8_t packet[SIO_OFFER_SIZE + SIO_CHECKSUM_SIZE];
    SioWriter frames;                                        /* Whole frames, oldest first, and then the open one. */
    size_t sealed;                                           /* The size of the whole ones, */
    size_t era_size;                                         /* and of those among them that belong to a closed era. */
    size_t limit;                                            /* The size at which the buffer is full. */
    uint32_t batch, timeout, sent_at, opened_at, contact_at; /* In milliseconds. */
    SioOutlet *next;
    SioSendBytes *send;
    void *context;
    const char *name, *instance, *description;
    size_t hello_size;
    uint64_t written, sealed_count, delivered, dropped; /* Events. */
    uint64_t run, first, end;                           /* Of the era that is being sent; see runtime/link/era.h. */
    uint64_t asked; /* The run of a later era, if the receiver is first to say whether it knows that; or 0. */
    int64_t time, watermark, sent_watermark, silence, grain;
};

/* An upper bound for NODE.h, by the size of a pointer. */
#define SIO_OUTLET_SIZE(pointer) (176 + 16 * (pointer))

/* The most bytes that one record takes beside its value. And those that the buffer needs beyond its limit and the
 * records of one call: a frame's header, two sets of control records, and the mark that begins an era. */
enum { SIO_RECORD_ROOM = 11, SIO_MARK_SIZE = SIO_FRAME_HEADER_SIZE + sizeof(uint64_t) };
enum { SIO_OUTLET_SLACK = SIO_FRAME_HEADER_SIZE + SIO_MARK_SIZE + 7 * SIO_RECORD_ROOM };

/* `peer` numbers the node that it goes to. `batch` is in milliseconds, and `grain` as for sio_sender_set_grain(). */
SIO_API SioOutlet *sio_outlet_create(SioInstance *instance, int64_t peer, int64_t traits, size_t limit, size_t capacity,
                                     int64_t batch, int64_t grain);

/* Whether every outlet can take the events of one more call. If not, that call is refused. */
SIO_API bool sio_outlets_have_room(SioInstance *instance);

/* As the functions of runtime/link/sender.h. */
SIO_API SioWriter *sio_outlet_value(SioOutlet *outlet, bool is_timed, int64_t time);
SIO_API void sio_outlet_tick(SioOutlet *outlet, bool is_timed, int64_t time);
SIO_API void sio_outlet_jump(SioOutlet *outlet, int64_t from, int64_t to);
SIO_API void sio_outlet_watermark(SioOutlet *outlet, int64_t time);
SIO_API void sio_outlet_silence(SioOutlet *outlet, int64_t time);
SIO_API void sio_outlet_end(SioOutlet *outlet, bool has_clock, int64_t clock);

/* What is saved takes up to SIO_SAVED_OUTLET bytes beside the buffer. */
enum { SIO_SAVED_OUTLET = 13 * SIO_VARINT_SIZE };
SIO_API void sio_outlet_save(SioOutlet *outlet, SioWriter *writer, int64_t identity);
SIO_API void sio_outlet_load(SioOutlet *outlet, SioReader *reader, int64_t identity);

/* For outlet_pipe.c */

/* Ends the open frame, or makes one of control records alone. `contact` is in milliseconds, and may be 0. */
SIO_API void sio_outlet_seal(SioOutlet *outlet, uint32_t contact);

/* Forgets the frames whose events are safe, and goes on to the next era or the goodbye if that is due. */
SIO_API void sio_outlet_forget(SioOutlet *outlet);

/* Of the whole frames of the era that is being sent. */
SIO_INLINE size_t sio_outlet_era_size(const SioOutlet *outlet)
{
    return outlet->end == UINT64_MAX ? outlet->sealed : outlet->era_size;
}

/* Takes the receiver's answer about the run that was asked of. */
SIO_API void sio_outlet_take_answer(SioOutlet *outlet, bool is_known);

/* Drops the connection, so that the next starts from the oldest frame. */
SIO_API void sio_outlet_hang_up(SioOutlet *outlet);
