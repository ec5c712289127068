// Bools as one bit each.
#ifndef ASCENDGEN_V1_DEVICE_MASKS_H
#define ASCENDGEN_V1_DEVICE_MASKS_H

#include "basics.h"

namespace ascendgen::v1 {

// Compare skips a last repeat that is not whole.
template <typename T>
__aicore__ inline uint32_t WholeRepeats(uint32_t count)
{
    return RoundedUp<uint32_t>(count, REPEAT_BLOCKS * BLOCK_BYTES / sizeof(T));
}

__aicore__ inline void MaskAnd(const LocalTensor<uint8_t>& dst, const LocalTensor<uint8_t>& a,
                               const LocalTensor<uint8_t>& b, uint32_t count)
{
    And(As<uint16_t>(dst), As<uint16_t>(a), As<uint16_t>(b), (count + 15) / 16);
}

__aicore__ inline void MaskOr(const LocalTensor<uint8_t>& dst, const LocalTensor<uint8_t>& a,
                              const LocalTensor<uint8_t>& b, uint32_t count)
{
    Or(As<uint16_t>(dst), As<uint16_t>(a), As<uint16_t>(b), (count + 15) / 16);
}

__aicore__ inline void MaskNot(const LocalTensor<uint8_t>& dst, const LocalTensor<uint8_t>& src, uint32_t count)
{
    Not(As<uint16_t>(dst), As<uint16_t>(src), (count + 15) / 16);
}

}  // namespace ascendgen::v1

#endif  // ASCENDGEN_V1_DEVICE_MASKS_H
