#include "mutex.h"

#include "../state.h"

namespace npusim {
namespace {

constexpr int USER_MUTEX_IDS = 28;

MutexState& MutexOf(const Call& call, int64_t id)
{
    CheckField(call, "the mutex id", id, 0, MUTEX_IDS - 1);
    return core->mutexes[id];
}

}  // namespace

void LockMutex(const Call& call, Pipe pipe, int64_t id)
{
    MutexState& mutex = MutexOf(call, id);
    if (mutex.isLocked) {
        Breach("flag-misuse", "", "locks mutex %d, which pipe %s has not unlocked", static_cast<int>(id),
            PipeName(mutex.pipe));
    }
    if (mutex.unlocked.set && mutex.pipe != pipe) {
        Receive(pipe, mutex.unlocked);
    }
    mutex.isLocked = true;
    mutex.pipe = pipe;
}

void UnlockMutex(const Call& call, Pipe pipe, int64_t id)
{
    MutexState& mutex = MutexOf(call, id);
    if (!mutex.isLocked || mutex.pipe != pipe) {
        Breach("flag-misuse", "", "unlocks mutex %d, which pipe %s has not locked", static_cast<int>(id), PipeName(pipe));
    }
    mutex.isLocked = false;
    mutex.unlocked = Signal(pipe);
}

int TakeMutex(const Call& call)
{
    for (int id = 0; id < USER_MUTEX_IDS; ++id) {
        if (!core->mutexes[id].isTaken) {
            core->mutexes[id].isTaken = true;
            return id;
        }
    }
    Refuse(call, "event-ids", "finds all 28 mutex ids in use");
}

void GiveBackMutex(const Call& call, int64_t id)
{
    MutexOf(call, id).isTaken = false;
}

}  // namespace npusim
