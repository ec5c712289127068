// Global memory: where tensors lie, and who touched them.
#include <sys/mman.h>
#include <sys/resource.h>

#include "chip.h"
#include "global.h"
#include "timing.h"

namespace npusim {

Arena arena;
List<Region> regions;

namespace {

constexpr uint64_t LOCAL_SLOT_BYTES = WINDOWS * WINDOW_BYTES;
constexpr uint64_t LOCAL_SLOTS = 128;  // only cores that wait hold one, and no chip has as many
constexpr int64_t HUGE_PAGE_BYTES = 2 << 20;
constexpr int64_t TILING_ALIGNMENT = 8;
constexpr uint32_t WIDELY_SPACED_REGIONS = 64;

uint64_t arenaUsed;
uint8_t* userWorkspace;
bool workspaceIsShort;

void ReserveArena()
{
    // Under `ulimit -v`, half is left for what the model knows about each byte.
    rlimit limit = {RLIM_INFINITY, RLIM_INFINITY};
    getrlimit(RLIMIT_AS, &limit);
    for (uint64_t bytes = Smaller<uint64_t>(uint64_t{1} << 44, limit.rlim_cur / 2); arena.base == nullptr; bytes /= 2) {
        if (bytes <= LOCAL_SLOTS * LOCAL_SLOT_BYTES) {
            OutOfMemory();
        }
        void* base = mmap(nullptr, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
        if (base != MAP_FAILED) {
            arena = {static_cast<uint8_t*>(base), bytes, LOCAL_SLOTS * LOCAL_SLOT_BYTES};
        }
    }
}

void Remap(uint8_t* address, uint64_t bytes, int protection)
{
    mmap(address, bytes, protection, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED, -1, 0);
}

[[noreturn]] void FailOutside(const void* address, int64_t bytes, Access access)
{
    const char* verb = access == Access::Read ? "reads" : "writes";
    const Region* nearest = nullptr;
    uint64_t least = arena.bytes;
    for (const Region& region : regions) {
        const int64_t offset = OffsetIn(region, address);
        const uint64_t distance = offset < 0 ? -offset : Larger<int64_t>(offset - region.bytes, 0);
        if (distance < least) {
            least = distance;
            nearest = &region;
        }
    }
    if (nearest == nullptr) {
        Fail("out-of-bounds", "", "%s global memory that belongs to no tensor; the pointer is null or its offset wild",
            verb);
    }
    const int64_t offset = OffsetIn(*nearest, address);
    const bool lacksSystemPart = nearest->role == Role::Workspace && workspaceIsShort;
    Fail("out-of-bounds", nearest->name.chars, "%s bytes %lld to %lld of %s, which has %lld%s", verb, Printed(offset),
        Printed(offset + bytes), nearest->name.chars, Printed(nearest->bytes),
        lacksSystemPart ? "; the host must ask for the system's 16 MiB plus the kernel's own bytes" : "");
}

void CheckWritten(const Region& region)
{
    uint64_t runEnd;
    for (int64_t at = 0; at < region.bytes; at = runEnd) {
        if (region.shadow.LastWrite(at, &runEnd) != 0) {
            continue;
        }
        int64_t end = runEnd;
        while (end < region.bytes && region.shadow.LastWrite(end, &runEnd) == 0) {
            end = runEnd;
        }
        end = Smaller(end, region.bytes);
        if (const Stamp before = at > 0 ? region.shadow.LastWrite(at - 1, &runEnd) : 0) {
            now.call.site = CallOfStamp(before).site;
        }
        return Breach("unwritten-output", region.name.chars, "never writes bytes %lld to %lld of %s (elements %lld "
            "to %lld of %lld)", Printed(at), Printed(end), region.name.chars, Printed(at / region.itemBytes),
            Printed((end - 1) / region.itemBytes), Printed(region.bytes / region.itemBytes));
    }
}

void CheckUntainted(const Region& region)
{
    if (region.taint == nullptr || !AnyTaint(region.taint, region.bytes)) {
        return;
    }
    int64_t at = 0;
    while (region.taint[at] == 0) {
        ++at;
    }
    uint64_t runEnd;
    const Stamp write = region.shadow.LastWrite(at, &runEnd);
    now.call = CallOfStamp(write);
    Core writer = {};
    writer.index = CoreOf(write);
    writer.isCube = writer.index >= VectorCores();
    writer.block = writer.index - VectorCores();
    core = &writer;
    Breach("uninitialised", region.name.chars, "stores into element %lld of %s a value that is uninitialised or "
        "padding, or computed from such", Printed(at / region.itemBytes), region.name.chars);
    core = nullptr;
}

bool NamesHostStruct(const char* signature)
{
    const char* qualified = launch.config.tilingStruct;
    const char* colon = strrchr(qualified, ':');
    const Text ending = Format("%s]", colon != nullptr ? colon + 1 : qualified);
    const char* found = strstr(signature, ending.chars);
    return qualified[0] == '\0' || (found != nullptr && (found[-1] == ':' || found[-1] == ' '));
}

uint8_t* AccessScalar(const Call& call, const void* address, uint32_t bytes, Access access)
{
    Issue(call, Pipe::S);
    TouchGlobalScalar(address, bytes, access);
    ++core->counts.scalarAccesses;
    Retire(GlobalScalarCycles(address, access), bytes);
    return static_cast<uint8_t*>(const_cast<void*>(address));
}

}  // namespace

uint8_t* MapLocalMemory(uint32_t slot)
{
    ReserveArena();
    uint8_t* data = arena.base + slot * LOCAL_SLOT_BYTES + MAX_UB_BYTES;
    mmap(data, MAX_UB_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
#ifdef __linux__
    for (uint32_t window = 1; window < WINDOWS; ++window) {
        mremap(data, 0, MAX_UB_BYTES, MREMAP_MAYMOVE | MREMAP_FIXED, data + window * WINDOW_BYTES);
    }
#endif
    return data;
}

void ForgetGlobals()
{
    ReserveArena();
    ForgetCaches();
    for (Region& region : regions) {
        Remap(region.data, region.bytes + 1, PROT_NONE);
        region.shadow.Destroy();
        UnmapPages(region.taint, region.bytes);
    }
    regions.size = 0;
    arenaUsed = arena.localBytes;
    userWorkspace = nullptr;
}

uint8_t* AddGlobal(const char* name, Role role, uint64_t bytes, uint32_t itemBytes)
{
    // The gaps are wide so that an offset that wrapped at 32 bits is still nearest to its own tensor.
    const uint64_t gap = arena.bytes / (regions.size < WIDELY_SPACED_REGIONS ? 256 : 65536);
    const uintptr_t start = AlignUp(reinterpret_cast<uintptr_t>(arena.base) + arenaUsed + gap, HUGE_PAGE_BYTES);
    uint8_t* data = reinterpret_cast<uint8_t*>(start);
    arenaUsed = data + bytes - arena.base;
    if (arenaUsed > arena.bytes) {
        OutOfMemory();
    }
    Remap(data, bytes + 1, PROT_READ | PROT_WRITE);
#ifdef MADV_HUGEPAGE
    madvise(data, bytes, launch.holdsData ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
#endif
    Region& region = regions.Append(
        {Format("%s", name), role, Larger(itemBytes, 1u), data, static_cast<int64_t>(bytes), {}, nullptr, nullptr});
    if (!IsReadOnly(region)) {
        region.shadow.Create(bytes, true);
    }
    return data;
}

Reach ReachIn(const uint8_t* data)
{
    const Region* region = regions.begin();
    while (region->data != data) {
        ++region;
    }
    return region->reach;
}

uint8_t* AddWorkspace(uint64_t requestedBytes)
{
    launch.lacksWorkspace = requestedBytes == 0;
    workspaceIsShort = requestedBytes <= SYSTEM_WORKSPACE_BYTES;
    const uint64_t bytes = workspaceIsShort ? 0 : requestedBytes - SYSTEM_WORKSPACE_BYTES;
    return userWorkspace = AddGlobal("workspace", Role::Workspace, bytes);
}

uint8_t* UserWorkspace()
{
    return userWorkspace;
}

// The layout is: the byte offset of the pointers; for each member a word of rank and index, then its extents; the
// pointers. All members have the highest rank, and the first word holds the count in place of its index.
uint8_t* AddTensorList(const char* name, const ListMember* members, uint32_t count)
{
    uint64_t rank = 1;
    for (uint32_t index = 0; index < count; ++index) {
        rank = Larger<uint64_t>(rank, members[index].rank);
    }
    const uint64_t pointersAt = 1 + Larger(count, 1u) * (1 + rank);
    uint8_t* data = AddGlobal(Format("the list %s", name).chars, Role::Tiling, (pointersAt + count) * sizeof(uint64_t));
    uint64_t* words = reinterpret_cast<uint64_t*>(data);
    words[0] = pointersAt * sizeof(uint64_t);
    for (uint32_t index = 0; index < count; ++index) {
        const ListMember& member = members[index];
        uint64_t* description = words + 1 + index * (1 + rank);
        description[0] = rank | uint64_t{index == 0 ? count : index} << 32;
        for (uint64_t axis = 0; axis < rank; ++axis) {
            description[1 + axis] = axis < member.rank ? member.shape[axis] : 1;
        }
        words[pointersAt + index] = reinterpret_cast<uintptr_t>(member.data);
    }
    return data;
}

Region& FindRegion(const void* address, int64_t bytes, Access access)
{
    uint32_t low = 0;
    for (uint32_t high = regions.size; high - low > 1;) {
        const uint32_t middle = (low + high) / 2;
        (regions[middle].data <= address ? low : high) = middle;
    }
    if (regions.size == 0 || address < regions[low].data ||
        OffsetIn(regions[low], address) > regions[low].bytes - bytes) {
        FailOutside(address, bytes, access);
    }
    Region& region = regions[low];
    if (access == Access::Write && IsReadOnly(region)) {
        Breach("input-written", region.name.chars, "writes byte %lld of %s, which the kernel may only read",
            Printed(OffsetIn(region, address)), region.name.chars);
    }
    core->touchedTensors |= region.role != Role::Tiling;
    return region;
}

void TouchGlobal(Region& region, const void* address, int64_t bytes, Access access)
{
    const int64_t offset = OffsetIn(region, address);
    if (IsReadOnly(region)) {
        if (static_cast<uint64_t>(offset + bytes) > region.reach.end) {
            region.reach = {static_cast<uint64_t>(offset + bytes), now.call.site};
        }
        return;
    }
    if (region.lines != nullptr) {
        CheckDirtyLines(region, offset, offset + bytes, access);
    }
    const Conflict conflict = region.shadow.Record(offset, offset + bytes, access);
    if (conflict.earlier != 0) {
        ReportConflict(conflict, access, region.name.chars, conflict.offset);
    }
}

void TouchGlobalScalar(const void* address, int64_t bytes, Access access)
{
    Region& region = FindRegion(address, bytes, access);
    if (region.role == Role::Tiling) {
        return;
    }
    const int64_t offset = OffsetIn(region, address);
    if (bytes <= 8 && (bytes & (bytes - 1)) == 0 && (offset & (bytes - 1)) != 0) {
        Breach("misaligned", region.name.chars, "accesses %lld bytes at byte %lld of %s, which is not a multiple of "
            "that", Printed(bytes), Printed(offset), region.name.chars);
    }
    (access == Access::Read ? core->counts.gmReadBytes : core->counts.gmWriteBytes) += bytes;
    if (region.role == Role::Input) {
        return TouchGlobal(region, address, bytes, access);
    }
    const bool atomic = (now.stamp & ATOMIC_STAMP) != 0;
    if (access == Access::Read && launch.holdsData) {
        uint8_t taint[sizeof(uint64_t)];
        const int64_t checked = Smaller<int64_t>(bytes, sizeof(taint));
        LoadGlobalTaint(region, address, checked, taint);
        if (AnyTaint(taint, checked)) {
            Breach("uninitialised", region.name.chars, "reads as a scalar byte %lld of %s, which is uninitialised or "
                "padding, or computed from such", Printed(offset), region.name.chars);
        }
    }
    TouchGlobal(region, address, bytes, atomic ? Access::Write : access);
    if (PipeOf(now.stamp) == Pipe::S && !atomic) {
        UseCacheLine(region, offset, access);
    }
    if (access == Access::Write && region.taint != nullptr) {
        memset(region.taint + offset, 0, bytes);
    }
}

void LoadGlobalTaint(const Region& region, const void* address, int64_t bytes, uint8_t* taint)
{
    const int64_t begin = OffsetIn(region, address);
    if (region.taint != nullptr) {
        memcpy(taint, region.taint + begin, bytes);
    } else {
        memset(taint, 0, bytes);
    }
    if (region.role != Role::Output && region.role != Role::Workspace) {
        return;
    }
    uint64_t runEnd;
    for (int64_t at = begin; at < begin + bytes; at = runEnd) {
        if (region.shadow.LastWrite(at, &runEnd) == 0) {
            memset(taint + (at - begin), TAINTED, Smaller<int64_t>(runEnd, begin + bytes) - at);
        }
    }
}

void StoreGlobalTaint(Region& region, const void* address, int64_t bytes, const uint8_t* taint)
{
    if (region.taint == nullptr && AnyTaint(taint, bytes)) {
        region.taint = MapPages(region.bytes);
    }
    if (region.taint != nullptr) {
        memcpy(region.taint + OffsetIn(region, address), taint, bytes);
    }
}

void CheckOutputs()
{
    const Call between = now.call;
    for (const Region& region : regions) {
        if (region.role == Role::Output || region.role == Role::InPlace) {
            CheckUntainted(region);
        }
        now.call = between;
        if (region.role == Role::Output && !launch.sampledThreads) {
            CheckWritten(region);
        }
    }
}

void ReadGlobal(const Call& call, const void* address, uint32_t bytes, void* value)
{
    memcpy(value, AccessScalar(call, address, bytes, Access::Read), bytes);
}

void WriteGlobal(const Call& call, void* address, uint32_t bytes, const void* value)
{
    uint8_t* target = AccessScalar(call, address, bytes, Access::Write);
    if (launch.holdsData) {
        memcpy(target, value, bytes);
    }
}

void ReadTiling(const Call& call, void* to, const void* tiling, uint64_t bytes, const char* signature)
{
    now.call = call;
    for (const Region& region : regions) {
        // A shorter struct may be the head of the host's, so it is refused only when it is known to be another type.
        const int64_t excess = static_cast<int64_t>(bytes) - region.bytes;
        if (region.data == tiling && (excess > 0 || (excess <= -TILING_ALIGNMENT && !NamesHostStruct(signature)))) {
            Fail("tiling-struct", region.name.chars, "reads a struct of %lld bytes, but the host wrote %lld; the two "
                "sides must use the same struct for this key", Printed(bytes), Printed(region.bytes));
        }
    }
    FindRegion(tiling, bytes, Access::Read);
    memcpy(to, tiling, bytes);
    SpendScalar(bytes == 0 ? 0 : Times().loadLatency + CeilDiv(bytes, sizeof(uint64_t)) * Times().scalarAccess);
}

}  // namespace npusim
