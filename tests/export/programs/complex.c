#include "complex.tk.h"

int main(void) {
    tanoak_context *context = tanoak_context_new();
    tk_ComplexNumber c = {3, 4};
    tk_ComplexNumber_tangent d_c;
    if (tk_norm_gradient(context, c, &d_c) != TANOAK_OK) {
        puts(context->message);
        return 1;
    }
    printf("%g %g\n", d_c.real, d_c.im);
    tanoak_context_free(context);
    return 0;
}
