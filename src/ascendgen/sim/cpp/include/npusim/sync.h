// Flags, barriers and the scalar data cache.
#pragma once

#include "../../runtime/queues.h"
#include "tensors.h"

namespace AscendC {

using TEventID = int8_t;

// Each value is its source pipe times 8, plus its target pipe.
enum class HardEvent : uint8_t {
    S_V = 1, S_MTE2, S_MTE3,
    V_S = PIPE_V * 8, V_V, V_MTE2, V_MTE3, V_MTE1, V_M,
    MTE2_S = PIPE_MTE2 * 8, MTE2_V, MTE2_MTE2, MTE2_MTE3, MTE2_MTE1, MTE2_M, MTE2_FIX,
    MTE3_S = PIPE_MTE3 * 8, MTE3_V, MTE3_MTE2, MTE3_MTE3, MTE3_MTE1,
    MTE1_V = PIPE_MTE1 * 8 + PIPE_V, MTE1_MTE2, MTE1_MTE3, MTE1_M = PIPE_MTE1 * 8 + PIPE_M, MTE1_FIX,
    M_S = PIPE_M * 8, M_V, M_MTE2, M_MTE1 = PIPE_M * 8 + PIPE_MTE1, M_FIX = PIPE_M * 8 + PIPE_FIX,
    FIX_S = PIPE_FIX * 8, FIX_MTE2 = PIPE_FIX * 8 + PIPE_MTE2, FIX_MTE3, FIX_MTE1, FIX_M, FIX_FIX,
};

}  // namespace AscendC

namespace npusim {

constexpr Route RouteOf(AscendC::HardEvent event)
{
    const int number = static_cast<int>(event);
    return {static_cast<Pipe>(number / 8), static_cast<Pipe>(number % 8)};
}

}  // namespace npusim

namespace AscendC {

template <HardEvent event>
void SetFlag(int32_t id, npusim::Site at = {})
{
    npusim::SetEvent({"SetFlag", at}, npusim::RouteOf(event), id);
}

template <HardEvent event>
void WaitFlag(int32_t id, npusim::Site at = {})
{
    npusim::WaitFlag({"WaitFlag", at}, npusim::RouteOf(event).from, npusim::RouteOf(event).to, id);
}

template <pipe_t pipe>
void PipeBarrier(npusim::Site at = {})
{
    pipe_barrier(pipe, at);
}

template <pipe_t from, pipe_t to>
class TQueSync {
public:
    void SetFlag(TEventID id, npusim::Site at = {}) { set_flag(from, to, id, at); }
    void WaitFlag(TEventID id, npusim::Site at = {}) { wait_flag(from, to, id, at); }
};

template <bool isAIVOnly = true>
void SyncAll(npusim::Site at = {})
{
    npusim::SyncCores({"SyncAll", at}, 0, true, !isAIVOnly);
}

template <bool isAIVOnly = true>
void SyncAll(const GlobalTensor<int32_t>&, const LocalTensor<int32_t>&, int32_t usedCores = 0, npusim::Site at = {})
{
    npusim::SyncCores({"SyncAll", at}, usedCores, false);
}

enum class CacheLine : uint64_t { SINGLE_CACHE_LINE, ENTIRE_DATA_CACHE };
enum class DcciDst : uint64_t { CACHELINE_ALL, CACHELINE_UB, CACHELINE_OUT, CACHELINE_ATOMIC };

template <typename T, CacheLine lines, DcciDst = DcciDst::CACHELINE_OUT>
void DataCacheCleanAndInvalid(const GlobalTensor<T>& tensor, npusim::Site at = {})
{
    const bool single = lines == CacheLine::SINGLE_CACHE_LINE;
    npusim::FlushCache({"DataCacheCleanAndInvalid", at}, single ? tensor.GetPhyAddr() : nullptr);
}

template <typename T>
void DataCachePreload(const GlobalTensor<uint64_t>&, T)
{}

enum class MemDsbT : uint8_t { ALL, DDR, UB, SEQ };

template <MemDsbT>
void DataSyncBarrier(npusim::Site at = {})
{
    npusim::FinishScalarAccesses({"DataSyncBarrier", at});
}

// It holds back only the compiler.
inline void Barrier() {}

inline void ICachePreLoad(int64_t) {}

}  // namespace AscendC
