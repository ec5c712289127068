// Instructions that give one result for many elements.
#include "chip.h"
#include "floats.h"
#include "lanes.h"
#include "timing.h"

namespace npusim {
namespace {

constexpr double REGISTER_REDUCE_LATENCY = 19;

// One result, held until every source element has been read.
struct Reduced {
    uint64_t value;
    uint64_t index;
    uint8_t taint;
};

Reduced ReducePacked(Reduction kind, DType resultType, const Packed& src, int64_t first, int64_t count,
    int64_t perRepeat)
{
    const int64_t item = SizeOf(src.type);
    Reduced reduced = {0, 0, AnyTaint(src.taint + first * item, count * item) ? TAINTED : uint8_t{0}};
    const Values result = {reinterpret_cast<uint8_t*>(&reduced.value), resultType};
    reduced.index = first + ReduceValues(kind, result, Advance(src, first), count, perRepeat);
    return reduced;
}

Reduced Identity(Reduction kind, DType type)
{
    const float value = kind == Reduction::Sum ? 0 : kind == Reduction::Max ? -__builtin_inff() : __builtin_inff();
    return {type == DType::F16 ? FloatToHalf(value) : BitsOfFloat(value), 0, 0};
}

void Put(int64_t address, uint64_t bits, int64_t bytes, uint8_t taint)
{
    memcpy(core->data + address, &bits, bytes);
    memset(core->taint + address, taint, bytes);
}

// The position of the element at `index` among the active ones.
int64_t PositionOf(const Range* ranges, int64_t index)
{
    for (; index >= ranges->end - ranges->begin; ++ranges) {
        index -= ranges->end - ranges->begin;
    }
    return ranges->begin + index;
}

int64_t ActiveLanes(const Lanes& lanes, int64_t repeat, Range group)
{
    const int64_t lastLane = lanes.counted ? lanes.total - repeat * lanes.perRepeat : lanes.perRepeat;
    int64_t count = 0;
    for (int index = 0; index < lanes.maskRanges; ++index) {
        const int64_t end = Smaller(Smaller(lanes.mask[index].end, group.end), lastLane);
        count += Larger<int64_t>(end - Larger(lanes.mask[index].begin, group.begin), 0);
    }
    return count;
}

// The scratch holds each repeat's result. To trace an index back, it keeps those of the later rounds too.
void UseReduceScratch(const Local& scratch, Reduction kind, const Lanes& lanes, int64_t item, bool withIndex)
{
    int64_t results = lanes.repeats * (kind == Reduction::Sum ? 1 : 2);
    int64_t bytes = AlignUp(results * item, BLOCK_BYTES);
    while (withIndex && results > 2) {
        results = 2 * CeilDiv(results, lanes.perRepeat);
        bytes += AlignUp(results * item, BLOCK_BYTES);
    }
    CheckAligned(scratch, BLOCK_BYTES, "its scratch");
    TouchLocal(scratch, scratch.address, scratch.address + bytes, Access::Write);
    SetTaint(scratch.address, bytes, TAINTED);
}

// The 910B's Sum ends in a register, which the scalar pipe stores between flags of its own.
void StoreFromScalarPipe(const Call& call, const Local& dst)
{
    Order(Pipe::V, Pipe::S);
    Issue(call, Pipe::S);
    TouchLocal(dst, dst.address, dst.address + dst.itemBytes, Access::Write);
    Retire(Times().scalarAccess, dst.itemBytes);
    Order(Pipe::S, Pipe::V);
    Order(Pipe::S, Pipe::MTE3);
}

}  // namespace

void Reduce(const Call& call, Reduction kind, const Extent& extent, const Local& dst, const Operand& src,
    const Local& scratch, bool withIndex)
{
    Issue(call, Pipe::V);
    const bool sums = kind == Reduction::Sum;
    RequireType(dst.type, {types::FLOATS, sums ? types::INT64S : types::INTEGERS & ~types::INT8S});
    const int64_t item = dst.itemBytes;
    const Lanes lanes = ResolveLanes(extent, item);
    if (lanes.total == 0) {
        return;
    }
    if (withIndex && item == sizeof(uint16_t)) {
        CheckRange("the highest index", lanes.total - 1, 0, UINT16_MAX);
    }
    const Stream in(src, lanes, 1, "its source");
    in.Touch(Access::Read);
    const int64_t resultBytes = withIndex ? 2 * item : item;
    CheckAligned(dst, resultBytes, "its destination");
    const Reduced reduced =
        launch.holdsData ? ReducePacked(kind, dst.type, in.Load(), 0, lanes.total, lanes.perRepeat) : Reduced{};
    const bool viaRegister = !launch.is950 && sums && extent.form == Extent::Form::Count;
    if (launch.is950 ? sums : !viaRegister) {
        UseReduceScratch(scratch, kind, lanes, item, withIndex);
    }
    if (!viaRegister) {
        TouchLocal(dst, dst.address, dst.address + resultBytes, Access::Write);
    }
    const int64_t passes = viaRegister ? 1 : 3;
    const double between = launch.is950 ? REGISTER_REDUCE_LATENCY : Times().vectorStart + Times().reduceLatency;
    RetireVector(lanes.repeats, lanes.repeats * Times().repeatReduce + (passes - 1) * between, lanes.total * item, true);
    if (viaRegister) {
        StoreFromScalarPipe(call, dst);
    }
    Put(dst.address, reduced.value, item, reduced.taint);
    if (withIndex) {
        Put(dst.address + item, PositionOf(ActivePositions(lanes).items, reduced.index), item, reduced.taint);
    }
}

void ReduceGroups(const Call& call, Reduction kind, Group group, const Extent& extent, const Local& dst,
    int64_t dstStride, const Operand& src, ResultOrder order)
{
    Issue(call, Pipe::V);
    RequireType(src.tensor.type, {types::FLOATS, group == Group::Repeat ? types::INT16S | types::INT32S : 0});
    CheckRange("dstRepStride", dstStride, 0, UINT16_MAX);
    const Lanes lanes = ResolveLanes(extent, src.tensor.itemBytes);
    if (lanes.total == 0) {
        return;
    }
    const int64_t item = dst.itemBytes;
    const int64_t groups = group == Group::Repeat ? 1 : group == Group::Block ? 8 : lanes.perRepeat / 2;
    const int64_t width = lanes.perRepeat / groups;
    const int64_t resultBytes = order == ResultOrder::Value ? item : order == ResultOrder::Index ? 4 : 2 * item;
    CheckAligned(dst, Smaller(groups * resultBytes, BLOCK_BYTES), "its destination");
    const Stream in(src, lanes, 1, "its source");
    in.Touch(Access::Read);
    const Packed values = launch.holdsData ? in.Load() : Packed{};

    Range written = {dst.address, dst.address};
    int64_t consumed = 0;
    for (int64_t repeat = 0; repeat < lanes.repeats; ++repeat) {
        const int64_t firstOfRepeat = consumed;
        for (int64_t number = 0; number < groups; ++number) {
            const int64_t count = ActiveLanes(lanes, repeat, {number * width, (number + 1) * width});
            if (count == 0 && !launch.is950) {
                continue;
            }
            const int64_t address = dst.address + (repeat * dstStride * groups + number) * resultBytes;
            CheckInside(dst, dst.address, address + resultBytes, Access::Write);
            if (address != written.end) {
                TouchLocal(dst, written.begin, written.end, Access::Write);
                written.begin = address;
            }
            written.end = address + resultBytes;
            if (!launch.holdsData) {
                continue;
            }
            const Reduced reduced =
                count > 0 ? ReducePacked(kind, dst.type, values, consumed, count, count) : Identity(kind, dst.type);
            consumed += count;
            if (order != ResultOrder::Index) {
                Put(address + (order == ResultOrder::IndexValue ? item : 0), reduced.value, item, reduced.taint);
            }
            if (order != ResultOrder::Value) {
                const int64_t lane = PositionOf(lanes.mask, reduced.index - firstOfRepeat);
                Put(address + (order == ResultOrder::ValueIndex ? item : 0), lane,
                    order == ResultOrder::Index ? resultBytes : item, reduced.taint);
            }
        }
    }
    TouchLocal(dst, written.begin, written.end, Access::Write);
    const bool slow = group == Group::Repeat || (group == Group::Block && dst.type == DType::F16);
    RetireVector(lanes.repeats, lanes.repeats * (slow ? Times().repeatReduce : 1), lanes.total * item, true);
}

}  // namespace npusim
