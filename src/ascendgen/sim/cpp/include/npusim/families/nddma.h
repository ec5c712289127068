// The 950's DataCopy over up to five dimensions.
// Words: NdDma* MultiCopy* kDefaultNdDmaConfig kDefaultMultiCopyConfig
#pragma once

#if __NPU_ARCH__ == 3510
#include "../../../runtime/nddma/nddma.h"
#include "../tensors.h"

namespace AscendC {

struct NdDmaConfig {
    static constexpr uint16_t unsetPad = 0xffff;

    bool isNearestValueMode = false;
    uint16_t loopLpSize = unsetPad;
    uint16_t loopRpSize = unsetPad;
    bool ascOptimize = false;
};
using MultiCopyConfig = NdDmaConfig;
inline constexpr NdDmaConfig kDefaultNdDmaConfig = {};
inline constexpr NdDmaConfig kDefaultMultiCopyConfig = {};

template <uint8_t rank>
struct MultiCopyLoopInfo {
    static_assert(rank >= 1 && rank <= npusim::MOST_DIMENSIONS, "NDDMA takes 1 to 5 dimensions");

    uint64_t loopSrcStride[rank] = {};
    uint32_t loopDstStride[rank] = {};
    uint32_t loopSize[rank] = {};
    uint8_t loopLpSize[rank] = {};
    uint8_t loopRpSize[rank] = {};
};

template <typename T, uint8_t rank>
struct MultiCopyParams {
    MultiCopyLoopInfo<rank> loopInfo;
    T constantValue;
};

template <uint8_t rank>
using NdDmaLoopInfo = MultiCopyLoopInfo<rank>;
template <typename T, uint8_t rank>
using NdDmaParams = MultiCopyParams<T, rank>;

// The model's NDDMA has no cache.
inline void NdDmaDci() {}

template <typename T, uint8_t rank, const NdDmaConfig& config = kDefaultNdDmaConfig>
void DataCopy(const LocalTensor<T>& dst, const GlobalTensor<T>& src, const NdDmaParams<T, rank>& params,
    npusim::Site at = {})
{
    const NdDmaLoopInfo<rank>& loops = params.loopInfo;
    npusim::Dimension dimensions[rank];
    for (int axis = 0; axis < rank; ++axis) {
        dimensions[axis] = {loops.loopSize[axis], static_cast<int64_t>(loops.loopSrcStride[axis]),
            loops.loopDstStride[axis], config.loopLpSize != config.unsetPad ? config.loopLpSize : loops.loopLpSize[axis],
            config.loopRpSize != config.unsetPad ? config.loopRpSize : loops.loopRpSize[axis]};
    }
    npusim::LoadDimensions({"DataCopy", at}, dst.view, src.AddressForCopy(), dimensions, rank, config.isNearestValueMode,
        npusim::BitsOf(params.constantValue));
}

}  // namespace AscendC
#endif
