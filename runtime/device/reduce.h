// From a tile to one value for each of its rows, and back.
#ifndef ASCENDGEN_V1_DEVICE_REDUCE_H
#define ASCENDGEN_V1_DEVICE_REDUCE_H

#include "arrange.h"

namespace ascendgen::v1 {

constexpr int32_t FLOAT_BLOCK = BLOCK_BYTES / sizeof(float);
constexpr int32_t FLOAT_LANES = FLOAT_BLOCK * REPEAT_BLOCKS;

enum class Reduction { SUM, MAX, MIN };

// `lanes` is a count, or a mask, repeats and strides.
template <Reduction OP, typename T, typename... Lanes>
__aicore__ inline void Combine(const LocalTensor<T>& dst, const LocalTensor<T>& a, const LocalTensor<T>& b,
                               Lanes... lanes)
{
    if constexpr (OP == Reduction::SUM) {
        Add(dst, a, b, lanes...);
    } else if constexpr (OP == Reduction::MAX) {
        Max(dst, a, b, lanes...);
    } else {
        Min(dst, a, b, lanes...);
    }
}

// For rows of one repeat at most.
template <Reduction OP>
__aicore__ inline void ReduceShortRows(const LocalTensor<float>& dst, const LocalTensor<float>& src, int32_t columns,
                                       int32_t rows, int32_t pitchBlocks)
{
    if constexpr (OP == Reduction::SUM) {
        WholeReduceSum(dst, src, columns, rows, 1, 1, pitchBlocks);
    } else if constexpr (OP == Reduction::MAX) {
        WholeReduceMax(dst, src, columns, rows, 1, 1, pitchBlocks, ReduceOrder::ORDER_ONLY_VALUE);
    } else {
        WholeReduceMin(dst, src, columns, rows, 1, 1, pitchBlocks, ReduceOrder::ORDER_ONLY_VALUE);
    }
}

// Every reduction combines halves, so its error grows with the logarithm of the length, and its order is fixed.
// All of them overwrite their source.
template <int32_t RUNS>
class Reducer {
public:
    __aicore__ inline void Init(const FoldTiling<RUNS>* plan, TileCursor<RUNS>* tile)
    {
        plan_ = plan;
        tile_ = tile;
    }

    template <typename T>
    __aicore__ inline void Sum(const LocalTensor<T>& dst, const LocalTensor<T>& src)
    {
        Reduce<Reduction::SUM>(dst, src);
    }

    template <typename T>
    __aicore__ inline void Greatest(const LocalTensor<T>& dst, const LocalTensor<T>& src)
    {
        Reduce<Reduction::MAX>(dst, src);
    }

    template <typename T>
    __aicore__ inline void Least(const LocalTensor<T>& dst, const LocalTensor<T>& src)
    {
        Reduce<Reduction::MIN>(dst, src);
    }

    // Only floats have an instruction that reduces a row. Indices sort as floats do, once they are clear of the
    // subnormals.
    __aicore__ inline void LeastIndex(const LocalTensor<int32_t>& dst, const LocalTensor<int32_t>& src)
    {
        constexpr int32_t LEAST_NORMAL = 0x00800000;
        Adds(src, src, LEAST_NORMAL, tile_->count);
        PipeBarrier<PIPE_V>();
        Least(As<float>(dst), As<float>(src));
        PipeBarrier<PIPE_V>();
        Adds(dst, dst, -LEAST_NORMAL, tile_->rows);
    }

    // Reduces `length` lines of `pitch` values to one line.
    template <Reduction OP, typename T>
    __aicore__ inline void ReduceColumns(const LocalTensor<T>& dst, const LocalTensor<T>& lines, int32_t length,
                                         int32_t pitch)
    {
        constexpr int32_t BLOCK = BLOCK_BYTES / sizeof(T);
        if (length == 1) {
            DataCopy(dst, lines, RoundedUp(tile_->rows, BLOCK));
        }
        while (length > 1) {
            const int32_t upper = Pieces(length, 2);
            const int32_t kept = pitch % BLOCK != 0 && length > BLOCK ? RoundedUp(upper, BLOCK) : upper;
            const int32_t count = (length - kept - 1) * pitch + tile_->rows;
            const LocalTensor<T> rest = kept * pitch % BLOCK == 0 ? lines[kept * pitch] :
                Shifted(lines, kept * pitch, count);
            Combine<OP>(kept == 1 ? dst : lines, lines, rest, count);
            length = kept;
            if (length > 1) {
                PipeBarrier<PIPE_V>();
            }
        }
    }

private:
    template <Reduction OP, typename T>
    __aicore__ inline void Reduce(const LocalTensor<T>& dst, const LocalTensor<T>& src)
    {
        if (plan_->mode == FOLD_ROWS) {
            ReduceRows<OP>(As<float>(dst), As<float>(src));
        } else {
            ReduceColumns<OP>(dst, plan_->mode == FOLD_COLUMNS ? src : Permuted(src), tile_->length, plan_->pitch);
        }
    }

