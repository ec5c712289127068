// Instructions that give one result per element, with the chips' own ways of dividing.
#include "operands.h"
#include "table.h"

namespace npusim::tiles {
namespace {

constexpr int64_t EXPAND_SCRATCH_BYTES = 8 * 1024;
constexpr int64_t REMAINDER_STEPS = 4;

// Bit by bit, since these combine masks whose last bits are junk.
Dense ApplyBitwise(Op op, const Dense& a, const Dense& b)
{
    const Dense result = Allocate(a.type, a.rows, a.cols);
    Evaluate(op, false, result, a, b, a.Count());
    Evaluate(Op::Or, false, {result.taint, a.type}, {a.taint, a.type}, {b.taint, a.type}, a.Count());
    return result;
}

Dense InType(const Dense& values, DType type, Rounding mode = Rounding::Rint)
{
    return values.type == type ? values : Converted(values, type, mode);
}

Dense OnesLike(const Dense& model)
{
    const Dense one = Allocate(DType::I32, 1, 1);
    one.data[0] = 1;
    return Repeat(InType(one, model.type), model.rows, model.cols);
}

int64_t IntegerAt(const Dense& values, int64_t index)
{
    int64_t value;
    WidenIntegers(Advance(values, index), 1, &value);
    return value;
}

// PTO leaves a division of integers by 0, or of the least one by -1, to the target.
Dense Quotient(const Dense& a, const Dense& b, bool precise)
{
    const Dense result = Apply(Op::Div, precise, a, b);
    const int64_t least = -(int64_t{1} << (8 * SizeOf(a.type) - 1));
    for (int64_t index = 0; !IsFloat(a.type) && index < a.Count(); ++index) {
        if (IntegerAt(b, index) == 0 || (IntegerAt(b, index) == -1 && IntegerAt(a, index) == least)) {
            result.Taint(index);
        }
    }
    return result;
}

// TDIVS on a2a3. TRECIP is TDIVS with 1 as the dividend.
Dense QuotientOnA2a3(const Tile& dst, const Tile& source, bool isDivisor, const Dense& a, const Dense& b)
{
    const bool inPlace = dst.place.memory.address == source.place.memory.address;
    if (inPlace && IsFloat(dst.type) && !isDivisor) {
        const Dense divisor = InType(b, DType::F32);
        return Apply(Op::Mul, false, a, InType(Quotient(OnesLike(divisor), divisor, false), dst.type));
    }
    CheckApart(dst, &source, false);  // the scalar is first spread over the destination
    if (IsFloat(dst.type)) {
        return Quotient(a, b, false);
    }
    // Integers are divided as floats of their own width, and the source is left converted.
    const DType real = dst.type == DType::I32 ? DType::F32 : DType::F16;
    const Dense spoilt = Allocate(dst.type, a.rows, a.cols);
    memset(spoilt.taint, TAINTED, spoilt.Bytes());
    Write(source, spoilt);
    return InType(Quotient(InType(a, real), InType(b, real), false), dst.type, Rounding::Trunc);
}

// Adds the divisor to a remainder that has the other sign.
void GiveDivisorsSign(const Dense& rest, const Dense& b)
{
    const Dense zeros = Allocate(rest.type, rest.rows, rest.cols);
    const Dense moved = Apply(Op::Add, false, rest, b);
    const Dense tests = Allocate(DType::U8, 3, rest.Count());
    CompareValues(Comparison::EQ, tests.Row(0).data, rest, zeros, rest.Count());
    CompareValues(Comparison::LT, tests.Row(1).data, rest, zeros, rest.Count());
    CompareValues(Comparison::LT, tests.Row(2).data, b, zeros, rest.Count());
    const int64_t item = SizeOf(rest.type);
    for (int64_t index = 0; index < rest.Count(); ++index) {
        if (!tests.Row(0).data[index] && tests.Row(1).data[index] != tests.Row(2).data[index]) {
            memcpy(rest.data + index * item, moved.data + index * item, item);
        }
    }
}

Dense ExactRemainder(const Dense& a, const Dense& b)
{
    const Dense rest = Allocate(DType::F32, a.rows, a.cols);
    const auto floats = [](const Dense& values) { return reinterpret_cast<float*>(values.data); };
    for (int64_t index = 0; index < a.Count(); ++index) {
        floats(rest)[index] = __builtin_fmodf(floats(a)[index], floats(b)[index]);
    }
    rest.InheritTaint(a);
    rest.InheritTaint(b);
    return rest;
}

// a - whole(a / b) * b with every step rounded, unless it is a5's HIGH_PRECISION on float. a2a3 divides only floats.
Dense Remainder(const Dense& dividend, const Dense& divisor, bool floors, bool precise)
{
    const DType type = dividend.type;
    const DType working = IsFloat(type) || !launch.is950 ? DType::F32 : type;
    const Dense a = InType(dividend, working);
    const Dense b = InType(divisor, working);
    Dense rest;
    if (precise && launch.is950 && type == DType::F32) {
        rest = ExactRemainder(a, b);
    } else {
        Dense whole = Quotient(a, b, false);
        if (IsFloat(working)) {
            whole = Converted(whole, working, floors ? Rounding::Floor : Rounding::Trunc);
        }
        rest = Apply(Op::Sub, false, a, Apply(Op::Mul, false, whole, b));
    }
    if (floors) {
        GiveDivisorsSign(rest, b);
    }
    return InType(rest, type, Rounding::Trunc);
}

// The source that holds one value for each row or column of `dst`.
Dense ReadSpread(const Tile& source, const Tile& dst, const Traits& traits)
{
    CheckSameType(source, dst);
    int64_t rows = dst.usedRows;
    int64_t cols = 1;
    if (traits.spread == Spread::PerColumn) {
        CheckRowMajor(source);
        rows = 1;
        cols = dst.usedCols;
        CheckValidRegion(source, source.usedRows, cols);
    } else if (traits.op == Op::Copy) {
        CheckValidRegion(source, rows, source.usedCols);
    } else {
        cols = source.rowMajor ? BLOCK_BYTES / SizeOf(dst.type) : 1;
        CheckValidRegion(source, rows, cols);
    }
    CheckApart(dst, &source, false);
    return Repeat(Read(source, rows, cols), dst.usedRows, dst.usedCols);
}

int64_t ScratchBytes(const Traits& traits, const Tile& dst, Source last)
{
    if (traits.spread == Spread::PerRow && traits.op != Op::Copy && !last.tile->rowMajor) {
        return Smaller(EXPAND_SCRATCH_BYTES, AlignUp(dst.usedRows, 8) * BLOCK_BYTES);
    }
    if (IsInstruction("TREM")) {
        return (dst.fullCols + 2 * CeilDiv(dst.fullCols, 64)) * SizeOf(dst.type);
    }
    return traits.op == Op::Power && IsFloat(dst.type) ? dst.usedRows * dst.usedCols * SizeOf(dst.type) : 0;
}

}  // namespace

void Elementwise(const Call& call, const Tile& dst, Source a, Source b, const Tile* tmp, bool precise)
{
    BeginVector(call);
    CheckRowMajor(dst);
    const Traits& traits = RequireInstruction(dst.type);
    const Op op = traits.op;
    if (op == Op::ShiftLeft || op == Op::ShiftRight) {
        CheckRange("the shift", b.scalar, 0, 8 * SizeOf(dst.type));
    }
    const Source last = op == Op::Copy ? a : b;
    const Dense lastValues = traits.spread == Spread::None ? ReadLike(last, dst) : ReadSpread(*last.tile, dst, traits);
    Dense first = op == Op::Copy ? lastValues : ReadLike(a, dst);
    Dense second = lastValues;
    if (op == Op::Reciprocal) {
        second = first;
        first = OnesLike(second);
    }
    // a2a3 computes a remainder in its destination, step by step.
    const bool mayCoincide = launch.is950 || op != Op::Fmod;
    CheckApart(dst, a.tile, mayCoincide);
    CheckApart(dst, b.tile, mayCoincide);
    if (const int64_t bytes = launch.is950 ? 0 : ScratchBytes(traits, dst, last)) {
        UseScratch(tmp, bytes, dst, a.tile, b.tile);
    }

    if (op == Op::Copy) {
        Write(dst, first);
    } else if (op == Op::And || op == Op::Or || op == Op::Not) {
        Write(dst, ApplyBitwise(op, first, second));
    } else if (op == Op::Fmod) {
        Write(dst, Remainder(first, second, IsInstruction("TREM"), precise));
    } else if ((op == Op::Divs || op == Op::Reciprocal) && !launch.is950) {
        const bool isDivisor = op == Op::Reciprocal || a.tile == nullptr;
        Write(dst, QuotientOnA2a3(dst, a.tile != nullptr ? *a.tile : *b.tile, isDivisor, first, second));
    } else if (op == Op::Div || op == Op::Divs || op == Op::Reciprocal) {
        Write(dst, Quotient(first, second, precise));
    } else {
        Write(dst, Apply(op, precise, first, second));
    }
    EndVector(dst, op == Op::Fmod ? REMAINDER_STEPS : 1);
}

}  // namespace npusim::tiles
