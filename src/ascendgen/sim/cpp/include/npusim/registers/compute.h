// Arithmetic on registers and masks. Some calls also have an older name.
#pragma once

#include "types.h"

namespace AscendC {

using LogAlgo = LnAlgo;
using Log2Algo = LnAlgo;
using Log10Algo = LnAlgo;

namespace Reg {

template <typename Algorithm>
struct SpecificMode {
    MaskMergeMode mrgMode = MaskMergeMode::ZEROING;
    Algorithm algo = Algorithm::INTRINSIC;
};

template <typename Algorithm>
struct PreciseMode {
    MaskMergeMode mrgMode = MaskMergeMode::ZEROING;
    bool precisionMode = false;
    Algorithm algo = Algorithm::INTRINSIC;
};

using ExpSpecificMode = SpecificMode<ExpAlgo>;
using LnSpecificMode = SpecificMode<LnAlgo>;
using LogSpecificMode = LnSpecificMode;
using Log2SpecificMode = LnSpecificMode;
using Log10SpecificMode = LnSpecificMode;
using DivSpecificMode = PreciseMode<DivAlgo>;
using SqrtSpecificMode = PreciseMode<SqrtAlgo>;

}  // namespace Reg
}  // namespace AscendC

namespace npusim::reg {

constexpr Options OptionsOf(AscendC::Reg::MaskMergeMode mode)
{
    return {mode == AscendC::Reg::MaskMergeMode::MERGING, false};
}

template <typename Mode>
constexpr Options OptionsOf(const Mode* mode)
{
    return {OptionsOf(mode->mrgMode).merges, IsPrecise(mode->algo)};
}

template <auto mode, Instruction instruction>
struct Checked {
    static constexpr Options OPTIONS = OptionsOf(mode);
    static_assert(!OPTIONS.merges || instruction == Instruction::Add || instruction == Instruction::Max ||
                      instruction == Instruction::Min || instruction == Instruction::Move,
        "only Add, Max, Min, Move and Duplicate have the mode MERGING");
};

constexpr Rounding RoundingOf(AscendC::RoundMode mode)
{
    return mode == AscendC::RoundMode::UNKNOWN ? Rounding::None : static_cast<Rounding>(mode);
}

}  // namespace npusim::reg

