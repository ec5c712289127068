// TPipe and what it hands out.
#pragma once

#include "sync.h"

namespace npusim {

// A queue's buffers lie at its far end, unless that is global memory.
constexpr Memory MemoryBetween(AscendC::TPosition from, AscendC::TPosition to)
{
    return MemoryOf(GetPhyType(GetPhyType(to) == AscendC::Hardware::GM ? from : to));
}

// The pipes that a queue between two positions orders.
constexpr Route RouteBetween(AscendC::TPosition from, AscendC::TPosition to)
{
    using AscendC::TPosition;
    switch (MemoryBetween(from, to)) {
        case Memory::L1:
            return {GetPhyType(from) == AscendC::Hardware::UB ? Pipe::MTE3 : Pipe::MTE2, Pipe::MTE1};
        case Memory::L0A: case Memory::L0B: case Memory::Bias:
            return {from == TPosition::GM ? Pipe::MTE2 : Pipe::MTE1, Pipe::M};
        case Memory::L0C:
            return {Pipe::M, Pipe::FIX};
        case Memory::Scales:
            return {Pipe::MTE1, Pipe::FIX};
        case Memory::UB:
            break;
    }
    const bool loads = from == TPosition::GM || from == TPosition::VECIN;
    const bool stores = to == TPosition::GM || to == TPosition::VECOUT;
    if (from == TPosition::VECOUT && to == TPosition::VECIN) {
        return {Pipe::MTE3, Pipe::MTE2};
    }
    return {loads ? Pipe::MTE2 : Pipe::V, stores ? Pipe::MTE3 : Pipe::V};
}

}  // namespace npusim

namespace AscendC {

// Hints for the compiler, which change nothing that a kernel can see.
struct TQueConfig {
    bool nd2nz = false;
    bool nz2nd = false;
    bool scmBlockGroup = false;
    uint32_t bufferLen = 0;
    uint32_t bufferNumber = 0;
    uint32_t consumerSize = 0;
    TPosition consumer[8] = {};
    bool enableStaticEvtId = false;
    bool enableLoopQueue = false;
};

template <TPosition from, TPosition to, int32_t depth, auto mask = 0>
class TQueBind {
public:
    template <typename T>
    LocalTensor<T> AllocTensor(npusim::Site at = {})
    {
        return LocalTensor<T>(npusim::AllocTensor({"AllocTensor", at}, handle));
    }

    template <typename T>
    void AllocTensor(LocalTensor<T>& tensor, npusim::Site at = {})
    {
        tensor = AllocTensor<T>(at);
    }

    template <typename T>
    bool EnQue(const LocalTensor<T>& tensor, npusim::Site at = {})
    {
        return EnQue<from, to>(tensor, at);
    }

    template <TPosition userFrom, TPosition userTo, typename T>
    bool EnQue(const LocalTensor<T>& tensor, npusim::Site at = {})
    {
        npusim::EnQue({"EnQue", at}, handle, tensor.view, npusim::RouteBetween(userFrom, userTo));
        return true;
    }

    template <typename T>
    LocalTensor<T> DeQue(npusim::Site at = {})
    {
        return LocalTensor<T>(npusim::DeQue({"DeQue", at}, handle));
    }

    void DeQue(npusim::Site at = {}) { DeQue<uint8_t>(at); }

    template <TPosition, TPosition, typename T>
    LocalTensor<T> DeQue(npusim::Site at = {})
    {
        return DeQue<T>(at);
    }

    template <typename T>
    void DeQue(LocalTensor<T>& tensor, npusim::Site at = {})
    {
        tensor = LocalTensor<T>(npusim::DeQue({"DeQue", at}, handle, depth == 0 ? &tensor.view : nullptr));
    }

    template <typename T>
    void FreeTensor(LocalTensor<T>& tensor, npusim::Site at = {})
    {
        npusim::FreeTensor({"FreeTensor", at}, handle, tensor.view);
    }

    void FreeAllEvent(npusim::Site at = {}) { npusim::FreeAllEvents({"FreeAllEvent", at}, handle); }
    int32_t GetTensorCountInQue(npusim::Site at = {}) { return npusim::QueuedTensors({"The queue", at}, handle); }
    bool HasTensorInQue(npusim::Site at = {}) { return GetTensorCountInQue(at) > 0; }
    bool VacantInQue(npusim::Site at = {}) { return GetTensorCountInQue(at) < depth; }
    bool HasIdleBuffer(npusim::Site at = {}) { return npusim::IdleBuffers({"HasIdleBuffer", at}, handle) > 0; }

