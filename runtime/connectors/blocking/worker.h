/* A connection whose library blocks. Each call to its peer runs as a background task, one at a time, and ends with an
 * outcome, by which the loop goes on, backs off or stops. A call must not touch the node, and while it runs the loop
 * touches nothing that it uses. The node owns the worker. */
#pragma once

#include "runtime/io/connector.h"
#include "runtime/posix/background_task.h"

enum { SIO_REASON_SIZE = 640 };

typedef enum {
    SIO_CALL_DONE,
    SIO_CALL_BAD_ROWS, /* The peer will never take one of these rows. */
    SIO_CALL_DOWN,     /* It cannot be reached. */
    SIO_CALL_BUSY,     /* It has answered that it cannot do this now. */
    SIO_CALL_REFUSED,  /* Someone has to mend something. A batch stops, and a live node waits. */
    SIO_CALL_MISFIT,   /* The same, but it also stops a live node that the peer has not accepted since it started. */
} SioOutcome;

typedef struct SioWorker SioWorker;
typedef SioOutcome SioPeerCall(SioWorker *worker);

struct SioWorker {
    SioConnection connection;
    SioPeerCall *call;
    SioTask *task; /* NULL between calls. */
    int64_t begun_at, pause;
    bool was_accepted;

    /* What a call leaves. */
    SioOutcome outcome;
    char reason[SIO_REASON_SIZE];
    int64_t retry_after; /* As the peer has asked; or 0. */
};

/* For a call: notes the reason, and returns the outcome. */
SIO_API SioOutcome sio_call_fail(SioWorker *worker, SioOutcome outcome, const char *format, ...) SIO_PRINTF(3);

SIO_API void sio_worker_open(SioWorker *worker);
SIO_API void sio_worker_begin(SioWorker *worker, SioPeerCall *call);

/* Waits for at most `patience`, and returns whether a call has just ended. It warns of one that takes very long. */
SIO_API bool sio_worker_collect(SioWorker *worker, int64_t patience);

/* Acts on the outcome. After a failure, the component's deadline is when to try again. */
SIO_API void sio_worker_judge(SioWorker *worker, bool is_live);

/* Makes a library's or a server's words fit for a message: one line, with no value of a variable. */
SIO_API void sio_worker_censor(const SioWorker *worker, char reason[SIO_REASON_SIZE]);

/* False if a call is stuck. Then nothing that it uses may be freed. */
SIO_API bool sio_worker_close(SioWorker *worker);
