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
} SioInstance;

SIO_API bool sio_is_instance(const char *name, size_t length)
{
    for (size_t index = 0; index < length; index++)
        if (!sio_is_letter(name[index]) && !sio_is_digit(name[index]) && !(index > 0 && strchr("_-.:", name[index])))
            return false;
    return length > 0 && length <= SIO_LONGEST_INSTANCE;
}

static void sio_instance_configure(SioComponent *component)
{
    SioInstance *instance = (SioInstance *)component;
    SioNode *node = component->node;
    char shown[SIO_QUOTE_SIZE];
    if (!*component->binding) {
        if (instance->is_device)
            sio_node_fail(node, SIO_STATUS_USAGE, "`%s` is a fleet, so name this device with --instance ID",
                          node->name);
        return;
    }
    if (!sio_is_instance(component->binding, strlen(component->binding)))
        sio_node_fail(node, SIO_STATUS_USAGE, "--instance cannot be `%s`; use " SIO_INSTANCE_RULE,
                      sio_quote(shown, sio_text_of(component->binding)));
    snprintf(instance->device, sizeof instance->device, "%s.%s", component->binding, node->name);
    node->device = instance->is_device ? instance->device : NULL;
    setenv("SIO_INSTANCE", component->binding, true);
    node->instance = component->name = getenv("SIO_INSTANCE");
    component->binding = NULL;
}

/* Its name is enough: one device's checkpoint does not fit another. */
static void sio_instance_keep(SioComponent *component, SioSnapshot *snapshot)
{
    (void)component, (void)snapshot;
}

SIO_API void sio_instance_create(SioNode *node, bool is_device)
{
    static const SioComponentKind kind = {.flag = "instance", .steps = {[SIO_STEP_CONFIGURE] = sio_instance_configure}};
    static const SioComponentKind of_device = {.flag = "instance",
                                               .role = "instance",
                                               .steps = {[SIO_STEP_CONFIGURE] = sio_instance_configure},
                                               .keep = SIO_IF(STATE, sio_instance_keep)};
    SioInstance *instance = sio_node_add_component(node, sizeof *instance, is_device ? &of_device : &kind, NULL, "");
    instance->is_device = is_device;
}
