// The words of pipes and blocks are not taken from programs that use them for their own things.
// options: -cl-std=CL3.0
typedef struct { int pipe; } queue_t;
int read_pipe(int pipe) { return pipe ^ 1; }
int enqueue_kernel(queue_t q) { return q.pipe; }

kernel void k(global int *ndrange_t) {
    const int pipe = 3, reserve_id_t = 4;
    queue_t q = {pipe * reserve_id_t};
    ndrange_t[pipe] = read_pipe(enqueue_kernel(q));
}
