// Runs the program in x, which test_ordering.py draws: `count` steps of four words each.
#include "bench.h"

enum Step { READ, WRITE, SET, WAIT, BARRIER };

KERNEL(program)
{
    constexpr int SHARED = 4096;
    const auto shared = Scratch<float>(SHARED);
    const auto sums = Scratch<float>(2 * count + 1);
    Duplicate(shared, 0.0f, SHARED);
    Fill(yGm, SHARED, 0.0f);
    PipeBarrier<PIPE_ALL>();
    for (uint32_t index = 0; index < count; ++index) {
        const int32_t* words = reinterpret_cast<int32_t*>(x) + 4 * index;
        const pipe_t on = static_cast<pipe_t>(words[1]);
        if (words[0] == SET) {
            set_flag(on, static_cast<pipe_t>(words[2]), words[3]);
        } else if (words[0] == WAIT) {
            wait_flag(on, static_cast<pipe_t>(words[2]), words[3]);
        } else if (words[0] == BARRIER) {
            pipe_barrier(on);
        } else if (on == PIPE_MTE2) {
            DataCopy(shared[words[2]], xGm, words[3]);
        } else if (on == PIPE_MTE3) {
            DataCopyPad(yGm[words[2]], shared[words[2]], {1, words[3] * sizeof(float), 0, 0, 0});
        } else if (on == PIPE_V && words[0] == READ) {
            WholeReduceSum(sums[2 * index], shared[words[2]], words[3], 1, 1, 1, 8);
        } else if (on == PIPE_V) {
            Duplicate(shared[words[2]], 0.0f, words[3]);
        } else if (words[0] == READ) {
            shared.GetValue(words[2]);
        } else {
            shared.SetValue(words[2], 0.0f);
        }
    }
}
