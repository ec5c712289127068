// Flags between cores.
#pragma once

#include "../../../runtime/cube/cube.h"
#include "../sync.h"

namespace AscendC {

template <uint8_t mode, pipe_t pipe>
void CrossCoreSetFlag(int64_t id, npusim::Site at = {})
{
    npusim::SetCoreFlag({"CrossCoreSetFlag", at}, mode, static_cast<npusim::Pipe>(pipe), id);
}

template <uint8_t mode = 0, pipe_t pipe = PIPE_S>
void CrossCoreWaitFlag(int64_t id, npusim::Site at = {})
{
    npusim::WaitCoreFlag({"CrossCoreWaitFlag", at}, mode, static_cast<npusim::Pipe>(pipe), id);
}

template <bool isAIVOnly = true>
void IBSet(const GlobalTensor<int32_t>&, const LocalTensor<int32_t>&, int32_t block, int32_t event, npusim::Site at = {})
{
    npusim::PostFlag({"IBSet", at}, block, event);
}

template <bool isAIVOnly = true>
void IBWait(const GlobalTensor<int32_t>&, const LocalTensor<int32_t>&, int32_t block, int32_t event, npusim::Site at = {})
{
    npusim::TakeFlag({"IBWait", at}, block, event);
}

}  // namespace AscendC
