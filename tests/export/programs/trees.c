/* Goes with tests/cases/trees.mlir, and with complex.mlir under another prefix. */
#include "trees.tk.h"
#include "complex.other.h"
#include "expect.h"

int main(void) {
    tanoak_context *context = tanoak_context_new();
    tk_Expr *cubic = tk_Expr_Add( /* 2 * x^3 + 5 */
        tk_Expr_Mul(tk_Expr_Const(2), tk_Expr_Pow(tk_Expr_Var(), 3)), tk_Expr_Const(5));
    tk_Expr_tangent *at_two, *at_three;
    double value, d_x;
    SUCCEEDS(tk_eval_gradient(context, cubic, 2, &at_two, &d_x));
    EXPECT(d_x == 24);
    SUCCEEDS(tk_eval_gradient(context, cubic, 3, &at_three, &d_x));
    EXPECT(d_x == 54);

    /* An error leaves the context fit for use. */
    tk_Expr *x = tk_Expr_Var();
    FAILS(tk_leftmost(context, x, &value), TANOAK_FAILED, "trees.mlir:91:3: error: no arm matches Var");
    FAILS(tk_eval(context, tk_Expr_Add(NULL, tk_Expr_Var()), 1, &value), TANOAK_BAD_ARGUMENT, "NULL");
    context->memory_limit = 1 << 20;
    FAILS(tk_doubled(context, 1, 1000000, &value), TANOAK_OUT_OF_MEMORY, "error: out of memory");
    context->memory_limit = 1 << 30;

    /* Neither a call nor a release uses the caller's stack for depth. */
    tk_Expr *sum = tk_Expr_retain(x);
    for (int n = 0; n < 100000; n++) sum = tk_Expr_Add(sum, tk_Expr_retain(x));
    tk_Expr_tangent *d_sum;
    SUCCEEDS(tk_eval_gradient(context, sum, 1, &d_sum, &d_x));
    EXPECT(d_x == 100001 && context->message[0] == 0);
    tk_Expr_tangent_release(d_sum);
    tk_Expr_release(sum);
    tk_Expr_release(x);

    tk_Nat *three = tk_Nat_S(tk_Nat_S(tk_Nat_S(tk_Nat_Z())));
    tk_Bool even;
    SUCCEEDS(tk_isEven(context, three, &even));
    EXPECT(even.tag == tk_Bool_is_False);
    tk_Nat_release(three);

    other_ComplexNumber c = {3, 4};
    SUCCEEDS(other_norm(context, c, &value));
    EXPECT(value == 25);

    /* Results outlive later calls, the arguments and the context. */
    tk_Expr_release(cubic);
    tanoak_context_free(context);
    tk_Expr_tangent *product = tk_Expr_tangent_retain(tk_Expr_tangent_Add_0(at_two));
    tk_Expr_tangent_release(at_two);
    EXPECT(tk_Expr_tangent_tag_of(product) == tk_Expr_tangent_is_Mul);
    printf("%g %g %g\n", tk_Expr_tangent_Const_0(tk_Expr_tangent_Mul_0(product)),
           tk_Expr_tangent_Const_0(tk_Expr_tangent_Mul_0(tk_Expr_tangent_Add_0(at_three))),
           tk_Expr_tangent_Const_0(tk_Expr_tangent_Add_1(at_three)));
    tk_Expr_tangent_release(product);
    tk_Expr_tangent_release(at_three);
    return 0;
}
