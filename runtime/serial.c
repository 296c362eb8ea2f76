#include "runtime/serial.h"

#include "runtime/feature.h"
#include "runtime/report.h"

#include <termios.h>
#include <unistd.h>

SIO_API SIO_COLD void sio_serial_set_up(const SioEndpoint *endpoint, int descriptor)
{
    static const uint16_t speeds[] = {B300,   B1200,   B2400,   B4800,   B9600,   B19200,   B38400,
                                      B57600, B115200, B230400, B460800, B921600, B1000000, B2000000};
    if (!SIO_HAS(DEVICES)) {
        if (!endpoint->is_standard && isatty(descriptor))
            sio_refuse_feature(endpoint->node, SIO_FEATURE_DEVICES);
        return;
    }
    int baud = sio_option_choice(
        endpoint, "baud", "300 1200 2400 4800 9600 19200 38400 57600 115200 230400 460800 921600 1000000 2000000 ");
    int parity = sio_option_choice(endpoint, "parity", "none even odd ");
    int data_bits = sio_option_choice(endpoint, "data_bits", "8 7 ");
    int stop_bits = sio_option_choice(endpoint, "stop_bits", "1 2 ");
    struct termios line;
    if (endpoint->is_standard || tcgetattr(descriptor, &line) != 0 || tcgetpgrp(descriptor) == getpgrp()) {
        if (baud >= 0 || parity >= 0 || data_bits >= 0 || stop_bits >= 0)
            sio_node_fail(endpoint->node, SIO_STATUS_USAGE, "%s is not a serial device", endpoint->label);
        return;
    }
    cfmakeraw(&line);
    line.c_iflag &= ~(tcflag_t)IXOFF;
    line.c_cflag &= ~(tcflag_t)(CSIZE | PARODD | CSTOPB);
    line.c_cflag |= CLOCAL | CREAD | (data_bits > 0 ? CS7 : CS8) | (stop_bits > 0 ? CSTOPB : 0) |
                    (parity > 0 ? PARENB : 0) | (parity > 1 ? PARODD : 0);
    if ((baud >= 0 && cfsetspeed(&line, speeds[baud]) != 0) || tcsetattr(descriptor, TCSANOW, &line) != 0)
        sio_node_fail(endpoint->node, SIO_STATUS_ERROR, "cannot set up %s: %m", endpoint->label);
}
