// Choosing a stage's tile. It runs on every launch, so it works out a few candidates in closed form.
#ifndef ASCENDGEN_V1_HOST_TILE_SEARCH_H
#define ASCENDGEN_V1_HOST_TILE_SEARCH_H

#include "ledger.h"

namespace ascendgen::v1::host {

constexpr double kImpossible = 1e300;

// The runs fall in an inner and an outer group. In each, a tile takes the inner runs whole, part of the next, and one
// step of the rest.
struct Candidate {
    uint32_t innerRuns = 0;
    int64_t elements[2] = {1, 1};  // of the inner group, and of the outer
    bool padded = true;            // rows of the inner group start on blocks
    int32_t buffers = 2;

    // What trying it found.
    int64_t box[2] = {1, 1};  // the elements that each group really has
    int64_t tiles[2] = {1, 1};
    bool isPaddable = false;  // `padded` makes a difference
    double fullness = 0;
    double tileCycles = 0;
    double cycles = kImpossible;
};

// `stage.Try(candidate)` lays a candidate out, and says whether it can run.
template <int32_t RUNS, typename Stage>
class TileSearch {
public:
    // About `capacity` elements fit on the chip.
    TileSearch(Stage& stage, const SpaceTiling<RUNS>& space, const Resources& resources, int64_t capacity)
        : stage_(stage), space_(space), resources_(resources), capacity_(Greater(Lesser(capacity, kLongestTile), 1))
    {
    }

    // The first `runs` are in use. If a tile fits, it is left as the last that was tried.
    bool Run(int32_t runs, bool folds)
    {
        constexpr uint32_t kAll = (1U << RUNS) - 1;
        if (folds) {
            Explore(((space_.foldedRuns >> (runs - 1)) & 1) != 0 ? space_.foldedRuns : kAll & ~space_.foldedRuns);
        } else {
            for (int32_t run = runs - 1; run >= Lesser(runs - 1, 1); --run) {
                const uint32_t inner = kAll & ~((1U << run) - 1);
                Explore(inner);
                if (Size(inner) >= capacity_) {
                    break;
                }
            }
        }
        if (best_.cycles == kImpossible) {
            best_ = Candidate();
            best_.innerRuns = space_.foldedRuns;
            best_.buffers = 1;
        }
        return stage_.Try(best_);
    }

private:
    static constexpr int32_t kInner = 0;
    static constexpr int32_t kOuter = 1;

    int64_t Size(uint32_t group) const
    {
        int64_t size = 1;
        for (int32_t run = 0; run < RUNS; ++run) {
            size = ((group >> run) & 1) != 0 ?
                Lesser(size * Lesser(space_.extent[run], 2 * kLongestTile), 2 * kLongestTile) : size;
        }
        return size;
    }

    // The longest rows come first, and then narrower strips for as long as they do better. The last has the outer group
    // whole, so that nothing is left to do along it.
    void Explore(uint32_t innerRuns)
    {
        constexpr int64_t kNarrowing = 4;
        constexpr int64_t kNarrowest = 8;
        const int64_t inner = Size(innerRuns);
        const int64_t outer = Size(~innerRuns);
        const bool foldsInner = innerRuns == space_.foldedRuns;
        int64_t width = foldsInner && inner <= Lesser(2 * capacity_, kLongestTile) ? inner : Lesser(inner, capacity_);
        for (double before = kImpossible; width > 0; width /= kNarrowing) {
            const double cycles = Shape(innerRuns, width, Greater(Lesser(outer, capacity_ / width), 1), kOuter);
            if (cycles < kImpossible &&
                (cycles >= before || outer * width <= capacity_ || width < kNarrowing * kNarrowest ||
                 (foldsInner && width == inner))) {
                break;
            }
            before = cycles;
        }
        if (!foldsInner && outer > 1 && outer <= capacity_ && outer * inner > capacity_) {
            Shape(innerRuns, capacity_ / outer, outer, kInner);
        }
    }

