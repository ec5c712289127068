// Rules of sorts, transposes and the library's routines, and the kernels that are compared with NumPy.
#include "bench.h"
#include "npusim/families/library.h"
#include "npusim/families/sort.h"
#include "npusim/families/transpose.h"

// Writes the scores in falling order, then where each came from.
KERNEL(sort_with_indices)
{
    const LocalTensor<uint32_t> indices = b.ReinterpretCast<uint32_t>();
    const LocalTensor<float> runs = Scratch<float>(2 * N);
    const LocalTensor<float> merged = Scratch<float>(2 * N);
    CreateVecIndex(b.ReinterpretCast<int32_t>(), 0, N);
    Load();
    Sort32(runs, a, indices, 2);
    PipeBarrier<PIPE_V>();
    const uint16_t lengths[] = {32, 32, 0, 0};
    MrgSort<float>(merged, {runs, runs[N], runs, runs}, {lengths, false, 3, 1});
    PipeBarrier<PIPE_V>();
    Extract(a, indices, merged, 2);
    Store(a);
    DataCopy(yGm[N], b, N);
}

// Of a matrix with 16 rows of 32 halves.
RULE(transpose_of_tensors_with_no_slack, "vendor-check", count=256)
{
    constexpr int ROWS = 16, COLUMNS = 32;
    const LocalTensor<half> from = Scratch<half>(ROWS * COLUMNS + ROWS);
    const LocalTensor<half> to = Scratch<half>(ROWS * COLUMNS + (broken ? 0 : ROWS * ROWS));
    DataCopy(from, Global<half>(x), ROWS * COLUMNS);
    Sync<HardEvent::MTE2_V>();
    LocalTensor<half> sources[ROWS], targets[ROWS];
    for (int row = 0; row < ROWS; ++row) {
        sources[row] = from[row * COLUMNS];
        targets[row] = to[row * ROWS];
    }
    TransDataTo5HD(targets, sources, {false, false, 2, ROWS, 1});  // caught
    Sync<HardEvent::V_MTE3>();
    DataCopy(Global<half>(y), to, ROWS * COLUMNS);
}

RULE(merge_in_place, "aliasing")
{
    Load();
    const uint16_t lengths[] = {16, 16, 0, 0};
    MrgSort<float>(broken ? a : b, {a, a[N / 2], a, a}, {lengths, false, 3, 1});  // caught
    Store(b);
}

RULE(scatter_past_the_end, "out-of-bounds", chip=3510)
{
    const LocalTensor<int32_t> offsets = b.ReinterpretCast<int32_t>();
    ArithProgression<int32_t>(offsets, (N - 1) * sizeof(float), -4, N);
    Load();
    Scatter(c, a, b.ReinterpretCast<uint32_t>(), broken ? sizeof(float) : 0, N);  // caught
    Store(c);
}

// Of an 8 x 8 matrix: the sums of its rows, the maxima of its columns, and then the running sums along its rows.
KERNEL(along_axes)
{
    const uint32_t shape[] = {8, 8};
    const LocalTensor<uint8_t> scratch = Scratch<uint8_t>(4096);
    Load();
    ReduceSum<float, Pattern::Reduce::AR>(b, a, scratch, shape, true);
    PipeBarrier<PIPE_V>();
    ReduceMax<float, Pattern::Reduce::RA>(b[8], a, scratch, shape, true);
    PipeBarrier<PIPE_V>();
    CumSum(c, b[16], a, scratch, {8, 8});
    Sync<HardEvent::V_MTE3>();
    DataCopy(yGm, b, 16);
    DataCopy(yGm[16], c, N);
}

RULE(widening_with_the_source_at_the_near_end, "aliasing")
{
    const LocalTensor<half> narrow = b.ReinterpretCast<half>()[broken ? 0 : N];
    Duplicate(narrow, half(1), N);
    PipeBarrier<PIPE_V>();
    Cast(b, narrow, RoundMode::CAST_NONE, N);  // caught
    Store(b);
}

RULE(gather_from_a_short_source, "vendor-check", chip=2201)
{
    const LocalTensor<float> few = Scratch<float>(broken ? 8 : N);
    Duplicate(few, 1.0f, 8);
    Duplicate(b.ReinterpretCast<uint32_t>(), 0u, N);
    PipeBarrier<PIPE_V>();
    Gather(c, few, b.ReinterpretCast<uint32_t>(), 0, N);  // caught
    Store(c);
}

RULE(fmod_of_sources_with_unequal_sizes, "vendor-check", chip=3510)
{
    const LocalTensor<float> dividend = Scratch<float>(N);
    const LocalTensor<float> divisor = Scratch<float>(broken ? 2 * N : N);
    Duplicate(dividend, 5.0f, N);
    Duplicate(divisor, 3.0f, N);
    PipeBarrier<PIPE_V>();
    Fmod(c, dividend, divisor, N);  // caught
    Store(c);
}
