// Registers, masks, their options, and the vector functions in which they live.
#pragma once

#include "../../../runtime/registers/registers.h"
#include "../elementwise.h"
#include "../reduce.h"
#include "../simt.h"

namespace npusim::reg {

struct Scope {
    explicit Scope(Site at = {}) { BeginFunction({"The vector function", at}); }
    ~Scope() { EndFunction(); }
};

template <typename... Arguments>
constexpr bool STARTS_WITH_THREADS = false;
template <typename First, typename... Rest>
constexpr bool STARTS_WITH_THREADS<First, Rest...> = std::is_same<std::decay_t<First>, dim3>::value;

}  // namespace npusim::reg

#define __simd_vf__
#define __simd_callee__
#define __VEC_SCOPE__ if (const npusim::reg::Scope npusimScope; true)

template <auto function, typename... Arguments,
    typename = std::enable_if_t<!npusim::reg::STARTS_WITH_THREADS<Arguments...>>>
void asc_vf_call(Arguments&&... arguments)
{
    const npusim::reg::Scope scope({"", 0});  // the first instruction gives the line
    function(arguments...);
}

namespace AscendC {

using ::asc_vf_call;

template <auto function, typename... Arguments>
void VF_CALL(Arguments&&... arguments)
{
    asc_vf_call<function>(arguments...);
}

enum class SpecialPurposeReg { AR };

template <SpecialPurposeReg>
int64_t GetSpr()
{
    return npusim::reg::SqueezedBytes();
}

template <SpecialPurposeReg>
void ClearSpr()
{
    npusim::reg::SqueezedBytes() = 0;
}

namespace Reg {

using AscendC::ClearSpr;
using AscendC::GetSpr;
using AscendC::ReduceType;

struct DefaultType {};

struct RegTrait {
    int REG_NUM = 1;
};
inline constexpr RegTrait RegTraitNumOne = {1};
inline constexpr RegTrait RegTraitNumTwo = {2};

// Kernels reinterpret these freely, so the layout does not depend on the type.
template <typename T, const RegTrait& regTrait = RegTraitNumOne>
struct RegTensor {
    using ActualT = T;
    using RegType = npusim::reg::Register;
    static constexpr RegTrait trait = regTrait;
    static constexpr int REG_NUM = trait.REG_NUM;

    RegTensor() { npusim::reg::Declare(reg, REG_NUM); }
    RegTensor(const RegTensor& other) : RegTensor() { *this = other; }
    RegTensor& operator=(const RegTensor&) = default;
    ~RegTensor() { npusim::reg::Forget(); }

    __attribute__((always_inline)) operator npusim::reg::Vector() const
    {
        return {reg, npusim::TYPE_OF<T>, sizeof(T), REG_NUM};
    }

