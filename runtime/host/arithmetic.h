// Arithmetic on host values, as Python does it, with overflow and division by zero reported.

#ifndef ASCENDGEN_V1_HOST_ARITHMETIC_H
#define ASCENDGEN_V1_HOST_ARITHMETIC_H

#include <cstdarg>
#include <cstdio>

#include "call.h"

namespace ascendgen::v1::host {

// The first failure is kept, and every method still returns something harmless, so a caller need only test `Failed()`
// before it relies on the results.
class Arithmetic {
public:
    bool Failed() const { return status_.Failed(); }
    const Status& Result() const { return status_; }

    bool Expect(bool holds, const char* problem) { return holds || Fail("%s", problem); }

    int64_t Add(int64_t a, int64_t b)
    {
        int64_t sum = 0;
        return Fits(!__builtin_add_overflow(a, b, &sum)) ? sum : 0;
    }

    int64_t Subtract(int64_t a, int64_t b)
    {
        int64_t difference = 0;
        return Fits(!__builtin_sub_overflow(a, b, &difference)) ? difference : 0;
    }

    int64_t Multiply(int64_t a, int64_t b)
    {
        int64_t product = 0;
        return Fits(!__builtin_mul_overflow(a, b, &product)) ? product : 0;
    }

    int64_t Abs(int64_t a) { return a < 0 ? Subtract(0, a) : a; }

    double Divide(double a, double b) { return Expect(b != 0, "division by zero") ? a / b : 0; }

    int64_t Fmod(int64_t a, int64_t b) { return Expect(b != 0, "division by zero") && b != -1 ? a % b : 0; }

    // Takes the sign of the divisor.
    int64_t Remainder(int64_t a, int64_t b)
    {
        const int64_t rest = Fmod(a, b);
        return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
    }

    int64_t FloorDivide(int64_t a, int64_t b)
    {
        const bool roundsUp = Remainder(a, b) != Fmod(a, b);
        return b == 0 || b == -1 ? Subtract(0, a) : a / b - roundsUp;
    }

    int64_t Gcd(int64_t a, int64_t b) { return b == 0 ? Abs(a) : Gcd(b, Fmod(a, b)); }

    int64_t CeilDiv(int64_t a, int64_t b) { return FloorDivide(a, b) + (Fmod(a, b) != 0); }

    int64_t AlignUp(int64_t a, int64_t b) { return Multiply(CeilDiv(a, b), b); }

    double RealRemainder(double a, double b)
    {
        const double rest = Expect(b != 0, "division by zero") ? __builtin_fmod(a, b) : 0;
        return rest == 0 ? __builtin_copysign(0.0, b) : (rest < 0) != (b < 0) ? rest + b : rest;
    }

    double RealFloorDivide(double a, double b)
    {
        const double rest = __builtin_fmod(a, b);
        const double quotient = Divide(a - rest, b) - (rest != 0 && (rest < 0) != (b < 0));
        return quotient == 0 ? __builtin_copysign(0.0, Divide(a, b)) : __builtin_ceil(quotient - 0.5);
    }

    int64_t Power(int64_t base, int64_t exponent)
    {
        Expect(exponent >= 0, "an integer is raised to a negative power");
        int64_t result = 1;
        // Past 64 factors, the result has overflowed or repeats.
        for (int64_t left = exponent > 64 ? 64 + exponent % 2 : exponent; left > 0; --left) {
            result = Multiply(result, base);
        }
        return result;
    }

    int64_t LeftShift(int64_t a, int64_t count)
    {
        Expect(count >= 0, "a shift count is negative");
        for (int64_t done = 0; done < count && a != 0; ++done) {
            a = Multiply(a, 2);
        }
        return a;
    }

    int64_t RightShift(int64_t a, int64_t count)
    {
        return Expect(count >= 0, "a shift count is negative") ? a >> (count < 63 ? count : 63) : 0;
    }

    int64_t Int(double value) { return Fits(value >= -0x1p63 && value < 0x1p63) ? static_cast<int64_t>(value) : 0; }

    int64_t Fit(int64_t value, int64_t low, int64_t high, const char* dtype)
    {
        const bool fits = value >= low && value <= high;
        return fits || Fail("%lld does not fit in %s", static_cast<long long>(value), dtype) ? value : 0;
    }

    int64_t Share(int64_t extent, int64_t count)
    {
        return Expect(count > 0 && extent % count == 0, "elements do not divide into equal parts") ? extent / count : 0;
    }

protected:
    __attribute__((cold, format(printf, 2, 3))) bool Fail(const char* format, ...)
    {
        if (!Failed() && !undecided_) {
            va_list values;
            va_start(values, format);
            (void)vsnprintf(status_.error, sizeof(status_.error), format, values);
            va_end(values);
        }
        return false;
    }

    bool undecided_ = false; // a rank is not known, so nothing can be said to be wrong

private:
    bool Fits(bool fits) { return Expect(fits, "an integer does not fit in 64 bits"); }

    Status status_;
};

} // namespace ascendgen::v1::host

#endif // ASCENDGEN_V1_HOST_ARITHMETIC_H
