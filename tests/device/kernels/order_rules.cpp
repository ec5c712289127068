// Hazards, flags, queues and cores.
#include "bench.h"

RULE(compute_before_the_load, "hazard", buffer="first")
{
    DataCopy(a, xGm, N);
    if (!broken) {
        Sync<HardEvent::MTE2_V>();
    }
    Abs(b, a, N);  // caught
    Store(b);
}

RULE(flag_set_too_early, "hazard", buffer="first")
{
    if (broken) {
        SetFlag<HardEvent::MTE2_V>(EVENT_ID0);
    }
    DataCopy(a, xGm, N);
    if (!broken) {
        SetFlag<HardEvent::MTE2_V>(EVENT_ID0);
    }
    WaitFlag<HardEvent::MTE2_V>(EVENT_ID0);
    Abs(b, a, N);  // caught
    Store(b);
}

RULE(flags_are_transitive, "hazard", buffer="first")
{
    DataCopy(a, xGm, N);
    if (!broken) {
        Sync<HardEvent::MTE2_V>();
    }
    Sync<HardEvent::V_MTE3>();
    DataCopy(yGm, a, N);  // caught
}

RULE(vector_after_vector, "hazard", chip=2201, buffer="second")
{
    Load();
    Abs(b, a, N);
    if (!broken) {
        PipeBarrier<PIPE_V>();
    }
    Add(c, b, a, N);  // caught
    Store(c);
}

RULE(vector_overwrites_a_source, "hazard", chip=2201, buffer="first")
{
    Load();
    Abs(b, a, 32);
    Duplicate(a[broken ? 24 : 32], 0.0f, 8);  // caught
    Store(a);
}

RULE(vector_in_place_overwrites_a_source, "hazard", chip=2201, buffer="first")
{
    Load();
    Abs(b, a, N);
    if (!broken) {
        PipeBarrier<PIPE_V>();
    }
    Muls(a, a, 2.0f, N);  // caught
    Store(a);
}

RULE(operators_on_whole_tensors, "hazard", chip=2201, buffer="second")
{
    Load();
    b = a * a;
    if (!broken) {
        PipeBarrier<PIPE_V>();
    }
    c = b - a;  // caught
    Store(c);
}

RULE(only_fill_ends_with_a_barrier, "hazard", buffer="y")
{
    Load();
    if (broken) {
        InitOutput(yGm, N, 0.0f);
    } else {
        Fill(yGm, N, 0.0f);
    }
    DataCopy(yGm, a, N);  // caught
}

RULE(results_share_a_block, "hazard", chip=2201, buffer="second")
{
    Load();
    WholeReduceSum(b, a, 8, 1, 1, 1, 8);
    WholeReduceSum(b[broken ? 0 : 1], a[8], 8, 1, 1, 1, 8);  // caught
    Store(a);
}

RULE(strided_operands_interleave, "hazard", chip=2201, buffer="second")
{
    Duplicate(b, 1.0f, 32, 1, 2, 8);
    Duplicate(b[broken ? 0 : 8], 2.0f, 32, 1, 2, 8);  // caught
    Store(b);
}

RULE(scalar_reads_too_soon, "hazard", buffer="second")
{
    Duplicate(b, 1.0f, N);
    if (!broken) {
        Sync<HardEvent::V_S>();
    }
    c.SetValue(0, b.GetValue(0));  // caught
    Store(b);
}

RULE(vector_reads_a_scalar_too_soon, "hazard", buffer="first")
{
    Load();
    a(3) = 1.0f;
    if (!broken) {
        Sync<HardEvent::S_V>();
    }
    Abs(b, a, N);  // caught
    Store(b);
}

RULE(auto_sync_leaves_copies_alone, "hazard", auto_sync=1, buffer="second")
{
    Load();
    a.SetValue(0, 1.0f);
    Abs(b, a, N);
    Adds(b, b, b.GetValue(0), N);
    Abs(b, b, N);
    if (!broken) {
        Sync<HardEvent::V_MTE3>();
    }
    DataCopy(yGm, b, N);  // caught
}

