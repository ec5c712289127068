// The operands of a stage. Each kind has a function that lays it out for a candidate tile.
#ifndef ASCENDGEN_V1_HOST_OPERAND_PLAN_H
#define ASCENDGEN_V1_HOST_OPERAND_PLAN_H

#include "arrange_plan.h"
#include "copy_plan.h"

namespace ascendgen::v1::host {

template <int32_t RUNS>
struct StageOperand {
    template <typename Plan>
    Plan& As() const
    {
        return *static_cast<Plan*>(plan);
    }

    void (*layOut)(const StageOperand&, const TileShape<RUNS>&, Ledger&) = nullptr;
    void* plan = nullptr;
    int64_t offset = 0;
    int64_t stride[RUNS] = {};
    int64_t bytes = 0;
    int32_t times = 1;  // that it is read where a row takes several tiles, or spread
    bool perRow = false;
    bool once = false;                     // where a tile holds whole rows, the kernel reads it before the first
    bool ordered = false;                  // indices that are computed from positions alone
    bool isQueued = false;                 // a gather that can read its indices from global memory
    bool isUpdated = false;                // so a copy may take in no gaps but those that its followers fill
    const void* tensor = nullptr;          // the same for slices of one tensor
    const StageOperand* leader = nullptr;  // whose copies can take in this operand too
    int64_t followed = 0;                  // how far behind this operand its last follower starts
};

template <int32_t RUNS, int32_t DIMS>
void SetStrides(OperandTiling<DIMS>& plan, const StageOperand<RUNS>& operand)
{
    plan.offset = operand.offset;
    for (int32_t run = 0; run < RUNS; ++run) {
        plan.stride[run] = operand.stride[run];
    }
}

template <int32_t RUNS>
void LayOutRead(const StageOperand<RUNS>& operand, const TileShape<RUNS>& tile, Ledger& ledger)
{
    auto& plan = operand.template As<OperandTiling<RUNS>>();
    const SpaceTiling<RUNS>& space = tile.space;
    const int32_t* layout = operand.perRow ? space.rowLayout : space.tileLayout;
    const int64_t lanes = operand.perRow ? space.rowLength : space.tileLength;
    const bool hasWholeRows = space.foldedTiles == 1;
    const bool once = operand.once && hasWholeRows;
    const bool moves = tile.Moves(operand.stride);
    SetStrides(plan, operand);
    CopyPlanner<RUNS> copy(plan, tile.box, operand.bytes);
    ArrangePlanner<RUNS> arrange(plan.arrange, tile.resources, layout, lanes, operand.bytes);
    const auto* leader = operand.leader == nullptr ? nullptr : &operand.leader->template As<OperandTiling<RUNS>>();
    int64_t packedBytes = lanes * operand.bytes;
    Effort effort;
    plan.arrange.first = 0;
    if (leader != nullptr && leader->extra > 0 && leader->copies == COPY_EACH_TILE && hasWholeRows) {
        plan.arrange = leader->arrange;
        plan.arrange.first = static_cast<uint8_t>(plan.offset - leader->offset);
        plan.copies = COPY_BY_OTHER;
        plan.packedAt = leader->packedAt;
        plan.arrangedAt = ledger.Scratch(packedBytes);
        arrange.ByTable(ledger, lanes);
    } else {
        if (!copy.Direct(layout) || !arrange.InPlace()) {
            const int64_t widestGap = operand.isUpdated ? operand.followed : BLOCK_BYTES / operand.bytes;
            copy.Compact(widestGap, true, operand.followed);
            arrange.Elsewhere(ledger);
            plan.arrangedAt = ledger.Scratch(packedBytes);
            packedBytes = copy.PackedBytes();
        }
        plan.copies = moves || once ? COPY_EACH_TILE : COPY_RESIDENT;
        plan.packedAt = once ? 0 : moves ? Ledger::Reserve(ledger.inBytes, packedBytes) : ledger.Scratch(packedBytes);
        ledger.leastInBytes = Greater(ledger.leastInBytes, once ? PadTo(packedBytes, BLOCK_BYTES) : 0);
        effort = copy.GroupBursts(ledger);
    }
    if (plan.arrange.mode == ARRANGE_TABLE && plan.copies != COPY_RESIDENT) {
        constexpr int64_t kLeastSourceBytes = 256;  // see PermuteElements
        const int64_t words = lanes * CountPieces(operand.bytes, sizeof(float));
        ledger.leastInBytes = Greater(ledger.leastInBytes, plan.packedAt + kLeastSourceBytes + words / 2);
    }
    effort.vector = arrange.Cycles();
    (!moves ? ledger.perCore : operand.perRow ? ledger.perRowOfTiles : ledger.perTile).Add(effort,
        moves && !hasWholeRows ? operand.times : 1);
}

// Only a STRIDED writer can space its values out.
template <int32_t RUNS, bool STRIDED>
void LayOutWrite(const StageOperand<RUNS>& operand, const TileShape<RUNS>& tile, Ledger& ledger)
{
    auto& plan = operand.template As<OperandTiling<RUNS>>();
    const int32_t* layout = operand.perRow ? tile.space.rowLayout : tile.space.tileLayout;
    const int64_t lanes = operand.perRow ? tile.space.rowLength : tile.space.tileLength;
    int64_t packedBytes = lanes * operand.bytes;
    Effort& effort = operand.perRow ? ledger.perRowOfTiles : ledger.perTile;
    SetStrides(plan, operand);
    CopyPlanner<RUNS> copy(plan, tile.box, operand.bytes);
    plan.arrange.mode = ARRANGE_NONE;
    if (!copy.Direct(layout)) {
        ArrangePlanner<RUNS> arrange(plan.arrange, tile.resources, layout, lanes, operand.bytes);
        ledger.possible = ledger.possible && STRIDED;
        copy.Compact();
        arrange.ByTable(ledger, plan.arrange.packedLength);
        plan.arrangedAt = ledger.Scratch(packedBytes);
        packedBytes = copy.PackedBytes();
        effort.vector += arrange.Cycles() *
            Maximum(static_cast<double>(plan.arrange.packedLength) / static_cast<double>(lanes), 1.0);
    }
    plan.packedAt = Ledger::Reserve(ledger.outBytes, packedBytes);
    const Effort copies = copy.GroupBursts(ledger);
    effort.store += copies.load;
    effort.storedBytes += copies.loadedBytes;
}

// The operand is the first of that many `times` columns.
template <int32_t RUNS>
void LayOutColumns(const StageOperand<RUNS>& operand, const TileShape<RUNS>& tile, Ledger& ledger)
{
    auto& plan = operand.template As<OperandTiling<RUNS + 1>>();
    Footprint<RUNS + 1> box;
    for (int32_t dim = 0; dim <= RUNS; ++dim) {
        box.size[dim] = dim < RUNS ? tile.box.size[dim] : operand.times;
        box.even[dim] = dim == RUNS || tile.box.even[dim];
    }
    SetStrides(plan, operand);
    CopyPlanner<RUNS + 1> copy(plan, box, operand.bytes);
    copy.Compact();
    const int64_t lanes = Greater(plan.arrange.packedLength, operand.times * tile.space.tileLength);
    const int64_t words = lanes * CountPieces(operand.bytes, sizeof(float));
    plan.arrangedAt = ledger.Scratch(operand.times * tile.space.tileLength * operand.bytes);
    plan.arrange.tableAt = ledger.Table(lanes, operand.bytes);
    plan.packedAt = Ledger::Reserve(ledger.outBytes, copy.PackedBytes());
    ledger.Limit(words, kLongestTile);
    const Effort copies = copy.GroupBursts(ledger);
    ledger.perCore.vector += ArrangePlanner<RUNS + 1>::TableCycles(tile.resources, plan.arrange.packed, lanes);
    ledger.perTile.vector += tile.resources.rates.gatherLaneCycles * static_cast<double>(words);
    ledger.perTile.store += copies.load;
    ledger.perTile.storedBytes += copies.loadedBytes;
}

template <int32_t RUNS>
void LayOutPositions(const StageOperand<RUNS>& operand, const TileShape<RUNS>& tile, Ledger& ledger)
{
    auto& plan = operand.template As<PositionTiling<RUNS>>();
    plan.offset = static_cast<int32_t>(operand.offset);
    for (int32_t run = 0; run < RUNS; ++run) {
        plan.stride[run] = static_cast<int32_t>(operand.stride[run]);
    }
    plan.tableAt = ledger.Table(tile.space.tileLength, sizeof(int32_t));
    ledger.perCore.vector += ArrangePlanner<RUNS>::TableCycles(tile.resources, tile.space.tileLayout,
                                                               tile.space.tileLength);
}

}  // namespace ascendgen::v1::host

#endif  // ASCENDGEN_V1_HOST_OPERAND_PLAN_H
