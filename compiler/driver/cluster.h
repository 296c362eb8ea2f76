/* Runs the nodes of a deployment on this machine, linked over loopback. */
#pragma once

#include "compiler/driver/driver.h"

/* Compiles them, starts them and waits for them all. If one fails, the others are stopped. Meanwhile SIGINT and
 * SIGTERM are passed on, rather than fatal. */
Status cluster_run(Context *context, const Options *options, const Job *job);

/* Whether one of those signals has come. */
bool cluster_was_stopped(void);
