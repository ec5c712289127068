// Arithmetic, logic, Cast, Duplicate and Copy, each in its count form and its repeat form.
#pragma once

#include "operands.h"

namespace AscendC {

#if __NPU_ARCH__ == 3510
#define NPUSIM_ALGORITHMS(Name, FLUSHING, KEEPING)                                                                \
    enum class Name##Algo {                                                                                       \
        INTRINSIC,                                                                                                \
        FLUSHING,                                                                                                 \
        PRECISION_1ULP_FTZ_FALSE = npusim::FIRST_PRECISE_ALGORITHM,                                               \
        KEEPING                                                                                                   \
    };                                                                                                            \
    struct Name##Config {                                                                                         \
        Name##Algo algo = Name##Algo::INTRINSIC;                                                                  \
    };
#define NPUSIM_LIST(...) __VA_ARGS__
NPUSIM_ALGORITHMS(Exp, PRECISION_1ULP_FTZ_TRUE, )
NPUSIM_ALGORITHMS(Ln, PRECISION_1ULP_FTZ_TRUE, )
NPUSIM_ALGORITHMS(Reciprocal, PRECISION_1ULP_FTZ_TRUE, )
NPUSIM_ALGORITHMS(Sqrt, NPUSIM_LIST(FAST_INVERSE, PRECISION_1ULP_FTZ_TRUE), PRECISION_0ULP_FTZ_FALSE)
NPUSIM_ALGORITHMS(Rsqrt, NPUSIM_LIST(FAST_INVERSE, PRECISION_1ULP_FTZ_TRUE), PRECISION_0ULP_FTZ_FALSE)
NPUSIM_ALGORITHMS(Div, NPUSIM_LIST(DIFF_COMPENSATION, PRECISION_1ULP_FTZ_TRUE, PRECISION_0ULP_FTZ_TRUE),
    PRECISION_0ULP_FTZ_FALSE)
#undef NPUSIM_LIST
#undef NPUSIM_ALGORITHMS
#endif

// A kernel may take the address of a count form, which then needs the vendor's very parameters. Calls prefer the form
// that knows their line, as it is the more specialised.
#define NPUSIM_ADDRESSABLE(Name, ARGUMENTS, ...)                                                                  \
    template <typename Tensor, typename = decltype(Tensor::view)>                                                 \
    void Name(const Tensor& dst, __VA_ARGS__, const int32_t& count)                                               \
    {                                                                                                             \
        Name ARGUMENTS;                                                                                           \
    }

