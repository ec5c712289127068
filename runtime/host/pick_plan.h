// The plan for a write by index in which each core picks out its own rows.
#ifndef ASCENDGEN_V1_HOST_PICK_PLAN_H
#define ASCENDGEN_V1_HOST_PICK_PLAN_H

#include "../device/scatter/tiling.h"
#include "operand_plan.h"
#include "tile_search.h"

namespace ascendgen::v1::host {

struct IndexedWrite {
    bool Widens() const
    {
        return totalBytes != elementBytes;
    }

    int64_t keys;
    int64_t keyStride;
    int64_t elementBytes;  // in the target
    int64_t totalBytes;    // while values are combined
    bool combines;
    int64_t indexBytes = 0;  // of all that an index is computed from
    Work work = {};
};

template <int32_t RUNS>
struct Operands {
    const StageOperand<RUNS>* begin() const
    {
        return first;
    }

    const StageOperand<RUNS>* end() const
    {
        return beyond;
    }

    const StageOperand<RUNS>* first;
    const StageOperand<RUNS>* beyond;
};

template <int32_t RUNS>
class PickPlanner {
public:
    PickPlanner(PickTiling<RUNS>& plan, const Resources& resources, const IndexedWrite& write,
                const StageOperand<RUNS>& target, const StageOperand<RUNS>& index)
        : plan_(plan), resources_(resources), write_(write), target_(target), index_(index)
    {
    }

    // For a space that has elements. Returns the estimated time, or kImpossible.
    double Plan(const SpaceTiling<RUNS>& space, Operands<RUNS> values)
    {
        if (!SortRuns(space, values)) {
            return kImpossible;
        }
        int64_t narrowest = write_.elementBytes;
        for (const StageOperand<RUNS>& operand : values) {
            valueBytes_ += operand.bytes;
            narrowest = Lesser(narrowest, operand.bytes);
            ++copies_;
        }
        constexpr int64_t kLongestChunk = 1024;
        const int64_t chunk = Lesser(PadTo(plan_.positions, kBufferStep), kLongestChunk);
        plan_.chunk = static_cast<int16_t>(chunk);
        plan_.capacity = static_cast<int16_t>(2 * chunk);
        const int64_t listBytes = (6 * (plan_.capacity + PICK_SLACK) + chunk) * sizeof(int32_t);
        const int64_t inBytes = Greater(valueBytes_, write_.combines ? write_.elementBytes : 0);
        const int64_t room = resources_.ubBytes - listBytes - 2 * chunk * write_.indexBytes;
        const int64_t lanes = Lesser(room / (2 * (inBytes + write_.elementBytes) + write_.work.tileBytes), kLongestTile) /
            kBufferStep * kBufferStep;
        if (lanes < chunk) {
            return kImpossible;
        }
        const int64_t block = BLOCK_BYTES / narrowest;
        const double cycles = CutRows(lanes, block);
        plan_.pitch = static_cast<int16_t>(PadTo(plan_.strip, block));
        plan_.rows = static_cast<int16_t>(Lesser(lanes / plan_.pitch, MOST_PICKED_ROWS));
        plan_.tileLength = static_cast<int32_t>(PadTo(Greater(plan_.rows * plan_.pitch, chunk), kBufferStep));
        plan_.workBytes = write_.work.tileBytes;
        plan_.buffers = 2;
        plan_.inBytes = static_cast<int32_t>(Greater(Greater(inBytes * plan_.tileLength, chunk * write_.indexBytes),
                                                     BLOCK_BYTES));
        plan_.outBytes = static_cast<int32_t>(write_.elementBytes * plan_.tileLength);
        Describe(target_, write_.keyStride, 0);
        int64_t at = 0;
        for (const StageOperand<RUNS>& operand : values) {
            Describe(operand, 0, at);
            at += operand.bytes * plan_.tileLength;
        }
        return cycles;
    }

private:
    // Into those of the positions, those of the slabs, and the row. False if positions that may collide lie apart.
    bool SortRuns(const SpaceTiling<RUNS>& space, Operands<RUNS> values)
    {
        int64_t positions = 1;
        int64_t group = 1;
        int32_t last = 0;
        int32_t runs = 0;
        for (int32_t run = 0; run < RUNS; ++run) {
            last = space.extent[run] > 1 ? run : last;
            if (space.extent[run] > 1 && index_.stride[run] != 0) {
                if (group > 1 && target_.stride[run] != 0) {
                    return false;
                }
                positions *= space.extent[run];
                group *= target_.stride[run] == 0 ? space.extent[run] : 1;
                order_[runs++] = run;
            }
        }
        plan_.positionRuns = static_cast<uint8_t>(runs);
        bool hasRow = index_.stride[last] == 0 && target_.stride[last] == 1;
        for (const StageOperand<RUNS>& operand : values) {
            hasRow = hasRow && operand.stride[last] == 1;
        }
        plan_.rowLength = hasRow ? space.extent[last] : 1;
        for (int32_t run = 0; run < RUNS; ++run) {
            if (space.extent[run] > 1 && index_.stride[run] == 0 && !(hasRow && run == last)) {
                lines_ *= space.extent[run];
                order_[runs++] = run;
            }
        }
        plan_.runs = static_cast<uint8_t>(runs);
        for (int32_t place = 0; place < runs; ++place) {
            plan_.extent[place] = space.extent[order_[place]];
        }
        plan_.keys = static_cast<int32_t>(write_.keys);
        plan_.positions = static_cast<int32_t>(positions);
        plan_.group = static_cast<int32_t>(group);
        return positions < INT32_MAX - kLongestTile && write_.keys <= MOST_KEYS;
    }

