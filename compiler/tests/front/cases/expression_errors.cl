struct S { int a; };
int one(int x) { return x; }
kernel void k(global int *p, local int *q, constant int *c, float4 v, int4 w, struct S s, float f) {
    p = q; // error: changes address space of pointer
    q = (local int *)p; // error: changes address space of pointer
    *c = 1; // error: read-only variable
    v = w; // error: incompatible types assigning to 'float4' from 'int4'
    v = (float4)w; // error: invalid conversion from vector type
    v += w; // error: implicit conversions between vector types
    w * f; // error: scalar operand type has greater rank
    v.xx = 1; // error: duplicate components
    v.s4; // error: vector component 's4' exceeds its type
    &v.x; // error: address of vector element
    (float4)(1, 2); // error: too few elements
    s.b; // error: no member named 'b' in 'struct S'
    f % 2; // error: invalid operands to binary expression ('float' and 'int')
    one(1, 2); // error: too many arguments to function call, expected 1, have 2
    max(1, 2u); // error: call to 'max' is ambiguous
    dot(w, w); // error: no matching function for call to 'dot'
    as_long(f); // error: sizes of 'long' and 'float' must match
    if (w) absent(); // error: a condition requires a scalar type // error: use of undeclared function 'absent'
}
