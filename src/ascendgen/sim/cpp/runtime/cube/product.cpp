// Mmad.
#include "../floats.h"
#include "unit.h"

namespace npusim {
namespace {

constexpr int64_t FRACTALS_THAT_KEEP_ORDER = 10;
// Sums of this many products of 8-bit integers are exact in float, so one loop serves every type.
constexpr int64_t EXACT_DEPTH = 1024;
constexpr int64_t ROWS_AT_ONCE = 4;
constexpr int64_t MOST_ELEMENTS = 2 * 64 * 1024;  // of an operand: L0A or L0B, full of 4-bit ones

using Eight = float __attribute__((vector_size(32), aligned(4)));
using Sums = float[ROWS_AT_ONCE][FRACTAL_ROWS];

// An operand as floats: for each band and each k, the 16 values of the band's rows.
struct Unpacked {
    float values[MOST_ELEMENTS];
    bool taintedRows[MAX_SIDE + 1];
    bool anyTaint;
};

// Each lane adds its products in the order of k, unfused, so every host gives the same bits.
[[gnu::always_inline]] inline void AddUp(Sums& sums, const float* a, const float* b, int64_t depth)
{
    Eight s0 = {}, s1 = {}, s2 = {}, s3 = {}, s4 = {}, s5 = {}, s6 = {}, s7 = {};
    for (const float* end = b + depth * FRACTAL_ROWS; b != end; a += FRACTAL_ROWS, b += FRACTAL_ROWS) {
        const Eight low = reinterpret_cast<const Eight*>(b)[0];
        const Eight high = reinterpret_cast<const Eight*>(b)[1];
        s0 += a[0] * low, s1 += a[0] * high, s2 += a[1] * low, s3 += a[1] * high;
        s4 += a[2] * low, s5 += a[2] * high, s6 += a[3] * low, s7 += a[3] * high;
    }
    Eight* out = reinterpret_cast<Eight*>(sums);
    out[0] = s0, out[1] = s1, out[2] = s2, out[3] = s3, out[4] = s4, out[5] = s5, out[6] = s6, out[7] = s7;
}

#ifdef __x86_64__
[[gnu::target("avx2")]] void AddUpWide(Sums& sums, const float* a, const float* b, int64_t depth)
{
    AddUp(sums, a, b, depth);
}
#endif

void AddUpFastest(Sums& sums, const float* a, const float* b, int64_t depth)
{
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx2")) {
        return AddUpWide(sums, a, b, depth);
    }
#endif
    AddUp(sums, a, b, depth);
}

// The value of every bit pattern of a type of at most 16 bits.
const float* TableOf(DType type)
{
    static float* tables[32];
    float*& table = tables[static_cast<int>(type)];
    if (table != nullptr) {
        return table;
    }
    const int64_t count = int64_t{1} << BitsIn(type);
    table = static_cast<float*>(Reallocate(nullptr, count * sizeof(float)));
    for (int64_t bits = 0; bits < count; ++bits) {
        float room;
        table[bits] = type == DType::I4 || type == DType::I8
            ? bits - (bits < count / 2 ? 0 : count) : *WidenFloats({reinterpret_cast<uint8_t*>(&bits), type}, 1, &room);
    }
    return table;
}

float Shorten(float value)
{
    constexpr int DROPPED = 13;
    const uint32_t bits = BitsOfFloat(value);
    const uint32_t half = (1u << (DROPPED - 1)) - (Settings().mantissaTiesToZero ? 1 : ~bits >> DROPPED & 1);
    return value != value ? value : FloatOfBits((bits + half) >> DROPPED << DROPPED);
}

// `bandStep` and `blockStep` are in bytes.
void Unpack(Unpacked& out, const Local& tensor, int64_t rows, int64_t depth, int64_t bandStep, int64_t blockStep)
{
    const int64_t bits = BitsIn(tensor.type);
    const int64_t width = WidthOf(tensor.type);
    const float* table = bits == 32 ? nullptr : TableOf(tensor.type);
    const bool shortens = Settings().shortMantissa;
    const int64_t span = (rows - 1) / FRACTAL_ROWS * bandStep + (depth - 1) / width * blockStep + FRACTAL_BYTES;
    const bool mayBeTainted = AnyTaint(core->taint + tensor.address, span);
    out.anyTaint = false;
    for (int64_t row = 0; row < rows; ++row) {
        int64_t at = tensor.address + row / FRACTAL_ROWS * bandStep + row % FRACTAL_ROWS * BLOCK_BYTES;
        float* to = out.values + row / FRACTAL_ROWS * depth * FRACTAL_ROWS + row % FRACTAL_ROWS;
        out.taintedRows[row] = false;
        for (int64_t left = depth; left > 0; left -= width, at += blockStep, to += width * FRACTAL_ROWS) {
            const int64_t count = Smaller(left, width);
            const uint8_t* from = core->data + at;
            if (mayBeTainted && AnyTaint(core->taint + at, CeilDiv(count * bits, 8))) {
                out.anyTaint = out.taintedRows[row] = true;
            }
            for (int64_t index = 0; bits == 16 && index < count; ++index) {
                to[index * FRACTAL_ROWS] = table[reinterpret_cast<const uint16_t*>(from)[index]];
            }
            for (int64_t index = 0; bits <= 8 && index < count; ++index) {
                to[index * FRACTAL_ROWS] = table[bits == 8 ? from[index] : from[index / 2] >> index % 2 * 4 & 15];
            }
            for (int64_t index = 0; bits == 32 && index < count; ++index) {
                const float value = reinterpret_cast<const float*>(from)[index];
                to[index * FRACTAL_ROWS] = shortens ? Shorten(value) : value;
            }
        }
    }
}

void Accumulate(uint8_t* to, const Sums& sums, DType type)
{
    const float* from = sums[0];
    if (type == DType::F32) {
        for (int64_t index = 0; index < ROWS_AT_ONCE * FRACTAL_ROWS / 8; ++index) {
            reinterpret_cast<Eight*>(to)[index] += reinterpret_cast<const Eight*>(from)[index];
        }
        return;
    }
    int32_t* wholes = reinterpret_cast<int32_t*>(to);
    for (int64_t index = 0; index < ROWS_AT_ONCE * FRACTAL_ROWS; ++index) {
        const int64_t sum = wholes[index] + static_cast<int64_t>(from[index]);
        wholes[index] = sum > INT32_MAX ? INT32_MAX : sum < INT32_MIN ? INT32_MIN : sum;
    }
}

void Compute(const Local& c, const Unpacked& a, const Unpacked& b, int64_t biasAt, const Product& product)
{
    constexpr int64_t ROW_BYTES = FRACTAL_ROWS * SUM_BYTES;
    const int64_t rows = AlignUp(product.m, FRACTAL_ROWS);
    for (int64_t first = 0; first < product.n; first += FRACTAL_ROWS) {
        const int64_t start = c.address + first * rows * SUM_BYTES;
        if (product.start == Start::Zero) {
            memset(core->data + start, 0, rows * ROW_BYTES);
            memset(core->taint + start, 0, rows * ROW_BYTES);
        }
        for (int64_t row = 0; product.start == Start::Bias && row < rows; ++row) {
            memcpy(core->data + start + row * ROW_BYTES, core->data + biasAt + first * SUM_BYTES, ROW_BYTES);
            memcpy(core->taint + start + row * ROW_BYTES, core->taint + biasAt + first * SUM_BYTES, ROW_BYTES);
        }
        for (int64_t row = 0; row < product.m; row += ROWS_AT_ONCE) {
            const float* left = a.values + (row - row % FRACTAL_ROWS) * product.k + row % FRACTAL_ROWS;
            for (int64_t done = 0; done < product.k; done += EXACT_DEPTH) {
                Sums sums;
                AddUpFastest(sums, left + done * FRACTAL_ROWS, b.values + first * product.k + done * FRACTAL_ROWS,
                    Smaller(EXACT_DEPTH, product.k - done));
                Accumulate(core->data + start + row * ROW_BYTES, sums, c.type);
            }
        }
        memset(core->taint + start + product.m * ROW_BYTES, TAINTED, (rows - product.m) * ROW_BYTES);
        const bool partial = a.anyTaint || b.anyTaint || first + FRACTAL_ROWS > product.n;
        for (int64_t index = 0; partial && index < product.m * FRACTAL_ROWS; ++index) {
            const int64_t column = first + index % FRACTAL_ROWS;
            if (column >= product.n || b.taintedRows[column] || a.taintedRows[index / FRACTAL_ROWS]) {
                memset(core->taint + start + index * SUM_BYTES, TAINTED, SUM_BYTES);
            }
        }
    }
}

void CheckTypes(const Local& c, const Local& a, const Local& b, bool hasBias)
{
    constexpr TypeSet FP8S = Only(DType::F8E4M3) | Only(DType::F8E5M2);
    const TypeSet narrowest = launch.is950 || hasBias ? 0 : Only(DType::I4);
    RequireType(a.type, {types::FLOATS | types::BF16 | types::I8 | narrowest, FP8S | Only(DType::HiF8)});
    const DType sum = a.type == DType::I8 || a.type == DType::I4 ? DType::I32 : DType::F32;
    if ((a.type != b.type && (Only(a.type) | Only(b.type)) != FP8S) || c.type != sum) {
        Fail("unsupported-dtype", "", "cannot multiply %s by %s into %s", NameOf(a.type), NameOf(b.type), NameOf(c.type));
    }
}

// The steps of k that the unit takes in a cycle.
int64_t DepthPerCycle(DType type)
{
    return type != DType::F32 || Settings().shortMantissa ? WidthOf(type) : launch.is950 ? 1 : 4;
}

}  // namespace

