// Copies between global and on-chip memory, and within the latter.
#include "arithmetic.h"
#include "chip.h"
#include "global.h"
#include "timing.h"

namespace npusim {
namespace {

constexpr int64_t MAX_BURSTS = 4095;

// Where the bursts of one copy lie.
struct Walk {
    int64_t globalStep;
    int64_t localStep;
    int64_t localBytes;  // of one burst, in whole blocks
    Region* region;
};

Walk Plan(const Local& local, const void* global, const Bursts& bursts, int64_t paddingBytes, Access globalAccess)
{
    CheckAligned(local, BLOCK_BYTES, "its on-chip operand");
    if (bursts.bytes % local.itemBytes != 0) {
        Fail("misaligned", "", "copies bursts of %lld bytes, which is not a whole number of %u-byte elements",
            Printed(bursts.bytes), local.itemBytes);
    }
    Walk walk = {bursts.bytes + bursts.globalGapBytes, 0, AlignUp(bursts.bytes + paddingBytes, BLOCK_BYTES), nullptr};
    walk.localBytes = bursts.compact ? bursts.bytes : walk.localBytes;
    walk.localStep = walk.localBytes + (bursts.compact ? 0 : bursts.localGapBlocks * BLOCK_BYTES);
    walk.region = &FindRegion(global, (bursts.count - 1) * walk.globalStep + bursts.bytes, globalAccess);
    return walk;
}

void TouchBursts(const Walk& walk, const uint8_t* global, const Bursts& bursts, Access access)
{
    if (bursts.globalGapBytes == 0) {
        TouchGlobal(*walk.region, global, bursts.count * bursts.bytes, access);
    } else if (!IsReadOnly(*walk.region)) {
        for (int64_t burst = 0; burst < bursts.count; ++burst) {
            TouchGlobal(*walk.region, global + burst * walk.globalStep, bursts.bytes, access);
        }
    }
}

void TouchRows(const Local& tensor, int64_t rows, int64_t bytes, int64_t step, Access access)
{
    const int64_t end = tensor.address + (rows - 1) * step + bytes;
    if (bytes == step) {
        TouchLocal(tensor, tensor.address, end, access);
        return;
    }
    CheckInside(tensor, tensor.address, end, access);
    for (int64_t address = tensor.address; address < end; address += step) {
        TouchLocal(tensor, address, address + bytes, access);
    }
}

void RetireCopy(const void* global, const Bursts& bursts, Access access, int64_t rounds = 1)
{
    const Timing& times = Times();
    const int64_t occupied = OccupiedBytes(global, bursts.count, bursts.bytes, bursts.bytes + bursts.globalGapBytes);
    const double rate = core->isCube ? times.cubeLoadRate : access == Access::Read ? times.loadRate : times.storeRate;
    const bool isOneRun =
        bursts.globalGapBytes == 0 && (bursts.compact || (bursts.localGapBlocks == 0 && bursts.bytes % BLOCK_BYTES == 0));
    const double cycles = Larger(occupied / rate, isOneRun ? 0 : (bursts.count - 1) * times.leastBurst);
    RetireTransfer({global, rounds * bursts.count * bursts.bytes, rounds * occupied, access},
        rounds * cycles + (rounds - 1) * times.leastBurst);
}

// Calls `copy(local, globalOffset)` once, or for each round of the loop mode. Returns how often.
template <typename Copy>
int64_t InLoops(Local local, Access access, Copy copy)
{
    const LoopMode& mode = core->copy.loopModes[static_cast<int>(access)];
    const auto [inner, outer] = mode.loops;
    const int64_t rounds = mode.isOn ? inner.count * outer.count : 1;
    const uint32_t start = local.address;
    copy(local, 0);
    for (int64_t round = 1; round < rounds; ++round) {
        local.address = start + round % inner.count * inner.localStride + round / inner.count * outer.localStride;
        copy(local, round % inner.count * inner.globalStride + round / inner.count * outer.globalStride);
    }
    return rounds;
}

bool IsEmpty(const Bursts& bursts, Access access)
{
    const LoopMode& mode = core->copy.loopModes[static_cast<int>(access)];
    return bursts.count == 0 || bursts.bytes == 0 || (mode.isOn && mode.loops[0].count * mode.loops[1].count == 0);
}

void FillPadding(int64_t begin, int64_t end, uint32_t itemBytes, const void* value, uint8_t taint)
{
    for (int64_t address = begin; address < end; address += itemBytes) {
        memcpy(core->data + address, value, itemBytes);
    }
    memset(core->taint + begin, taint, end - begin);
}

void LoadBursts(const Local& dst, const uint8_t* global, const Bursts& bursts, const Padding& padding)
{
    const int64_t leftBytes = bursts.compact ? 0 : padding.left * dst.itemBytes;
    const Walk walk = Plan(dst, global, bursts, leftBytes + padding.right * dst.itemBytes, Access::Read);
    TouchBursts(walk, global, bursts, Access::Read);
    TouchRows(dst, bursts.count, walk.localBytes, walk.localStep, Access::Write);

    const bool fromRegister = padding.fill == Fill::Register && core->copy.hasPadValue;
    const bool defined = (bursts.compact || padding.left + padding.right > 0) &&
                         (padding.fill == Fill::Value || fromRegister);
    const uint64_t value = fromRegister ? core->copy.padValue : padding.value;
    for (int64_t burst = 0; launch.holdsData && burst < bursts.count; ++burst) {
        const uint8_t* from = global + burst * walk.globalStep;
        const int64_t row = dst.address + burst * walk.localStep;
        memcpy(core->data + row + leftBytes, from, bursts.bytes);
        LoadGlobalTaint(*walk.region, from, bursts.bytes, core->taint + row + leftBytes);
        if (bursts.bytes != walk.localBytes) {
            const void* filler = defined ? static_cast<const void*>(&value) : from;
            const uint8_t taint = defined ? 0 : TAINTED;
            FillPadding(row, row + leftBytes, dst.itemBytes, filler, taint);
            FillPadding(row + leftBytes + bursts.bytes, row + walk.localBytes, dst.itemBytes, filler, taint);
        }
    }
    const int64_t end = dst.address + bursts.count * bursts.bytes;
    if (bursts.compact && end % BLOCK_BYTES != 0) {
        TouchLocal(dst, end, AlignUp(end, BLOCK_BYTES), Access::Write);
        FillPadding(end, AlignUp(end, BLOCK_BYTES), dst.itemBytes, &value, defined ? 0 : TAINTED);
    }
}

void StoreBursts(uint8_t* global, const Local& src, const Bursts& bursts)
{
    const Walk walk = Plan(src, global, bursts, 0, Access::Write);
    TouchRows(src, bursts.count, bursts.bytes, walk.localStep, Access::Read);
    BeginStores(src.type);
    for (int64_t burst = 0; launch.holdsData && burst < bursts.count; ++burst) {
        const int64_t row = src.address + burst * walk.localStep;
        StoreInGlobal(*walk.region, global + burst * walk.globalStep, core->data + row, core->taint + row, bursts.bytes);
    }
    TouchBursts(walk, global, bursts, Access::Write);
}

}  // namespace

void BeginStores(DType type)
{
    const CopyState& state = core->copy;
    if (state.atomic != Atomic::None && state.atomicType != type) {
        Fail("unsupported-dtype", "", "copies %s while the atomic mode set at %s is for %s", NameOf(type),
            Where(state.atomicAt).chars, NameOf(state.atomicType));
    }
    now.stamp |= state.atomic != Atomic::None ? ATOMIC_STAMP : 0;
}

void StoreInGlobal(Region& region, uint8_t* to, uint8_t* data, const uint8_t* taint, int64_t bytes)
{
    const CopyState& state = core->copy;
    if (state.atomic == Atomic::None) {
        memcpy(to, data, bytes);
        return StoreGlobalTaint(region, to, bytes, taint);
    }
    static uint8_t* const both = MapPages(LOCAL_BYTES);
    LoadGlobalTaint(region, to, bytes, both);
    for (int64_t index = 0; index < bytes; ++index) {
        both[index] |= taint[index];
    }
    StoreGlobalTaint(region, to, bytes, both);
    const Op op = state.atomic == Atomic::Add ? Op::Add : state.atomic == Atomic::Max ? Op::Max : Op::Min;
    const Values old = {to, state.atomicType};
    Evaluate(op, false, old, old, {data, state.atomicType}, bytes / SizeOf(state.atomicType));
}

void CopyIn(const Call& call, const Local& dst, const void* src, const Bursts& bursts, const Padding& padding)
{
    if (!RunsWith(call, dst)) {
        return;
    }
    Issue(call, Pipe::MTE2);
    CheckRange("blockCount", bursts.count, 0, MAX_BURSTS);
    CheckRange("leftPadding", padding.left, 0, BLOCK_BYTES / dst.itemBytes);
    CheckRange("rightPadding", padding.right, 0, BLOCK_BYTES / dst.itemBytes);
    if (dst.itemBytes == sizeof(uint64_t) && padding.fill == Fill::Value) {
        CheckRange("the padding value of an 8-byte type", padding.value, 0, 0);
    }
    if (!IsEmpty(bursts, Access::Read)) {
        const auto load = [&](const Local& to, int64_t offset) {
            LoadBursts(to, static_cast<const uint8_t*>(src) + offset, bursts, padding);
        };
        RetireCopy(src, bursts, Access::Read, InLoops(dst, Access::Read, load));
    }
}

void CopyOut(const Call& call, void* dst, const Local& src, const Bursts& bursts)
{
    if (!RunsWith(call, src)) {
        return;
    }
    Issue(call, Pipe::MTE3);
    CheckRange("blockCount", bursts.count, 0, MAX_BURSTS);
    if (!IsEmpty(bursts, Access::Write)) {
        const auto store = [&](const Local& from, int64_t offset) {
            StoreBursts(static_cast<uint8_t*>(dst) + offset, from, bursts);
        };
        RetireCopy(dst, bursts, Access::Write, InLoops(src, Access::Write, store));
    }
}

void CopyLocal(const Call& call, const Local& dst, const Local& src, const LocalBursts& bursts)
{
    const auto [count, blocks, srcGap, dstGap, counted] = bursts;
    CheckField(call, "blockCount", count, 0, MAX_BURSTS);
    if (dst.address >= MAX_UB_BYTES && cubeHooks.copy != nullptr) {
        return cubeHooks.copy(call, dst, src, bursts);
    }
    Issue(call, Pipe::V);
    if (count == 0 || blocks == 0) {
        return;
    }
    CheckAligned(dst, BLOCK_BYTES, "its destination");
    CheckAligned(src, BLOCK_BYTES, "its source");
    const int64_t bytes = blocks * BLOCK_BYTES;
    const int64_t srcStep = bytes + srcGap * BLOCK_BYTES;
    const int64_t dstStep = bytes + dstGap * BLOCK_BYTES;
    TouchRows(src, count, bytes, srcStep, Access::Read);
    TouchRows(dst, count, bytes, dstStep, Access::Write);
    for (int64_t burst = 0; burst < count; ++burst) {
        const int64_t to = dst.address + burst * dstStep;
        const int64_t from = src.address + burst * srcStep;
        if (to != from && to < from + bytes && from < to + bytes) {
            const Text name = DescribeBuffer(dst.buffer);
            Fail("aliasing", name.chars, "copies between ranges of %s that partly overlap", name.chars);
        }
        if (launch.holdsData) {
            memmove(core->data + to, core->data + from, bytes);
            memmove(core->taint + to, core->taint + from, bytes);
        }
    }
    const int64_t repeats = count * CeilDiv(bytes, REPEAT_BYTES);
    RetireVector(repeats, repeats, count * bytes);
}

void FillGlobal(const Call& call, void* dst, int64_t count, uint32_t itemBytes, uint64_t value)
{
    Issue(call, Pipe::MTE3);
    if (count == 0 || core->isCube) {
        return;
    }
    Region& region = FindRegion(dst, count * itemBytes, Access::Write);
    TouchGlobal(region, dst, count * itemBytes, Access::Write);
    const uint8_t clean[sizeof(value)] = {};
    for (int64_t index = 0; launch.holdsData && index < count; ++index) {
        uint8_t* element = static_cast<uint8_t*>(dst) + index * itemBytes;
        memcpy(element, &value, itemBytes);
        StoreGlobalTaint(region, element, itemBytes, clean);
    }
    RetireCopy(dst, {1, count * itemBytes, 0, 0}, Access::Write);
}

void SetCopyLoops(const Call& call, bool ofLoads, const CopyLoop* innerAndOuter)
{
    LoopMode& mode = core->copy.loopModes[static_cast<int>(ofLoads ? Access::Read : Access::Write)];
    mode = {innerAndOuter != nullptr, {}, call.site};
    for (int index = 0; mode.isOn && index < 2; ++index) {
        const CopyLoop& loop = mode.loops[index] = innerAndOuter[index];
        CheckField(call, "a loop's size", loop.count, 0, (1 << 21) - 1);
        if (loop.count > 1) {
            CheckRange("a loop's stride in global memory", loop.globalStride, 0, (int64_t{1} << 40) - 1);
            CheckRange("a loop's stride on chip", loop.localStride, 0, (1 << 21) - 1);
        }
    }
}

void SetPadRegister(uint64_t value)
{
    core->copy.hasPadValue = true;
    core->copy.padValue = value;
}

void SetAtomic(const Call& call, Atomic operation, DType type)
{
    now.call = call;
    if (operation != Atomic::None) {
        RequireType(type, {types::ARITHMETIC | types::I8 | types::BF16, 0});
    }
    core->copy.atomic = operation;
    core->copy.atomicType = type;
    core->copy.atomicAt = call.site;
}

}  // namespace npusim
