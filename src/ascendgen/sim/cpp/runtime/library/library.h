// Routines of the vendor's library that work along an axis, and the comparison register.
#pragma once

#include "../vector.h"

namespace npusim {

enum class Fold : uint8_t { Sum, Mean, Max, Min, Prod, Any, All };

// A matrix in UB whose rows start `pitch` elements apart.
struct Rows {
    int64_t count;
    int64_t length;
    int64_t pitch;
};

// One result for each row, or else for each column. With a null `scratch` it borrows memory that no buffer holds.
void FoldMatrix(const Call& call, Fold kind, bool eachRow, const Local& dst, const Local& src, const Local* scratch,
    const Rows& rows, bool spoilsSource);
void ScanMatrix(const Call& call, bool eachRow, const Local& dst, const Local* lastRow, const Local& src,
    const Local* scratch, const Rows& rows);

// The comparison register, as a tensor to write next, and as one to read.
Local ComparisonToWrite();
Local ComparisonToRead();
// Moves the register to or from UB.
void MoveComparison(const Call& call, const Local& tensor, bool toRegister);
// What the register stands for when Select takes no mask: a scalar, or the address of the mask.
Operand ScalarInComparison(const Local& like);
Local MaskInComparison(const Call& call);

}  // namespace npusim
