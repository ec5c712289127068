// Ascend C for vector cores, on the CPU model. These are thin wrappers: each call passes its caller's line to the
// runtime, which checks and computes it. Counts and strides are wider here than in the vendor's headers, so that a
// value too large for its field is reported where the chip would cut it.
#pragma once

#include "npusim/control.h"
#include "npusim/copy.h"
#include "npusim/elementwise.h"
#include "npusim/entry.h"
#include "npusim/maths.h"
#include "npusim/operators.h"
#include "npusim/pipe.h"
#include "npusim/rearrange.h"
#include "npusim/reduce.h"
#include "npusim/scalar.h"
#include "npusim/select.h"
#include "npusim/sync.h"

#if __NPU_ARCH__ == 3510
#include "npusim/simt.h"
#endif
