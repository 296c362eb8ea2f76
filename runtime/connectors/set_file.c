#include "runtime/connectors/set_file.h"

#include "runtime/core/arithmetic.h"
#include "runtime/core/text.h"
#include "runtime/io/output_file.h"
#include "runtime/node/log.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

static void sio_set_file_fail(const SioSetOutput *output)
{
    sio_node_fail(output->connection.component.node, SIO_STATUS_ERROR, "cannot write to %s: %m",
                  output->connection.endpoint.label);
}

/* Without O_NONBLOCK, a FIFO of that name would hold up the node. */
static int sio_set_file_open(const SioSetOutput *output, SioSetFile *file)
{
    int flags = O_RDWR | O_CREAT | O_CLOEXEC | O_NOCTTY | O_NONBLOCK | (output->gzip ? 0 : O_APPEND);
    int descriptor = open(file->path, flags, 0666);
    if (descriptor >= 0 || errno != ENOENT)
        return descriptor;
    for (char *slash = file->path; (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        bool exists = mkdir(file->path, 0777) == 0 || errno == EEXIST;
        *slash = '/';
        if (!exists)
            return -1;
    }
    return open(file->path, flags, 0666);
}

/* Returns why rows cannot be added, or NULL. A compressed file is read to its end, since a power cut may have left it
 * without one, and then nothing that followed could be read. */
static const char *sio_set_file_inspect(const SioSetOutput *output, int descriptor)
{
    const SioWriter *header = &output->connection.header;
    const SioGzip *gzip = output->gzip;
    void *compressed = gzip ? gzip->open(output->connection.component.node, descriptor) : NULL;
    const char *problem = NULL;
    char bytes[BUFSIZ];
    size_t offset = 0;
    bool is_same = !compressed || (pread(descriptor, bytes, 2, 0) == 2 && memcmp(bytes, "\x1F\x8B", 2) == 0);
    for (ssize_t size; is_same && (compressed || offset < header->size); offset += (size_t)size) {
        size = compressed ? gzip->read(compressed, bytes, sizeof bytes, &problem)
                          : pread(descriptor, bytes, sizeof bytes, (off_t)offset);
        if (size <= 0)
            break;
        is_same = offset >= header->size || memcmp(bytes, header->start + offset,
                                                   (size_t)sio_int_least(size, (int64_t)(header->size - offset))) == 0;
    }
    if (compressed)
        gzip->close(compressed);
    return problem || (!is_same && offset == 0) ? "was not a whole .gz file"
           : !is_same || offset < header->size  ? "had other columns"
                                                : NULL;
}

SIO_API const char *sio_set_file_begin(SioSetOutput *output, SioSetFile *file, bool is_replaced)
{
    SioNode *node = output->connection.component.node;
    int descriptor = sio_set_file_open(output, file);
    struct stat status;
    if (descriptor < 0 || fstat(descriptor, &status) != 0) {
        if (errno == ENAMETOOLONG || errno == EISDIR || errno == ENOTDIR || errno == EINVAL || errno == EILSEQ ||
            errno == ENXIO)
            return strerror(errno);
        sio_set_file_fail(output);
        return NULL;
    }
    const char *problem = !S_ISREG(status.st_mode)               ? "it is not a regular file"
                          : sio_node_user_of_file(node, &status) ? "the node uses it for something else"
                                                                 : NULL;
    const char *reason =
        problem || is_replaced || status.st_size == 0 ? NULL : sio_set_file_inspect(output, descriptor);
    if (reason ? !sio_file_set_aside(node, file->path,
                                     strrchr(file->path, '/') ? strrchr(file->path, '/') + 1 : file->path, reason)
               : !problem && is_replaced && ftruncate(descriptor, 0) != 0)
        sio_set_file_fail(output);
    close(descriptor);
    file->end = -1;
    return problem;
}

static bool sio_write_all_at(int descriptor, SioSlice bytes, int64_t offset)
{
    for (int64_t done = 0, size; done < bytes.length; done += size)
        if ((size = pwrite(descriptor, bytes.start + done, (size_t)(bytes.length - done), offset + done)) < 0)
            return false;
    return true;
}

/* Whether the file still ends with the member that this node was writing. */
static bool sio_set_file_can_go_on(const SioSetFile *file, int descriptor, int64_t size)
{
    char ending[sizeof(uint64_t)];
    return size == file->end && file->member.history.size > 0 &&
           pread(descriptor, ending, sizeof ending, size - (int64_t)sizeof ending) == sizeof ending &&
           sio_load_word(ending) == ((uint64_t)file->member.size << 32 | file->member.checksum);
}

SIO_API void sio_set_file_append(SioSetOutput *output, SioSetFile *file, SioSlice rows)
{
    const SioConnection *connection = &output->connection;
    SioWriter *text = &output->scratch, *compressed = &output->compressed;
    int descriptor = sio_set_file_open(output, file);
    int64_t size = descriptor < 0 ? -1 : lseek(descriptor, 0, SEEK_END);
    char last = '\n';
    text->size = compressed->size = 0;
    if (size == 0)
        sio_write_text(text, sio_writer_text(&connection->header));
    else if (size != file->end && !output->gzip && sio_endpoint_format(&connection->endpoint)->has_lines &&
             pread(descriptor, &last, 1, size - 1) == 1)
        sio_write_literal(text, "\n", last != '\n');
    sio_write_text(text, rows);
    if (output->gzip && sio_set_file_can_go_on(file, descriptor, size))
        size -= SIO_GZIP_ENDING;
    else
        file->member.history.size = file->member.checksum = file->member.size = 0;
    if (output->gzip)
        output->gzip->compress(connection->component.node, &file->member, sio_writer_text(text), compressed);
    SioSlice bytes = sio_writer_text(output->gzip ? compressed : text);
    if (size < 0 || !sio_write_all_at(descriptor, bytes, size))
        sio_set_file_fail(output);
    if (descriptor >= 0 && close(descriptor) != 0)
        sio_set_file_fail(output);
    file->end = size + bytes.length;
}

/* The last bytes are saved whole, since an addition to a .gz file is written over them. */
SIO_API bool sio_set_file_keep(SioSetOutput *output, SioSetFile *file, SioSnapshot *snapshot)
{
    SioWriter *tail = &output->scratch;
    int descriptor = open(file->path, O_RDWR | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
    int64_t present = descriptor < 0 ? 0 : lseek(descriptor, 0, SEEK_END), size = sio_keep(snapshot, present);
    int64_t start = size > SIO_TAIL_SIZE ? size - SIO_TAIL_SIZE : 0, fingerprint = sio_fingerprint(descriptor, start);
    bool is_same = sio_keep(snapshot, fingerprint) == fingerprint && present >= size && size >= 0;
    tail->size = 0;
    ssize_t count = snapshot->is_restoring
                        ? 0
                        : pread(descriptor, sio_writer_reserve(tail, SIO_TAIL_SIZE), (size_t)(size - start), start);
    tail->size = count > 0 ? (size_t)count : 0;
    sio_keep_bytes(snapshot, tail);
    bool is_rolled_back = snapshot->is_restoring && output->connection.component.node->is_rolled_back;
    if (snapshot->is_restoring && is_same && descriptor >= 0 && !is_rolled_back && !sio_get_failed(&snapshot->reader) &&
        (ftruncate(descriptor, size) != 0 || !sio_write_all_at(descriptor, sio_writer_text(tail), start)))
        sio_set_file_fail(output);
    if (descriptor >= 0)
        close(descriptor);
    return !(is_rolled_back && is_same && present > size);
}
