/* Checkpoints with a right checksum and anything else wrong. The first byte chooses a section of a sound one, whose
 * state the other bytes replace; past the last section, they are XORed over the whole record. The record is given
 * twice, so that the second is read as changes. The node's program is another, so that states are converted. */
#include "runtime/durable/checkpoint.h"
#include "runtime/durable/state.h"
#include "runtime/endpoint/sink.h"
#include "runtime/format/csv/csv.h"
#include "runtime/keyed/keyed_state.h"
#include "runtime/link/spool.h"
#include "tests/fuzz/linked.h"

#include <fcntl.h>

enum { SECTION_CHOICES = 10 };

#define KEYED(state) "kind=byKey\tschema=i\t\nrole=operator\tname=scan\tdepth=1\tschema=" state "\t"

static char folder[] = "/tmp/sio-fuzz-XXXXXX", paths[3][sizeof folder + 32];
enum { STATE, INPUT, OUTPUT };
static SioKeys *keys;

static void ignore_key(void *context, void *state)
{
    (void)context;
    (void)state;
}

static void save_key(void *context, void *state, SioWriter *writer)
{
    (void)context;
    sio_put_int(writer, *(int64_t *)state);
}

static void load_key(void *context, void *state, SioReader *reader)
{
    (void)context;
    *(int64_t *)state = sio_get_int(reader);
}

static void save_keys(void *context, SioSnapshot *snapshot)
{
    (void)context;
    sio_put_key_int(sio_keys_writer(keys), 7);
    sio_keys_find(keys);
    sio_keys_save_changes(keys, snapshot, save_key);
}

static void load_keys(void *context, SioReader *reader)
{
    (void)context;
    sio_keys_restore(keys, reader, load_key);
}

static void take_batch(void *context, SioCsv *csv, size_t rows)
{
    (void)csv;
    sio_put_int(sio_send_value(((Linked *)context)->sender, false, 0), (int64_t)rows);
}

static void run_node(const char *description)
{
    static const char welcome[SIO_REPLY_SIZE] = "sio!";
    int64_t count = 0;
    int other;
    SioNode *node = sio_node_create(sio_process_instance(), "fuzzed");
    Linked linked = {.sender_end = socket_with(welcome, sizeof welcome, &other)};
    keys = sio_keys_create(sio_process_instance(), NULL, sizeof(int64_t), false, 1, ignore_key, NULL, NULL, ignore_key);
    ((SioComponent *)sio_state_create(node, 0))->binding = paths[STATE];
    link_up(node, &linked);
    sio_spool_create(linked.sender, 1 << 14, true);
    SioCsv *csv = sio_csv_create(sio_source_create(node, "rows", paths[INPUT], &linked), take_batch);
    sio_csv_add_column(csv, "n", SIO_COLUMN_INT, false, true);
    sio_csv_add_column(csv, "t", SIO_COLUMN_TIME, true, true);
    sio_sink_create(node, "main", paths[OUTPUT]);
    sio_operator_create(node, "keys", &count, 0, description, save_keys, load_keys);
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

/* Leaves the file's last record in `last`. */
static void make_sound(SioCheckpoint *sound)
{
    static const char *const names[] = {"?adopt=true", "in.csv", "out.jsonl"};
    static const char rows[] = "n,t\n1,1700000000\n2,\n";
    if (!mkdtemp(folder))
        abort();
    for (size_t i = 0; i < SIO_COUNT(names); i++)
        snprintf(paths[i], sizeof paths[i], "%s/%s", folder, names[i]);
    write_file(paths[INPUT], rows, strlen(rows));
    run_node(KEYED("{\"a\"i\"b\"())"));
    if (sio_checkpoint_read(sound, open(folder, O_RDONLY), SIO_CHECKPOINT) != SIO_FILE_SOUND)
        abort();
}

/* Returns whether there was such a section. */
static bool replace_section(SioWriter *record, SioReader sound, int chosen, const uint8_t *data, size_t size)
{
    for (; sound.next < sound.end; chosen--) {
        sio_put_text(record, sio_get_view(&sound));
        sio_put_fixed(record, sio_get_fixed(&sound, 4), 4);
        size_t own = (size_t)sio_get_fixed(&sound, 8);
        sio_put_fixed(record, chosen ? own : size, 8);
        sio_write_literal(record, chosen ? sound.next : (const char *)data, chosen ? own : size);
        sound.next += own;
    }
    return chosen < 0;
}

static void write_twice(SioWriter *record)
{
    int descriptor = open(folder, O_RDONLY);
    SioRecordFile file = {0};
    SioWriter again = {0};
    sio_write_text(&again, sio_writer_text(record));
    sio_record_file_replace(&file, descriptor, record);
    file.last.size--; /* Or the second would be left out, as no change. */
    sio_record_file_reserve(&file, &again);
    sio_record_file_append(&file, descriptor, &again);
    sio_record_file_release(&file);
    sio_writer_release(&again);
    close(descriptor);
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
    static SioCheckpoint sound;
    if (!sound.count)
        make_sound(&sound);
    if (size-- == 0)
        return 0;
    SioWriter record = {0};
    if (!replace_section(&record, sio_reader_of(&sound.file.last, 0), data[0] % SECTION_CHOICES, data + 1, size))
        for (size_t i = 0; i < size && i < record.size; i++)
            record.start[i] = (char)(record.start[i] ^ data[1 + i]);
    write_twice(&record);
    sio_writer_release(&record);
    run_node(KEYED("{\"a\"i)"));
    return 0;
}
