/* Runs a library on an emulated board for `sio run`, through the functions of its header alone. It follows the library's
 * own text, and source.c adds the functions that depend on the program. Links go out by the board's UART.
 *
 * The stack lies at the bottom of RAM, so that overflowing it faults. A bounded node gets just the memory that its header
 * asks for, and the harness keeps its own values in the rest; any other node shares all of it. */
#include <semihost.h>

extern char __ram[], __stack[], __heap_start[], __ram_end[];

static SIO_NODE_TYPE(Node) *sio_board_node;
static int sio_board_commands, sio_board_answers;
static SioRegion sio_board_region;
static bool sio_board_is_in_node;
static char sio_board_command_bytes[256], sio_board_answer_bytes[256], sio_board_instance[64];
static SioWriter sio_board_answer;

static void sio_board_push(int64_t source, SioReader *reader);
static void sio_board_end(int64_t source);
static void sio_board_fill(SIO_NODE_TYPE(Options) *options, const char *instance, bool is_replay);

/* Stopping */

__attribute__((used)) static void sio_board_has_faulted(const char *stack)
{
    sys_semihost_exit_extended(stack < __ram + 64 ? SIO_BOARD_OUT_OF_STACK : SIO_BOARD_FAULT);
}

__attribute__((naked)) void arm_hardfault_isr(void)
{
    __asm__("mov r0, sp\n ldr r1, =__stack\n mov sp, r1\n bl sio_board_has_faulted\n .ltorg");
}

static void sio_board_fail(void *context, const char *message)
{
    sys_semihost_exit_extended(SIO_BOARD_OUT_OF_MEMORY);
}

static void *sio_board_resize(void *context, void *memory, size_t size, size_t wanted)
{
    SioRegion *own = &sio_board_node->library.region;
    bool is_the_nodes = sio_region_holds(own, memory) || (!sio_region_holds(&sio_board_region, memory) && sio_board_is_in_node);
    return sio_region_resize(is_the_nodes || !SIO_NODE_MACRO(IS_BOUNDED) ? own : &sio_board_region, memory, size, wanted);
}

static __attribute__((unused)) void *sio_board_program(void)
{
    return sio_board_node->library.instance->state;
}

/* Messages */

static void sio_board_read(void *bytes, size_t size)
{
    while (size > 0) {
        size_t got = size - sys_semihost_read(sio_board_commands, bytes, size);
        if (got == 0 || got > size)
            sys_semihost_exit_extended(0);
        bytes = (char *)bytes + got;
        size -= got;
    }
}

static SioWriter *sio_board_begin(SioBoardMessage kind)
{
    sio_board_answer = (SioWriter){sio_board_answer_bytes, sizeof(uint32_t), sizeof sio_board_answer_bytes, sio_board_node->library.instance};
    sio_put_count(&sio_board_answer, kind);
    return &sio_board_answer;
}

static void sio_board_tell(void)
{
    memcpy(sio_board_answer.start, &(uint32_t){sio_board_answer.size - sizeof(uint32_t)}, sizeof(uint32_t));
    for (size_t left = sio_board_answer.size; left > 0;)
        left = sys_semihost_write(sio_board_answers, sio_board_answer.start + sio_board_answer.size - left, left);
    sio_writer_release(&sio_board_answer);
}

static __attribute__((unused)) SioWriter *sio_board_begin_result(int64_t sink)
{
    sio_board_is_in_node = false;
    sio_put_count(sio_board_begin(SIO_BOARD_RESULT), sink);
    return &sio_board_answer;
}

static __attribute__((unused)) void sio_board_end_result(void)
{
    sio_board_tell();
    sio_board_is_in_node = true;
}

static void sio_board_on_late(void *context, int64_t time, int64_t latest)
{
    sio_put_int(sio_board_begin(SIO_BOARD_LATE), time);
    sio_put_int(&sio_board_answer, latest);
    sio_board_tell();
}

/* The link */

#ifdef SIO_NODE_RECEIVE
#if __ARM_ARCH == 6 /* The nRF51 of a micro:bit. */
#define SIO_BOARD_UART(offset) (*(volatile uint32_t *)(0x40002000 + (offset)))
#define SIO_BOARD_OPEN_UART() (SIO_BOARD_UART(0x500) = 4, SIO_BOARD_UART(0) = 1, SIO_BOARD_UART(8) = 1)
#define SIO_BOARD_PUT(byte) for (SIO_BOARD_UART(0x11C) = 0, SIO_BOARD_UART(0x51C) = (byte); !SIO_BOARD_UART(0x11C);)
#define SIO_BOARD_HAS_BYTE() SIO_BOARD_UART(0x108)
#define SIO_BOARD_GET() (SIO_BOARD_UART(0x108) = 0, SIO_BOARD_UART(0x518))
#else /* The CMSDK UART of an MPS2. */
#define SIO_BOARD_UART(offset) (*(volatile uint32_t *)(0x40004000 + (offset)))
#define SIO_BOARD_OPEN_UART() (SIO_BOARD_UART(0x10) = 16, SIO_BOARD_UART(8) = 3)
#define SIO_BOARD_PUT(byte) for (SIO_BOARD_UART(0) = (byte); SIO_BOARD_UART(4) & 1;)
#define SIO_BOARD_HAS_BYTE() (SIO_BOARD_UART(4) & 2)
#define SIO_BOARD_GET() SIO_BOARD_UART(0)
#endif

enum { SIO_BOARD_PATIENCE = 3 }; /* The milliseconds for which it listens after the line was last busy. */

