// Has VkFFT transform random data, and compares some outputs with the transform's definition.

#define VKFFT_BACKEND 3
#define CL_TARGET_OPENCL_VERSION 300
#include <complex.h>
#include <vkFFT.h>

static cl_platform_id platform;
static cl_device_id device;
static cl_context context;
static cl_command_queue queue;

// The error, as a share of an output's typical size.
static double worst_error(long width, long height, int is_double) {
    long count = width * height;
    uint64_t bytes = count * (is_double ? sizeof(double complex) : sizeof(float complex));
    float complex *input = malloc(count * sizeof *input);
    void *data = malloc(bytes);
    for (long i = 0; i < count; i++) {
        input[i] = CMPLXF(drand48() - 0.5, drand48() - 0.5);
        if (is_double) ((double complex *)data)[i] = input[i];
        else ((float complex *)data)[i] = input[i];
    }
    cl_mem buffer = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, bytes, data, NULL);
    VkFFTConfiguration configuration = {
        .FFTdim = height > 1 ? 2 : 1, .size = {width, height}, .doublePrecision = is_double,
        .platform = &platform, .device = &device, .context = &context, .buffer = &buffer, .bufferSize = &bytes,
    };
    VkFFTApplication transform = {0};
    VkFFTLaunchParams launch = {.commandQueue = &queue};
    if (initializeVkFFT(&transform, configuration) || VkFFTAppend(&transform, -1, &launch)) return INFINITY;
    clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, bytes, data, 0, NULL, NULL);

    double worst = 0;
    for (int sample = 0; sample < 5; sample++) {
        long at = lrand48() % count, u = at % width, v = at / width;
        double complex difference = is_double ? ((double complex *)data)[at] : ((float complex *)data)[at];
        for (long i = 0; i < count; i++) {
            double turns = (double)(u * (i % width) % width) / width + (double)(v * (i / width) % height) / height;
            difference -= input[i] * cexp(-2 * M_PI * I * turns);
        }
        double error = cabs(difference) / sqrt(count);
        if (isnan(error) || error > worst) worst = error;
    }
    deleteVkFFT(&transform);
    clReleaseMemObject(buffer);
    free(data);
    free(input);
    return worst;
}

int main(void) {
    const long sizes[][2] = {{8, 1},    {64, 1},    {1000, 1},  {1001, 1},  {1009, 1}, {1024, 1},
                             {4096, 1}, {65536, 1}, {1 << 20, 1}, {256, 256}, {90, 35}};
    if (clGetPlatformIDs(1, &platform, NULL) || clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL)) return 2;
    context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    queue = clCreateCommandQueueWithProperties(context, device, NULL, NULL);
    int status = 0;
    for (int is_double = 0; is_double < 2; is_double++) {
        for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++) {
            double error = worst_error(sizes[i][0], sizes[i][1], is_double);
            if (error < (is_double ? 1e-12 : 1e-5)) continue;
            printf("%ld x %ld in %s is off by %g\n", sizes[i][0], sizes[i][1], is_double ? "double" : "float", error);
            status = 1;
        }
    }
    return status;
}
