// The steps that a cube core and its two vector cores take together, and the ring in the workspace between them.
#ifndef ASCENDGEN_V1_DEVICE_ATTENTION_STEPS_H
#define ASCENDGEN_V1_DEVICE_ATTENTION_STEPS_H

#include "../cursor.h"
#include "tiling.h"

namespace ascendgen::v1 {

// Flags within a block of cores. The lower ids are the relays'.
constexpr uint8_t WITHIN_BLOCK = 2;
constexpr uint16_t SCORES_READY = 3;
constexpr uint16_t WEIGHTS_READY = 4;
constexpr uint16_t MIXED_READY = 5;

// A block of rows against one tile of keys.
struct AttentionStep {
    __aicore__ inline bool IsFirst() const
    {
        return keyTile == keyTiles.begin;
    }

    __aicore__ inline bool IsLast() const
    {
        return keyTile + 1 == keyTiles.end;
    }

    int64_t round = -1;
    Share tiles = {0, 0};
    Share rows = {0, 0};
    Share keyTiles = {0, 0};  // that the mask leaves to the block
    int64_t keyTile = 0;
    int32_t side = 1;  // of the ring
};

template <int32_t RUNS>
class AttentionSteps {
public:
    __aicore__ inline void Init(GM_ADDR workspace, const AttentionTiling<RUNS>* tiling, const SpaceTiling<RUNS>* space,
                                int64_t core)
    {
        plan = tiling;
        core_ = core;
        ring_ = workspace + tiling->ringAt + core * tiling->ringBytes;
        probe_.Init(space);
    }

    // False once this core has no further step.
    __aicore__ inline bool Advance(AttentionStep& step)
    {
        step.side ^= 1;
        if (++step.keyTile < step.keyTiles.end) {
            return true;
        }
        // Under a causal mask later rows take longer. They come first, and every other round is dealt backwards.
        const int64_t blocks = Pieces(plan->groupTiles, plan->blockTiles);
        ++step.round;
        const int64_t place = step.round * plan->cores + (step.round % 2 == 0 ? core_ : plan->cores - 1 - core_);
        if (core_ >= plan->cores || place >= blocks * plan->groups) {
            return false;
        }
        const int64_t firstTile = place / blocks * plan->groupTiles;
        step.tiles.begin = firstTile + (blocks - 1 - place % blocks) * plan->blockTiles;
        step.tiles.end = Smaller(step.tiles.begin + plan->blockTiles, firstTile + plan->groupTiles);
        step.rows = {Rows(step.tiles.begin).begin, Rows(step.tiles.end - 1).end};
        step.keyTiles = KeyTiles(step.tiles);
        step.keyTile = step.keyTiles.begin;
        return true;
    }

    __aicore__ inline Share Rows(int64_t tile)
    {
        probe_.Seek(tile);
        const int64_t first = probe_.dense.origin / plan->keys;
        return {first, first + probe_.rows};
    }

    __aicore__ inline int32_t Keys(const AttentionStep& step) const
    {
        return Smaller<int64_t>(plan->tileKeys, plan->keys - step.keyTile * plan->tileKeys);
    }

    // Whether every score of a tile meets every bound.
    __aicore__ inline bool IsUnmasked(const TileCursor<RUNS>& tile, const AttentionStep& step) const
    {
        bool holds = true;
        for (int32_t each = 0; each < plan->bounds; ++each) {
            const BoundTiling<RUNS>& bound = plan->bound[each];
            const int64_t key = step.keyTile * plan->tileKeys + (bound.keyStride < 0 ? tile.length - 1 : 0);
            holds = holds && Extreme<false>(bound, tile) + key * bound.keyStride >= 0;
        }
        return holds;
    }

    // The keys of a tile that the row at `place` within it sees.
    __aicore__ inline Share Visible(const TileCursor<RUNS>& tile, const AttentionStep& step, const int32_t* place) const
    {
        Share keys = {0, tile.length};
        for (int32_t each = 0; each < plan->bounds; ++each) {
            const BoundTiling<RUNS>& bound = plan->bound[each];
            int64_t value = tile.Origin(bound) + step.keyTile * plan->tileKeys * bound.keyStride;
            for (int32_t run = 0; run < RUNS; ++run) {
                value += place[run] * bound.stride[run];
            }
            Narrow(keys, value, bound.keyStride);
        }
        return keys.begin < keys.end ? keys : Share{0, 0};
    }

    // Where a row of the step's block starts, in the part of the ring that lies `at` and has rows of `pitch`.
    template <typename T>
    __aicore__ inline GM_ADDR InRing(int64_t at, int32_t side, int64_t row, int64_t pitch) const
    {
        return ring_ + at + (side * plan->blockTiles * plan->tileRows + row) * pitch * sizeof(T);
    }

    const AttentionTiling<RUNS>* plan;

private:
    // Of a bound over the rows of a tile, at the first key of all.
    template <bool GREATEST>
    __aicore__ static inline int64_t Extreme(const BoundTiling<RUNS>& bound, const TileCursor<RUNS>& tile)
    {
        int64_t value = tile.Origin(bound);
        for (int32_t run = 0; run < RUNS; ++run) {
            value += (bound.stride[run] > 0) == GREATEST ? (tile.size[run] - 1) * bound.stride[run] : 0;
        }
        return value;
    }

    // Leaves the `keys` at which a bound holds. It is `value` at key 0.
    __aicore__ static inline void Narrow(Share& keys, int64_t value, int64_t keyStride)
    {
        if (keyStride > 0) {
            keys.begin = Larger(keys.begin, value < 0 ? Divided(keyStride - 1 - value, keyStride) : 0);
        } else if (value < 0) {
            keys.end = 0;
        } else if (keyStride < 0) {
            keys.end = Smaller(keys.end, Divided(value, -keyStride) + 1);
        }
    }

    __aicore__ static inline int64_t Divided(int64_t value, int64_t divisor)
    {
        return divisor == 1 ? value : value / divisor;
    }

    // There is always one, so that rows which see no key get what the formula gives them.
    __aicore__ inline Share KeyTiles(const Share& tiles)
    {
        Share keys = {0, plan->keys};
        for (int32_t each = 0; each < plan->bounds; ++each) {
            int64_t most = INT64_MIN;
            for (int64_t tile = tiles.begin; tile < tiles.end; ++tile) {
                probe_.Seek(tile);
                most = Larger(most, Extreme<true>(plan->bound[each], probe_));
            }
            Narrow(keys, most, plan->bound[each].keyStride);
        }
        const int64_t step = plan->tileKeys;
        return keys.begin < keys.end ? Share{keys.begin / step, Pieces(keys.end, step)} : Share{0, 1};
    }

    TileCursor<RUNS> probe_;
    GM_ADDR ring_;
    int64_t core_;
};

}  // namespace ascendgen::v1

#endif  // ASCENDGEN_V1_DEVICE_ATTENTION_STEPS_H
