// From L1 to the cube's operand buffers.
#include "unit.h"

namespace npusim {
namespace {

// A matrix of fractals in on-chip memory.
struct Grid {
    int64_t start;
    int64_t bandStep;  // in fractals
    int64_t blockStep;
    int64_t bands;
    int64_t blocks;

    int64_t At(int64_t band, int64_t block) const
    {
        return start + (band * bandStep + block * blockStep) * FRACTAL_BYTES;
    }
};

void Touch(const Local& tensor, const Grid& grid, Access access)
{
    const bool byBand = grid.blockStep == 1 && grid.blocks > 1;
    Range pending = {grid.start, grid.start};
    for (int64_t index = 0; index < grid.bands * grid.blocks; ++index) {
        const int64_t at = byBand ? grid.At(index / grid.blocks, index % grid.blocks)
                                  : grid.At(index % grid.bands, index / grid.bands);
        if (at != pending.end) {
            TouchLocal(tensor, pending.begin, pending.end, access);
            pending.begin = at;
        }
        pending.end = at + FRACTAL_BYTES;
    }
    TouchLocal(tensor, pending.begin, pending.end, access);
}

// Fills the fractal at (`band`, `block`) of the transposed matrix.
template <typename Item>
void TurnFractal(uint8_t* memory, int64_t to, const Grid& src, int64_t band, int64_t block)
{
    constexpr int64_t WIDTH = BLOCK_BYTES / sizeof(Item);
    constexpr int64_t RUN = Smaller(WIDTH, FRACTAL_ROWS);
    for (int64_t column = 0; column < WIDTH; ++column) {
        const int64_t srcRow = block * WIDTH + column;
        for (int64_t row = 0; row < FRACTAL_ROWS; row += RUN) {
            const int64_t srcColumn = band * FRACTAL_ROWS + row;
            const Item* from = reinterpret_cast<const Item*>(memory + src.At(srcRow / FRACTAL_ROWS, srcColumn / WIDTH));
            from += srcRow % FRACTAL_ROWS * WIDTH + srcColumn % WIDTH;
            Item* out = reinterpret_cast<Item*>(memory + to) + row * WIDTH + column;
            for (int64_t index = 0; index < RUN; ++index) {
                out[index * WIDTH] = from[index];
            }
        }
    }
}

void TurnNibbles(uint8_t* memory, int64_t to, const Grid& src, int64_t band, int64_t block)
{
    constexpr int64_t WIDTH = 2 * BLOCK_BYTES;
    memset(memory + to, 0, FRACTAL_BYTES);
    for (int64_t index = 0; index < FRACTAL_ROWS * WIDTH; ++index) {
        const int64_t row = block * WIDTH + index % WIDTH;
        const int64_t column = band * FRACTAL_ROWS + index / WIDTH;
        const int64_t at = src.At(row / FRACTAL_ROWS, column / WIDTH) + (row % FRACTAL_ROWS * WIDTH + column % WIDTH) / 2;
        memory[to + index / 2] |= (memory[at] >> column % 2 * 4 & 15) << index % 2 * 4;
    }
}

void Move(const Grid& dst, const Grid& src, DType type, bool transposed)
{
    const int64_t bits = BitsIn(type);
    const auto turn = bits == 4 ? TurnNibbles : bits == 8 ? TurnFractal<uint8_t> : bits == 16 ? TurnFractal<uint16_t> : TurnFractal<uint32_t>;
    bool tainted = false;
    for (int64_t index = 0; launch.holdsData && !tainted && index < src.bands * src.blocks; ++index) {
        tainted = AnyTaint(core->taint + src.At(index % src.bands, index / src.bands), FRACTAL_BYTES);
    }
    for (int64_t index = 0; launch.holdsData && index < dst.bands * dst.blocks; ++index) {
        const int64_t band = index % dst.bands;
        const int64_t block = index / dst.bands;
        const int64_t to = dst.At(band, block);
        memset(core->taint + to, 0, FRACTAL_BYTES);
        for (int side = 0; side < 1 + tainted; ++side) {
            uint8_t* const memory = side == 0 ? core->data : core->taint;
            if (transposed) {
                turn(memory, to, src, band, block);
            } else {
                memcpy(memory + to, memory + src.At(band, block), FRACTAL_BYTES);
            }
        }
    }
}

void Load(const Local& dst, const Grid& to, const Local& src, const Grid& from, bool transposed)
{
    Touch(src, from, Access::Read);
    Touch(dst, to, Access::Write);
    Move(to, from, src.type, transposed);
}

// Returns whether this core has anything to do.
bool IssueLoad(const Call& call, const Local& dst, const Local& src)
{
    if (!RunsOnCube(call)) {
        return false;
    }
    Issue(call, Pipe::MTE1);
    RequireType(src.type, {~(types::INT64S | Only(DType::F64) | Only(DType::Bool)), 0});
    RequireIn(Memory::L1, src, BLOCK_BYTES, "its source");
    RequireIn(MemoryOf(dst) == Memory::L0B ? Memory::L0B : Memory::L0A, dst, FRACTAL_BYTES, "its destination");
    return true;
}

// A fractal takes 2 cycles, or 4 on the narrow way into L0B.
void RetireLoad(const Local& dst, int64_t fractals, bool narrowEverywhere = false, double extraPerFractal = 0)
{
    const bool narrow = MemoryOf(dst) == Memory::L0B && (!launch.is950 || narrowEverywhere);
    Retire(FRACTAL_LOAD_START_CYCLES + fractals * ((narrow ? 4 : 2) + extraPerFractal), fractals * FRACTAL_BYTES);
}

void CheckRunOn950(const Local& dst, const FractalRun& run)
{
    const bool intoRight = MemoryOf(dst) == Memory::L0B;
    if (run.asSquares && !intoRight) {
        Breach("unsupported-call", "", "cannot fill L0A on the 950; use LoadData2DParamsV2 with ifTranspose");
    }
    const bool movesStart = run.first != 0 && (run.srcStride != 1 || (run.transposed && intoRight));
    if (!run.asSquares && (run.dstGap != 0 || movesStart)) {
        Breach("unsupported-call", "", "with LoadData2DParams does not honour %s on the 950; use LoadData2DParamsV2",
            run.dstGap != 0 ? "dstGap" : "this startIndex");
    }
}

int64_t Places(const Image& image, const Patches& patches, int axis)
{
    const int64_t padded = axis == 0 ? image.height + image.pads[2] + image.pads[3]
                                     : image.width + image.pads[0] + image.pads[1];
    return (padded - patches.dilation[axis] * (patches.filter[axis] - 1) - 1) / patches.stride[axis] + 1;
}

// Lays out `rows` rows of one block of the matrix of patches at `to`.
void GatherPatches(int64_t to, const Local& src, const Patches& patches, int64_t firstRow, int64_t rows, int64_t block)
{
    const CubeSettings& settings = Settings();
    const Image& image = settings.images[patches.ofRightImage];
    const int64_t across = Places(image, patches, 1);
    const int64_t taps = patches.filter[0] * patches.filter[1];
    const int64_t plane = src.address + block / taps * image.height * image.width * BLOCK_BYTES;
    const int64_t top = block % taps / patches.filter[1] * patches.dilation[0] - image.pads[2];
    const int64_t left = block % patches.filter[1] * patches.dilation[1] - image.pads[0];
    rows = block / taps * WidthOf(src.type) < patches.channels ? rows : 0;
    rows = Smaller(rows, Places(image, patches, 0) * across - firstRow);
    for (int64_t row = 0, run; row < rows; row += run, to += run * BLOCK_BYTES) {
        const int64_t place = (firstRow + row) % across;
        const int64_t y = top + (firstRow + row) / across * patches.stride[0];
        const int64_t x = left + place * patches.stride[1];
        run = 1;
        if (y < 0 || y >= image.height || x < 0 || x >= image.width) {
            for (int64_t byte = 0; byte < BLOCK_BYTES; byte += src.itemBytes) {
                memcpy(core->data + to + byte, &settings.padValue, src.itemBytes);
            }
            SetTaint(to, BLOCK_BYTES, 0);
            continue;
        }
        if (patches.stride[1] == 1) {
            run = Smaller(rows - row, Smaller(across - place, image.width - x));
        }
        const int64_t from = plane + (y * image.width + x) * BLOCK_BYTES;
        TouchLocal(src, from, from + run * BLOCK_BYTES, Access::Read);
        if (launch.holdsData) {
            memcpy(core->data + to, core->data + from, run * BLOCK_BYTES);
            memcpy(core->taint + to, core->taint + from, run * BLOCK_BYTES);
        }
    }
}

void CheckPatches(const Local& dst, DType type, const Patches& patches, bool transposed)
{
    const Image& image = Settings().images[patches.ofRightImage];
    CheckRange("l1H", image.height, 0, INT16_MAX);
    CheckRange("l1W", image.width, 0, INT16_MAX);
    CheckRange("mStartPt", patches.firstRow, 0, INT16_MAX);
    for (int axis = 0; axis < 2; ++axis) {
        CheckRange("a stride", patches.stride[axis], 1, 63);
        CheckRange("a dilation", patches.dilation[axis], 1, UINT8_MAX);
    }
    if (transposed && !launch.is950 && BitsIn(type) < 16) {
        Breach("unsupported-dtype", "", "cannot turn %s on the way into %s on the 910B; use LoadDataWithTranspose",
            NameOf(type), NameOf(MemoryOf(dst)));
    }
    if (patches.firstColumn % WidthOf(type) != 0) {
        Breach("misaligned", "", "is given %lld for kStartPt, which must be a multiple of %lld",
            Printed(patches.firstColumn), Printed(WidthOf(type)));
    }
    if (patches.channels % WidthOf(type) != 0) {
        Fail("not-modelled", "", "is not modelled for a channelSize that does not fill whole 32-byte blocks");
    }
}

}  // namespace

void LoadRun(const Call& call, const Local& dst, const Local& src, const FractalRun& run)
{
    if (!IssueLoad(call, dst, src)) {
        return;
    }
    CheckRange("repeatTimes", run.count, 0, MAX_REPEATS);
    if (launch.is950) {
        CheckRunOn950(dst, run);
    }
    const int64_t width = WidthOf(src.type);
    if (run.transposed && !run.asSquares && width != FRACTAL_ROWS) {
        Fail("unsupported-dtype", "", "turns only 16-bit fractals, not %s; use LoadDataWithTranspose", NameOf(src.type));
    }
    const int64_t first = src.address + run.first * FRACTAL_BYTES;
    const int64_t bands = run.asSquares ? CeilDiv(width, FRACTAL_ROWS) : 1;
    const int64_t blocks = run.asSquares ? CeilDiv(FRACTAL_ROWS, width) : 1;
    if (run.count > 0 && !run.transposed) {
        Load(dst, {dst.address, 1 + run.dstGap, 0, run.count, 1}, src, {first, run.srcStride, 0, run.count, 1}, false);
    }
    for (int64_t index = 0; run.transposed && index < run.count; ++index) {
        const int64_t srcStep = 1 + run.srcGapInSquare;
        const int64_t dstStep = 1 + run.dstGapInSquare;
        Load(dst, {dst.address + index * (1 + run.dstGap) * FRACTAL_BYTES, dstStep, dstStep, bands, blocks}, src,
            {first + index * run.srcStride * FRACTAL_BYTES, srcStep, srcStep, bands, blocks}, true);
    }
    RetireLoad(dst, run.count * bands * blocks, run.asSquares);
}

void LoadTile(const Call& call, const Local& dst, const Local& src, const FractalTile& tile)
{
    if (!IssueLoad(call, dst, src)) {
        return;
    }
    if (!launch.is950) {
        Breach("unsupported-call", "", "takes LoadData2DParamsV2 only on the 950");
    }
    CheckRange("mStep", tile.bands, 0, MAX_REPEATS);
    CheckRange("kStep", tile.blocks, 0, MAX_REPEATS);
    if (tile.bands * tile.blocks == 0) {
        return;
    }
    const int64_t width = WidthOf(src.type);
    const int64_t first = tile.firstBlock * Larger(tile.srcStride, -tile.srcStride) + tile.firstBand;
    const Grid from = {src.address + first * FRACTAL_BYTES, 1, tile.srcStride, tile.bands, tile.blocks};
    Grid to = {dst.address, 1, tile.dstStride, tile.bands, tile.blocks};
    if (tile.transposed) {
        if (tile.bands * FRACTAL_ROWS % width != 0 || tile.blocks * width % FRACTAL_ROWS != 0) {
            Fail("field-range", "", "turns %s in whole squares, so %s must be a multiple of %lld", NameOf(src.type),
                width > FRACTAL_ROWS ? "mStep" : "kStep", Printed(Larger(width / FRACTAL_ROWS, FRACTAL_ROWS / width)));
        }
        to.bands = tile.blocks * width / FRACTAL_ROWS;
        to.blocks = tile.bands * FRACTAL_ROWS / width;
    }
    Load(dst, to, src, from, tile.transposed);
    RetireLoad(dst, tile.bands * tile.blocks);
}

void LoadPatches(const Call& call, const Local& dst, const Local& src, const Patches& patches)
{
    const Image& image = Settings().images[patches.ofRightImage];
    const PatchRepeats& repeats = Settings().repeats;
    if (!IssueLoad(call, dst, src) || image.height * image.width * patches.channels == 0 ||
        patches.rows * patches.columns * patches.filter[0] * patches.filter[1] * repeats.count == 0) {
        return;
    }
    const bool intoRight = MemoryOf(dst) == Memory::L0B;
    const bool transposed = patches.transposed || intoRight;
    CheckPatches(dst, src.type, patches, transposed);
    const int64_t width = WidthOf(src.type);
    const int64_t bandsEach = CeilDiv(patches.rows, FRACTAL_ROWS);
    const int64_t blocksEach = CeilDiv(patches.columns, width);
    const int64_t rows = patches.rows + (repeats.alongColumns ? 0 : (repeats.count - 1) * bandsEach * FRACTAL_ROWS);
    const int64_t blocks = blocksEach * (repeats.alongColumns ? repeats.count : 1);

    Grid to = {dst.address, 1, 0, CeilDiv(rows, FRACTAL_ROWS), blocks};
    if (transposed) {
        to.bands = CeilDiv(blocks * width, FRACTAL_ROWS);
        to.blocks = CeilDiv(intoRight || launch.is950 ? rows : AlignUp(rows, FRACTAL_ROWS), width);
    }
    if (launch.is950) {
        to.blockStep = patches.takesStrideFromRegister
            ? repeats.dstStride : CeilDiv(patches.transposed ? patches.columns : patches.rows, FRACTAL_ROWS);
    } else {
        to.bandStep = intoRight ? 1 : to.blocks;
        to.blockStep = intoRight ? to.bands : 1;
    }
    Touch(dst, to, Access::Write);

    // A cube core has no UB, so the patches are first laid out at its addresses, in whole squares.
    const int64_t side = Larger(width, FRACTAL_ROWS);
    const int64_t bands = AlignUp(rows, side) / FRACTAL_ROWS;
    const Grid laidOut = {0, 1, bands, bands, AlignUp(blocks * width, side) / width};
    CheckRange("the bytes of its tile", laidOut.At(0, laidOut.blocks), 0, MAX_UB_BYTES);
    SetTaint(0, laidOut.At(0, laidOut.blocks), TAINTED);
    for (int64_t index = 0; index < repeats.count * blocksEach; ++index) {
        const int64_t down = repeats.alongColumns ? 0 : index / blocksEach;
        const int64_t right = repeats.alongColumns ? index / blocksEach : 0;
        const int64_t block = index % blocksEach;
        GatherPatches(laidOut.At(down * bandsEach, right * blocksEach + block), src, patches,
            patches.firstRow + down * repeats.stride * FRACTAL_ROWS, patches.rows,
            patches.firstColumn / width + right * repeats.stride + block);
    }
    Move(to, laidOut, src.type, transposed);

    const int64_t step = patches.stride[1];
    const int64_t lines = CeilDiv(FRACTAL_ROWS, Places(image, patches, 1));
    const int64_t cycles = step > 8 || (step & (step - 1)) != 0 ? 16 : 2 * step + (lines > 1 ? lines : 0);
    RetireLoad(dst, to.bands * to.blocks, false, Smaller<int64_t>(cycles, 16) - 2);
}

}  // namespace npusim
