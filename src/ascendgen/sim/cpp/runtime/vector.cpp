// Instructions that give one result per element.
#include "chip.h"
#include "lanes.h"

namespace npusim {
namespace {

constexpr int64_t SELECT_SCRATCH_BYTES = 128;

bool IsBitwise(Op op)
{
    return op == Op::And || op == Op::Or || op == Op::Not || op == Op::Xor;
}

int64_t WidestItem(const Operand& a, const Operand& b)
{
    return Larger(a.tensor.itemBytes, b.tensor.itemBytes);
}

void RetireLanes(const Lanes& lanes, const Operand& dst, double cyclesPerRepeat = 1)
{
    RetireVector(lanes.repeats, lanes.repeats * cyclesPerRepeat, lanes.total * dst.tensor.itemBytes);
}

// Bit by bit, since these combine masks whose last bits are padding. A known 0 decides an And, a known 1 an Or.
void ApplyBitwise(Op op, const Packed& dst, const Packed& a, const Packed& b, int64_t bytes)
{
    for (int64_t index = 0; index < bytes; ++index) {
        const uint8_t x = a.data[index];
        const uint8_t y = op == Op::Not ? 0xff : b.data[index];
        const uint8_t xTaint = a.taint[index];
        const uint8_t yTaint = op == Op::Not ? 0 : b.taint[index];
        const int decided = op == Op::And ? (~x & ~xTaint) | (~y & ~yTaint)
                          : op == Op::Or  ? (x & ~xTaint) | (y & ~yTaint)
                                          : 0;
        dst.data[index] = op == Op::And ? x & y : op == Op::Or ? x | y : x ^ y;
        dst.taint[index] = (xTaint | yTaint) & ~decided;
    }
}

void Apply(Op op, bool precise, const Stream& dst, const Stream& a, const Stream& b, int64_t count)
{
    const bool readsDst = op == Op::MulAddDst || op == Op::FusedMulAdd;
    const Packed first = a.Load();
    const Packed second = b.Load();
    const Packed out = readsDst ? dst.Load() : dst.Target();
    const int64_t bytes = count * SizeOf(out.type);
    if (op == Op::Duplicate || op == Op::Copy) {
        memmove(out.data, first.data, bytes);
        memmove(out.taint, first.taint, bytes);
    } else if (IsBitwise(op)) {
        ApplyBitwise(op, out, first, second, bytes);
    } else if ((op == Op::ShiftLeft || op == Op::ShiftRight) && !AnyTaint(second.taint, bytes)) {
        Evaluate(op, false, {out.taint, out.type}, {first.taint, out.type}, second, count);
        Evaluate(op, false, out, first, second, count);
    } else {
        ElementTaint taint(count);
        taint.Add(first);
        taint.Add(second);
        taint.Add(readsDst ? out : Packed{});
        Evaluate(op, precise, out, first, second, count);
        taint.StoreIn(out);
    }
    dst.Store();
}

Operand AtRepeat(Operand operand, int64_t repeat)
{
    operand.tensor.address += repeat * operand.repeatStride * BLOCK_BYTES;
    return operand;
}

void ApplyRepeatByRepeat(Op op, const Lanes& lanes, const Operand& dst, const Operand& a, const Operand& b)
{
    Lanes one = lanes;
    one.repeats = 1;
    for (int64_t repeat = 0; repeat < lanes.repeats; ++repeat) {
        one.total = lanes.counted ? Smaller(lanes.perRepeat, lanes.total - repeat * lanes.perRepeat)
                                  : lanes.total / lanes.repeats;
        const Operand operands[] = {AtRepeat(dst, repeat), AtRepeat(a, repeat), AtRepeat(b, repeat)};
        Apply(op, false, {operands[0], one, 0, ""}, {operands[1], one, 1, ""}, {operands[2], one, 2, ""}, one.total);
    }
}

// The one case in which a repeat may read what an earlier one wrote.
bool MayAccumulate(Op op, const Operand& dst, const Operand& b)
{
    const bool listed = op == Op::Add || op == Op::Sub || op == Op::Mul || op == Op::Max || op == Op::Min ||
                        op == Op::AddRelu || op == Op::SubRelu;
    return listed && (Only(dst.tensor.type) & (types::FLOATS | types::I32)) != 0 &&
           (dst.repeatStride == 0 || b.repeatStride == 0);
}

// On the 910B, And and Or take 32-bit operands but count 16-bit lanes.
Operand AsHalfWords(Operand operand)
{
    operand.tensor.type = DType::U16;
    operand.tensor.itemBytes = sizeof(uint16_t);
    return operand;
}

void CheckShift(const Operand& bits)
{
    if (bits.kind == Operand::Kind::Scalar) {
        CheckRange("the shift", bits.scalar, 0, 8 * bits.tensor.itemBytes);
    }
}

int64_t BitAt(const uint8_t* bytes, int64_t position)
{
    return bytes[position >> 3] >> (position & 7) & 1;
}

template <typename Word>
void Choose(const uint8_t* picks, uint8_t* out, const uint8_t* a, const uint8_t* b, int64_t count)
{
    for (int64_t index = 0; index < count; ++index) {
        const Word mask = -static_cast<Word>(picks[index] & 1);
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

}  // namespace

void SetDequantScale(float scale)
{
    core->vector.hasDequantScale = true;
    core->vector.dequantScale = scale;
}

void Elementwise(const Call& call, Op op, const Extent& extent, const Operand& dst, const Operand& a, const Operand& b,
    bool precise)
{
    if (!launch.is950 && (op == Op::And || op == Op::Or) && (Only(dst.tensor.type) & types::INT32S) != 0) {
        return Elementwise(call, op, extent, AsHalfWords(dst), AsHalfWords(a), AsHalfWords(b));
    }
    Issue(call, Pipe::V);
    const OpTraits traits = TraitsOf(op);
    RequireType(dst.tensor.type, traits.support);
    if (op == Op::ShiftLeft || op == Op::ShiftRight) {
        CheckShift(b);
    }
    const Lanes lanes = ResolveLanes(extent, WidestItem(dst, a));
    if (lanes.total == 0) {
        return;
    }
    const Stream out(dst, lanes, 0, "its destination");
    const Stream first(a, lanes, 1, "its source");
    const Stream second(b, lanes, 2, "its second source");
    first.Touch(Access::Read);
    second.Touch(Access::Read);
    out.Touch(Access::Write);
    out.CheckOverlap(first, false);
    const bool accumulates = out.CheckOverlap(second, MayAccumulate(op, dst, b));
    if (launch.holdsData && (accumulates || (op == Op::MulAddDst && dst.repeatStride == 0))) {
        ApplyRepeatByRepeat(op, lanes, dst, a, b);
    } else if (launch.holdsData) {
        Apply(op, precise, out, first, second, lanes.total);
    }
    RetireLanes(lanes, dst, traits.slow ? lanes.perRepeat / ThisChip().slowElementsPerCycle : 1);
}

void Routine(const Call& call, Op op, int64_t count, const Operand& dst, const Operand& a, const Operand& b,
    const Local* scratch, bool precise)
{
    Issue(call, Pipe::V);
    const OpTraits traits = TraitsOf(op);
    RequireType(dst.tensor.type, traits.support);
    const int64_t item = dst.tensor.itemBytes;
    const Lanes lanes = ResolveLanes({Extent::Form::Count, count}, item);
    if (count == 0) {
        return;
    }
    const Stream out(dst, lanes, 0, "its destination");
    const Stream first(a, lanes, 1, "its source");
    const Stream second(b, lanes, 2, "its second source");
    first.Touch(Access::Read);
    second.Touch(Access::Read);
    out.Touch(Access::Write);
    out.CheckOverlap(first, false);
    const Operand* const sources[] = {&a, &b};
    for (const Operand* source : sources) {
        if (!traits.mayBeInPlace && source->kind == Operand::Kind::Tensor) {
            out.CheckApart(source->tensor, {0, count * item}, "its source");
        }
    }
    // The 950 works in registers, so it demands no least scratch, but what it is given may still be overwritten.
    const int64_t factor = item == sizeof(float) ? traits.scratchForFloat : traits.scratchForHalf;
    const Stream* const operands[] = {&out, &first, &second};
    UseScratch(scratch, launch.is950 ? 0 : factor * REPEAT_BYTES, factor * AlignUp(count * item, REPEAT_BYTES),
        operands, 3);
    if (launch.holdsData) {
        Apply(op, precise, out, first, second, count);
    }
    const int64_t repeats = CeilDiv(count * sizeof(float), REPEAT_BYTES) * traits.steps;
    RetireVector(repeats, repeats + (traits.steps - 1) * VECTOR_START_CYCLES, count * item);
}

void Cast(const Call& call, Rounding mode, const Extent& extent, const Operand& dst, const Operand& src)
{
    Issue(call, Pipe::V);
    RequireCast(dst.tensor.type, src.tensor.type, mode);
    const bool scaled = src.tensor.type == DType::I32 && dst.tensor.type == DType::F16;
    if (scaled && !core->vector.hasDequantScale) {
        Fail("unsupported-cast", "", "from int32 to float16 multiplies by a scale that nothing has set; call "
            "SetDeqScale first, or go through float32");
    }
    const Lanes lanes = ResolveLanes(extent, WidestItem(dst, src));
    if (lanes.total == 0) {
        return;
    }
    const Stream out(dst, lanes, 0, "its destination");
    const Stream in(src, lanes, 1, "its source");
    in.Touch(Access::Read);
    out.Touch(Access::Write);
    out.CheckOverlap(in, false);
    if (launch.holdsData) {
        const Packed values = in.Load();
        ElementTaint taint(lanes.total);
        taint.Add(values);
        Convert(mode, out.Target(), values, lanes.total);
        taint.StoreIn(out.Target());
        out.Store();
    }
    RetireLanes(lanes, dst);
}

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
        const Packed x = first.Load();
        const Packed y = second.Load();
        ElementTaint taint(lanes.total);
        taint.Add(x);
        taint.Add(y);
        uint8_t* results = ByteRoom(lanes.total);
        CompareValues(mode, results, x, y, lanes.total);
        uint8_t* const data = static_cast<uint8_t*>(memset(core->data + bits.address, 0, bytes));
        uint8_t* const dataTaint = static_cast<uint8_t*>(memset(core->taint + bits.address, TAINTED, bytes));
        int64_t index = 0;
        for (const Range& range : ActivePositions(lanes)) {
            for (int64_t position = range.begin; position < range.end; ++position, ++index) {
                data[position >> 3] |= results[index] << (position & 7);
                dataTaint[position >> 3] ^= !taint.Has(index) << (position & 7);
            }
        }
    }
    RetireLanes(lanes, a);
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
    const Stream out(dst, lanes, 0, "its destination");
    const Stream first(a, lanes, 1, "its source");
    const Stream second(b, lanes, 2, "its second source");
    const List<Range>& positions = ActivePositions(lanes);
    const int64_t bitBytes = CeilDiv(Smaller(positions.Last().end, firstRepeatOnly ? lanes.perRepeat : INT64_MAX), 8);
    CheckAligned(bits, BLOCK_BYTES, "its mask");
    TouchLocal(bits, bits.address, bits.address + bitBytes, Access::Read);
    first.Touch(Access::Read);
    second.Touch(Access::Read);
    out.Touch(Access::Write);
    out.CheckOverlap(first, false);
    out.CheckOverlap(second, false);
    if (lanes.repeats > 1 && !firstRepeatOnly) {
        out.CheckApart(bits, {0, bitBytes}, "its mask");
    }
    if (launch.holdsData) {
        // Bit 0 of a pick chooses, and bit 1 says that the choice is tainted.
        uint8_t* const picks = ByteRoom(lanes.total);
        const uint8_t* const mask = core->data + bits.address;
        const uint8_t* const maskTaint = core->taint + bits.address;
        const bool maskTainted = AnyTaint(maskTaint, bitBytes);
        const int64_t wrap = firstRepeatOnly ? lanes.perRepeat - 1 : -1;
        uint8_t* pick = picks;
        for (const Range& range : positions) {
            for (int64_t position = range.begin; position < range.end; ++position) {
                *pick++ = BitAt(mask, position & wrap) | (maskTainted ? BitAt(maskTaint, position & wrap) << 1 : 0);
            }
        }
        const Packed x = first.Load();
        const Packed y = second.Load();
        const Packed result = out.Target();
        const auto choose = item == 1 ? Choose<uint8_t> : item == 2 ? Choose<uint16_t>
                          : item == 4 ? Choose<uint32_t> : Choose<uint64_t>;
        choose(picks, result.data, x.data, y.data, lanes.total);
        if (AnyTaint(x.taint, lanes.total * item) || AnyTaint(y.taint, lanes.total * item)) {
            choose(picks, result.taint, x.taint, y.taint, lanes.total);
        } else {
            memset(result.taint, 0, lanes.total * item);
        }
        for (int64_t index = 0; maskTainted && index < lanes.total; ++index) {
            if (picks[index] > 1) {
                memset(result.taint + index * item, TAINTED, item);
            }
        }
        out.Store();
    }
    RetireLanes(lanes, dst);
}

}  // namespace npusim
