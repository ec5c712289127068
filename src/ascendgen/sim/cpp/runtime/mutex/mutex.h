// The 950's mutexes. A pipe that locks one follows the pipe that last unlocked it.
#pragma once

#include "../device.h"

namespace npusim {

void LockMutex(const Call& call, Pipe pipe, int64_t id);
void UnlockMutex(const Call& call, Pipe pipe, int64_t id);
int TakeMutex(const Call& call);
void GiveBackMutex(const Call& call, int64_t id);

}  // namespace npusim
