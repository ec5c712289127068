// SIMT on the 950. The runtime sees the threads' loads and stores through hooks. families/threads.h has the rest.
#pragma once

#include "types.h"

#define __simt_vf__
#define __simt_callee__
#define __callee__
#define __launch_bounds__(threads)
#define LAUNCH_BOUND(threads)

// It also carries the line of the launch, whose variadic signature has no room for it.
struct dim3 : npusim::Dim3 {
    constexpr dim3(uint32_t width = 1, uint32_t height = 1, uint32_t depth = 1, npusim::Site at = {})
        : npusim::Dim3{width, height, depth}, site(at)
    {}

    npusim::Site site;
};

inline const npusim::Dim3& threadIdx = npusim::threadIds.thread;
inline const npusim::Dim3& blockDim = npusim::threadIds.threads;
inline const npusim::Dim3& blockIdx = npusim::threadIds.block;
inline const npusim::Dim3& gridDim = npusim::threadIds.blocks;

namespace npusim {

template <typename T, typename Change>
T UpdateAtomically(T* address, Change change)
{
    SetRawAtomic(true);
    const T old = *address;
    *address = change(old);
    SetRawAtomic(false);
    return old;
}

}  // namespace npusim

template <auto function, typename... Arguments>
void asc_vf_call(dim3 threads, Arguments... arguments)
{
    auto body = [&] { function(arguments...); };
    const auto callBody = [](void* it) { (*static_cast<decltype(body)*>(it))(); };
    npusim::RunThreads({"The SIMT call", threads.site}, threads, callBody, &body);
}

namespace AscendC {

// For dividing by a run-time constant with Simt::UintDiv.
template <typename T>
void GetUintDivMagicAndShift(T& magic, T& shift, T divisor)
{
    constexpr int BITS = 8 * sizeof(T);
    shift = divisor > 1 ? 64 - __builtin_clzll(divisor - 1) : 0;
    const __uint128_t excess = (__uint128_t{1} << shift) - divisor;
    magic = static_cast<T>((excess << BITS) / divisor + 1);
}

namespace Simt {

using Dim3 = ::dim3;

template <auto function, typename... Arguments>
void VF_CALL(Dim3 threads, Arguments... arguments)
{
    asc_vf_call<function>(threads, arguments...);
}

template <int axis = 0>
uint32_t GetThreadIdx()
{
    return axis == 0 ? threadIdx.x : axis == 1 ? threadIdx.y : threadIdx.z;
}

template <int axis = 0>
uint32_t GetThreadNum()
{
    return axis == 0 ? blockDim.x : axis == 1 ? blockDim.y : blockDim.z;
}

inline uint32_t GetBlockIdx()
{
    return blockIdx.x;
}

inline uint32_t GetBlockNum()
{
    return gridDim.x;
}

template <typename T>
T UintDiv(T dividend, T magic, T shift)
{
    const T high = static_cast<T>(static_cast<__uint128_t>(dividend) * magic >> 8 * sizeof(T));
    return (dividend + high) >> shift;
}

template <typename T>
T Min(T a, T b)
{
    return Std::min(a, b);
}

template <typename T>
T Max(T a, T b)
{
    return Std::max(a, b);
}

template <typename T>
T Abs(T value)
{
    return npusim::builtin::abs(value);
}

}  // namespace Simt
}  // namespace AscendC
