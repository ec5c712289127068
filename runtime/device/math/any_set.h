// Looking at a mask from the scalar unit.
#ifndef ASCENDGEN_V1_DEVICE_MATH_ANY_SET_H
#define ASCENDGEN_V1_DEVICE_MATH_ANY_SET_H

#include "../masks.h"

namespace ascendgen::v1 {

// Whether any of the first `count` bits is set. The vector pipe is idle on return.
__aicore__ inline bool AnySet(const LocalTensor<uint8_t>& mask, const LocalTensor<float>& flags,
                              const LocalTensor<float>& largest, uint32_t count)
{
    Duplicate(flags, 1.0f, count);
    PipeBarrier<PIPE_V>();
    Select(flags, mask, flags, 0.0f, SELMODE::VSEL_TENSOR_SCALAR_MODE, count);
    PipeBarrier<PIPE_V>();
    ReduceMax(largest, flags, flags, count, false);
    Order<HardEvent::V_S>();
    const bool isAnySet = largest.GetValue(0) > 0.0f;
    Order<HardEvent::S_V>();
    return isAnySet;
}

}  // namespace ascendgen::v1

#endif  // ASCENDGEN_V1_DEVICE_MATH_ANY_SET_H
