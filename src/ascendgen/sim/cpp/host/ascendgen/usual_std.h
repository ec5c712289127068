// The vendor's headers bring these in, and hand-written files count on it. Generated files are built without.
#pragma once

#include <algorithm>
#include <array>
#include <cinttypes>
#include <cmath>
#include <cstring>
#include <functional>
#include <iostream>
#include <limits>
#include <map>
#include <memory>
#include <set>
#include <sstream>
#include <string>
#include <unordered_map>
#include <vector>

#include "ascendgen/log_text.h"
#include "ascendgen/platform_text.h"
#include "securec.h"

using std::map;
using std::string;
using std::vector;

namespace AscendC {}
