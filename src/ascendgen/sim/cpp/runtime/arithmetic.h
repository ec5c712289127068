// What instructions compute, on plain arrays, with the chip's rounding and special values.
#pragma once

#include "vector.h"

namespace npusim {

struct Values {
    uint8_t* data;
    DType type;
};

inline constexpr uint8_t SIZES[] = {1, 1, 1, 2, 2, 4, 4, 8, 8, 2, 2, 4, 8, 1, 1, 1, 1, 1, 1, 1, 1};

constexpr int64_t SizeOf(DType type)
{
    return SIZES[static_cast<int>(type)];
}

constexpr bool IsFloat(DType type)
{
    return type >= DType::F16 && type < DType::I4;
}

// Two values to a byte, the first in the low half.
constexpr bool IsPacked(DType type)
{
    return type >= DType::F4E2M1 && type <= DType::I4;
}

constexpr bool IsBitwise(Op op)
{
    return op == Op::And || op == Op::Or || op == Op::Not || op == Op::Xor;
}

// Elements side by side, with their taint.
struct Packed {
    uint8_t* data;
    uint8_t* taint;
    DType type;

    operator Values() const { return {data, type}; }
};

// The bits of a result that one operand settles alone: a known 0 decides an And, and a known 1 an Or.
constexpr uint64_t DecidedBits(Op op, uint64_t x, uint64_t xTaint, uint64_t y, uint64_t yTaint)
{
    return op == Op::And ? (~x & ~xTaint) | (~y & ~yTaint) : op == Op::Or ? (x & ~xTaint) | (y & ~yTaint) : 0;
}

inline Values Advance(Values values, int64_t elements)
{
    return {values.data + elements * SizeOf(values.type), values.type};
}

// Arrays are worked on in chunks that stay in the cache, as floats or as 64-bit integers.
constexpr int64_t CHUNK = 512;

// Returns `room`, or the data itself if it is already float32.
const float* WidenFloats(Values from, int64_t count, float* room);
void NarrowFloats(Values to, const float* from, int64_t count);
void WidenIntegers(Values from, int64_t count, int64_t* to);
void NarrowIntegers(Values to, const int64_t* from, int64_t count);
float RoundTo(DType type, float value);
void Convert(Rounding mode, Values to, Values from, int64_t count, bool saturates);
// As a memory-based Cast does it.
void Convert(Rounding mode, Values to, Values from, int64_t count);
// Takes infinities to the largest values of a 16-bit type, and NaN to 0.
void SaturateFloats(Values values, int64_t count);
float DecodeNarrow(DType type, uint8_t code);
uint8_t EncodeNarrow(DType type, float value, Rounding mode, bool saturates);

// `b` has no data for a function of one operand. `dst` may be exactly a source.
void Evaluate(Op op, bool precise, Values dst, Values a, Values b, int64_t count);
// Bit by bit, taint included, since these combine masks whose last bits are padding.
void EvaluateBits(Op op, const Packed& dst, const Packed& a, const Packed& b, int64_t bytes);
// One byte, 0 or 1, per element.
void CompareValues(Comparison mode, uint8_t* results, Values a, Values b, int64_t count);
// Stores one result, and returns the index of the first extreme. `perRepeat` sets the order of a sum.
int64_t ReduceValues(Reduction kind, Values result, Values src, int64_t count, int64_t perRepeat);

// The library routines of vector.h, step by step as the vendor's headers compute them.
float EvaluateRoutine(Op op, bool precise, DType type, float a, float b);

}  // namespace npusim
