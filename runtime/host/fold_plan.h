// How the rows of a tile are reduced and their values spread, and what that costs.
#ifndef ASCENDGEN_V1_HOST_FOLD_PLAN_H
#define ASCENDGEN_V1_HOST_FOLD_PLAN_H

#include "operand_plan.h"

namespace ascendgen::v1::host {

constexpr int64_t kFloatBlock = BLOCK_BYTES / sizeof(float);

struct Folds {
    int32_t totals;        // that each row has
    int32_t exchanges;     // of totals between cores that share a row; 0 if a tile has to hold whole rows
    int32_t elementBytes;  // of the widest total
    bool floats;           // and no product, so that instructions reduce along a row
};

inline int64_t Halvings(int64_t length)
{
    return length > 1 ? 64 - __builtin_clzll(length - 1) : 0;
}

// A tile as a fold sees it: how often kept and folded runs take turns, and the pitch of a matrix if they make one.
struct FoldedLayout {
    template <int32_t RUNS>
    explicit FoldedLayout(const SpaceTiling<RUNS>& space)
    {
        for (int32_t run = RUNS - 1, kind = -1; run >= 0; --run) {
            const int32_t folded = (space.foldedRuns >> run) & 1;
            if (space.box[run] > 1 && folded != kind) {
                pitch = ++turns == 2 ? space.tileLayout[run] : pitch;
                innerIsFolded = turns == 1 ? folded != 0 : innerIsFolded;
                kind = folded;
            }
        }
    }