RULE(index_vector_starts_on_the_scalar_pipe, "hazard", chip=2201, buffer="second")
{
    Duplicate(b, 1.0f, N);
    if (broken) {
        PipeBarrier<PIPE_V>();
    } else {
        Sync<HardEvent::V_S>();
    }
    CreateVecIndex(b, 0.0f, N);  // caught
    Store(b);
}

RULE(refill_before_the_store_ends, "hazard", count=128, buffer="first")
{
    for (int tile = 0; tile < 2; ++tile) {
        DataCopy(a, xGm[tile * N], N);  // caught
        Sync<HardEvent::MTE2_MTE3>();
        DataCopy(yGm[tile * N], a, N);
        if (!broken) {
            Sync<HardEvent::MTE3_MTE2>();
        }
    }
}

RULE(stores_overlap, "hazard", buffer="y")
{
    Load();
    DataCopy(yGm, a, 40);
    if (!broken) {
        PipeBarrier<PIPE_MTE3>();
    }
    DataCopy(yGm[32], a, 32);  // caught
}

RULE(workspace_read_back_too_soon, "hazard", buffer="workspace")
{
    Load();
    DataCopy(workGm, a, N);
    if (!broken) {
        Sync<HardEvent::MTE3_MTE2>();
    }
    DataCopy(b, workGm, N);  // caught
    Store(b);
}

template <typename Queue>
void CopyThrough(Bench& bench)
{
    Queue queue;
    bench.pipe.InitBuffer(queue, 2, 32);
    for (int offset = 0; offset < Bench::N; offset += 8) {
        LocalTensor<float> tile = queue.template AllocTensor<float>();
        DataCopy(tile, bench.xGm[offset], 8);
        queue.EnQue(tile);
        tile = queue.template DeQue<float>();
        DataCopy(bench.yGm[offset], tile, 8);  // caught in CopyThrough
        queue.FreeTensor(tile);
    }
}

RULE(store_from_an_input_queue, "hazard", buffer="queue", caught_in="CopyThrough")
{
    if (broken) {
        CopyThrough<TQue<TPosition::VECIN, 1>>(*this);
    } else {
        CopyThrough<TQueBind<TPosition::VECIN, TPosition::VECOUT, 1>>(*this);
    }
}

RULE(wait_without_a_set, "deadlock")
{
    SetFlag<HardEvent::V_MTE2>(EVENT_ID0);
    WaitFlag<HardEvent::V_MTE2>(broken ? EVENT_ID1 : EVENT_ID0);  // caught
    Fill(yGm, count, 0.0f);
}

RULE(fetch_does_not_reserve, "flag-misuse")
{
    const TEventID one = broken ? pipe.FetchEventID(HardEvent::V_S) : pipe.AllocEventID<HardEvent::V_S>();
    const TEventID two = pipe.FetchEventID(HardEvent::V_S);
    SetFlag<HardEvent::V_S>(one);
    SetFlag<HardEvent::V_S>(two);  // caught
    WaitFlag<HardEvent::V_S>(one);
    WaitFlag<HardEvent::V_S>(two);
    Fill(yGm, count, 0.0f);
}

RULE(flag_left_set, "flag-misuse")
{
    SetFlag<HardEvent::MTE3_V>(EVENT_ID0);  // caught
    if (!broken) {
        WaitFlag<HardEvent::MTE3_V>(EVENT_ID0);
    }
    Fill(yGm, count, 0.0f);
}

RULE(scalar_barrier, "flag-misuse")
{
    pipe_barrier(broken ? PIPE_S : PIPE_V);  // caught
    Fill(yGm, count, 0.0f);
}

RULE(reserved_event_id, "event-ids")
{
    SetFlag<HardEvent::V_S>(5 + broken);  // caught
    WaitFlag<HardEvent::V_S>(5 + broken);
    Fill(yGm, count, 0.0f);
}

