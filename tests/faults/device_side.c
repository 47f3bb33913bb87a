// Bugs with pipes, kernels that kernels enqueue, and the system's own memory.
#include "suite.h"

enum { LENGTH = 1024, CANARY = 0x5AFE5AFE };

static cl_kernel new_kernel_2_0(cl_context context, const char *source) {
    cl_program program = new_program(context, source);
    MUST(build(program, "-cl-std=CL2.0"));
    return kernel_of(program);
}

static cl_context context_with_device_queue(const cl_context_properties *properties) {
    cl_context context = new_context(properties);
    cl_queue_properties bits = CL_QUEUE_ON_DEVICE | CL_QUEUE_ON_DEVICE_DEFAULT | CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE;
    cl_queue_properties list[] = {CL_QUEUE_PROPERTIES, bits, 0};
    CREATE(clCreateCommandQueueWithProperties, context, the_device(), list);
    return context;
}

// A producer that looks at no result, and writes beyond its reservations, harms nothing. What fitted can be read.
SCENARIO(pipe_overflow) {
    cl_context context = new_context(NULL);
    cl_command_queue queue = new_queue(context);
    cl_mem before = new_buffer(context, LENGTH, CANARY);
    cl_mem pipe = CREATE(clCreatePipe, context, 0, sizeof(int), ITEMS, NULL);
    cl_mem after = new_buffer(context, LENGTH, CANARY), packets = new_buffer(context, ITEMS, 0);
    cl_kernel produce = new_kernel_2_0(context, "kernel void k(write_only pipe int out, int n) {"
                                                "    int packet = 7;"
                                                "    reserve_id_t id = reserve_write_pipe(out, 2);"
                                                "    for (int i = 0; i < n; i++) write_pipe(out, id, i, &packet);"
                                                "    commit_write_pipe(out, id);"
                                                "    write_pipe(out, &packet);"
                                                "}");
    set_arguments(produce, pipe, LENGTH);
    launch(queue, produce, 4 * LENGTH, 0);
    EXPECT(WITHIN(2, longest_notification() > 0), "no message to pfn_notify");

    cl_kernel consume = new_kernel_2_0(context, "kernel void k(read_only pipe int in, int n, global int *p) {"
                                                "    while (read_pipe(in, p) == 0) p++;"
                                                "}");
    set_arguments(consume, pipe, 0);
    MUST(clSetKernelArg(consume, 2, sizeof packets, &packets));
    queue = new_queue(context);
    MUST(launch(queue, consume, 1, 0));
    expect_filled(queue, packets, ITEMS, 7, "packet");
    expect_filled(queue, before, LENGTH, CANARY, "other buffer");
    expect_filled(queue, after, LENGTH, CANARY, "other buffer");
    expect_healthy(context);
}

// A grandchild that writes through a null pointer fails the host's event, and pfn_notify is told why.
SCENARIO(failing_child) {
    cl_context context = context_with_device_queue(NULL);
    cl_kernel kernel = new_kernel_2_0(context, "kernel void k(global int *p, int n) {"
                                               "    enqueue_kernel(get_default_queue(), 0, ndrange_1D(4), ^{"
                                               "        enqueue_kernel(get_default_queue(), 0, ndrange_1D(64), ^{ *p = n; });"
                                               "    });"
                                               "}");
    set_arguments(kernel, NULL, 1);
    EXPECT(launch(new_queue(context), kernel, ITEMS, 0) < 0, "the event did not fail");
    EXPECT(WITHIN(2, longest_notification() > 0), "no message to pfn_notify");
    expect_healthy(context);
}

// Kernels that each enqueue two more take bounded memory, and stop within a second of the context's termination.
SCENARIO(endless_children) {
    need_extension("cl_khr_terminate_context");
    cl_int (*terminate)(cl_context) = clGetExtensionFunctionAddressForPlatform(the_platform(), "clTerminateContextKHR");
    cl_context other = new_context(NULL);
    cl_context context = context_with_device_queue((cl_context_properties[]){CL_CONTEXT_TERMINATE_KHR, CL_TRUE, 0});
    cl_kernel kernel = new_kernel_2_0(context, "kernel void k(global int *p, int n) {"
                                               "    for (int i = 0; i < n; i++)"
                                               "        enqueue_kernel(get_default_queue(), 0, ndrange_1D(1), ^{ k(p, n); });"
                                               "}");
    set_arguments(kernel, new_buffer(context, 1, 0), 2);
    long before = current_usage().kilobytes;
    cl_command_queue queue = new_queue(context);
    cl_event event = enqueue(queue, kernel, 1, NULL);
    MUST(clFlush(queue));
    EXPECT(!WITHIN(2, status_of(event) <= CL_COMPLETE), "the endless kernels ended");
    long grown = current_usage().kilobytes - before;
    EXPECT(grown < 512 << 10, "they took %ld MB", grown >> 10);
    double start = now();
    MUST(terminate(context));
    clWaitForEvents(1, &event);
    EXPECT(now() - start < 1, "took %.1f s", now() - start);
    EXPECT(status_of(event) == CL_CONTEXT_TERMINATED_KHR, "the event has status %d", status_of(event));
    expect_idle("after termination");
    expect_healthy(other);
}

// A list in the host's memory whose last link is wild: to no page, or to a page that cannot be written.
SCENARIO(wild_system_pointer) {
    struct node { struct node *next; int value; };
    static const struct node constant = {NULL, CANARY};
    cl_context context = new_context(NULL);
    cl_kernel kernel = new_kernel_2_0(context, "struct node { global struct node *next; int value; };"
                                               "kernel void k(global struct node *p, int n) {"
                                               "    for (int i = 0; i < n; i++, p = p->next) p->value = 7;"
                                               "}");
    uintptr_t links[] = {0x8000, 0x7E0000000000, 0xDEADBEEFDEADBEE0, UINTPTR_MAX - 15, (uintptr_t)&constant};
    struct node *list = calloc(2, sizeof *list);
    for (size_t i = 0; i < COUNT(links); i++) {
        list[0] = (struct node){&list[1], 0}, list[1] = (struct node){(struct node *)links[i], 0};
        int heard = notifications();
        MUST(clSetKernelArgSVMPointer(kernel, 0, list));
        MUST(clSetKernelArg(kernel, 1, sizeof(int), &(int){3}));
        launch(new_queue(context), kernel, 1, 0);
        EXPECT(list[0].value == 7 && list[1].value == 7, "the good links were not followed");
        EXPECT(i || WITHIN(2, notifications() > heard), "no message to pfn_notify");
    }
    EXPECT(*(volatile const int *)&constant.value == CANARY, "constant memory overwritten");
    expect_healthy(context);
}
