// How a harness runs a kernel on the CPU model.
//
//     npusim::BeginLaunch(config);
//     uint8_t* x = npusim::AddGlobal("x", npusim::Role::Input, bytes, itemBytes);  // then fill it
//     ...
//     const npusim::Result& result = npusim::RunLaunch(callEntry, &arguments);     // then read the outputs
//
// Every runtime/*.cpp is compiled once, for all chips, with `-std=c++17 -O1 -ffp-contract=off -fno-exceptions`.
// A kernel is compiled with `-std=c++17 -O0 -fsanitize=thread -Iinclude -D__NPU_ARCH__=2201` (or 3510) and linked
// WITHOUT -fsanitize: the runtime supplies the compiler's hooks itself, to see accesses through raw pointers.
#pragma once

#include <stdint.h>

namespace npusim {

// A vector core has the first four. A cube core has all but V.
enum class Pipe : uint8_t { S, V, MTE2, MTE3, MTE1, M, FIX };
constexpr int VECTOR_CORE_PIPES = 4;
constexpr int PIPE_COUNT = 7;
const char* PipeName(Pipe pipe);

// A place in the kernel's source. As a default argument, `Site at = {}` is the caller's line.
struct Site {
    const char* file;
    int line;
    constexpr Site(const char* callerFile = __builtin_FILE(), int callerLine = __builtin_LINE())
        : file(callerFile), line(callerLine)
    {}
};

constexpr int KERNEL_TYPE_FROM_ENTRY = -1;
constexpr int OUT_OF_ROOM = 75;  // the exit status when memory or disk runs out

struct LaunchConfig {
    int arch = 2201;                          // __NPU_ARCH__
    uint32_t physicalCores = 48;              // vector cores of the chip
    uint32_t blocks = 1;                      // as given to SetBlockDim
    uint64_t tilingKey = 0;                   // what TILING_KEY_IS tests
    int kernelType = KERNEL_TYPE_FROM_ENTRY;  // the key's ASCENDC_TPL_* kernel type, else KERNEL_TASK_TYPE_DEFAULT's
    bool batchSchedule = false;               // the host called SetScheduleMode(1)
    uint32_t declaredUbBytes = 0;             // as given to SetLocalMemorySize
    bool addressesOnly = false;               // hold no tensor data; check addresses, fields and ordering
    bool autoSync = false;                    // assume the compiler orders V with V, and S with every pipe
    bool trace = false;                       // keep the events of the first TRACED_CORES cores
    const char* tilingStruct = "";            // the host's type for the tiling data, if known
    double cpuSeconds = 0;                    // a longer run ends in the rule "timeout"; 0 is no limit
};

enum class Role : uint8_t {
    Input,      // read only
    Output,     // starts uninitialised; every byte must be written
    InPlace,    // starts with data; may be written in part
    Workspace,  // starts uninitialised; may be written in part
    Tiling,     // read only; as long as the bytes that the host wrote; holds data in an addresses-only run too
};

struct ListMember {
    const uint8_t* data;  // from AddGlobal
    uint32_t rank;
    const int64_t* shape;
};

// A harness that sees each block of the kernel's code counts a jump backwards as one trip of a loop.
struct Loops {
    uintptr_t lastMark;  // 0 after a call or a return
    uint64_t trips;
};

extern Loops loops;

// Forgets the previous launch and frees its memory.
void BeginLaunch(const LaunchConfig& config);

// Zeroed global memory, never null. Names are copied. An addresses-only run commits only the pages that are touched.
uint8_t* AddGlobal(const char* name, Role role, uint64_t bytes, uint32_t itemBytes = 1);

// The `workspace` argument, given ALL the bytes that the host asked for: it points past the system's 16 MiB.
uint8_t* AddWorkspace(uint64_t requestedBytes);

// The argument for a dynamic (list) tensor, laid out as ListTensorDesc reads it.
uint8_t* AddTensorList(const char* name, const ListMember* members, uint32_t count);

// The read that came nearest to the end of a region.
struct Reach {
    uint64_t end;
    Site site;
};

Reach ReachIn(const uint8_t* data);

enum class Outcome : uint8_t {
    Passed,
    Fault,        // the kernel broke a rule, crashed or ran out of time
    NotModelled,  // it used something that the model lacks; not the author's fault
};

struct Finding {
    const char* rule;  // such as "out-of-bounds"; docs/cpu-model.md lists them
    const char* file;  // "" when no line is to blame, as for output that was never written
    int line;
    int core;          // -1 when no core is to blame
    char buffer[160];  // "" when no buffer is involved
    char message[800];
};

struct Counts {
    uint64_t gmReadBytes;
    uint64_t gmWriteBytes;
    uint64_t dmaCalls;
    uint64_t dmaBytes;  // the part of the two totals above that copies moved
    uint64_t vectorCalls;
    uint64_t vectorRepeats;
    uint64_t scalarAccesses;  // GetValue, SetValue and raw pointers outside SIMT
    uint64_t simtAccesses;
    uint64_t registerOps;           // instructions inside vector functions
    uint64_t cubeMacs;              // multiplications in matrix products, without padding
    uint64_t ubBytes;               // the most that was allocated at once
    double busyCycles[PIPE_COUNT];  // estimated, by Pipe
    double cycles;                  // estimated, from launch to the end of the last instruction
};

constexpr uint32_t TRACED_CORES = 4;
constexpr uint32_t TRACED_EVENTS_PER_CORE = 20000;

struct TraceEvent {
    const char* name;  // the call, such as "DataCopyPad"
    Site site;
    uint32_t core;
    Pipe pipe;
    uint64_t bytes;
    double startCycle;
    double endCycle;
};

// One on-chip buffer of core 0.
struct BufferInfo {
    const char* kind;  // "VECIN", "VECOUT", "VECIN-VECOUT", "TBuf", "Tile", ...
    Site site;         // where it was allocated; that line of source names it
    uint32_t slot;     // which of a queue's buffers
    uint32_t offset;
    uint32_t bytes;
};

// Where a buffer of the map came from.
struct BufferOrigin {
    uint32_t resets;     // of the TPipe, before it
    void* callers[12];   // return addresses, innermost first; unused ones are null
};

enum class Boundary : uint8_t { Reset, Barrier };  // of the whole TPipe; between cores
constexpr int BOUNDARY_KINDS = 2;

// The part of a traced launch that ends at the cores' nth boundary of one kind.
struct Section {
    Site end;
    double endCycle;  // on the last core to get there
};

// What the whole chip can do in a cycle, for the bound that a profile compares with.
struct Limits {
    double leastCycles;  // of any kernel that reads something and then writes
    double memoryBytes;
    double cacheBytes;
    double writeBackBytes;
    double vectorBytes;
    double slowElements;  // of Exp, Div and the like
    double productBits;   // multiplications, times the bits of an operand
    double floatProducts;
    double cacheCapacity;  // in bytes, and not for a cycle
};

struct Result {
    Outcome outcome;
    Finding finding;          // the first, unless Passed
    const Finding* findings;  // all, one for each rule and line
    uint32_t findingCount;
    bool wasAbandoned;  // at the last finding, so outputs and counts are incomplete
    Counts total;     // sums over the cores, but ubBytes and cycles are maxima
    const Counts* perCore;
    uint32_t cores;      // launched: the length of perCore, which has the vector cores first
    uint32_t busyCores;  // those that touched global tensors
    uint32_t ubCapacity;
    double cyclesPerMicrosecond;
    double memoryCycles;  // for which memory and L2 were busy
    const TraceEvent* events;
    uint32_t eventCount;
    bool eventsCut;  // a core had more than TRACED_EVENTS_PER_CORE
    const BufferInfo* buffers;
    uint32_t bufferCount;
    const BufferOrigin* origins;  // one for each buffer
    const Section* sections[BOUNDARY_KINDS];
    uint32_t sectionCounts[BOUNDARY_KINDS];
    Limits limits;
};

// Calls `kernel(argument)` on every core and goes on past a finding where it can. Crashes become findings too.
// The result and the global memory last until the next BeginLaunch.
const Result& RunLaunch(void (*kernel)(void*), void* argument);

}  // namespace npusim
