/* The exit statuses of `sio` and of its nodes. The manual lists them, so their values must not change. */
#pragma once

typedef enum { STATUS_DONE, STATUS_ERROR, STATUS_USAGE, STATUS_NO_PLAN, STATUS_REJECTED } Status;
