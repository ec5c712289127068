// Attention on a cube core. The scores are two steps ahead of the product of weights and values, so that the vector
// cores always have a step to work on.
#ifndef ASCENDGEN_V1_DEVICE_ATTENTION_PRODUCTS_H
#define ASCENDGEN_V1_DEVICE_ATTENTION_PRODUCTS_H

#include "../cube/unit.h"
#include "steps.h"

namespace ascendgen::v1 {

// `Query` is the type of the keys too, and `Weight` that of the values.
template <typename Query, typename Weight, int32_t RUNS>
class AttentionProducts {
public:
    __aicore__ inline void Init(GM_ADDR query, GM_ADDR key, GM_ADDR value, GM_ADDR workspace,
                                const AttentionTiling<RUNS>* plan, const SpaceTiling<RUNS>* space, TPipe* pipe)
    {
        query_ = query;
        key_ = key;
        value_ = value;
        steps_.Init(workspace, plan, space, GetBlockIdx());
        buffers_.Init(plan->cube, pipe);
    }

    __aicore__ inline void MultiplyTiles()
    {
        AttentionStep ahead;
        bool hasMore = ScoreNext(ahead) && ScoreNext(ahead);
        for (AttentionStep step; steps_.Advance(step); hasMore = hasMore && ScoreNext(ahead)) {
            CrossCoreWaitFlag(WEIGHTS_READY);
            Mix(step);
            CrossCoreSetFlag<WITHIN_BLOCK, PIPE_FIX>(MIXED_READY);
        }
        buffers_.Finish();
    }

private:
    static constexpr int32_t TILE_COLUMNS = 256;

    __aicore__ inline bool ScoreNext(AttentionStep& step)
    {
        if (!steps_.Advance(step)) {
            return false;
        }
        const AttentionTiling<RUNS>& plan = *steps_.plan;
        GM_ADDR scores = steps_.template InRing<float>(0, step.side, 0, plan.pitch);
        const int64_t row = step.rows.begin;
        for (int32_t column = 0; column < steps_.Keys(step); column += TILE_COLUMNS) {
            const int64_t key = step.keyTile * plan.tileKeys + column;
            Chunk chunk = Opening(step, Smaller(TILE_COLUMNS, steps_.Keys(step) - column), plan.key);
            for (int64_t done = 0; !chunk.isLast; done += chunk.depth) {
                Measure<Query>(chunk, done, plan.depth, plan.depthSpan);
                Multiply(chunk, MatrixAt<Query>(query_, plan.query, 0, row, done),
                         OperandAt<Query>(key_, plan.key, row, key, done), {scores, column, plan.pitch});
            }
        }
        CrossCoreSetFlag<WITHIN_BLOCK, PIPE_FIX>(SCORES_READY);
        return true;
    }

    __aicore__ inline void Mix(const AttentionStep& step)
    {
        const AttentionTiling<RUNS>& plan = *steps_.plan;
        GM_ADDR weights = steps_.template InRing<Weight>(plan.weightsAt, step.side, 0, plan.pitch);
        GM_ADDR mixed = steps_.template InRing<float>(plan.mixedAt, step.side, 0, plan.width);
        for (int64_t column = 0; column < plan.width;) {
            const int32_t columns = Smaller<int64_t>(TILE_COLUMNS, plan.widthSpan - column % plan.widthSpan);
            Chunk chunk = Opening(step, columns, plan.value);
            for (int64_t done = 0; !chunk.isLast; done += chunk.depth) {
                const int64_t key = step.keyTile * plan.tileKeys + done;
                Measure<Weight>(chunk, done, steps_.Keys(step), steps_.Keys(step));
                Multiply(chunk, Matrix<Weight>{weights, done, plan.pitch},
                         OperandAt<Weight>(value_, plan.value, step.rows.begin, column, key), {mixed, column, plan.width});
            }
            column += columns;
        }
    }

    __aicore__ static inline Chunk Opening(const AttentionStep& step, int32_t columns, const MatrixTiling<MAX_RUNS>& right)
    {
        return {static_cast<int32_t>(step.rows.end - step.rows.begin), columns, 0, true, right.linesAreDeep, true, false};
    }

    // The chunk that starts at `done` takes as much of its stretch as L1 has room for.
    template <typename T>
    __aicore__ inline void Measure(Chunk& chunk, int64_t done, int64_t depth, int64_t span) const
    {
        constexpr int32_t SQUARE = Cube<T>::SQUARE;
        const int32_t breadth = RoundedUp(chunk.rows, SQUARE) + RoundedUp(chunk.columns, SQUARE);
        const int32_t room = steps_.plan->cube.chunkBytes / (breadth * static_cast<int32_t>(sizeof(T))) / SQUARE * SQUARE;
        chunk.depth = Smaller<int64_t>(room, Smaller(depth - done, span - done % span));
        chunk.isFirst = done == 0;
        chunk.isLast = done + chunk.depth == depth;
    }

    template <typename T>
    __aicore__ inline void Multiply(const Chunk& chunk, const Matrix<T>& left, const Matrix<T>& right,
                                    const Matrix<SumOf<T>>& result)
    {
        Cube<T> cube(buffers_);
        cube.Fetch(chunk, left, right);
        cube.Multiply(chunk, result);
    }

    AttentionSteps<RUNS> steps_;
    CubeBuffers buffers_;
    GM_ADDR query_;
    GM_ADDR key_;
    GM_ADDR value_;
};

}  // namespace ascendgen::v1

#endif  // ASCENDGEN_V1_DEVICE_ATTENTION_PRODUCTS_H
