/* A source's part in checkpoints: where it has got to, with any row that is not yet whole, and what it has learnt of
 * its layout and spelling. These are hooks of the source's SioPartKind. */
#pragma once

#include "runtime/part.h"

SIO_API void sio_source_keep(SioPart *part, SioStore *store);

/* Acknowledges, to a broker, what the checkpoint covers. */
SIO_API void sio_source_confirm(SioPart *part);
