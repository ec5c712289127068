// SIMT on the 950. Threads run one after another, and the runtime sees their loads and stores through hooks.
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

template <auto function, typename... Arguments>
void asc_vf_call(dim3 threads, Arguments... arguments)
{
    auto body = [&] { function(arguments...); };
    const auto callBody = [](void* it) { (*static_cast<decltype(body)*>(it))(); };
    npusim::RunThreads({"The SIMT call", threads.site}, threads, callBody, &body);
}

inline void asc_syncthreads(npusim::Site at = {})
{
    npusim::NotModelled({"A barrier between SIMT threads", at});
}

#define NPUSIM_ATOMIC(name, Name, result)                      \
    template <typename T>                                      \
    T asc_atomic_##name(T* address, std::remove_cv_t<T> value) \
    {                                                          \
        npusim::SetRawAtomic(true);                            \
        const T old = *address;                                \
        *address = result;                                     \
        npusim::SetRawAtomic(false);                           \
        return old;                                            \
    }                                                          \
    namespace AscendC {                                        \
    template <typename T>                                      \
    T Atomic##Name(T* address, std::remove_cv_t<T> value)      \
    {                                                          \
        return asc_atomic_##name(address, value);              \
    }                                                          \
    namespace Simt {                                           \
    using AscendC::Atomic##Name;                               \
    }                                                          \
    }
NPUSIM_ATOMIC(add, Add, old + value)
NPUSIM_ATOMIC(sub, Sub, old - value)
NPUSIM_ATOMIC(max, Max, old < value ? value : old)
NPUSIM_ATOMIC(min, Min, value < old ? value : old)
NPUSIM_ATOMIC(exch, Exch, value)
#undef NPUSIM_ATOMIC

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

inline void ThreadBarrier(npusim::Site at = {})
{
    asc_syncthreads(at);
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

// The thread's maths functions, under both spellings. They are libm's.
#define NPUSIM_FUNCTION(name, Name)                   \
    extern "C" float name(float) noexcept;            \
    namespace AscendC::Simt {                         \
    template <typename T>                             \
    T Name(T value)                                   \
    {                                                 \
        return name(value);                           \
    }                                                 \
    }
NPUSIM_FUNCTION(floorf, Floor)
NPUSIM_FUNCTION(ceilf, Ceil)
NPUSIM_FUNCTION(rintf, Rint)
NPUSIM_FUNCTION(roundf, Round)
NPUSIM_FUNCTION(truncf, Trunc)
NPUSIM_FUNCTION(sqrtf, Sqrt)
NPUSIM_FUNCTION(expf, Exp)
NPUSIM_FUNCTION(expm1f, Expm1)
NPUSIM_FUNCTION(logf, Log)
NPUSIM_FUNCTION(log1pf, Log1p)
NPUSIM_FUNCTION(sinf, Sin)
NPUSIM_FUNCTION(cosf, Cos)
NPUSIM_FUNCTION(tanhf, Tanh)
NPUSIM_FUNCTION(erff, Erf)
#undef NPUSIM_FUNCTION

namespace npusim::builtin {

template <typename T>
bool isnan(T value)
{
    return __builtin_isnan(static_cast<float>(value));
}

template <typename T>
bool isinf(T value)
{
    return __builtin_isinf(static_cast<float>(value));
}

template <typename T>
bool isfinite(T value)
{
    return __builtin_isfinite(static_cast<float>(value));
}

}  // namespace npusim::builtin

inline half __float2half(float value)
{
    return value;
}

inline float __half2float(half value)
{
    return value;
}

inline bfloat16_t __float2bfloat16(float value)
{
    return value;
}

inline float __bfloat162float(bfloat16_t value)
{
    return value;
}

extern "C" {
float fabsf(float) noexcept;
float fminf(float, float) noexcept;
float fmaxf(float, float) noexcept;
float fmodf(float, float) noexcept;
float powf(float, float) noexcept;
float fmaf(float, float, float) noexcept;
}
