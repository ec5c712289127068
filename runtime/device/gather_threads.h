// Gathering with SIMT threads, which read global memory element by element.
#ifndef ASCENDGEN_V1_DEVICE_GATHER_THREADS_H
#define ASCENDGEN_V1_DEVICE_GATHER_THREADS_H

#include "gather_base.h"
#include "simt_api/asc_simt.h"

namespace ascendgen::v1 {

constexpr uint32_t GATHER_THREAD_COUNT = 1024;

template <typename T>
__simt_vf__ LAUNCH_BOUND(GATHER_THREAD_COUNT) __aicore__ void GatherByThreads(__ubuf__ T* dst, __gm__ T* source,
    __ubuf__ int32_t* offsets, uint32_t count)
{
    for (uint32_t lane = threadIdx.x; lane < count; lane += blockDim.x) {
        dst[lane] = source[offsets[lane]];
    }
}

// For a source so large that the offsets need 64 bits.
template <typename T, int32_t AXES>
__simt_vf__ LAUNCH_BOUND(GATHER_THREAD_COUNT) __aicore__ void GatherByThreads64(__ubuf__ T* dst, __gm__ T* source,
    __ubuf__ int32_t* base, __ubuf__ int32_t* index0, int64_t stride0, __ubuf__ int32_t* index1, int64_t stride1,
    __ubuf__ int32_t* index2, int64_t stride2, __ubuf__ int32_t* index3, int64_t stride3, uint32_t count)
{
    for (uint32_t lane = threadIdx.x; lane < count; lane += blockDim.x) {
        int64_t offset = base[lane] + index0[lane] * stride0;
        offset += AXES > 1 ? index1[lane] * stride1 : 0;
        offset += AXES > 2 ? index2[lane] * stride2 : 0;
        offset += AXES > 3 ? index3[lane] * stride3 : 0;
        dst[lane] = source[offset];
    }
}

template <typename T, int32_t RUNS, int32_t AXES>
class ElementGather {
public:
    using State = GatherState<T, RUNS, AXES>;
    static constexpr int32_t BASE_SCALE = 1;

    // True if the offsets that it leaves can serve another tile.
    __aicore__ inline bool Run(const State& state, const LocalTensor<T>& dst, const LocalTensor<int32_t>* indices)
    {
        const int32_t count = state.tile->count;
        PipeBarrier<PIPE_V>();
        if (state.plan->mode == GATHER_THREADS_64) {
            asc_vf_call<GatherByThreads64<T, AXES>>(dim3(GATHER_THREAD_COUNT), Address(dst), Origin(state),
                                                    Address(state.Base()), Address(indices[0]), state.AxisStride(0),
                                                    Address(indices[1 % AXES]), state.AxisStride(1),
                                                    Address(indices[2 % AXES]), state.AxisStride(2),
                                                    Address(indices[3 % AXES]), state.AxisStride(3),
                                                    static_cast<uint32_t>(count));
            return false;
        }
        for (int32_t axis = 0; axis < AXES; ++axis) {
            Muls(indices[axis], indices[axis], static_cast<int32_t>(state.AxisStride(axis)), count);
            PipeBarrier<PIPE_V>();
            Add(state.Offsets(), axis == 0 ? state.Base() : state.Offsets(), indices[axis], count);
        }
        RunAgain(state, dst);
        return true;
    }

    __aicore__ inline void RunAgain(const State& state, const LocalTensor<T>& dst)
    {
        PipeBarrier<PIPE_V>();
        asc_vf_call<GatherByThreads<T>>(dim3(GATHER_THREAD_COUNT), Address(dst), Origin(state),
                                        Address(state.Offsets()), static_cast<uint32_t>(state.tile->count));
    }

private:
    template <typename Element>
    static __aicore__ inline __ubuf__ Element* Address(const LocalTensor<Element>& tensor)
    {
        return (__ubuf__ Element*)tensor.GetPhyAddr();
    }

    static __aicore__ inline __gm__ T* Origin(const State& state)
    {
        return (__gm__ T*)state.source[state.tile->Origin(state.plan->source)].GetPhyAddr();
    }
};

}  // namespace ascendgen::v1

#endif  // ASCENDGEN_V1_DEVICE_GATHER_THREADS_H
