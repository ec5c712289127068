// The vendor's stand-ins for parts of the standard library.
// Words: tuple tuple_size make_tuple *index_sequence NumericLimits
#pragma once

#include <limits>
#include <tuple>

#include "../elementwise.h"

namespace AscendC {
namespace Std {

using std::forward;
using std::forward_as_tuple;
using std::get;
using std::index_sequence;
using std::make_index_sequence;
using std::make_tuple;
using std::move;
using std::tie;
using std::tuple;
using std::tuple_element;
using std::tuple_size;
using std::tuple_size_v;

}  // namespace Std

template <typename T>
struct NumericLimits {
#define NPUSIM_LIMIT(Name, name, halfBits, bfloatBits)                                      \
    static constexpr T Name()                                                               \
    {                                                                                       \
        if constexpr (npusim::IS_SHORT<T>) {                                                \
            return __builtin_bit_cast(T, uint16_t{std::is_same<T, half>::value ? halfBits : bfloatBits}); \
        } else {                                                                            \
            return name;                                                                    \
        }                                                                                   \
    }                                                                                       \
    static void Name(const LocalTensor<T>& dst, uint32_t count, npusim::Site at = {})       \
    {                                                                                       \
        Duplicate(dst, Name(), count, at);                                                  \
    }
    using Limits = std::numeric_limits<T>;
    NPUSIM_LIMIT(Max, Limits::max(), 0x7bff, 0x7f7f)
    NPUSIM_LIMIT(Lowest, Limits::lowest(), 0xfbff, 0xff7f)
    NPUSIM_LIMIT(Min, Limits::min(), 0x0400, 0x0080)
    NPUSIM_LIMIT(Infinity, Limits::infinity(), 0x7c00, 0x7f80)
    NPUSIM_LIMIT(NegativeInfinity, -Limits::infinity(), 0xfc00, 0xff80)
    NPUSIM_LIMIT(QuietNaN, Limits::quiet_NaN(), 0x7e00, 0x7fc0)
    NPUSIM_LIMIT(SignalingNaN, Limits::signaling_NaN(), 0x7d00, 0x7fa0)
    NPUSIM_LIMIT(DeNormMin, Limits::denorm_min(), 1, 1)
#undef NPUSIM_LIMIT
};

}  // namespace AscendC
