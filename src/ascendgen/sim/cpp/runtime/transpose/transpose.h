// Instructions that write to places of their own choosing: transposes of blocks, and scatters.
#pragma once

#include "../vector.h"

namespace npusim {

constexpr int TRANSPOSED_BLOCKS = 16;

// One side of a TransDataTo5HD.
struct BlockList {
    Local blocks[TRANSPOSED_BLOCKS];
    int64_t repeatStride;
    bool highHalf;
};

// The view that starts at a result of GetPhyAddr.
Local BlockAt(const Call& call, uint64_t address);
// Reads a list of such addresses from on-chip memory.
void ReadAddresses(const Call& call, const Local& list, uint64_t* addresses);
// The vendor's checker measures each view of a list of tensors one stride beyond its last repeat.
void CheckListedViews(const BlockList& list, int64_t repeats);
void TransposeBlocks(const Call& call, DType type, const BlockList& dst, const BlockList& src, int64_t repeats);
// Turns each of `count` matrices, one of whose sides is the channels of an image.
void TransposeImages(const Call& call, const Local& dst, const Local& src, const Local& scratch, int64_t count,
    int64_t channels, int64_t pixels, bool toChannelsLast);

void Scatter(const Call& call, const Extent& extent, const Local& dst, const Operand& src, const Local& offsets,
    int64_t baseBytes);
void GatherBlocks(const Call& call, int64_t repeats, const Operand& dst, const Local& src, const Local& offsets);

}  // namespace npusim