    template <typename T>
    __aicore__ inline LocalTensor<T> Permuted(const LocalTensor<T>& src)
    {
        const LocalTensor<int32_t> table = tile_->template Scratch<int32_t>(plan_->tableAt);
        const LocalTensor<int32_t> temp = tile_->template Temp<int32_t>();
        if (tableElement_ != sizeof(T)) {
            const SpaceTiling<RUNS>& space = *tile_->space;
            BuildOffsets<T>(table, {RUNS, plan_->permuted, space.tileLayout, space.box, plan_->permutedLength, 0},
                            temp);
            tableElement_ = sizeof(T);
            PipeBarrier<PIPE_V>();
        }
        PermuteElements(As<T>(temp), src, table, tile_->length * plan_->pitch);
        PipeBarrier<PIPE_V>();
        return As<T>(temp);
    }

    template <Reduction OP>
    __aicore__ inline void ReduceRows(const LocalTensor<float>& dst, const LocalTensor<float>& src) const
    {
        constexpr int32_t WIDEST_STRIDE = 255;
        const int32_t pitch = plan_->pitch;
        const int32_t pitchBlocks = pitch / FLOAT_BLOCK;
        const int32_t rows = tile_->rows;
        int32_t length = tile_->length;
        while (length > FLOAT_LANES) {
            const int32_t kept = RoundedUp(Pieces(length, 2), FLOAT_LANES);
            const int32_t rest = length - kept;
            if (rows * FLOAT_LANES < rest || pitchBlocks > WIDEST_STRIDE) {
                for (int32_t row = 0; row < rows; ++row) {
                    Combine<OP>(src[row * pitch], src[row * pitch], src[row * pitch + kept], rest);
                }
            } else {
                const BinaryRepeatParams strides(1, 1, 1, pitchBlocks, pitchBlocks, pitchBlocks);
                for (int32_t column = 0; column < rest; column += FLOAT_LANES) {
                    const uint64_t columns = Smaller(FLOAT_LANES, rest - column);
                    Combine<OP>(src[column], src[column], src[kept + column], columns, static_cast<uint8_t>(rows),
                                strides);
                }
            }
            PipeBarrier<PIPE_V>();
            length = kept;
        }
        for (int32_t row = 0; row < rows; row += MOST_REPEATS) {
            ReduceShortRows<OP>(dst[row], src[row * pitch], length, Smaller(MOST_REPEATS, rows - row), pitchBlocks);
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

    const FoldTiling<RUNS>* plan_;
    TileCursor<RUNS>* tile_;
    uint32_t tableElement_ = 0;  // the element size that the table is built for
    bool stepsBuilt_ = false;
};

// Gives every element of the tile the value of its row.
template <typename T, int32_t RUNS>
class Spreader {
public:
    __aicore__ inline void Init(const ArrangeTiling<RUNS>* plan, TileCursor<RUNS>* tile)
    {
        plan_ = plan;
        temp_ = tile->template Temp<T>();
        arranger_.Init(plan, tile->space->tileLayout, tile);
    }

    __aicore__ inline void Spread(const LocalTensor<T>& dst, const LocalTensor<T>& rowValues)
    {
        const int32_t length = RoundedUp<int32_t>(plan_->packedLength, BLOCK_BYTES / sizeof(T));
        if (plan_->mode <= ARRANGE_REPEAT) {
            DataCopy(dst, rowValues, length);
        } else if (plan_->mode == ARRANGE_TABLE) {
            // The rows' own buffer is too short a source for the vendor's checks.
            arranger_.BuildUnpackingTable();
            PipeBarrier<PIPE_V>();
            DataCopy(temp_, rowValues, length);
        }
        arranger_.Unpack(dst, plan_->mode == ARRANGE_TABLE ? temp_ : rowValues);
    }

private:
    const ArrangeTiling<RUNS>* plan_;
    LocalTensor<T> temp_;
    Arranger<T, RUNS> arranger_;
};

}  // namespace ascendgen::v1

#endif  // ASCENDGEN_V1_DEVICE_REDUCE_H
