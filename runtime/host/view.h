// A tensor in global memory as the formula sees it: a shape, and a stride in elements for each axis.
#ifndef ASCENDGEN_V1_HOST_VIEW_H
#define ASCENDGEN_V1_HOST_VIEW_H

#include "../device/tiling.h"
#include "dims.h"

namespace ascendgen::v1::host {

// Its methods take arguments that shape inference has accepted. An axis may count from the end.
struct View {
    View() = default;

    explicit View(const Dims& dense)
    {
        Reshape(dense);
    }

    // Only for a view with no gaps or broadcasts.
    View& Reshape(const Dims& dense)
    {
        rank = dense.rank;
        int64_t step = 1;
        for (int64_t axis = rank - 1; axis >= 0; --axis) {
            extent[axis] = dense[axis];
            stride[axis] = step;
            step *= dense[axis];
        }
        return *this;
    }

    // A reshape that merges no axes, which suits any strides.
    View& Split(const Dims& finer)
    {
        const View before = *this;
        int64_t step = 0;
        int64_t covered = 1;  // of the axis that is being split
        int64_t whole = 1;
        rank = finer.rank;
        for (int64_t axis = rank - 1, own = before.rank; axis >= 0; --axis) {
            for (; covered >= whole && own > 0; covered = 1) {
                step = before.stride[--own];
                whole = before.extent[own];
            }
            extent[axis] = finer[axis];
            stride[axis] = step;
            step *= finer[axis];
            covered *= finer[axis];
        }
        return *this;
    }

    // For a tensor that has strides of its own.
    View& Strided(const Dims& strides)
    {
        for (int64_t axis = 0; axis < rank; ++axis) {
            stride[axis] = strides[axis];
        }
        return *this;
    }

    View& BroadcastTo(const Dims& wide)
    {
        for (int64_t axis = wide.rank - 1, own = rank - 1; axis >= 0; --axis, --own) {
            stride[axis] = own >= 0 && extent[own] != 1 ? stride[own] : 0;
            extent[axis] = wide[axis];
        }
        rank = wide.rank;
        return *this;
    }

    View& NewAxis(int64_t axis)
    {
        const int64_t place = axis < 0 ? axis + rank + 1 : axis;
        for (int64_t later = rank++; later > place; --later) {
            extent[later] = extent[later - 1];
            stride[later] = stride[later - 1];
        }
        extent[place] = 1;
        stride[place] = 0;
        return *this;
    }

    View& Slice(int64_t axis, int64_t start, int64_t length, int64_t step)
    {
        offset += start * stride[Place(axis)];
        extent[Place(axis)] = length;
        stride[Place(axis)] *= length > 1 ? step : 1;
        return *this;
    }

    // The axis goes.
    View& At(int64_t axis, int64_t index)
    {
        offset += index * stride[Place(axis)];
        for (int64_t later = Place(axis) + 1; later < rank; ++later) {
            extent[later - 1] = extent[later];
            stride[later - 1] = stride[later];
        }
        --rank;
        return *this;
    }

    // Each axis becomes the one that `order` has in its place.
    View& Transpose(const Dims& order)
    {
        const View before = *this;
        for (int64_t axis = 0; axis < rank; ++axis) {
            extent[axis] = before.extent[order[axis]];
            stride[axis] = before.stride[order[axis]];
        }
        return *this;
    }

    View& Untranspose(const Dims& order)
    {
        Dims inverse = order;
        for (int64_t axis = 0; axis < rank; ++axis) {
            inverse[order[axis]] = axis;
        }
        return Transpose(inverse);
    }

    // A new last axis walks along `size` neighbours, from each place on `axis` that has so many.
    View& Window(int64_t axis, int64_t size)
    {
        const int64_t place = Place(axis);
        extent[place] -= size - 1;
        extent[rank] = size;
        stride[rank++] = stride[place];
        return *this;
    }

    // The last two axes become one.
    View& Diagonal()
    {
        --rank;
        stride[rank - 1] += stride[rank];
        return *this;
    }

    // The axes of `indices` replace `axis`, which is set aside for them to index.
    View& Indexed(int64_t axis, const Dims& indices)
    {
        const int64_t place = SetAside(axis);
        At(place, 0);
        for (int64_t added = 0; added < indices.rank; ++added) {
            NewAxis(place + added);
            extent[place + added] = indices[added];
        }
        return *this;
    }

    // Every element of `result` has its own index into `axis`.
    View& IndexedAlong(int64_t axis, const Dims& result)
    {
        stride[SetAside(axis)] = 0;
        return BroadcastTo(result);
    }

    // Lines indices up with the result of indexing `axis` of a tensor of `sourceRank` axes.
    View& Along(int64_t axis, int64_t sourceRank)
    {
        for (int64_t later = (axis < 0 ? axis + sourceRank : axis) + 1; later < sourceRank; ++later) {
            NewAxis(-1);
        }
        return *this;
    }

    // New axes follow the first, until there are so many.
    View& Lead(int64_t axes)
    {
        while (rank < axes) {
            NewAxis(1);
        }
        return *this;
    }

    // Numbers the elements of each folded row.
    View& WithinRows(uint64_t foldedAxes)
    {
        int64_t step = 1;
        for (int64_t axis = rank - 1; axis >= 0; --axis) {
            const bool folded = ((foldedAxes >> axis) & 1) != 0;
            stride[axis] = folded ? step : 0;
            step *= folded ? extent[axis] : 1;
        }
        return *this;
    }

    int64_t Place(int64_t axis) const
    {
        return axis < 0 ? axis + rank : axis;
    }

    int64_t SetAside(int64_t axis)
    {
        indexedExtent[indexed] = extent[Place(axis)];
        indexedStride[indexed] = stride[Place(axis)];
        ++indexed;
        return Place(axis);
    }

    int64_t rank = 0;
    int64_t offset = 0;
    int64_t extent[kMaxLength] = {};
    int64_t stride[kMaxLength] = {};
    int32_t indexed = 0;
    int64_t indexedExtent[MAX_GATHERED_AXES] = {};
    int64_t indexedStride[MAX_GATHERED_AXES] = {};
};

}  // namespace ascendgen::v1::host

#endif  // ASCENDGEN_V1_HOST_VIEW_H
