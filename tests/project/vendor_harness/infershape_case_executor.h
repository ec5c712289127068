#include "tiling_case_executor.h"
