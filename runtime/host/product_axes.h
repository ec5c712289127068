// The axes of a product, and how they become the batch, the rows, the columns and the depth of matrices in memory.
#ifndef ASCENDGEN_V1_HOST_PRODUCT_AXES_H
#define ASCENDGEN_V1_HOST_PRODUCT_AXES_H

#include "../device/cube/tiling.h"
#include "resources.h"
#include "view.h"

namespace ascendgen::v1::host {

// Neighbouring axes that make one index.
class ProductAxes {
public:
    enum Tensor : int32_t { kLeft, kRight, kResult };

    struct Axis {
        int64_t extent;
        int64_t stride[3];  // in each tensor
    };

    // Some axes of a view. A tensor that has a single one may have several here, for the sake of another.
    void Describe(Tensor tensor, const View& view, int64_t first, int64_t axes)
    {
        if (axes > count) {
            const Axis whole = count == 1 ? axis[0] : Axis{1, {}};
            int64_t step = 1;
            for (int64_t place = 0; place < axes; ++place) {
                const int64_t extent = view.extent[first + axes - 1 - place];
                axis[place] = {extent, {whole.stride[0] * step, whole.stride[1] * step, whole.stride[2] * step}};
                step *= extent;
            }
            count = static_cast<int32_t>(axes);
        }
        int64_t step = axes > 0 ? view.stride[first + axes - 1] : 0;
        for (int32_t place = 0; place < count; ++place) {
            axis[place].stride[tensor] = axes == count ? view.stride[first + axes - 1 - place] : step;
            step *= axis[place].extent;
        }
    }

    void Add(const Axis& outer)
    {
        axis[count++] = outer;
    }

    // Axes of one element go, and the others are put in the order of a tensor's memory.
    void SortFor(Tensor tensor)
    {
        const auto rank = [tensor](const Axis& each) { return static_cast<uint64_t>(each.stride[tensor] - 1); };
        int32_t kept = 0;
        for (int32_t place = 0; place < count; ++place) {
            const Axis next = axis[place];
            if (next.extent == 1) {
                continue;
            }
            int32_t to = kept++;
            for (; to > 0 && rank(next) < rank(axis[to - 1]); --to) {
                axis[to] = axis[to - 1];
            }
            axis[to] = next;
        }
        count = kept;
    }

    void Swap()
    {
        for (int32_t place = 0; place < count; ++place) {
            const int64_t left = axis[place].stride[kLeft];
            axis[place].stride[kLeft] = axis[place].stride[kRight];
            axis[place].stride[kRight] = left;
        }
    }

    // Keeps the inner axes that make up `size`.
    void MoveBeyond(int64_t size, ProductAxes& others)
    {
        int32_t kept = 0;
        for (int64_t inner = 1; inner < size; ++kept) {
            inner *= axis[kept].extent;
        }
        for (int32_t place = kept; place < count; ++place) {
            others.Add(axis[place]);
        }
        count = kept;
    }

    int64_t Size() const
    {
        int64_t size = 1;
        for (int32_t place = 0; place < count; ++place) {
            size *= axis[place].extent;
        }
        return size;
    }

    bool HasNeighbours(Tensor tensor) const
    {
        bool found = false;
        for (int32_t place = 0; place < count; ++place) {
            found = found || (axis[place].stride[tensor] == 1 && axis[place].extent > 1);
        }
        return found;
    }

    // How far the index goes before it leaves a line of neighbours.
    int64_t Contiguous(Tensor tensor) const
    {
        int64_t length = 1;
        for (int32_t place = 0; place < count && axis[place].stride[tensor] == length; ++place) {
            length *= Greater(axis[place].extent, 1);
        }
        return length;
    }

    // Whether each step of the index passes all that lies within `reach` of the one before, which then grows.
    bool Rises(Tensor tensor, int64_t& reach) const
    {
        bool rises = true;
        for (int32_t place = 0; place < count; ++place) {
            rises = rises && axis[place].stride[tensor] > reach;
            reach += (axis[place].extent - 1) * axis[place].stride[tensor];
        }
        return rises;
    }

    // As the runs of one of a matrix's indices, which are written in order. False if they do not fit.
    template <int32_t RUNS>
    bool WriteRuns(Tensor tensor, MatrixTiling<RUNS>& matrix, int32_t index) const
    {
        const int32_t first = matrix.firstRun[index];
        int32_t end = first;
        for (int32_t place = 0; place < count; ++place) {
            const int64_t extent = Greater(axis[place].extent, 1);
            const int64_t stride = axis[place].stride[tensor];
            if (end > first && stride == matrix.stride[end - 1] * matrix.extent[end - 1]) {
                matrix.extent[end - 1] *= extent;
            } else if (end == RUNS + 2) {
                return false;
            } else {
                matrix.extent[end] = extent;
                matrix.stride[end++] = stride;
            }
        }
        matrix.firstRun[index + 1] = static_cast<uint8_t>(end);
        return true;
    }

    Axis axis[kMaxLength];  // innermost first
    int32_t count = 0;
};

}  // namespace ascendgen::v1::host

#endif  // ASCENDGEN_V1_HOST_PRODUCT_AXES_H
