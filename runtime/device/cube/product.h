// A whole matrix product: its tiles are dealt to the cube cores in turn, from the first rows of the result to the last.
#ifndef ASCENDGEN_V1_DEVICE_CUBE_PRODUCT_H
#define ASCENDGEN_V1_DEVICE_CUBE_PRODUCT_H

#include "unit.h"
#include "relay.h"

namespace ascendgen::v1 {

// Rows that meet one right operand: a member of the batch, or a group of a ragged product.
struct Slab {
    int64_t batch;
    int64_t firstTile;
    int64_t firstRow;
    int64_t rows;
};

// `Size` is the type of a ragged product's sizes.
template <typename T, typename Out, int32_t RUNS, typename Size = void>
class Product {
public:
    __aicore__ inline void Init(GM_ADDR left, GM_ADDR right, GM_ADDR result, GM_ADDR workspace,
                                const ProductTiling<RUNS>* plan, TPipe* pipe, GM_ADDR sizes = nullptr)
    {
        left_ = plan->isSwapped ? right : left;
        right_ = plan->isSwapped ? left : right;
        result_ = result;
        parts_ = workspace + plan->partsAt;
        sizes_ = sizes;
        plan_ = plan;
        pipe_ = pipe;
        incoming_.Init(&plan->incoming);
        if (plan->parts == 1) {
            outgoing_.Init(&plan->outgoing);
        }
    }

    // On a cube core. Each chunk is fetched while the one before is multiplied.
    __aicore__ inline void MultiplyTiles()
    {
        buffers_.Init(plan_->cube, pipe_);
        incoming_.Await(0);
        Start();
        Step next;
        bool hasNext = GetBlockIdx() < plan_->cores && Seek(next, GetBlockIdx());
        if (hasNext) {
            Fetch(next);
        }
        while (hasNext) {
            const Step step = next;
            hasNext = Advance(next);
            if (hasNext) {
                Fetch(next);
            }
            if (plan_->parts > 1) {
                cube_.Multiply(step.chunk, Tile<Sum>(parts_ + step.part * ResultSize() * sizeof(Sum), step));
            } else {
                cube_.Multiply(step.chunk, Tile<Out>(result_, step));
            }
            if (hasNext && step.chunk.isLast) {
                outgoing_.Written(next.lowest);
            }
        }
        outgoing_.AllWritten();
        incoming_.AwaitAll();
        buffers_.Finish();
    }

    // On a vector core. Where several cube cores shared the depth, adds up their results, always in one order.
    __aicore__ inline void AddParts()
    {
        if (plan_->parts == 1) {
            return;
        }
        const int64_t total = ResultSize();
        const int32_t room = PART_ELEMENTS / (plan_->parts + 1) / FLAT_STEP * FLAT_STEP;
        const Share own = ShareOf(Pieces<int64_t>(total, FLAT_STEP), 2 * GetBlockNum(), GetBlockIdx());
        const int64_t end = Smaller(own.end * FLAT_STEP, total);
        TBuf<TPosition::VECCALC> buffer;
        pipe_->InitBuffer(buffer, PART_ELEMENTS * sizeof(Sum));
        outgoing_.AwaitAll();
        for (int64_t offset = own.begin * FLAT_STEP; offset < end; offset += room) {
            AddStretch(buffer.Get<Sum>(), offset, Smaller<int64_t>(room, end - offset));
        }
        if (plan_->isFollowed) {
            SyncAll();
        }
    }

private:
    using Sum = SumOf<T>;
    static constexpr bool IS_RAGGED = !IsSameType<Size, void>::value;
    static constexpr int32_t PART_ELEMENTS = 40 * 1024;

    // One chunk of one tile.
    struct Step {
        Chunk chunk;
        int64_t tile;
        int64_t batch;
        int64_t row;
        int64_t column;
        int64_t part;
        int64_t start;  // along the depth
        int64_t end;
        int64_t lowest;  // no later tile writes before this element of the result
    };

    template <typename Element>
    __aicore__ inline Matrix<Element> Tile(GM_ADDR address, const Step& step) const
    {
        return MatrixAt<Element>(address, plan_->result, step.batch, step.row, step.column);
    }