    // Narrower strips give work to more cores where the keys are few, but make more copies.
    double CutRows(int64_t lanes, int64_t block)
    {
        constexpr int64_t kNarrowestBlocks = 4;
        double least = kImpossible;
        int64_t best = 1;
        for (int64_t strips = CountPieces(plan_.rowLength, lanes);; strips *= 2) {
            const int64_t strip = Lesser(PadTo(CountPieces(plan_.rowLength, strips), block), plan_.rowLength);
            const double cycles = ShareOut(strip, lanes);
            best = cycles < least ? strip : best;
            least = Minimum(least, cycles);
            if (strip < 2 * kNarrowestBlocks * block || strips * lines_ >= resources_.cores) {
                return ShareOut(best, lanes);
            }
        }
    }

    double ShareOut(int64_t strip, int64_t lanes)
    {
        constexpr int64_t kIndexCalls = 18;
        constexpr double kListCycles = 3 * kScalarAccessCycles;  // to sort a position, and to find it again
        const int64_t groups = plan_.positions / plan_.group;
        const int64_t slabs = lines_ * CountPieces(plan_.rowLength, strip);
        const int64_t takers = Greater(resources_.cores / slabs, 1);
        const int64_t itemPositions = CountPieces(groups, Lesser(groups, takers)) * plan_.group;
        const int64_t pieces = CountPieces(plan_.positions, itemPositions);
        const int64_t distinct = Lesser(write_.keys, plan_.group);
        const int64_t parts = Greater(Lesser(takers / pieces, distinct), 1);
        plan_.strip = static_cast<int32_t>(strip);
        plan_.slabs = slabs;
        plan_.itemPositions = static_cast<int32_t>(itemPositions);
        plan_.parts = static_cast<int16_t>(parts);
        plan_.items = pieces * parts * slabs;
        plan_.cores = static_cast<int16_t>(Lesser(resources_.cores, plan_.items));

        const double keys = static_cast<double>(distinct) / static_cast<double>(parts);
        const double unevenness = parts > 1 ? 1 + 2 / __builtin_sqrt(keys) : 1;  // of the fullest part of a hash
        const double positions = static_cast<double>(itemPositions) / static_cast<double>(parts) * unevenness;
        const double targets = Minimum(positions, keys * unevenness * static_cast<double>(itemPositions / plan_.group));
        const double together = Minimum(targets, static_cast<double>(Lesser(lanes / strip, MOST_PICKED_ROWS)));
        const double cyclesPerByte = Maximum(1 / kLinkBytesPerCycle, plan_.cores / resources_.rates.memoryBytesPerCycle);
        const auto copying = [&](int64_t calls, int64_t bytes) {
            const double moved = static_cast<double>(calls * BLOCK_BYTES + strip * bytes);
            return static_cast<double>(calls) * kCopyCallCycles + moved * cyclesPerByte;
        };
        const double computing = (kTileCycles + resources_.VectorCycles(1, 0)) / Maximum(together, 1.0) +
            resources_.VectorCycles(write_.work.tileCalls, strip) - resources_.VectorCycles(write_.work.tileCalls, 0);
        const double moving = (write_.combines ? positions : targets) * Maximum(copying(copies_, valueBytes_), computing) +
            targets * (write_.combines ? 2 : 1) * copying(1, write_.elementBytes);
        const double chunk = kLoadLatency / 2 + resources_.VectorCycles(kIndexCalls, plan_.chunk);
        const double picking = static_cast<double>(CountPieces(itemPositions, plan_.chunk)) * chunk;
        return resources_.rates.coreStartCycles * plan_.cores + 2 * kLoadLatency +
            static_cast<double>(CountPieces(plan_.items, plan_.cores)) * (picking + positions * kListCycles + moving);
    }

    void Describe(const StageOperand<RUNS>& operand, int64_t keyStride, int64_t at) const
    {
        auto& picked = operand.template As<PickedTiling<RUNS>>();
        picked = {operand.offset, keyStride, {}, static_cast<int32_t>(at)};
        for (int32_t place = 0; place < plan_.runs; ++place) {
            picked.stride[place] = operand.stride[order_[place]];
        }
    }

    PickTiling<RUNS>& plan_;
    const Resources& resources_;
    const IndexedWrite& write_;
    const StageOperand<RUNS>& target_;
    const StageOperand<RUNS>& index_;
    int32_t order_[RUNS] = {};  // the runs of the space, as the plan has them
    int64_t lines_ = 1;         // rows of one position
    int64_t valueBytes_ = 0;
    int64_t copies_ = 0;  // for a row of values
};

}  // namespace ascendgen::v1::host

#endif  // ASCENDGEN_V1_HOST_PICK_PLAN_H
