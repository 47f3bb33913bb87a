// Gives a test an OpenGL context under each window system.
#define GL_GLEXT_PROTOTYPES

static bool is_es, is_legacy, loses_on_reset, has_no_errors;
// The property that names the window system, and its value.
static cl_context_properties system_property, system_value;

#ifdef _WIN32
#include <windows.h>
#include <GL/gl.h>
#include <GL/glext.h>

// Only OpenGL 1.1 can be linked.
#define LATER(name) ((__typeof__(&name))(void *)wglGetProcAddress(#name))
#define glAttachShader LATER(glAttachShader)
#define glBindBuffer LATER(glBindBuffer)
#define glBindFramebuffer LATER(glBindFramebuffer)
#define glBindRenderbuffer LATER(glBindRenderbuffer)
#define glBindVertexArray LATER(glBindVertexArray)
#define glBlitFramebuffer LATER(glBlitFramebuffer)
#define glBufferData LATER(glBufferData)
#define glBufferStorage LATER(glBufferStorage)
#define glBufferSubData LATER(glBufferSubData)
#define glCompileShader LATER(glCompileShader)
#define glCopyBufferSubData LATER(glCopyBufferSubData)
#define glCreateProgram LATER(glCreateProgram)
#define glCreateShader LATER(glCreateShader)
#define glDeleteBuffers LATER(glDeleteBuffers)
#define glDeleteSync LATER(glDeleteSync)
#define glDrawBuffers LATER(glDrawBuffers)
#define glFenceSync LATER(glFenceSync)
#define glFramebufferRenderbuffer LATER(glFramebufferRenderbuffer)
#define glFramebufferTexture2D LATER(glFramebufferTexture2D)
#define glFramebufferTextureLayer LATER(glFramebufferTextureLayer)
#define glGenBuffers LATER(glGenBuffers)
#define glGenFramebuffers LATER(glGenFramebuffers)
#define glGenRenderbuffers LATER(glGenRenderbuffers)
#define glGenVertexArrays LATER(glGenVertexArrays)
#define glGetUniformLocation LATER(glGetUniformLocation)
#define glLinkProgram LATER(glLinkProgram)
#define glMapBufferRange LATER(glMapBufferRange)
#define glRenderbufferStorage LATER(glRenderbufferStorage)
#define glRenderbufferStorageMultisample LATER(glRenderbufferStorageMultisample)
#define glSampleMaski LATER(glSampleMaski)
#define glShaderSource LATER(glShaderSource)
#define glTexBuffer LATER(glTexBuffer)
#define glTexStorage1D LATER(glTexStorage1D)
#define glTexStorage2D LATER(glTexStorage2D)
#define glTexStorage2DMultisample LATER(glTexStorage2DMultisample)
#define glTexStorage3D LATER(glTexStorage3D)
#define glTexStorage3DMultisample LATER(glTexStorage3DMultisample)
#define glTexSubImage3D LATER(glTexSubImage3D)
#define glUniform1i LATER(glUniform1i)
#define glUseProgram LATER(glUseProgram)

static HWND window;

static void *current_context(void) { return wglGetCurrentContext(); }

static void start_opengl(const char *system) {
    CHECK(!strcmp(system, "wgl"));
    CHECK(RegisterClassA(&(WNDCLASSA){.style = CS_OWNDC, .lpfnWndProc = DefWindowProcA, .lpszClassName = "test"}));
    CHECK(window = CreateWindowA("test", "", WS_POPUP, 0, 0, 16, 16, NULL, NULL, NULL, NULL));
    HDC surface = GetDC(window);
    PIXELFORMATDESCRIPTOR wanted = {.nSize = sizeof wanted, .nVersion = 1, .dwFlags = PFD_SUPPORT_OPENGL | PFD_DRAW_TO_WINDOW};
    CHECK(SetPixelFormat(surface, ChoosePixelFormat(surface, &wanted), &wanted));
    CHECK(wglMakeCurrent(surface, wglCreateContext(surface)));
    system_property = CL_WGL_HDC_KHR, system_value = (cl_context_properties)surface;
}

static void stop_opengl(void) { CHECK(wglDeleteContext(current_context()) && DestroyWindow(window)); }

