// Cuts a stage's iteration space into tiles, and lays out their buffers. The kernel allocates exactly what that says.
#ifndef ASCENDGEN_V1_HOST_STAGE_PLAN_H
#define ASCENDGEN_V1_HOST_STAGE_PLAN_H

#include <initializer_list>

#include "dense_plan.h"
#include "fold_plan.h"
#include "gather_plan.h"
#include "tile_search.h"
#include "timing.h"
#include "view.h"

namespace ascendgen::v1::host {

// A spec fixes the most RUNS that the space can have, and its OPERANDS.
template <int32_t RUNS, int32_t OPERANDS>
class StagePlanner {
public:
    using Operand = StageOperand<RUNS>;

    StagePlanner(SpaceTiling<RUNS>& space, Resources& resources, const Dims& shape, Work work)
        : space_(space), resources_(resources), shape_(shape), tile_{space, resources}, work_{work, work}
    {
    }

    virtual ~StagePlanner() = default;

    // Comes before the operands. `streamed` is the work on a row that takes several tiles, over all its passes.
    void Fold(FoldTiling& plan, uint64_t axes, Folds folds, Work streamed = {})
    {
        fold_ = &plan;
        GoAlong(axes);
        folds_ = folds;
        work_[1] = streamed;
        narrowest_ = sizeof(float);
    }

    // These two are for tensors that have the shape of the space.
    void ReadDense(int64_t elementBytes, int32_t passes = 1)
    {
        dense_.Add(elementBytes, passes);
        laneBytes_ += 2 * elementBytes;
        narrowest_ = Lesser(narrowest_, elementBytes);
    }

    void WriteDense(int64_t elementBytes)
    {
        ReadDense(elementBytes, 0);
    }

    // Some of those have two elements to a byte, so a tile holds whole pairs. The space's last extent is even.
    void KeepPairs()
    {
        pairs_ = 2;
        dense_.KeepPairs();
    }

    Operand& Read(OperandTiling<RUNS>& plan, const View& view, int64_t elementBytes, int32_t passes = 1)
    {
        Operand& operand = Add(LayOutRead<RUNS>, &plan, view, elementBytes);
        operand.times = passes;
        laneBytes_ += 2 * elementBytes;
        return operand;
    }

    // The same for every tile of whole rows.
    void ReadOnce(OperandTiling<RUNS>& plan, const View& view, int64_t elementBytes, int32_t passes = 1)
    {
        Read(plan, view, elementBytes, passes).once = true;
        laneBytes_ -= 2 * elementBytes;
    }

    void ReadRows(OperandTiling<RUNS>& plan, const View& view, int64_t elementBytes)
    {
        Add(LayOutRead<RUNS>, &plan, WithFoldedAxes(view), elementBytes).perRow = true;
    }

    template <bool STRIDED = false>
    void Write(OperandTiling<RUNS>& plan, const View& view, int64_t elementBytes)
    {
        Add(LayOutWrite<RUNS, STRIDED>, &plan, view, elementBytes);
        laneBytes_ += 2 * elementBytes;
    }

    template <bool STRIDED = false>
    void WriteRows(OperandTiling<RUNS>& plan, const View& view, int64_t elementBytes)
    {
        Add(LayOutWrite<RUNS, STRIDED>, &plan, WithFoldedAxes(view), elementBytes).perRow = true;
    }

    // `view` has one more axis than the space, and a result is computed for each place along it.
    void WriteColumns(OperandTiling<RUNS + 1>& plan, View view, int64_t elementBytes)
    {
        const int64_t columns = view.extent[view.rank - 1];
        plan.stride[RUNS] = view.stride[view.rank - 1];
        Add(LayOutColumns<RUNS>, &plan, view.At(-1, 0), elementBytes).times = static_cast<int32_t>(columns);
        laneBytes_ += columns * (3 * elementBytes + sizeof(int32_t));
    }

    void Positions(PositionTiling<RUNS>& plan, const View& view)
    {
        Add(LayOutPositions<RUNS>, &plan, view, sizeof(int32_t));
        laneBytes_ += sizeof(int32_t);
    }

