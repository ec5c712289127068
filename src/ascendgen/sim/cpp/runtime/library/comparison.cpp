// The 128-bit register that Compare can write and Select can read. It is kept above the end of UB, so that those
// instructions can treat it as a tensor.
#include "../state.h"
#include "library.h"

namespace npusim {
namespace {

constexpr int64_t REGISTER_BYTES = 16;
constexpr uint32_t COPIES = 128;
constexpr uint32_t FIRST_ADDRESS = MAX_UB_BYTES - (COPIES + 1) * BLOCK_BYTES;

// The hardware keeps the register's uses in order. So each write goes to a fresh copy, and reads are from a copy that
// no instruction writes: neither can be taken for a hazard.
uint32_t latest;

Local CopyAt(uint32_t number)
{
    uint32_t buffer = 1;
    while (buffer < core->buffers.size && core->buffers[buffer].info.offset != FIRST_ADDRESS) {
        ++buffer;
    }
    if (buffer == core->buffers.size) {
        const BufferInfo info = {"comparison", now.call.site, 0, FIRST_ADDRESS, MAX_UB_BYTES - FIRST_ADDRESS};
        core->buffers.Append({info, Memory::UB, 0, {}});
        SetTaint(info.offset, info.bytes, TAINTED);
    }
    Local view = ViewOf(buffer);
    view.address += number * BLOCK_BYTES;
    return view;
}

void CopyRegister(int64_t to, int64_t from)
{
    memcpy(core->data + to, core->data + from, REGISTER_BYTES);
    memcpy(core->taint + to, core->taint + from, REGISTER_BYTES);
}

}  // namespace

Local ComparisonToWrite()
{
    latest = (latest + 1) % COPIES;
    return CopyAt(latest);
}

Local ComparisonToRead()
{
    const Local copy = CopyAt(COPIES);
    CopyRegister(copy.address, CopyAt(latest).address);
    return copy;
}

void MoveComparison(const Call& call, const Local& tensor, bool toRegister)
{
    Issue(call, Pipe::V);
    CheckAligned(tensor, REGISTER_BYTES, "its operand");
    TouchLocal(tensor, tensor.address, tensor.address + REGISTER_BYTES, toRegister ? Access::Read : Access::Write);
    if (toRegister) {
        CopyRegister(ComparisonToWrite().address, tensor.address);
    } else {
        CopyRegister(tensor.address, ComparisonToRead().address);
    }
    RetireVector(1, 1, REGISTER_BYTES);
}

Operand ScalarInComparison(const Local& like)
{
    Operand scalar = {Operand::Kind::Scalar, like};
    memcpy(&scalar.scalar, core->data + ComparisonToRead().address, like.itemBytes);
    return scalar;
}

// Addresses have 32 bits on the chip, so kernels keep only those.
Local MaskInComparison(const Call& call)
{
    now.call = call;
    uint32_t low;
    memcpy(&low, core->data + ComparisonToRead().address, sizeof(low));
    return ExposedView(core->data + static_cast<uint32_t>(low - reinterpret_cast<uintptr_t>(core->data)), 1);
}

}  // namespace npusim
