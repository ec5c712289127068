// Rows that take several tiles. Each piece is sorted into a run in the workspace, and passes over all cores merge the
// runs. No run is longer than what is kept of its row.
#ifndef ASCENDGEN_V1_DEVICE_SORT_MERGER_H
#define ASCENDGEN_V1_DEVICE_SORT_MERGER_H

#include "sorter.h"

namespace ascendgen::v1 {

template <typename T, int32_t RUNS, SortOrder ORDER, bool VALUES, bool INDICES>
class Merger {
public:
    __aicore__ inline void Init(GM_ADDR workspace, Sorter<T, RUNS, ORDER, VALUES, INDICES>* sorter, InQueue* in,
                                OutQueue* out)
    {
        sorter_ = sorter;
        plan_ = sorter->plan;
        in_ = in;
        out_ = out;
        for (int32_t side = 0; side < 2; ++side) {
            GM_ADDR values = workspace + plan_->runsAt + side * plan_->runsBytes;
            values_[side].SetGlobalBuffer(reinterpret_cast<__gm__ T*>(values));
            indices_[side].SetGlobalBuffer(reinterpret_cast<__gm__ int32_t*>(values + 2 * plan_->runsBytes));
        }
        runs_ = Shortened(plan_->length, plan_->piece);
    }

    // The tiles of all rows, shared out evenly.
    __aicore__ inline Share OwnPieces() const
    {
        const SpaceTiling<RUNS>& space = *sorter_->tile->space;
        return ShareOf(int64_t{space.keptTiles} * space.foldedTiles, Cores(), GetBlockIdx());
    }

    __aicore__ inline void SeekPiece(int64_t piece)
    {
        const int64_t pieces = sorter_->tile->space->foldedTiles;
        sorter_->tile->Seek(piece / pieces, piece % pieces);
    }

    // Sorts the tile, and leaves a run of each of its rows in the workspace.
    __aicore__ inline void AddRuns()
    {
        if (plan_->kept == 0) {
            return;
        }
        const TileCursor<RUNS>& tile = *sorter_->tile;
        const int32_t length = static_cast<int32_t>(runs_.length);
        const int32_t pitch = RoundedUp(length, RUN_STEP);
        const int64_t at = sorter_->FirstRow() * runs_.total + sorter_->FirstPosition() / plan_->piece * runs_.length;
        const LocalTensor<uint8_t> out = out_->template AllocTensor<uint8_t>();
        sorter_->SortPieces(ValuesIn(out), IndicesIn(out, plan_->outLanes), pitch);
        Store(out, at, {tile.rows, Smaller(length, tile.length), pitch, runs_.total});
    }

    // Every core has to call this. Afterwards each row is one run.
    __aicore__ inline void Merge()
    {
        SyncAll();
        for (side_ = 1 - side_; runs_.total > runs_.length; side_ = 1 - side_) {
            MergeOnce();
            SyncAll();
        }
    }

    // Of the merged rows.
    __aicore__ inline Share OwnResults()
    {
        const int32_t size[2] = {plan_->outLength, plan_->outInner};
        const int32_t to[2] = {size[0] > 1 ? plan_->outPitch : 0, 1};
        const int32_t from[2] = {1, RoundedUp(size[0], RUN_STEP)};
        if (plan_->inner == 1) {
            return ShareOf(Pieces<int64_t>(plan_->rows * plan_->kept, size[0]), Cores(), GetBlockIdx());
        }
        PipeBarrier<PIPE_V>();
        BuildTable(sorter_->ranker.LastRoom(), {2, to, from, size, size[0] * plan_->outPitch, 0},
                   sorter_->tile->template Temp<int32_t>(), sizeof(float));
        const int64_t strips = plan_->rows / plan_->inner * Pieces<int64_t>(plan_->inner, size[1]);
        return ShareOf(strips * Pieces(plan_->kept, size[0]), Cores(), GetBlockIdx());
    }