    // `values` of this type are spread for each tile.
    void Spread(SpreadTiling& plan, int64_t elementBytes, int32_t values)
    {
        Add(LayOutSpread<RUNS>, &plan, View(), elementBytes).times = values;
    }

    // Index follows, for each axis that `view` has set aside.
    template <int32_t AXES>
    void Gather(GatherTiling<RUNS, AXES>& plan, const View& view, int64_t elementBytes)
    {
        Add(GatherPlanner<RUNS, AXES>::LayOut, &plan, view, elementBytes);
        ++tile_.gathers;
        for (int32_t axis = 0; axis < AXES; ++axis) {
            plan.extent[axis] = static_cast<int32_t>(view.indexedExtent[axis]);
            plan.source.stride[RUNS + axis] = view.indexedStride[axis];
        }
    }

    // `ordered` indices are computed from positions alone, so that neighbours are likely to be close.
    void Index(const View& view, bool ordered)
    {
        Add(nullptr, nullptr, view, BLOCK_BYTES).ordered = ordered;
    }

    // The last gather's indices are those of a reader. With `isOnlyUse`, nothing else needs them.
    void IndicesFrom(const OperandTiling<RUNS>& reader, bool isOnlyUse)
    {
        Operand& gather = operands_[count_ - 2];
        gather.isQueued = true;
        for (Operand& operand : operands_) {
            if (isOnlyUse && operand.plan == &reader) {
                operand.layOut = LayOutOwnIndices<RUNS>;
                operand.leader = &gather;
                hasFollowers_ = true;
            }
        }
    }

    // Tiles with the same indices follow one another, and the kernel keeps their offsets. That saves `calls`.
    void RepeatIndices(int32_t calls)
    {
        work_[0].tileCalls = Maximum(work_[0].tileCalls - calls, 0);
        repeatsIndices_ = true;
        tile_.indexCalls = calls;
    }

    // Operands that have been added, and are slices of one tensor.
    template <typename... Plans>
    void SameTensor(const OperandTiling<RUNS>& first, const Plans&... others)
    {
        for (Operand& operand : operands_) {
            operand.tensor = operand.plan == &first || ((operand.plan == &others) || ...) ? &first : operand.tensor;
        }
    }

    // Operands that have been added, and whose tensors other cores may be writing.
    template <typename... Plans>
    void Updated(const Plans&... plans)
    {
        for (Operand& operand : operands_) {
            operand.isUpdated = operand.isUpdated || ((operand.plan == &plans) || ...);
        }
    }

    Operand& Add(decltype(Operand::layOut) layOut, void* plan, const View& view, int64_t elementBytes)
    {
        for (int64_t axis = shape_.rank - 1, own = view.rank - 1; axis >= 0; --axis, --own) {
            axisStride_[count_][axis] = own >= 0 && view.extent[own] != 1 ? view.stride[own] : 0;
        }
        Operand& operand = operands_[count_++];
        operand.layOut = layOut;
        operand.plan = plan;
        operand.offset = view.offset;
        operand.bytes = elementBytes;
        narrowest_ = Lesser(narrowest_, elementBytes);
        return operand;
    }

    // False if the axes make more than RUNS runs, or if no tile fits on the chip.
    bool Finish()
    {
        if (!Search()) {
            return false;
        }
        resources_.UseCores(space_.cores);
        if (fold_ != nullptr && !HasWholeRows()) {
            fold_->partialsAt = resources_.Reserve(folds_.totals * space_.cores * PartialLineBytes());
        }
        return true;
    }

    bool HasWholeRows() const
    {
        return space_.foldedTiles == 1;
    }

    bool SplitsRows() const
    {
        return !HasWholeRows() && fold_->parts > 1;
    }

    // Writes the candidate's plan into the tiling data, and says whether it can run.
    bool Try(Candidate& candidate)
    {
        CutBox(candidate);
        return TryBox(candidate);
    }

