#include "runtime/part.h"

#include "runtime/memory.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum { SIO_HELPER_STACK = 1 << 19 };

SIO_API SIO_COLD void *sio_node_add_part(SioNode *node, size_t size, const SioPartKind *kind, const char *name,
                                         const char *binding)
{
    SioPart *part = sio_allocate_zeroed(size), **last = &node->parts;
    *part = (SioPart){
        .kind = kind, .node = node, .name = name, .binding = binding, .descriptor = -1, .deadline = SIO_NEVER};
    while (*last)
        last = &(*last)->next;
    return *last = part;
}

SIO_API void *sio_node_add_input(SioNode *node, size_t size, const SioPartKind *kind, const char *name,
                                 const char *binding, void *context)
{
    SioInput *input = sio_node_add_part(node, size, kind, name, binding);
    input->part.input = input;
    input->part.is_needed = true;
    input->context = context;
    input->mark = INT64_MIN;
    return input;
}

SIO_API void sio_describe(void *part, const char *description)
{
    ((SioPart *)part)->description = description;
}

SIO_API void sio_part_close_descriptor(SioPart *part)
{
    if (part->descriptor >= 0)
        close(part->descriptor);
    part->descriptor = -1;
}

SIO_API SIO_COLD const SioPart *sio_part_claim_file(const SioPart *part, int descriptor)
{
    struct stat status;
    if (fstat(descriptor, &status) != 0 || !S_ISREG(status.st_mode))
        return NULL;
    for (const SioOpenFile *file = part->node->files; file; file = file->next)
        if (file->device == status.st_dev && file->inode == status.st_ino)
            return file->user;
    SioOpenFile *file = sio_allocate_zeroed(sizeof *file);
    *file = (SioOpenFile){status.st_dev, status.st_ino, part, part->node->files};
    part->node->files = file;
    return NULL;
}

SIO_API void sio_input_mark(SioInput *input, int64_t time)
{
    if (time == input->mark)
        return;
    input->mark = time;
    if (input->on_mark)
        input->on_mark(input->context, time);
}

SIO_API SIO_COLD void sio_input_jump(SioInput *input, int64_t from, int64_t to)
{
    input->part.node->has_changed = true;
    if (input->on_jump)
        input->on_jump(input->context, from, to);
}

SIO_API SIO_COLD void sio_count_loss(SioInput *input, int64_t count)
{
    input->lost += count;
    input->part.node->losses += count;
    input->part.node->has_changed = true;
}

SIO_API void sio_input_end(SioInput *input, bool has_clock, int64_t clock)
{
    input->part.node->reading = NULL;
    input->part.node->has_changed = true;
    input->part.is_needed = false;
    input->part.deadline = SIO_NEVER;
    input->count_waiting = NULL;
    input->has_ended = true;
    if (input->on_end)
        input->on_end(input->context, has_clock, clock);
}

SIO_API SIO_COLD int sio_open_temporary(void)
{
    char name[PATH_MAX];
    snprintf(name, sizeof name, "%s/sio-XXXXXX", getenv("TMPDIR") ? getenv("TMPDIR") : "/var/tmp");
    int descriptor = mkostemp(name, O_CLOEXEC);
    if (descriptor >= 0)
        unlink(name);
    return descriptor;
}

SIO_API int64_t sio_read_clock(int clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return (int64_t)time.tv_sec * SIO_SECOND + time.tv_nsec;
}

SIO_API int64_t sio_steady_time(void)
{
    return sio_read_clock(CLOCK_MONOTONIC);
}

SIO_API SIO_COLD bool sio_start_thread(pthread_t *thread, void *(*function)(void *context), void *context)
{
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, SIO_HELPER_STACK);
    bool has_started = pthread_create(thread, &attributes, function, context) == 0;
    pthread_attr_destroy(&attributes);
    return has_started;
}
