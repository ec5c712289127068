// Fixpipe: from L0C to any other memory, converting on the way.
#include "../floats.h"
#include "unit.h"

namespace npusim {
namespace {

struct Mode {
    const char* name;
    DType from;
    TypeSet to;
    bool needs950;
    bool scaled;
    bool perColumn;
};

constexpr Mode MODES[] = {
    {"NoQuant", DType::Other, 0, false, false, false},
#define NPUSIM_ONE(name, from, to, needs950) {#name, DType::from, types::to, needs950, false, false},
#define NPUSIM_TWO(name, from, to, needs950) \
    {#name, DType::from, types::to, needs950, true, false}, {"V" #name, DType::from, types::to, needs950, true, true},
    NPUSIM_PLAIN_MODES(NPUSIM_ONE) NPUSIM_SCALED_MODES(NPUSIM_TWO)
};

// A rectangle of one matrix whose elements follow each other in the destination, row by row.
struct Piece {
    int64_t matrix;
    int64_t firstRow;
    int64_t rows;
    int64_t firstColumn;
    int64_t columns;
    int64_t offset;  // in the destination, in elements
};

struct Converted {
    uint8_t data[MAX_L0C_BYTES];
    uint8_t taint[MAX_L0C_BYTES];
    int64_t bytes;
};

// The scales and their taint, taken before anything is written, as the library does.
uint64_t columnScales[2][MAX_SIDE + 1];

int64_t AddressOf(const Local& src, const Drain& drain, int64_t matrix, int64_t row, int64_t column)
{
    const int64_t rows = matrix * drain.srcMatrixStride + column / FRACTAL_ROWS * drain.srcStride + row * drain.srcRowStride;
    return src.address + (rows * FRACTAL_ROWS + column % FRACTAL_ROWS) * SUM_BYTES;
}

float Clamp(float value, float low, float high)
{
    return value != value ? 0 : Smaller(Larger(value, low), high);
}

// A scale word has a float of which 10 mantissa bits count, a shift, an offset and the sign of an 8-bit result.
float Scale(float value, uint64_t word, bool fromIntegers, bool toIntegers)
{
    if (fromIntegers && !launch.is950 && (word >> 36 & 1) != 0) {
        value = Clamp(__builtin_floorf(value / (2 << (word >> 32 & 15))), INT16_MIN, INT16_MAX);
    }
    value *= FloatOfBits(static_cast<uint32_t>(word) >> 13 << 13);
    if (!toIntegers) {
        return value;
    }
    const int64_t offset = static_cast<int64_t>(word << 18) >> 55;
    value = __builtin_rintf(Clamp(value, -256, 255)) + offset;
    return (word >> 46 & 1) != 0 ? Clamp(value, INT8_MIN, INT8_MAX) : Clamp(value, 0, UINT8_MAX);
}

Converted& ConvertPiece(DType type, const Local& src, const Drain& drain, const Piece& piece)
{
    static Converted& out = *reinterpret_cast<Converted*>(MapPages(sizeof(Converted)));
    const Mode& mode = MODES[drain.mode];
    const int64_t item = SizeOf(type);
    const bool fromIntegers = src.type == DType::I32;
    out.bytes = piece.rows * piece.columns * item;
    for (int64_t index = 0, count; launch.holdsData && index < piece.rows * piece.columns; index += count) {
        const int64_t column = piece.firstColumn + index % piece.columns;
        const int64_t at = AddressOf(src, drain, piece.matrix, piece.firstRow + index / piece.columns, column);
        count = Smaller(piece.columns - index % piece.columns, FRACTAL_ROWS - column % FRACTAL_ROWS);
        uint8_t* const to = out.data + index * item;
        float values[FRACTAL_ROWS];
        memcpy(values, core->data + at, count * SUM_BYTES);
        memset(out.taint + index * item, 0, count * item);
        const bool isPlain = !drain.relu && !mode.scaled && !AnyTaint(core->taint + at, count * SUM_BYTES);
        for (int64_t lane = 0; !isPlain && lane < count; ++lane) {
            const int32_t whole = BitsOfFloat(values[lane]);
            bool tainted = AnyTaint(core->taint + at + lane * SUM_BYTES, SUM_BYTES);
            if (drain.relu && (fromIntegers ? whole < 0 : values[lane] < 0)) {
                values[lane] = 0;
            } else if (fromIntegers && mode.scaled) {
                values[lane] = whole;
            }
            uint64_t word = drain.scale;
            if (mode.perColumn) {
                word = columnScales[0][column + lane];
                tainted |= columnScales[1][column + lane] != 0;
            }
            values[lane] = mode.scaled ? Scale(values[lane], word, fromIntegers, item == 1) : values[lane];
            memset(out.taint + (index + lane) * item, tainted ? TAINTED : 0, item);
        }
        if (item == SUM_BYTES) {
            memcpy(to, values, count * item);
        } else if (item == 2) {
            NarrowFloats({to, type}, values, count);
        }
        for (int64_t lane = 0; item == 1 && lane < count; ++lane) {
            to[lane] = static_cast<int32_t>(values[lane]);
        }
    }
    return out;
}

// The pieces of the rectangle that starts at (`top`, `left`).
const List<Piece>& PiecesOf(const Drain& drain, DType type, int64_t top, int64_t rows, int64_t left, int64_t columns)
{
    static List<Piece> pieces;
    pieces.size = 0;
    const int64_t least = drain.splitsChannels ? FRACTAL_ROWS / 2 : FRACTAL_ROWS;
    const int64_t width = SizeOf(type) == 1 ? BLOCK_BYTES : least;
    for (int64_t matrix = 0; matrix < drain.matrices; ++matrix) {
        const int64_t start = matrix * drain.dstMatrixStride;
        for (int64_t row = 0; drain.layout == Layout::Rows && row < rows; ++row) {
            pieces.Append({matrix, top + row, 1, left, columns, start + row * drain.dstStride});
        }
        for (int64_t column = 0; drain.layout == Layout::Columns && column < columns; ++column) {
            pieces.Append({matrix, top, rows, left + column, 1, start + column * drain.dstStride});
        }
        for (int64_t column = 0; drain.layout == Layout::Fractals && column < columns; column += width) {
            pieces.Append({matrix, top, rows, left + column, Smaller(width, AlignUp(columns - column, least)),
                start + column / width * drain.dstStride});
        }
    }
    return pieces;
}

void CheckDrain(DType type, const Local& src, const Drain& drain)
{
    const Mode& mode = MODES[drain.mode];
    RequireIn(Memory::L0C, src, FRACTAL_ROWS * SUM_BYTES, "its source");
    RequireType(src.type, {types::F32 | types::I32, 0});
    const bool fits = drain.mode == NoQuant ? type == src.type : src.type == mode.from && (Only(type) & mode.to) != 0;
    if (!fits || (mode.needs950 && !launch.is950)) {
        Fail("unsupported-cast", "", "cannot turn %s into %s with quantPre %s on %s; quantPre must be set by hand",
            NameOf(src.type), NameOf(type), mode.name, ThisChip().name);
    }
    if (mode.perColumn && drain.scales == nullptr) {
        Fail("field-range", "", "with quantPre %s needs a tensor of scales", mode.name);
    }
    if (drain.layout == Layout::Columns && !launch.is950) {
        Breach("unsupported-call", "", "writes columns only on the 950");
    }
    CheckRange("nSize", drain.columns, 0, MAX_SIDE);
    CheckRange("mSize", drain.rows, 0, drain.layout == Layout::Rows && !launch.is950 ? 8192 : UINT16_MAX);
    const int64_t length = drain.layout == Layout::Rows ? drain.columns : drain.rows;
    const int64_t lines = drain.layout == Layout::Rows ? drain.rows : drain.columns;
    const bool mayOverlap = drain.layout != Layout::Fractals && drain.halves == Halves::None && lines > 1;
    CheckRange("dstStride", drain.dstStride, Larger<int64_t>(mayOverlap ? length : 1, 1), INT64_MAX);
}

// Checks and records the reading side. Returns whether this core has anything to write.
bool IssueDrain(const Call& call, DType type, const Local& src, const Drain& drain)
{
    if (!RunsOnCube(call) || drain.rows * drain.columns * drain.matrices == 0) {
        return false;
    }
    CheckDrain(type, src, drain);
    if (drain.unitFlag != 0) {
        Order(Pipe::M, Pipe::FIX, Unit().lastProductCycles);
    }
    Issue(call, Pipe::FIX);
    for (int64_t matrix = 0; matrix < drain.matrices; ++matrix) {
        for (int64_t column = 0; column < drain.columns; column += FRACTAL_ROWS) {
            const int64_t begin = AddressOf(src, drain, matrix, 0, column);
            const int64_t end = AddressOf(src, drain, matrix, drain.rows - 1, column) + FRACTAL_ROWS * SUM_BYTES;
            TouchLocal(src, begin, end, Access::Read);
            if (drain.unitFlag != 0) {
                PassUnitFlags(drain.unitFlag, begin, begin + AlignUp(end - begin, 2 * FRACTAL_BYTES), true);
            }
        }
    }
    if (MODES[drain.mode].perColumn) {
        const Local& scales = *drain.scales;
        RequireIn(MemoryOf(scales) == Memory::Scales ? Memory::Scales : Memory::L1, scales, BLOCK_BYTES, "its scales");
        TouchLocal(scales, scales.address, scales.address + drain.columns * sizeof(uint64_t), Access::Read);
        memcpy(columnScales[0], core->data + scales.address, drain.columns * sizeof(uint64_t));
        memcpy(columnScales[1], core->taint + scales.address, drain.columns * sizeof(uint64_t));
    }
    return true;
}

int64_t StoreOnChip(Core& owner, const Local& dst, const Local& src, const Drain& drain, const List<Piece>& pieces)
{
    int64_t bytes = 0;
    for (const Piece& piece : pieces) {
        const Converted& out = ConvertPiece(dst.type, src, drain, piece);
        const int64_t at = dst.address + piece.offset * dst.itemBytes;
        if (at % BLOCK_BYTES != 0) {
            Breach("misaligned", "", "starts a row off a 32-byte boundary of %s; round dstStride up",
                NameOf(MemoryOf(dst)));
        }
        TouchLocalOf(owner, dst, at, at + out.bytes, Access::Write);
        if (launch.holdsData) {
            memcpy(owner.data + at, out.data, out.bytes);
            memcpy(owner.taint + at, out.taint, out.bytes);
        }
        bytes += out.bytes;
    }
    return bytes;
}

}  // namespace

void DrainToGlobal(const Call& call, void* dst, DType type, const Local& src, const Drain& drain)
{
    if (!IssueDrain(call, type, src, drain)) {
        return;
    }
    if (drain.layout == Layout::Fractals && reinterpret_cast<uintptr_t>(dst) % BLOCK_BYTES != 0) {
        Breach("misaligned", "", "needs its global address aligned to 32 bytes to write fractals");
    }
    BeginStores(type);
    int64_t bytes = 0;
    int64_t occupied = 0;
    for (const Piece& piece : PiecesOf(drain, type, 0, drain.rows, 0, drain.columns)) {
        Converted& out = ConvertPiece(type, src, drain, piece);
        uint8_t* const to = static_cast<uint8_t*>(dst) + piece.offset * SizeOf(type);
        Region& region = FindRegion(to, out.bytes, Access::Write);
        if (launch.holdsData) {
            StoreInGlobal(region, to, out.data, out.taint, out.bytes);
        }
        TouchGlobal(region, to, out.bytes, Access::Write);
        bytes += out.bytes;
        occupied += AlignUp(out.bytes, BLOCK_BYTES);
    }
    RetireTransfer({dst, bytes, occupied, Access::Write}, occupied / GLOBAL_DRAIN_BYTES_PER_CYCLE);
}

void DrainToLocal(const Call& call, const Local& dst, const Local& src, const Drain& drain)
{
    if (!IssueDrain(call, dst.type, src, drain)) {
        return;
    }
    const bool toUb = MemoryOf(dst) == Memory::UB;
    if (!launch.is950 && (toUb || drain.layout != Layout::Fractals)) {
        Fail("unsupported-call", "", "writes on chip only to L1, and only fractals (CFG_NZ), on the 910B");
    }
    RequireIn(toUb ? Memory::UB : Memory::L1, dst, BLOCK_BYTES, "its destination");
    const Halves halves = toUb ? drain.halves : Halves::None;
    const int64_t rows = drain.rows / (halves == Halves::ByRows ? 2 : 1);
    const int64_t columns = drain.columns / (halves == Halves::ByColumns ? 2 : 1);
    if (halves != Halves::None && (drain.mode != NoQuant || drain.relu ||
            (halves == Halves::ByRows ? drain.rows % 2 : drain.columns % (2 * FRACTAL_ROWS)) != 0)) {
        Breach("field-range", "", "with dualDstCtl takes no conversion, and needs an even mSize or an nSize in "
            "multiples of 32");
    }
    int64_t bytes = 0;
    for (int64_t half = 0; half < (halves == Halves::None ? 1 : 2); ++half) {
        Core& owner = toUb ? VectorCoreOfBlock(halves == Halves::None ? drain.vectorCore : half) : *core;
        bytes = StoreOnChip(owner, dst, src, drain,
            PiecesOf(drain, dst.type, half * (drain.rows - rows), rows, half * (drain.columns - columns), columns));
    }
    Retire(Times().copyStart + bytes / DRAIN_BYTES_PER_CYCLE, bytes);
}

}  // namespace npusim
