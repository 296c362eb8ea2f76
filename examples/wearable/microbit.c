/* The watch's firmware, for a micro:bit as qemu emulates it. A real one would read its accelerometer, where this reads
 * walk.csv from the machine that runs the emulator. README.md says how to build and start it. */
#include <semihost.h>

#include "watch.h"

#define UART(offset) (((volatile uint32_t *)0x40002000)[(offset) / 4])
#define TIMER(offset) (((volatile uint32_t *)0x40008000)[(offset) / 4])

enum { UART_START_RX = 0, UART_START_TX = 8, UART_HAS_BYTE = 0x108, UART_HAS_SENT = 0x11C };
enum { UART_ENABLE = 0x500, UART_RX = 0x518, UART_TX = 0x51C };
enum { TIMER_START = 0, TIMER_CAPTURE = 0x40, TIMER_WIDTH = 0x508, TIMER_PRESCALER = 0x510, TIMER_COUNT = 0x540 };

static const int64_t sample_period = 20000000; /* In nanoseconds. */

static char memory[WATCH_MEMORY];
static WatchNode *watch;

/* The timer counts 31,250 times a second, which is near enough to 32 for each millisecond. */
static uint32_t milliseconds(void)
{
    TIMER(TIMER_CAPTURE) = 1;
    return TIMER(TIMER_COUNT) / 32;
}

static void send(void *context, const uint8_t *bytes, size_t size)
{
    (void)context;
    for (size_t index = 0; index < size; index++) {
        UART(UART_HAS_SENT) = 0;
        UART(UART_TX) = bytes[index];
        while (!UART(UART_HAS_SENT)) {
        }
    }
}

static void serve_link(void)
{
    while (UART(UART_HAS_BYTE)) {
        UART(UART_HAS_BYTE) = 0;
        uint8_t byte = (uint8_t)UART(UART_RX);
        watch_receive_from_phone(watch, &byte, 1);
    }
    watch_poll(watch, milliseconds());
}

/* The number in the next cell of the file. False at its end. */
static bool read_cell(int file, int64_t *number)
{
    int32_t sign = 1, size = 0;
    char next;
    while (sys_semihost_read(file, &next, 1) == 0) {
        *number = (int64_t)sign * size;
        if (next == ',' || next == '\n')
            return true;
        sign = next == '-' ? -1 : sign;
        size = next >= '0' && next <= '9' ? size % 100000 * 10 + (next - '0') : size;
    }
    return false;
}

/* It is dated by counting, so the file's own time is passed over. */
static bool read_sample(int file, WatchSample *sample)
{
    int64_t time;
    return read_cell(file, &time) && read_cell(file, &sample->x) && read_cell(file, &sample->y) &&
           read_cell(file, &sample->z) && read_cell(file, &sample->vibe);
}

int main(void)
{
    UART(UART_ENABLE) = 4;
    UART(UART_START_RX) = UART(UART_START_TX) = 1;
    TIMER(TIMER_WIDTH) = 3;
    TIMER(TIMER_PRESCALER) = 9;
    TIMER(TIMER_START) = 1;

    WatchOptions options = {.send_to_phone = send};
    WatchSample sample = {0};
    int file = sys_semihost_open("walk.csv", SH_OPEN_R);
    if (watch_create(&watch, memory, sizeof memory, &options) != WATCH_OK || !read_sample(file, &sample))
        sys_semihost_exit_extended(1);
    for (; read_sample(file, &sample); sample.ts += sample_period) {
        while (watch_push_wrist(watch, &sample) == WATCH_FULL)
            serve_link();
        serve_link();
    }
    while (watch_end_wrist(watch) == WATCH_FULL || watch_report(watch).waiting > 0)
        serve_link();
    sys_semihost_exit_extended(0);
}
