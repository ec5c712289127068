// The 950's mutexes between pipes, which the 910B's headers compile to nothing.
// Words: Mutex *MutexID
#pragma once

#include "../../../runtime/mutex/mutex.h"
#include "../types.h"

namespace AscendC {

using MutexID = uint8_t;

struct Mutex {
    template <pipe_t pipe>
    static void Lock(MutexID id, npusim::Site at = {})
    {
        if (__NPU_ARCH__ == 3510) {
            npusim::LockMutex({"Mutex::Lock", at}, static_cast<npusim::Pipe>(pipe), id);
        }
    }

    template <pipe_t pipe>
    static void Unlock(MutexID id, npusim::Site at = {})
    {
        if (__NPU_ARCH__ == 3510) {
            npusim::UnlockMutex({"Mutex::Unlock", at}, static_cast<npusim::Pipe>(pipe), id);
        }
    }
};

inline MutexID AllocMutexID(npusim::Site at = {})
{
    return npusim::TakeMutex({"AllocMutexID", at});
}

inline void ReleaseMutexID(MutexID id, npusim::Site at = {})
{
    npusim::GiveBackMutex({"ReleaseMutexID", at}, id);
}

}  // namespace AscendC
