#include "runtime/io/output_file.h"

#include "runtime/core/text.h"
#include "runtime/io/extensions.h"
#include "runtime/node/log.h"
#include "runtime/posix/host.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#define SIO_RENAME_CHECK_INTERVAL SIO_SECOND

static const char sio_sqlite_mark[] = "SQLite format 3";

SIO_API int64_t sio_file_birth(int descriptor)
{
#ifdef STATX_BTIME
    struct statx status;
    if (statx(descriptor, "", AT_EMPTY_PATH, STATX_BTIME, &status) == 0 && status.stx_mask & STATX_BTIME)
        return status.stx_btime.tv_sec * SIO_SECOND + status.stx_btime.tv_nsec;
#else
    (void)descriptor;
#endif
    return 0;
}

static void sio_output_fail(const SioOutput *output)
{
    sio_node_fail(output->owner->node, SIO_STATUS_ERROR, "cannot write to %s: %m", output->label);
}

static int64_t sio_output_size(const SioOutput *output)
{
    return output->is_regular && output->descriptor >= 0 ? lseek(output->descriptor, 0, SEEK_END) : 0;
}

/* How many of these bytes the file has at that offset, before the first that differs. */
static size_t sio_output_match(const SioOutput *output, int64_t offset, const char *bytes, size_t size)
{
    char found[BUFSIZ];
    size_t same = 0;
    for (ssize_t count; (count = pread(output->descriptor, found, sizeof found, offset + (int64_t)same)) > 0;)
        for (ssize_t index = 0; index < count; index++, same++)
            if (same == size || found[index] != bytes[same])
                return same;
    return same;
}

/* Opening */

/* A regular file is read too, if it may be, to see how it ends. */
static void sio_output_open_path(SioOutput *output, bool creates)
{
    struct stat status;
    bool exists = stat(output->path, &status) == 0;
    int flags = O_CLOEXEC | O_NOCTTY | O_APPEND | (creates ? O_CREAT : 0);
    output->is_regular = !exists || S_ISREG(status.st_mode);
    output->descriptor = output->is_regular ? open(output->path, O_RDWR | flags, 0666) : -1;
    if (output->descriptor < 0)
        output->descriptor = open(output->path, O_WRONLY | flags, 0666);
    if (output->descriptor < 0 && (creates || errno != ENOENT))
        sio_output_fail(output);
    output->is_followed = false;
}

SIO_API void sio_output_open(SioOutput *output, SioComponent *owner, const char *path, const char *label)
{
    output->owner = owner;
    output->path = path;
    output->label = label;
    if (path)
        sio_output_open_path(output, !owner->resumes);
    else if ((output->descriptor = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0)) < 0)
        sio_output_fail(output);
    const SioComponent *other = sio_component_claim_file(owner, output->descriptor);
    if (other)
        sio_node_fail(owner->node, SIO_STATUS_USAGE, "cannot write to %s: it is also %s `%s`", label,
                      other->input ? "used by the input" : "the output", other->name);
    if (path && sio_output_match(output, 0, sio_sqlite_mark, sizeof sio_sqlite_mark) == sizeof sio_sqlite_mark)
        sio_node_fail(owner->node, SIO_STATUS_USAGE,
                      "%s is an SQLite database; to add to it, write sqlite://%s?table=NAME", label, label);
}

/* Writing */

static void sio_output_write(SioOutput *output, const char *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t written = write(output->descriptor, bytes + done, size - done);
        if (written >= 0) {
            done += (size_t)written;
            output->owner->bytes += written;
        } else if (errno == EAGAIN) {
            poll(&(struct pollfd){.fd = output->descriptor, .events = POLLOUT}, 1, -1);
        } else if (errno != EINTR) {
            sio_output_fail(output);
            return;
        }
    }
}

/* An empty file gets the header, and one whose last row was cut short a line end. */
static void sio_output_make_ready(SioOutput *output)
{
    if (output->descriptor < 0 && output->path)
        sio_output_open_path(output, true);
    int64_t size = sio_output_size(output);
    char last = '\n';
    if (size == 0 && (output->is_regular || !output->is_followed))
        sio_output_write(output, output->header.start, output->header.size);
    else if (!output->is_followed && output->has_lines && pread(output->descriptor, &last, 1, size - 1) == 1)
        sio_output_write(output, "\n", last != '\n');
    output->is_followed = true;
}

static bool sio_output_is_made_again(const SioOutput *output)
{
    SioOrigin origin = sio_feeders_origin(&output->feeders);
    return !origin.is_unknown && !origin.cannot_replay &&
           (!origin.begun_at || origin.begun_at <= sio_file_birth(output->descriptor));
}

