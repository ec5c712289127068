// The plan for a stage that writes by index. Its rows are the updates that may name one element.
#ifndef ASCENDGEN_V1_HOST_SCATTER_PLAN_H
#define ASCENDGEN_V1_HOST_SCATTER_PLAN_H

#include "pick_plan.h"
#include "stage_plan.h"

namespace ascendgen::v1::host {

template <int32_t RUNS, int32_t OPERANDS>
class ScatterPlanner : public StagePlanner<RUNS, OPERANDS> {
public:
    using Base = StagePlanner<RUNS, OPERANDS>;
    using Base::Base;

    // Comes first, and Index next. With `hasVectors`, one instruction can combine many values.
    void Target(WindowTiling<RUNS>& plan, const View& view, int64_t elementBytes, int64_t totalBytes, bool combines,
                bool hasVectors)
    {
        uint64_t colliding = 0;
        for (int64_t axis = 0; axis < view.rank; ++axis) {
            colliding |= uint64_t{view.stride[axis] == 0} << axis;
        }
        this->GoAlong(colliding);
        this->Add(nullptr, nullptr, view, sizeof(int32_t));
        this->laneBytes_ += kTempBytes + sizeof(int32_t);
        this->empty_[0] = view.indexedExtent[0] == 0 || Contains(this->shape_, 0);
        plan_ = &plan;
        plan.keys = static_cast<int32_t>(view.indexedExtent[0]);
        plan.target.stride[RUNS] = view.indexedStride[0];
        write_ = {plan.keys, view.indexedStride[0], elementBytes, totalBytes, combines};
        hasVectors_ = hasVectors;
    }

    // ReadPicked follows, for each tensor that the values are computed from.
    void Pick(PickTiling<RUNS>& plan, PickedTiling<RUNS>& target, int64_t indexBytes, Work work)
    {
        pick_ = &plan;
        this->operands_[kTarget].plan = &target;
        write_.indexBytes = indexBytes;
        write_.work = work;
        firstPicked_ = this->count_;
    }

    void ReadPicked(PickedTiling<RUNS>& plan, const View& view, int64_t elementBytes)
    {
        this->Add(nullptr, &plan, view, elementBytes);
    }

    bool Finish()
    {
        const bool hasWindows = this->Search();
        const double windows = hasWindows ? cycles_ : kImpossible;
        PickPlanner<RUNS> pick(*pick_, this->resources_, write_, this->operands_[kTarget], this->operands_[kIndex]);
        const Operands<RUNS> values{this->operands_ + firstPicked_, this->operands_ + this->count_};
        picksRows_ = !this->empty_[0] && this->isMerged_ && pick.Plan(this->space_, values) < windows;
        this->resources_.UseCores(picksRows_ ? pick_->cores : this->space_.cores);
        if (!picksRows_ && hasWindows && plan_->parts > 1) {
            const int64_t bytes = PadTo(plan_->target.arrange.packedLength, BLOCK_BYTES) * write_.totalBytes;
            plan_->partsAt = this->resources_.Reserve(this->space_.cores * bytes);
        }
        return picksRows_ || hasWindows;
    }

    bool PicksRows() const
    {
        return picksRows_;
    }

private:
    static constexpr int32_t kTarget = 0;
    static constexpr int32_t kIndex = 1;
    static constexpr int64_t kTempBytes = 5;  // for each update: a word, and its mark

    void LayOutRows(Ledger& ledger) override
    {
        constexpr int64_t kCalls = 11;
        const int64_t lanes = this->space_.tileLength;
        SetStrides(plan_->target, this->operands_[kTarget]);
        plan_->wordsAt = ledger.Table(lanes, sizeof(int32_t));
        plan_->lanesAt = ledger.Scratch(lanes / 4);
        ledger.Temp(kTempBytes * lanes + 3 * TABLE_CHUNK * sizeof(int32_t));
        ledger.Limit(lanes, 1 << WINDOW_LANE_BITS);
        ledger.perTile.vector += this->resources_.VectorCycles(kCalls, lanes);
    }

    // Lays out a window of so many keys. Returns its copies.
    Effort LayOutWindow(int64_t keys, Ledger& ledger)
    {
        WindowTiling<RUNS>& plan = *plan_;
        Footprint<RUNS + 1> box;
        for (int32_t run = 0; run < RUNS; ++run) {
            box.size[run] = this->tile_.box.size[run];
            box.even[run] = this->tile_.box.even[run];
        }
        box.size[RUNS] = keys;
        box.even[RUNS] = plan.keys % keys == 0;
        CopyPlanner<RUNS + 1> copy(plan.target, box, write_.elementBytes);
        copy.Compact();
        plan.window = static_cast<int32_t>(keys);
        plan.windows = static_cast<int32_t>(CountPieces(plan.keys, keys));
        return copy.GroupBursts(ledger);
    }

