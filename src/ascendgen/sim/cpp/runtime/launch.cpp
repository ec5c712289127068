// Runs the cores in turn, each on its own stack, and turns crashes and hangs into findings.
#ifdef __APPLE__
#define _XOPEN_SOURCE 700
#define _DARWIN_C_SOURCE
#endif
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <ucontext.h>

#include "chip.h"
#include "global.h"

namespace npusim {

Launch launch;
Core* core;
Instruction now;

namespace {

constexpr size_t STACK_BYTES = 2 << 20;
constexpr size_t GUARD_BYTES = 64 << 10;
constexpr int FIRST_MIXED_KERNEL_TYPE = 4;
constexpr int CAUGHT_SIGNALS[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGTRAP, SIGVTALRM};
constexpr int SIGNAL_COUNT = sizeof(CAUGHT_SIGNALS) / sizeof(int);
constexpr Call NO_CALL = {"The kernel", {"", 0}};

// A core with a stack. One that has finished is used again, so only cores that wait cost memory.
struct Worker {
    Core core;
    ucontext_t context;
    uint8_t* stack;
    bool waiting;
    int64_t awaitedCores;
    Call waitingAt;
};

List<Worker*> workers;
List<Counts> countsPerCore;
Worker* running;
ucontext_t scheduler;
ucontext_t caller;
uint8_t* schedulerStack;
void (*kernelEntry)(void*);
void* kernelArgument;

void* Require(void* memory)
{
    if (memory == nullptr || memory == MAP_FAILED) {
        OutOfMemory();
    }
    return memory;
}

uint8_t* MapStack()
{
    uint8_t* stack = MapPages(STACK_BYTES);
    mprotect(stack, GUARD_BYTES, PROT_NONE);
    return stack;
}

void Prepare(ucontext_t& context, uint8_t* stack, void (*body)(), ucontext_t& next)
{
    getcontext(&context);
    context.uc_stack.ss_sp = stack;
    context.uc_stack.ss_size = STACK_BYTES;
    context.uc_link = &next;
    makecontext(&context, body, 0);
}

int KernelType()
{
    return launch.config.kernelType != KERNEL_TYPE_FROM_ENTRY ? launch.config.kernelType : launch.declaredKernelType;
}

void CheckEndOfKernel()
{
    if (KernelType() >= FIRST_MIXED_KERNEL_TYPE && launch.lacksWorkspace) {
        now.call = {"A kernel of a mixed type", launch.declaredAt};
        Breach("no-workspace", "workspace", "needs the system's workspace, and the host asked for none");
    }
    CheckNoFlagLeft();
    if (core->testedKeyAt.line != 0 && !core->matchedKey) {
        now.call = {"TILING_KEY_IS", core->testedKeyAt};
        Fail("tiling-key", "", "has no branch for key %lld, which the host set", Printed(launch.config.tilingKey));
    }
    if (core->copy.atomic != Atomic::None) {
        now.call = {"Atomic mode", core->copy.atomicAt};
        Breach("leftover-state", "", "is still on when the kernel ends, and would change the next kernel's copies; "
            "call SetAtomicNone");
    }
    if (core->vector.maskCounts) {
        now.call = {"SetMaskCount", core->vector.maskCountsAt};
        Breach("leftover-state", "", "is still in force when the kernel ends; call SetMaskNorm");
    }
}

void RunCore()
{
    kernelEntry(kernelArgument);
    CheckEndOfKernel();
    OrderEverything();
    core->counts.cycles = core->freeAt[static_cast<int>(Pipe::S)];
    countsPerCore[core->index] = core->counts;
    launch.result.busyCores += core->touchedTensors;
}

Worker& IdleWorker(uint32_t slot)
{
    if (slot == workers.size) {
        Worker& worker = *workers.Append(reinterpret_cast<Worker*>(MapPages(sizeof(Worker))));
        worker.stack = MapStack();
        worker.core.data = MapLocalMemory(slot);
        worker.core.taint = MapPages(MAX_UB_BYTES);
    }
    return *workers[slot];
}

void StartCore(Worker& worker, uint32_t index)
{
    Core& fresh = worker.core;
    Release(fresh.frontEnd);
    memset(static_cast<void*>(static_cast<CoreRun*>(&fresh)), 0, sizeof(CoreRun));
    fresh.index = index;
    fresh.vector.mask[0] = fresh.vector.mask[1] = ~uint64_t{0};
    fresh.buffers.size = 0;
    fresh.buffers.Append({});
    fresh.exposed.size = 0;
    fresh.shadow.Destroy();
    fresh.shadow.Create(MAX_UB_BYTES, false);
    if (launch.holdsData) {
        memset(fresh.taint, TAINTED, ThisChip().ubBytes);
    } else {
        memset(fresh.data, 0, MAX_UB_BYTES);
    }
    now.call = NO_CALL;
    Prepare(worker.context, worker.stack, RunCore, scheduler);
}

// Runs a core until it ends or waits for the others.
void GiveTurn(Worker& worker)
{
    running = &worker;
    core = &worker.core;
    worker.waiting = false;
    launch.turnTick = launch.tick;
    launch.turns.Append({launch.tick + 1, core->index});
    OrderEverything();
    swapcontext(&scheduler, &worker.context);
}

// Lets the first `waiting` workers through their barrier, and returns how many wait at the next one.
uint32_t PassBarrier(uint32_t waiting)
{
    double cycle = 0;
    for (uint32_t slot = 0; slot < waiting; ++slot) {
        Worker& worker = *workers[slot];
        if (worker.awaitedCores != waiting) {
            core = &worker.core;
            now.call = worker.waitingAt;
            Fail("deadlock", "", "waits for %lld cores, but %u reach it; every core must make the same number of "
                "calls, even one with no work", Printed(worker.awaitedCores), waiting);
        }
        cycle = Larger(cycle, worker.core.freeAt[static_cast<int>(Pipe::S)]);
    }
    launch.phaseTick = launch.tick;
    uint32_t waitingAgain = 0;
    for (uint32_t slot = 0; slot < waiting; ++slot) {
        Worker* worker = workers[slot];
        worker->core.freeAt[static_cast<int>(Pipe::S)] = cycle + CORE_SYNC_CYCLES;
        GiveTurn(*worker);
        if (worker->waiting) {
            workers[slot] = workers[waitingAgain];
            workers[waitingAgain++] = worker;
        }
    }
    return waitingAgain;
}

void SetTimer(double seconds)
{
    itimerval timer = {};
    timer.it_value.tv_sec = static_cast<time_t>(seconds);
    timer.it_value.tv_usec = static_cast<suseconds_t>((seconds - timer.it_value.tv_sec) * 1e6);
    setitimer(ITIMER_VIRTUAL, &timer, nullptr);
}

void RunCores()
{
    SetTimer(launch.config.cpuSeconds);  // only now can the signal's handler return to the caller
    uint32_t waiting = 0;
    const uint32_t blocks = launch.config.blocks;
    // Without data the last block goes first, so that a run cut short by its time limit has seen the highest offsets.
    const uint32_t first = launch.holdsData ? 0 : blocks - 1;
    for (uint32_t turn = 0; turn < blocks; ++turn) {
        Worker& worker = IdleWorker(waiting);
        StartCore(worker, (first + turn) % blocks);
        GiveTurn(worker);
        waiting += worker.waiting;
    }
    while (waiting > 0) {
        waiting = PassBarrier(waiting);
    }
    core = nullptr;
    now.call = NO_CALL;
    CheckOutputs();
}

void OnSignal(int number, siginfo_t* details, void*)
{
    const char* place = now.call.site.line != 0 ? " after this line" : "";
    now.call.name = NO_CALL.name;
    if (number == SIGVTALRM) {
        Fail("timeout", "", "is still running%s when its %g seconds are up; look for a loop that never ends", place,
            launch.config.cpuSeconds);
    }
    if (number == SIGFPE) {
        Fail("crash", "", "divides an integer by zero%s", place);
    }
    if (number == SIGSEGV && reinterpret_cast<uintptr_t>(details->si_addr) < GUARD_BYTES) {
        Fail("crash", "", "follows a null or wild pointer%s", place);
    }
    Fail("crash", "", "crashes%s (%s)", place, strsignal(number));
}

void RunGuarded()
{
    static uint8_t* const signalStack = MapStack();
    stack_t stack = {};
    stack.ss_sp = signalStack;
    stack.ss_size = STACK_BYTES;
    stack_t previousStack;
    sigaltstack(&stack, &previousStack);
    struct sigaction action = {};
    action.sa_sigaction = OnSignal;
    action.sa_flags = SA_SIGINFO | SA_ONSTACK;
    struct sigaction previous[SIGNAL_COUNT];
    for (int index = 0; index < SIGNAL_COUNT; ++index) {
        sigaction(CAUGHT_SIGNALS[index], &action, &previous[index]);
    }

    static ucontext_t start;
    Prepare(start, schedulerStack, RunCores, caller);
    swapcontext(&caller, &start);

    SetTimer(0);
    for (int index = 0; index < SIGNAL_COUNT; ++index) {
        sigaction(CAUGHT_SIGNALS[index], &previous[index], nullptr);
    }
    sigaltstack(&previousStack, nullptr);
}

void AddCounts(Counts& total, const Counts& counts)
{
    total.gmReadBytes += counts.gmReadBytes;
    total.gmWriteBytes += counts.gmWriteBytes;
    total.dmaCalls += counts.dmaCalls;
    total.dmaBytes += counts.dmaBytes;
    total.vectorCalls += counts.vectorCalls;
    total.vectorRepeats += counts.vectorRepeats;
    total.scalarAccesses += counts.scalarAccesses;
    total.simtAccesses += counts.simtAccesses;
    total.ubBytes = Larger(total.ubBytes, counts.ubBytes);
    for (int pipe = 0; pipe < PIPE_COUNT; ++pipe) {
        total.busyCycles[pipe] += counts.busyCycles[pipe];
    }
}

void Summarise(Result& result)
{
    const Chip& chip = ThisChip();
    // Blocks beyond the number of cores queue up behind the earlier ones.
    for (uint32_t physical = 0; physical < launch.config.physicalCores; ++physical) {
        double cycles = 0;
        for (uint32_t block = physical; block < countsPerCore.size; block += launch.config.physicalCores) {
            AddCounts(result.total, countsPerCore[block]);
            cycles += countsPerCore[block].cycles;
        }
        result.total.cycles = Larger(result.total.cycles, cycles);
    }
    const double traffic = static_cast<double>(result.total.gmReadBytes + result.total.gmWriteBytes);
    result.total.cycles = Larger(result.total.cycles, traffic / chip.memoryBytesPerCycle);
    result.perCore = countsPerCore.items;
    result.cores = countsPerCore.size;
    result.ubCapacity = chip.ubBytes;
    result.cyclesPerMicrosecond = chip.cyclesPerMicrosecond;
    result.memoryBytesPerCycle = chip.memoryBytesPerCycle;
    result.events = launch.events.items;
    result.eventCount = launch.events.size;
    result.buffers = launch.bufferMap.items;
    result.bufferCount = launch.bufferMap.size;
}

void CheckLaunchAllowsHardwareBarrier()
{
    const LaunchConfig& config = launch.config;
    const int type = KernelType();
    // With no type declared, the vendor's build infers a mixed one from the barrier itself.
    if (type != KERNEL_TYPE_FROM_ENTRY && type < FIRST_MIXED_KERNEL_TYPE) {
        Breach("sync-all", "", "needs a mixed kernel type even in vector code; declare KERNEL_TYPE_MIX_AIV_1_0");
    }
    if (!config.batchSchedule && config.blocks > 1) {
        Breach("sync-all", "", "can deadlock against another stream unless all cores start together; call "
            "SetScheduleMode(1) in the tiling function");
    }
}

}  // namespace

void OutOfMemory()
{
    fputs("the CPU model ran out of memory\n", stderr);
    _Exit(OUT_OF_ROOM);
}

void* Reallocate(void* memory, size_t bytes)
{
    return Require(realloc(memory, bytes));
}

void Release(void* memory)
{
    free(memory);
}

uint8_t* MapPages(size_t bytes)
{
    const int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
    return static_cast<uint8_t*>(Require(mmap(nullptr, bytes, PROT_READ | PROT_WRITE, flags, -1, 0)));
}

void UnmapPages(void* memory, size_t bytes)
{
    if (memory != nullptr) {
        munmap(memory, bytes);
    }
}

void AbandonLaunch()
{
    setcontext(&caller);
    abort();
}

void BeginLaunch(const LaunchConfig& config)
{
    ForgetGlobals();
    launch.turns.Free();
    launch.events.Free();
    launch.bufferMap.Free();
    launch = {};
    launch.config = config;
    launch.is950 = config.arch == 3510;
    launch.holdsData = !config.addressesOnly;
    launch.declaredKernelType = KERNEL_TYPE_FROM_ENTRY;
    launch.declaredAt = NO_CALL.site;
}

const Result& RunLaunch(void (*kernel)(void*), void* argument)
{
    kernelEntry = kernel;
    kernelArgument = argument;
    countsPerCore.size = 0;
    for (uint32_t index = 0; index < launch.config.blocks; ++index) {
        countsPerCore.Append({});
    }
    if (schedulerStack == nullptr) {
        schedulerStack = MapStack();
    }
    RunGuarded();
    core = nullptr;
    Summarise(launch.result);
    return launch.result;
}

void SyncCores(const Call& call, int64_t cores, bool inHardware)
{
    BarrierAll(call);
    if (launch.config.blocks > launch.config.physicalCores) {
        Fail("deadlock", "", "waits for %u blocks, but the chip runs only %u at once", launch.config.blocks,
            launch.config.physicalCores);
    }
    if (inHardware) {
        CheckLaunchAllowsHardwareBarrier();
    }
    running->waiting = true;
    running->awaitedCores = cores != 0 ? cores : launch.config.blocks;
    running->waitingAt = call;
    swapcontext(&running->context, &scheduler);
    now.call = call;
}

void DeclareKernelType(int kernelType, bool isDefault, Site at)
{
    if (!isDefault || launch.declaredKernelType == KERNEL_TYPE_FROM_ENTRY) {
        launch.declaredKernelType = kernelType;
        launch.declaredAt = at;
    }
}

int64_t BlockIndex()
{
    return core->index;
}

int64_t BlockCount()
{
    return launch.config.blocks;
}

bool TilingKeyIs(const Call& call, uint64_t key)
{
    core->testedKeyAt = call.site;
    core->matchedKey |= key == launch.config.tilingKey;
    return key == launch.config.tilingKey;
}

uint64_t TilingKey()
{
    return launch.config.tilingKey;
}

}  // namespace npusim
