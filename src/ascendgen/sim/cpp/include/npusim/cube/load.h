// Bringing operands to the cube unit: into L1, and from there to L0A and L0B.
#pragma once

#include "../../../runtime/cube/cube.h"
#include "../copy.h"
#include "../entry.h"

#define __cube__
#define __cbuf__
#define __ca__
#define __cb__
#define __cc__

namespace AscendC {

#define NPUSIM_MATRICES(Name, count, srcMatrixStride)                                                             \
    struct Name {                                                                                                 \
        using Short = npusim::Field<uint16_t>;                                                                    \
        using Long = npusim::Field<std::conditional_t<__NPU_ARCH__ == 3510, uint64_t, uint16_t>>;                 \
                                                                                                                  \
        Name() = default;                                                                                         \
        Name(Short matrices, Short rows, Long columns, Long srcMatrix, Long srcPitch, Short dstBlock, Short dstRow, \
            Long dstMatrix)                                                                                       \
            : count(matrices), nValue(rows), dValue(columns), srcMatrixStride(srcMatrix), srcDValue(srcPitch),    \
              dstNzC0Stride(dstBlock), dstNzNStride(dstRow), dstNzMatrixStride(dstMatrix)                         \
        {}                                                                                                        \
        npusim::Matrices Given(bool byColumns) const                                                              \
        {                                                                                                         \
            return {count.given, nValue.given, dValue.given, srcMatrixStride.given, srcDValue.given,              \
                dstNzMatrixStride.given, dstNzC0Stride.given, dstNzNStride.given, byColumns};                     \
        }                                                                                                         \
                                                                                                                  \
        Short count = 0, nValue = 0;                                                                              \
        Long dValue = 0, srcMatrixStride = 0, srcDValue = 0;                                                      \
        Short dstNzC0Stride = 0, dstNzNStride = 0;                                                                \
        Long dstNzMatrixStride = 0;                                                                               \
    };
NPUSIM_MATRICES(Nd2NzParams, ndNum, srcNdMatrixStride)
NPUSIM_MATRICES(Dn2NzParams, dnNum, srcDnMatrixStride)
#undef NPUSIM_MATRICES

template <typename T>
void DataCopy(const LocalTensor<T>& dst, const GlobalTensor<T>& src, const Nd2NzParams& params, npusim::Site at = {})
{
    npusim::CopyToFractals({"DataCopy", at}, dst.view, src.AddressForCopy(), params.Given(false));
}

#if __NPU_ARCH__ == 3510
template <typename T, typename Params, typename = std::enable_if_t<std::is_same<Params, Dn2NzParams>::value>>
void DataCopy(const LocalTensor<T>& dst, const GlobalTensor<T>& src, const Params& params, npusim::Site at = {})
{
    npusim::CopyToFractals({"DataCopy", at}, dst.view, src.AddressForCopy(), params.Given(true));
}
#endif

template <typename T>
void DataCopy(const LocalTensor<T>&, const LocalTensor<T>&, const Nd2NzParams&, npusim::Site at = {})
{
    npusim::NotModelled({"DataCopy from UB with Nd2NzParams", at});
}

// A 16-bit bias is widened on its way into the table.
template <typename T, typename U, typename = std::enable_if_t<!std::is_same<T, U>::value>>
void DataCopy(const LocalTensor<T>& dst, const LocalTensor<U>& src, const DataCopyParams& params, npusim::Site at = {})
{
    npusim::CopyLocal({"DataCopy", at}, dst.view, src.view, npusim::LocalBurstsOf({"DataCopy", at}, params));
}

template <typename T>
struct InitConstValueParams {
    using Count = npusim::Field<uint16_t>;

    InitConstValueParams() = default;
    InitConstValueParams(Count repeats, Count units, Count gap, T value)
        : repeatTimes(repeats), blockNum(units), dstGap(gap), initValue(value)
    {}

