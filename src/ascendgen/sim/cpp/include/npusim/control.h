// The control register, which decides whether results saturate.
#pragma once

#include "operands.h"

inline int64_t get_ctrl()
{
    return npusim::ControlRegister();
}

inline void set_ctrl(uint64_t value, npusim::Site at = {})
{
    npusim::SetControlRegister({"Setting the control register", at}, value);
}

constexpr uint64_t sbitset0(uint64_t value, int bit)
{
    return value & ~(uint64_t{1} << bit);
}

constexpr uint64_t sbitset1(uint64_t value, int bit)
{
    return value | uint64_t{1} << bit;
}

namespace AscendC {

template <int8_t first, int8_t last>
int64_t GetCtrlSpr()
{
    return get_ctrl() >> first & ~uint64_t{0} >> (63 - last + first);
}

template <int8_t first, int8_t last>
void SetCtrlSpr(int64_t value, npusim::Site at = {})
{
    constexpr bool IS_ON_950 = (first >= 6 && first <= last && last <= 10) ||
        (first == last && (first == 45 || first == 50 || first == 53 || first == 59 || first == 60));
    static_assert((first == 48 && last == 48) || (__NPU_ARCH__ == 3510 && IS_ON_950),
        "these bits of the control register cannot be set on this chip");
    set_ctrl(get_ctrl() ^ GetCtrlSpr<first, last>() << first ^ value << first, at);
}

template <int8_t first, int8_t last>
void ResetCtrlSpr(npusim::Site at = {})
{
    SetCtrlSpr<first, last>(first == 60, at);
}

// Each is the number of its bit.
enum class SaturationMode : uint8_t { FLOAT = 48, FLOAT8 = 50, INT = 53, CAST = 59 };
enum class OverrideStrategy : uint8_t { USE_API, USE_GLOBAL };

template <SaturationMode mode>
void SetSaturationFlag(bool saturates, npusim::Site at = {})
{
    const bool isSet = saturates == (mode == SaturationMode::INT);
    set_ctrl((isSet ? sbitset1 : sbitset0)(get_ctrl(), static_cast<int>(mode)), at);
}

template <SaturationMode mode>
bool GetSaturationFlag()
{
    return (get_ctrl() >> static_cast<int>(mode) & 1) == (mode == SaturationMode::INT);
}

template <OverrideStrategy strategy>
void SetSaturationStrategy(npusim::Site at = {})
{
    SetCtrlSpr<60, 60>(strategy == OverrideStrategy::USE_GLOBAL, at);
}

struct AscendCUtils {
    template <typename T, bool isSetMask = true>
    static void SetMask(uint64_t high, uint64_t low)
    {
        isSetMask ? SetVectorMask<T>(high, low) : void();
    }

    template <typename T, bool isSetMask = true>
    static void SetMask(int32_t length, npusim::Site at = {})
    {
        isSetMask ? SetVectorMask<T>(length, at) : void();
    }

    static constexpr int32_t GetC0Size() { return ONE_BLK_SIZE; }
    static constexpr int32_t GetC0Count(int32_t itemBytes) { return ONE_BLK_SIZE / itemBytes; }

    static void SetOverflow(uint64_t keepsInfinities, npusim::Site at = {})
    {
        SetCtrlSpr<48, 48>(keepsInfinities == 1, at);
    }
};

inline void InitSocState()
{
    npusim::ResetControlRegister();
}

}  // namespace AscendC
