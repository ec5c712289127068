// On-chip memory: buffers, their bounds, and scalar access.
#include <execinfo.h>

#include "chip.h"
#include "state.h"
#include "timing.h"

namespace npusim {
namespace {

constexpr uint32_t MAX_MAPPED_BUFFERS = 256;

bool SamePlace(const BufferInfo& a, const BufferInfo& b)
{
    return a.offset == b.offset && a.bytes == b.bytes && a.site.line == b.site.line && a.site.file == b.site.file;
}

void AddToMap(const BufferInfo& info)
{
    BufferOrigin origin = {core->boundaries[static_cast<int>(Boundary::Reset)], {}};
    for (uint32_t index = 0; index < launch.bufferMap.size; ++index) {
        if (SamePlace(launch.bufferMap[index], info) && launch.origins[index].resets == origin.resets) {
            return;
        }
    }
    if (launch.bufferMap.size < MAX_MAPPED_BUFFERS) {
        if (launch.config.trace) {
            backtrace(origin.callers, sizeof(origin.callers) / sizeof(origin.callers[0]));
        }
        launch.origins.Append(origin);
        launch.bufferMap.Append(info);
    }
}

int64_t ElementAddress(const Local& tensor, uint64_t index)
{
    return static_cast<uint32_t>(tensor.address + index * tensor.itemBytes);
}

uint8_t* AccessElement(const Call& call, const Local& tensor, uint64_t index, Access access)
{
    Issue(call, Pipe::S);
    const int64_t address = ElementAddress(tensor, index);
    TouchLocalScalar(tensor, address, tensor.itemBytes, access);
    ++core->counts.scalarAccesses;
    Retire(Times().scalarAccess, tensor.itemBytes);
    return core->data + address;
}

// Which pipes can read, and write, a memory.
void CheckPath(const Local& tensor, Memory memory, Access access, bool ofThisCore)
{
    const Pipe pipe = PipeOf(now.stamp);
    const bool writes = access == Access::Write;
    const bool loadsDirectly = writes && pipe == Pipe::MTE2 && (memory == Memory::L1 || !launch.is950);
    bool reaches = false;
    switch (memory) {
        case Memory::UB:
            reaches = !ofThisCore;
            break;
        case Memory::L1:
            reaches = loadsDirectly || pipe == Pipe::FIX || (pipe == Pipe::MTE1 && !writes) ||
                      (pipe == Pipe::MTE3 && writes == launch.is950);
            break;
        case Memory::L0A: case Memory::L0B:
            reaches = loadsDirectly || pipe == (writes ? Pipe::MTE1 : Pipe::M);
            break;
        case Memory::L0C:
            reaches = pipe == (writes ? Pipe::M : Pipe::FIX);
            break;
        case Memory::Bias:
            reaches = pipe == (writes ? Pipe::MTE1 : Pipe::M);
            break;
        case Memory::Scales:
            reaches = pipe == Pipe::FIX;
    }
    if (!reaches) {
        const Text name = DescribeBuffer(tensor.buffer);
        Fail("wrong-memory", name.chars, "%s %s, but pipe %s of this core has no such way into %s",
            writes ? "writes" : "reads", name.chars, PipeName(pipe), NameOf(memory));
    }
}

}  // namespace

uint32_t AddBuffer(const char* kind, uint32_t slot, Memory memory, int64_t address, int64_t bytes)
{
    const BufferInfo info = {kind, now.call.site, slot, static_cast<uint32_t>(StartOf(memory) + address),
        static_cast<uint32_t>(bytes)};
    core->buffers.Append({info, memory, 0, {}});
    const uint32_t buffer = core->buffers.size - 1;
    if (address < 0 || address + bytes > CapacityOf(memory)) {
        const Text name = DescribeBuffer(buffer);
        Fail(memory == Memory::UB ? "ub-capacity" : "cube-capacity", name.chars, "takes %s up to byte %lld for %s, but "
            "%s has %u; use smaller tiles", memory == Memory::UB ? "on-chip memory" : NameOf(memory),
            Printed(address + bytes), name.chars, ThisChip().name, CapacityOf(memory));
    }
    if (memory != Memory::UB || core->isCube) {
        return buffer;
    }
    core->heldBytes = Larger(core->heldBytes, info.offset + info.bytes);
    if (core->usedThreads) {
        CheckRoomForThreads();
    }
    core->counts.ubBytes = Larger<uint64_t>(core->counts.ubBytes, core->heldBytes);
    if (core->index == 0) {
        AddToMap(info);
    }
    return buffer;
}

Memory MemoryOf(const Local& tensor)
{
    CheckLive(tensor);
    return core->buffers[tensor.buffer].memory;
}

Local BufferAtStartOf(Memory memory)
{
    for (uint32_t buffer = core->buffers.size - 1; buffer > 0; --buffer) {
        if (core->buffers[buffer].info.offset == StartOf(memory)) {
            return ViewOf(buffer);
        }
    }
    Fail("out-of-bounds", "", "reads the start of %s, where no tensor lies", NameOf(memory));
}

void CheckRoomForThreads()
{
    const uint32_t declared = launch.config.declaredUbBytes;
    if (Larger(core->heldBytes, declared) > MOST_UB_BYTES_WITH_THREADS) {
        Breach("ub-capacity", "", "leaves SIMT less than 32 KiB of cache: buffers may take %u bytes, but they take %u "
            "and the host declares %u", MOST_UB_BYTES_WITH_THREADS, core->heldBytes, declared);
    }
    if (core->heldBytes > Larger(declared, LEAST_UB_BYTES_WITH_THREADS)) {
        Breach("ub-capacity", "", "has buffers up to byte %u, where the SIMT cache lies, since the host declares only "
            "%u; call SetLocalMemorySize in the tiling function", core->heldBytes, declared);
    }
}

Local ViewOf(uint32_t buffer)
{
    const Buffer& held = core->buffers[buffer];
    return {held.info.offset, held.info.offset + held.info.bytes, buffer, held.generation, 1, DType::U8};
}

void ReleaseBuffer(uint32_t buffer)
{
    ++core->buffers[buffer].generation;
    core->buffers[buffer].releasedAt = now.call.site;
    uint32_t kept = 0;
    for (const Local& view : core->exposed) {
        if (view.buffer != buffer) {
            core->exposed[kept++] = view;
        }
    }
    core->exposed.size = kept;
}

Local PlaceBuffer(const Call& call, const char* kind, int64_t address, int64_t bytes, Memory memory)
{
    now.call = call;
    bytes = AlignUp(bytes, BLOCK_BYTES);
    const BufferInfo wanted = {kind, call.site, 0, static_cast<uint32_t>(StartOf(memory) + address),
        static_cast<uint32_t>(bytes)};
    for (uint32_t buffer = 1; buffer < core->buffers.size; ++buffer) {
        if (SamePlace(core->buffers[buffer].info, wanted)) {
            return ViewOf(buffer);
        }
    }
    const Local view = ViewOf(AddBuffer(kind, 0, memory, address, bytes));
    CheckAligned(view, BLOCK_BYTES, "the buffer");
    return view;
}

void CheckLive(const Local& tensor)
{
    if (tensor.buffer == 0 || tensor.buffer >= core->buffers.size) {
        Fail("out-of-bounds", "", "uses a tensor that was never given on-chip memory");
    }
    const Buffer& buffer = core->buffers[tensor.buffer];
    if (tensor.generation != buffer.generation) {
        const Text name = DescribeBuffer(tensor.buffer);
        Breach("use-after-free", name.chars, "uses %s after it was freed at %s", name.chars,
            Where(buffer.releasedAt).chars);
    }
}

void CheckAligned(const Local& tensor, int64_t unit, const char* operand)
{
    CheckLive(tensor);
    if (tensor.address % unit != 0) {
        const Text name = DescribeBuffer(tensor.buffer);
        Breach("misaligned", name.chars, "needs %s aligned to %lld bytes, but it starts at on-chip byte %u, in %s",
            operand, Printed(unit), tensor.address - StartOf(MemoryOf(tensor)), name.chars);
    }
}

void CheckInside(const Local& tensor, int64_t begin, int64_t end, Access access)
{
    CheckLive(tensor);
    const BufferInfo& info = core->buffers[tensor.buffer].info;
    if (begin < info.offset || end > tensor.end) {
        const Text name = DescribeBuffer(tensor.buffer);
        // Within its memory the access does what the chip would, so the launch can go on.
        const Memory memory = MemoryOf(tensor);
        const bool isInMemory = begin >= StartOf(memory) && end <= StartOf(memory) + CapacityOf(memory);
        (isInMemory ? Breach : Fail)("out-of-bounds", name.chars, "%s bytes %lld to %lld of %s, where the tensor ends at "
            "byte %u", access == Access::Read ? "reads" : "writes", Printed(begin - info.offset),
            Printed(end - info.offset), name.chars, tensor.end - info.offset);
    }
}

void TouchLocal(const Local& tensor, int64_t begin, int64_t end, Access access)
{
    TouchLocalOf(*core, tensor, begin, end, access);
}

void TouchLocalOf(Core& owner, const Local& tensor, int64_t begin, int64_t end, Access access)
{
    CheckInside(tensor, begin, end, access);
    if (end > MAX_UB_BYTES || core->isCube) {
        CheckPath(tensor, MemoryOf(tensor), access, &owner == core);
    }
    const Conflict conflict = owner.shadow.Record(begin, end, access);
    if (conflict.earlier != 0) {
        const uint64_t byte = conflict.offset - core->buffers[tensor.buffer].info.offset;
        ReportConflict(conflict, access, DescribeBuffer(tensor.buffer).chars, byte);
    }
}

void TouchLocalScalar(const Local& tensor, int64_t address, int64_t bytes, Access access)
{
    TouchLocal(tensor, address, address + bytes, access);
    if (core->inVectorFunction != nullptr) {
        core->inVectorFunction->touchScalar(tensor, address, bytes, access);
    }
    if (access == Access::Write) {
        SetTaint(address, bytes, 0);
    } else if (launch.holdsData && AnyTaint(core->taint + address, bytes)) {
        ReportTainted(tensor, address, "reads as a scalar");
    }
}

void SetTaint(int64_t address, int64_t bytes, uint8_t taint)
{
    if (launch.holdsData) {
        memset(core->taint + address, taint, bytes);
    }
}

bool AnyTaint(const uint8_t* taint, int64_t bytes)
{
    // All are zero if the first is and each equals the next; memcmp is the fastest loop at hand.
    return bytes > 0 && (taint[0] != 0 || memcmp(taint, taint + 1, bytes - 1) != 0);
}

void ReportTainted(const Local& tensor, int64_t address, const char* use)
{
    const Text name = DescribeBuffer(tensor.buffer);
    Breach("uninitialised", name.chars, "%s byte %lld of %s, which is uninitialised or padding, or computed from such",
        use, Printed(address - core->buffers[tensor.buffer].info.offset), name.chars);
}

void FailTainted(const Local& tensor, int64_t address, const char* use)
{
    ReportTainted(tensor, address, use);
    launch.result.wasAbandoned = true;
    AbandonLaunch();
}

void* ExposeLocal(const Call& call, const Local& tensor)
{
    now.call = call;
    if (tensor.buffer == 0) {
        return nullptr;
    }
    if (MemoryOf(tensor) != Memory::UB || core->isCube) {
        return core->data + tensor.address;
    }
    uint8_t* const pointer = core->data + tensor.buffer % WINDOWS * WINDOW_BYTES + tensor.address;
    for (Local& view : core->exposed) {
        if (view.buffer == tensor.buffer) {
            view.end = Larger(view.end, tensor.end);
            return pointer;
        }
    }
    core->exposed.Append(tensor).address = core->buffers[tensor.buffer].info.offset;
    return pointer;
}

Local ExposedView(const void* raw, int64_t bytes)
{
    const uint8_t* pointer = static_cast<const uint8_t*>(raw);
    const int64_t window = (pointer - core->data + MAX_UB_BYTES) / WINDOW_BYTES;
    const int64_t address = pointer - core->data - window * WINDOW_BYTES;
    const Local* nearest = nullptr;
    int64_t least = INT64_MAX;
    for (const Local& view : core->exposed) {
        const int64_t excess = Larger(view.address - address, address + bytes - view.end);
        if (view.buffer % WINDOWS == window && excess < least) {
            least = excess;
            nearest = &view;
        }
    }
    if (nearest == nullptr) {
        Fail("out-of-bounds", "", "reaches on-chip byte %lld, which is in no tensor that the kernel holds a pointer to",
            Printed(address));
    }
    Local view = *nearest;
    view.address = address;
    return view;
}

void* LocalElement(const Call& call, const Local& tensor, uint64_t index)
{
    uint8_t* const start = static_cast<uint8_t*>(ExposeLocal(call, tensor));
    const int64_t address = ElementAddress(tensor, index);
    CheckInside(tensor, address, address + tensor.itemBytes, Access::Read);
    return start + (address - tensor.address);
}

void ReadLocal(const Call& call, const Local& tensor, uint64_t index, void* value)
{
    memcpy(value, AccessElement(call, tensor, index, Access::Read), tensor.itemBytes);
}

void WriteLocal(const Call& call, const Local& tensor, uint64_t index, const void* value)
{
    memcpy(AccessElement(call, tensor, index, Access::Write), value, tensor.itemBytes);
}

}  // namespace npusim
