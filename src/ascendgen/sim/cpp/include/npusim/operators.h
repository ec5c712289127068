// `dst = a + b` and the like, which work on whole tensors.
#pragma once

#include "operands.h"

namespace npusim {

// An operator cannot have a default argument, so the caller's line comes in with its right operand.
struct RightOperand {
    template <typename T>
    RightOperand(const AscendC::LocalTensor<T>& tensor, Site at = {}) : view(tensor.view), site(at)
    {}

    Local view;
    Site site;
};

struct Arithmetic {
    void StoreIn(const Local& dst, uint32_t size) const
    {
        const bool countsHalfWords = __NPU_ARCH__ == 2201 && (op == Op::And || op == Op::Or) && dst.itemBytes == 4;
        Elementwise(call, op, Counted(countsHalfWords ? 2 * size : size), Whole(dst), Whole(a), Whole(b));
    }

    Call call;
    Op op;
    Local a;
    Local b;
};

struct Relation {
    void StoreIn(const Local& dst, uint32_t) const { Compare(call, mode, Counted(size), dst, Whole(a), Whole(b)); }

    Call call;
    Comparison mode;
    Local a;
    Local b;
    uint32_t size;
};

}  // namespace npusim

namespace AscendC {

#define NPUSIM_ARITHMETIC(symbol, Name)                                                      \
    template <typename T>                                                                    \
    npusim::Arithmetic operator symbol(const LocalTensor<T>& a, npusim::RightOperand b)      \
    {                                                                                        \
        return {{#Name, b.site}, npusim::Op::Name, a.view, b.view};                          \
    }
NPUSIM_ARITHMETIC(+, Add)
NPUSIM_ARITHMETIC(-, Sub)
NPUSIM_ARITHMETIC(*, Mul)
NPUSIM_ARITHMETIC(/, Div)
NPUSIM_ARITHMETIC(&, And)
NPUSIM_ARITHMETIC(|, Or)
#undef NPUSIM_ARITHMETIC

#define NPUSIM_RELATION(symbol, MODE)                                                        \
    template <typename T>                                                                    \
    npusim::Relation operator symbol(const LocalTensor<T>& a, npusim::RightOperand b)        \
    {                                                                                        \
        return {{"Compare", b.site}, npusim::Comparison::MODE, a.view, b.view, a.GetSize()}; \
    }
NPUSIM_RELATION(<, LT)
NPUSIM_RELATION(>, GT)
NPUSIM_RELATION(<=, LE)
NPUSIM_RELATION(>=, GE)
NPUSIM_RELATION(==, EQ)
NPUSIM_RELATION(!=, NE)
#undef NPUSIM_RELATION

}  // namespace AscendC
