// Gathers, broadcasts and index vectors.
#pragma once

#include "operands.h"

namespace AscendC {

template <typename T>
void Gather(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<uint32_t>& offsets,
    uint32_t baseBytes, int64_t count, npusim::Site at = {})
{
    npusim::Gather({"Gather", at}, npusim::Counted(count), npusim::Whole(dst.view), src.view, offsets.view, baseBytes);
}

template <typename T>
void Gather(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<uint32_t>& offsets,
    uint32_t baseBytes, npusim::Mask mask, int64_t repeats, npusim::Field<uint16_t> dstRepStride, npusim::Site at = {})
{
    const npusim::Call call = {"Gather", at};
    npusim::Gather(call, mask.Over(repeats), npusim::Strided<uint8_t>(call, dst.view, 1, dstRepStride), src.view,
        offsets.view, baseBytes);
}

enum class GatherMaskMode : uint8_t { VERSION_V1, VERSION_V2 };

struct GatherMaskParams {
    GatherMaskParams() = default;
    GatherMaskParams(npusim::Field<uint8_t> srcBlock, npusim::Field<uint16_t> repeats,
        npusim::Field<uint16_t> srcRepeat, npusim::Field<uint8_t> patternRepeat)
        : src0BlockStride(srcBlock), repeatTimes(repeats), src0RepeatStride(srcRepeat), src1RepeatStride(patternRepeat)
    {}

    npusim::Field<uint8_t> src0BlockStride = 1;
    npusim::Field<uint16_t> repeatTimes = 0;
    npusim::Field<uint16_t> src0RepeatStride = 8;
    npusim::Field<uint8_t> src1RepeatStride = 8;
};

}  // namespace AscendC

namespace npusim {

inline uint64_t GatherByPattern(Site at, const Local& dst, const Local& src, const Local* pattern, int64_t builtIn,
    bool counts, int64_t count, const AscendC::GatherMaskParams& params)
{
    const Call call = {"GatherMask", at};
    const int64_t perRepeat = counts ? count : REPEAT_BYTES / dst.itemBytes;
    const Extent extent = {Extent::Form::Count, perRepeat, params.repeatTimes.Checked(call, "repeatTimes")};
    return Compress(call, extent, dst, Strided(call, src, params.src0BlockStride, params.src0RepeatStride),
        pattern != nullptr ? Strided<uint8_t>(call, *pattern, 1, params.src1RepeatStride) : Operand{}, builtIn);
}

}  // namespace npusim

namespace AscendC {

template <typename T, typename U, GatherMaskMode = GatherMaskMode::VERSION_V2>
void GatherMask(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<U>& pattern, bool counts,
    uint32_t count, const GatherMaskParams& params, uint64_t& kept, npusim::Site at = {})
{
    kept = npusim::GatherByPattern(at, dst.view, src.view, &pattern.view, 0, counts, count, params);
}

template <typename T, GatherMaskMode = GatherMaskMode::VERSION_V2>
void GatherMask(const LocalTensor<T>& dst, const LocalTensor<T>& src, uint8_t pattern, bool counts, uint32_t count,
    const GatherMaskParams& params, uint64_t& kept, npusim::Site at = {})
{
    kept = npusim::GatherByPattern(at, dst.view, src.view, nullptr, pattern, counts, count, params);
}

struct BrcbRepeatParams {
    using Stride = npusim::Field<uint16_t>;

    BrcbRepeatParams() = default;
    BrcbRepeatParams(Stride block, Stride repeat) : dstBlkStride(block), dstRepStride(repeat) {}