RULE(event_ids_never_released, "event-ids")
{
    for (int round = 0; round < 9; ++round) {
        const TEventID id = GetTPipePtr()->AllocEventID<HardEvent::V_S>();  // caught
        if (!broken) {
            GetTPipePtr()->ReleaseEventID<HardEvent::V_S>(id);
        }
    }
    Fill(yGm, count, 0.0f);
}

RULE(five_double_buffered_inputs, "event-ids")
{
    TQue<TPosition::VECIN, 1> queues[5];
    for (int index = 0; index < 4 + broken; ++index) {
        pipe.InitBuffer(queues[index], 2, 32);  // caught
    }
    Fill(yGm, count, 0.0f);
}

RULE(too_many_buffers, "queue-misuse")
{
    for (int index = 0; index < 61 + broken; ++index) {
        pipe.InitBuffer(third, 32);  // caught
    }
    Fill(yGm, count, 0.0f);
}

RULE(second_pipe, "queue-misuse")
{
    if (!broken) {
        pipe.Destroy();
    }
    TPipe another;  // caught
    Fill(yGm, count, 0.0f);
}

struct OneQueue {
    explicit OneQueue(Bench& bench, int buffers = 2)
    {
        bench.pipe.InitBuffer(queue, buffers, 32);
        Fill(bench.yGm, bench.count, 0.0f);
        tile = queue.AllocTensor<float>();
    }

    TQue<TPosition::VECIN, 1> queue;
    LocalTensor<float> tile;
};

RULE(dequeue_when_empty, "queue-misuse", buffer="queue")
{
    OneQueue it(*this);
    if (!broken) {
        it.queue.EnQue(it.tile);
    }
    it.tile = it.queue.DeQue<float>();  // caught
    it.queue.FreeTensor(it.tile);
}

RULE(deeper_than_the_queue, "queue-misuse", buffer="queue")
{
    OneQueue it(*this);
    LocalTensor<float> other = it.queue.AllocTensor<float>();
    it.queue.EnQue(it.tile);
    if (!broken) {
        it.queue.DeQue<float>();
    }
    it.queue.EnQue(other);  // caught
    it.queue.DeQue<float>();
    it.queue.FreeTensor(it.tile);
    it.queue.FreeTensor(other);
}

RULE(double_free, "queue-misuse", buffer="queue")
{
    OneQueue it(*this);
    if (broken) {
        it.queue.FreeTensor(it.tile);
    }
    it.queue.FreeTensor(it.tile);  // caught
}

RULE(freed_to_another_queue, "queue-misuse", buffer="queue")
{
    OneQueue it(*this);
    it.queue.FreeTensor(broken ? a : it.tile);  // caught
}

RULE(leak, "queue-misuse", buffer="queue")
{
    OneQueue it(*this);
    it.queue.EnQue(it.tile);
    it.tile = it.queue.DeQue<float>();  // caught
    if (!broken) {
        it.queue.FreeTensor(it.tile);
    }
}

RULE(every_buffer_taken, "deadlock", buffer="queue")
{
    OneQueue it(*this, broken ? 1 : 2);
    LocalTensor<float> other = it.queue.AllocTensor<float>();  // caught
    it.queue.FreeTensor(it.tile);
    it.queue.FreeTensor(other);
}

RULE(use_after_free, "use-after-free", buffer="queue")
{
    OneQueue it(*this);
    it.queue.FreeTensor(it.tile);
    Duplicate(broken ? it.tile : a, 0.0f, 8);  // caught
}

RULE(use_after_reset, "use-after-free")
{
    pipe.Reset();
    const LocalTensor<float> fresh = Scratch<float>(TOTAL_UB_SIZE / sizeof(float));
    Duplicate(broken ? a : fresh, 0.0f, N);  // caught
    Store(fresh);
}

