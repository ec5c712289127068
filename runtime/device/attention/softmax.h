// Attention on a vector core: all of an online softmax but the formula's own work on a tile of scores.
//
// A row's weights are relative to its peak so far. When the peak rises, the total and the sums of weighted values shrink
// by one factor. The sums are brought up to date a step late, once the cube core has multiplied that step's weights.
#ifndef ASCENDGEN_V1_DEVICE_ATTENTION_SOFTMAX_H
#define ASCENDGEN_V1_DEVICE_ATTENTION_SOFTMAX_H

#include "../cube/matrix.h"
#include "../reduce.h"
#include "steps.h"

namespace ascendgen::v1 {

// Rows that are `globalPitch` elements apart in global memory and `localPitch` on chip.
struct RingRows {
    template <bool READS, typename T>
    __aicore__ inline void Move(const LocalTensor<T>& local) const
    {
        GlobalTensor<T> global;
        global.SetGlobalBuffer(reinterpret_cast<__gm__ T*>(address));
        const bool isDense = length == globalPitch && length == localPitch;
        const uint16_t bursts = isDense ? 1 : rows;
        const uint32_t bytes = (isDense ? rows : 1) * length * sizeof(T);
        const uint32_t globalGap = bursts > 1 ? (globalPitch - length) * sizeof(T) : 0;
        const uint32_t localGap = (localPitch - length) * sizeof(T) / BLOCK_BYTES;
        if constexpr (READS) {
            DataCopyPad(local, global, DataCopyExtParams{bursts, bytes, globalGap, localGap, 0},
                        DataCopyPadExtParams<T>());
        } else {
            DataCopyPad(global, local, DataCopyExtParams{bursts, bytes, localGap, globalGap, 0});
        }
    }

    GM_ADDR address;
    int32_t rows;
    int32_t length;
    int64_t globalPitch;
    int32_t localPitch;
};

// The current tile of the scores or of the weights, as an operand of the stage.
template <typename T, int32_t RUNS>
class RingOperand {
public:
    __aicore__ inline void Init(const RingRows* rows, int32_t* claimed, const TileCursor<RUNS>* tile)
    {
        rows_ = rows;
        at_ = *claimed;
        *claimed += tile->space->tileLength * sizeof(T);
    }

    __aicore__ inline LocalTensor<T> Get(const LocalTensor<uint8_t>& buffer) const
    {
        return As<T>(buffer[at_]);
    }

    __aicore__ inline void CopyIn(const LocalTensor<uint8_t>& in) const
    {
        rows_->template Move<true>(Get(in));
    }

    __aicore__ inline void CopyOut(const LocalTensor<uint8_t>& out) const
    {
        rows_->template Move<false>(Get(out));
    }

private:
    const RingRows* rows_;
    int32_t at_;
};

template <typename Weight, typename Out, int32_t RUNS>
class OnlineSoftmax {
public:
    __aicore__ inline void Init(GM_ADDR result, GM_ADDR workspace, const AttentionTiling<RUNS>* plan,
                                TileCursor<RUNS>* tile, InQueue* in, OutQueue* out)
    {
        result_ = result;
        plan_ = plan;
        tile_ = tile;
        in_ = in;
        out_ = out;
        half_ = GetBlockIdx() % 2;
        steps_.Init(workspace, plan, tile->space, GetBlockIdx() / 2);
        sumsStored_ = static_cast<event_t>(GetTPipePtr()->AllocEventID<HardEvent::MTE3_MTE2>());
        SetFlag<HardEvent::MTE3_MTE2>(sumsStored_);
    }

    // Ends the step in hand, and waits for the scores of the next. If there is none, all results are on their way out.
    __aicore__ inline bool NextStep()
    {
        if (step_.round >= 0) {
            Order<HardEvent::V_MTE3>();  // a core with no tile of its own may still be reading the ring
            CrossCoreSetFlag<WITHIN_BLOCK, PIPE_MTE3>(WEIGHTS_READY);
        }
        if (before_.round >= 0) {
            Accumulate(before_);
        }
        before_ = step_;
        if (steps_.Advance(step_)) {
            CrossCoreWaitFlag(SCORES_READY);
            return true;
        }
        if (before_.round >= 0) {
            Accumulate(before_);
        }
        WaitFlag<HardEvent::MTE3_MTE2>(sumsStored_);
        GetTPipePtr()->ReleaseEventID<HardEvent::MTE3_MTE2>(sumsStored_);
        return false;
    }

    __aicore__ inline Share OwnTiles() const
    {
        return OwnTiles(step_);
    }