    // The same, for a box and layouts that are in the tiling data already.
    bool TryBox(Candidate& candidate)
    {
        Ledger ledger;
        ledger.Limit(space_.tileLength, kLongestTile);
        ledger.possible = space_.keptTiles < INT32_MAX && space_.foldedTiles < INT32_MAX;
        const Work& work = work_[HasWholeRows() ? 0 : 1];
        const double inRegisters = RegisterCycles(work, folds_, tile_, narrowest_);
        tile_.inRegisters = inRegisters > 0;
        ledger.perTile.vector = tile_.inRegisters ? inRegisters :
            resources_.VectorCycles(work.tileCalls, space_.tileLength) +
            resources_.VectorCycles(work.rowCalls, tile_.rows);
        dense_.LayOut(tile_, ledger);
        for (int32_t follows = 0; follows <= (hasFollowers_ ? 1 : 0); ++follows) {
            for (int32_t each = 0; each < count_; ++each) {
                const Operand& operand = operands_[each];
                if (operand.layOut != nullptr && (operand.leader != nullptr) == (follows != 0)) {
                    operand.layOut(operand, tile_, ledger);
                }
            }
        }
        LayOutRows(ledger);
        const Timing timing(ledger, resources_, candidate.buffers);
        const double cycles = Share(timing, ledger);
        space_.buffers = candidate.buffers;
        space_.workBytes = tile_.inRegisters ? work.stepBytes : work.tileBytes;
        space_.rowWorkBytes = static_cast<int16_t>(work.rowBytes);
        const int64_t inBytes = Greater(ledger.inBytes, ledger.leastInBytes);
        space_.inBytes = static_cast<int32_t>(inBytes);
        space_.outBytes = static_cast<int32_t>(ledger.outBytes);
        space_.tempAt = ledger.Scratch(ledger.tempBytes);
        space_.scratchBytes = static_cast<int32_t>(ledger.scratchBytes);
        const int64_t workBytes = int64_t{space_.workBytes} * space_.tileLength +
            int64_t{work.rowBytes} * space_.rowLength;
        ledger.Limit(candidate.buffers * (inBytes + ledger.outBytes) + ledger.scratchBytes + workBytes,
                     resources_.ubBytes);
        candidate.fullness = ledger.fullness;
        candidate.tileCycles = timing.TileCycles() * static_cast<double>(tile_.trips);
        candidate.cycles = ledger.possible && ledger.fullness <= 1 ? cycles : kImpossible;
        return candidate.cycles < kImpossible;
    }

protected:
    // Leaves the best tile in the tiling data, if any fits.
    bool Search()
    {
        if (!(isMerged_ = MergeAxes())) {
            return false;
        }
        BeforeSearch();
        PairOperands();
        const bool mayUseRegisters = resources_.is950 && work_[0].stepCycles > 0;
        const int64_t workBytes = mayUseRegisters ? work_[0].stepBytes : work_[0].tileBytes;
        const int64_t capacity = resources_.ubBytes / Greater(laneBytes_ + workBytes, 1);
        return TileSearch<RUNS, StagePlanner>(*this, space_, resources_, capacity).Run(runs_, hasRows_);
    }

    // The planners of scans, sorts and the like replace these three.
    virtual void BeforeSearch() {}

    virtual void LayOutRows(Ledger& ledger)
    {
        if (fold_ != nullptr) {
            LayOutFold(*fold_, folds_, tile_, ledger);
        }
    }

    // Sets the cores, and returns the stage's time.
    virtual double Share(const Timing& timing, Ledger& ledger)
    {
        return HasWholeRows() ? ShareTiles(timing) : ShareRows(timing, ledger);
    }

    // The stage's rows lie along these axes.
    void GoAlong(uint64_t axes)
    {
        foldedAxes_ = axes;
        hasRows_ = true;
    }

    View WithFoldedAxes(View view) const
    {
        for (int64_t axis = 0; view.rank < shape_.rank; ++axis) {
            if (((foldedAxes_ >> axis) & 1) != 0) {
                view.NewAxis(axis);
            }
        }
        return view;
    }

