// What a launch may use of its chip, and how fast that is, in cycles. docs/cpu-model-time.md names the sources.
#ifndef ASCENDGEN_V1_HOST_RESOURCES_H
#define ASCENDGEN_V1_HOST_RESOURCES_H

#include "../device/tiling.h"
#include "call.h"

namespace ascendgen::v1::host {

// Buffers hold a multiple of this many elements, because a comparison works on whole repeats.
constexpr int64_t kBufferStep = 128;
// No instruction's repeat count overflows on a tile of this many elements.
constexpr int64_t kLongestTile = 16256;
constexpr int64_t kRepeatLanes = 64;

constexpr double kTileCycles = 60;  // of scalar work
constexpr double kCopyCallCycles = 20;
constexpr double kBurstCycles = 6;  // at least
constexpr double kLinkBytesPerCycle = 60;
constexpr double kLoadLatency = 400;
constexpr double kStoreLatency = 200;
constexpr double kExchangeCycles = 3 * (kLoadLatency + kStoreLatency);  // a barrier, and the copies around it
constexpr double kScalarAccessCycles = 9;

inline int64_t Lesser(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

inline int64_t Greater(int64_t a, int64_t b)
{
    return a < b ? b : a;
}

inline int64_t CountPieces(int64_t length, int64_t piece)
{
    return (length + piece - 1) / piece;
}

// `step` is a power of two.
inline int64_t PadTo(int64_t length, int64_t step)
{
    return (length + step - 1) & -step;
}

struct Rates {
    double memoryBytesPerCycle;  // for all cores together
    double coreStartCycles;
    double vectorCallCycles;
    double repeatCycles;
    double rowReduceCycles;  // for a repeat
    double gatherLaneCycles;
};

constexpr Rates kRates910B = {1.49e6 / 1850, 37, 22, 1, 7, 1.0 / 5};
constexpr Rates kRates950 = {1.61e6 / 1650, 20, 35, 2, 1, 1.0 / 32};

// The instructions that a kernel runs on each tile, and the room that they need.
struct Work {
    int32_t tileBytes;  // for each element of a tile
    int32_t rowBytes;   // for each row
    int32_t tileCalls;  // over the whole tile
    int32_t rowCalls;
    // In place of those, where the 950 walks a tile's rows in registers. A kernel that cannot has no `stepCycles`.
    int32_t stepBytes = 0;   // for each element of a tile
    int32_t stepCycles = 0;  // for each register of a row
    int32_t rowCycles = 0;
};

enum class Threads { kNever, kWhereTheChipHasThem };

// The stages of a launch share these. What they take is entered in `launch`.
class Resources {
public:
    Resources(const Machine& machine, Launch& launch, Threads threads = Threads::kNever)
        : cores(Greater(machine.cores, 1)), is950(machine.family == Family::kAscend950),
            rates(is950 ? kRates950 : kRates910B), launch_(launch)
    {
        // The size that the platform reports includes room that Select, or the threads' data cache, takes for itself.
        const bool hasThreads = is950 && threads != Threads::kNever;
        ubBytes = Lesser(machine.ubBytes, (hasThreads ? 216 : is950 ? 248 : 184) * 1024);
        launch.simtUbBytes = hasThreads ? ubBytes : 0;
    }

    // Returns the offset of a new part of the workspace.
    int64_t Reserve(int64_t bytes)
    {
        constexpr int64_t kCacheLine = 512;
        const int64_t at = launch_.workspaceBytes;
        launch_.workspaceBytes += PadTo(bytes, kCacheLine);
        return at;
    }

    void UseCores(int64_t count)
    {
        launch_.blocks = Greater(launch_.blocks, count);
    }

    // Comes last. A block of such a launch is a cube core and two vector cores.
    void UseCubes()
    {
        launch_.blocks = CountPieces(launch_.blocks, 2);
    }

    double VectorCycles(int64_t calls, int64_t lanes) const
    {
        return static_cast<double>(calls) *
            (rates.vectorCallCycles + rates.repeatCycles * static_cast<double>(lanes) / kRepeatLanes);
    }

    // Each core that is started costs time, so work that one core would do in `cycles` is best shared by this many.
    int64_t CoresWorthStarting(double cycles) const
    {
        const double best = __builtin_sqrt(cycles / rates.coreStartCycles);
        return best < static_cast<double>(cores) ? static_cast<int64_t>(best) + 1 : cores;
    }

    const int64_t cores;
    const bool is950;
    const Rates& rates;
    int64_t ubBytes;

private:
    Launch& launch_;
};

}  // namespace ascendgen::v1::host

#endif  // ASCENDGEN_V1_HOST_RESOURCES_H
