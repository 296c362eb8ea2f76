/* Serial devices, as sources and sinks. */
#pragma once

#include "runtime/endpoint.h"

#define SIO_SERIAL_OPTIONS "baud parity data_bits stop_bits "

/* Makes a terminal device pass bytes as they are, and applies the endpoint's options. Anything else, and the user's
 * own terminal, is left alone; the options are then an error. */
SIO_API void sio_serial_set_up(const SioEndpoint *endpoint, int descriptor);