RULE(queue_never_set_up, "queue-misuse")
{
    TBuf<> forgotten;
    (broken ? forgotten : first).Get<float>();  // caught
    Fill(yGm, count, 0.0f);
}

RULE(slices_overlap, "core-race", blocks=3, buffer="y", core=1)
{
    Load();
    DataCopy(yGm[GetBlockIdx() * (broken ? N - 8 : N)], a, N);  // caught
}

RULE(partials_read_without_a_barrier, "core-race", blocks=3, buffer="workspace", core=1)
{
    Load();
    DataCopy(workGm[GetBlockIdx() * N], a, N);  // caught
    PipeBarrier<PIPE_ALL>();
    if (!broken) {
        SyncAll();
    }
    DataCopy(b, workGm[(GetBlockIdx() + 1) % 3 * N], N);
    Store(b);
}

RULE(shared_bytes_overwritten, "core-race", blocks=2, buffer="workspace", core=1)
{
    DataCopy(a, workGm, N);
    PipeBarrier<PIPE_ALL>();
    if (!broken) {
        SyncAll();
    }
    if (GetBlockIdx() == 1) {
        DataCopy(workGm, a, N);  // caught
    }
    Duplicate(b, 0.0f, N);
    Store(b);
}

RULE(atomics_race_with_the_clearing, "core-race", blocks=2, count=64, buffer="y", core=1)
{
    Load();
    if (GetBlockIdx() == 1) {
        Fill(yGm, N, 0.0f);  // caught
    }
    if (!broken) {
        SyncAll();
    }
    SetAtomicAdd<float>();
    DataCopy(yGm, a, N);
    SetAtomicNone();
}

RULE(idle_core_skips_the_barrier, "deadlock", blocks=2)
{
    if (GetBlockIdx() == 0 || !broken) {
        SyncAll();  // caught
    }
    Load();
    Store(a);
}

RULE(barrier_among_too_many_blocks, "deadlock", blocks=49)
{
    if (broken) {
        SyncAll();  // caught
    }
    Load();
    Store(a);
}

RULE(barrier_in_a_vector_only_kernel, "sync-all", blocks=2)
{
    KERNEL_TASK_TYPE_DEFAULT(broken ? KERNEL_TYPE_AIV_ONLY : KERNEL_TYPE_MIX_AIV_1_0);
    SyncAll();  // caught
    Load();
    Store(a);
}

RULE(barrier_without_batch_scheduling, "sync-all", blocks=2, batch=0)
{
    if (broken) {
        SyncAll();  // caught
    }
    Load();
    Store(a);
}

RULE(scalars_share_a_cache_line, "cache-line", blocks=2, count=32, buffer="y", core=1)
{
    const int split = broken ? 12 : 16;
    for (int index = GetBlockIdx() == 0 ? 0 : split; index < (GetBlockIdx() == 0 ? split : 32); ++index) {
        yGm.SetValue(index, 1.0f);  // caught
    }
}

RULE(scalar_never_flushed, "stale-cache", blocks=2, buffer="workspace", core=1)
{
    if (GetBlockIdx() == 0) {
        workGm.SetValue(0, 1.0f);
        if (!broken) {
            DataCacheCleanAndInvalid<float, CacheLine::SINGLE_CACHE_LINE>(workGm);
        }
    }
    SyncAll();
    Duplicate(a, workGm.GetValue(0), N);  // caught
    Store(a);
}

RULE(scalar_read_from_an_old_line, "stale-cache", buffer="workspace")
{
    Load();
    for (int round = 0; round < 2; ++round) {
        DataCopy(workGm, a, N);
        PipeBarrier<PIPE_ALL>();
        if (!broken) {
            DataCacheCleanAndInvalid<float, CacheLine::ENTIRE_DATA_CACHE>(workGm);
        }
        b.SetValue(0, workGm.GetValue(0));  // caught
        PipeBarrier<PIPE_ALL>();
    }
    Store(a);
}
