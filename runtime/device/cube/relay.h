// Handing a tensor from one kind of core to the other while it is still being written, from its start to its end.
//
// A flag joins only the cores of one block, so in each round the vector cores also meet among themselves. Every core
// takes part in every round, and so the first round orders all that any core did in earlier stages, too.
#ifndef ASCENDGEN_V1_DEVICE_CUBE_RELAY_H
#define ASCENDGEN_V1_DEVICE_CUBE_RELAY_H

#include "../basics.h"
#include "tiling.h"

namespace ascendgen::v1 {

enum class Toward { VECTORS, CUBES };

template <Toward READERS>
class Relay {
public:
    __aicore__ inline void Init(const RelayTiling* tiling)
    {
        rounds_ = tiling->rounds;
        step_ = tiling->step;
    }

    // For a core that writes: it has issued its last store to the elements before `offset`.
    __aicore__ inline void Written(int64_t offset)
    {
        while (round_ + 1 < rounds_ && (round_ + 1) * step_ <= offset) {
            Announce();
        }
    }

    __aicore__ inline void AllWritten()
    {
        while (round_ < rounds_) {
            Announce();
        }
    }

    // For a core that reads: returns once the elements up to `offset` are there.
    __aicore__ inline void Await(int64_t offset)
    {
        while (round_ < rounds_ && round_ * step_ <= offset) {
            Receive();
        }
    }

    __aicore__ inline void AwaitAll()
    {
        while (round_ < rounds_) {
            Receive();
        }
    }

private:
    static constexpr uint8_t ALL_VECTORS = 0;  // the modes of a flag
    static constexpr uint8_t OWN_BLOCK = 2;
    static constexpr uint16_t BLOCK_FLAG = READERS == Toward::VECTORS ? 0 : 1;
    static constexpr uint16_t VECTORS_FLAG = 2;

    __aicore__ inline void Announce()
    {
        if constexpr (READERS == Toward::VECTORS) {
            CrossCoreSetFlag<OWN_BLOCK, PIPE_FIX>(BLOCK_FLAG);
        } else {
            CrossCoreSetFlag<ALL_VECTORS, PIPE_MTE3>(VECTORS_FLAG);
            CrossCoreWaitFlag(VECTORS_FLAG);
            CrossCoreSetFlag<OWN_BLOCK, PIPE_MTE3>(BLOCK_FLAG);
        }
        ++round_;
    }

    __aicore__ inline void Receive()
    {
        CrossCoreWaitFlag(BLOCK_FLAG);
        if constexpr (READERS == Toward::VECTORS) {
            CrossCoreSetFlag<ALL_VECTORS, PIPE_MTE2>(VECTORS_FLAG);
            CrossCoreWaitFlag(VECTORS_FLAG);
        }
        ++round_;
    }

    int64_t step_ = 0;
    int32_t rounds_ = 1;  // without Init, the tensor is handed over whole
    int32_t round_ = 0;
};

using RelayToVectors = Relay<Toward::VECTORS>;
using RelayToCubes = Relay<Toward::CUBES>;

}  // namespace ascendgen::v1

#endif  // ASCENDGEN_V1_DEVICE_CUBE_RELAY_H
