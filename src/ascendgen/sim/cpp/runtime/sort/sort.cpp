#include "sort.h"

#include "../chip.h"
#include "../floats.h"
#include "../lanes.h"

namespace npusim {
namespace {

constexpr int64_t RUN = 32;
constexpr int64_t MAX_LIST = 4095;
constexpr double RECORDS_PER_CYCLE = 2;

// Cores take turns only where they wait for each other, so one copy serves them all.
uint16_t mergedCounts[MERGED_LISTS];
bool mergeWasSuspended;

float ScoreAt(int64_t address, DType type)
{
    uint32_t bits;
    memcpy(&bits, core->data + address, sizeof(bits));
    return type == DType::F16 ? HalfToFloat(bits) : FloatOfBits(bits);
}

// NaN counts as the greatest, since the library's TopK puts it first. Equal scores keep their order.
bool GoesBefore(float later, float earlier)
{
    return later > earlier || (later != later && earlier == earlier);
}

void CopyBytes(int64_t to, int64_t from, int64_t bytes)
{
    memcpy(core->data + to, core->data + from, bytes);
    memcpy(core->taint + to, core->taint + from, bytes);
}

void SortRun(int64_t to, const Local& scores, int64_t scoresAt, int64_t indicesAt)
{
    float keys[RUN];
    int order[RUN];
    for (int count = 0; count < RUN; ++count) {
        keys[count] = ScoreAt(scoresAt + count * scores.itemBytes, scores.type);
        int place = count;
        for (; place > 0 && GoesBefore(keys[count], keys[order[place - 1]]); --place) {
            order[place] = order[place - 1];
        }
        order[place] = count;
    }
    // Taken aside first, since the records may lie over their sources.
    uint8_t records[2][RUN][RECORD_BYTES] = {};
    for (int side = 0; side < 2; ++side) {
        const uint8_t* memory = side == 0 ? core->data : core->taint;
        for (int place = 0; place < RUN; ++place) {
            memcpy(records[side][place], memory + scoresAt + order[place] * scores.itemBytes, scores.itemBytes);
            memcpy(records[side][place] + 4, memory + indicesAt + order[place] * sizeof(uint32_t), sizeof(uint32_t));
        }
    }
    if (AnyTaint(core->taint + scoresAt, RUN * scores.itemBytes)) {
        memset(records[1], TAINTED, sizeof(records[1]));  // one unknown score leaves every place unknown
    }
    memcpy(core->data + to, records[0], sizeof(records[0]));
    memcpy(core->taint + to, records[1], sizeof(records[1]));
}

// Merges the lists, each `shift` bytes further on, into `dst` at `to`. Returns the records written.
int64_t MergeOnce(const Local& dst, int64_t to, const Merge& merge, int lists, int64_t shift)
{
    int64_t written = 0;
    bool unknown = false;
    memset(mergedCounts, 0, sizeof(mergedCounts));
    for (bool ended = false; !ended; ++written) {
        int best = -1;
        int64_t bestAt = 0;
        for (int list = 0; list < lists; ++list) {
            const int64_t at = merge.lists[list].address + shift + mergedCounts[list] * RECORD_BYTES;
            if (mergedCounts[list] == merge.lengths[list]) {
                continue;
            }
            unknown |= launch.holdsData && AnyTaint(core->taint + at, dst.itemBytes);
            if (best < 0 || GoesBefore(ScoreAt(at, dst.type), ScoreAt(bestAt, dst.type))) {
                best = list;
                bestAt = at;
            }
        }
        if (best < 0) {
            break;
        }
        const int64_t address = to + written * RECORD_BYTES;
        if (address + RECORD_BYTES > dst.end) {
            CheckInside(dst, to, address + RECORD_BYTES, Access::Write);
        }
        CopyBytes(address, bestAt, RECORD_BYTES);
        if (unknown) {
            SetTaint(address, RECORD_BYTES, TAINTED);
        }
        ended = ++mergedCounts[best] == merge.lengths[best] && merge.stopsAtAnEnd;
    }
    return written;
}

void CheckApart(const Local& dst, int64_t bytes, int64_t begin, int64_t end)
{
    if (begin < end && dst.address < end && begin < dst.address + bytes) {
        const Text name = DescribeBuffer(dst.buffer);
        Breach("aliasing", name.chars, "has its destination overlapping a source in %s, and this call needs them apart",
            name.chars);
    }
}

bool MayRepeat(const Merge& merge)
{
    bool may = merge.validBits == 15 && !merge.stopsAtAnEnd;
    for (int list = 1; list < MERGED_LISTS; ++list) {
        may &= merge.lengths[list] == merge.lengths[0] &&
               merge.lists[list].address == merge.lists[0].address + list * merge.lengths[0] * RECORD_BYTES;
    }
    return may;
}

void RetireRecords(int64_t records)
{
    RetireVector(CeilDiv(records, RUN), records / RECORDS_PER_CYCLE, records * RECORD_BYTES);
}

}  // namespace

void SortRuns(const Call& call, const Local& dst, const Local& scores, const Local& indices, int64_t runs)
{
    Issue(call, Pipe::V);
    RequireType(scores.type, {types::FLOATS, 0});
    CheckRange("the repeat count", runs, 0, MAX_REPEATS);
    const Lanes lanes = ResolveLanes({Extent::Form::Count, runs * RUN}, RECORD_BYTES);
    if (runs == 0) {
        return;
    }
    const Operand operands[] = {Whole(scores), Whole(indices)};
    Stream(operands[0], lanes, 1, "its scores").Touch(Access::Read);
    Stream(operands[1], lanes, 2, "its indices").Touch(Access::Read);
    CheckAligned(dst, BLOCK_BYTES, "its destination");
    TouchLocal(dst, dst.address, dst.address + lanes.total * RECORD_BYTES, Access::Write);
    for (int64_t run = 0; run < runs; ++run) {
        const int64_t scoresAt = scores.address + run * RUN * scores.itemBytes;
        const int64_t indicesAt = indices.address + run * RUN * sizeof(uint32_t);
        // A run may not read what an earlier one wrote.
        CheckApart(dst, run * RUN * RECORD_BYTES, scoresAt, run == 0 ? 0 : scoresAt + RUN * scores.itemBytes);
        CheckApart(dst, run * RUN * RECORD_BYTES, indicesAt, run == 0 ? 0 : indicesAt + RUN * sizeof(uint32_t));
        if (launch.holdsData) {
            SortRun(dst.address + run * RUN * RECORD_BYTES, scores, scoresAt, indicesAt);
        }
    }
    RetireRecords(lanes.total);
}

void MergeLists(const Call& call, const Local& dst, const Merge& merge)
{
    Issue(call, Pipe::V);
    RequireType(dst.type, {types::FLOATS, 0});
    if (merge.validBits != 3 && merge.validBits != 7 && merge.validBits != 15) {
        Fail("field-range", "", "is given %lld for validBit, which takes 3, 7 or 15", Printed(merge.validBits));
    }
    CheckRange("repeatTimes", merge.repeats, 0, MAX_REPEATS);
    if (merge.repeats > 1 && !MayRepeat(merge)) {
        Fail("field-range", "", "is given %lld for repeatTimes, which works only for four lists of one length that "
            "follow each other, without ifExhaustedSuspension", Printed(merge.repeats));
    }
    const int lists = __builtin_popcount(merge.validBits);
    int64_t total = 0;
    for (int list = 0; list < lists; ++list) {
        CheckRange("a list's length", merge.lengths[list], 0, MAX_LIST);
        total += merge.lengths[list];
    }
    CheckAligned(dst, BLOCK_BYTES, "its destination");
    int64_t written = 0;
    for (int64_t repeat = 0; repeat < merge.repeats; ++repeat) {
        const int64_t shift = repeat * total * RECORD_BYTES;
        for (int list = 0; list < lists; ++list) {
            const Local& src = merge.lists[list];
            if (merge.lengths[list] > 0) {
                CheckAligned(src, RECORD_BYTES, "each list");
                TouchLocal(src, src.address + shift, src.address + shift + merge.lengths[list] * RECORD_BYTES,
                    Access::Read);
            }
        }
        written += MergeOnce(dst, dst.address + shift, merge, lists, shift);
    }
    for (int list = 0; list < lists; ++list) {
        const int64_t records = (merge.repeats - 1) * total + merge.lengths[list];
        CheckApart(dst, written * RECORD_BYTES, merge.lists[list].address,
            merge.lists[list].address + records * RECORD_BYTES);
    }
    TouchLocal(dst, dst.address, dst.address + written * RECORD_BYTES, Access::Write);
    mergeWasSuspended = merge.stopsAtAnEnd;
    RetireRecords(written);
}

const uint16_t* MergedCounts(const Call& call)
{
    if (!mergeWasSuspended) {
        Refuse(call, "unsupported-call", "needs a MrgSort with ifExhaustedSuspension before it");
    }
    WaitForResult(Pipe::V);
    return mergedCounts;
}

void MergeRuns(const Call& call, const Local& records, const Local& scratch, int64_t runs)
{
    const int64_t total = runs * RUN;
    now.call = call;
    CheckInside(scratch, scratch.address, scratch.address + total * RECORD_BYTES, Access::Write);
    for (int64_t length = RUN; length < total; length *= MERGED_LISTS) {
        Order(Pipe::V, Pipe::V);
        Issue(call, Pipe::V);
        TouchLocal(records, records.address, records.address + total * RECORD_BYTES, Access::Write);
        TouchLocal(scratch, scratch.address, scratch.address + total * RECORD_BYTES, Access::Write);
        for (int64_t first = 0; first < total; first += MERGED_LISTS * length) {
            Merge merge = {};
            for (int list = 0; list < MERGED_LISTS; ++list) {
                merge.lists[list].address = records.address + (first + list * length) * RECORD_BYTES;
                merge.lengths[list] = Larger<int64_t>(0, Smaller(length, total - first - list * length));
            }
            MergeOnce(scratch, scratch.address + first * RECORD_BYTES, merge, MERGED_LISTS, 0);
        }
        CopyBytes(records.address, scratch.address, total * RECORD_BYTES);
        RetireRecords(total);
    }
    SetTaint(scratch.address, total * RECORD_BYTES, TAINTED);
}

}  // namespace npusim
