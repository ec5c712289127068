// A vector function: the order of its accesses to memory, among themselves and against other pipes, and its time.
#include "function.h"

#include "../timing.h"

namespace npusim::reg {

namespace {

constexpr int KINDS = 4;  // of Traffic, without the two groups
constexpr const char* TRAFFIC_NAMES[] = {"VEC_STORE", "VEC_LOAD", "SCALAR_STORE", "SCALAR_LOAD"};
constexpr int STRETCHES = 16;

// The last stores, or the last loads, of one block of memory.
struct Visit {
    uint64_t number;
    uint32_t bytes;  // a bit for each
    Traffic kind;
    const void* by;  // the register; null after several
    Site site = {"", 0};
};

// Neighbouring accesses by one line of source, which other pipes are checked against in one go.
struct Stretch {
    Call call = {nullptr, {"", 0}};
    Local view;
    int64_t begin;
    int64_t end;
    Access access;
};

// Most functions load and store far apart, which this shows at once.
struct Hull {
    bool Meets(int64_t from, int64_t to) const { return from < end && begin < to; }
    void Add(int64_t from, int64_t to) { *this = {Smaller(begin, from), Larger(end, to)}; }

    int64_t begin = INT64_MAX;
    int64_t end = 0;
};

struct Function {
    int scopes;  // 0 if it was called directly
    Call call = {nullptr, {"", 0}};
    uint64_t fence[KINDS][KINDS];  // the last access of the first kind that all later ones of the second follow
    double start;
    double floor;  // the cycle of the last barrier
    double done;
    double busy[4];  // by Unit, since that barrier
    uint64_t bytes;
    int64_t pendingSqueeze;
    uint32_t usedStretches;
    Hull stored;
    Hull loaded;
};

Function function;
Stretch stretches[STRETCHES];
uint64_t accesses;  // rises for ever, so that the visits are never cleared
Visit* stores;
Visit* loads;

void Record(Stretch& stretch)
{
    const Call current = now.call;
    Restamp(stretch.call);
    TouchLocal(stretch.view, stretch.begin, stretch.end, stretch.access);
    now.call = current;
}

void Touch(const Local& view, int64_t begin, int64_t end, Access access)
{
    const int slot = now.call.site.line % STRETCHES;
    Stretch& stretch = stretches[slot];
    function.bytes += end - begin;
    if ((function.usedStretches >> slot & 1) != 0) {
        if (stretch.call.site.line == now.call.site.line && stretch.access == access &&
            stretch.view.buffer == view.buffer && begin <= stretch.end && end >= stretch.begin) {
            stretch.begin = Smaller(stretch.begin, begin);
            stretch.end = Larger(stretch.end, end);
            stretch.view.end = Larger(stretch.view.end, view.end);
            return;
        }
        Record(stretch);
    }
    function.usedStretches |= 1u << slot;
    stretch = {now.call, view, begin, end, access};
}

uint32_t BytesIn(int64_t block, int64_t begin, int64_t end)
{
    const int64_t low = Larger<int64_t>(begin - block * BLOCK_BYTES, 0);
    const int64_t high = Smaller(end - block * BLOCK_BYTES, BLOCK_BYTES);
    return static_cast<uint32_t>((uint64_t{1} << high) - (uint64_t{1} << low));
}

uint64_t& Fence(Traffic earlier, Traffic later)
{
    return function.fence[static_cast<int>(earlier)][static_cast<int>(later)];
}

// Accesses through one register keep their order.
bool IsUnordered(const Visit& earlier, Traffic kind, const void* by)
{
    const bool bothScalar = earlier.kind >= Traffic::ScalarStore && kind >= Traffic::ScalarStore;
    return earlier.number > Fence(earlier.kind, kind) && !bothScalar && earlier.by != by;
}

void ReportRace(const Visit& earlier, Traffic kind, const Local& view, int64_t address)
{
    const auto verb = [](Traffic each) {
        return each == Traffic::VectorStore || each == Traffic::ScalarStore ? "writes" : "reads";
    };
    const Text name = DescribeBuffer(view.buffer);
    Breach("hazard", name.chars, "%s byte %lld of %s, which the same vector function %s at %s, and nothing orders the "
        "two; put LocalMemBar<MemType::%s, MemType::%s>() between them", verb(kind), Printed(address - ViewOf(view.buffer).address),
        name.chars, verb(earlier.kind), Where(earlier.site).chars, TRAFFIC_NAMES[static_cast<int>(earlier.kind)],
        TRAFFIC_NAMES[static_cast<int>(kind)]);
}

void Note(Visit& visit, uint32_t bytes, Traffic kind, const void* by, Traffic opposite)
{
    if (visit.number > Fence(visit.kind, opposite) && (visit.bytes & ~bytes) != 0) {
        visit = {accesses, visit.bytes | bytes, kind, visit.by == by ? by : nullptr, now.call.site};
    } else {
        visit = {accesses, bytes, kind, by, now.call.site};
    }
}

// Only its first byte shows what a load is meant to read. Later ones that race with a store become tainted.
void OrderLoad(const Local& view, int64_t begin, int64_t end, Traffic kind, const void* by, uint8_t* taint)
{
    ++accesses;
    function.loaded.Add(begin, begin + 1);
    const bool mayRace = function.stored.Meets(begin, end);
    for (int64_t block = begin / BLOCK_BYTES; mayRace && block * BLOCK_BYTES < end; ++block) {
        const Visit& store = stores[block];
        if (!IsUnordered(store, kind, by)) {
            continue;
        }
        for (uint32_t racing = store.bytes & BytesIn(block, begin, end); racing != 0; racing &= racing - 1) {
            const int64_t address = block * BLOCK_BYTES + __builtin_ctz(racing);
            if (address == begin || taint == nullptr) {
                return ReportRace(store, kind, view, address);
            }
            taint[address - begin] = TAINTED;
            Suspect("takes bytes that a store of the same vector function may still be writing; see LocalMemBar");
        }
    }
    Note(loads[begin / BLOCK_BYTES], 1u << begin % BLOCK_BYTES, kind, by, Traffic::VectorStore);
}

// A store follows the loads that its value comes from, and whatever those follow.
void OrderStore(const Local& view, int64_t begin, int64_t end, Traffic kind, const void* by, uint64_t afterLoad)
{
    ++accesses;
    const bool isAlone = !function.stored.Meets(begin, end) && !function.loaded.Meets(begin, end);
    function.stored.Add(begin, end);
    if (isAlone && (begin | end) % BLOCK_BYTES == 0) {
        const Visit visit = {accesses, ~0u, kind, by, now.call.site};
        for (int64_t block = begin / BLOCK_BYTES; block < end / BLOCK_BYTES; ++block) {
            stores[block] = visit;
        }
        return;
    }
    for (int64_t block = begin / BLOCK_BYTES; block * BLOCK_BYTES < end; ++block) {
        const uint32_t bytes = BytesIn(block, begin, end);
        const Visit& load = loads[block];
        if (load.number > afterLoad && IsUnordered(load, kind, by) && (load.bytes & bytes) != 0) {
            ReportRace(load, kind, view, block * BLOCK_BYTES + __builtin_ctz(load.bytes & bytes));
        }
        Visit& store = stores[block];
        if (IsUnordered(store, kind, by) && (store.bytes & bytes) != 0 && store.by != nullptr &&
            store.number > Smaller(afterLoad, Fence(store.kind, Traffic::VectorLoad))) {
            ReportRace(store, kind, view, block * BLOCK_BYTES + __builtin_ctz(store.bytes & bytes));
        }
        Note(store, bytes, kind, by, Traffic::VectorLoad);
    }
}

void OrderScalar(const Local& view, int64_t address, int64_t bytes, Access access)
{
    if (access == Access::Read) {
        OrderLoad(view, address, address + bytes, Traffic::ScalarLoad, &function, nullptr);
    } else {
        OrderStore(view, address, address + bytes, Traffic::ScalarStore, &function, 0);
    }
}

// Issue is out of order, so the time is that of the busiest unit or of the longest chain.
void Drain()
{
    const auto [paired, alone, loading, storing] = function.busy;
    const double issuing = Larger(paired / 2 + alone, Larger(Smaller(loading, loading / 2 + storing), storing));
    function.floor = function.done = Larger(function.done, function.floor + issuing);
    memset(function.busy, 0, sizeof(function.busy));
}

void Leave(const Call& call);

constexpr VectorFunction HOOKS = {OrderScalar, Leave};

void Open(const Call& call, bool scoped)
{
    if (stores == nullptr) {
        constexpr int64_t BLOCKS = MAX_UB_BYTES / BLOCK_BYTES;
        stores = reinterpret_cast<Visit*>(MapPages(2 * BLOCKS * sizeof(Visit)));
        loads = stores + BLOCKS;
    }
    Issue(call, Pipe::V);
    SpendScalar(0);
    const double start = function.done;  // later than the origin of any register that is left over
    function = {scoped, call, {}, start, start, start, {}, 0, -1, 0, {}, {}};
    for (auto& row : function.fence) {
        for (uint64_t& fence : row) {
            fence = accesses;
        }
    }
    core->inVectorFunction = &HOOKS;
}

void Close()
{
    for (uint32_t used = function.usedStretches; used != 0; used &= used - 1) {
        Record(stretches[__builtin_ctz(used)]);
    }
    Drain();
    core->inVectorFunction = nullptr;
    ForgetLoopTrips();
    now.call = function.call;
    RetireVector(0, function.done - function.start, function.bytes);
}

void Leave(const Call& call)
{
    if (function.scopes > 0) {
        Refuse(call, "unsupported-call", "cannot be called from a vector function");
    }
    Close();
}

bool IsOpen()
{
    return core->inVectorFunction != nullptr;
}

}  // namespace

void BeginFunction(const Call& call)
{
    if (IsOpen() && function.scopes > 0) {
        ++function.scopes;  // the vendor's own kernels have a __VEC_SCOPE__ inside a __simd_vf__ function
    } else {
        Open(call, true);
    }
}

void EndFunction()
{
    if (--function.scopes == 0) {
        Close();
    }
}

void Declare(Register* parts, int count)
{
    ++core->vector.declaredRegisters;
    for (int part = 0; part < count; ++part) {
        memset(parts[part].data, 0, REGISTER_BYTES);
        memset(parts[part].taint, TAINTED, REGISTER_BYTES);
        parts[part].origin = {};
    }
}

void Declare(Predicate& mask)
{
    ++core->vector.declaredRegisters;
    mask = {};
    memset(mask.taint, TAINTED, sizeof(mask.taint));
}

void Forget()
{
    if (--core->vector.declaredRegisters == 0 && function.scopes == 0 && IsOpen()) {
        Close();
    }
}

void MemoryBarrier(const Call& call, Traffic earlier, Traffic later)
{
    Step(call).Finish(MASKING);
    const auto isScalar = [](Traffic kind) { return kind >= Traffic::ScalarStore && kind != Traffic::Vector; };
    const auto isLoad = [](Traffic kind) { return kind == Traffic::VectorLoad || kind == Traffic::ScalarLoad; };
    if ((earlier >= Traffic::Vector) != (later >= Traffic::Vector) || (isScalar(earlier) && isScalar(later)) ||
        (isLoad(earlier) && isLoad(later))) {
        Breach("unsupported-call", "", "does not exist for this pair of MemType values");
    }
    const auto covers = [&](Traffic given, int kind) {
        const Traffic each = static_cast<Traffic>(kind);
        return given >= Traffic::Vector ? isScalar(given) == isScalar(each) : given == each;
    };
    for (int index = 0; index < KINDS * KINDS; ++index) {
        if (covers(earlier, index / KINDS) && covers(later, index % KINDS)) {
            function.fence[index / KINDS][index % KINDS] = accesses;
        }
    }
    Drain();
}

int64_t& PendingSqueeze()
{
    return function.pendingSqueeze;
}

Step::Step(const Call& call)
{
    if (!IsOpen()) {
        Open({"The vector function", call.site}, false);
    }
    if (function.call.site.line == 0) {
        function.call.site = call.site;
    }
    now.call = call;
    origin_ = {function.floor, 0};
}

Origin Step::Finish(Cost cost)
{
    ++core->counts.registerOps;
    function.busy[static_cast<int>(cost.unit)] += cost.issueCycles;
    origin_.readyAt += cost.latency;
    function.done = Larger(function.done, origin_.readyAt);
    return origin_;
}

void CheckAddress(const void* address, int64_t alignment)
{
    if ((reinterpret_cast<uintptr_t>(address) & (alignment - 1)) != 0) {
        CheckAligned(ExposedView(address, 1), alignment, "its address");
    }
}

void Step::Read(const void* pointer, int64_t bytes, const void* into, uint8_t* data, uint8_t* taint)
{
    const Local view = ExposedView(pointer, 1);
    const int64_t begin = static_cast<int32_t>(view.address);
    if (begin < core->buffers[view.buffer].info.offset || begin + bytes > MAX_UB_BYTES) {
        CheckInside(view, begin, begin + bytes, Access::Read);
    }
    const int64_t inside = Larger<int64_t>(Smaller(bytes, view.end - begin), 0);
    if (launch.holdsData) {
        memcpy(data, core->data + begin, bytes);
        memcpy(taint, core->taint + begin, bytes);
        if (inside < bytes) {
            memset(taint + inside, TAINTED, bytes - inside);
            Suspect("reads past the end of its buffer");
        }
    }
    if (inside > 0) {
        Touch(view, begin, begin + inside, Access::Read);
        OrderLoad(view, begin, begin + inside, Traffic::VectorLoad, into, taint);
    }
    origin_.load = accesses;
}

void Step::Write(void* pointer, int64_t bytes, const void* from, const uint8_t* data, const uint8_t* taint)
{
    Local view = ExposedView(pointer, bytes);
    const int64_t begin = static_cast<int32_t>(view.address);
    const int64_t start = core->buffers[view.buffer].info.offset;
    if (begin < start || begin + bytes > MAX_UB_BYTES) {
        CheckInside(view, begin, begin + bytes, Access::Write);
    }
    if (begin + bytes > view.end) {
        const Text name = DescribeBuffer(view.buffer);
        Breach("out-of-bounds", name.chars, "writes bytes %lld to %lld of %s, where the tensor ends at byte %lld",
            Printed(begin - start), Printed(begin + bytes - start), name.chars, Printed(view.end - start));
        view.end = begin + bytes;
    }
    Touch(view, begin, begin + bytes, Access::Write);
    OrderStore(view, begin, begin + bytes, Traffic::VectorStore, from, origin_.load);
    if (launch.holdsData) {
        memcpy(core->data + begin, data, bytes);
        memcpy(core->taint + begin, taint, bytes);
    }
}

}  // namespace npusim::reg
