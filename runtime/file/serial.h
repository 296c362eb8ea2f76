/* Applies an endpoint's options to a serial line. The caller owns the endpoint and the descriptor. */
#pragma once

#include "runtime/io/endpoint.h"

SIO_API bool sio_has_serial_options(const SioEndpoint *endpoint);

/* A bad one stops the node. */
SIO_API void sio_serial_check_options(const SioEndpoint *endpoint);

/* Makes a terminal device pass bytes as they are, and applies the endpoint's options. Anything else, and the user's
 * own terminal, is left alone; the options are then an error. False, with `errno` set, if the device has gone. */
SIO_API bool sio_serial_set_up(const SioEndpoint *endpoint, int descriptor);

/* For a port that has just been opened. It waits for as long as the next bytes of a row would take. A pseudo-terminal
 * keeps what it is sent while it is closed, so it misses nothing. */
SIO_API bool sio_serial_is_mid_row(int descriptor);
