// Status codes, dtypes and formats of the graph engine.
#pragma once

#include <cstddef>
#include <cstdint>

#include "graph/c_types.h"

namespace ge {

using char_t = char;
using graphStatus = uint32_t;
using Status = uint32_t;
constexpr graphStatus GRAPH_SUCCESS = 0;
constexpr graphStatus GRAPH_FAILED = 0xFFFFFFFF;
constexpr graphStatus GRAPH_PARAM_INVALID = 50331649;
constexpr graphStatus GRAPH_NULL_PTR = 50331538;
constexpr Status SUCCESS = GRAPH_SUCCESS;
constexpr Status FAILED = GRAPH_FAILED;
constexpr int64_t UNKNOWN_DIM = -1;
constexpr int64_t UNKNOWN_DIM_NUM = -2;

#define ASCENDGEN_DTYPE(name, number, bits) DT_##name = number,
#define ASCENDGEN_FORMAT(name, number) FORMAT_##name = number,
enum DataType { ASCENDGEN_DTYPES(ASCENDGEN_DTYPE) DT_MAX };
enum Format { ASCENDGEN_FORMATS(ASCENDGEN_FORMAT) FORMAT_MAX = 0xff };

// A dtype narrower than a byte reports this plus its bits.
constexpr int kDataTypeSizeBitOffset = 1000;

inline int GetSizeByDataType(DataType dtype)
{
    int width = 0;
#define ASCENDGEN_WIDTH(name, number, bits) width = dtype == number ? bits : width;
    ASCENDGEN_DTYPES(ASCENDGEN_WIDTH)
    if (width == 0) {
        return -1;
    }
    return width < 8 ? kDataTypeSizeBitOffset + width : width / 8;
}

inline int64_t GetSizeInBytes(int64_t count, DataType dtype)
{
    const int size = GetSizeByDataType(dtype);
    if (size < 0 || count < 0) {
        return -1;
    }
    return size > kDataTypeSizeBitOffset ? (count * (size - kDataTypeSizeBitOffset) + 7) / 8 : count * size;
}

inline int32_t GetPrimaryFormat(int32_t format) { return format & 0xff; }

} // namespace ge
