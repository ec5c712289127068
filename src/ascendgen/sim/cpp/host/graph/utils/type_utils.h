#pragma once

#include <string>

#include "graph/types.h"

namespace ge {

class AscendString {
public:
    AscendString(const char* text = "") : text_(text) {}
    const char* GetString() const { return text_.c_str(); }

private:
    std::string text_;
};

class TypeUtils {
public:
    static bool GetDataTypeLength(DataType dtype, uint32_t& length)
    {
        const int size = GetSizeByDataType(dtype);
        length = size > 0 ? size : length;
        return size > 0;
    }

    static std::string DataTypeToSerialString(DataType dtype)
    {
        const char* text = "UNDEFINED";
#define ASCENDGEN_DTYPE_NAME(name, number, bits) text = dtype == number ? "DT_" #name : text;
        ASCENDGEN_DTYPES(ASCENDGEN_DTYPE_NAME)
        return text;
    }

    static std::string FormatToSerialString(Format format)
    {
        const char* text = "RESERVED";
#define ASCENDGEN_FORMAT_NAME(name, number) text = format == number ? #name : text;
        ASCENDGEN_FORMATS(ASCENDGEN_FORMAT_NAME)
        return text;
    }

    static AscendString DataTypeToAscendString(DataType dtype) { return DataTypeToSerialString(dtype).c_str(); }
    static AscendString FormatToAscendString(Format format) { return FormatToSerialString(format).c_str(); }
};

} // namespace ge
