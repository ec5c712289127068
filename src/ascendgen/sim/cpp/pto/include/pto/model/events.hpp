// Typed events, which are flags that an instruction sets and another waits for.
#pragma once

#include "../common/constants.hpp"

namespace pto {

enum class Op {
    TLOAD, TSTORE_VEC, SCALAR,
    // All from here on run on the vector pipe.
    VECTOR, TABS, TADD, TADDS, TAND, TCMP, TCMPS, TCOLEXPAND, TCOLEXPANDSUB, TCOLMAX, TCOLMIN, TCOLSUM, TCVT, TDIV,
    TDIVS, TEXP, TEXPANDS, TFMOD, TFMODS, TLOG, TMAX, TMAXS, TMIN, TMINS, TMOV_V2V, TMUL, TMULS, TNEG, TNOT, TOR, TPOW,
    TRECIP, TRELU, TREM, TROWEXPAND, TROWEXPANDDIV, TROWEXPANDMUL, TROWEXPANDSUB, TROWMAX, TROWMIN, TROWSUM, TRSQRT,
    TSEL, TSELS, TSHLS, TSHRS, TSQRT, TSUB, TSUBS,
};

struct RecordEvent {
    npusim::Site at;
};

namespace detail {

constexpr pipe_t PipeOf(Op op)
{
    return op == Op::TLOAD ? PIPE_MTE2 : op == Op::TSTORE_VEC ? PIPE_MTE3 : op == Op::SCALAR ? PIPE_S : PIPE_V;
}

// Events between two pipes take the ids in turn.
template <pipe_t from, pipe_t to>
inline int64_t nextEventId = 0;

}  // namespace detail

template <Op source, Op target>
class Event {
public:
    Event() = default;
    Event(RecordEvent recorded) { Record(recorded.at); }
    void operator=(RecordEvent recorded) { Record(recorded.at); }

    void Record(npusim::Site at = {}) { set_flag(FROM, TO, id_, at); }
    void Wait(npusim::Site at = {}) { wait_flag(FROM, TO, id_, at); }

private:
    static constexpr pipe_t FROM = detail::PipeOf(source);
    static constexpr pipe_t TO = detail::PipeOf(target);
    static_assert(FROM != TO, "an event orders two different pipes; within one, use TSYNC or pipe_barrier");

    const int64_t id_ = detail::nextEventId<FROM, TO>++ % npusim::EVENT_IDS;
};

namespace detail {

// A trailing argument of an instruction: an event to wait for, or none. Either way it knows the caller's line.
struct After {
    npusim::Site at;

    After(npusim::Site caller = {}) : at(caller) {}

    template <Op source, Op target>
    After(Event<source, target>& event, npusim::Site caller = {}) : at(caller)
    {
        event.Wait(caller);
    }
};

}  // namespace detail

inline void TSYNC(detail::After, detail::After = {}) {}

template <Op op>
void TSYNC(npusim::Site at = {})
{
    static_assert(__NPU_ARCH__ == 2201 || detail::PipeOf(op) != PIPE_V, "TSYNC takes no vector instruction on a5");
    pipe_barrier(detail::PipeOf(op), at);
}

}  // namespace pto
