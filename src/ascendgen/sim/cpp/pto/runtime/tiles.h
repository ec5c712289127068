// What PTO's headers call. Every call checks itself and does not return if it breaks a rule.
#pragma once

#include <stddef.h>

#include "../../runtime/vector.h"

namespace npusim::tiles {

constexpr size_t RANK = 5;

// Where a tile lies. Tiles that TRESHAPE has joined have one `identity`; 0 is a tile that was never assigned.
struct Place {
    Local memory;
    uint32_t identity;
};

struct Tile {
    DType type;
    int64_t fullRows;
    int64_t fullCols;
    int64_t usedRows;  // the valid region
    int64_t usedCols;
    bool rowMajor;
    Place place = {};
};

struct Global {
    void* address;
    int64_t itemBytes;
    bool rowMajor;
    int64_t shape[RANK];
    int64_t stride[RANK];
};

// A tile, or else the bits of a scalar.
struct Source {
    const Tile* tile = nullptr;
    uint64_t scalar = 0;
};

enum class Saturation { On, Off, ByTypes };

void StartKernel(const Call& call, int64_t blocks);
void CopyUnseen(void* to, const void* from, size_t bytes);

void Assign(const Call& call, Tile& tile, int64_t address);
void Load(const Call& call, const Tile& dst, const Global& src);
void Store(const Call& call, const Global& dst, const Tile& src);

// Any instruction with one result per element of `dst`, those that expand a row or a column among them.
void Elementwise(const Call& call, const Tile& dst, Source a, Source b, const Tile* tmp, bool precise);
void Compare(const Call& call, const Tile& mask, const Tile& a, Source b, Comparison mode);
void Select(const Call& call, const Tile& dst, const Tile& mask, const Tile& a, Source b, const Tile& tmp);
void Convert(const Call& call, const Tile& dst, const Tile& src, const Tile* tmp, Rounding mode, Saturation saturation);
void ReduceRows(const Call& call, const Tile& dst, const Tile& src, const Tile& tmp);
void ReduceColumns(const Call& call, const Tile& dst, const Tile& src, const Tile* tmp, bool pairwise);

}  // namespace npusim::tiles
