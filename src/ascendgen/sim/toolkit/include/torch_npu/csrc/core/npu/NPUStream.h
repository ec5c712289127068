// Each thread has one stream.
#pragma once

#include <memory>

#include "acl/acl.h"

namespace c10_npu {

struct NPUStream {
    aclrtStream stream(bool /* drains the task queue */) const { return handle; }

    aclrtStream handle;
};

inline NPUStream getCurrentNPUStream()
{
    thread_local std::unique_ptr<void, aclError (*)(aclrtStream)> owned(nullptr, aclrtDestroyStream);
    if (aclrtStream created = nullptr; owned == nullptr && aclrtCreateStream(&created) == ACL_SUCCESS) {
        owned.reset(created);
    }
    return {owned.get()};
}

}  // namespace c10_npu
