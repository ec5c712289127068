// The control register. A core keeps how it differs from what a kernel starts with.
#include "arithmetic.h"
#include "state.h"

namespace npusim {
namespace {

constexpr uint64_t Bit(ControlBit bit)
{
    return uint64_t{1} << bit;
}

constexpr uint64_t AT_START = Bit(KEEP_INFINITIES) | Bit(IGNORE_CAST_TRAITS) | 8;
constexpr uint64_t MODELLED = AT_START | Bit(KEEP_FLOAT8_NAN) | Bit(WRAP_CASTS);

}  // namespace

uint64_t ControlRegister()
{
    return AT_START ^ (core != nullptr ? core->controlChanges : 0);
}

bool IsControlBitSet(ControlBit bit)
{
    return (ControlRegister() & Bit(bit)) != 0;
}

void SetControlRegister(const Call& call, uint64_t value)
{
    now.call = call;
    if (core->inVectorFunction != nullptr) {
        Breach("unsupported-call", "", "has to happen outside the vector function");
    }
    if (const uint64_t others = value & ~MODELLED; others != 0) {
        Fail("not-modelled", "", "is not modelled for bit %d, so this kernel cannot be checked", __builtin_ctzll(others));
    }
    core->controlChanges = value ^ AT_START;
}

void ResetControlRegister()
{
    if (launch.is950) {
        core->controlChanges &= Bit(KEEP_INFINITIES);
        SetDequantScale(1);
    }
}

bool Saturates(DType to, bool asked)
{
    if (to == DType::F32 || to == DType::F64) {
        return false;
    }
    if (!IsControlBitSet(IGNORE_CAST_TRAITS)) {
        return asked;
    }
    return !IsControlBitSet(IsFloat(to) ? KEEP_INFINITIES : WRAP_CASTS);
}

}  // namespace npusim