    // Leaves a tile of the merged rows as the sorter's own `Sort` would.
    __aicore__ inline void Fetch(int64_t index)
    {
        const int64_t kept = plan_->kept;
        const int32_t most = plan_->outLength;
        int64_t at = index * most;
        Lines lines{1, static_cast<int32_t>(Smaller<int64_t>(most, plan_->rows * kept - at)), 0, 0};
        if (plan_->inner == 1) {
            sorter_->Place(0, 1, 0, lines.length, 1);
            sorter_->part.offset = at;
        } else {
            const int64_t strips = Pieces<int64_t>(plan_->inner, plan_->outInner);
            const int64_t strip = index / Pieces<int64_t>(kept, most);
            const int64_t position = index % Pieces<int64_t>(kept, most) * most;
            const int64_t column = strip % strips * plan_->outInner;
            const int64_t row = strip / strips * plan_->inner + column;
            at = row * kept + position;
            lines = {static_cast<int32_t>(Smaller<int64_t>(plan_->outInner, plan_->inner - column)),
                     static_cast<int32_t>(Smaller<int64_t>(most, kept - position)), RoundedUp(most, RUN_STEP), kept};
            sorter_->Place(row, lines.count, static_cast<int32_t>(position), lines.length, 1);
        }
        const int32_t count = sorter_->tile->count = lines.length * plan_->outPitch;
        LocalTensor<uint8_t> in = in_->template AllocTensor<uint8_t>();
        Load(in, 0, at, lines, VALUES);
        in_->EnQue(in);
        in = in_->template DeQue<uint8_t>();
        if (plan_->inner == 1) {
            CopyRun(sorter_->Values(), sorter_->Indices(), in, 0, count, VALUES);
        } else {
            sorter_->ranker.PickPlaces(sorter_->ranker.LastRoom(), count);
            Take(sorter_->Values(), sorter_->Indices(), in, count, VALUES);
        }
        PipeBarrier<PIPE_V>();
        in_->FreeTensor(in);
    }

private:
    // Each row has `total` elements in the workspace, in runs of `length` and a last that may be shorter.
    struct Runs {
        int64_t length;
        int64_t total;
    };

    // What is left of the runs that are being merged.
    struct Heads {
        int64_t at[MERGED_RUNS];
        int64_t left[MERGED_RUNS];
    };

    __aicore__ inline int64_t Cores() const
    {
        return sorter_->tile->space->cores;
    }

    // The runs that result when `total` elements are sorted `span` at a time.
    __aicore__ inline Runs Shortened(int64_t total, int64_t span) const
    {
        const int64_t kept = plan_->kept;
        return {Smaller(kept, span), total / span * Smaller(kept, span) + Smaller(kept, total % span)};
    }

    // Short runs are sorted again, as many as fit at a time, but no more than the passes to come require.
    __aicore__ inline int64_t RunsAtATime() const
    {
        const int64_t most = plan_->window / runs_.length;
        const int64_t runs = Pieces(runs_.total, runs_.length);
        if (most <= MERGED_RUNS || runs <= MERGED_RUNS) {
            return MERGED_RUNS;
        }
        int64_t even = MERGED_RUNS + 1;
        while (even < most && even * even < runs) {
            even += even / MERGED_RUNS;
        }
        return runs <= most ? runs : Smaller(even, most);
    }

    // Reads one side of the workspace, and writes the other.
    __aicore__ inline void MergeOnce()
    {
        const int64_t span = RunsAtATime() * runs_.length;
        const bool sorts = span > MERGED_RUNS * runs_.length;
        const Runs merged = Shortened(runs_.total, span);
        const int64_t groups = Pieces(runs_.total, span);
        const int64_t cores = Cores();
        // Finding where to start within a group takes as long as a few windows do.
        Share own = ShareOf(plan_->rows * merged.total, cores, GetBlockIdx());
        if (sorts || merged.length <= plan_->window || plan_->rows * groups >= 8 * cores) {
            own = ShareOf(plan_->rows * groups, cores, GetBlockIdx());
            own = {own.begin / groups * merged.total + own.begin % groups * merged.length,
                   own.end / groups * merged.total + own.end % groups * merged.length};
        }
        while (own.begin < own.end) {
            const int64_t row = own.begin / merged.total;
            const int64_t place = own.begin - row * merged.total;
            const int64_t group = place / merged.length;
            const int64_t skipped = place - group * merged.length;
            const int64_t count = Smaller(own.end - own.begin, Smaller(merged.length - skipped, merged.total - place));
            const int64_t at = row * runs_.total + group * span;
            const int64_t length = Smaller(span, runs_.total - group * span);
            if (sorts) {
                SortGroup(own.begin, static_cast<int32_t>(count), at, static_cast<int32_t>(length));
            } else {
                Heads heads;
                for (int32_t run = 0; run < MERGED_RUNS; ++run) {
                    const int64_t start = Smaller(length, run * runs_.length);
                    heads.at[run] = at + start;
                    heads.left[run] = Smaller(runs_.length, length - start);
                }
                Skip(heads, skipped);
                MergeGroup(own.begin, count, heads);
            }
            own.begin += count;
        }
        runs_ = merged;
    }

    __aicore__ inline void SortGroup(int64_t to, int32_t count, int64_t at, int32_t length)
    {
        LocalTensor<uint8_t> in = in_->template AllocTensor<uint8_t>();
        Load(in, 0, at, {1, length, 0, 0});
        in_->EnQue(in);
        in = in_->template DeQue<uint8_t>();
        sorter_->ranker.SortRows(ValuesIn(in), 1, RoundedUp(length, SORT_RUN), 1, length, count);
        StoreRanked(to, in, count);
        in_->FreeTensor(in);
    }

