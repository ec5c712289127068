#include "queues.h"

#include "state.h"
#include "timing.h"

namespace npusim {
namespace {

constexpr int MAX_BUFFERS = 64;
constexpr int MAX_OWNERS = 2 * MAX_BUFFERS;
constexpr int FIRST_RESERVED_ID = 6;
constexpr int NO_EVENT = -1;
// On a cube core, TPipe keeps the first ids of this event set for the Matmul library.
constexpr Route MATMUL_ROUTE = {Pipe::M, Pipe::MTE1};
constexpr int MATMUL_IDS = 3;

enum class Stage : uint8_t { Unused, Free, Held, Queued };
enum class Kind : uint8_t { Unused, Queue, Plain, Pool };

struct Slot {
    Stage stage;
    Handle owner;
    uint32_t buffer;
    uint64_t movedAt;  // orders the buffers of one stage, oldest first
    Site site;
    Route eventRoute;
    int eventId;  // the flag that was set when it entered this stage
};

// A queue, a TBuf or a pool.
struct Owner {
    Kind kind;
    Handle handle;
    Handle pool;
    Route route;
    int depth;
    Site site;
    int64_t start;  // this and the next two are a pool's
    int64_t next;
    int64_t end;
};

struct PipeState {
    void* object;
    Site createdAt;
    bool gaveEventsBack;
    uint32_t handles;
    uint64_t moves;
    int slotCount;  // no slot beyond has ever been used
    Owner wholes[MEMORY_COUNT];
    Owner owners[MAX_OWNERS];
    Slot slots[MAX_BUFFERS];
    uint8_t reservedIds[PIPE_COUNT][PIPE_COUNT];
    uint8_t issuedIds[PIPE_COUNT][PIPE_COUNT];

