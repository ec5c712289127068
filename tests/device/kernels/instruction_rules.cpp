// Types, casts and aliasing.
#include "bench.h"
#include "npusim/families/threads.h"

RULE(bfloat16_arithmetic, "unsupported-dtype", chip=2201)
{
    Load();
    const auto values = a.ReinterpretCast<bfloat16_t>();
    if (broken) {
        Add(values, values, values, N);  // caught
    } else {
        Cast(b, values, RoundMode::CAST_NONE, N);
    }
    Store(a);
}

RULE(int32_sum, "unsupported-dtype", chip=3510)
{
    Load();
    if (broken) {
        ReduceSum(second.Get<int32_t>(), first.Get<int32_t>(), third.Get<int32_t>(), 8);  // caught
    } else {
        ReduceSum(second.Get<int64_t>(), first.Get<int64_t>(), third.Get<int64_t>(), 8);
    }
    Store(a);
}

RULE(int32_ordering, "unsupported-dtype", chip=2201)
{
    Load();
    const auto words = a.ReinterpretCast<int32_t>();
    Compare(b.ReinterpretCast<uint8_t>(), words, words, broken ? CMPMODE::LT : CMPMODE::EQ, N);  // caught
    Store(a);
}

RULE(cast_pair, "unsupported-cast")
{
    Load();
    if (broken) {
        Cast(b, a.ReinterpretCast<int8_t>(), RoundMode::CAST_NONE, N);  // caught
    } else {
        Cast(b.ReinterpretCast<half>(), a.ReinterpretCast<int8_t>(), RoundMode::CAST_NONE, N);
    }
    Store(a);
}

RULE(narrowing_without_a_mode, "unsupported-cast")
{
    Load();
    Cast(b.ReinterpretCast<bfloat16_t>(), a, broken ? RoundMode::CAST_NONE : RoundMode::CAST_RINT, N);  // caught
    Store(a);
}

RULE(widening_with_a_mode, "unsupported-cast")
{
    Load();
    Cast(b, a.ReinterpretCast<half>(), broken ? RoundMode::CAST_RINT : RoundMode::CAST_NONE, N);  // caught
    Store(a);
}

RULE(scale_never_set, "unsupported-cast", chip=2201)
{
    Load();
    if (!broken) {
        SetDeqScale(half(1));
    }
    Cast(b.ReinterpretCast<half>(), a.ReinterpretCast<int32_t>(), RoundMode::CAST_NONE, N);  // caught
    Store(a);
}

RULE(partial_overlap, "aliasing", buffer="first")
{
    Load();
    Add(a[broken ? 8 : 0], a, a, 32);  // caught
    Store(a);
}

RULE(widening_in_place, "aliasing", buffer="first")
{
    Load();
    Cast(broken ? a : b, a.ReinterpretCast<half>(), RoundMode::CAST_NONE, N);  // caught
    Store(a);
}

RULE(routine_in_place, "aliasing", buffer="first")
{
    Load();
    Tanh(broken ? a : b, a, c.ReinterpretCast<uint8_t>(), N);  // caught
    Store(a);
}

RULE(scratch_over_an_operand, "aliasing", buffer="first")
{
    Load();
    Tanh(b, a, (broken ? a : c).ReinterpretCast<uint8_t>(), N);  // caught
    Store(b);
}

RULE(gather_in_place, "aliasing", buffer="first")
{
    Load();
    Duplicate(c.ReinterpretCast<uint32_t>(), 0u, N);
    PipeBarrier<PIPE_V>();
    Gather(broken ? a : b, a, c.ReinterpretCast<uint32_t>(), 0, N);  // caught
    Store(a);
}

RULE(brcb_in_place, "aliasing", buffer="first")
{
    Load();
    Brcb(broken ? a : b, a, 1, {1, 8});  // caught
    Store(a);
}

RULE(accumulating_through_the_first_source, "aliasing", buffer="second")
{
    Load();
    Duplicate(b, 0.0f, N);
    PipeBarrier<PIPE_V>();
    if (broken) {
        Add(b, b, a, 8, 8, {1, 1, 1, 0, 0, 1});  // caught
    } else {
        Add(b, a, b, 8, 8, {1, 1, 1, 0, 1, 0});
    }
    Store(b);
}

RULE(atomic_mode_left_on, "leftover-state")
{
    Load();
    Store(a);
    SetAtomicAdd<float>();  // caught
    if (!broken) {
        SetAtomicNone();
    }
}

