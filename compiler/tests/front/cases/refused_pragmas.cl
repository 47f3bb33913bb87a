#pragma weak first = second // error: '#pragma weak first = second' is not supported
#pragma redefine_extname first second // error: is not supported
#pragma options align=mac68k // error: is not supported
#pragma scalar_storage_order big-endian // error: is not supported
#pragma scalar_storage_order default
#pragma STDC FENV_ROUND FE_UPWARD // error: is not supported
#pragma STDC FENV_ROUND FE_TONEAREST
#pragma OPENCL SELECT_ROUNDING_MODE rtz // error: is not supported
#pragma clang fp eval_method(double) // error: is not supported
#pragma clang attribute push(__attribute__((overloadable)), apply_to = function) // error: is not supported
#pragma clang attribute push(__attribute__((annotate("a"))), apply_to = function)
#pragma clang attribute pop
