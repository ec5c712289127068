// Streams, memory and the platform of a chip that is the CPU model.
#include "acl/acl.h"

#include <stdlib.h>
#include <string.h>

#include <functional>
#include <mutex>
#include <utility>

#include "task.h"
#include "tiling/platform/platform_ascendc.h"

namespace {

constexpr size_t ALIGNMENT = 512;
constexpr int UNWRITTEN = 0xff;  // NaN in every float type

struct Stream {
    std::mutex mutex;
    std::vector<npusim::Allowed> allowed;
    std::vector<std::function<std::string()>> work;
};

thread_local std::string recentError;

Stream& StreamOf(aclrtStream stream)
{
    static Stream standard;
    return stream != nullptr ? *static_cast<Stream*>(stream) : standard;
}

aclError Fail(aclError error, std::string message)
{
    recentError = std::move(message);
    return error;
}

}  // namespace

void npusim::Allow(void* stream, const char* name, const void* address, uint64_t bytes, uint32_t itemBytes, Use use)
{
    const std::lock_guard lock(StreamOf(stream).mutex);
    StreamOf(stream).allowed.push_back({name, static_cast<uint8_t*>(const_cast<void*>(address)), bytes, itemBytes, use});
}

void npusim::Enqueue(const Qualifiers& qualifiers, const Grid& grid, void (*run)(void*), const void* closure,
    size_t bytes)
{
    Stream& stream = StreamOf(grid.stream);
    const std::lock_guard lock(stream.mutex);
    Task task = {qualifiers, grid, run, {}, std::exchange(stream.allowed, {})};
    task.closure.resize(bytes / sizeof(max_align_t) + 1);
    memcpy(task.closure.data(), closure, bytes);
    stream.work.push_back([task]() mutable { return Run(task); });
}

platform_ascendc::PlatformAscendC* platform_ascendc::PlatformAscendCManager::GetInstance(const char*)
{
    static fe::PlatFormInfos chip = {static_cast<NpuArch>(NPUSIM_ARCH), NPUSIM_CORES, NPUSIM_UB_BYTES};
    static PlatformAscendC instance(&chip);
    return &instance;
}

aclError aclInit(const char*)
{
    return ACL_SUCCESS;
}

aclError aclFinalize()
{
    return ACL_SUCCESS;
}

const char* aclGetRecentErrMsg()
{
    return recentError.empty() ? nullptr : recentError.c_str();
}

aclError aclrtSetDevice(int32_t device)
{
    return device == 0 ? ACL_SUCCESS : Fail(ACL_ERROR_INVALID_PARAM, "the CPU model has only device 0");
}

aclError aclrtResetDevice(int32_t device)
{
    return aclrtSetDevice(device);
}

aclError aclrtCreateStream(aclrtStream* stream)
{
    *stream = new Stream;
    return ACL_SUCCESS;
}

aclError aclrtDestroyStream(aclrtStream stream)
{
    const aclError error = aclrtSynchronizeStream(stream);
    delete static_cast<Stream*>(stream);
    return error;
}

aclError aclrtSynchronizeStream(aclrtStream stream)
{
    const std::lock_guard lock(StreamOf(stream).mutex);
    for (const auto& step : std::exchange(StreamOf(stream).work, {})) {
        if (std::string finding = step(); !finding.empty()) {
            return Fail(ACL_ERROR_RT_AICORE_EXCEPTION, finding);
        }
    }
    return ACL_SUCCESS;
}

aclError aclrtMalloc(void** memory, size_t bytes, aclrtMemMallocPolicy)
{
    if (bytes == 0) {
        return Fail(ACL_ERROR_INVALID_PARAM, "aclrtMalloc does not allocate 0 bytes");
    }
    if (posix_memalign(memory, ALIGNMENT, bytes) != 0) {
        return Fail(ACL_ERROR_BAD_ALLOC, "out of memory");
    }
    memset(*memory, UNWRITTEN, bytes);
    return ACL_SUCCESS;
}

aclError aclrtFree(void* memory)
{
    free(memory);
    return ACL_SUCCESS;
}

aclError aclrtMallocHost(void** memory, size_t bytes)
{
    return aclrtMalloc(memory, bytes, ACL_MEM_MALLOC_NORMAL_ONLY);
}

aclError aclrtFreeHost(void* memory)
{
    return aclrtFree(memory);
}

aclError aclrtMemcpy(void* to, size_t room, const void* from, size_t bytes, aclrtMemcpyKind)
{
    if (bytes > room) {
        return Fail(ACL_ERROR_INVALID_PARAM, "aclrtMemcpy is given more bytes than room");
    }
    memcpy(to, from, bytes);
    return ACL_SUCCESS;
}

aclError aclrtMemsetAsync(void* memory, size_t room, int32_t value, size_t bytes, aclrtStream stream)
{
    if (bytes > room) {
        return Fail(ACL_ERROR_INVALID_PARAM, "aclrtMemsetAsync is given more bytes than room");
    }
    const std::lock_guard lock(StreamOf(stream).mutex);
    StreamOf(stream).work.push_back([=] {
        memset(memory, value, bytes);
        return std::string();
    });
    return ACL_SUCCESS;
}
