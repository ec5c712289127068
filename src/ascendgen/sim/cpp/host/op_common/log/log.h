// The vendor's logging. Errors explain a refused call; the other levels are dropped. See also ascendgen/log_text.h.
#pragma once

#include "ascendgen/report.h"
#include "graph/types.h"
#include "op_common/op_host/util/opbase_export.h"

namespace ascendgen::host {

template <typename... Arguments>
void drop(const Arguments&...)
{}

} // namespace ascendgen::host

#define unlikely(condition) __builtin_expect(!!(condition), 0)
#define likely(condition) __builtin_expect(!!(condition), 1)

#define OP_LOGD(...) ascendgen::host::drop(__VA_ARGS__)
#define OP_LOGI(...) ascendgen::host::drop(__VA_ARGS__)
#define OP_LOGW(...) ascendgen::host::drop(__VA_ARGS__)
#define OP_LOGE(op, ...) (ascendgen::host::drop(op), ascendgen::host::log_error(ascendgen::host::Place(), __VA_ARGS__))
#define OP_LOGE_WITHOUT_REPORT OP_LOGE

#define OP_CHECK_IF(condition, log, leave) \
    do {                                   \
        if (condition) {                   \
            log;                           \
            leave;                         \
        }                                  \
    } while (0)

#define OP_CHECK_NULL_WITH_CONTEXT(context, pointer) \
    OP_CHECK_IF((pointer) == nullptr, OP_LOGE(context, "%s is null", #pointer), return ge::GRAPH_FAILED)
