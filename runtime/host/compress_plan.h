// The plan for a stage that selects by a mask. Its whole space is one row.
#ifndef ASCENDGEN_V1_HOST_COMPRESS_PLAN_H
#define ASCENDGEN_V1_HOST_COMPRESS_PLAN_H

#include "stage_plan.h"

namespace ascendgen::v1::host {

template <int32_t RUNS, int32_t OPERANDS>
class CompressPlanner : public StagePlanner<RUNS, OPERANDS> {
public:
    using StagePlanner<RUNS, OPERANDS>::StagePlanner;

    // Comes before the operands.
    void Compress(CompressTiling& plan, int64_t elementBytes)
    {
        this->GoAlong(~uint64_t{0});
        this->laneBytes_ += 2 * elementBytes + kTempBytes;
        bytes_ = elementBytes;
        plan.countsAt = this->resources_.Reserve(this->resources_.cores * sizeof(int64_t));
    }

private:
    static constexpr int64_t kTempBytes = 7;  // for each element: three halves, and its marks

    void LayOutRows(Ledger& ledger) override
    {
        constexpr int64_t kCalls = 6;
        const int64_t lanes = this->space_.tileLength;
        const Effort copy = CopyEffort(1, 1, lanes * bytes_);
        ledger.outBytes += lanes * bytes_;
        ledger.Temp(Greater(kTempBytes * lanes, this->resources_.cores * sizeof(int64_t)));
        ledger.Limit(lanes * CountPieces(bytes_, sizeof(float)), kLongestTile);
        ledger.perTile.vector += this->resources_.VectorCycles(kCalls, lanes);
        ledger.perTile.store += copy.load;
        ledger.perTile.storedBytes += copy.loadedBytes;
    }

    double Share(const Timing& timing, Ledger&) override
    {
        const int64_t tiles = Greater(this->space_.foldedTiles, 1);
        this->space_.cores = static_cast<int16_t>(Lesser(this->resources_.cores, tiles));
        return timing.EvenCycles(this->space_.cores, tiles) + kExchangeCycles;
    }

    int64_t bytes_ = 0;
};

}  // namespace ascendgen::v1::host

#endif  // ASCENDGEN_V1_HOST_COMPRESS_PLAN_H
