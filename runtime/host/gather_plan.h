// How a tile of indices gets its elements, and what that costs.
#ifndef ASCENDGEN_V1_HOST_GATHER_PLAN_H
#define ASCENDGEN_V1_HOST_GATHER_PLAN_H

#include "operand_plan.h"

namespace ascendgen::v1::host {

// The operands after the source are its indices, one for each axis.
template <int32_t RUNS, int32_t AXES>
class GatherPlanner {
public:
    static void LayOut(const StageOperand<RUNS>& source, const TileShape<RUNS>& tile, Ledger& ledger)
    {
        GatherPlanner(source, tile).Choose(ledger);
    }

private:
    GatherPlanner(const StageOperand<RUNS>& source, const TileShape<RUNS>& tile)
        : plan_(source.template As<GatherTiling<RUNS, AXES>>()), indices_(&source + 1), tile_(tile), space_(tile.space),
            resources_(tile.resources), bytes_(source.bytes), isQueued_(source.isQueued)
    {
        SetStrides(plan_.source, source);
    }

    void Choose(Ledger& ledger)
    {
        constexpr int64_t kCallsPerAxis = 5;
        const double normalising = resources_.VectorCycles(kCallsPerAxis * AXES, space_.tileLength);
        Ledger byRows = ledger;
        ledger.Temp(space_.tileLength * sizeof(int32_t));
        ByElements(ledger, normalising);
        if (ByRows(byRows) && Busy(byRows) <= Busy(ledger)) {
            plan_.mode = isQueued_ ? GATHER_QUEUED : GATHER_ROWS;
            plan_.source.packedAt = isQueued_ ? Ledger::Reserve(byRows.inBytes, space_.tileLength * bytes_) : 0;
            ledger = byRows;
        }
    }

    static double Busy(const Ledger& ledger)
    {
        return ledger.perTile.load + ledger.perTile.vector;
    }

    bool Varies(int32_t axis, int32_t run) const
    {
        return indices_[axis].stride[run] != 0;
    }

    // The vector pipe waits for these copies.
    double Waiting(const Effort& loads) const
    {
        const double shared = loads.loadedBytes * static_cast<double>(resources_.cores) /
            resources_.rates.memoryBytesPerCycle;
        return kLoadLatency + Maximum(loads.load, shared);
    }

    bool ByRows(Ledger& ledger)
    {
        constexpr double kRowCopyCycles = 50;  // mostly of the scalar unit
        int64_t row = 1;
        int32_t run = RUNS - 1;
        for (bool even = true; run >= 0; --run) {
            bool varies = false;
            for (int32_t axis = 0; axis < AXES; ++axis) {
                varies = varies || Varies(axis, run);
            }
            if (space_.box[run] > 1) {
                if (!even || varies || plan_.source.stride[run] != row || space_.tileLayout[run] != row) {
                    break;
                }
                row *= space_.box[run];
                even = tile_.box.even[run];
            }
        }
        if (run >= 0 && space_.tileLayout[run] * bytes_ % BLOCK_BYTES != 0) {
            return false;
        }
        const double rows = static_cast<double>(tile_.rows * tile_.length / row);
        Effort loads;
        loads.loadedBytes = rows * static_cast<double>(PadTo(row * bytes_, BLOCK_BYTES));
        loads.load = rows * (kRowCopyCycles + AXES * kScalarAccessCycles) + loads.loadedBytes / kLinkBytesPerCycle;
        plan_.rowRun = run + 1;
        loads.vector = isQueued_ ? resources_.VectorCycles(1, space_.tileLength * bytes_ / 4) : Waiting(loads);
        loads.load = isQueued_ ? loads.load : 0;
        ledger.perTile.Add(loads, 1);
        return true;
    }

