/* Rows on which the program ran out of stack or memory. A live source would give such a row again after the restart, so
 * a node with --state notes it in the file `fatal-rows` as it dies, and rejects it the next time. The file holds a hash
 * of each, in 8 bytes. The node owns the list. */
#pragma once

#include "runtime/node/node.h"

#define SIO_ROW_WAS_FATAL "the program ran out of stack or memory on this row, before the node was restarted"

SIO_API void sio_fatal_rows_load(SioNode *node);

/* Notes the current row, if it is of a live input. It needs no memory. */
SIO_API void sio_fatal_rows_note(SioNode *node);

/* Whether the row was noted. If so, the caller must skip it. */
SIO_API bool sio_fatal_rows_match(SioNode *node, SioSlice text);

/* Clears the list once a checkpoint is past its rows. A row may have been current at the crash only by chance, so equal
 * rows are not rejected for ever. */
SIO_API void sio_fatal_rows_forget(SioNode *node);
