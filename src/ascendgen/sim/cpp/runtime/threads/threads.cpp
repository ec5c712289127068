// Threads run one after another until one has to wait. From then on each gets a stack, and they take turns.
#include "../stacks.h"

#include <sys/mman.h>

#include "../chip.h"
#include "../state.h"
#include "threads.h"

namespace npusim {
namespace {

constexpr size_t THREAD_STACK_BYTES = 128 << 10;
constexpr size_t THREAD_GUARD_BYTES = 16 << 10;

enum class Waits : uint8_t { No, ForWarp, ForAll, Ended };

struct Thread {
    ucontext_t context;
    uint8_t* stack;
    bool hasStarted;
    Waits waits;
    Site site;
    uint64_t value;
    Warp met;
};

Thread* threads;
uint32_t host;  // the thread that first waited, which stays on the core's stack

void LetMeet(uint32_t first, uint32_t end, Site site)
{
    Warp warp = {};
    for (uint32_t index = first; index < end; ++index) {
        const Thread& thread = threads[index];
        if (thread.waits == Waits::ForWarp && thread.site.line == site.line && thread.site.file == site.file) {
            warp.present |= 1u << (index - first);
            warp.values[index - first] = thread.value;
        }
    }
    for (uint32_t left = warp.present; left != 0; left &= left - 1) {
        warp.lane = __builtin_ctz(left);
        threads[first + warp.lane].met = warp;
        threads[first + warp.lane].waits = Waits::No;
    }
}

// Threads that have parted ways go on from the earliest line, so that they meet again after a branch.
bool ReleaseWarps()
{
    bool any = false;
    for (uint32_t first = 0; first < team.size; first += WARP_THREADS) {
        const uint32_t end = Smaller(first + WARP_THREADS, team.size);
        const Thread* earliest = nullptr;
        for (const Thread* thread = threads + first; thread < threads + end; ++thread) {
            if (thread->waits == Waits::ForWarp && (earliest == nullptr || thread->site.line < earliest->site.line)) {
                earliest = thread;
            }
        }
        if (earliest != nullptr) {
            LetMeet(first, end, earliest->site);
            any = true;
        }
    }
    return any;
}

// The thread to run after the current one. Once all have ended, that is the host.
uint32_t NextThread()
{
    for (uint32_t index = team.current + 1; index < team.size; ++index) {
        if (threads[index].waits == Waits::No) {
            return index;
        }
    }
    const bool isBarrier = !ReleaseWarps();
    uint32_t next = host;
    for (uint32_t index = team.size; index-- > 0;) {
        if (isBarrier && threads[index].waits == Waits::ForAll) {
            threads[index].waits = Waits::No;
        }
        next = threads[index].waits == Waits::No ? index : next;
    }
    return next;
}

void Wait(Waits waits);

void RunThread()
{
    team.body(team.argument);
    Wait(Waits::Ended);
}

void Start(Thread& thread)
{
    if (thread.stack == nullptr) {
        thread.stack = MapPages(THREAD_STACK_BYTES);
        mprotect(thread.stack, THREAD_GUARD_BYTES, PROT_NONE);
    }
    getcontext(&thread.context);
    thread.context.uc_stack.ss_sp = thread.stack;
    thread.context.uc_stack.ss_size = THREAD_STACK_BYTES;
    makecontext(&thread.context, RunThread, 0);
    thread.hasStarted = true;
}

void Wait(Waits waits)
{
    Thread& current = threads[team.current];
    current.waits = waits;
    EnterThread(NextThread());
    Thread& next = threads[team.current];
    if (!next.hasStarted) {
        Start(next);
    }
    if (&next != &current) {
        swapcontext(&current.context, &next.context);
    }
}

// Returns whether the other threads run at all.
bool Join(const Call& call)
{
    if (!core->inThreads) {
        Refuse(call, "unsupported-call", "can only be called from a SIMT function");
    }
    core->threadCycles += 1.0 / WARP_THREADS;
    if (launch.holdsData && team.finish == nullptr) {
        if (threads == nullptr) {
            threads = reinterpret_cast<Thread*>(MapPages(MAX_THREADS * sizeof(Thread)));
        }
        host = team.current;
        for (uint32_t index = 0; index < team.size; ++index) {
            threads[index].hasStarted = index <= host;
            threads[index].waits = index < host ? Waits::Ended : Waits::No;
        }
        team.finish = [] { Wait(Waits::Ended); };
    }
    return launch.holdsData;
}

}  // namespace

void SyncThreads(const Call& call)
{
    if (Join(call)) {
        Wait(Waits::ForAll);
    }
}

Warp MeetInWarp(const Call& call, uint64_t value)
{
    if (!Join(call)) {
        Warp alone = {1u << team.current % WARP_THREADS, static_cast<int>(team.current % WARP_THREADS), {}};
        alone.values[alone.lane] = value;
        return alone;
    }
    Thread& thread = threads[team.current];
    thread.site = call.site;
    thread.value = value;
    Wait(Waits::ForWarp);
    return thread.met;
}

}  // namespace npusim
