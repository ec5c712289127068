// How the rows of a tile are reduced, and what that costs.
#ifndef ASCENDGEN_V1_HOST_FOLD_PLAN_H
#define ASCENDGEN_V1_HOST_FOLD_PLAN_H

#include "arrange_plan.h"

namespace ascendgen::v1::host {

struct Folds {
    int32_t totals;        // that each row has
    int32_t exchanges;     // of totals between cores that share a row; 0 if a tile has to hold whole rows
    int32_t elementBytes;  // of the widest total
    bool floats;
};

inline int64_t Halvings(int64_t length)
{
    return length > 1 ? 64 - __builtin_clzll(length - 1) : 0;
}

template <int32_t RUNS>
void LayOutFold(FoldTiling<RUNS>& plan, const Folds& folds, const TileShape<RUNS>& tile, Ledger& ledger)
{
    constexpr int64_t kFloatBlock = BLOCK_BYTES / sizeof(float);
    constexpr int64_t kLongestUnalignedLine = 31;
    const SpaceTiling<RUNS>& space = tile.space;
    const Resources& resources = tile.resources;
    int32_t changes = 0;
    bool innerIsFolded = false;
    int64_t pitch = 0;
    for (int32_t run = RUNS - 1, kind = -1; run >= 0; --run) {
        const int32_t folded = (space.foldedRuns >> run) & 1;
        if (space.box[run] > 1 && folded != kind) {
            pitch = ++changes == 2 ? space.tileLayout[run] : pitch;
            innerIsFolded = changes == 1 ? folded != 0 : innerIsFolded;
            kind = folded;
        }
    }
    const bool aligned = pitch % kFloatBlock == 0;
    double cycles = resources.VectorCycles(1, space.tileLength);
    int64_t calls = Halvings(tile.length);
    if (changes <= 2 && innerIsFolded && aligned && folds.floats) {
        const int64_t columns = CountPieces(tile.length, kRepeatLanes);
        plan.mode = FOLD_ROWS;
        plan.pitch = static_cast<int32_t>(changes == 2 ? pitch : PadTo(tile.length, kFloatBlock));
        calls = Lesser(columns - 1, tile.rows * Halvings(columns));
        cycles += resources.rates.rowReduceCycles * static_cast<double>(tile.rows);
    } else if (changes <= 1 || (changes == 2 && !innerIsFolded && (aligned || pitch <= kLongestUnalignedLine))) {
        plan.mode = FOLD_COLUMNS;
        plan.pitch = static_cast<int32_t>(changes == 2 ? pitch : tile.rows);
    } else {
        int64_t lanes = tile.rows <= kLongestUnalignedLine ? tile.rows : PadTo(tile.rows, kFloatBlock);
        plan.mode = FOLD_PERMUTED;
        plan.pitch = static_cast<int32_t>(lanes);
        for (int32_t run = RUNS - 1; run >= 0; --run) {
            const bool folded = ((space.foldedRuns >> run) & 1) != 0 && space.box[run] > 1;
            plan.permuted[run] = folded ? static_cast<int32_t>(lanes) : space.rowLayout[run];
            lanes *= folded ? space.box[run] : 1;
        }
        plan.permutedLength = static_cast<int32_t>(lanes);
        plan.tableAt = ledger.Table(lanes, folds.elementBytes);
        ledger.Temp(lanes * folds.elementBytes);
        ledger.Limit(lanes * folds.elementBytes, kLongestTile * sizeof(float));
        ledger.perCore.vector += ArrangePlanner<RUNS>::TableCycles(resources, plan.permuted, lanes);
        cycles += resources.rates.gatherLaneCycles * static_cast<double>(lanes);
    }
    plan.shiftAt = ledger.Scratch(2 * SHIFT_LENGTH * sizeof(int32_t));
    ledger.Temp(2 * SHIFT_LENGTH);
    ledger.perTile.vector += folds.totals * (cycles + resources.VectorCycles(calls, 0));
}

}  // namespace ascendgen::v1::host

#endif  // ASCENDGEN_V1_HOST_FOLD_PLAN_H
