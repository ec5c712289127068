// Bounds, alignment, fields, capacity and uninitialised data. x and y hold 64 floats per core unless a rule says.
#include "bench.h"

RULE(tail_over_read, "out-of-bounds", count=17, buffer="x")
{
    if (broken) {
        DataCopy(a, xGm, 24);  // caught
    } else {
        DataCopyPad(a, xGm, {1, 17 * sizeof(float), 0, 0, 0}, {});
    }
    Sync<HardEvent::MTE2_MTE3>();
    DataCopyPad(yGm, a, {1, 17 * sizeof(float), 0, 0, 0});
}

RULE(store_one_byte_over, "out-of-bounds", buffer="y")
{
    const auto bytes = Scratch<uint8_t>(288);
    Duplicate(bytes.ReinterpretCast<float>(), 0.0f, 72);
    Sync<HardEvent::V_MTE3>();
    DataCopyPad(Global<uint8_t>(y), bytes, {1, 256 + broken, 0, 0, 0});  // caught
}

RULE(read_before_the_start, "out-of-bounds", buffer="x")
{
    DataCopy(a, xGm[broken ? -8 : 0], N);  // caught
    Store(a);
}

RULE(strided_load_past_the_end, "out-of-bounds", buffer="x")
{
    Load();
    DataCopyPad(b, xGm, {4, 32, broken ? 44 : 40, 0, 0}, {});  // caught
    Store(a);
}

RULE(workspace_too_small, "out-of-bounds", buffer="workspace")
{
    Load();
    DataCopy(workGm[broken ? 200 : 192], a, N);  // caught
    Store(a);
}

RULE(system_part_forgotten, "out-of-bounds", workspace=1024, buffer="workspace")
{
    Load();
    if (broken) {
        DataCopy(Global<float>(GetUserWorkspace(workspace)), a, N);  // caught
    }
    Store(a);
}

RULE(mixed_kernel_without_workspace, "no-workspace", workspace=0)
{
    KERNEL_TASK_TYPE_DEFAULT(broken ? KERNEL_TYPE_MIX_AIV_1_0 : KERNEL_TYPE_AIV_ONLY);  // caught
    Fill(yGm, count, 0.0f);
}

RULE(index_needs_more_scratch, "out-of-bounds", chip=2201)
{
    const auto values = Scratch<float>(2 * N);
    Duplicate(values, 1.0f, 2 * N);
    Load();
    ReduceMax(b, values, Scratch<float>(8), 2 * N, broken);  // caught
    Store(a);
}

RULE(absent_tensor, "out-of-bounds")
{
    DataCopy(a, Global<float>(broken ? nullptr : x), N);  // caught
    Store(a);
}

RULE(input_as_scratch, "input-written", buffer="x")
{
    Load();
    DataCopy(broken ? xGm : workGm, a, N);  // caught
    Store(a);
}

RULE(vector_past_its_buffer, "out-of-bounds", buffer="second")
{
    Load();
    Duplicate(b, 1.0f, N + broken);  // caught
    Store(b);
}

RULE(widening_into_a_narrow_budget, "out-of-bounds", buffer="second")
{
    Load();
    Cast(b, a.ReinterpretCast<half>(), RoundMode::CAST_NONE, broken ? 2 * N : N);  // caught
    Store(b);
}

RULE(view_past_its_size, "out-of-bounds", buffer="second")
{
    Load();
    Duplicate(second.GetWithOffset<float>(16, 32), 1.0f, broken ? 24 : 16);  // caught
    Store(a);
}

RULE(scalar_past_its_buffer, "out-of-bounds", buffer="second")
{
    Load();
    b.SetValue(N - 1 + broken, 1.0f);  // caught
    Store(a);
}

RULE(tensor_without_memory, "out-of-bounds")
{
    Load();
    Abs(broken ? LocalTensor<float>() : b, a, N);  // caught
    Store(a);
}

RULE(raw_global_pointer, "out-of-bounds", buffer="x")
{
    Load();
    b.SetValue(0, 0.0f);  // caught
    a.SetValue(0, reinterpret_cast<float*>(x)[N - 1 + broken]);
    Store(a);
}

