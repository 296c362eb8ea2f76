/* Feeds the node made-up readings, one for each freezer every ten seconds. Half way through, it saves the node and
 * carries on in a new one, as a board would across a loss of power. */
#include <stdio.h>
#include <string.h>

#include "main.h"

static const int64_t second = 1000000000;

static void print_alarm(void *context, const FreezersAlarm *alarm)
{
    fprintf(context, "%.*s ", (int)alarm->freezer.length, alarm->freezer.bytes);
    if (alarm->change.tag == FREEZERS_CHANGE_WARM)
        fprintf(context, "is at %.1f\n", alarm->change.as.Warm);
    else
        fprintf(context, "has recovered\n");
}

/* The door of the dairy freezer is open in the second and third minutes. */
static FreezersStatus measure(FreezersNode *node, int seconds)
{
    FreezersReading dairy = {{"dairy", strlen("dairy")}, seconds >= 60 && seconds < 180 ? -9 : -20};
    FreezersReading fish = {{"fish", strlen("fish")}, -21};
    FreezersStatus status = freezers_advance(node, seconds * second);
    status = status == FREEZERS_OK ? freezers_push_readings(node, &dairy) : status;
    return status == FREEZERS_OK ? freezers_push_readings(node, &fish) : status;
}

static FreezersStatus move(FreezersNode **node, void *memory, size_t size, const FreezersOptions *options)
{
    char saved[512];
    size_t saved_size;
    FreezersStatus status = freezers_save(*node, saved, sizeof saved, &saved_size);
    FreezersNode *next = NULL;
    status = status == FREEZERS_OK ? freezers_create(&next, memory, size, options) : status;
    *node = next ? next : *node;
    return status == FREEZERS_OK ? freezers_restore(next, saved, saved_size) : status;
}

int main(void)
{
    static char memory[2][FREEZERS_MEMORY + 4096];
    static const double limit = -12;
    FreezersOptions options = {.context = stdout, .on_alarms = print_alarm, .set_limit = &limit};
    FreezersNode *node;
    if (freezers_create(&node, memory[0], sizeof memory[0], &options) != FREEZERS_OK)
        return puts("there is too little memory to start"), 1;
    for (int seconds = 0; seconds <= 300; seconds += 10) {
        FreezersStatus status = seconds == 150 ? move(&node, memory[1], sizeof memory[1], &options) : FREEZERS_OK;
        status = status == FREEZERS_OK ? measure(node, seconds) : status;
        if (status == FREEZERS_OUT_OF_MEMORY) {
            puts("out of memory; starting afresh");
            status = freezers_reset(node);
        }
        if (status != FREEZERS_OK)
            return printf("failed with the status %d\n", status), 1;
    }
    return 0;
}
