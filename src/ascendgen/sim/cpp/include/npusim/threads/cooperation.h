// Atomics, barriers and exchanges between SIMT threads, each under its C and its C++ name.
#pragma once

#include "../../../runtime/threads/threads.h"
#include "../simt.h"

constexpr int32_t warpSize = npusim::WARP_THREADS;

namespace npusim {

template <typename T>
T ValueOf(const Warp& warp, int lane)
{
    T value;
    __builtin_memcpy(static_cast<void*>(&value), &warp.values[lane], sizeof(T));
    return value;
}

inline uint32_t Ballot(const Call& call, bool vote)
{
    const Warp warp = MeetInWarp(call, vote);
    uint32_t votes = 0;
    for (int lane = 0; lane < WARP_THREADS; ++lane) {
        votes |= static_cast<uint32_t>(warp.values[lane]) << lane;
    }
    return votes;
}

}  // namespace npusim

// CALL(name, ...) defines one function.
#define NPUSIM_BOTH(CALL, name, Name, ...) \
    CALL(name, __VA_ARGS__)                \
    namespace AscendC::Simt {              \
    CALL(Name, __VA_ARGS__)                \
    }

#define NPUSIM_ATOMIC(name, result, ...)                                                  \
    template <typename T>                                                                 \
    T name(T* address, __VA_ARGS__)                                                       \
    {                                                                                     \
        return npusim::UpdateAtomically(address, [=](T old) -> T { return (void)old, result; }); \
    }
#define NPUSIM_VALUE std::remove_cv_t<T> value
NPUSIM_BOTH(NPUSIM_ATOMIC, asc_atomic_add, AtomicAdd, old + value, NPUSIM_VALUE)
NPUSIM_BOTH(NPUSIM_ATOMIC, asc_atomic_sub, AtomicSub, old - value, NPUSIM_VALUE)
NPUSIM_BOTH(NPUSIM_ATOMIC, asc_atomic_max, AtomicMax, old < value ? value : old, NPUSIM_VALUE)
NPUSIM_BOTH(NPUSIM_ATOMIC, asc_atomic_min, AtomicMin, value < old ? value : old, NPUSIM_VALUE)
NPUSIM_BOTH(NPUSIM_ATOMIC, asc_atomic_and, AtomicAnd, old & value, NPUSIM_VALUE)
NPUSIM_BOTH(NPUSIM_ATOMIC, asc_atomic_or, AtomicOr, old | value, NPUSIM_VALUE)
NPUSIM_BOTH(NPUSIM_ATOMIC, asc_atomic_xor, AtomicXor, old ^ value, NPUSIM_VALUE)
NPUSIM_BOTH(NPUSIM_ATOMIC, asc_atomic_exch, AtomicExch, value, NPUSIM_VALUE)
NPUSIM_BOTH(NPUSIM_ATOMIC, asc_atomic_inc, AtomicInc, old >= value ? 0 : old + 1, NPUSIM_VALUE)
NPUSIM_BOTH(NPUSIM_ATOMIC, asc_atomic_dec, AtomicDec, old == 0 || old > value ? value : old - 1, NPUSIM_VALUE)
NPUSIM_BOTH(NPUSIM_ATOMIC, asc_atomic_cas, AtomicCas, old == expected ? value : old, std::remove_cv_t<T> expected,
    NPUSIM_VALUE)
#undef NPUSIM_VALUE
#undef NPUSIM_ATOMIC

