// Runs one launch on the CPU model. Tensors come from, and go back to, a file that the caller holds open.
#include <sys/mman.h>
#include <unistd.h>

#include "coverage.h"
#include "enter.h"
#include "launch.h"
#include "wire.h"

using ascendgen::wire::read_bytes;
using ascendgen::wire::read_number;
using ascendgen::wire::Record;

namespace {

constexpr uint64_t NOT_IN_FILE = UINT64_MAX;

struct Region {
    const char* name;
    uint8_t* data;
    uint64_t bytes;
    uint64_t loadFrom;
    uint64_t storeTo;
};

struct Launch {
    npusim::LaunchConfig config;
    int file;
    Region* regions;
    uint8_t** arguments;
};

// `new` would bring in the C++ library.
template <typename T>
T* allocate(size_t count)
{
    return static_cast<T*>(calloc(count, sizeof(T)));
}

template <typename Transfer>
void transfer(Transfer move, int file, const Region& region, uint64_t offset)
{
    for (uint64_t done = 0; offset != NOT_IN_FILE && done < region.bytes;) {
        const ssize_t moved = move(file, region.data + done, region.bytes - done, offset + done);
        if (moved <= 0) {
            perror("moving a tensor");
            exit(npusim::OUT_OF_ROOM);
        }
        done += moved;
    }
}

npusim::LaunchConfig read_config()
{
    npusim::LaunchConfig config;
    config.arch = read_number();
    config.physicalCores = read_number();
    config.blocks = read_number();
    config.tilingKey = read_number();
    config.kernelType = read_number();
    config.batchSchedule = read_number();
    config.declaredUbBytes = read_number();
    config.addressesOnly = read_number();
    config.autoSync = read_number();
    config.trace = read_number();
    config.cpuSeconds = read_number() / 1000.0;
    config.tilingStruct = read_bytes().data;
    return config;
}

Region read_region(int file)
{
    const char* name = read_bytes().data;
    const auto role = static_cast<npusim::Role>(read_number());
    const uint64_t bytes = read_number();
    const uint32_t itemBytes = read_number();
    const Region region{name, npusim::AddGlobal(name, role, bytes, itemBytes), bytes, read_number(), read_number()};
    if (region.loadFrom == NOT_IN_FILE && region.storeTo == NOT_IN_FILE) {
        madvise(region.data, bytes, MADV_NOHUGEPAGE); // it may be a huge table, of which a few rows are touched
    }
    transfer(pread, file, region, region.loadFrom);
    return region;
}

uint8_t* read_list(const Region* regions)
{
    const char* name = read_bytes().data;
    const uint32_t count = read_number();
    auto* members = allocate<npusim::ListMember>(count);
    for (uint32_t i = 0; i < count; ++i) {
        const uint8_t* data = regions[read_number()].data;
        const uint32_t rank = read_number();
        auto* shape = allocate<int64_t>(rank);
        for (uint32_t axis = 0; axis < rank; ++axis) {
            shape[axis] = read_number();
        }
        members[i] = {data, rank, shape};
    }
    return npusim::AddTensorList(name, members, count);
}

uint8_t* read_argument(const Region* regions)
{
    enum Kind { ABSENT, REGION, LIST, WORKSPACE };
    switch (read_number()) {
        case REGION:
            return regions[read_number()].data;
        case LIST:
            return read_list(regions);
        case WORKSPACE:
            return npusim::AddWorkspace(read_number());
        default:
            return nullptr;
    }
}

void enter_core(void* argument)
{
    const auto* launch = static_cast<const Launch*>(argument);
    ascendgen::enter(launch->config.tilingKey, launch->arguments);
}

void report_counts(const char* name, const npusim::Counts& counts)
{
    Record record(name);
    record << counts.gmReadBytes << counts.gmWriteBytes << counts.dmaCalls << counts.dmaBytes << counts.vectorCalls
           << counts.vectorRepeats << counts.scalarAccesses << counts.simtAccesses << counts.registerOps << counts.cubeMacs
           << counts.ubBytes << counts.cycles;
    for (const double cycles : counts.busyCycles) {
        record << cycles;
    }
}

void report_trace(const npusim::Result& result, bool isTraced)
{
    for (uint32_t i = 0; i < result.eventCount; ++i) {
        const npusim::TraceEvent& event = result.events[i];
        Record("event") << event.name << event.site.file << event.site.line << event.core
                        << npusim::PipeName(event.pipe) << event.bytes << event.startCycle << event.endCycle;
    }
    for (uint32_t i = 0; i < result.bufferCount && isTraced; ++i) {
        const npusim::BufferInfo& buffer = result.buffers[i];
        Record record("buffer");
        record << buffer.kind << buffer.site.file << buffer.site.line << buffer.slot << buffer.offset << buffer.bytes
               << result.origins[i].resets;
        for (const void* caller : result.origins[i].callers) {
            record << reinterpret_cast<uintptr_t>(caller);
        }
    }
    for (int kind = 0; kind < npusim::BOUNDARY_KINDS; ++kind) {
        for (uint32_t i = 0; i < result.sectionCounts[kind]; ++i) {
            const npusim::Section& section = result.sections[kind][i];
            Record(kind == 0 ? "reset" : "barrier") << section.end.file << section.end.line << section.endCycle;
        }
    }
    const npusim::Limits& limits = result.limits;
    Record("limits") << limits.cacheCapacity << result.memoryCycles << limits.leastCycles << limits.memoryBytes
                     << limits.cacheBytes << limits.writeBackBytes << limits.vectorBytes << limits.slowElements
                     << limits.productBits << limits.floatProducts;
}

void report(const npusim::Result& result, bool isTraced)
{
    for (uint32_t i = 0; i < result.findingCount; ++i) {
        const npusim::Finding& finding = result.findings[i];
        Record("finding") << finding.rule << finding.file << finding.line << finding.core << finding.buffer
                          << finding.message;
    }
    if (result.wasAbandoned) {
        return;
    }
    report_counts("total", result.total);
    for (uint32_t core = 0; core < result.cores; ++core) {
        report_counts("core", result.perCore[core]);
    }
    report_trace(result, isTraced);
    Record("finished") << result.busyCores << result.ubCapacity << result.cyclesPerMicrosecond << result.eventsCut;
}

} // namespace

