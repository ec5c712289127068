// Register instructions that give one result for each lane.
#include "function.h"

namespace npusim::reg {
namespace {

using namespace types;

constexpr TypeSet NUMBERS = INTEGERS | FLOATS | BF16;
constexpr TypeSet WORDS = INTEGERS & ~INT8S;
constexpr TypeSet SIGNED = I8 | I16 | I32 | I64 | FLOATS;
constexpr TypeSet BITS = INTEGERS | Only(DType::Bool);
// No cost is published for what the library emulates with several instructions.
constexpr double EMULATION_STEPS = 4;

struct Traits {
    Op op;
    TypeSet takes;
    enum : uint8_t { Plain, Arithmetic, Slow } speed;
};

// By Instruction.
constexpr Traits TRAITS[] = {
    {Op::Add, NUMBERS, Traits::Arithmetic},
    {Op::Sub, NUMBERS, Traits::Arithmetic},
    {Op::Mul, WORDS | FLOATS | BF16, Traits::Arithmetic},
    {Op::Mul, WORDS | FLOATS, Traits::Arithmetic},
    {Op::Div, WORDS | FLOATS, Traits::Slow},
    {Op::Max, NUMBERS, Traits::Plain},
    {Op::Min, NUMBERS, Traits::Plain},
    {Op::And, BITS | FLOATS, Traits::Plain},
    {Op::Or, BITS | FLOATS, Traits::Plain},
    {Op::Xor, BITS, Traits::Plain},
    {Op::Not, BITS | FLOATS, Traits::Plain},
    {Op::ShiftLeft, INTEGERS, Traits::Plain},
    {Op::ShiftRight, INTEGERS, Traits::Plain},
    {Op::Abs, SIGNED, Traits::Arithmetic},
    {Op::Neg, SIGNED, Traits::Arithmetic},
    {Op::Relu, FLOATS | I32 | I64, Traits::Plain},
    {Op::LeakyRelu, FLOATS, Traits::Plain},
    {Op::Exp, FLOATS, Traits::Slow},
    {Op::Ln, FLOATS, Traits::Slow},
    {Op::Sqrt, FLOATS, Traits::Slow},
    {Op::Log2, FLOATS, Traits::Slow},
    {Op::Log10, FLOATS, Traits::Slow},
    {Op::Sub, FLOATS | I64, Traits::Arithmetic},
    {Op::MulAddDst, FLOATS | INT64S, Traits::Arithmetic},
    {Op::MulAddDst, WORDS | FLOATS | BF16, Traits::Arithmetic},
    {Op::FusedMulAdd, WORDS | FLOATS | BF16, Traits::Arithmetic},
    {Op::Copy, ~TypeSet{0}, Traits::Plain},
};

void Require(DType type, TypeSet takes)
{
    if ((takes & Only(type)) == 0) {
        RequireType(type, {0, takes});
    }
}

Cost CostOf(const Traits& traits, Vector dst, bool precise)
{
    const bool isFloat = IsFloat(dst.type);
    Cost cost = traits.speed == Traits::Arithmetic && !isFloat ? INTEGER : SIMPLE;
    if (traits.speed == Traits::Slow) {
        cost = dst.itemBytes == 2 ? Cost{Unit::Paired, 8, 22} : Cost{Unit::Paired, 4, 17};
    }
    if (traits.op != Op::Copy && (precise || dst.itemBytes == 8 || (traits.speed == Traits::Slow && !isFloat))) {
        cost = {cost.unit, cost.issueCycles * EMULATION_STEPS, cost.latency * EMULATION_STEPS};
    }
    return cost;
}

// One tainted bit spoils the lane. Lane `index` of the result comes from lane `first + index * step` of the source.
void AddTaint(Row& result, int itemBytes, int lanes, const Input& source, int first = 0, int step = 1)
{
    if (source.IsClean()) {
        return;
    }
    for (int lane = 0; lane < lanes; ++lane) {
        if (source.IsTainted(first + lane * step)) {
            memset(result.taint + lane * itemBytes, TAINTED, itemBytes);
        }
    }
}

// With one rounding, which the memory-based forms are not documented to have.
void MultiplyAdd(Values dst, Values a, Values b, Values addend, int lanes)
{
    float rooms[4][REGISTER_BYTES / 2];
    const float* x = WidenFloats(a, lanes, rooms[0]);
    const float* y = WidenFloats(b, lanes, rooms[1]);
    const float* z = WidenFloats(addend, lanes, rooms[2]);
    for (int lane = 0; lane < lanes; ++lane) {
        rooms[3][lane] = __builtin_fmaf(x[lane], y[lane], z[lane]);
    }
    NarrowFloats(dst, rooms[3], lanes);
}

// The mask of the narrow lanes at `position`, for the wide lanes that hold them.
Predicate Shifted(const Predicate& mask, int bits)
{
    Predicate shifted = mask;
    for (int word = 0; word < 4; ++word) {
        shifted.bits[word] >>= bits;
        shifted.taint[word] >>= bits;
    }
    return shifted;
}

// Casts move units: a lane, or a pair of 4-bit values and the two 16-bit lanes that match it.
int UnitBytes(Vector vector, Vector other)
{
    return IsPacked(other.type) ? 2 * vector.itemBytes : vector.itemBytes;
}

}  // namespace

void Compute(const Call& call, Instruction instruction, Options options, Vector dst, const Source& a, const Source& b,
    const Predicate* mask)
{
    Step step(call);
    const Traits& traits = TRAITS[static_cast<int>(instruction)];
    const Op op = traits.op;
    Require(dst.type, traits.takes);
    const bool readsDst = op == Op::MulAddDst || op == Op::FusedMulAdd;
    step.Uses(a.vector);
    step.Uses(b.vector);
    step.Uses(mask);
    step.Uses(readsDst || options.merges ? dst : Vector{});
    step.Finish(CostOf(traits, dst, options.precise), dst);
    if (!launch.holdsData) {
        return;
    }
    const Input first(a.vector, a.scalar);
    const Input second(b.vector, b.scalar);
    const int lanes = LaneCount(dst);
    const int bytes = REGISTER_BYTES * dst.partCount;
    Row result;
    const Values out = {result.data, dst.type};
    if (op == Op::Copy) {
        memcpy(result.data, first.data, bytes);
        memcpy(result.taint, first.taint, bytes);
    } else if (IsBitwise(op)) {
        EvaluateBits(op, {result.data, result.taint, dst.type}, {first.data, first.taint, dst.type},
            {second.data, second.taint, dst.type}, bytes);
    } else if (op == Op::ShiftLeft || op == Op::ShiftRight) {
        Evaluate(op, false, out, first, second, lanes);
        Evaluate(op, false, {result.taint, dst.type}, {first.taint, dst.type}, second, lanes);
        AddTaint(result, dst.itemBytes, lanes, second);
    } else {
        memset(result.taint, 0, bytes);
        AddTaint(result, dst.itemBytes, lanes, first);
        AddTaint(result, dst.itemBytes, lanes, second);
        if (readsDst) {
            const Input old(dst);
            AddTaint(result, dst.itemBytes, lanes, old);
            memcpy(result.data, old.data, bytes);
        }
        if (readsDst && IsFloat(dst.type)) {
            MultiplyAdd(out, first, op == Op::MulAddDst ? second : out, op == Op::MulAddDst ? out : second, lanes);
        } else {
            Evaluate(op, options.precise, out, first, second, lanes);
        }
        if (instruction == Instruction::AbsSub) {
            Evaluate(Op::Abs, false, out, out, {nullptr, dst.type}, lanes);
        }
    }
    Commit(dst, result, mask, options.merges);
}

void Compare(const Call& call, Comparison mode, Predicate& dst, Vector a, const Source& b, const Predicate& mask)
{
    Step step(call);
    Require(a.type, NUMBERS);
    step.Uses(a);
    step.Uses(b.vector);
    step.Uses(&mask);
    Predicate result = {{}, {}, step.Finish(CostOf({Op::Max, NUMBERS, Traits::Plain}, a, false))};
    if (launch.holdsData) {
        const Input first(a);
        const Input second(b.vector, b.scalar);
        const bool isClean = first.IsClean() && second.IsClean();
        uint8_t holds[REGISTER_BYTES];
        CompareValues(mode, holds, first, second, LaneCount(a));
        for (int lane = 0, bit = 0, apart = MaskStep(a); bit < REGISTER_BYTES; ++lane, bit += apart) {
            PutBit(result.bits, bit, holds[lane] != 0);
            PutBit(result.taint, bit, !isClean && (first.IsTainted(lane) || second.IsTainted(lane)));
        }
        for (int word = 0; word < 4; ++word) {
            result.bits[word] &= mask.bits[word];
            result.taint[word] = (result.taint[word] & mask.bits[word]) | (mask.taint[word] & LaneBits(MaskStep(a)));
        }
    }
    dst = result;
}

void Select(const Call& call, Vector dst, Vector a, Vector b, const Predicate& mask)
{
    Step step(call);
    step.Uses(a);
    step.Uses(b);
    step.Uses(&mask);
    step.Finish(SIMPLE, dst);
    if (launch.holdsData) {
        const Input chosen(a);
        Row result;
        memcpy(result.data, chosen.data, chosen.bytes);
        memcpy(result.taint, chosen.taint, chosen.bytes);
        for (int part = 0; part < dst.partCount; ++part) {
            memmove(dst.parts[part].data, b.parts[part].data, REGISTER_BYTES);
            memmove(dst.parts[part].taint, b.parts[part].taint, REGISTER_BYTES);
        }
        Commit(dst, result, &mask, true);
    }
}

void Cast(const Call& call, Conversion how, Vector dst, Vector src, const Predicate& mask)
{
    Step step(call);
    const Rounding mode = RequireRegisterCast(dst.type, src.type, how.mode);
    const int toBytes = UnitBytes(dst, src);
    const int fromBytes = UnitBytes(src, dst);
    const int toUnits = REGISTER_BYTES * dst.partCount / toBytes;
    const int fromUnits = REGISTER_BYTES * src.partCount / fromBytes;
    const int units = Smaller(toUnits, fromUnits);
    const int toStep = toUnits / units;
    const int fromStep = fromUnits / units;
    if (toUnits != fromUnits && (how.position < 0 || how.position >= toStep * fromStep)) {
        Fail("unsupported-cast", "", "from %s to %s needs a RegLayout from ZERO to %s", NameOf(src.type),
            NameOf(dst.type), toStep * fromStep == 2 ? "ONE" : "THREE");
    }
    step.Uses(src);
    step.Uses(&mask);
    step.Uses(how.merges ? dst : Vector{});
    step.Finish(IsFloat(dst.type) && IsFloat(src.type) ? SIMPLE : INTEGER, dst);
    if (!launch.holdsData) {
        return;
    }
    const int toFirst = toStep > 1 ? how.position : 0;
    const int fromFirst = fromStep > 1 ? how.position : 0;
    const Input source(src);
    Row dense;
    Row converted;
    Row result = {};
    CopyUnits(fromBytes, dense.data, fromBytes, source.data + fromFirst * fromBytes, fromStep * fromBytes, units);
    const int values = IsPacked(dst.type) || IsPacked(src.type) ? 2 * units : units;
    Convert(mode, {converted.data, dst.type}, {dense.data, src.type}, values, Saturates(dst.type, how.saturates));
    CopyUnits(toBytes, result.data + toFirst * toBytes, toStep * toBytes, converted.data, toBytes, units);
    // The mask is read at the source's width.
    const int apart = REGISTER_BYTES / units;
    const Predicate enabled = Shifted(mask, fromFirst * fromBytes);
    const bool isPlain = EnablesAll(enabled, apart) && source.IsClean();
    for (int unit = 0; !isPlain && unit < units; ++unit) {
        const int byte = (toFirst + unit * toStep) * toBytes;
        const bool isOn = BitAt(enabled.bits, unit * apart);
        if (!isOn) {
            memset(result.data + byte, 0, toBytes);
        }
        if (BitAt(enabled.taint, unit * apart) ||
            (isOn && AnyTaint(source.taint + (fromFirst + unit * fromStep) * fromBytes, fromBytes))) {
            memset(result.taint + byte, TAINTED, toBytes);
        }
    }
    Commit(dst, result, how.merges ? &mask : nullptr, true);
}

void Truncate(const Call& call, Rounding mode, Vector dst, Vector src, const Predicate& mask)
{
    Step step(call);
    Require(dst.type, FLOATS | BF16);
    step.Uses(src);
    step.Uses(&mask);
    step.Finish(INTEGER, dst);
    const Input source(src);
    Row result = {};
    Convert(mode, {result.data, dst.type}, source, LaneCount(dst), false);
    AddTaint(result, dst.itemBytes, LaneCount(dst), source);
    Commit(dst, result, &mask);
}

void ExpOfDifference(const Call& call, int position, Vector dst, Vector a, Vector b, const Predicate& mask)
{
    Step step(call);
    Require(dst.type, F32);
    Require(a.type, FLOATS);
    step.Uses(a);
    step.Uses(b);
    step.Uses(&mask);
    step.Finish(CostOf({Op::Exp, F32, Traits::Slow}, dst, false), dst);
    if (!launch.holdsData) {
        return;
    }
    const Input first(a);
    const Input second(b);
    const int lanes = LaneCount(dst);
    const int apart = LaneCount(a) / lanes;
    const int start = apart > 1 ? position : 0;
    float rooms[2][REGISTER_BYTES / 2];
    const float* x = WidenFloats(first, LaneCount(a), rooms[0]);
    const float* y = WidenFloats(second, LaneCount(a), rooms[1]);
    Row result = {};
    for (int lane = 0; lane < lanes; ++lane) {
        const float difference = x[start + lane * apart] - y[start + lane * apart];
        memcpy(result.data + lane * sizeof(float), &difference, sizeof(float));
    }
    Evaluate(Op::Exp, false, {result.data, dst.type}, {result.data, dst.type}, {nullptr, dst.type}, lanes);
    AddTaint(result, dst.itemBytes, lanes, first, start, apart);
    AddTaint(result, dst.itemBytes, lanes, second, start, apart);
    Commit(dst, result, &mask);
}

void ScaleToHalf(const Call& call, int position, Vector dst, Vector src, float scale, const Predicate& mask)
{
    Register scaled;
    const Vector product = {&scaled, src.type, src.itemBytes, 1};
    Compute(call, Instruction::Muls, {}, product, {src, 0}, {{nullptr, DType::F32, 4, 0}, BitsOfFloat(scale)}, &mask);
    Cast(call, {position, Rounding::Round, false, false}, dst, product, mask);
}

void MultiplyWide(const Call& call, Vector low, Vector high, Vector a, Vector b, const Predicate& mask)
{
    Step step(call);
    Require(a.type, INT32S);
    step.Uses(a);
    step.Uses(b);
    step.Uses(&mask);
    step.Finish(INTEGER, low);
    high.parts->origin = low.parts->origin;
    const Input first(a);
    const Input second(b);
    constexpr int LANES = REGISTER_BYTES / 4;
    int64_t x[LANES];
    int64_t y[LANES];
    WidenIntegers(first, LANES, x);
    WidenIntegers(second, LANES, y);
    Row halves[2] = {};
    for (int half = 0; half < 2; ++half) {
        for (int lane = 0; lane < LANES; ++lane) {
            const uint64_t product = static_cast<uint64_t>(x[lane]) * y[lane] >> 32 * half;
            memcpy(halves[half].data + 4 * lane, &product, 4);
        }
        AddTaint(halves[half], 4, LANES, first);
        AddTaint(halves[half], 4, LANES, second);
    }
    Commit(low, halves[0], &mask);
    Commit(high, halves[1], &mask);
}

void AddWithCarry(const Call& call, bool subtracts, Predicate& carry, Vector dst, Vector a, Vector b,
    const Predicate* carryIn, const Predicate& mask)
{
    Step step(call);
    Require(a.type, INT32S);
    step.Uses(a);
    step.Uses(b);
    step.Uses(carryIn);
    step.Uses(&mask);
    step.Finish(INTEGER, dst);
    const Input first(a);
    const Input second(b);
    Predicate carried = {{}, {}, dst.parts->origin};
    Row result;
    for (int lane = 0, bit = 0; bit < REGISTER_BYTES; ++lane, bit += 4) {
        const uint32_t addend = static_cast<uint32_t>(subtracts ? ~second.Bits(lane) : second.Bits(lane));
        const uint64_t sum = first.Bits(lane) + addend + (carryIn != nullptr ? BitAt(carryIn->bits, bit) : subtracts);
        const bool tainted =
            first.IsTainted(lane) || second.IsTainted(lane) || (carryIn != nullptr && BitAt(carryIn->taint, bit));
        memcpy(result.data + bit, &sum, 4);
        memset(result.taint + bit, tainted ? TAINTED : 0, 4);
        PutBit(carried.bits, bit, sum >> 32 != 0 && BitAt(mask.bits, bit));
        PutBit(carried.taint, bit, tainted && BitAt(mask.bits, bit));
    }
    Commit(dst, result, &mask);
    carry = carried;
}

}  // namespace npusim::reg
