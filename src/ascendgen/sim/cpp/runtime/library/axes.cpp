// Reductions and running sums of a matrix.
#include "../chip.h"
#include "../lanes.h"
#include "../timing.h"
#include "library.h"

namespace npusim {
namespace {

Support SupportOf(Fold kind, bool isOfRowsOnly)
{
    switch (kind) {
        case Fold::Max: case Fold::Min:
            return {types::FLOATS, types::BF16 | types::INTEGERS};
        case Fold::Any: case Fold::All:
            return {types::F32 | types::U8, 0};
        default:
            return {isOfRowsOnly ? types::FLOATS : types::F32, kind == Fold::Sum ? types::INT32S | types::INT64S : 0};
    }
}

// The matrix with the axis to work along outermost, so that one step is one elementwise operation.
struct Lines {
    Packed values;
    int64_t count;
    int64_t width;
    int64_t item;

    // Combines `lines` lines from `from` on into those from `to` on.
    void Combine(Op op, int64_t to, int64_t from, int64_t lines) const
    {
        const Values target = Advance(values, to * width);
        Evaluate(op, false, target, target, Advance(values, from * width), lines * width);
        for (int64_t byte = 0; byte < lines * width * item; ++byte) {
            values.taint[to * width * item + byte] |= values.taint[from * width * item + byte] != 0 ? TAINTED : 0;
        }
    }

