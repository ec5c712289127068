// Ascend C's TPipe: its allocator, its queues and its pool of event ids, built on the flags of device.h.
#pragma once

#include "device.h"

namespace npusim {

// A queue, a TBuf or a pool of the core's TPipe. 0 is one that InitBuffer never saw.
using Handle = uint32_t;
constexpr Handle WHOLE_PIPE = 0;

// The two pipes that a queue orders.
struct Route {
    Pipe from;
    Pipe to;
};

void CreatePipe(const Call& call, void* owner);
void DestroyPipe(void* owner);
void* CurrentPipe();
// Gives back every buffer of `pool`.
void ResetPool(const Call& call, Handle pool);

// Carved out of `pool`, or laid over `shared` if that is not 0.
Handle InitPool(const Call& call, Handle pool, Memory memory, int64_t bytes, Handle shared);
Handle InitQueue(const Call& call, Handle pool, Memory memory, Route route, int depth, int64_t buffers, int64_t bytes);
Handle InitPlainBuffer(const Call& call, Handle pool, Memory memory, int64_t bytes);
// `bytes` from `offset` of a TBuf; all the rest if `bytes` is negative.
Local PlainView(const Call& call, Handle buffer, int64_t offset, int64_t bytes);

Local AllocTensor(const Call& call, Handle queue);
void EnQue(const Call& call, Handle queue, const Local& tensor, Route route);
// The oldest tensor in the queue, or with a depth of 0 the one that `wanted` names.
Local DeQue(const Call& call, Handle queue, const Local* wanted = nullptr);
void FreeTensor(const Call& call, Handle queue, const Local& tensor);
void FreeAllEvents(const Call& call, Handle queue);
int QueuedTensors(const Call& call, Handle queue);
int IdleBuffers(const Call& call, Handle queue);

int TakeEventId(const Call& call, Route route, bool reserve);
void ReleaseEventId(const Call& call, Route route, int64_t id);
// SetFlag, refusing the ids that are set aside unless the TPipe handed them out.
void SetEvent(const Call& call, Route route, int64_t id);

}  // namespace npusim
