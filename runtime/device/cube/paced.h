// The tiles of a vector stage that runs beside a product. The cores take them in turn, and so all move through the
// tensor together.
#ifndef ASCENDGEN_V1_DEVICE_CUBE_PACED_H
#define ASCENDGEN_V1_DEVICE_CUBE_PACED_H

#include "../cursor.h"
#include "relay.h"

namespace ascendgen::v1 {

template <Toward READERS, int32_t RUNS>
class PacedTiles {
public:
    __aicore__ inline void Init(const RelayTiling* plan, TileCursor<RUNS>* tile)
    {
        relay_.Init(plan);
        plan_ = plan;
        tile_ = tile;
    }

    __aicore__ inline Share OwnTiles()
    {
        const SpaceTiling<RUNS>& space = *tile_->space;
        if constexpr (READS) {
            relay_.Await(Needed(0));
        }
        const int64_t left = GetBlockIdx() < space.cores ? space.keptTiles - GetBlockIdx() : 0;
        return {0, left > 0 ? Pieces<int64_t>(left, space.cores) : 0};
    }

    __aicore__ inline void Seek(int64_t turn)
    {
        tile_->Seek(turn * tile_->space->cores + GetBlockIdx());
        if constexpr (READS) {
            relay_.Await(Needed(Offset(1)));
        } else if (tile_->space->slowRuns == 0) {
            relay_.Written(Offset(0));
        }
    }

    __aicore__ inline void Finish()
    {
        if constexpr (READS) {
            relay_.AwaitAll();
        } else {
            relay_.AllWritten();
        }
    }

private:
    static constexpr bool READS = READERS == Toward::VECTORS;

    // In the space, of the tile's first corner or its last.
    __aicore__ inline int64_t Offset(int32_t corner) const
    {
        int64_t offset = 0;
        for (int32_t run = 0; run < RUNS; ++run) {
            offset = offset * tile_->space->extent[run] + tile_->start[run] + corner * (tile_->size[run] - 1);
        }
        return offset;
    }

    __aicore__ inline int64_t Needed(int64_t offset) const
    {
        const int64_t needed = (offset / plan_->spaceRow + 1) * plan_->tensorRow;
        return needed > 0 ? needed - 1 : 0;
    }

    Relay<READERS> relay_;
    const RelayTiling* plan_;
    TileCursor<RUNS>* tile_;
};

template <int32_t RUNS>
using TilesAfterProduct = PacedTiles<Toward::VECTORS, RUNS>;

template <int32_t RUNS>
using TilesBeforeProduct = PacedTiles<Toward::CUBES, RUNS>;

}  // namespace ascendgen::v1

#endif  // ASCENDGEN_V1_DEVICE_CUBE_PACED_H