namespace AscendC::Reg {

#define NPUSIM_AT npusim::Site at = {}
#define NPUSIM_MODE auto mode = MaskMergeMode::ZEROING
#define NPUSIM_COMPUTE(Name, Is, ...)                                                                            \
    {                                                                                                            \
        NPUSIM_SUITS(T, U);                                                                                      \
        constexpr auto IS = npusim::reg::Instruction::Is;                                                        \
        npusim::reg::Compute({#Name, at}, IS, npusim::reg::Checked<mode, IS>::OPTIONS, dst, __VA_ARGS__);        \
    }

#define NPUSIM_UNARY(Name, Is)                                \
    template <typename T = DefaultType, NPUSIM_MODE, typename U> \
    void Name(U& dst, U& src, MaskReg& mask, NPUSIM_AT) NPUSIM_COMPUTE(Name, Is, {src, 0}, {}, &mask)
NPUSIM_UNARY(Abs, Abs)
NPUSIM_UNARY(Neg, Neg)
NPUSIM_UNARY(Not, Not)
NPUSIM_UNARY(Relu, Relu)
NPUSIM_UNARY(Exp, Exp)
NPUSIM_UNARY(Sqrt, Sqrt)
NPUSIM_UNARY(Ln, Ln)
NPUSIM_UNARY(Log, Ln)
NPUSIM_UNARY(Log2, Log2)
NPUSIM_UNARY(Log10, Log10)
#undef NPUSIM_UNARY

#define NPUSIM_BINARY(Name, Is)                               \
    template <typename T = DefaultType, NPUSIM_MODE, typename U> \
    void Name(U& dst, U& a, U& b, MaskReg& mask, NPUSIM_AT) NPUSIM_COMPUTE(Name, Is, {a, 0}, {b, 0}, &mask)
NPUSIM_BINARY(Add, Add)
NPUSIM_BINARY(Sub, Sub)
NPUSIM_BINARY(Mul, Mul)
NPUSIM_BINARY(Div, Div)
NPUSIM_BINARY(Max, Max)
NPUSIM_BINARY(Min, Min)
NPUSIM_BINARY(And, And)
NPUSIM_BINARY(Or, Or)
NPUSIM_BINARY(Xor, Xor)
NPUSIM_BINARY(Prelu, LeakyRelu)
NPUSIM_BINARY(AbsSub, AbsSub)
NPUSIM_BINARY(FusedAbsSub, AbsSub)
NPUSIM_BINARY(MulAddDst, MulAddDst)
NPUSIM_BINARY(Mula, MulAddDst)
NPUSIM_BINARY(MulDstAdd, MulDstAdd)
NPUSIM_BINARY(FusedMulDstAdd, MulDstAdd)
#undef NPUSIM_BINARY

#define NPUSIM_WITH_SCALAR(Name, Is)                                          \
    template <typename T = DefaultType, typename Value, NPUSIM_MODE, typename U> \
    void Name(U& dst, U& src, Value value, MaskReg& mask, NPUSIM_AT)          \
        NPUSIM_COMPUTE(Name, Is, {src, 0}, npusim::reg::Scalar<U>(value), &mask)
NPUSIM_WITH_SCALAR(Adds, Add)
NPUSIM_WITH_SCALAR(Muls, Muls)
NPUSIM_WITH_SCALAR(Maxs, Max)
NPUSIM_WITH_SCALAR(Mins, Min)
NPUSIM_WITH_SCALAR(ShiftLefts, ShiftLeft)
NPUSIM_WITH_SCALAR(ShiftRights, ShiftRight)
NPUSIM_WITH_SCALAR(LeakyRelu, LeakyRelu)
NPUSIM_WITH_SCALAR(Axpy, Axpy)
#undef NPUSIM_WITH_SCALAR

#define NPUSIM_SHIFT(Name)                                                                            \
    template <typename T = DefaultType, typename Bits = DefaultType, NPUSIM_MODE, typename U, typename V> \
    void Name(U& dst, U& src, V& bits, MaskReg& mask, NPUSIM_AT)                                      \
    {                                                                                                 \
        static_assert(std::is_same<typename V::ActualT, std::make_signed_t<typename U::ActualT>>::value, \
            "the shifts are signed, and as wide as the data");                                        \
        NPUSIM_COMPUTE(Name, Name, {src, 0}, {bits, 0}, &mask)                                        \
    }
NPUSIM_SHIFT(ShiftLeft)
NPUSIM_SHIFT(ShiftRight)
#undef NPUSIM_SHIFT

#define NPUSIM_MOVE(Name)                                                                                  \
    template <typename T = DefaultType, MaskMergeMode mode = MaskMergeMode::MERGING, typename U>           \
    void Name(U& dst, U& src, const MaskReg& mask, NPUSIM_AT) NPUSIM_COMPUTE(Name, Move, {src, 0}, {}, &mask) \
    template <typename T = DefaultType, NPUSIM_MODE, typename U>                                           \
    void Name(U& dst, U& src, NPUSIM_AT) NPUSIM_COMPUTE(Name, Move, {src, 0}, {}, nullptr)
NPUSIM_MOVE(Move)
NPUSIM_MOVE(Copy)
#undef NPUSIM_MOVE

template <typename T = DefaultType, typename Value, typename U, NPUSIM_MODE>
void Duplicate(U& dst, Value value, NPUSIM_AT) NPUSIM_COMPUTE(Duplicate, Move, npusim::reg::Scalar<U>(value), {}, nullptr)

template <typename T = DefaultType, MaskMergeMode mode = MaskMergeMode::ZEROING, typename Value, typename U,
    typename = std::enable_if_t<!std::is_same<Value, U>::value>>
void Duplicate(U& dst, Value value, MaskReg& mask, NPUSIM_AT)
    NPUSIM_COMPUTE(Duplicate, Move, npusim::reg::Scalar<U>(value), {}, &mask)
#undef NPUSIM_COMPUTE

template <typename T = DefaultType, HighLowPart part = HighLowPart::LOWEST, NPUSIM_MODE, typename U>
void Duplicate(U& dst, U& src, MaskReg& mask, NPUSIM_AT)
{
    npusim::reg::Spread({"Duplicate", at}, dst, src, part == HighLowPart::HIGHEST, mode == MaskMergeMode::MERGING, mask);
}

template <typename T = DefaultType, CMPMODE mode = CMPMODE::EQ, typename U>
void Compare(MaskReg& dst, U& a, U& b, MaskReg& mask, NPUSIM_AT)
{
    NPUSIM_SUITS(T, U);
    npusim::reg::Compare({"Compare", at}, static_cast<npusim::Comparison>(mode), dst, a, {b, 0}, mask);
}

template <typename T = DefaultType, typename U>
void Select(U& dst, U& a, U& b, MaskReg& mask, NPUSIM_AT)
{
    NPUSIM_SUITS(T, U);
    npusim::reg::Select({"Select", at}, dst, a, b, mask);
}

template <typename To = DefaultType, typename From = DefaultType, const CastTrait& trait = castTrait, typename U,
    typename V>
void Cast(U& dst, V& src, MaskReg& mask, NPUSIM_AT)
{
    NPUSIM_SUITS(To, U);
    NPUSIM_SUITS(From, V);
    constexpr npusim::reg::Conversion HOW = {static_cast<int>(trait.layoutMode), npusim::reg::RoundingOf(trait.roundMode),
        trait.satMode == SatMode::SAT, trait.mrgMode == MaskMergeMode::MERGING};
    npusim::reg::Cast({"Cast", at}, HOW, dst, src, mask);
}

template <typename T = DefaultType, RoundMode rounding = RoundMode::CAST_NONE, NPUSIM_MODE, typename U>
void Truncate(U& dst, U& src, MaskReg& mask, NPUSIM_AT)
{
    npusim::reg::Truncate({"Truncate", at}, npusim::reg::RoundingOf(rounding), dst, src, mask);
}

template <typename T = DefaultType, typename U>
void Mull(U& low, U& high, U& a, U& b, MaskReg& mask, NPUSIM_AT)
{
    npusim::reg::MultiplyWide({"Mull", at}, low, high, a, b, mask);
}

#define NPUSIM_CARRYING(Name, NameWithInput, subtracts)                                                 \
    template <typename T = DefaultType, typename U>                                                     \
    void Name(MaskReg& carry, U& dst, U& a, U& b, MaskReg& mask, NPUSIM_AT)                             \
    {                                                                                                   \
        npusim::reg::AddWithCarry({#Name, at}, subtracts, carry, dst, a, b, nullptr, mask);             \
    }                                                                                                   \
    template <typename T = DefaultType, typename U>                                                     \
    void NameWithInput(MaskReg& carry, U& dst, U& a, U& b, MaskReg& carryIn, MaskReg& mask, NPUSIM_AT)  \
    {                                                                                                   \
        npusim::reg::AddWithCarry({#NameWithInput, at}, subtracts, carry, dst, a, b, &carryIn, mask);   \
    }
NPUSIM_CARRYING(Add, AddC, false)
NPUSIM_CARRYING(Sub, SubC, true)
NPUSIM_CARRYING(AddCarryOut, AddCarryOuts, false)
NPUSIM_CARRYING(SubCarryOut, SubCarryOuts, true)
#undef NPUSIM_CARRYING

#define NPUSIM_RENAMED(ComparesName, ExpSubName, MulsCastName, SqueezeName, UnsqueezeName)                            \
    template <typename T = DefaultType, CMPMODE mode = CMPMODE::EQ, typename U, typename Value>                       \
    void ComparesName(MaskReg& dst, U& src, Value value, MaskReg& mask, NPUSIM_AT)                                    \
    {                                                                                                                 \
        NPUSIM_SUITS(T, U);                                                                                           \
        npusim::reg::Compare({#ComparesName, at}, static_cast<npusim::Comparison>(mode), dst, src,                    \
            npusim::reg::Scalar<U>(value), mask);                                                                     \
    }                                                                                                                 \
    template <typename To = DefaultType, typename From = DefaultType, RegLayout layout = RegLayout::ZERO,             \
        NPUSIM_MODE, typename U, typename V>                                                                          \
    void ExpSubName(U& dst, V& a, V& b, MaskReg& mask, NPUSIM_AT)                                                     \
    {                                                                                                                 \
        npusim::reg::ExpOfDifference({#ExpSubName, at}, layout == RegLayout::ONE, dst, a, b, mask);                   \
    }                                                                                                                 \
    template <typename To = DefaultType, typename From = DefaultType, typename Value,                                 \
        RegLayout layout = RegLayout::ZERO, typename U, typename V>                                                   \
    void MulsCastName(U& dst, V& src, Value scale, MaskReg& mask, NPUSIM_AT)                                          \
    {                                                                                                                 \
        npusim::reg::ScaleToHalf({#MulsCastName, at}, static_cast<int>(layout), dst, src, scale, mask);               \
    }                                                                                                                 \
    template <typename T = DefaultType, GatherMaskMode mode = GatherMaskMode::NO_STORE_REG, typename U>               \
    void SqueezeName(U& dst, U& src, MaskReg& mask, NPUSIM_AT)                                                        \
    {                                                                                                                 \
        npusim::reg::Squeeze({#SqueezeName, at}, dst, src, mask, mode == GatherMaskMode::STORE_REG);                  \
    }                                                                                                                 \
    template <typename T = DefaultType, typename U>                                                                   \
    void UnsqueezeName(U& dst, MaskReg& mask, NPUSIM_AT)                                                              \
    {                                                                                                                 \
        npusim::reg::CountBefore({#UnsqueezeName, at}, dst, mask);                                                    \
    }
NPUSIM_RENAMED(Compares, ExpSub, MulsCast, Squeeze, Unsqueeze)
NPUSIM_RENAMED(CompareScalar, FusedExpSub, FusedMulsCast, GatherMask, PrefixSum)
#undef NPUSIM_RENAMED

// What follows `Of` are the template's leading parameters.
#define NPUSIM_REDUCE(Name, kind, Of, ...)                                                                     \
    template <__VA_ARGS__, NPUSIM_MODE, typename U, typename V>                                                \
    void Name(U& dst, const V& src, const MaskReg& mask, NPUSIM_AT)                                            \
    {                                                                                                          \
        npusim::reg::Reduce({#Name, at}, static_cast<npusim::Reduction>(kind), npusim::Group::Of, dst, src, mask); \
    }
NPUSIM_REDUCE(Reduce, kind, Repeat, ReduceType kind = ReduceType::SUM, typename = DefaultType, typename = DefaultType)
NPUSIM_REDUCE(ReduceDataBlock, kind, Block, ReduceType kind = ReduceType::SUM, typename = DefaultType)
NPUSIM_REDUCE(PairReduceElem, ReduceType::SUM, Pair, PairReduce = PairReduce::SUM, typename = DefaultType)
NPUSIM_REDUCE(ReduceSum, ReduceType::SUM, Repeat, typename = DefaultType, typename = DefaultType)
NPUSIM_REDUCE(ReduceMax, ReduceType::MAX, Repeat, typename = DefaultType)
NPUSIM_REDUCE(ReduceMin, ReduceType::MIN, Repeat, typename = DefaultType)
NPUSIM_REDUCE(ReduceSumWithDataBlock, ReduceType::SUM, Block, typename = DefaultType)
NPUSIM_REDUCE(ReduceMaxWithDataBlock, ReduceType::MAX, Block, typename = DefaultType)
NPUSIM_REDUCE(ReduceMinWithDataBlock, ReduceType::MIN, Block, typename = DefaultType)
#undef NPUSIM_REDUCE

template <typename T = DefaultType, IndexOrder order = IndexOrder::INCREASE_ORDER, typename Value, typename U>
void Arange(U& dst, Value first, NPUSIM_AT)
{
    npusim::reg::Arange({"Arange", at}, dst, npusim::reg::Scalar<U>(first).scalar, order == IndexOrder::DECREASE_ORDER);
}

template <typename T = DefaultType, typename Index = DefaultType, typename U, typename V>
void Gather(U& dst, U& src, V& index, NPUSIM_AT)
{
    static_assert(sizeof(typename U::ActualT) == sizeof(typename V::ActualT), "the index is as wide as the data");
    npusim::reg::Permute({"Gather", at}, dst, src, index);
}

template <typename From = DefaultType, typename To = DefaultType, HistogramsBinType bin, HistogramsType kind, typename U,
    typename V>
void Histograms(V& dst, U& src, MaskReg& mask, NPUSIM_AT)
{
    npusim::reg::Histogram({"Histograms", at}, dst, src, 128 * static_cast<int>(bin), kind == HistogramsType::ACCUMULATE,
        mask);
}

#define NPUSIM_FOR_MASKS(Name, interleaves)                                                   \
    template <typename T>                                                                     \
    void Name(MaskReg& low, MaskReg& high, MaskReg& a, MaskReg& b, NPUSIM_AT)                 \
    {                                                                                         \
        npusim::reg::WeaveMasks({#Name, at}, low, high, a, b, sizeof(T), interleaves);        \
    }
#define NPUSIM_WEAVE(Name, interleaves)                               \
    template <typename T = DefaultType, typename U>                   \
    void Name(U& low, U& high, U& a, U& b, NPUSIM_AT)                 \
    {                                                                 \
        npusim::reg::Weave({#Name, at}, low, high, a, b, interleaves); \
    }                                                                 \
    NPUSIM_FOR_MASKS(Name, interleaves)                               \
    NPUSIM_FOR_MASKS(Mask##Name, interleaves)
NPUSIM_WEAVE(Interleave, true)
NPUSIM_WEAVE(DeInterleave, false)
#undef NPUSIM_WEAVE
#undef NPUSIM_FOR_MASKS

#define NPUSIM_FOR_MASKS(Name, packs)                                                           \
    template <HighLowPart part = HighLowPart::LOWEST>                                           \
    void Name(MaskReg& dst, MaskReg& src, NPUSIM_AT)                                            \
    {                                                                                           \
        npusim::reg::ResizeMask({#Name, at}, dst, src, packs, part == HighLowPart::HIGHEST);    \
    }
#define NPUSIM_RESIZE(Name, packs)                                                                                  \
    template <typename To = DefaultType, typename From = DefaultType, HighLowPart part = HighLowPart::LOWEST,       \
        typename U, typename V, typename = typename U::ActualT>                                                     \
    void Name(U& dst, V& src, NPUSIM_AT)                                                                            \
    {                                                                                                               \
        static_assert(sizeof(typename U::ActualT) * (packs ? 4 : 1) == 2 * sizeof(typename V::ActualT),             \
            "Pack halves the width of the lanes, and UnPack doubles it");                                           \
        npusim::reg::Resize({#Name, at}, dst, src, part == HighLowPart::HIGHEST);                                   \
    }                                                                                                               \
    NPUSIM_FOR_MASKS(Name, packs)                                                                                   \
    NPUSIM_FOR_MASKS(Mask##Name, packs)
NPUSIM_RESIZE(Pack, true)
NPUSIM_RESIZE(UnPack, false)
#undef NPUSIM_RESIZE
#undef NPUSIM_FOR_MASKS

#define NPUSIM_MASK_CALL(Name, Is, second, enabled, ...)                                          \
    inline void Name(MaskReg& dst, MaskReg& a, __VA_ARGS__)                                       \
    {                                                                                             \
        npusim::reg::CombineMasks({#Name, at}, npusim::reg::MaskOp::Is, dst, a, second, enabled); \
    }
#define NPUSIM_OF_MASKS(Name, OlderName, ...)     \
    NPUSIM_MASK_CALL(Name, Name, __VA_ARGS__, NPUSIM_AT) \
    NPUSIM_MASK_CALL(OlderName, Name, __VA_ARGS__, NPUSIM_AT)
NPUSIM_OF_MASKS(And, MaskAnd, b, &mask, MaskReg& b, MaskReg& mask)
NPUSIM_OF_MASKS(Or, MaskOr, b, &mask, MaskReg& b, MaskReg& mask)
NPUSIM_OF_MASKS(Xor, MaskXor, b, &mask, MaskReg& b, MaskReg& mask)
NPUSIM_OF_MASKS(Select, MaskSel, b, &mask, MaskReg& b, MaskReg& mask)
NPUSIM_OF_MASKS(Not, MaskNot, a, &mask, MaskReg& mask)
NPUSIM_OF_MASKS(Move, MaskMov, a, &mask, MaskReg& mask)
NPUSIM_OF_MASKS(Move, MaskMov, a, nullptr)
#undef NPUSIM_OF_MASKS
#undef NPUSIM_MASK_CALL

template <typename T>
MaskReg MoveMask(NPUSIM_AT)
{
    MaskReg mask;
    npusim::reg::MaskFromBits({"MoveMask", at}, mask, sizeof(T), nullptr, 0);
    return mask;
}

template <typename T = DefaultType, int16_t offset, typename U>
void MaskGenWithRegTensor(MaskReg& dst, U& src, NPUSIM_AT)
{
    npusim::reg::MaskFromBits({"MaskGenWithRegTensor", at}, dst, sizeof(typename U::ActualT), src.reg, offset);
}

#undef NPUSIM_MODE
#undef NPUSIM_AT

}  // namespace AscendC::Reg
