// Running code on a stack of its own. This comes before any other include.
#pragma once

#ifdef __APPLE__
#define _XOPEN_SOURCE 700
#define _DARWIN_C_SOURCE
#endif
#include <stdint.h>
#include <ucontext.h>

namespace npusim {

constexpr size_t STACK_BYTES = 2 << 20;

uint8_t* MapStack();
// When `body` returns, `next` goes on.
void Prepare(ucontext_t& context, uint8_t* stack, void (*body)(), ucontext_t& next);

}  // namespace npusim
