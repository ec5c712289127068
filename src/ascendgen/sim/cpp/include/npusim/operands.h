// Masks, strides and options of vector instructions, and their translation for the runtime.
#pragma once

#include "field.h"
#include "tensors.h"

// Some calls take a last template argument on the 950 only, which may ask for a more precise algorithm.
#if __NPU_ARCH__ == 3510
#define NPUSIM_CONFIG(Name) , const Name##Config& config = npusim::DEFAULT_CONFIG<Name##Config>
#define NPUSIM_PRECISE npusim::IsPrecise(config.algo)
#else
#define NPUSIM_CONFIG(Name)
#define NPUSIM_PRECISE false
#endif

namespace AscendC {

struct UnaryRepeatParams {
    using Block = npusim::Field<uint16_t>;
    using Repeat = npusim::Field<uint8_t>;

    UnaryRepeatParams() = default;
    UnaryRepeatParams(Block dstBlock, Block srcBlock, Repeat dstRepeat, Repeat srcRepeat)
        : dstBlkStride(dstBlock), srcBlkStride(srcBlock), dstRepStride(dstRepeat), srcRepStride(srcRepeat)
    {}

    Block dstBlkStride = 1;
    Block srcBlkStride = 1;
    Repeat dstRepStride = 8;
    Repeat srcRepStride = 8;
};

struct BinaryRepeatParams {
    using Stride = npusim::Field<uint8_t>;

    BinaryRepeatParams() = default;
    BinaryRepeatParams(Stride dstBlock, Stride src0Block, Stride src1Block, Stride dstRepeat, Stride src0Repeat,
        Stride src1Repeat)
        : dstBlkStride(dstBlock), src0BlkStride(src0Block), src1BlkStride(src1Block), dstRepStride(dstRepeat),
          src0RepStride(src0Repeat), src1RepStride(src1Repeat)
    {}

    Stride dstBlkStride = 1;
    Stride src0BlkStride = 1;
    Stride src1BlkStride = 1;
    Stride dstRepStride = 8;
    Stride src0RepStride = 8;
    Stride src1RepStride = 8;
};

enum class MaskMode : uint8_t { NORMAL, COUNTER };
constexpr uint64_t MASK_PLACEHOLDER = 0;
constexpr uint64_t MASK_PLACEHOLDER_LIST[2] = {};
constexpr uint64_t FULL_MASK = ~uint64_t{0};

template <typename T, MaskMode = MaskMode::NORMAL>
void SetVectorMask(uint64_t high, uint64_t low)
{
    npusim::SetMaskRegister(high, low);
}

template <typename T, MaskMode mode = MaskMode::NORMAL>
void SetVectorMask(int32_t length, npusim::Site at = {})
{
    if (mode == MaskMode::COUNTER) {
        npusim::SetMaskRegister(0, length);
    } else {
        npusim::SetMaskLength({"SetVectorMask", at}, length);
    }
}

inline void ResetMask()
{
    npusim::SetMaskRegister(FULL_MASK, FULL_MASK);
}

inline void SetMaskCount(npusim::Site at = {})
{
    npusim::SetMaskCounts({"SetMaskCount", at}, true);
}

inline void SetMaskNorm(npusim::Site at = {})
{
    npusim::SetMaskCounts({"SetMaskNorm", at}, false);
}

}  // namespace AscendC

namespace npusim {

template <typename Config>
inline constexpr Config DEFAULT_CONFIG = {};

// In every enumeration of algorithms, the precise ones are numbered from here.
constexpr int FIRST_PRECISE_ALGORITHM = 8;

template <typename Algorithm>
constexpr bool IsPrecise(Algorithm algorithm)
{
    return static_cast<int>(algorithm) >= FIRST_PRECISE_ALGORITHM;
}

// The 910B's headers deduce the element type from a scalar operand too; the 950's convert the scalar.
#if __NPU_ARCH__ == 3510
template <typename T>
using ScalarOf = typename std::remove_cv<T>::type;
#else
template <typename T>
using ScalarOf = T;
#endif

// Either form of a mask argument: a number of leading lanes, or two words of bits.
struct Mask {
    template <typename T, typename = std::enable_if_t<IS_NUMBER<T>>>
    Mask(T length) : extent{Extent::Form::Leading, static_cast<int64_t>(length)}
    {}
    Mask(const uint64_t* bits) : extent{Extent::Form::Bits, 0, 0, {bits[0], bits[1]}} {}

    Extent Over(int64_t repeats, bool setsMask = true) const
    {
        const Extent::Form form = setsMask ? extent.form : Extent::Form::Register;
        return {form, extent.count, repeats, {extent.bits[0], extent.bits[1]}};
    }

    Extent extent;
};

inline Extent Counted(int64_t count)
{
    return {Extent::Form::Count, count};
}

template <typename Block, typename Repeat>
Operand Strided(const Call& call, const Local& tensor, Field<Block> blockStride, Field<Repeat> repeatStride)
{
    return {Operand::Kind::Tensor, tensor, blockStride.Checked(call, "a block stride"),
        repeatStride.Checked(call, "a repeat stride")};
}

// The operands of a call in its repeat form, with the strides that its parameters give each.
struct Operands {
    Operands(const Call& call, const AscendC::UnaryRepeatParams& params, const Local& to, const Local& from)
        : dst(Strided(call, to, params.dstBlkStride, params.dstRepStride)),
          a(Strided(call, from, params.srcBlkStride, params.srcRepStride))
    {}
    Operands(const Call& call, const AscendC::BinaryRepeatParams& params, const Local& to, const Local& first,
        const Local& second)
        : dst(Strided(call, to, params.dstBlkStride, params.dstRepStride)),
          a(Strided(call, first, params.src0BlkStride, params.src0RepStride)),
          b(Strided(call, second, params.src1BlkStride, params.src1RepStride))
    {}

    Operand dst;
    Operand a;
    Operand b;
};

}  // namespace npusim
