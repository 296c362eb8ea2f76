/* A device is described by its machine id, its host name and its board's serial number, since devices that were made
 * from one image may share any two. With --state the first description is kept in the file `device`, and holds from
 * then on. Without, a name that has a session leaves out the host name. */
#include "runtime/connectors/client_id.h"

#include "runtime/node/checkpointing.h"
#include "runtime/node/log.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#define SIO_DEVICE_FILE "device"

static void sio_put_word(SioWriter *words, const char *word)
{
    sio_write_literal(words, word, strlen(word) + 1);
}

static void sio_put_first_line(SioWriter *words, const char *path)
{
    char line[SIO_QUOTE_SIZE];
    FILE *file = fopen(path, "re");
    if (file && fgets(line, sizeof line, file))
        sio_put_word(words, line);
    if (file)
        fclose(file);
}

static void sio_describe_device(SioWriter *words, bool has_host_name, bool has_serial_number)
{
    char host[SIO_QUOTE_SIZE] = "";
    if (has_host_name)
        gethostname(host, sizeof host - 1);
    sio_put_first_line(words, "/etc/machine-id");
    sio_put_word(words, host);
    if (has_serial_number)
        sio_put_first_line(words, "/sys/firmware/devicetree/base/serial-number");
}

/* The first checkpoint syncs the folder, before any connection is made. */
static bool sio_write_device(int folder, const char *bytes, size_t size)
{
    int descriptor = openat(folder, SIO_DEVICE_FILE ".new", O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    if (descriptor < 0)
        return false;
    errno = ENOSPC; /* A short write sets no errno. */
    bool is_written = write(descriptor, bytes, size) == (ssize_t)size && fdatasync(descriptor) == 0;
    close(descriptor);
    return is_written && renameat(folder, SIO_DEVICE_FILE ".new", folder, SIO_DEVICE_FILE) == 0;
}

/* A checkpoint without the file has a session under the name that version 1 made, which had no serial number. */
static bool sio_recall_device(SioWriter *words, int folder)
{
    size_t start = words->size;
    int descriptor = openat(folder, SIO_DEVICE_FILE, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0) {
        if (errno != ENOENT)
            return false;
        sio_describe_device(words, true, faccessat(folder, "checkpoint", F_OK, 0) != 0);
        return sio_write_device(folder, words->start + start, words->size - start);
    }
    ssize_t size = read(descriptor, sio_writer_reserve(words, BUFSIZ), BUFSIZ);
    words->size += size > 0 ? (size_t)size : 0;
    close(descriptor);
    return size >= 0;
}

/* FNV-1a. */
static uint64_t sio_hash_words(const SioWriter *words)
{
    uint64_t hash = UINT64_C(0xCBF29CE484222325);
    for (size_t index = 0; index < words->size; index++)
        hash = (hash ^ (unsigned char)words->start[index]) * UINT64_C(0x100000001B3);
    return hash;
}

SIO_API char *sio_client_id(const SioBroker *broker, bool has_session)
{
    SioNode *node = broker->connection.component.node;
    SioWriter words = {0};
    sio_put_word(&words, node->program ? node->program : "");
    const SioInput *source = broker->connection.component.input;
    sio_put_word(&words, source && source->component.kept_as.size ? source->component.kept_as.start
                                                                  : broker->connection.component.name);
    sio_put_word(&words, broker->topic);
    sio_put_word(&words, broker->connection.handler ? "in" : "out");
    if (node->device_id)
        sio_put_word(&words, node->device_id);
    else if (!sio_node_state(node))
        sio_describe_device(&words, !has_session, true);
    else if (!sio_recall_device(&words, node->folder))
        sio_node_fail(node, SIO_STATUS_ERROR, "cannot keep the file `" SIO_DEVICE_FILE "` of --state: %m");
    char *id = sio_broker_format("sio-%s-%016llx", node->name, (unsigned long long)sio_hash_words(&words));
    sio_writer_release(&words);
    return id;
}
