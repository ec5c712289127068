// From a tile to one value for each of its rows.
#ifndef ASCENDGEN_V1_DEVICE_REDUCE_H
#define ASCENDGEN_V1_DEVICE_REDUCE_H

#include "combine.h"
#include "tables.h"
#include "work.h"

namespace ascendgen::v1 {

constexpr int32_t FLOAT_BLOCK = BLOCK_BYTES / sizeof(float);
constexpr int32_t FLOAT_LANES = FLOAT_BLOCK * REPEAT_BLOCKS;

// One value from each block. `mask` is a count of lanes, or their bits. The strides are in blocks.
template <Binary OP, typename Mask>
__aicore__ inline void ReduceBlocks(const LocalTensor<float>& dst, const LocalTensor<float>& src, int32_t repeats,
                                    const Mask& mask, int32_t dstStride = 1, int32_t srcStride = REPEAT_BLOCKS)
{
    if constexpr (OP == Binary::ADD) {
        BlockReduceSum(dst, src, repeats, mask, dstStride, 1, srcStride);
    } else if constexpr (OP == Binary::MAX) {
        BlockReduceMax(dst, src, repeats, mask, dstStride, 1, srcStride);
    } else {
        BlockReduceMin(dst, src, repeats, mask, dstStride, 1, srcStride);
    }
}

// For rows of one repeat at most. It takes as long as seven repeats of ReduceBlocks on the 910B.
template <Binary OP>
__aicore__ inline void ReduceShortRows(const LocalTensor<float>& dst, const LocalTensor<float>& src, int32_t columns,
                                       int32_t rows, int32_t pitchBlocks)
{
    if constexpr (OP == Binary::ADD) {
        WholeReduceSum(dst, src, columns, rows, 1, 1, pitchBlocks);
    } else if constexpr (OP == Binary::MAX) {
        WholeReduceMax(dst, src, columns, rows, 1, 1, pitchBlocks, ReduceOrder::ORDER_ONLY_VALUE);
    } else {
        WholeReduceMin(dst, src, columns, rows, 1, 1, pitchBlocks, ReduceOrder::ORDER_ONLY_VALUE);
    }
}

// Every reduction is a tree, so its error grows with the logarithm of the length, and its order is fixed. Its first
// level goes to the cursor's temporary room, which leaves the source as it was.
template <int32_t RUNS>
class Reducer {
public:
    __aicore__ inline void Init(const FoldTiling* plan, TileCursor<RUNS>* tile)
    {
        plan_ = plan;
        tile_ = tile;
    }

    // Whether vector functions do the work of the methods below. They walk the rows that the next three describe.
    __aicore__ inline bool InRegisters() const
    {
        return plan_->mode == FOLD_REGISTERS;
    }

    __aicore__ inline int32_t Rows() const
    {
        return tile_->rows;
    }

    __aicore__ inline int32_t Pitch() const
    {
        return plan_->pitch;
    }

    __aicore__ inline int32_t Length() const
    {
        return tile_->length;
    }

    template <typename T>
    __aicore__ inline void Sum(const LocalTensor<T>& dst, const LocalTensor<T>& src)
    {
        Reduce<Binary::ADD>(dst, src);
    }

    template <typename T>
    __aicore__ inline void Product(const LocalTensor<T>& dst, const LocalTensor<T>& src)
    {
        Reduce<Binary::MUL>(dst, src);
    }

    template <typename T>
    __aicore__ inline void Greatest(const LocalTensor<T>& dst, const LocalTensor<T>& src)
    {
        Reduce<Binary::MAX>(dst, src);
    }

    template <typename T>
    __aicore__ inline void Least(const LocalTensor<T>& dst, const LocalTensor<T>& src)
    {
        Reduce<Binary::MIN>(dst, src);
    }

