#include "stream.h"

#include "../launch/invocation.h"

namespace ascendgen::v1::launch {

namespace {

Status Checked(const char* call, aclError error)
{
    if (error == ACL_SUCCESS) {
        return {};
    }
    const char* reason = aclGetRecentErrMsg();
    return Refusal("%s fails with %d: %s", call, error, reason != nullptr ? reason : "ACL gives no reason");
}

} // namespace

Stream::~Stream()
{
    if (workspace_ != nullptr) {
        (void)aclrtSynchronizeStream(stream_);
        (void)aclrtFree(workspace_);
    }
}

Status Stream::Synchronize()
{
    return Checked("aclrtSynchronizeStream", aclrtSynchronizeStream(stream_));
}

Status Stream::Reserve(size_t bytes)
{
    if (bytes <= bytes_) {
        return {};
    }
    if (workspace_ != nullptr) {
        if (const Status status = Synchronize(); status.Failed()) {
            return status;
        }
        (void)aclrtFree(workspace_);
    }
    const Status status = Checked("aclrtMalloc", aclrtMalloc(&workspace_, bytes, ACL_MEM_MALLOC_HUGE_FIRST));
    workspace_ = status.Failed() ? nullptr : workspace_;
    bytes_ = status.Failed() ? 0 : bytes;
    return status;
}

Status Stream::Run(Invocation& invocation)
{
    Status status = invocation.Plan();
    const auto succeeds = [&status](const Status& step) { return !(status = step).Failed(); };
    const bool isStarted = !status.Failed() && succeeds(invocation.CheckAddresses()) &&
        succeeds(Reserve(invocation.WorkspaceBytes())) && succeeds(invocation.Start(workspace_, stream_));
    const size_t bytes = invocation.SizesBytes();
    if (isStarted && bytes > 0 && succeeds(Synchronize())) {
        std::vector<uint64_t> words(bytes / sizeof(uint64_t));
        const void* sizes = static_cast<uint8_t*>(workspace_) + invocation.SizesAt();
        if (succeeds(Checked("aclrtMemcpy", aclrtMemcpy(words.data(), bytes, sizes, bytes, ACL_MEMCPY_DEVICE_TO_HOST)))) {
            status = invocation.TakeSizes(words.data());
        }
    }
    return status;
}

} // namespace ascendgen::v1::launch
