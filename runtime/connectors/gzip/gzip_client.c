#include "runtime/connectors/gzip/gzip_client.h"

#include "runtime/io/compression.h"
#include "runtime/io/connector_registry.h"
#include "runtime/node/dynamic_library.h"
#include "runtime/posix/host.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#ifndef SIO_LACKS_LIBRARY
#include <zlib.h>

/* clang-format off */
#define SIO_ZLIB(X) \
    X(gzdopen) X(gzbuffer) X(gzread) X(gzerror) X(gzclose) X(crc32) X(deflateInit2_) X(deflateSetDictionary) \
    X(deflateBound) X(deflate) X(deflateEnd)
/* clang-format on */

static struct {
    SIO_ZLIB(SIO_LIBRARY_MEMBER)
} sio_zlib = {SIO_ZLIB(SIO_LIBRARY_ADDRESS)};

enum { SIO_GZIP_BUFFER = 64 * 1024, SIO_GZIP_HISTORY = 2048, SIO_GZIP_MEMORY_LEVEL = 8, SIO_GZIP_FLUSH_ROOM = 64 };

static bool sio_gzip_load(SioNode *node)
{
    return sio_zlib.deflateEnd || sio_library_load(node, "libz.so.1", "zlib1g", SIO_ZLIB(SIO_LIBRARY_NAME), &sio_zlib);
}

static void *sio_gzip_open(SioNode *node, int descriptor)
{
    if (!sio_gzip_load(node))
        return NULL;
    gzFile file =
        lseek(descriptor, 0, SEEK_SET) == 0 ? sio_zlib.gzdopen(fcntl(descriptor, F_DUPFD_CLOEXEC, 0), "r") : NULL;
    if (file)
        sio_zlib.gzbuffer(file, SIO_GZIP_BUFFER);
    else
        sio_node_fail(node, SIO_STATUS_ERROR, "cannot open a compressed file: %m");
    return file;
}

static ssize_t sio_gzip_read(void *file, char *bytes, size_t size, const char **problem)
{
    int count = sio_zlib.gzread(file, bytes, (unsigned)size), code = Z_OK;
    if (count <= 0)
        sio_zlib.gzerror(file, &code);
    if (code == Z_OK)
        return count;
    *problem = code == Z_ERRNO       ? strerror(errno)
               : code == Z_BUF_ERROR ? "the compressed data is cut short"
                                     : "the compressed data is damaged";
    return -1;
}

static void sio_gzip_close(void *file)
{
    sio_zlib.gzclose(file);
}

static void sio_gzip_remember(SioGzipMember *member, SioSlice text)
{
    int64_t skipped = text.length > SIO_GZIP_HISTORY ? text.length - SIO_GZIP_HISTORY : 0;
    member->checksum = (uint32_t)sio_zlib.crc32(member->checksum, (const Bytef *)text.start, (uInt)text.length);
    member->size += (uint32_t)text.length;
    sio_write_literal(&member->history, text.start + skipped, (size_t)(text.length - skipped));
    if (member->history.size > SIO_GZIP_HISTORY)
        sio_writer_drop_front(&member->history, member->history.size - SIO_GZIP_HISTORY);
}

/* The blocks end on a whole byte, so the member needs no compressor of its own between additions. */
static bool sio_gzip_compress(SioNode *node, SioGzipMember *member, SioSlice text, SioWriter *compressed)
{
    static const char start[] = {0x1F, (char)0x8B, Z_DEFLATED, 0, 0, 0, 0, 0, 0, 3}, last_block[] = {3, 0};
    z_stream stream = {.next_in = (Bytef *)text.start, .avail_in = (uInt)text.length};
    if (!sio_gzip_load(node))
        return false;
    if (sio_zlib.deflateInit2_(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, -MAX_WBITS, SIO_GZIP_MEMORY_LEVEL,
                               Z_DEFAULT_STRATEGY, ZLIB_VERSION, sizeof stream) != Z_OK)
        sio_out_of_memory();
    if (member->history.size > 0)
        sio_zlib.deflateSetDictionary(&stream, (const Bytef *)member->history.start, (uInt)member->history.size);
    else
        sio_write_literal(compressed, start, sizeof start);
    stream.avail_out = (uInt)sio_zlib.deflateBound(&stream, (uLong)text.length) + SIO_GZIP_FLUSH_ROOM;
    stream.next_out = (Bytef *)sio_writer_reserve(compressed, stream.avail_out);
    sio_zlib.deflate(&stream, Z_SYNC_FLUSH);
    sio_writer_commit(compressed, (const char *)stream.next_out);
    sio_zlib.deflateEnd(&stream);
    if (text.length > 0)
        sio_gzip_remember(member, text);
    sio_write_literal(compressed, last_block, sizeof last_block);
    sio_put_fixed(compressed, member->checksum, sizeof member->checksum);
    sio_put_fixed(compressed, member->size, sizeof member->size);
    return true;
}
#endif

/* Without the library, a .gz file is refused as if the node lacked this module. */
SIO_API void sio_add_gzip(SioNode *node)
{
#ifdef SIO_LACKS_LIBRARY
    (void)node;
#else
    static const SioConnector connector = {.id = SIO_CONNECTOR_gzip};
    SioGzip *gzip = sio_connector_add(node, &connector, sizeof *gzip, NULL);
    *gzip = (SioGzip){gzip->registration, sio_gzip_open, sio_gzip_read, sio_gzip_close, sio_gzip_compress};
#endif
}
