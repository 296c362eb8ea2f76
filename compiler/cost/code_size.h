/* What an operator's code takes of a microcontroller's flash. These are estimates for the planner; a build measures the
 * real size. The model's arena owns its cache. */
#pragma once

#include "compiler/cost/model.h"

typedef struct {
    float bytes;       /* Its own; */
    uint16_t routines; /* and a bit for each group of library routines that it calls, which a node holds once. */
} CodeSize;

/* What every library has, and what its first link adds. */
enum { LIBRARY_FLASH = 2400, OUTLET_ROUTINES = 1 };

CodeSize code_size_of(Model *model, const Operator *op);
double routines_flash(unsigned routines, Arithmetic arithmetic);
