#include "runtime/serial.h"

#include "runtime/feature.h"
#include "runtime/report.h"

#include <errno.h>
#include <termios.h>
#include <unistd.h>

/* The place of each among its choices, or -1. */
typedef struct {
    int baud, parity, data_bits, stop_bits;
} SioSerialOptions;

static SIO_COLD SioSerialOptions sio_serial_options(const SioEndpoint *endpoint)
{
    return (SioSerialOptions){
        sio_option_choice(endpoint, "baud",
                          "300 1200 2400 4800 9600 19200 38400 57600 115200 230400 460800 921600 1000000 2000000 "),
        sio_option_choice(endpoint, "parity", "none even odd "), sio_option_choice(endpoint, "data_bits", "8 7 "),
        sio_option_choice(endpoint, "stop_bits", "1 2 ")};
}

SIO_API SIO_COLD bool sio_has_serial_options(const SioEndpoint *endpoint)
{
    return sio_option(endpoint, "baud") || sio_option(endpoint, "parity") || sio_option(endpoint, "data_bits") ||
           sio_option(endpoint, "stop_bits");
}

SIO_API void sio_serial_check_options(const SioEndpoint *endpoint)
{
    sio_serial_options(endpoint);
}

/* A byte with the wrong parity is read as NUL, which spoils its row rather than changing a digit of it. */
static SIO_COLD bool sio_serial_apply(SioSerialOptions options, int descriptor, struct termios *line)
{
    static const speed_t speeds[] = {B300,   B1200,   B2400,   B4800,   B9600,   B19200,   B38400,
                                     B57600, B115200, B230400, B460800, B921600, B1000000, B2000000};
    cfmakeraw(line);
    line->c_iflag &= ~(tcflag_t)(IXOFF | IXANY | IGNPAR | INPCK);
    line->c_iflag |= options.parity > 0 ? INPCK : 0;
    line->c_cflag &= ~(tcflag_t)(CSIZE | PARODD | CSTOPB | CRTSCTS);
    line->c_cflag |= CLOCAL | CREAD | (options.data_bits > 0 ? CS7 : CS8) | (options.stop_bits > 0 ? CSTOPB : 0) |
                     (options.parity > 0 ? PARENB : 0) | (options.parity > 1 ? PARODD : 0);
    return (options.baud < 0 || cfsetspeed(line, speeds[options.baud]) == 0) &&
           tcsetattr(descriptor, TCSANOW, line) == 0;
}

SIO_API SIO_COLD bool sio_serial_set_up(const SioEndpoint *endpoint, int descriptor)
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
