#include "transpose.h"

#include "../chip.h"
#include "../lanes.h"
#include "../timing.h"

namespace npusim {
namespace {

constexpr Support TRANSPOSABLE = {types::FLOATS | types::INT8S | types::INT16S | types::INT32S, types::BF16};
constexpr int64_t MAX_SIDE = 4095;
constexpr double BLOCKS_PER_CYCLE_OF_GATHERB = 21 * 4 / 32.0;

using Blocks = uint8_t[TRANSPOSED_BLOCKS][BLOCK_BYTES];

// With one repeat, the chip adds the stride before it.
int64_t AddressOf(const BlockList& list, int block, int64_t repeat, int64_t repeats)
{
    return list.blocks[block].address + (repeats == 1 ? 1 : repeat) * list.repeatStride * BLOCK_BYTES;
}

// Blocks that follow each other, in the list or from one repeat to the next, are recorded as one range.
void TouchBlocks(const BlockList& list, int64_t repeats, int64_t first, int64_t bytes, Access access)
{
    const Local* tensor = &list.blocks[0];
    Range pending = {tensor->address, tensor->address};
    const bool byBlock = list.repeatStride == 1;
    for (int64_t step = 0; step < repeats * TRANSPOSED_BLOCKS; ++step) {
        const int block = byBlock ? step / repeats : step % TRANSPOSED_BLOCKS;
        const int64_t at = AddressOf(list, block, byBlock ? step % repeats : step / TRANSPOSED_BLOCKS, repeats) + first;
        if (at != pending.end || list.blocks[block].buffer != tensor->buffer) {
            TouchLocal(*tensor, pending.begin, pending.end, access);
            pending.begin = at;
        }
        tensor = &list.blocks[block];
        pending.end = at + bytes;
    }
    TouchLocal(*tensor, pending.begin, pending.end, access);
}

template <typename Item>
void TurnBlocks(Blocks& to, const Blocks& from, int firstColumn)
{
    constexpr int COLUMNS = Smaller<int>(TRANSPOSED_BLOCKS, BLOCK_BYTES / sizeof(Item));
    constexpr int PITCH = Larger<int>(TRANSPOSED_BLOCKS, BLOCK_BYTES / sizeof(Item));
    for (int column = 0; column < COLUMNS; ++column) {
        for (int row = 0; row < TRANSPOSED_BLOCKS; ++row) {
            reinterpret_cast<Item*>(to)[column * PITCH + row] =
                reinterpret_cast<const Item*>(from[row])[firstColumn + column];
        }
    }
}

void CheckRepeatsApart(const BlockList& dst, const BlockList& src, int64_t repeats)
{
    // For each block, the last call to write it. Numbers rise, so the table is never cleared.
    static uint32_t writtenBy[MAX_UB_BYTES / BLOCK_BYTES];
    static uint32_t serial;
    ++serial;
    for (int64_t repeat = 0; repeat < repeats; ++repeat) {
        for (int block = 0; block < TRANSPOSED_BLOCKS; ++block) {
            if (writtenBy[AddressOf(src, block, repeat, repeats) / BLOCK_BYTES] == serial) {
                const Text name = DescribeBuffer(src.blocks[block].buffer);
                return Breach("aliasing", name.chars, "has its destination overlapping its source in %s, so that one "
                    "repeat reads what an earlier one wrote", name.chars);
            }
        }
        for (int block = 0; block < TRANSPOSED_BLOCKS; ++block) {
            writtenBy[AddressOf(dst, block, repeat, repeats) / BLOCK_BYTES] = serial;
        }
    }
}

void MoveItem(int64_t to, int64_t from, int64_t bytes)
{
    memcpy(core->data + to, core->data + from, bytes);
    memcpy(core->taint + to, core->taint + from, bytes);
}

}  // namespace

Local BlockAt(const Call& call, uint64_t address)
{
    now.call = call;
    return ExposedView(reinterpret_cast<const void*>(address), BLOCK_BYTES);
}

void ReadAddresses(const Call& call, const Local& list, uint64_t* addresses)
{
    Issue(call, Pipe::V);
    CheckAligned(list, BLOCK_BYTES, "its list of addresses");
    TouchLocalScalar(list, list.address, TRANSPOSED_BLOCKS * sizeof(uint64_t), Access::Read);
    memcpy(addresses, core->data + list.address, TRANSPOSED_BLOCKS * sizeof(uint64_t));
}

void CheckListedViews(const BlockList& list, int64_t repeats)
{
    const int64_t needed = repeats == 0 ? 0 : (repeats * list.repeatStride + 1) * BLOCK_BYTES;
    for (const Local& view : list.blocks) {
        if (view.end - view.address < needed) {
            const Text name = DescribeBuffer(view.buffer);
            Breach("vendor-check", name.chars, "on tensors needs %lld bytes in each to pass the vendor's checks, and "
                "one in %s has %u; pass lists of addresses", Printed(needed), name.chars, view.end - view.address);
            return;
        }
    }
}

void TransposeBlocks(const Call& call, DType type, const BlockList& dst, const BlockList& src, int64_t repeats)
{
    Issue(call, Pipe::V);
    RequireType(type, TRANSPOSABLE);
    CheckRange("repeatTimes", repeats, 0, MAX_REPEATS);
    if (repeats == 0) {
        return;
    }
    for (int block = 0; block < TRANSPOSED_BLOCKS; ++block) {
        CheckAligned(src.blocks[block], BLOCK_BYTES, "each source");
        CheckAligned(dst.blocks[block], BLOCK_BYTES, "each destination");
    }
    const int64_t item = SizeOf(type);
    const int64_t bytes = item == 1 ? BLOCK_BYTES / 2 : BLOCK_BYTES;
    const int64_t readFrom = item == 1 && src.highHalf ? bytes : 0;
    const int64_t writtenFrom = item == 1 && dst.highHalf ? bytes : 0;
    TouchBlocks(src, repeats, readFrom, bytes, Access::Read);
    TouchBlocks(dst, repeats, writtenFrom, bytes, Access::Write);
    CheckRepeatsApart(dst, src, repeats);
    const auto turn = item == 1 ? TurnBlocks<uint8_t> : item == 2 ? TurnBlocks<uint16_t> : TurnBlocks<uint32_t>;
    for (int64_t step = 0; launch.holdsData && step < 2 * repeats; ++step) {
        uint8_t* const memory = step % 2 == 0 ? core->data : core->taint;
        alignas(uint32_t) Blocks from;
        alignas(uint32_t) Blocks to;
        for (int block = 0; block < TRANSPOSED_BLOCKS; ++block) {
            memcpy(from[block], memory + AddressOf(src, block, step / 2, repeats), BLOCK_BYTES);
        }
        turn(to, from, readFrom);
        for (int block = 0; block < TRANSPOSED_BLOCKS; ++block) {
            memcpy(memory + AddressOf(dst, block, step / 2, repeats) + writtenFrom, to[block], bytes);
        }
    }
    const int64_t moved = repeats * TRANSPOSED_BLOCKS * bytes;
    RetireVector(repeats, moved / REPEAT_BYTES, moved);
}

void TransposeImages(const Call& call, const Local& dst, const Local& src, const Local& scratch, int64_t count,
    int64_t channels, int64_t pixels, bool toChannelsLast)
{
    Issue(call, Pipe::V);
    RequireType(src.type, TRANSPOSABLE);
    CheckRange("cSize", channels, 0, MAX_SIDE);
    CheckRange("hSize * wSize", pixels, 0, MAX_SIDE);
    const int64_t item = src.itemBytes;
    if (pixels * item % BLOCK_BYTES != 0) {
        Breach("misaligned", "", "is given planes of %lld bytes, and they must be whole 32-byte blocks",
            Printed(pixels * item));
    }
    if (count * channels * pixels == 0) {
        return;
    }
    const Lanes lanes = ResolveLanes({Extent::Form::Count, count * channels * pixels}, item);
    const Operand operands[] = {Whole(dst), Whole(src)};
    const Stream out(operands[0], lanes, 0, "its destination");
    const Stream in(operands[1], lanes, 1, "its source");
    in.Touch(Access::Read);
    out.Touch(Access::Write);
    out.CheckApart(src, {0, lanes.total * item}, "its source");
    const Stream* const streams[] = {&out, &in};
    const int64_t needed = (toChannelsLast ? channels + 2 : 2 * channels + 1) * (item == 1 ? 32 : 16) * BLOCK_BYTES;
    UseScratch(&scratch, needed, needed, streams, 2);
    const int64_t rows = toChannelsLast ? channels : pixels;
    const int64_t columns = toChannelsLast ? pixels : channels;
    for (int64_t index = 0; launch.holdsData && index < lanes.total; ++index) {
        const int64_t within = index % (rows * columns);
        const int64_t to = index - within + within % columns * rows + within / columns;
        MoveItem(dst.address + to * item, src.address + index * item, item);
    }
    // The library turns every element twice, in groups of 16 blocks of each plane.
    const int64_t groups = count * CeilDiv(pixels * item, TRANSPOSED_BLOCKS * BLOCK_BYTES);
    RetireVector(2 * lanes.repeats, 3 * lanes.repeats + 3 * groups * Times().vectorStart, lanes.total * item);
}

void Scatter(const Call& call, const Extent& extent, const Local& dst, const Operand& src, const Local& offsets,
    int64_t baseBytes)
{
    Issue(call, Pipe::V);
    if (!launch.is950) {
        Fail("unsupported-call", "", "does not exist on %s", ThisChip().name);
    }
    RequireType(dst.type, {0, types::MOVABLE | types::INTEGERS});
    const int64_t item = dst.itemBytes;
    const Lanes lanes = ResolveLanes(extent, item);
    if (lanes.total == 0) {
        return;
    }
    CheckAligned(dst, BLOCK_BYTES, "its destination");
    const Operand denseOffsets = Whole(offsets);
    const Stream in(src, lanes, 1, "its source");
    const Stream places(denseOffsets, lanes, 2, "its offsets");
    in.Touch(Access::Read);
    places.Touch(Access::Read);
    const Packed packed = places.Load();
    const Range used = CheckOffsets(offsets, packed, lanes.total, item, baseBytes);
    const int64_t base = dst.address + baseBytes;
    TouchLocal(dst, base + used.begin, base + used.end, Access::Write);
    in.CheckApart(dst, {baseBytes + used.begin, baseBytes + used.end}, "its destination");
    places.CheckApart(dst, {baseBytes + used.begin, baseBytes + used.end}, "its destination");
    static bool taken[MAX_UB_BYTES];
    memset(taken + used.begin, 0, used.end - used.begin);
    const Packed values = in.Load();
    for (int64_t index = 0; launch.holdsData && index < lanes.total; ++index) {
        const uint32_t offset = reinterpret_cast<const uint32_t*>(packed.data)[index];
        if (taken[offset]) {
            const Text name = DescribeBuffer(offsets.buffer);
            Breach("aliasing", name.chars, "finds offset %u twice in %s, and the chip may keep either value", offset,
                name.chars);
        }
        taken[offset] = true;
        memcpy(core->data + base + offset, values.data + index * item, item);
        memcpy(core->taint + base + offset, values.taint + index * item, item);
    }
    RetireVector(lanes.repeats, lanes.total / Times().gatherElements, lanes.total * item);
}

void GatherBlocks(const Call& call, int64_t repeats, const Operand& dst, const Local& src, const Local& offsets)
{
    Issue(call, Pipe::V);
    RequireType(src.type, {types::U16 | types::U32, types::MOVABLE | types::INTEGERS});
    CheckRange("the repeat count", repeats, 0, MAX_REPEATS);
    const Lanes lanes = ResolveLanes({Extent::Form::Count, repeats * REPEAT_BYTES / src.itemBytes}, src.itemBytes);
    if (repeats == 0) {
        return;
    }
    const int64_t blocks = repeats * REPEAT_BYTES / BLOCK_BYTES;
    CheckAligned(src, BLOCK_BYTES, "its source");
    CheckAligned(offsets, BLOCK_BYTES, "its offsets");
    TouchLocal(offsets, offsets.address, offsets.address + blocks * sizeof(uint32_t), Access::Read);
    const Packed packed = {core->data + offsets.address, core->taint + offsets.address, DType::U32};
    const Range used = CheckOffsets(offsets, packed, blocks, BLOCK_BYTES, 0);
    TouchLocal(src, src.address + used.begin, src.address + used.end, Access::Read);
    const Stream out(dst, lanes, 0, "its destination");
    out.Touch(Access::Write);
    out.CheckApart(src, used, "its source");
    out.CheckApart(offsets, {0, blocks * 4}, "its offsets");
    const Packed result = out.Target();
    for (int64_t block = 0; launch.holdsData && block < blocks; ++block) {
        const int64_t from = src.address + reinterpret_cast<const uint32_t*>(packed.data)[block];
        memcpy(result.data + block * BLOCK_BYTES, core->data + from, BLOCK_BYTES);
        memcpy(result.taint + block * BLOCK_BYTES, core->taint + from, BLOCK_BYTES);
    }
    out.Store();
    RetireVector(repeats, blocks / BLOCKS_PER_CYCLE_OF_GATHERB, blocks * BLOCK_BYTES);
}

}  // namespace npusim
