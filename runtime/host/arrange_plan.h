// How packed values reach a layout of the tile, and what that costs.
#ifndef ASCENDGEN_V1_HOST_ARRANGE_PLAN_H
#define ASCENDGEN_V1_HOST_ARRANGE_PLAN_H

#include "ledger.h"

namespace ascendgen::v1::host {

template <int32_t RUNS>
class ArrangePlanner {
public:
    // The layout has `lanes` lanes.
    ArrangePlanner(ArrangeTiling<RUNS>& plan, const Resources& resources, const int32_t* layout, int64_t lanes,
                   int64_t elementBytes)
        : plan_(plan), resources_(resources), layout_(layout), lanes_(lanes), bytes_(elementBytes)
    {
    }

    // Whether the values are where they belong, but for broadcasts of whole blocks.
    bool InPlace()
    {
        plan_.mode = ARRANGE_NONE;
        for (int32_t run = 0; run < RUNS; ++run) {
            if (plan_.packed[run] != layout_[run]) {
                if (plan_.packed[run] != 0 || layout_[run] * bytes_ % BLOCK_BYTES != 0) {
                    return false;
                }
                plan_.mode = ARRANGE_REPEAT;
            }
        }
        return true;
    }

    void Elsewhere(Ledger& ledger)
    {
        if (FillsRows()) {
            plan_.mode = ARRANGE_COLUMN;
            ledger.Temp(PadTo(plan_.packedLength, 8) * BLOCK_BYTES);
        } else {
            ByTable(ledger, lanes_);
        }
    }

    // The table has `lanes` entries.
    void ByTable(Ledger& ledger, int64_t lanes)
    {
        plan_.mode = ARRANGE_TABLE;
        plan_.tableAt = ledger.Table(lanes, bytes_);
        ledger.perCore.vector += TableCycles(resources_, layout_, lanes);
        ledger.Limit(Greater(lanes, plan_.packedLength) * CountPieces(bytes_, sizeof(float)), kLongestTile);
        if (bytes_ == 1) {
            ledger.Temp(2 * (PadTo(plan_.packedLength, BLOCK_BYTES) + PadTo(lanes_, BLOCK_BYTES)));
        }
    }

    static double TableCycles(const Resources& resources, const int32_t* layout, int64_t lanes)
    {
        constexpr int64_t kCallsPerRun = 9;
        constexpr int64_t kDoublings = 8;
        constexpr int64_t kTableBlock = BLOCK_BYTES / sizeof(int32_t);
        int64_t seed = 1;  // the lanes that are worked out one by one
        int64_t seededRuns = 0;
        for (int32_t run = 0; run < RUNS; ++run) {
            if (layout[run] % kTableBlock != 0) {
                seed = Greater(seed, Lesser(layout[run] * kTableBlock, lanes));
                ++seededRuns;
            }
        }
        const int64_t calls = kCallsPerRun * seededRuns * CountPieces(seed, TABLE_CHUNK);
        return resources.VectorCycles(calls, Lesser(seed, TABLE_CHUNK)) +
            resources.VectorCycles(kDoublings, 2 * lanes / kDoublings);
    }

    // Of the vector pipe, each time.
    double Cycles() const
    {
        constexpr int64_t kDoublings = 4;
        const int64_t words = lanes_ * bytes_ / static_cast<int64_t>(sizeof(float));
        if (plan_.mode == ARRANGE_TABLE) {
            const double casts = bytes_ == 1 ? resources_.VectorCycles(2, lanes_ / 2) : 0;
            return casts + resources_.rates.vectorCallCycles +
                resources_.rates.gatherLaneCycles * static_cast<double>(Greater(lanes_, words));
        }
        if (plan_.mode == ARRANGE_COLUMN) {
            const int64_t columns = plan_.pitch * bytes_ > BLOCK_BYTES ?
                CountPieces(plan_.pitch * bytes_, kRepeatLanes * sizeof(float)) : 0;
            const int64_t repeats = plan_.packedLength * columns + plan_.packedLength / 8;
            return resources_.VectorCycles(1 + Lesser(columns, plan_.packedLength), 0) +
                resources_.rates.repeatCycles * static_cast<double>(repeats);
        }
        return plan_.mode == ARRANGE_NONE ? 0 : resources_.VectorCycles(kDoublings, words / kDoublings);
    }

private:
    // Whether the values are a dense column, with rows of whole blocks to fill.
    bool FillsRows()
    {
        int64_t pitch = 0;
        for (int32_t run = RUNS - 1; run >= 0; --run) {
            pitch = pitch == 0 && plan_.packed[run] != 0 ? layout_[run] : pitch;
            if (pitch != 0 && plan_.packed[run] * pitch != layout_[run]) {
                return false;
            }
        }
        pitch = pitch == 0 ? lanes_ : pitch;
        plan_.pitch = static_cast<int16_t>(Lesser(pitch, kLongestTile));
        return (bytes_ == 2 || bytes_ == 4) && pitch * bytes_ % BLOCK_BYTES == 0;
    }

    ArrangeTiling<RUNS>& plan_;
    const Resources& resources_;
    const int32_t* layout_;
    int64_t lanes_;
    int64_t bytes_;
};

}  // namespace ascendgen::v1::host

#endif  // ASCENDGEN_V1_HOST_ARRANGE_PLAN_H
