/* The connector for mqtt://HOST/TOPIC and mqtts://HOST/TOPIC, through libmosquitto. */
#pragma once

#include "runtime/node/node.h"

SIO_API void sio_add_mqtt(SioNode *node);
