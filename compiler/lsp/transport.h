/* JSON messages on a descriptor, each after a header that gives its length. An inbox owns its buffer; the caller owns
 * the messages that it takes. */
#pragma once

#include <jansson.h>
#include <stdbool.h>

#include "compiler/base/text.h"

typedef struct {
    int descriptor;
    Text buffer;
    size_t taken; /* How much of the buffer is done with. */
} Inbox;

typedef enum {
    RECEIPT_NONE, /* No whole message has come. */
    RECEIPT_MESSAGE,
    RECEIPT_NOT_JSON,
    RECEIPT_NO_LENGTH, /* So there is no telling where the next message begins. */
} Receipt;

Inbox inbox_open(int descriptor);
void inbox_close(Inbox *inbox); /* And its descriptor. */

/* Reads once, waiting if there is nothing to read. False at the end of the input. */
bool inbox_fill(Inbox *inbox);
Receipt inbox_take(Inbox *inbox, json_t **message);

/* Consumes the message. It says nothing if the reader has gone, since the input then ends too. */
void message_send(int descriptor, json_t *message);

/* A JSON string, with `?` for each byte that is not UTF-8. */
json_t *json_text(const char *text);

/* The string at that key, or "". */
const char *json_text_at(const json_t *object, const char *key);