    // A window has the next elements of each run. Those that nothing further on can precede are merged, and the next
    // window is loaded meanwhile.
    __aicore__ inline void MergeGroup(int64_t to, int64_t wanted, Heads& heads)
    {
        const int32_t stride = plan_->window / MERGED_RUNS;
        const bool loadsAhead = sorter_->tile->space->buffers > 1;
        LoadWindow(heads, wanted);
        while (wanted > 0) {
            LocalTensor<uint8_t> in = in_->template DeQue<uint8_t>();
            int32_t lengths[MERGED_RUNS];
            FindSettled(lengths, ValuesIn(in), heads, wanted);
            int32_t total = 0;
            int32_t longest = 0;
            for (int32_t run = 0; run < MERGED_RUNS; ++run) {
                heads.at[run] += lengths[run];
                heads.left[run] -= lengths[run];
                total += lengths[run];
                longest = lengths[run] > lengths[longest] ? run : longest;
            }
            const int32_t count = static_cast<int32_t>(Smaller<int64_t>(total, wanted));
            wanted -= count;
            if (wanted > 0 && loadsAhead) {
                LoadWindow(heads, wanted);
            }
            if (lengths[longest] == total) {
                const LocalTensor<uint8_t> out = out_->template AllocTensor<uint8_t>();
                CopyRun(ValuesIn(out), IndicesIn(out, plan_->outLanes), in,
                        longest * stride, count);
                Store(out, to, {1, count, 0, 0});
            } else {
                sorter_->ranker.Merge(ValuesIn(in), stride, lengths, count);
                StoreRanked(to, in, count);
            }
            in_->FreeTensor(in);
            to += count;
            if (wanted > 0 && !loadsAhead) {
                LoadWindow(heads, wanted);
            }
        }
    }

    __aicore__ inline int32_t InWindow(const Heads& heads, int32_t run, int64_t wanted) const
    {
        return static_cast<int32_t>(Smaller<int64_t>(plan_->window / MERGED_RUNS, Smaller(heads.left[run], wanted)));
    }

    __aicore__ inline void LoadWindow(const Heads& heads, int64_t wanted)
    {
        const LocalTensor<uint8_t> in = in_->template AllocTensor<uint8_t>();
        for (int32_t run = 0; run < MERGED_RUNS; ++run) {
            if (heads.left[run] > 0) {
                Load(in, run * (plan_->window / MERGED_RUNS), heads.at[run], {1, InWindow(heads, run, wanted), 0, 0});
            }
        }
        in_->EnQue(in);
    }

    // How many of each run's elements in the window come no later than the last of any run that goes on beyond it.
    __aicore__ inline void FindSettled(int32_t (&lengths)[MERGED_RUNS], const LocalTensor<T>& x, const Heads& heads,
                                       int64_t wanted) const
    {
        const int32_t stride = plan_->window / MERGED_RUNS;
        int32_t limiting = -1;
        int64_t limit = 0;
        Order<HardEvent::MTE2_S>();
        for (int32_t run = 0; run < MERGED_RUNS; ++run) {
            lengths[run] = InWindow(heads, run, wanted);
            if (lengths[run] < heads.left[run] || lengths[run] == wanted) {
                const int64_t last = Scorer<T, ORDER>::Ordinal(x, run * stride + lengths[run] - 1);
                if (limiting < 0 || last < limit) {
                    limiting = run;
                    limit = last;
                }
            }
        }
        for (int32_t run = 0; run < MERGED_RUNS && limiting >= 0; ++run) {
            for (int32_t low = run == limiting ? lengths[run] : 0; low < lengths[run];) {
                const int32_t middle = (low + lengths[run]) / 2;
                const int64_t ordinal = Scorer<T, ORDER>::Ordinal(x, run * stride + middle);
                if (ordinal < limit || (ordinal == limit && run < limiting)) {
                    low = middle + 1;
                } else {
                    lengths[run] = middle;
                }
            }
        }
        Order<HardEvent::S_MTE2>();
    }

