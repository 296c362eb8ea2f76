#include "runtime/main/run.h"

#include "runtime/main/command_line.h"
#include "runtime/main/loop.h"
#include "runtime/node/lateness.h"
#include "runtime/node/log.h"
#include "runtime/posix/stack.h"
#include "runtime/posix/system.h"

#include <signal.h>

static void sio_node_open_and_loop(SioNode *node, bool takes_signals)
{
    for (SioStep step = SIO_STEP_CONFIGURE; step <= SIO_STEP_START; step++)
        sio_take_step(node, step);
    node->now = sio_steady_time();
    if (!node->failure)
        sio_run_loop(node, takes_signals);
}

static void sio_node_be_process(void *node)
{
    sio_node_open_and_loop(node, true);
}

/* Gives the exit status. */
static int sio_node_close(SioNode *node)
{
    sio_take_step(node, SIO_STEP_CLOSE);
    long long rejected = node->rejected.count, late = node->late.count, dropped = node->dropped.count;
    if (rejected > 0)
        sio_node_warn(node, "%lld %s rejected", rejected, rejected == 1 ? "row was" : "rows were");
    if (late > 0)
        sio_sum_up_lateness(node);
    if (dropped > 0)
        sio_node_warn(node, "%lld of the events were dropped before delivery", dropped);
    if (node->losses > 0)
        sio_node_warn(node, "some input was lost before it could be read");
    int status = node->failure ? node->failure : rejected || late || dropped || node->losses ? SIO_STATUS_REJECTED : 0;
    sio_node_destroy(node);
    return status;
}

SIO_API int64_t sio_node_run(SioNode *node, int64_t argc, char **argv)
{
    signal(SIGPIPE, SIG_IGN); /* A failed write is reported where it happens. */
    signal(SIGXFSZ, SIG_IGN);
    if (sio_read_flags(node, (int)argc, argv))
        sio_call_on_large_stack(sio_node_be_process, node);
    return sio_node_close(node);
}

SIO_API int sio_node_serve(SioNode *node, int argc, char **argv)
{
    if (sio_read_flags(node, argc, argv))
        sio_node_open_and_loop(node, false);
    return sio_node_close(node);
}