    Count repeatTimes = 0, blockNum = 0, dstGap = 0;
    T initValue = 0;
};

template <typename T>
void Fill(const LocalTensor<T>& dst, const InitConstValueParams<std::remove_cv_t<T>>& params, npusim::Site at = {})
{
    npusim::FillFractals({"Fill", at}, dst.view, params.repeatTimes.given, params.blockNum.given, params.dstGap.given,
        npusim::BitsOf(params.initValue));
}

template <typename T>
void InitConstValue(const LocalTensor<T>& dst, const InitConstValueParams<std::remove_cv_t<T>>& params,
    npusim::Site at = {})
{
    Fill(dst, params, at);
}

struct LoadData2DParams {
    using Short = npusim::Field<uint16_t>;

    LoadData2DParams() = default;
    LoadData2DParams(Short first, npusim::Field<uint8_t> repeats, Short stride, uint8_t, Short gap, bool transposed,
        uint8_t mode)
        : startIndex(first), srcStride(stride), dstGap(gap), repeatTimes(repeats), ifTranspose(transposed), addrMode(mode)
    {}

    Short startIndex = 0, srcStride = 0, dstGap = 0;
    npusim::Field<uint8_t> repeatTimes = 0;
    bool ifTranspose = false;
    uint8_t sid = 0, addrMode = 0;
};
using LoadData2dParams = LoadData2DParams;

template <typename T>
void LoadData(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LoadData2DParams& params, npusim::Site at = {})
{
    const npusim::Call call = {"LoadData", at};
    npusim::LoadRun(call, dst.view, src.view, {params.startIndex.Checked(call, "startIndex"), params.repeatTimes.given,
        params.srcStride.Checked(call, "srcStride"), params.dstGap.Checked(call, "dstGap"), params.ifTranspose});
}

struct LoadData2DParamsV2 {
    using Short = npusim::Field<uint16_t>;

    LoadData2DParamsV2() = default;
    LoadData2DParamsV2(uint32_t band, uint32_t block, Short bands, Short blocks, int32_t src, Short dst, bool transposed,
        uint8_t)
        : mStartPosition(band), kStartPosition(block), mStep(bands), kStep(blocks), dstStride(dst), srcStride(src),
          ifTranspose(transposed)
    {}

    uint32_t mStartPosition = 0, kStartPosition = 0;
    Short mStep = 0, kStep = 0, dstStride = 0;
    int32_t srcStride = 0;
    bool ifTranspose = false;
    uint8_t sid = 0;
};

template <typename T>
void LoadData(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LoadData2DParamsV2& params,
    npusim::Site at = {})
{
    const npusim::Call call = {"LoadData", at};
    npusim::LoadTile(call, dst.view, src.view, {params.mStartPosition, params.kStartPosition, params.mStep.given,
        params.kStep.given, params.srcStride, params.dstStride.Checked(call, "dstStride"), params.ifTranspose});
}

// From global memory, fractals are plain bursts.
template <typename T>
void LoadData(const LocalTensor<T>& dst, const GlobalTensor<T>& src, const LoadData2DParamsV2& params,
    npusim::Site at = {})
{
    constexpr int64_t BYTES = npusim::FRACTAL_BYTES;
    const int64_t bands = params.mStep.given;
    const int64_t first = int64_t{params.kStartPosition} * params.srcStride + params.mStartPosition;
    npusim::CopyIn({"LoadData", at}, dst.view, reinterpret_cast<const uint8_t*>(src.AddressForCopy()) + first * BYTES,
        {params.kStep.given, bands * BYTES, (params.srcStride - bands) * BYTES,
            (params.dstStride.given - bands) * npusim::FRACTAL_ROWS}, {});
}

template <typename T>
void LoadData(const LocalTensor<T>& dst, const GlobalTensor<T>& src, const LoadData2DParams& params, npusim::Site at = {})
{
    if (params.addrMode != 0 || (__NPU_ARCH__ == 3510 && params.srcStride.given != 1)) {
        npusim::NotModelled({"LoadData from global memory with this addrMode or srcStride", at});
    }
    npusim::CheckField({"LoadData", at}, "repeatTimes", params.repeatTimes.given, 0, MAX_REPEAT_TIMES);
    LoadData(dst, src, LoadData2DParamsV2(params.startIndex, 0, 1, params.repeatTimes.given, params.srcStride,
        params.dstGap.given + 1, false, 0), at);
}

// Its start and source stride count squares.
struct LoadData2dTransposeParams {
    using Short = npusim::Field<uint16_t>;

