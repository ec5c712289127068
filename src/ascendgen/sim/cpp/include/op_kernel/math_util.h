// opbase's arithmetic for kernels. Unlike the host's, it does not survive a zero divisor.
#pragma once

#include "kernel_operator.h"

namespace Ops::Base {

template <typename T>
T FloorDiv(T value, T divisor)
{
    return value / divisor;
}

template <typename T>
T CeilDiv(T value, T divisor)
{
    return static_cast<T>(FloorDiv<uint64_t>(uint64_t{0} + value + divisor - 1, divisor));
}

template <typename T>
T FloorAlign(T value, T alignment)
{
    return FloorDiv(value, alignment) * alignment;
}

template <typename T>
T CeilAlign(T value, T alignment)
{
    return CeilDiv(value, alignment) * alignment;
}

}  // namespace Ops::Base
