// The runtime's own view of a launch. Cores run one at a time, each until it ends or waits for the others, and an
// instruction takes effect as it is issued. What the chip could do in another order is found from vector clocks.
#pragma once

#include "device.h"
#include "shadow.h"

namespace npusim {

constexpr uint32_t MAX_UB_BYTES = 256 * 1024;
// A core's memory is mapped at several addresses, and neighbouring buffers are exposed through different ones. A raw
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

struct Buffer {
    BufferInfo info;
    uint32_t generation;
    Site releasedAt;
};

struct VectorState {
    uint64_t mask[2];  // low word first
    bool maskCounts;
    Site maskCountsAt;
    bool hasDequantScale;
    float dequantScale;
};

struct CopyState {
    Atomic atomic;
    DType atomicType;
    Site atomicAt;
    bool hasPadValue;
    uint64_t padValue;
};

// What a core starts afresh with.
struct CoreRun {
    uint32_t index;
    Clock known[PIPE_COUNT];  // what is ordered before the next instruction of each pipe
    double freeAt[PIPE_COUNT];  // the cycle at which each pipe can start its next instruction
    double doneAt[PIPE_COUNT];  // and at which its last one has taken effect
    uint64_t scalarTick;  // shared by scalar accesses until a flag tells them apart
    Flag flags[PIPE_COUNT][PIPE_COUNT][EVENT_IDS];
    VectorState vector;
    CopyState copy;
    uint32_t heldBytes;  // the end of the highest buffer in use
    uint32_t tracedEvents;
    bool touchedTensors;
    bool matchedKey;
    Site testedKeyAt;
    bool usedThreads;
    bool inThreads;
    double threadCycles;
    bool rawAtomic;
    void* frontEnd;  // the front end's own state, from Reallocate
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
    int declaredKernelType;
    Site declaredAt;
    uint64_t tick;
    uint64_t phaseTick;  // the clock at the last barrier between cores
    uint64_t turnTick;   // the clock when the running core took over
    List<Turn> turns;
    List<TraceEvent> events;
    List<BufferInfo> bufferMap;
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

inline bool IsFromRivalCore(Stamp stamp)
{
    return TickOf(stamp) > launch.phaseTick && TickOf(stamp) <= launch.turnTick;
}

// ---- findings.cpp ----

struct Text {
    char chars[200];
};

Text Format(const char* format, ...) __attribute__((format(printf, 1, 2)));
Text Where(Site site);
uint32_t CoreOf(Stamp stamp);
Text DescribeBuffer(uint32_t buffer);
const char* NameOf(DType type);
// Both blame the current call, whose name starts the message. After a breach the launch goes on, so that it hides no
// other finding and can be waived. Fail is for what leaves the model no way on.
void Breach(const char* rule, const char* buffer, const char* format, ...) __attribute__((format(printf, 3, 4)));
[[noreturn]] void Fail(const char* rule, const char* buffer, const char* format, ...)
    __attribute__((format(printf, 3, 4)));
void ReportConflict(const Conflict& conflict, Access access, const char* buffer, uint64_t byte);
void CheckRange(const char* field, int64_t value, int64_t low, int64_t high);

// ---- launch.cpp ----

[[noreturn]] void AbandonLaunch();

// ---- order.cpp ----

void Issue(const Call& call, Pipe pipe);
// Ends the instruction, which keeps its pipe busy for `cycles` and takes effect `latency` after that.
void Retire(double cycles, uint64_t bytes, double latency = 0);
void RetireVector(int64_t repeats, double cycles, uint64_t bytes);
const Call& CallOfStamp(Stamp stamp);
// What a flag that is set and waited for at once does.
void Order(Pipe from, Pipe to);
void OrderEverything();
// Whether the compiler's automatic synchronisation covers this pair.
bool CompilerOrders(Pipe earlier, Pipe later);
// Whether `earlier` needs no flag before the current instruction. If the compiler would add one, so does this.
bool OrderImplicitly(Pipe earlier);
// What a flag or barrier just before the current instruction would have done.
void OrderBeforeNow(Pipe earlier);
void CheckNoFlagLeft();

// ---- local.cpp ----

uint32_t AddBuffer(const char* kind, uint32_t slot, int64_t address, int64_t bytes);
void CheckRoomForThreads();
Local ViewOf(uint32_t buffer);
void ReleaseBuffer(uint32_t buffer);
void CheckLive(const Local& tensor);
void CheckAligned(const Local& tensor, int64_t unit, const char* operand);
void CheckInside(const Local& tensor, int64_t begin, int64_t end, Access access);
// Checks bounds and ordering, and records the access. Addresses count from the start of on-chip memory.
void TouchLocal(const Local& tensor, int64_t begin, int64_t end, Access access);
void TouchLocalScalar(const Local& tensor, int64_t address, int64_t bytes, Access access);
void SetTaint(int64_t address, int64_t bytes, uint8_t taint);
bool AnyTaint(const uint8_t* taint, int64_t bytes);
void ReportTainted(const Local& tensor, int64_t address, const char* use);
[[noreturn]] void FailTainted(const Local& tensor, int64_t address, const char* use);

}  // namespace npusim
