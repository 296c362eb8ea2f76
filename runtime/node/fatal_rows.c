#include "runtime/node/fatal_rows.h"

#include "runtime/core/checksum.h"
#include "runtime/core/text.h"
#include "runtime/node/checkpointing.h"
#include "runtime/node/origin.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#define SIO_FATAL_ROWS_FILE "fatal-rows"

enum { SIO_FATAL_ROWS_VERSION = 1 };

static uint64_t sio_fatal_row_hash(SioSlice text)
{
    text = sio_text_trim(text);
    return sio_checksum(SIO_FATAL_ROWS_VERSION, text.start, (size_t)text.length);
}

SIO_API void sio_fatal_rows_load(SioNode *node)
{
    int descriptor = openat(node->folder, SIO_FATAL_ROWS_FILE, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return;
    for (ssize_t size; (size = read(descriptor, sio_writer_reserve(&node->fatal_rows, BUFSIZ), BUFSIZ)) > 0;)
        node->fatal_rows.size += (size_t)size;
    close(descriptor);
}

SIO_API void sio_fatal_rows_note(SioNode *node)
{
    const SioInput *input = node->reading;
    SioSlice text = input && input->row_in_hand ? input->row_in_hand(input).whole : (SioSlice){0};
    if (!text.start || !sio_origin_is_live(input->origin))
        return;
    uint64_t hash = sio_fatal_row_hash(text);
    int descriptor = openat(node->folder, SIO_FATAL_ROWS_FILE, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600);
    if (descriptor >= 0 && write(descriptor, &hash, sizeof hash) == sizeof hash)
        fdatasync(descriptor);
}

SIO_API bool sio_fatal_rows_match(SioNode *node, SioSlice text)
{
    uint64_t hash = sio_fatal_row_hash(text);
    for (SioReader list = sio_reader_of(&node->fatal_rows, 0); list.next < list.end && !sio_get_failed(&list);)
        if (sio_get_fixed(&list, sizeof hash) == hash)
            return node->has_skipped_fatal_row = true;
    return false;
}

SIO_API void sio_fatal_rows_forget(SioNode *node)
{
    unlinkat(node->folder, SIO_FATAL_ROWS_FILE, 0);
    node->fatal_rows.size = 0;
    node->has_skipped_fatal_row = false;
}
