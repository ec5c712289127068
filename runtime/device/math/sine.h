// Sine and cosine of any float.
#ifndef ASCENDGEN_V1_DEVICE_MATH_SINE_H
#define ASCENDGEN_V1_DEVICE_MATH_SINE_H

#include "any_set.h"

namespace ascendgen::v1 {

constexpr float FAR_ANGLE = 8192.0f;

__aicore__ inline void FindFar(const LocalTensor<uint8_t>& isFar, const LocalTensor<float>& x,
                               const LocalTensor<float>& magnitude, uint32_t count)
{
    Abs(magnitude, x, count);
    PipeBarrier<PIPE_V>();
    CompareScalar(isFar, magnitude, FAR_ANGLE, CMPMODE::GT, WholeRepeats<float>(count));
}

// Changes the sign of `angle` where `halfTurns` is odd, by adding its lowest bit to the sign bit.
__aicore__ inline void FlipIfOdd(const LocalTensor<float>& angle, const LocalTensor<int32_t>& halfTurns, uint32_t count)
{
    ShiftLeft(halfTurns, halfTurns, 31, count);
    PipeBarrier<PIPE_V>();
    Add(As<int32_t>(angle), As<int32_t>(angle), halfTurns, count);
    PipeBarrier<PIPE_V>();
}

// An angle within pi / 2 whose sine is that of x + phase * pi, for |x| up to FAR_ANGLE. Pi is taken off in pieces that
// are short enough for their multiples to be exact.
__aicore__ inline void ReduceNear(const LocalTensor<float>& angle, const LocalTensor<float>& x, float phase,
                                  const LocalTensor<float>& multiple, const LocalTensor<int32_t>& halfTurns,
                                  const LocalTensor<float>& product, uint32_t count)
{
    constexpr float PI_PIECES[] = {0x1.92p1f, 0x1.fb4p-11f, 0x1.444p-23f, 0x1.68c234p-38f};
    Muls(multiple, x, 0.31830987f, count);
    PipeBarrier<PIPE_V>();
    Adds(multiple, multiple, phase, count);
    PipeBarrier<PIPE_V>();
    Cast(halfTurns, multiple, RoundMode::CAST_RINT, count);
    PipeBarrier<PIPE_V>();
    Cast(multiple, halfTurns, RoundMode::CAST_RINT, count);
    PipeBarrier<PIPE_V>();
    Adds(multiple, multiple, -phase, count);
    for (uint32_t piece = 0; piece < sizeof(PI_PIECES) / sizeof(float); ++piece) {
        PipeBarrier<PIPE_V>();
        Muls(product, multiple, PI_PIECES[piece], count);
        PipeBarrier<PIPE_V>();
        Sub(angle, piece == 0 ? x : angle, product, count);
    }
    FlipIfOdd(angle, halfTurns, count);
}

// Sets `dst` to `bits` where `keep` is clear. Select takes only floats, whose bits it does not change.
__aicore__ inline void SetBitsUnless(const LocalTensor<float>& dst, const LocalTensor<uint8_t>& keep, uint32_t bits,
                                     uint32_t count)
{
    const union {
        uint32_t bits;
        float value;
    } word = {bits};
    Select(dst, keep, dst, word.value, SELMODE::VSEL_TENSOR_SCALAR_MODE, count);
}

// Scales x by a power of 256 to a 32-bit whole number. Times that, only 64 bits of 1 / (2 pi) matter: earlier ones make
// whole turns. `high` and `low` get those bits.
__aicore__ inline void FindWindow(const LocalTensor<float>& scaled, const LocalTensor<float>& high,
                                  const LocalTensor<float>& low, const LocalTensor<float>& x,
                                  const LocalTensor<float>& magnitude, const LocalTensor<uint8_t>& keep, uint32_t count)
{
    constexpr uint8_t LATER_BYTES[] = {0x52, 0x9F, 0xC2, 0x75, 0x7D, 0x1F, 0x53, 0x4D, 0xDC, 0x0D, 0xB6, 0x29, 0x59,
                                       0x93};
    uint64_t window = 0xA2F9836E4E441ULL;
    float limit = FAR_ANGLE;
    float scale = 0x1p10f;
    Abs(magnitude, x, count);
    Duplicate(scaled, scale, count);
    Duplicate(As<uint32_t>(high), static_cast<uint32_t>(window >> 32), count);
    Duplicate(As<uint32_t>(low), static_cast<uint32_t>(window), count);
    for (const uint8_t next : LATER_BYTES) {
        window = window << 8 | next;
        limit *= 0x1p8f;
        scale *= 0x1p-8f;
        PipeBarrier<PIPE_V>();
        CompareScalar(keep, magnitude, limit, CMPMODE::LT, WholeRepeats<float>(count));
        PipeBarrier<PIPE_V>();
        Select(scaled, keep, scaled, scale, SELMODE::VSEL_TENSOR_SCALAR_MODE, count);
        SetBitsUnless(high, keep, static_cast<uint32_t>(window >> 32), count);
        SetBitsUnless(low, keep, static_cast<uint32_t>(window), count);
    }
    PipeBarrier<PIPE_V>();
    Mul(scaled, scaled, x, count);
    PipeBarrier<PIPE_V>();
}

// ReduceNear for larger x. `turns` counts 2^-32 of a turn, so that whole turns wrap away.
__aicore__ inline void ReduceFar(const LocalTensor<float>& angle, const LocalTensor<float>& x, float phase,
                                 const LocalTensor<int32_t>& turns, const LocalTensor<uint32_t>& low,
                                 const LocalTensor<int32_t>& whole, const LocalTensor<int32_t>& wholeTop,
                                 const LocalTensor<int32_t>& lowTop, const LocalTensor<uint8_t>& mask, uint32_t count)
{
    constexpr int32_t QUARTER_TURN = 1 << 30;
    FindWindow(angle, As<float>(turns), As<float>(low), x, As<float>(whole), mask, count);
    Cast(whole, angle, RoundMode::CAST_RINT, count);
    ShiftRight(As<uint32_t>(lowTop), low, 16U, count);
    PipeBarrier<PIPE_V>();
    Mul(turns, turns, whole, count);
    ShiftRight(wholeTop, whole, 16, count);
    ShiftLeft(low, low, 16U, count);
    PipeBarrier<PIPE_V>();

    // The top halves of `whole` and `low` multiply exactly. The other products are small enough for floats.
    Mul(wholeTop, wholeTop, lowTop, count);
    ShiftLeft(whole, whole, 16, count);
    ShiftRight(low, low, 16U, count);
    PipeBarrier<PIPE_V>();
    Add(turns, turns, wholeTop, count);
    ShiftRight(As<uint32_t>(whole), As<uint32_t>(whole), 16U, count);
    Cast(As<float>(low), As<int32_t>(low), RoundMode::CAST_RINT, count);
    Cast(As<float>(lowTop), lowTop, RoundMode::CAST_RINT, count);
    PipeBarrier<PIPE_V>();
    Cast(As<float>(whole), whole, RoundMode::CAST_RINT, count);
    Mul(angle, angle, As<float>(low), count);
    PipeBarrier<PIPE_V>();
    Mul(As<float>(whole), As<float>(whole), As<float>(lowTop), count);
    Muls(angle, angle, 0x1p-16f, count);
    PipeBarrier<PIPE_V>();
    Add(angle, angle, As<float>(whole), count);
    PipeBarrier<PIPE_V>();
    Muls(angle, angle, 0x1p-16f, count);
    Adds(turns, turns, phase == 0.0f ? 0 : QUARTER_TURN, count);
    PipeBarrier<PIPE_V>();
    Cast(whole, angle, RoundMode::CAST_RINT, count);
    PipeBarrier<PIPE_V>();
    Add(turns, turns, whole, count);
    PipeBarrier<PIPE_V>();

    // Doubling drops the half turns, and the top bit a quarter turn on says whether there was an odd number.
    ShiftLeft(whole, turns, 1, count);
    Adds(wholeTop, turns, QUARTER_TURN, count);
    Sub(As<float>(low), x, x, count);  // NaN for an infinite x
    PipeBarrier<PIPE_V>();
    Cast(angle, whole, RoundMode::CAST_RINT, count);
    ShiftRight(wholeTop, wholeTop, 31, count);
    PipeBarrier<PIPE_V>();
    Muls(angle, angle, 3.1415927f * 0x1p-32f, count);
    PipeBarrier<PIPE_V>();
    Add(angle, angle, As<float>(low), count);
    FlipIfOdd(angle, wholeTop, count);
}

// sin(x + phase * pi) for any x, where the vendor's Sin and Cos stop at 65504. If the tile is DENSE, with no junk among
// its elements, it is looked at to see whether any x is large.
template <bool DENSE>
__aicore__ inline void ShiftedSine(const LocalTensor<float>& dst, const LocalTensor<float>& x, float phase,
                                   const LocalTensor<float>& angle, const LocalTensor<float>& farAngle,
                                   const LocalTensor<float>& work0, const LocalTensor<float>& work1,
                                   const LocalTensor<float>& work2, const LocalTensor<uint8_t>& isFar, uint32_t count)
{
    constexpr float SERIES[] = {-0.00019808847f, 0.008333056f, -0.1666666f, 1.0f};
    bool mayBeFar = true;
    if constexpr (DENSE) {
        FindFar(isFar, x, dst, count);
        mayBeFar = AnySet(isFar, work0, work1, count);
    }
    if (mayBeFar) {
        ReduceFar(farAngle, x, phase, As<int32_t>(dst), As<uint32_t>(angle), As<int32_t>(work0), As<int32_t>(work1),
                  As<int32_t>(work2), isFar, count);
        FindFar(isFar, x, work2, count);
    }
    ReduceNear(angle, x, phase, work0, As<int32_t>(work1), dst, count);
    if (mayBeFar) {
        Select(angle, isFar, farAngle, angle, SELMODE::VSEL_TENSOR_TENSOR_MODE, count);
        PipeBarrier<PIPE_V>();
    }
    const LocalTensor<float>& square = work0;
    Mul(square, angle, angle, count);
    Duplicate(dst, 2.6040236e-6f, count);
    for (const float coefficient : SERIES) {
        PipeBarrier<PIPE_V>();
        Mul(dst, dst, square, count);
        PipeBarrier<PIPE_V>();
        Adds(dst, dst, coefficient, count);
    }
    PipeBarrier<PIPE_V>();
    Mul(dst, dst, angle, count);
}

template <bool DENSE>
__aicore__ inline void Sine(const LocalTensor<float>& dst, const LocalTensor<float>& x, const LocalTensor<float>& work0,
                            const LocalTensor<float>& work1, const LocalTensor<float>& work2,
                            const LocalTensor<float>& work3, const LocalTensor<float>& work4,
                            const LocalTensor<uint8_t>& mask, uint32_t count)
{
    ShiftedSine<DENSE>(dst, x, 0.0f, work0, work1, work2, work3, work4, mask, count);
}

template <bool DENSE>
__aicore__ inline void Cosine(const LocalTensor<float>& dst, const LocalTensor<float>& x,
                              const LocalTensor<float>& work0, const LocalTensor<float>& work1,
                              const LocalTensor<float>& work2, const LocalTensor<float>& work3,
                              const LocalTensor<float>& work4, const LocalTensor<uint8_t>& mask, uint32_t count)
{
    ShiftedSine<DENSE>(dst, x, 0.5f, work0, work1, work2, work3, work4, mask, count);
}

}  // namespace ascendgen::v1

#endif  // ASCENDGEN_V1_DEVICE_MATH_SINE_H
