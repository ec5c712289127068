// Tensor lists.
#ifndef ASCENDGEN_V1_DEVICE_LISTS_H
#define ASCENDGEN_V1_DEVICE_LISTS_H

#include "basics.h"
#include "kernel_operator_list_tensor_intf.h"

namespace ascendgen::v1 {

__aicore__ inline GM_ADDR MemberOf(GM_ADDR list, int32_t member)
{
    return ListTensorDesc(reinterpret_cast<__gm__ void*>(list)).GetDataPtr<uint8_t>(member);
}

}  // namespace ascendgen::v1

#endif  // ASCENDGEN_V1_DEVICE_LISTS_H
