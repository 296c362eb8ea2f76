/* A librdkafka client, as a consumer and a producer both need it. The library's threads do the networking and the
 * retrying, and wake the loop through an eventfd. All that it has to say comes as events, so none of its threads ever
 * touches the node. This is the start of the connection's component, which the node owns. */
#pragma once

#include "runtime/connectors/broker.h"
#include "runtime/node/dynamic_library.h"
#include "runtime/posix/background_task.h"

#ifndef SIO_LACKS_LIBRARY
#include <librdkafka/rdkafka.h>
#endif
#if RD_KAFKA_VERSION >= 0x01080000
#define SIO_HAS_RDKAFKA
#elif !defined(SIO_LOADS_LIBRARIES)
#error "Kafka needs librdkafka 1.8 or later"
#endif

#ifdef SIO_HAS_RDKAFKA

/* clang-format off */
#define SIO_RDKAFKA(X) \
    X(rd_kafka_conf_new) X(rd_kafka_conf_set) X(rd_kafka_conf_get) X(rd_kafka_conf_destroy) \
    X(rd_kafka_conf_set_log_cb) X(rd_kafka_conf_set_events) X(rd_kafka_new) X(rd_kafka_destroy) X(rd_kafka_err2str) \
    X(rd_kafka_error_destroy) X(rd_kafka_producev) X(rd_kafka_purge) X(rd_kafka_poll_set_consumer) \
    X(rd_kafka_topic_name) X(rd_kafka_queue_new) X(rd_kafka_queue_get_main) X(rd_kafka_queue_get_consumer) \
    X(rd_kafka_queue_io_event_enable) X(rd_kafka_queue_poll) X(rd_kafka_queue_length) X(rd_kafka_queue_destroy) \
    X(rd_kafka_event_type) X(rd_kafka_event_error) X(rd_kafka_event_error_string) X(rd_kafka_event_error_is_fatal) \
    X(rd_kafka_event_message_next) X(rd_kafka_event_message_count) X(rd_kafka_event_topic_partition) \
    X(rd_kafka_event_topic_partition_list) X(rd_kafka_event_destroy) X(rd_kafka_subscribe) X(rd_kafka_assign) \
    X(rd_kafka_incremental_assign) X(rd_kafka_incremental_unassign) X(rd_kafka_rebalance_protocol) \
    X(rd_kafka_commit_queue) X(rd_kafka_committed) X(rd_kafka_offsets_for_times) X(rd_kafka_get_watermark_offsets) \
    X(rd_kafka_metadata) X(rd_kafka_metadata_destroy) X(rd_kafka_topic_partition_destroy) \
    X(rd_kafka_topic_partition_list_new) X(rd_kafka_topic_partition_list_add) X(rd_kafka_topic_partition_list_copy) \
    X(rd_kafka_topic_partition_list_find) X(rd_kafka_topic_partition_list_destroy)
/* clang-format on */

typedef struct {
    SIO_RDKAFKA(SIO_LIBRARY_MEMBER)
} SioRdkafka;

typedef rd_kafka_topic_partition_list_t SioKafkaList;

enum { SIO_KAFKA_TOPIC_SIZE = 250 };

/* A setting of librdkafka's. One without a value is left alone. */
typedef struct {
    const char *name, *value;
} SioKafkaSetting;

typedef struct {
    SioBroker broker;
    rd_kafka_t *client; /* Or NULL. */
    rd_kafka_queue_t *queue;
    SioTask *retirement; /* Of the client before it. */
    bool was_accepted;   /* At least once, so a refusal is an outage rather than a mistake. */
} SioKafka;

/* False after stopping the node. The library's functions can be called from then on. */
SIO_API bool sio_kafka_load(SioNode *node);
SIO_API const SioRdkafka *sio_rdkafka(void);

SIO_API bool sio_kafka_is_topic(const char *topic);

/* The shared defaults, then these, then the user's options. The caller gives the result to sio_kafka_start. */
SIO_API rd_kafka_conf_t *sio_kafka_settings(const SioKafka *kafka, const SioKafkaSetting *defaults, size_t count);
SIO_API void sio_kafka_set(const SioKafka *kafka, rd_kafka_conf_t *settings, const char *name, const char *value);

/* The value of a setting that is a number. */
SIO_API int64_t sio_kafka_number(const rd_kafka_conf_t *settings, const char *name);

/* Makes a client, in place of any that it has. False after stopping the node. */
SIO_API bool sio_kafka_start(SioKafka *kafka, rd_kafka_conf_t *settings);

/* Gives some events to `handle` until it returns false, and has the loop come back if there are more. */
SIO_API void sio_kafka_serve(SioKafka *kafka, bool (*handle)(SioKafka *kafka, rd_kafka_event_t *event));

SIO_API void sio_kafka_is_up(SioKafka *kafka);

/* Stops the node if the cluster has never accepted it, and otherwise warns of an outage. */
SIO_API void sio_kafka_refused(SioKafka *kafka, const char *reason);

/* For an error that means the same to a consumer and a producer. */
SIO_API void sio_kafka_report(SioKafka *kafka, rd_kafka_resp_err_t error, const char *reason);

/* A consumer leaves its group. It does not wait long for a cluster that is down. */
SIO_API void sio_kafka_release(SioKafka *kafka);

#endif
