// Loads and stores between registers and on-chip memory.
#include "function.h"

#include "../timing.h"

namespace npusim::reg {
namespace {

using Kind = Distribution::Kind;

constexpr double LOAD_LATENCY = 9;
constexpr Cost LOAD = {Unit::Load, 1, LOAD_LATENCY};
constexpr Cost DOUBLE_LOAD = {Unit::Load, 2, LOAD_LATENCY};
constexpr Cost STORE = {Unit::Store, 1, LOAD_LATENCY};
constexpr Cost DOUBLE_STORE = {Unit::Store, 2, LOAD_LATENCY};
constexpr int BLOCKS = REGISTER_BYTES / BLOCK_BYTES;

uint8_t* Offset(const void* address, int64_t bytes)
{
    return static_cast<uint8_t*>(const_cast<void*>(address)) + bytes;
}

int64_t IntoBlock(const void* address)
{
    return reinterpret_cast<uintptr_t>(address) % BLOCK_BYTES;
}

void Distribute(Distribution how, uint8_t* lanes, const uint8_t* memory)
{
    const int unit = how.unitBytes;
    const int wide = unit * how.factor;
    if (how.kind == Kind::Repeat) {
        for (int index = 0; index < REGISTER_BYTES / wide; ++index) {
            CopyUnits(unit, lanes + index * wide, unit, memory + index * unit, 0, how.factor);
        }
    } else if (how.kind == Kind::Spread) {
        memset(lanes, 0, REGISTER_BYTES);
        CopyUnits(unit, lanes, wide, memory, unit, REGISTER_BYTES / wide);
    } else {
        CopyUnits(unit, lanes, unit, memory, wide, REGISTER_BYTES / unit);
    }
}

void CheckKnown(const Call& call, Distribution how)
{
    if (how.kind == Kind::Unknown) {
        NotModelled({"This distribution", call.site});
    }
}

// Writes each run of enabled lanes among `count`, the first of which obeys the bit `firstBit`.
void WriteEnabled(Step& step, void* address, const void* by, const uint8_t* data, const uint8_t* taint, int itemBytes,
    int count, const Predicate& mask, int maskStep, int firstBit = 0)
{
    if (EnablesAll(mask, maskStep)) {
        return step.Write(address, count * itemBytes, by, data, taint);
    }
    uint8_t marked[MOST_BYTES];
    memcpy(marked, taint, count * itemBytes);
    for (int lane = 0; lane < count; ++lane) {
        const int first = lane;
        for (; lane < count && BitAt(mask.bits, firstBit + lane * maskStep); ++lane) {
            if (BitAt(mask.taint, firstBit + lane * maskStep)) {
                memset(marked + lane * itemBytes, TAINTED, itemBytes);
            }
        }
        if (const int offset = first * itemBytes; lane > first) {
            step.Write(Offset(address, offset), lane * itemBytes - offset, by, data + offset, marked + offset);
        }
    }
}

void CheckMaskIsSet(const Predicate& mask)
{
    if (launch.holdsData && (mask.taint[0] & 1) != 0 && mask.origin.readyAt == 0) {
        Breach("uninitialised", "", "is given a mask that nothing has set");
    }
}

bool EnablesBlock(const Predicate& mask, int block, int step)
{
    return static_cast<uint32_t>((mask.bits[block / 2] & LaneBits(step)) >> block % 2 * BLOCK_BYTES) != 0;
}

void ReadLanes(Step& step, Vector dst, const void* address)
{
    if (dst.partCount == 1) {
        return step.Read(address, REGISTER_BYTES, dst.parts, dst.parts->data, dst.parts->taint);
    }
    Row row;
    step.Read(address, MOST_BYTES, dst.parts, row.data, row.taint);
    Commit(dst, row);
}

// Whole blocks are written now. The rest waits in `stream` for the next store, or for the end.
void Append(Step& step, void* address, const void* by, const uint8_t* data, const uint8_t* taint, int64_t bytes,
    Remainder& stream)
{
    if (stream.held > 0 && stream.next != address) {
        Breach("register-misuse", "", "does not go on where the last store through this UnalignReg ended, whose last "
            "%d bytes are not written yet; call StoreUnAlignPost first", stream.held);
        stream.held = 0;
    }
    uint8_t all[2][BLOCK_BYTES + MOST_BYTES];
    memcpy(all[0], stream.data, BLOCK_BYTES);
    memcpy(all[1], stream.taint, BLOCK_BYTES);
    memcpy(all[0] + stream.held, data, bytes);
    memcpy(all[1] + stream.held, taint, bytes);
    const int64_t total = stream.held + bytes;
    stream.next = Offset(address, bytes);
    const int64_t written = Larger<int64_t>(total - IntoBlock(stream.next), 0);
    if (written > 0) {
        step.Write(Offset(address, -stream.held), written, by, all[0], all[1]);
    }
    stream.held = total - written;
    memcpy(stream.data, all[0] + written, stream.held);
    memcpy(stream.taint, all[1] + written, stream.held);
}

Cost StridedCost(Unit unit, int64_t blockStride)
{
    return {unit, Larger<double>(2, BlocksInOneGroup(BLOCKS, blockStride)), LOAD_LATENCY};
}

Cost IndexedCost(Unit unit, Vector data)
{
    return {unit, data.itemBytes >= 4 || (unit == Unit::Store && data.itemBytes == 1) ? 2.0 : 4.0, LOAD_LATENCY};
}

}  // namespace

void Load(const Call& call, Vector dst, Register* second, const void* address, Distribution how)
{
    Step step(call);
    CheckKnown(call, how);
    const bool doubles = how.kind == Kind::Thin || how.kind == Kind::Woven;
    const int bytes = doubles ? MOST_BYTES : REGISTER_BYTES / how.factor;
    CheckAddress(address, Smaller<int64_t>(bytes, BLOCK_BYTES));
    if (how.kind == Kind::Plain) {
        ReadLanes(step, dst, address);
        return step.Finish(LOAD, dst);
    }
    Row row;
    step.Read(address, bytes, dst.parts, row.data, row.taint);
    step.Finish(doubles ? DOUBLE_LOAD : LOAD, dst);
    if (second != nullptr) {
        second->origin = dst.parts->origin;
    }
    for (int odd = 0; launch.holdsData && odd <= (second != nullptr); ++odd) {
        Register& to = odd != 0 ? *second : *dst.parts;
        Distribute(how, to.data, row.data + odd * how.unitBytes);
        Distribute(how, to.taint, row.taint + odd * how.unitBytes);
    }
}

void Store(const Call& call, void* address, Vector src, const Register* second, Distribution how, const Predicate& mask)
{
    Step step(call);
    CheckKnown(call, how);
    step.Uses(src);
    step.Uses(&mask);
    const Input lanes(src);
    const int unit = how.unitBytes;
    CheckAddress(address, how.kind == Kind::First ? unit : BLOCK_BYTES);
    Row row;
    if (how.kind == Kind::First) {
        step.Write(address, unit, src.parts, lanes.data, lanes.taint);
    } else if (how.kind == Kind::Woven) {
        step.Uses(second->origin);
        for (int odd = 0; odd < 2; ++odd) {
            const Register& from = odd != 0 ? *second : *src.parts;
            CopyUnits(unit, row.data + odd * unit, 2 * unit, from.data, unit, REGISTER_BYTES / unit);
            CopyUnits(unit, row.taint + odd * unit, 2 * unit, from.taint, unit, REGISTER_BYTES / unit);
        }
        step.Write(address, MOST_BYTES, src.parts, row.data, row.taint);
    } else if (how.kind == Kind::Plain) {
        CheckMaskIsSet(mask);
        const int item = unit != 0 && src.itemBytes < 8 ? unit : src.itemBytes;
        WriteEnabled(step, address, src.parts, lanes.data, lanes.taint, item, lanes.bytes / item, mask,
            item / src.partCount);
    } else {
        CheckMaskIsSet(mask);
        const int wide = unit * how.factor;
        CopyUnits(unit, row.data, unit, lanes.data, wide, lanes.bytes / wide);
        CopyUnits(unit, row.taint, unit, lanes.taint, wide, lanes.bytes / wide);
        WriteEnabled(step, address, src.parts, row.data, row.taint, unit, lanes.bytes / wide, mask, wide / src.partCount);
    }
    step.Finish(how.kind == Kind::Woven || src.partCount == 2 ? DOUBLE_STORE : STORE);
}

void LoadBlocks(const Call& call, Vector dst, const void* address, int64_t stride, const Predicate& mask)
{
    Step step(call);
    step.Uses(&mask);
    CheckAddress(address, BLOCK_BYTES);
    CheckRange("the block stride", stride, 0, UINT16_MAX);
    Row row = {};
    for (int block = 0, byte = 0; block < BLOCKS; ++block, byte += BLOCK_BYTES) {
        if (EnablesBlock(mask, block, dst.itemBytes)) {
            step.Read(Offset(address, byte * stride), BLOCK_BYTES, dst.parts, row.data + byte, row.taint + byte);
        }
    }
    Commit(dst, row);
    step.Finish(StridedCost(Unit::Load, stride), dst);
}

void StoreBlocks(const Call& call, void* address, Vector src, int64_t stride, const Predicate& mask)
{
    Step step(call);
    step.Uses(src);
    step.Uses(&mask);
    CheckAddress(address, BLOCK_BYTES);
    CheckRange("the block stride", stride, 0, UINT16_MAX);
    for (int byte = 0; byte < REGISTER_BYTES; byte += BLOCK_BYTES) {
        WriteEnabled(step, Offset(address, byte * stride), src.parts, src.parts->data + byte, src.parts->taint + byte,
            src.itemBytes, BLOCK_BYTES / src.itemBytes, mask, src.itemBytes, byte);
    }
    step.Finish(StridedCost(Unit::Store, stride));
}

void LoadMask(const Call& call, Predicate& dst, const void* address, int bytes)
{
    Step step(call);
    CheckAddress(address, Smaller<int64_t>(bytes, BLOCK_BYTES));
    uint64_t read[2][8] = {};
    step.Read(address, bytes, &dst, reinterpret_cast<uint8_t*>(read[0]), reinterpret_cast<uint8_t*>(read[1]));
    dst = {{}, {}, step.Finish(LOAD)};
    for (int bit = 0; bit < REGISTER_BYTES; ++bit) {
        PutBit(dst.bits, bit, BitAt(read[0], bit * bytes / BLOCK_BYTES));
        PutBit(dst.taint, bit, BitAt(read[1], bit * bytes / BLOCK_BYTES));
    }
}

void StoreMask(const Call& call, void* address, const Predicate& src, int bytes, Remainder* stream)
{
    Step step(call);
    step.Uses(&src);
    CheckAddress(address, bytes);
    Predicate packed = {};
    for (int bit = 0; bit < 8 * bytes; ++bit) {
        PutBit(packed.bits, bit, BitAt(src.bits, bit * BLOCK_BYTES / bytes));
        PutBit(packed.taint, bit, BitAt(src.taint, bit * BLOCK_BYTES / bytes));
    }
    const auto data = reinterpret_cast<const uint8_t*>(packed.bits);
    const auto taint = reinterpret_cast<const uint8_t*>(packed.taint);
    if (stream != nullptr) {
        Append(step, address, &src, data, taint, bytes, *stream);
    } else {
        step.Write(address, bytes, &src, data, taint);
    }
    step.Finish(STORE);
}

void BeginStream(const Call& call, Remainder& stream, const void* address)
{
    Step(call).Finish(LOAD);
    stream.next = Offset(address, 0);
}

void LoadStream(const Call& call, Vector dst, Remainder& stream, const void* address, int64_t advanceBytes)
{
    Step step(call);
    const int64_t head = IntoBlock(address);
    if (head != 0 && Offset(stream.next, -IntoBlock(stream.next)) != Offset(address, -head)) {
        Breach("register-misuse", "", "takes its first %lld bytes from an UnalignReg that holds another block; call "
            "LoadUnAlignPre for this address", Printed(BLOCK_BYTES - head));
    }
    ReadLanes(step, dst, address);
    stream.next = Offset(address, Smaller<int64_t>(advanceBytes, REGISTER_BYTES * dst.partCount));
    step.Finish(LOAD, dst);
}

void StoreStream(const Call& call, void* address, Vector src, Remainder& stream, int64_t bytes)
{
    Step step(call);
    step.Uses(src);
    CheckRange("the count", bytes / src.itemBytes, 0, LaneCount(src));
    const Input lanes(src);
    Append(step, address, src.parts, lanes.data, lanes.taint, bytes, stream);
    stream.by = src.parts;
    stream.origin = step.Finish(src.partCount == 2 ? DOUBLE_STORE : STORE);
}

void EndStream(const Call& call, void* address, Remainder& stream)
{
    Step step(call);
    step.Uses(stream.origin);
    if (stream.held > 0 && stream.next != address) {
        Breach("register-misuse", "", "is given an address %lld bytes from where its stream of stores ended",
            Printed(Offset(address, 0) - stream.next));
    }
    if (stream.held > 0) {
        step.Write(Offset(stream.next, -stream.held), stream.held, stream.by, stream.data, stream.taint);
    }
    stream.held = 0;
    step.Finish(STORE);
}

int64_t& SqueezedBytes()
{
    return core->vector.squeezedBytes;
}

void StoreSqueezed(const Call& call, void* base, Vector src, Remainder& stream, bool advances)
{
    const int64_t bytes = core->inVectorFunction != nullptr ? PendingSqueeze() : -1;
    if (bytes < 0) {
        Refuse(call, "register-misuse", "without a count needs a Squeeze with STORE_REG before each call");
    }
    PendingSqueeze() = -1;
    StoreStream(call, Offset(base, SqueezedBytes()), src, stream, bytes);
    SqueezedBytes() += advances ? bytes : 0;
}

void Gather(const Call& call, Vector dst, const void* base, int itemBytes, Vector index, const Predicate& mask)
{
    Step step(call);
    step.Uses(index);
    step.Uses(&mask);
    CheckAddress(base, itemBytes);
    const Input indices(index);
    Row row = {};
    for (int lane = 0, lanes = launch.holdsData ? LaneCount(dst) : 0; lane < lanes; ++lane) {
        const int byte = lane * dst.itemBytes;
        if (indices.IsTainted(lane)) {
            memset(row.taint + byte, TAINTED, dst.itemBytes);
        } else if (BitAt(mask.bits, lane * MaskStep(dst))) {
            const int64_t offset = static_cast<uint32_t>(indices.Bits(lane) * itemBytes);
            CheckRange("the byte offset of an index", offset, 0, MAX_UB_BYTES - 1);
            step.Read(Offset(base, offset), itemBytes, dst.parts, row.data + byte, row.taint + byte);
        }
    }
    Commit(dst, row, &mask);
    step.Finish(IndexedCost(Unit::Load, dst), dst);
}

void GatherBlocks(const Call& call, Vector dst, const void* base, Vector offsets, const Predicate& mask)
{
    Step step(call);
    step.Uses(offsets);
    step.Uses(&mask);
    const Input places(offsets);
    Row row = {};
    for (int block = 0, byte = 0; launch.holdsData && block < BLOCKS; ++block, byte += BLOCK_BYTES) {
        if (places.IsTainted(block)) {
            memset(row.taint + byte, TAINTED, BLOCK_BYTES);
        } else if (EnablesBlock(mask, block, dst.itemBytes)) {
            const uint8_t* address = Offset(base, places.Bits(block));
            CheckAddress(address, BLOCK_BYTES);
            step.Read(address, BLOCK_BYTES, dst.parts, row.data + byte, row.taint + byte);
        }
    }
    Commit(dst, row, &mask);
    step.Finish(DOUBLE_LOAD, dst);
}

void Scatter(const Call& call, void* base, Vector src, Vector index, const Predicate& mask)
{
    Step step(call);
    step.Uses(src);
    step.Uses(index);
    step.Uses(&mask);
    CheckAddress(base, src.itemBytes);
    const Input values(src);
    const Input indices(index);
    const int item = src.itemBytes;
    const int apart = item == 1 ? 2 : 1;  // bytes come from the even lanes
    for (int lane = 0, lanes = launch.holdsData ? LaneCount(src) : 0; lane < lanes; lane += apart) {
        if (!BitAt(mask.bits, lane * MaskStep(src))) {
            continue;
        }
        if (indices.IsTainted(lane / apart)) {
            Fail("uninitialised", "", "takes the index of lane %d from uninitialised or padding data", lane);
        }
        // With repeated indices any lane may win.
        bool isContested = false;
        for (int other = 0; other < lane; other += apart) {
            isContested |= indices.Bits(other / apart) == indices.Bits(lane / apart) &&
                           BitAt(mask.bits, other * MaskStep(src)) && values.Bits(other) != values.Bits(lane);
        }
        if (isContested) {
            Suspect("has two lanes with one index, so either may win");
        }
        constexpr uint64_t UNKNOWN = ~uint64_t{0};
        const int64_t offset = static_cast<uint32_t>(indices.Bits(lane / apart) * item);
        CheckRange("the byte offset of an index", offset, 0, MAX_UB_BYTES - 1);
        step.Write(Offset(base, offset), item, src.parts, values.data + lane * item,
            isContested ? reinterpret_cast<const uint8_t*>(&UNKNOWN) : values.taint + lane * item);
    }
    step.Finish(IndexedCost(Unit::Store, src));
}

}  // namespace npusim::reg
