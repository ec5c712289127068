// The plan for a stage that sorts.
#ifndef ASCENDGEN_V1_HOST_SORT_PLAN_H
#define ASCENDGEN_V1_HOST_SORT_PLAN_H

#include "../device/sort/tiling.h"
#include "stage_plan.h"

namespace ascendgen::v1::host {

template <int32_t RUNS, int32_t OPERANDS>
class SortPlanner : public StagePlanner<RUNS, OPERANDS> {
public:
    using Base = StagePlanner<RUNS, OPERANDS>;
    using Base::Base;

    // Comes before the operands. Unless the kernel `merges`, a tile has to hold whole rows.
    void Sort(SortTiling& plan, uint64_t axis, int64_t kept, int64_t keyBytes, bool hasIndices, bool merges)
    {
        this->GoAlong(axis);
        plan_ = &plan;
        keyBytes_ = keyBytes;
        runBytes_ = keyBytes + (hasIndices ? sizeof(int32_t) : 0);
        merges_ = merges;
        plan.rows = plan.inner = 1;
        plan.kept = static_cast<int32_t>(kept);
        for (int64_t each = 0; each < this->shape_.rank; ++each) {
            const uint64_t later = axis >> each;
            plan.length = later == 1 ? static_cast<int32_t>(this->shape_[each]) : plan.length;
            plan.rows *= later == 1 ? 1 : this->shape_[each];
            plan.inner *= later == 0 ? this->shape_[each] : 1;
        }
        this->empty_[0] = kept == 0;
        this->narrowest_ = keyBytes;
        this->laneBytes_ += RankerBytes(1) + keyBytes;
    }

    void WriteSorted(int64_t elementBytes)
    {
        resultBytes_ += elementBytes;
        narrowestResult_ = Lesser(narrowestResult_, elementBytes);
    }

    bool Finish()
    {
        if (!Base::Finish()) {
            return false;
        }
        if (!HasWholeRows()) {
            plan_->runsBytes = PadTo(plan_->rows * RunElements() * Greater(keyBytes_, sizeof(int32_t)), BLOCK_BYTES);
            plan_->runsAt = this->resources_.Reserve((runBytes_ > keyBytes_ ? 4 : 2) * plan_->runsBytes);
        }
        return true;
    }

    bool HasWholeRows() const
    {
        return this->space_.foldedTiles == 1 || this->space_.keptTiles == 0;
    }

private:
    static constexpr int64_t kMostRanked = 8064;  // that one Sort32 takes, in whole buffer steps
    static constexpr double kRecordCycles = 0.5;  // in each level of a sort

    int64_t RankerBytes(int64_t capacity) const
    {
        return capacity * 20 + CountPieces(capacity, 2) + (keyBytes_ == 8 ? 8 * capacity : 0);
    }

    // What the pieces of a row leave in the workspace.
    int64_t RunElements() const
    {
        const SortTiling& plan = *plan_;
        return plan.length / plan.piece * Lesser(plan.kept, plan.piece) + Lesser(plan.kept, plan.length % plan.piece);
    }

    // To sort `lanes` in rows of `pitch`, and take `taken` of them.
    double RankingCycles(int64_t lanes, int64_t pitch, int64_t keep, int64_t taken) const
    {
        constexpr int64_t kScoringCalls = 10;
        const bool isFiltered = pitch >= FILTERED_LENGTH && pitch >= FILTERED_RATIO * keep;
        const int64_t sorted = isFiltered ? 4 * keep * (lanes / pitch) : lanes;
        const int64_t levels = pitch < SORT_RUN ? 2 : 1 + CountPieces(Halvings(Lesser(pitch, 2 * keep) / SORT_RUN), 2);
        return this->resources_.VectorCycles(kScoringCalls + 2 * levels, lanes) +
            kRecordCycles * static_cast<double>(sorted * levels) +
            this->resources_.rates.gatherLaneCycles * static_cast<double>(taken);
    }

    void LayOutRows(Ledger& ledger) override
    {
        constexpr int64_t kRecordsAlignment = 256;
        SortTiling& plan = *plan_;
        SpaceTiling<RUNS>& space = this->space_;
        const int64_t rows = this->tile_.rows;
        const int64_t piece = this->tile_.length;
        const int64_t pitch = piece > RUN_STEP || !HasWholeRows() ? PadTo(piece, SORT_RUN) :
                                                                    int64_t{1} << Halvings(Greater(piece, 4));
        plan.tileRows = static_cast<int32_t>(rows);
        plan.piece = static_cast<int32_t>(piece);
        plan.pitch = static_cast<int32_t>(pitch);
        int64_t capacity = PadTo(Greater(rows * pitch, space.tileLength), kBufferStep);
        const int64_t taken = HasWholeRows() ? LayOutKept(ledger) : LayOutRuns(ledger, capacity);
        capacity = Greater(capacity, plan.outLanes);
        plan.capacity = static_cast<int32_t>(capacity);
        LineUp(ledger);
        ledger.scratchBytes = PadTo(ledger.scratchBytes, kRecordsAlignment);
        plan.rankerAt = ledger.Scratch(RankerBytes(capacity));
        plan.valuesAt = ledger.Scratch(capacity * keyBytes_);
        ledger.Limit(capacity, kMostRanked);
        ledger.perTile.vector += RankingCycles(rows * pitch, pitch, Greater(Lesser(plan.kept, piece), 1), taken);
        const Effort copies = CopyEffort(1, 1, taken * (HasWholeRows() ? resultBytes_ : runBytes_));
        ledger.perTile.store += copies.load;
        ledger.perTile.storedBytes += copies.loadedBytes;
        space.tileLength = static_cast<int32_t>(Greater(space.tileLength, plan.outLanes));  // of the work area
    }

