/* Duplicate and loss detection for an MQTT subscriber, by packet ids: which messages it has had before, and how many
 * the broker has dropped. It never takes a new message for an old one, and so may miss a duplicate. The subscriber owns
 * the list. */
#pragma once

#include "runtime/connectors/mqtt/mqtt_client.h"
#include "runtime/core/wire.h"

enum { SIO_MQTT_IDS = 65535 }; /* They go round from that to 1. */

typedef enum {
    SIO_IDS_UNKNOWN,
    SIO_IDS_ADVANCE, /* The broker counts on, even when earlier ids are free. */
    SIO_IDS_ARE_REUSED,
} SioNumbering;

/* Zeroed, it is that of a new session. */
typedef struct {
    SioWriter list; /* A uint64_t for each message whose acknowledgement the broker may not have had. */
    size_t first_held, cursor;
    SioNumbering numbering;
    int newest_id; /* Or 0. */
    bool has_freed_id;
    int run;         /* Of messages in sequence, on this connection. */
    int64_t skipped; /* Ids that the broker has passed over, less those that came later. The subscriber lowers it. */
} SioReceipts;

/* For each message at QoS 1, when it is read or replayed. False if it has been taken before. */
SIO_API bool sio_receipts_add(SioReceipts *receipts, const SioDelivery *delivery);

SIO_API size_t sio_receipts_count(const SioReceipts *receipts);

/* Before the acknowledgements that are held are written. */
SIO_API void sio_receipts_release(SioReceipts *receipts);

/* The broker has had the acknowledgements of the oldest so many. */
SIO_API void sio_receipts_confirm(SioReceipts *receipts, size_t count);

/* The connection is over, and the acknowledgements that were held are gone with it. */
SIO_API void sio_receipts_disconnect(SioReceipts *receipts);

/* The session is over. */
SIO_API void sio_receipts_clear(SioReceipts *receipts);

/* `may_release` says that what is held may be acknowledged as soon as this is on disk, with no note in the write-ahead
 * log. */
SIO_API void sio_receipts_save(const SioReceipts *receipts, SioWriter *writer, bool may_release);
SIO_API void sio_receipts_restore(SioReceipts *receipts, SioReader *reader);
