// Of the vendor's tiling library the model has the platform queries and some scratch sizes, not the matrix helpers.
#pragma once

#include "register/tilingdata_base.h"
#include "tiling/platform/platform_ascendc.h"
#include "tiling/scratch_sizes.h"