    // Lines of results that do not follow one another start on blocks.
    void SetResultLines(int64_t length, int64_t inner)
    {
        plan_->outLength = static_cast<int32_t>(length);
        plan_->outInner = static_cast<int32_t>(inner);
        plan_->outPitch = static_cast<int32_t>(PadTo(inner, inner == plan_->inner ? 1 : BLOCK_BYTES / narrowestResult_));
    }

    // Each returns how many elements leave a tile.
    int64_t LayOutKept(Ledger& ledger)
    {
        SortTiling& plan = *plan_;
        SetResultLines(plan.kept, Greater(Lesser(plan.tileRows, plan.inner), 1));
        const int64_t lanes = int64_t{plan.tileRows} / plan.outInner * plan.kept * plan.outPitch;
        plan.outLanes = static_cast<int32_t>(PadTo(Greater(Lesser(lanes, 4 * kLongestTile), 1), kBufferStep));
        plan.pickAt = plan.inner == 1 ? -1 : ledger.Table(plan.outLanes, sizeof(int32_t));
        ledger.outBytes += plan.outLanes * resultBytes_;
        if (plan.pickAt >= 0) {
            ledger.perTile.vector += this->resources_.rates.gatherLaneCycles * static_cast<double>(lanes);
            ledger.perTile.store += plan.outInner < plan.inner ? kBurstCycles * plan.kept : 0;
        }
        return lanes;
    }

    int64_t LayOutRuns(Ledger& ledger, int64_t& capacity)
    {
        constexpr int64_t kLeastWindow = 1024;
        constexpr int64_t kResultColumns = 32;
        SortTiling& plan = *plan_;
        capacity = Greater(capacity, kLeastWindow);
        plan.window = plan.outLanes = static_cast<int32_t>(capacity);
        plan.pickAt = -1;
        const int64_t columns = Lesser(plan.inner, kResultColumns);
        SetResultLines(capacity / columns / RUN_STEP * RUN_STEP, columns);
        ledger.outBytes += capacity * Greater(resultBytes_, runBytes_);
        ledger.leastInBytes = Greater(ledger.leastInBytes, capacity * runBytes_);
        ledger.Temp(3 * TABLE_CHUNK * sizeof(int32_t));
        ledger.possible = ledger.possible && merges_;
        return plan.tileRows * Lesser(plan.kept, plan.piece);
    }

    void LineUp(Ledger& ledger)
    {
        SortTiling& plan = *plan_;
        const FoldedLayout layout(this->space_);
        const bool liesInRows = layout.turns == 0 || (layout.turns <= 2 && layout.innerIsFolded);
        plan.tilePitch = static_cast<int32_t>(layout.pitch);
        if (liesInRows && (plan.tileRows == 1 || layout.pitch == plan.pitch)) {
            plan.lineUp = LINE_UP_NONE;
        } else if (liesInRows && (layout.pitch | plan.pitch) * keyBytes_ % BLOCK_BYTES == 0) {
            plan.lineUp = LINE_UP_BLOCKS;
            ledger.perTile.vector += this->resources_.VectorCycles(1, plan.capacity);
        } else {
            plan.lineUp = LINE_UP_TABLE;
            plan.lineUpAt = ledger.Table(plan.capacity, keyBytes_);
            ledger.perTile.vector += this->resources_.rates.gatherLaneCycles * plan.capacity;
        }
    }

    double Share(const Timing& timing, Ledger&) override
    {
        if (HasWholeRows()) {
            return this->ShareTiles(timing);
        }
        const SortTiling& plan = *plan_;
        const int64_t tiles = int64_t{this->space_.keptTiles} * this->space_.foldedTiles;
        const int64_t cores = Lesser(this->resources_.cores, tiles);
        this->space_.cores = static_cast<int16_t>(cores);
        // A pass merges four runs, or sorts as many as a window holds. The last fetches the results.
        const double window = 2 * (kLoadLatency + kStoreLatency) + RankingCycles(plan.window, SORT_RUN, 1, plan.window);
        double cycles = timing.EvenCycles(cores, tiles);
        int64_t length = Lesser(plan.kept, plan.piece);
        for (int64_t runs = this->space_.foldedTiles; runs > 0;) {
            const int64_t together = Greater(plan.window / length, MERGED_RUNS);
            const int64_t windows = plan.rows * CountPieces(runs * length, plan.window);
            cycles += kExchangeCycles + window * static_cast<double>(CountPieces(windows, cores));
            length = Lesser(length * together, plan.kept);
            runs = runs == 1 ? 0 : CountPieces(runs, together);
        }
        return cycles;
    }

    SortTiling* plan_ = nullptr;
    int64_t keyBytes_ = 0;
    int64_t runBytes_ = 0;  // of an element in the workspace
    int64_t resultBytes_ = 0;
    int64_t narrowestResult_ = BLOCK_BYTES;
    bool merges_ = false;
};

}  // namespace ascendgen::v1::host

#endif  // ASCENDGEN_V1_HOST_SORT_PLAN_H
