// The plan for a matrix product, from the strides of its three tensors.
#ifndef ASCENDGEN_V1_HOST_PRODUCT_PLAN_H
#define ASCENDGEN_V1_HOST_PRODUCT_PLAN_H

#include "product_axes.h"
#include "product_tiles.h"

namespace ascendgen::v1::host {

// Each view has the axes of its batch, then those of its matrices' rows, and then those of their columns.
template <int32_t RUNS>
class ProductPlanner {
public:
    ProductPlanner(ProductTiling<RUNS>& plan, Resources& resources, int64_t operandBytes, int64_t resultBytes)
        : plan_(plan), resources_(resources), operandBytes_(operandBytes), resultBytes_(resultBytes)
    {
    }

    // Comes first. It has every element of a dense tensor once.
    void Result(const View& view, int64_t rowAxes, int64_t columnAxes)
    {
        batch_.Describe(kResult, view, 0, view.rank - rowAxes - columnAxes);
        Matrices(kResult, view, rows_, rowAxes, columns_, columnAxes);
    }

    void Left(const View& view, int64_t rowAxes, int64_t depthAxes)
    {
        plan_.left.offset = view.offset;
        Matrices(kLeft, view, rows_, rowAxes, depth_, depthAxes);
    }

    void Right(const View& view, int64_t depthAxes, int64_t columnAxes)
    {
        plan_.right.offset = view.offset;
        Matrices(kRight, view, depth_, depthAxes, columns_, columnAxes);
    }

    // In place of Right, for a ragged product: a matrix for each group of rows.
    void Groups(const View& view)
    {
        Right(view, 1, 1);
        batch_.Add({view.extent[0], {0, view.stride[0], 0}});
        isRagged_ = true;
    }

    // The stage before is still writing this operand, of `elements` in all, when the product starts.
    void Awaits(bool isLeft, int64_t elements)
    {
        plan_.awaitsLeft = isLeft;
        awaited_ = elements;
    }

    // The next stage starts on the result while the product is still writing it. Its space, of `elements` in all,
    // has `rows` equal parts, and each reads only its own part of the result.
    void IsFollowed(int64_t rows, int64_t elements)
    {
        plan_.isFollowed = true;
        followingRows_ = Greater(rows, 1);
        plan_.outgoing.spaceRow = Greater(elements / followingRows_, 1);
    }

    // False if an index has too many runs.
    bool Finish()
    {
        const bool isEmpty = rows_.Size() == 0 || columns_.Size() == 0 || (batch_.Size() == 0 && !isRagged_);
        if (isEmpty) {
            rows_.count = columns_.count = depth_.count = batch_.count = 0;
        }
        Arrange();
        plan_.batches = isEmpty ? 0 : batch_.Size();
        plan_.rows = rows_.Size();
        plan_.columns = columns_.Size();
        plan_.depth = depth_.Size();
        const int64_t slabs = Greater(isRagged_ ? Lesser(plan_.batches, plan_.rows) : plan_.batches, 1);
        const ProductShape shape{slabs, isRagged_ ? CountPieces(plan_.rows, slabs) : plan_.rows, plan_.columns,
            plan_.depth, plan_.span, operandBytes_, resultBytes_, plan_.left.linesAreDeep, plan_.right.linesAreDeep,
            isRagged_};
        const ProductTile tile = ProductTiles(shape, resources_).Best();
        plan_.tileRows = static_cast<int32_t>(tile.rows);
        plan_.tileColumns = static_cast<int32_t>(tile.columns);
        plan_.chunkDepth = static_cast<int32_t>(tile.chunkDepth);
        plan_.cube = tile.cube;
        plan_.parts = static_cast<int16_t>(tile.parts);
        plan_.cores = static_cast<int16_t>(isEmpty ? 0 : tile.cores);
        StackTiles(tile);
        PlanIncoming(tile);
        PlanOutgoing(tile);
        if (tile.parts > 1) {
            plan_.partsAt = resources_.Reserve(tile.parts * ResultSize() * 4);
        }
        resources_.UseCores(2 * tile.cores);
        return Write(kLeft, plan_.left, rows_, depth_, plan_.left.linesAreDeep) &&
            Write(kRight, plan_.right, columns_, depth_, plan_.right.linesAreDeep) &&
            Write(kResult, plan_.result, rows_, columns_, true);
    }

private:
    using Tensor = ProductAxes::Tensor;
    static constexpr Tensor kLeft = ProductAxes::kLeft;
    static constexpr Tensor kRight = ProductAxes::kRight;
    static constexpr Tensor kResult = ProductAxes::kResult;

