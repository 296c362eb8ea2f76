#include "runtime/output.h"

#include "runtime/report.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

static SIO_COLD void sio_output_fail(const SioOutput *output)
{
    sio_node_fail(output->owner->node, SIO_STATUS_ERROR, "cannot write to %s: %m", output->label);
}

SIO_API SIO_COLD void sio_output_open(SioOutput *output, SioPart *owner, const char *path, const char *label,
                                      bool appends)
{
    *output = (SioOutput){.owner = owner, .label = label, .is_standard = !path, .appends = appends};
    struct stat status; /* A serial device would otherwise wait for its carrier. */
    int mode = path && stat(path, &status) == 0 && S_ISCHR(status.st_mode) ? O_NONBLOCK : appends ? O_APPEND : 0;
    output->descriptor = path ? open(path, O_WRONLY | O_CREAT | O_CLOEXEC | O_NOCTTY | mode, 0666)
                              : fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
    if (output->descriptor < 0) {
        sio_output_fail(output);
        output->owner = NULL;
        return;
    }
    const SioPart *other = sio_part_claim_file(owner, output->descriptor);
    if (other)
        sio_node_fail(owner->node, SIO_STATUS_USAGE, "cannot write to %s: it is also %s `%s`", label,
                      other->input ? "used by the input" : "the output", other->name);
}

SIO_API SIO_COLD bool sio_output_start(SioOutput *output)
{
    struct stat status;
    if (output->owner && output->owner->resumes)
        return false;
    if (!output->owner || output->is_standard || fstat(output->descriptor, &status) != 0 || !S_ISREG(status.st_mode))
        return true;
    if (!output->appends && ftruncate(output->descriptor, 0) != 0)
        sio_output_fail(output);
    return !output->appends || status.st_size == 0;
}

SIO_API SIO_NOINLINE void sio_output_flush(SioOutput *output)
{
    if (output->is_standard && output->buffer.size > 0)
        sio_progress_clear();
    for (size_t done = 0; output->owner && done < output->buffer.size;) {
        ssize_t written = write(output->descriptor, output->buffer.start + done, output->buffer.size - done);
        if (written >= 0) {
            done += (size_t)written;
            output->owner->bytes += written;
        } else if (errno == EAGAIN) {
            poll(&(struct pollfd){.fd = output->descriptor, .events = POLLOUT}, 1, -1);
        } else if (errno != EINTR) {
            sio_output_fail(output);
            break;
        }
    }
    output->buffer.size = 0;
}

SIO_API SIO_COLD void sio_output_keep(SioOutput *output, SioStore *store)
{
    struct stat status;
    if (output->owner)
        sio_output_flush(output);
    bool is_file =
        output->owner && !output->is_standard && fstat(output->descriptor, &status) == 0 && S_ISREG(status.st_mode);
    int64_t length = sio_keep(store, is_file ? status.st_size : 0);
    if (!is_file || sio_get_failed(&store->reader))
        return;
    if (!store->is_restoring)
        sio_keep_file(store, output->descriptor);
    else if (length > status.st_size)
        sio_node_fail(output->owner->node, SIO_STATUS_ERROR,
                      "cannot resume %s: it is shorter than at the checkpoint; put it back, or start afresh with "
                      "another --state",
                      output->label);
    else if (ftruncate(output->descriptor, length) != 0 || lseek(output->descriptor, length, SEEK_SET) < 0)
        sio_output_fail(output);
}

SIO_API SIO_COLD void sio_output_close(SioOutput *output)
{
    sio_output_flush(output);
    if (output->owner && close(output->descriptor) != 0)
        sio_output_fail(output);
    output->owner = NULL;
    sio_writer_release(&output->buffer);
}
