// opbase's constants for kernels.
#pragma once

#include "kernel_operator.h"

namespace Ops::Base {

constexpr uint32_t GetUbBlockSize()
{
    return npusim::BLOCK_BYTES;
}

constexpr uint32_t GetVRegSize()
{
    return npusim::REPEAT_BYTES;
}

}  // namespace Ops::Base
