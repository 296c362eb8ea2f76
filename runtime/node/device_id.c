#include "runtime/node/device_id.h"

#include "runtime/core/feature.h"
#include "runtime/core/text.h"
#include "runtime/node/log.h"

#include <stdio.h>
#include <stdlib.h>

typedef struct {
    SioComponent component;
    bool is_device;
    char device[SIO_DEVICE_SIZE];
} SioDeviceId;

SIO_API bool sio_is_device_id(const char *name, size_t length)
{
    for (size_t index = 0; index < length; index++)
        if (!sio_is_letter(name[index]) && !sio_is_digit(name[index]) && !(index > 0 && strchr("_-.:", name[index])))
            return false;
    return length > 0 && length <= SIO_LONGEST_DEVICE_ID;
}

static void sio_device_id_configure(SioComponent *component)
{
    SioDeviceId *id = (SioDeviceId *)component;
    SioNode *node = component->node;
    char shown[SIO_QUOTE_SIZE];
    if (!*component->binding) {
        if (id->is_device)
            sio_node_fail(node, SIO_STATUS_USAGE, "`%s` is a fleet, so name this device with --instance ID",
                          node->name);
        return;
    }
    if (!sio_is_device_id(component->binding, strlen(component->binding)))
        sio_node_fail(node, SIO_STATUS_USAGE, "--instance cannot be `%s`; use " SIO_DEVICE_ID_RULE,
                      sio_quote(shown, sio_text_of(component->binding)));
    snprintf(id->device, sizeof id->device, "%s.%s", component->binding, node->name);
    node->device = id->is_device ? id->device : NULL;
    setenv("SIO_INSTANCE", component->binding, true);
    node->device_id = component->name = getenv("SIO_INSTANCE");
    component->binding = NULL;
}

/* Its name is enough: one device's checkpoint does not fit another. */
static void sio_device_id_keep(SioComponent *component, SioSnapshot *snapshot)
{
    (void)component, (void)snapshot;
}

SIO_API void sio_device_id_create(SioNode *node, bool is_device)
{
    static const SioComponentKind kind = {.flag = "instance",
                                          .steps = {[SIO_STEP_CONFIGURE] = sio_device_id_configure}};
    static const SioComponentKind of_device = {.flag = "instance",
                                               .role = "instance",
                                               .steps = {[SIO_STEP_CONFIGURE] = sio_device_id_configure},
                                               .keep = SIO_IF(STATE, sio_device_id_keep)};
    SioDeviceId *id = sio_node_add_component(node, sizeof *id, is_device ? &of_device : &kind, NULL, "");
    id->is_device = is_device;
}
