#include "runtime/memory.h"
