#include "runtime/node/missing_feature.h"

#include "runtime/node/log.h"

static const char *const sio_feature_names[] = {
#define FEATURE(id, name) name,
#include "runtime/core/features.def"
};

SIO_API void sio_refuse_feature(SioNode *node, unsigned feature)
{
    sio_node_fail(node, SIO_STATUS_USAGE, "this node was built without `%s`; add that to its `features`",
                  sio_feature_names[__builtin_ctz(feature)]);
}

typedef struct {
    SioComponent component;
    SioComponentKind kind;
    unsigned feature;
} SioStandIn;

static void sio_stand_in_configure(SioComponent *component)
{
    if (*component->binding)
        sio_refuse_feature(component->node, ((SioStandIn *)component)->feature);
}

SIO_API void sio_refuse_flag(SioNode *node, unsigned feature)
{
    SioStandIn *added = sio_node_add_component(node, sizeof *added, NULL, NULL, "");
    added->component.kind = &added->kind;
    added->kind.flag = sio_feature_names[__builtin_ctz(feature)];
    added->kind.steps[SIO_STEP_CONFIGURE] = sio_stand_in_configure;
    added->feature = feature;
}