    Stride dstBlkStride = 1;
    Stride dstRepStride = 8;
};

template <typename T>
void Brcb(const LocalTensor<T>& dst, const LocalTensor<T>& src, int64_t repeats, const BrcbRepeatParams& params,
    npusim::Site at = {})
{
    const npusim::Call call = {"Brcb", at};
    npusim::BroadcastBlocks(call, repeats, npusim::Strided(call, dst.view, params.dstBlkStride, params.dstRepStride),
        src.view);
}

#define NPUSIM_BROADCAST(Name)                                                                                    \
    template <typename T, int32_t rank, int32_t axis, bool isReuseSource = false>                                 \
    void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src, const uint32_t* dstShape,                     \
        const uint32_t* srcShape, LocalTensor<uint8_t>& scratch, npusim::Site at = {})                            \
    {                                                                                                             \
        npusim::BroadcastAxes({#Name, at}, dst.view, src.view, rank, dstShape, srcShape, &scratch.view);          \
    }                                                                                                             \
    template <typename T, int32_t rank, int32_t axis, bool isReuseSource = false>                                 \
    void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src, const uint32_t* dstShape,                     \
        const uint32_t* srcShape, npusim::Site at = {})                                                           \
    {                                                                                                             \
        npusim::BroadcastAxes({#Name, at}, dst.view, src.view, rank, dstShape, srcShape, nullptr);                \
    }
NPUSIM_BROADCAST(Broadcast)
NPUSIM_BROADCAST(BroadCast)
#undef NPUSIM_BROADCAST

#if __NPU_ARCH__ == 3510
struct BroadcastTiling {
    uint32_t rank;
};

template <typename T, int = -1, uint32_t* = nullptr, uint32_t* = nullptr>
void GetBroadcastTilingInfo(uint32_t rank, const uint32_t*, const uint32_t*, bool srcInnerPad, BroadcastTiling& tiling,
    npusim::Site at = {})
{
    if (srcInnerPad) {
        npusim::NotModelled({"Broadcast with srcInnerPad", at});
    }
    tiling.rank = rank;
}

template <typename T, int = -1, uint32_t* = nullptr, uint32_t* = nullptr, bool = false>
void Broadcast(const LocalTensor<T>& dst, const LocalTensor<T>& src, const uint32_t* dstShape, const uint32_t* srcShape,
    BroadcastTiling* tiling, npusim::Site at = {})
{
    npusim::BroadcastAxes({"Broadcast", at}, dst.view, src.view, tiling->rank, dstShape, srcShape, nullptr);
}
#endif

template <typename T>
void Transpose(const LocalTensor<T>& dst, const LocalTensor<T>& src, npusim::Site at = {})
{
    npusim::Transpose16({"Transpose", at}, dst.view, src.view);
}

template <typename T>
void CreateVecIndex(const LocalTensor<T>& dst, T first, int64_t count, npusim::Site at = {})
{
    npusim::Progression({"CreateVecIndex", at}, npusim::Counted(count), npusim::Whole(dst.view),
        npusim::ScalarOperand(first), npusim::ScalarOperand<T>(1));
}

template <typename T>
void CreateVecIndex(const LocalTensor<T>& dst, T first, npusim::Mask mask, int64_t repeats,
    npusim::Field<uint16_t> blockStride, npusim::Field<uint8_t> repeatStride, npusim::Site at = {})
{
    const npusim::Call call = {"CreateVecIndex", at};
    npusim::Progression(call, mask.Over(repeats), npusim::Strided(call, dst.view, blockStride, repeatStride),
        npusim::ScalarOperand(first), npusim::ScalarOperand<T>(1));
}

#define NPUSIM_PROGRESSION(Name)                                                                                  \
    template <typename T>                                                                                         \
    void Name(const LocalTensor<T>& dst, T first, T step, int32_t count, npusim::Site at = {})                    \
    {                                                                                                             \
        npusim::Progression({#Name, at}, npusim::Counted(count), npusim::Whole(dst.view),                         \
            npusim::ScalarOperand(first), npusim::ScalarOperand(step));                                           \
    }
NPUSIM_PROGRESSION(ArithProgression)
NPUSIM_PROGRESSION(Arange)
#undef NPUSIM_PROGRESSION

}  // namespace AscendC
