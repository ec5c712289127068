// The plan for a stage that scans.
#ifndef ASCENDGEN_V1_HOST_SCAN_PLAN_H
#define ASCENDGEN_V1_HOST_SCAN_PLAN_H

#include "stage_plan.h"

namespace ascendgen::v1::host {

// Follows Scanner. A tile is scanned that many `times`.
template <int32_t RUNS>
void LayOutScan(const StageOperand<RUNS>& operand, const TileShape<RUNS>& tile, Ledger& ledger)
{
    constexpr int64_t kLineLanes = 256;  // shorter lines take more calls, and longer ones more doubling steps
    auto& plan = operand.template As<ScanTiling>();
    const SpaceTiling<RUNS>& space = tile.space;
    const Resources& resources = tile.resources;
    const int64_t words = operand.bytes / static_cast<int64_t>(sizeof(float));
    const int64_t block = BLOCK_BYTES / operand.bytes;
    plan.linedAt = -1;
    if (words > 1 && !resources.is950) {
        ledger.perTile.vector += 4 * kScalarAccessCycles * static_cast<double>(operand.times * tile.rows * tile.length);
        return;
    }
    int64_t lineRows = 1;
    int64_t pitch = PadTo(tile.rows, block);
    for (int32_t run = RUNS - 1; run >= 0; lineRows *= space.box[run--]) {
        if (((space.foldedRuns >> run) & 1) != 0 && space.box[run] > 1) {
            pitch = space.tileLayout[run];
            break;
        }
    }
    const bool isAligned = pitch % block == 0 && (lineRows == tile.rows || lineRows == pitch);
    const double asItLies = resources.VectorCycles((tile.length + 1) * (tile.rows / lineRows), lineRows * words);

    const int64_t lines = CountPieces(tile.length, Greater(Lesser(kLineLanes / tile.rows, tile.length / 2), 1));
    const int64_t pieces = CountPieces(tile.length, lines);
    const int64_t width = PadTo(pieces * tile.rows, block);
    const int64_t steps = Halvings(pieces);
    const double permuted = resources.VectorCycles((pieces > 1 ? 2 : 1) * lines + 2 * steps + 3, width * words) +
        resources.rates.gatherLaneCycles * static_cast<double>(((lines + steps + 1) * width + space.tileLength) * words);
    if (isAligned && asItLies <= permuted) {
        plan = {-1, 0, 0, static_cast<int16_t>(pitch), static_cast<int16_t>(tile.length), 1,
                static_cast<int16_t>(lineRows)};
        ledger.perTile.vector += operand.times * asItLies;
        return;
    }
    plan.linedAt = ledger.Table(lines * width, operand.bytes);
    plan.backAt = ledger.Table(space.tileLength, operand.bytes);
    plan.stepsAt = ledger.Table(width, operand.bytes);
    plan.pitch = static_cast<int16_t>(width);
    plan.lines = static_cast<int16_t>(lines);
    plan.pieces = static_cast<int16_t>(pieces);
    ledger.Temp((lines + (pieces > 1 ? 3 : 0)) * width * operand.bytes);
    ledger.Limit(Greater(lines * width, space.tileLength) * words, kLongestTile);
    ledger.perTile.vector += operand.times * permuted;
    ledger.perCore.vector += 3 * ArrangePlanner<RUNS>::TableCycles(resources, space.tileLayout, space.tileLength);
}

template <int32_t RUNS, int32_t OPERANDS>
class ScanPlanner : public StagePlanner<RUNS, OPERANDS> {
public:
    using StagePlanner<RUNS, OPERANDS>::StagePlanner;

    // Comes before the operands. The `totals` are found only where cores share a row.
    void Along(FoldTiling& plan, uint64_t axes, Folds totals)
    {
        this->Fold(plan, axes, totals, this->work_[0]);
    }

    // `scans` of this type are done for each tile.
    void Scan(ScanTiling& plan, int64_t elementBytes, int32_t scans)
    {
        this->Add(LayOutScan<RUNS>, &plan, View(), elementBytes).times = scans;
    }

private:
    void LayOutRows(Ledger& ledger) override
    {
        if (!this->HasWholeRows() && 2 * this->space_.keptTiles <= this->resources_.cores) {
            const Effort scanning = ledger.perTile;
            LayOutFold(*this->fold_, this->folds_, this->tile_, ledger);
            ledger.perTile = scanning;
        }
    }

    double Share(const Timing& timing, Ledger& ledger) override
    {
        // A pass for totals writes nothing, and scans only for later passes.
        const double passes = 1 + 0.5 * this->folds_.exchanges;
        return this->HasWholeRows() ? this->ShareTiles(timing) : this->ShareRows(timing, ledger, passes);
    }
};

}  // namespace ascendgen::v1::host

#endif  // ASCENDGEN_V1_HOST_SCAN_PLAN_H
