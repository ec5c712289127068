#include "table.h"

#include "../../runtime/state.h"

namespace npusim::tiles {
namespace {

using namespace types;

constexpr TypeSet F = F16 | F32;
constexpr TypeSet I = I16 | I32;
constexpr TypeSet U = U16 | U32;
constexpr TypeSet B = I8 | U8;
constexpr TypeSet ANY = F | I | U | B | BF16;

constexpr Support ADDITIVE = {F | I, U | B | BF16};
constexpr Support MULTIPLICATIVE = {F | I, U | BF16};

constexpr Traits INSTRUCTIONS[] = {
    {"TADD", Op::Add, ADDITIVE},
    {"TSUB", Op::Sub, ADDITIVE},
    {"TMAX", Op::Max, ADDITIVE},
    {"TMIN", Op::Min, ADDITIVE},
    {"TADDS", Op::Add, ADDITIVE},
    {"TSUBS", Op::Sub, ADDITIVE},
    {"TMAXS", Op::Max, ADDITIVE},
    {"TMINS", Op::Min, ADDITIVE},
    {"TMUL", Op::Mul, MULTIPLICATIVE},
    {"TMULS", Op::Mul, MULTIPLICATIVE},
    {"TNEG", Op::Neg, MULTIPLICATIVE},
    {"TDIV", Op::Div, {F, I | U}},
    {"TDIVS", Op::Divs, {F | I, U}},
    {"TRECIP", Op::Reciprocal, {F | I, U}},
    {"TFMOD", Op::Fmod, {F32, F16 | I | U}},
    {"TFMODS", Op::Fmod, {F32, F16 | I | U}},
    {"TREM", Op::Fmod, {F32 | I32, F16 | I16 | U}},
    {"TEXP", Op::Exp, {F, 0}},
    {"TLOG", Op::Ln, {F, 0}},
    {"TSQRT", Op::Sqrt, {F, 0}},
    {"TRSQRT", Op::Rsqrt, {F, 0}},
    {"TABS", Op::Abs, {F, I | I8}},
    {"TRELU", Op::Relu, {F | I32, 0}},
    {"TPOW", Op::Power, {F32 | I | U | B, F16}},
    {"TAND", Op::And, {I | U | B, 0}},
    {"TOR", Op::Or, {I | U | B, 0}},
    {"TNOT", Op::Not, {I | U | B, 0}},
    {"TSHLS", Op::ShiftLeft, {I | U, B}},
    {"TSHRS", Op::ShiftRight, {I | U, B}},
    {"TMOV", Op::Copy, {ANY, 0}},
    {"TEXPANDS", Op::Copy, {ANY, 0}},
    {"TCMP", Op::Copy, {F | I32, ANY}},
    {"TCMPS", Op::Copy, {F | I32, ANY}},  // a2a3 accepts 16-bit integers too, but compares their bits as half
    {"TSEL", Op::Copy, {ANY & ~B, B}},
    {"TSELS", Op::Copy, {F | I | U, B}},
    {"TROWSUM", Op::Add, {F | I, 0}},
    {"TROWMAX", Op::Max, {F | I, B}},
    {"TROWMIN", Op::Min, {F | I, B}},
    {"TCOLSUM", Op::Add, ADDITIVE},
    {"TCOLMAX", Op::Max, ADDITIVE},
    {"TCOLMIN", Op::Min, ADDITIVE},
    {"TROWEXPAND", Op::Copy, {ANY, 0}, Spread::PerRow},
    {"TROWEXPANDSUB", Op::Sub, ADDITIVE, Spread::PerRow},
    {"TROWEXPANDMUL", Op::Mul, ADDITIVE, Spread::PerRow},
    {"TROWEXPANDDIV", Op::Div, {F, ANY}, Spread::PerRow},
    {"TCOLEXPAND", Op::Copy, {ANY, 0}, Spread::PerColumn},
    {"TCOLEXPANDSUB", Op::Sub, ADDITIVE, Spread::PerColumn},
};

// From docs/isa/TCVT.md.
struct Conversion {
    DType from;
    TypeSet onA2a3;
    TypeSet onA5;
};

constexpr Conversion CONVERSIONS[] = {
    {DType::F32, F | BF16 | I, F | BF16 | I},
    {DType::F16, F32 | I | B, F32 | I | B},
    {DType::BF16, F32 | I32, F | I32},
    {DType::I16, F, F | U8 | I32 | U32},
    {DType::I32, F | I16, F32 | I16 | U16 | U8},
    {DType::U32, 0, U8 | U16 | I16},
    {DType::I8, F16, F16 | I},
    {DType::U8, F16, F16 | U16},
};

}  // namespace

const Traits& RequireInstruction(DType type)
{
    for (const Traits& traits : INSTRUCTIONS) {
        if (IsInstruction(traits.name)) {
            RequireType(type, traits.support);
            return traits;
        }
    }
    NotModelled(now.call);
}

bool IsInstruction(const char* name)
{
    return strcmp(now.call.name, name) == 0;
}

void RequireConversion(DType to, DType from)
{
    for (const Conversion& conversion : CONVERSIONS) {
        if (conversion.from == from && ((launch.is950 ? conversion.onA5 : conversion.onA2a3) & Only(to)) != 0) {
            return;
        }
    }
    Fail("unsupported-cast", "", "cannot convert %s to %s on %s; go through a type between them", NameOf(from),
        NameOf(to), ThisChip().name);
}

}  // namespace npusim::tiles