    void ByElements(Ledger& ledger, double perIndices)
    {
        const bool repeats = space_.slowRuns != 0;
        double tables = ArrangePlanner<RUNS>::TableCycles(resources_, space_.tileLayout, space_.tileLength);
        plan_.baseAt = ledger.Table(space_.tileLength, sizeof(int32_t));
        plan_.offsetsAt = repeats ? ledger.Scratch(space_.tileLength * sizeof(int32_t)) : -1;
        if (IsPadded()) {
            plan_.fillAt = ledger.Table(space_.tileLength, sizeof(int32_t));
            perIndices += AXES *
                (resources_.rates.gatherLaneCycles * space_.tileLength + resources_.VectorCycles(1, space_.tileLength));
            tables *= 2;
        }
        const bool keepsOffsets = resources_.is950 ? ByThreads(ledger) : ByWindows(ledger, perIndices);
        // A smaller tile at the end of a run needs tables of its own.
        double alike = 1;
        double rebuilds = 0;
        for (int32_t run = RUNS - 1, faster = 1; run >= 0; --run) {
            const int64_t tiles = CountPieces(space_.extent[run], space_.box[run]);
            if (((space_.slowRuns >> run) & 1) == 0) {
                alike *= static_cast<double>(tiles);
            }
            faster = static_cast<int32_t>(Lesser(faster * tiles, kLongestTile));
            rebuilds += tile_.box.even[run] ? 0 : 2.0 / faster;
        }
        const double share = repeats && keepsOffsets ? Minimum(1 / alike + rebuilds, 1.0) : 1;
        perIndices += resources_.VectorCycles(tile_.indexCalls / tile_.gathers, space_.tileLength);
        ledger.perCore.vector += tables + (1 - share) * perIndices;
        ledger.perTile.vector += share * perIndices + Minimum(rebuilds, 1.0) * tables;
    }

    // Whether a tile can have lanes that hold no element.
    bool IsPadded() const
    {
        bool padded = false;
        bool cut = false;
        for (int64_t run = RUNS - 1, lanes = 1; run >= 0; lanes *= space_.box[run--]) {
            padded = padded || (space_.box[run] > 1 && (cut || space_.tileLayout[run] != lanes));
            cut = cut || !tile_.box.even[run];
        }
        return padded;
    }

    bool ByThreads(Ledger& ledger)
    {
        constexpr double kThreadLaneCycles = 0.75;
        int64_t reach = 0;
        for (int32_t run = 0; run < RUNS; ++run) {
            const int64_t stride = space_.box[run] > 1 ? plan_.source.stride[run] : 0;
            plan_.base[run] = static_cast<int32_t>(stride);
            reach += (space_.box[run] - 1) * Greater(stride, -stride);
        }
        ledger.Limit(Lesser(reach, 2LL * INT32_MAX), INT32_MAX);
        for (int32_t axis = 0; axis < AXES; ++axis) {
            const int64_t stride = plan_.source.stride[RUNS + axis];
            reach += plan_.extent[axis] * Greater(stride, -stride);
        }
        plan_.mode = reach <= INT32_MAX ? GATHER_THREADS : GATHER_THREADS_64;
        ledger.perTile.vector += kThreadLaneCycles * space_.tileLength;
        ledger.perTile.loadedBytes += static_cast<double>(space_.tileLength * bytes_);
        return plan_.mode == GATHER_THREADS;
    }

    // A guess at how much of an axis one tile's indices cover. The kernel loads more windows if it is too small.
    int64_t Covered(int32_t axis) const
    {
        constexpr int64_t kMargin = 3;
        double share = 1;
        for (int32_t run = 0; run < RUNS && indices_[axis].ordered; ++run) {
            share *= Varies(axis, run) ? space_.box[run] / static_cast<double>(space_.extent[run]) : 1;
        }
        return Lesser(plan_.extent[axis], static_cast<int64_t>(share * plan_.extent[axis]) + kMargin);
    }

