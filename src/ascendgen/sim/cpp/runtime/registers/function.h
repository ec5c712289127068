// What the register instructions share: the running vector function, and registers as arrays of lanes.
#pragma once

#include "../arithmetic.h"
#include "../chip.h"
#include "../floats.h"
#include "../state.h"
#include "registers.h"

namespace npusim::reg {

enum class Unit : uint8_t { Paired, Alone, Load, Store };

// docs/cpu-model-time.md gives the source of these.
struct Cost {
    Unit unit;
    double issueCycles;
    double latency;
};

constexpr Cost SIMPLE = {Unit::Paired, 1, 7};
constexpr Cost INTEGER = {Unit::Paired, 2, 7};
constexpr Cost SHUFFLE = {Unit::Alone, 1, 7};
constexpr Cost MASKING = {Unit::Paired, 1, 1};

// One instruction of the running function, which it opens if need be.
class Step {
public:
    explicit Step(const Call& call);

    void Uses(const Origin& origin)
    {
        origin_ = {Larger(origin_.readyAt, origin.readyAt), Larger(origin_.load, origin.load)};
    }
    void Uses(const Predicate* mask)
    {
        if (mask != nullptr) {
            Uses(mask->origin);
        }
    }
    void Uses(Vector vector)
    {
        for (int part = 0; part < vector.partCount; ++part) {
            Uses(vector.parts[part].origin);
        }
    }
    // Charges the instruction, and returns the origin of its results.
    Origin Finish(Cost cost);
    void Finish(Cost cost, Vector dst)
    {
        const Origin origin = Finish({cost.unit, cost.issueCycles * dst.partCount, cost.latency});
        for (int part = 0; part < dst.partCount; ++part) {
            dst.parts[part].origin = origin;
        }
    }

    // Loads take no mask, so bytes that a load may not rely on arrive tainted, and matter only if they are used.
    void Read(const void* address, int64_t bytes, const void* into, uint8_t* data, uint8_t* taint);
    void Write(void* address, int64_t bytes, const void* from, const uint8_t* data, const uint8_t* taint);

private:
    Origin origin_;
};

void CheckAddress(const void* address, int64_t alignment);
// The bytes that a Squeeze kept and that no store has taken yet, or a negative number.
int64_t& PendingSqueeze();

constexpr int MOST_BYTES = 2 * REGISTER_BYTES;

inline int LaneCount(Vector vector)
{
    return REGISTER_BYTES * vector.partCount >> __builtin_ctz(vector.itemBytes);
}

// How many bits of a mask lie between two lanes.
inline int MaskStep(Vector vector)
{
    return vector.itemBytes >> (vector.partCount - 1);
}

inline bool BitAt(const uint64_t* words, int index)
{
    return (words[index / 64] >> index % 64 & 1) != 0;
}

inline void PutBit(uint64_t* words, int index, bool value)
{
    words[index / 64] |= uint64_t{value} << index % 64;
}

// The bits of a mask's word that lanes obey.
constexpr uint64_t LaneBits(int step)
{
    return step == 1 ? ~0ull : step == 2 ? ~0ull / 3 : step == 4 ? ~0ull / 15 : ~0ull / 255;
}

inline bool EnablesAll(const Predicate& mask, int step)
{
    const uint64_t enabled = mask.bits[0] & mask.bits[1] & mask.bits[2] & mask.bits[3];
    const uint64_t tainted = mask.taint[0] | mask.taint[1] | mask.taint[2] | mask.taint[3];
    return ((~enabled | tainted) & LaneBits(step)) == 0;
}

// Lanes side by side, outside any register.
struct Row {
    alignas(16) uint8_t data[MOST_BYTES];
    uint8_t taint[MOST_BYTES];
};

// The lanes of a source. One register is read where it lies.
class Input {
public:
    explicit Input(Vector vector, uint64_t scalar = 0);
    Input(const Input&) = delete;

    operator Values() const { return {data, type}; }
    bool IsTainted(int lane) const;
    bool IsClean() const;
    uint64_t Bits(int lane) const;
    void CopyLane(int lane, Row& to, int place) const;

    uint8_t* data;
    uint8_t* taint;
    const DType type;
    const int itemBytes;
    const int bytes;

private:
    Row room_;
};

// Units are a power of two in size. Steps are in bytes.
void CopyUnits(int unitBytes, uint8_t* to, int toStep, const uint8_t* from, int fromStep, int count);
// Puts `result` in the lanes that `mask` enables.
void Commit(Vector dst, Row& result, const Predicate* mask = nullptr, bool merges = false);

}  // namespace npusim::reg
