// Starts and sums up a launch, and turns crashes and hangs into findings.
#include "stacks.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/time.h>

#include "chip.h"
#include "global.h"
#include "timing.h"

namespace npusim {

Launch launch;
Core* core;
Instruction now;
CubeHooks cubeHooks;

namespace {

constexpr size_t GUARD_BYTES = 64 << 10;
constexpr int CAUGHT_SIGNALS[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGTRAP, SIGVTALRM};
constexpr int SIGNAL_COUNT = sizeof(CAUGHT_SIGNALS) / sizeof(int);

List<Counts> countsPerCore;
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

void SetTimer(double seconds)
{
    itimerval timer = {};
    timer.it_value.tv_sec = static_cast<time_t>(seconds);
    timer.it_value.tv_usec = static_cast<suseconds_t>((seconds - timer.it_value.tv_sec) * 1e6);
    setitimer(ITIMER_VIRTUAL, &timer, nullptr);
}

void RunAll()
{
    SetTimer(launch.config.cpuSeconds);  // only now can the signal's handler return to the caller
    RunCores(kernelEntry, kernelArgument, countsPerCore);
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
    Prepare(start, schedulerStack, RunAll, caller);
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
    total.registerOps += counts.registerOps;
    total.cubeMacs += counts.cubeMacs;
    total.ubBytes = Larger(total.ubBytes, counts.ubBytes);
    for (int pipe = 0; pipe < PIPE_COUNT; ++pipe) {
        total.busyCycles[pipe] += counts.busyCycles[pipe];
    }
}

Limits LimitsOf(const Timing& times)
{
    const double vectors = launch.config.physicalCores;
    const double fractals = vectors / 2 * 16 * 16;  // a cube core sums one block of each pair of 16 rows in a cycle
    return {LaunchCycles() + times.loadLatency + times.storeLatency, times.memoryRate, times.cacheRate,
        times.writeBackRate, vectors * REPEAT_BYTES, vectors * times.slowElements, fractals * BLOCK_BYTES * 8,
        fractals * (launch.is950 ? 1 : 4), times.cacheBytes};
}

void Summarise(Result& result)
{
    const Chip& chip = ThisChip();
    const uint32_t blocks = launch.config.blocks;
    // Blocks beyond the number of cores queue up behind the earlier ones.
    for (uint32_t physical = 0; physical < PhysicalBlocks(); ++physical) {
        double cycles = 0;
        for (uint32_t block = physical; block < blocks; block += PhysicalBlocks()) {
            double slowest = 0;
            for (uint32_t member = 0; member < launch.vectorsPerBlock + launch.cubesPerBlock; ++member) {
                const bool isCube = member == launch.vectorsPerBlock;
                const Counts& counts = countsPerCore[isCube ? VectorCores() + block : block * launch.vectorsPerBlock + member];
                AddCounts(result.total, counts);
                slowest = Larger(slowest, counts.cycles);
            }
            cycles += block == physical ? slowest : slowest - LaunchCycles() + Times().launch;
        }
        result.total.cycles = Larger(result.total.cycles, cycles);
    }
    result.total.cycles = EndPhase(result.total.cycles);
    result.perCore = countsPerCore.items;
    result.cores = countsPerCore.size;
    result.ubCapacity = chip.ubBytes;
    result.cyclesPerMicrosecond = Times().cyclesPerMicrosecond;
    result.memoryCycles = launch.traffic.totalCycles;
    result.events = launch.events.items;
    result.eventCount = launch.events.size;
    result.buffers = launch.bufferMap.items;
    result.bufferCount = launch.bufferMap.size;
    result.origins = launch.origins.items;
    for (int kind = 0; kind < BOUNDARY_KINDS; ++kind) {
        result.sections[kind] = launch.sections[kind].items;
        result.sectionCounts[kind] = launch.sections[kind].size;
    }
    result.limits = LimitsOf(Times());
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
    launch.origins.Free();
    for (List<Section>& sections : launch.sections) {
        sections.Free();
    }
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
    if (schedulerStack == nullptr) {
        schedulerStack = MapStack();
    }
    RunGuarded();
    core = nullptr;
    Summarise(launch.result);
    return launch.result;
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
