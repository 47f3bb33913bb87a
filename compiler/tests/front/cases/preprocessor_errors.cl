#define // error: macro name missing
#define f(a, a) // error: duplicate macro parameter name 'a'
#define g(a) #b // error: '#' is not followed by a parameter
#define h ## x // error: '##' cannot appear
#frobnicate // error: invalid preprocessing directive
#else // error: #else without #if
#if 1 / 0 // error: division by zero
#endif
#if 1 + // error: expected value in expression
#endif
#if absent(1) // error: function-like macro 'absent' is not defined
#endif
#error broken here // error: broken here
#pragma OPENCL EXTENSION cl_absent : enable // warning: unsupported OpenCL extension
#define two(a, b)
two(1) // error: too few arguments provided to macro 'two'
#if 1 // error: unterminated conditional directive
