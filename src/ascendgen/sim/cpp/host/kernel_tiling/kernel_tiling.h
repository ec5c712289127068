// The vendor's header holds the tiling structs of its matrix and softmax library, which the model lacks.
// Most vector kernels include it and use none of them.
#pragma once

#include <stdint.h>
