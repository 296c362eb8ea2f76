/* The format `raw`, which gives each file or message as Bytes. */
#pragma once

#include "runtime/format/source_reader.h"

SIO_API void sio_source_on_raw(SioSource *source, SioOnText *on_message);
