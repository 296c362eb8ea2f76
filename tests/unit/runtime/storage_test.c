/* The layers under a checkpoint: its checksum, its deltas, its file of records, and the schemas of its values. */
#include "runtime/core/text.h"
#include "runtime/durable/crc32c.h"
#include "runtime/durable/delta.h"
#include "runtime/durable/record_file.h"
#include "runtime/upgrade/schema.h"
#include "tests/unit/unit.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

enum { BASE_SIZE = 100000, RECORDS = 4 };

static uint32_t next_random(uint64_t *seed)
{
    *seed = *seed * UINT64_C(6364136223846793005) + 1;
    return (uint32_t)(*seed >> 33);
}

static void write_random(SioWriter *writer, size_t size, uint64_t *seed, uint32_t alphabet)
{
    while (size-- > 0)
        sio_write_byte(writer, (char)(next_random(seed) % alphabet));
}

START_TEST(the_checksum_is_that_of_rfc_3720)
{
    char bytes[32] = {0};
    ck_assert_uint_eq(sio_crc32c(0, bytes, sizeof bytes), 0x8A9136AA);
    for (size_t index = 0; index < sizeof bytes; index++)
        bytes[index] = (char)index;
    ck_assert_uint_eq(sio_crc32c(0, bytes, sizeof bytes), 0x46DD794E);
    ck_assert_uint_eq(sio_crc32c(sio_crc32c(0, "1234", 4), "56789", 5), 0xE3069283);
}
END_TEST

/* The target is the base with a few runs cut out, and a few put in. */
START_TEST(a_delta_gives_the_target_and_costs_what_changed)
{
    uint64_t seed = (uint64_t)_i;
    uint32_t alphabet = _i % 4 ? 256 : 2, edits = next_random(&seed) % 20;
    SioWriter base = {0}, target = {0}, index = {0}, delta = {0}, result = {0};
    write_random(&base, BASE_SIZE, &seed, alphabet);
    size_t done = 0, added = 0;
    for (uint32_t edit = 0; edit < edits; edit++) {
        size_t kept = next_random(&seed) % (BASE_SIZE / 20 - 100), size = next_random(&seed) % 50;
        sio_write_literal(&target, base.start + done, kept);
        write_random(&target, size, &seed, alphabet);
        done += kept + next_random(&seed) % 100;
        added += size;
    }
    sio_write_literal(&target, base.start + done, base.size - done);
    sio_delta_reserve(&base, &target, &index, &delta);
    const char *room = delta.start;
    sio_delta_encode(&base, &target, &index, &delta);
    ck_assert_ptr_eq(delta.start, room);
    ck_assert(sio_delta_apply(&base, sio_reader_of(&delta, 0), &result));
    ck_assert(sio_text_equal(sio_writer_text(&result), sio_writer_text(&target)));
    if (alphabet == 256)
        ck_assert_uint_le(delta.size, added + 16 * ((size_t)edits + 4));
    SioWriter *all[] = {&base, &target, &index, &delta, &result};
    for (size_t i = 0; i < SIO_COUNT(all); i++)
        sio_writer_release(all[i]);
}
END_TEST

static bool note_record(void *context, SioReader record)
{
    *(int64_t *)context = sio_get_int(&record);
    return true;
}

/* The number in the last record that is read; or -1 if the file is damaged. */
static int64_t last_record(int folder)
{
    SioRecordFile file = {0};
    int64_t last = -1;
    SioFileStatus status = sio_record_file_read(&file, folder, SIO_CHECKPOINT, note_record, &last);
    sio_record_file_release(&file);
    return status == SIO_FILE_SOUND ? last : -1;
}

static void put_record(SioRecordFile *file, int folder, int64_t number)
{
    SioWriter record = {0};
    sio_put_int(&record, number);
    sio_put_text(&record, sio_text_of("what stays the same from one record to the next"));
    sio_record_file_reserve(file, &record);
    ck_assert((number ? sio_record_file_append : sio_record_file_replace)(file, folder, &record));
    sio_writer_release(&record);
}

