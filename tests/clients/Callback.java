// Runs a kernel through LWJGL, then one that writes through a null pointer, and prints what the callback heard.
import static org.lwjgl.opencl.CL10.*;

import java.nio.ByteBuffer;
import java.nio.IntBuffer;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.lwjgl.BufferUtils;
import org.lwjgl.PointerBuffer;
import org.lwjgl.opencl.*;

public class Callback {
    public static void main(String[] arguments) throws Exception {
        CL.create();
        CLPlatform platform = CLPlatform.getPlatforms().get(0);
        List<CLDevice> devices = platform.getDevices(CL_DEVICE_TYPE_ALL);
        Thread main = Thread.currentThread();
        CompletableFuture<String> heard = new CompletableFuture<>();
        CLContext context = CLContext.create(platform, devices, new CLContextCallback() {
            protected void handleMessage(String message, ByteBuffer record) {
                heard.complete((Thread.currentThread() == main ? "main thread: " : "other thread: ") + message);
            }
        }, null);

        CLCommandQueue queue = clCreateCommandQueue(context, devices.get(0), 0, null);
        String source = "kernel void square(global int *p) { int i = get_global_id(0); p[i] = i * i; }";
        CLProgram program = clCreateProgramWithSource(context, source, null);
        Util.checkCLError(clBuildProgram(program, devices.get(0), "", null));
        CLKernel kernel = clCreateKernel(program, "square", null);
        CLMem buffer = clCreateBuffer(context, CL_MEM_READ_WRITE, 16, null);
        PointerBuffer items = BufferUtils.createPointerBuffer(1).put(0, 4);
        IntBuffer squares = BufferUtils.createIntBuffer(4);
        clEnqueueNDRangeKernel(queue, kernel.setArg(0, buffer), 1, null, items, null, null, null);
        clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, squares, null, null);
        System.out.println(squares.get(2) + " " + squares.get(3));

        clEnqueueNDRangeKernel(queue, kernel.setArg(0, 0L), 1, null, items, null, null, null);
        System.out.println(heard.get(30, TimeUnit.SECONDS));
    }
}
