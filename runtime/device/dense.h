// Tensors that have the shape of the space itself. They need no plan, since the cursor knows where a tile lies in them.
#ifndef ASCENDGEN_V1_DEVICE_DENSE_H
#define ASCENDGEN_V1_DEVICE_DENSE_H

#include "cursor.h"

namespace ascendgen::v1 {

template <typename T, int32_t RUNS, bool READS>
class DenseOperand {
public:
    __aicore__ inline void Init(GM_ADDR address, TileCursor<RUNS>* tile)
    {
        int32_t& claimed = READS ? tile->inBytes : tile->outBytes;
        global_.SetGlobalBuffer(reinterpret_cast<__gm__ Copied<T>*>(address));
        tile_ = tile;
        at_ = claimed;
        claimed += tile->space->tileLength * sizeof(T);
    }

    __aicore__ inline LocalTensor<T> Get(const LocalTensor<uint8_t>& buffer) const
    {
        return As<T>(buffer[at_]);
    }

    __aicore__ inline void CopyIn(const LocalTensor<uint8_t>& in) const
    {
        Move(As<Copied<T>>(in[at_]));
    }

    __aicore__ inline void CopyOut(const LocalTensor<uint8_t>& out) const
    {
        Move(As<Copied<T>>(out[at_]));
    }

private:
    __aicore__ inline void Move(const LocalTensor<Copied<T>>& local) const
    {
        const SpaceTiling<RUNS>& space = *tile_->space;
        const DenseBox& box = tile_->dense;
        const uint32_t bytes = box.burst * sizeof(T) / PACKING<T>;
        uint32_t globalGap = 0;
        uint32_t localGap = 0;
        if (box.bursts > 1) {
            globalGap = static_cast<uint32_t>(tile_->stride[space.burstRun - 1] * sizeof(T) / PACKING<T> - bytes);
            localGap = (space.tileLayout[space.burstRun - 1] * sizeof(T) / PACKING<T> - bytes) / BLOCK_BYTES;
        }
        for (int32_t call = 0; call < box.calls; ++call) {
            int64_t origin = box.origin;
            int32_t lane = 0;
            for (int32_t run = space.callRun - 1, rest = call; rest > 0; rest /= tile_->size[run--]) {
                origin += rest % tile_->size[run] * tile_->stride[run];
                lane += rest % tile_->size[run] * space.tileLayout[run];
            }
            const uint16_t bursts = box.bursts;
            origin /= PACKING<T>;
            lane /= PACKING<T>;
            if constexpr (READS) {
                DataCopyPad(local[lane], global_[origin], DataCopyExtParams{bursts, bytes, globalGap, localGap, 0},
                            DataCopyPadExtParams<Copied<T>>());
            } else {
                DataCopyPad(global_[origin], local[lane], DataCopyExtParams{bursts, bytes, localGap, globalGap, 0});
            }
        }
    }

    GlobalTensor<Copied<T>> global_;
    const TileCursor<RUNS>* tile_;
    int32_t at_;
};

template <typename T, int32_t RUNS>
using DenseReader = DenseOperand<T, RUNS, true>;

template <typename T, int32_t RUNS>
using DenseWriter = DenseOperand<T, RUNS, false>;

}  // namespace ascendgen::v1

#endif  // ASCENDGEN_V1_DEVICE_DENSE_H
