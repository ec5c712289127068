// Of the vendor's tiling library the model has the platform queries, not the scratch-size and matrix helpers.
#pragma once

#include "register/tilingdata_base.h"
#include "tiling/platform/platform_ascendc.h"
