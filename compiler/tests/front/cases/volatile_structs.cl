typedef struct { volatile int ready; int value; } Mailbox;
kernel void k(global Mailbox *box, global int *out) {
    Mailbox seen;
    do seen = *box; while (!seen.ready); // ir: fence
    *out = seen.value;
}