START_TEST(half_a_record_is_passed_over_unless_it_had_been_synced)
{
    char path[] = "/tmp/sio-records-XXXXXX", header[24], byte;
    int folder = open(mkdtemp(path), O_RDONLY | O_DIRECTORY);
    SioRecordFile file = {0};
    for (int64_t number = 0; number < RECORDS; number++)
        put_record(&file, folder, number);
    int descriptor = openat(folder, SIO_CHECKPOINT, O_RDWR);
    off_t synced = (off_t)file.size;
    ck_assert(pread(descriptor, header, sizeof header, 0) == sizeof header);
    put_record(&file, folder, RECORDS);
    for (off_t offset = 0; offset < (off_t)file.size; offset++) {
        ck_assert(pread(descriptor, &byte, 1, offset) == 1 && pwrite(descriptor, &(char){byte ^ 4}, 1, offset) == 1);
        ck_assert_int_eq(last_record(folder), offset >= 12 && offset < 24 ? RECORDS : -1);
        ck_assert(pwrite(descriptor, &byte, 1, offset) == 1);
    }
    ck_assert(pwrite(descriptor, header, sizeof header, 0) == sizeof header);
    for (off_t size = (off_t)file.size - 1; size >= 0; size--) {
        ck_assert_int_eq(ftruncate(descriptor, size), 0);
        ck_assert_int_eq(last_record(folder), size >= synced ? RECORDS - 1 : -1);
    }
    sio_record_file_release(&file);
    ck_assert(unlinkat(folder, SIO_CHECKPOINT, 0) == 0 && rmdir(path) == 0);
}
END_TEST

#define BYTES(text)                                                                                                    \
    {                                                                                                                  \
        text, sizeof(text) - 1                                                                                         \
    }

static const struct {
    const char *from, *to;
    struct {
        const char *start;
        size_t size;
    } old, new; /* `new` has no start if the schemas do not fit. */
} conversions[] = {
    {"{\"a\"i\"c\"s)", "{\"a\"i\"b\"?f)\"c\"s\"d\"?i))", BYTES("\2\1x"), BYTES("\2\0\1x\0")},
    {"[{\"a\"i\"b\"[s)\"c\"i))", "[{\"c\"i))", BYTES("\2\2\1\1x\4\6\0\10"), BYTES("\2\4\10")},
    {"(ii)", "(?i)i)", BYTES("\2\4"), BYTES("\1\2\4")},
    {"|\"A\"()\"B\"(i))", "|\"B\"(i)\"C\"()\"A\"())", BYTES("\1\6"), BYTES("\0\6")},
    {"&\"B\"(i))", "|\"A\"()\"B\"(i))", BYTES("\6"), BYTES("\1\6")},
    {"~{\"a\"i))", "~{\"a\"i\"b\"?i)))", BYTES("\1\2"), BYTES("\2\2\0")},
    {"|\"N\"()\"C\"({\"a\"i)^0;))", "|\"N\"()\"C\"({\"a\"i\"b\"?i))^0;))", BYTES("\1\2\1\4\0"),
     BYTES("\1\2\0\1\4\0\0")},
    {"{\"a\"i)", "{\"a\"i\"b\"i)", BYTES(""), {0}},
    {"{\"a\"i)", "{\"a\"f)", BYTES(""), {0}},
    {"?i)", "i", BYTES(""), {0}},
    {"(ii)", "(iii)", BYTES(""), {0}},
    {"|\"A\"()\"B\"())", "&\"A\"())", BYTES(""), {0}},
    {"(^0;)", "((^0;))", BYTES(""), {0}},
    {"(^7;)", "(i", BYTES(""), {0}},
};

START_TEST(values_are_converted_by_name_or_do_not_fit)
{
    ck_assert(sio_schema_fits(conversions[_i].from, conversions[_i].to) == (conversions[_i].new.start != NULL));
    if (!conversions[_i].new.start)
        return;
    SioSchema *from = sio_schema_parse(conversions[_i].from), *to = sio_schema_parse(conversions[_i].to);
    SioReader reader = {.next = conversions[_i].old.start, .end = conversions[_i].old.start + conversions[_i].old.size};
    SioWriter writer = {0};
    sio_schema_convert(from, to, &reader, &writer);
    ck_assert(!sio_get_failed(&reader) && reader.next == reader.end);
    ck_assert_uint_eq(writer.size, conversions[_i].new.size);
    ck_assert_mem_eq(writer.start, conversions[_i].new.start, writer.size);
    sio_writer_release(&writer);
    free(from);
    free(to);
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_test(tests, the_checksum_is_that_of_rfc_3720);
    tcase_add_loop_test(tests, a_delta_gives_the_target_and_costs_what_changed, 0, UNIT_SEEDS(40));
    tcase_add_test(tests, half_a_record_is_passed_over_unless_it_had_been_synced);
    tcase_add_loop_test(tests, values_are_converted_by_name_or_do_not_fit, 0, SIO_COUNT(conversions));
}
