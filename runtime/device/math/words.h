// The two words of 64-bit integers.
#ifndef ASCENDGEN_V1_DEVICE_MATH_WORDS_H
#define ASCENDGEN_V1_DEVICE_MATH_WORDS_H

#include "../indices.h"

namespace ascendgen::v1 {

template <typename Word, typename T>
__aicore__ inline void LowWords(const LocalTensor<Word>& dst, const LocalTensor<T>& src, int32_t count)
{
    TakeWords(As<uint32_t>(dst), As<uint32_t>(src), EVEN_WORDS, count);
}

template <typename Word, typename T>
__aicore__ inline void HighWords(const LocalTensor<Word>& dst, const LocalTensor<T>& src, int32_t count)
{
    TakeWords(As<uint32_t>(dst), As<uint32_t>(src), ODD_WORDS, count);
}

}  // namespace ascendgen::v1

#endif  // ASCENDGEN_V1_DEVICE_MATH_WORDS_H
