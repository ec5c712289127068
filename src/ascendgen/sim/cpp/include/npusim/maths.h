// The high-level maths library. Each routine comes with and without a scratch tensor, and with and without a count.
#pragma once

#include "operands.h"

namespace AscendC {

#if __NPU_ARCH__ == 3510
#define NPUSIM_ALGORITHMS(Name, USUAL, PRECISE)                                       \
    enum class Name##Algo { USUAL, PRECISE = npusim::FIRST_PRECISE_ALGORITHM };       \
    struct Name##Config {                                                             \
        Name##Algo algo = Name##Algo::USUAL;                                          \
    };
NPUSIM_ALGORITHMS(Tanh, INTRINSIC, SUBSECTION_COMPENSATION)
NPUSIM_ALGORITHMS(Erf, PADE_APPROXIMATION, SUBSECTION_POLYNOMIAL_APPROXIMATION)
NPUSIM_ALGORITHMS(Sin, POLYNOMIAL_APPROXIMATION, RADIAN_REDUCTION)
NPUSIM_ALGORITHMS(Cos, POLYNOMIAL_APPROXIMATION, RADIAN_REDUCTION)
NPUSIM_ALGORITHMS(Atan, TAYLOR_EXPANSION, POLYNOMIAL_APPROXIMATION)
NPUSIM_ALGORITHMS(Power, INTRINSIC, DOUBLE_FLOAT_TECH)
#undef NPUSIM_ALGORITHMS

constexpr uint32_t FMOD_ITERATION_NUM_MAX = 11;
enum class FmodAlgo { NORMAL, ITERATION_COMPENSATION = npusim::FIRST_PRECISE_ALGORITHM };
struct FmodConfig {
    FmodAlgo algo = FmodAlgo::NORMAL;
    uint32_t iterationNum = FMOD_ITERATION_NUM_MAX;
};
#endif