    mutable RegType reg[REG_NUM];
};

struct MaskReg : npusim::reg::Predicate {
    MaskReg() { npusim::reg::Declare(*this); }
    MaskReg(const MaskReg& other) : MaskReg() { *this = other; }
    MaskReg& operator=(const MaskReg&) = default;
    ~MaskReg() { npusim::reg::Forget(); }
};

struct UnalignReg : npusim::reg::Remainder {};
using UnalignRegForLoad = UnalignReg;
using UnalignRegForStore = UnalignReg;

struct AddrReg {
    int64_t bytes = 0;
    int64_t stepBytes = 0;  // of the innermost loop
};

enum class RegLayout { UNKNOWN = -1, ZERO, ONE, TWO, THREE };
enum class SatMode { UNKNOWN = -1, NO_SAT, SAT };
enum class MaskMergeMode { UNKNOWN, MERGING, ZEROING };
enum class IndexOrder { INCREASE_ORDER, DECREASE_ORDER };
enum class HighLowPart { LOWEST, HIGHEST };
enum class PostLiteral { POST_MODE_NORMAL, POST_MODE_UPDATE };
enum class MaskPattern { ALL, VL1, VL2, VL3, VL4, VL8, VL16, VL32, VL64, VL128, M3, M4, H, Q, ALLF };
enum class MemType { VEC_STORE, VEC_LOAD, SCALAR_STORE, SCALAR_LOAD, VEC_ALL, SCALAR_ALL };
enum class GatherMaskMode { NO_STORE_REG, STORE_REG };
enum class HistogramsBinType { BIN0, BIN1, BIN2, BIN3, BIN4, BIN5, BIN6, BIN7 };
enum class HistogramsType { FREQUENCY, ACCUMULATE };
enum class PairReduce { SUM };

struct CastTrait {
    RegLayout layoutMode = RegLayout::UNKNOWN;
    SatMode satMode = SatMode::UNKNOWN;
    MaskMergeMode mrgMode = MaskMergeMode::UNKNOWN;
    RoundMode roundMode = RoundMode::UNKNOWN;
};
inline constexpr CastTrait castTrait = {};

template <typename T>
AddrReg CreateAddrReg(uint16_t index, uint32_t stride)
{
    const int64_t step = static_cast<int32_t>(stride) * int64_t{sizeof(T)};
    return {index * step, step};
}

template <typename T, typename... Inner, typename = std::enable_if_t<(sizeof...(Inner) > 0)>>
AddrReg CreateAddrReg(uint16_t index, uint32_t stride, Inner... inner)
{
    static_assert(sizeof...(Inner) <= 6, "an AddrReg follows at most 4 loops");
    const AddrReg rest = CreateAddrReg<T>(inner...);
    return {CreateAddrReg<T>(index, stride).bytes + rest.bytes, rest.stepBytes};
}

template <MemType earlier, MemType later>
void LocalMemBar(npusim::Site at = {})
{
    using npusim::reg::Traffic;
    npusim::reg::MemoryBarrier({"LocalMemBar", at}, static_cast<Traffic>(earlier), static_cast<Traffic>(later));
}

template <typename T, MaskPattern pattern = MaskPattern::ALL, const RegTrait& trait = RegTraitNumOne>
MaskReg CreateMask(npusim::Site at = {})
{
    constexpr int BYTES = sizeof(T) / trait.REG_NUM;
    constexpr int ALL = npusim::reg::REGISTER_BYTES / BYTES;
    constexpr int COUNTS[] = {ALL, 1, 2, 3, 4, 8, 16, 32, 64, 128, ALL, ALL, ALL / 2, ALL / 4, 0};
    constexpr int COUNT = COUNTS[static_cast<int>(pattern)];
    MaskReg mask;
    npusim::reg::MakeMask({"CreateMask", at}, mask, BYTES, COUNT,
        pattern == MaskPattern::M3 ? 3 : pattern == MaskPattern::M4 ? 4 : 1);
    return mask;
}

template <typename T, const RegTrait& trait = RegTraitNumOne>
MaskReg UpdateMask(uint32_t& left, npusim::Site at = {})
{
    constexpr int BYTES = sizeof(T) / trait.REG_NUM;
    constexpr uint32_t LANES = npusim::reg::REGISTER_BYTES / BYTES;
    const uint32_t count = left;
    MaskReg mask;
    npusim::reg::MakeMask({"UpdateMask", at}, mask, BYTES, count, 1);
    left = count < LANES ? 0 : count - LANES;
    return mask;
}

}  // namespace Reg

namespace MicroAPI = Reg;

}  // namespace AscendC

namespace npusim::reg {

// The vendor's headers demand this of a type that is given explicitly.
template <typename Given, typename Tensor>
constexpr bool SUITS =
    std::is_same<Given, AscendC::Reg::DefaultType>::value || std::is_same<Given, typename Tensor::ActualT>::value;

template <typename Tensor, typename Value>
Source Scalar(Value value)
{
    using T = typename Tensor::ActualT;
    return {{nullptr, TYPE_OF<T>, sizeof(T), 0}, BitsOf(static_cast<T>(value))};
}

}  // namespace npusim::reg

#define NPUSIM_SUITS(Given, Tensor) \
    static_assert(npusim::reg::SUITS<Given, Tensor>, "the type that is given is not that of the register")
