// Accesses through raw pointers, and the SIMT threads that make most of them. Kernels are compiled with
// -fsanitize=thread, which calls a hook before every load and store; the hooks are defined here.
#include "chip.h"
#include "global.h"
#include "timing.h"

namespace npusim {

ThreadIds threadIds;
Team team;

namespace {

constexpr double THREAD_LOCAL_ACCESSES_PER_CYCLE = 6.3;
constexpr double THREAD_GLOBAL_ACCESSES_PER_CYCLE = 2.4;
constexpr const char* RAW_ACCESS = "A raw pointer, at or after this line,";

void TouchRaw(const void* address, int64_t bytes, Access access)
{
    const bool threaded = core->inThreads;
    if (!threaded) {
        Issue({RAW_ACCESS, now.call.site}, Pipe::S);
    }
    const Stamp plain = now.stamp;
    const uint8_t* pointer = static_cast<const uint8_t*>(address);
    const bool local = pointer < arena.base + arena.localBytes;
    if (local) {
        const Local view = ExposedView(pointer, bytes);
        TouchLocalScalar(view, static_cast<int32_t>(view.address), bytes, access);
    } else {
        now.stamp |= core->rawAtomic ? ATOMIC_STAMP : 0;
        TouchGlobalScalar(address, bytes, access);
        now.stamp = plain;
    }
    if (threaded) {
        ++core->counts.simtAccesses;
        core->threadCycles += local ? 1 / THREAD_LOCAL_ACCESSES_PER_CYCLE : 1 / THREAD_GLOBAL_ACCESSES_PER_CYCLE;
        core->threadTrafficCycles += local ? 0 : AddTraffic({address, bytes, bytes, access});
    } else {
        ++core->counts.scalarAccesses;
        Retire(local ? Times().scalarAccess : GlobalScalarCycles(address, access), bytes);
    }
}

inline void Hook(const void* address, int64_t bytes, Access access)
{
    const uintptr_t offset = reinterpret_cast<uintptr_t>(address) - reinterpret_cast<uintptr_t>(arena.base);
    if (offset < arena.bytes && core != nullptr) {
        TouchRaw(address, bytes, access);
    }
}

// Without data, the first and last thread of the first and last core stand for the rest.
bool IsSampled(uint32_t thread, uint32_t threads)
{
    return (thread == 0 || thread == threads - 1) && (core->index == 0 || core->index == launch.config.blocks - 1);
}

}  // namespace

void EnterThread(uint32_t thread)
{
    const Dim3& threads = threadIds.threads;
    team.current = thread;
    threadIds.thread = {thread % threads.x, thread / threads.x % threads.y, thread / threads.x / threads.y};
}

void RunThreads(const Call& call, Dim3 threads, void (*body)(void*), void* argument)
{
    Issue(call, Pipe::V);
    if (!launch.is950) {
        Fail("unsupported-call", "", "needs SIMT, which %s lacks", ThisChip().name);
    }
    const int64_t total = int64_t{threads.x} * threads.y * threads.z;
    CheckRange("the thread count", total, 1, MAX_THREADS);
    CheckRoomForThreads();
    core->usedThreads = true;
    launch.sampledThreads |= !launch.holdsData;
    core->inThreads = true;
    core->threadCycles = core->threadTrafficCycles = 0;
    SpendScalar(0);
    threadIds = {{}, threads, {core->index, 0, 0}, {launch.config.blocks, 1, 1}};
    const Counts before = core->counts;
    team = {body, argument, static_cast<uint32_t>(total), 0, nullptr};
    for (uint32_t thread = 0; thread < total && team.finish == nullptr; ++thread) {
        if (launch.holdsData || IsSampled(thread, total)) {
            EnterThread(thread);
            body(argument);
        }
    }
    if (team.finish != nullptr) {
        team.finish();
    }
    core->inThreads = false;
    ForgetLoopTrips();
    now.call = call;
    const Counts& counts = core->counts;
    const uint64_t bytes = counts.gmReadBytes + counts.gmWriteBytes - before.gmReadBytes - before.gmWriteBytes;
    RetireVector(0, Larger(core->threadCycles, core->threadTrafficCycles) + (bytes > 0 ? Times().loadLatency : 0), bytes);
}

void SetRawAtomic(bool atomic)
{
    core->rawAtomic = atomic;
}

}  // namespace npusim

using npusim::Access;

extern "C" {

#define NPUSIM_HOOKS(bytes)                                                                          \
    void __tsan_read##bytes(const void* address) { npusim::Hook(address, bytes, Access::Read); }    \
    void __tsan_write##bytes(const void* address) { npusim::Hook(address, bytes, Access::Write); }  \
    void __tsan_unaligned_read##bytes(const void* address) { __tsan_read##bytes(address); }         \
    void __tsan_unaligned_write##bytes(const void* address) { __tsan_write##bytes(address); }

NPUSIM_HOOKS(1)
NPUSIM_HOOKS(2)
NPUSIM_HOOKS(4)
NPUSIM_HOOKS(8)
NPUSIM_HOOKS(16)

void __tsan_read_range(const void* address, size_t bytes)
{
    npusim::Hook(address, bytes, Access::Read);
}

void __tsan_write_range(const void* address, size_t bytes)
{
    npusim::Hook(address, bytes, Access::Write);
}

void* __tsan_memmove(void* to, const void* from, size_t bytes)
{
    __tsan_read_range(from, bytes);
    __tsan_write_range(to, bytes);
    return memmove(to, from, bytes);
}

void* __tsan_memcpy(void* to, const void* from, size_t bytes)
{
    return __tsan_memmove(to, from, bytes);
}

void* __tsan_memset(void* to, int value, size_t bytes)
{
    __tsan_write_range(to, bytes);
    return memset(to, value, bytes);
}

// The guard of a function's static variable.
char __tsan_atomic8_load(const volatile char* address, int)
{
    return *address;
}

void __tsan_init() {}

void __tsan_func_entry(void*)
{
    npusim::loops.lastMark = 0;
}

void __tsan_func_exit()
{
    npusim::loops.lastMark = 0;
}

void __tsan_vptr_read(void**) {}
void __tsan_vptr_update(void**, void*) {}

}  // extern "C"
