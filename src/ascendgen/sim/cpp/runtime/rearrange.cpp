// Instructions that move elements to other lanes, or make them from their position.
#include "chip.h"
#include "lanes.h"
#include "timing.h"

namespace npusim {
namespace {

constexpr Support ANY_MOVABLE = {types::MOVABLE, types::INTEGERS};
constexpr int64_t ELEMENTS_PER_BRCB = 8;
constexpr int64_t TRANSPOSE_SIDE = 16;

inline void CopyItem(uint8_t* to, const uint8_t* from, int64_t item)
{
    // Constant sizes become single moves.
    if (item == 4) {
        memcpy(to, from, 4);
    } else if (item == 2) {
        memcpy(to, from, 2);
    } else {
        memcpy(to, from, item);
    }
}

inline void Place(const Packed& out, int64_t index, int64_t address, int64_t item)
{
    CopyItem(out.data + index * item, core->data + address, item);
    CopyItem(out.taint + index * item, core->taint + address, item);
}

// On the 910B the vendor's checker measures the source as if each repeat read 64 elements and began one block after the
// last, whatever the offsets say (asc-tools, kernel_vec_gather_check.cpp).
void CheckGatherSource(const Local& src, const Lanes& lanes)
{
    constexpr int64_t OFFSETS_PER_REPEAT = REPEAT_BYTES / sizeof(uint32_t);
    const int64_t repeats = lanes.counted ? Larger<int64_t>(lanes.total / lanes.perRepeat, 1) : lanes.repeats;
    const int64_t perRepeat = lanes.counted ? lanes.total : lanes.mask[lanes.maskRanges - 1].end;
    const int64_t needed = (repeats - 1) * BLOCK_BYTES + Smaller(perRepeat, OFFSETS_PER_REPEAT) * src.itemBytes;
    if (src.end - src.address < needed) {
        const Text name = DescribeBuffer(src.buffer);
        Breach("vendor-check", name.chars, "of %lld elements needs a source view of %lld bytes to pass the vendor's "
            "checks on the 910B, whatever its offsets, but %s leaves it %u", Printed(lanes.total), Printed(needed),
            name.chars, src.end - src.address);
    }
}

// The built-in patterns keep the even or odd elements, one of every four, or all.
bool BuiltInKeeps(int64_t pattern, int64_t lane)
{
    return pattern <= 2 ? lane % 2 == pattern - 1 : pattern == 7 || lane % 4 == pattern - 3;
}

int64_t Product(const uint32_t* shape, int rank)
{
    int64_t product = 1;
    for (int axis = 0; axis < rank; ++axis) {
        product *= shape[axis];
    }
    return product;
}

void CheckBroadcastShapes(const Local& dst, int rank, const uint32_t* dstShape, const uint32_t* srcShape)
{
    CheckRange("the rank", rank, 1, launch.is950 ? 9 : 2);
    for (int axis = 0; axis < rank; ++axis) {
        if (srcShape[axis] != 1) {
            CheckRange("a source extent other than 1", srcShape[axis], dstShape[axis], dstShape[axis]);
        }
    }
    const bool copiesRows = rank == 2 && srcShape[0] != dstShape[0] && srcShape[1] != 1;
    if (!launch.is950 && copiesRows && srcShape[1] * dst.itemBytes % BLOCK_BYTES != 0) {
        Fail("misaligned", "", "repeats rows of %u bytes, and on the 910B they must be whole 32-byte blocks",
            srcShape[1] * dst.itemBytes);
    }
}

}  // namespace

Range CheckOffsets(const Local& offsets, const Packed& packed, int64_t count, int64_t item, int64_t baseBytes)
{
    if (baseBytes % item != 0) {
        Fail("misaligned", "", "is given the base offset %lld, which is not a multiple of the element size",
            Printed(baseBytes));
    }
    if (!launch.holdsData) {
        return {0, item};
    }
    if (AnyTaint(packed.taint, count * sizeof(uint32_t))) {
        int64_t byte = 0;
        while (packed.taint[byte] == 0) {
            ++byte;
        }
        FailTainted(offsets, offsets.address + byte, "takes an address from");
    }
    const uint32_t* values = reinterpret_cast<const uint32_t*>(packed.data);
    Range range = {INT64_MAX, 0};
    for (int64_t index = 0; index < count; ++index) {
        if ((values[index] & (item - 1)) != 0) {
            const Text name = DescribeBuffer(offsets.buffer);
            Fail("misaligned", name.chars, "finds offset %u at element %lld of %s; offsets are bytes, and multiples of "
                "the element size %lld", values[index], Printed(index), name.chars, Printed(item));
        }
        range = {Smaller<int64_t>(range.begin, values[index]), Larger<int64_t>(range.end, values[index] + item)};
    }
    if (launch.is950 && item <= 2) {
        CheckRange("an offset", range.end - item, 0, (item << 16) - 1);
    }
    return range;
}

void Gather(const Call& call, const Extent& extent, const Operand& dst, const Local& src, const Local& offsets,
    int64_t baseBytes)
{
    Issue(call, Pipe::V);
    RequireType(src.type, ANY_MOVABLE);
    const int64_t item = src.itemBytes;
    const Lanes lanes = ResolveLanes(extent, item);
    if (!launch.is950) {
        CheckRange("the number of 256-byte repeats", lanes.total / lanes.perRepeat, 0, MAX_REPEATS);
    }
    if (lanes.total == 0) {
        return;
    }
    CheckAligned(src, BLOCK_BYTES, "its source");
    if (!launch.is950) {
        CheckGatherSource(src, lanes);
    }
    const Operand denseOffsets = Whole(offsets);
    const Stream out(dst, lanes, 0, "its destination");
    const Stream positions(denseOffsets, lanes, 1, "its offsets");
    positions.Touch(Access::Read);
    const Packed packed = positions.Load();
    const Range used = CheckOffsets(offsets, packed, lanes.total, item, baseBytes);
    const int64_t base = src.address + baseBytes;
    TouchLocal(src, base + used.begin, base + used.end, Access::Read);
    out.Touch(Access::Write);
    out.CheckApart(src, {baseBytes + used.begin, baseBytes + used.end}, "its source");
    out.CheckOverlap(positions, false);
    if (launch.holdsData) {
        const Packed result = out.Target();
        for (int64_t index = 0; index < lanes.total; ++index) {
            Place(result, index, base + reinterpret_cast<const uint32_t*>(packed.data)[index], item);
        }
        out.Store();
    }
    RetireVector(lanes.repeats, lanes.total / Times().gatherElements, lanes.total * item);
}

uint64_t Compress(const Call& call, const Extent& extent, const Local& dst, const Operand& src, const Operand& pattern,
    int64_t builtIn)
{
    Issue(call, Pipe::V);
    RequireType(dst.type, {types::MOVABLE, types::INT8S});
    const bool custom = pattern.kind == Operand::Kind::Tensor;
    if (!custom) {
        CheckRange("the pattern", builtIn, 1, 7);
    } else {
        CheckAligned(pattern.tensor, BLOCK_BYTES, "its pattern");
        RequireType(pattern.tensor.type, {dst.itemBytes == 1 ? types::U8 : dst.itemBytes == 2 ? types::U16 : types::U32, 0});
    }
    CheckAligned(dst, BLOCK_BYTES, "its destination");
    const int64_t item = dst.itemBytes;
    const Lanes lanes = ResolveLanes({Extent::Form::Count, extent.count}, item);
    const Local& bits = pattern.tensor;
    int64_t kept = 0;
    for (int64_t repeat = 0; lanes.total > 0 && repeat < extent.repeats; ++repeat) {
        Operand row = src;
        row.tensor.address += repeat * src.repeatStride * BLOCK_BYTES;
        row.repeatStride = 8 * src.blockStride;
        const Stream in(row, lanes, 1, "its source");
        in.Touch(Access::Read);
        const int64_t bitsAt = bits.address + repeat * pattern.repeatStride * BLOCK_BYTES;
        if (custom) {
            TouchLocal(bits, bitsAt, bitsAt + CeilDiv(lanes.total, 8), Access::Read);
        }
        const Packed values = in.Load();
        for (int64_t lane = 0; lane < lanes.total; ++lane) {
            const int64_t byte = bitsAt + lane / 8;
            if (custom && launch.holdsData && (core->taint[byte] >> lane % 8 & 1) != 0) {
                FailTainted(bits, byte, "takes an address from");
            }
            if (custom ? (core->data[byte] >> lane % 8 & 1) != 0 : BuiltInKeeps(builtIn, lane)) {
                const int64_t address = dst.address + kept++ * item;
                CheckInside(dst, dst.address, address + item, Access::Write);
                memmove(core->data + address, values.data + lane * item, item);
                memmove(core->taint + address, values.taint + lane * item, item);
            }
        }
    }
    TouchLocal(dst, dst.address, dst.address + kept * item, Access::Write);
    RetireVector(extent.repeats * lanes.repeats, 2.0 * extent.repeats * lanes.repeats, kept * item);
    return kept;
}

void BroadcastBlocks(const Call& call, int64_t repeats, const Operand& dst, const Local& src)
{
    Issue(call, Pipe::V);
    RequireType(src.type, ANY_MOVABLE);
    CheckRange("the repeat count", repeats, 0, MAX_REPEATS);
    CheckRange("dstBlkStride", dst.blockStride, 1, UINT16_MAX);
    const int64_t item = src.itemBytes;
    const Lanes lanes = ResolveLanes({Extent::Form::Count, repeats * REPEAT_BYTES / item}, item);
    if (repeats == 0) {
        return;
    }
    const Stream out(dst, lanes, 0, "its destination");
    const int64_t count = repeats * ELEMENTS_PER_BRCB;
    CheckAligned(src, BLOCK_BYTES, "its source");
    TouchLocal(src, src.address, src.address + count * item, Access::Read);
    out.Touch(Access::Write);
    out.CheckApart(src, {0, count * item}, "its source");
    if (launch.holdsData) {
        const Packed result = out.Target();
        const int64_t perBlock = BLOCK_BYTES / item;
        for (int64_t block = 0; block < count; ++block) {
            for (int64_t lane = 0; lane < perBlock; ++lane) {
                Place(result, block * perBlock + lane, src.address + block * item, item);
            }
        }
        out.Store();
    }
    RetireVector(repeats, repeats, repeats * REPEAT_BYTES);
}

void BroadcastAxes(const Call& call, const Local& dst, const Local& src, int rank, const uint32_t* dstShape,
    const uint32_t* srcShape, const Local* scratch)
{
    Issue(call, Pipe::V);
    RequireType(src.type, {types::FLOATS | types::INT8S, types::BF16 | types::INTEGERS});
    CheckBroadcastShapes(dst, rank, dstShape, srcShape);
    const int64_t item = src.itemBytes;
    const Lanes lanes = ResolveLanes({Extent::Form::Count, Product(dstShape, rank)}, item);
    const Lanes srcLanes = ResolveLanes({Extent::Form::Count, Product(srcShape, rank)}, item);
    const Operand operands[] = {Whole(dst), Whole(src)};
    const Stream out(operands[0], lanes, 0, "its destination");
    const Stream in(operands[1], srcLanes, 1, "its source");
    in.Touch(Access::Read);
    out.Touch(Access::Write);
    out.CheckApart(src, {0, srcLanes.total * item}, "its source");
    const Stream* const streams[] = {&out, &in};
    UseScratch(scratch, 0, lanes.total * item, streams, 2);
    const Packed result = out.Target();
    for (int64_t index = 0; launch.holdsData && index < lanes.total; ++index) {
        int64_t from = 0;
        int64_t rest = index;
        for (int64_t axis = rank - 1, stride = 1; axis >= 0; stride *= srcShape[axis], rest /= dstShape[axis--]) {
            from += srcShape[axis] == 1 ? 0 : rest % dstShape[axis] * stride;
        }
        Place(result, index, src.address + from * item, item);
    }
    RetireVector(2 * lanes.repeats, 2 * lanes.repeats + Times().vectorStart, lanes.total * item);
}

void Transpose16(const Call& call, const Local& dst, const Local& src)
{
    Issue(call, Pipe::V);
    RequireType(src.type, {types::INT16S | types::F16, 0});
    constexpr int64_t COUNT = TRANSPOSE_SIDE * TRANSPOSE_SIDE;
    const Lanes lanes = ResolveLanes({Extent::Form::Count, COUNT}, sizeof(uint16_t));
    const Operand operands[] = {Whole(dst), Whole(src)};
    const Stream out(operands[0], lanes, 0, "its destination");
    const Stream in(operands[1], lanes, 1, "its source");
    in.Touch(Access::Read);
    out.Touch(Access::Write);
    out.CheckOverlap(in, false);
    uint8_t room[2][COUNT * sizeof(uint16_t)];
    for (int64_t index = 0; index < COUNT; ++index) {
        const int64_t from = index % TRANSPOSE_SIDE * TRANSPOSE_SIDE + index / TRANSPOSE_SIDE;
        Place({room[0], room[1], src.type}, index, src.address + from * sizeof(uint16_t), sizeof(uint16_t));
    }
    memcpy(out.Target().data, room[0], sizeof(room[0]));
    memcpy(out.Target().taint, room[1], sizeof(room[1]));
    RetireVector(lanes.repeats, lanes.repeats, sizeof(room[0]));
}

void Progression(const Call& call, const Extent& extent, const Operand& dst, const Operand& first, const Operand& step)
{
    now.call = call;
    RequireType(dst.tensor.type, {types::ARITHMETIC, types::I8 | types::I64});
    const int64_t item = dst.tensor.itemBytes;
    const Lanes lanes = ResolveLanes(extent, item);
    if (lanes.total == 0) {
        return;
    }
    const Stream out(dst, lanes, 0, "its destination");
    if (!launch.is950) {
        // The 910B's library sets the first block one scalar at a time, and builds the rest from it with Adds.
        Issue(call, Pipe::S);
        const int64_t bytes = Smaller(BLOCK_BYTES, lanes.total * item);
        TouchLocal(dst.tensor, dst.tensor.address, dst.tensor.address + bytes, Access::Write);
        Retire(bytes / item * Times().scalarAccess, bytes);
        Order(Pipe::S, Pipe::V);
    }
    Issue(call, Pipe::V);
    out.Touch(Access::Write);
    if (launch.holdsData) {
        const Packed result = out.Target();
        int64_t index = 0;
        for (const Range& range : ActivePositions(lanes)) {
            for (int64_t position = range.begin; position < range.end; position += CHUNK) {
                const int64_t length = Smaller(CHUNK, range.end - position);
                int64_t wholes[CHUNK];
                for (int64_t offset = 0; offset < length; ++offset) {
                    wholes[offset] = position + offset;
                }
                const Values target = Advance(result, index);
                if (IsFloat(result.type)) {
                    Convert(Rounding::Rint, target, {reinterpret_cast<uint8_t*>(wholes), DType::I64}, length);
                } else {
                    NarrowIntegers(target, wholes, length);
                }
                index += length;
            }
        }
        Evaluate(Op::Mul, false, result, result, Stream(step, lanes, 1, "").Load(), lanes.total);
        Evaluate(Op::Add, false, result, result, Stream(first, lanes, 1, "").Load(), lanes.total);
        memset(result.taint, 0, lanes.total * item);
        out.Store();
    }
    const int64_t instructions = launch.is950 ? 1 : lanes.repeats + REPEAT_BYTES / BLOCK_BYTES - 2;
    RetireVector(lanes.repeats, lanes.repeats + (instructions - 1) * Times().vectorStart, lanes.total * item);
}

}  // namespace npusim
