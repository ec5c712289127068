// How long a stage takes. This estimate is the planner's only cost.
#ifndef ASCENDGEN_V1_HOST_TIMING_H
#define ASCENDGEN_V1_HOST_TIMING_H

#include "ledger.h"

namespace ascendgen::v1::host {

class Timing {
public:
    Timing(const Ledger& ledger, const Resources& resources, int32_t buffers)
        : ledger_(ledger), resources_(resources), buffers_(buffers)
    {
    }

    // Of `cores`, the busiest takes `tiles` tiles, in `rowsOfTiles` kept tiles. All together take `allTiles`.
    double Cycles(int64_t cores, double tiles, double rowsOfTiles, double allTiles) const
    {
        constexpr double kNeverHidden = 0.1;  // of the lesser of two times that overlap
        const double cyclesPerByte = static_cast<double>(cores) / resources_.rates.memoryBytesPerCycle;
        const auto copying = [&](double link, double bytes) { return Maximum(link, bytes * cyclesPerByte); };
        Effort tile = ledger_.perTile;
        tile.Add(ledger_.perRowOfTiles, rowsOfTiles / Maximum(tiles, 1.0));
        const Effort& once = ledger_.perCore;
        const double load = copying(tile.load, tile.loadedBytes);
        const double store = copying(tile.store, tile.storedBytes);
        const double loadWait = load + kLoadLatency + tile.vector;
        const double storeWait = store + kStoreLatency + tile.vector;
        // A buffer is busy from the start of its copy to the end of the work on it.
        const double pipes = Maximum(Maximum(load, store), Maximum(tile.vector, kTileCycles));
        const double period = Maximum(pipes, Maximum(loadWait, storeWait) / buffers_);
        const double first = copying(once.load, once.loadedBytes) + once.vector + loadWait + store + kStoreLatency;
        const double busiest = first + Maximum(tiles - 1, 0.0) * period;
        const double bytes = allTiles * (tile.loadedBytes + tile.storedBytes) +
            static_cast<double>(cores) * once.loadedBytes;
        const double memory = bytes / resources_.rates.memoryBytesPerCycle;
        return resources_.rates.coreStartCycles * static_cast<double>(cores) + Maximum(busiest, memory) +
            kNeverHidden * Minimum(busiest, memory);
    }

    // For a stage in which each core takes as many whole tiles as any other.
    double EvenCycles(int64_t cores, int64_t tiles) const
    {
        const double most = static_cast<double>(CountPieces(tiles, cores));
        return Cycles(cores, most, 0, static_cast<double>(tiles));
    }

    // What one core would take for a tile, if nothing overlapped.
    double TileCycles() const
    {
        const Effort& tile = ledger_.perTile;
        return tile.load + tile.store + tile.vector;
    }

private:
    const Ledger& ledger_;
    const Resources& resources_;
    double buffers_;
};

}  // namespace ascendgen::v1::host

#endif  // ASCENDGEN_V1_HOST_TIMING_H
