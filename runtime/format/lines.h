/* The formats that are not parsed: `lines`, for a source of Strings, and `raw`, for one of Bytes. */
#pragma once

#include "runtime/format/source_reader.h"

SIO_API void sio_source_on_line(SioSource *source, SioOnText *on_line);
SIO_API void sio_source_on_raw(SioSource *source, SioOnText *on_message);
