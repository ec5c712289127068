// Flags, barriers and the scalar data cache.
#pragma once

#include "../../runtime/queues.h"
#include "tensors.h"

namespace AscendC {

using TEventID = int8_t;

// Each value is its source pipe times 4, plus its target pipe.
enum class HardEvent : uint8_t {
    S_V = 1, S_MTE2, S_MTE3,
    V_S, V_V, V_MTE2, V_MTE3,
    MTE2_S, MTE2_V, MTE2_MTE2, MTE2_MTE3,
    MTE3_S, MTE3_V, MTE3_MTE2, MTE3_MTE3,
};

}  // namespace AscendC

namespace npusim {

constexpr Route RouteOf(AscendC::HardEvent event)
{
    const int number = static_cast<int>(event);
    return {static_cast<Pipe>(number / PIPE_COUNT), static_cast<Pipe>(number % PIPE_COUNT)};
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
    npusim::SyncCores({"SyncAll", at}, 0, true);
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

// It holds back only the compiler.
inline void Barrier() {}

inline void ICachePreLoad(int64_t) {}

}  // namespace AscendC
