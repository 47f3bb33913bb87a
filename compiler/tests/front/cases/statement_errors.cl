int f(int n) {
    break; // error: 'break' statement not in loop or switch
    case 1: n++; // error: 'case' statement not in switch
    switch (n) {
    case 1 ... 3:
    case 2: // error: duplicate case value '2'
    case n: // error: not an integer constant expression
        ;
    default:
    default: // error: multiple default labels
        continue; // error: 'continue' statement not in loop
    }
    for (int i = 0; i < limit; i++) { // error: use of undeclared identifier 'limit'
        n = n +; // error: expected expression before ';'
    }
    goto nowhere; // error: use of undeclared label 'nowhere'
    goto inside; // error: inside a statement expression
    n += ({ inside: 1; });
    n = 1 @ 2; // error: unexpected character '@'
    n = 09; // error: invalid digit
    return; // error: non-void function should return a value
}
} // error: extraneous closing brace
void g(void) { return 1; } // error: void function should not return a value