    // Passes over the first `count` of the merged order. While that many are left as a step in every run would take,
    // the run whose next step ends first has all of that step among them.
    __aicore__ inline void Skip(Heads& heads, int64_t count) const
    {
        constexpr int32_t BLOCK = BLOCK_BYTES / sizeof(T);
        const LocalTensor<T> samples = sorter_->tile->template Temp<T>();
        if (count > 0) {
            Order<HardEvent::V_MTE2>();
        }
        while (count > 0) {
            const int64_t step = Pieces<int64_t>(count, SORT_SAMPLES);
            int32_t lane[MERGED_RUNS];
            int64_t ordinal[MERGED_RUNS] = {};
            for (int32_t run = 0; run < MERGED_RUNS; ++run) {
                const int32_t steps = static_cast<int32_t>(Smaller(heads.left[run], count) / step);
                lane[run] = run * SORT_SAMPLES * BLOCK;
                if (steps > 0) {
                    CopyLines<true>(samples[lane[run]], values_[1 - side_][heads.at[run] + step - 1],
                                    {steps, 1, BLOCK, step});
                }
            }
            Order<HardEvent::MTE2_S>();
            for (int32_t moved = -1; count > MERGED_RUNS * (step - 1);) {
                int32_t first = -1;
                for (int32_t run = 0; run < MERGED_RUNS; ++run) {
                    if (heads.left[run] >= step) {
                        ordinal[run] = moved < 0 || moved == run ? Scorer<T, ORDER>::Ordinal(samples, lane[run]) :
                                                                   ordinal[run];
                        first = first < 0 || ordinal[run] < ordinal[first] ? run : first;
                    }
                }
                moved = first;
                lane[first] += BLOCK;
                heads.at[first] += step;
                heads.left[first] -= step;
                count -= step;
            }
            Order<HardEvent::S_MTE2>();
            Order<HardEvent::S_V>();
        }
    }

    __aicore__ inline static LocalTensor<T> ValuesIn(const LocalTensor<uint8_t>& buffer)
    {
        return As<T>(buffer);
    }

    // They follow `lanes` values.
    __aicore__ inline static LocalTensor<int32_t> IndicesIn(const LocalTensor<uint8_t>& buffer, int32_t lanes)
    {
        return As<int32_t>(buffer[INDICES ? lanes * sizeof(T) : 0]);
    }

    __aicore__ inline void Load(const LocalTensor<uint8_t>& in, int32_t lane, int64_t at, const Lines& lines,
                                bool withValues = true) const
    {
        if (withValues) {
            CopyLines<true>(ValuesIn(in)[lane], values_[1 - side_][at], lines);
        }
        if constexpr (INDICES) {
            CopyLines<true>(IndicesIn(in, plan_->window)[lane], indices_[1 - side_][at], lines);
        }
    }

    __aicore__ inline void CopyRun(const LocalTensor<T>& values, [[maybe_unused]] const LocalTensor<int32_t>& indices,
                                   const LocalTensor<uint8_t>& in, int32_t lane, int32_t count,
                                   bool withValues = true) const
    {
        const int32_t lanes = RoundedUp(count, RUN_STEP);
        PipeBarrier<PIPE_V>();
        if (withValues) {
            DataCopy(As<half>(values), As<half>(ValuesIn(in)[lane]), lanes * (sizeof(T) / sizeof(half)));
        }
        if constexpr (INDICES) {
            DataCopy(indices, IndicesIn(in, plan_->window)[lane], lanes);
        }
    }

    __aicore__ inline void Take(const LocalTensor<T>& values, [[maybe_unused]] const LocalTensor<int32_t>& indices,
                                const LocalTensor<uint8_t>& in, int32_t count, bool withValues = true) const
    {
        if constexpr (INDICES) {
            sorter_->ranker.TakeIndices(indices, IndicesIn(in, plan_->window), count);
        }
        if (withValues) {
            sorter_->ranker.TakeValues(values, ValuesIn(in), count);
        }
    }

    __aicore__ inline void StoreRanked(int64_t to, const LocalTensor<uint8_t>& in, int32_t count)
    {
        sorter_->ranker.PickFirst(1, count);
        const LocalTensor<uint8_t> out = out_->template AllocTensor<uint8_t>();
        Take(ValuesIn(out), IndicesIn(out, plan_->outLanes), in, count);
        Store(out, to, {1, count, 0, 0});
    }

    __aicore__ inline void Store(LocalTensor<uint8_t> out, int64_t at, const Lines& lines)
    {
        out_->EnQue(out);
        out = out_->template DeQue<uint8_t>();
        CopyLines<false>(ValuesIn(out), values_[side_][at], lines);
        if constexpr (INDICES) {
            CopyLines<false>(IndicesIn(out, plan_->outLanes), indices_[side_][at], lines);
        }
        out_->FreeTensor(out);
    }

    Sorter<T, RUNS, ORDER, VALUES, INDICES>* sorter_;
    const SortTiling* plan_;
    InQueue* in_;
    OutQueue* out_;
    GlobalTensor<T> values_[2];
    GlobalTensor<int32_t> indices_[2];
    Runs runs_;
    int32_t side_ = 0;  // that is written
};

}  // namespace ascendgen::v1

#endif  // ASCENDGEN_V1_DEVICE_SORT_MERGER_H