#define NPUSIM_UNARY(Name, CONFIG, precise)                                                                       \
    template <typename T CONFIG>                                                                                  \
    void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src, int32_t count, npusim::Site at = {})          \
    {                                                                                                             \
        npusim::Elementwise({#Name, at}, npusim::Op::Name, npusim::Counted(count), npusim::Whole(dst.view),       \
            npusim::Whole(src.view), {}, precise);                                                                \
    }                                                                                                             \
    template <typename T, bool isSetMask = true CONFIG>                                                           \
    void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src, npusim::Mask mask, int64_t repeats,           \
        const UnaryRepeatParams& params, npusim::Site at = {})                                                    \
    {                                                                                                             \
        const npusim::Operands all({#Name, at}, params, dst.view, src.view);                                      \
        npusim::Elementwise({#Name, at}, npusim::Op::Name, mask.Over(repeats, isSetMask), all.dst, all.a, {},     \
            precise);                                                                                             \
    }                                                                                                             \
    NPUSIM_ADDRESSABLE(Name, (dst, src, count, npusim::Site()), const Tensor& src)
NPUSIM_UNARY(Abs, , false)
NPUSIM_UNARY(Neg, , false)
NPUSIM_UNARY(Not, , false)
NPUSIM_UNARY(Relu, , false)
NPUSIM_UNARY(Exp, NPUSIM_CONFIG(Exp), NPUSIM_PRECISE)
NPUSIM_UNARY(Ln, NPUSIM_CONFIG(Ln), NPUSIM_PRECISE)
NPUSIM_UNARY(Sqrt, NPUSIM_CONFIG(Sqrt), NPUSIM_PRECISE)
NPUSIM_UNARY(Rsqrt, NPUSIM_CONFIG(Rsqrt), NPUSIM_PRECISE)
NPUSIM_UNARY(Reciprocal, NPUSIM_CONFIG(Reciprocal), NPUSIM_PRECISE)
#undef NPUSIM_UNARY

// `Source` is T, or the U of a call whose sources may be narrower than its destination.
#define NPUSIM_BINARY(Name, TYPES, Source, CONFIG, precise)                                                       \
    template <TYPES CONFIG>                                                                                       \
    void Name(const LocalTensor<T>& dst, const LocalTensor<Source>& a, const LocalTensor<Source>& b, int32_t count, \
        npusim::Site at = {})                                                                                     \
    {                                                                                                             \
        npusim::Elementwise({#Name, at}, npusim::Op::Name, npusim::Counted(count), npusim::Whole(dst.view),       \
            npusim::Whole(a.view), npusim::Whole(b.view), precise);                                               \
    }                                                                                                             \
    template <TYPES, bool isSetMask = true CONFIG>                                                                \
    void Name(const LocalTensor<T>& dst, const LocalTensor<Source>& a, const LocalTensor<Source>& b,              \
        npusim::Mask mask, int64_t repeats, const BinaryRepeatParams& params, npusim::Site at = {})               \
    {                                                                                                             \
        const npusim::Operands all({#Name, at}, params, dst.view, a.view, b.view);                                \
        npusim::Elementwise({#Name, at}, npusim::Op::Name, mask.Over(repeats, isSetMask), all.dst, all.a, all.b,  \
            precise);                                                                                             \
    }                                                                                                             \
    NPUSIM_ADDRESSABLE(Name, (dst, a, b, count, npusim::Site()), const Tensor& a, const Tensor& b)                \
    /* Only taking its address can deduce the result. */                                                          \
    template <typename Result, typename Tensor, typename = std::enable_if_t<std::is_void<Result>::value>>         \
    Result Name(const Tensor& dst, const Tensor& a, const Tensor& b, uint64_t mask, uint8_t repeats,              \
        const BinaryRepeatParams& params)                                                                         \
    {                                                                                                             \
        Name(dst, a, b, mask, repeats, params);                                                                   \
    }
#define NPUSIM_TWO_TYPES typename T, typename U
NPUSIM_BINARY(Add, typename T, T, , false)
NPUSIM_BINARY(Sub, typename T, T, , false)
NPUSIM_BINARY(Mul, typename T, T, , false)
NPUSIM_BINARY(Div, typename T, T, NPUSIM_CONFIG(Div), NPUSIM_PRECISE)
NPUSIM_BINARY(Max, typename T, T, , false)
NPUSIM_BINARY(Min, typename T, T, , false)
NPUSIM_BINARY(And, typename T, T, , false)
NPUSIM_BINARY(Or, typename T, T, , false)
NPUSIM_BINARY(AddRelu, typename T, T, , false)
NPUSIM_BINARY(SubRelu, typename T, T, , false)
NPUSIM_BINARY(FusedMulAdd, typename T, T, , false)
NPUSIM_BINARY(MulAddDst, NPUSIM_TWO_TYPES, U, , false)
#undef NPUSIM_BINARY
#undef NPUSIM_ADDRESSABLE

#define NPUSIM_WITH_SCALAR(Name, op, TYPES, Source)                                                               \
    template <TYPES, bool isSetMask = true>                                                                       \
    void Name(const LocalTensor<T>& dst, const LocalTensor<Source>& src, npusim::ScalarOf<Source> scalar,         \
        int32_t count, npusim::Site at = {})                                                                      \
    {                                                                                                             \
        npusim::Elementwise({#Name, at}, npusim::Op::op, npusim::Counted(count), npusim::Whole(dst.view),         \
            npusim::Whole(src.view), npusim::ScalarOperand(scalar));                                              \
    }                                                                                                             \
    template <TYPES, bool isSetMask = true>                                                                       \
    void Name(const LocalTensor<T>& dst, const LocalTensor<Source>& src, npusim::ScalarOf<Source> scalar,         \
        npusim::Mask mask, int64_t repeats, const UnaryRepeatParams& params, npusim::Site at = {})                \
    {                                                                                                             \
        const npusim::Operands all({#Name, at}, params, dst.view, src.view);                                      \
        npusim::Elementwise({#Name, at}, npusim::Op::op, mask.Over(repeats, isSetMask), all.dst, all.a,           \
            npusim::ScalarOperand(scalar));                                                                       \
    }
NPUSIM_WITH_SCALAR(Adds, Adds, typename T, T)
NPUSIM_WITH_SCALAR(Subs, Subs, typename T, T)
NPUSIM_WITH_SCALAR(Muls, Muls, typename T, T)
NPUSIM_WITH_SCALAR(Divs, Divs, typename T, T)
NPUSIM_WITH_SCALAR(Maxs, Maxs, typename T, T)
NPUSIM_WITH_SCALAR(Mins, Mins, typename T, T)
NPUSIM_WITH_SCALAR(LeakyRelu, LeakyRelu, typename T, T)
NPUSIM_WITH_SCALAR(ShiftLeft, ShiftLeft, typename T, T)
NPUSIM_WITH_SCALAR(ShiftRight, ShiftRight, typename T, T)
NPUSIM_WITH_SCALAR(Axpy, MulAddDst, NPUSIM_TWO_TYPES, U)
#if __NPU_ARCH__ == 3510
NPUSIM_WITH_SCALAR(Ands, And, typename T, T)
NPUSIM_WITH_SCALAR(Ors, Or, typename T, T)
#endif
#undef NPUSIM_WITH_SCALAR
#undef NPUSIM_TWO_TYPES

#if __NPU_ARCH__ == 3510
#define NPUSIM_SCALAR_FIRST(Name, op)                                                                             \
    template <typename T>                                                                                         \
    void Name(const LocalTensor<T>& dst, npusim::ScalarOf<T> scalar, const LocalTensor<T>& src, int32_t count,    \
        npusim::Site at = {})                                                                                     \
    {                                                                                                             \
        npusim::Elementwise({#Name, at}, npusim::Op::op, npusim::Counted(count), npusim::Whole(dst.view),         \
            npusim::ScalarOperand(scalar), npusim::Whole(src.view));                                              \
    }
NPUSIM_SCALAR_FIRST(Adds, Adds)
NPUSIM_SCALAR_FIRST(Subs, Subs)
NPUSIM_SCALAR_FIRST(Muls, Muls)
NPUSIM_SCALAR_FIRST(Divs, Divs)
NPUSIM_SCALAR_FIRST(Maxs, Maxs)
NPUSIM_SCALAR_FIRST(Mins, Mins)
NPUSIM_SCALAR_FIRST(Ands, And)
NPUSIM_SCALAR_FIRST(Ors, Or)
#undef NPUSIM_SCALAR_FIRST

template <typename T, RoundMode mode>
void Truncate(const LocalTensor<T>& dst, const LocalTensor<T>& src, uint32_t count, npusim::Site at = {})
{
    constexpr npusim::Op BY_MODE[] = {npusim::Op::Round, npusim::Op::Round, npusim::Op::Floor, npusim::Op::Ceil,
        npusim::Op::RoundAway, npusim::Op::Trunc};
    npusim::Elementwise({"Truncate", at}, BY_MODE[static_cast<int>(mode)], npusim::Counted(count),
        npusim::Whole(dst.view), npusim::Whole(src.view));
}

// Spreads the first element of `src`.
template <typename T>
void Duplicate(const LocalTensor<T>& dst, const LocalTensor<T>& src, int32_t count, npusim::Site at = {})
{
    const uint32_t length = count;
    const uint32_t one = 1;
    npusim::BroadcastAxes({"Duplicate", at}, dst.view, src.view, 1, &length, &one, nullptr);
}

#define NPUSIM_SHIFT_BY_TENSOR(Name)                                                                              \
    template <typename T, typename U>                                                                             \
    void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<U>& bits, int32_t count,    \
        npusim::Site at = {})                                                                                     \
    {                                                                                                             \
        static_assert(sizeof(T) == sizeof(U), "the shifts must be as wide as the data");                          \
        npusim::Elementwise({#Name, at}, npusim::Op::Name, npusim::Counted(count), npusim::Whole(dst.view),       \
            npusim::Whole(src.view), npusim::Whole(bits.view));                                                   \
    }
NPUSIM_SHIFT_BY_TENSOR(ShiftLeft)
NPUSIM_SHIFT_BY_TENSOR(ShiftRight)
#undef NPUSIM_SHIFT_BY_TENSOR
#endif

template <typename T, typename U>
void Cast(const LocalTensor<T>& dst, const LocalTensor<U>& src, RoundMode mode, int64_t count, npusim::Site at = {})
{
    npusim::Cast({"Cast", at}, static_cast<npusim::Rounding>(mode), npusim::Counted(count), npusim::Whole(dst.view),
        npusim::Whole(src.view));
}

template <typename T, typename U, bool isSetMask = true>
void Cast(const LocalTensor<T>& dst, const LocalTensor<U>& src, RoundMode mode, npusim::Mask mask, int64_t repeats,
    const UnaryRepeatParams& params, npusim::Site at = {})
{
    const npusim::Operands all({"Cast", at}, params, dst.view, src.view);
    npusim::Cast({"Cast", at}, static_cast<npusim::Rounding>(mode), mask.Over(repeats, isSetMask), all.dst, all.a);
}

inline void SetDeqScale(half scale)
{
    npusim::SetDequantScale(scale);
}

template <typename T>
void Duplicate(const LocalTensor<T>& dst, T scalar, int32_t count, npusim::Site at = {})
{
    npusim::Elementwise({"Duplicate", at}, npusim::Op::Duplicate, npusim::Counted(count), npusim::Whole(dst.view),
        npusim::ScalarOperand(scalar));
}

template <typename T, bool isSetMask = true>
void Duplicate(const LocalTensor<T>& dst, T scalar, npusim::Mask mask, int64_t repeats,
    npusim::Field<uint16_t> blockStride, npusim::Field<uint8_t> repeatStride, npusim::Site at = {})
{
    const npusim::Call call = {"Duplicate", at};
    npusim::Elementwise(call, npusim::Op::Duplicate, mask.Over(repeats, isSetMask),
        npusim::Strided(call, dst.view, blockStride, repeatStride), npusim::ScalarOperand(scalar));
}

struct CopyRepeatParams {
    using Stride = npusim::Field<uint16_t>;

    CopyRepeatParams() = default;
    CopyRepeatParams(Stride dstBlock, Stride srcBlock, Stride dstRepeat, Stride srcRepeat)
        : dstStride(dstBlock), srcStride(srcBlock), dstRepeatSize(dstRepeat), srcRepeatSize(srcRepeat)
    {}

    Stride dstStride = 0;
    Stride srcStride = 0;
    Stride dstRepeatSize = 8;
    Stride srcRepeatSize = 8;
};

template <typename T, bool isSetMask = true>
void Copy(const LocalTensor<T>& dst, const LocalTensor<T>& src, npusim::Mask mask, int64_t repeats,
    const CopyRepeatParams& params, npusim::Site at = {})
{
    const npusim::Call call = {"Copy", at};
    npusim::CheckField(call, "dstRepeatSize", params.dstRepeatSize.given, 0, 4095);
    npusim::CheckField(call, "srcRepeatSize", params.srcRepeatSize.given, 0, 4095);
    npusim::Elementwise(call, npusim::Op::Copy, mask.Over(repeats, isSetMask),
        npusim::Strided(call, dst.view, params.dstStride, params.dstRepeatSize),
        npusim::Strided(call, src.view, params.srcStride, params.srcRepeatSize));
}

template <typename T, bool isSetMask = true>
void Copy(const LocalTensor<T>& dst, const LocalTensor<T>& src, int64_t count, npusim::Site at = {})
{
    if (__NPU_ARCH__ != 3510) {
        npusim::Refuse({"Copy", at}, "unsupported-call", "has no count form on the 910B");
    }
    npusim::Elementwise({"Copy", at}, npusim::Op::Copy, npusim::Counted(count), npusim::Whole(dst.view),
        npusim::Whole(src.view));
}

}  // namespace AscendC
