/* Looks through all of a regular file for the cells of one column, when the rows so far leave open how its times are
 * spelt. It is a source's `survey` (time_syntax.h), and leaves the source as it is. */
#pragma once

#include "runtime/format/time_syntax.h"

SIO_API void sio_survey_file(SioSpelling *spelling, void *source);
