// Instructions that give one result per element.
#include "chip.h"
#include "lanes.h"
#include "timing.h"

namespace npusim {
namespace {

constexpr int64_t LEAST_ELEMENTS_PER_PASS = 32;

int64_t WidestItem(const Operand& a, const Operand& b)
{
    return Larger(a.tensor.itemBytes, b.tensor.itemBytes);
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
        EvaluateBits(op, out, first, second, bytes);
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

// A cast to or from a 4-bit type moves two values at a time.
Operand AsPairs(Operand operand)
{
    if (!IsPacked(operand.tensor.type)) {
        operand.tensor.type = DType::U32;
        operand.tensor.itemBytes = sizeof(uint32_t);
    }
    return operand;
}

Extent InPairs(const Call& call, Extent extent)
{
    if (extent.form != Extent::Form::Count && extent.form != Extent::Form::Leading) {
        NotModelled({"A 4-bit Cast under a mask of bits", call.site});
    }
    if (extent.count % 2 != 0) {
        Breach("misaligned", "", "needs an even number of 4-bit values, and is given %lld", Printed(extent.count));
    }
    extent.count = CeilDiv(extent.count, 2);
    return extent;
}

void CheckShift(const Operand& bits)
{
    if (bits.kind == Operand::Kind::Scalar) {
        CheckRange("the shift", bits.scalar, 0, 8 * bits.tensor.itemBytes);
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
    const auto [out, first, second] = Streams(lanes, dst, a, b);
    const bool accumulates = out.CheckOverlap(second, MayAccumulate(op, dst, b));
    if (launch.holdsData && (accumulates || (op == Op::MulAddDst && dst.repeatStride == 0))) {
        ApplyRepeatByRepeat(op, lanes, dst, a, b);
    } else if (launch.holdsData) {
        Apply(op, precise, out, first, second, lanes.total);
    }
    const double arithmetic = traits.slow ? lanes.perRepeat / Times().slowElements : op == Op::MulAddDst ? 2 : 1;
    RetireLanes(lanes, dst, a, b, arithmetic);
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
    const auto [out, first, second] = Streams(lanes, dst, a, b);
    const Operand* const sources[] = {&a, &b};
    for (const Operand* source : sources) {
        if (!traits.mayBeInPlace && source->kind == Operand::Kind::Tensor) {
            out.CheckApart(source->tensor, {0, count * item}, "its source");
        }
    }
    if (op == Op::Fmod && launch.is950 && a.size != b.size) {  // asserted in asc-devkit's fmod_3510_impl.h
        Breach("vendor-check", "", "needs sources of one GetSize() to pass the vendor's checks on the 950, but they "
            "have %u and %u elements; call SetSize on both", a.size, b.size);
    }
    // The 950 works in registers, so it demands no least scratch, but what it is given may still be overwritten.
    const int64_t factor = item == sizeof(float) ? traits.scratchForFloat : traits.scratchForHalf;
    const Stream* const operands[] = {&out, &first, &second};
    // A scratch tensor is held to the documented least size, and borrowed memory to what the library can work with.
    const int64_t least = factor * (scratch != nullptr ? REPEAT_BYTES : LEAST_ELEMENTS_PER_PASS * item);
    UseScratch(scratch, launch.is950 ? 0 : least, factor * AlignUp(count * item, REPEAT_BYTES), operands, 3);
    if (launch.holdsData) {
        Apply(op, precise, out, first, second, count);
    }
    const int64_t repeats = CeilDiv(count * sizeof(float), REPEAT_BYTES) * traits.steps;
    // On the 950 a routine is one function that issues two steps a cycle. On the 910B each step is an instruction.
    const double between = Times().vectorStart + Times().vectorLatency;
    const double cycles = launch.is950 ? Larger(repeats / 2, repeats / traits.steps) : repeats + (traits.steps - 1) * between;
    RetireVector(repeats, cycles, count * item);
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
    const bool inPairs = IsPacked(dst.tensor.type) || IsPacked(src.tensor.type);
    const Operand to = inPairs ? AsPairs(dst) : dst;
    const Operand from = inPairs ? AsPairs(src) : src;
    const Lanes lanes = ResolveLanes(inPairs ? InPairs(call, extent) : extent, WidestItem(to, from));
    if (lanes.total == 0) {
        return;
    }
    const Operand none;
    const auto [out, in, absent] = Streams(lanes, to, from, none);
    if (launch.holdsData) {
        const Packed values = in.Load();
        ElementTaint taint(lanes.total);
        taint.Add(values);
        Convert(mode, {out.Target().data, dst.tensor.type}, {values.data, src.tensor.type}, lanes.total << inPairs);
        taint.StoreIn(out.Target());
        out.Store();
    }
    RetireLanes(lanes, to, from);
}

}  // namespace npusim
