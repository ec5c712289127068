// The library's routines along an axis, and the basic calls that few kernels use.
// Words: Pattern SumParams MeanParams CumSum Swish Gelu ?etCmpMask VSEL_CMPMASK_SPR
// Words: MulAddRelu FusedMulAddRelu AtomicAdd AtomicMax AtomicMin AtomicCas AtomicExch
#pragma once

#include "../../../runtime/library/library.h"
#include "../elementwise.h"
#include "../select.h"

namespace AscendC {

namespace Pattern::Reduce {
struct AR {};
struct RA {};
}  // namespace Pattern::Reduce

// Rows are padded to whole blocks, except that on the 950 three of the reductions take them packed.
#define NPUSIM_FOLD(Kind, isPacked)                                                                               \
    template <typename T, typename Axes, bool isReuseSource = false>                                              \
    void Reduce##Kind(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<uint8_t>& scratch,  \
        const uint32_t* shape, bool isPadded, npusim::Site at = {})                                               \
    {                                                                                                             \
        const npusim::Call call = {"Reduce" #Kind, at};                                                           \
        npusim::CheckField(call, "srcInnerPad", isPadded, __NPU_ARCH__ != 3510, true);                            \
        const int64_t unit = __NPU_ARCH__ == 3510 && (isPacked || !isPadded) ? 1 : ONE_BLK_SIZE / sizeof(T);      \
        npusim::FoldMatrix(call, npusim::Fold::Kind, std::is_same<Axes, Pattern::Reduce::AR>::value, dst.view,    \
            src.view, scratch.view.buffer != 0 ? &scratch.view : nullptr,                                         \
            {shape[0], shape[1], (shape[1] + unit - 1) / unit * unit}, isReuseSource);                            \
    }                                                                                                             \
    template <typename T, typename Axes, bool isReuseSource = false>                                              \
    void Reduce##Kind(const LocalTensor<T>& dst, const LocalTensor<T>& src, const uint32_t* shape, bool isPadded, \
        npusim::Site at = {})                                                                                     \
    {                                                                                                             \
        Reduce##Kind<T, Axes, isReuseSource>(dst, src, LocalTensor<uint8_t>(), shape, isPadded, at);              \
    }
NPUSIM_FOLD(Sum, true)
NPUSIM_FOLD(Max, true)
NPUSIM_FOLD(Min, true)
NPUSIM_FOLD(Mean, false)
NPUSIM_FOLD(Prod, false)
NPUSIM_FOLD(Any, false)
NPUSIM_FOLD(All, false)
#undef NPUSIM_FOLD

