// Taking results out of L0C.
#pragma once

#include "../../../runtime/cube/cube.h"
#include "../copy.h"

// The device compiler has these outside any namespace.
using npusim::NoQuant;
using npusim::QuantMode_t;
#define NPUSIM_ONE(name, ...) using npusim::name;
#define NPUSIM_TWO(name, ...) using npusim::name, npusim::V##name;
NPUSIM_PLAIN_MODES(NPUSIM_ONE) NPUSIM_SCALED_MODES(NPUSIM_TWO)
#undef NPUSIM_ONE
#undef NPUSIM_TWO

namespace AscendC {

// In the order of npusim::Layout.
enum class CO2Layout : uint8_t { NZ, ROW_MAJOR, COLUMN_MAJOR };

struct FixpipeConfig {
    CO2Layout format;
    bool isToUB = false;
};
inline constexpr FixpipeConfig CFG_NZ = {CO2Layout::NZ};
inline constexpr FixpipeConfig CFG_ROW_MAJOR = {CO2Layout::ROW_MAJOR};
inline constexpr FixpipeConfig CFG_COLUMN_MAJOR = {CO2Layout::COLUMN_MAJOR};

}  // namespace AscendC

namespace npusim {

// What every form of the parameters has.
struct DrainParams {
    using Short = Field<uint16_t>;

    DrainParams() = default;
    DrainParams(Short columns, Short rows, Short src, Field<uint32_t> dst, QuantMode_t mode = NoQuant)
        : nSize(columns), mSize(rows), srcStride(src), dstStride(dst), quantPre(mode)
    {}

    // Between fractals, most forms count the destination's stride in blocks; `blockItems` converts it.
    Drain Given(const Call& call, Layout layout, int64_t blockItems) const
    {
        return {layout, mSize.given, nSize.given, srcStride.Checked(call, "srcStride"),
            dstStride.Checked(call, "dstStride") * (layout == Layout::Fractals ? blockItems : 1), quantPre, deqScalar,
            nullptr, reluEn, unitFlag, isChannelSplit};
    }

    Short nSize = 0, mSize = 0, srcStride = 0;
    Field<uint32_t> dstStride = 0;
    QuantMode_t quantPre = NoQuant;
    uint64_t deqScalar = 0;
    bool reluEn = false, isChannelSplit = false;
    uint8_t unitFlag = 0;
};

template <typename T, typename U>
void DrainTo(const Call& call, const AscendC::GlobalTensor<T>& dst, const AscendC::LocalTensor<U>& src, const Drain& drain)
{
    DrainToGlobal(call, dst.AddressForCopy(), TYPE_OF<T>, src.view, drain);
}

template <typename T, typename U>
void DrainTo(const Call& call, const AscendC::LocalTensor<T>& dst, const AscendC::LocalTensor<U>& src, const Drain& drain)
{
    DrainToLocal(call, dst.view, src.view, drain);
}

}  // namespace npusim

namespace AscendC {

struct FixpipeParamsV220 : npusim::DrainParams {
    FixpipeParamsV220() = default;
    FixpipeParamsV220(Short columns, Short rows, Short src, npusim::Field<uint32_t> dst, bool relu,
        QuantMode_t mode = NoQuant, int64_t scale = 0, Short matrices = 1, Short srcMatrix = 0, Short dstMatrix = 0,
        uint8_t flag = 0, bool splits = false)
        : DrainParams(columns, rows, src, dst, mode), ndNum(matrices), srcNdStride(srcMatrix), dstNdStride(dstMatrix)
    {
        reluEn = relu;
        deqScalar = scale;
        unitFlag = flag;
        isChannelSplit = splits;
    }

    npusim::Drain Given(const npusim::Call& call, npusim::Layout layout, int64_t blockItems) const
    {
        npusim::Drain drain = DrainParams::Given(call, layout, blockItems);
        if (layout == npusim::Layout::Rows && ndNum.Checked(call, "ndNum") != 1) {
            drain.matrices = ndNum;
            drain.srcMatrixStride = srcNdStride.Checked(call, "srcNdStride") * npusim::FRACTAL_ROWS;
            drain.dstMatrixStride = dstNdStride.Checked(call, "dstNdStride");
        }
        return drain;
    }

    Short ndNum = 1, srcNdStride = 0, dstNdStride = 0;
};

#if __NPU_ARCH__ == 3510
struct Nz2NdParams {
    uint16_t ndNum = 1, srcNdStride = 0;
    uint32_t dstNdStride = 0;
};

struct Nz2DnParams {
    uint16_t dnNum = 1, srcNzMatrixStride = 0;
    uint32_t dstDnMatrixStride = 0;
    uint16_t srcNzC0Stride = 0;
};

template <CO2Layout format = CO2Layout::ROW_MAJOR>
struct FixpipeParamsArch3510 : npusim::DrainParams {
    using DrainParams::DrainParams;

