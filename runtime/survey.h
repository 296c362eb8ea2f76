/* Looks through all of a regular file for the cells of one column, when the rows so far leave open how its times are
 * spelt. It is a source's `survey` (spelling.h), and leaves the source as it is. */
#pragma once

#include "runtime/spelling.h"

SIO_API void sio_survey_file(SioSpelling *spelling, void *source);
