// Operations on shapes and lists, as NumPy and Python define them. An extent may be `kUnknown`.

#ifndef ASCENDGEN_V1_HOST_SHAPE_MATH_H
#define ASCENDGEN_V1_HOST_SHAPE_MATH_H

#include "arithmetic.h"

namespace ascendgen::v1::host {

class ShapeMath : public Arithmetic {
public:
    // Members and whole lists, one after another.
    template <typename T = int64_t, typename... Part>
    List<T> Join(const Part&... parts)
    {
        List<T> list;
        (Append(list, parts), ...);
        return list;
    }

    template <typename T>
    List<T> Repeat(const List<T>& once, int64_t count)
    {
        List<T> list;
        for (int64_t done = 0; done < count && done <= kMaxLength; ++done) {
            Append(list, once);
        }
        return list;
    }

    // An index or axis, counted from 0.
    int64_t Axis(int64_t axis, int64_t count)
    {
        if (count > 0 && axis >= -count && axis < count) {
            return axis < 0 ? axis + count : axis;
        }
        Fail("index or axis %lld is out of range for a length or rank of %lld", static_cast<long long>(axis),
             static_cast<long long>(count));
        return 0;
    }

    // One bit for each of `axes`.
    uint64_t Axes(const Dims& axes, int64_t rank)
    {
        uint64_t mask = axes.none ? (uint64_t{1} << rank) - 1 : 0;
        for (int64_t i = 0; i < axes.rank; ++i) {
            const uint64_t bit = uint64_t{1} << Axis(axes[i], rank);
            Expect((mask & bit) == 0, "an axis is repeated");
            mask |= bit;
        }
        return mask;
    }

    template <typename T>
    T Item(const List<T>& list, int64_t index)
    {
        return list[Axis(index, list.rank)];
    }

    template <typename T>
    T Sum(const List<T>& list)
    {
        T sum = 0;
        for (int64_t i = 0; i < list.rank; ++i) {
            sum = Plus(sum, list[i]);
        }
        return sum;
    }

    template <typename T>
    T Min(const List<T>& list)
    {
        T least = Item(list, 0);
        for (int64_t i = 1; i < list.rank; ++i) {
            least = Minimum(least, list[i]);
        }
        return least;
    }

    template <typename T>
    T Max(const List<T>& list)
    {
        T most = Item(list, 0);
        for (int64_t i = 1; i < list.rank; ++i) {
            most = Maximum(most, list[i]);
        }
        return most;
    }

    int64_t SliceStart(int64_t extent, int64_t start, int64_t, int64_t step)
    {
        return Maximum<int64_t>(Limit(extent, start, step, step < 0 ? extent - 1 : 0), 0);
    }

    int64_t SliceLength(int64_t extent, int64_t start, int64_t stop, int64_t step)
    {
        const int64_t first = Limit(extent, start, step, step < 0 ? extent - 1 : 0);
        return Maximum<int64_t>(CeilDiv(Limit(extent, stop, step, step < 0 ? -1 : extent) - first, step), 0);
    }

    template <typename T>
    List<T> Slice(const List<T>& whole, int64_t start, int64_t stop, int64_t step)
    {
        List<T> list;
        const int64_t first = SliceStart(whole.rank, start, stop, step);
        for (int64_t i = 0; i < SliceLength(whole.rank, start, stop, step) && !Failed(); ++i) {
            Append(list, whole[first + i * step]);
        }
        return list;
    }

    int64_t Size(const Dims& shape)
    {
        int64_t size = 1;
        bool empty = false;
        for (int64_t i = 0; i < shape.rank; ++i) {
            int64_t more = 0;
            if (shape[i] == kUnknown || shape[i] == 0) {
                empty = empty || shape[i] == 0;
            } else if (Expect(shape[i] > 0, "an extent is negative") &&
                       Expect(!__builtin_mul_overflow(size, shape[i], &more) && more <= kMaxSize,
                              "a tensor is too large")) {
                size = more;
            }
        }
        return empty ? 0 : Known(shape) ? size : kUnknown;
    }

    int64_t BroadcastExtent(int64_t a, int64_t b)
    {
        if (a != b && a != 1 && b != 1 && Known(a) && Known(b)) {
            Fail("extents %lld and %lld do not broadcast", static_cast<long long>(a), static_cast<long long>(b));
        }
        return a == 1 || (!Known(a) && b != 1) ? b : a;
    }

