/* A connector is a kind of endpoint beyond a plain file: a broker, a socket, a followed file or a user's driver. A node
 * holds only those that were added to it. A connection is one use of a connector, to read or to write, and is a
 * component of its own, so it has its own descriptor and deadline. The node owns it. */
#pragma once

#include "runtime/io/endpoint.h"
#include "runtime/io/row.h"
#include "runtime/node/origin.h"

#define SIO_ROW_IS_TOO_LONG "the row is too long; max_row= gives the limit in bytes"
#define SIO_ROW_BROKE_OFF "the input broke off in this row"

/* Its slices are borrowed. From a connector without messages, the payload is just the next bytes. */
typedef struct {
    SioSlice topic, key, payload;
    uint32_t partition;  /* See SioInput. */
    int64_t receipt;     /* The connector's own, but for the bit below. The write-ahead log keeps it for `recall`. */
    const char *problem; /* If there is one, this is the start of a row that must be rejected. */
} SioMessage;

enum { SIO_WAS_RETAINED = 1 << 16 };

/* The callbacks through which a connection delivers input. Only a connector without messages restarts. */
typedef struct {
    void (*take)(void *client, const SioMessage *message);
    void (*restart)(void *client, bool is_whole); /* What follows is a new file. The old one ended, or broke off. */
    void (*end)(void *client);
    void (*join)(void *client); /* What follows is the rest of a row whose start was missed. */
} SioMessageHandler;

typedef struct SioConnection SioConnection;
typedef struct SioWal SioWal;

struct SioConnector {
    SioConnectorId id; /* Its row of connectors.def. */
    size_t size;       /* Of its connections, which start with a SioConnection. */
    SioComponentKind kind;
    void (*write)(SioConnection *connection, SioSlice rows); /* For a sink. */

    /* For a sink that has more to save or restore than its outbox. May be NULL. */
    void (*keep)(SioConnection *connection, SioSnapshot *snapshot);
    /* For a table: gives the handler all of the input, waiting for as long as that takes. NULL if it cannot. */
    void (*load)(SioConnection *connection);

    /* Any of these four may be NULL. The position is that after all that has been taken. */
    void (*save)(SioConnection *connection, SioWriter *position);
    void (*restore)(SioConnection *connection, SioReader *position); /* Before the loop's first turn. */
    /* After `restore`: shows the connector each message and note that came after the checkpoint, before the handler is
     * given that message. */
    void (*recall)(SioConnection *connection, const SioMessage *message);
    /* The checkpoint that holds this position, from the last `save`, is on disk. */
    void (*confirm)(SioConnection *connection, SioReader *position);

    /* For one that has no connections of its own: changes an endpoint into the one that it stands for. */
    void (*stand_in)(SioEndpoint *endpoint);
};

/* Messages are sent in batches, called flights. The next flight waits until all of the last is acknowledged. */
typedef struct {
    SioWriter waiting, flight;
    size_t sent;            /* How much of the flight has been sent. */
    size_t written_of_next; /* For sio_outbox_drain. */
    uint64_t in_air;        /* Sent, and not yet acknowledged. */
    uint64_t flight_count;  /* The component's `written` when the flight was made up. */
    bool is_full;
} SioOutbox;

struct SioConnection {
    SioComponent component;
    const SioConnector *connector;
    SioEndpoint endpoint;

    const SioMessageHandler *handler; /* NULL if it writes. */
    void *client;
    size_t longest_row; /* For a link: the longest message. */
    bool is_held;       /* The node has --state, so it acknowledges only what is on disk. */
    SioWal *wal;        /* Its source's; or NULL. */
    /* What follows a position can be read again, so it needs no write-ahead log. Known after SIO_STEP_OPEN_INPUT. */
    bool can_seek;
    bool has_stopped;
    bool is_mid_row;   /* A device's next bytes may be the end of a row. */
    bool is_last_save; /* During `save`: the node is stopping. */

    /* Silence counts only while it is up and has no backlog. One that may be cut off without knowing it says when it
     * last heard from the other end; the others leave that 0. */
    bool is_up, has_backlog;
    int64_t heard_at;

    /* The next seven are a sink's. */
    const SioFeeders *feeders;
    SioRowColumns columns; /* It takes these over too. */
    bool wants_fields;     /* Set by the connector. Then, during `write`, `fields` is the row as JSON. */
    SioSlice fields;
    SioOutbox outbox;
    SioWriter header; /* The CSV header, for the start of each connection or message. */
    int64_t rejected;

    const char *link_topic; /* For a link: added to the URI's topic. A link needs no session, and no old messages. */
    int32_t link_partition;
    int64_t back_off, complain_at;
    bool has_complained;
};

/* See connector_registry.h. */
struct SioRegistration {
    SioComponent component;
    const SioConnector *connector;
    const SioRegistration *earlier;
};

/* The registration of that connector, and with that name if one is given; or NULL. */
SIO_API const SioRegistration *sio_connector_find(const SioNode *node, SioConnectorId id, const char *name);

/* Parses a component's binding, and sets the endpoint's connector if its scheme needs one. */
SIO_API void sio_connector_resolve(SioEndpoint *endpoint, const SioComponent *component, SioUse use);

/* The same as sio_connector_find, but it stops the node if that lacks what this endpoint needs. */
SIO_API const SioRegistration *sio_connector_require(const SioEndpoint *endpoint, SioConnectorId id);

/* Stops the node, for a connector or a format that it was built without. */
SIO_API void sio_endpoint_refuse_missing(const SioEndpoint *endpoint, const char *name);

SIO_INLINE const SioConnectorTraits *sio_connection_traits(const SioConnection *connection)
{
    return sio_connector_traits(connection->connector->id);
}

/* In the owner's SIO_STEP_CONFIGURE. The connection takes over the endpoint's strings, which last as long as it does.
 * It is paused whenever its owner is. A source's origin becomes one that cannot be replayed, end or wait, and the
 * connector corrects that by SIO_STEP_OPEN_INPUT. */
SIO_API SioConnection *sio_connect(SioComponent *owner, const SioEndpoint *endpoint, const SioMessageHandler *handler);

/* Stops the connection from taking more input. */
SIO_API void sio_connection_stop(SioConnection *connection);

/* The rest is for connectors. */

SIO_API void sio_connection_take(SioConnection *connection, const char *bytes, size_t size);

/* Backs off: sets the deadline for the next attempt, each a little later, and warns if the outage lasts. */
SIO_API void sio_connection_rest(SioConnection *connection, const char *reason);
SIO_API void sio_connection_complain(SioConnection *connection, const char *reason);
SIO_API void sio_connection_is_up(SioConnection *connection);

/* Last in its SIO_STEP_CLOSE. */
SIO_API void sio_connection_release(SioConnection *connection);

/* The rest of a connector, in a sio that was built without a recent enough header of its library. */
SIO_API void sio_connection_refuse(SioComponent *component);
#define SIO_LIBRARY_IS_MISSING                                                                                         \
    .size = sizeof(SioConnection), .kind = {.steps = {[SIO_STEP_CONFIGURE] = sio_connection_refuse}}
