// Compare and Select.
#pragma once

#include "operands.h"

namespace AscendC {

enum class SELMODE : uint8_t { VSEL_CMPMASK_SPR, VSEL_TENSOR_SCALAR_MODE, VSEL_TENSOR_TENSOR_MODE };

}  // namespace AscendC

namespace npusim {

inline void SelectIn(Site at, AscendC::SELMODE mode, const Extent& extent, const Operand& dst, const Local& bits,
    const Operand& a, const Operand& b)
{
    if ((mode == AscendC::SELMODE::VSEL_TENSOR_SCALAR_MODE) != (b.kind == Operand::Kind::Scalar)) {
        Refuse({"Select", at}, "field-range", "needs VSEL_TENSOR_SCALAR_MODE with a scalar, and only then");
    }
    Select({"Select", at}, extent, dst, bits, a, b, mode == AscendC::SELMODE::VSEL_CMPMASK_SPR);
}

}  // namespace npusim

namespace AscendC {

template <typename T, typename U>
void Compare(const LocalTensor<U>& dst, const LocalTensor<T>& a, const LocalTensor<T>& b, CMPMODE mode, int64_t count,
    npusim::Site at = {})
{
    npusim::Compare({"Compare", at}, static_cast<npusim::Comparison>(mode), npusim::Counted(count), dst.view,
        npusim::Whole(a.view), npusim::Whole(b.view));
}

template <typename T, typename U, bool isSetMask = true>
void Compare(const LocalTensor<U>& dst, const LocalTensor<T>& a, const LocalTensor<T>& b, CMPMODE mode,
    npusim::Mask mask, int64_t repeats, const BinaryRepeatParams& params, npusim::Site at = {})
{
    const npusim::Operands all({"Compare", at}, params, dst.view, a.view, b.view);
    npusim::Compare({"Compare", at}, static_cast<npusim::Comparison>(mode), mask.Over(repeats, isSetMask), dst.view,
        all.a, all.b);
}

#define NPUSIM_COMPARE_SCALAR(Name)                                                                               \
    template <typename T, typename U>                                                                             \
    void Name(const LocalTensor<U>& dst, const LocalTensor<T>& src, npusim::ScalarOf<T> scalar, CMPMODE mode,     \
        int64_t count, npusim::Site at = {})                                                                      \
    {                                                                                                             \
        npusim::Compare({#Name, at}, static_cast<npusim::Comparison>(mode), npusim::Counted(count), dst.view,     \
            npusim::Whole(src.view), npusim::ScalarOperand(scalar));                                              \
    }                                                                                                             \
    template <typename T, typename U, bool isSetMask = true>                                                      \
    void Name(const LocalTensor<U>& dst, const LocalTensor<T>& src, npusim::ScalarOf<T> scalar, CMPMODE mode,     \
        npusim::Mask mask, int64_t repeats, const UnaryRepeatParams& params, npusim::Site at = {})                \
    {                                                                                                             \
        npusim::Compare({#Name, at}, static_cast<npusim::Comparison>(mode), mask.Over(repeats, isSetMask), dst.view, \
            npusim::Operands({#Name, at}, params, dst.view, src.view).a, npusim::ScalarOperand(scalar));          \
    }
NPUSIM_COMPARE_SCALAR(CompareScalar)
NPUSIM_COMPARE_SCALAR(Compares)
#undef NPUSIM_COMPARE_SCALAR

template <typename T, typename U>
void Select(const LocalTensor<T>& dst, const LocalTensor<U>& bits, const LocalTensor<T>& a, const LocalTensor<T>& b,
    SELMODE mode, int64_t count, npusim::Site at = {})
{
    npusim::SelectIn(at, mode, npusim::Counted(count), npusim::Whole(dst.view), bits.view, npusim::Whole(a.view),
        npusim::Whole(b.view));
}

template <typename T, typename U>
void Select(const LocalTensor<T>& dst, const LocalTensor<U>& bits, const LocalTensor<T>& a, npusim::ScalarOf<T> b,
    SELMODE mode, int64_t count, npusim::Site at = {})
{
    npusim::SelectIn(at, mode, npusim::Counted(count), npusim::Whole(dst.view), bits.view, npusim::Whole(a.view),
        npusim::ScalarOperand(b));
}

template <typename T, typename U, bool isSetMask = true>
void Select(const LocalTensor<T>& dst, const LocalTensor<U>& bits, const LocalTensor<T>& a, const LocalTensor<T>& b,
    SELMODE mode, npusim::Mask mask, int64_t repeats, const BinaryRepeatParams& params, npusim::Site at = {})
{
    const npusim::Operands all({"Select", at}, params, dst.view, a.view, b.view);
    npusim::SelectIn(at, mode, mask.Over(repeats, isSetMask), all.dst, bits.view, all.a, all.b);
}

template <typename T, typename U, bool isSetMask = true>
void Select(const LocalTensor<T>& dst, const LocalTensor<U>& bits, const LocalTensor<T>& a, npusim::ScalarOf<T> b,
    SELMODE mode, npusim::Mask mask, int64_t repeats, const BinaryRepeatParams& params, npusim::Site at = {})
{
    const npusim::Operands all({"Select", at}, params, dst.view, a.view, a.view);
    npusim::SelectIn(at, mode, mask.Over(repeats, isSetMask), all.dst, bits.view, all.a, npusim::ScalarOperand(b));
}

#if __NPU_ARCH__ == 3510
template <typename T, typename U>
void Select(const LocalTensor<T>& dst, const LocalTensor<U>& bits, npusim::ScalarOf<T> a, const LocalTensor<T>& b,
    SELMODE, int64_t count, npusim::Site at = {})
{
    npusim::Select({"Select", at}, npusim::Counted(count), npusim::Whole(dst.view), bits.view, npusim::ScalarOperand(a),
        npusim::Whole(b.view), false);
}
#endif

}  // namespace AscendC
