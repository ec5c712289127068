// Register instructions that combine lanes or move them.
#include "function.h"

namespace npusim::reg {
namespace {

using namespace types;

constexpr Cost REDUCTION = {Unit::Alone, 1, 19};

// What a disabled lane counts as.
uint64_t IdentityOf(Reduction kind, Vector vector)
{
    const uint64_t sign = uint64_t{1} << (8 * vector.itemBytes - 1);
    if (kind == Reduction::Sum) {
        return 0;
    }
    if (IsFloat(vector.type)) {
        return (vector.type == DType::F16 ? 0x7c00 : 0x7f800000) | (kind == Reduction::Max ? sign : 0);
    }
    const bool isSigned = (Only(vector.type) & (I16 | I32 | I64)) != 0;
    return (kind == Reduction::Max ? 0 : sign | (sign - 1)) ^ (isSigned ? sign : 0);
}

void PutLane(Row& row, int itemBytes, int lane, uint64_t bits, bool tainted)
{
    memcpy(row.data + lane * itemBytes, &bits, itemBytes);
    memset(row.taint + lane * itemBytes, tainted ? TAINTED : 0, itemBytes);
}

}  // namespace

void Reduce(const Call& call, Reduction kind, Group group, Vector dst, Vector src, const Predicate& mask)
{
    Step step(call);
    RequireType(src.type, {0, group == Group::Pair ? FLOATS : FLOATS | INT16S | INT32S | INT64S});
    step.Uses(src);
    step.Uses(&mask);
    step.Finish(REDUCTION, dst);
    if (!launch.holdsData) {
        return;
    }
    const Input source(src);
    const int item = src.itemBytes;
    const int lanes = LaneCount(src);
    Row values;
    memcpy(values.data, source.data, source.bytes);
    memcpy(values.taint, source.taint, source.bytes);
    for (int lane = EnablesAll(mask, MaskStep(src)) ? lanes : 0; lane < lanes; ++lane) {
        const bool isDoubtful = BitAt(mask.taint, lane * MaskStep(src));
        if (isDoubtful || !BitAt(mask.bits, lane * MaskStep(src))) {
            PutLane(values, item, lane, IdentityOf(kind, src), isDoubtful);
        }
    }
    const int length = group == Group::Repeat ? lanes : group == Group::Block ? BLOCK_BYTES / item : 2;
    const bool widens = kind == Reduction::Sum && (Only(src.type) & INT16S) != 0;
    const DType type = !widens ? src.type : src.type == DType::I16 ? DType::I32 : DType::U32;
    Row result = {};
    for (int place = 0; place < lanes / length; ++place) {
        const int offset = place * length * item;
        const bool tainted = AnyTaint(values.taint + offset, length * item);
        uint64_t bits = 0;
        const int64_t index = ReduceValues(kind, {reinterpret_cast<uint8_t*>(&bits), type},
            {values.data + offset, src.type}, length, length);
        PutLane(result, SizeOf(type), place, bits, tainted);
        if (group == Group::Repeat && kind != Reduction::Sum) {
            PutLane(result, item, 1, index, tainted);
        }
    }
    Commit(dst, result);
}

void Arange(const Call& call, Vector dst, uint64_t first, bool falls)
{
    Step step(call);
    RequireType(dst.type, {0, I8 | I16 | I32 | I64 | FLOATS});
    step.Finish(INTEGER, dst);
    const int lanes = LaneCount(dst);
    Row result = {};
    for (int lane = 0; lane < lanes; ++lane) {
        const int count = falls ? lanes - 1 - lane : lane;
        const uint64_t bits = dst.type == DType::F32 ? BitsOfFloat(count) : dst.type == DType::F16 ? FloatToHalf(count)
                                                                                                   : count;
        PutLane(result, dst.itemBytes, lane, bits, false);
    }
    const Values values = {result.data, dst.type};
    Evaluate(Op::Add, false, values, values, Input({nullptr, dst.type, dst.itemBytes, 0}, first), lanes);
    Commit(dst, result);
}

void Spread(const Call& call, Vector dst, Vector src, bool fromLast, bool merges, const Predicate& mask)
{
    Step step(call);
    step.Uses(src);
    step.Uses(&mask);
    step.Uses(merges ? dst : Vector{});
    step.Finish(SHUFFLE, dst);
    const Input source(src);
    const int item = dst.itemBytes;
    const int offset = fromLast ? source.bytes - item : 0;
    Row result;
    CopyUnits(item, result.data, item, source.data + offset, 0, LaneCount(dst));
    CopyUnits(item, result.taint, item, source.taint + offset, 0, LaneCount(dst));
    Commit(dst, result, &mask, merges);
}

void Weave(const Call& call, Vector low, Vector high, Vector a, Vector b, bool interleaves)
{
    Step step(call);
    if (low.parts == high.parts) {
        Breach("aliasing", "", "needs two different destinations");
    }
    step.Uses(a);
    step.Uses(b);
    step.Finish(SHUFFLE, low);
    for (int part = 0; part < high.partCount; ++part) {
        high.parts[part].origin = low.parts->origin;
    }
    const Input sources[] = {Input(a), Input(b)};
    const int item = a.itemBytes;
    const int half = LaneCount(a) / 2;
    Row results[2];
    for (int index = 0; index < 4; ++index) {
        const int side = index / 2;
        const int from = index % 2;
        const int toByte = interleaves ? from * item : from * half * item;
        const int fromByte = interleaves ? side * half * item : side * item;
        const int toStep = interleaves ? 2 * item : item;
        CopyUnits(item, results[side].data + toByte, toStep, sources[from].data + fromByte, 3 * item - toStep, half);
        CopyUnits(item, results[side].taint + toByte, toStep, sources[from].taint + fromByte, 3 * item - toStep, half);
    }
    Commit(low, results[0]);
    Commit(high, results[1]);
}

void Resize(const Call& call, Vector dst, Vector src, bool high)
{
    Step step(call);
    RequireType(src.type, {0, INTEGERS});
    step.Uses(src);
    step.Finish(SHUFFLE, dst);
    const Input source(src);
    const int lanes = Smaller(LaneCount(dst), LaneCount(src));
    const int toByte = high && lanes < LaneCount(dst) ? REGISTER_BYTES / 2 : 0;
    const int fromByte = high && lanes < LaneCount(src) ? REGISTER_BYTES / 2 : 0;
    int64_t wide[REGISTER_BYTES];
    Row result = {};
    WidenIntegers({source.data + fromByte, src.type}, lanes, wide);
    NarrowIntegers({result.data + toByte, dst.type}, wide, lanes);
    WidenIntegers({source.taint + fromByte, src.type}, lanes, wide);
    NarrowIntegers({result.taint + toByte, dst.type}, wide, lanes);
    Commit(dst, result);
}

void Squeeze(const Call& call, Vector dst, Vector src, const Predicate& mask, bool forStore)
{
    Step step(call);
    step.Uses(src);
    step.Uses(&mask);
    step.Finish({Unit::Alone, 5, 7}, dst);
    const Input source(src);
    Row result = {};
    int kept = 0;
    for (int lane = 0, bit = 0; bit < REGISTER_BYTES; ++lane, bit += MaskStep(src)) {
        if (launch.holdsData && BitAt(mask.taint, bit)) {
            if (forStore) {
                Fail("uninitialised", "", "keeps lane %d or not according to uninitialised or padding data", lane);
            }
            memset(result.taint + kept * src.itemBytes, TAINTED, source.bytes - kept * src.itemBytes);
            break;
        }
        if (BitAt(mask.bits, bit)) {
            source.CopyLane(lane, result, kept++);
        }
    }
    Commit(dst, result);
    if (forStore && PendingSqueeze() >= 0) {
        Breach("register-misuse", "", "with STORE_REG must alternate with StoreUnAlign");
    }
    if (forStore) {
        PendingSqueeze() = kept * src.itemBytes;
    }
}

void CountBefore(const Call& call, Vector dst, const Predicate& mask)
{
    Step step(call);
    RequireType(dst.type, {0, INTEGERS & ~INT64S});
    step.Uses(&mask);
    step.Finish({Unit::Alone, 5, 7}, dst);
    Row result;
    uint64_t count = 0;
    bool tainted = false;
    for (int lane = 0, bit = 0; bit < REGISTER_BYTES; ++lane, bit += dst.itemBytes) {
        PutLane(result, dst.itemBytes, lane, count, tainted);
        count += BitAt(mask.bits, bit);
        tainted |= BitAt(mask.taint, bit);
    }
    Commit(dst, result);
}

void Permute(const Call& call, Vector dst, Vector src, Vector index)
{
    Step step(call);
    step.Uses(src);
    step.Uses(index);
    step.Finish({Unit::Alone, 4, 7}, dst);
    const Input source(src);
    const Input indices(index);
    Row result;
    for (int lane = 0, lanes = LaneCount(dst); lane < lanes; ++lane) {
        const int from = indices.Bits(lane) % lanes;
        PutLane(result, dst.itemBytes, lane, source.Bits(from), source.IsTainted(from) || indices.IsTainted(lane));
    }
    Commit(dst, result);
}

void Histogram(const Call& call, Vector dst, Vector src, int firstBin, bool accumulates, const Predicate& mask)
{
    Step step(call);
    RequireType(src.type, {0, U8});
    RequireType(dst.type, {0, U16});
    step.Uses(dst);
    step.Uses(src);
    step.Uses(&mask);
    step.Finish(REDUCTION, dst);
    int counts[UINT8_MAX + 1] = {};
    bool tainted = false;
    for (int lane = 0; lane < REGISTER_BYTES; ++lane) {
        counts[src.parts->data[lane]] += BitAt(mask.bits, lane);
        tainted |= BitAt(mask.taint, lane) || (BitAt(mask.bits, lane) && src.parts->taint[lane] != 0);
    }
    for (int bin = 1; accumulates && bin <= UINT8_MAX; ++bin) {
        counts[bin] += counts[bin - 1];
    }
    const int lanes = LaneCount(dst);
    CheckRange("the bin", firstBin, 0, UINT8_MAX + 1 - lanes);
    const Input old(dst);
    Row result;
    for (int lane = 0; lane < lanes; ++lane) {
        PutLane(result, dst.itemBytes, lane, old.Bits(lane) + counts[firstBin + lane], tainted || old.IsTainted(lane));
    }
    Commit(dst, result);
}

}  // namespace npusim::reg
