// The 8-bit and 4-bit floats. Each has so few values that a sorted table of them does the rounding.
#include "arithmetic.h"
#include "floats.h"
#include "state.h"

namespace npusim {
namespace {

constexpr int NONE = -1;

struct Layout {
    int exponentBits;
    int mantissaBits;
    int bias;
    int overflow;  // the code of the first magnitude that is not finite
    int nan;
};

// From DType::F8E4M3 on.
constexpr Layout FORMATS[] = {{4, 3, 7, 0x7f, 0x7f}, {5, 2, 15, 0x7c, 0x7f}, {8, 0, 127, 0xff, 0xff},
    {4, 3, 0, 0x6f, 0x80}, {2, 1, 1, NONE, 0}, {1, 2, 1, NONE, 0}};
constexpr int FORMAT_COUNT = sizeof(FORMATS) / sizeof(Layout);

int IndexOf(DType type)
{
    return static_cast<int>(type) - static_cast<int>(DType::F8E4M3);
}

// A prefix gives the width of the exponent, which has a sign and a hidden leading 1. The mantissa takes what is left.
float HiFloatMagnitude(int code)
{
    if (code < 8) {
        return code == 0 ? 0 : __builtin_ldexpf(1, code - 23);
    }
    const int width = code >= 0x20 ? (code >> 5) + 1 : code >= 0x10;
    const int mantissaBits = Smaller(5 - width, 3);
    const int field = code >> mantissaBits & ((1 << width) - 1);
    const int top = 1 << width >> 1;
    const int exponent = (field & top) != 0 ? -field : field | top;
    return __builtin_ldexpf((code & ((1 << mantissaBits) - 1)) | 1 << mantissaBits, exponent - mantissaBits);
}

// As if no code stood for infinity or NaN.
float MagnitudeOf(DType type, int code)
{
    if (type == DType::HiF8) {
        return HiFloatMagnitude(code);
    }
    const Layout& format = FORMATS[IndexOf(type)];
    const int exponent = code >> format.mantissaBits;
    const int mantissa = (code & ((1 << format.mantissaBits) - 1)) | (exponent != 0) << format.mantissaBits;
    return __builtin_ldexpf(mantissa, Larger(exponent, 1) - format.bias - format.mantissaBits);
}

struct Table {
    int sign;
    int count;
    uint8_t codes[128];  // by rising magnitude, up to the overflow
    float magnitudes[128];
};

const Table& TableOf(DType type)
{
    static Table tables[FORMAT_COUNT];
    Table& table = tables[IndexOf(type)];
    const Layout& format = FORMATS[IndexOf(type)];
    if (table.count != 0) {
        return table;
    }
    table.sign = 1 << (format.exponentBits + format.mantissaBits);
    for (int code = 0; code < table.sign; ++code) {
        table.magnitudes[code] = MagnitudeOf(type, code);
        if (type != DType::F8E5M2 || code <= format.overflow) {
            int place = table.count++;
            for (; place > 0 && table.magnitudes[table.codes[place - 1]] > table.magnitudes[code]; --place) {
                table.codes[place] = table.codes[place - 1];
            }
            table.codes[place] = code;
        }
    }
    return table;
}

}  // namespace

float DecodeNarrow(DType type, uint8_t code)
{
    if (type == DType::F8E8M0) {
        return code == 0xff ? __builtin_nanf("") : FloatOfBits(code << 23);
    }
    const Table& table = TableOf(type);
    const Layout& format = FORMATS[IndexOf(type)];
    const int rest = code & (table.sign - 1);
    if (type == DType::HiF8 ? code == format.nan : rest == 0x7f || (type == DType::F8E5M2 && rest > format.overflow)) {
        return __builtin_nanf("");
    }
    const float magnitude = rest == format.overflow ? __builtin_inff() : table.magnitudes[rest];
    return code != rest ? -magnitude : magnitude;
}

uint8_t EncodeNarrow(DType type, float value, Rounding mode, bool saturates)
{
    if (type == DType::F8E8M0) {
        return BitsOfFloat(value) >> 23;
    }
    const Table& table = TableOf(type);
    const Layout& format = FORMATS[IndexOf(type)];
    if (value != value) {
        return saturates && (type == DType::HiF8 || !IsControlBitSet(KEEP_FLOAT8_NAN)) ? 0 : format.nan;
    }
    const bool isNegative = __builtin_signbit(value);
    const float magnitude = __builtin_fabsf(value);
    int low = 0;
    for (int step = 64; step > 0; step /= 2) {
        low += low + step < table.count && table.magnitudes[table.codes[low + step]] <= magnitude ? step : 0;
    }
    const int high = Smaller(low + 1, table.count - 1);
    const float below = magnitude - table.magnitudes[table.codes[low]];
    const float above = table.magnitudes[table.codes[high]] - magnitude;
    bool rises = below > above || (below == above && (mode == Rounding::Round || type == DType::HiF8 || low % 2 != 0));
    if (mode == Rounding::Floor || mode == Rounding::Ceil || mode == Rounding::Trunc) {
        rises = below > 0 && mode == (isNegative ? Rounding::Floor : Rounding::Ceil);
    }
    int place = rises ? high : low;
    place -= saturates && table.codes[place] == format.overflow;
    const bool hasSign = isNegative && (place != 0 || type != DType::HiF8);
    return table.codes[place] | (hasSign ? table.sign : 0);
}

}  // namespace npusim