static bool sio_output_has_other_header(const SioOutput *output)
{
    return sio_output_match(output, 0, output->header.start, output->header.size) < output->header.size;
}

SIO_API bool sio_file_set_aside(SioNode *node, const char *path, const char *label, const char *reason)
{
    SioSlice extension = sio_path_extension(sio_text_of(path));
    const char *dot = extension.start - (extension.length > 0);
    dot = dot > path && dot[-1] != '/' && !strchr(dot, '/') ? dot : extension.start + extension.length;
    SioWriter name = {0};
    for (int number = 1; name.size == 0 || access(name.start, F_OK) == 0; number++) {
        name.size = 0;
        sio_write_format(&name, "%.*s.%d%s", (int)(dot - path), path, number, dot);
    }
    bool is_renamed = rename(path, name.start) == 0;
    if (is_renamed)
        sio_node_warn(node, "%s %s, so it is now %s, and a new one is begun", label, reason,
                      strrchr(name.start, '/') ? strrchr(name.start, '/') + 1 : name.start);
    sio_writer_release(&name);
    return is_renamed;
}

static void sio_output_follow_name(SioOutput *output);

static void sio_output_set_aside(SioOutput *output)
{
    if (sio_file_set_aside(output->owner->node, output->path, output->label, "had other columns"))
        sio_output_follow_name(output);
    else
        sio_output_fail(output);
}

static void sio_output_settle(SioOutput *output)
{
    output->has_begun = true;
    if (output->descriptor < 0 && output->path)
        sio_output_open_path(output, true);
    bool has_rows = sio_output_size(output) > 0, is_chosen = output->appending != SIO_APPEND_IF_LIVE;
    bool is_added_by_upgrade = output->owner->node->has_past && !output->owner->resumes;
    if (has_rows && !is_added_by_upgrade &&
        (is_chosen ? output->appending == SIO_APPEND_NEVER : sio_output_is_made_again(output))) {
        if (ftruncate(output->descriptor, 0) != 0)
            sio_output_fail(output);
    } else if (has_rows && is_added_by_upgrade && sio_output_has_other_header(output)) {
        sio_output_set_aside(output);
    } else if (has_rows && !is_chosen && sio_output_has_other_header(output)) {
        sio_node_fail(output->owner->node, SIO_STATUS_ERROR,
                      "cannot add to %s, which has another header; move it away, or add append=false to replace it",
                      output->label);
        output->buffer.size = 0;
    }
    if (!output->owner->node->failure && (!has_rows || sio_output_size(output) == 0))
        sio_output_make_ready(output);
}

SIO_API void sio_output_begin(SioOutput *output)
{
    if (output->owner && !output->has_begun && !sio_feeders_origin(&output->feeders).is_unknown)
        sio_output_settle(output);
}

static bool sio_output_is_renamed(const SioOutput *output)
{
    struct stat own, named;
    return output->is_regular && output->path && fstat(output->descriptor, &own) == 0 &&
           (stat(output->path, &named) != 0 || named.st_ino != own.st_ino || named.st_dev != own.st_dev);
}

/* The descriptor keeps its number, which a checkpoint's thread may be about to sync. */
static void sio_output_follow_name(SioOutput *output)
{
    int old = output->descriptor;
    if (sio_node_state(output->owner->node) && fdatasync(old) != 0)
        sio_output_fail(output);
    sio_output_open_path(output, true);
    if (output->descriptor >= 0) {
        dup3(output->descriptor, old, O_CLOEXEC);
        close(output->descriptor);
    }
    output->descriptor = old;
    output->repeats_until = 0;
    sio_hurry(output->owner->node);
}

/* Others may have added to the file since the crash, so the rows that this node had added are not cut out of it. Gives
 * how much of the buffer is there already. */
static size_t sio_output_pass_repeats(SioOutput *output)
{
    const SioWriter *buffer = &output->buffer;
    size_t same = sio_output_match(output, output->length, buffer->start, buffer->size);
    output->length += (int64_t)same;
    if (same == buffer->size)
        return same;
    output->repeats_until = 0;
    output->is_followed = output->length == sio_output_size(output);
    const char *newline = memrchr(buffer->start, '\n', same);
    return output->is_followed || !output->has_lines ? same : newline ? (size_t)(newline + 1 - buffer->start) : 0;
}