RULE(gather_past_its_source, "out-of-bounds", buffer="first")
{
    Load();
    Duplicate(c.ReinterpretCast<uint32_t>(), 248u, N);
    PipeBarrier<PIPE_V>();
    Gather(b, a, c.ReinterpretCast<uint32_t>(), broken ? 8 : 4, N);  // caught
    Store(b);
}

RULE(routine_scratch_too_small, "out-of-bounds", chip=2201)
{
    Load();
    Erf(b, a, Scratch<uint8_t>(broken ? 512 : 768), N);  // caught
    Store(b);
}

RULE(offset_kept_in_32_bits, "unwritten-output", count=4294975488, addresses_only=1, buffer="y")
{
    const auto tile = Scratch<float>(8192);
    for (uint64_t offset = 0; offset < count; offset += 8192) {
        DataCopy(yGm[broken ? static_cast<uint32_t>(offset) : offset], tile, 8192);  // caught
        PipeBarrier<PIPE_MTE3>();
    }
}

RULE(offset_kept_signed, "out-of-bounds", count=2147483712, addresses_only=1, buffer="x")
{
    const int64_t last = count - N;
    DataCopy(a, xGm[broken ? static_cast<int32_t>(last) : last], N);  // caught
    Fill(yGm, count, 0.0f);
}

RULE(capacity, "ub-capacity", buffer="queue")
{
    TQue<TPosition::VECIN, 1> queue;
    pipe.InitBuffer(queue, 2, (TOTAL_UB_SIZE - 768) / 2 + broken);  // caught
    Load();
    Store(a);
}

RULE(select_scratch_handed_out, "ub-capacity", chip=2201)
{
    Scratch<uint8_t>(188416 - 768 + broken);
    Load();
    Select(b, a.ReinterpretCast<uint8_t>(), a, 0.0f, SELMODE::VSEL_TENSOR_SCALAR_MODE, N);  // caught
    Store(b);
}

RULE(nothing_left_to_borrow, "ub-capacity", chip=2201)
{
    Scratch<uint8_t>(TOTAL_UB_SIZE - (broken ? 768 : 1024));
    Load();
    Tanh(b, a, N);  // caught
    Store(b);
}

RULE(pool_overfilled, "ub-capacity")
{
    TBufPool<TPosition::VECCALC> pool;
    TBuf<> part;
    pipe.InitBufPool(pool, 512);
    pool.InitBuffer(part, 512 + broken);  // caught
    Load();
    Store(a);
}

RULE(unaligned_operand, "misaligned", buffer="first")
{
    Load();
    Abs(b, a[broken ? 4 : 8], 8);  // caught
    Store(a);
}

RULE(unaligned_row_stored, "misaligned", buffer="first")
{
    Load();
    DataCopyPad(workGm, a[broken ? 30 : 32], {1, 30 * sizeof(float), 0, 0, 0});  // caught
    Store(a);
}

RULE(part_of_an_element, "misaligned")
{
    Load();
    DataCopyPad(b, xGm, {1, broken ? 30 : 28, 0, 0, 0}, {});  // caught
    Store(a);
}

RULE(compare_remainder, "misaligned")
{
    Load();
    CompareScalar(b.ReinterpretCast<uint8_t>(), a, 0.0f, CMPMODE::LT, broken ? 40 : N);  // caught
    Store(a);
}

RULE(gather_by_element_index, "misaligned", buffer="third")
{
    Load();
    Duplicate(c.ReinterpretCast<uint32_t>(), broken ? 3u : 12u, N);
    PipeBarrier<PIPE_V>();
    Gather(b, a, c.ReinterpretCast<uint32_t>(), 0, N);  // caught
    Store(b);
}

RULE(repeats_past_255, "field-range")
{
    Duplicate(b, 0.0f, N, 255 + broken, 1, 0);  // caught
    Store(b);
}

RULE(repeat_stride_past_255, "field-range")
{
    Load();
    Add(b, a, a, N, 1, {1, 1, 1, 8, 8, 255 + broken});  // caught
    Store(b);
}