// The four forms of a routine. PARAMETERS declares its sources, of which `sized` is a tensor, and SOURCES passes them.
#define NPUSIM_FORM(Name, CONFIG, precise, PARAMETERS, SOURCES, scratch, count, ...)                              \
    template <typename T, bool isReuseSource = false CONFIG>                                                      \
    void Name(const LocalTensor<T>& dst, PARAMETERS, __VA_ARGS__)                                                 \
    {                                                                                                             \
        npusim::Routine({#Name, at}, npusim::Op::Name, count, npusim::Whole(dst.view), SOURCES, scratch, precise); \
    }
#define NPUSIM_LIST(...) __VA_ARGS__
#define NPUSIM_ROUTINE(Name, CONFIG, precise, PARAMETERS, SOURCES, sized)                                         \
    NPUSIM_FORM(Name, NPUSIM_LIST CONFIG, precise, NPUSIM_LIST PARAMETERS, NPUSIM_LIST SOURCES, &scratch.view, count, \
        const LocalTensor<uint8_t>& scratch, uint32_t count, npusim::Site at = {})                                \
    NPUSIM_FORM(Name, NPUSIM_LIST CONFIG, precise, NPUSIM_LIST PARAMETERS, NPUSIM_LIST SOURCES, nullptr, count,   \
        uint32_t count, npusim::Site at = {})                                                                     \
    NPUSIM_FORM(Name, NPUSIM_LIST CONFIG, precise, NPUSIM_LIST PARAMETERS, NPUSIM_LIST SOURCES, &scratch.view,    \
        sized.GetSize(), const LocalTensor<uint8_t>& scratch, npusim::Site at = {})                               \
    NPUSIM_FORM(Name, NPUSIM_LIST CONFIG, precise, NPUSIM_LIST PARAMETERS, NPUSIM_LIST SOURCES, nullptr,          \
        sized.GetSize(), npusim::Site at = {})

// The last form is for a kernel that takes its address. Calls prefer the one that knows their line.
#define NPUSIM_OF_ONE(Name, CONFIG, precise)                                                                      \
    NPUSIM_ROUTINE(Name, (CONFIG), precise, (const LocalTensor<T>& src), (npusim::Whole(src.view), {}), src)      \
    template <typename T, bool isReuseSource = false>                                                             \
    void Name(const LocalTensor<T>& dst, const std::enable_if_t<true, LocalTensor<T>>& src, uint32_t count)       \
    {                                                                                                             \
        Name<T, isReuseSource>(dst, src, count, npusim::Site());                                                  \
    }
NPUSIM_OF_ONE(Tanh, NPUSIM_CONFIG(Tanh), NPUSIM_PRECISE)
NPUSIM_OF_ONE(Erf, NPUSIM_CONFIG(Erf), NPUSIM_PRECISE)
NPUSIM_OF_ONE(Sin, NPUSIM_CONFIG(Sin), NPUSIM_PRECISE)
NPUSIM_OF_ONE(Cos, NPUSIM_CONFIG(Cos), NPUSIM_PRECISE)
NPUSIM_OF_ONE(Erfc, , false)
NPUSIM_OF_ONE(Sigmoid, , false)
NPUSIM_OF_ONE(Silu, , false)
NPUSIM_OF_ONE(Tan, , false)
NPUSIM_OF_ONE(Asin, , false)
NPUSIM_OF_ONE(Acos, , false)
NPUSIM_OF_ONE(Atan, NPUSIM_CONFIG(Atan), NPUSIM_PRECISE)
NPUSIM_OF_ONE(Sinh, , false)
NPUSIM_OF_ONE(Cosh, , false)
NPUSIM_OF_ONE(Asinh, , false)
NPUSIM_OF_ONE(Acosh, , false)
NPUSIM_OF_ONE(Atanh, , false)
NPUSIM_OF_ONE(Log, , false)
NPUSIM_OF_ONE(Log2, , false)
NPUSIM_OF_ONE(Log10, , false)
NPUSIM_OF_ONE(Floor, , false)
NPUSIM_OF_ONE(Ceil, , false)
NPUSIM_OF_ONE(Trunc, , false)
NPUSIM_OF_ONE(Round, , false)
NPUSIM_OF_ONE(Frac, , false)
NPUSIM_OF_ONE(Sign, , false)
#undef NPUSIM_OF_ONE

#define NPUSIM_OF_TWO(Name, CONFIG, precise)                                                                      \
    NPUSIM_ROUTINE(Name, (CONFIG), precise, (const LocalTensor<T>& a, const LocalTensor<T>& b),                   \
        (npusim::Whole(a.view, a.GetSize()), npusim::Whole(b.view, b.GetSize())), a)
NPUSIM_OF_TWO(Fmod, NPUSIM_CONFIG(Fmod), NPUSIM_PRECISE)
NPUSIM_OF_TWO(Power, NPUSIM_CONFIG(Power), NPUSIM_PRECISE)
NPUSIM_OF_TWO(Xor, , false)
#undef NPUSIM_OF_TWO

NPUSIM_ROUTINE(Power, (NPUSIM_CONFIG(Power)), NPUSIM_PRECISE, (const LocalTensor<T>& base, const T& exponent),
    (npusim::Whole(base.view), npusim::ScalarOperand(exponent)), base)
NPUSIM_ROUTINE(Power, (NPUSIM_CONFIG(Power)), NPUSIM_PRECISE, (const T& base, const LocalTensor<T>& exponent),
    (npusim::ScalarOperand(base), npusim::Whole(exponent.view)), exponent)

#define NPUSIM_CLAMP(Name)                                                                                        \
    NPUSIM_FORM(Name, , false, const LocalTensor<T>& src,                                                         \
        NPUSIM_LIST(npusim::Whole(src.view), npusim::ScalarOperand(limit)), &scratch.view, count,                 \
        const LocalTensor<uint8_t>& scratch, T limit, uint32_t count, npusim::Site at = {})                       \
    NPUSIM_FORM(Name, , false, const LocalTensor<T>& src,                                                         \
        NPUSIM_LIST(npusim::Whole(src.view), npusim::ScalarOperand(limit)), nullptr, count, T limit, uint32_t count, \
        npusim::Site at = {})
NPUSIM_CLAMP(ClampMax)
NPUSIM_CLAMP(ClampMin)
#undef NPUSIM_CLAMP
#undef NPUSIM_ROUTINE
#undef NPUSIM_LIST
#undef NPUSIM_FORM

// The library's Exp is the instruction when it is asked for no terms of the series.
template <typename T, uint8_t terms, bool isReuseSource = false>
void Exp(const LocalTensor<T>& dst, const LocalTensor<T>& src, uint32_t count, npusim::Site at = {})
{
    if (terms != 0) {
        npusim::NotModelled({"Exp by a Taylor series", at});
    }
    npusim::Elementwise({"Exp", at}, npusim::Op::Exp, npusim::Counted(count), npusim::Whole(dst.view),
        npusim::Whole(src.view));
}

}  // namespace AscendC
