// The runtime's own view of a launch. Cores run one at a time, each until it ends or waits for the others, and an
// instruction takes effect as it is issued. What the chip could do in another order is found from vector clocks.
#pragma once

#include "device.h"
#include "shadow.h"

namespace npusim {

constexpr uint32_t MAX_UB_BYTES = 256 * 1024;
// Where each on-chip memory starts among a core's addresses, in KiB.
constexpr uint32_t MEMORY_STARTS[MEMORY_COUNT + 1] = {0, 256, 768, 832, 896, 1152, 1156, 1160};
constexpr uint32_t LOCAL_BYTES = MEMORY_STARTS[MEMORY_COUNT] * 1024;

constexpr uint32_t StartOf(Memory memory)
{
    return MEMORY_STARTS[static_cast<int>(memory)] * 1024;
}

// A core's UB is mapped at several addresses, and neighbouring buffers are exposed through different ones. A raw
// pointer that runs out of one buffer and into the next therefore still says which it came from.
#ifdef __linux__
constexpr uint32_t WINDOWS = 8;
#else
constexpr uint32_t WINDOWS = 1;
#endif
constexpr int64_t WINDOW_BYTES = 4 * MAX_UB_BYTES;
// Every byte of data has a byte of taint, whose set bits mark the bits that are uninitialised or padding.
constexpr uint8_t TAINTED = 0xff;

// For each pipe, the last tick whose instructions are known to have finished.
struct Clock {
    uint64_t after[PIPE_COUNT];
};

struct Flag {
    bool set;
    Clock clock;
    double cycle;
    Site site;
};

constexpr int MUTEX_IDS = 32;

struct MutexState {
    bool isTaken;
    bool isLocked;
    Pipe pipe;  // that locked it last
    Flag unlocked;
};

struct Buffer {
    BufferInfo info;
    Memory memory;
    uint32_t generation;
    Site releasedAt;
};

struct VectorState {
    uint64_t mask[2];  // low word first
    bool maskCounts;
    Site maskCountsAt;
    bool hasDequantScale;
    float dequantScale;
    int64_t squeezedBytes;  // the AR register
    int declaredRegisters;
};

struct LoopMode {
    bool isOn;
    CopyLoop loops[2];  // inner first
    Site setAt;
};

// What register code has to hear of while one of its functions runs.
struct VectorFunction {
    void (*touchScalar)(const Local& tensor, int64_t address, int64_t bytes, Access access);
    void (*leave)(const Call& call);  // for an instruction that has no place in one
};

struct CopyState {
    LoopMode loopModes[2];  // by the access to global memory
    Atomic atomic;
    DType atomicType;
    Site atomicAt;
    bool hasPadValue;
    uint64_t padValue;
};

constexpr int REMEMBERED_COPIES = 1024;
constexpr int REMEMBERED_REGIONS = 32;
constexpr int SCALAR_CACHE_LINES = 512;

struct CopyStart {
    const void* address;
    double filledBytes;  // the core's, at that time
};

struct RegionShare {
    uint32_t region;
    double takenBytes;
};

struct CoreTraffic {
    bool bypasses;       // the next copy
    double filledBytes;  // brought into L2
    CopyStart starts[REMEMBERED_COPIES];
    RegionShare shares[REMEMBERED_REGIONS];
};

struct ChipTraffic {
    double phaseStart;  // the cycle of the last barrier between cores
    double cycles;      // that memory was busy since then
    double totalCycles;
    double filledBytes;
    double dirtyBytes;
    double writtenBackBytes;
};

// What a core starts afresh with.
struct CoreRun {
    uint32_t index;  // among all cores, the vector cores first
    uint32_t block;
    bool isCube;
    Clock known[PIPE_COUNT];  // what is ordered before the next instruction of each pipe
    double freeAt[PIPE_COUNT];  // the cycle at which each pipe can start its next instruction
    double doneAt[PIPE_COUNT];  // and at which its last one has taken effect
    uint64_t scalarTick;  // shared by scalar accesses until a flag tells them apart
    Flag flags[PIPE_COUNT][PIPE_COUNT][EVENT_IDS];
    MutexState mutexes[MUTEX_IDS];
    VectorState vector;
    CopyState copy;
    CoreTraffic traffic;
    uint32_t scalarLines[SCALAR_CACHE_LINES];
    uint32_t heldBytes;  // the end of the highest buffer in use
    uint32_t tracedEvents;
    uint32_t boundaries[BOUNDARY_KINDS];
    bool touchedTensors;
    bool matchedKey;
    Site testedKeyAt;
    bool usedThreads;
    bool inThreads;
    double threadCycles;
    double threadTrafficCycles;
    bool rawAtomic;
    const VectorFunction* inVectorFunction;
    uint64_t controlChanges;
    void* frontEnd;  // the front end's own state, from Reallocate
    void* cubeUnit;  // and the cube unit's
    Counts counts;
};

struct Core : CoreRun {
    uint8_t* data;
    uint8_t* taint;
    Shadow shadow;
    List<Buffer> buffers;  // the first stands for "none"
    List<Local> exposed;   // the views that raw pointers may reach
};

// A stretch of the launch in which one core ran.
struct Turn {
    uint64_t firstTick;
    uint32_t core;
};

struct Launch {
    LaunchConfig config;
    bool is950;
    bool holdsData;
    bool sampledThreads;  // some SIMT threads were left out, so outputs have gaps
    bool lacksWorkspace;
    uint32_t vectorsPerBlock;
    uint32_t cubesPerBlock;
    int pipes;              // the first so many can be in use
    bool usesCoreFlags;     // so cores take several turns between two barriers
    ChipTraffic traffic;
    int declaredKernelType;
    Site declaredAt;
    uint64_t tick;
    uint64_t phaseTick;  // the clock at the last barrier between cores
    uint64_t turnTick;   // the clock when the running core took over
    List<Turn> turns;
    List<TraceEvent> events;
    List<BufferInfo> bufferMap;
    List<BufferOrigin> origins;
    List<Section> sections[BOUNDARY_KINDS];
    Call suspect;  // the last call to taint data for a reason of its own
    const char* suspicion;
    Result result;
};

// The instruction being issued.
struct Instruction {
    Call call;
    Stamp stamp;
};

extern Launch launch;
extern Core* core;
extern Instruction now;

// What the cube family adds, if it is linked in.
struct CubeHooks {
    void (*copy)(const Call& call, const Local& dst, const Local& src, const LocalBursts& bursts);
    void (*syncKind)(const Call& call);
    bool (*isHeardOf)(Stamp stamp);
    void (*checkCountersLeft)();
};

extern CubeHooks cubeHooks;

uint32_t CoreOf(Stamp stamp);

// Whether another core made this access since the last barrier between all cores.
inline bool IsFromOtherCore(Stamp stamp)
{
    return TickOf(stamp) > launch.phaseTick && TickOf(stamp) <= launch.turnTick &&
           (!launch.usesCoreFlags || CoreOf(stamp) != core->index);
}

// Whether flags between cores order such an access before the current instruction.
inline bool IsHeardOf(Stamp stamp)
{
    return launch.usesCoreFlags && cubeHooks.isHeardOf(stamp);
}

inline bool IsFromRivalCore(Stamp stamp)
{
    return IsFromOtherCore(stamp) && !IsHeardOf(stamp);
}

// ---- findings.cpp ----

struct Text {
    char chars[200];
};

Text Format(const char* format, ...) __attribute__((format(printf, 1, 2)));
Text Where(Site site);
Text DescribeCore(uint32_t index);
Text DescribeBuffer(uint32_t buffer);
const char* NameOf(DType type);
const char* NameOf(Memory memory);
// Both blame the current call, whose name starts the message. After a breach the launch goes on, so that it hides no
// other finding and can be waived. Fail is for what leaves the model no way on.
void Breach(const char* rule, const char* buffer, const char* format, ...) __attribute__((format(printf, 3, 4)));
[[noreturn]] void Fail(const char* rule, const char* buffer, const char* format, ...)
    __attribute__((format(printf, 3, 4)));
// Notes why the current call taints data, for any finding that this leads to.
void Suspect(const char* reason);
void ReportConflict(const Conflict& conflict, Access access, const char* buffer, uint64_t byte);
void CheckRange(const char* field, int64_t value, int64_t low, int64_t high);

// ---- launch.cpp ----

constexpr Call NO_CALL = {"The kernel", {"", 0}};
constexpr int FIRST_MIXED_KERNEL_TYPE = 4;

[[noreturn]] void AbandonLaunch();
int KernelType();

// ---- cores.cpp ----

// Runs the kernel on every core. Afterwards the list has the work of each.
void RunCores(void (*kernel)(void*), void* argument, List<Counts>& countsPerCore);
uint32_t VectorCores();
// How many blocks the chip runs at once.
uint32_t PhysicalBlocks();
// Lets the other cores run until `isReady(argument)`.
void WaitUntil(bool (*isReady)(const void*), const void* argument, const char* awaited);
// Checks what waiting for every block asks of the launch.
void CheckBlocksRunTogether(bool inHardware);
// A kernel that declares no type is a mixed one as soon as it turns out to need cube cores.
void RequireCubeCores();
// Whether a call of the cube unit does anything on this core. The vendor's library skips it on a vector core.
bool RunsOnCube(const Call& call);
// The same for any call, by the memory of its operand.
bool RunsWith(const Call& call, const Local& tensor);
Core& CubeCoreOfBlock();
Core& VectorCoreOfBlock(int64_t which);

// ---- sections.cpp ----

void NoteBoundary(Boundary kind);
// The cores that met at cycle `from` had to wait for memory until `to`.
void ExtendSections(double from, double to);

// ---- order.cpp ----

void Issue(const Call& call, Pipe pipe);
// Names another call as the maker of the current instruction's next accesses.
void Restamp(const Call& call);
// Ends the instruction, which keeps its pipe busy for `cycles` and takes effect `latency` after that.
void Retire(double cycles, uint64_t bytes, double latency = 0);
void RetireVector(int64_t repeats, double cycles, uint64_t bytes, bool reduces = false);
const Call& CallOfStamp(Stamp stamp);
// What setting a flag, and waiting for it, do to the order and the time.
Flag Signal(Pipe from);
void Receive(Pipe to, const Flag& flag);
// Both at once. `to` may start `overlap` cycles before `from` is done.
void Order(Pipe from, Pipe to, double overlap = 0);
// The scalar pipe waits for a value that `pipe` computes, which orders nothing else.
void WaitForResult(Pipe pipe);
bool HasPipe(Pipe pipe);
void OrderEverything();
// Whether the compiler's automatic synchronisation covers this pair.
bool CompilerOrders(Pipe earlier, Pipe later);
// Whether `earlier` needs no flag before the current instruction. If the compiler would add one, so does this.
bool OrderImplicitly(Pipe earlier);
// What a flag or barrier just before the current instruction would have done.
void OrderBeforeNow(Pipe earlier);
void CheckNoFlagLeft();

// ---- control.cpp ----

enum ControlBit { KEEP_INFINITIES = 48, KEEP_FLOAT8_NAN = 50, WRAP_CASTS = 59, IGNORE_CAST_TRAITS = 60 };

bool IsControlBitSet(ControlBit bit);
// Whether a cast to this type saturates, given whether the instruction asks for that.
bool Saturates(DType to, bool asked);

// ---- raw.cpp ----

constexpr uint32_t MAX_THREADS = 2048;

// The SIMT call that is running.
struct Team {
    void (*body)(void*);
    void* argument;
    uint32_t size;
    uint32_t current;
    void (*finish)();  // runs all threads to their ends, once one of them has waited
};

extern Team team;

void EnterThread(uint32_t thread);

// ---- local.cpp ----

// Here the address counts from the start of `memory`.
uint32_t AddBuffer(const char* kind, uint32_t slot, Memory memory, int64_t address, int64_t bytes);
Memory MemoryOf(const Local& tensor);
Local BufferAtStartOf(Memory memory);
// The view that a raw pointer to `bytes` of UB belongs to, starting at the pointer.
Local ExposedView(const void* pointer, int64_t bytes);
void CheckRoomForThreads();
Local ViewOf(uint32_t buffer);
void ReleaseBuffer(uint32_t buffer);
void CheckLive(const Local& tensor);
void CheckAligned(const Local& tensor, int64_t unit, const char* operand);
void CheckInside(const Local& tensor, int64_t begin, int64_t end, Access access);
// Checks bounds and ordering, and records the access. Addresses count from the start of on-chip memory.
void TouchLocal(const Local& tensor, int64_t begin, int64_t end, Access access);
// The same in the memory of another core of the block.
void TouchLocalOf(Core& owner, const Local& tensor, int64_t begin, int64_t end, Access access);
void TouchLocalScalar(const Local& tensor, int64_t address, int64_t bytes, Access access);
void SetTaint(int64_t address, int64_t bytes, uint8_t taint);
bool AnyTaint(const uint8_t* taint, int64_t bytes);
void ReportTainted(const Local& tensor, int64_t address, const char* use);
[[noreturn]] void FailTainted(const Local& tensor, int64_t address, const char* use);

}  // namespace npusim