    npusim::Handle handle = 0;
};

template <TPosition position, int32_t depth, auto mask = 0>
class TQue : public TQueBind<position, position, depth, mask> {};

template <TPosition position = TPosition::LCM>
class TBuf {
public:
    template <typename T>
    LocalTensor<T> Get(npusim::Site at = {})
    {
        return LocalTensor<T>(npusim::PlainView({"Get", at}, handle, 0, -1));
    }

    template <typename T>
    LocalTensor<T> Get(uint32_t size, npusim::Site at = {})
    {
        return LocalTensor<T>(npusim::PlainView({"Get", at}, handle, 0, size * sizeof(T)), size);
    }

    template <typename T>
    LocalTensor<T> GetWithOffset(uint32_t size, uint32_t byteOffset, npusim::Site at = {})
    {
        return LocalTensor<T>(npusim::PlainView({"GetWithOffset", at}, handle, byteOffset, size * sizeof(T)), size);
    }

    // A TBuf accepts a queue's calls, and they order nothing.
    template <typename T>
    LocalTensor<T> AllocTensor(npusim::Site at = {})
    {
        return Get<T>(at);
    }

    template <typename T>
    LocalTensor<T> DeQue(npusim::Site at = {})
    {
        return Get<T>(at);
    }

    template <typename T>
    void EnQue(const LocalTensor<T>&)
    {}

    template <typename T>
    void FreeTensor(LocalTensor<T>&)
    {}

    npusim::Handle handle = 0;
};

}  // namespace AscendC

namespace npusim {

// What TPipe and TBufPool share.
class Allocator {
public:
    template <AscendC::TPosition from, AscendC::TPosition to, int32_t depth, auto mask>
    bool InitBuffer(AscendC::TQueBind<from, to, depth, mask>& queue, int64_t buffers, int64_t bytes, Site at = {})
    {
        queue.handle = InitQueue({"InitBuffer", at}, pool_, MemoryBetween(from, to), RouteBetween(from, to), depth,
            buffers, bytes);
        return true;
    }

    template <AscendC::TPosition position>
    bool InitBuffer(AscendC::TBuf<position>& buffer, int64_t bytes, Site at = {})
    {
        buffer.handle = InitPlainBuffer({"InitBuffer", at}, pool_, MemoryBetween(position, position), bytes);
        return true;
    }

    bool InitBufPool(Allocator& pool, int64_t bytes, Site at = {})
    {
        pool.pool_ = InitPool({"InitBufPool", at}, pool_, pool.memory_, bytes, 0);
        return true;
    }

    bool InitBufPool(Allocator& pool, int64_t bytes, Allocator& shared, Site at = {})
    {
        pool.pool_ = InitPool({"InitBufPool", at}, pool_, pool.memory_, bytes, shared.pool_);
        return true;
    }

    void Reset(Site at = {}) { ResetPool({"Reset", at}, pool_); }

protected:
    Memory memory_ = Memory::UB;

private:
    Handle pool_ = WHOLE_PIPE;
};

}  // namespace npusim

namespace AscendC {

template <TPosition position, uint32_t buffers = 4>
class TBufPool : public npusim::Allocator {
public:
    TBufPool() { memory_ = npusim::MemoryBetween(position, position); }
};

class TPipe : public npusim::Allocator {
public:
    TPipe(npusim::Site at = {}) { npusim::CreatePipe({"A TPipe", at}, this); }
    ~TPipe() { Destroy(); }

    void Init(npusim::Site at = {})
    {
        Destroy();
        npusim::CreatePipe({"A TPipe", at}, this);
    }

    void Destroy() { npusim::DestroyPipe(this); }

    TEventID FetchEventID(HardEvent event, npusim::Site at = {})
    {
        return npusim::TakeEventId({"FetchEventID", at}, npusim::RouteOf(event), false);
    }

    template <HardEvent event>
    TEventID FetchEventID(npusim::Site at = {})
    {
        return FetchEventID(event, at);
    }

    template <HardEvent event>
    TEventID AllocEventID(npusim::Site at = {})
    {
        return npusim::TakeEventId({"AllocEventID", at}, npusim::RouteOf(event), true);
    }

    template <HardEvent event>
    void ReleaseEventID(TEventID id, npusim::Site at = {})
    {
        npusim::ReleaseEventId({"ReleaseEventID", at}, npusim::RouteOf(event), id);
    }
};

}  // namespace AscendC

inline AscendC::TPipe* GetTPipePtr()
{
    return static_cast<AscendC::TPipe*>(npusim::CurrentPipe());
}
