// options: -cl-std=CL2.0
typedef int (^maker)(int);
void takes(maker m); // error: a parameter cannot be a block
maker gives(void); // error: a function cannot return type
struct holder { maker m; }; // error: cannot be used to declare a field
extern maker outside = ^(int x) { return x; }; // error: cannot be 'extern'

kernel void blocks(int n) {
    maker unset; // error: must be initialized
    maker wrong = ^(float x) { return x; }; // error: initializing 'maker' with an expression of type
    maker one = ^(int x) { return x + n; };
    maker two = ^(int x) { n = x; return one(x); }; // error: is not assignable // warning: cannot capture another
    one = two; // error: is not assignable
    one(1, 2); // error: the block takes 1 arguments, not 2
    &one; // error: cannot take the address
    maker *pointer; // error: pointer to type
    for (;;) ^{ break; }; // error: not in loop or switch
    ^{ goto out; }; // error: undeclared label
out:;
}
