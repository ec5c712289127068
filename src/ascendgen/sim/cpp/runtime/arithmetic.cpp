#include "arithmetic.h"

#include "floats.h"
#include "state.h"

namespace npusim {
namespace {

// NaN wins, and +0 is above -0.
inline float FloatMax(float a, float b)
{
    if (a == b) {
        return FloatOfBits(BitsOfFloat(a) & BitsOfFloat(b));
    }
    const float larger = a > b ? a : b;
    return a != a ? a : larger;
}

inline float FloatMin(float a, float b)
{
    return -FloatMax(-a, -b);
}

// The 910B's Reciprocal and Rsqrt are table look-ups: the top bits of the operand give 8 bits of the result.
float Estimate(float value, bool root)
{
    const float exact = root ? 1 / __builtin_sqrtf(value) : 1 / value;
    if (!__builtin_isnormal(exact) || !__builtin_isnormal(value)) {
        return exact;
    }
    const uint32_t step = root ? 1u << 16 : 1u << 15;
    const float middle = FloatOfBits((BitsOfFloat(value) & ~(step - 1)) | step / 2);
    const float estimate = root ? 1 / __builtin_sqrtf(middle) : 1 / middle;
    return FloatOfBits((BitsOfFloat(estimate) + 0x4000u) & ~0x7fffu);
}

bool FlushesSubnormals(Op op)
{
    return op == Op::Exp || op == Op::Ln || op == Op::Sqrt || op == Op::Rsqrt || op == Op::Reciprocal ||
           op == Op::Div || op == Op::Divs;
}

const float* Flush(const float* values, DType type, int64_t count, float* room)
{
    const float leastNormal = type == DType::F16 ? 0x1p-14f : 0x1p-126f;
    for (int64_t index = 0; index < count; ++index) {
        const float value = values[index];
        room[index] = __builtin_fabsf(value) < leastNormal ? __builtin_copysignf(0, value) : value;
    }
    return room;
}

// The loop sits inside each case, since a switch per element would cost more than the arithmetic.
#define FOR_EACH(expression)                \
    for (int64_t i = 0; i < count; ++i) {   \
        out[i] = (expression);              \
    }                                       \
    return

void ApplyToFloats(Op op, bool precise, DType type, float* out, const float* a, const float* b, int64_t count)
{
    switch (op) {
        case Op::Add: case Op::Adds:
            FOR_EACH(a[i] + b[i]);
        case Op::Sub: case Op::Subs:
            FOR_EACH(a[i] - b[i]);
        case Op::Mul: case Op::Muls:
            FOR_EACH(a[i] * b[i]);
        case Op::Div: case Op::Divs:
            FOR_EACH(a[i] / b[i]);
        case Op::Max: case Op::Maxs: case Op::ClampMin:
            FOR_EACH(FloatMax(a[i], b[i]));
        case Op::Min: case Op::Mins: case Op::ClampMax:
            FOR_EACH(FloatMin(a[i], b[i]));
        case Op::Abs:
            FOR_EACH(__builtin_fabsf(a[i]));
        case Op::Neg:
            FOR_EACH(-a[i]);
        case Op::Exp:
            FOR_EACH(__builtin_expf(a[i]));
        case Op::Ln:
            FOR_EACH(__builtin_logf(a[i]));
        case Op::Sqrt:
            FOR_EACH(__builtin_sqrtf(a[i]));
        case Op::Rsqrt:
            FOR_EACH(launch.is950 ? 1 / __builtin_sqrtf(a[i]) : Estimate(a[i], true));
        case Op::Reciprocal:
            FOR_EACH(launch.is950 ? 1 / a[i] : Estimate(a[i], false));
        case Op::Relu:
            FOR_EACH(a[i] <= 0 ? 0 : a[i]);
        case Op::LeakyRelu:
            FOR_EACH(a[i] < 0 ? a[i] * b[i] : a[i]);
        case Op::AddRelu:
            FOR_EACH(FloatMax(a[i] + b[i], 0));
        case Op::SubRelu:
            FOR_EACH(FloatMax(a[i] - b[i], 0));
        case Op::MulAddDst:
            FOR_EACH(a[i] * b[i] + out[i]);
        case Op::FusedMulAdd:
            FOR_EACH(a[i] * out[i] + b[i]);
        default:
            FOR_EACH(EvaluateRoutine(op, precise, type, a[i], b[i]));
    }
}

bool Below(int64_t a, int64_t b, DType type)
{
    return type == DType::U64 ? static_cast<uint64_t>(a) < static_cast<uint64_t>(b) : a < b;
}

uint64_t Quotient(uint64_t a, uint64_t b, DType type)
{
    if (b == 0) {
        return ~uint64_t{0};
    }
    if (type == DType::U64) {
        return a / b;
    }
    return b == ~uint64_t{0} ? -a : static_cast<int64_t>(a) / static_cast<int64_t>(b);
}

uint64_t ShiftedRight(uint64_t value, uint64_t bits, DType type)
{
    if (type == DType::U64) {
        return bits < 64 ? value >> bits : 0;
    }
    return static_cast<int64_t>(value) >> Smaller<uint64_t>(bits, 63);
}

uint64_t WholePower(uint64_t base, uint64_t exponent)
{
    if (static_cast<int64_t>(exponent) < 0 && base != 1 && base != ~uint64_t{0}) {
        return 0;
    }
    uint64_t power = 1;
    for (; exponent != 0; exponent >>= 1, base *= base) {
        power *= (exponent & 1) != 0 ? base : 1;
    }
    return power;
}

// Unsigned arithmetic wraps as the chip's does.
void ApplyToIntegers(Op op, DType type, uint64_t* out, const uint64_t* a, const uint64_t* b, int64_t count)
{
    switch (op) {
        case Op::Add: case Op::Adds:
            FOR_EACH(a[i] + b[i]);
        case Op::Sub: case Op::Subs:
            FOR_EACH(a[i] - b[i]);
        case Op::Mul: case Op::Muls:
            FOR_EACH(a[i] * b[i]);
        case Op::Div: case Op::Divs:
            FOR_EACH(Quotient(a[i], b[i], type));
        case Op::Reciprocal:
            FOR_EACH(Quotient(1, a[i], type));
        case Op::Max: case Op::Maxs:
            FOR_EACH(Below(a[i], b[i], type) ? b[i] : a[i]);
        case Op::Min: case Op::Mins:
            FOR_EACH(Below(a[i], b[i], type) ? a[i] : b[i]);
        case Op::And:
            FOR_EACH(a[i] & b[i]);
        case Op::Or:
            FOR_EACH(a[i] | b[i]);
        case Op::Xor:
            FOR_EACH(a[i] ^ b[i]);
        case Op::Not:
            FOR_EACH(~a[i]);
        case Op::ShiftLeft:
            FOR_EACH(b[i] < 64 ? a[i] << b[i] : 0);
        case Op::ShiftRight:
            FOR_EACH(ShiftedRight(a[i], b[i], type));
        case Op::Abs:
            FOR_EACH(Below(a[i], 0, type) ? -a[i] : a[i]);
        case Op::Neg:
            FOR_EACH(-a[i]);
        case Op::Relu:
            FOR_EACH(Below(a[i], 0, type) ? 0 : a[i]);
        case Op::AddRelu:
            FOR_EACH(Larger<int64_t>(a[i] + b[i], 0));
        case Op::SubRelu:
            FOR_EACH(Larger<int64_t>(a[i] - b[i], 0));
        case Op::MulAddDst:
            FOR_EACH(a[i] * b[i] + out[i]);
        case Op::FusedMulAdd:
            FOR_EACH(a[i] * out[i] + b[i]);
        case Op::Sign:
            FOR_EACH(Below(0, a[i], type) - Below(a[i], 0, type));
        default:
            FOR_EACH(WholePower(a[i], b[i]));
    }
}

#undef FOR_EACH

bool ReadsDestination(Op op)
{
    return op == Op::MulAddDst || op == Op::FusedMulAdd;
}

void EvaluateFloats(Op op, bool precise, Values dst, Values a, Values b, int64_t count)
{
    float rooms[3][CHUNK];
    const float* first = WidenFloats(a, count, rooms[0]);
    const float* second = b.data != nullptr ? WidenFloats(b, count, rooms[1]) : first;
    float* out = dst.type == DType::F32 ? reinterpret_cast<float*>(dst.data) : rooms[2];
    if (ReadsDestination(op)) {
        WidenFloats(dst, count, out);
    }
    const bool flushes = launch.is950 && !precise && FlushesSubnormals(op);
    if (flushes) {
        first = Flush(first, a.type, count, rooms[0]);
        second = b.data != nullptr ? Flush(second, a.type, count, rooms[1]) : first;
    }
    ApplyToFloats(op, precise, dst.type, out, first, second, count);
    if (flushes) {
        Flush(out, dst.type, count, out);
    }
    if (dst.type != DType::F32) {
        NarrowFloats(dst, out, count);
        if ((dst.type == DType::F16 || !launch.is950) && Saturates(dst.type, false)) {
            SaturateFloats(dst, count);
        }
    }
}

void EvaluateIntegers(Op op, Values dst, Values a, Values b, int64_t count)
{
    int64_t rooms[3][CHUNK];
    WidenIntegers(a, count, rooms[0]);
    WidenIntegers(b, b.data != nullptr ? count : 0, rooms[1]);
    WidenIntegers(dst, ReadsDestination(op) ? count : 0, rooms[2]);
    const auto words = reinterpret_cast<uint64_t(*)[CHUNK]>(rooms);
    ApplyToIntegers(op, dst.type, words[2], words[0], words[1], count);
    NarrowIntegers(dst, rooms[2], count);
}

template <typename Word>
void ApplyBitwise(Op op, const Packed& dst, const Packed& a, const Packed& b, int64_t begin, int64_t end)
{
    const auto at = [](uint8_t* bytes, int64_t index) -> Word& { return reinterpret_cast<Word*>(bytes)[index]; };
    for (int64_t index = begin; index < end; ++index) {
        const Word x = at(a.data, index);
        const Word y = op == Op::Not ? ~Word{0} : at(b.data, index);
        const Word xTaint = at(a.taint, index);
        const Word yTaint = op == Op::Not ? 0 : at(b.taint, index);
        at(dst.data, index) = op == Op::And ? x & y : op == Op::Or ? x | y : x ^ y;
        at(dst.taint, index) = (xTaint | yTaint) & ~DecidedBits(op, x, xTaint, y, yTaint);
    }
}

// Which of the outcomes below, equal, above and unordered make a comparison true, one bit each from the lowest.
uint32_t OutcomesOf(Comparison mode)
{
    constexpr uint32_t OUTCOMES[] = {0b001, 0b100, 0b010, 0b011, 0b110, 0b101};
    return OUTCOMES[static_cast<int>(mode)] | (mode == Comparison::NE && launch.is950 ? 0b1000 : 0);
}

float PairwiseSum(float* values, int64_t count, DType type)
{
    for (; count > 1; count = (count + 1) / 2) {
        for (int64_t index = 0; index < count / 2; ++index) {
            const float sum = values[2 * index] + values[2 * index + 1];
            values[index] = type == DType::F32 ? sum : RoundTo(type, sum);
        }
        if (count % 2 != 0) {
            values[count / 2] = values[count - 1];
        }
    }
    return values[0];
}

// Pairwise within a repeat; across repeats in sequence on the 910B, and pairwise on the 950.
float SumFloats(Values src, int64_t count, int64_t perRepeat)
{
    static List<float> sums;
    sums.size = 0;
    for (int64_t done = 0; done < count; done += perRepeat) {
        const int64_t length = Smaller(perRepeat, count - done);
        float room[CHUNK];
        memmove(room, WidenFloats(Advance(src, done), length, room), length * sizeof(float));
        sums.Append(PairwiseSum(room, length, src.type));
    }
    if (launch.is950) {
        return PairwiseSum(sums.items, sums.size, src.type);
    }
    float total = sums[0];
    for (uint32_t index = 1; index < sums.size; ++index) {
        total = RoundTo(src.type, total + sums[index]);
    }
    return total;
}

int64_t FindFloatExtreme(bool largest, Values src, int64_t count)
{
    const float sign = largest ? 1 : -1;
    float best = -__builtin_inff();
    int64_t bestIndex = 0;
    for (int64_t done = 0; done < count; done += CHUNK) {
        const int64_t length = Smaller(CHUNK, count - done);
        float room[CHUNK];
        const float* values = WidenFloats(Advance(src, done), length, room);
        for (int64_t index = 0; index < length; ++index) {
            const float value = sign * values[index];
            if (value != value) {
                return done + index;
            }
            if (value > best) {
                best = value;
                bestIndex = done + index;
            }
        }
    }
    return bestIndex;
}

int64_t ReduceIntegers(Reduction kind, Values result, Values src, int64_t count)
{
    int64_t best = 0;
    int64_t bestIndex = 0;
    for (int64_t index = 0; index < count; ++index) {
        int64_t value;
        WidenIntegers(Advance(src, index), 1, &value);
        const bool better = kind == Reduction::Max ? Below(best, value, src.type) : Below(value, best, src.type);
        if (kind == Reduction::Sum) {
            best = static_cast<uint64_t>(best) + value;
        } else if (index == 0 || better) {
            best = value;
            bestIndex = index;
        }
    }
    NarrowIntegers(result, &best, 1);
    return bestIndex;
}

}  // namespace

void Evaluate(Op op, bool precise, Values dst, Values a, Values b, int64_t count)
{
    for (int64_t done = 0; done < count; done += CHUNK) {
        const int64_t length = Smaller(CHUNK, count - done);
        const Values second = b.data != nullptr ? Advance(b, done) : b;
        if (IsFloat(dst.type)) {
            EvaluateFloats(op, precise, Advance(dst, done), Advance(a, done), second, length);
        } else {
            EvaluateIntegers(op, Advance(dst, done), Advance(a, done), second, length);
        }
    }
}

void EvaluateBits(Op op, const Packed& dst, const Packed& a, const Packed& b, int64_t bytes)
{
    ApplyBitwise<uint64_t>(op, dst, a, b, 0, bytes / 8);
    ApplyBitwise<uint8_t>(op, dst, a, b, bytes / 8 * 8, bytes);
}

void CompareValues(Comparison mode, uint8_t* results, Values a, Values b, int64_t count)
{
    const uint32_t outcomes = OutcomesOf(mode);
    for (int64_t done = 0; done < count; done += CHUNK, results += CHUNK) {
        const int64_t length = Smaller(CHUNK, count - done);
        if (IsFloat(a.type)) {
            float rooms[2][CHUNK];
            const float* x = WidenFloats(Advance(a, done), length, rooms[0]);
            const float* y = WidenFloats(Advance(b, done), length, rooms[1]);
            for (int64_t i = 0; i < length; ++i) {
                results[i] = outcomes >> (3 - 2 * (x[i] <= y[i]) - (x[i] < y[i]) - (x[i] > y[i])) & 1;
            }
        } else {
            int64_t x[CHUNK];
            int64_t y[CHUNK];
            WidenIntegers(Advance(a, done), length, x);
            WidenIntegers(Advance(b, done), length, y);
            for (int64_t i = 0; i < length; ++i) {
                results[i] = outcomes >> (1 - Below(x[i], y[i], a.type) + Below(y[i], x[i], a.type)) & 1;
            }
        }
    }
}

int64_t ReduceValues(Reduction kind, Values result, Values src, int64_t count, int64_t perRepeat)
{
    if (!IsFloat(src.type)) {
        return ReduceIntegers(kind, result, src, count);
    }
    if (kind == Reduction::Sum) {
        const float sum = SumFloats(src, count, perRepeat);
        NarrowFloats(result, &sum, 1);
        return 0;
    }
    const int64_t index = FindFloatExtreme(kind == Reduction::Max, src, count);
    memmove(result.data, Advance(src, index).data, SizeOf(src.type));
    return index;
}

}  // namespace npusim
