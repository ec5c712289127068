#include "lanes.h"

#include "chip.h"

namespace npusim {
namespace {

// Strides of 0 let an operand have more elements than on-chip memory has bytes.
constexpr int64_t MAX_ELEMENTS = 4 * MAX_UB_BYTES;
constexpr int64_t ROOM_BYTES = MAX_ELEMENTS * sizeof(int64_t);

List<Range> runsOfSlot[Stream::SLOTS];
uint8_t taintedElements[MAX_ELEMENTS];

uint8_t* Room(int slot, bool forTaint)
{
    static uint8_t* const rooms = MapPages(2 * Stream::SLOTS * ROOM_BYTES);
    return rooms + (2 * slot + forTaint) * ROOM_BYTES;
}

void Extend(List<Range>& ranges, int64_t begin, int64_t end)
{
    if (ranges.size > 0 && ranges.Last().end == begin) {
        ranges.Last().end = end;
    } else if (begin < end) {
        ranges.Append({begin, end});
    }
}

void SetLeadingMask(uint64_t* mask, int64_t length)
{
    for (int word = 0; word < 2; ++word, length -= 64) {
        mask[word] = length >= 64 ? ~uint64_t{0} : length > 0 ? (uint64_t{1} << length) - 1 : 0;
    }
}

void CountLanes(Lanes& lanes, int64_t count)
{
    CheckRange("the count", count, 0, MAX_ELEMENTS);
    lanes.counted = true;
    lanes.total = count;
    lanes.repeats = CeilDiv(count, lanes.perRepeat);
    lanes.mask[lanes.maskRanges++] = {0, lanes.perRepeat};
}

void MaskLanes(Lanes& lanes, const uint64_t* mask)
{
    for (int64_t lane = 0; lane < Smaller<int64_t>(lanes.perRepeat, 128); ++lane) {
        if ((mask[lane / 64] >> lane % 64 & 1) == 0) {
            continue;
        }
        if (lanes.maskRanges == 0 || lanes.mask[lanes.maskRanges - 1].end != lane) {
            lanes.mask[lanes.maskRanges++].begin = lane;
        }
        lanes.mask[lanes.maskRanges - 1].end = lane + 1;
        lanes.total += lanes.repeats;
    }
}

bool Intersect(Range a, Range b)
{
    return a.begin < b.end && b.begin < a.end;
}

}  // namespace

void SetMaskRegister(uint64_t high, uint64_t low)
{
    core->vector.mask[0] = low;
    core->vector.mask[1] = high;
}

void SetMaskLength(const Call& call, int64_t length)
{
    if (core->vector.maskCounts) {
        SetMaskRegister(0, length);
    } else {
        CheckField(call, "the mask", length, 0, 128);
        SetLeadingMask(core->vector.mask, length);
    }
}

void SetMaskCounts(const Call& call, bool counts)
{
    core->vector.maskCounts = counts;
    core->vector.maskCountsAt = call.site;
}

Lanes ResolveLanes(const Extent& extent, int64_t widestItem)
{
    VectorState& state = core->vector;
    Lanes lanes;
    lanes.perRepeat = REPEAT_BYTES / widestItem;
    lanes.repeats = extent.repeats;
    lanes.total = 0;
    lanes.counted = false;
    lanes.maskRanges = 0;
    if (extent.form == Extent::Form::Count) {
        CountLanes(lanes, extent.count);
        if (!launch.is950) {
            state.maskCounts = false;
            SetLeadingMask(state.mask, 128);
        }
    } else if (state.maskCounts) {
        if (extent.form != Extent::Form::Register) {
            SetMaskRegister(0, extent.form == Extent::Form::Bits ? extent.bits[0] : extent.count);
        }
        CountLanes(lanes, state.mask[0]);
    } else {
        CheckRange("the repeat count", extent.repeats, 0, MAX_REPEATS);
        if (extent.form == Extent::Form::Leading) {
            CheckRange("the mask", extent.count, 0, lanes.perRepeat);
            SetLeadingMask(state.mask, extent.count);
            lanes.mask[lanes.maskRanges++] = {0, extent.count};
            lanes.total = extent.count * extent.repeats;
        } else {
            if (extent.form == Extent::Form::Bits) {
                SetMaskRegister(extent.bits[1], extent.bits[0]);
            }
            MaskLanes(lanes, state.mask);
        }
    }
    if (lanes.total == 0 && launch.is950) {
        Breach("zero-count", "", "is given no elements, which the 950 need not treat as doing nothing; skip the call");
    }
    return lanes;
}

const List<Range>& ActivePositions(const Lanes& lanes)
{
    static List<Range> positions;
    positions.size = 0;
    Extend(positions, 0, lanes.counted ? lanes.total : 0);
    for (int64_t repeat = 0; !lanes.counted && repeat < lanes.repeats; ++repeat) {
        for (int index = 0; index < lanes.maskRanges; ++index) {
            const int64_t first = repeat * lanes.perRepeat;
            Extend(positions, first + lanes.mask[index].begin, first + lanes.mask[index].end);
        }
    }
    return positions;
}

Stream::Stream(const Operand& operand, const Lanes& lanes, int slot, const char* role)
    : operand_(operand), lanes_(lanes), slot_(slot), role_(role), runs_(runsOfSlot[slot])
{
    runs_.size = 0;
    if (operand.kind != Operand::Kind::Tensor) {
        return;
    }
    CheckAligned(operand.tensor, BLOCK_BYTES, role);
    if (operand.repeatStride == DENSE && lanes.counted) {
        Extend(runs_, operand.tensor.address, operand.tensor.address + lanes.total * operand.tensor.itemBytes);
    } else {
        for (int64_t repeat = 0; repeat < lanes.repeats; ++repeat) {
            AddRepeat(runs_, repeat);
        }
    }
    span_ = {INT64_MAX, 0};
    for (const Range& run : runs_) {
        span_ = {Smaller(span_.begin, run.begin), Larger(span_.end, run.end)};
    }
}

void Stream::AddRepeat(List<Range>& runs, int64_t repeat) const
{
    const int64_t item = operand_.tensor.itemBytes;
    const int64_t step = operand_.repeatStride == DENSE ? lanes_.perRepeat * item : operand_.repeatStride * BLOCK_BYTES;
    const int64_t base = operand_.tensor.address + repeat * step;
    const int64_t lastLane = lanes_.counted ? lanes_.total - repeat * lanes_.perRepeat : lanes_.perRepeat;
    for (int index = 0; index < lanes_.maskRanges; ++index) {
        const int64_t end = Smaller(lanes_.mask[index].end, lastLane) * item;
        for (int64_t byte = lanes_.mask[index].begin * item; byte < end;) {
            const int64_t block = byte / BLOCK_BYTES;
            const int64_t stop = operand_.blockStride == 1 ? end : Smaller(end, (block + 1) * BLOCK_BYTES);
            const int64_t shift = base + block * (operand_.blockStride - 1) * BLOCK_BYTES;
            Extend(runs, shift + byte, shift + stop);
            byte = stop;
        }
    }
}

void Stream::Touch(Access access) const
{
    if (runs_.size == 0) {
        return;
    }
    CheckInside(operand_.tensor, span_.begin, span_.end, access);
    // Runs that meet or repeat are recorded as one.
    Range pending = runs_[0];
    for (const Range& run : runs_) {
        if (run.begin < pending.begin || run.begin > pending.end) {
            TouchLocal(operand_.tensor, pending.begin, pending.end, access);
            pending = run;
        }
        pending.end = Larger(pending.end, run.end);
    }
    TouchLocal(operand_.tensor, pending.begin, pending.end, access);
}

void Stream::Transfer(bool toMemory) const
{
    const Packed packed = Target();
    const bool clean = !toMemory && !AnyTaint(core->taint + span_.begin, span_.end - span_.begin);
    int64_t offset = 0;
    for (const Range& run : runs_) {
        const int64_t bytes = run.end - run.begin;
        if (toMemory) {
            memcpy(core->data + run.begin, packed.data + offset, bytes);
            memcpy(core->taint + run.begin, packed.taint + offset, bytes);
        } else {
            memcpy(packed.data + offset, core->data + run.begin, bytes);
            if (!clean) {
                memcpy(packed.taint + offset, core->taint + run.begin, bytes);
            }
        }
        offset += bytes;
    }
    if (clean) {
        memset(packed.taint, 0, offset);
    }
}

Packed Stream::Target() const
{
    if (runs_.size == 1) {
        return {core->data + span_.begin, core->taint + span_.begin, operand_.tensor.type};
    }
    return {Room(slot_, false), Room(slot_, true), operand_.tensor.type};
}

Packed Stream::Load() const
{
    if (operand_.kind == Operand::Kind::Absent) {
        return {nullptr, nullptr, DType::U8};
    }
    const Packed packed = Target();
    if (operand_.kind == Operand::Kind::Scalar) {
        const int64_t bytes = lanes_.total * operand_.tensor.itemBytes;
        memcpy(packed.data, &operand_.scalar, operand_.tensor.itemBytes);
        for (int64_t filled = operand_.tensor.itemBytes; filled < bytes; filled *= 2) {
            memcpy(packed.data + filled, packed.data, Smaller(filled, bytes - filled));
        }
        memset(packed.taint, 0, bytes);
    } else if (runs_.size > 1) {
        Transfer(false);
    }
    return packed;
}

void Stream::Store() const
{
    if (runs_.size > 1) {
        Transfer(true);
    }
}

void Stream::BlameOverlap(const char* role, const char* problem) const
{
    const Text name = DescribeBuffer(operand_.tensor.buffer);
    Breach("aliasing", name.chars, "has %s overlapping %s in %s, %s", role_, role, name.chars, problem);
}

void Stream::CheckApart(const Local& other, Range range, const char* role) const
{
    if (!Intersect(span_, {other.address + range.begin, other.address + range.end})) {
        return;
    }
    for (const Range& run : runs_) {
        if (Intersect(run, {other.address + range.begin, other.address + range.end})) {
            BlameOverlap(role, "and this call needs them apart");
        }
    }
}

bool Stream::CheckOverlap(const Stream& source, bool mayAccumulate) const
{
    if (source.runs_.size == 0 || !Intersect(span_, source.span_)) {
        return false;
    }
    const Local& to = operand_.tensor;
    const Local& from = source.operand_.tensor;
    if (to.itemBytes > from.itemBytes && runs_.size == 1) {
        // With the source at the far end, the writes never catch up with the reads.
        if (!lanes_.counted || span_.end > source.span_.end) {
            BlameOverlap(source.role_, "which a call that widens allows only with the source at the far end");
        }
        return false;
    }
    if (operand_.repeatStride == DENSE && lanes_.counted) {
        if (to.address != from.address) {
            BlameOverlap(source.role_, "but only in part; they must be the same or apart");
        }
        return false;
    }
    const bool sameShape = to.address == from.address && to.itemBytes == from.itemBytes &&
                           operand_.blockStride == 1 && source.operand_.blockStride == 1 &&
                           operand_.repeatStride == source.operand_.repeatStride;
    const int64_t repeatEnd = lanes_.mask[lanes_.maskRanges - 1].end * to.itemBytes;
    if (sameShape && operand_.repeatStride * BLOCK_BYTES >= repeatEnd) {
        return false;
    }
    return CheckOverlapByRepeat(source, mayAccumulate);
}

bool Stream::CheckOverlapByRepeat(const Stream& source, bool mayAccumulate) const
{
    const bool sameSteps = operand_.tensor.itemBytes <= source.operand_.tensor.itemBytes &&
                           operand_.blockStride == source.operand_.blockStride;
    // For each block, the last repeat to write it. Numbers rise from call to call, so the table is never cleared.
    static uint64_t writtenIn[MAX_UB_BYTES / BLOCK_BYTES];
    static uint64_t serial;
    static List<Range> reads;
    static List<Range> writes;
    const uint64_t firstSerial = serial + 1;
    bool accumulates = false;
    for (int64_t repeat = 0; repeat < lanes_.repeats; ++repeat) {
        reads.size = writes.size = 0;
        source.AddRepeat(reads, repeat);
        AddRepeat(writes, repeat);
        const bool same = sameSteps && reads.size == writes.size && reads[0].begin == writes[0].begin;
        ++serial;
        for (const Range& read : reads) {
            for (int64_t block = read.begin / BLOCK_BYTES; block * BLOCK_BYTES < read.end; ++block) {
                accumulates |= writtenIn[block] >= firstSerial;
            }
        }
        for (const Range& write : writes) {
            for (int64_t block = write.begin / BLOCK_BYTES; block * BLOCK_BYTES < write.end; ++block) {
                writtenIn[block] = serial;
            }
            for (uint32_t index = 0; !same && index < reads.size; ++index) {
                if (Intersect(write, reads[index])) {
                    BlameOverlap(source.role_, "but only in part within one repeat; they must be the same or apart");
                }
            }
        }
    }
    if (accumulates && !mayAccumulate) {
        BlameOverlap(source.role_, "so that one repeat reads what an earlier one wrote");
    }
    return accumulates;
}

Streams::Streams(const Lanes& lanes, const Operand& dst, const Operand& a, const Operand& b)
    : out(dst, lanes, 0, "its destination"), first(a, lanes, 1, "its source"), second(b, lanes, 2, "its second source")
{
    first.Touch(Access::Read);
    second.Touch(Access::Read);
    out.Touch(Access::Write);
    out.CheckOverlap(first, false);
}

void ElementTaint::Add(const Packed& source)
{
    const int64_t item = SizeOf(source.type);
    if (source.data == nullptr || !AnyTaint(source.taint, count_ * item)) {
        return;
    }
    if (!any_) {
        memset(taintedElements, 0, count_);
        any_ = true;
    }
    const int shift = __builtin_ctzll(item);
    const int64_t bytes = count_ * item;
    for (int64_t word = 0; word < bytes; word += sizeof(uint64_t)) {
        uint64_t bits;
        memcpy(&bits, source.taint + word, sizeof(bits));
        for (int64_t byte = word; bits != 0 && byte < bytes; ++byte, bits >>= 8) {
            taintedElements[byte >> shift] |= static_cast<uint8_t>(bits);
        }
    }
}

void ElementTaint::MarkClean(uint8_t* flags) const
{
    memset(flags, 1, count_);
    for (int64_t index = 0; any_ && index < count_; ++index) {
        flags[index] = taintedElements[index] == 0;
    }
}

void ElementTaint::StoreIn(const Packed& target) const
{
    const int64_t item = SizeOf(target.type);
    memset(target.taint, 0, count_ * item);
    for (int64_t index = 0; any_ && index < count_; ++index) {
        const int64_t first = index;
        while (index < count_ && taintedElements[index] != 0) {
            ++index;
        }
        if (index > first) {
            memset(target.taint + first * item, TAINTED, (index - first) * item);
        }
    }
}

void UseScratch(const Local* scratch, int64_t leastBytes, int64_t usedBytes, const Stream* const* operands, int count)
{
    const int64_t bytes = scratch != nullptr ? int64_t{scratch->end} - scratch->address
                                             : int64_t{ThisChip().ubBytes} - core->heldBytes;
    if (bytes < leastBytes && scratch == nullptr) {
        Fail("ub-capacity", "", "borrows at least %lld bytes that no buffer holds, and %lld are left; pass it a "
            "scratch tensor", Printed(leastBytes), Printed(bytes));
    }
    if (scratch == nullptr || (leastBytes == 0 && (bytes <= 0 || usedBytes == 0))) {
        return;
    }
    CheckAligned(*scratch, BLOCK_BYTES, "its scratch");
    const int64_t used = Larger(leastBytes, Smaller(bytes, usedBytes));
    for (int index = 0; index < count; ++index) {
        operands[index]->CheckApart(*scratch, {0, used}, "its scratch");
    }
    TouchLocal(*scratch, scratch->address, scratch->address + used, Access::Write);
    SetTaint(scratch->address, used, TAINTED);
}

}  // namespace npusim
