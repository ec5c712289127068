// The part of the vendor's log/log.h that needs std::string. Only hand-written files pay for it.
#pragma once

#include <string>

#include "exe_graph/runtime/shape.h"
#include "graph/utils/type_utils.h"
#include "op_common/log/log.h"

namespace Ops::Base {

template <typename Subject>
const char* GetOpInfo(const Subject&)
{
    return "";
}

inline const char* GetSafeStr(const char* text) { return text; }

inline std::string ToString(ge::DataType dtype) { return ge::TypeUtils::DataTypeToSerialString(dtype); }
inline std::string ToString(ge::Format format) { return ge::TypeUtils::FormatToSerialString(format); }

inline std::string ToString(const gert::Shape& shape)
{
    std::string text = "[";
    for (size_t axis = 0; axis < shape.GetDimNum(); ++axis) {
        text += (axis == 0 ? "" : ", ") + std::to_string(shape[axis]);
    }
    return text + "]";
}

} // namespace Ops::Base

namespace ascendgen::host {

template <typename... Details>
void log_invalid(Place place, const char* subject, const Details&... details)
{
    std::string text;
    const auto append = [&text](const auto& detail) {
        if constexpr (std::is_arithmetic_v<std::decay_t<decltype(detail)>>) {
            text += ", " + std::to_string(detail);
        } else {
            text += ", " + std::string(detail);
        }
    };
    (append(details), ...);
    log_error(place, "invalid %s%s", subject, text.c_str());
}

} // namespace ascendgen::host

#define D_OP_LOGD OP_LOGD
#define D_OP_LOGI OP_LOGI
#define D_OP_LOGW OP_LOGW
#define D_OP_LOGE OP_LOGE
#define REPORT_INNER_ERR_MSG(...) ascendgen::host::drop(__VA_ARGS__)

#define ASCENDGEN_INVALID(subject, op, ...) \
    (ascendgen::host::drop(op), ascendgen::host::log_invalid(ascendgen::host::Place(), subject, __VA_ARGS__))
#define OP_LOGE_WITH_INVALID_INPUT_SHAPE(...) ASCENDGEN_INVALID("input shape", __VA_ARGS__)
#define OP_LOGE_WITH_INVALID_ATTR(...) ASCENDGEN_INVALID("attr", __VA_ARGS__)
#define OP_LOGE_WITH_INVALID_ATTR_SIZE(...) ASCENDGEN_INVALID("attr size", __VA_ARGS__)
#define OP_LOGE_WITH_INVALID_INPUT(...) ASCENDGEN_INVALID("input", __VA_ARGS__)
#define OP_LOGE_WITH_INVALID_INPUT_SHAPESIZE(...) ASCENDGEN_INVALID("input size", __VA_ARGS__)
#define OP_LOGE_WITH_INVALID_INPUT_FORMAT(...) ASCENDGEN_INVALID("input format", __VA_ARGS__)
#define OP_LOGE_WITH_INVALID_INPUT_DTYPE(...) ASCENDGEN_INVALID("input dtype", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_SHAPE(...) ASCENDGEN_INVALID("shape", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_SHAPE_WITH_REASON(...) ASCENDGEN_INVALID("shape", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_SHAPES_WITH_REASON(...) ASCENDGEN_INVALID("shapes", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_SHAPEDIM(...) ASCENDGEN_INVALID("rank", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_SHAPEDIM_WITH_REASON(...) ASCENDGEN_INVALID("rank", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_SHAPEDIMS_WITH_REASON(...) ASCENDGEN_INVALID("ranks", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_SHAPESIZE(...) ASCENDGEN_INVALID("size", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_SHAPESIZE_WITH_REASON(...) ASCENDGEN_INVALID("size", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_SHAPESIZES_WITH_REASON(...) ASCENDGEN_INVALID("sizes", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_FORMAT(...) ASCENDGEN_INVALID("format", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_FORMAT_WITH_REASON(...) ASCENDGEN_INVALID("format", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_FORMATS_WITH_REASON(...) ASCENDGEN_INVALID("formats", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_DTYPE(...) ASCENDGEN_INVALID("dtype", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_DTYPE_WITH_REASON(...) ASCENDGEN_INVALID("dtype", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_DTYPES_WITH_REASON(...) ASCENDGEN_INVALID("dtypes", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_TENSORNUM(...) ASCENDGEN_INVALID("tensor count", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_TENSORNUMS_WITH_REASON(...) ASCENDGEN_INVALID("tensor counts", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_VALUE(...) ASCENDGEN_INVALID("value", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_CONFIG_WITH_REASON(...) ASCENDGEN_INVALID("setting", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_LISTSIZE(...) ASCENDGEN_INVALID("list size", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_VALUE_WITH_REASON(...) ASCENDGEN_INVALID("value", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_VALUES_WITH_REASON(...) ASCENDGEN_INVALID("values", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_ARGUMENT_WITH_REASON(...) ASCENDGEN_INVALID("argument", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_LISTSIZE_WITH_REASON(...) ASCENDGEN_INVALID("list size", __VA_ARGS__)
