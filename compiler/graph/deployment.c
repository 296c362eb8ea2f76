#include "compiler/graph/deployment.h"

#include <string.h>

const DeployedLink *deployment_link(const Deployment *deployment, size_t from, size_t to)
{
    vector_each (link, deployment->links)
        if (link->from == from && link->to == to)
            return link;
    return NULL;
}

bool deployment_takes_calls(const Deployment *deployment, size_t node)
{
    vector_each (link, deployment->links)
        if (link->to == node && !link->broker && (!link->delivery.ports || deployment->is_local))
            return true;
    return false;
}

bool address_is_loopback(const char *address)
{
    bool is_numeric = address[strspn(address, "0123456789.")] == ':';
    return *address == ':' || (is_numeric && strncmp(address, "127.", 4) == 0) ||
           strncmp(address, "localhost:", 10) == 0 || strncmp(address, "[::1]:", 6) == 0;
}

bool link_is_secure(const Deployment *deployment, const DeployedLink *link)
{
    const char *address = deployment->nodes.items[link->to].address;
    if (deployment->nodes.items[link->from].is_library)
        return false;
    return link->delivery.transport == TRANSPORT_TLS || (link->delivery.transport == TRANSPORT_UNSET && address &&
                                                         !address_is_loopback(address) && !deployment->is_local);
}
