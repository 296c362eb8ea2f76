/* Makes and remakes a sender's connection: it looks the peer up, dials, sends the hello, and backs off after a failure.
 * Nothing here blocks. It is the first member of a SioSender, which owns it. */
#pragma once

#include "runtime/link/link.h"

/* Something else to connect through, which gives a connected socket or -1, and a name for messages. */
typedef int SioDial(void *carrier, const char **label);

typedef enum { SIO_RESTING, SIO_LOOKING_UP, SIO_DIALLING, SIO_GREETING, SIO_CONNECTED, SIO_DELIVERED } SioCallState;

typedef struct {
    SioComponent component;
    SioCallState state;
    SioChannel channel;
    SioHello hello;
    SioWriter address, replies;
    SioWriter unsent; /* What is left to send of the hello. */
    uint64_t refusal; /* The last verdict. */
    int64_t heard_at, lost_at, complain_at;
    bool has_complained;
    SioDial *dial; /* Or NULL. */
    void *carrier;
    SioLookup *lookup;  /* In SIO_LOOKING_UP, when the descriptor is the lookup's. */
    bool has_later_era; /* Than the one that the hello describes. */
    size_t attempts;
} SioDialer;

/* The component's `act`. Returns whether `replies` has grown; the first bytes there are the reply to the hello. */
SIO_API bool sio_dialer_act(SioDialer *dialer, bool is_ready);

/* Reads that reply up to its flags, and gives its verdict. The state is then SIO_CONNECTED if it is welcome. */
SIO_API uint64_t sio_dialer_take_reply(SioDialer *dialer, SioReader *reply);

/* Drops this connection, and backs off before the next. */
SIO_API void sio_dialer_rest(SioDialer *dialer, const char *reason);

SIO_API void sio_dialer_hang_up(SioDialer *dialer);
