// What the device compiler provides before any header: qualifiers, the 16-bit floats, pipes and flags.
#pragma once

#include <stddef.h>

#include <cstdint>
#include <type_traits>

#include "../../runtime/floats.h"
#include "../../runtime/vector.h"

#if __NPU_ARCH__ == 2201
#define __CCE_AICORE__ 220
#define __DAV_C220_VEC__
#elif __NPU_ARCH__ == 3510
#define __CCE_AICORE__ 310
#define __DAV_C310__
#else
#error "define __NPU_ARCH__ as 2201 or 3510"
#endif
#define __DAV_VEC__

#define __global__
#define __aicore__
#define __vector__
#define __gm__
#define __ubuf__
#define __local_mem__
#define __tiling_data_ptr__
#define __forceinline__ inline

namespace npusim {

template <typename T>
constexpr bool IS_NUMBER = std::is_arithmetic<T>::value || std::is_enum<T>::value;

// A 16-bit float. Arithmetic between two of them rounds back to 16 bits; with any other type it is done in float.
template <uint16_t (*narrow)(float), float (*widen)(uint16_t)>
struct ShortFloat {
    uint16_t bits;

    ShortFloat() = default;
    template <typename T, typename = std::enable_if_t<IS_NUMBER<T>>>
    constexpr ShortFloat(T value) : bits(narrow(static_cast<float>(value)))
    {}
    template <uint16_t (*otherNarrow)(float), float (*otherWiden)(uint16_t)>
    constexpr explicit ShortFloat(ShortFloat<otherNarrow, otherWiden> value) : bits(narrow(value))
    {}
    ShortFloat(const ShortFloat&) = default;
    ShortFloat& operator=(const ShortFloat&) = default;
    // g++ calls no hook when it passes `*p` to a function, or stores a result in it. These two take such copies, and as
    // templates they leave the type trivially copyable.
    template <typename = void>
    constexpr ShortFloat(ShortFloat& value) : bits(value.bits)
    {}
    template <typename = void>
    constexpr ShortFloat& operator=(ShortFloat&& value)
    {
        bits = value.bits;
        return *this;
    }
    template <typename = void>
    void operator=(const ShortFloat& value) volatile
    {
        bits = value.bits;
    }
    constexpr operator float() const { return widen(bits); }
    constexpr ShortFloat operator-() const { return -widen(bits); }
};

template <typename T>
constexpr bool IS_SHORT = false;
template <uint16_t (*narrow)(float), float (*widen)(uint16_t)>
inline constexpr bool IS_SHORT<ShortFloat<narrow, widen>> = true;

template <typename A, typename B>
using IfShort = std::enable_if_t<(IS_SHORT<A> && (IS_SHORT<B> || IS_NUMBER<B>)) || (IS_NUMBER<A> && IS_SHORT<B>)>;

#define NPUSIM_ARITHMETIC(symbol)                                                                                   \
    template <typename A, typename B, typename = IfShort<A, B>>                                                     \
    constexpr std::conditional_t<std::is_same<A, B>::value, A, float> operator symbol(A a, B b)                     \
    {                                                                                                               \
        static_assert(__NPU_ARCH__ == 3510 || sizeof(A) == 0,                                                       \
            "[device-compiler] the 910B has no scalar arithmetic on half or bfloat16_t; convert both to float");    \
        return static_cast<float>(a) symbol static_cast<float>(b);                                                  \
    }                                                                                                               \
    template <typename A, typename B, typename = IfShort<A, B>>                                                     \
    constexpr A& operator symbol##=(A& a, B b)                                                                      \
    {                                                                                                               \
        return a = a symbol b;                                                                                      \
    }
NPUSIM_ARITHMETIC(+)
NPUSIM_ARITHMETIC(-)
NPUSIM_ARITHMETIC(*)
NPUSIM_ARITHMETIC(/)
#undef NPUSIM_ARITHMETIC

}  // namespace npusim

using half = npusim::ShortFloat<npusim::FloatToHalf, npusim::HalfToFloat>;
using bfloat16_t = npusim::ShortFloat<npusim::FloatToBfloat, npusim::BfloatToFloat>;
using float16_t = half;
#define __bf16 bfloat16_t
using float32_t = float;

