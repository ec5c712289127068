// Tiles, global tensors, and how both are bound to memory.
#pragma once

#include "../../../runtime/tiles.h"
#include "../common/constants.hpp"

namespace pto {

template <TileType location, typename Element, int rows, int cols, BLayout layout = BLayout::RowMajor,
    int validRows = rows, int validCols = cols, SLayout = SLayout::NoneBox, int fractalBytes = 512,
    PadValue = PadValue::Null>
class Tile : public npusim::tiles::Tile {
public:
    using DType = Element;
    static constexpr TileType Loc = location;
    static constexpr int Rows = rows;
    static constexpr int Cols = cols;
    static constexpr int Numel = rows * cols;
    static constexpr int ValidRow = validRows;
    static constexpr int ValidCol = validCols;
    static constexpr bool isRowMajor = layout == BLayout::RowMajor;

    static_assert(rows > 0 && cols > 0, "a tile needs at least one row and one column");
    static_assert(validRows <= rows && validCols <= cols, "a tile's valid region must lie within the tile");
    static_assert((isRowMajor ? cols : rows) * sizeof(Element) % BLOCK_BYTE_SIZE == 0,
        "a row of a row-major tile, or a column of a column-major one, must be a multiple of 32 bytes");

    Tile() : npusim::tiles::Tile{npusim::TYPE_OF<Element>, rows, cols, validRows, validCols, isRowMajor} {}

    explicit Tile(int64_t dynamicExtent) : Tile()
    {
        static_assert((validRows == DYNAMIC) != (validCols == DYNAMIC), "give one argument for each dynamic extent");
        (validRows == DYNAMIC ? usedRows : usedCols) = dynamicExtent;
    }

    Tile(int64_t dynamicRows, int64_t dynamicCols) : Tile()
    {
        SetValidRow(dynamicRows);
        SetValidCol(dynamicCols);
    }

    int GetValidRow() const { return usedRows; }
    int GetValidCol() const { return usedCols; }

    void SetValidRow(int64_t count)
    {
        static_assert(validRows == DYNAMIC, "only a dynamic count of valid rows can be set");
        usedRows = count;
    }

    void SetValidCol(int64_t count)
    {
        static_assert(validCols == DYNAMIC, "only a dynamic count of valid columns can be set");
        usedCols = count;
    }
};

namespace detail {

// Five numbers. The constructor takes either the dynamic ones or all.
template <int64_t... declared>
struct Five {
    int64_t values[npusim::tiles::RANK] = {declared...};

    template <typename... Given, typename = std::enable_if_t<(std::is_convertible_v<Given, int64_t> && ...)>>
    Five(Given... given)
    {
        constexpr size_t count = sizeof...(given);
        static_assert(count == 0 || count == npusim::tiles::RANK || count == ((declared == DYNAMIC) + ...),
            "give one argument for each dynamic entry");
        const int64_t arguments[] = {static_cast<int64_t>(given)..., DYNAMIC};
        for (size_t index = 0, next = 0; index < npusim::tiles::RANK && count != 0; ++index) {
            if (values[index] == DYNAMIC) {
                values[index] = arguments[count == npusim::tiles::RANK ? index : next++];
            }
        }
    }
};

}  // namespace detail

template <int64_t n0 = DYNAMIC, int64_t n1 = DYNAMIC, int64_t n2 = DYNAMIC, int64_t n3 = DYNAMIC, int64_t n4 = DYNAMIC>
struct Shape : detail::Five<n0, n1, n2, n3, n4> {
    using detail::Five<n0, n1, n2, n3, n4>::Five;
};

template <int64_t n0 = DYNAMIC, int64_t n1 = DYNAMIC, int64_t n2 = DYNAMIC, int64_t n3 = DYNAMIC, int64_t n4 = DYNAMIC>
struct Stride : detail::Five<n0, n1, n2, n3, n4> {
    using detail::Five<n0, n1, n2, n3, n4>::Five;
};

template <typename Element, typename ShapeType, typename StrideType, Layout layout = Layout::ND>
class GlobalTensor : public npusim::tiles::Global {
public:
    using DType = Element;
    using Shape = ShapeType;
    using Stride = StrideType;

    GlobalTensor(Element* data = nullptr, const Shape& extents = {}, const Stride& steps = {})
        : Global{const_cast<std::remove_cv_t<Element>*>(data), sizeof(Element), layout == Layout::ND, {}, {}}
    {
        __builtin_memcpy(shape, extents.values, sizeof(shape));
        __builtin_memcpy(stride, steps.values, sizeof(stride));
    }

    Element* data() const { return static_cast<Element*>(address); }
    int64_t GetShape(int axis) const { return shape[axis]; }
    int64_t GetStride(int axis) const { return stride[axis]; }
};

inline void TASSIGN(npusim::tiles::Tile& tile, int64_t offset, npusim::Site at = {})
{
    npusim::tiles::Assign({"TASSIGN", at}, tile, offset);
}

template <int64_t offset>
void TASSIGN(npusim::tiles::Tile& tile, npusim::Site at = {})
{
    TASSIGN(tile, offset, at);
}

template <typename Global>
void TASSIGN(Global& tensor, typename Global::DType* data, typename Global::Stride* = nullptr)
{
    tensor.address = const_cast<std::remove_cv_t<typename Global::DType>*>(data);
}

template <typename View, typename Source>
void TRESHAPE(View& view, Source& source)
{
    static_assert(View::Numel * sizeof(typename View::DType) == Source::Numel * sizeof(typename Source::DType),
        "TRESHAPE needs two tiles of one size in bytes");
    view.place = source.place;
}

}  // namespace pto
