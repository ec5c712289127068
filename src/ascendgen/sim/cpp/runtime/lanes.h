// From counts, masks, repeats and strides to the bytes that an operand covers.
#pragma once

#include "arithmetic.h"
#include "state.h"

namespace npusim {

struct Range {
    int64_t begin;
    int64_t end;
};

// The elements that an instruction works on. A position counts lanes from the start of the first repeat.
struct Lanes {
    int64_t perRepeat;
    int64_t repeats;
    int64_t total;
    bool counted;  // the first `total` positions, with no mask
    int maskRanges;
    Range mask[64];  // the active lanes of each repeat
};

// `widestItem` is the size of the operands' widest element, which sets the lanes of a repeat.
Lanes ResolveLanes(const Extent& extent, int64_t widestItem);
// The active positions, as ranges in rising order. The list lasts until the next call.
const List<Range>& ActivePositions(const Lanes& lanes);

// One operand of the current instruction. Each of those in use at once needs its own `slot`.
class Stream {
public:
    static constexpr int SLOTS = 3;

    Stream(const Operand& operand, const Lanes& lanes, int slot, const char* role);

    void Touch(Access access) const;
    // No data if the operand is absent.
    Packed Load() const;
    // Where to put results, which Store then moves into place.
    Packed Target() const;
    void Store() const;
    // Refuses an overlap with `source` that the chip forbids. Returns whether each repeat builds on the one before,
    // which `mayAccumulate` allows.
    bool CheckOverlap(const Stream& source, bool mayAccumulate) const;
    void CheckApart(const Local& other, Range range, const char* role) const;

private:
    void AddRepeat(List<Range>& runs, int64_t repeat) const;
    bool CheckOverlapByRepeat(const Stream& source, bool mayAccumulate) const;
    void Transfer(bool toMemory) const;
    void BlameOverlap(const char* role, const char* problem) const;

    const Operand& operand_;
    const Lanes& lanes_;
    const int slot_;
    const char* const role_;
    List<Range>& runs_;  // addresses, in the order of the lanes
    Range span_ = {};
};

// The operands of an instruction with one result per element. Making it records the accesses, and checks how the
// destination overlaps the first source.
struct Streams {
    Streams(const Lanes& lanes, const Operand& dst, const Operand& a, const Operand& b);

    Stream out;
    Stream first;
    Stream second;
};

// A flag per element, for instructions in which one tainted bit spoils the whole result.
class ElementTaint {
public:
    explicit ElementTaint(int64_t count) : count_(count) {}
    void Add(const Packed& source);
    // Sets a byte per element: 1 if it is clean, else 0.
    void MarkClean(uint8_t* flags) const;
    void StoreIn(const Packed& target) const;

private:
    const int64_t count_;
    bool any_ = false;
};

// Checks the byte offsets of a gather or scatter of `item`-byte pieces, and returns the range of them.
Range CheckOffsets(const Local& offsets, const Packed& packed, int64_t count, int64_t item, int64_t baseBytes);

// The library's scratch for `operands`: the caller's tensor, or with none the memory that no buffer holds.
void UseScratch(const Local* scratch, int64_t leastBytes, int64_t usedBytes, const Stream* const* operands, int count);

}  // namespace npusim
