// PTO's vector subset in manual mode, on the CPU model. These are thin wrappers: each instruction passes its caller's
// line to the runtime, which checks and computes it.
#pragma once

#include "model/instructions.hpp"
#include "model/launch.hpp"