RULE(mask_wider_than_a_repeat, "field-range")
{
    Load();
    Abs(b, a, N + broken, 1, {});  // caught
    Store(b);
}

RULE(bursts_past_4095, "field-range", count=4096)
{
    DataCopyPad(Scratch<float>(8 * 4096), xGm, {4095 + broken, 4, 0, 0, 0}, {});  // caught
    Fill(yGm, count, 0.0f);
}

RULE(copy_gap_past_16_bits, "field-range")
{
    DataCopy(a, xGm, {1, 8, 65535 + broken, 0});  // caught
    Store(a);
}

RULE(padding_past_a_block, "field-range")
{
    Load();
    DataCopyPad(b, xGm, {1, 32, 0, 0, 0}, {true, 0, 8 + broken, 0.0f});  // caught
    Store(a);
}

RULE(gather_repeats_wrap, "field-range", chip=2201)
{
    const auto offsets = Scratch<uint32_t>(16384);
    Load();
    Duplicate(offsets, 0u, 16384);
    PipeBarrier<PIPE_V>();
    Gather(Scratch<float>(16384), offsets.ReinterpretCast<float>(), offsets, 0, broken ? 16384 : 16320);  // caught
    Store(a);
}

RULE(empty_count, "zero-count", chip=3510)
{
    Load();
    Abs(b, a, broken ? 0 : 1);  // caught
    Store(a);
}

RULE(length_rounded_down, "unwritten-output", count=60, buffer="y")
{
    Duplicate(a, 1.0f, N);
    Sync<HardEvent::V_MTE3>();
    if (broken) {
        DataCopy(yGm, a, 60);  // caught
    } else {
        DataCopyPad(yGm, a, {1, 60 * sizeof(float), 0, 0, 0});
    }
}

RULE(interleaved_stores_leave_a_gap, "unwritten-output", count=8000, buffer="y")
{
    const auto column = Scratch<float>(8 * 4000);
    Duplicate(column, 1.0f, 8 * 4000);
    Sync<HardEvent::V_MTE3>();
    for (int start = 0; start < 2; ++start) {
        DataCopyPad(yGm[start], column, {4000 - (broken && start == 1), 4, 0, 4, 0});  // caught
    }
}

RULE(tail_never_computed, "uninitialised", buffer="y")
{
    Load();
    Abs(b, a, N - broken);
    Sync<HardEvent::V_MTE3>();
    DataCopy(yGm, b, N);  // caught
}

RULE(padding_in_a_sum, "uninitialised", count=1, buffer="y")
{
    DataCopyPad(a, xGm, {1, 4, 0, 0, 0}, {true, 0, broken ? 0 : 7, 0.0f});
    Sync<HardEvent::MTE2_V>();
    ReduceSum(b, a, c, 8);
    Sync<HardEvent::V_MTE3>();
    DataCopyPad(yGm, b, {1, 4, 0, 0, 0});  // caught
}

RULE(select_picks_garbage, "uninitialised", buffer="y")
{
    Load();
    const auto bits = Scratch<uint16_t>(16);
    Duplicate<uint16_t>(bits, broken ? 0xfffe : 0xffff, 16);
    PipeBarrier<PIPE_V>();
    Select(b, bits, a, c, SELMODE::VSEL_TENSOR_TENSOR_MODE, N);
    Sync<HardEvent::V_MTE3>();
    DataCopy(yGm, b, N);  // caught
}

RULE(mask_from_garbage, "uninitialised", count=3, buffer="y")
{
    DataCopyPad(a, xGm, {1, broken ? 8 : 12, 0, 0, 0}, {});
    Sync<HardEvent::MTE2_V>();
    const auto bits = c.ReinterpretCast<uint16_t>();
    CompareScalar(c.ReinterpretCast<uint8_t>(), a, 0.0f, CMPMODE::LT, N);
    Duplicate(b, 1.0f, N);
    PipeBarrier<PIPE_V>();
    And(bits, bits, bits, 4);
    PipeBarrier<PIPE_V>();
    Select(b, bits, b, 0.0f, SELMODE::VSEL_TENSOR_SCALAR_MODE, N);
    Sync<HardEvent::V_MTE3>();
    DataCopyPad(yGm, b, {1, 12, 0, 0, 0});  // caught
}

