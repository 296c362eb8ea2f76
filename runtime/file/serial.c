#include "runtime/file/serial.h"

#include "runtime/core/feature.h"
#include "runtime/node/log.h"
#include "runtime/node/missing_feature.h"

#include <errno.h>
#include <poll.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <termios.h>
#include <unistd.h>

enum { SIO_UART_BITS = 160, SIO_USB_LATENCY_MS = 20 }; /* A UART buffers 16 bytes, and an adapter 16 ms. */
enum { SIO_PSEUDO_TERMINALS = 136, SIO_USB_MODEMS = 166, SIO_USB_ADAPTERS = 188 }; /* Linux's major numbers. */

/* clang-format off */
static const struct {
    speed_t code;
    int baud;
} sio_speeds[] = {{B300, 300}, {B1200, 1200}, {B2400, 2400}, {B4800, 4800}, {B9600, 9600}, {B19200, 19200},
                  {B38400, 38400}, {B57600, 57600}, {B115200, 115200}, {B230400, 230400}, {B460800, 460800},
                  {B921600, 921600}, {B1000000, 1000000}, {B2000000, 2000000}};
/* clang-format on */

/* The place of each among its choices, or -1. */
typedef struct {
    int baud, parity, data_bits, stop_bits;
} SioSerialOptions;

static SioSerialOptions sio_serial_options(const SioEndpoint *endpoint)
{
    return (SioSerialOptions){
        sio_option_among(endpoint, "baud",
                         "300 1200 2400 4800 9600 19200 38400 57600 115200 230400 460800 921600 1000000 2000000 "),
        sio_option_choice(endpoint, "parity"), sio_option_choice(endpoint, "data_bits"),
        sio_option_choice(endpoint, "stop_bits")};
}

SIO_API bool sio_has_serial_options(const SioEndpoint *endpoint)
{
    return sio_option(endpoint, "baud") || sio_option(endpoint, "parity") || sio_option(endpoint, "data_bits") ||
           sio_option(endpoint, "stop_bits");
}

SIO_API void sio_serial_check_options(const SioEndpoint *endpoint)
{
    sio_serial_options(endpoint);
}

/* A byte with the wrong parity is read as NUL, which spoils its row rather than changing a digit of it. */
static bool sio_serial_apply(SioSerialOptions options, int descriptor, struct termios *line)
{
    cfmakeraw(line);
    line->c_iflag &= ~(tcflag_t)(IXOFF | IXANY | IGNPAR | INPCK);
    line->c_iflag |= options.parity > 0 ? INPCK : 0;
    line->c_cflag &= ~(tcflag_t)(CSIZE | PARODD | CSTOPB | CRTSCTS);
    line->c_cflag |= CLOCAL | CREAD | (options.data_bits > 0 ? CS7 : CS8) | (options.stop_bits > 0 ? CSTOPB : 0) |
                     (options.parity > 0 ? PARENB : 0) | (options.parity > 1 ? PARODD : 0);
    return (options.baud < 0 || cfsetspeed(line, sio_speeds[options.baud].code) == 0) &&
           tcsetattr(descriptor, TCSANOW, line) == 0;
}

SIO_API bool sio_serial_set_up(const SioEndpoint *endpoint, int descriptor)
{
    struct termios line;
    errno = 0;
    if (endpoint->is_standard || tcgetattr(descriptor, &line) != 0 || tcgetpgrp(descriptor) == getpgrp()) {
        if (errno != EIO && sio_has_serial_options(endpoint))
            sio_node_fail(endpoint->node, SIO_STATUS_USAGE, "%s is not a serial device", endpoint->label);
        return errno != EIO;
    }
    if (!SIO_REQUIRE(endpoint->node, DEVICES) || sio_serial_apply(sio_serial_options(endpoint), descriptor, &line))
        return true;
    if (errno != EIO)
        sio_node_fail(endpoint->node, SIO_STATUS_ERROR, "cannot set up %s: %m", endpoint->label);
    return false;
}

SIO_API bool sio_serial_is_mid_row(int descriptor)
{
    struct termios line;
    struct stat status;
    struct pollfd port = {.fd = descriptor, .events = POLLIN};
    if (tcgetattr(descriptor, &line) != 0 || fstat(descriptor, &status) != 0 ||
        major(status.st_rdev) == SIO_PSEUDO_TERMINALS)
        return false;
    bool is_usb = major(status.st_rdev) == SIO_USB_MODEMS || major(status.st_rdev) == SIO_USB_ADAPTERS;
    int wait = is_usb ? SIO_USB_LATENCY_MS : 1;
    for (size_t index = 0; index < SIO_COUNT(sio_speeds); index++)
        wait += sio_speeds[index].code == cfgetispeed(&line) ? SIO_UART_BITS * 1000 / sio_speeds[index].baud : 0;
    return poll(&port, 1, wait) == 1 && port.revents == POLLIN;
}
