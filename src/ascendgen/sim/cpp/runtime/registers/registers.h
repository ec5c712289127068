// The 950's register instructions, as device headers call them. A vector function is one job of the vector pipe.
#pragma once

#include "../vector.h"

namespace npusim::reg {

constexpr int REGISTER_BYTES = 256;

// What a value depends on.
struct Origin {
    double readyAt;  // the cycle of the vector pipe
    uint64_t load;   // the number of the last load that went into it
};

struct Register {
    alignas(16) uint8_t data[REGISTER_BYTES];
    uint8_t taint[REGISTER_BYTES];
    Origin origin;
};

// A bit for each byte of a register. A lane obeys the bit of its first byte.
struct Predicate {
    uint64_t bits[4];
    uint64_t taint[4];
    Origin origin;
};

// The block in which an unaligned stream has got to.
struct Remainder {
    const uint8_t* next = nullptr;
    int held = 0;  // bytes before `next` that a store has yet to write
    uint8_t data[BLOCK_BYTES];
    uint8_t taint[BLOCK_BYTES];
    const void* by = nullptr;  // the register that they came from
    Origin origin = {};
};

// A typed view of one register, or of two that hold the low and the high halves of the lanes. With none, a scalar.
struct Vector {
    Register* parts;
    DType type;
    uint8_t itemBytes;
    uint8_t partCount;
};

struct Source {
    Vector vector;
    uint64_t scalar;
};

// ---- function.cpp ----

void BeginFunction(const Call& call);
void EndFunction();
// A function that is called directly has no scope. It lasts from its first instruction until its registers die.
void Declare(Register* parts, int count);
void Declare(Predicate& mask);
void Forget();

// In the order of the vendor's MemType.
enum class Traffic : uint8_t { VectorStore, VectorLoad, ScalarStore, ScalarLoad, Vector, Scalar };
void MemoryBarrier(const Call& call, Traffic earlier, Traffic later);

// ---- masks.cpp ----

// Enables every `step`th of the first `count` lanes.
void MakeMask(const Call& call, Predicate& dst, int laneBytes, int64_t count, int step);
// From a bit for each lane in `src`, or if that is null in the mask register of the memory-based calls.
void MaskFromBits(const Call& call, Predicate& dst, int laneBytes, const Register* src, int offset);
enum class MaskOp : uint8_t { Move, Not, And, Or, Xor, Select };
void CombineMasks(const Call& call, MaskOp op, Predicate& dst, const Predicate& a, const Predicate& b,
    const Predicate* mask);
void ResizeMask(const Call& call, Predicate& dst, const Predicate& src, bool packs, bool high);
void WeaveMasks(const Call& call, Predicate& low, Predicate& high, const Predicate& a, const Predicate& b,
    int laneBytes, bool interleaves);

// ---- memory.cpp ----

// How memory and lanes correspond: units of `unitBytes`, in a ratio of `factor`.
struct Distribution {
    enum class Kind : uint8_t { Plain, Repeat, Spread, Thin, Woven, First, Unknown };
    Kind kind;
    uint8_t unitBytes;
    uint16_t factor;
};

// `second` is for the odd units of a Woven distribution.
void Load(const Call& call, Vector dst, Register* second, const void* address, Distribution how);
void Store(const Call& call, void* address, Vector src, const Register* second, Distribution how,
    const Predicate& mask);
void LoadBlocks(const Call& call, Vector dst, const void* address, int64_t stride, const Predicate& mask);
void StoreBlocks(const Call& call, void* address, Vector src, int64_t stride, const Predicate& mask);
// `bytes` of memory stand for the whole mask.
void LoadMask(const Call& call, Predicate& dst, const void* address, int bytes);
void StoreMask(const Call& call, void* address, const Predicate& src, int bytes, Remainder* stream);
void BeginStream(const Call& call, Remainder& stream, const void* address);
void LoadStream(const Call& call, Vector dst, Remainder& stream, const void* address, int64_t advanceBytes);
void StoreStream(const Call& call, void* address, Vector src, Remainder& stream, int64_t bytes);
void EndStream(const Call& call, void* address, Remainder& stream);
// Streams what the last Squeeze kept, at the offset in the AR register if `advances`.
void StoreSqueezed(const Call& call, void* base, Vector src, Remainder& stream, bool advances);
int64_t& SqueezedBytes();
void Gather(const Call& call, Vector dst, const void* base, int itemBytes, Vector index, const Predicate& mask);
void GatherBlocks(const Call& call, Vector dst, const void* base, Vector offsets, const Predicate& mask);
void Scatter(const Call& call, void* base, Vector src, Vector index, const Predicate& mask);

// ---- compute.cpp ----

enum class Instruction : uint8_t {
    Add, Sub, Mul, Muls, Div, Max, Min, And, Or, Xor, Not, ShiftLeft, ShiftRight, Abs, Neg, Relu, LeakyRelu,
    Exp, Ln, Sqrt, Log2, Log10, AbsSub, Axpy, MulAddDst, MulDstAdd, Move,
};

struct Options {
    bool merges;  // disabled lanes keep their values, and are not cleared
    bool precise;
};

struct Conversion {
    int position;  // of the narrow lane in the wide one; negative if none was given
    Rounding mode;
    bool saturates;
    bool merges;
};

// A null mask enables all lanes.
void Compute(const Call& call, Instruction instruction, Options options, Vector dst, const Source& a, const Source& b,
    const Predicate* mask);
void Compare(const Call& call, Comparison mode, Predicate& dst, Vector a, const Source& b, const Predicate& mask);
void Select(const Call& call, Vector dst, Vector a, Vector b, const Predicate& mask);
void Cast(const Call& call, Conversion how, Vector dst, Vector src, const Predicate& mask);
void Truncate(const Call& call, Rounding mode, Vector dst, Vector src, const Predicate& mask);
void ExpOfDifference(const Call& call, int position, Vector dst, Vector a, Vector b, const Predicate& mask);
void ScaleToHalf(const Call& call, int position, Vector dst, Vector src, float scale, const Predicate& mask);
void MultiplyWide(const Call& call, Vector low, Vector high, Vector a, Vector b, const Predicate& mask);
void AddWithCarry(const Call& call, bool subtracts, Predicate& carry, Vector dst, Vector a, Vector b,
    const Predicate* carryIn, const Predicate& mask);

// ---- across.cpp: what combines or moves lanes ----

void Reduce(const Call& call, Reduction kind, Group group, Vector dst, Vector src, const Predicate& mask);
void Arange(const Call& call, Vector dst, uint64_t first, bool falls);
void Spread(const Call& call, Vector dst, Vector src, bool fromLast, bool merges, const Predicate& mask);
void Weave(const Call& call, Vector low, Vector high, Vector a, Vector b, bool interleaves);
// Halves or doubles the lanes' width, into or from one half of the narrow register.
void Resize(const Call& call, Vector dst, Vector src, bool high);
void Squeeze(const Call& call, Vector dst, Vector src, const Predicate& mask, bool forStore);
void CountBefore(const Call& call, Vector dst, const Predicate& mask);
void Permute(const Call& call, Vector dst, Vector src, Vector index);
void Histogram(const Call& call, Vector dst, Vector src, int firstBin, bool accumulates, const Predicate& mask);

}  // namespace npusim::reg
