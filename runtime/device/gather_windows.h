// Gathering on a chip without SIMT: the part of the source that a tile's indices cover is loaded first.
#ifndef ASCENDGEN_V1_DEVICE_GATHER_WINDOWS_H
#define ASCENDGEN_V1_DEVICE_GATHER_WINDOWS_H

#include "gather_base.h"

namespace ascendgen::v1 {

template <typename T, int32_t RUNS, int32_t AXES>
class ElementGather {
public:
    using State = GatherState<T, RUNS, AXES>;
    static constexpr int32_t BASE_SCALE = sizeof(T) == 1 ? sizeof(half) : sizeof(T);  // a lane's bytes in a window

    // Windows go in rising order, and each overwrites every lane whose indices are not before it. True if one was
    // enough, so that the offsets can serve another tile.
    __aicore__ inline bool Run(const State& state, const LocalTensor<T>& dst, const LocalTensor<int32_t>* indices)
    {
        const GatherTiling<RUNS, AXES>& plan = *state.plan;
        int32_t first[AXES];
        for (int32_t axis = 0; axis < AXES; ++axis) {
            low_[axis] = 0;
            high_[axis] = plan.extent[axis] - 1;
            if (plan.window[axis] < plan.extent[axis]) {
                FindBounds(state, indices[axis], axis);
            }
            first[axis] = low_[axis];
        }
        int32_t windows = 0;
        for (int32_t axis = 0; axis >= 0; ++windows) {
            LoadWindow(state, first);
            Locate(state, indices, first, windows > 0);
            FromWindow(state, dst, windows > 0);
            for (axis = AXES - 1; axis >= 0 && high_[axis] - first[axis] < plan.window[axis]; --axis) {
                first[axis] = low_[axis];
            }
            if (axis >= 0) {
                first[axis] += plan.window[axis];
            }
        }
        FromWords(state, dst);
        return windows == 1;
    }

    __aicore__ inline void RunAgain(const State& state, const LocalTensor<T>& dst)
    {
        LoadWindow(state, low_);
        FromWindow(state, dst, false);
        FromWords(state, dst);
    }

private:
    // Finds the least and greatest index. Rounding outwards keeps the bounds safe where a float is too coarse.
    __aicore__ inline void FindBounds(const State& state, const LocalTensor<int32_t>& index, int32_t axis)
    {
        const LocalTensor<float> below = As<float>(state.Temp(0));
        const LocalTensor<float> above = As<float>(state.Temp(1));
        const int32_t count = state.tile->count;
        PipeBarrier<PIPE_V>();
        Cast(below, index, RoundMode::CAST_FLOOR, count);
        Cast(above, index, RoundMode::CAST_CEIL, count);
        PipeBarrier<PIPE_V>();
        ReduceMin(below, below, below, count, false);
        ReduceMax(above, above, above, count, false);
        Order<HardEvent::V_S>();
        low_[axis] = static_cast<int32_t>(below.GetValue(0));
        high_[axis] = static_cast<int32_t>(Smaller<int64_t>(static_cast<int64_t>(above.GetValue(0)), high_[axis]));
        Order<HardEvent::S_V>();
    }

    __aicore__ inline void LoadWindow(const State& state, const int32_t* first)
    {
        const GatherTiling<RUNS, AXES>& plan = *state.plan;
        int64_t origin = state.tile->Origin(plan.source);
        bool whole = true;
        for (int32_t run = 0; run < RUNS; ++run) {
            size_[run] = state.tile->size[run];
        }
        for (int32_t axis = 0; axis < AXES; ++axis) {
            origin += first[axis] * state.AxisStride(axis);
            size_[RUNS + axis] = Smaller(plan.window[axis], high_[axis] - first[axis] + 1);
            whole = whole && plan.window[axis] == plan.extent[axis];
        }
        if (whole && origin == loadedOrigin_) {
            return;
        }
        loadedOrigin_ = origin;
        const LocalTensor<T> window = As<T>(state.Scratch(plan.source.packedAt));
        Order<HardEvent::V_MTE2>();
        BoxCopy<T, RUNS + AXES>(plan.source, size_, origin).Load(window, state.source);
        Order<HardEvent::MTE2_V>();
        if constexpr (sizeof(T) == 1) {
            Cast(As<half>(state.Scratch(plan.source.arrangedAt)), As<uint8_t>(window), RoundMode::CAST_NONE,
                 plan.source.arrange.packedLength);
        }
    }

