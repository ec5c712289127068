// Combining two values, as reductions, scans and writes by index do.
#ifndef ASCENDGEN_V1_DEVICE_COMBINE_H
#define ASCENDGEN_V1_DEVICE_COMBINE_H

#include "cursor.h"

namespace ascendgen::v1 {

enum class Binary { ADD, SUB, MUL, DIV, MAX, MIN };

// `lanes` is a count, or a mask, repeats and strides.
template <Binary OP, typename T, typename... Lanes>
__aicore__ inline void Combine(const LocalTensor<T>& dst, const LocalTensor<T>& a, const LocalTensor<T>& b,
                               Lanes... lanes)
{
    if constexpr (OP == Binary::ADD) {
        Add(dst, a, b, lanes...);
    } else if constexpr (OP == Binary::SUB) {
        Sub(dst, a, b, lanes...);
    } else if constexpr (OP == Binary::MUL) {
        Mul(dst, a, b, lanes...);
    } else if constexpr (OP == Binary::DIV) {
        Div(dst, a, b, lanes...);
    } else if constexpr (OP == Binary::MAX) {
        Max(dst, a, b, lanes...);
    } else {
        Min(dst, a, b, lanes...);
    }
}

// On the scalar unit. Integers wrap, and NaN wins.
template <Binary OP, typename T>
__aicore__ inline T Combined(T a, T b)
{
    using Wide = typename Conditional<IsSameType<T, float>::value, float, uint64_t>::type;
    if constexpr (OP == Binary::ADD) {
        return static_cast<T>(static_cast<Wide>(a) + static_cast<Wide>(b));
    } else if constexpr (OP == Binary::MUL) {
        return static_cast<T>(static_cast<Wide>(a) * static_cast<Wide>(b));
    } else {
        return (OP == Binary::MAX ? b > a : b < a) || b != b ? b : a;
    }
}

// What changes nothing that it is combined with.
template <Binary OP, typename T>
__aicore__ inline T Neutral()
{
    if constexpr (OP == Binary::MUL) {
        return 1;
    } else if constexpr (IsSameType<T, float>::value) {
        return OP == Binary::ADD ? -0.0f : OP == Binary::MAX ? -FLOAT_INF : FLOAT_INF;
    } else {
        constexpr T LEAST = static_cast<T>(-1) < 1 ? static_cast<T>(uint64_t{1} << (8 * sizeof(T) - 1)) : 0;
        return OP == Binary::ADD ? 0 : OP == Binary::MAX ? LEAST : static_cast<T>(~LEAST);
    }
}

// Without instructions for T, a scalar loop takes the elements of a tile one by one.
template <typename T>
constexpr bool NEEDS_SCALAR_LOOP = sizeof(T) == sizeof(int64_t) && !HAS_LONGS;

// Combines each element with its row's total. With SCANS, `running` gets each total on the way.
template <Binary OP, bool SCANS, typename T, int32_t RUNS>
__aicore__ inline void CombineOneByOne(const LocalTensor<T>& totals, const LocalTensor<T>& running,
                                       const LocalTensor<T>& src, const TileCursor<RUNS>& tile)
{
    int32_t place[RUNS] = {};
    int32_t lane = 0;
    int32_t row = 0;
    Order<HardEvent::V_S>();
    for (int32_t run = 0; run >= 0;) {
        const T total = Combined<OP>(totals.GetValue(row), src.GetValue(lane));
        totals.SetValue(row, total);
        if constexpr (SCANS) {
            running.SetValue(lane, total);
        }
        for (run = RUNS - 1; run >= 0; place[run--] = 0) {
            const int32_t steps = ++place[run] < tile.size[run] ? 1 : 1 - tile.size[run];
            lane += steps * tile.space->tileLayout[run];
            row += steps * tile.space->rowLayout[run];
            if (steps > 0) {
                break;
            }
        }
    }
    Order<HardEvent::S_V>();
}

}  // namespace ascendgen::v1

#endif  // ASCENDGEN_V1_DEVICE_COMBINE_H
