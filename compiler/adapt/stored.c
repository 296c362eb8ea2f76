#include "compiler/adapt/stored.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "runtime/node/checkpointing.h"

const char *stored_read(Arena *arena, const char *folder, const char *name, SioCheckpoint *checkpoint)
{
    const char *path = arena_format(arena, "%s/%s", folder, name);
    SioFileStatus status = sio_checkpoint_read(checkpoint, AT_FDCWD, path);
    if (status == SIO_FILE_MISSING || status == SIO_FILE_UNREADABLE)
        return arena_format(arena, "cannot read %s: %s", path, strerror(errno));
    return status == SIO_FILE_SOUND ? NULL : arena_format(arena, "%s %s", path, sio_checkpoint_problem(status));
}

/* Its keys have been put together, so they are no longer a list of changes. */
void stored_put(SioWriter *record, SioSlice description, const SioSection *section, uint64_t flags)
{
    size_t start = sio_section_begin(record, description);
    sio_write_text(record, sio_writer_text(&section->state));
    sio_section_end(record, start, section->version, (section->flags & ~(uint64_t)SIO_SECTION_HAS_KEYS) | flags);
}

bool stored_write(const char *folder, SioWriter *record)
{
    int descriptor = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (descriptor < 0)
        return false;
    SioRecordFile file = {0};
    bool is_written = sio_record_file_replace(&file, descriptor, record);
    sio_record_file_release(&file);
    close(descriptor);
    return is_written;
}
