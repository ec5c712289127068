// Filling L1 and the small tables.
#include "unit.h"

namespace npusim {
namespace {

constexpr int64_t MAX_ROWS = 16384;

void CheckMatrices(const Matrices& all)
{
    const int64_t mostStride = launch.is950 ? int64_t{1} << 40 : UINT16_MAX;
    CheckRange("the number of matrices", all.count, 0, 4095);
    CheckRange("nValue", all.rows, 0, MAX_ROWS);
    CheckRange("dValue", all.columns, 0, launch.is950 ? (1 << 21) - 1 : UINT16_MAX);
    if (all.count * all.rows * all.columns == 0) {
        return;
    }
    CheckRange("srcDValue", all.srcPitch, 1, mostStride);
    CheckRange("dstNzC0Stride", all.dstBlockStride, 1, MAX_ROWS);
    CheckRange("dstNzNStride", all.dstRowStride, 1, MAX_ROWS);
    if (all.count > 1) {
        CheckRange("the stride between source matrices", all.srcMatrixStride, 0, mostStride);
        CheckRange("dstNzMatrixStride", all.dstMatrixStride, 0, launch.is950 ? UINT32_MAX : UINT16_MAX);
    }
}

// Copies one row, or one column, of a matrix to its places in the blocks that start at `start`.
void PlaceLine(uint8_t* start, const uint8_t* from, int64_t line, const Matrices& all, int64_t item)
{
    const int64_t blockStep = all.dstBlockStride * BLOCK_BYTES;
    const int64_t rowStep = all.dstRowStride * BLOCK_BYTES;
    if (all.byColumns) {
        uint8_t* to = start + line * item / BLOCK_BYTES * blockStep + line * item % BLOCK_BYTES;
        for (int64_t row = 0; row < all.rows; ++row) {
            memcpy(to + row * rowStep, from + row * item, item);
        }
        return;
    }
    uint8_t* to = start + line * rowStep;
    int64_t left = all.columns * item;
    for (; left >= BLOCK_BYTES; left -= BLOCK_BYTES, from += BLOCK_BYTES, to += blockStep) {
        memcpy(to, from, BLOCK_BYTES);
    }
    memcpy(to, from, left);
}

void CopyMatrix(const Local& dst, int64_t start, const uint8_t* global, const Matrices& all)
{
    const int64_t item = dst.itemBytes;
    const int64_t lines = all.byColumns ? all.columns : all.rows;
    const int64_t lineBytes = (all.byColumns ? all.rows : all.columns) * item;
    const int64_t pitch = all.srcPitch * item;
    Region& region = FindRegion(global, (lines - 1) * pitch + lineBytes, Access::Read);
    for (int64_t line = IsReadOnly(region) ? lines - 1 : 0; line < lines; ++line) {
        TouchGlobal(region, global + line * pitch, lineBytes, Access::Read);
    }

    const int64_t blocks = CeilDiv(all.columns * item, BLOCK_BYTES);
    const int64_t together = all.dstRowStride == 1 ? all.rows : 1;
    for (int64_t block = 0; block < blocks; ++block) {
        for (int64_t row = 0; row < all.rows; row += together) {
            const int64_t at = start + (block * all.dstBlockStride + row * all.dstRowStride) * BLOCK_BYTES;
            TouchLocal(dst, at, at + together * BLOCK_BYTES, Access::Write);
            SetTaint(at, together * BLOCK_BYTES, 0);
            if (block == blocks - 1) {
                memset(core->data + at, 0, together * BLOCK_BYTES);  // each row is filled up with zeros
            }
        }
    }
    static uint8_t* const taint = MapPages(LOCAL_BYTES);
    for (int64_t line = 0; launch.holdsData && line < lines; ++line) {
        PlaceLine(core->data + start, global + line * pitch, line, all, item);
        if (!IsReadOnly(region)) {
            LoadGlobalTaint(region, global + line * pitch, lineBytes, taint);
            PlaceLine(core->taint + start, taint, line, all, item);
        }
    }
}

void CopyToTable(const Local& dst, const Local& src, const LocalBursts& bursts)
{
    const bool isBias = MemoryOf(dst) == Memory::Bias;
    RequireIn(Memory::L1, src, BLOCK_BYTES, "its source");
    CheckAligned(dst, isBias ? 64 : 128, "its destination");
    const bool widens = isBias && src.itemBytes < dst.itemBytes;
    if (isBias) {
        RequireType(src.type, {types::FLOATS | types::I32, types::BF16});
        RequireType(dst.type, {src.type == DType::I32 ? types::I32 : types::F32, 0});
    }
    if (isBias && launch.is950 && !widens && bursts.length % 2 != 0) {
        Breach("field-range", "", "is given %lld for blockLen, which must be even for the bias table on the 950",
            Printed(bursts.length));
    }
    const int64_t unit = (isBias ? 64 : 128) / (launch.is950 ? 2 : 1);
    const int64_t bytes = bursts.counted ? AlignUp(bursts.length * BLOCK_BYTES, unit) : bursts.length * unit;
    const int64_t written = widens ? 2 * bytes : bytes;
    for (int64_t burst = 0; burst < bursts.count; ++burst) {
        const int64_t from = src.address + burst * (bytes + bursts.srcGap * BLOCK_BYTES);
        const int64_t to = dst.address + burst * (written + bursts.dstGap * unit);
        TouchLocal(src, from, from + bytes, Access::Read);
        TouchLocal(dst, to, to + written, Access::Write);
        if (widens) {
            Convert(Rounding::None, {core->data + to, dst.type}, {core->data + from, src.type}, bytes / src.itemBytes);
            ElementTaint taint(bytes / src.itemBytes);
            taint.Add({core->data + from, core->taint + from, src.type});
            taint.StoreIn({core->data + to, core->taint + to, dst.type});
        } else {
            memcpy(core->data + to, core->data + from, bytes);
            memcpy(core->taint + to, core->taint + from, bytes);
        }
    }
    Retire(FRACTAL_LOAD_START_CYCLES + bursts.count * bytes / TABLE_BYTES_PER_CYCLE, bursts.count * bytes);
}

// A vector core of the 950 writes into the L1 of its cube core.
void CopyToCubeCore(const Local& dst, const Local& src, const LocalBursts& bursts)
{
    CheckAligned(src, BLOCK_BYTES, "its source");
    RequireIn(Memory::L1, dst, BLOCK_BYTES, "its destination");
    Core& cube = CubeCoreOfBlock();
    const int64_t bytes = bursts.length * BLOCK_BYTES;
    for (int64_t burst = 0; burst < bursts.count; ++burst) {
        const int64_t from = src.address + burst * (bytes + bursts.srcGap * BLOCK_BYTES);
        const int64_t to = dst.address + burst * (bytes + bursts.dstGap * BLOCK_BYTES);
        TouchLocal(src, from, from + bytes, Access::Read);
        TouchLocalOf(cube, dst, to, to + bytes, Access::Write);
        memcpy(cube.data + to, core->data + from, bytes);
        memcpy(cube.taint + to, core->taint + from, bytes);
    }
    Retire(Times().copyStart + bursts.count * bytes / DRAIN_BYTES_PER_CYCLE, bursts.count * bytes);
}

void CopyBetweenMemories(const Call& call, const Local& dst, const Local& src, const LocalBursts& bursts)
{
    const bool onCube = RunsOnCube(call);
    const Memory to = MemoryOf(dst);
    if (to == Memory::Bias || to == Memory::Scales) {
        if (onCube) {
            Issue(call, to == Memory::Bias ? Pipe::MTE1 : Pipe::FIX);
            CopyToTable(dst, src, bursts);
        }
    } else if (MemoryOf(src) != Memory::UB || !launch.is950) {
        Fail("not-modelled", "", "from %s to %s is not modelled on %s", NameOf(MemoryOf(src)), NameOf(to),
            ThisChip().name);
    } else if (!onCube) {
        Issue(call, Pipe::MTE3);
        CopyToCubeCore(dst, src, bursts);
    }
}

// Linking the cube unit in is what makes a mixed launch start cube cores.
[[maybe_unused]] const bool ANNOUNCED = (cubeHooks.copy = CopyBetweenMemories);

}  // namespace

CubeUnit& Unit()
{
    if (core->cubeUnit == nullptr) {
        core->cubeUnit = Reallocate(nullptr, sizeof(CubeUnit));
        *static_cast<CubeUnit*>(core->cubeUnit) = {};
    }
    return *static_cast<CubeUnit*>(core->cubeUnit);
}

CubeSettings& Settings()
{
    return Unit().settings;
}

void RequireIn(Memory memory, const Local& tensor, int64_t alignment, const char* operand)
{
    if (MemoryOf(tensor) != memory) {
        const Text name = DescribeBuffer(tensor.buffer);
        Fail("wrong-memory", name.chars, "needs %s in %s, but %s is in %s", operand, NameOf(memory), name.chars,
            NameOf(MemoryOf(tensor)));
    }
    CheckAligned(tensor, alignment, operand);
}

void CopyToFractals(const Call& call, const Local& dst, const void* src, const Matrices& all)
{
    if (!RunsWith(call, dst)) {
        return;
    }
    Issue(call, Pipe::MTE2);
    CheckMatrices(all);
    if (all.count * all.rows * all.columns == 0) {
        return;
    }
    RequireIn(core->isCube ? Memory::L1 : Memory::UB, dst, BLOCK_BYTES, "its destination");
    const int64_t item = dst.itemBytes;
    for (int64_t matrix = 0; matrix < all.count; ++matrix) {
        CopyMatrix(dst, dst.address + matrix * all.dstMatrixStride * item,
            static_cast<const uint8_t*>(src) + matrix * all.srcMatrixStride * item, all);
    }
    const int64_t length = all.byColumns ? all.rows : all.columns;
    const int64_t bytes = all.count * all.rows * all.columns * item;
    const int64_t lineBytes = AlignUp(length * item, BLOCK_BYTES);
    const int64_t occupied = bytes / (length * item) * Larger(lineBytes, all.srcPitch == length ? 0 : LEAST_ROW_BYTES);
    const int64_t inMemory = OccupiedBytes(src, bytes / (length * item), length * item, all.srcPitch * item);
    RetireTransfer({src, bytes, inMemory, Access::Read},
        Larger(occupied, inMemory) / (core->isCube ? Times().cubeLoadRate : Times().loadRate));
}

void FillFractals(const Call& call, const Local& dst, int64_t repeats, int64_t units, int64_t gap, uint64_t value)
{
    if (!RunsOnCube(call)) {
        return;
    }
    const Memory memory = MemoryOf(dst);
    const bool inL0 = !launch.is950 && (memory == Memory::L0A || memory == Memory::L0B);
    const int64_t unit = inL0 ? FRACTAL_BYTES : BLOCK_BYTES;
    Issue(call, inL0 ? Pipe::MTE1 : Pipe::MTE2);
    RequireType(dst.type, {types::MOVABLE, 0});
    RequireIn(inL0 ? memory : Memory::L1, dst, unit, "its destination");
    CheckRange("repeatTimes", repeats, 0, INT16_MAX);
    CheckRange("blockNum", units, 0, INT16_MAX);
    CheckRange("dstGap", gap, 0, INT16_MAX);
    for (int64_t repeat = 0; repeat < repeats; ++repeat) {
        const int64_t start = dst.address + repeat * (units + gap) * unit;
        TouchLocal(dst, start, start + units * unit, Access::Write);
        SetTaint(start, units * unit, 0);
        for (int64_t at = start; launch.holdsData && at < start + units * unit; at += dst.itemBytes) {
            memcpy(core->data + at, &value, dst.itemBytes);
        }
    }
    Retire(FRACTAL_LOAD_START_CYCLES + repeats * units * unit / DRAIN_BYTES_PER_CYCLE, repeats * units * unit);
}

}  // namespace npusim
