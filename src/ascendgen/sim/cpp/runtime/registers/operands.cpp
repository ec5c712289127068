// Between registers and arrays of lanes.
#include "function.h"

namespace npusim::reg {
namespace {

template <int bytes>
void CopyEach(uint8_t* to, int toStep, const uint8_t* from, int fromStep, int count)
{
    for (int index = 0; index < count; ++index) {
        memcpy(to + index * toStep, from + index * fromStep, bytes);
    }
}

}  // namespace

void CopyUnits(int unitBytes, uint8_t* to, int toStep, const uint8_t* from, int fromStep, int count)
{
    constexpr decltype(&CopyEach<1>) BY_SIZE[] = {CopyEach<1>, CopyEach<2>, CopyEach<4>, CopyEach<8>, CopyEach<16>,
        CopyEach<32>};
    BY_SIZE[__builtin_ctz(unitBytes)](to, toStep, from, fromStep, count);
}

Input::Input(Vector vector, uint64_t scalar)
    : data(room_.data), taint(room_.taint), type(vector.type), itemBytes(vector.itemBytes),
      bytes(vector.partCount == 1 ? REGISTER_BYTES : MOST_BYTES)
{
    if (vector.partCount == 1) {
        data = vector.parts->data;
        taint = vector.parts->taint;
    } else if (vector.partCount == 2) {
        const int half = itemBytes / 2;
        for (int part = 0; part < 2; ++part) {
            CopyUnits(half, data + part * half, itemBytes, vector.parts[part].data, half, LaneCount(vector));
            CopyUnits(half, taint + part * half, itemBytes, vector.parts[part].taint, half, LaneCount(vector));
        }
    } else if (itemBytes != 0) {
        for (int width = itemBytes; width < 8; width *= 2) {
            scalar |= scalar << 8 * width;
        }
        for (int byte = 0; byte < MOST_BYTES; byte += 8) {
            memcpy(data + byte, &scalar, 8);
        }
        memset(taint, 0, MOST_BYTES);
    } else {
        data = taint = nullptr;
    }
}

bool Input::IsTainted(int lane) const
{
    uint8_t any = 0;
    for (int byte = 0; taint != nullptr && byte < itemBytes; ++byte) {
        any |= taint[lane * itemBytes + byte];
    }
    return any != 0;
}

bool Input::IsClean() const
{
    return taint == nullptr || !AnyTaint(taint, bytes);
}

uint64_t Input::Bits(int lane) const
{
    uint64_t bits = 0;
    CopyUnits(itemBytes, reinterpret_cast<uint8_t*>(&bits), 0, data + lane * itemBytes, 0, 1);
    return bits;
}

void Input::CopyLane(int lane, Row& to, int place) const
{
    memcpy(to.data + place * itemBytes, data + lane * itemBytes, itemBytes);
    memcpy(to.taint + place * itemBytes, taint + lane * itemBytes, itemBytes);
}

void Commit(Vector dst, Row& result, const Predicate* mask, bool merges)
{
    const int step = MaskStep(dst);
    if (mask != nullptr && !EnablesAll(*mask, step)) {
        const Input old(merges ? dst : Vector{nullptr, dst.type, dst.itemBytes, 0});
        for (int lane = 0, lanes = LaneCount(dst); lane < lanes; ++lane) {
            if (!BitAt(mask->bits, lane * step)) {
                old.CopyLane(lane, result, lane);
            }
            if (BitAt(mask->taint, lane * step)) {
                memset(result.taint + lane * dst.itemBytes, TAINTED, dst.itemBytes);
            }
        }
    }
    if (dst.partCount == 1) {
        memcpy(dst.parts->data, result.data, REGISTER_BYTES);
        memcpy(dst.parts->taint, result.taint, REGISTER_BYTES);
        return;
    }
    for (int part = 0; part < 2; ++part) {
        CopyUnits(step, dst.parts[part].data, step, result.data + part * step, dst.itemBytes, LaneCount(dst));
        CopyUnits(step, dst.parts[part].taint, step, result.taint + part * step, dst.itemBytes, LaneCount(dst));
    }
}

}  // namespace npusim::reg
