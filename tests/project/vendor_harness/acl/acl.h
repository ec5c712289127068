// The runtime calls of a generated aclnn example, in host memory.
#pragma once

#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <vector>

using aclrtStream = void*;
using aclFloat16 = uint16_t;
enum aclDataType { ACL_FLOAT };
enum aclFormat { ACL_FORMAT_ND };
enum { ACL_MEM_MALLOC_HUGE_FIRST, ACL_MEMCPY_HOST_TO_DEVICE, ACL_MEMCPY_DEVICE_TO_HOST };

struct aclOpExecutor;
struct aclTensor {
    float* data;
    int64_t count;
};
using aclTensorList = std::vector<aclTensor*>;
using aclIntArray = std::vector<int64_t>;

aclFloat16 aclFloatToFloat16(float value);
float aclFloat16ToFloat(aclFloat16 value);
inline const char* aclGetRecentErrMsg() { return nullptr; }
inline int aclInit(const char*) { return 0; }
inline int aclFinalize() { return 0; }
inline int aclrtSetDevice(int32_t) { return 0; }
inline int aclrtResetDevice(int32_t) { return 0; }
inline int aclrtCreateStream(aclrtStream*) { return 0; }
inline int aclrtDestroyStream(aclrtStream) { return 0; }
inline int aclrtSynchronizeStream(aclrtStream) { return 0; }
inline int aclrtMalloc(void** address, size_t bytes, int) { return (*address = malloc(bytes)) == nullptr; }
inline int aclrtMemcpy(void* to, size_t, const void* from, size_t bytes, int) { return memcpy(to, from, bytes) != to; }
inline aclTensorList* aclCreateTensorList(aclTensor** first, size_t n) { return new aclTensorList(first, first + n); }
inline aclIntArray* aclCreateIntArray(const int64_t* first, uint64_t n) { return new aclIntArray(first, first + n); }

inline aclTensor* aclCreateTensor(const int64_t* shape, size_t rank, aclDataType, const int64_t* strides, int64_t,
                                  aclFormat, const int64_t*, size_t, void* address)
{
    return new aclTensor{static_cast<float*>(address), rank == 0 ? 1 : shape[0] * strides[0]};
}
