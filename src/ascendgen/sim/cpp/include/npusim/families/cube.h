// The cube unit, and kernels that run on cube cores and vector cores at once.
// Words: Mmad* Fixpipe* LoadData* Nd2NzParams Dn2NzParams InitConstValue* SetHF32* CrossCore* IBSet IBWait
#pragma once

#include "../cube/drain.h"
#include "../cube/flags.h"
#include "../cube/load.h"

// The device compiler builds a mixed kernel once for each kind of core. Here, as in the vendor's own CPU build, one
// build serves both, and asks.
#undef ASCEND_IS_AIC
#undef ASCEND_IS_AIV
#undef ASCEND_IS_NOT_AIC
#undef ASCEND_IS_NOT_AIV
#define ASCEND_IS_AIC (npusim::IsCubeCore())
#define ASCEND_IS_AIV (!npusim::IsCubeCore())
#define ASCEND_IS_NOT_AIC ASCEND_IS_AIV
#define ASCEND_IS_NOT_AIV ASCEND_IS_AIC
#define g_coreType (npusim::IsCubeCore() ? AscendC::AIC : AscendC::AIV)

namespace AscendC {

constexpr uint32_t BLOCK_CUBE = npusim::FRACTAL_ROWS;
constexpr uint32_t TOTAL_L1_SIZE = 512 * 1024 - (__NPU_ARCH__ == 3510 ? 0 : 128);
constexpr uint32_t TOTAL_L0A_SIZE = 64 * 1024;
constexpr uint32_t TOTAL_L0B_SIZE = 64 * 1024;
constexpr uint32_t TOTAL_L0C_SIZE = (__NPU_ARCH__ == 3510 ? 256 : 128) * 1024;

struct MmadParams {
    using Size = npusim::Field<uint16_t>;

    MmadParams() = default;
    MmadParams(Size rows, Size columns, Size depth, uint8_t flag, bool fromBias, bool fromZero)
        : m(rows), n(columns), k(depth), unitFlag(flag), cmatrixSource(fromBias), cmatrixInitVal(fromZero)
    {}
    MmadParams(Size rows, Size columns, Size depth, bool adds, int32_t, bool, bool, bool)
        : m(rows), n(columns), k(depth), isBias(adds)
    {}

    Size m = 0;
    Size n = 0;
    Size k = 0;
    bool isBias = false;
    uint8_t unitFlag = 0;
    bool kDirectionAlign = false;
    bool cmatrixSource = false;
    bool cmatrixInitVal = true;
#if __NPU_ARCH__ == 3510
    bool disableGemv = false;
#endif
};

}  // namespace AscendC

namespace npusim {

inline Product ProductOf(const AscendC::MmadParams& params, Start unlessZero)
{
    Product product = {params.m.given, params.n.given, params.k.given,
        params.cmatrixInitVal && !params.isBias ? Start::Zero : unlessZero, params.unitFlag, params.kDirectionAlign, true};
#if __NPU_ARCH__ == 3510
    product.mayBeVector = !params.disableGemv;
#endif
    return product;
}

}  // namespace npusim

namespace AscendC {

template <typename T, typename U, typename S>
void Mmad(const LocalTensor<T>& c, const LocalTensor<U>& a, const LocalTensor<S>& b, const MmadParams& params,
    npusim::Site at = {})
{
    npusim::Multiply({"Mmad", at}, c.view, a.view, b.view, nullptr,
        npusim::ProductOf(params, params.cmatrixSource ? npusim::Start::Bias : npusim::Start::Sum));
}

// As on the chip, the bias counts only if cmatrixInitVal is off.
template <typename T, typename U, typename S, typename V>
void Mmad(const LocalTensor<T>& c, const LocalTensor<U>& a, const LocalTensor<S>& b, const LocalTensor<V>& bias,
    const MmadParams& params, npusim::Site at = {})
{
    const bool isResult = bias.view.address == c.view.address;
    npusim::Multiply({"Mmad", at}, c.view, a.view, b.view, &bias.view,
        npusim::ProductOf(params, isResult ? npusim::Start::Sum : npusim::Start::Bias));
}

enum class HF32Mode { ENABLE, DISABLE };
enum class HF32TransMode { NEAREST_ZERO, NEAREST_EVEN };

inline void SetHF32Mode(bool on)
{
    npusim::Settings().shortMantissa = on;
}

inline void SetHF32Mode(HF32Mode mode)
{
    SetHF32Mode(mode == HF32Mode::ENABLE);
}

inline void SetHF32TransMode(bool tiesToZero)
{
    npusim::Settings().mantissaTiesToZero = tiesToZero;
}

inline void SetHF32TransMode(HF32TransMode mode)
{
    SetHF32TransMode(mode == HF32TransMode::NEAREST_ZERO);
}

// These choose only the order in which the unit visits the result's fractals.
inline void SetMMRowMajor() {}
inline void SetMMColumnMajor() {}
inline void SetMMLayoutTransform(bool) {}

}  // namespace AscendC
