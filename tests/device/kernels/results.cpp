// Kernels whose results test_results.py compares with NumPy. `count` is a multiple of 128 unless one says otherwise.
#include "bench.h"

// Brings in the two halves of x, lets `compute` fill the result, and stores the first `results` of it.
template <typename In, typename Out = In, typename Compute>
void Apply(Bench& bench, Compute compute, uint32_t results = 0)
{
    const uint32_t count = bench.count;
    const auto a = bench.Scratch<In>(count);
    const auto b = bench.Scratch<In>(count);
    const auto out = bench.Scratch<Out>(results != 0 ? results : count);
    DataCopy(a, Global<In>(bench.x), count);
    DataCopy(b, Global<In>(bench.x)[count], count);
    PipeBarrier<PIPE_ALL>();
    compute(out, a, b, count);
    PipeBarrier<PIPE_ALL>();
    DataCopyPad(Global<Out>(bench.y), out, {1, (results != 0 ? results : count) * sizeof(Out), 0, 0, 0});
}

#define TENSORS(In, Out) \
    LocalTensor<Out> out, LocalTensor<In> a, [[maybe_unused]] LocalTensor<In> b, [[maybe_unused]] int n
#define RESULTS(name, In, Out, results, ...)                                 \
    KERNEL(name)                                                             \
    {                                                                        \
        Apply<In, Out>(*this, [&](TENSORS(In, Out)) { __VA_ARGS__; }, results); \
    }
#define MAP(name, T, ...) RESULTS(name, T, T, 0, __VA_ARGS__)
#define CAST(name, In, Out) RESULTS(name, In, Out, 0, Cast(out, a, static_cast<RoundMode>(TILING_KEY_VAR), n))
#define THEN PipeBarrier<PIPE_V>()

MAP(add_float16, half, Add(out, a, b, n))
MAP(div_float16, half, Div(out, a, b, n))
MAP(mul_int16, int16_t, Mul(out, a, b, n))
MAP(sub_int32, int32_t, Sub(out, a, b, n))
MAP(shift_int32, int32_t, ShiftRight(out, a, 5, n))
MAP(shift_uint16, uint16_t, ShiftLeft(out, a, uint16_t{3}, n))
MAP(or_uint16, uint16_t, Or(out, a, b, n))
MAP(max_float32, float, Max(out, a, b, n))
MAP(min_float32, float, Min(out, a, b, n))
MAP(axpy_float32, float, DataCopy(out, b, n); THEN; Axpy(out, a, 2.0f, n))
MAP(div, float, Div(out, a, b, n))
MAP(rsqrt, float, Rsqrt(out, a, n))
MAP(reciprocal, float, Reciprocal(out, a, n))
MAP(tanh, float, Tanh(out, a, n))
MAP(erf, float, Erf(out, a, n))
MAP(sigmoid, float, Sigmoid(out, a, n))
MAP(sin, float, Sin(out, a, n))
MAP(cos, float, Cos(out, a, n))
MAP(power, float, Power(out, a, b, n))
MAP(fmod, float, Fmod(out, a, b, n))
MAP(sign, float, Sign(out, a, n))

CAST(float32_to_float16, float, half)
CAST(float32_to_bfloat16, float, bfloat16_t)
CAST(float32_to_int32, float, int32_t)
CAST(float16_to_float32, half, float)
CAST(float16_to_uint8, half, uint8_t)
CAST(int32_to_int16, int32_t, int16_t)
CAST(int64_to_float32, int64_t, float)

MAP(compare, float, const auto bits = Scratch<uint8_t>(n); Compare(bits, a, b, static_cast<CMPMODE>(TILING_KEY_VAR), n);
    Duplicate(out, 1.0f, n); THEN; Select(out, bits, out, 0.0f, SELMODE::VSEL_TENSOR_SCALAR_MODE, n))

// These take 128 elements.
MAP(rows_minus_column, float, const auto column = Scratch<float>(64); Brcb(column, b, 1, {1, 8}); THEN;
    Sub(out, a, column, 16, 8, {1, 1, 0, 2, 2, 1}))
MAP(even_lanes, float, const uint64_t mask[2] = {0x5555555555555555, 0}; DataCopy(out, b, n); THEN;
    Adds(out, a, 1.0f, mask, 2, {}))
MAP(counter_mode, float, DataCopy(out, b, n); THEN; SetMaskCount(); SetVectorMask<float, MaskMode::COUNTER>(0, 70);
    Muls<float, false>(out, a, 2.0f, MASK_PLACEHOLDER, 1, {}); SetMaskNorm())