RULE(garbage_through_gather_and_cast, "uninitialised", buffer="y")
{
    const auto halves = Scratch<half>(N);
    Duplicate(a, 1.0f, 8);
    Duplicate(c.ReinterpretCast<uint32_t>(), broken ? 32u : 28u, N);
    PipeBarrier<PIPE_V>();
    Gather(b, a, c.ReinterpretCast<uint32_t>(), 0, N);
    PipeBarrier<PIPE_V>();
    Cast(halves, b, RoundMode::CAST_RINT, N);
    PipeBarrier<PIPE_V>();
    Cast(b, halves, RoundMode::CAST_NONE, N);
    Sync<HardEvent::V_MTE3>();
    DataCopy(yGm, b, N);  // caught
}

RULE(garbage_as_an_offset, "uninitialised", buffer="third")
{
    Load();
    Duplicate(c.ReinterpretCast<uint32_t>(), 0u, N - broken);
    PipeBarrier<PIPE_V>();
    Gather(b, a, c.ReinterpretCast<uint32_t>(), 0, N);  // caught
    Store(b);
}

RULE(garbage_as_a_scalar, "uninitialised", buffer="second")
{
    Load();
    a.SetValue(0, (broken ? b : a).GetValue(1));  // caught
    Store(a);
}

RULE(workspace_never_written, "uninitialised", buffer="y")
{
    Load();
    DataCopy(workGm, a, broken ? N - 8 : N);
    Sync<HardEvent::MTE3_MTE2>();
    DataCopy(b, workGm, N);
    Sync<HardEvent::MTE2_MTE3>();
    DataCopy(yGm, b, N);  // caught
}

RULE(atomic_add_onto_garbage, "uninitialised", buffer="y")
{
    Load();
    if (!broken) {
        DataCopy(yGm, a, N);
        PipeBarrier<PIPE_MTE3>();
    }
    SetAtomicAdd<float>();
    DataCopy(yGm, a, N);  // caught
    SetAtomicNone();
}

RULE(and_counts_half_words, "uninitialised", chip=2201, buffer="y")
{
    Load();
    const auto words = a.ReinterpretCast<int32_t>();
    And(b.ReinterpretCast<int32_t>(), words, words, broken ? N : 2 * N);
    Sync<HardEvent::V_MTE3>();
    DataCopy(yGm, b, N);  // caught
}

struct Tiling {
    uint64_t rows;
};

struct OtherTiling {
    uint64_t rows;
};

struct LongTiling {
    uint64_t sizes[3];
};

RULE(longer_tiling_struct, "tiling-struct", buffer="tiling")
{
    REGISTER_TILING_DEFAULT(Tiling);
    GET_TILING_DATA(data, tiling);
    if (broken) {
        GET_TILING_DATA_WITH_STRUCT(LongTiling, other, tiling);  // caught
    }
    Fill(yGm, count, 0.0f);
}

RULE(another_tiling_struct, "tiling-struct", buffer="tiling")
{
    GET_TILING_DATA_WITH_STRUCT(Tiling, data, tiling);
    if (broken) {
        GET_TILING_DATA_WITH_STRUCT(OtherTiling, other, tiling);  // caught
    }
    Fill(yGm, count, 0.0f);
}

RULE(key_without_a_branch, "tiling-key", key=1168)
{
    if (TILING_KEY_IS(broken ? 0 : 1168)) {  // caught
        Fill(yGm, count, 0.0f);
    }
}

RULE(division_by_zero_cores, "crash")
{
    Load();
    Abs(b, a, N);  // caught
    volatile int cores = !broken;
    if (N / cores == 0) {
        Trap();
    }
    Store(a);
}

RULE(null_pointer, "crash")
{
    Load();
    Abs(b, a, N);  // caught
    float value = 0;
    *(broken ? nullptr : &value) = 1;
    Store(a);
}

RULE(endless_loop, "timeout", milliseconds=100)
{
    Load();
    Abs(b, a, N);  // caught
    for (volatile bool spins = broken; spins;) {
    }
    Store(a);
}
