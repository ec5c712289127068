#include "nddma.h"

#include "../chip.h"
#include "../global.h"
#include "../timing.h"

namespace npusim {
namespace {

constexpr int64_t MOST_SIZE = (1 << 20) - 1;
constexpr int64_t MOST_SOURCE_STRIDE = (int64_t{1} << 40) - 1;
// No throughput is published. This takes the engine to move 64 bytes of a row, or one element apart, in a cycle.
constexpr double PIECES_PER_CYCLE = 1;

struct Transfer {
    const Local& dst;
    Region& region;
    const Dimension* dimensions;
    bool repeatsEdge;
    uint64_t value;
};

int64_t Padded(const Dimension& dimension)
{
    return dimension.left + dimension.size + dimension.right;
}

// A null `from` is padding.
void MoveRun(Transfer& transfer, int64_t to, const uint8_t* from, int64_t bytes)
{
    memcpy(core->data + to, from != nullptr ? from : static_cast<const void*>(&transfer.value), bytes);
    if (from != nullptr) {
        LoadGlobalTaint(transfer.region, from, bytes, core->taint + to);
    } else {
        memset(core->taint + to, 0, bytes);
    }
}

void Move(Transfer& transfer, int axis, int64_t to, const uint8_t* from)
{
    const Dimension& dimension = transfer.dimensions[axis];
    const int64_t item = transfer.dst.itemBytes;
    const bool isDense = axis == 0 && from != nullptr && dimension.srcStride == 1 && dimension.dstStride == 1;
    for (int64_t index = -dimension.left; index < dimension.size + dimension.right; ++index) {
        const int64_t nearest = Smaller(Larger<int64_t>(index, 0), dimension.size - 1);
        const bool isPadding = from == nullptr || (nearest != index && !transfer.repeatsEdge);
        const uint8_t* source = isPadding ? nullptr : from + nearest * dimension.srcStride * item;
        const int64_t target = to + (index + dimension.left) * dimension.dstStride * item;
        if (axis > 0) {
            Move(transfer, axis - 1, target, source);
        } else {
            const int64_t count = isDense && index == 0 ? dimension.size : 1;
            MoveRun(transfer, target, source, count * item);
            index += count - 1;
        }
    }
}

// The elements on one side, as runs of neighbours that repeat over the remaining dimensions.
struct Footprint {
    struct Axis {
        int64_t count;
        int64_t stride;
    };

    void Add(int64_t count, int64_t stride)
    {
        if (count > 1) {
            int place = rank++;
            for (; place > 0 && axes[place - 1].stride > stride; --place) {
                axes[place] = axes[place - 1];
            }
            axes[place] = {count, stride};
            span += (count - 1) * stride;
        }
    }

    // Returns how many runs there are.
    int64_t Merge()
    {
        for (; first < rank && axes[first].stride <= run; ++first) {
            run += (axes[first].count - 1) * axes[first].stride;
        }
        int64_t runs = 1;
        for (int axis = first; axis < rank; ++axis) {
            runs *= axes[axis].count;
        }
        return runs;
    }

    int64_t StartOf(int64_t index) const
    {
        int64_t start = 0;
        for (int axis = first; axis < rank; index /= axes[axis++].count) {
            start += index % axes[axis].count * axes[axis].stride;
        }
        return start;
    }

    Axis axes[MOST_DIMENSIONS] = {};
    int rank = 0;
    int first = 0;
    int64_t run = 1;
    int64_t span = 1;
};

void CheckApart(const Footprint& written, const Local& dst)
{
    int64_t span = 1;
    for (int axis = 0; axis < written.rank; ++axis) {
        if (written.axes[axis].stride < span) {
            const Text name = DescribeBuffer(dst.buffer);
            Fail("aliasing", name.chars, "has a loopDstStride of %lld inside loops that span %lld elements of %s; "
                "destinations must not overlap or interleave", Printed(written.axes[axis].stride), Printed(span),
                name.chars);
        }
        span += (written.axes[axis].count - 1) * written.axes[axis].stride;
    }
}

}  // namespace

void LoadDimensions(const Call& call, const Local& dst, const void* src, const Dimension* dimensions, int rank,
    bool repeatsEdge, uint64_t value)
{
    Issue(call, Pipe::MTE2);
    const int64_t item = dst.itemBytes;
    Footprint read;
    Footprint written;
    bool isEmpty = false;
    bool isPadded = false;
    for (int axis = 0; axis < rank; ++axis) {
        const Dimension& dimension = dimensions[axis];
        CheckRange("loopSize", dimension.size, 0, MOST_SIZE);
        // The stride of a loop that runs once is never used.
        CheckRange("loopSrcStride", dimension.size > 1 ? dimension.srcStride : 0, 0, MOST_SOURCE_STRIDE);
        CheckRange("loopDstStride", Padded(dimension) > 1 ? dimension.dstStride : 0, 0, MOST_SIZE);
        CheckRange("the padding", Larger(dimension.left, dimension.right), 0, UINT8_MAX);
        read.Add(dimension.srcStride != 0 ? dimension.size : 1, dimension.srcStride);
        written.Add(Padded(dimension), dimension.dstStride);
        isEmpty |= dimension.size == 0;
        isPadded |= Padded(dimension) != dimension.size;
    }
    if (item == sizeof(uint64_t) && isPadded) {
        CheckRange("the padding value of an 8-byte type", repeatsEdge ? 1 : value, 0, 0);
    }
    if (isEmpty) {
        return;
    }
    CheckAligned(dst, item, "its on-chip operand");
    CheckApart(written, dst);
    CheckInside(dst, dst.address, dst.address + written.span * item, Access::Write);
    const uint8_t* global = static_cast<const uint8_t*>(src);
    Region& region = FindRegion(global, read.span * item, Access::Read);
    const int64_t reads = read.Merge();
    for (int64_t run = IsReadOnly(region) ? reads - 1 : 0; run < reads; ++run) {
        TouchGlobal(region, global + read.StartOf(run) * item, read.run * item, Access::Read);
    }
    const int64_t writes = written.Merge();
    for (int64_t run = 0; run < writes; ++run) {
        const int64_t begin = dst.address + written.StartOf(run) * item;
        TouchLocal(dst, begin, begin + written.run * item, Access::Write);
    }
    if (launch.holdsData) {
        Transfer transfer = {dst, region, dimensions, repeatsEdge, value};
        Move(transfer, rank - 1, dst.address, global);
    }
    const int64_t elements = writes * written.run;
    const Dimension& inner = dimensions[0];
    const int64_t piece = inner.srcStride <= 1 && inner.dstStride == 1 ? Padded(inner) : 1;
    const double engineCycles = elements / piece * Larger(piece * item / Times().loadRate, 1 / PIECES_PER_CYCLE);
    const int64_t occupied = reads * AlignUp(read.run * item, BLOCK_BYTES);
    RetireTransfer({src, reads * read.run * item, occupied, Access::Read}, Larger(engineCycles, occupied / Times().loadRate));
}

}  // namespace npusim