    // Returns the least time of tiles like this one. The group `yielding` shrinks first if it does not fit.
    double Shape(uint32_t innerRuns, int64_t inner, int64_t outer, int32_t yielding)
    {
        double least = kImpossible;
        for (bool padded = true;; padded = false) {
            Candidate candidate;
            candidate.innerRuns = innerRuns;
            candidate.elements[kInner] = inner;
            candidate.elements[kOuter] = outer;
            candidate.padded = padded;
            const bool fits = Fit(candidate, yielding);
            const bool isPaddable = candidate.isPaddable || (!fits && outer > 1);
            if (!fits && candidate.fullness > 1) {
                Candidate single = candidate;
                single.buffers = 1;
                least = Minimum(least, stage_.Try(single) ? ShareOut(single) : kImpossible);
                Fit(candidate, 1 - yielding);
            }
            least = Minimum(least, candidate.cycles < kImpossible ? ShareOut(candidate) : kImpossible);
            if (!padded || !isPaddable) {
                return least;
            }
        }
    }

    bool Fit(Candidate& candidate, int32_t group)
    {
        constexpr int32_t kGentleSteps = 3;
        constexpr double kOvershoot = 0.3;  // for the room that does not shrink with the tile
        for (int32_t step = 0; !stage_.Try(candidate); ++step) {
            const int64_t now = Lesser(candidate.box[group], candidate.elements[group]);
            if (now == 1 || candidate.fullness <= 1) {
                return false;
            }
            const double fitting = static_cast<double>(now) /
                (candidate.fullness + kOvershoot * Minimum(candidate.fullness - 1, 1.0));
            candidate.elements[group] = Greater(Lesser(static_cast<int64_t>(fitting),
                                                       step < kGentleSteps ? now * 15 / 16 : now / 2), 1);
        }
        return true;
    }

    // A smaller tile can give every core the same number, and enough of them for copies to overlap with the rest.
    double ShareOut(const Candidate& largest)
    {
        constexpr int64_t kManyRounds = 8;
        const double work = largest.tileCycles * static_cast<double>(largest.tiles[kInner]) *
            static_cast<double>(largest.tiles[kOuter]);
        const int64_t cores = resources_.CoresWorthStarting(work);
        Candidate best = largest;
        for (int32_t group = kOuter; group >= kInner; --group) {
            const uint32_t runs = group == kInner ? largest.innerRuns : ~largest.innerRuns;
            const bool isFolded = (runs & space_.foldedRuns) != 0;
            // Where rows are folded, the other group is either not shared out, or decides how many cores a row can
            // have.
            const Candidate start = isFolded || best.box[1 - group] == 1 || space_.foldedRuns != 0 ? best : largest;
            const int64_t others = space_.foldedRuns != 0 ? 1 : start.tiles[1 - group];
            const int64_t takers = isFolded ? cores / start.tiles[1 - group] : cores;
            if (start.box[group] == 1 || takers < 2 || start.tiles[group] > 4 * kManyRounds * takers) {
                continue;
            }
            double before = kImpossible;
            for (int64_t rounds = CountPieces(start.tiles[group] * others, takers);; rounds *= 2) {
                Candidate candidate = start;
                candidate.elements[group] = Lesser(ElementsFor(runs, Greater(rounds * takers / others, 1)),
                                                   start.elements[group]);
                if (candidate.elements[group] < start.box[group]) {
                    stage_.Try(candidate);
                }
                best = candidate.cycles < best.cycles ? candidate : best;
                if (candidate.cycles >= before || 2 * rounds > kManyRounds || candidate.box[group] == 1) {
                    break;
                }
                before = candidate.cycles;
            }
        }
        best_ = best.cycles < best_.cycles ? best : best_;
        return best.cycles;
    }

    // The fewest elements that cut a group into no more than `pieces`.
    int64_t ElementsFor(uint32_t group, int64_t pieces) const
    {
        int64_t elements = 1;
        for (int32_t run = 0; run < RUNS; ++run) {
            if (((group >> run) & 1) != 0) {
                elements = Lesser(elements * Lesser(CountPieces(space_.extent[run], pieces), kLongestTile),
                                  kLongestTile);
                pieces = Greater(pieces / space_.extent[run], 1);
            }
        }
        return elements;
    }

    Stage& stage_;
    const SpaceTiling<RUNS>& space_;
    const Resources& resources_;
    int64_t capacity_;
    Candidate best_;
};

}  // namespace ascendgen::v1::host

#endif  // ASCENDGEN_V1_HOST_TILE_SEARCH_H
