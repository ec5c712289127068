// A CPU tensor has no private layout.
#pragma once

#include <ATen/core/Tensor.h>

#include "acl/acl.h"

namespace at_npu::native {

inline int64_t get_npu_format(const at::Tensor&)
{
    return ACL_FORMAT_ND;
}

}  // namespace at_npu::native
