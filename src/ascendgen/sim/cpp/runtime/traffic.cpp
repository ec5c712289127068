// The time of traffic to global memory, which passes through the L2 cache.
//
// Cores run one after another here, so no list of cached lines could be right. Counts stand in for one: a tensor comes
// from memory until as many bytes have been read as it has, and then from L2, unless it was pushed out in between.
#include "global.h"
#include "timing.h"

namespace npusim {
namespace {

constexpr double MOST_WASTE = 1 / 0.7;  // of bursts that start inside a line

enum class Reuse : uint8_t { None, Near, Far };

// The cores that share the bandwidth with this one.
uint32_t Sharers()
{
    return Smaller(launch.config.blocks, PhysicalBlocks()) * (core->isCube ? 1 : launch.vectorsPerBlock);
}

// Whether this core started a copy here before, and if so whether all cores have filled L2 since.
Reuse NoteStart(const void* address)
{
    const uint64_t hash = reinterpret_cast<uintptr_t>(address) * 0x9e3779b97f4a7c15ull;
    CopyStart& start = core->traffic.starts[(hash >> 40) % REMEMBERED_COPIES];
    const CopyStart last = start;
    start = {address, core->traffic.filledBytes};
    if (last.address != address) {
        return Reuse::None;
    }
    // Cube cores share their operands, so one core's loads say little about how much the chip has cached.
    const bool isFar = !core->isCube && (start.filledBytes - last.filledBytes) * Sharers() > Times().cacheBytes;
    return isFar ? Reuse::Far : Reuse::Near;
}

// Takes up to `bytes` of the `total` that have not been `taken`.
double Take(double& taken, double total, double bytes)
{
    const double fresh = Larger(Smaller(bytes, total - taken), 0.0);
    taken += fresh;
    return fresh;
}

double& TakenByCore(const Region& region)
{
    const uint32_t index = &region - regions.items;
    RegionShare& share = core->traffic.shares[index % REMEMBERED_REGIONS];
    if (share.region != index) {
        share = {index, 0};
    }
    return share.takenBytes;
}

double ReadCycles(const Flow& flow, double missedBytes)
{
    const double missed = missedBytes / flow.bytes;
    return flow.occupiedBytes * (missed / Times().memoryRate + (1 - missed) / Times().cacheRate);
}

double AddRead(Region& region, const Flow& flow, bool bypasses)
{
    const Reuse reuse = bypasses ? Reuse::Far : NoteStart(flow.address);
    double missed = reuse == Reuse::Far ? flow.bytes : 0;
    double missedHere = missed;
    if (reuse == Reuse::None) {
        const double lost = core->isCube ? 0 : Larger(1 - Times().cacheBytes / region.bytes, 0.0);
        const double uncached = region.bytes - region.storedBytes;
        const double fresh = Take(region.loadedBytes, uncached, flow.bytes);
        // In its own time each core fetches an equal share, whichever of them happens to run first.
        const double freshHere = Take(TakenByCore(region), uncached / Sharers(), flow.bytes);
        missed = fresh + lost * (flow.bytes - fresh);
        missedHere = freshHere + lost * (flow.bytes - freshHere);
    }
    if (!bypasses) {
        launch.traffic.filledBytes += missed;
        core->traffic.filledBytes += missedHere;
    }
    launch.traffic.cycles += ReadCycles(flow, missed);
    return ReadCycles(flow, missedHere);
}

double AddWrite(Region& region, const Flow& flow, bool bypasses)
{
    if (!bypasses && NoteStart(flow.address) != Reuse::Near) {
        const double fresh = Take(region.storedBytes, region.bytes, flow.bytes);
        launch.traffic.dirtyBytes += fresh;
        launch.traffic.filledBytes += region.loadedBytes > 0 ? 0 : fresh;
        core->traffic.filledBytes += flow.bytes;
    }
    const double cycles = flow.occupiedBytes / (bypasses ? Times().writeBackRate : Times().cacheRate);
    launch.traffic.cycles += cycles;
    return cycles;
}

}  // namespace

void HintCache(bool bypasses)
{
    core->traffic.bypasses = bypasses;
}

double AddTraffic(const Flow& flow)
{
    const bool bypasses = core->traffic.bypasses;
    core->traffic.bypasses = false;
    if (flow.bytes == 0) {
        return 0;
    }
    Region& region = FindRegion(flow.address, 0, Access::Read);
    return Sharers() * (flow.access == Access::Read ? AddRead : AddWrite)(region, flow, bypasses);
}

void RetireTransfer(const Flow& flow, double cycles)
{
    const bool loads = flow.access == Access::Read;
    (loads ? core->counts.gmReadBytes : core->counts.gmWriteBytes) += flow.bytes;
    core->counts.dmaBytes += flow.bytes;
    ++core->counts.dmaCalls;
    Retire(Larger(Times().copyStart + cycles, AddTraffic(flow)), flow.bytes,
        loads ? Times().loadLatency : Times().storeLatency);
}

int64_t OccupiedBytes(const void* address, int64_t count, int64_t bytes, int64_t step)
{
    if (step == bytes) {
        bytes *= count;
        count = 1;
    }
    const int64_t blocks = AlignUp(bytes, BLOCK_BYTES);
    const int64_t line = Times().lineBytes;
    const uintptr_t offsets = reinterpret_cast<uintptr_t>(address) | (count > 1 ? step : 0);
    const bool straddles = offsets % line != 0 && offsets % blocks != 0;
    return count * (straddles ? Smaller<int64_t>(blocks + line, blocks * MOST_WASTE) : blocks);
}

double EndPhase(double cycle)
{
    ChipTraffic& traffic = launch.traffic;
    // What does not fit pushes out older lines, and those that were written have to go to memory.
    const double evicted = Larger(1 - Times().cacheBytes / Larger(traffic.filledBytes, 1.0), 0.0);
    const double writtenBack = Take(traffic.writtenBackBytes, evicted * traffic.dirtyBytes, traffic.dirtyBytes);
    const double busy = traffic.cycles + writtenBack / Times().writeBackRate;
    const double start = Larger(traffic.phaseStart, LaunchCycles());
    traffic.cycles = 0;
    traffic.totalCycles += busy;
    traffic.phaseStart = Larger(cycle, busy > 0 ? start + Times().loadLatency + busy + Times().storeLatency : 0);
    return traffic.phaseStart;
}

}  // namespace npusim