    void Matrices(Tensor tensor, const View& view, ProductAxes& first, int64_t firstAxes, ProductAxes& second,
                  int64_t secondAxes)
    {
        const int64_t batchAxes = view.rank - firstAxes - secondAxes;
        for (int32_t place = 0; place < batch_.count; ++place) {
            const int64_t own = batchAxes - 1 - place;
            batch_.axis[place].stride[tensor] = own >= 0 && view.extent[own] != 1 ? view.stride[own] : 0;
        }
        first.Describe(tensor, view, batchAxes, firstAxes);
        second.Describe(tensor, view, batchAxes + firstAxes, secondAxes);
    }

    int64_t ResultSize() const
    {
        return (isRagged_ ? 1 : plan_.batches) * plan_.rows * plan_.columns;
    }

    // A copy moves lines of neighbours. So the result's become its columns, and no tile or chunk goes past a line's end.
    void Arrange()
    {
        if (!isRagged_) {
            SpreadSharedBatch();
        }
        if (!isRagged_ && rows_.HasNeighbours(kResult)) {
            Swap();
        }
        rows_.SortFor(rows_.HasNeighbours(kLeft) ? kLeft : kResult);
        columns_.SortFor(kResult);
        depth_.SortFor(depth_.HasNeighbours(kLeft) || !depth_.HasNeighbours(kRight) ? kLeft : kRight);
        plan_.left.linesAreDeep = depth_.Contiguous(kLeft) >= rows_.Contiguous(kLeft);
        plan_.right.linesAreDeep = depth_.Contiguous(kRight) >= columns_.Contiguous(kRight);
        plan_.span = Greater(depth_.Size(), 1);
        int64_t width = columns_.Contiguous(kResult);
        if (plan_.left.linesAreDeep) {
            plan_.span = Lesser(plan_.span, depth_.Contiguous(kLeft));
        } else {
            rows_.MoveBeyond(rows_.Contiguous(kLeft), batch_);
        }
        if (plan_.right.linesAreDeep) {
            plan_.span = Lesser(plan_.span, depth_.Contiguous(kRight));
        } else {
            width = Lesser(width, columns_.Contiguous(kRight));
        }
        columns_.MoveBeyond(width, batch_);
        batch_.SortFor(kResult);
    }

    // Matrices that meet the same other operand make one larger matrix.
    void SpreadSharedBatch()
    {
        const int32_t count = batch_.count;
        batch_.count = 0;
        for (int32_t place = 0; place < count; ++place) {
            const ProductAxes::Axis axis = batch_.axis[place];
            (axis.stride[kRight] == 0 ? rows_ : axis.stride[kLeft] == 0 ? columns_ : batch_).Add(axis);
        }
    }

    void Swap()
    {
        const ProductAxes rows = rows_;
        rows_ = columns_;
        columns_ = rows;
        batch_.Swap();
        rows_.Swap();
        columns_.Swap();
        depth_.Swap();
        const int64_t offset = plan_.left.offset;
        plan_.left.offset = plan_.right.offset;
        plan_.right.offset = offset;
        plan_.awaitsLeft = !plan_.awaitsLeft;
        plan_.isSwapped = true;
    }

