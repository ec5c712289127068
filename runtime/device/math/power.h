// Powers that take a loop or a branch.
#ifndef ASCENDGEN_V1_DEVICE_MATH_POWER_H
#define ASCENDGEN_V1_DEVICE_MATH_POWER_H

#include "../masks.h"

namespace ascendgen::v1 {

// x ** y as NumPy has it, for one y. Its kind decides which special cases need any work.
__aicore__ inline void ScalarPower(const LocalTensor<float>& dst, const LocalTensor<float>& x, float y,
                                   const LocalTensor<uint32_t>& signBit, const LocalTensor<uint8_t>& mask,
                                   uint32_t count)
{
    if (y == 0.0f) {
        Duplicate(dst, 1.0f, count);
        return;
    }
    if (y == 0.5f) {
        Sqrt(dst, x, count);
        return;
    }
    if (y == 1.0f) {
        Muls(dst, x, 1.0f, count);
        return;
    }
    if (y == 2.0f) {
        Mul(dst, x, x, count);
        return;
    }
    constexpr float ALL_EVEN = 0x1p24f;
    const bool isLarge = y <= -ALL_EVEN || y >= ALL_EVEN;
    const int32_t whole = y > -ALL_EVEN && y < ALL_EVEN ? static_cast<int32_t>(y) : 0;
    const bool isWhole = isLarge || y == static_cast<float>(whole);
    Abs(dst, x, count);
    if (!isWhole) {  // a negative x then gives NaN, unless it is infinite
        CompareScalar(mask, x, -FLOAT_INF, CMPMODE::GT, WholeRepeats<float>(count));
        PipeBarrier<PIPE_V>();
        Select(dst, mask, x, dst, SELMODE::VSEL_TENSOR_TENSOR_MODE, count);
    }
    PipeBarrier<PIPE_V>();
    Ln(dst, dst, count);
    PipeBarrier<PIPE_V>();
    if (y > -FLOAT_INF && y < FLOAT_INF) {
        Muls(dst, dst, y, count);
    } else {  // 1 to any power is 1
        CompareScalar(mask, dst, 0.0f, CMPMODE::EQ, WholeRepeats<float>(count));
        Muls(As<float>(signBit), dst, y, count);
        PipeBarrier<PIPE_V>();
        Select(dst, mask, dst, As<float>(signBit), SELMODE::VSEL_TENSOR_TENSOR_MODE, count);
    }
    PipeBarrier<PIPE_V>();
    Exp(dst, dst, count);
    if (isWhole && whole % 2 != 0) {
        ShiftRight(signBit, As<uint32_t>(x), 31U, count);
        PipeBarrier<PIPE_V>();
        ShiftLeft(signBit, signBit, 31U, count);
        PipeBarrier<PIPE_V>();
        Or(As<uint16_t>(dst), As<uint16_t>(dst), As<uint16_t>(signBit), count * 2);
    }
}

// base ** exponent by squaring, which wraps. A negative power is 0, unless the base is 1 or -1.
__aicore__ inline void IntegerPower(const LocalTensor<int32_t>& dst, const LocalTensor<int32_t>& base,
                                    const LocalTensor<int32_t>& exponent, const LocalTensor<int32_t>& bit,
                                    const LocalTensor<int32_t>& product, const LocalTensor<uint8_t>& mask,
                                    uint32_t count)
{
    const uint32_t whole = WholeRepeats<int32_t>(count);
    Duplicate(dst, 1, count);
    for (int32_t skipped = 1; skipped < 32; ++skipped) {
        ShiftLeft(bit, exponent, skipped, count);
        PipeBarrier<PIPE_V>();
        Mul(dst, dst, dst, count);
        ShiftRight(bit, bit, 31, count);
        PipeBarrier<PIPE_V>();
        Mul(product, dst, base, count);
        CompareScalar(mask, bit, 0, CMPMODE::EQ, whole);
        PipeBarrier<PIPE_V>();
        Select(As<float>(dst), mask, As<float>(dst), As<float>(product), SELMODE::VSEL_TENSOR_TENSOR_MODE, count);
    }
    ShiftRight(bit, exponent, 31, count);
    PipeBarrier<PIPE_V>();
    Mins(product, base, 2, count);
    PipeBarrier<PIPE_V>();
    Maxs(product, product, -2, count);
    PipeBarrier<PIPE_V>();
    Mul(product, product, product, count);
    PipeBarrier<PIPE_V>();
    Adds(product, product, -1, count);
    PipeBarrier<PIPE_V>();
    Mul(product, product, bit, count);
    PipeBarrier<PIPE_V>();
    CompareScalar(mask, product, 0, CMPMODE::EQ, whole);
    PipeBarrier<PIPE_V>();
    Select(As<float>(dst), mask, As<float>(dst), 0.0f, SELMODE::VSEL_TENSOR_SCALAR_MODE, count);
}

}  // namespace ascendgen::v1

#endif  // ASCENDGEN_V1_DEVICE_MATH_POWER_H
