/* Sums on the object's own pool of threads, which must end with the program. */

#include "threads.tk.h"

int main(void) {
    tanoak_context *context = tanoak_context_new();
    double sum, slope;
    context->threads = 3;
    if (tk_wave(context, 2, 1000000, &sum) || tk_wave_gradient(context, 2, 1000000, &slope)) return 1;
    printf("%.0f %.0f\n", sum, slope);
    tanoak_context_free(context);
    return 0;
}
