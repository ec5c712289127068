// What each chip has.
#pragma once

#include "vector.h"

namespace npusim {

using TypeSet = uint32_t;

constexpr TypeSet Only(DType type)
{
    return 1u << static_cast<int>(type);
}

namespace types {
constexpr TypeSet I8 = Only(DType::I8);
constexpr TypeSet U8 = Only(DType::U8);
constexpr TypeSet I16 = Only(DType::I16);
constexpr TypeSet U16 = Only(DType::U16);
constexpr TypeSet I32 = Only(DType::I32);
constexpr TypeSet U32 = Only(DType::U32);
constexpr TypeSet I64 = Only(DType::I64);
constexpr TypeSet F16 = Only(DType::F16);
constexpr TypeSet BF16 = Only(DType::BF16);
constexpr TypeSet F32 = Only(DType::F32);
constexpr TypeSet FLOATS = F16 | F32;
constexpr TypeSet INT8S = I8 | U8;
constexpr TypeSet INT16S = I16 | U16;
constexpr TypeSet INT32S = I32 | U32;
constexpr TypeSet INT64S = I64 | Only(DType::U64);
constexpr TypeSet INTEGERS = INT8S | INT16S | INT32S | INT64S;
constexpr TypeSet ARITHMETIC = FLOATS | I16 | I32;
constexpr TypeSet MOVABLE = FLOATS | BF16 | INT16S | INT32S;
}  // namespace types

struct Support {
    TypeSet everywhere;
    TypeSet addedBy950;
};

struct OpTraits {
    Support support;
    bool slow = false;         // runs at the rate of Exp and Div
    int steps = 1;             // instructions in a library routine
    int scratchForHalf = 0;    // a routine's scratch, in multiples of its operand
    int scratchForFloat = 0;
    bool mayBeInPlace = true;
};

struct Chip {
    const char* name;
    uint32_t ubBytes;
    uint32_t cubeBytes[MEMORY_COUNT - 1];  // from L1 on
};

constexpr uint32_t SELECT_SCRATCH_ADDRESS = 188416;
// The SIMT cache takes the on-chip memory that the host does not declare: at least 32 KiB, and at most 128.
constexpr uint32_t MOST_UB_BYTES_WITH_THREADS = 221184;
constexpr uint32_t LEAST_UB_BYTES_WITH_THREADS = 122880;
constexpr uint64_t SYSTEM_WORKSPACE_BYTES = 16 << 20;
constexpr int64_t CACHE_LINE_BYTES = 64;
constexpr int64_t MAX_REPEATS = 255;

const Chip& ThisChip();
uint32_t CapacityOf(Memory memory);
OpTraits TraitsOf(Op op);
void RequireType(DType type, Support support);
void RequireCast(DType to, DType from, Rounding mode);
// A register cast ignores a mode that the pair has no use for. Returns the one that applies.
Rounding RequireRegisterCast(DType to, DType from, Rounding mode);

}  // namespace npusim
