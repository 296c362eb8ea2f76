/* The options that a source has whatever its format. They stay in its endpoint, which owns their text. */
#pragma once

#include "runtime/format/source_reader.h"

/* A bad one stops the node. */
SIO_API void sio_source_read_options(SioSource *source);