RULE(counter_mode_left_on, "leftover-state")
{
    Load();
    SetMaskCount();  // caught
    SetVectorMask<float, MaskMode::COUNTER>(0, N);
    Abs<float, false>(b, a, MASK_PLACEHOLDER, 1, {});
    if (!broken) {
        SetMaskNorm();
    }
    Store(b);
}

RULE(saturating_integers, "not-modelled")
{
    if (broken) {
        set_ctrl(sbitset1(get_ctrl(), 53));  // caught
    }
    Load();
    Store(a);
}

#if __NPU_ARCH__ == 3510

__simt_vf__ LAUNCH_BOUND(32) inline void Reverse(__ubuf__ float* to, __gm__ float* from, int count)
{
    for (int index = threadIdx.x; index < count; index += blockDim.x) {
        to[index] = from[Bench::N - 1 - index % Bench::N];
    }
}

__simt_vf__ inline void Move(float* to, float* from, int count)
{
    for (int index = Simt::GetThreadIdx(); index < count; index += Simt::GetThreadNum()) {
        to[index] = from[index];
    }
}

float* Pointer(const LocalTensor<float>& tensor)
{
    return reinterpret_cast<float*>(tensor.GetPhyAddr());
}

RULE(thread_past_a_buffer, "out-of-bounds", chip=3510, buffer="first")
{
    asc_vf_call<Reverse>(dim3(32), Pointer(a), xGm.GetPhyAddr(0), N + broken);  // caught
    Store(a);
}

RULE(thread_into_the_next_buffer, "out-of-bounds", chip=3510, buffer="first")
{
    DataCopy(b, xGm, N);
    Load();
    asc_vf_call<Move>(dim3(32), Pointer(b), Pointer(a) + broken, N);  // caught
    Store(b);
}

RULE(thread_past_a_tensor, "out-of-bounds", chip=3510, buffer="x")
{
    Simt::VF_CALL<Move>(Simt::Dim3(32), yGm.GetPhyAddr(0), xGm.GetPhyAddr(broken), N);  // caught
}

RULE(threads_skip_an_element, "unwritten-output", chip=3510, buffer="y")
{
    asc_vf_call<Move>(dim3(32), yGm.GetPhyAddr(0), xGm.GetPhyAddr(0), N - broken);  // caught
}

RULE(threads_before_the_load, "hazard", chip=3510, buffer="first")
{
    DataCopy(a, xGm, N);
    if (!broken) {
        Sync<HardEvent::MTE2_V>();
    }
    asc_vf_call<Move>(dim3(32), yGm.GetPhyAddr(0), Pointer(a), N);  // caught
}

RULE(threads_read_garbage, "uninitialised", chip=3510, buffer="second")
{
    Load();
    asc_vf_call<Move>(dim3(32), yGm.GetPhyAddr(0), Pointer(broken ? b : a), N);  // caught
}

RULE(threads_of_two_cores, "core-race", chip=3510, blocks=2, buffer="y")
{
    asc_vf_call<Move>(dim3(32), yGm.GetPhyAddr(GetBlockIdx() * (N - broken)), xGm.GetPhyAddr(0), N);  // caught
}

__simt_vf__ inline void Count(__gm__ float* total, bool atomically)
{
    if (atomically) {
        asc_atomic_add(total, 1.0f);
    } else {
        *total += 1.0f;
    }
}

RULE(threads_add_without_atomics, "core-race", chip=3510, blocks=2, buffer="y")
{
    Fill(yGm, GetBlockIdx() == 0 ? count : 0, 0.0f);
    SyncAll();
    asc_vf_call<Count>(dim3(32), yGm.GetPhyAddr(0), !broken);  // caught
}

RULE(too_many_threads, "field-range", chip=3510)
{
    asc_vf_call<Move>(dim3(2048 + broken), yGm.GetPhyAddr(0), xGm.GetPhyAddr(0), N);  // caught
}

RULE(no_room_for_the_thread_cache, "ub-capacity", chip=3510, declared=221184)
{
    Scratch<uint8_t>(221184 - 768 + broken);
    asc_vf_call<Move>(dim3(32), yGm.GetPhyAddr(0), xGm.GetPhyAddr(0), N);  // caught
}

RULE(buffers_in_the_thread_cache, "ub-capacity", chip=3510)
{
    Scratch<uint8_t>(120 * 1024 - 768 + broken);
    asc_vf_call<Move>(dim3(32), yGm.GetPhyAddr(0), xGm.GetPhyAddr(0), N);  // caught
}

#else

RULE(copy_with_a_count, "unsupported-call", chip=2201)
{
    Load();
    if (broken) {
        Copy(b, a, N);  // caught
    }
    Store(a);
}

#endif