    Dims Broadcast(const Dims& a, const Dims& b)
    {
        Dims wide = a.rank >= b.rank ? a : b;
        for (int64_t back = 1; back <= a.rank && back <= b.rank; ++back) {
            wide[wide.rank - back] = BroadcastExtent(a[a.rank - back], b[b.rank - back]);
        }
        return wide;
    }

    Dims Reduced(const Dims& shape, const Dims& axes, bool keepdims)
    {
        const uint64_t mask = Axes(axes, shape.rank);
        Dims kept;
        for (int64_t i = 0; i < shape.rank; ++i) {
            const bool reduced = (mask >> i & 1) != 0;
            if (keepdims || !reduced) {
                kept[kept.rank++] = reduced ? 1 : shape[i];
            }
        }
        return kept;
    }

    int64_t ReducedSize(Dims shape, const Dims& axes)
    {
        const uint64_t mask = Axes(axes, shape.rank);
        for (int64_t i = 0; i < shape.rank; ++i) {
            shape[i] = (mask >> i & 1) != 0 ? shape[i] : 1;
        }
        return Size(shape);
    }

    // `shape` with `extents` in place of one axis.
    Dims Spliced(const Dims& shape, int64_t axis, const Dims& extents)
    {
        const int64_t place = Axis(axis, shape.rank);
        Dims result;
        for (int64_t i = 0; i < shape.rank; ++i) {
            i == place ? Append(result, extents) : Append(result, shape[i]);
        }
        return result;
    }

    // For each axis after NumPy's `moveaxis`, which one it was before.
    Dims AxisOrder(int64_t rank, const Dims& sources, const Dims& destinations)
    {
        Expect(sources.rank == destinations.rank, "there must be as many axes as places for them");
        const uint64_t moved = Axes(sources, rank);
        const uint64_t taken = Axes(destinations, rank);
        Dims order;
        order.rank = rank;
        for (int64_t place = 0, axis = 0; place < rank; ++place) {
            if ((taken >> place & 1) == 0) {
                while ((moved >> axis & 1) != 0) {
                    ++axis;
                }
                order[place] = Failed() ? 0 : axis++;
            }
        }
        for (int64_t i = 0; i < destinations.rank; ++i) {
            order[Axis(destinations[i], rank)] = Failed() ? 0 : Axis(sources[i], rank);
        }
        return order;
    }

    Dims Permuted(const Dims& shape, Dims order)
    {
        for (int64_t i = 0; i < order.rank; ++i) {
            order[i] = Item(shape, order[i]);
        }
        return order;
    }

    // `wanted`, with its -1 worked out.
    Dims Reshaped(const Dims& shape, Dims wanted)
    {
        for (int64_t i = 0; i < wanted.rank; ++i) {
            if (wanted[i] == -1) {
                wanted[i] = 1;
                const int64_t whole = Size(shape);
                const int64_t others = Size(wanted);
                wanted[i] = Known(whole) && Known(others) ? Share(whole, others) : kUnknown;
            }
        }
        Size(wanted);
        return Failed() ? Dims() : wanted;
    }

    // A tensor's own strides, or else those of a dense tensor of its shape.
    Dims Strides(const Tensor& tensor)
    {
        Dims strides = tensor.shape;
        int64_t dense = 1;
        for (int64_t i = strides.rank - 1; i >= 0; --i) {
            strides[i] = tensor.strides == nullptr ? dense : tensor.strides[i];
            dense = Multiply(dense, Maximum<int64_t>(tensor.shape[i], 1));
        }
        return strides;
    }

protected:
    template <typename T, typename Member>
    void Append(List<T>& list, Member member)
    {
        if (Expect(list.rank < kMaxLength, "a list has more than 32 members")) {
            list[list.rank++] = member;
        }
    }

    template <typename T>
    void Append(List<T>& list, const List<T>& more)
    {
        for (int64_t i = 0; i < more.rank; ++i) {
            Append(list, more[i]);
        }
    }

private:
    int64_t Plus(int64_t a, int64_t b) { return Add(a, b); }
    static double Plus(double a, double b) { return a + b; }

    int64_t Limit(int64_t extent, int64_t limit, int64_t step, int64_t open)
    {
        Expect(step != 0, "a slice's step is zero");
        const int64_t least = step < 0 ? -1 : 0;
        return limit == kOpen ? open : Minimum(Maximum(limit < 0 ? limit + extent : limit, least), extent + least);
    }
};

} // namespace ascendgen::v1::host

#endif // ASCENDGEN_V1_HOST_SHAPE_MATH_H
