// Walking an iteration space tile by tile.
#ifndef ASCENDGEN_V1_DEVICE_CURSOR_H
#define ASCENDGEN_V1_DEVICE_CURSOR_H

#include "basics.h"

namespace ascendgen::v1 {

// Where a tile lies in a dense tensor of the space's shape, and the copies that move it.
struct DenseBox {
    int64_t origin;
    int32_t burst;   // elements
    int32_t bursts;  // in each call
    int32_t calls;
};

// The tile that a core is working on. A tile at the end of a run is smaller, but keeps the layout of a whole one.
template <int32_t RUNS>
class TileCursor {
public:
    __aicore__ inline void Init(const SpaceTiling<RUNS>* tiling, TPipe* pipe)
    {
        Init(tiling);
        pipe->InitBuffer(scratch_, space->scratchBytes);
    }

    // With no scratch, only to tell where tiles lie.
    __aicore__ inline void Init(const SpaceTiling<RUNS>* tiling)
    {
        space = tiling;
        stride[RUNS - 1] = 1;
        for (int32_t run = RUNS - 1; run > 0; --run) {
            stride[run - 1] = stride[run] * space->extent[run];
        }
    }

    __aicore__ inline Share OwnTiles() const
    {
        return ShareOf(space->keptTiles, space->cores, GetBlockIdx());
    }

    __aicore__ inline Share RowTiles() const
    {
        return {0, space->foldedTiles};
    }

    __aicore__ inline int32_t MostRows() const
    {
        int32_t most = 1;
        for (int32_t run = 0; run < RUNS; ++run) {
            most += (space->box[run] - 1) * space->rowLayout[run];
        }
        return most;
    }

    // The first tile is the largest.
    __aicore__ inline void Seek(int64_t keptTile, int64_t foldedTile = 0)
    {
        const uint32_t fast = ~(space->foldedRuns | space->slowRuns);
        if (keptTile == keptTile_ + 1) {
            if (!Advance(fast)) {
                Advance(space->slowRuns);
                ++round;
            }
        } else if (keptTile != keptTile_) {
            Place(space->slowRuns, Place(fast, keptTile));
            ++round;
        }
        if (foldedTile == foldedTile_ + 1) {
            Advance(space->foldedRuns);
        } else if (foldedTile != foldedTile_) {
            Place(space->foldedRuns, foldedTile);
        }
        keptTile_ = keptTile;
        foldedTile_ = foldedTile;
        Measure();
    }

    // The offset of the tile's first element in an operand.
    template <typename Operand>
    __aicore__ inline int64_t Origin(const Operand& operand) const
    {
        int64_t origin = operand.offset;
        for (int32_t run = 0; run < RUNS; ++run) {
            origin += start[run] * operand.stride[run];
        }
        return origin;
    }

    template <typename T>
    __aicore__ inline LocalTensor<T> Scratch(int32_t at)
    {
        return As<T>(scratch_.Get<uint8_t>()[at]);
    }

    template <typename T>
    __aicore__ inline LocalTensor<T> Temp()
    {
        return Scratch<T>(space->tempAt);
    }

    const SpaceTiling<RUNS>* space;
    int64_t start[RUNS] = {};
    int32_t size[RUNS];
    int32_t count;      // lanes from the first element to the last, padding included
    int32_t rows;       // kept elements
    int32_t length;     // folded elements in each row
    int64_t round = 0;  // the same for tiles at one place along the slow runs
    int64_t stride[RUNS];  // of a dense tensor
    DenseBox dense;
    int32_t inBytes = 0;  // of the queues' buffers, as far as dense operands have claimed them
    int32_t outBytes = 0;

private:
    // The usual step needs no division. False if `runs` have come round to their start.
    __aicore__ inline bool Advance(uint32_t runs)
    {
        for (int32_t run = RUNS - 1; run >= 0; --run) {
            if (((runs >> run) & 1) != 0) {
                start[run] += space->box[run];
                if (start[run] < space->extent[run]) {
                    return true;
                }
                start[run] = 0;
            }
        }
        return false;
    }

    // Returns how often `runs` come round before that tile.
    __aicore__ inline int64_t Place(uint32_t runs, int64_t tile)
    {
        for (int32_t run = RUNS - 1; run >= 0; --run) {
            if (((runs >> run) & 1) == 0) {
                continue;
            }
            start[run] = 0;
            if (tile > 0 && space->box[run] < space->extent[run]) {
                const int64_t tiles = Pieces<int64_t>(space->extent[run], space->box[run]);
                const int64_t rounds = tile / tiles;
                start[run] = (tile - rounds * tiles) * space->box[run];
                tile = rounds;
            }
        }
        return tile;
    }

    __aicore__ inline void Measure()
    {
        count = 1;
        rows = 1;
        length = 1;
        dense = {0, 1, 1, 1};
        for (int32_t run = 0; run < RUNS; ++run) {
            size[run] = static_cast<int32_t>(Smaller<int64_t>(space->box[run], space->extent[run] - start[run]));
            count += (size[run] - 1) * space->tileLayout[run];
            (((space->foldedRuns >> run) & 1) != 0 ? length : rows) *= size[run];
            (run >= space->burstRun ? dense.burst : run >= space->callRun ? dense.bursts : dense.calls) *= size[run];
            dense.origin += start[run] * stride[run];
        }
    }

    TBuf<TPosition::VECCALC> scratch_;
    int64_t keptTile_ = 0;
    int64_t foldedTile_ = 0;
};

}  // namespace ascendgen::v1

#endif  // ASCENDGEN_V1_DEVICE_CURSOR_H