    Slot* begin() { return slots; }
    Slot* end() { return slots + slotCount; }
};

PipeState& State()
{
    if (core->frontEnd == nullptr) {
        core->frontEnd = memset(Reallocate(nullptr, sizeof(PipeState)), 0, sizeof(PipeState));
    }
    return *static_cast<PipeState*>(core->frontEnd);
}

PipeState& LivePipe(const Call& call)
{
    now.call = call;
    if (State().object == nullptr) {
        Fail("queue-misuse", "", "needs a TPipe, and none is alive");
    }
    return State();
}

Owner& OwnerOf(const Call& call, Handle handle)
{
    Owner& owner = LivePipe(call).owners[handle % MAX_OWNERS];
    if (handle == 0 || owner.handle != handle) {
        Fail("queue-misuse", "", "uses a queue or buffer that %s",
            handle == 0 ? "InitBuffer never set up" : "a Reset has taken back");
    }
    return owner;
}

Owner& PoolOf(const Call& call, Handle pool, Memory memory)
{
    return pool == WHOLE_PIPE ? LivePipe(call).wholes[static_cast<int>(memory)] : OwnerOf(call, pool);
}

Owner& AddOwner(Kind kind, Handle pool)
{
    PipeState& state = State();
    for (uint32_t index = 0; index < MAX_OWNERS; ++index) {
        if (state.owners[index].kind == Kind::Unused) {
            const Handle handle = ++state.handles * MAX_OWNERS + index;
            return state.owners[index] = {kind, handle, pool, {}, 0, now.call.site, 0, 0, 0};
        }
    }
    Fail("queue-misuse", "", "sets up more than %d queues, buffers and pools", MAX_OWNERS);
}

int64_t Carve(Owner& pool, int64_t bytes)
{
    CheckRange("the size in bytes", bytes, 1, UINT32_MAX);
    const int64_t address = pool.next;
    pool.next += AlignUp(bytes, BLOCK_BYTES);
    if (pool.kind == Kind::Pool && pool.next > pool.end) {
        Fail("ub-capacity", "", "needs %lld bytes of a pool that has %lld", Printed(pool.next - pool.start),
            Printed(pool.end - pool.start));
    }
    return address;
}

// Unless the block's other cores can write there, and may have done so already.
void MarkUninitialised(const Local& view)
{
    const bool isShared = launch.is950 && launch.cubesPerBlock > 0 && launch.vectorsPerBlock > 0;
    uint64_t runEnd;
    if (!isShared || !IsFromOtherCore(core->shadow.LastWrite(view.address, &runEnd))) {
        SetTaint(view.address, view.end - view.address, TAINTED);
    }
}

void AddSlot(const Owner& owner, Owner& pool, Memory memory, const char* kind, uint32_t number, int64_t bytes)
{
    PipeState& state = State();
    Slot* slot = state.begin();
    while (slot != state.end() && slot->stage != Stage::Unused) {
        ++slot;
    }
    if (slot == state.slots + MAX_BUFFERS) {
        Fail("queue-misuse", "", "sets up more than the %d buffers that a kernel may have", MAX_BUFFERS);
    }
    state.slotCount += slot == state.end();
    const int64_t address = Carve(pool, bytes);
    const uint32_t buffer = AddBuffer(kind, number, memory, address, pool.next - address);
    MarkUninitialised(ViewOf(buffer));
    *slot = {Stage::Free, owner.handle, buffer, ++state.moves, now.call.site, {}, NO_EVENT};
}

const char* KindOf(Route route)
{
    if (route.from == Pipe::MTE2) {
        return route.to == Pipe::V ? "VECIN" : "VECIN-VECOUT";
    }
    return route.to == Pipe::MTE3 ? "VECOUT" : "VECCALC";
}

Slot* Oldest(Handle queue, Stage stage)
{
    Slot* oldest = nullptr;
    for (Slot& slot : State()) {
        if (slot.owner == queue && slot.stage == stage && (oldest == nullptr || slot.movedAt < oldest->movedAt)) {
            oldest = &slot;
        }
    }
    return oldest;
}

int CountSlots(Handle queue, Stage stage)
{
    int count = 0;
    for (const Slot& slot : State()) {
        count += slot.owner == queue && slot.stage == stage;
    }
    return count;
}

Text DescribeQueue(Handle queue)
{
    const Slot* slot = State().begin();
    while (slot->owner != queue) {
        ++slot;
    }
    return DescribeBuffer(slot->buffer);
}

void BreachQueue(const char* rule, Handle queue, const char* problem)
{
    const Text name = DescribeQueue(queue);
    Breach(rule, name.chars, "on %s %s", name.chars, problem);
}

[[noreturn]] void FailQueue(const char* rule, Handle queue, const char* problem)
{
    const Text name = DescribeQueue(queue);
    Fail(rule, name.chars, "on %s %s", name.chars, problem);
}

Slot& SlotOf(Handle queue, const Local& tensor, Stage expected)
{
    for (Slot& slot : State()) {
        if (slot.owner != queue || slot.buffer != tensor.buffer) {
            continue;
        }
        if (tensor.generation != core->buffers[slot.buffer].generation) {
            FailQueue("queue-misuse", queue, "is given a tensor that was already freed");
        }
        if (slot.stage != expected) {
            FailQueue("queue-misuse", queue, expected == Stage::Held
                ? "is given a tensor that is still in the queue; call DeQue first"
                : "is given a tensor that is not in the queue");
        }
        return slot;
    }
    FailQueue("queue-misuse", queue, "is given a tensor that does not come from this queue");
}

void Move(Slot& slot, Stage stage)
{
    SpendScalar(Times().queueCall);
    slot.stage = stage;
    slot.movedAt = ++State().moves;
    slot.site = now.call.site;
}

void Announce(const Call& call, Slot& slot, Route route)
{
    if (route.from == route.to) {
        Barrier(call, route.from);
        return;
    }
    slot.eventRoute = route;
    slot.eventId = TakeEventId(call, route, true);
    SetFlag(call, route.from, route.to, slot.eventId);
}

void Await(const Call& call, Slot& slot)
{
    if (slot.eventId != NO_EVENT) {
        WaitFlag(call, slot.eventRoute.from, slot.eventRoute.to, slot.eventId);
        ReleaseEventId(call, slot.eventRoute, slot.eventId);
        slot.eventId = NO_EVENT;
    }
}

// Small inputs may never have all their buffers in flight, so the limit is also checked on what was set up.
void CheckBuffersPerPosition()
{
    PipeState& state = State();
    int counts[PIPE_COUNT][PIPE_COUNT] = {};
    for (const Slot& slot : state) {
        const Owner& owner = state.owners[slot.owner % MAX_OWNERS];
        const Route route = owner.route;
        if (slot.stage == Stage::Unused || owner.kind != Kind::Queue || route.from == route.to) {
            continue;
        }
        if (++counts[static_cast<int>(route.from)][static_cast<int>(route.to)] > EVENT_IDS && !state.gaveEventsBack) {
            now.call = {"InitBuffer", owner.site};
            BreachQueue("event-ids", slot.owner, "makes a ninth queue buffer at a position with 8 event ids");
        }
    }
}

void EmptyPool(const Call& call, Owner& pool)
{
    PipeState& state = State();
    for (Owner& owner : state.owners) {
        if (owner.kind == Kind::Unused || owner.pool != pool.handle) {
            continue;
        }
        if (owner.kind == Kind::Pool) {
            EmptyPool(call, owner);
        }
        for (Slot& slot : state) {
            if (slot.owner != owner.handle) {
                continue;
            }
            if (slot.stage != Stage::Free) {
                now.call = {"This call", slot.site};
                BreachQueue("queue-misuse", slot.owner, "leaves a tensor that is never freed");
            }
            Await(call, slot);
            ReleaseBuffer(slot.buffer);
            slot = {};
        }
        owner = {};
    }
    pool.next = pool.start;
}

uint8_t& IdsOf(uint8_t (&table)[PIPE_COUNT][PIPE_COUNT], Route route)
{
    return table[static_cast<int>(route.from)][static_cast<int>(route.to)];
}

}  // namespace

void CreatePipe(const Call& call, void* owner)
{
    now.call = call;
    if (State().object != nullptr) {
        Fail("queue-misuse", "", "is made while the one from %s is alive; a second TPipe can hang the core",
            Where(State().createdAt).chars);
    }
    ResetControlRegister();
    State().object = owner;
    State().createdAt = call.site;
    for (int id = 0; core->isCube && id < MATMUL_IDS; ++id) {
        SetFlag(call, MATMUL_ROUTE.from, MATMUL_ROUTE.to, TakeEventId(call, MATMUL_ROUTE, true));
    }
}

void DestroyPipe(void* owner)
{
    if (State().object == owner) {
        const Call call = {"~TPipe", State().createdAt};
        ResetPool(call, WHOLE_PIPE);
        for (int id = 0; core->isCube && id < MATMUL_IDS; ++id) {
            WaitFlag(call, MATMUL_ROUTE.from, MATMUL_ROUTE.to, id);
        }
        IdsOf(State().reservedIds, MATMUL_ROUTE) = 0;
        BarrierAll(call);
        State().object = nullptr;
    }
}

void* CurrentPipe()
{
    return State().object;
}

void ResetPool(const Call& call, Handle pool)
{
    Owner& owner = PoolOf(call, pool, Memory::UB);
    CheckBuffersPerPosition();
    EmptyPool(call, owner);
    if (pool == WHOLE_PIPE) {
        memset(State().reservedIds, 0, sizeof(State().reservedIds));
        IdsOf(State().reservedIds, MATMUL_ROUTE) = core->isCube ? (1 << MATMUL_IDS) - 1 : 0;
        for (Owner& whole : State().wholes) {
            whole.next = 0;
        }
        core->heldBytes = 0;
        NoteBoundary(Boundary::Reset);
    }
}

Handle InitPool(const Call& call, Handle pool, Memory memory, int64_t bytes, Handle shared)
{
    Owner& parent = PoolOf(call, pool, memory);
    const int64_t start = shared != 0 ? OwnerOf(call, shared).start : Carve(parent, bytes);
    Owner& owner = AddOwner(Kind::Pool, pool);
    owner.start = owner.next = start;
    owner.end = start + AlignUp(bytes, BLOCK_BYTES);
    return owner.handle;
}

Handle InitQueue(const Call& call, Handle pool, Memory memory, Route route, int depth, int64_t buffers, int64_t bytes)
{
    Owner& parent = PoolOf(call, pool, memory);
    CheckRange("the number of buffers", buffers, 1, MAX_BUFFERS);
    Owner& queue = AddOwner(Kind::Queue, pool);
    queue.route = route;
    queue.depth = depth;
    for (uint32_t number = 0; number < buffers; ++number) {
        AddSlot(queue, parent, memory, memory == Memory::UB ? KindOf(route) : NameOf(memory), number, bytes);
    }
    return queue.handle;
}

Handle InitPlainBuffer(const Call& call, Handle pool, Memory memory, int64_t bytes)
{
    Owner& parent = PoolOf(call, pool, memory);
    const Owner& owner = AddOwner(Kind::Plain, pool);
    AddSlot(owner, parent, memory, "TBuf", 0, bytes);
    return owner.handle;
}

Local PlainView(const Call& call, Handle buffer, int64_t offset, int64_t bytes)
{
    OwnerOf(call, buffer);
    Local view = ViewOf(Oldest(buffer, Stage::Free)->buffer);
    if (bytes >= 0) {
        const int64_t begin = view.address + offset;
        CheckInside(view, begin, begin + bytes, Access::Read);
        view.address = begin;
        view.end = AlignUp(begin + bytes, BLOCK_BYTES);
        CheckAligned(view, BLOCK_BYTES, "its offset");
    }
    return view;
}

Local AllocTensor(const Call& call, Handle queue)
{
    OwnerOf(call, queue);
    Slot* slot = Oldest(queue, Stage::Free);
    if (slot == nullptr) {
        FailQueue("deadlock", queue, "finds every buffer taken, and would wait for ever; call FreeTensor first");
    }
    Await(call, *slot);
    Move(*slot, Stage::Held);
    const Local view = ViewOf(slot->buffer);
    MarkUninitialised(view);
    return view;
}

void EnQue(const Call& call, Handle queue, const Local& tensor, Route route)
{
    const int depth = OwnerOf(call, queue).depth;
    Slot& slot = SlotOf(queue, tensor, Stage::Held);
    if (depth != 0 && CountSlots(queue, Stage::Queued) == depth) {
        BreachQueue("queue-misuse", queue, "exceeds the queue's depth; call DeQue first, or declare a greater depth");
    }
    Move(slot, Stage::Queued);
    Announce(call, slot, route);
}

Local DeQue(const Call& call, Handle queue, const Local* wanted)
{
    OwnerOf(call, queue);
    Slot* slot = wanted != nullptr ? &SlotOf(queue, *wanted, Stage::Queued) : Oldest(queue, Stage::Queued);
    if (slot == nullptr) {
        FailQueue("queue-misuse", queue, "finds the queue empty; each DeQue needs an EnQue before it");
    }
    Await(call, *slot);
    Move(*slot, Stage::Held);
    return ViewOf(slot->buffer);
}

void FreeTensor(const Call& call, Handle queue, const Local& tensor)
{
    const Route route = OwnerOf(call, queue).route;
    Slot& slot = SlotOf(queue, tensor, Stage::Held);
    Move(slot, Stage::Free);
    ReleaseBuffer(slot.buffer);
    Announce(call, slot, {route.to, route.from});
}

void FreeAllEvents(const Call& call, Handle queue)
{
    OwnerOf(call, queue);
    State().gaveEventsBack = true;
    for (Slot& slot : State()) {
        if (slot.owner == queue && slot.stage == Stage::Free) {
            Await(call, slot);
        }
    }
}

int QueuedTensors(const Call& call, Handle queue)
{
    return CountSlots(OwnerOf(call, queue).handle, Stage::Queued);
}

int IdleBuffers(const Call& call, Handle queue)
{
    return CountSlots(OwnerOf(call, queue).handle, Stage::Free);
}

int TakeEventId(const Call& call, Route route, bool reserve)
{
    PipeState& state = LivePipe(call);
    uint8_t& reserved = IdsOf(state.reservedIds, route);
    const int id = __builtin_ctz(~static_cast<uint32_t>(reserved));
    if (id >= EVENT_IDS) {
        Fail("event-ids", "", "needs a %s_%s event id, but queue buffers and AllocEventID hold all %d",
            PipeName(route.from), PipeName(route.to), EVENT_IDS);
    }
    reserved |= reserve << id;
    IdsOf(state.issuedIds, route) |= 1 << id;
    return id;
}

void ReleaseEventId(const Call& call, Route route, int64_t id)
{
    uint8_t& reserved = IdsOf(LivePipe(call).reservedIds, route);
    CheckRange("the event id", id, 0, EVENT_IDS - 1);
    if ((reserved >> id & 1) == 0) {
        Breach("event-ids", "", "gives back %s_%s event %d, which AllocEventID did not hand out", PipeName(route.from),
            PipeName(route.to), static_cast<int>(id));
    }
    reserved &= ~(1 << id);
}

void SetEvent(const Call& call, Route route, int64_t id)
{
    SetFlag(call, route.from, route.to, id);
    if (id >= FIRST_RESERVED_ID && (IdsOf(State().issuedIds, route) >> id & 1) == 0) {
        Breach("event-ids", "", "uses event id %d, which is set aside; take ids from FetchEventID or AllocEventID",
            static_cast<int>(id));
    }
}

}  // namespace npusim
