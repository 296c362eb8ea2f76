/* The lines of a recording, which keeps what a live source was given and when. Each is a JSON object: a header, and
 * then an entry for each message or event. docs/howto/record.md gives the format. The caller owns an entry, and an
 * entry that has been read owns the text that its slices point to. */
#pragma once

#include "runtime/io/connector.h"

enum { SIO_RECORDING_VERSION = 1 };

/* SIO_EVENT_NAMES has those after the first. */
typedef enum {
    SIO_EVENT_MESSAGE,
    SIO_EVENT_UP,
    SIO_EVENT_DOWN,
    SIO_EVENT_BACKLOG,
    SIO_EVENT_STEP, /* Of the clock. */
    SIO_EVENT_NEW_FILE,
    SIO_EVENT_BROKE_OFF,
    SIO_EVENT_JOINED,
    SIO_EVENT_END,  /* The source ended by itself. */
    SIO_EVENT_STOP, /* It was stopped. */
} SioRecordedEvent;

#define SIO_EVENT_NAMES "up down backlog step new_file broke_off joined end stop "

typedef struct {
    int64_t at;
    SioRecordedEvent event;
    SioMessage message; /* In a header, only the topic, which is that of the messages that have none. */
    int64_t to;         /* Of a step. */
    SioWriter awaited;  /* Of a backlog: its partitions, as in SioInput. */
    bool is_value;      /* The payload is JSON, and stands in the line as it is. */

    int64_t version; /* 0 unless it is the header, which alone has the rest. */
    SioConnectorId connector;
    bool is_live;
    SioWriter options; /* As in SioEndpoint's `strings`. */

    SioSlice owned[3];
} SioRecorded;

/* Appends the line, with its end. */
SIO_API void sio_recorded_write(SioWriter *line, const SioRecorded *entry);

/* Replaces an entry, which must be zeroed at first, with that of a line. The line must outlive it. False if it is bad,
 * and then `problem`, of SIO_RECORDED_PROBLEM_SIZE bytes, says why. */
enum { SIO_RECORDED_PROBLEM_SIZE = 512 };
SIO_API bool sio_recorded_read(SioInstance *instance, SioRecorded *entry, SioSlice line, char *problem);

SIO_API void sio_recorded_release(SioInstance *instance, SioRecorded *entry);

/* Gives a header the connector, the topic and the options of a source, without those that only say how to connect. */
SIO_API void sio_recorded_describe(SioRecorded *header, const SioEndpoint *endpoint);
