// The data cache that each core's scalar accesses to global memory go through, and that copies bypass.
#include "chip.h"
#include "global.h"

namespace npusim {

// The last scalar use of one cache line.
struct CacheLine {
    Stamp dirtiedBy;  // a write that has not been flushed
    uint32_t writer;
    uint32_t reader;
    uint64_t readAt;  // the tick after which the reader's copy was loaded; 0 if there is no copy
};

namespace {

List<uint64_t> flushedAt;  // by core: the tick after it last flushed its whole cache

size_t LineTableBytes(const Region& region)
{
    return (region.bytes / CACHE_LINE_BYTES + 1) * sizeof(CacheLine);
}

bool FlushedSince(uint32_t coreIndex, uint64_t tick)
{
    return coreIndex < flushedAt.size && flushedAt[coreIndex] > tick;
}

bool IsDirty(const CacheLine& line)
{
    return line.dirtiedBy != 0 && !FlushedSince(line.writer, TickOf(line.dirtiedBy));
}

}  // namespace

void CheckDirtyLines(const Region& region, int64_t begin, int64_t end, Access access)
{
    const bool scalar = PipeOf(now.stamp) == Pipe::S;
    for (int64_t index = begin / CACHE_LINE_BYTES; index * CACHE_LINE_BYTES < end; ++index) {
        const CacheLine& line = region.lines[index];
        const bool sameCore = line.writer == core->index;
        const bool dirty = IsDirty(line);
        if (line.dirtiedBy == 0 || (scalar && sameCore)) {
            continue;
        }
        const Text earlier = Where(CallOfStamp(line.dirtiedBy).site);
        const int64_t start = index * CACHE_LINE_BYTES;
        if (access == Access::Write && !sameCore && (dirty || IsFromRivalCore(line.dirtiedBy))) {
            Breach("cache-line", region.name.chars, "writes within the 64-byte cache line at byte %lld of %s, where "
                "core %u writes a scalar at %s; whole lines are written back, so one overwrites the other. Use "
                "DataCopyPad", Printed(start), region.name.chars, line.writer, earlier.chars);
            return;
        }
        for (int64_t at = Larger(begin, start); dirty && at < Smaller(end, start + CACHE_LINE_BYTES); ++at) {
            uint64_t runEnd;
            const Stamp write = region.shadow.LastWrite(at, &runEnd);
            if (access == Access::Write || (write != 0 && PipeOf(write) == Pipe::S)) {
                Breach("stale-cache", region.name.chars, "reaches byte %lld of %s while the scalar write at %s may "
                    "still be in core %u's cache; call DataCacheCleanAndInvalid after that write", Printed(at),
                    region.name.chars, earlier.chars, line.writer);
                return;
            }
        }
    }
}

void UseCacheLine(Region& region, int64_t offset, Access access)
{
    if (region.lines == nullptr) {
        region.lines = reinterpret_cast<CacheLine*>(MapPages(LineTableBytes(region)));
    }
    CacheLine& line = region.lines[offset / CACHE_LINE_BYTES];
    const bool cached = line.readAt != 0 && line.reader == core->index && !FlushedSince(line.reader, line.readAt);
    uint64_t runEnd;
    const Stamp write = region.shadow.LastWrite(offset, &runEnd);
    const bool ownScalar = PipeOf(write) == Pipe::S && line.writer == core->index;
    if (access == Access::Read && cached && TickOf(write) > line.readAt && !ownScalar) {
        Breach("stale-cache", region.name.chars, "reads byte %lld of %s from a cache line that was loaded before the "
            "write at %s; call DataCacheCleanAndInvalid first", Printed(offset), region.name.chars,
            Where(CallOfStamp(write).site).chars);
    }
    if (!cached) {
        line.reader = core->index;
        line.readAt = launch.tick;
    }
    if (access == Access::Read) {
        return;
    }
    const int64_t start = offset / CACHE_LINE_BYTES * CACHE_LINE_BYTES;
    for (int64_t at = start; at < Smaller(start + CACHE_LINE_BYTES, region.bytes); at = runEnd) {
        const Stamp neighbour = region.shadow.LastWrite(at, &runEnd);
        if (IsFromRivalCore(neighbour)) {
            Breach("cache-line", region.name.chars, "writes a scalar within the 64-byte cache line at byte %lld of %s, "
                "where another core writes at %s; whole lines are written back, so one overwrites the other. Use "
                "DataCopyPad", Printed(start), region.name.chars, Where(CallOfStamp(neighbour).site).chars);
            break;
        }
    }
    line.dirtiedBy = now.stamp;
    line.writer = core->index;
}

void FlushCache(const Call& call, const void* address)
{
    now.call = call;
    core->scalarTick = 0;
    if (address == nullptr) {
        while (flushedAt.size <= core->index) {
            flushedAt.Append(0);
        }
        flushedAt[core->index] = ++launch.tick;
        return;
    }
    for (const Region& region : regions) {
        const int64_t offset = OffsetIn(region, address);
        if (region.lines != nullptr && offset >= 0 && offset < region.bytes) {
            CacheLine& line = region.lines[offset / CACHE_LINE_BYTES];
            line.dirtiedBy = line.writer == core->index ? 0 : line.dirtiedBy;
            line.readAt = line.reader == core->index ? 0 : line.readAt;
        }
    }
}

void ForgetCaches()
{
    for (const Region& region : regions) {
        UnmapPages(region.lines, LineTableBytes(region));
    }
    flushedAt.size = 0;
}

}  // namespace npusim
