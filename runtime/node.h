/* A node: its inputs and outputs, and the loop that serves them. The node owns all that is declared on it. Strings
 * given to any declaration must outlive the node. A client's main is
 *
 *     SioNode *node = sio_node_create("edge");
 *     SioSource *source = sio_source_create(node, "wrist", "walk.csv", state);   (source.h, csv.h, jsonl.h)
 *     sio_input_on_end(sio_source_input(source), on_end);
 *     state->sink = sio_sink_create(node, "main", "-");                          (sink.h; link.h for channels)
 *     return sio_node_run(node, argc, argv);
 *
 * All callbacks run on one thread, with a large stack, and get the context that their input was created with. */
#pragma once

#include "runtime/wire.h"

typedef struct SioNode SioNode;

/* A source, or the receiving end of a channel. */
typedef struct SioInput SioInput;

typedef void SioCallback(void *context);
typedef void SioOnValue(void *context, SioReader *reader, bool is_timed, int64_t time);
typedef void SioOnMark(void *context, int64_t time);
typedef void SioOnJump(void *context, int64_t from, int64_t to);
typedef void SioOnEnd(void *context, bool has_clock, int64_t clock);
typedef int64_t SioCountWaiting(void *context);

SIO_API SioNode *sio_node_create(const char *name);

/* The program's name sets a node apart from those of other programs, at a broker. */
SIO_API void sio_node_set_program(SioNode *node, const char *program);

/* `start` runs once everything is open, before the first event: the place to compute constants and first states.
 * `finish` runs last if `start` did, even after an error: the place to release them. Either may be NULL. */
SIO_API void sio_node_around(SioNode *node, SioCallback *start, SioCallback *finish, void *context);

/* Reads the flags from argv[1] on and the SIO_* variables, runs until every input has ended and all output is
 * delivered, and frees the node. Returns the exit status: 0, 1 (error), 2 (usage) or 4 (input rejected, late or lost).
 */
SIO_API int64_t sio_node_run(SioNode *node, int64_t argc, char **argv);

/* Gives a source, a sink or the end of a link the traits that the compiler knows of it (identity.h). */
SIO_API void sio_describe(void *part, const char *description);

/* A source makes marks if it has arrival times. */
SIO_API void sio_input_on_mark(SioInput *input, SioOnMark *on_mark);

/* The stream's clock has been set, from one time to another, and so no time has passed between the two. */
SIO_API void sio_input_on_jump(SioInput *input, SioOnJump *on_jump);

/* For a link: its stream has been silent until that time, though rows from before it may yet come. */
SIO_API void sio_input_on_silence(SioInput *input, SioOnMark *on_silence);

/* For a source with a streamTimed downstream, on any node. Only then may it have `idle=` and `max_ahead=`. */
SIO_API void sio_input_has_event_times(SioInput *input);

/* Called once, last, unless the node stops on an error. A source has a final clock if it has arrival times. */
SIO_API void sio_input_on_end(SioInput *input, SioOnEnd *on_end);

/* `count` says how many of this input's events wait in merge or join queues. While they are many, the input is not
 * read if it may pause, unless that could lose rows for a merge; otherwise it is read only when no other input is
 * ready. */
SIO_API void sio_input_on_waiting(SioInput *input, SioCountWaiting *count, bool may_pause);

/* For a callback: reports an error, and stops the node with status 1 once the callback returns. Sinks are flushed. */
SIO_API void sio_node_stop(SioNode *node, const char *message);

/* Counts and reports a value that was left out, naming the row being read if there is one. The status becomes 4. */
SIO_API void sio_report_late(SioNode *node, int64_t time, int64_t latest);

/* Warns that this many empty windows were skipped. */
SIO_API void sio_report_gap(SioNode *node, int64_t windows);
