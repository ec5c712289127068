// TCVT, whose saturation depends on the types, the chip and the caller.
#include "../../runtime/floats.h"
#include "operands.h"
#include "table.h"

namespace npusim::tiles {
namespace {

constexpr uint16_t SIGN_BIT = 0x8000;

bool WrapsByDefault(DType to, DType from)
{
    return (from == DType::F16 && SizeOf(to) == 1) || (to == DType::I16 && (Only(from) & (types::FLOATS | types::I32)));
}

// For the int32 values on a2a3. From float, whole repeats go row by row, and the rows' tails together.
int64_t ScratchBytes(const Tile& src)
{
    if (src.type == DType::F16) {
        return REPEAT_BYTES;
    }
    const int64_t rowBytes = src.usedCols * sizeof(float);
    const int64_t tailBytes = AlignUp(rowBytes % REPEAT_BYTES, BLOCK_BYTES);
    const int64_t beforeLastTail = (Smaller(src.usedRows, MAX_REPEATS) - 1) * src.fullCols * sizeof(float);
    const int64_t repeats = Smaller(rowBytes / REPEAT_BYTES, MAX_REPEATS);
    return Larger(repeats * REPEAT_BYTES, tailBytes != 0 ? beforeLastTail + tailBytes : 0);
}

// The low bits of the value as an int32.
Dense Wrapped(const Dense& values, DType type, Rounding mode)
{
    const Dense whole = IsFloat(values.type) ? Converted(values, DType::I32, mode) : values;
    const Dense result = Allocate(type, values.rows, values.cols);
    for (int64_t index = 0; index < values.Count(); ++index) {
        int64_t value;
        WidenIntegers(Advance(whole, index), 1, &value);
        NarrowIntegers(Advance(result, index), &value, 1);
    }
    result.InheritTaint(values);
    return result;
}

// Infinity becomes the largest finite value, and NaN becomes 0.
void SaturateShortFloats(const Dense& values)
{
    const uint16_t infinity = (values.type == DType::F16 ? FloatToHalf : FloatToBfloat)(__builtin_inff());
    uint16_t* const bits = reinterpret_cast<uint16_t*>(values.data);
    for (int64_t index = 0; index < values.Count(); ++index) {
        const uint16_t magnitude = bits[index] & ~SIGN_BIT;
        if (magnitude >= infinity) {
            bits[index] = magnitude == infinity ? bits[index] - 1 : 0;
        }
    }
}

}  // namespace

void Convert(const Call& call, const Tile& dst, const Tile& src, const Tile* tmp, Rounding mode, Saturation saturation)
{
    BeginVector(call);
    CheckRowMajor(dst);
    CheckRowMajor(src);
    RequireConversion(dst.type, src.type);
    CheckValidRegion(src, dst.usedRows, dst.usedCols);
    CheckApart(dst, &src, true);
    const Dense values = Read(src, src.usedRows, src.usedCols);

    const bool byDefault = WrapsByDefault(dst.type, src.type);
    const bool mayTurnOff = launch.is950 || byDefault || tmp != nullptr;
    const bool saturates = saturation == Saturation::ByTypes ? !byDefault : saturation == Saturation::On || !mayTurnOff;
    if (!saturates && !launch.is950 && byDefault && IsFloat(src.type) && dst.type != DType::U8) {
        UseScratch(tmp, ScratchBytes(src), dst, &src);
    }
    const bool wraps = !saturates && !IsFloat(dst.type);
    const Dense result = wraps ? Wrapped(values, dst.type, mode) : Converted(values, dst.type, mode);
    if (saturates && launch.is950 && IsFloat(src.type) && IsFloat(dst.type) && dst.type != DType::F32) {
        SaturateShortFloats(result);
    }
    Write(dst, result);
    EndVector(SizeOf(dst.type) > SizeOf(src.type) ? dst : src);
}

}  // namespace npusim::tiles
