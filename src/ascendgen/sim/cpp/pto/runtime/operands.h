// How an instruction reaches its tiles: the checks on them, and their elements as dense arrays.
#pragma once

#include "../../runtime/arithmetic.h"
#include "../../runtime/chip.h"
#include "../../runtime/state.h"
#include "tiles.h"

namespace npusim::tiles {

// Elements side by side, row after row, with their taint. They last until the next instruction begins.
struct Dense {
    uint8_t* data;
    uint8_t* taint;
    DType type;
    int64_t rows;
    int64_t cols;

    operator Values() const { return {data, type}; }
    int64_t Count() const { return rows * cols; }
    int64_t Bytes() const { return Count() * SizeOf(type); }
    Dense Row(int64_t row) const;
    bool IsTainted(int64_t index) const;
    void Taint(int64_t index) const;
    // Element by element: one tainted bit of `source` spoils the whole result.
    void InheritTaint(const Dense& source) const;
};

Dense Allocate(DType type, int64_t rows, int64_t cols);
// `pattern` again and again, along both axes.
Dense Repeat(const Dense& pattern, int64_t rows, int64_t cols);
Dense Apply(Op op, bool precise, const Dense& a, const Dense& b);
// To the same float type, this rounds to whole numbers. To an integer type, it saturates.
Dense Converted(const Dense& values, DType type, Rounding mode);

void BeginVector(const Call& call);
void EndVector(const Tile& tile, int64_t steps = 1);

Text Describe(const Tile& tile);
int64_t BytesOf(const Tile& tile);
void CheckUsable(const Tile& tile);
void CheckRowMajor(const Tile& tile);
void CheckSameType(const Tile& tile, const Tile& model);
void CheckValidRegion(const Tile& tile, int64_t rows, int64_t cols);
// With `mayCoincide`, `dst` may lie on `source` element for element.
void CheckApart(const Tile& dst, const Tile* source, bool mayCoincide);

// These two keep track of which tile each byte belongs to. They cover the first `rows` x `cols` elements.
void Claim(const Tile& tile, int64_t rows, int64_t cols);
void CheckStillHeld(const Tile& tile, int64_t rows, int64_t cols);

Dense Read(const Tile& tile, int64_t rows, int64_t cols);
// A tile like `model`, or a scalar repeated over its valid region.
Dense ReadLike(Source source, const Tile& model);
void Write(const Tile& tile, const Dense& values);
// A tile as rows of bytes, which is how masks are addressed.
Tile AsBytes(const Tile& tile);

// Scratch on a2a3: the first `bytes` of `tmp`, or with none the reserved end of on-chip memory.
void UseScratch(const Tile* tmp, int64_t bytes, const Tile& dst, const Tile* a, const Tile* b = nullptr);

}  // namespace npusim::tiles
