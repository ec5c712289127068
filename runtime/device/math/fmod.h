// The exact remainder of floats.
#ifndef ASCENDGEN_V1_DEVICE_MATH_FMOD_H
#define ASCENDGEN_V1_DEVICE_MATH_FMOD_H

#include "any_set.h"

namespace ascendgen::v1 {

#if defined(__NPU_ARCH__) && __NPU_ARCH__ == 3510
constexpr FmodConfig COMPENSATED_FMOD = {FmodAlgo::ITERATION_COMPENSATION, FMOD_ITERATION_NUM_MAX};
#endif

// C's fmod, exactly, whatever the size of the quotient. If the tile is DENSE, with no junk among its elements, it is
// looked at to see when the work is done.
template <bool DENSE>
__aicore__ inline void ExactFmod(const LocalTensor<float>& dst, const LocalTensor<float>& a,
                                 const LocalTensor<float>& b, [[maybe_unused]] const LocalTensor<float>& divisor,
                                 [[maybe_unused]] const LocalTensor<float>& mantissa, const LocalTensor<float>& step,
                                 [[maybe_unused]] const LocalTensor<float>& high,
                                 [[maybe_unused]] const LocalTensor<float>& quotient,
                                 [[maybe_unused]] const LocalTensor<uint8_t>& mask, uint32_t count)
{
#if defined(__NPU_ARCH__) && __NPU_ARCH__ == 3510
    LocalTensor<float> x = a;  // Fmod wants sources of one size
    LocalTensor<float> y = b;
    x.SetSize(count);
    y.SetSize(count);
    Fmod<float, false, COMPENSATED_FMOD>(dst, x, y, As<uint8_t>(step), count);
#else
    // Long division, ten bits a pass. Each pass takes off a multiple of `step`, which is the divisor scaled to 2^-10 of
    // what is left. The step is split in two so that both products are exact.
    constexpr int32_t MOST_PASSES = 30;
    constexpr int32_t EXPONENT_OF_STEP = (127 - 10) << 23;
    const uint32_t whole = WholeRepeats<float>(count);
    Abs(dst, a, count);
    Abs(quotient, a, count);
    Abs(divisor, b, count);
    PipeBarrier<PIPE_V>();
    Muls(mantissa, divisor, 0x1p24f, count);  // makes a subnormal normal
    CompareScalar(mask, divisor, 1.0f, CMPMODE::LT, whole);
    PipeBarrier<PIPE_V>();
    Select(mantissa, mask, mantissa, divisor, SELMODE::VSEL_TENSOR_TENSOR_MODE, count);
    PipeBarrier<PIPE_V>();
    ShiftLeft(As<uint32_t>(mantissa), As<uint32_t>(mantissa), 9U, count);
    PipeBarrier<PIPE_V>();
    ShiftRight(As<uint32_t>(mantissa), As<uint32_t>(mantissa), 9U, count);
    PipeBarrier<PIPE_V>();
    Adds(As<int32_t>(mantissa), As<int32_t>(mantissa), EXPONENT_OF_STEP, count);
    for (int32_t pass = 0; pass < MOST_PASSES; ++pass) {
        ShiftRight(As<uint32_t>(step), As<uint32_t>(quotient), 23U, count);
        PipeBarrier<PIPE_V>();
        ShiftLeft(As<uint32_t>(step), As<uint32_t>(step), 23U, count);
        PipeBarrier<PIPE_V>();
        Mul(step, step, mantissa, count);
        PipeBarrier<PIPE_V>();
        Max(step, step, divisor, count);
        PipeBarrier<PIPE_V>();
        Div(quotient, dst, step, count);
        ShiftRight(As<uint32_t>(high), As<uint32_t>(step), 12U, count);
        PipeBarrier<PIPE_V>();
        Cast(quotient, quotient, RoundMode::CAST_TRUNC, count);
        ShiftLeft(As<uint32_t>(high), As<uint32_t>(high), 12U, count);
        PipeBarrier<PIPE_V>();
        Sub(step, step, high, count);
        PipeBarrier<PIPE_V>();
        Mul(high, high, quotient, count);
        Mul(step, step, quotient, count);
        PipeBarrier<PIPE_V>();
        Sub(dst, dst, high, count);
        PipeBarrier<PIPE_V>();
        Sub(dst, dst, step, count);
        PipeBarrier<PIPE_V>();
        Abs(quotient, dst, count);
        PipeBarrier<PIPE_V>();
        if constexpr (DENSE) {
            Compare(mask, quotient, divisor, CMPMODE::GE, whole);
            if (!AnySet(mask, step, high, count)) {
                break;
            }
        }
    }
    // A quotient that was rounded up leaves a negative rest.
    CompareScalar(mask, dst, 0.0f, CMPMODE::LT, whole);
    Add(step, dst, divisor, count);
    Abs(quotient, a, count);
    ShiftRight(As<uint32_t>(high), As<uint32_t>(a), 31U, count);
    PipeBarrier<PIPE_V>();
    Select(dst, mask, step, dst, SELMODE::VSEL_TENSOR_TENSOR_MODE, count);
    ShiftLeft(As<uint32_t>(high), As<uint32_t>(high), 31U, count);
    PipeBarrier<PIPE_V>();
    Or(As<uint16_t>(dst), As<uint16_t>(dst), As<uint16_t>(high), count * 2);
    Compare(mask, quotient, divisor, CMPMODE::LT, whole);  // true for an infinite divisor too
    PipeBarrier<PIPE_V>();
    Select(dst, mask, a, dst, SELMODE::VSEL_TENSOR_TENSOR_MODE, count);
#endif
}

}  // namespace ascendgen::v1

#endif  // ASCENDGEN_V1_DEVICE_MATH_FMOD_H
