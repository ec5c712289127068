// Flags between cores. Each carries what is known to have finished, on every core, by the time that it is raised.
#include "unit.h"

namespace npusim {
namespace {

constexpr int64_t FLAG_IDS = 16;
constexpr int64_t SYNC_ALL_ID = 14;
constexpr uint32_t MOST_RAISED = 15;
// A pipe can be this many of another pipe's waits behind it, and still profit from them.
constexpr uint32_t REMEMBERED_WAITS = 2 * FLAG_IDS;

enum Mode { ALL_OF_A_KIND = 0, VECTOR_PAIR = 1, WHOLE_BLOCK = 2, ONE_TO_ONE = 4 };

struct CoreClock {
    uint32_t core;
    Clock clock;
};

// By rising core, and only for the cores that something is known about.
using Knowledge = List<CoreClock>;

struct Message {
    Knowledge knowledge;
    double cycle;
    Call call;
    uint32_t sender;
};

struct Queue {
    List<Message> messages;
    uint32_t taken;

    uint32_t Size() const { return messages.size - taken; }

    Message Take()
    {
        const Message first = messages[taken++];
        if (Size() == 0) {
            messages.size = taken = 0;
        }
        return first;
    }
};

// All that a pipe has learnt from other cores, up to the wait that it made at `tick`.
struct Wait {
    uint64_t tick;
    Knowledge knowledge;
};

struct Mailbox {
    Queue offered[WHOLE_BLOCK + 1][FLAG_IDS];  // set here, and not yet by all the others that take part
    Queue raised[3 * FLAG_IDS];                // the ids of mode 4 come second
    List<Wait> waits[PIPE_COUNT];
};

struct PostedFlag {
    int64_t block;
    int64_t event;
    Queue queue;
};

List<Mailbox*> mailboxes;
List<PostedFlag*> postedFlags;

Mailbox& MailboxOf(uint32_t index)
{
    while (mailboxes.size <= index) {
        mailboxes.Append(nullptr);
    }
    if (mailboxes[index] == nullptr) {
        mailboxes[index] = static_cast<Mailbox*>(memset(Reallocate(nullptr, sizeof(Mailbox)), 0, sizeof(Mailbox)));
    }
    return *mailboxes[index];
}

template <typename Visit>
void ForEachQueue(Visit visit)
{
    for (Mailbox* mailbox : mailboxes) {
        for (int64_t id = 0; mailbox != nullptr && id < 3 * FLAG_IDS; ++id) {
            visit(mailbox->offered[id / FLAG_IDS][id % FLAG_IDS]);
            visit(mailbox->raised[id]);
        }
    }
}

void Empty(Queue& queue)
{
    while (queue.Size() > 0) {
        queue.Take().knowledge.Free();
    }
}

// Forgets the previous launch at the first flag of this one.
void Begin(const Call& call)
{
    now.call = call;
    if (launch.usesCoreFlags) {
        return;
    }
    launch.usesCoreFlags = true;
    ForEachQueue(Empty);
    for (PostedFlag* flag : postedFlags) {
        Empty(flag->queue);
    }
    for (Mailbox* mailbox : mailboxes) {
        for (int pipe = 0; mailbox != nullptr && pipe < PIPE_COUNT; ++pipe) {
            for (List<Wait>& waits = mailbox->waits[pipe]; waits.size > 0; --waits.size) {
                waits.Last().knowledge.Free();
            }
        }
    }
}

void Learn(Knowledge& known, const Knowledge& news)
{
    uint32_t at = 0;
    for (const CoreClock& entry : news) {
        while (at < known.size && known[at].core < entry.core) {
            ++at;
        }
        if (at == known.size || known[at].core != entry.core) {
            known.Append({});
            memmove(&known[at + 1], &known[at], (known.size - 1 - at) * sizeof(CoreClock));
            known[at] = entry;
        }
        for (int pipe = 0; pipe < PIPE_COUNT; ++pipe) {
            known[at].clock.after[pipe] = Larger(known[at].clock.after[pipe], entry.clock.after[pipe]);
        }
    }
}

// The last wait of pipe `waiter` that comes before the next instruction of `pipe`.
const Wait* LastWaitBefore(Pipe pipe, int waiter)
{
    const List<Wait>& waits = MailboxOf(core->index).waits[waiter];
    const bool seesAll = waiter == static_cast<int>(pipe) || waiter == static_cast<int>(Pipe::S);
    for (uint32_t count = waits.size; count > 0; --count) {
        if (seesAll || waits[count - 1].tick <= core->known[static_cast<int>(pipe)].after[waiter]) {
            return &waits[count - 1];
        }
    }
    return nullptr;
}

bool HasHeardOf(Stamp stamp)
{
    const uint32_t other = CoreOf(stamp);
    for (int waiter = 0; waiter < PIPE_COUNT; ++waiter) {
        const Wait* wait = LastWaitBefore(PipeOf(now.stamp), waiter);
        for (uint32_t at = 0; wait != nullptr && at < wait->knowledge.size; ++at) {
            const CoreClock& entry = wait->knowledge[at];
            if (entry.core == other && TickOf(stamp) <= entry.clock.after[static_cast<int>(PipeOf(stamp))]) {
                return true;
            }
        }
    }
    return false;
}

Message Compose(Pipe pipe)
{
    const Flag flag = Signal(pipe);
    Message message = {{}, flag.cycle + Times().loadLatency, now.call, core->index};
    message.knowledge.Append({core->index, flag.clock});
    // The scalar pipe issued the flag, so what it did earlier has been done.
    message.knowledge[0].clock.after[static_cast<int>(Pipe::S)] = Signal(Pipe::S).clock.after[static_cast<int>(Pipe::S)];
    for (int waiter = 0; waiter < PIPE_COUNT; ++waiter) {
        if (const Wait* wait = LastWaitBefore(pipe, waiter)) {
            Learn(message.knowledge, wait->knowledge);
        }
    }
    return message;
}

void Await(Queue& queue, Pipe pipe, const char* awaited)
{
    WaitUntil([](const void* each) { return static_cast<const Queue*>(each)->Size() > 0; }, &queue, awaited);
    Message message = queue.Take();
    List<Wait>& waits = MailboxOf(core->index).waits[static_cast<int>(pipe)];
    if (waits.size > 0) {
        Learn(message.knowledge, waits.Last().knowledge);
    }
    if (waits.size == (pipe == Pipe::S ? 1 : REMEMBERED_WAITS)) {
        waits[0].knowledge.Free();
        memmove(&waits[0], &waits[1], --waits.size * sizeof(Wait));
    }
    // What the other cores knew of this one is order within this core too.
    Flag flag = {true, {}, message.cycle, now.call.site};
    for (const CoreClock& entry : message.knowledge) {
        flag.clock = entry.core == core->index ? entry.clock : flag.clock;
    }
    Receive(pipe, flag);
    waits.Append({++launch.tick, message.knowledge});
}

struct Cores {
    uint32_t first;
    uint32_t count;
};

// Once all the senders have set the flag, it is raised for all the receivers.
void Gather(Cores senders, Cores receivers, int64_t mode, int64_t id)
{
    for (uint32_t index = 0; index < senders.count; ++index) {
        if (MailboxOf(senders.first + index).offered[mode][id].Size() == 0) {
            return;
        }
    }
    Message all = {{}, 0, now.call, core->index};
    for (uint32_t index = 0; index < senders.count; ++index) {
        Message message = MailboxOf(senders.first + index).offered[mode][id].Take();
        Learn(all.knowledge, message.knowledge);
        all.cycle = Larger(all.cycle, message.cycle);
        message.knowledge.Free();
    }
    for (uint32_t index = 0; index < receivers.count; ++index) {
        Message& copy = MailboxOf(receivers.first + index).raised[id].messages.Append(all);
        copy.knowledge = {};
        Learn(copy.knowledge, all.knowledge);
    }
    all.knowledge.Free();
}

void CheckFlag(int64_t mode, Pipe pipe, int64_t id)
{
    if (mode != ALL_OF_A_KIND && mode != VECTOR_PAIR && mode != WHOLE_BLOCK && (mode != ONE_TO_ONE || !launch.is950)) {
        Fail("unsupported-call", "", "has no mode %lld on %s", Printed(mode), ThisChip().name);
    }
    CheckRange("flagId", id, 0, (mode == ONE_TO_ONE && core->isCube ? 2 : 1) * FLAG_IDS - 1);
    if (static_cast<int>(pipe) == PIPE_COUNT) {
        Fail("flag-misuse", "", "is not allowed on PIPE_ALL; name the pipe whose work it stands for");
    }
}

// Whether the counter overflows depends on timing, so this alone goes by the estimate.
void CheckCounter(const Queue& queue, int64_t id)
{
    double cycle = 0;
    for (const double busyUntil : core->freeAt) {
        cycle = Larger(cycle, busyUntil);
    }
    if (queue.Size() > MOST_RAISED && queue.messages[queue.taken + MOST_RAISED].cycle < cycle) {
        Breach("flag-misuse", "", "finds flag %lld raised more than the %u times that its counter holds, going by the "
            "estimated times; make the call at %s wait for a flag that comes back", Printed(id), MOST_RAISED,
            Where(queue.messages[queue.taken].call.site).chars);
    }
}

void SyncKind(const Call& call)
{
    SetCoreFlag(call, ALL_OF_A_KIND, core->isCube ? Pipe::FIX : Pipe::MTE3, SYNC_ALL_ID);
    WaitCoreFlag(call, ALL_OF_A_KIND, Pipe::S, SYNC_ALL_ID);
}

// The vendor's samples leave a flag raised on a vector core that has no work, so only an overflow counts.
void CheckCountersLeft()
{
    core = nullptr;
    ForEachQueue([](Queue& queue) {
        if (queue.Size() > MOST_RAISED) {
            const Message& message = queue.messages[queue.taken];
            now.call = message.call;
            Breach("flag-misuse", "", "on %s sets a flag %u times that a core never waits for, and its counter holds %u",
                DescribeCore(message.sender).chars, queue.Size(), MOST_RAISED);
        }
    });
}

Queue& PostedQueue(int64_t block, int64_t event)
{
    for (PostedFlag* flag : postedFlags) {
        if (flag->block == block && flag->event == event) {
            return flag->queue;
        }
    }
    PostedFlag* const added = static_cast<PostedFlag*>(Reallocate(nullptr, sizeof(PostedFlag)));
    *added = {block, event, {}};
    return postedFlags.Append(added)->queue;
}

[[maybe_unused]] const bool ANNOUNCED =
    (cubeHooks.syncKind = SyncKind, cubeHooks.isHeardOf = HasHeardOf, cubeHooks.checkCountersLeft = CheckCountersLeft);

}  // namespace

void SetCoreFlag(const Call& call, int64_t mode, Pipe pipe, int64_t id)
{
    Begin(call);
    CheckFlag(mode, pipe, id);
    if (mode == ALL_OF_A_KIND) {
        CheckBlocksRunTogether(true);
    } else if (mode != VECTOR_PAIR || KernelType() == KERNEL_TYPE_FROM_ENTRY) {
        RequireCubeCores();
    }
    if (mode != ALL_OF_A_KIND && (launch.vectorsPerBlock == 0 || launch.cubesPerBlock == 0)) {
        Fail("wrong-core", "", "in mode %lld needs both kinds of core; declare KERNEL_TYPE_MIX_AIC_1_2", Printed(mode));
    }
    if (pipe == Pipe::S ? mode != ONE_TO_ONE : !HasPipe(pipe)) {
        Breach("flag-misuse", "", "cannot be set from PIPE_%s here; name the pipe whose work it stands for",
            PipeName(pipe));
    }
    const Cores cube = {VectorCores() + core->block, 1};
    const Cores vectors = {core->block * launch.vectorsPerBlock, launch.vectorsPerBlock};
    if (mode == ONE_TO_ONE) {
        const uint32_t receiver = core->isCube ? vectors.first + id / FLAG_IDS : cube.first;
        const int64_t slot = core->isCube ? id % FLAG_IDS : SubBlockIndex() * FLAG_IDS + id;
        MailboxOf(receiver).raised[FLAG_IDS + slot].messages.Append(Compose(pipe));
        return;
    }
    MailboxOf(core->index).offered[mode][id].messages.Append(Compose(pipe));
    const Cores kind = core->isCube ? Cores{VectorCores(), launch.config.blocks} : Cores{0, VectorCores()};
    if (mode == ALL_OF_A_KIND) {
        Gather(kind, kind, mode, id);
    } else if (mode == VECTOR_PAIR) {
        Gather(vectors, vectors, mode, id);
    } else {
        Gather(core->isCube ? cube : vectors, core->isCube ? vectors : cube, mode, id);
    }
}

void WaitCoreFlag(const Call& call, int64_t mode, Pipe pipe, int64_t id)
{
    Begin(call);
    if (!launch.is950) {
        mode = ALL_OF_A_KIND;  // there, a wait has no mode and holds back every pipe
        pipe = Pipe::S;
    }
    CheckFlag(mode, pipe, id);
    Mailbox& mailbox = MailboxOf(core->index);
    Queue& queue = mailbox.raised[(mode == ONE_TO_ONE ? FLAG_IDS : 0) + id];
    if (KernelType() == KERNEL_TYPE_FROM_ENTRY && queue.Size() == 0 && mailbox.offered[0][id % FLAG_IDS].Size() == 0) {
        RequireCubeCores();  // only a cube core can raise it
    }
    CheckCounter(queue, id);
    Await(queue, pipe, Format("flag %lld, which not all the cores that take part have set", Printed(id)).chars);
}

void PostFlag(const Call& call, int64_t block, int64_t event)
{
    Begin(call);
    if (!core->isCube) {
        CheckBlocksRunTogether(false);
        OrderEverything();
        PostedQueue(block, event).messages.Append(Compose(Pipe::MTE3));
    }
}

void TakeFlag(const Call& call, int64_t block, int64_t event)
{
    Begin(call);
    if (!core->isCube) {
        CheckBlocksRunTogether(false);
        OrderEverything();
        Await(PostedQueue(block, event), Pipe::S, "an IBSet with the same blockIdx and eventID");
    }
}

}  // namespace npusim
