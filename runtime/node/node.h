/* A node: its inputs and outputs, and the loop that serves them. The node owns all that is declared on it. Strings
 * given to any declaration must outlive the node. A client's main is
 *
 *     SioNode *node = sio_node_create(instance, "edge");
 *     SioSource *source = sio_source_create(node, "wrist", "walk.csv", state);   (source.h, csv.h, jsonl.h)
 *     sio_input_on_end(sio_source_input(source), on_end);
 *     state->sink = sio_sink_create(node, "main", "-");                          (sink.h; link.h for channels)
 *     return sio_node_run(node, argc, argv);
 *
 * All callbacks run on one thread, with a large stack, and get the context that their input was created with. */
#pragma once

#include "runtime/node/component.h"

/* The instance must outlive it. */
SIO_API SioNode *sio_node_create(SioInstance *instance, const char *name);

/* Call it once the node's components have closed. */
SIO_API void sio_node_destroy(SioNode *node);

/* The program's name sets a node apart from those of other programs, at a broker. */
SIO_API void sio_node_set_program(SioNode *node, const char *program);

/* `start` runs once everything is open, before the first event: the place to compute constants and first states.
 * `finish` runs last if `start` did, even after an error: the place to release them. Either may be NULL. */
SIO_API void sio_node_around(SioNode *node, SioCallback *start, SioCallback *finish, void *context);

/* Gives a source, a sink or the end of a link the traits that the compiler knows of it (identity.h). */
SIO_API void sio_describe(void *component, const char *description);

/* A source emits watermarks if it has arrival times. */
SIO_API void sio_input_on_watermark(SioInput *input, SioOnWatermark *on_watermark);

/* For an input with arrival times: the callback gives the next watermark that would cause anything. Without one, any
 * might. */
SIO_API void sio_input_on_next_deadline(SioInput *input, SioNextDeadline *next_deadline);

/* The stream's clock has been set, from one time to another, and so no time has passed between the two. */
SIO_API void sio_input_on_jump(SioInput *input, SioOnJump *on_jump);

/* For a link: its stream has been silent until that time, though rows from before it may yet come. */
SIO_API void sio_input_on_silence(SioInput *input, SioOnWatermark *on_silence);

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

/* The rest is for the implementations of components. */

/* These return `size` zeroed bytes, which start with the component. */
SIO_API void *sio_node_add_component(SioNode *node, size_t size, const SioComponentKind *kind, const char *name,
                                     const char *binding);

SIO_API void *sio_node_add_input(SioNode *node, size_t size, const SioComponentKind *kind, const char *name,
                                 const char *binding, void *context);

SIO_API void sio_component_close_descriptor(SioComponent *component);

/* Records that a component uses an open file. If it is a regular file, returns a component that already did; else
 * NULL. */
SIO_API const SioComponent *sio_component_claim_file(const SioComponent *component, int descriptor);

/* The component that has claimed that file, or NULL. */
struct stat;
SIO_API const SioComponent *sio_node_user_of_file(const SioNode *node, const struct stat *status);

SIO_API void sio_input_watermark(SioInput *input, int64_t time);

#define SIO_WATERMARK_INTERVAL (20 * SIO_MILLISECOND) /* The least between those that only the clock causes. */

/* Emits an arrival time as a watermark, and sets the input's deadline to when the next is wanted. */
SIO_API void sio_input_keep_time(SioInput *input, int64_t time);

SIO_API void sio_input_jump(SioInput *input, int64_t from, int64_t to);

SIO_API void sio_input_end(SioInput *input, bool has_clock, int64_t clock);

/* For input that was lost before it could be read, which the caller reports. The status becomes 4. */
SIO_API void sio_count_loss(SioInput *input, int64_t count);