SIO_API void sio_output_flush(SioOutput *output)
{
    SioWriter *buffer = &output->buffer;
    if (!output->owner || buffer->size == 0) {
        buffer->size = 0;
        return;
    }
    SioNode *node = output->owner->node;
    if (!output->path)
        sio_progress_clear();
    if (!output->has_begun)
        sio_output_settle(output);
    if (node->now >= output->check_at) {
        output->check_at = node->now + SIO_RENAME_CHECK_INTERVAL;
        if (sio_origin_is_live(sio_feeders_origin(&output->feeders)) && sio_output_is_renamed(output))
            sio_output_follow_name(output);
    }
    size_t done = output->length < output->repeats_until ? sio_output_pass_repeats(output) : 0;
    if (done < buffer->size) {
        sio_output_make_ready(output);
        sio_output_write(output, buffer->start + done, buffer->size - done);
    }
    buffer->size = 0;
    node->has_changed = true;
}

SIO_API void sio_output_reopen(SioOutput *output)
{
    sio_output_flush(output);
    if (output->owner && output->has_begun && sio_output_is_renamed(output))
        sio_output_follow_name(output);
}

/* Checkpoints */

static void sio_output_measure(SioOutput *output, SioSnapshot *snapshot)
{
    sio_output_flush(output);
    bool is_file = output->owner && output->is_regular && output->descriptor >= 0;
    bool has_repeats = output->length < output->repeats_until;
    if (!has_repeats) {
        output->repeats_until = 0;
        output->length = is_file ? sio_output_size(output) : 0;
    }
    output->fingerprint = is_file ? sio_fingerprint(output->descriptor, output->length) : 0;
    output->may_have_more = has_repeats || !snapshot->is_last;
    if (is_file)
        sio_keep_file(snapshot, output->descriptor);
}

SIO_API void sio_output_keep(SioOutput *output, SioSnapshot *snapshot)
{
    if (!snapshot->is_restoring)
        sio_output_measure(output, snapshot);
    SIO_KEEP(snapshot, output->length);
    output->doubts_header = !sio_keeps_version(snapshot, 3) && output->appending != SIO_APPEND_ALWAYS;
    if (!sio_keeps_version(snapshot, 2)) {
        output->has_begun = output->may_have_more = true;
        return;
    }
    SIO_KEEP(snapshot, output->fingerprint);
    SIO_KEEP(snapshot, output->has_begun);
    SIO_KEEP(snapshot, output->may_have_more);
    output->knows_fingerprint = true;
}

static bool sio_output_is_as_it_was(const SioOutput *output)
{
    return output->length <= sio_output_size(output) &&
           (!output->knows_fingerprint || output->length == 0 ||
            output->fingerprint == sio_fingerprint(output->descriptor, output->length));
}

/* A file that is not as it was has been rotated, unless this node alone writes it, and from a batch. What was added
 * after a clean stop is never cut, though it may be this node's own, if an older checkpoint has been put back. */
static void sio_output_go_back(SioOutput *output)
{
    SioOrigin origin = sio_feeders_origin(&output->feeders);
    bool is_batch = !origin.is_unknown && !sio_origin_is_live(origin),
         is_shared = output->appending == SIO_APPEND_ALWAYS;
    if (output->owner->node->is_rolled_back) {
        output->repeats_until = sio_output_is_as_it_was(output) ? sio_output_size(output) : 0;
    } else if (!sio_output_is_as_it_was(output)) {
        if (is_batch && !is_shared && output->has_begun)
            sio_node_fail(output->owner->node, SIO_STATUS_ERROR,
                          "cannot resume %s: it is not what it was at the checkpoint; put it back, or start afresh "
                          "with another --state",
                          output->label);
    } else if (output->may_have_more ? is_batch && is_shared : !is_shared) {
        output->repeats_until = sio_output_size(output);
    } else if (output->may_have_more && output->descriptor >= 0 && ftruncate(output->descriptor, output->length) != 0) {
        sio_output_fail(output);
    }
}

SIO_API void sio_output_resume(SioOutput *output)
{
    const SioComponent *owner = output->owner;
    if (!owner || !owner->resumes)
        return;
    output->is_followed = !output->is_regular && output->has_begun && !owner->is_reshaped;
    if (!output->is_regular || sio_feeders_have_ended(&output->feeders))
        return;
    sio_output_go_back(output);
    bool doubts_header = output->doubts_header || owner->node->is_rolled_back;
    if (output->path && sio_output_size(output) > 0 && !owner->node->failure &&
        (owner->is_reshaped || (doubts_header && output->has_begun && sio_output_has_other_header(output))))
        sio_output_set_aside(output);
}

SIO_API void sio_output_close(SioOutput *output)
{
    sio_output_flush(output);
    if (output->owner && output->descriptor >= 0 && close(output->descriptor) != 0)
        sio_output_fail(output);
    output->owner = NULL;
    sio_writer_release(&output->buffer);
    sio_writer_release(&output->header);
    sio_feeders_release(&output->feeders);
}
