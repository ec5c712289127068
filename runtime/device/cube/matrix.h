// Matrices in global memory, and the copies between them and a cube core.
#ifndef ASCENDGEN_V1_DEVICE_CUBE_MATRIX_H
#define ASCENDGEN_V1_DEVICE_CUBE_MATRIX_H

#include "../basics.h"
#include "tiling.h"

namespace ascendgen::v1 {

// An index that counts through several runs, innermost first.
struct RunIndex {
    __aicore__ inline int64_t Offset(int64_t index) const
    {
        int64_t offset = 0;
        for (int32_t run = 0; run + 1 < runs; ++run) {
            const int64_t outer = index / extent[run];
            offset += (index - outer * extent[run]) * stride[run];
            index = outer;
        }
        return runs > 0 ? offset + index * stride[runs - 1] : 0;
    }

    const int64_t* extent = nullptr;
    const int64_t* stride = nullptr;
    int32_t runs = 0;
};

// Lines of neighbouring elements. They are `pitch` apart, unless `lines` has several runs.
template <typename T>
struct Matrix {
    // `count` lines of `length` elements, into blocks of 32 bytes that are `paddedCount` lines apart.
    __aicore__ inline void Load(const LocalTensor<T>& l1, int32_t count, int32_t length, int32_t paddedCount) const
    {
        constexpr int32_t WIDTH = BLOCK_BYTES / sizeof(T);
        constexpr int64_t MOST_STRIDE = __NPU_ARCH__ == 3510 ? int64_t{1} << 40 : 65535;
        const bool pitchFits = pitch > 0 && pitch <= MOST_STRIDE;
        Nd2NzParams params;
        params.dValue = length;
        params.srcDValue = pitchFits ? pitch : length;
        params.dstNzC0Stride = paddedCount;
        params.dstNzNStride = 1;
        for (int32_t line = 0; line < count;) {
            const int32_t even = pitchFits ? EvenLines(line, count) : 1;
            const bool repeats = lines.runs > 1 && even == lines.extent[0] && lines.stride[1] >= 0 &&
                lines.stride[1] <= MOST_STRIDE && 2 * even <= count - line;
            const int32_t times = repeats ? Repeats(line, count) : 1;
            params.nValue = even;
            params.ndNum = times;
            params.srcNdMatrixStride = repeats ? lines.stride[1] : 0;
            params.dstNzMatrixStride = repeats ? even * WIDTH : 0;
            DataCopy(l1[line * WIDTH], Line(line), params);
            line += even * times;
        }
    }

    // The lines from `begin` to `end`, out of sums that have `paddedCount` lines.
    template <typename Sum>
    __aicore__ inline void Store(const LocalTensor<Sum>& sums, int32_t begin, int32_t end, int32_t length,
                                 int32_t paddedCount) const
    {
        const bool pitchFits = pitch >= length && pitch <= int64_t{0xffffffff};
        FixpipeParamsV220 params;
        params.nSize = length;
        params.srcStride = paddedCount;
        params.dstStride = pitchFits ? pitch : length;
        if constexpr (IsSameType<T, half>::value) {
            params.quantPre = QuantMode_t::F322F16;
        } else if constexpr (IsSameType<T, bfloat16_t>::value) {
            params.quantPre = QuantMode_t::F322BF16;
        }
        for (int32_t line = begin; line < end;) {
            const int32_t even = pitchFits ? EvenLines(line, end) : 1;
            params.mSize = even;
            Fixpipe(Line(line), sums[(line - begin) * BAND], params);
            line += even;
        }
    }

    __aicore__ inline int64_t LineOffset(int32_t line) const
    {
        return offset + (lines.runs > 1 ? lines.Offset(firstLine + line) : (firstLine + line) * pitch);
    }

    __aicore__ inline GlobalTensor<T> Line(int32_t line) const
    {
        GlobalTensor<T> global;
        global.SetGlobalBuffer(reinterpret_cast<__gm__ T*>(address) + LineOffset(line));
        return global;
    }

    // How many lines from this one on are `pitch` apart.
    __aicore__ inline int32_t EvenLines(int32_t line, int32_t end) const
    {
        const int64_t left = end - line;
        return lines.runs > 1 ? Smaller(left, lines.extent[0] - (firstLine + line) % lines.extent[0]) : left;
    }

    // How many whole innermost runs from this line on are evenly spaced.
    __aicore__ inline int32_t Repeats(int32_t line, int32_t end) const
    {
        const int64_t place = (firstLine + line) / lines.extent[0] % lines.extent[1];
        return Smaller((end - line) / lines.extent[0], lines.extent[1] - place);
    }

    GM_ADDR address;
    int64_t offset;  // in elements
    int64_t pitch;
    RunIndex lines = {};
    int64_t firstLine = 0;
};

template <int32_t RUNS>
__aicore__ inline RunIndex IndexOf(const MatrixTiling<RUNS>& matrix, int32_t index)
{
    const int32_t first = matrix.firstRun[index];
    return {matrix.extent + first, matrix.stride + first, matrix.firstRun[index + 1] - first};
}

template <typename T, int32_t RUNS>
__aicore__ inline Matrix<T> MatrixAt(GM_ADDR address, const MatrixTiling<RUNS>& matrix, int64_t batch, int64_t line,
                                     int64_t along)
{
    const RunIndex lines = IndexOf(matrix, BY_LINE);
    const int64_t offset = IndexOf(matrix, BY_BATCH).Offset(batch) + IndexOf(matrix, ALONG_LINE).Offset(along);
    return {address, matrix.offset + offset, lines.runs > 0 ? lines.stride[0] : 0, lines, line};
}

// An operand from its row or column `first` on, and from `done` along the depth.
template <typename T, int32_t RUNS>
__aicore__ inline Matrix<T> OperandAt(GM_ADDR address, const MatrixTiling<RUNS>& matrix, int64_t batch, int64_t first,
                                      int64_t done)
{
    return MatrixAt<T>(address, matrix, batch, matrix.linesAreDeep ? first : done, matrix.linesAreDeep ? done : first);
}

}  // namespace ascendgen::v1

#endif  // ASCENDGEN_V1_DEVICE_CUBE_MATRIX_H
