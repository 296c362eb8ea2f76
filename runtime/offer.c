#include "runtime/offer.h"

SIO_API SIO_COLD void *sio_connector_add(SioNode *node, const SioConnector *connector, size_t size, const char *name)
{
    static const SioPartKind kind = {0};
    SioOffer *offer = sio_node_add_part(node, size, &kind, name, NULL);
    offer->connector = connector;
    offer->earlier = node->offers;
    return node->offers = offer;
}