    // The innermost run, if one instruction can combine it.
    int32_t RowRun() const
    {
        const int32_t run = this->runs_ - 1;
        const int32_t* packed = plan_->target.arrange.packed;
        bool isRow = hasVectors_ && packed[run] == 1 && this->operands_[kIndex].stride[run] == 0;
        for (int32_t other = 0; other <= RUNS; ++other) {
            const int32_t lane = other < RUNS ? this->space_.tileLayout[other] : 0;
            isRow = isRow && (other == run || (packed[other] | lane) % kFloatBlock == 0);
        }
        return isRow ? run : -1;
    }

    double Share(const Timing& timing, Ledger& ledger) override
    {
        WindowTiling<RUNS>& plan = *plan_;
        const int64_t cores = this->resources_.cores;
        const int64_t keptTiles = Greater(this->space_.keptTiles, 1);
        const int64_t laneBytes = write_.elementBytes + (write_.Widens() ? write_.totalBytes : 0);
        const int64_t most = write_.Widens() || hasVectors_ ? kLongestTile : this->resources_.ubBytes / 3 / laneBytes;
        const int64_t keys = Greater(plan.keys, 1);
        Ledger trial;
        int64_t window = Greater(Lesser(keys, most / this->tile_.rows), 1);
        for (;; window = window * 3 / 4) {
            trial.fullness = 0;
            LayOutWindow(window, trial);
            if (window == 1 || (plan.target.arrange.packedLength <= most && trial.fullness <= 1)) {
                break;
            }
        }
        // Cores that have no window of their own either take smaller ones, or share the updates of one.
        const int64_t least = CountPieces(keys, window);
        const int64_t windows = Greater(least, Lesser(cores / keptTiles, keys));
        const int64_t parts = hasVectors_ ? Lesser(cores / (keptTiles * least), this->space_.foldedTiles) : 1;
        const double shared = parts > 1 ? WindowCycles(timing, CountPieces(keys, least), parts, trial) : kImpossible;
        cycles_ = WindowCycles(timing, Lesser(window, CountPieces(keys, windows)), 1, trial);
        if (shared < cycles_) {
            cycles_ = WindowCycles(timing, CountPieces(keys, least), parts, trial);
        }
        LayOutWindow(plan.window, ledger);
        const int64_t lanes = plan.target.arrange.packedLength;
        ledger.Limit(lanes, most);
        plan.target.packedAt = ledger.Scratch(lanes * write_.elementBytes);
        plan.target.arrangedAt = write_.Widens() ? ledger.Scratch(lanes * write_.totalBytes) : plan.target.packedAt;
        return cycles_;
    }

    double WindowCycles(const Timing& timing, int64_t window, int64_t parts, Ledger& ledger)
    {
        WindowTiling<RUNS>& plan = *plan_;
        const Resources& resources = this->resources_;
        const Effort copies = LayOutWindow(window, ledger);
        plan.parts = static_cast<int32_t>(parts);
        plan.items = int64_t{this->space_.keptTiles} * plan.windows * parts;
        plan.rowRun = RowRun();
        const int64_t cores = Greater(Lesser(resources.cores, plan.items), 1);
        this->space_.cores = static_cast<int16_t>(cores);
        const int64_t row = plan.rowRun < 0 ? 1 : this->space_.box[plan.rowRun];
        const double update = plan.rowRun >= 0 ? kScalarAccessCycles + resources.VectorCycles(1, row) :
                                                 kScalarAccessCycles * (write_.combines ? 4 : 3);
        const double rounds = static_cast<double>(CountPieces(plan.items, cores));
        const double tiles = static_cast<double>(CountPieces(this->space_.foldedTiles, parts));
        const double updates = tiles * static_cast<double>(this->tile_.rows * this->tile_.length / row) /
            static_cast<double>(Greater(plan.windows, 1));
        const double copying = Maximum(copies.load, copies.loadedBytes * static_cast<double>(cores) /
                                                        resources.rates.memoryBytesPerCycle);
        const double scanning = timing.Cycles(cores, rounds * tiles, 0, static_cast<double>(plan.items) * tiles);
        const double merging = parts > 1 ? kExchangeCycles + copies.load * static_cast<double>(parts) : 0;
        return scanning + rounds * (updates * update + 2 * copying + kLoadLatency + kStoreLatency) + merging;
    }

    WindowTiling<RUNS>* plan_ = nullptr;
    PickTiling<RUNS>* pick_ = nullptr;
    IndexedWrite write_ = {};
    int32_t firstPicked_ = 0;
    double cycles_ = kImpossible;  // of the last candidate
    bool hasVectors_ = false;
    bool picksRows_ = false;
};

}  // namespace ascendgen::v1::host

#endif  // ASCENDGEN_V1_HOST_SCATTER_PLAN_H
