// The vector unit's instructions, as device headers call them.
#pragma once

#include "device.h"

namespace npusim {

enum class Op : uint8_t {
    // Instructions
    Add, Sub, Mul, Div, Max, Min, Adds, Subs, Muls, Divs, Maxs, Mins,
    And, Or, Not, ShiftLeft, ShiftRight,
    Abs, Neg, Exp, Ln, Sqrt, Rsqrt, Reciprocal, Relu, LeakyRelu, AddRelu, SubRelu,
    MulAddDst, FusedMulAdd, Duplicate, Copy,
    // Library routines
    Tanh, Erf, Erfc, Sigmoid, Silu, Sin, Cos, Tan, Asin, Acos, Atan, Sinh, Cosh, Asinh, Acosh, Atanh,
    Log, Log2, Log10, Power, Fmod, Floor, Ceil, Trunc, Round, RoundAway, Frac, Sign, Xor, ClampMax, ClampMin,
};

enum class Rounding : uint8_t { None, Rint, Floor, Ceil, Round, Trunc, Odd, Hybrid };
enum class Comparison : uint8_t { LT, GT, EQ, LE, GE, NE };
enum class Reduction : uint8_t { Sum, Max, Min };
enum class ResultOrder : uint8_t { ValueIndex, IndexValue, Value, Index };

// Which elements an instruction works on.
struct Extent {
    enum class Form : uint8_t {
        Count,     // the first `count`
        Leading,   // the first `count` of each repeat
        Bits,      // those of each repeat that `bits` names
        Register,  // as the mask register says
    };
    Form form;
    int64_t count;
    int64_t repeats = 0;
    uint64_t bits[2] = {};
};

// As a repeat stride: each repeat follows the one before, however narrow the elements.
constexpr int64_t DENSE = -1;

struct Operand {
    enum class Kind : uint8_t { Absent, Tensor, Scalar };
    Kind kind = Kind::Absent;
    Local tensor = {};  // of a scalar, only the type
    int64_t blockStride = 1;
    int64_t repeatStride = DENSE;
    uint64_t scalar = 0;
    uint32_t size = 0;  // the tensor's GetSize(), for calls that the vendor holds to it
};

// The operand of a call in its count form.
inline Operand Whole(const Local& tensor, uint32_t size = 0)
{
    return {Operand::Kind::Tensor, tensor, 1, DENSE, 0, size};
}

void SetMaskRegister(uint64_t high, uint64_t low);
void SetMaskLength(const Call& call, int64_t length);
void SetMaskCounts(const Call& call, bool counts);
void SetDequantScale(float scale);

// `precise` picks the 950's opt-in form: subnormals kept, or the compensated algorithm.
void Elementwise(const Call& call, Op op, const Extent& extent, const Operand& dst, const Operand& a,
    const Operand& b = {}, bool precise = false);
// A library routine. With a null `scratch` it borrows the memory that no buffer holds.
void Routine(const Call& call, Op op, int64_t count, const Operand& dst, const Operand& a, const Operand& b,
    const Local* scratch, bool precise = false);
void Cast(const Call& call, Rounding mode, const Extent& extent, const Operand& dst, const Operand& src);
void Compare(const Call& call, Comparison mode, const Extent& extent, const Local& bits, const Operand& a,
    const Operand& b);
// With `firstRepeatOnly`, every repeat reuses the bits of the first.
void Select(const Call& call, const Extent& extent, const Operand& dst, const Local& bits, const Operand& a,
    const Operand& b, bool firstRepeatOnly);

void Gather(const Call& call, const Extent& extent, const Operand& dst, const Local& src, const Local& offsets,
    int64_t baseBytes);
// Keeps the elements that a pattern picks: the bits of `pattern`, or if that is absent the built-in one numbered
// `builtIn`. Returns how many there were.
uint64_t Compress(const Call& call, const Extent& extent, const Local& dst, const Operand& src, const Operand& pattern,
    int64_t builtIn);
void BroadcastBlocks(const Call& call, int64_t repeats, const Operand& dst, const Local& src);
void BroadcastAxes(const Call& call, const Local& dst, const Local& src, int rank, const uint32_t* dstShape,
    const uint32_t* srcShape, const Local* scratch);
void Transpose16(const Call& call, const Local& dst, const Local& src);
void Progression(const Call& call, const Extent& extent, const Operand& dst, const Operand& first, const Operand& step);

// All the elements to one result.
void Reduce(const Call& call, Reduction kind, const Extent& extent, const Local& dst, const Operand& src,
    const Local& scratch, bool withIndex);

enum class Group : uint8_t { Repeat, Block, Pair };

// One result per group. `dstStride` counts the results of one repeat.
void ReduceGroups(const Call& call, Reduction kind, Group group, const Extent& extent, const Local& dst,
    int64_t dstStride, const Operand& src, ResultOrder order);

// One value, rounded as Cast would. An integer result always saturates.
uint64_t CastScalar(DType to, DType from, uint64_t bits, Rounding mode, bool saturates = false);

}  // namespace npusim
