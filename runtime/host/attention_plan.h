// The plan for a product, a softmax and a product in one loop. Its space is that of the scores, with the keys last.
#ifndef ASCENDGEN_V1_HOST_ATTENTION_PLAN_H
#define ASCENDGEN_V1_HOST_ATTENTION_PLAN_H

#include "../device/attention/tiling.h"
#include "product_axes.h"
#include "stage_plan.h"

namespace ascendgen::v1::host {

template <int32_t RUNS, int32_t OPERANDS>
class AttentionPlanner : public StagePlanner<RUNS, OPERANDS> {
public:
    using StagePlanner<RUNS, OPERANDS>::StagePlanner;

    // Comes first.
    void Attend(AttentionTiling<RUNS>& plan, FoldTiling& fold, int64_t weightBytes)
    {
        const Dims& shape = this->shape_;
        plan_ = &plan;
        weightBytes_ = weightBytes;
        plan.keys = shape[shape.rank - 1];
        for (int64_t axis = 0; axis + 1 < shape.rank; ++axis) {
            rows_ *= shape[axis];
        }
        this->Fold(fold, uint64_t{1} << (shape.rank - 1), {2, 0, sizeof(float), true}, this->work_[0]);
        this->ReadDense(sizeof(float));
        this->WriteDense(weightBytes);
    }

    // Each view ends with the axes of its matrices, and those before them broadcast to `batch`.
    void Query(const View& view, const Dims& batch, int64_t rowAxes, int64_t depthAxes)
    {
        ProductAxes rows = Side(view, depthAxes, rowAxes);
        AddBatch(rows, view, rowAxes + depthAxes, batch);
        const ProductAxes depth = Side(view, 0, depthAxes);
        plan_->depth = depth.Size();
        plan_->depthSpan = depth.Contiguous(kOwn);
        Write(plan_->query, view, {}, rows, depth, true);
    }

    void Key(const View& view, const Dims& batch, int64_t depthAxes, int64_t keyAxes)
    {
        const ProductAxes depth = Side(view, keyAxes, depthAxes);
        const ProductAxes keys = Side(view, 0, keyAxes);
        const bool isDeep = !LiesAlongKeys(keys, depth);
        plan_->depthSpan = isDeep ? Lesser(plan_->depthSpan, depth.Contiguous(kOwn)) : plan_->depthSpan;
        Write(plan_->key, view, ByRow(view, depthAxes + keyAxes, batch), keys, depth, isDeep);
    }

    void Value(const View& view, const Dims& batch, int64_t keyAxes, int64_t widthAxes)
    {
        const ProductAxes keys = Side(view, widthAxes, keyAxes);
        const ProductAxes width = Side(view, 0, widthAxes);
        const bool isDeep = LiesAlongKeys(keys, width);
        plan_->width = width.Size();
        plan_->widthSpan = isDeep ? plan_->width : width.Contiguous(kOwn);
        Write(plan_->value, view, ByRow(view, keyAxes + widthAxes, batch), width, keys, isDeep);
    }

    // Its rows have no gaps.
    void Result(const View& view, int64_t widthAxes)
    {
        Write(plan_->result, view, {}, Side(view, widthAxes, view.rank - widthAxes), Side(view, 0, widthAxes), true);
    }

    // Scores are masked where `constant` and the terms that follow add up to less than 0.
    void Bound(int64_t constant)
    {
        bounds_[plan_->bounds++] = &this->Add(nullptr, nullptr, View(), BLOCK_BYTES);
        bounds_[plan_->bounds - 1]->offset = constant;
    }

    void Term(int64_t factor, const View& positions)
    {
        const int64_t rank = this->shape_.rank;
        bounds_[plan_->bounds - 1]->offset += factor * positions.offset;
        for (int64_t own = 0; own < positions.rank; ++own) {
            const int64_t step = positions.extent[own] > 1 ? factor * positions.stride[own] : 0;
            this->axisStride_[this->count_ - 1][rank - positions.rank + own] += step;
        }
    }

