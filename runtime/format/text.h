/* The format `text`, which gives each file or message as one String, even an empty message. */
#pragma once

#include "runtime/format/source_reader.h"

SIO_API void sio_source_on_whole_text(SioSource *source, SioOnText *on_text);
