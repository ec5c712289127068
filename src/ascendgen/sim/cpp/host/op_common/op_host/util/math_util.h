// Integer arithmetic that survives a zero divisor, as the vendor's does.
#pragma once

#include <cmath>
#include <limits>

namespace Ops::Base {

template <typename T>
T FloorDiv(T value, T divisor)
{
    return divisor == 0 ? value : value / divisor;
}

template <typename T>
T CeilDiv(T value, T divisor)
{
    if (divisor == 0) {
        return value;
    }
    const bool roundsUp = value % divisor != 0 && (value > 0) == (divisor > 0);
    return value / divisor + roundsUp;
}

template <typename T>
T FloorAlign(T value, T alignment)
{
    return FloorDiv(value, alignment) * alignment;
}

template <typename T>
T CeilAlign(T value, T alignment)
{
    T aligned = 0;
    const bool overflows = __builtin_mul_overflow(CeilDiv(value, alignment), alignment, &aligned);
    return overflows ? std::numeric_limits<T>::max() : aligned;
}

template <typename T>
bool IsFloatEqual(T left, T right)
{
    return left == right || std::fabs(left - right) <= std::numeric_limits<T>::epsilon();
}

} // namespace Ops::Base
