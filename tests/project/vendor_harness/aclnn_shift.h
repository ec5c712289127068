// The test's operator, written by hand with the arguments that the vendor's build would give it.
#pragma once

#include "acl/acl.h"

inline int aclnnShiftGetWorkspaceSize(const aclTensorList* xs, const aclTensor* gain, const aclIntArray* steps,
                                      char* mode, const aclTensorList* ys, uint64_t*, aclOpExecutor**)
{
    const float sign = (strcmp(mode, "up") == 0) == (getenv("BROKEN") == nullptr) ? 1 : -1;
    for (size_t member = 0; member < xs->size(); ++member) {
        for (int64_t i = 0; i < (*xs)[member]->count; ++i) {
            const float scale = gain == nullptr ? 1 : gain->data[0];
            (*ys)[member]->data[i] = (*xs)[member]->data[i] * scale + sign * static_cast<float>((*steps)[1]);
        }
    }
    return 0;
}

inline int aclnnShift(void*, uint64_t, aclOpExecutor*, aclrtStream)
{
    return 0;
}
