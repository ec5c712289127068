// PTO's qualifiers, constants and enumerations.
#pragma once

#include "npusim/builtins.h"

#if __NPU_ARCH__ == 2201
#define PTO_NPU_ARCH_A2A3
#else
#define PTO_NPU_ARCH_A5
#endif

#define AICORE
#define PTO_INLINE inline
#define PTO_INTERNAL inline
#define __in__
#define __out__
#define __tf__

namespace pto {

constexpr int DYNAMIC = -1;
constexpr int BLOCK_BYTE_SIZE = 32;
constexpr int REPEAT_BYTE = 256;

enum class TileType { Vec };
enum class BLayout { RowMajor, ColMajor };
enum class SLayout { NoneBox };
enum class PadValue { Null };
enum class Layout { ND, DN };
enum class SaturationMode { ON, OFF };

// These two are in the order of their counterparts in runtime/vector.h.
enum class RoundMode { CAST_NONE, CAST_RINT, CAST_FLOOR, CAST_CEIL, CAST_ROUND, CAST_TRUNC, CAST_ODD };
enum class CmpMode { LT, GT, EQ, LE, GE, NE };

enum class DivAlgorithm { DEFAULT, HIGH_PRECISION };
enum class ExpAlgorithm { DEFAULT, HIGH_PRECISION };
enum class FmodAlgorithm { DEFAULT, HIGH_PRECISION };
enum class FmodSAlgorithm { DEFAULT, HIGH_PRECISION };
enum class LogAlgorithm { DEFAULT, HIGH_PRECISION };
enum class PowAlgorithm { DEFAULT, HIGH_PRECISION };
enum class RecipAlgorithm { DEFAULT, HIGH_PRECISION };
enum class RemAlgorithm { DEFAULT, HIGH_PRECISION };
enum class RsqrtAlgorithm { DEFAULT, HIGH_PRECISION };
enum class SqrtAlgorithm { DEFAULT, HIGH_PRECISION };

}  // namespace pto