    bool ByWindows(Ledger& ledger, double& perIndices)
    {
        constexpr int64_t kCallsPerAxis = 6;
        const int64_t laneBytes = bytes_ == 1 ? 3 : bytes_;  // bytes are gathered from a copy in half
        const int64_t room = resources_.ubBytes / 3 / tile_.gathers;
        Footprint<RUNS + AXES> window;
        for (int32_t dim = 0; dim < RUNS + AXES; ++dim) {
            window.size[dim] = dim < RUNS ? tile_.box.size[dim] : Covered(dim - RUNS);
            window.even[dim] = dim < RUNS ? tile_.box.even[dim] : window.size[dim] == plan_.extent[dim - RUNS];
        }
        double windows = 1;
        for (;; windows *= 2) {
            CopyPlanner<RUNS + AXES> copy(plan_.source, window, bytes_);
            copy.Compact(BLOCK_BYTES / bytes_);
            const int64_t lanes = copy.PackedBytes() / bytes_;
            const int32_t widest = WidestAxis(window);
            if (lanes * laneBytes <= room || widest < 0) {
                const Effort loads = copy.GroupBursts(ledger);
                const bool stays = windows == 1 && IsWhole(window) && !tile_.Moves(plan_.source.stride);
                Effort& effort = stays ? ledger.perCore : ledger.perTile;
                effort.vector += windows * Waiting(loads);
                effort.loadedBytes += windows * loads.loadedBytes;
                ledger.perTile.vector += windows * resources_.rates.gatherLaneCycles *
                    static_cast<double>(space_.tileLength * CountPieces(bytes_, sizeof(float)));
                plan_.source.packedAt = ledger.Scratch(copy.PackedBytes());
                plan_.source.arrangedAt = bytes_ == 1 ? ledger.Scratch(2 * lanes) : plan_.source.packedAt;
                break;
            }
            window.size[widest] = CountPieces(window.size[widest], 2);
            window.even[widest] = false;
        }
        perIndices += windows * resources_.VectorCycles(kCallsPerAxis * AXES, space_.tileLength);
        plan_.mode = GATHER_WINDOWS;
        for (int32_t axis = 0; axis < AXES; ++axis) {
            plan_.window[axis] = static_cast<int32_t>(window.size[RUNS + axis]);
        }
        for (int32_t run = 0; run < RUNS; ++run) {
            plan_.base[run] = plan_.source.arrange.packed[run];
        }
        // Offsets, a step, the earliest step and a mask; then room for elements that are gathered as other words.
        ledger.Temp((bytes_ == 1 || bytes_ == 8 ? 16 + Greater(bytes_, 2) : 13) * space_.tileLength);
        ledger.Limit(space_.tileLength * CountPieces(bytes_, sizeof(float)), kLongestTile);
        return windows == 1;
    }

    bool IsWhole(const Footprint<RUNS + AXES>& window) const
    {
        bool whole = true;
        for (int32_t axis = 0; axis < AXES; ++axis) {
            whole = whole && window.even[RUNS + axis];
        }
        return whole;
    }

    // The indexed dimension with the widest stride whose window can still shrink, or -1.
    int32_t WidestAxis(const Footprint<RUNS + AXES>& window) const
    {
        for (int32_t place = plan_.source.dims - 1; place >= 0; --place) {
            if (plan_.source.order[place] >= RUNS && window.size[plan_.source.order[place]] > 1) {
                return plan_.source.order[place];
            }
        }
        return -1;
    }

    GatherTiling<RUNS, AXES>& plan_;
    const StageOperand<RUNS>* indices_;
    const TileShape<RUNS>& tile_;
    const SpaceTiling<RUNS>& space_;
    const Resources& resources_;
    int64_t bytes_;
    bool isQueued_;  // if it goes by rows
};

// For indices that nothing but their `leader` uses. If that reads them itself, a tile of them is junk that costs nothing.
template <int32_t RUNS>
void LayOutOwnIndices(const StageOperand<RUNS>& operand, const TileShape<RUNS>& tile, Ledger& ledger)
{
    StageOperand<RUNS> plain = operand;
    plain.leader = nullptr;
    if (operand.leader->template As<GatherTiling<RUNS, 1>>().mode != GATHER_QUEUED) {
        LayOutRead(plain, tile, ledger);
        return;
    }
    auto& plan = operand.template As<OperandTiling<RUNS>>();
    SetStrides(plan, operand);
    plan.copies = COPY_BY_OTHER;
    plan.arrange.mode = ARRANGE_NONE;
    plan.packedAt = 0;
    ledger.leastInBytes = Greater(ledger.leastInBytes, tile.space.tileLength * operand.bytes);
}

}  // namespace ascendgen::v1::host

#endif  // ASCENDGEN_V1_HOST_GATHER_PLAN_H
