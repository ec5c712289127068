// Stands in for each header of the toolkit that the model has no file for. Most are included and never used.
#pragma once

#include "register/op_def_registry.h"
#include "tiling/tiling_api.h"
