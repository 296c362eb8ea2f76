/* What `sio run` and the harness on an emulated board say to each other, through two pipes that the board reaches by
 * semihosting. A message is its size in four bytes, its kind in one, and then parts in the wire format. Each command is
 * answered by any results, and then by SIO_BOARD_READY. Nothing here owns memory. */
#ifndef SIO_HARNESS_MESSAGES_H
#define SIO_HARNESS_MESSAGES_H

enum { SIO_BOARD_COMMANDS = 3, SIO_BOARD_ANSWERS = 4 }; /* The emulator's descriptors. */

typedef enum {
    SIO_BOARD_START,   /* Whether the input is a replay, and the device's name. */
    SIO_BOARD_PUSH,    /* The source's place, and the value. */
    SIO_BOARD_END,     /* The source's place. */
    SIO_BOARD_ADVANCE, /* The time. */
    SIO_BOARD_STEP,    /* The time. */
    SIO_BOARD_POLL,
    SIO_BOARD_FINISH, /* It is answered by SIO_BOARD_USAGE once the links have delivered everything. */

    SIO_BOARD_RESULT, /* The sink's place, and the value. */
    SIO_BOARD_LATE,   /* The value's time, and the latest. */
    SIO_BOARD_USAGE,  /* The peak of the heap, the allocations after the start, dropped events and skipped windows. */
    SIO_BOARD_READY,  /* The milliseconds until it wants a SIO_BOARD_POLL. */
} SioBoardMessage;

/* The emulator's exit status. */
enum { SIO_BOARD_OUT_OF_MEMORY = 20, SIO_BOARD_OUT_OF_STACK, SIO_BOARD_FAULT };

#endif