    // Finds each lane's offset in the window and, for a `later` window, the lanes that it serves.
    __aicore__ inline void Locate(const State& state, const LocalTensor<int32_t>* indices, const int32_t* first,
                                  bool later) const
    {
        constexpr int32_t COMPARED_LANES = 64;
        const LocalTensor<int32_t> offsets = state.Offsets();
        const LocalTensor<int32_t> step = state.Temp(1);
        const LocalTensor<int32_t> earliest = state.Temp(2);
        const int32_t count = state.tile->count;
        if (later) {
            Duplicate(earliest, 0, count);
        }
        for (int32_t axis = 0; axis < AXES; ++axis) {
            PipeBarrier<PIPE_V>();
            Adds(step, indices[axis], -first[axis], count);
            PipeBarrier<PIPE_V>();
            if (later) {
                Min(earliest, earliest, step, count);
                PipeBarrier<PIPE_V>();
                Maxs(step, step, 0, count);
                PipeBarrier<PIPE_V>();
            }
            Mins(step, step, size_[RUNS + axis] - 1, count);
            PipeBarrier<PIPE_V>();
            Muls(step, step, state.plan->source.arrange.packed[RUNS + axis] * BASE_SCALE, count);
            PipeBarrier<PIPE_V>();
            Add(offsets, axis == 0 ? state.Base() : offsets, step, count);
        }
        if (later) {
            CompareScalar(As<uint8_t>(state.Temp(3)), earliest, 0, CMPMODE::EQ, RoundedUp(count, COMPARED_LANES));
        }
    }

    // Where the words of the result go.
    __aicore__ inline LocalTensor<Word<T>> Words(const State& state, const LocalTensor<T>& dst) const
    {
        return sizeof(T) == sizeof(Word<T>) ? As<Word<T>>(dst) : As<Word<T>>(state.Temp(4));
    }

    __aicore__ inline void FromWindow(const State& state, const LocalTensor<T>& dst, bool later) const
    {
        const LocalTensor<Word<T>> window = As<Word<T>>(state.Scratch(state.plan->source.arrangedAt));
        const LocalTensor<Word<T>> found = As<Word<T>>(state.Temp(1));
        const int32_t count = state.tile->count;
        for (uint32_t byte = 0; byte < BASE_SCALE; byte += sizeof(Word<T>)) {
            const LocalTensor<Word<T>> plane = Words(state,
                                                     dst)[byte / sizeof(Word<T>) * state.tile->space->tileLength];
            PipeBarrier<PIPE_V>();
            Gather(later ? found : plane, window, As<uint32_t>(state.Offsets()), byte, count);
            if (later) {
                PipeBarrier<PIPE_V>();
                Select(plane, As<uint8_t>(state.Temp(3)), found, plane, SELMODE::VSEL_TENSOR_TENSOR_MODE, count);
            }
        }
    }

    __aicore__ inline void FromWords([[maybe_unused]] const State& state,
                                     [[maybe_unused]] const LocalTensor<T>& dst) const
    {
        if constexpr (sizeof(T) == 1) {
            PipeBarrier<PIPE_V>();
            Cast(As<uint8_t>(dst), Words(state, dst), RoundMode::CAST_RINT, state.tile->count);
        } else if constexpr (sizeof(T) == 8) {
            Interleave(state, As<float>(dst), Words(state, dst));
        }
    }

    // Joins a plane of low words and a plane of high words: lane i comes from i / 2 of plane i % 2.
    __aicore__ inline void Interleave(const State& state, const LocalTensor<float>& dst,
                                      const LocalTensor<float>& planes) const
    {
        constexpr int32_t WORD_BYTES = sizeof(float);
        const LocalTensor<int32_t> offsets = state.Temp(0);
        const LocalTensor<int32_t> element = state.Temp(2);
        const int32_t planeBytes = state.tile->space->tileLength * WORD_BYTES;
        const int32_t count = 2 * state.tile->count;
        Order<HardEvent::V_S>();
        CreateVecIndex(offsets, 0, count);
        PipeBarrier<PIPE_V>();
        ShiftRight(element, offsets, 1, count);
        PipeBarrier<PIPE_V>();
        Muls(offsets, offsets, planeBytes, count);
        Muls(element, element, WORD_BYTES - 2 * planeBytes, count);
        PipeBarrier<PIPE_V>();
        Add(offsets, offsets, element, count);
        PipeBarrier<PIPE_V>();
        PermuteElements(dst, planes, offsets, count);
    }

    int64_t loadedOrigin_ = -1;
    int32_t size_[RUNS + AXES];  // of the window
    int32_t low_[AXES];          // the bounds of the tile's indices
    int32_t high_[AXES];
};

}  // namespace ascendgen::v1

#endif  // ASCENDGEN_V1_DEVICE_GATHER_WINDOWS_H