int main(int words, char**)
{
    if (words > 1) { // `marks`
        Record("marks") << ascendgen::coverage::all_marks();
        return EXIT_SUCCESS;
    }
    // The time limit's signal may leave malloc half way, so nothing after the launch may allocate or free.
    static char output[BUFSIZ];
    setvbuf(stdout, output, _IOFBF, sizeof(output));

    Launch launch;
    launch.config = read_config();
    launch.file = read_number();
    npusim::BeginLaunch(launch.config);

    const size_t regionCount = read_number();
    launch.regions = allocate<Region>(regionCount);
    for (size_t i = 0; i < regionCount; ++i) {
        launch.regions[i] = read_region(launch.file);
    }
    const size_t argumentCount = read_number();
    launch.arguments = allocate<uint8_t*>(argumentCount);
    for (size_t i = 0; i < argumentCount; ++i) {
        launch.arguments[i] = read_argument(launch.regions);
    }

    const npusim::Result& result = npusim::RunLaunch(enter_core, &launch);
    for (size_t i = 0; i < regionCount && !result.wasAbandoned; ++i) {
        transfer(pwrite, launch.file, launch.regions[i], launch.regions[i].storeTo);
    }
    for (size_t i = 0; i < regionCount && launch.config.addressesOnly; ++i) {
        const npusim::Reach reach = npusim::ReachIn(launch.regions[i].data);
        Record("reach") << launch.regions[i].name << reach.end << reach.site.file << reach.site.line;
    }
    Record("marks") << ascendgen::coverage::passed_marks();
    report(result, launch.config.trace);
    _exit(EXIT_SUCCESS);
}