enum pipe_t { PIPE_S, PIPE_V, PIPE_MTE2, PIPE_MTE3, PIPE_MTE1, PIPE_M, PIPE_FIX, PIPE_ALL };
enum event_t { EVENT_ID0, EVENT_ID1, EVENT_ID2, EVENT_ID3, EVENT_ID4, EVENT_ID5, EVENT_ID6, EVENT_ID7 };

namespace npusim {

template <typename T, typename = void>
constexpr DType OWN_TYPE = DType::Other;
template <typename T>
constexpr DType OWN_TYPE<T, std::enable_if_t<std::is_same<decltype(T::TYPE), const DType>::value>> = T::TYPE;

template <typename T>
constexpr DType TypeOf()
{
    using Plain = std::remove_cv_t<T>;
    if constexpr (std::is_same<Plain, bool>::value) {
        return DType::Bool;
    } else if constexpr (std::is_integral<Plain>::value) {
        const int signedType = static_cast<int>(DType::I8) + 2 * __builtin_ctz(sizeof(T));
        return static_cast<DType>(signedType + std::is_unsigned<Plain>::value);
    } else if constexpr (std::is_floating_point<Plain>::value) {
        return sizeof(T) == sizeof(float) ? DType::F32 : DType::F64;
    } else if constexpr (std::is_same<Plain, half>::value) {
        return DType::F16;
    } else {
        return std::is_same<Plain, bfloat16_t>::value ? DType::BF16 : OWN_TYPE<Plain>;
    }
}

template <typename T>
constexpr DType TYPE_OF = TypeOf<T>();

template <typename T>
uint64_t BitsOf(T value)
{
    uint64_t bits = 0;
    __builtin_memcpy(&bits, &value, sizeof(T));
    return bits;
}

template <typename T>
Operand ScalarOperand(T value)
{
    return {Operand::Kind::Scalar, {0, 0, 0, 0, sizeof(T), TYPE_OF<T>}, 1, DENSE, BitsOf(value)};
}

}  // namespace npusim

inline void set_flag(pipe_t from, pipe_t to, int64_t id, npusim::Site at = {})
{
    npusim::SetFlag({"set_flag", at}, static_cast<npusim::Pipe>(from), static_cast<npusim::Pipe>(to), id);
}

inline void wait_flag(pipe_t from, pipe_t to, int64_t id, npusim::Site at = {})
{
    npusim::WaitFlag({"wait_flag", at}, static_cast<npusim::Pipe>(from), static_cast<npusim::Pipe>(to), id);
}

inline void pipe_barrier(pipe_t pipe, npusim::Site at = {})
{
    if (pipe == PIPE_ALL) {
        npusim::BarrierAll({"PipeBarrier", at});
    } else {
        npusim::Barrier({"PipeBarrier", at}, static_cast<npusim::Pipe>(pipe));
    }
}

inline int64_t get_subblockid()
{
    return npusim::SubBlockIndex();
}

inline int64_t get_block_idx()
{
    return npusim::BlockIndex() / npusim::SubBlockCount();
}

inline int64_t get_block_num()
{
    return npusim::BlockCount();
}

// Templates in a namespace of their own, so that libm's functions and a kernel's own take precedence.
namespace npusim::builtin {

template <typename A, typename B, typename Result = std::common_type_t<A, B>>
constexpr Result min(const A& a, const B& b)
{
    return static_cast<Result>(b) < static_cast<Result>(a) ? b : a;
}

template <typename A, typename B, typename Result = std::common_type_t<A, B>>
constexpr Result max(const A& a, const B& b)
{
    return static_cast<Result>(a) < static_cast<Result>(b) ? b : a;
}

template <typename T>
constexpr T abs(T value)
{
    return value < T(0) ? T(-value) : value;
}

template <typename T>
T sqrt(T value)
{
    return static_cast<T>(__builtin_sqrt(value));
}

}  // namespace npusim::builtin

using namespace npusim::builtin;
