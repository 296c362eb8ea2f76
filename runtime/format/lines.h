/* The format `lines`, which gives each line as a String. */
#pragma once

#include "runtime/format/source_reader.h"

SIO_API void sio_source_on_line(SioSource *source, SioOnText *on_line);
