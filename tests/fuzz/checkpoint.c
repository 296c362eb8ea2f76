/* Checkpoints with a right checksum and anything else wrong. The first byte chooses a section of a sound one, which
 * the other bytes replace; past the last section, they are XORed over the whole file. */
#include "runtime/csv.h"
#include "runtime/keys.h"
#include "runtime/sink.h"
#include "runtime/spool.h"
#include "runtime/state.h"
#include "tests/fuzz/linked.h"

enum { HEADER_SIZE = 16, SECTION_CHOICES = 10, LARGEST_SOUND = 4096 };

static char folder[] = "/tmp/sio-fuzz-XXXXXX", paths[3][sizeof folder + 32];
enum { CHECKPOINT, INPUT, OUTPUT };
static SioKeys *keys;

static void ignore_key(void *state)
{
    (void)state;
}

static void save_key(void *state, SioWriter *writer)
{
    sio_put_int(writer, *(int64_t *)state);
}

static void load_key(void *state, SioReader *reader)
{
    *(int64_t *)state = sio_get_int(reader);
}

static void save_keys(SioWriter *writer)
{
    sio_keys_save(keys, writer, save_key);
}

static void load_keys(SioReader *reader)
{
    sio_keys_load(keys, reader, load_key);
}

static void take_batch(void *context, SioCsv *csv, size_t rows)
{
    (void)csv;
    sio_put_int(sio_send_value(((Linked *)context)->sender, false, 0), (int64_t)rows);
}

static void run_node(void)
{
    static const char welcome[SIO_REPLY_SIZE] = "sio!";
    int64_t count = 0;
    int other;
    SioNode *node = sio_node_create("fuzzed");
    Linked linked = {.sender_end = socket_with(welcome, sizeof welcome, &other)};
    keys = sio_keys_create(NULL, sizeof(int64_t), 1, ignore_key, NULL, NULL, ignore_key);
    ((SioPart *)sio_state_create(node, 0))->binding = folder;
    link_up(node, &linked);
    sio_spool_create(linked.sender, 1 << 14, true);
    SioCsv *csv = sio_csv_create(sio_source_create(node, "rows", paths[INPUT], &linked), take_batch);
    sio_csv_add_column(csv, "n", SIO_COLUMN_INT, false, true);
    sio_csv_add_column(csv, "t", SIO_COLUMN_TIME, true, true);
    sio_sink_create(node, "main", paths[OUTPUT]);
    sio_operator_create(node, "keys", &count, 0, save_keys, load_keys);
    run_quietly(node);
    sio_keys_destroy(keys);
    close(other);
    close(linked.sender_end);
}

static void write_file(const char *path, const char *bytes, size_t size)
{
    FILE *file = fopen(path, "w");
    if (!file || fwrite(bytes, 1, size, file) != size || fclose(file) != 0)
        abort();
}

static size_t make_sound(char *sound)
{
    static const char *const names[] = {"checkpoint", "in.csv", "out.jsonl"};
    static const char rows[] = "n,t\n1,1700000000\n2,\n";
    if (!mkdtemp(folder))
        abort();
    for (size_t i = 0; i < SIO_COUNT(names); i++)
        snprintf(paths[i], sizeof paths[i], "%s/%s", folder, names[i]);
    write_file(paths[INPUT], rows, strlen(rows));
    run_node();
    FILE *file = fopen(paths[CHECKPOINT], "r");
    if (!file)
        abort();
    size_t size = fread(sound, 1, LARGEST_SOUND, file);
    fclose(file);
    return size;
}

/* Returns whether there was such a section. */
static bool replace_section(SioWriter *file, SioReader sound, int chosen, const uint8_t *data, size_t size)
{
    for (; sound.next < sound.end; chosen--) {
        sio_put_text(file, sio_get_view(&sound));
        sio_put_fixed(file, sio_get_fixed(&sound, 8), 8);
        size_t own = (size_t)sio_get_fixed(&sound, 8);
        sio_put_fixed(file, chosen ? own : size, 8);
        sio_write_literal(file, chosen ? sound.next : (const char *)data, chosen ? own : size);
        sound.next += own;
    }
    return chosen < 0;
}

/* Waiting for the disk would only slow the search. */
int fdatasync(int descriptor) /* NOLINT(readability-inconsistent-declaration-parameter-name) */
{
    return descriptor < 0;
}

int fsync(int descriptor) /* NOLINT(readability-inconsistent-declaration-parameter-name) */
{
    return descriptor < 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static char sound[LARGEST_SOUND];
    static size_t sound_size;
    sound_size = sound_size ? sound_size : make_sound(sound);
    if (size-- == 0)
        return 0;
    SioWriter file = {0};
    sio_write_literal(&file, sound, HEADER_SIZE);
    SioReader sections = {.next = sound + HEADER_SIZE, .end = sound + sound_size};
    if (!replace_section(&file, sections, data[0] % SECTION_CHOICES, data + 1, size))
        for (size_t i = 0; i < size && HEADER_SIZE + i < file.size; i++)
            file.start[HEADER_SIZE + i] = (char)(file.start[HEADER_SIZE + i] ^ data[1 + i]);
    uint64_t checksum = sio_checksum(1, file.start + HEADER_SIZE, file.size - HEADER_SIZE);
    memcpy(file.start + HEADER_SIZE - sizeof checksum, &checksum, sizeof checksum);
    write_file(paths[CHECKPOINT], file.start, file.size);
    sio_writer_release(&file);
    run_node();
    return 0;
}
