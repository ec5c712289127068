// The part of ACL that a launcher names.
#pragma once

#include <stdint.h>

using aclFloat16 = uint16_t;
using aclrtStream = void*;