    __aicore__ inline int64_t ResultSize() const
    {
        return plan_->batches * plan_->rows * plan_->columns;
    }

    __aicore__ inline void Start()
    {
        columnTiles_ = Pieces<int64_t>(plan_->columns, plan_->tileColumns);
        slab_ = {0, 0, 0, plan_->rows};
        if constexpr (IS_RAGGED) {
            // An earlier stage may have written the sizes, and copies go past the scalar unit's cache.
            DataCacheCleanAndInvalid<Size, CacheLine::ENTIRE_DATA_CACHE>(Sizes());
            slab_.rows = GroupRows();
        }
    }

    __aicore__ inline auto Sizes() const
    {
        GlobalTensor<Size> sizes;
        sizes.SetGlobalBuffer(reinterpret_cast<__gm__ Size*>(sizes_));
        return sizes;
    }

    // The rows that no group takes make one more.
    __aicore__ inline int64_t GroupRows() const
    {
        const int64_t left = plan_->rows - slab_.firstRow;
        if (slab_.batch == plan_->batches) {
            return left;
        }
        const Size size = Sizes().GetValue(slab_.batch);
        return size > 0 ? static_cast<int64_t>(Smaller<uint64_t>(size, left)) : 0;
    }

    __aicore__ inline int64_t SlabTiles() const
    {
        return Pieces<int64_t>(slab_.rows, plan_->tileRows) * columnTiles_ * plan_->parts;
    }

    // False if there is no such tile. Tiles are sought in rising order.
    __aicore__ inline bool SeekSlab(int64_t tile)
    {
        if constexpr (IS_RAGGED) {
            while (tile >= slab_.firstTile + SlabTiles()) {
                if (slab_.firstRow + slab_.rows == plan_->rows) {
                    return false;
                }
                slab_ = {slab_.batch + 1, slab_.firstTile + SlabTiles(), slab_.firstRow + slab_.rows, 0};
                slab_.rows = GroupRows();
            }
            return true;
        } else {
            slab_.batch = tile / SlabTiles();
            slab_.firstTile = slab_.batch * SlabTiles();
            return slab_.batch < plan_->batches;
        }
    }

    __aicore__ inline bool Seek(Step& step, int64_t tile)
    {
        if (!SeekSlab(tile)) {
            return false;
        }
        const ProductTiling<RUNS>& plan = *plan_;
        const int64_t place = (tile - slab_.firstTile) / plan.parts;
        const int64_t top = place / (plan.stackedTiles * columnTiles_) * plan.stackedTiles;
        const int64_t stacked = Smaller<int64_t>(plan.stackedTiles, Pieces<int64_t>(slab_.rows, plan.tileRows) - top);
        const int64_t inStack = place - top * columnTiles_;
        const int64_t row = (top + inStack % stacked) * plan.tileRows;
        step.tile = tile;
        step.batch = slab_.batch;
        step.row = slab_.firstRow + row;
        step.column = inStack / stacked * plan.tileColumns;
        step.part = tile % plan.parts;
        step.lowest =
            MatrixAt<Out>(result_, plan.result, step.batch, slab_.firstRow + top * plan.tileRows, 0).LineOffset(0);

        const int64_t inSpan = Pieces<int64_t>(plan.span, plan.chunkDepth);
        const int64_t spans = slab_.batch < plan.batches ? plan.depth / plan.span : 0;
        const Share chunks = ShareOf(spans * inSpan, plan.parts, step.part);
        step.start = chunks.begin / inSpan * plan.span + chunks.begin % inSpan * plan.chunkDepth;
        step.end = chunks.end / inSpan * plan.span + chunks.end % inSpan * plan.chunkDepth;
        step.chunk.rows = Smaller<int64_t>(plan.tileRows, slab_.rows - row);
        step.chunk.columns = Smaller<int64_t>(plan.tileColumns, plan.columns - step.column);
        step.chunk.leftIsDeep = plan.left.linesAreDeep;
        step.chunk.rightIsDeep = plan.right.linesAreDeep;
        step.chunk.isFirst = true;
        Measure(step);
        return true;
    }