MAP(tile_first_block, float, Copy(out, a, 64, 2, {1, 0, 8, 0}))
MAP(reverse, float, const auto offsets = Scratch<int32_t>(n); ArithProgression(offsets, 4 * n - 8, -4, n - 1); THEN;
    Gather(out, a, offsets.ReinterpretCast<uint32_t>(), 4, n - 1); Sync<HardEvent::V_S>(); out(n - 1) = a(0))
MAP(broadcast_column, float, const uint32_t to[] = {32, 4}; const uint32_t from[] = {32, 1};
    Broadcast<float, 2, 1>(out, a, to, from))
RESULTS(column_sums, float, float, 16, Duplicate(out, 0.0f, 16); THEN; Add(out, a, out, 16, 8, {1, 1, 1, 0, 2, 0}))
RESULTS(row_sums, float, float, 8, WholeReduceSum(out, a, 13, 8, 1, 1, 2))
RESULTS(row_maxima, float, float, 16, WholeReduceMax(out, a, 13, 8, 1, 1, 2))
RESULTS(block_minima, float, float, 16, BlockReduceMin(out, a, 2, 64, 1, 1, 8))
RESULTS(pair_sums, float, float, 64, PairReduceSum(out, a, 2, 64, 1, 1, 8))
RESULTS(odd_elements, float, float, 64, uint64_t kept; GatherMask(out, a, 2, false, 0, {1, 2, 8, 0}, kept))
RESULTS(argmax, float, float, 2, ReduceMax(out, a, b, n, true))
RESULTS(sum_float16, half, half, 1, ReduceSum(out, a, b, n))

#if __NPU_ARCH__ == 3510
constexpr TanhConfig COMPENSATED_TANH = {TanhAlgo::SUBSECTION_COMPENSATION};
constexpr FmodConfig COMPENSATED_FMOD = {FmodAlgo::ITERATION_COMPENSATION};
constexpr DivConfig SUBNORMAL_DIV = {DivAlgo::PRECISION_0ULP_FTZ_FALSE};
MAP(precise_tanh, float, Tanh<float, false, COMPENSATED_TANH>(out, a, n))
MAP(precise_fmod, float, Fmod<float, false, COMPENSATED_FMOD>(out, a, b, n))
MAP(precise_div, float, Div<float, SUBNORMAL_DIV>(out, a, b, n))
MAP(add_bfloat16, bfloat16_t, Add(out, a, b, n))
MAP(max_uint64, uint64_t, Max(out, a, b, n))
#endif

KERNEL(padded_rows)
{
    DataCopyPad(a, xGm, {2, 5 * sizeof(float), 3 * sizeof(float), 0, 0}, {true, 1, 2, -1.0f});
    Sync<HardEvent::MTE2_MTE3>();
    DataCopy(yGm, a, 16);
}

KERNEL(sum_over_cores)
{
    DataCopy(a, xGm[GetBlockIdx() * N], N);
    if (GetBlockIdx() == GetBlockNum() - 1) {
        Fill(yGm, N, 0.0f);
    }
    SyncAll();
    SetAtomicAdd<float>();
    DataCopy(yGm, a, N);
    SetAtomicNone();
}

KERNEL(through_a_list)
{
    ListTensorDesc tensors(list);
    uint64_t shape[8];
    TensorDesc<float> from;
    from.SetShapeAddr(shape);
    tensors.GetDesc(from, 0);
    DataCopy(a, from.GetDataObj(), from.GetShape(0) * from.GetShape(1));
    Sync<HardEvent::MTE2_MTE3>();
    DataCopy(Global<float>(tensors.GetDataPtr<uint8_t>(tensors.GetSize() - 1)), a, N);
}

// y is the first half of x plus the second. The key is the number of buffers per queue.
KERNEL(tiled_add)
{
    TQue<TPosition::VECIN, 1> left;
    TQue<TPosition::VECIN, 1> right;
    TQue<TPosition::VECOUT, 1> sums;
    pipe.InitBuffer(left, TILING_KEY_VAR, tile * sizeof(float));
    pipe.InitBuffer(right, TILING_KEY_VAR, tile * sizeof(float));
    pipe.InitBuffer(sums, TILING_KEY_VAR, tile * sizeof(float));
    for (uint64_t offset = GetBlockIdx() * tile; offset < count; offset += GetBlockNum() * tile) {
        a = left.AllocTensor<float>();
        b = right.AllocTensor<float>();
        DataCopy(a, xGm[offset], tile);
        DataCopy(b, xGm[count + offset], tile);
        left.EnQue(a);
        right.EnQue(b);
        a = left.DeQue<float>();
        b = right.DeQue<float>();
        c = sums.AllocTensor<float>();
        Add(c, a, b, tile);
        left.FreeTensor(a);
        right.FreeTensor(b);
        sums.EnQue(c);
        c = sums.DeQue<float>();
        DataCopy(yGm[offset], c, tile);
        sums.FreeTensor(c);
    }
}
