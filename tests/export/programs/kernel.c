/* Differentiates `square`, which writes to = a from^2 and returns nothing. */

#include "kernels.tk.h"

int main(void) {
    tanoak_context *context = tanoak_context_new();
    double inputs[] = {1, 3}, outputs[] = {0, 0}, weights[] = {1, 10}, d_a;
    tk_memref_Nxf64 from = {inputs, {2}, NULL}, to = {outputs, {2}, NULL}, value, again;
    tk_tensor_Nxf64 seed = {weights, {2}, NULL}, d_from, d_to;
    if (tk_square_vjp(context, 2, from, to, seed, &value, &d_a, &d_from) != TANOAK_OK ||
        tk_square_jvp(context, 2, from, to, 1, &again, &d_to) != TANOAK_OK) {
        puts(context->message);
        return 1;
    }
    printf("%g %g %g %g %g\n", outputs[1], value.data[1], d_a, d_from.data[1], d_to.data[1]);
    tk_memref_Nxf64_release(value);
    tk_memref_Nxf64_release(again);
    tk_tensor_Nxf64_release(d_from);
    tk_tensor_Nxf64_release(d_to);
    tanoak_context_free(context);
    return 0;
}
