// Comparing and selecting. A mask has one bit per element, lowest first, and one row per row of data.
#include "operands.h"
#include "table.h"

namespace npusim::tiles {
namespace {

constexpr int64_t SELECT_SCRATCH_BYTES = 32;

// The bytes of `mask` that an instruction reaches, `rowBytes` in each row of `data`.
Tile MaskRows(const Tile& mask, const Tile& data, int64_t rowBytes)
{
    CheckRowMajor(mask);
    CheckValidRegion(mask, data.usedRows, mask.usedCols);
    Tile bytes = AsBytes(mask);
    if (bytes.fullCols < rowBytes) {
        const Text name = Describe(mask);
        Fail("out-of-bounds", name.chars, "needs %lld bytes in each row of %s, which has %lld", Printed(rowBytes),
            name.chars, Printed(bytes.fullCols));
    }
    bytes.usedCols = rowBytes;
    return bytes;
}

// TSELS passes its scalar through `tmp`. It writes it from the scalar pipe, and orders only its own read after that.
void PassScalar(const Call& call, const Tile& tmp, const Tile& dst, const Tile& mask, const Tile& a)
{
    Issue(call, Pipe::S);
    UseScratch(&tmp, SELECT_SCRATCH_BYTES, dst, &mask, &a);
    Retire(0, SELECT_SCRATCH_BYTES);
    Order(Pipe::S, Pipe::V);
    Issue(call, Pipe::V);
    Read(AsBytes(tmp), 1, SELECT_SCRATCH_BYTES);
}

}  // namespace

void Compare(const Call& call, const Tile& mask, const Tile& a, Source b, Comparison mode)
{
    BeginVector(call);
    CheckUsable(a);
    RequireInstruction(a.type);
    const bool invertsEquality = mode == Comparison::NE && !launch.is950;
    if (a.type == DType::I32 && mode != Comparison::EQ && mode != Comparison::NE && !launch.is950) {
        Fail("unsupported-dtype", "", "tests int32 for equality on a2a3, whatever the mode; compare as float, or test "
            "the result of TMAX");
    }
    const Dense first = ReadLike({&a}, a);
    const Dense second = ReadLike(b, a);
    const Dense results = Allocate(DType::U8, first.rows, first.cols);
    CompareValues(invertsEquality ? Comparison::EQ : mode, results.data, first, second, first.Count());
    results.InheritTaint(first);
    results.InheritTaint(second);

    // Whole repeats are compared, so the bits past the valid width are junk.
    const Tile rows = MaskRows(mask, a, AlignUp(first.cols, REPEAT_BYTES / SizeOf(a.type)) / 8);
    CheckApart(rows, &a, false);
    CheckApart(rows, b.tile, false);
    const Dense bits = Allocate(DType::U8, rows.usedRows, rows.usedCols);
    memset(bits.taint, TAINTED, bits.Bytes());
    for (int64_t index = 0; index < results.Count(); ++index) {
        const int64_t column = index % results.cols;
        const int64_t byte = index / results.cols * bits.cols + column / 8;
        bits.data[byte] |= (results.data[index] ^ invertsEquality) << column % 8;
        bits.taint[byte] ^= !results.IsTainted(index) << column % 8;
    }
    Write(rows, bits);
    EndVector(a);
}

void Select(const Call& call, const Tile& dst, const Tile& mask, const Tile& a, Source b, const Tile& tmp)
{
    BeginVector(call);
    CheckRowMajor(dst);
    CheckUsable(a);
    RequireInstruction(dst.type);
    const Tile rows = MaskRows(mask, dst, CeilDiv(dst.usedCols, 8));
    if (!launch.is950 && b.tile == nullptr) {
        PassScalar(call, tmp, dst, rows, a);
    } else if (!launch.is950) {
        UseScratch(&tmp, SELECT_SCRATCH_BYTES, dst, &a, b.tile);
    }
    const Dense bits = Read(rows, rows.usedRows, rows.usedCols);
    const Dense ifSet = ReadLike({&a}, dst);
    const Dense result = ReadLike(b, dst);
    CheckApart(dst, &rows, false);
    CheckApart(dst, &a, true);
    CheckApart(dst, b.tile, true);
    const int64_t item = SizeOf(dst.type);
    for (int64_t index = 0; index < result.Count(); ++index) {
        const int64_t column = index % result.cols;
        const int64_t byte = index / result.cols * bits.cols + column / 8;
        if (bits.taint[byte] >> column % 8 & 1) {
            result.Taint(index);
        } else if (bits.data[byte] >> column % 8 & 1) {
            memcpy(result.data + index * item, ifSet.data + index * item, item);
            memcpy(result.taint + index * item, ifSet.taint + index * item, item);
        }
    }
    Write(dst, result);
    EndVector(dst);
}

}  // namespace npusim::tiles