    void Transfer(const Local& tensor, const Rows& rows, bool eachRow, bool toTensor) const
    {
        const int64_t run = eachRow ? 1 : rows.length;
        for (int64_t index = 0; index < rows.count * rows.length; index += run) {
            const int64_t row = index / rows.length;
            const int64_t at = tensor.address + (row * rows.pitch + index % rows.length) * item;
            const int64_t place = (eachRow ? index % rows.length * rows.count + row : index) * item;
            uint8_t* const pairs[2][2] = {{values.data + place, core->data + at}, {values.taint + place, core->taint + at}};
            for (const auto& pair : pairs) {
                memcpy(pair[toTensor], pair[!toTensor], run * item);
            }
        }
    }
};

Lines Read(const Local& src, const Rows& rows, bool eachRow)
{
    static uint8_t* const room = MapPages(2 * MAX_UB_BYTES);
    const Lines lines = {{room, room + MAX_UB_BYTES, src.type}, eachRow ? rows.length : rows.count,
        eachRow ? rows.count : rows.length, src.itemBytes};
    CheckRange("the length of a row", rows.length, 1, rows.pitch);
    CheckRange("the number of rows", rows.count, 1, INT32_MAX);
    CheckAligned(src, BLOCK_BYTES, "its source");
    TouchLocal(src, src.address, src.address + ((rows.count - 1) * rows.pitch + rows.length) * lines.item, Access::Read);
    lines.Transfer(src, rows, eachRow, false);
    return lines;
}

void Write(const Local& dst, int64_t count, const Local* apartFrom, int64_t apartBytes, const Local* scratch,
    int64_t leastScratch)
{
    const Lanes lanes = ResolveLanes({Extent::Form::Count, count}, dst.itemBytes);
    const Operand whole = Whole(dst);
    const Stream out(whole, lanes, 0, "its destination");
    out.Touch(Access::Write);
    if (apartFrom != nullptr) {
        out.CheckApart(*apartFrom, {0, apartBytes}, "its source");
    }
    const Stream* const streams[] = {&out};
    UseScratch(scratch, leastScratch, leastScratch, streams, 1);
}

// The greatest power of two below `count`.
int64_t HalfOf(int64_t count)
{
    return count <= 1 ? 0 : int64_t{1} << (63 - __builtin_clzll(count - 1));
}

}  // namespace

void FoldMatrix(const Call& call, Fold kind, bool eachRow, const Local& dst, const Local& src, const Local* scratch,
    const Rows& rows, bool spoilsSource)
{
    Issue(call, Pipe::V);
    RequireType(src.type, SupportOf(kind, strncmp(call.name, "Reduce", 6) != 0));
    const Lines lines = Read(src, rows, eachRow);
    const int64_t bytes = ((rows.count - 1) * rows.pitch + rows.length) * lines.item;
    // The 910B adds the far rows to the near ones in its scratch, and so on by halves.
    const bool needsScratch = !launch.is950 && !eachRow && !spoilsSource;
    Write(dst, lines.width, &src, bytes, scratch, needsScratch ? HalfOf(rows.count) * rows.pitch * lines.item : 0);
    if (spoilsSource) {
        TouchLocal(src, src.address, src.address + bytes, Access::Write);
        SetTaint(src.address, bytes, TAINTED);
    }
    const Op op = kind == Fold::Max || kind == Fold::Any ? Op::Max : kind == Fold::Min || kind == Fold::All ? Op::Min
                : kind == Fold::Prod ? Op::Mul : Op::Add;
    int64_t steps = 1;
    for (int64_t left = lines.count; left > 1; left = HalfOf(left), ++steps) {
        lines.Combine(op, 0, HalfOf(left), left - HalfOf(left));
    }
    for (int64_t index = 0; kind == Fold::Mean && index < lines.width; ++index) {
        float room;
        const float mean = *WidenFloats(Advance(lines.values, index), 1, &room) * (1.0f / lines.count);
        NarrowFloats(Advance(lines.values, index), &mean, 1);
    }
    memcpy(core->data + dst.address, lines.values.data, lines.width * lines.item);
    memcpy(core->taint + dst.address, lines.values.taint, lines.width * lines.item);
    const int64_t repeats = rows.count * CeilDiv(rows.length * lines.item, REPEAT_BYTES);
    RetireVector(repeats, repeats + steps * Times().vectorStart + (eachRow ? rows.count * Times().repeatReduce : 0),
        bytes);
}

void ScanMatrix(const Call& call, bool eachRow, const Local& dst, const Local* lastRow, const Local& src,
    const Local* scratch, const Rows& rows)
{
    Issue(call, Pipe::V);
    RequireType(src.type, {types::FLOATS, 0});
    const int64_t rowBytes = rows.length * src.itemBytes;
    if (rowBytes % BLOCK_BYTES != 0) {
        Breach("misaligned", "", "is given rows of %lld bytes, and they must be whole 32-byte blocks", Printed(rowBytes));
    }
    const Lines lines = Read(src, rows, eachRow);
    Write(dst, rows.count * rows.length, nullptr, 0, scratch, 0);
    // The sums are kept in float32 whatever the type.
    for (int64_t lane = 0; lane < lines.width; ++lane) {
        float sum = 0;
        uint8_t taint = 0;
        for (int64_t index = lane; index < lines.count * lines.width; index += lines.width) {
            float room;
            sum += *WidenFloats(Advance(lines.values, index), 1, &room);
            NarrowFloats(Advance(lines.values, index), &sum, 1);
            taint |= AnyTaint(lines.values.taint + index * lines.item, lines.item) ? TAINTED : 0;
            memset(lines.values.taint + index * lines.item, taint, lines.item);
        }
    }
    lines.Transfer(dst, rows, eachRow, true);
    if (lastRow != nullptr) {
        Write(*lastRow, rows.length, nullptr, 0, nullptr, 0);
        memmove(core->data + lastRow->address, core->data + dst.address + (rows.count - 1) * rowBytes, rowBytes);
        memmove(core->taint + lastRow->address, core->taint + dst.address + (rows.count - 1) * rowBytes, rowBytes);
    }
    const int64_t repeats = lines.count * CeilDiv(lines.width * sizeof(float), REPEAT_BYTES) * (eachRow ? 3 : 1);
    RetireVector(repeats, repeats + lines.count * Times().vectorStart, rows.count * rowBytes);
}

}  // namespace npusim