void ClearUnitFlags()
{
    memset(Unit().unitFlags, 0, sizeof(CubeUnit::unitFlags));
}

void PassUnitFlags(int64_t unitFlag, int64_t begin, int64_t end, bool wanted)
{
    CheckRange("a unitFlag other than 0", unitFlag, 2, 3);
    const int64_t base = StartOf(Memory::L0C);
    for (int64_t index = (begin - base) / FRACTAL_BYTES; index * FRACTAL_BYTES < end - base; ++index) {
        bool& flag = Unit().unitFlags[index];
        if (flag != wanted) {
            Fail("deadlock", "", "waits for the unit flag of L0C byte %lld, which %s", Printed(index * FRACTAL_BYTES),
                wanted ? "no Mmad with unitFlag 3 has set" : "no Fixpipe with unitFlag 3 has cleared");
        }
        flag ^= unitFlag == 3;
    }
}

void Multiply(const Call& call, const Local& c, const Local& a, const Local& b, const Local* bias, const Product& product)
{
    if (!RunsOnCube(call)) {
        return;
    }
    CheckRange("m", product.m, 0, MAX_SIDE);
    CheckRange("n", product.n, 0, MAX_SIDE);
    CheckRange("k", product.k, 0, MAX_SIDE);
    CheckTypes(c, a, b, product.start == Start::Bias);
    if (product.m * product.n * product.k == 0) {
        return;
    }
    RequireIn(Memory::L0C, c, 2 * FRACTAL_BYTES, "its result");
    RequireIn(Memory::L0A, a, FRACTAL_BYTES, "its left operand");
    RequireIn(Memory::L0B, b, FRACTAL_BYTES, "its right operand");
    const int64_t width = WidthOf(a.type);
    const int64_t bands = CeilDiv(product.m, FRACTAL_ROWS);
    const int64_t rightBands = CeilDiv(product.n, FRACTAL_ROWS);
    const int64_t blocks = CeilDiv(product.k, width);
    const double cycles = PRODUCT_START_CYCLES + bands * rightBands * blocks * width / DepthPerCycle(a.type);
    const int64_t end = c.address + bands * rightBands * FRACTAL_ROWS * FRACTAL_ROWS * SUM_BYTES;
    CheckInside(c, c.address, end, Access::Write);

    CubeUnit& unit = Unit();
    if (unit.lastProductWasLarge) {
        Order(Pipe::M, Pipe::M);
    }
    if (product.unitFlag != 0) {
        PassUnitFlags(product.unitFlag, c.address, end, false);
        Order(Pipe::FIX, Pipe::M, cycles);
    }
    Issue(call, Pipe::M);
    const bool flat = product.m == 1 && product.mayBeVector;
    const int64_t pitch = product.alignsK && a.type == DType::F32 ? AlignUp(blocks, 2) : blocks;
    const int64_t bandStep = (launch.is950 ? 1 : pitch) * FRACTAL_BYTES;
    const int64_t blockStep = flat ? BLOCK_BYTES : (launch.is950 ? bands : 1) * FRACTAL_BYTES;
    const int64_t leftBytes = (bands - 1) * bandStep + (blocks - 1) * blockStep + (flat ? BLOCK_BYTES : FRACTAL_BYTES);
    TouchLocal(a, a.address, a.address + leftBytes, Access::Read);
    TouchLocal(b, b.address, b.address + rightBands * blocks * FRACTAL_BYTES, Access::Read);
    const Local table = product.start != Start::Bias ? Local{} : bias != nullptr ? *bias : BufferAtStartOf(Memory::Bias);
    if (product.start == Start::Bias) {
        RequireIn(Memory::Bias, table, 64, "its bias");
        TouchLocal(table, table.address, table.address + product.n * SUM_BYTES, Access::Read);
    }
    TouchLocal(c, c.address, end, Access::Write);
    if (launch.holdsData) {
        static Unpacked* const operands = reinterpret_cast<Unpacked*>(MapPages(2 * sizeof(Unpacked)));
        Unpack(operands[0], a, product.m, product.k, bandStep, blockStep);
        Unpack(operands[1], b, product.n, product.k, FRACTAL_BYTES, rightBands * FRACTAL_BYTES);
        Compute(c, operands[0], operands[1], table.address, product);
    }
    unit.lastProductWasLarge = bands * rightBands >= FRACTALS_THAT_KEEP_ORDER;
    unit.lastProductCycles = cycles;
    core->counts.cubeMacs += product.m * product.n * product.k;
    Retire(cycles, end - c.address);
}

}  // namespace npusim