    // Only floats have an instruction that reduces a row. Indices sort as floats do, once they are clear of the
    // subnormals. This one does change its source.
    __aicore__ inline void LeastIndex(const LocalTensor<int32_t>& dst, const LocalTensor<int32_t>& src)
    {
        constexpr int32_t LEAST_NORMAL = 0x00800000;
        Adds(src, src, LEAST_NORMAL, tile_->count);
        PipeBarrier<PIPE_V>();
        Least(As<float>(dst), As<float>(src));
        PipeBarrier<PIPE_V>();
        Adds(dst, dst, -LEAST_NORMAL, tile_->rows);
    }

    // Reduces `length` lines of `pitch` values to one line, by halves. `inTemp`: they lie in the temporary room.
    template <Binary OP, typename T>
    __aicore__ inline void ReduceColumns(const LocalTensor<T>& dst, LocalTensor<T> lines, int32_t length, int32_t pitch,
                                         bool inTemp)
    {
        constexpr int32_t BLOCK = BLOCK_BYTES / sizeof(T);
        const LocalTensor<T> temp = tile_->template Temp<T>();
        if (length == 1) {
            DataCopy(dst, lines, RoundedUp(tile_->rows, BLOCK));
        }
        while (length > 1) {
            const int32_t upper = Pieces(length, 2);
            const int32_t kept = pitch % BLOCK != 0 && length > BLOCK ? RoundedUp(upper, BLOCK) : upper;
            const int32_t count = (length - kept - 1) * pitch + tile_->rows;
            if (!inTemp && 2 * kept > length) {  // the lines in the middle have no partner
                const int32_t middle = (length - kept) * pitch / BLOCK * BLOCK;
                DataCopy(temp[middle], lines[middle], RoundedUp(kept * pitch, BLOCK) - middle);
                PipeBarrier<PIPE_V>();
            }
            const LocalTensor<T> rest = kept * pitch % BLOCK == 0 ? lines[kept * pitch] :
                Shifted(lines, kept * pitch, count);
            Combine<OP>(kept == 1 ? dst : temp, lines, rest, count);
            lines = temp;
            inTemp = true;
            length = kept;
            if (length > 1) {
                PipeBarrier<PIPE_V>();
            }
        }
    }

private:
    template <Binary OP, typename T>
    __aicore__ inline void Reduce(const LocalTensor<T>& dst, const LocalTensor<T>& src)
    {
        if constexpr (NEEDS_SCALAR_LOOP<T>) {
            FillWith(dst, Neutral<OP, T>(), tile_->rows);
            CombineOneByOne<OP, false>(dst, dst, src, *tile_);
        } else if (plan_->mode == FOLD_ROWS) {
            ReduceRows<OP>(As<float>(dst), As<float>(src));
        } else {
            const bool permutes = plan_->mode == FOLD_PERMUTED;
            ReduceColumns<OP>(dst, permutes ? Permuted(src) : src, tile_->length, plan_->pitch, permutes);
        }
    }

    template <typename T>
    __aicore__ inline LocalTensor<T> Permuted(const LocalTensor<T>& src)
    {
        const LocalTensor<int32_t> table = tile_->template Scratch<int32_t>(plan_->tableAt);
        const LocalTensor<int32_t> temp = tile_->template Temp<int32_t>();
        if (tableElement_ != sizeof(T)) {
            const SpaceTiling<RUNS>& space = *tile_->space;
            int32_t layout[RUNS];
            int32_t lanes = plan_->pitch;
            for (int32_t run = RUNS - 1; run >= 0; --run) {
                const bool isFolded = ((space.foldedRuns >> run) & 1) != 0 && space.box[run] > 1;
                layout[run] = isFolded ? lanes : space.rowLayout[run];
                lanes *= isFolded ? space.box[run] : 1;
            }
            BuildOffsets<T>(table, {RUNS, layout, space.tileLayout, space.box, lanes, 0}, temp);
            tableElement_ = sizeof(T);
            PipeBarrier<PIPE_V>();
        }
        PermuteElements(As<T>(temp), src, table, tile_->length * plan_->pitch);
        PipeBarrier<PIPE_V>();
        return As<T>(temp);
    }

