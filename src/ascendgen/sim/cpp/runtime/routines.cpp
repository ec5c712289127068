// The vendor's maths library. Where its formula is less accurate than libm, the same formula is used here; the
// coefficients are those of asc-devkit's impl/adv_api/detail/math.
#include "arithmetic.h"
#include "state.h"

namespace npusim {
namespace {

float Clamp(float value, float limit)
{
    return value > limit ? limit : value < -limit ? -limit : value;
}

template <int N>
float Polynomial(float x, const float (&fromHighest)[N])
{
    float sum = fromHighest[0];
    for (int index = 1; index < N; ++index) {
        sum = sum * x + fromHighest[index];
    }
    return sum;
}

float Tanh(float x)
{
    const float exponential = __builtin_expf(2 * Clamp(x, 8.8f));
    return (exponential - 1) / (exponential + 1);
}

float Erf(float value)
{
    constexpr float ABOVE[] = {0.053443748819f, 7.5517016694f, 101.62808918f, 1393.8061484f, 5063.7915060f,
        29639.384698f};
    constexpr float BELOW[] = {1, 31.212858877f, 398.56963806f, 3023.1248150f, 13243.365831f, 26267.224157f};
    const float x = Clamp(value, 3.92f);
    return x * Polynomial(x * x, ABOVE) / Polynomial(x * x, BELOW);
}

// Subtracts a multiple of pi in four pieces, which stay exact only while the multiple is small.
float Sine(float x, bool cosine)
{
    constexpr float SERIES[] = {2.604926501e-6f, -1.980894471e-4f, 8.333049340e-3f, -0.1666665792f, 1};
    const float turns = __builtin_roundf(x * 0.31830987f + (cosine ? 0.5f : 0));
    float rest = x - turns * 3.140625f - turns * 9.670257568359375e-4f;
    rest += cosine ? 1.57079637f : -0.0f;
    rest = rest - turns * 6.27711415e-7f - turns * 1.21644916e-10f;
    rest += cosine ? -4.371139e-8f : -0.0f;
    const float sine = rest * Polynomial(rest * rest, SERIES);
    return turns == 2 * __builtin_floorf(turns / 2) ? sine : -sine;
}

float Sigmoid(float x, DType type)
{
    return 1 / RoundTo(type, 1 + RoundTo(type, __builtin_expf(-x)));
}

float Power(float base, float exponent)
{
    const float exact = __builtin_powf(base, exponent);
    if (!__builtin_isfinite(base) || !__builtin_isfinite(exponent) || base == 0 || exact != exact) {
        return exact;
    }
    return __builtin_copysignf(__builtin_expf(exponent * __builtin_logf(__builtin_fabsf(base))), exact);
}

float Fmod(float a, float b)
{
    const float quotient = __builtin_truncf(a / b);
    if (!launch.is950) {
        return a - quotient * b;
    }
    const bool special = !__builtin_isfinite(a) || !__builtin_isfinite(b) || a == 0 || b == 0;
    return special ? __builtin_fmodf(a, b) : __builtin_fmaf(quotient, -b, a);
}

// The 910B rounds with a Cast, which loses the sign of zero.
float Whole(float rounded)
{
    return launch.is950 ? rounded : rounded + 0.0f;
}

}  // namespace

float EvaluateRoutine(Op op, bool precise, DType type, float a, float b)
{
    switch (op) {
        case Op::Tanh:
            return precise ? __builtin_tanhf(a) : Tanh(a);
        case Op::Erf:
            return precise ? __builtin_erff(a) : Erf(a);
        case Op::Erfc:
            return __builtin_erfcf(a);
        case Op::Sigmoid:
            return Sigmoid(a, type);
        case Op::Silu:
            return a * Sigmoid(a, type);
        case Op::Sin:
            return precise ? __builtin_sinf(a) : Sine(a, false);
        case Op::Cos:
            return precise ? __builtin_cosf(a) : Sine(a, true);
        case Op::Tan:
            return __builtin_tanf(a);
        case Op::Asin:
            return __builtin_asinf(a);
        case Op::Acos:
            return __builtin_acosf(a);
        case Op::Atan:
            return __builtin_atanf(a);
        case Op::Sinh:
            return __builtin_sinhf(a);
        case Op::Cosh:
            return __builtin_coshf(a);
        case Op::Asinh:
            return __builtin_asinhf(a);
        case Op::Acosh:
            return __builtin_acoshf(a);
        case Op::Atanh:
            return __builtin_atanhf(a);
        case Op::Log:
            return __builtin_logf(a);
        case Op::Log2:
            return __builtin_logf(a) * 1.44269504f;
        case Op::Log10:
            return __builtin_logf(a) * 0.434294482f;
        case Op::Power:
            return precise ? __builtin_powf(a, b) : Power(a, b);
        case Op::Fmod:
            return precise ? __builtin_fmodf(a, b) : Fmod(a, b);
        case Op::Floor:
            return Whole(__builtin_floorf(a));
        case Op::Ceil:
            return Whole(__builtin_ceilf(a));
        case Op::Trunc:
            return Whole(__builtin_truncf(a));
        case Op::Round:
            return Whole(__builtin_rintf(a));
        case Op::RoundAway:
            return __builtin_roundf(a);
        case Op::Frac:
            return a - __builtin_truncf(a);
        default:
            return static_cast<float>((a > 0) - (a < 0));  // Sign, which takes NaN to 0
    }
}

}  // namespace npusim
