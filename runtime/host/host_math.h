// Reads a call, compares it with the spec's declarations, and stores the shapes of its outputs.

#ifndef ASCENDGEN_V1_HOST_HOST_MATH_H
#define ASCENDGEN_V1_HOST_HOST_MATH_H

#include "shape_math.h"

namespace ascendgen::v1::host {

// A shape as text, for messages.
struct Printed {
    explicit Printed(const Dims& shape)
    {
        int length = snprintf(text, sizeof(text), "[");
        for (int64_t i = 0; i < shape.rank; ++i) {
            const long long extent = shape[i] == kUnknown ? -1 : shape[i];
            length += snprintf(text + length, sizeof(text) - length, i == 0 ? "%lld" : ", %lld", extent);
        }
        snprintf(text + length, sizeof(text) - length, "]");
    }

    char text[kMaxLength * 24];
};


// What each generated host function computes with.
class HostMath : public ShapeMath {
public:
    // Shape inference may see `kUnknown` for an extent, and `kUnknownRank` for a shape.
    void AllowUnknown() { allowUnknown_ = true; }

    // Whether every extent that was read is known.
    bool Static() const { return static_; }

    // Stands for a shape whose rank depends on what is not known yet.
    Dims Undecided()
    {
        undecided_ = true;
        return Dims();
    }

    const Dims& Shape(const Tensor& tensor, const char* name)
    {
        static constexpr Dims kScalar;
        const Dims& shape = tensor.shape;
        if (shape.none || shape.rank > kMaxRank) {
            Fail(shape.none ? "%s is missing" : "%s has more than 8 axes", name);
            return kScalar;
        }
        if (shape.rank < 0 || !Known(shape)) {
            Expect(allowUnknown_, "an extent is not known");
            static_ = false;
            undecided_ = undecided_ || shape.rank < 0;
        }
        Size(shape);
        return shape.rank < 0 ? kScalar : shape;
    }

    const Dims& OptionalShape(const Tensor& tensor, const char* name)
    {
        return tensor.shape.none ? kNone : Shape(tensor, name);
    }

    // What only an optional input can tell.
    int64_t Present(int64_t extent)
    {
        return Expect(Known(extent) || !static_, "an extent of an absent input is needed") ? extent : 0;
    }

    Dims Present(const Dims& shape)
    {
        return Expect(!shape.none, "an absent input's shape is needed") ? shape : Dims();
    }

    // Compares a shape with its declaration. Extents and runs that have no value yet take the shape's.
    template <typename... Axis>
    void Match(const Dims& shape, const char* name, const char* declared, Axis&&... axes)
    {
        const int64_t runs = (0 + ... + IsRun(axes));
        Cursor cursor = {shape, 0, shape.rank - static_cast<int64_t>(sizeof...(axes)) + runs};
        const bool rankFits = runs == 0 ? cursor.runLength == 0 : cursor.runLength >= 0;
        if (!shape.none && !(rankFits && (true && ... && cursor.Bind(axes)))) {
            Fail("%s has shape %s, which does not match %s in this call", name, Printed(shape).text, declared);
        }
    }

    void Store(const Tensors& output, const Dims& shape, size_t member = 0)
    {
        Size(shape);
        if (member >= output.count || shape.rank > kMaxOutputRank) {
            Fail(member >= output.count ? "an output is missing" : "an output has too many axes");
            return;
        }
        output.members[member].shape = undecided_ ? kUnknownRank : shape;
    }

    template <typename T>
    const T* Attr(const Attribute& attribute)
    {
        static constexpr T kNothing = {};
        const auto* value = static_cast<const T*>(attribute.value);
        return Expect(value != nullptr, "an attribute is missing") ? value : &kNothing;
    }

    template <typename T, typename Stored = T>
    List<T> ListAttr(const Attribute& attribute)
    {
        const auto* members = static_cast<const Stored*>(attribute.value);
        List<T> list;
        for (size_t i = 0; i < attribute.count && Expect(members != nullptr, "an attribute is missing"); ++i) {
            Append(list, members[i]);
        }
        return list;
    }

private:
    struct Cursor {
        bool Bind(const int64_t& fixed)
        {
            const int64_t extent = shape[next++];
            return extent == fixed || !Known(extent);
        }

        bool Bind(int64_t& named)
        {
            named = Known(named) ? named : shape[next];
            return Bind(static_cast<const int64_t&>(named));
        }

        bool Bind(Dims& run)
        {
            for (; run.none && run.rank < runLength; ++run.rank) {
                run[run.rank] = kUnknown;
            }
            run.none = false;
            bool same = run.rank == runLength;
            for (int64_t i = 0; same && i < runLength; ++i) {
                same = Bind(run[i]);
            }
            return same;
        }

        const Dims& shape;
        int64_t next;
        int64_t runLength;
    };

    static int64_t IsRun(int64_t) { return 0; }
    static int64_t IsRun(const Dims&) { return 1; }

    bool allowUnknown_ = false;
    bool static_ = true;
};

} // namespace ascendgen::v1::host

#endif // ASCENDGEN_V1_HOST_HOST_MATH_H
