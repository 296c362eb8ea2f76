#include "runtime/node.h"

#include "runtime/arithmetic.h"
#include "runtime/calendar.h"
#include "runtime/flags.h"
#include "runtime/loop.h"
#include "runtime/memory.h"
#include "runtime/origin.h"
#include "runtime/report.h"
#include "runtime/stack.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

SIO_API SioNode *sio_node_create(const char *name)
{
    SioNode *node = sio_allocate_zeroed(sizeof *node);
    node->name = name;
    node->folder = -1;
    return node;
}

SIO_API void sio_node_set_program(SioNode *node, const char *program)
{
    node->program = program;
}

SIO_API void sio_node_around(SioNode *node, SioCallback *start, SioCallback *finish, void *context)
{
    node->start = start;
    node->finish = finish;
    node->context = context;
}

SIO_API void sio_input_on_mark(SioInput *input, SioOnMark *on_mark)
{
    input->on_mark = on_mark;
}

SIO_API void sio_input_on_jump(SioInput *input, SioOnJump *on_jump)
{
    input->on_jump = on_jump;
}

SIO_API void sio_input_on_silence(SioInput *input, SioOnMark *on_silence)
{
    input->on_silence = on_silence;
}

SIO_API void sio_input_has_event_times(SioInput *input)
{
    input->has_event_times = true;
}

SIO_API void sio_input_on_end(SioInput *input, SioOnEnd *on_end)
{
    input->on_end = on_end;
}

SIO_API void sio_input_on_waiting(SioInput *input, SioCountWaiting *count, bool may_pause)
{
    input->count_waiting = count;
    input->may_pause = may_pause;
}

SIO_API void sio_node_stop(SioNode *node, const char *message)
{
    sio_node_fail(node, SIO_STATUS_ERROR, "%s", message);
}

SIO_API SIO_COLD void sio_report_late(SioNode *node, int64_t time, int64_t latest)
{
    if (node->reading)
        node->reading->late++;
    if (!sio_tally(node, &node->late, "late values"))
        return;
    const SioInput *input = node->reading && node->reading->clock_line ? node->reading : NULL;
    SioInputRow row = input ? input->row_in_hand(input) : (SioInputRow){0};
    long long line = row.line;
    long long mover = input && !sio_origin_is_live(input->origin) ? input->clock_line(input) : 0;
    char own[SIO_TIME_SIZE], other[SIO_TIME_SIZE], delay[SIO_TIME_SIZE], cause[SIO_QUOTE_SIZE] = "";
    *sio_print_time(own, time) = *sio_print_time(other, latest) = '\0';
    *sio_print_duration(delay, sio_saturating_add(latest, time == INT64_MIN ? INT64_MAX : -time)) = '\0';
    if (mover > 0)
        snprintf(cause, sizeof cause, "; line %lld moved the clock, and if it is misdated, max_ahead= would reject it",
                 mover);
    else if (row.topic.length > 0)
        snprintf(cause, sizeof cause, "; it is of the topic `%.150s`", sio_quote((char[SIO_QUOTE_SIZE]){0}, row.topic));
    char message[2 * SIO_QUOTE_SIZE];
    snprintf(message, sizeof message,
             "late value left out: its time, %s, is %s before the latest seen, %s; "
             "`streamTimedWithin %s` would keep it",
             own, delay, other, delay);
    if (line > 0)
        sio_log("%s:%lld: warning: %s%s", input->path, line, message, cause);
    else
        sio_node_warn(node, "%s", message);
}

SIO_API SIO_COLD void sio_report_gap(SioNode *node, int64_t windows)
{
    if (sio_tally(node, &node->gaps, "gaps"))
        sio_node_warn(node, "skipped a gap of %lld empty windows", (long long)windows);
}

static SIO_COLD void sio_node_serve(void *context)
{
    SioNode *node = context;
    for (SioStep step = SIO_STEP_CONFIGURE; step <= SIO_STEP_START; step++)
        sio_take_step(node, step);
    node->now = sio_steady_time();
    if (!node->failure)
        sio_run_loop(node);
}

static void sio_node_free(SioNode *node)
{
    for (SioPart *part; (part = node->parts); free(part)) {
        node->parts = part->next;
        sio_part_close_descriptor(part);
        sio_writer_release(&part->traits);
        sio_writer_release(&part->kept_as);
        if ((SioPart *)part->input == part)
            sio_writer_release(&part->input->awaited);
    }
    sio_writer_release(&node->fatal_rows);
    for (SioOpenFile *file; (file = node->files); free(file))
        node->files = file->next;
    free(node);
}

SIO_API SIO_COLD int64_t sio_node_run(SioNode *node, int64_t argc, char **argv)
{
    signal(SIGPIPE, SIG_IGN); /* A failed write is reported where it happens. */
    signal(SIGXFSZ, SIG_IGN);
    if (sio_read_flags(node, (int)argc, argv))
        sio_call_on_large_stack(sio_node_serve, node);
    sio_take_step(node, SIO_STEP_CLOSE);
    long long rejected = node->rejected.count, late = node->late.count, dropped = node->dropped.count;
    if (rejected > 0)
        sio_node_warn(node, "%lld %s rejected", rejected, rejected == 1 ? "row was" : "rows were");
    if (late > 0)
        sio_node_warn(node, "%lld %s late", late, late == 1 ? "value was" : "values were");
    if (dropped > 0)
        sio_node_warn(node, "full spools dropped %lld of the events", dropped);
    if (node->losses > 0)
        sio_node_warn(node, "some input was lost before it could be read");
    int status = node->failure ? node->failure : rejected || late || dropped || node->losses ? SIO_STATUS_REJECTED : 0;
    sio_node_free(node);
    return status;
}
