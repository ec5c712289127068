// Which cores a launch has, and how they take turns, each on its own stack.
#include "stacks.h"

#include "chip.h"
#include "global.h"
#include "timing.h"

namespace npusim {
namespace {

// Numbered as in a tiling key.
enum KernelTypeNumber { AIC_ONLY = 1, MIX_AIC_1_0 = 5, MIX_AIC_1_1 = 6, MIX_AIC_1_2 = 7 };

enum class Stage : uint8_t { Idle, Ready, AtBarrier, AtFlag, Done };

// A core with a stack. One whose block has finished is used again, so only blocks that wait cost memory.
struct Worker {
    Core core;
    ucontext_t context;
    uint8_t* stack;
    uint8_t* ub;
    uint8_t* cubeMemory;
    Stage stage;
    Call waitingAt;
    int64_t awaitedCores;
    bool (*isReady)(const void*);
    const void* argument;
    const char* awaited;
};

List<Worker*> workers;
List<Counts>* counts;
Worker* running;
ucontext_t scheduler;
void (*kernelEntry)(void*);
void* kernelArgument;
bool inferredMixed;
bool startsOver;

struct BlockShape {
    uint32_t vectors;
    uint32_t cubes;
};

// Without the cube family a kernel's code is compiled for vector cores alone, and its cube cores would do nothing.
BlockShape ShapeOfBlocks()
{
    const uint32_t cubes = cubeHooks.copy != nullptr;
    switch (KernelType() == KERNEL_TYPE_FROM_ENTRY && inferredMixed ? MIX_AIC_1_2 : KernelType()) {
        case AIC_ONLY: case MIX_AIC_1_0:
            return {1 - cubes, cubes};
        case MIX_AIC_1_1:
            return {1, cubes};
        case MIX_AIC_1_2:
            return {2, cubes};
        default:
            return {1, 0};
    }
}

// The type of a kernel is known only once its first core has run as far as the declaration.
void StartOverIfReshaped()
{
    const BlockShape shape = ShapeOfBlocks();
    if (shape.vectors == launch.vectorsPerBlock && shape.cubes == launch.cubesPerBlock) {
        return;
    }
    if (launch.turns.size > 1 || core->counts.gmWriteBytes > 0) {
        Fail("not-modelled", "", "changes which cores the kernel runs on after they have begun; put "
            "KERNEL_TASK_TYPE_DEFAULT at the top of the entry point");
    }
    startsOver = true;
    setcontext(&scheduler);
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
    for (const LoopMode& mode : core->copy.loopModes) {
        if (mode.isOn) {
            now.call = {"SetLoopModePara", mode.setAt};
            Breach("leftover-state", "", "is still in force when the kernel ends; call ResetLoopModePara");
        }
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
    SpendScalar(0);
    OrderEverything();
    core->counts.cycles = core->freeAt[static_cast<int>(Pipe::S)];
    (*counts)[core->index] = core->counts;
    launch.result.busyCores += core->touchedTensors;
    running->stage = Stage::Done;
}

Worker& IdleWorker()
{
    for (Worker* worker : workers) {
        if (worker->stage == Stage::Idle) {
            return *worker;
        }
    }
    Worker& worker = *reinterpret_cast<Worker*>(MapPages(sizeof(Worker)));
    worker.stack = MapStack();
    worker.ub = MapLocalMemory(workers.size);
    worker.cubeMemory = MapPages(LOCAL_BYTES);
    worker.core.taint = MapPages(LOCAL_BYTES);
    return *workers.Append(&worker);
}

void StartCore(uint32_t block, uint32_t index, bool isCube)
{
    Worker& worker = IdleWorker();
    Core& fresh = worker.core;
    Release(fresh.frontEnd);
    Release(fresh.cubeUnit);
    memset(static_cast<void*>(static_cast<CoreRun*>(&fresh)), 0, sizeof(CoreRun));
    fresh.index = index;
    fresh.block = block;
    fresh.isCube = isCube;
    fresh.freeAt[static_cast<int>(Pipe::S)] = LaunchCycles();
    fresh.data = isCube ? worker.cubeMemory : worker.ub;
    fresh.vector.mask[0] = fresh.vector.mask[1] = ~uint64_t{0};
    fresh.buffers.size = 0;
    fresh.buffers.Append({});
    fresh.exposed.size = 0;
    fresh.shadow.Destroy();
    fresh.shadow.Create(LOCAL_BYTES, launch.is950 && launch.cubesPerBlock > 0 && launch.vectorsPerBlock > 0);
    if (launch.holdsData) {
        memset(fresh.taint, TAINTED, isCube ? LOCAL_BYTES : ThisChip().ubBytes);
    } else {
        memset(worker.ub, 0, MAX_UB_BYTES);
    }
    worker.waitingAt = NO_CALL;
    worker.stage = Stage::Ready;
    Prepare(worker.context, worker.stack, RunCore, scheduler);
}

// Runs a core until it ends or waits for others.
void GiveTurn(Worker& worker)
{
    running = &worker;
    core = &worker.core;
    now.call = worker.waitingAt;
    launch.turnTick = launch.tick;
    launch.turns.Append({launch.tick + 1, core->index});
    core->scalarTick = 0;
    ForgetLoopTrips();
    if (worker.stage == Stage::Ready) {
        OrderEverything();
    }
    swapcontext(&scheduler, &worker.context);
}

bool IsWaiting(const Worker& worker)
{
    return worker.stage == Stage::AtBarrier || worker.stage == Stage::AtFlag;
}

// Runs the cores that have started until none can go on, and returns how many blocks are left waiting.
uint32_t RunUntilStuck()
{
    for (bool moved = true; moved;) {
        moved = false;
        for (Worker* worker : workers) {
            const bool isReady = worker->stage == Stage::AtFlag && worker->isReady(worker->argument);
            if (!startsOver && (isReady || worker->stage == Stage::Ready)) {
                GiveTurn(*worker);
                moved = true;
            }
        }
    }
    uint32_t held = 0;
    for (Worker* worker : workers) {
        bool isHeld = IsWaiting(*worker);
        for (uint32_t slot = 0; worker->stage == Stage::Done && slot < workers.size; ++slot) {
            isHeld |= IsWaiting(*workers[slot]) && workers[slot]->core.block == worker->core.block;
        }
        worker->stage = isHeld ? worker->stage : Stage::Idle;
        held += isHeld;
    }
    return held / (launch.vectorsPerBlock + launch.cubesPerBlock);
}

void Blame(Worker& worker)
{
    core = &worker.core;
    now.call = worker.waitingAt;
}

// No core can go on, so all that wait must do so at one barrier.
void PassBarrier()
{
    uint32_t waiting = 0;
    double cycle = 0;
    for (Worker* worker : workers) {
        if (worker->stage == Stage::AtFlag) {
            Blame(*worker);
            Fail("deadlock", "", "waits for %s, and every other core has ended or waits too", worker->awaited);
        }
        if (worker->stage == Stage::AtBarrier) {
            ++waiting;
            cycle = Larger(cycle, worker->core.freeAt[static_cast<int>(Pipe::S)]);
        }
    }
    const double end = EndPhase(cycle);
    ExtendSections(cycle, end);
    launch.traffic.phaseStart = end + Times().storeLatency + Times().loadLatency;
    for (Worker* worker : workers) {
        if (worker->stage != Stage::AtBarrier) {
            continue;
        }
        if (worker->awaitedCores != waiting) {
            Blame(*worker);
            Fail("deadlock", "", "waits for %lld cores, but %u reach it; every core must make the same number of "
                "calls, even one with no work", Printed(worker->awaitedCores), waiting);
        }
        worker->core.freeAt[static_cast<int>(Pipe::S)] = launch.traffic.phaseStart;
        worker->stage = Stage::Ready;
    }
    launch.phaseTick = launch.tick;
}

void RunBlocks()
{
    const BlockShape shape = ShapeOfBlocks();
    const uint32_t blocks = launch.config.blocks;
    counts->size = 0;
    while (counts->size < blocks * (shape.vectors + shape.cubes)) {
        counts->Append({});
    }
    launch.vectorsPerBlock = shape.vectors;
    launch.cubesPerBlock = shape.cubes;
    launch.pipes = shape.cubes > 0 ? PIPE_COUNT : VECTOR_CORE_PIPES;
    launch.phaseTick = launch.tick;
    launch.turns.size = launch.events.size = launch.bufferMap.size = 0;
    for (Worker* worker : workers) {
        worker->stage = Stage::Idle;
    }
    // Without data the last block goes first, so that a run cut short by its time limit has seen the highest offsets.
    const uint32_t first = launch.holdsData ? 0 : blocks - 1;
    uint32_t waiting = 0;
    for (uint32_t turn = 0; turn < blocks && !startsOver; ++turn) {
        if (waiting == PhysicalBlocks()) {
            PassBarrier();
        }
        const uint32_t block = (first + turn) % blocks;
        if (shape.cubes > 0) {
            StartCore(block, VectorCores() + block, true);
        }
        for (uint32_t member = 0; member < shape.vectors; ++member) {
            StartCore(block, block * shape.vectors + member, false);
        }
        waiting = RunUntilStuck();
    }
    for (; waiting > 0 && !startsOver; waiting = RunUntilStuck()) {
        PassBarrier();
    }
}

void Yield(Stage stage)
{
    running->stage = stage;
    running->waitingAt = now.call;
    swapcontext(&running->context, &scheduler);
}

Core& CoreNumbered(uint32_t index)
{
    for (Worker* worker : workers) {
        if (worker->stage != Stage::Idle && worker->core.index == index) {
            return worker->core;
        }
    }
    Fail("wrong-core", "", "reaches into the memory of a core that this type of kernel lacks");
}

}  // namespace

void RunCores(void (*kernel)(void*), void* argument, List<Counts>& countsPerCore)
{
    kernelEntry = kernel;
    kernelArgument = argument;
    counts = &countsPerCore;
    inferredMixed = false;
    do {
        startsOver = false;
        RunBlocks();
    } while (startsOver);
    if (launch.usesCoreFlags) {
        cubeHooks.checkCountersLeft();
    }
}

uint32_t VectorCores()
{
    return launch.config.blocks * launch.vectorsPerBlock;
}

uint32_t PhysicalBlocks()
{
    return launch.config.physicalCores / (launch.cubesPerBlock > 0 || launch.vectorsPerBlock > 1 ? 2 : 1);
}

void WaitUntil(bool (*isReady)(const void*), const void* argument, const char* awaited)
{
    if (!isReady(argument)) {
        running->isReady = isReady;
        running->argument = argument;
        running->awaited = awaited;
        Yield(Stage::AtFlag);
    }
}

void CheckBlocksRunTogether(bool inHardware)
{
    const LaunchConfig& config = launch.config;
    if (config.blocks > PhysicalBlocks()) {
        Fail("deadlock", "", "waits for %u blocks, but the chip runs only %u at once", config.blocks, PhysicalBlocks());
    }
    // With no type declared, the vendor's build infers a mixed one from the barrier itself.
    if (inHardware && KernelType() != KERNEL_TYPE_FROM_ENTRY && KernelType() < FIRST_MIXED_KERNEL_TYPE) {
        Breach("sync-all", "", "needs a mixed kernel type even on one kind of core; declare KERNEL_TYPE_MIX_%s_1_0",
            core->isCube ? "AIC" : "AIV");
    }
    if (inHardware && !config.batchSchedule && config.blocks > 1) {
        Breach("sync-all", "", "can deadlock against another stream unless all cores start together; call "
            "SetScheduleMode(1) in the tiling function");
    }
}

void SyncCores(const Call& call, int64_t cores, bool inHardware, bool ofBothKinds)
{
    BarrierAll(call);
    if (launch.cubesPerBlock > 0 && launch.vectorsPerBlock > 0 && !ofBothKinds) {
        if (!core->isCube && cores != 0 && cores != VectorCores()) {
            Fail("not-modelled", "", "among some of the vector cores of a mixed kernel is not modelled");
        }
        return inHardware || !core->isCube ? cubeHooks.syncKind(call) : void();
    }
    NoteBoundary(Boundary::Barrier);
    CheckBlocksRunTogether(inHardware);
    running->awaitedCores = cores != 0 ? cores : counts->size;
    Yield(Stage::AtBarrier);
}

void DeclareKernelType(int kernelType, bool isDefault, Site at)
{
    if (!isDefault || launch.declaredKernelType == KERNEL_TYPE_FROM_ENTRY) {
        launch.declaredKernelType = kernelType;
        launch.declaredAt = at;
        now.call = {"The kernel's type", at};
        StartOverIfReshaped();
    }
}

void RequireCubeCores()
{
    inferredMixed = true;
    StartOverIfReshaped();
    if (launch.cubesPerBlock == 0) {
        Fail("wrong-core", "", "needs cube cores, and this type of kernel has none; declare KERNEL_TYPE_AIC_ONLY or "
            "KERNEL_TYPE_MIX_AIC_1_2");
    }
}

bool RunsOnCube(const Call& call)
{
    now.call = call;
    if (!core->isCube) {
        RequireCubeCores();
    }
    return core->isCube;
}

bool RunsWith(const Call& call, const Local& tensor)
{
    now.call = call;
    return tensor.address < MAX_UB_BYTES || MemoryOf(tensor) == Memory::UB ? !core->isCube : RunsOnCube(call);
}

Core& CubeCoreOfBlock()
{
    return CoreNumbered(VectorCores() + core->block);
}

Core& VectorCoreOfBlock(int64_t which)
{
    return CoreNumbered(which < launch.vectorsPerBlock ? core->block * launch.vectorsPerBlock + which : UINT32_MAX);
}

int64_t BlockIndex()
{
    return core->isCube ? core->block : core->index;
}

int64_t BlockCount()
{
    return launch.config.blocks;
}

bool IsCubeCore()
{
    return core->isCube;
}

int64_t SubBlockCount()
{
    return core->isCube ? 1 : launch.vectorsPerBlock;
}

int64_t SubBlockIndex()
{
    return BlockIndex() % SubBlockCount();
}

}  // namespace npusim
