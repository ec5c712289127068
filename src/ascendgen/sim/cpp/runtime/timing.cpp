// Each chip's figures, and the work of the scalar pipe.
#include "timing.h"

#include "chip.h"

namespace npusim {

Loops loops;

namespace {

constexpr Timing TimingOf910B()
{
    Timing chip = {};
    const double microsecond = chip.cyclesPerMicrosecond = 1850;
    chip.launch = 1.5 * microsecond;
    chip.launchPerCore = 0.02 * microsecond;
    chip.memoryRate = 1.49e6 / microsecond;
    chip.writeBackRate = 1.14e6 / microsecond;
    chip.cacheRate = 5.2e6 / microsecond;
    chip.cacheBytes = 192 << 20;
    chip.lineBytes = 512;
    chip.loadRate = 58.6;
    chip.storeRate = 109;
    chip.cubeLoadRate = 85;
    chip.copyStart = 21;
    chip.leastBurst = 6;
    chip.loadLatency = 380;
    chip.storeLatency = 200;
    chip.vectorStart = 22;
    chip.vectorLatency = 11;
    chip.reduceLatency = 55;
    chip.repeatReduce = 7;
    chip.slowElements = 32;
    chip.gatherElements = 5;
    chip.issue = 6;
    chip.flagIssue = 2;
    chip.flagLatency = 0;
    chip.queueCall = 6;
    chip.scalarAccess = 9;
    chip.loopTrip = 7;
    return chip;
}

constexpr Timing TimingOf950()
{
    Timing chip = TimingOf910B();
    const double microsecond = chip.cyclesPerMicrosecond = 1650;
    chip.launch = 1.1 * microsecond;
    chip.launchPerCore = 0.012 * microsecond;
    chip.memoryRate = 1.61e6 / microsecond;
    chip.writeBackRate = 1.14e6 / microsecond;
    chip.cacheRate = 5.2e6 / microsecond;
    chip.cacheBytes = 128 << 20;
    chip.lineBytes = 128;
    chip.loadRate = 64;
    chip.copyStart = 39;
    chip.loadLatency = 470;
    chip.vectorStart = 35;
    chip.vectorLatency = 0;
    chip.reduceLatency = 0;
    chip.repeatReduce = 1;
    chip.gatherElements = 32;
    chip.scalarAccess = 8;
    chip.loopTrip = 6;
    return chip;
}

constexpr Timing TIMINGS[] = {TimingOf910B(), TimingOf950()};

}  // namespace

const Timing& Times()
{
    return TIMINGS[launch.is950];
}

double LaunchCycles()
{
    const uint32_t blocks = Smaller(launch.config.blocks, PhysicalBlocks());
    return Times().launch + blocks * Larger(launch.vectorsPerBlock, 2 * launch.cubesPerBlock) * Times().launchPerCore;
}

void SpendScalar(double cycles)
{
    constexpr int S = static_cast<int>(Pipe::S);
    cycles += core->inVectorFunction != nullptr ? 0 : loops.trips * Times().loopTrip;
    ForgetLoopTrips();
    core->freeAt[S] += cycles;
    core->counts.busyCycles[S] += cycles;
}

void ForgetLoopTrips()
{
    loops.trips = 0;
}

double GlobalScalarCycles(const void* address, Access access)
{
    const uintptr_t line = reinterpret_cast<uintptr_t>(address) / CACHE_LINE_BYTES;
    // Tensors start at multiples of a large power of two, and the real cache has several ways to keep them apart.
    uint32_t& held = core->scalarLines[(line + (line >> 15) % 509) % SCALAR_CACHE_LINES];
    const uint32_t tag = static_cast<uint32_t>(line ^ line >> 32) + 1;
    const bool misses = held != tag;
    held = tag;
    return Times().scalarAccess + (misses && access == Access::Read ? Times().loadLatency : 0);
}

}  // namespace npusim
