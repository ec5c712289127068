// TLOAD and TSTORE.
#include "operands.h"

namespace npusim::tiles {
namespace {

constexpr int64_t MAX_ROWS = 4095;  // of a tile on a2a3, and of one copy on either chip

// The tensor as groups of lines. A line is contiguous: a row, or a column if the tile is column-major.
struct Walk {
    int64_t lines;  // in each group
    int64_t length;
    int64_t globalStep;
    int64_t localStep;
};

void CheckLayouts(const Tile& tile, const Global& tensor, Access access)
{
    const bool isOneLine = tile.rowMajor ? tile.fullRows == 1 : tile.fullCols == 1;
    if (tile.rowMajor != tensor.rowMajor && !(access == Access::Write && isOneLine)) {
        const Text name = Describe(tile);
        Fail("layout", name.chars, "pairs Layout::ND with a row-major tile and Layout::DN with a column-major one, "
            "but %s is the other kind", name.chars);
    }
    if (tensor.itemBytes != SizeOf(tile.type)) {
        Fail("unsupported-dtype", Describe(tile).chars, "does not convert, but is given a tile of %s and a tensor of "
            "%lld-byte elements", NameOf(tile.type), Printed(tensor.itemBytes));
    }
}

Walk Plan(const Tile& tile, const Global& tensor, Access access)
{
    CheckUsable(tile);
    CheckLayouts(tile, tensor, access);
    for (const int64_t extent : tensor.shape) {
        CheckRange("an extent of the global tensor", extent, 1, INT32_MAX);
    }
    const int64_t groups = tensor.shape[0] * tensor.shape[1] * tensor.shape[2];
    CheckValidRegion(tile, groups * tensor.shape[3], tensor.shape[4]);
    if (!tile.rowMajor && groups > 1) {
        Fail("not-modelled", "", "has a column-major tile and a tensor of more than two axes");
    }
    if (!launch.is950) {
        CheckRange("the rows of a tile on a2a3", tile.fullRows, 1, MAX_ROWS);
    }
    const int inner = tile.rowMajor ? 4 : 3;
    const int outer = tile.rowMajor ? 3 : 4;
    Walk walk = {tensor.shape[outer], tensor.shape[inner], tensor.shape[inner],
        tile.rowMajor ? tile.fullCols : tile.fullRows};
    if (walk.length > 1) {
        CheckRange("the innermost stride, which the chip ignores,", tensor.stride[inner], 1, 1);
    }
    if (walk.lines > 1) {
        walk.globalStep = tensor.stride[outer];
        CheckRange("the stride from one line to the next", walk.globalStep, walk.length, UINT32_MAX / tensor.itemBytes);
    }
    return walk;
}

int64_t GroupOffset(const Global& tensor, int64_t group)
{
    int64_t offset = 0;
    for (int axis = 2; axis >= 0; --axis) {
        offset += group % tensor.shape[axis] * tensor.stride[axis];
        group /= tensor.shape[axis];
    }
    return offset;
}

void Copy(const Call& call, const Tile& tile, const Global& tensor, const Walk& walk, Access access)
{
    const int64_t item = tensor.itemBytes;
    const int64_t gapBlocks = walk.localStep * item / BLOCK_BYTES - CeilDiv(walk.length * item, BLOCK_BYTES);
    for (int64_t group = 0; group < tensor.shape[0] * tensor.shape[1] * tensor.shape[2]; ++group) {
        for (int64_t line = 0; line < walk.lines; line += MAX_ROWS) {
            Local local = tile.place.memory;
            local.address += (group * walk.lines + line) * walk.localStep * item;
            local.type = tile.type;
            local.itemBytes = item;
            const int64_t offset = GroupOffset(tensor, group) + line * walk.globalStep;
            uint8_t* const global = static_cast<uint8_t*>(tensor.address) + offset * item;
            const Bursts bursts = {Smaller(MAX_ROWS, walk.lines - line), walk.length * item,
                (walk.globalStep - walk.length) * item, gapBlocks};
            if (access == Access::Read) {
                CopyIn(call, local, global, bursts, {});
            } else {
                CopyOut(call, global, local, bursts);
            }
        }
    }
}

}  // namespace

void Load(const Call& call, const Tile& dst, const Global& src)
{
    NoteCall(call);
    Copy(call, dst, src, Plan(dst, src, Access::Read), Access::Read);
    Claim(dst, dst.usedRows, dst.usedCols);
}

void Store(const Call& call, const Global& dst, const Tile& src)
{
    NoteCall(call);
    const Walk walk = Plan(src, dst, Access::Write);
    CheckStillHeld(src, src.usedRows, src.usedCols);
    Copy(call, src, dst, walk, Access::Write);
}

}  // namespace npusim::tiles