    int32_t turns = 0;
    bool innerIsFolded = false;
    int64_t pitch = 0;
};

// The time of a tile whose rows are walked in registers, or 0 if its layout rules that out or memory does better.
template <int32_t RUNS>
double RegisterCycles(const Work& work, const Folds& folds, const TileShape<RUNS>& tile, int64_t narrowestBytes)
{
    const Resources& resources = tile.resources;
    if (!resources.is950 || work.stepCycles == 0) {
        return 0;
    }
    const FoldedLayout layout(tile.space);
    if (layout.turns > 2 || !layout.innerIsFolded || layout.pitch * narrowestBytes % BLOCK_BYTES != 0) {
        return 0;
    }
    const int64_t eachRow = work.rowCycles + work.stepCycles * CountPieces(tile.length, kRepeatLanes);
    const double cycles = resources.VectorCycles(1, 0) + static_cast<double>(tile.rows * eachRow);
    const double inMemory = resources.VectorCycles(work.tileCalls + 2 * folds.totals, tile.space.tileLength) +
        resources.VectorCycles(work.rowCalls, tile.rows);
    return tile.length >= kRepeatLanes || cycles < inMemory ? cycles : 0;
}

// Follows Reducer::ReduceRows.
inline double ReduceRowsCycles(const Resources& resources, int64_t rows, int64_t length, int64_t pitch, Ledger& ledger)
{
    const bool areFew = rows <= FEW_ROWS;
    int64_t calls = 1;
    int64_t repeats = 0;
    while (length > (areFew ? kRepeatLanes : kFloatBlock) || (!areFew && pitch > kFloatBlock)) {
        const int64_t columns = CountPieces(length, kRepeatLanes);
        calls += pitch == length && length % kRepeatLanes == 0 ? 1 : Lesser(columns, rows + 1);
        repeats += rows * columns;
        length = CountPieces(length, kFloatBlock);
        pitch = columns * kFloatBlock;
    }
    ledger.Temp((repeats + kFloatBlock) * BLOCK_BYTES);
    const double last = static_cast<double>(rows) * (areFew ? resources.rates.rowReduceCycles : 1.0 / kFloatBlock);
    return resources.VectorCycles(calls, 0) + static_cast<double>(repeats) + last;
}

template <int32_t RUNS>
void LayOutFold(FoldTiling& plan, const Folds& folds, const TileShape<RUNS>& tile, Ledger& ledger)
{
    constexpr int64_t kLongestUnalignedLine = 31;
    const SpaceTiling<RUNS>& space = tile.space;
    const Resources& resources = tile.resources;
    const auto [turns, innerIsFolded, pitch] = FoldedLayout(space);
    const bool aligned = pitch % kFloatBlock == 0;
    double cycles = 0;
    if (tile.inRegisters) {
        plan.mode = FOLD_REGISTERS;
        plan.pitch = static_cast<int16_t>(pitch);
    } else if (turns <= 2 && innerIsFolded && aligned && folds.floats) {
        plan.mode = FOLD_ROWS;
        plan.pitch = static_cast<int16_t>(turns == 2 ? pitch : PadTo(tile.length, kFloatBlock));
        cycles = ReduceRowsCycles(resources, tile.rows, tile.length, plan.pitch, ledger);
    } else if (turns <= 1 || (turns == 2 && !innerIsFolded && (aligned || pitch <= kLongestUnalignedLine))) {
        plan.mode = FOLD_COLUMNS;
        plan.pitch = static_cast<int16_t>(turns == 2 ? pitch : tile.rows);
        const int64_t half = PadTo(CountPieces(tile.length, 2), plan.pitch % kFloatBlock == 0 ? 1 : kFloatBlock);
        ledger.Temp(tile.length > 2 ? Lesser(half, tile.length) * plan.pitch * folds.elementBytes : 0);
    } else {
        plan.mode = FOLD_PERMUTED;
        plan.pitch = static_cast<int16_t>(PadTo(tile.rows, tile.rows <= kLongestUnalignedLine ? 1 : kFloatBlock));
        const int64_t lanes = plan.pitch * tile.length;
        plan.tableAt = ledger.Table(lanes, folds.elementBytes);
        ledger.Temp(lanes * folds.elementBytes);
        ledger.Limit(lanes * folds.elementBytes, kLongestTile * sizeof(float));
        ledger.perCore.vector += ArrangePlanner<RUNS>::TableCycles(resources, space.rowLayout, lanes);
        cycles = resources.rates.gatherLaneCycles * static_cast<double>(lanes);
    }
    if (plan.mode == FOLD_COLUMNS || plan.mode == FOLD_PERMUTED) {
        cycles += resources.VectorCycles(1, space.tileLength) + resources.VectorCycles(Halvings(tile.length), 0);
    }
    plan.elementBytes = static_cast<uint8_t>(folds.elementBytes);
    plan.shiftAt = ledger.Scratch(2 * SHIFT_LENGTH * sizeof(int32_t));
    ledger.Temp(2 * SHIFT_LENGTH);
    ledger.perTile.vector += folds.totals * cycles;
}

// A value is spread that many `times` for each tile. Reading it in place costs about as much.
template <int32_t RUNS>
void LayOutSpread(const StageOperand<RUNS>& operand, const TileShape<RUNS>& tile, Ledger& ledger)
{
    if (tile.inRegisters) {
        operand.template As<SpreadTiling>() = {};
        return;
    }
    const SpaceTiling<RUNS>& space = tile.space;
    const FoldedLayout layout(space);
    ArrangeTiling<RUNS> arranged = {};
    for (int32_t run = 0; run < RUNS; ++run) {
        arranged.packed[run] = space.rowLayout[run];
    }
    arranged.packedLength = static_cast<int32_t>(tile.rows);
    ArrangePlanner<RUNS> arrange(arranged, tile.resources, space.tileLayout, space.tileLength, operand.bytes);
    if (!arrange.InPlace()) {
        arrange.Elsewhere(ledger);
    }
    const int64_t linePitch = layout.turns == 2 && !layout.innerIsFolded ? layout.pitch : 0;
    const bool isColumn = arranged.mode == ARRANGE_COLUMN;
    const int16_t pitch = isColumn ? arranged.pitch : static_cast<int16_t>(linePitch);
    operand.template As<SpreadTiling>() = {arranged.tableAt, pitch, arranged.mode};
    double cycles = arrange.Cycles();
    if (!isColumn && (arranged.mode != ARRANGE_REPEAT || linePitch < kRepeatLanes)) {
        ledger.Temp((PadTo(tile.rows, kFloatBlock) + space.tileLength) * operand.bytes);
        if (arranged.mode == ARRANGE_TABLE && linePitch > 0 && tile.length > kFloatBlock) {
            cycles = cycles * kFloatBlock / static_cast<double>(tile.length) +
                tile.resources.VectorCycles(Halvings(tile.length / kFloatBlock), 0);
        }
        cycles += tile.resources.VectorCycles(1, space.tileLength);
    }
    ledger.perTile.vector += cycles * operand.times;
}

}  // namespace ascendgen::v1::host

#endif  // ASCENDGEN_V1_HOST_FOLD_PLAN_H
