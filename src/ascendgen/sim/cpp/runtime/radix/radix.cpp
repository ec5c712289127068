#include "radix.h"

#include <stdlib.h>

#include "../chip.h"
#include "../lanes.h"

namespace npusim {
namespace {

// Assumed, as no figure is published: for each byte of the keys and each register of 256 of them.
constexpr double CYCLES_PER_PASS = 150;
constexpr int64_t BUCKET_BYTES = 512;

struct Entry {
    uint64_t key;
    uint64_t value;
    uint64_t index;
    uint64_t indexTaint;
    int64_t place;
};

uint64_t Element(const uint8_t* memory, const Local& tensor, int64_t place)
{
    uint64_t bits = 0;
    memcpy(&bits, memory + tensor.address + place * tensor.itemBytes, tensor.itemBytes);
    return bits;
}

// Bits that order as the values do.
uint64_t KeyOf(uint64_t bits, const Local& tensor)
{
    const uint64_t sign = uint64_t{1} << (8 * tensor.itemBytes - 1);
    if (IsFloat(tensor.type)) {
        return (bits & sign) != 0 ? bits ^ (sign | (sign - 1)) : bits | sign;
    }
    return (Only(tensor.type) & (types::I8 | types::I16 | types::I32 | types::I64)) != 0 ? bits ^ sign : bits;
}

void Put(const Local& tensor, int64_t place, uint64_t bits, uint64_t taint)
{
    if (tensor.buffer != 0) {
        memcpy(core->data + tensor.address + place * tensor.itemBytes, &bits, tensor.itemBytes);
        memcpy(core->taint + tensor.address + place * tensor.itemBytes, &taint, tensor.itemBytes);
    }
}

void Touch(const Local& tensor, int64_t count, Access access)
{
    if (tensor.buffer != 0) {
        CheckAligned(tensor, BLOCK_BYTES, "its operands");
        TouchLocal(tensor, tensor.address, tensor.address + count * tensor.itemBytes, access);
    }
}

}  // namespace

void SortValues(const Call& call, bool descends, int64_t count, const Local& dst, const Local& dstIndices,
    const Local& src, const Local& srcIndices, const Local& scratch, bool spoilsSource)
{
    Issue(call, Pipe::V);
    RequireType(src.type, {0, types::INTEGERS | types::FLOATS | types::BF16});
    Touch(src, count, spoilsSource ? Access::Write : Access::Read);
    Touch(srcIndices, count, Access::Read);
    Touch(dst, count, Access::Write);
    Touch(dstIndices, count, Access::Write);
    UseScratch(scratch.buffer != 0 ? &scratch : nullptr, BUCKET_BYTES + 5 * count, 0, nullptr, 0);
    static List<Entry> entries;
    entries.size = 0;
    for (int64_t place = 0; launch.holdsData && place < count; ++place) {
        const uint64_t value = Element(core->data, src, place);
        const bool hasIndex = srcIndices.buffer != 0;
        entries.Append({descends ? ~KeyOf(value, src) : KeyOf(value, src), value,
            hasIndex ? Element(core->data, srcIndices, place) : place,
            hasIndex ? Element(core->taint, srcIndices, place) : 0, place});
    }
    // One unknown value leaves every place unknown.
    const uint64_t taint = AnyTaint(core->taint + src.address, entries.size * src.itemBytes) ? ~uint64_t{0} : 0;
    qsort(entries.items, entries.size, sizeof(Entry), [](const void* first, const void* second) {
        const Entry& a = *static_cast<const Entry*>(first);
        const Entry& b = *static_cast<const Entry*>(second);
        return (a.key != b.key ? a.key < b.key : a.place < b.place) ? -1 : 1;
    });
    SetTaint(src.address, spoilsSource ? count * src.itemBytes : 0, TAINTED);
    for (uint32_t place = 0; place < entries.size; ++place) {
        Put(dst, place, entries[place].value, taint);
        Put(dstIndices, place, entries[place].index, entries[place].indexTaint | taint);
    }
    const int64_t passes = CeilDiv(count, REPEAT_BYTES) * src.itemBytes;
    RetireVector(passes, passes * CYCLES_PER_PASS, count * src.itemBytes);
}

}  // namespace npusim
