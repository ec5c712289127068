// The plan for tensors of one shape.
#ifndef ASCENDGEN_V1_HOST_FLAT_PLAN_H
#define ASCENDGEN_V1_HOST_FLAT_PLAN_H

#include "resources.h"

namespace ascendgen::v1::host {

class FlatPlanner {
public:
    // The inputs and the outputs take these bytes for each of `total` elements.
    FlatPlanner(FlatTiling& flat, Resources& resources, int64_t total, int64_t inBytes, int64_t outBytes, Work work)
        : flat_(flat), resources_(resources), total_(total), inBytes_(inBytes), outBytes_(outBytes), work_(work)
    {
    }

    // False if no tile fits on the chip.
    bool Finish()
    {
        const double bytes = static_cast<double>(inBytes_ + outBytes_);
        const double laneCycles = work_.tileCalls * resources_.rates.repeatCycles / kRepeatLanes;
        const int64_t steps = CountPieces(total_, FLAT_STEP);
        const int64_t worthwhile = resources_.CoresWorthStarting(static_cast<double>(total_) *
            (laneCycles + bytes / kLinkBytesPerCycle));
        const int64_t cores = Greater(Lesser(worthwhile, steps), 1);
        const int64_t most = Greater(CountPieces(steps, cores), 1) * FLAT_STEP;
        const int64_t laneBytes = 2 * (inBytes_ + outBytes_) + work_.tileBytes;
        const int64_t fits = Lesser(resources_.ubBytes / laneBytes, kLongestTile) / FLAT_STEP * FLAT_STEP;
        if (fits == 0) {
            return false;
        }
        // Each further tile costs its calls, and shortens the first and the last, which overlap with nothing.
        const double copyCycles = bytes * static_cast<double>(cores) / resources_.rates.memoryBytesPerCycle;
        const double exposed = static_cast<double>(most) * Minimum(laneCycles + copyCycles / 2, copyCycles);
        const double eachTile = kTileCycles + kLoadLatency / 2 + resources_.VectorCycles(work_.tileCalls, 0);
        const int64_t tiles = Greater(CountPieces(most, fits),
                                      static_cast<int64_t>(__builtin_sqrt(exposed / eachTile)));
        flat_.total = total_;
        flat_.perCore = steps / cores * FLAT_STEP;
        flat_.longCores = static_cast<int32_t>(steps % cores);
        flat_.tileLength = static_cast<int32_t>(PadTo(CountPieces(most, tiles), FLAT_STEP));
        flat_.workBytes = work_.tileBytes;
        flat_.buffers = 2;
        flat_.inBytes = static_cast<int32_t>(inBytes_ * flat_.tileLength);
        flat_.outBytes = static_cast<int32_t>(outBytes_ * flat_.tileLength);
        resources_.UseCores(cores);
        return true;
    }

private:
    FlatTiling& flat_;
    Resources& resources_;
    int64_t total_;
    int64_t inBytes_;
    int64_t outBytes_;
    Work work_;
};

}  // namespace ascendgen::v1::host

#endif  // ASCENDGEN_V1_HOST_FLAT_PLAN_H
