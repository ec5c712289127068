#include "operands.h"

namespace npusim::tiles {
namespace {

constexpr int64_t RESERVED_ADDRESS = 184 * 1024;
constexpr size_t ROOM_BYTES = 64 * MAX_UB_BYTES;

struct Holder {
    Tile tile;
    bool wasWritten;
};

// Cores run one after another, so one core's worth of state is enough.
List<Holder> holders;           // by identity; the first stands for "none"
uint32_t owners[MAX_UB_BYTES];  // the identity of the tile that last wrote each byte
size_t roomUsed;

uint8_t* TakeRoom(int64_t bytes)
{
    static uint8_t* const room = MapPages(ROOM_BYTES);
    uint8_t* const taken = room + roomUsed;
    roomUsed += AlignUp(bytes, BLOCK_BYTES);
    return static_cast<uint8_t*>(memset(taken, 0, bytes));
}

// The stretches of memory that hold the first `rows` x `cols` elements: rows, or columns in a column-major tile.
struct Lines {
    int64_t first;
    int64_t count;
    int64_t bytes;
    int64_t step;

    int64_t Start(int64_t line) const { return first + line * step; }
};

Lines LinesOf(const Tile& tile, int64_t rows, int64_t cols)
{
    const int64_t item = SizeOf(tile.type);
    if (tile.rowMajor) {
        return {tile.place.memory.address, rows, cols * item, tile.fullCols * item};
    }
    return {tile.place.memory.address, cols, rows * item, tile.fullRows * item};
}

void Touch(const Tile& tile, int64_t rows, int64_t cols, Access access)
{
    Lines lines = LinesOf(tile, rows, cols);
    if (lines.bytes == lines.step) {
        lines = {lines.first, 1, lines.count * lines.bytes, 0};
    }
    for (int64_t line = 0; line < lines.count; ++line) {
        TouchLocal(tile.place.memory, lines.Start(line), lines.Start(line) + lines.bytes, access);
    }
}

void Transfer(const Tile& tile, const Dense& dense, Access access)
{
    const int64_t item = SizeOf(tile.type);
    const int64_t piece = tile.rowMajor ? dense.cols : 1;
    for (int64_t index = 0; index < dense.Count(); index += piece) {
        const int64_t row = index / dense.cols;
        const int64_t position = tile.rowMajor ? row * tile.fullCols : index % dense.cols * tile.fullRows + row;
        const int64_t address = tile.place.memory.address + position * item;
        if (access == Access::Read) {
            memcpy(dense.data + index * item, core->data + address, piece * item);
            memcpy(dense.taint + index * item, core->taint + address, piece * item);
        } else {
            memcpy(core->data + address, dense.data + index * item, piece * item);
            memcpy(core->taint + address, dense.taint + index * item, piece * item);
        }
    }
}

bool Contains(const Local& outer, const Local& inner)
{
    return outer.address <= inner.address && inner.end <= outer.end;
}

// A tile within another, of a different type or shape, is taken to be a view that was meant.
bool IsViewOf(const Tile& a, const Tile& b)
{
    const bool alike = a.type == b.type && a.fullRows == b.fullRows && a.fullCols == b.fullCols;
    return !alike && (Contains(a.place.memory, b.place.memory) || Contains(b.place.memory, a.place.memory));
}

void CheckReservedAreaIsFree()
{
    for (const Holder& holder : holders) {
        if (holder.tile.place.memory.end > RESERVED_ADDRESS) {
            const Text name = Describe(holder.tile);
            Fail("ub-capacity", name.chars, "uses on-chip memory from byte %lld as scratch on a2a3, and %s lies there; "
                "keep all tiles below that byte, or pass a `tmp` tile", Printed(RESERVED_ADDRESS), name.chars);
        }
    }
}

}  // namespace

Dense Dense::Row(int64_t row) const
{
    const int64_t offset = row * cols * SizeOf(type);
    return {data + offset, taint + offset, type, 1, cols};
}

bool Dense::IsTainted(int64_t index) const
{
    return AnyTaint(taint + index * SizeOf(type), SizeOf(type));
}

void Dense::Taint(int64_t index) const
{
    memset(taint + index * SizeOf(type), TAINTED, SizeOf(type));
}

void Dense::InheritTaint(const Dense& source) const
{
    if (!AnyTaint(source.taint, source.Bytes())) {
        return;
    }
    for (int64_t index = 0; index < Count(); ++index) {
        if (source.IsTainted(index)) {
            Taint(index);
        }
    }
}

Dense Allocate(DType type, int64_t rows, int64_t cols)
{
    const int64_t bytes = rows * cols * SizeOf(type);
    return {TakeRoom(bytes), TakeRoom(bytes), type, rows, cols};
}

Dense Repeat(const Dense& pattern, int64_t rows, int64_t cols)
{
    const Dense all = Allocate(pattern.type, rows, cols);
    const int64_t item = SizeOf(pattern.type);
    for (int64_t index = 0; index < all.Count(); ++index) {
        const int64_t from = index / cols % pattern.rows * pattern.cols + index % cols % pattern.cols;
        memcpy(all.data + index * item, pattern.data + from * item, item);
        memcpy(all.taint + index * item, pattern.taint + from * item, item);
    }
    return all;
}

Dense Apply(Op op, bool precise, const Dense& a, const Dense& b)
{
    const Dense result = Allocate(a.type, a.rows, a.cols);
    Evaluate(op, precise, result, a, b, a.Count());
    result.InheritTaint(a);
    result.InheritTaint(b);
    return result;
}

Dense Converted(const Dense& values, DType type, Rounding mode)
{
    const Dense result = Allocate(type, values.rows, values.cols);
    npusim::Convert(mode, result, values, values.Count());
    result.InheritTaint(values);
    return result;
}

void StartKernel(const Call& call, int64_t blocks)
{
    static int64_t startedOn = -1;
    now.call = call;
    if (startedOn == BlockIndex()) {
        Fail("not-modelled", "", "starts a second kernel");
    }
    if (blocks != BlockCount()) {
        Fail("blocks", "", "starts %lld blocks", Printed(blocks));
    }
    startedOn = BlockIndex();
    holders.size = 0;
    holders.Append({});
    memset(owners, 0, sizeof(owners));
}

void CopyUnseen(void* to, const void* from, size_t bytes)
{
    memcpy(to, from, bytes);
}

void Assign(const Call& call, Tile& tile, int64_t address)
{
    if (holders.size == 0) {
        Refuse(call, "unsupported-call", "runs outside a kernel; start the kernel with <<<blocks, nullptr, stream>>>");
    }
    Local memory = PlaceBuffer(call, "Tile", address, BytesOf(tile));
    memory.type = tile.type;
    memory.itemBytes = SizeOf(tile.type);
    tile.place = {memory, holders.size};
    holders.Append({tile, false});
}

void BeginVector(const Call& call)
{
    // No a5 kernel of the vendor's has a vector barrier, and TSYNC refuses to make one (npu/a5/TSync.hpp).
    if (launch.is950) {
        Order(Pipe::V, Pipe::V);
    }
    Issue(call, Pipe::V);
    roomUsed = 0;
}

void EndVector(const Tile& tile, int64_t steps)
{
    const Lines lines = LinesOf(tile, tile.usedRows, tile.usedCols);
    const int64_t bytes = lines.count * lines.bytes;
    const int64_t repeats =
        lines.bytes == lines.step ? CeilDiv(bytes, REPEAT_BYTES) : lines.count * CeilDiv(lines.bytes, REPEAT_BYTES);
    RetireVector(repeats * steps, repeats * steps, bytes);
}

Text Describe(const Tile& tile)
{
    return DescribeBuffer(tile.place.memory.buffer);
}

int64_t BytesOf(const Tile& tile)
{
    return tile.fullRows * tile.fullCols * SizeOf(tile.type);
}

void CheckUsable(const Tile& tile)
{
    if (tile.place.identity == 0) {
        Fail("out-of-bounds", "", "uses a tile that TASSIGN never gave an address");
    }
    if (tile.type == DType::Other || SizeOf(tile.type) == sizeof(int64_t)) {
        Fail("not-modelled", "", "works on a tile of %s", NameOf(tile.type));
    }
    if (tile.usedRows <= 0 || tile.usedRows > tile.fullRows || tile.usedCols <= 0 || tile.usedCols > tile.fullCols) {
        const Text name = Describe(tile);
        Fail("valid-region", name.chars, "is given %s with a valid region of %lld x %lld, which must be from 1 x 1 to "
            "the tile's %lld x %lld", name.chars, Printed(tile.usedRows), Printed(tile.usedCols),
            Printed(tile.fullRows), Printed(tile.fullCols));
    }
}

void CheckRowMajor(const Tile& tile)
{
    CheckUsable(tile);
    if (!tile.rowMajor) {
        const Text name = Describe(tile);
        Fail("layout", name.chars, "needs %s to be row-major", name.chars);
    }
}

void CheckSameType(const Tile& tile, const Tile& model)
{
    CheckUsable(tile);
    if (tile.type != model.type) {
        const Text name = Describe(tile);
        Fail("unsupported-dtype", name.chars, "needs tiles of one type, but %s is %s beside %s; convert it with TCVT",
            name.chars, NameOf(tile.type), NameOf(model.type));
    }
}

void CheckValidRegion(const Tile& tile, int64_t rows, int64_t cols)
{
    if (tile.usedRows != rows || tile.usedCols != cols) {
        const Text name = Describe(tile);
        Fail("valid-region", name.chars, "works on %lld x %lld elements of %s, whose valid region is %lld x %lld",
            Printed(rows), Printed(cols), name.chars, Printed(tile.usedRows), Printed(tile.usedCols));
    }
}

void CheckApart(const Tile& dst, const Tile* source, bool mayCoincide)
{
    if (source == nullptr) {
        return;
    }
    const Lines a = LinesOf(dst, dst.usedRows, dst.usedCols);
    const Lines b = LinesOf(*source, source->usedRows, source->usedCols);
    const bool coincide = a.first == b.first && SizeOf(dst.type) == SizeOf(source->type) &&
                          (a.step == b.step || Larger(a.count, b.count) == 1);
    if (coincide && mayCoincide) {
        return;
    }
    for (int64_t i = 0, j = 0; i < a.count && j < b.count;) {
        if (a.Start(i) + a.bytes <= b.Start(j)) {
            ++i;
        } else if (b.Start(j) + b.bytes <= a.Start(i)) {
            ++j;
        } else {
            const Text name = Describe(dst);
            Fail("aliasing", name.chars, "writes %s %s %s", name.chars,
                coincide ? "before it has finished with the same bytes as" : "across part of", Describe(*source).chars);
        }
    }
}

void Claim(const Tile& tile, int64_t rows, int64_t cols)
{
    holders[tile.place.identity].wasWritten = true;
    const Lines lines = LinesOf(tile, rows, cols);
    for (int64_t line = 0; line < lines.count; ++line) {
        for (int64_t byte = 0; byte < lines.bytes; ++byte) {
            owners[lines.Start(line) + byte] = tile.place.identity;
        }
    }
}

// A tile that was never written is a view of whatever lies under it.
void CheckStillHeld(const Tile& tile, int64_t rows, int64_t cols)
{
    const Holder& own = holders[tile.place.identity];
    const Lines lines = LinesOf(tile, rows, cols);
    for (int64_t line = 0; own.wasWritten && line < lines.count; ++line) {
        for (int64_t address = lines.Start(line); address < lines.Start(line) + lines.bytes; ++address) {
            const uint32_t owner = owners[address];
            if (owner != 0 && owner != tile.place.identity && !IsViewOf(own.tile, holders[owner].tile)) {
                const Text name = Describe(tile);
                Fail("overlap", name.chars, "reads byte %lld of %s, which has been overwritten through %s; give the "
                    "tiles separate addresses, or join them with TRESHAPE", Printed(address - lines.first), name.chars,
                    Describe(holders[owner].tile).chars);
            }
        }
    }
}

Dense Read(const Tile& tile, int64_t rows, int64_t cols)
{
    CheckStillHeld(tile, rows, cols);
    Touch(tile, rows, cols, Access::Read);
    const Dense values = Allocate(tile.type, rows, cols);
    Transfer(tile, values, Access::Read);
    return values;
}

Dense ReadLike(Source source, const Tile& model)
{
    if (source.tile == nullptr) {
        const Dense one = Allocate(model.type, 1, 1);
        memcpy(one.data, &source.scalar, SizeOf(model.type));
        return Repeat(one, model.usedRows, model.usedCols);
    }
    CheckRowMajor(*source.tile);
    CheckSameType(*source.tile, model);
    CheckValidRegion(*source.tile, model.usedRows, model.usedCols);
    return Read(*source.tile, model.usedRows, model.usedCols);
}

void Write(const Tile& tile, const Dense& values)
{
    Touch(tile, values.rows, values.cols, Access::Write);
    Claim(tile, values.rows, values.cols);
    Transfer(tile, values, Access::Write);
}

Tile AsBytes(const Tile& tile)
{
    const int64_t item = SizeOf(tile.type);
    return {DType::U8, tile.fullRows, tile.fullCols * item, tile.usedRows, tile.usedCols * item, true, tile.place};
}

void UseScratch(const Tile* tmp, int64_t bytes, const Tile& dst, const Tile* a, const Tile* b)
{
    if (tmp == nullptr) {
        return CheckReservedAreaIsFree();
    }
    CheckUsable(*tmp);
    if (BytesOf(*tmp) < bytes) {
        const Text name = Describe(*tmp);
        Fail("out-of-bounds", name.chars, "needs %lld bytes of scratch, but %s has %lld", Printed(bytes), name.chars,
            Printed(BytesOf(*tmp)));
    }
    const Tile used = {DType::U8, 1, bytes, 1, bytes, true, tmp->place};
    const Tile* const operands[] = {&dst, a, b};
    for (const Tile* operand : operands) {
        CheckApart(used, operand, false);
    }
    const Dense junk = Allocate(DType::U8, 1, bytes);
    memset(junk.taint, TAINTED, bytes);
    Write(used, junk);
}

}  // namespace npusim::tiles
