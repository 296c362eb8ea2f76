#include "runtime/node/node.h"

#include "runtime/core/arithmetic.h"
#include "runtime/node/log.h"
#include "runtime/posix/host.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

SIO_API SioNode *sio_node_create(SioInstance *instance, const char *name)
{
    SioNode *node = sio_allocate_zeroed(sizeof *node);
    node->instance = instance;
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

SIO_API void sio_input_on_watermark(SioInput *input, SioOnWatermark *on_watermark)
{
    input->on_watermark = on_watermark;
}

SIO_API void sio_input_on_next_deadline(SioInput *input, SioNextDeadline *next_deadline)
{
    input->next_deadline = next_deadline;
}

SIO_API void sio_input_on_jump(SioInput *input, SioOnJump *on_jump)
{
    input->on_jump = on_jump;
}

SIO_API void sio_input_on_silence(SioInput *input, SioOnWatermark *on_silence)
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

SIO_API void sio_node_destroy(SioNode *node)
{
    for (SioComponent *component; (component = node->components);) {
        node->components = component->next;
        sio_component_close_descriptor(component);
        sio_writer_release(&component->traits);
        sio_writer_release(&component->kept_as);
        if ((SioComponent *)component->input == component)
            sio_writer_release(&component->input->awaited);
        if (!component->is_abandoned)
            free(component);
    }
    sio_writer_release(&node->fatal_rows);
    for (SioOpenFile *file; (file = node->files); free(file))
        node->files = file->next;
    free(node);
}

SIO_API void *sio_node_add_component(SioNode *node, size_t size, const SioComponentKind *kind, const char *name,
                                     const char *binding)
{
    SioComponent *component = sio_allocate_zeroed(size), **last = &node->components;
    *component = (SioComponent){
        .kind = kind, .node = node, .name = name, .binding = binding, .descriptor = -1, .deadline = SIO_NEVER};
    while (*last)
        last = &(*last)->next;
    return *last = component;
}

SIO_API void *sio_node_add_input(SioNode *node, size_t size, const SioComponentKind *kind, const char *name,
                                 const char *binding, void *context)
{
    SioInput *input = sio_node_add_component(node, size, kind, name, binding);
    input->component.input = input;
    input->component.is_needed = true;
    input->context = context;
    input->watermark = INT64_MIN;
    return input;
}

SIO_API void sio_describe(void *component, const char *description)
{
    ((SioComponent *)component)->description = description;
}

SIO_API void sio_component_close_descriptor(SioComponent *component)
{
    if (component->descriptor >= 0)
        close(component->descriptor);
    component->descriptor = -1;
}

SIO_API const SioComponent *sio_node_user_of_file(const SioNode *node, const struct stat *status)
{
    for (const SioOpenFile *file = node->files; file; file = file->next)
        if (file->device == status->st_dev && file->inode == status->st_ino)
            return file->user;
    return NULL;
}

SIO_API const SioComponent *sio_component_claim_file(const SioComponent *component, int descriptor)
{
    struct stat status;
    if (fstat(descriptor, &status) != 0 || !S_ISREG(status.st_mode))
        return NULL;
    const SioComponent *user = sio_node_user_of_file(component->node, &status);
    if (user)
        return user;
    SioOpenFile *file = sio_allocate_zeroed(sizeof *file);
    *file = (SioOpenFile){status.st_dev, status.st_ino, component, component->node->files};
    component->node->files = file;
    return NULL;
}

SIO_API void sio_input_watermark(SioInput *input, int64_t time)
{
    if (time == input->watermark)
        return;
    input->watermark = time;
    if (input->on_watermark)
        input->on_watermark(input->context, time);
}

/* It wakes each second in any case, to notice a step of the system's clock and to keep the silence clock going. */
SIO_API void sio_input_keep_time(SioInput *input, int64_t time)
{
    SioComponent *component = &input->component;
    int64_t now = sio_stream_now(component->node);
    sio_input_watermark(input, time);
    int64_t due = input->next_deadline ? input->next_deadline(input->context, time) : time;
    int64_t wait = sio_int_least(sio_saturating_add(due, -time), sio_next_second(now) - now);
    component->deadline = now + (wait > SIO_WATERMARK_INTERVAL ? wait : SIO_WATERMARK_INTERVAL);
}

SIO_API void sio_input_jump(SioInput *input, int64_t from, int64_t to)
{
    input->component.node->has_changed = true;
    if (input->on_jump)
        input->on_jump(input->context, from, to);
}

SIO_API void sio_count_loss(SioInput *input, int64_t count)
{
    input->lost += count;
    input->component.node->losses += count;
    input->component.node->has_changed = true;
}

SIO_API void sio_input_end(SioInput *input, bool has_clock, int64_t clock)
{
    input->component.node->reading = NULL;
    input->component.node->has_changed = true;
    input->component.is_needed = false;
    input->component.deadline = SIO_NEVER;
    input->count_waiting = NULL;
    input->has_ended = true;
    if (input->on_end)
        input->on_end(input->context, has_clock, clock);
}
