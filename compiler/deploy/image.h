/* A node's container image: the folder NODE.image, with a Dockerfile and all that the image holds. That is the node,
 * its shipments, and any libraries that it needs; never its keys. The rollout's arena owns the strings. */
#pragma once

#include "codegen/toolchain/target.h"
#include "compiler/deploy/rollout.h"

#define IMAGE_USER "65532"
#define IMAGE_HOME "/var/lib/sio" /* The node's working folder, and all that it may write. */

typedef struct {
    const char *name;   /* Its tag is a hash of its contents, so a changed node is never taken for the old one. */
    const char *folder; /* Within the output. */
    const char *platform, *architecture;
} Image;

Image image_write(const Rollout *rollout, const Service *service);