// `from` is a lane within the caller's group of `width`. One outside it gives the caller its own value.
#define NPUSIM_SHUFFLE(name, from)                                                          \
    template <typename T>                                                                   \
    T name(T value, int32_t step, int32_t width = warpSize, npusim::Site at = {})           \
    {                                                                                       \
        npusim::CheckField({#name, at}, "the width", width, 1, warpSize);                   \
        const npusim::Warp warp = npusim::MeetInWarp({#name, at}, npusim::BitsOf(value));   \
        const int own = warp.lane % width;                                                  \
        const int other = from;                                                             \
        return other < 0 || other >= width ? value : npusim::ValueOf<T>(warp, warp.lane - own + other); \
    }
NPUSIM_BOTH(NPUSIM_SHUFFLE, asc_shfl, WarpShflSync, step & (width - 1))
NPUSIM_BOTH(NPUSIM_SHUFFLE, asc_shfl_up, WarpShflUpSync, own - step)
NPUSIM_BOTH(NPUSIM_SHUFFLE, asc_shfl_down, WarpShflDownSync, own + step)
NPUSIM_BOTH(NPUSIM_SHUFFLE, asc_shfl_xor, WarpShflXorSync, own ^ step)
#undef NPUSIM_SHUFFLE

#define NPUSIM_REDUCE(name, result)                                                         \
    template <typename T>                                                                   \
    T name(T value, npusim::Site at = {})                                                   \
    {                                                                                       \
        const npusim::Warp warp = npusim::MeetInWarp({#name, at}, npusim::BitsOf(value));   \
        T all = npusim::ValueOf<T>(warp, __builtin_ctz(warp.present));                      \
        for (uint32_t left = warp.present; (left &= left - 1) != 0;) {                      \
            const T next = npusim::ValueOf<T>(warp, __builtin_ctz(left));                   \
            all = result;                                                                   \
        }                                                                                   \
        return all;                                                                         \
    }
NPUSIM_BOTH(NPUSIM_REDUCE, asc_reduce_add, WarpReduceAddSync, all + next)
NPUSIM_BOTH(NPUSIM_REDUCE, asc_reduce_max, WarpReduceMaxSync, all < next ? next : all)
NPUSIM_BOTH(NPUSIM_REDUCE, asc_reduce_min, WarpReduceMinSync, next < all ? next : all)
#undef NPUSIM_REDUCE

#define NPUSIM_VOTE(name, Result, result)                     \
    inline Result name(int32_t vote, npusim::Site at = {})    \
    {                                                         \
        const npusim::Call call = {#name, at};                \
        return result;                                        \
    }
NPUSIM_BOTH(NPUSIM_VOTE, asc_ballot, WarpBallotSync, uint32_t, npusim::Ballot(call, vote != 0))
NPUSIM_BOTH(NPUSIM_VOTE, asc_any, WarpAnySync, int32_t, npusim::Ballot(call, vote != 0) != 0)
NPUSIM_BOTH(NPUSIM_VOTE, asc_all, WarpAllSync, int32_t, npusim::Ballot(call, vote == 0) == 0)
#undef NPUSIM_VOTE

#define NPUSIM_PLAIN(name, result)                          \
    inline auto name([[maybe_unused]] npusim::Site at = {}) \
    {                                                       \
        return result;                                      \
    }
NPUSIM_BOTH(NPUSIM_PLAIN, asc_activemask, WarpActiveMask, npusim::Ballot({"asc_activemask", at}, true))
NPUSIM_BOTH(NPUSIM_PLAIN, asc_syncthreads, ThreadBarrier, npusim::SyncThreads({"The barrier", at}))
NPUSIM_BOTH(NPUSIM_PLAIN, asc_threadfence, ThreadFence, void())
NPUSIM_PLAIN(__syncthreads, asc_syncthreads(at))
NPUSIM_PLAIN(__sync_workitems, asc_syncthreads(at))
NPUSIM_PLAIN(asc_threadfence_block, void())
NPUSIM_PLAIN(__threadfence, void())
NPUSIM_PLAIN(asc_nop, void())
#undef NPUSIM_PLAIN
#undef NPUSIM_BOTH

namespace AscendC::Simt {

constexpr int32_t GetWarpSize()
{
    return warpSize;
}

}  // namespace AscendC::Simt

// These differ from plain accesses only in the caches that they use.
#define NPUSIM_CACHED(load, store)                      \
    template <typename T>                               \
    T load(T* address)                                  \
    {                                                   \
        return *address;                                \
    }                                                   \
    template <typename T>                               \
    void store(T* address, std::remove_cv_t<T> value)   \
    {                                                   \
        *address = value;                               \
    }
NPUSIM_CACHED(asc_ldcg, asc_stcg)
NPUSIM_CACHED(asc_ldca, asc_stwt)
#undef NPUSIM_CACHED
