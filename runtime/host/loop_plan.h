// The plan for a stage that holds a loop. The first axis of its space counts the trips, and is longer than 1.
#ifndef ASCENDGEN_V1_HOST_LOOP_PLAN_H
#define ASCENDGEN_V1_HOST_LOOP_PLAN_H

#include "stage_plan.h"

namespace ascendgen::v1::host {

// Follows Subfolder. The operand has strides along the runs that it folds, that many `times` for each trip.
template <int32_t RUNS>
void LayOutSubfold(const StageOperand<RUNS>& operand, const TileShape<RUNS>& tile, Ledger& ledger)
{
    auto& plan = operand.template As<SubfoldTiling>();
    int64_t sizes[2] = {1, 1};  // kept, and folded
    plan.runs = 0;
    for (int32_t run = 0; run < RUNS; ++run) {
        const int32_t folded = operand.stride[run] != 0 ? 1 : 0;
        plan.runs |= folded << run;
        sizes[folded] *= tile.space.box[run];
    }
    const int64_t pitch = PadTo(sizes[0], kFloatBlock);
    const int64_t lanes = pitch * sizes[1];
    plan.pitch = static_cast<int16_t>(pitch);
    plan.linedAt = ledger.Table(lanes, sizeof(float));
    plan.backAt = ledger.Table(tile.space.tileLength, sizeof(float));
    ledger.Temp(lanes * sizeof(float));
    ledger.Limit(lanes, kLongestTile);
    const double gathering = tile.resources.rates.gatherLaneCycles * static_cast<double>(lanes + tile.space.tileLength);
    ledger.perTile.vector += operand.times * (gathering + tile.resources.VectorCycles(Halvings(sizes[1]) + 2, 0));
}

template <int32_t RUNS, int32_t OPERANDS>
class LoopPlanner : public StagePlanner<RUNS, OPERANDS> {
public:
    using StagePlanner<RUNS, OPERANDS>::StagePlanner;

    void Subfold(SubfoldTiling& plan, uint64_t axes, int32_t times)
    {
        this->Add(LayOutSubfold<RUNS>, &plan, View(this->shape_).WithinRows(axes), sizeof(float)).times = times;
        this->laneBytes_ += 3 * sizeof(float);
    }

    void Repeat(TripTiling& plan, int64_t trips)
    {
        plan.trips = static_cast<int32_t>(trips);
        this->tile_.trips = Greater(trips, 1);
        this->hasRows_ = true;  // so that a tile is one stretch of the space
        this->Add(nullptr, nullptr, View(this->shape_).WithinRows(1), BLOCK_BYTES);  // which no other axis merges with
    }

private:
    void BeforeSearch() override
    {
        this->elements_ /= static_cast<double>(this->space_.extent[0]);
        this->space_.extent[0] = 1;  // a tile never leaves the first trip by itself
    }

    void LayOutRows(Ledger& ledger) override
    {
        if (this->folds_.totals > 0) {
            LayOutFold(*this->fold_, this->folds_, this->tile_, ledger);
        }
        ledger.Temp(2 * this->space_.tileLength * sizeof(uint16_t) + this->space_.tileLength / 4);  // to stop early
        ledger.possible = ledger.possible && (this->HasWholeRows() || this->space_.foldedTiles == 0);
    }

    double Share(const Timing& timing, Ledger&) override
    {
        // Rows with no elements leave nothing to do.
        this->space_.keptTiles = this->space_.foldedTiles == 0 ? 0 : this->space_.keptTiles;
        const int64_t cores = Greater(Lesser(this->resources_.cores, this->space_.keptTiles), 1);
        const double trips = static_cast<double>(this->tile_.trips);
        const double tiles = static_cast<double>(CountPieces(this->space_.keptTiles, cores));
        this->space_.cores = static_cast<int16_t>(cores);
        return timing.Cycles(cores, tiles * trips, tiles, this->WholeTiles() * trips);
    }
};

}  // namespace ascendgen::v1::host

#endif  // ASCENDGEN_V1_HOST_LOOP_PLAN_H
