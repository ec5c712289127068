#pragma once

#include "builtins.h"

namespace npusim {

// A field of a parameter struct. It holds what it was given, however wide, and reads as the vendor's type.
template <typename T>
struct Field {
    int64_t given;

    Field() = default;
    template <typename U, typename = decltype(static_cast<int64_t>(*static_cast<U*>(nullptr)))>
    constexpr Field(U value) : given(static_cast<int64_t>(value))
    {}
    constexpr operator T() const { return static_cast<T>(given); }
    Field& operator+=(int64_t more) { return *this = given + more; }
    Field& operator-=(int64_t less) { return *this = given - less; }
    Field& operator*=(int64_t factor) { return *this = given * factor; }
    Field& operator/=(int64_t divisor) { return *this = given / divisor; }

    int64_t Checked(const Call& call, const char* name) const
    {
        CheckField(call, name, given, 0, static_cast<T>(-1));
        return given;
    }
};

}  // namespace npusim