#else
#include <EGL/egl.h>
#include <EGL/eglext.h>
#include <GL/gl.h>
#include <GL/glx.h>
#include <dlfcn.h>

static bool is_glx;

static void *current_context(void) { return is_glx ? (void *)glXGetCurrentContext() : eglGetCurrentContext(); }

static void *start_egl(void) {
    EGLDisplay display = eglGetPlatformDisplay(EGL_PLATFORM_SURFACELESS_MESA, EGL_DEFAULT_DISPLAY, NULL);
    CHECK(eglInitialize(display, NULL, NULL) && eglBindAPI(is_es ? EGL_OPENGL_ES_API : EGL_OPENGL_API));
    EGLint wanted[] = {
        EGL_CONTEXT_MAJOR_VERSION, 3, EGL_CONTEXT_MINOR_VERSION, 2,
        is_es ? EGL_CONTEXT_OPENGL_RESET_NOTIFICATION_STRATEGY_EXT : EGL_CONTEXT_OPENGL_RESET_NOTIFICATION_STRATEGY,
        loses_on_reset ? EGL_LOSE_CONTEXT_ON_RESET : EGL_NO_RESET_NOTIFICATION,
        has_no_errors ? EGL_CONTEXT_OPENGL_NO_ERROR_KHR : EGL_NONE, EGL_TRUE, EGL_NONE};
    EGLContext made = eglCreateContext(display, EGL_NO_CONFIG_KHR, NULL, is_legacy ? NULL : wanted);
    CHECK(made && eglMakeCurrent(display, NULL, NULL, made));
    return display;
}

static void *start_glx(void) {
    int count, wanted[] = {GLX_DRAWABLE_TYPE, GLX_PBUFFER_BIT, None};
    Display *display = XOpenDisplay(NULL);
    CHECK(display);
    GLXFBConfig config = *glXChooseFBConfig(display, DefaultScreen(display), wanted, &count);
    GLXPbuffer pbuffer = glXCreatePbuffer(display, config, (int[]){GLX_PBUFFER_WIDTH, 1, GLX_PBUFFER_HEIGHT, 1, None});
    PFNGLXCREATECONTEXTATTRIBSARBPROC create = (void *)glXGetProcAddress((const GLubyte *)"glXCreateContextAttribsARB");
    int kind[] = {
        GLX_CONTEXT_MAJOR_VERSION_ARB, 3, GLX_CONTEXT_RESET_NOTIFICATION_STRATEGY_ARB,
        loses_on_reset ? GLX_LOSE_CONTEXT_ON_RESET_ARB : GLX_NO_RESET_NOTIFICATION_ARB,
        has_no_errors ? GLX_CONTEXT_OPENGL_NO_ERROR_ARB : None, True, None};
    bool is_plain = !loses_on_reset && !has_no_errors;
    GLXContext made = is_plain ? glXCreateNewContext(display, config, GLX_RGBA_TYPE, 0, 1) : create(display, config, 0, 1, kind);
    CHECK(made && glXMakeContextCurrent(display, pbuffer, pbuffer, made));
    return display;
}

static void *display;

static void start_opengl(const char *system) {
    is_glx = !strcmp(system, "glx"), is_es = !strcmp(system, "gles"), is_legacy = !strcmp(system, "cgl-legacy");
    display = is_glx ? start_glx() : start_egl();
    system_property = is_glx ? CL_GLX_DISPLAY_KHR : CL_EGL_DISPLAY_KHR, system_value = (cl_context_properties)display;
    CHECK(is_legacy == !strncmp((const char *)glGetString(GL_VERSION), "2.1", 3));
    if (strncmp(system, "cgl", 3)) return;
    void *framework = dlopen("./cgl_stand_in.so", RTLD_NOW);
    CHECK(framework);
    void *(*share_group)(void *) = dlsym(framework, "CGLGetShareGroup");
    system_property = CL_CGL_SHAREGROUP_KHR, system_value = (cl_context_properties)share_group(current_context());
}

static void stop_opengl(void) {
    if (is_glx) glXMakeContextCurrent(display, None, None, NULL), XCloseDisplay(display);
    else eglTerminate(display);
}
#endif
