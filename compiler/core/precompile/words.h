/* A precompiled table while it is being made. The arena given to each push owns it. */
#pragma once

#include <stdint.h>

#include "compiler/base/vector.h"

typedef VECTOR(uint64_t) WordList;
