// Conversions between element types.
#include "arithmetic.h"
#include "floats.h"
#include "state.h"

namespace npusim {
namespace {

template <typename To, typename From>
void CopyAs(void* to, const void* from, int64_t count)
{
    for (int64_t index = 0; index < count; ++index) {
        static_cast<To*>(to)[index] = static_cast<To>(static_cast<const From*>(from)[index]);
    }
}

// Without calls to libm, which would cost several times as much as the rest of a Cast.
__attribute__((always_inline)) inline double RoundToWhole(Rounding mode, double value)
{
    constexpr double ALL_WHOLE = 0x1p52;
    if (!(__builtin_fabs(value) < ALL_WHOLE)) {
        return value;
    }
    const int64_t truncated = static_cast<int64_t>(value);
    const double rest = value - static_cast<double>(truncated);
    int64_t step = 0;
    switch (mode) {
        case Rounding::Floor:
            step = -(rest < 0);
            break;
        case Rounding::Ceil:
            step = rest > 0;
            break;
        case Rounding::Round:
            step = (rest >= 0.5) - (rest <= -0.5);
            break;
        case Rounding::Odd:
            step = truncated % 2 != 0 ? 0 : (rest > 0) - (rest < 0);
            break;
        case Rounding::Trunc:
            break;
        default:
            return __builtin_copysign(__builtin_fabs(value) + ALL_WHOLE - ALL_WHOLE, value);
    }
    return __builtin_copysign(static_cast<double>(truncated + step), value);
}

// Rounds to a value that `type` holds exactly, or to infinity.
float RoundToFormat(Rounding mode, DType type, double value)
{
    if (!__builtin_isfinite(value)) {
        return static_cast<float>(value);
    }
    const int digits = type == DType::F16 ? 11 : type == DType::BF16 ? 8 : 24;
    const int leastExponent = type == DType::F16 ? -13 : -125;
    const double largest = __builtin_ldexp(1 - __builtin_ldexp(1, -digits), type == DType::F16 ? 16 : 128);
    int exponent;
    __builtin_frexp(value, &exponent);
    const int scale = Larger(exponent, leastExponent) - digits;
    const double rounded = __builtin_ldexp(RoundToWhole(mode, __builtin_ldexp(value, -scale)), scale);
    if (__builtin_fabs(rounded) <= largest) {
        return static_cast<float>(rounded);
    }
    const bool towardZero =
        mode == Rounding::Trunc || mode == Rounding::Odd || mode == (value > 0 ? Rounding::Floor : Rounding::Ceil);
    return static_cast<float>(__builtin_copysign(towardZero ? largest : __builtin_inf(), value));
}

// A double that rounds to any narrower format as `value` itself would: lost bits leave a trace in the last one kept.
double StickyDouble(int64_t value)
{
    constexpr int64_t EXACT = int64_t{1} << 53;
    constexpr int64_t LOST = 0x7ff;
    if (-EXACT <= value && value <= EXACT) {
        return static_cast<double>(value);
    }
    return static_cast<double>((value & ~LOST) | ((value & LOST) != 0 ? LOST + 1 : 0));
}

struct Limits {
    int64_t low;
    int64_t high;
};

Limits LimitsOf(DType type)
{
    const int64_t high = INT64_MAX >> (64 - 8 * SizeOf(type));
    if (type == DType::I4) {
        return {-8, 7};
    }
    const bool isUnsigned = type == DType::U8 || type == DType::U16 || type == DType::U32;
    return isUnsigned ? Limits{0, 2 * high + 1} : Limits{-high - 1, high};
}

bool IsNarrow(DType type)
{
    return IsFloat(type) && type > DType::F64;
}

void ConvertFloats(Rounding mode, Values to, Values from, int64_t count, bool saturates)
{
    float room[CHUNK];
    const float* values = WidenFloats(from, count, room);
    if (IsNarrow(to.type)) {
        for (int64_t index = 0; index < count; ++index) {
            to.data[index] = EncodeNarrow(to.type, values[index], mode, saturates);
        }
        return;
    }
    if (!IsFloat(to.type)) {
        const Limits limits = LimitsOf(to.type);
        int64_t wholes[CHUNK];
        for (int64_t index = 0; index < count; ++index) {
            const double whole = RoundToWhole(mode, values[index]);
            if (!saturates && __builtin_isfinite(whole)) {
                const uint64_t low = static_cast<uint64_t>(__builtin_fmod(__builtin_fabs(whole), 0x1p64));
                wholes[index] = whole < 0 ? -low : low;
            } else if (whole >= static_cast<double>(limits.high)) {
                wholes[index] = limits.high;
            } else {
                wholes[index] = whole == whole ? static_cast<int64_t>(Larger<double>(whole, limits.low)) : 0;
            }
        }
        NarrowIntegers(to, wholes, count);
        return;
    }
    if (to.type == from.type) {
        for (int64_t index = 0; index < count; ++index) {
            room[index] = static_cast<float>(RoundToWhole(mode, values[index]));
            room[index] += launch.is950 ? -0.0f : 0.0f;  // the 910B loses the sign of zero
        }
        values = room;
    } else if (mode != Rounding::None && mode != Rounding::Rint) {
        for (int64_t index = 0; index < count; ++index) {
            room[index] = RoundToFormat(mode, to.type, values[index]);
        }
        values = room;
    }
    NarrowFloats(to, values, count);
    if (saturates && SizeOf(to.type) == 2 && !IsNarrow(from.type)) {
        SaturateFloats(to, count);
    }
}

void ConvertIntegers(Rounding mode, Values to, Values from, int64_t count, bool saturates)
{
    int64_t wholes[CHUNK];
    WidenIntegers(from, count, wholes);
    if (to.type == DType::F64) {
        CopyAs<double, int64_t>(to.data, wholes, count);
    } else if (IsFloat(to.type)) {
        const bool scaled = from.type == DType::I32 && to.type == DType::F16;
        const bool nearest = scaled || mode == Rounding::None || mode == Rounding::Rint;
        const float scale = scaled && core->vector.hasDequantScale ? core->vector.dequantScale : 1.0f;
        float values[CHUNK];
        for (int64_t index = 0; index < count; ++index) {
            values[index] = nearest ? static_cast<float>(wholes[index]) * scale
                                    : RoundToFormat(mode, to.type, StickyDouble(wholes[index]));
        }
        NarrowFloats(to, values, count);
    } else {
        const Limits limits = LimitsOf(to.type);
        const bool clamps = saturates || SizeOf(to.type) > SizeOf(from.type);
        for (int64_t index = 0; clamps && index < count; ++index) {
            wholes[index] = Smaller(Larger(wholes[index], limits.low), limits.high);
        }
        NarrowIntegers(to, wholes, count);
    }
}

}  // namespace

const float* WidenFloats(Values from, int64_t count, float* room)
{
    const uint16_t* narrow = reinterpret_cast<const uint16_t*>(from.data);
    if (from.type == DType::F16) {
        for (int64_t index = 0; index < count; ++index) {
            room[index] = HalfToFloat(narrow[index]);
        }
    } else if (from.type == DType::BF16) {
        for (int64_t index = 0; index < count; ++index) {
            room[index] = BfloatToFloat(narrow[index]);
        }
    } else if (IsNarrow(from.type)) {
        for (int64_t index = 0; index < count; ++index) {
            room[index] = DecodeNarrow(from.type, from.data[index]);
        }
    } else {
        return reinterpret_cast<const float*>(from.data);
    }
    return room;
}

void NarrowFloats(Values to, const float* from, int64_t count)
{
    uint16_t* narrow = reinterpret_cast<uint16_t*>(to.data);
    if (to.type == DType::F16) {
        for (int64_t index = 0; index < count; ++index) {
            narrow[index] = FloatToHalf(from[index]);
        }
    } else if (to.type == DType::BF16) {
        for (int64_t index = 0; index < count; ++index) {
            narrow[index] = FloatToBfloat(from[index]);
        }
    } else {
        memmove(to.data, from, count * sizeof(float));
    }
}

void WidenIntegers(Values from, int64_t count, int64_t* to)
{
    switch (from.type) {
        case DType::I8: case DType::I4:
            return CopyAs<int64_t, int8_t>(to, from.data, count);
        case DType::Bool: case DType::U8:
            return CopyAs<int64_t, uint8_t>(to, from.data, count);
        case DType::I16:
            return CopyAs<int64_t, int16_t>(to, from.data, count);
        case DType::U16:
            return CopyAs<int64_t, uint16_t>(to, from.data, count);
        case DType::I32:
            return CopyAs<int64_t, int32_t>(to, from.data, count);
        case DType::U32:
            return CopyAs<int64_t, uint32_t>(to, from.data, count);
        default:
            memcpy(to, from.data, count * sizeof(int64_t));
    }
}

void NarrowIntegers(Values to, const int64_t* from, int64_t count)
{
    switch (SizeOf(to.type)) {
        case 1:
            return CopyAs<uint8_t, int64_t>(to.data, from, count);
        case 2:
            return CopyAs<uint16_t, int64_t>(to.data, from, count);
        case 4:
            return CopyAs<uint32_t, int64_t>(to.data, from, count);
        default:
            memcpy(to.data, from, count * sizeof(int64_t));
    }
}

float RoundTo(DType type, float value)
{
    if (type == DType::F16) {
        return HalfToFloat(FloatToHalf(value));
    }
    return type == DType::BF16 ? BfloatToFloat(FloatToBfloat(value)) : value;
}

void SaturateFloats(Values values, int64_t count)
{
    const uint16_t infinity = values.type == DType::F16 ? 0x7c00 : 0x7f80;
    uint16_t* codes = reinterpret_cast<uint16_t*>(values.data);
    for (int64_t index = 0; index < count; ++index) {
        const uint16_t magnitude = codes[index] & 0x7fff;
        codes[index] = magnitude > infinity ? 0 : codes[index] - (magnitude == infinity);
    }
}

void Convert(Rounding mode, Values to, Values from, int64_t count, bool saturates)
{
    const auto convert = IsFloat(from.type) ? ConvertFloats : ConvertIntegers;
    for (int64_t done = 0; done < count; done += CHUNK) {
        const int64_t length = Smaller(CHUNK, count - done);
        uint8_t unpacked[CHUNK];
        for (int64_t index = 0; IsPacked(from.type) && index < length; ++index) {
            const uint8_t code = from.data[(done + index) / 2] >> index % 2 * 4 & 0xf;
            unpacked[index] = from.type == DType::I4 ? (code ^ 8) - 8 : code;
        }
        convert(mode, IsPacked(to.type) ? Values{unpacked, to.type} : Advance(to, done),
            IsPacked(from.type) ? Values{unpacked, from.type} : Advance(from, done), length, saturates);
        for (int64_t index = 0; IsPacked(to.type) && index < length; index += 2) {
            to.data[(done + index) / 2] = (unpacked[index] & 0xf) | unpacked[index + 1] << 4;
        }
    }
}

void Convert(Rounding mode, Values to, Values from, int64_t count)
{
    Convert(mode, to, from, count, Saturates(to.type, true));
}

uint64_t CastScalar(DType to, DType from, uint64_t bits, Rounding mode, bool saturates)
{
    uint64_t result = 0;
    Convert(mode, {reinterpret_cast<uint8_t*>(&result), to}, {reinterpret_cast<uint8_t*>(&bits), from}, 1,
        saturates || !IsFloat(to));
    return result;
}

}  // namespace npusim
