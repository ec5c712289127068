// Where the plain functions put their work.

#ifndef ASCENDGEN_V1_DIRECT_STREAM_H
#define ASCENDGEN_V1_DIRECT_STREAM_H

#include "acl/acl.h"

#include "../launch/tensor.h"

namespace ascendgen::v1::launch {

class Invocation;

// A stream of the caller's, and the workspace that the operators on it share. Use each from one thread at a time.
class ASCENDGEN_EXPORT Stream {
public:
    explicit Stream(aclrtStream stream) : stream_(stream) {}
    Stream(const Stream&) = delete;
    Stream& operator=(const Stream&) = delete;

    // Waits for the stream, which must still exist, if there is a workspace to free.
    ~Stream();

    // A call that needs more workspace than there is waits for the stream, and allocates. This does so ahead of time,
    // as capturing a graph requires.
    Status Reserve(size_t bytes);

    // Waits for the work on the stream.
    Status Synchronize();

    // Plans a call and puts it on the stream. It waits only where a size comes from the data.
    Status Run(Invocation& invocation);

private:
    aclrtStream stream_;
    void* workspace_ = nullptr;
    size_t bytes_ = 0;
};

} // namespace ascendgen::v1::launch

#endif // ASCENDGEN_V1_DIRECT_STREAM_H
