// Vector functions on the 950. Every element takes a lane of 32 bits, and a narrower one lies in the lane's low end.
#ifndef ASCENDGEN_V1_DEVICE_REGISTERS_H
#define ASCENDGEN_V1_DEVICE_REGISTERS_H

#include "basics.h"

#if defined(__NPU_ARCH__) && __NPU_ARCH__ == 3510
namespace ascendgen::v1 {
using Reg::MaskReg;
using Reg::RegTensor;

constexpr uint16_t LANES = 64;

template <typename T>
__aicore__ inline __ubuf__ T* Passed(const LocalTensor<T>& tensor)
{
    return (__ubuf__ T*)tensor.GetPhyAddr();
}

template <typename Scalar>
__aicore__ inline Scalar Passed(const Scalar& scalar)
{
    return scalar;
}

__aicore__ inline uint16_t StepsFor(int32_t count)
{
    return static_cast<uint16_t>(Pieces<uint32_t>(count, LANES));
}

// Starts a function that goes along `count` elements.
template <auto FUNCTION, typename... Arguments>
__aicore__ inline void RunSteps(int32_t count, const Arguments&... arguments)
{
    asc_vf_call<FUNCTION>(Passed(arguments)..., static_cast<uint32_t>(count), StepsFor(count));
}

// Starts a function that goes along each row of the current tile.
template <auto FUNCTION, typename Reducer, typename... Arguments>
__aicore__ inline void RunRows(const Reducer& reducer, const Arguments&... arguments)
{
    asc_vf_call<FUNCTION>(Passed(arguments)..., static_cast<uint16_t>(reducer.Rows()),
                          static_cast<uint32_t>(reducer.Pitch()), static_cast<uint32_t>(reducer.Length()),
                          StepsFor(reducer.Length()));
}

template <typename To, typename From>
__simd_callee__ inline RegTensor<To>& As(RegTensor<From>& lanes)
{
    return (RegTensor<To>&)lanes;
}

template <typename T, typename... Others>
constexpr bool IS_AMONG = (IsSameType<T, Others>::value || ...);

template <typename T>
constexpr bool IS_INTEGER = IS_AMONG<T, int8_t, uint8_t, int16_t, uint16_t, int32_t, uint32_t>;

// A field that does not apply to the pair of types has to be UNKNOWN.
template <typename To, typename From, RoundMode ROUNDING>
struct Conversion {
    static constexpr bool MAY_OVERFLOW = sizeof(To) < sizeof(From) ||
        (IS_AMONG<From, float, bfloat16_t> && !IS_AMONG<To, float>) || (IS_AMONG<From, half> && IS_AMONG<To, int16_t>);
    static constexpr Reg::CastTrait TRAIT = {
        sizeof(To) == sizeof(From) ? Reg::RegLayout::UNKNOWN : Reg::RegLayout::ZERO,
        !MAY_OVERFLOW ? Reg::SatMode::UNKNOWN : IS_INTEGER<To> ? Reg::SatMode::SAT : Reg::SatMode::NO_SAT,
        Reg::MaskMergeMode::ZEROING, ROUNDING};
};

// Integers saturate, and floats overflow to infinity.
template <RoundMode ROUNDING = RoundMode::UNKNOWN, typename To, typename From>
__simd_callee__ inline void CastLanes(RegTensor<To>& dst, RegTensor<From>& src, MaskReg& mask)
{
    if constexpr (IsSameType<To, From>::value) {
        Reg::Truncate<To, ROUNDING>(dst, src, mask);
    } else {
        Reg::Cast<To, From, Conversion<To, From, ROUNDING>::TRAIT>(dst, src, mask);
    }
}

template <Reg::LoadDist DIST, typename Lane, typename T>
__simd_callee__ inline void LoadBy(RegTensor<Lane>& dst, __ubuf__ T* from, [[maybe_unused]] MaskReg& mask)
{
    if constexpr (IsSameType<Lane, T>::value) {
        Reg::LoadAlign<T, DIST>(dst, from);
    } else {
        RegTensor<T> narrow;
        Reg::LoadAlign<T, DIST>(narrow, from);
        CastLanes(dst, narrow, mask);
    }
}

template <Reg::StoreDist DIST, typename T, typename Lane>
__simd_callee__ inline void StoreBy(__ubuf__ T* to, RegTensor<Lane>& src, MaskReg& mask)
{
    if constexpr (IsSameType<Lane, T>::value) {
        Reg::StoreAlign<T, DIST>(to, src, mask);
    } else {
        RegTensor<T> narrow;
        CastLanes<RoundMode::CAST_RINT>(narrow, src, mask);
        Reg::StoreAlign<T, DIST>(to, narrow, mask);
    }
}

// These four widen or narrow where the register is float and memory is not.
template <typename Lane, typename T>
__simd_callee__ inline void LoadLanes(RegTensor<Lane>& dst, __ubuf__ T* from, MaskReg& mask)
{
    using Dist = Reg::LoadDist;
    LoadBy<sizeof(T) == 4 ? Dist::DIST_NORM : sizeof(T) == 2 ? Dist::DIST_UNPACK_B16 : Dist::DIST_UNPACK4_B8>(
        dst, from, mask);
}

template <typename T, typename Lane>
__simd_callee__ inline void StoreLanes(__ubuf__ T* to, RegTensor<Lane>& src, MaskReg& mask)
{
    using Dist = Reg::StoreDist;
    StoreBy<sizeof(T) == 4 ? Dist::DIST_NORM : sizeof(T) == 2 ? Dist::DIST_PACK_B32 : Dist::DIST_PACK4_B32>(
        to, src, mask);
}

// One value into every lane.
template <typename Lane, typename T>
__simd_callee__ inline void LoadOne(RegTensor<Lane>& dst, __ubuf__ T* from, MaskReg& mask)
{
    using Dist = Reg::LoadDist;
    LoadBy<sizeof(T) == 4 ? Dist::DIST_BRC_B32 : sizeof(T) == 2 ? Dist::DIST_BRC_B16 : Dist::DIST_BRC_B8>(
        dst, from, mask);
}

template <typename T, typename Lane>
__simd_callee__ inline void StoreOne(__ubuf__ T* to, RegTensor<Lane>& src, MaskReg& mask)
{
    using Dist = Reg::StoreDist;
    StoreBy<sizeof(T) == 4 ? Dist::DIST_FIRST_ELEMENT_B32 :
            sizeof(T) == 2 ? Dist::DIST_FIRST_ELEMENT_B16 : Dist::DIST_FIRST_ELEMENT_B8>(to, src, mask);
}

// Leaves the total of all lanes in each of them.
template <Reg::ReduceType KIND, typename T>
__simd_callee__ inline void ReduceLanes(RegTensor<T>& total, MaskReg& all)
{
    Reg::Reduce<KIND>(total, total, all);
    Reg::Duplicate(total, total, all);
}

}  // namespace ascendgen::v1
#endif

#endif  // ASCENDGEN_V1_DEVICE_REGISTERS_H