    // An empty axis is left out; `empty_` then makes the count of tiles 0.
    bool MergeAxes()
    {
        for (int64_t& extent : space_.extent) {
            extent = 1;
        }
        for (int64_t axis = 0; axis < shape_.rank; ++axis) {
            const int32_t folded = (foldedAxes_ >> axis) & 1;
            empty_[folded] = empty_[folded] || shape_[axis] == 0;
            if (shape_[axis] <= 1) {
                continue;
            }
            elements_ *= static_cast<double>(shape_[axis]);
            bool merges = runs_ > 0 && ((space_.foldedRuns >> (runs_ - 1)) & 1) == folded;
            for (int32_t each = 0; each < count_ && merges; ++each) {
                merges = operands_[each].stride[runs_ - 1] == axisStride_[each][axis] * shape_[axis];
            }
            // A space with no elements is never walked, and its strides mean nothing.
            if (!merges && runs_ == RUNS) {
                if (!Contains(shape_, 0)) {
                    return false;
                }
                continue;
            }
            runs_ += merges ? 0 : 1;
            space_.foldedRuns |= folded << (runs_ - 1);
            space_.extent[runs_ - 1] *= shape_[axis];
            for (int32_t each = 0; each < count_; ++each) {
                const int64_t stride = operands_[each].stride[runs_ - 1] = axisStride_[each][axis];
                const bool isIndex = operands_[each].layOut == nullptr;
                space_.slowRuns |= repeatsIndices_ && isIndex && stride != 0 ? 1 << (runs_ - 1) : 0;
            }
        }
        runs_ = static_cast<int32_t>(Greater(runs_, 1));
        return true;
    }

    // Of slices with the same strides, the first leads those that start within a block of it.
    void PairOperands()
    {
        for (Operand& operand : operands_) {
            Operand* first = &operand;
            for (Operand& other : operands_) {
                bool alike = operand.tensor != nullptr && other.tensor == operand.tensor;
                for (int32_t run = 0; run < RUNS && alike; ++run) {
                    alike = other.stride[run] == operand.stride[run];
                }
                first = alike && other.offset < first->offset ? &other : first;
            }
            const int64_t distance = operand.offset - first->offset;
            if (operand.leader == nullptr && first->leader == nullptr && distance > 0 &&
                distance * operand.bytes <= BLOCK_BYTES) {
                operand.leader = first;
                first->followed = Greater(first->followed, distance);
                hasFollowers_ = true;
            }
        }
    }

    void CutBox(Candidate& candidate)
    {
        const int64_t block = pairs_ * BLOCK_BYTES / narrowest_;
        int64_t left[2] = {candidate.elements[0], candidate.elements[1]};
        int64_t tiles[2] = {empty_[0] ? 0 : 1, empty_[1] ? 0 : 1};
        int64_t lanes = 1;
        int32_t innermostGroup = -1;
        tile_.rows = 1;
        tile_.length = 1;
        candidate.box[0] = candidate.box[1] = candidate.tiles[0] = candidate.tiles[1] = 1;
        candidate.isPaddable = false;
        for (int32_t run = RUNS - 1; run >= 0; --run) {
            const int32_t group = ((candidate.innerRuns >> run) & 1) ^ 1;
            const int32_t folded = (space_.foldedRuns >> run) & 1;
            const int64_t extent = space_.extent[run];
            int64_t box = extent;
            int64_t pieces = 1;
            if (extent > left[group]) {
                pieces = CountPieces(extent, left[group]);
                box = CountPieces(extent, pieces);
                if (pairs_ > 1 && lanes == 1) {
                    box = PadTo(box, pairs_);
                    pieces = CountPieces(extent, box);
                }
                // Whole blocks copy best, but growing by more than an eighth would make the pieces uneven.
                if (lanes == 1 && box > BLOCK_BYTES && PadTo(box, block) * 8 <= box * 9) {
                    box = PadTo(box, block);
                    pieces = CountPieces(extent, box);
                }
            }
            left[group] = pieces > 1 ? 1 : extent > 1 ? left[group] / extent : left[group];
            if (box > 1) {
                innermostGroup = innermostGroup < 0 ? group : innermostGroup;
                const int64_t padded = group != innermostGroup ? PadTo(lanes, block) : lanes;
                candidate.isPaddable = candidate.isPaddable || padded != lanes;
                lanes = candidate.padded ? padded : lanes;
            }
            space_.box[run] = static_cast<int32_t>(box);
            space_.tileLayout[run] = static_cast<int32_t>(box > 1 ? lanes : 0);
            space_.rowLayout[run] = static_cast<int32_t>(box > 1 && folded == 0 ? tile_.rows : 0);
            tile_.box.size[run] = box;
            tile_.box.even[run] = box * pieces == extent;
            tiles[folded] *= pieces;
            candidate.tiles[group] *= pieces;
            candidate.box[group] *= box;
            lanes *= box;
            (folded != 0 ? tile_.length : tile_.rows) *= box;
        }
        space_.keptTiles = static_cast<int32_t>(Lesser(tiles[0], INT32_MAX));
        space_.foldedTiles = static_cast<int32_t>(Lesser(tiles[1], INT32_MAX));
        space_.tileLength = static_cast<int32_t>(PadTo(lanes, kBufferStep));
        space_.rowLength = static_cast<int16_t>(Lesser(PadTo(tile_.rows, kBufferStep), kLongestTile));
    }

