// Happens-before between the pipes of one core, and the estimated time along it.
#include "chip.h"
#include "state.h"
#include "timing.h"

namespace npusim {
namespace {

constexpr int S = static_cast<int>(Pipe::S);
constexpr uint32_t CALL_SLOTS = 1u << CALL_BITS;

// Every call seen so far, as an open hash table, so that a stamp can name one in a few bits.
Call* calls;

uint32_t InternCall(const Call& call)
{
    if (calls == nullptr) {
        calls = reinterpret_cast<Call*>(MapPages(CALL_SLOTS * sizeof(Call)));
    }
    uint32_t slot = static_cast<uint32_t>(call.site.line) % CALL_SLOTS;
    for (uint32_t probes = 0; probes < CALL_SLOTS; ++probes, slot = (slot + 61) % CALL_SLOTS) {
        Call& known = calls[slot];
        if (known.name == nullptr) {
            known = call;
        }
        if (known.name == call.name && known.site.line == call.site.line && known.site.file == call.site.file) {
            break;
        }
    }
    return slot;
}

// Null if the flag belongs to the other kind of core, where the vendor's library skips the call.
Flag* FlagOf(const Call& call, Pipe from, Pipe to, int64_t id)
{
    if (core->inVectorFunction != nullptr) {
        core->inVectorFunction->leave(call);
    }
    SpendScalar(Times().flagIssue);
    CheckField(call, "the event id", id, 0, EVENT_IDS - 1);
    if (!HasPipe(from) || !HasPipe(to)) {
        return nullptr;
    }
    return &core->flags[static_cast<int>(from)][static_cast<int>(to)][id];
}

void Trace(Pipe pipe, uint64_t bytes, double start, double end)
{
    if (BlockIndex() >= TRACED_CORES) {
        return;
    }
    if (core->tracedEvents++ < TRACED_EVENTS_PER_CORE) {
        launch.events.Append({now.call.name, now.call.site, core->index, pipe, bytes, start, end});
    } else {
        launch.result.eventsCut = true;
    }
}

}  // namespace

Flag Signal(Pipe from)
{
    const int source = static_cast<int>(from);
    const double cycle = Larger(core->doneAt[source], Larger(core->freeAt[source], core->freeAt[S]));
    Flag flag = {true, core->known[source], cycle, now.call.site};
    flag.clock.after[source] = launch.tick;
    if (from == Pipe::S) {
        core->scalarTick = 0;
    }
    return flag;
}

void Receive(Pipe to, const Flag& flag)
{
    const int target = static_cast<int>(to);
    core->freeAt[target] = Larger(core->freeAt[target], flag.cycle);
    // The scalar pipe issues every instruction, so when it waits they all do.
    for (int pipe = target; pipe < (to == Pipe::S ? launch.pipes : target + 1); ++pipe) {
        for (int source = 0; source < launch.pipes; ++source) {
            uint64_t& known = core->known[pipe].after[source];
            known = Larger(known, flag.clock.after[source]);
        }
    }
}

bool HasPipe(Pipe pipe)
{
    if (core->isCube) {
        return pipe != Pipe::V && (pipe != Pipe::MTE3 || !launch.is950);
    }
    return static_cast<int>(pipe) < VECTOR_CORE_PIPES;
}

const Call& CallOfStamp(Stamp stamp)
{
    return calls[CallOf(stamp)];
}

void NoteCall(const Call& call)
{
    now.call = call;
}

void Issue(const Call& call, Pipe pipe)
{
    if (core->inThreads) {
        Refuse(call, "unsupported-call", "cannot be called from a SIMT function");
    }
    if (core->inVectorFunction != nullptr) {
        if (pipe == Pipe::S) {
            return Restamp(call);
        }
        core->inVectorFunction->leave(call);
    }
    if (pipe == Pipe::V && core->isCube) {
        Refuse(call, "not-modelled", "is a vector call on a cube core, and the model cannot skip it as the vendor's "
            "library may; put it under `if ASCEND_IS_AIV`");
    }
    if (pipe == Pipe::S && core->scalarTick == 0) {
        core->scalarTick = ++launch.tick;
    }
    now = {call, MakeStamp(pipe == Pipe::S ? core->scalarTick : ++launch.tick, InternCall(call), pipe)};
}

void Restamp(const Call& call)
{
    now = {call, MakeStamp(TickOf(now.stamp), InternCall(call), PipeOf(now.stamp))};
}

void Retire(double cycles, uint64_t bytes, double latency)
{
    const int pipe = static_cast<int>(PipeOf(now.stamp));
    SpendScalar(pipe != S ? Times().issue : 0);
    const double start = Larger(core->freeAt[pipe], core->freeAt[S]);
    core->freeAt[pipe] = start + cycles;
    core->doneAt[pipe] = Larger(core->doneAt[pipe], start + cycles + latency);
    core->counts.busyCycles[pipe] += cycles;
    if (launch.config.trace) {
        Trace(PipeOf(now.stamp), bytes, start, start + cycles);
    }
}

void RetireVector(int64_t repeats, double cycles, uint64_t bytes, bool reduces)
{
    ++core->counts.vectorCalls;
    core->counts.vectorRepeats += repeats;
    Retire(Times().vectorStart + cycles, bytes, reduces ? Times().reduceLatency : Times().vectorLatency);
}

void Order(Pipe from, Pipe to, double overlap)
{
    Flag flag = Signal(from);
    flag.cycle -= overlap;
    Receive(to, flag);
}

void WaitForResult(Pipe pipe)
{
    core->freeAt[S] = Signal(pipe).cycle;
}

void OrderEverything()
{
    for (int pipe = 0; pipe < launch.pipes; ++pipe) {
        Order(static_cast<Pipe>(pipe), Pipe::S);
    }
}

bool CompilerOrders(Pipe earlier, Pipe later)
{
    return earlier == Pipe::S || later == Pipe::S || (earlier == later && (later == Pipe::V || later == Pipe::M));
}

bool OrderImplicitly(Pipe earlier)
{
    const Pipe current = PipeOf(now.stamp);
    // On the 950 each vector function ends before the next begins, and PipeBarrier<PIPE_V> compiles to nothing.
    if (earlier == current && (current == Pipe::S || (current == Pipe::V && launch.is950))) {
        return true;
    }
    if (!launch.config.autoSync || !CompilerOrders(earlier, current)) {
        return false;
    }
    OrderBeforeNow(earlier);
    return true;
}

void OrderBeforeNow(Pipe earlier)
{
    const Pipe current = PipeOf(now.stamp);
    Flag flag = Signal(earlier);
    if (earlier == current) {
        --flag.clock.after[static_cast<int>(earlier)];  // the barrier goes before the current instruction
    }
    Receive(current, flag);
}

void SetFlag(const Call& call, Pipe from, Pipe to, int64_t id)
{
    Flag* const found = FlagOf(call, from, to, id);
    if (found == nullptr) {
        return;
    }
    Flag& flag = *found;
    if (flag.set) {
        Breach("flag-misuse", "", "sets %s_%s event %d, which is still set from %s; setting a flag twice can hang the "
            "core, so wait for it first or take another id", PipeName(from), PipeName(to), static_cast<int>(id),
            Where(flag.site).chars);
    }
    flag = Signal(from);
    flag.cycle += Times().flagLatency;
}

void WaitFlag(const Call& call, Pipe from, Pipe to, int64_t id)
{
    Flag* const found = FlagOf(call, from, to, id);
    if (found == nullptr) {
        return;
    }
    Flag& flag = *found;
    if (!flag.set) {
        Fail("deadlock", "", "waits for %s_%s event %d, which nothing has set", PipeName(from), PipeName(to),
            static_cast<int>(id));
    }
    flag.set = false;
    Receive(to, flag);
}

void Barrier(const Call& call, Pipe pipe)
{
    now.call = call;
    if (pipe == Pipe::S) {
        Breach("flag-misuse", "", "is not allowed on PIPE_S; the scalar pipe keeps its own order");
    }
    SpendScalar(pipe == Pipe::V && launch.is950 ? 0 : Times().flagIssue);
    Order(pipe, pipe);
}

void FinishScalarAccesses(const Call& call)
{
    now.call = call;
    Order(Pipe::S, Pipe::S);
}

void BarrierAll(const Call& call)
{
    now.call = call;
    SpendScalar(Times().flagIssue);
    OrderEverything();
}

void CheckNoFlagLeft()
{
    for (int index = 0; index < launch.pipes * PIPE_COUNT * EVENT_IDS; ++index) {
        const int from = index / EVENT_IDS / PIPE_COUNT;
        const int to = index / EVENT_IDS % PIPE_COUNT;
        const Flag& flag = core->flags[from][to][index % EVENT_IDS];
        if (flag.set) {
            now.call = {"SetFlag", flag.site};
            Breach("flag-misuse", "", "sets %s_%s event %d and nothing waits for it, so the next kernel finds it set",
                PipeName(static_cast<Pipe>(from)), PipeName(static_cast<Pipe>(to)), index % EVENT_IDS);
        }
    }
}

uint64_t SystemCycle()
{
    return static_cast<uint64_t>(core->freeAt[S]);
}

}  // namespace npusim