    // Going along the rows finishes them soonest, but reads all of the right operand again for each row of tiles. If
    // that would not stay in the L2 cache, the tiles in hand at one time form a block.
    void StackTiles(const ProductTile& tile)
    {
        const double cachedBytes = (resources_.is950 ? 128 : 192) * 1024 * 1024 / 2;
        const double rightBytes = static_cast<double>(plan_.columns) * static_cast<double>(plan_.depth * operandBytes_);
        const double side = __builtin_sqrt(static_cast<double>(tile.cores * tile.columns / tile.rows));
        plan_.stackedTiles = static_cast<int16_t>(rightBytes > cachedBytes ? Maximum(side, 1.0) : 1);
    }

    // More rounds leave less to do before the first, and each holds the vector cores up.
    void PlanIncoming(const ProductTile& tile)
    {
        if (awaited_ < 0) {
            return;
        }
        const Tensor tensor = plan_.awaitsLeft ? kLeft : kRight;
        const bool isDeep = (plan_.awaitsLeft ? plan_.left : plan_.right).linesAreDeep;
        int64_t reach = -1;
        const bool rises = (isDeep ? plan_.awaitsLeft ? rows_ : columns_ : depth_).Rises(tensor, reach);
        const double writing = static_cast<double>(awaited_ * operandBytes_) / resources_.rates.memoryBytesPerCycle;
        const int64_t rounds = rises ? WorthwhileRounds(Minimum(writing, tile.cycles)) : 1;
        plan_.incoming.step = CountPieces(awaited_, rounds);
        plan_.incoming.rounds = static_cast<int32_t>(rounds);
    }

    // A round takes whole rows of tiles, at least as many as the cores have in hand at one time.
    void PlanOutgoing(const ProductTile& tile)
    {
        if (!plan_.isFollowed || tile.parts > 1) {
            return;
        }
        int64_t reach = plan_.columns - 1;
        const bool rises = rows_.Rises(kResult, reach) && (isRagged_ || batch_.Rises(kResult, reach));
        const int64_t total = Greater(ResultSize(), 1);
        const int64_t stack = Lesser(plan_.stackedTiles * tile.rows, plan_.rows) * plan_.columns;
        const int64_t inHand = tile.cores * Lesser(tile.rows, plan_.rows) * Lesser(tile.columns, plan_.columns);
        const int64_t least = Greater(inHand, CountPieces(total, MOST_ROUNDS));
        const int64_t step = rises ? CountPieces(least, stack) * stack : total;
        plan_.outgoing.step = step;
        plan_.outgoing.rounds = static_cast<int32_t>(CountPieces(total, step));
        plan_.outgoing.tensorRow = total / followingRows_;
    }

    static int64_t WorthwhileRounds(double cycles)
    {
        const double best = __builtin_sqrt(cycles / (kLoadLatency + kStoreLatency));
        return static_cast<int64_t>(Minimum(Maximum(best, 1.0), double{MOST_ROUNDS}));
    }

    bool Write(Tensor tensor, MatrixTiling<RUNS>& matrix, const ProductAxes& breadth, const ProductAxes& depth,
               bool isDeep) const
    {
        return batch_.WriteRuns(tensor, matrix, BY_BATCH) &&
            (isDeep ? breadth : depth).WriteRuns(tensor, matrix, BY_LINE) &&
            (isDeep ? depth : breadth).WriteRuns(tensor, matrix, ALONG_LINE);
    }

    ProductTiling<RUNS>& plan_;
    Resources& resources_;
    const int64_t operandBytes_;
    const int64_t resultBytes_;
    ProductAxes batch_;
    ProductAxes rows_;
    ProductAxes columns_;
    ProductAxes depth_;
    int64_t awaited_ = -1;
    int64_t followingRows_ = 1;
    bool isRagged_ = false;
};

}  // namespace ascendgen::v1::host

#endif  // ASCENDGEN_V1_HOST_PRODUCT_PLAN_H