    double WholeTiles() const
    {
        return elements_ / static_cast<double>(tile_.rows * tile_.length);
    }

    double ShareTiles(const Timing& timing)
    {
        const int64_t cores = Greater(Lesser(resources_.cores, space_.keptTiles), 1);
        const double tiles = static_cast<double>(CountPieces(space_.keptTiles, cores));
        space_.cores = static_cast<int16_t>(cores);
        return timing.Cycles(cores, tiles, tiles, WholeTiles());
    }

    // What a core hands to the others of one total.
    int64_t PartialLineBytes() const
    {
        return PadTo(tile_.rows, kFloatBlock) * folds_.elementBytes;
    }

    // Decides whether cores share a row, and in how many parts. No core takes two. A part that is shared takes
    // `sharedWork` times as long.
    double ShareRows(const Timing& timing, Ledger& ledger, double sharedWork = 1)
    {
        FoldTiling& fold = *fold_;
        const int64_t keptTiles = Greater(space_.keptTiles, 1);
        const double rowsOfTiles = static_cast<double>(CountPieces(keptTiles, resources_.cores));
        const int64_t lineBytes = PartialLineBytes();
        const int64_t most = Greater(Lesser(resources_.cores / keptTiles, space_.foldedTiles), 1);
        double least = kImpossible;
        for (const int64_t parts : {most, int64_t{1}}) {
            const int64_t cores = Lesser(resources_.cores, keptTiles * parts);
            const double tiles = rowsOfTiles * static_cast<double>(CountPieces(space_.foldedTiles, parts));
            double cycles = timing.Cycles(cores, tiles, rowsOfTiles, WholeTiles());
            if (parts > 1) {
                const double collected = static_cast<double>(folds_.totals * parts * lineBytes * cores) /
                    resources_.rates.memoryBytesPerCycle;
                cycles = cycles * sharedWork + folds_.exchanges * kExchangeCycles + collected +
                    resources_.VectorCycles(folds_.totals * Halvings(parts), 0);
            }
            if (cycles < least) {
                least = cycles;
                fold.parts = static_cast<int16_t>(parts);
                space_.cores = static_cast<int16_t>(cores);
            }
        }
        ledger.Temp(fold.parts * lineBytes);
        ledger.possible = ledger.possible && folds_.exchanges > 0;
        return least;
    }

    SpaceTiling<RUNS>& space_;
    Resources& resources_;
    const Dims shape_;
    TileShape<RUNS> tile_;
    Work work_[2];  // on a tile of whole rows, and on others
    DenseOperands<RUNS, OPERANDS> dense_;
    Operand operands_[OPERANDS];
    int64_t axisStride_[OPERANDS][kMaxLength];
    int32_t count_ = 0;
    int32_t runs_ = 0;
    int64_t narrowest_ = BLOCK_BYTES;
    int64_t pairs_ = 1;
    int64_t laneBytes_ = 0;
    double elements_ = 1;
    bool empty_[2] = {};  // among the kept axes, and among the folded
    bool isMerged_ = false;
    bool hasRows_ = false;
    bool hasFollowers_ = false;
    bool repeatsIndices_ = false;
    FoldTiling* fold_ = nullptr;
    uint64_t foldedAxes_ = 0;
    Folds folds_ = {};
};

}  // namespace ascendgen::v1::host

#endif  // ASCENDGEN_V1_HOST_STAGE_PLAN_H