    // Each level leaves one value of every block, behind the level before.
    template <Binary OP>
    __aicore__ inline void ReduceRows(const LocalTensor<float>& dst, LocalTensor<float> src) const
    {
        const int32_t rows = tile_->rows;
        const int32_t shortest = rows <= FEW_ROWS ? FLOAT_LANES : FLOAT_BLOCK;
        LocalTensor<float> next = tile_->template Temp<float>();
        int32_t length = tile_->length;
        int32_t pitch = plan_->pitch;
        while (length > shortest || (rows > FEW_ROWS && pitch > FLOAT_BLOCK)) {
            ReduceLevel<OP>(next, src, length, pitch);
            PipeBarrier<PIPE_V>();
            length = Pieces(length, FLOAT_BLOCK);
            pitch = RoundedUp(length, FLOAT_BLOCK);
            src = next;
            next = next[rows * pitch];
        }
        if (rows <= FEW_ROWS) {
            ReduceShortRows<OP>(dst, src, length, rows, pitch / FLOAT_BLOCK);
        } else {
            const uint64_t eachBlock[2] = {((uint64_t{1} << length) - 1) * 0x0101010101010101, 0};
            ReduceBlocks<OP>(dst, src, Pieces(rows, REPEAT_BLOCKS), eachBlock);
        }
    }

    template <Binary OP>
    __aicore__ inline void ReduceLevel(const LocalTensor<float>& dst, const LocalTensor<float>& src, int32_t length,
                                       int32_t pitch) const
    {
        const int32_t rows = tile_->rows;
        const int32_t repeats = length / FLOAT_LANES;
        const int32_t dstBlocks = Pieces(length, FLOAT_LANES);
        int32_t column = 0;
        if (pitch == repeats * FLOAT_LANES) {
            ReduceBlocks<OP>(dst, src, rows * repeats, FLOAT_LANES);
            return;
        }
        if (rows < repeats) {
            for (int32_t row = 0; row < rows; ++row) {
                ReduceBlocks<OP>(dst[row * dstBlocks * FLOAT_BLOCK], src[row * pitch], repeats, FLOAT_LANES);
            }
            column = repeats * FLOAT_LANES;
        }
        for (; column < length; column += FLOAT_LANES) {
            for (int32_t row = 0; row < rows; row += MOST_REPEATS) {
                ReduceBlocks<OP>(dst[row * dstBlocks * FLOAT_BLOCK + column / FLOAT_BLOCK], src[row * pitch + column],
                                 Smaller(MOST_REPEATS, rows - row), Smaller(FLOAT_LANES, length - column), dstBlocks,
                                 pitch / FLOAT_BLOCK);
            }
        }
    }

    // An aligned copy of a few values that do not start on a block.
    template <typename T>
    __aicore__ inline LocalTensor<T> Shifted(const LocalTensor<T>& src, int32_t first, int32_t count)
    {
        const LocalTensor<int32_t> steps = tile_->template Scratch<int32_t>(plan_->shiftAt);
        if (!stepsBuilt_) {
            CreateVecIndex(steps, 0, SHIFT_LENGTH);
            PipeBarrier<PIPE_V>();
            Muls(steps, steps, static_cast<int32_t>(sizeof(float)), SHIFT_LENGTH);
            PipeBarrier<PIPE_V>();
            stepsBuilt_ = true;
        }
        PermuteElements(As<T>(steps[SHIFT_LENGTH]), src, steps, count, first);
        PipeBarrier<PIPE_V>();
        return As<T>(steps[SHIFT_LENGTH]);
    }

    const FoldTiling* plan_;
    TileCursor<RUNS>* tile_;
    uint32_t tableElement_ = 0;  // the element size that the table is built for
    bool stepsBuilt_ = false;
};

}  // namespace ascendgen::v1

#endif  // ASCENDGEN_V1_DEVICE_REDUCE_H
