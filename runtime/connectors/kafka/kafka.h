/* The connector for kafka://HOST,HOST/TOPIC, through librdkafka. */
#pragma once

#include "runtime/node/node.h"

SIO_API void sio_add_kafka(SioNode *node);
