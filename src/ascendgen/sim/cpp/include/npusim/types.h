// Ascend C's enumerations, constants and type traits.
#pragma once

#include "narrow.h"

#define DT_FLOAT 0
#define DT_FLOAT16 1
#define DT_INT8 2
#define DT_INT32 3
#define DT_UINT8 4
#define DT_INT16 6
#define DT_UINT16 7
#define DT_UINT32 8
#define DT_INT64 9
#define DT_UINT64 10
#define DT_DOUBLE 11
#define DT_BOOL 12
#define DT_COMPLEX64 16
#define DT_COMPLEX128 17
#define DT_BF16 27
#define DT_UNDEFINED 28
#define DT_INT4 29
#define DT_COMPLEX32 33
#define DT_HIFLOAT8 34
#define DT_FLOAT8_E5M2 35
#define DT_FLOAT8_E4M3FN 36
#define DT_FLOAT8_E8M0 37
#define DT_FLOAT4_E2M1 40
#define DT_FLOAT4_E1M2 41

#define FORMAT_NCHW 0
#define FORMAT_NHWC 1
#define FORMAT_ND 2
#define FORMAT_NC1HWC0 3
#define FORMAT_FRACTAL_Z 4
#define FORMAT_HWCN 16
#define FORMAT_NDHWC 27
#define FORMAT_FRACTAL_NZ 29
#define FORMAT_NCDHW 30
#define FORMAT_NDC1HWC0 32
#define FORMAT_NCL 47

template <int id>
struct TypeFromId {
    using type = void;
};

#define NPUSIM_TYPE_ID(id, T) \
    template <>               \
    struct TypeFromId<id> {   \
        using type = T;       \
    };
NPUSIM_TYPE_ID(DT_FLOAT, float)
NPUSIM_TYPE_ID(DT_FLOAT16, half)
NPUSIM_TYPE_ID(DT_BF16, bfloat16_t)
NPUSIM_TYPE_ID(DT_DOUBLE, double)
NPUSIM_TYPE_ID(DT_BOOL, bool)
NPUSIM_TYPE_ID(DT_INT8, int8_t)
NPUSIM_TYPE_ID(DT_INT16, int16_t)
NPUSIM_TYPE_ID(DT_INT32, int32_t)
NPUSIM_TYPE_ID(DT_INT64, int64_t)
NPUSIM_TYPE_ID(DT_UINT8, uint8_t)
NPUSIM_TYPE_ID(DT_UINT16, uint16_t)
NPUSIM_TYPE_ID(DT_UINT32, uint32_t)
NPUSIM_TYPE_ID(DT_UINT64, uint64_t)
NPUSIM_TYPE_ID(DT_INT4, int4b_t)
NPUSIM_TYPE_ID(DT_HIFLOAT8, hifloat8_t)
NPUSIM_TYPE_ID(DT_FLOAT8_E5M2, fp8_e5m2_t)
NPUSIM_TYPE_ID(DT_FLOAT8_E4M3FN, fp8_e4m3fn_t)
NPUSIM_TYPE_ID(DT_FLOAT8_E8M0, fp8_e8m0_t)
NPUSIM_TYPE_ID(DT_COMPLEX32, complex32)
NPUSIM_TYPE_ID(DT_COMPLEX64, complex64)
#undef NPUSIM_TYPE_ID

namespace AscendC {

using ::bfloat16_t;
using ::half;
using ::TypeFromId;

enum class TPosition : uint8_t {
    GM, A1, A2, B1, B2, C1, C2, CO1, CO2, VECIN, VECOUT, VECCALC, LCM = VECCALC, TSCM, C2PIPE2GM, MAX
};
using QuePosition = TPosition;
// After GM, in the order of npusim::Memory.
enum class Hardware : uint8_t { GM, UB, L1, L0A, L0B, L0C, BIAS, FIXBUF };

constexpr Hardware GetPhyType(TPosition position)
{
    using H = Hardware;
    constexpr H PLACES[] = {
        H::GM, H::L1, H::L0A, H::L1, H::L0B, H::L1, H::BIAS, H::L0C, H::GM, H::UB, H::UB, H::UB, H::L1, H::FIXBUF};
    return PLACES[static_cast<int>(position)];
}

// These three are in the order of their counterparts in runtime/vector.h.
enum class RoundMode : uint8_t {
    CAST_NONE, CAST_RINT, CAST_FLOOR, CAST_CEIL, CAST_ROUND, CAST_TRUNC, CAST_ODD, CAST_HYBRID, UNKNOWN = 0xff
};
enum class CMPMODE : uint8_t { LT, GT, EQ, LE, GE, NE };
enum class ReduceOrder : uint8_t { ORDER_VALUE_INDEX, ORDER_INDEX_VALUE, ORDER_ONLY_VALUE, ORDER_ONLY_INDEX };

constexpr uint16_t ONE_BLK_SIZE = 32;
constexpr uint32_t ONE_BLOCK_SIZE = 32;
constexpr uint16_t ONE_REPEAT_BYTE_SIZE = 256;
constexpr int32_t DEFAULT_BLK_NUM = 8;
constexpr uint8_t DEFAULT_BLK_STRIDE = 1;
constexpr uint8_t DEFAULT_REPEAT_STRIDE = 8;
constexpr uint8_t HALF_DEFAULT_REPEAT_STRIDE = 4;
constexpr uint16_t DEFAULT_DATA_COPY_STRIDE = 0;
constexpr uint8_t MAX_REPEAT_TIMES = 255;
constexpr int32_t B16_DATA_NUM_PER_BLOCK = 16;
constexpr int32_t B32_DATA_NUM_PER_BLOCK = 8;
constexpr int32_t B16_DATA_NUM_PER_REPEAT = 128;
constexpr int32_t B32_DATA_NUM_PER_REPEAT = 64;
constexpr uint32_t TOTAL_UB_SIZE = __NPU_ARCH__ == 3510 ? 248 * 1024 : 192 * 1024;
constexpr uint32_t TOTAL_VEC_LOCAL_SIZE = __NPU_ARCH__ == 3510 ? 248 * 1024 : 184 * 1024;

template <typename T>
using PrimT = T;

template <typename T, typename U>
struct IsSameType : std::is_same<T, U> {};

template <bool condition, typename T, typename U>
struct Conditional : std::conditional<condition, T, U> {};

template <typename T, typename... Listed>
constexpr bool SupportType()
{
    return (std::is_same<T, Listed>::value || ...);
}

namespace Std {

using std::bool_constant;
using std::conditional;
using std::conditional_t;
using std::enable_if;
using std::enable_if_t;
using std::false_type;
using std::integral_constant;
using std::is_base_of;
using std::is_base_of_v;
using std::is_convertible;
using std::is_floating_point;
using std::is_floating_point_v;
using std::is_integral;
using std::is_integral_v;
using std::is_same;
using std::is_same_v;
using std::remove_cv_t;
using std::remove_reference_t;
using std::true_type;

template <typename T, typename U>
using IsSame = std::is_same<T, U>;

template <typename T, typename... Listed>
constexpr bool is_one_of_v = SupportType<T, Listed...>();

template <typename T>
constexpr T min(T a, T b)
{
    return b < a ? b : a;
}

template <typename T>
constexpr T max(T a, T b)
{
    return a < b ? b : a;
}

}  // namespace Std
}  // namespace AscendC
