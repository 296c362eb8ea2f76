#include "runtime/instance.h"

#include "runtime/feature.h"
#include "runtime/report.h"
#include "runtime/text.h"

#include <stdio.h>
#include <stdlib.h>

typedef struct {
    SioPart part;
    bool is_device;
    char device[SIO_DEVICE_SIZE];
} SioInstance;

SIO_API SIO_COLD bool sio_is_instance(const char *name, size_t length)
{
    for (size_t index = 0; index < length; index++)
        if (!sio_is_letter(name[index]) && !sio_is_digit(name[index]) && !(index > 0 && strchr("_-.:", name[index])))
            return false;
    return length > 0 && length <= SIO_LONGEST_INSTANCE;
}

static SIO_COLD void sio_instance_configure(SioPart *part)
{
    SioInstance *instance = (SioInstance *)part;
    SioNode *node = part->node;
    char shown[SIO_QUOTE_SIZE];
    if (!*part->binding) {
        if (instance->is_device)
            sio_node_fail(node, SIO_STATUS_USAGE, "`%s` is a fleet, so name this device with --instance ID",
                          node->name);
        return;
    }
    if (!sio_is_instance(part->binding, strlen(part->binding)))
        sio_node_fail(node, SIO_STATUS_USAGE, "--instance cannot be `%s`; use " SIO_INSTANCE_RULE,
                      sio_quote(shown, sio_text_of(part->binding)));
    snprintf(instance->device, sizeof instance->device, "%s.%s", part->binding, node->name);
    node->device = instance->is_device ? instance->device : NULL;
    setenv("SIO_INSTANCE", part->binding, true);
    node->instance = part->name = getenv("SIO_INSTANCE");
    part->binding = NULL;
}

/* Its name is enough: one device's checkpoint does not fit another. */
static SIO_COLD void sio_instance_keep(SioPart *part, SioStore *store)
{
    (void)part, (void)store;
}

SIO_API SIO_COLD void sio_instance_create(SioNode *node, bool is_device)
{
    static const SioPartKind kind = {.flag = "instance", .steps = {[SIO_STEP_CONFIGURE] = sio_instance_configure}};
    static const SioPartKind of_device = {.flag = "instance",
                                          .role = "instance",
                                          .steps = {[SIO_STEP_CONFIGURE] = sio_instance_configure},
                                          .keep = SIO_IF(STATE, sio_instance_keep)};
    SioInstance *instance = sio_node_add_part(node, sizeof *instance, is_device ? &of_device : &kind, NULL, "");
    instance->is_device = is_device;
}
