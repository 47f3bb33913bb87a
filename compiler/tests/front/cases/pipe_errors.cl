// options: -cl-std=CL2.0
void both(read_write pipe int p); // error: a pipe cannot be 'read_write'
void of_images(pipe image2d_t p); // error: a pipe cannot have packets of type

kernel void pipes(pipe int in, write_only pipe int out) {
    int x;
    float y;
    pipe int own; // error: only for a function's parameter
    write_pipe(in, &x); // error: needs a write_only pipe
    reserve_read_pipe(out, 1); // error: needs a read_only pipe
    read_pipe(in, &y); // error: a packet of type 'int' is needed
    read_pipe(in, 1, 2, &x); // error: incompatible types
    get_pipe_num_packets(x); // error: must be a pipe
    in = in; // error: is not assignable
}