    LoadData2dTransposeParams() = default;
    LoadData2dTransposeParams(Short first, npusim::Field<uint8_t> repeats, Short stride, Short gap, Short gapInSquare,
        uint8_t mode = 0)
        : startIndex(first), srcStride(stride), dstGap(gap), dstFracGap(gapInSquare), repeatTimes(repeats), addrMode(mode)
    {}

    Short startIndex = 0, srcStride = 0, dstGap = 0, dstFracGap = 0;
    npusim::Field<uint8_t> repeatTimes = 0;
    uint8_t addrMode = 0;
};

// Here they count fractals.
struct LoadData2dTransposeParamsV2 : LoadData2dTransposeParams {
    LoadData2dTransposeParamsV2() = default;
    LoadData2dTransposeParamsV2(Short first, npusim::Field<uint8_t> repeats, Short stride, Short gap, Short dstInSquare,
        Short srcInSquare, uint8_t mode = 0)
        : LoadData2dTransposeParams(first, repeats, stride, gap, dstInSquare, mode), srcFracGap(srcInSquare)
    {}

    Short srcFracGap = 0;
};

struct LoadDataRepeatParamWithStride {
    LoadDataRepeatParamWithStride() = default;
    LoadDataRepeatParamWithStride(uint16_t stride, uint8_t repeats, uint8_t mode, uint16_t dst = 0)
        : repeatStride(stride), dstStride(dst), repeatTime(repeats), repeatMode(mode)
    {}

    uint16_t repeatStride = 0, dstStride = 0;
    uint8_t repeatTime = 1, repeatMode = 0;
};
using LoadDataRepeatParam = LoadDataRepeatParamWithStride;

template <typename T>
struct LoadData3DParamsV2 {
    using Short = npusim::Field<uint16_t>;
    using Byte = npusim::Field<uint8_t>;

    LoadData3DParamsV2() = default;
    LoadData3DParamsV2(const uint8_t* pads, Short height, Short width, Short channels, Short columns, Short rows,
        Short firstColumn, Short firstRow, Byte stepW, Byte stepH, Byte tapsW, Byte tapsH, Byte spreadW, Byte spreadH,
        bool transposed, bool, T pad, bool wideW = false, bool wideH = false, bool ofRight = false)
        : padList{pads[0], pads[1], pads[2], pads[3]}, l1H(height), l1W(width), channelSize(channels),
          kExtension(columns), mExtension(rows), kStartPt(firstColumn), mStartPt(firstRow), strideW(stepW),
          strideH(stepH), filterW(tapsW), filterH(tapsH), dilationFilterW(spreadW), dilationFilterH(spreadH),
          enTranspose(transposed), filterSizeW(wideW), filterSizeH(wideH), fMatrixCtrl(ofRight), padValue(pad)
    {}

    uint8_t padList[4] = {};
    Short l1H = 0, l1W = 0, channelSize = 0, kExtension = 0, mExtension = 0, kStartPt = 0, mStartPt = 0;
    Byte strideW = 1, strideH = 1, filterW = 1, filterH = 1, dilationFilterW = 1, dilationFilterH = 1;
    bool enTranspose = false, enSmallK = false, filterSizeW = false, filterSizeH = false, fMatrixCtrl = false;
    T padValue = {};
};

struct IsResetLoad3dConfig {
    bool isSetFMatrix = true;
    bool isSetPadding = true;
};
inline constexpr IsResetLoad3dConfig IS_RESER_LOAD3D_DEFAULT_CONFIG = {};

enum class FmatrixMode : uint8_t { FMATRIX_LEFT, FMATRIX_RIGHT };

inline void SetFmatrix(int64_t height, int64_t width, const uint8_t* pads, FmatrixMode mode)
{
    npusim::Settings().images[static_cast<int>(mode)] = {height, width, {pads[0], pads[1], pads[2], pads[3]}};
}

template <typename T>
void SetLoadDataPaddingValue(T value)
{
    npusim::Settings().padValue = npusim::BitsOf(value);
}

inline void SetLoadDataRepeat(const LoadDataRepeatParam& params)
{
    npusim::Settings().repeats = {params.repeatTime, params.repeatStride, params.repeatMode != 0, params.dstStride};
}

inline void SetLoadDataRepeatWithStride(const LoadDataRepeatParamWithStride& params)
{
    SetLoadDataRepeat(params);
}

inline void SetLoadDataBoundary(uint32_t boundary, npusim::Site at = {})
{
    if (boundary != 0) {
        npusim::NotModelled({"SetLoadDataBoundary", at});
    }
}

}  // namespace AscendC

