// Reductions of each row, and of each column.
#include "operands.h"
#include "table.h"

namespace npusim::tiles {
namespace {

Op BeginReduction(const Call& call, const Tile& dst, const Tile& src)
{
    BeginVector(call);
    CheckRowMajor(src);
    CheckSameType(dst, src);
    CheckApart(dst, &src, false);
    return RequireInstruction(src.type).op;
}

void Accumulate(Op op, const Dense& total, const Dense& row)
{
    Evaluate(op, false, total, total, row, row.Count());
    total.InheritTaint(row);
}

}  // namespace

void ReduceRows(const Call& call, const Tile& dst, const Tile& src, const Tile& tmp)
{
    const Op op = BeginReduction(call, dst, src);
    if (dst.fullCols > 1) {
        CheckRowMajor(dst);
    }
    CheckValidRegion(dst, src.usedRows, dst.usedCols);
    const Dense values = Read(src, src.usedRows, src.usedCols);
    const int64_t perRepeat = REPEAT_BYTES / SizeOf(src.type);
    // The vendor promises only that the source's size is enough.
    if (!launch.is950 && values.cols > perRepeat) {
        UseScratch(&tmp, values.Bytes(), dst, &src);
    }
    const Reduction kind = op == Op::Add ? Reduction::Sum : op == Op::Max ? Reduction::Max : Reduction::Min;
    const Dense results = Allocate(src.type, values.rows, 1);
    for (int64_t index = 0; index < values.rows; ++index) {
        const Dense row = values.Row(index);
        ReduceValues(kind, results.Row(index), row, row.cols, perRepeat);
        if (AnyTaint(row.taint, row.Bytes())) {
            results.Taint(index);
        }
    }
    Write(dst, results);
    EndVector(src);
}

void ReduceColumns(const Call& call, const Tile& dst, const Tile& src, const Tile* tmp, bool pairwise)
{
    const Op op = BeginReduction(call, dst, src);
    CheckRowMajor(dst);
    CheckValidRegion(dst, dst.usedRows, src.usedCols);
    const Dense values = Read(src, src.usedRows, src.usedCols);
    int64_t rows = values.rows;
    if (pairwise) {
        UseScratch(tmp, CeilDiv(rows, 2) * values.Row(0).Bytes(), dst, &src);
    }
    while (rows > 1) {
        const int64_t kept = pairwise ? CeilDiv(rows, 2) : 1;
        for (int64_t row = kept; row < rows; ++row) {
            Accumulate(op, values.Row(row % kept), values.Row(row));
        }
        rows = kept;
    }
    Write(dst, values.Row(0));
    EndVector(src);
}

}  // namespace npusim::tiles
