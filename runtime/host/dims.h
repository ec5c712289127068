// Shapes and list attributes, and what can be asked of them without failing.

#ifndef ASCENDGEN_V1_HOST_DIMS_H
#define ASCENDGEN_V1_HOST_DIMS_H

#include <cstddef>
#include <cstdint>

namespace ascendgen::v1::host {

constexpr int64_t kMaxRank = 8;
constexpr int64_t kMaxOutputRank = 25; // what gert::Shape holds
constexpr int64_t kMaxLength = 32;
constexpr int64_t kMaxSize = int64_t{1} << 56; // leaves room for plain 64-bit arithmetic on extents
constexpr int64_t kUnknown = INT64_MIN;        // an extent that is not known yet
constexpr int64_t kOpen = INT64_MIN;           // a limit that a slice leaves out

// `none` marks an absent tensor, or "all axes".
template <typename T>
struct List {
    T& operator[](int64_t index) { return members[index]; }
    const T& operator[](int64_t index) const { return members[index]; }

    bool operator==(const List& other) const
    {
        bool same = rank == other.rank;
        for (int64_t i = 0; same && i < rank; ++i) {
            same = members[i] == other[i];
        }
        return same;
    }

    bool operator!=(const List& other) const { return !(*this == other); }

    // A shape that is too long is cut, and then still has too many axes to be accepted.
    void Assign(const T* first, size_t count)
    {
        none = false;
        for (rank = 0; rank < static_cast<int64_t>(count) && rank < kMaxLength; ++rank) {
            members[rank] = first[rank];
        }
    }

    T members[kMaxLength] = {};
    int64_t rank = 0;
    bool none = false;
};

using Dims = List<int64_t>;
using Reals = List<double>;

inline constexpr Dims kNone = {{}, 0, true};
inline constexpr Dims kUnknownRank = {{}, -1, false};

inline bool Known(int64_t extent)
{
    return extent != kUnknown;
}

inline bool Known(const Dims& shape)
{
    bool known = true;
    for (int64_t i = 0; i < shape.rank; ++i) {
        known = known && Known(shape[i]);
    }
    return known;
}

// NaN wins, as in NumPy.
template <typename T>
T Minimum(T a, T b)
{
    return a < b || a != a ? a : b;
}

template <typename T>
T Maximum(T a, T b)
{
    return a > b || a != a ? a : b;
}

inline bool SameText(const char* a, const char* b)
{
    return __builtin_strcmp(a, b) == 0;
}

template <typename T, typename Member>
bool Contains(const List<T>& list, Member member)
{
    bool found = false;
    for (int64_t i = 0; i < list.rank; ++i) {
        found = found || list[i] == member;
    }
    return found;
}

inline bool BroadcastsTo(const Dims& shape, const Dims& target)
{
    bool fits = shape.rank <= target.rank;
    for (int64_t i = 0; fits && i < shape.rank; ++i) {
        fits = shape[i] == 1 || shape[i] == target[target.rank - shape.rank + i];
    }
    return fits;
}

inline bool FitsWithin(const Dims& shape, const Dims& limit)
{
    bool fits = shape.rank == limit.rank;
    for (int64_t i = 0; fits && i < shape.rank; ++i) {
        fits = shape[i] <= limit[i];
    }
    return fits;
}

} // namespace ascendgen::v1::host

#endif // ASCENDGEN_V1_HOST_DIMS_H
