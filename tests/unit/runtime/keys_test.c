#include <math.h>

#include "runtime/keyed/keyed_state.h"
#include "runtime/posix/host.h"
#include "tests/unit/unit.h"

enum { KEYS = 5000, DEADLINES = 7 };

static SioKeys *keys;
static int64_t last_time, last_key, fired, released;

static void start(void *context, void *state)
{
    (void)context;
    *(int64_t *)state = sio_get_key_int(sio_keys_reader(keys, state));
}

static void release(void *context, void *state)
{
    (void)context;
    (void)state;
    released++;
}

static void note(const void *state, int64_t time)
{
    int64_t key = *(const int64_t *)state;
    ck_assert(time > last_time || (time == last_time && key > last_key));
    last_time = time;
    last_key = key;
    fired++;
}

/* Even keys are done at their deadline, and odd ones stay to the end. */
static void on_watermark(void *context, void *state, int64_t time)
{
    (void)context;
    note(state, time);
    sio_keys_review(keys, state, INT64_MAX, INT64_MAX, *(int64_t *)state % 2 == 0);
}

static void on_end(void *context, void *state, bool has_clock, int64_t clock)
{
    (void)context;
    ck_assert(has_clock && clock == 3);
    note(state, INT64_MAX);
}

static void schedule(int64_t key, int64_t deadline)
{
    sio_put_key_int(sio_keys_writer(keys), key);
    void *state = sio_keys_find(keys);
    ck_assert_int_eq(*(int64_t *)state, key);
    sio_keys_review(keys, state, deadline, INT64_MAX, false);
}

START_TEST(deadlines_pass_in_order_of_time_then_key)
{
    keys =
        sio_keys_create(sio_process_instance(), NULL, sizeof(int64_t), false, 0, start, on_watermark, on_end, release);
    for (int64_t round = 0; round < 2; round++) /* The second moves deadlines both ways. */
        for (int64_t i = 0; i < KEYS; i++)
            schedule(i * 7919 % KEYS - KEYS / 2, 1 + (i + round * i / 3) % DEADLINES);
    sio_keys_advance(keys, 3);
    ck_assert_int_eq(last_time, 3);
    sio_keys_end(keys, true, 3);
    ck_assert_int_eq(fired, KEYS + KEYS / 2);
    ck_assert_int_eq(released, KEYS);
    ck_assert(sio_keys_is_empty(keys));
    sio_keys_destroy(keys);
}

static int order_of(SioWriter *a, SioWriter *b)
{
    int order = memcmp(a->start, b->start, a->size < b->size ? a->size : b->size);
    a->size = b->size = 0;
    return order;
}

START_TEST(the_bytes_of_keys_are_in_the_order_of_their_values)
{
    static const double floats[] = {-INFINITY, -1.5, -1e-300, 0, 1e-300, 2, INFINITY, NAN};
    const SioSlice texts[] = {{NULL, "", 0},   {NULL, "\0", 1}, {NULL, "\0\0", 2},
                              {NULL, "\1", 1}, {NULL, "\2", 1}, {NULL, "\xff", 1}};
    SioWriter a = {0}, b = {0};
    for (size_t i = 1; i < SIO_COUNT(floats); i++) {
        sio_put_key_float(&a, floats[i - 1]);
        sio_put_key_float(&b, floats[i]);
        ck_assert(sio_get_key_float(&(SioReader){.next = a.start}) == floats[i - 1]);
        ck_assert_int_lt(order_of(&a, &b), 0);
    }
    for (size_t i = 1; i < SIO_COUNT(texts); i++) {
        sio_put_key_text(&a, texts[i - 1]);
        sio_put_key_text(&b, texts[i]);
        SioSlice back = sio_get_key_text(sio_process_instance(), &(SioReader){.next = b.start});
        ck_assert(back.length == texts[i].length && memcmp(back.start, texts[i].start, (size_t)back.length) == 0);
        sio_slice_release(sio_process_instance(), back);
        ck_assert_int_lt(order_of(&a, &b), 0);
    }
    sio_put_key_float(&a, 0.0);
    sio_put_key_float(&b, -0.0);
    ck_assert_int_eq(order_of(&a, &b), 0);
    sio_writer_release(&a);
    sio_writer_release(&b);
}

void unit_add_tests(TCase *tests)
{
    tcase_add_test(tests, deadlines_pass_in_order_of_time_then_key);
    tcase_add_test(tests, the_bytes_of_keys_are_in_the_order_of_their_values);
}
