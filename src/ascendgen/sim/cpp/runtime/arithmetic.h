// What instructions compute, on plain arrays, with the chip's rounding and special values.
#pragma once

#include "vector.h"

namespace npusim {

struct Values {
    uint8_t* data;
    DType type;
};

constexpr int64_t SizeOf(DType type)
{
    constexpr int64_t SIZES[] = {1, 1, 1, 2, 2, 4, 4, 8, 8, 2, 2, 4, 8, 1, 1, 1, 1, 1, 1};
    return SIZES[static_cast<int>(type)];
}

constexpr bool IsFloat(DType type)
{
    return type >= DType::F16;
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
void Convert(Rounding mode, Values to, Values from, int64_t count);

// `b` has no data for a function of one operand. `dst` may be exactly a source.
void Evaluate(Op op, bool precise, Values dst, Values a, Values b, int64_t count);
// One byte, 0 or 1, per element.
void CompareValues(Comparison mode, uint8_t* results, Values a, Values b, int64_t count);
// Stores one result, and returns the index of the first extreme. `perRepeat` sets the order of a sum.
int64_t ReduceValues(Reduction kind, Values result, Values src, int64_t count, int64_t perRepeat);

// The library routines of vector.h, step by step as the vendor's headers compute them.
float EvaluateRoutine(Op op, bool precise, DType type, float a, float b);

}  // namespace npusim