    npusim::Drain Given(const npusim::Call& call, npusim::Layout layout, int64_t) const
    {
        npusim::Drain drain = DrainParams::Given(call, layout, 1);
        npusim::CheckField(call, "dualDstCtl", dualDstCtl, 0, format == CO2Layout::COLUMN_MAJOR ? 0 : 2);
        drain.halves = static_cast<npusim::Halves>(dualDstCtl);
        drain.vectorCore = subBlockId;
        if constexpr (format == CO2Layout::ROW_MAJOR) {
            drain.matrices = params.ndNum;
            drain.srcMatrixStride = params.srcNdStride;
            drain.dstMatrixStride = params.dstNdStride;
        } else if constexpr (format == CO2Layout::COLUMN_MAJOR) {
            npusim::CheckField(call, "srcNzC0Stride", params.srcNzC0Stride, 1, UINT16_MAX);
            drain.matrices = params.dnNum;
            drain.srcMatrixStride = params.srcNzMatrixStride;
            drain.dstMatrixStride = params.dstDnMatrixStride;
            drain.srcRowStride = params.srcNzC0Stride;
        }
        return drain;
    }

    uint8_t dualDstCtl = 0;
    bool subBlockId = false;
    std::conditional_t<format == CO2Layout::COLUMN_MAJOR, Nz2DnParams, Nz2NdParams> params;
};

template <CO2Layout format = CO2Layout::ROW_MAJOR>
using FixpipeParamsC310 = FixpipeParamsArch3510<format>;
#endif

template <typename T, typename U, const FixpipeConfig& config = CFG_ROW_MAJOR, template <typename> class Tensor,
    typename Params = FixpipeParamsV220>
void Fixpipe(const Tensor<T>& dst, const LocalTensor<U>& src, const Params& params, npusim::Site at = {})
{
    const npusim::Call call = {"Fixpipe", at};
    npusim::DrainTo(call, dst, src, params.Given(call, static_cast<npusim::Layout>(config.format), ONE_BLK_SIZE / sizeof(T)));
}

template <typename T, typename U, const FixpipeConfig& config = CFG_ROW_MAJOR, template <typename> class Tensor,
    typename Params = FixpipeParamsV220>
void Fixpipe(const Tensor<T>& dst, const LocalTensor<U>& src, const LocalTensor<uint64_t>& scales, const Params& params,
    npusim::Site at = {})
{
    const npusim::Call call = {"Fixpipe", at};
    npusim::Drain drain = params.Given(call, static_cast<npusim::Layout>(config.format), ONE_BLK_SIZE / sizeof(T));
    drain.scales = &scales.view;
    npusim::DrainTo(call, dst, src, drain);
}

// The same instruction, with the rest of its settings in registers.
struct DataCopyCO12DstParams : npusim::DrainParams {
    DataCopyCO12DstParams() = default;
    DataCopyCO12DstParams(Short columns, Short rows, npusim::Field<uint32_t> dst, Short src, QuantMode_t mode,
        uint8_t relu, bool splits, bool toRows)
        : DrainParams(columns, rows, src, dst, mode), reluPre(relu), channelSplit(splits), nz2ndEn(toRows)
    {}

    uint8_t sid = 0, reluPre = 0;
    bool channelSplit = false, nz2ndEn = false;
};

template <typename T, typename U, template <typename> class Tensor>
void DataCopy(const Tensor<T>& dst, const LocalTensor<U>& src, const DataCopyCO12DstParams& params, npusim::Site at = {})
{
    const npusim::Call call = {"DataCopy", at};
    const npusim::CubeSettings& settings = npusim::Settings();
    if (params.reluPre > 1) {
        npusim::NotModelled({"DataCopy with a leaky reluPre", at});
    }
    npusim::Drain drain = params.Given(call, params.nz2ndEn ? npusim::Layout::Rows : npusim::Layout::Fractals,
        ONE_BLK_SIZE / sizeof(T));
    drain.scale = settings.scale;
    drain.scales = &settings.scales;
    drain.relu = params.reluPre != 0;
    drain.splitsChannels = params.channelSplit;
    if (params.nz2ndEn) {
        drain.matrices = settings.matrices;
        drain.srcMatrixStride = settings.srcMatrixStride;
        drain.dstMatrixStride = settings.dstMatrixStride;
    }
    npusim::DrainTo(call, dst, src, drain);
}

inline void SetFixpipeNz2ndFlag(uint16_t matrices, uint16_t srcStride, uint32_t dstStride)
{
    npusim::CubeSettings& settings = npusim::Settings();
    settings.matrices = matrices;
    settings.srcMatrixStride = srcStride * (__NPU_ARCH__ == 3510 ? 1 : npusim::FRACTAL_ROWS);
    settings.dstMatrixStride = dstStride;
}

inline void SetFixpipePreQuantFlag(uint64_t scale)
{
    npusim::Settings().scale = scale;
}

template <typename T, bool setRelu = false>
void SetFixPipeConfig(const LocalTensor<T>& scales, bool resetsUnitFlags = false, npusim::Site at = {})
{
    if (setRelu) {
        npusim::NotModelled({"SetFixPipeConfig for ReLU", at});
    }
    if (resetsUnitFlags) {
        npusim::ClearUnitFlags();
    }
    npusim::Settings().scales = scales.view;
}

}  // namespace AscendC