#define NPUSIM_OF_ROWS(Name, ...)                                                                                 \
    struct Name##Params {                                                                                         \
        uint32_t outter = 1, inner = 0, n = 0;                                                                    \
    };                                                                                                            \
    template <typename T, __VA_ARGS__>                                                                            \
    void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<uint8_t>& scratch,          \
        const Name##Params& rows, npusim::Site at = {})                                                           \
    {                                                                                                             \
        if (rows.inner * sizeof(T) % ONE_BLK_SIZE != 0) {                                                         \
            npusim::Refuse({#Name, at}, "misaligned", "needs `inner` to fill whole 32-byte blocks");              \
        }                                                                                                         \
        npusim::FoldMatrix({#Name, at}, npusim::Fold::Name, true, dst.view, src.view,                             \
            scratch.view.buffer != 0 ? &scratch.view : nullptr, {rows.outter, rows.n, rows.inner}, false);        \
    }                                                                                                             \
    template <typename T, __VA_ARGS__>                                                                            \
    void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src, const Name##Params& rows, npusim::Site at = {}) \
    {                                                                                                             \
        Name(dst, src, LocalTensor<uint8_t>(), rows, at);                                                         \
    }
NPUSIM_OF_ROWS(Sum, int32_t = -1, bool = false, bool = false)
NPUSIM_OF_ROWS(Mean, typename = T, bool = false, bool = false, int32_t = -1)
#undef NPUSIM_OF_ROWS

enum class CumSumAlgorithm { CUMSUM_ALGORITHM_LINEBYLINE, CUMSUM_ALGORITHM_SKLANSKY };

struct CumSumConfig {
    bool isLastAxis = true;
    bool isReuseSource = false;
    bool outputLastRow = false;
    CumSumAlgorithm algorithm = CumSumAlgorithm::CUMSUM_ALGORITHM_LINEBYLINE;
};
inline constexpr CumSumConfig defaultCumSumConfig = {true, false, true};

struct CumSumInfo {
    uint32_t outter = 0, inner = 0;
};

template <typename T, const CumSumConfig& config = defaultCumSumConfig>
void CumSum(const LocalTensor<T>& dst, const LocalTensor<T>& lastRow, const LocalTensor<T>& src,
    const LocalTensor<uint8_t>& scratch, const CumSumInfo& rows, npusim::Site at = {})
{
    npusim::ScanMatrix({"CumSum", at}, config.isLastAxis, dst.view, config.outputLastRow ? &lastRow.view : nullptr,
        src.view, scratch.view.buffer != 0 ? &scratch.view : nullptr, {rows.outter, rows.inner, rows.inner});
}

template <typename T, const CumSumConfig& config = defaultCumSumConfig>
void CumSum(const LocalTensor<T>& dst, const LocalTensor<T>& lastRow, const LocalTensor<T>& src, const CumSumInfo& rows,
    npusim::Site at = {})
{
    CumSum<T, config>(dst, lastRow, src, LocalTensor<uint8_t>(), rows, at);
}

}  // namespace AscendC

namespace npusim {

// Turns z in `dst` into x / (1 + exp(scale * z)).
template <typename T>
void Gate(const Call& call, const AscendC::LocalTensor<T>& dst, const AscendC::LocalTensor<T>& z,
    const AscendC::LocalTensor<T>& x, float scale, uint32_t count)
{
    if (dst.view.address == x.view.address) {
        Refuse(call, "aliasing", "has its destination overlapping its source, and this call needs them apart");
    }
    const Operand out = Whole(dst.view);
    const struct {
        Op op;
        Operand a;
        Operand b;
    } steps[] = {{Op::Muls, Whole(z.view), ScalarOperand<T>(scale)}, {Op::Exp, out, {}},
        {Op::Adds, out, ScalarOperand<T>(1)}, {Op::Div, Whole(x.view), out}};
    for (const auto& step : steps) {
        Elementwise(call, step.op, Counted(count), out, step.a, step.b);
        Barrier(call, Pipe::V);
    }
}

}  // namespace npusim

namespace AscendC {

template <typename T, bool isReuseSource = false>
void Swish(const LocalTensor<T>& dst, const LocalTensor<T>& src, uint32_t count, std::remove_cv_t<T> beta,
    npusim::Site at = {})
{
    npusim::Gate({"Swish", at}, dst, src, src, -static_cast<float>(beta), count);
}

// The tanh form.
template <typename T, bool highPrecision = false, bool highPerformance = false>
void Gelu(const LocalTensor<T>& dst, const LocalTensor<T>& src, uint32_t count, npusim::Site at = {})
{
    Mul(dst, src, src, count, at);
    pipe_barrier(PIPE_V, at);
    Muls(dst, dst, static_cast<T>(0.044715f), count, at);
    pipe_barrier(PIPE_V, at);
    FusedMulAdd(dst, src, src, count, at);
    pipe_barrier(PIPE_V, at);
    npusim::Gate({"Gelu", at}, dst, dst, src, -1.5957691216f, count);
}

template <typename T, bool highPrecision = false, bool highPerformance = false>
void Gelu(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<uint8_t>&, uint32_t count,
    npusim::Site at = {})
{
    Gelu(dst, src, count, at);
}

#define NPUSIM_THEN_RELU(Name)                                                                                    \
    template <typename T>                                                                                         \
    void Name(const LocalTensor<T>& dst, const LocalTensor<T>& a, const LocalTensor<T>& b, int32_t count,         \
        npusim::Site at = {})                                                                                     \
    {                                                                                                             \
        FusedMulAdd(dst, a, b, count, at);                                                                        \
        pipe_barrier(PIPE_V, at);                                                                                 \
        Relu(dst, dst, count, at);                                                                                \
    }
NPUSIM_THEN_RELU(MulAddRelu)
NPUSIM_THEN_RELU(FusedMulAddRelu)
#undef NPUSIM_THEN_RELU

template <typename T, bool isSetMask = true>
void Compare(const LocalTensor<T>& a, const LocalTensor<T>& b, CMPMODE mode, npusim::Mask mask,
    const BinaryRepeatParams& params, npusim::Site at = {})
{
    Compare<T, uint8_t, isSetMask>(LocalTensor<uint8_t>(npusim::ComparisonToWrite()), a, b, mode, mask, 1, params, at);
}

template <typename T>
void GetCmpMask(const LocalTensor<T>& dst, npusim::Site at = {})
{
    npusim::MoveComparison({"GetCmpMask", at}, dst.view, false);
}

template <typename T>
void SetCmpMask(const LocalTensor<T>& src, npusim::Site at = {})
{
    npusim::MoveComparison({"SetCmpMask", at}, src.view, true);
}

template <typename T, SELMODE mode>
void Select(const LocalTensor<T>& dst, const LocalTensor<T>& a, const LocalTensor<T>& b, int64_t repeats,
    const BinaryRepeatParams& params, npusim::Site at = {})
{
    const npusim::Local bits =
        mode == SELMODE::VSEL_CMPMASK_SPR ? npusim::ComparisonToRead() : npusim::MaskInComparison({"Select", at});
    Select<T, uint8_t, false>(dst, LocalTensor<uint8_t>(bits), a, b, mode, MASK_PLACEHOLDER, repeats, params, at);
}

template <typename T, typename U>
void Select(const LocalTensor<T>& dst, const LocalTensor<U>& bits, const LocalTensor<T>& a, int64_t repeats,
    const BinaryRepeatParams& params, npusim::Site at = {})
{
    const npusim::Operands all({"Select", at}, params, dst.view, a.view, a.view);
    npusim::SelectIn(at, SELMODE::VSEL_TENSOR_SCALAR_MODE, npusim::Mask(MASK_PLACEHOLDER).Over(repeats, false), all.dst,
        bits.view, all.a, npusim::ScalarInComparison(dst.view));
}

#if __NPU_ARCH__ == 3510
// On global memory, past the scalar cache. Each returns what was there.
#define NPUSIM_ATOMIC(Name, TAKES_FLOAT, result, ...)                                                             \
    template <typename T>                                                                                         \
    T Atomic##Name(T* address, __VA_ARGS__, npusim::Site at = {})                                                 \
    {                                                                                                             \
        static_assert(sizeof(T) >= 4 && (TAKES_FLOAT || std::is_integral<T>::value), "no such atomic on the 950"); \
        npusim::NoteCall({"Atomic" #Name, at});                                                                   \
        return npusim::UpdateAtomically(address, [&]([[maybe_unused]] T old) -> T { return result; });            \
    }
NPUSIM_ATOMIC(Add, true, old + value, std::remove_cv_t<T> value)
NPUSIM_ATOMIC(Max, true, old < value ? value : old, std::remove_cv_t<T> value)
NPUSIM_ATOMIC(Min, true, value < old ? value : old, std::remove_cv_t<T> value)
NPUSIM_ATOMIC(Exch, false, value, std::remove_cv_t<T> value)
NPUSIM_ATOMIC(Cas, false, old == expected ? value : old, std::remove_cv_t<T> expected, std::remove_cv_t<T> value)
#undef NPUSIM_ATOMIC
#endif

}  // namespace AscendC
