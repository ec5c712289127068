// Transposes of blocks and of images, and scatters.
// Words: TransDataTo5HD* NCHW_CONV_ADDR_LIST_SIZE TransposeParamsExt TransposeType Scatter Gatherb
#pragma once

#include "../../../runtime/transpose/transpose.h"
#include "../rearrange.h"

namespace AscendC {

constexpr uint16_t NCHW_CONV_ADDR_LIST_SIZE = npusim::TRANSPOSED_BLOCKS;

struct TransDataTo5HDParams {
    using Stride = npusim::Field<uint16_t>;

    constexpr TransDataTo5HDParams() = default;
    constexpr TransDataTo5HDParams(bool dstHigh, bool srcHigh, npusim::Field<uint8_t> repeats, Stride dst, Stride src)
        : dstHighHalf(dstHigh), srcHighHalf(srcHigh), repeatTimes(repeats), dstRepStride(dst), srcRepStride(src)
    {}

    bool dstHighHalf = false;
    bool srcHighHalf = false;
    npusim::Field<uint8_t> repeatTimes = 1;
    Stride dstRepStride = 0;
    Stride srcRepStride = 0;
};

}  // namespace AscendC

namespace npusim {

inline Local BlockOf(const Call& call, uint64_t address)
{
    return BlockAt(call, address);
}

template <typename T>
Local BlockOf(const Call&, const AscendC::LocalTensor<T>& tensor)
{
    return tensor.view;
}

template <typename Block>
void TransposeLists(Site at, DType type, const Block* dst, const Block* src, const AscendC::TransDataTo5HDParams& params)
{
    const Call call = {"TransDataTo5HD", at};
    BlockList to = {{}, params.dstRepStride.Checked(call, "dstRepStride"), params.dstHighHalf};
    BlockList from = {{}, params.srcRepStride.Checked(call, "srcRepStride"), params.srcHighHalf};
    for (int block = 0; params.repeatTimes.given != 0 && block < TRANSPOSED_BLOCKS; ++block) {
        to.blocks[block] = BlockOf(call, dst[block]);
        from.blocks[block] = BlockOf(call, src[block]);
    }
    TransposeBlocks(call, type, to, from, params.repeatTimes.given);
    if (!std::is_integral<Block>::value) {
        CheckListedViews(to, params.repeatTimes.given);
        CheckListedViews(from, params.repeatTimes.given);
    }
}

}  // namespace npusim

namespace AscendC {

template <typename T>
void TransDataTo5HD(const LocalTensor<T> (&dst)[NCHW_CONV_ADDR_LIST_SIZE],
    const LocalTensor<T> (&src)[NCHW_CONV_ADDR_LIST_SIZE], const TransDataTo5HDParams& params, npusim::Site at = {})
{
    npusim::TransposeLists(at, npusim::TYPE_OF<T>, dst, src, params);
}

template <typename T>
void TransDataTo5HD(const uint64_t* dst, const uint64_t* src, const TransDataTo5HDParams& params, npusim::Site at = {})
{
    npusim::TransposeLists(at, npusim::TYPE_OF<T>, dst, src, params);
}

template <typename T>
void TransDataTo5HD(const LocalTensor<uint64_t>& dst, const LocalTensor<uint64_t>& src,
    const TransDataTo5HDParams& params, npusim::Site at = {})
{
    uint64_t addresses[2][NCHW_CONV_ADDR_LIST_SIZE];
    npusim::ReadAddresses({"TransDataTo5HD", at}, dst.view, addresses[0]);
    npusim::ReadAddresses({"TransDataTo5HD", at}, src.view, addresses[1]);
    TransDataTo5HD<T>(addresses[0], addresses[1], params, at);
}

enum class TransposeType : uint8_t { TRANSPOSE_TYPE_NONE, TRANSPOSE_ND2ND_B16, TRANSPOSE_NCHW2NHWC, TRANSPOSE_NHWC2NCHW };

struct TransposeParamsExt {
    using Size = npusim::Field<uint16_t>;

    constexpr TransposeParamsExt() = default;
    constexpr TransposeParamsExt(Size n, Size c, Size h, Size w, TransposeType type)
        : nSize(n), cSize(c), hSize(h), wSize(w), transposeType(type)
    {}

    Size nSize = 0;
    Size cSize = 0;
    Size hSize = 0;
    Size wSize = 0;
    TransposeType transposeType = TransposeType::TRANSPOSE_ND2ND_B16;
};

template <typename T>
void Transpose(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<uint8_t>& scratch,
    const TransposeParamsExt& params, npusim::Site at = {})
{
    const npusim::Call call = {"Transpose", at};
    if (params.transposeType == TransposeType::TRANSPOSE_ND2ND_B16) {
        npusim::CheckField(call, "hSize", params.hSize.given, NCHW_CONV_ADDR_LIST_SIZE, NCHW_CONV_ADDR_LIST_SIZE);
        npusim::CheckField(call, "wSize", params.wSize.given, NCHW_CONV_ADDR_LIST_SIZE, NCHW_CONV_ADDR_LIST_SIZE);
        Transpose(dst, src, at);
    } else if (params.transposeType != TransposeType::TRANSPOSE_TYPE_NONE) {
        npusim::TransposeImages(call, dst.view, src.view, scratch.view, params.nSize.Checked(call, "nSize"),
            params.cSize.given, params.hSize.given * params.wSize.given,
            params.transposeType == TransposeType::TRANSPOSE_NCHW2NHWC);
    }
}

template <typename T>
void Scatter(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<uint32_t>& offsets,
    uint32_t baseBytes, int64_t count, npusim::Site at = {})
{
    npusim::Scatter({"Scatter", at}, npusim::Counted(count), dst.view, npusim::Whole(src.view), offsets.view, baseBytes);
}

template <typename T>
void Scatter(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<uint32_t>& offsets,
    uint32_t baseBytes, npusim::Mask mask, int64_t repeats, npusim::Field<uint8_t> srcRepStride, npusim::Site at = {})
{
    const npusim::Call call = {"Scatter", at};
    npusim::Scatter(call, mask.Over(repeats), dst.view, npusim::Strided<uint8_t>(call, src.view, 1, srcRepStride),
        offsets.view, baseBytes);
}

struct GatherRepeatParams {
    GatherRepeatParams() = default;
    GatherRepeatParams(npusim::Field<uint8_t> block, npusim::Field<uint16_t> repeat)
        : dstBlkStride(block), dstRepStride(repeat)
    {}

    npusim::Field<uint8_t> dstBlkStride = 1;
    npusim::Field<uint16_t> dstRepStride = 8;
};

template <typename T>
void Gatherb(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<uint32_t>& offsets,
    int64_t repeats, const GatherRepeatParams& params, npusim::Site at = {})
{
    const npusim::Call call = {"Gatherb", at};
    const npusim::Field<uint8_t> blockStride = params.dstBlkStride.given == 0 ? 1 : params.dstBlkStride.given;
    npusim::GatherBlocks(call, repeats, npusim::Strided(call, dst.view, blockStride, params.dstRepStride), src.view,
        offsets.view);
}

}  // namespace AscendC
