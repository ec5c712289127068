// Small arithmetic, and ordering between the pipes of a core.
#ifndef ASCENDGEN_V1_DEVICE_BASICS_H
#define ASCENDGEN_V1_DEVICE_BASICS_H

#include "kernel_operator.h"
#include "tiling.h"

namespace ascendgen::v1 {
using namespace AscendC;

constexpr int32_t REPEAT_BLOCKS = 8;
constexpr int32_t MOST_REPEATS = 240;  // below the field's 255, and keeps every operand aligned
constexpr bool HAS_LONGS = __NPU_ARCH__ == 3510;  // vector arithmetic on 64 bits
constexpr float FLOAT_INF = __builtin_inff();
constexpr float FLOAT_NAN = __builtin_nanf("");

template <typename To, typename From>
__aicore__ inline LocalTensor<To> As(const LocalTensor<From>& tensor)
{
    return tensor.template ReinterpretCast<To>();
}

// The unsigned integer of T's size.
template <typename T>
using Bits = typename Conditional<(sizeof(T) <= 2), typename Conditional<sizeof(T) == 1, uint8_t, uint16_t>::type,
                                  typename Conditional<sizeof(T) == 4, uint32_t, uint64_t>::type>::type;

// int4 is copied as bytes, each of which has two elements.
template <typename T>
constexpr int32_t PACKING = IsSameType<T, int4b_t>::value ? 2 : 1;

template <typename T>
using Copied = typename Conditional<(PACKING<T> > 1), uint8_t, T>::type;

template <typename Int>
__aicore__ inline Int Smaller(Int a, Int b)
{
    return a < b ? a : b;
}

template <typename Int>
__aicore__ inline Int Larger(Int a, Int b)
{
    return a < b ? b : a;
}

template <typename Int>
__aicore__ inline Int Pieces(Int length, Int piece)
{
    return (length + piece - 1) / piece;
}

template <typename Int>
__aicore__ inline Int RoundedUp(Int length, Int step)
{
    return Pieces(length, step) * step;
}

// What follows on the event's second pipe waits for what came before on its first.
template <HardEvent EVENT>
__aicore__ inline void Order()
{
    const event_t id = static_cast<event_t>(GetTPipePtr()->FetchEventID(EVENT));
    SetFlag<EVENT>(id);
    WaitFlag<EVENT>(id);
}

struct Share {
    int64_t begin;
    int64_t end;
};

// One of `parts` nearly equal shares of `total` items. A part past the last gets none.
__aicore__ inline Share ShareOf(int64_t total, int64_t parts, int64_t part)
{
    const int64_t each = total / parts;
    const int64_t longer = total - each * parts;
    const int64_t begin = part * each + Smaller(part, longer);
    return {begin, Smaller(total, begin + each + (part < longer ? 1 : 0))};
}

using InQueue = TQue<TPosition::VECIN, 1>;
using OutQueue = TQue<TPosition::VECOUT, 1>;
using ThroughQueue = TQueBind<TPosition::VECIN, TPosition::VECOUT, 1>;

// The operands of a tile share one buffer of their queue.
template <typename Queue, typename... Readers>
__aicore__ inline void CopyIn(Queue& queue, Readers&... readers)
{
    const LocalTensor<uint8_t> in = queue.template AllocTensor<uint8_t>();
    (readers.CopyIn(in), ...);
    queue.EnQue(in);
}

template <typename Queue, typename... Writers>
__aicore__ inline void CopyOut(Queue& queue, Writers&... writers)
{
    LocalTensor<uint8_t> out = queue.template DeQue<uint8_t>();
    (writers.CopyOut(out), ...);
    queue.FreeTensor(out);
}

// Its own function, so that a stage's members leave the stack when it ends.
template <typename Stage, typename... Arguments>
__aicore__ inline void RunStage(Arguments... arguments)
{
    Stage stage;
    stage.Init(arguments...);
    stage.Process();
}

}  // namespace ascendgen::v1

#endif  // ASCENDGEN_V1_DEVICE_BASICS_H