    __aicore__ inline void Seek(int64_t tile)
    {
        tile_->Seek(tile, step_.keyTile);
        slot_ = tile - OwnTiles().begin;
        const int64_t row = tile_->dense.origin / plan_->keys - step_.rows.begin;
        scores = {steps_.template InRing<float>(0, step_.side, row, plan_->pitch), tile_->rows, tile_->length,
                  plan_->pitch, plan_->pitch};
        weights = scores;
        weights.address = steps_.template InRing<Weight>(plan_->weightsAt, step_.side, row, plan_->pitch);
    }

    // Applies the bounds. The logits are usually `dst` already.
    __aicore__ inline void Mask(const LocalTensor<float>& dst, const LocalTensor<float>& logits) const
    {
        if (dst.GetPhyAddr() != logits.GetPhyAddr()) {
            CopyTile(dst, logits, tile_->count);
            PipeBarrier<PIPE_V>();
        }
        if (steps_.IsUnmasked(*tile_, step_)) {
            return;
        }
        int32_t place[RUNS] = {};
        for (int32_t row = 0; row < tile_->rows; ++row) {
            const Share keys = steps_.Visible(*tile_, step_, place);
            const int32_t first = row * plan_->pitch;
            Hide(dst, first, first + keys.begin);
            Hide(dst, first + keys.end, first + tile_->length);
            for (int32_t run = RUNS - 1; run >= 0; place[run--] = 0) {
                if (tile_->space->rowLayout[run] != 0 && ++place[run] < tile_->size[run]) {
                    break;
                }
            }
        }
    }

    // A peak is never minus infinity, so that a masked score always gives a weight of 0.
    __aicore__ inline void Recall(const LocalTensor<float>& peak) const
    {
        constexpr float LOWEST = -3.40282347e38f;
        if (step_.IsFirst()) {
            Duplicate(peak, LOWEST, tile_->rows);
        } else {
            Adds(peak, State(PEAK, slot_), 0.0f, tile_->rows);
        }
    }

    // `total` is that of this tile's weights alone.
    __aicore__ inline void Keep(const LocalTensor<float>& peak, const LocalTensor<float>& total) const
    {
        const LocalTensor<float> factor = State(FACTOR + step_.side, slot_);
        const LocalTensor<float> sum = State(TOTAL + step_.side, slot_);
        const int32_t rows = tile_->rows;
        if (step_.IsFirst()) {
            Adds(sum, total, 0.0f, rows);
        } else {
            Sub(factor, State(PEAK, slot_), peak, rows);
            PipeBarrier<PIPE_V>();
            Exp(factor, factor, rows);
            PipeBarrier<PIPE_V>();
            Mul(sum, State(TOTAL + 1 - step_.side, slot_), factor, rows);
            PipeBarrier<PIPE_V>();
            Add(sum, sum, total, rows);
        }
        Adds(State(PEAK, slot_), peak, 0.0f, rows);
        PipeBarrier<PIPE_V>();
    }

    RingRows scores;
    RingRows weights;

private:
    static constexpr int32_t PEAK = 0;
    static constexpr int32_t TOTAL = 1;
    static constexpr int32_t FACTOR = 3;

    __aicore__ inline Share OwnTiles(const AttentionStep& step) const
    {
        const Share own = ShareOf(step.tiles.end - step.tiles.begin, 2, half_);
        return {step.tiles.begin + own.begin, step.tiles.begin + own.end};
    }

    __aicore__ static inline void Hide(const LocalTensor<float>& logits, int32_t begin, int32_t end)
    {
        const int32_t aligned = RoundedUp(begin, FLOAT_BLOCK);
        if (begin < Smaller(aligned, end)) {
            uint64_t lanes[2] = {((uint64_t{1} << (Smaller(aligned, end) - begin)) - 1) << (begin % FLOAT_BLOCK), 0};
            Duplicate(logits[aligned - FLOAT_BLOCK], -FLOAT_INF, lanes, 1, 1, REPEAT_BLOCKS);
        }
        if (aligned < end) {
            Duplicate(logits[aligned], -FLOAT_INF, end - aligned);
        }
    }

    __aicore__ inline LocalTensor<float> State(int32_t state, int32_t slot) const
    {
        const int32_t length = RoundedUp(plan_->tileRows, FLOAT_BLOCK);
        return tile_->template Scratch<float>(plan_->statesAt)[(slot * ROW_STATES + state) * length];
    }

    __aicore__ inline void Accumulate(const AttentionStep& step)
    {
        const Share tiles = OwnTiles(step);
        CrossCoreWaitFlag(MIXED_READY);
        WaitFlag<HardEvent::MTE3_MTE2>(sumsStored_);
        for (int64_t tile = tiles.begin; tile < tiles.end; ++tile) {
            const Share rows = steps_.Rows(tile);
            for (int64_t column = 0; column < plan_->width; column += plan_->pieceWidth) {
                AccumulatePiece(step, tile - tiles.begin, rows, column);
            }
        }
        SetFlag<HardEvent::MTE3_MTE2>(sumsStored_);
    }

