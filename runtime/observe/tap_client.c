#include "runtime/observe/tap_client.h"

#include "runtime/node/component.h"
#include "runtime/posix/host.h"

#include <dirent.h>
#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { SIO_TAP_READ_SIZE = 4096 };

typedef struct {
    const char *path;
    SioWriter text; /* What has come, and has not been printed. */
    bool is_tapped;
} SioTapCall;

SIO_API bool sio_tap_address(struct sockaddr_un *address, const char *path)
{
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    errno = ENAMETOOLONG;
    return (size_t)snprintf(address->sun_path, sizeof address->sun_path, "%s", path) < sizeof address->sun_path;
}

SIO_API int sio_tap_connect(const char *path)
{
    struct sockaddr_un address;
    int descriptor = sio_tap_address(&address, path) ? socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0) : -1;
    if (descriptor < 0 || connect(descriptor, (struct sockaddr *)&address, sizeof address) == 0)
        return descriptor;
    int problem = errno;
    close(descriptor);
    errno = problem;
    return -1;
}

/* glob() would add the lookup of users to every static node. */
static size_t sio_tap_search(const char *folder, const char *ending, bool is_above, SioWriter *paths)
{
    size_t count = 0;
    DIR *listing = opendir(folder);
    for (const struct dirent *entry; listing && (entry = readdir(listing));) {
        SioWriter path = {0};
        sio_write_format(&path, "%s/%s", folder, entry->d_name);
        if (is_above && *entry->d_name != '.')
            count += sio_tap_search(path.start, ending, false, paths);
        if (strlen(entry->d_name) >= strlen(ending) && strcmp(path.start + path.size - strlen(ending), ending) == 0) {
            sio_write_literal(paths, path.start, path.size + 1);
            count++;
        }
        sio_writer_release(&path);
    }
    if (listing)
        closedir(listing);
    return count;
}

SIO_API size_t sio_tap_find(const char *folder, const char *node, SioWriter *paths)
{
    SioWriter ending = {0};
    sio_write_format(&ending, "%s" SIO_TAP_EXTENSION, node ? node : "");
    size_t count = sio_tap_search(folder ? folder : SIO_TAP_FOLDERS, ending.start, true, paths);
    sio_writer_release(&ending);
    if (count == 0)
        dprintf(STDERR_FILENO, "error: no running node has a socket in %s that you may open\n  hint: %s\n",
                folder ? folder : SIO_TAP_FOLDERS,
                folder ? "start the node with that `--socket`, as the same user"
                       : "use sudo for a deployed node; for any other, give both it and this command `--socket DIR`");
    return count;
}

/* Prints whole lines, so that those of several nodes do not mix. False once there is no more to come or to do. */
static bool sio_tap_call_read(SioTapCall *call, int descriptor, bool *can_print)
{
    SioWriter *text = &call->text;
    ssize_t size = read(descriptor, sio_writer_reserve(text, SIO_TAP_READ_SIZE), SIO_TAP_READ_SIZE);
    text->size += size > 0 ? (size_t)size : 0;
    if (!call->is_tapped && text->size >= strlen("ok\n") && memcmp(text->start, "ok\n", strlen("ok\n")) == 0) {
        call->is_tapped = true;
        sio_writer_drop_front(text, strlen("ok\n"));
    }
    const char *last = call->is_tapped ? memrchr(text->start, '\n', text->size) : NULL;
    if (last) {
        *can_print &= fwrite(text->start, 1, (size_t)(last + 1 - text->start), stdout) > 0 && fflush(stdout) == 0;
        sio_writer_drop_front(text, (size_t)(last + 1 - text->start));
    }
    return size > 0;
}

static void sio_tap_calls_serve(SioTapCall *calls, struct pollfd *polled, size_t count)
{
    bool can_print = true;
    for (size_t open = count; open > 0 && can_print;) {
        open = 0;
        for (size_t index = 0; index < count; index++) {
            if (polled[index].revents && !sio_tap_call_read(&calls[index], polled[index].fd, &can_print)) {
                close(polled[index].fd);
                polled[index].fd = -1;
            }
            open += polled[index].fd >= 0;
        }
        if (open > 0 && can_print && poll(polled, count, -1) < 0)
            return;
    }
}

/* Gives whether the node answered. */
static bool sio_tap_call_list(const SioTapCall *call, FILE *file)
{
    const char *end = call->text.size > 0 ? memchr(call->text.start, '\n', call->text.size) : NULL;
    if (!end)
        return false;
    fprintf(file, "%s\n", call->path);
    for (const char *name = end + 1, *all = call->text.start + call->text.size;
         (end = memchr(name, '\n', (size_t)(all - name))); name = end + 1)
        fprintf(file, "  %.*s\n", (int)(end - name), name);
    return fflush(file) == 0;
}

static int sio_tap_calls_conclude(const SioTapCall *calls, size_t count, const char *name)
{
    bool has_answer = false;
    for (size_t index = 0; index < count; index++)
        if (calls[index].is_tapped)
            return 0;
    for (size_t index = 0; index < count; index++)
        has_answer |= sio_tap_call_list(&calls[index], name ? stderr : stdout);
    if (!has_answer)
        fprintf(stderr,
                "error: no node has answered; each takes four callers at a time, and only its owner and root\n");
    else if (name)
        fprintf(stderr,
                "error: `%s` is not among these operators, which are those that can be tapped\n"
                "  hint: one whose windows are aggregated as their values arrive has no lists to show; tap the next\n",
                name);
    return !has_answer ? SIO_STATUS_ERROR : name ? SIO_STATUS_USAGE : 0;
}

SIO_API int sio_tap_follow(const char *folder, const char *node, const char *name)
{
    SioWriter found = {0};
    size_t count = sio_tap_find(folder, node, &found);
    if (count == 0)
        return SIO_STATUS_ERROR;
    SioTapCall *calls = sio_allocate_zeroed(count * sizeof *calls);
    struct pollfd *polled = sio_allocate_zeroed(count * sizeof *polled);
    SioWriter request = {0};
    sio_write_format(&request, "tap %s\n", name ? name : "");
    for (size_t index = 0; index < count; index++) {
        calls[index].path = index == 0 ? found.start : strchr(calls[index - 1].path, 0) + 1;
        polled[index] = (struct pollfd){.fd = sio_tap_connect(calls[index].path), .events = POLLIN};
        if (polled[index].fd < 0 || send(polled[index].fd, request.start, request.size, MSG_NOSIGNAL) < 0)
            fprintf(stderr, "warning: cannot call %s: %s\n", calls[index].path, strerror(errno));
    }
    sio_tap_calls_serve(calls, polled, count);
    int status = sio_tap_calls_conclude(calls, count, name);
    for (size_t index = 0; index < count; index++)
        sio_writer_release(&calls[index].text);
    sio_writer_release(&request);
    free(calls);
    free(polled);
    sio_writer_release(&found);
    return status;
}
