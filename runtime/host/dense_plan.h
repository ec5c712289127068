// The copies of tensors that have the shape of the space itself. One plan serves them all.
#ifndef ASCENDGEN_V1_HOST_DENSE_PLAN_H
#define ASCENDGEN_V1_HOST_DENSE_PLAN_H

#include "copy_plan.h"

namespace ascendgen::v1::host {

template <int32_t RUNS, int32_t MOST>
class DenseOperands {
public:
    // Where a row takes several tiles, it is read that many `times`. One that is written has none.
    void Add(int64_t elementBytes, int32_t times)
    {
        operands_[count_++] = {elementBytes, times};
        narrowest_ = Lesser(narrowest_, elementBytes);
    }

    void KeepPairs()
    {
        blockBytes_ = 2 * BLOCK_BYTES;
    }

    // They come first in the queues' buffers.
    void LayOut(const TileShape<RUNS>& tile, Ledger& ledger) const
    {
        constexpr int64_t kWidestStride = 0xFFFFFFFF / sizeof(int64_t);
        SpaceTiling<RUNS>& space = tile.space;
        if (count_ == 0) {
            return;
        }
        int64_t burst = 1;
        int64_t bursts = 1;
        int64_t calls = 1;
        int64_t stride = 1;
        int64_t nextStride = 1;  // those that would continue the burst, or the call
        int64_t nextLane = 1;
        space.burstRun = space.callRun = 0;
        for (int32_t run = RUNS - 1; run >= 0; stride *= space.extent[run--]) {
            const int64_t box = space.box[run];
            if (box == 1) {
                continue;
            }
            const bool continues = stride == nextStride && space.tileLayout[run] == nextLane;
            if (space.burstRun == 0 && !continues) {
                space.burstRun = static_cast<uint8_t>(run + 1);
                space.callRun = stride > kWidestStride ? space.burstRun : 0;
            } else if (space.burstRun != 0 && space.callRun == 0 && (!continues || bursts * box > kMostBursts)) {
                space.callRun = static_cast<uint8_t>(run + 1);
            }
            (space.burstRun == 0 ? burst : space.callRun == 0 ? bursts : calls) *= box;
            ledger.possible = ledger.possible &&
                (space.burstRun == 0 || space.tileLayout[run] * narrowest_ % blockBytes_ == 0);
            nextStride = stride * box;
            nextLane = space.tileLayout[run] * box;
        }
        ledger.Limit(bursts, kMostBursts);
        for (int32_t each = 0; each < count_; ++each) {
            const auto [bytes, times] = operands_[each];
            const Effort copies = CopyEffort(calls, bursts, burst * bytes);
            (times > 0 ? ledger.inBytes : ledger.outBytes) += space.tileLength * bytes;
            if (times > 0) {
                ledger.perTile.Add(copies, space.foldedTiles > 1 ? times : 1);
            } else {
                ledger.perTile.store += copies.load;
                ledger.perTile.storedBytes += copies.loadedBytes;
            }
        }
    }

private:
    struct Operand {
        int64_t bytes;
        int32_t times;
    };

    Operand operands_[MOST];
    int32_t count_ = 0;
    int64_t narrowest_ = BLOCK_BYTES;
    int64_t blockBytes_ = BLOCK_BYTES;  // as a packed tensor is counted, with a byte for each element
};

}  // namespace ascendgen::v1::host

#endif  // ASCENDGEN_V1_HOST_DENSE_PLAN_H