    __aicore__ inline void AccumulatePiece(const AttentionStep& step, int32_t slot, const Share& rows, int64_t column)
    {
        const int64_t width = plan_->width;
        const int32_t length = Smaller<int64_t>(plan_->pieceWidth, width - column);
        GM_ADDR mixedRows = steps_.template InRing<float>(plan_->mixedAt, step.side, rows.begin - step.rows.begin, width);
        const RingRows mixed{mixedRows + column * sizeof(float), static_cast<int32_t>(rows.end - rows.begin), length, width,
                             plan_->pieceWidth};
        const int32_t count = (mixed.rows - 1) * mixed.localPitch + length;
        RingRows sums = mixed;
        sums.address = steps_.template InRing<float>(plan_->sumsAt, half_, slot * plan_->tileRows, width) + column * sizeof(float);

        LocalTensor<float> sum = in_->template AllocTensor<float>();
        const LocalTensor<float> earlier = sum[plan_->tileRows * plan_->pieceWidth];
        mixed.Move<true>(sum);
        if (!step.IsFirst()) {
            sums.Move<true>(earlier);
        }
        in_->EnQue(sum);
        sum = in_->template DeQue<float>();
        LocalTensor<float> out = out_->template AllocTensor<float>();
        if (!step.IsFirst()) {
            WithRowValues<Binary::MUL>(earlier, State(FACTOR + step.side, slot), mixed);
            Add(step.IsLast() ? sum : out, sum, earlier, count);
        } else if (!step.IsLast()) {
            CopyTile(out, sum, count);
        }
        if (step.IsLast()) {
            WithRowValues<Binary::DIV>(sum, State(TOTAL + step.side, slot), mixed);
            if constexpr (IsSameType<Out, float>::value) {
                CopyTile(out, sum, count);
            } else {
                Narrow(As<Out>(out), sum, count);
            }
        }
        out_->EnQue(out);
        in_->FreeTensor(sum);
        out = out_->template DeQue<float>();
        if (step.IsLast()) {
            StoreResult(As<Out>(out), rows, column, length);
        } else {
            sums.Move<false>(out);
        }
        out_->FreeTensor(out);
    }

    template <Binary OP>
    __aicore__ inline void WithRowValues(const LocalTensor<float>& piece, const LocalTensor<float>& rowValues,
                                         const RingRows& shape) const
    {
        const LocalTensor<float> blocks = tile_->template Temp<float>();
        const uint8_t pitch = shape.localPitch / FLOAT_BLOCK;
        PipeBarrier<PIPE_V>();
        Brcb(blocks, rowValues, Pieces(shape.rows, REPEAT_BLOCKS), BrcbRepeatParams(1, REPEAT_BLOCKS));
        PipeBarrier<PIPE_V>();
        for (int32_t column = 0; column < shape.length; column += FLOAT_LANES) {
            Combine<OP>(piece[column], piece[column], blocks, static_cast<uint64_t>(Smaller(FLOAT_LANES, shape.length - column)),
                        static_cast<uint8_t>(shape.rows), BinaryRepeatParams(1, 1, 0, pitch, pitch, 1));
        }
        PipeBarrier<PIPE_V>();
    }

    __aicore__ inline void StoreResult(const LocalTensor<Out>& piece, const Share& rows, int64_t column, int32_t length) const
    {
        const Matrix<Out> result = MatrixAt<Out>(result_, plan_->result, 0, rows.begin, column);
        const bool pitchFits = result.pitch >= length && result.pitch <= int64_t{0xffffffff} / 4;
        const int32_t count = rows.end - rows.begin;
        for (int32_t line = 0; line < count;) {
            const int32_t even = pitchFits ? result.EvenLines(line, count) : 1;
            const RingRows lines{result_ + result.LineOffset(line) * sizeof(Out), even, length, result.pitch, plan_->pieceWidth};
            lines.Move<false>(piece[line * plan_->pieceWidth]);
            line += even;
        }
    }

    AttentionSteps<RUNS> steps_;
    AttentionStep step_;
    AttentionStep before_;
    const AttentionTiling<RUNS>* plan_;
    TileCursor<RUNS>* tile_;
    InQueue* in_;
    OutQueue* out_;
    GM_ADDR result_;
    event_t sumsStored_;
    int32_t half_;  // which of the block's two vector cores this is
    int32_t slot_;  // the tile's place among this core's
};

}  // namespace ascendgen::v1

#endif  // ASCENDGEN_V1_DEVICE_ATTENTION_SOFTMAX_H
