// Compare and Select, which pass one bit per element from one to the other.
#include "chip.h"
#include "lanes.h"
#include "timing.h"

namespace npusim {
namespace {

constexpr int64_t SELECT_SCRATCH_BYTES = 128;
constexpr uint64_t LOW_BITS = 0x0101010101010101;

// Packs a byte per active lane, 0 or 1, into bits that start as 0.
void PackBits(uint8_t* bits, const uint8_t* flags, const List<Range>& positions)
{
    for (const Range& range : positions) {
        for (int64_t position = range.begin; position < range.end;) {
            if (position % 8 == 0 && position + 8 <= range.end) {
                uint64_t eight;
                memcpy(&eight, flags, sizeof(eight));
                bits[position / 8] = eight * 0x0102040810204080 >> 56;
                flags += 8;
                position += 8;
            } else {
                bits[position / 8] |= *flags++ << position % 8;
                ++position;
            }
        }
    }
}

// The reverse. Positions are first masked with `wrap`.
void UnpackBits(uint8_t* flags, const uint8_t* bits, const List<Range>& positions, int64_t wrap)
{
    for (const Range& range : positions) {
        for (int64_t position = range.begin; position < range.end;) {
            const uint8_t byte = bits[(position & wrap) / 8];
            if (position % 8 == 0 && position + 8 <= range.end) {
                const uint64_t eight = ((byte * LOW_BITS & 0x8040201008040201) + 0x7f * LOW_BITS) >> 7 & LOW_BITS;
                memcpy(flags, &eight, sizeof(eight));
                flags += 8;
                position += 8;
            } else {
                *flags++ = byte >> position % 8 & 1;
                ++position;
            }
        }
    }
}

template <typename Word>
void Choose(const uint8_t* picks, uint8_t* out, const uint8_t* a, const uint8_t* b, int64_t count)
{
    for (int64_t index = 0; index < count; ++index) {
        const Word mask = -static_cast<Word>(picks[index]);
        const Word first = reinterpret_cast<const Word*>(a)[index];
        const Word second = reinterpret_cast<const Word*>(b)[index];
        reinterpret_cast<Word*>(out)[index] = (first & mask) | (second & ~mask);
    }
}

uint8_t* ByteRoom(int64_t count)
{
    static uint8_t* room;
    static int64_t capacity;
    if (count > capacity) {
        room = static_cast<uint8_t*>(Reallocate(room, capacity = count));
    }
    return room;
}

void CheckSelectScratch()
{
    for (uint32_t index = 1; core->heldBytes > SELECT_SCRATCH_ADDRESS && index < core->buffers.size; ++index) {
        const BufferInfo& info = core->buffers[index].info;
        const int64_t end = info.offset + info.bytes;
        if (info.offset < SELECT_SCRATCH_ADDRESS + SELECT_SCRATCH_BYTES && end > SELECT_SCRATCH_ADDRESS) {
            const Text name = DescribeBuffer(index);
            Fail("ub-capacity", name.chars, "uses on-chip memory at byte %u as scratch on the 910B, and %s lies there; "
                "keep all buffers below that byte", SELECT_SCRATCH_ADDRESS, name.chars);
        }
    }
}

void StoreComparison(Comparison mode, const Lanes& lanes, const Local& bits, const Packed& a, const Packed& b)
{
    const int64_t bytes = lanes.repeats * lanes.perRepeat / 8;
    const List<Range>& positions = ActivePositions(lanes);
    ElementTaint taint(lanes.total);
    taint.Add(a);
    taint.Add(b);
    uint8_t* const flags = ByteRoom(lanes.total);
    CompareValues(mode, flags, a, b, lanes.total);
    PackBits(static_cast<uint8_t*>(memset(core->data + bits.address, 0, bytes)), flags, positions);

    // The clean lanes are packed and then inverted, so that inactive lanes end up tainted.
    uint8_t* const bitTaint = static_cast<uint8_t*>(memset(core->taint + bits.address, 0, bytes));
    taint.MarkClean(flags);
    PackBits(bitTaint, flags, positions);
    for (int64_t index = 0; index < bytes; ++index) {
        bitTaint[index] ^= TAINTED;
    }
}

void StoreSelection(const Packed& out, const Lanes& lanes, const Local& bits, int64_t bitBytes, int64_t wrap,
    const Packed& a, const Packed& b)
{
    const int64_t item = SizeOf(out.type);
    const int64_t count = lanes.total;
    const List<Range>& positions = ActivePositions(lanes);
    uint8_t* const picks = ByteRoom(2 * count);
    uint8_t* const doubts = picks + count;
    const bool doubtful = AnyTaint(core->taint + bits.address, bitBytes);
    UnpackBits(picks, core->data + bits.address, positions, wrap);
    if (doubtful) {
        UnpackBits(doubts, core->taint + bits.address, positions, wrap);
    }
    const auto choose = item == 1 ? Choose<uint8_t> : item == 2 ? Choose<uint16_t>
                      : item == 4 ? Choose<uint32_t> : Choose<uint64_t>;
    choose(picks, out.data, a.data, b.data, count);
    if (AnyTaint(a.taint, count * item) || AnyTaint(b.taint, count * item)) {
        choose(picks, out.taint, a.taint, b.taint, count);
    } else {
        memset(out.taint, 0, count * item);
    }
    for (int64_t index = 0; doubtful && index < count; ++index) {
        if (doubts[index] != 0) {
            memset(out.taint + index * item, TAINTED, item);
        }
    }
}

}  // namespace

void Compare(const Call& call, Comparison mode, const Extent& extent, const Local& bits, const Operand& a,
    const Operand& b)
{
    Issue(call, Pipe::V);
    const DType type = a.tensor.type;
    if (type == DType::I32 && mode != Comparison::EQ && !launch.is950) {
        Fail("unsupported-dtype", "", "takes int32 only with CMPMODE::EQ on the 910B");
    }
    RequireType(type, {types::FLOATS | types::I32, types::BF16 | types::INTEGERS});
    const Lanes lanes = ResolveLanes(extent, a.tensor.itemBytes);
    if (extent.form == Extent::Form::Count && lanes.total % lanes.perRepeat != 0) {
        Fail("misaligned", "", "is given %lld elements, and skips those past the last multiple of %lld (256 bytes); "
            "round the count up", Printed(lanes.total), Printed(lanes.perRepeat));
    }
    if (lanes.total == 0) {
        return;
    }
    const Stream first(a, lanes, 1, "its source");
    const Stream second(b, lanes, 2, "its second source");
    first.Touch(Access::Read);
    second.Touch(Access::Read);
    const int64_t bytes = lanes.repeats * lanes.perRepeat / 8;
    CheckAligned(bits, BLOCK_BYTES, "its destination");
    TouchLocal(bits, bits.address, bits.address + bytes, Access::Write);
    if (bits.address != a.tensor.address && bits.address != b.tensor.address) {
        first.CheckApart(bits, {0, bytes}, "its destination");
        second.CheckApart(bits, {0, bytes}, "its destination");
    }
    if (launch.holdsData) {
        StoreComparison(mode, lanes, bits, first.Load(), second.Load());
    }
    RetireLanes(lanes, {}, a, b);
}

void Select(const Call& call, const Extent& extent, const Operand& dst, const Local& bits, const Operand& a,
    const Operand& b, bool firstRepeatOnly)
{
    Issue(call, Pipe::V);
    RequireType(dst.tensor.type, {types::FLOATS, types::BF16 | types::INTEGERS});
    if (!launch.is950 && !firstRepeatOnly) {
        CheckSelectScratch();
    }
    const int64_t item = dst.tensor.itemBytes;
    const Lanes lanes = ResolveLanes(extent, item);
    if (lanes.total == 0) {
        return;
    }
    const auto [out, first, second] = Streams(lanes, dst, a, b);
    const int64_t lastPosition = ActivePositions(lanes).Last().end;
    const int64_t bitBytes = CeilDiv(firstRepeatOnly ? Smaller(lastPosition, lanes.perRepeat) : lastPosition, 8);
    CheckAligned(bits, BLOCK_BYTES, "its mask");
    TouchLocal(bits, bits.address, bits.address + bitBytes, Access::Read);
    out.CheckOverlap(second, false);
    if (lanes.repeats > 1 && !firstRepeatOnly) {
        out.CheckApart(bits, {0, bitBytes}, "its mask");
    }
    if (launch.holdsData) {
        const int64_t wrap = firstRepeatOnly ? lanes.perRepeat - 1 : -1;
        StoreSelection(out.Target(), lanes, bits, bitBytes, wrap, first.Load(), second.Load());
        out.Store();
    }
    RetireLanes(lanes, dst, a, b);
}

}  // namespace npusim
