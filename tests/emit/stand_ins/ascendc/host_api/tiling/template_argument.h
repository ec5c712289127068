// On the kernel side the key macros mean nothing to the compiler.
#pragma once
#define ASCENDC_TPL_ARGS_DECL(...) static_assert(true)
#define ASCENDC_TPL_SEL(...) static_assert(true)
