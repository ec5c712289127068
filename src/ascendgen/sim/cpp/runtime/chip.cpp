#include "chip.h"

#include "state.h"

namespace npusim {
namespace {

using namespace types;

constexpr Chip CHIP_910B = {"the 910B", 196608, {512 << 10, 64 << 10, 64 << 10, 128 << 10, 1 << 10, 2 << 10}};
constexpr Chip CHIP_950 = {"the 950", 253952, {512 << 10, 64 << 10, 64 << 10, 256 << 10, 4 << 10, 4 << 10}};

using ModeSet = uint32_t;

constexpr ModeSet Mode(Rounding mode)
{
    return 1u << static_cast<int>(mode);
}

constexpr ModeSet NONE = Mode(Rounding::None);
constexpr ModeSet FIVE = Mode(Rounding::Rint) | Mode(Rounding::Floor) | Mode(Rounding::Ceil) | Mode(Rounding::Round) |
                         Mode(Rounding::Trunc);
constexpr const char* MODE_NAMES[] = {"NONE", "RINT", "FLOOR", "CEIL", "ROUND", "TRUNC", "ODD", "HYBRID"};
constexpr TypeSet FLOAT4S = Only(DType::F4E2M1) | Only(DType::F4E1M2);

struct CastRule {
    DType from;
    Support to;
    ModeSet modes;
};

constexpr CastRule CAST_RULES[] = {
    {DType::F32, {F16, 0}, FIVE | NONE | Mode(Rounding::Odd)},
    {DType::F32, {BF16 | F32 | I16 | I32 | I64, 0}, FIVE},
    {DType::F16, {F32, 0}, NONE},
    {DType::F16, {I16 | I32, BF16}, FIVE},
    {DType::F16, {INT8S, 0}, FIVE | NONE},
    {DType::BF16, {F32, 0}, NONE},
    {DType::BF16, {I32, F16}, FIVE},
    {DType::I8, {F16, I16 | I32}, NONE},
    {DType::U8, {F16, U16 | U32}, NONE},
    {DType::I16, {F16, 0}, FIVE | NONE},
    {DType::I16, {F32, U8 | INT32S}, NONE},
    {DType::I32, {F32 | F16, 0}, FIVE | NONE},
    {DType::I32, {I16 | I64, U8 | U16}, NONE},
    {DType::I64, {F32, Only(DType::F64)}, FIVE},
    {DType::I64, {I32, 0}, NONE},
    {DType::U16, {0, U8 | U32}, NONE},
    {DType::U32, {0, U8 | INT16S}, NONE},
    {DType::F32, {0, Only(DType::F8E4M3) | Only(DType::F8E5M2)}, Mode(Rounding::Rint)},
    {DType::F32, {0, Only(DType::HiF8)}, Mode(Rounding::Round)},
    {DType::F16, {0, Only(DType::HiF8)}, Mode(Rounding::Round)},
    {DType::F16, {Only(DType::I4), 0}, FIVE | NONE},
    {DType::BF16, {0, FLOAT4S}, FIVE},
    {DType::BF16, {0, Only(DType::F8E8M0)}, FIVE | NONE},
    {DType::I16, {0, Only(DType::I4)}, NONE},
    {DType::F8E4M3, {0, F32}, NONE},
    {DType::F8E5M2, {0, F32}, NONE},
    {DType::F8E8M0, {0, BF16}, NONE},
    {DType::HiF8, {0, FLOATS}, NONE},
    {DType::F4E2M1, {0, BF16}, NONE},
    {DType::F4E1M2, {0, BF16}, NONE},
    {DType::I4, {F16, BF16 | I16}, NONE},
};

bool Has(Support support, DType type)
{
    return ((support.everywhere | (launch.is950 ? support.addedBy950 : 0)) & Only(type)) != 0;
}

const CastRule& RuleFor(DType to, DType from)
{
    for (const CastRule& rule : CAST_RULES) {
        if (rule.from == from && Has(rule.to, to)) {
            return rule;
        }
    }
    if (launch.is950 && (to == DType::Other || from == DType::Other || from == DType::F64)) {
        Fail("not-modelled", "", "is not modelled for complex types and float64, so this kernel cannot be checked");
    }
    Fail("unsupported-cast", "", "from %s to %s does not exist on %s; go through a third type", NameOf(from),
        NameOf(to), ThisChip().name);
}

constexpr OpTraits RoutineTraits(int steps, int scratchForHalf, int scratchForFloat, Support support = {FLOATS, 0})
{
    return {support, false, steps, scratchForHalf, scratchForFloat, false};
}

}  // namespace

const Chip& ThisChip()
{
    return launch.is950 ? CHIP_950 : CHIP_910B;
}

uint32_t CapacityOf(Memory memory)
{
    return memory == Memory::UB ? ThisChip().ubBytes : ThisChip().cubeBytes[static_cast<int>(memory) - 1];
}

OpTraits TraitsOf(Op op)
{
    switch (op) {
        case Op::Add: case Op::Sub: case Op::Max: case Op::Min:
            return {{ARITHMETIC, BF16 | INTEGERS}};
        case Op::Mul:
            return {{ARITHMETIC, BF16 | (INTEGERS & ~INT8S)}};
        case Op::Div:
            return {{FLOATS, INTEGERS & ~INT8S}, true};
        case Op::Adds: case Op::Maxs: case Op::Mins:
            return {{ARITHMETIC, BF16 | INT8S | INT64S}};
        case Op::Subs:
            return {{0, ARITHMETIC | BF16 | INT64S}};
        case Op::Muls:
            return {{ARITHMETIC, BF16 | INT64S}};
        case Op::Divs:
            return {{0, FLOATS | INT64S}, true};
        case Op::And: case Op::Or:
            return {{INT16S, INTEGERS}};
        case Op::Not:
            return {{INT16S, INTEGERS | FLOATS}};
        case Op::ShiftLeft: case Op::ShiftRight:
            return {{INT16S | INT32S, INTEGERS}};
        case Op::Abs:
            return {{FLOATS, I8 | I16 | I32 | I64}};
        case Op::Neg:
            return {{0, ARITHMETIC | I8 | I64}};
        case Op::Exp: case Op::Ln: case Op::Sqrt:
            return {{FLOATS, 0}, true};
        case Op::Rsqrt:
            return {{FLOATS, 0}, launch.is950};
        case Op::Reciprocal:
            return {{FLOATS, INT64S}, launch.is950};
        case Op::Relu:
            return {{FLOATS | I32, I64}};
        case Op::AddRelu: case Op::SubRelu:
            return {{FLOATS | I16, I64}};
        case Op::LeakyRelu:
            return {{FLOATS, 0}};
        case Op::MulAddDst: case Op::FusedMulAdd:
            return {{FLOATS, BF16 | INT64S}};
        case Op::Duplicate: case Op::Copy:
            return {{MOVABLE, ~TypeSet{0}}};
        case Op::Tanh:
            return RoutineTraits(9, 4, 1);
        case Op::Erf: case Op::Sin: case Op::Cos:
            return RoutineTraits(26, 8, 3);
        case Op::Sigmoid:
            return RoutineTraits(7, 1, 1);
        case Op::Silu:
            return RoutineTraits(6, 0, 0);
        case Op::Log: case Op::Log2: case Op::Log10:
            return RoutineTraits(3, 0, 0);
        case Op::Power:
            return RoutineTraits(30, 14, 4, {FLOATS | I32, BF16 | (INTEGERS & ~INT64S)});
        case Op::Fmod:
            return RoutineTraits(5, 8, 1);
        case Op::Floor:
            return RoutineTraits(1, 2, 0);
        case Op::Ceil: case Op::Frac:
            return RoutineTraits(1, 2, 1);
        case Op::Trunc:
            return {{FLOATS, 0}, false, 1, 2, 1};
        case Op::Round: case Op::RoundAway:
            return {{FLOATS, 0}, false, 1, 1, 0};
        case Op::Sign:
            return RoutineTraits(6, 3, 3, {FLOATS, I64});
        case Op::Xor:
            return RoutineTraits(4, 1, 1, {INT16S, 0});
        case Op::ClampMax: case Op::ClampMin:
            return RoutineTraits(2, 0, 0);
        default:
            return RoutineTraits(26, 1, 1);
    }
}

void RequireType(DType type, Support support)
{
    if (!Has(support, type)) {
        if (launch.is950 && type == DType::Other) {
            Fail("not-modelled", "", "is not modelled for complex types, so this kernel cannot be checked");
        }
        Fail("unsupported-dtype", "", "does not take %s on %s; cast to a type that it takes", NameOf(type),
            ThisChip().name);
    }
}

void RequireCast(DType to, DType from, Rounding mode)
{
    const ModeSet modes = RuleFor(to, from).modes;
    if (mode == Rounding::Hybrid && to == DType::HiF8) {
        Fail("not-modelled", "", "with CAST_HYBRID is not modelled, so this kernel cannot be checked");
    }
    if ((modes & Mode(mode)) == 0) {
        Breach("unsupported-cast", "", "from %s to %s has no rounding mode CAST_%s, and converts nothing; use CAST_%s",
            NameOf(from), NameOf(to), MODE_NAMES[static_cast<int>(mode)], MODE_NAMES[__builtin_ctz(modes)]);
    }
}

Rounding RequireRegisterCast(DType to, DType from, Rounding mode)
{
    if (to == from || (from == DType::I32 && to == DType::F16)) {
        Fail("unsupported-cast", "", "from %s to %s does not exist for registers", NameOf(from), NameOf(to));
    }
    if (RuleFor(to, from).modes == NONE) {
        return Rounding::None;
    }
    RequireCast(to, from, mode);
    return mode;
}

}  // namespace npusim
