#include "kernel_operator.h"

struct Positives {
    __aicore__ inline void Run(GM_ADDR x, GM_ADDR y, GM_ADDR shapes, GM_ADDR workspace, int64_t length)
    {
        const auto* from = reinterpret_cast<__gm__ DTYPE_X*>(x);
        auto* to = reinterpret_cast<__gm__ DTYPE_Y*>(y);
        auto* count = reinterpret_cast<__gm__ uint64_t*>(workspace);
        *count = 0;
        for (int64_t i = 0; i < length; ++i) {
            if (from[i] > 0) {
                to[(*count)++] = from[i];
            }
        }
        AscendC::GlobalTensor<uint64_t> shape;
        shape.SetGlobalBuffer(reinterpret_cast<__gm__ uint64_t*>(shapes));
        shape.SetValue(0, 1);
        shape.SetValue(1, *count);
        AscendC::DataCacheCleanAndInvalid<uint64_t, AscendC::CacheLine::ENTIRE_DATA_CACHE>(shape);
    }
};