namespace npusim {

inline void LoadSquares(Site at, const Local& dst, const Local& src, const AscendC::LoadData2dTransposeParams& params,
    int64_t unit, int64_t srcGapInSquare)
{
    const Call call = {"LoadDataWithTranspose", at};
    const int64_t stride = params.srcStride.Checked(call, "srcStride") * (params.addrMode != 0 ? -unit : unit);
    LoadRun(call, dst, src, {params.startIndex.Checked(call, "startIndex") * unit, params.repeatTimes.given, stride,
        params.dstGap.Checked(call, "dstGap"), true, true, srcGapInSquare, params.dstFracGap.Checked(call, "dstFracGap")});
}

template <typename T>
void LoadImage(const Call& call, const Local& dst, const Local& src, const AscendC::LoadData3DParamsV2<T>& params,
    const AscendC::IsResetLoad3dConfig& config, bool takesStrideFromRegister)
{
    if (config.isSetFMatrix) {
        SetFmatrix(params.l1H.given, params.l1W.given, params.padList, AscendC::FmatrixMode::FMATRIX_LEFT);
    }
    if (config.isSetPadding) {
        AscendC::SetLoadDataPaddingValue(params.padValue);
    }
    LoadPatches(call, dst, src, {params.channelSize.Checked(call, "channelSize"), params.mStartPt.given,
        params.mExtension.Checked(call, "mExtension"), params.kStartPt.Checked(call, "kStartPt"),
        params.kExtension.Checked(call, "kExtension"), {params.strideH.given, params.strideW.given},
        {params.filterH.Checked(call, "filterH") + 256 * params.filterSizeH,
            params.filterW.Checked(call, "filterW") + 256 * params.filterSizeW},
        {params.dilationFilterH.given, params.dilationFilterW.given}, params.enTranspose, params.fMatrixCtrl,
        takesStrideFromRegister});
}

}  // namespace npusim

namespace AscendC {

template <typename T>
void LoadDataWithTranspose(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LoadData2dTransposeParams& params,
    npusim::Site at = {})
{
    const int64_t fractalsInSquare = npusim::TYPE_OF<T> == npusim::DType::I4 ? 4 : sizeof(T) == 2 ? 1 : 2;
    npusim::LoadSquares(at, dst.view, src.view, params, fractalsInSquare, 0);
}

#if __NPU_ARCH__ == 3510
template <typename T>
void LoadDataWithTranspose(const LocalTensor<T>& dst, const LocalTensor<T>& src,
    const LoadData2dTransposeParamsV2& params, npusim::Site at = {})
{
    npusim::LoadSquares(at, dst.view, src.view, params, 1, params.srcFracGap);
}

template <typename T, const IsResetLoad3dConfig& config = IS_RESER_LOAD3D_DEFAULT_CONFIG>
void LoadDataWithStride(const LocalTensor<T>& dst, const LocalTensor<T>& src,
    const LoadData3DParamsV2<std::remove_cv_t<T>>& params, npusim::Site at = {})
{
    npusim::LoadImage({"LoadDataWithStride", at}, dst.view, src.view, params, config, true);
}
#endif

template <typename T, const IsResetLoad3dConfig& config = IS_RESER_LOAD3D_DEFAULT_CONFIG>
void LoadData(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LoadData3DParamsV2<std::remove_cv_t<T>>& params,
    npusim::Site at = {})
{
    npusim::LoadImage({"LoadData", at}, dst.view, src.view, params, config, false);
}

}  // namespace AscendC
