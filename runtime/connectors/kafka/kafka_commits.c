#include "runtime/connectors/kafka/kafka_commits.h"

#include "runtime/core/text.h"
#include "runtime/node/pending_output.h"

#include <errno.h>
#include <signal.h>
#include <unistd.h>

#ifdef SIO_HAS_RDKAFKA

enum { SIO_COMMIT_PATIENCE_MS = 3000 };

#define SIO_COMMIT_INTERVAL (200 * SIO_MILLISECOND)

/* A member that has all the partitions signs its commits with its client id and its process id. */
static void sio_commits_add(const SioCommits *commits, SioKafkaList *list, const SioKafkaPartition *partition)
{
    rd_kafka_topic_partition_t *commit =
        sio_rdkafka()->rd_kafka_topic_partition_list_add(list, partition->topic, partition->index);
    commit->offset = partition->next;
    if (commits->partitions->is_shared)
        return;
    commit->metadata = sio_broker_format("%s %d", commits->kafka->broker.client_id, (int)getpid());
    commit->metadata_size = strlen(commit->metadata);
}

SIO_API bool sio_commits_is_inherited(const SioCommits *commits, const rd_kafka_topic_partition_t *commit)
{
    const char *id = commits->kafka->broker.client_id, *signature = commit->metadata;
    size_t size = strlen(id);
    int64_t process;
    return commit->offset >= 0 && commit->metadata_size > size + 1 && memcmp(signature, id, size) == 0 &&
           sio_text_to_int(sio_text_between(signature + size + 1, signature + commit->metadata_size), &process) &&
           process > 0 && process <= INT32_MAX &&
           (process == getpid() || (kill((pid_t)process, 0) != 0 && errno == ESRCH));
}

/* A partition that has passed to another member of the group is that member's to commit. */
SIO_API void sio_commits_send(SioCommits *commits, SioReader *position)
{
    rd_kafka_t *client = commits->kafka->client;
    SioKafkaPartitions safe = {0};
    SioKafkaList *own = sio_rdkafka()->rd_kafka_topic_partition_list_new(0);
    sio_kafka_partitions_restore(&safe, position);
    for (size_t place = 0; place < safe.count; place++) {
        const SioKafkaPartition *partition = &safe.items[place];
        const SioKafkaPartition *now =
            sio_kafka_partitions_find(commits->partitions, partition->topic, partition->index);
        if (now->is_assigned && commits->partitions->has_assignment)
            sio_commits_add(commits, own, partition);
        else if (!now->was_elsewhere)
            commits->has_news = true;
    }
    if (!commits->answers)
        commits->answers = sio_rdkafka()->rd_kafka_queue_new(client);
    commits->unanswered +=
        own->cnt > 0 && !sio_rdkafka()->rd_kafka_commit_queue(client, own, commits->answers, NULL, NULL);
    sio_rdkafka()->rd_kafka_topic_partition_list_destroy(own);
    sio_kafka_partitions_release(&safe);
}

/* The next commit makes up for one that failed. */
static void sio_commits_read_answers(SioCommits *commits, int patience_ms)
{
    for (rd_kafka_event_t *answer;
         commits->unanswered > 0 && (answer = sio_rdkafka()->rd_kafka_queue_poll(commits->answers, patience_ms));) {
        commits->unanswered--;
        commits->has_news |= sio_rdkafka()->rd_kafka_event_error(answer) != RD_KAFKA_RESP_ERR_NO_ERROR;
        sio_rdkafka()->rd_kafka_event_destroy(answer);
    }
}

static void sio_commits_note_position(SioCommits *commits)
{
    commits->has_news = false;
    commits->unsafe.size = 0;
    sio_kafka_partitions_save(commits->partitions, &commits->unsafe);
    sio_debts_note(&commits->debts, commits->kafka->broker.connection.component.node, true);
}

static void sio_commits_send_if_safe(SioCommits *commits)
{
    if (commits->unsafe.size == 0 ||
        !sio_debts_collect(&commits->debts, commits->kafka->broker.connection.component.node))
        return;
    SioReader position = sio_reader_of(&commits->unsafe, 0);
    sio_commits_send(commits, &position);
    commits->unsafe.size = 0;
}

/* Sinks and senders come earlier in the node's list, so they have already flushed if no input is waiting. */
SIO_API int64_t sio_commits_tend(SioCommits *commits)
{
    const SioConnection *connection = &commits->kafka->broker.connection;
    const SioNode *node = connection->component.node;
    sio_commits_read_answers(commits, 0);
    if (connection->is_held)
        return SIO_NEVER;
    sio_commits_send_if_safe(commits);
    if (commits->has_news && commits->unsafe.size == 0 && commits->unanswered == 0 && node->is_dry &&
        node->now >= commits->next_at) {
        sio_commits_note_position(commits);
        sio_commits_send_if_safe(commits);
        commits->next_at = node->now + SIO_COMMIT_INTERVAL;
    }
    bool has_work = commits->has_news || commits->unsafe.size > 0 || commits->unanswered > 0;
    return has_work ? node->now + SIO_COMMIT_INTERVAL : SIO_NEVER;
}

SIO_API void sio_commits_finish(SioCommits *commits, bool includes_all)
{
    const SioConnection *connection = &commits->kafka->broker.connection;
    sio_commits_read_answers(commits, SIO_COMMIT_PATIENCE_MS);
    if (!includes_all)
        return;
    if (commits->unanswered == 0 && (commits->has_news || commits->unsafe.size > 0)) {
        sio_commits_note_position(commits);
        sio_commits_send_if_safe(commits);
        sio_commits_read_answers(commits, SIO_COMMIT_PATIENCE_MS);
    }
    if (commits->unanswered > 0 || commits->has_news || commits->unsafe.size > 0)
        sio_node_warn(connection->component.node,
                      "%s: could not commit the last offsets, so those messages will come again",
                      connection->endpoint.label);
}

SIO_API void sio_commits_release(SioCommits *commits)
{
    if (commits->answers)
        sio_rdkafka()->rd_kafka_queue_destroy(commits->answers);
    commits->answers = NULL;
    commits->unanswered = 0;
    commits->has_news = true;
    sio_writer_release(&commits->unsafe);
    sio_writer_release(&commits->debts);
}

#endif