    // False if a matrix or the space has too many runs, or if no tile fits on the chip.
    bool Finish()
    {
        if (rows_ == 0 || plan_->width == 0) {
            plan_->cores = 0;
            rows_ = 1;
        } else {
            plan_->cores = static_cast<int32_t>(Greater(this->resources_.cores / 2, 1));
        }
        const int64_t groupRows = MarkGroups();
        if (!isWritten_ || !this->MergeAxes() || !CutTiles(groupRows)) {
            return false;
        }
        const int64_t blocks = plan_->groups * CountPieces(plan_->groupTiles, plan_->blockTiles);
        plan_->cores = static_cast<int32_t>(Lesser(plan_->cores, blocks));
        plan_->cube = {(512 * 1024 - BLOCK_BYTES * MOST_CHUNKS) / MOST_CHUNKS, MOST_CHUNKS, 2};
        WriteBounds();
        ReserveRings();
        this->resources_.UseCores(2 * plan_->cores);
        return true;
    }

private:
    static constexpr ProductAxes::Tensor kOwn = ProductAxes::kLeft;

    // The axes before the last `skipped`.
    static ProductAxes Side(const View& view, int64_t skipped, int64_t axes)
    {
        ProductAxes side;
        for (int64_t axis = view.rank - 1 - skipped; axes-- > 0; --axis) {
            if (view.extent[axis] != 1) {
                side.Add({view.extent[axis], {view.stride[axis]}});
            }
        }
        return side;
    }

    static void AddBatch(ProductAxes& axes, const View& view, int64_t matrixAxes, const Dims& batch)
    {
        for (int64_t axis = batch.rank - 1, own = view.rank - 1 - matrixAxes; axis >= 0; --axis, --own) {
            if (batch[axis] != 1) {
                axes.Add({batch[axis], {own >= 0 && view.extent[own] != 1 ? view.stride[own] : 0}});
            }
        }
    }

    // A batch index that counts rows. The rows that meet one matrix make its first run.
    ProductAxes ByRow(const View& view, int64_t matrixAxes, const Dims& batch) const
    {
        ProductAxes axes;
        axes.Add({1, {}});
        AddBatch(axes, view, matrixAxes, batch);
        axes.axis[0].extent = rows_ / Greater(axes.Size(), 1);
        return axes;
    }

    static bool LiesAlongKeys(const ProductAxes& keys, const ProductAxes& other)
    {
        return keys.Contiguous(kOwn) == keys.Size() && other.Contiguous(kOwn) < other.Size();
    }

    void Write(MatrixTiling<MAX_RUNS>& matrix, const View& view, const ProductAxes& batch, const ProductAxes& breadth,
               const ProductAxes& depth, bool isDeep)
    {
        matrix.offset = view.offset;
        matrix.linesAreDeep = isDeep;
        isWritten_ = isWritten_ && batch.WriteRuns(kOwn, matrix, BY_BATCH) &&
            (isDeep ? breadth : depth).WriteRuns(kOwn, matrix, BY_LINE) &&
            (isDeep ? depth : breadth).WriteRuns(kOwn, matrix, ALONG_LINE);
    }

    // Returns the rows of a group. An operand that steps from group to group keeps a run from taking in two.
    int64_t MarkGroups()
    {
        View marks(this->shape_);
        int64_t rows = 1;
        int64_t axis = marks.rank - 1;
        do {
            marks.stride[axis--] = 0;
            const int64_t more = axis >= 0 ? rows * marks.extent[axis] : 0;
            if (more == 0 || plan_->key.extent[0] % more != 0 || plan_->value.extent[0] % more != 0) {
                break;
            }
            rows = more;
        } while (true);
        this->Add(nullptr, nullptr, marks, BLOCK_BYTES);
        return rows;
    }

    // A step has many keys, since the sums are read and written once for each. Both vector cores get rows, and where
    // there are few blocks they shrink, so that more cube cores have one.
    bool CutTiles(int64_t groupRows)
    {
        constexpr int64_t kStepKeys = 512;
        constexpr int64_t kLanes = 8192;
        plan_->groups = static_cast<int32_t>(Lesser(CountPieces(rows_, groupRows), INT32_MAX));
        const int64_t shared = CountPieces(rows_, Greater(plan_->cores, 1));
        blockRows_ = Lesser(Lesser(BLOCK_ROWS, PadTo(shared, BAND)), groupRows);
        int64_t tiles = 2;
        Candidate candidate;
        candidate.innerRuns = this->space_.foldedRuns;
        candidate.elements[0] = Lesser(Greater(kStepKeys, kLanes / blockRows_ / 2 / kStepKeys * kStepKeys), plan_->keys);
        this->PairOperands();
        for (;;) {
            candidate.elements[1] = Greater(blockRows_ / tiles, 1);
            if (this->Try(candidate)) {
                return true;
            }
            if (candidate.elements[1] > 1) {
                tiles += tiles < 16 ? 2 : tiles;
            } else if (candidate.elements[0] > 1) {
                candidate.elements[0] /= 2;
            } else {
                return false;
            }
        }
    }