    __aicore__ inline void Measure(Step& step) const
    {
        const int64_t left = Smaller(step.end - step.start, plan_->span - step.start % plan_->span);
        step.chunk.depth = Smaller<int64_t>(plan_->chunkDepth, left);
        step.chunk.isLast = step.start + step.chunk.depth == step.end;
    }

    __aicore__ inline bool Advance(Step& step)
    {
        if (step.chunk.isLast) {
            return Seek(step, step.tile + plan_->cores);
        }
        step.start += step.chunk.depth;
        step.chunk.isFirst = false;
        Measure(step);
        return true;
    }

    __aicore__ inline void Fetch(const Step& step)
    {
        const Chunk& chunk = step.chunk;
        cube_.Fetch(chunk, Operand(left_, plan_->left, step, step.row, chunk.rows, plan_->awaitsLeft),
                    Operand(right_, plan_->right, step, step.column, chunk.columns, !plan_->awaitsLeft));
    }

    // The host relays an operand in several rounds only if the last element of a chunk is also the furthest.
    __aicore__ inline Matrix<T> Operand(GM_ADDR address, const MatrixTiling<RUNS>& plan, const Step& step,
                                        int64_t first, int32_t breadth, bool isIncoming)
    {
        const bool isDeep = plan.linesAreDeep;
        const Matrix<T> matrix = OperandAt<T>(address, plan, step.batch, first, step.start);
        if (isIncoming && plan_->incoming.rounds > 1 && step.chunk.depth > 0) {
            const int32_t lines = isDeep ? breadth : step.chunk.depth;
            incoming_.Await(matrix.LineOffset(lines - 1) + (isDeep ? step.chunk.depth : breadth) - 1);
        }
        return matrix;
    }

    // `room` has a line for each part, and one for the result.
    __aicore__ inline void AddStretch(const LocalTensor<Sum>& room, int64_t offset, int32_t length)
    {
        GlobalTensor<Sum> parts;
        GlobalTensor<Out> result;
        parts.SetGlobalBuffer(reinterpret_cast<__gm__ Sum*>(parts_) + offset);
        result.SetGlobalBuffer(reinterpret_cast<__gm__ Out*>(result_) + offset);
        const int32_t pitch = RoundedUp<int32_t>(length, BLOCK_BYTES / sizeof(Sum));
        const DataCopyExtParams lines{static_cast<uint16_t>(plan_->parts), static_cast<uint32_t>(length * sizeof(Sum)),
                                      static_cast<uint32_t>((ResultSize() - length) * sizeof(Sum)), 0, 0};
        DataCopyPad(room, parts, lines, DataCopyPadExtParams<Sum>());
        Order<HardEvent::MTE2_V>();
        for (int32_t left = plan_->parts; left > 1; left -= left / 2) {
            Add(room, room, room[(left - left / 2) * pitch], left / 2 * pitch);
            PipeBarrier<PIPE_V>();
        }
        LocalTensor<Out> total = As<Out>(room);
        if constexpr (!IsSameType<Out, Sum>::value) {
            total = As<Out>(room[plan_->parts * pitch]);
            Cast(total, room, RoundMode::CAST_RINT, length);
        }
        Order<HardEvent::V_MTE3>();
        DataCopyPad(result, total, DataCopyExtParams{1, static_cast<uint32_t>(length * sizeof(Out)), 0, 0, 0});
        Order<HardEvent::MTE3_MTE2>();
    }

    CubeBuffers buffers_;
    Cube<T> cube_{buffers_};
    RelayToCubes incoming_;
    RelayToVectors outgoing_;
    GM_ADDR left_;
    GM_ADDR right_;
    GM_ADDR result_;
    GM_ADDR parts_;
    GM_ADDR sizes_;
    const ProductTiling<RUNS>* plan_;
    TPipe* pipe_;
    Slab slab_;
    int64_t columnTiles_;
};

}  // namespace ascendgen::v1

#endif  // ASCENDGEN_V1_DEVICE_CUBE_PRODUCT_H