static uint32_t sio_board_busy_at;

static uint32_t sio_board_milliseconds(void)
{
    return (uint32_t)(sys_semihost_elapsed() / 1000000);
}

static void sio_board_send(void *context, const uint8_t *bytes, size_t size)
{
    for (size_t index = 0; index < size; index++)
        SIO_BOARD_PUT(bytes[index]) {
        }
    sio_board_busy_at = sio_board_milliseconds();
}

static uint32_t sio_board_poll(void)
{
    for (;;) {
        for (; SIO_BOARD_HAS_BYTE(); sio_board_busy_at = sio_board_milliseconds())
            SIO_NODE_RECEIVE(sio_board_node, &(uint8_t){(uint8_t)SIO_BOARD_GET()}, 1);
        uint32_t wait = SIO_NODE(poll)(sio_board_node, sio_board_milliseconds());
        if (sio_board_milliseconds() - sio_board_busy_at > SIO_BOARD_PATIENCE)
            return wait;
    }
}
#else
#define SIO_BOARD_OPEN_UART() ((void)0)

static uint32_t sio_board_poll(void)
{
    return UINT32_MAX;
}
#endif

/* Commands */

/* Whether the call must be made again. */
static bool sio_board_is_held_up(SIO_NODE_TYPE(Status) status)
{
    if (status == SIO_NODE_MACRO(FULL))
        sio_board_poll();
    else if (status > SIO_NODE_MACRO(LATE))
        sys_semihost_exit_extended(status == SIO_NODE_MACRO(OUT_OF_MEMORY) ? SIO_BOARD_OUT_OF_MEMORY : SIO_BOARD_FAULT);
    sio_board_is_in_node = status == SIO_NODE_MACRO(FULL);
    return sio_board_is_in_node;
}

#define SIO_BOARD_RETRY(call)                                                                                              \
    for (sio_board_is_in_node = true; sio_board_is_held_up(call);)                                                             \
    (void)0

static void sio_board_start(SioReader *reader)
{
    SIO_NODE_TYPE(Options) options = {.report_late = sio_board_on_late};
    bool is_replay = sio_get_varint(reader);
    SioSlice instance = sio_get_view(reader);
    memcpy(sio_board_instance, instance.start, (size_t)instance.length % sizeof sio_board_instance);
    sio_board_fill(&options, sio_board_instance, is_replay);
    size_t all = (size_t)(__ram_end - __heap_start);
    size_t size = SIO_NODE_MACRO(IS_BOUNDED) && SIO_NODE_MACRO(MEMORY) < all ? SIO_NODE_MACRO(MEMORY) : all;
    sio_board_is_held_up(SIO_NODE(create)(&sio_board_node, __heap_start, size, &options));
    sio_region_start(&sio_board_region, __heap_start + size, all - size);
    sio_board_node->library.instance->host.resize = sio_board_resize;
    sio_board_node->library.instance->host.fail = sio_board_fail;
}

static void sio_board_finish(void)
{
    sio_board_is_in_node = true;
    while (SIO_NODE(report)(sio_board_node).waiting > 0)
        sio_board_poll();
    sio_board_is_in_node = false;
    SIO_NODE_TYPE(Report) report = SIO_NODE(report)(sio_board_node);
    const uint64_t numbers[] = {report.heap_peak, report.allocations, report.dropped, report.skipped_windows};
    sio_board_begin(SIO_BOARD_USAGE);
    for (size_t index = 0; index < SIO_COUNT(numbers); index++)
        sio_put_count(&sio_board_answer, (int64_t)numbers[index]);
    sio_board_tell();
}

/* Gives the milliseconds until the links want to be polled. */
static uint32_t sio_board_obey(SioReader *reader)
{
    SioBoardMessage kind = (SioBoardMessage)sio_get_varint(reader);
    int64_t number = kind >= SIO_BOARD_PUSH && kind <= SIO_BOARD_STEP ? sio_get_int(reader) : 0;
    if (kind == SIO_BOARD_POLL)
        return sio_board_poll();
    if (kind == SIO_BOARD_START)
        sio_board_start(reader);
    else if (kind == SIO_BOARD_PUSH)
        sio_board_push(number, reader);
    else if (kind == SIO_BOARD_END)
        sio_board_end(number);
    else if (kind == SIO_BOARD_FINISH)
        sio_board_finish();
    else
        SIO_BOARD_RETRY((kind == SIO_BOARD_STEP ? SIO_NODE(set_clock) : SIO_NODE(advance))(sio_board_node, number));
    return 0;
}

_Static_assert(SIO_BOARD_COMMANDS == 3 && SIO_BOARD_ANSWERS == 4, "main() opens these by name");

int main(void)
{
    SIO_BOARD_OPEN_UART();
    sio_board_commands = sys_semihost_open("/dev/fd/3", SH_OPEN_R_B);
    sio_board_answers = sys_semihost_open("/dev/fd/4", SH_OPEN_W_B);
    for (;;) {
        uint32_t size;
        sio_board_read(&size, sizeof size);
        char *bytes = size <= sizeof sio_board_command_bytes ? sio_board_command_bytes : sio_allocate(sio_board_node->library.instance, size);
        sio_board_read(bytes, size);
        uint32_t wait = sio_board_obey(&(SioReader){.next = bytes, .end = bytes + size});
        sio_free(sio_board_node->library.instance, bytes, size);
        sio_put_count(sio_board_begin(SIO_BOARD_READY), wait);
        sio_board_tell();
    }
}