    void LayOutRows(Ledger& ledger) override
    {
        constexpr int64_t kWidestPiece = 1024;  // that a repeat's stride spans
        constexpr int64_t kResultBlock = BLOCK_BYTES / 2;
        StagePlanner<RUNS, OPERANDS>::LayOutRows(ledger);
        const SpaceTiling<RUNS>& space = this->space_;
        const int64_t rows = this->tile_.rows;
        const int64_t room = Lesser(Greater(space.tileLength / 2, 2 * kWidestPiece) / rows, kWidestPiece);
        plan_->tileRows = static_cast<int32_t>(rows);
        plan_->tileKeys = static_cast<int32_t>(this->tile_.length);
        plan_->groupTiles = space.keptTiles / plan_->groups;
        plan_->blockTiles = static_cast<int32_t>(Greater(blockRows_ / rows, 1));
        plan_->pitch = static_cast<int32_t>(PadTo(plan_->tileKeys, kResultBlock));
        for (int32_t run = 0; run < RUNS; ++run) {
            plan_->pitch = space.rowLayout[run] == 1 ? space.tileLayout[run] : plan_->pitch;
        }
        plan_->pieceWidth = static_cast<int32_t>(Lesser(PadTo(Greater(plan_->width, 1), kResultBlock), room & -kResultBlock));
        const int64_t pieceBytes = rows * plan_->pieceWidth * sizeof(float);
        const int64_t stateBytes = PadTo(rows, kFloatBlock) * sizeof(float);
        ledger.leastInBytes = Greater(ledger.leastInBytes, 2 * pieceBytes);
        ledger.outBytes = Greater(ledger.outBytes, pieceBytes);
        ledger.Temp(stateBytes * kFloatBlock);
        plan_->statesAt = ledger.Scratch(CountPieces(plan_->blockTiles, 2) * ROW_STATES * stateBytes);
    }

    double Share(const Timing&, Ledger&) override
    {
        return 0;
    }

    void WriteBounds()
    {
        for (int32_t each = 0; each < plan_->bounds; ++each) {
            BoundTiling<RUNS>& bound = plan_->bound[each];
            bound.offset = bounds_[each]->offset;
            for (int32_t run = 0; run < RUNS; ++run) {
                (((this->space_.foldedRuns >> run) & 1) != 0 ? bound.keyStride : bound.stride[run]) = bounds_[each]->stride[run];
            }
        }
    }

    void ReserveRings()
    {
        constexpr int64_t kCacheLine = 512;
        const int64_t rows = 2 * plan_->blockTiles * plan_->tileRows;
        const int64_t sumBytes = PadTo(rows * plan_->width * sizeof(float), kCacheLine);
        plan_->weightsAt = PadTo(rows * plan_->pitch * sizeof(float), kCacheLine);
        plan_->mixedAt = plan_->weightsAt + PadTo(rows * plan_->pitch * weightBytes_, kCacheLine);
        plan_->sumsAt = plan_->mixedAt + sumBytes;
        plan_->ringBytes = plan_->sumsAt + sumBytes;
        plan_->ringAt = this->resources_.Reserve(plan_->cores * plan_->ringBytes);
    }

    AttentionTiling<RUNS>* plan_ = nullptr;
    StageOperand<RUNS>* bounds_[MOST_BOUNDS] = {};
    int64_t weightBytes_ = 0;
    int64_t rows_ = 1;
    int64_t blockRows_ = 1;
    bool isWritten_ = true;
};

}  // namespace ascendgen::v1::host

#endif  // ASCENDGEN_V1_HOST_ATTENTION_PLAN_H
