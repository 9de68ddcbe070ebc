// An expression's value and its gradient by the variables: by hand in C, or by Enzyme in C++.
// Nodes come flat, children first. Define NODES and VARIABLES as their numbers.

enum { CONSTANT, VARIABLE, SUM, PRODUCT };
typedef struct { int kind, variable, left, right; } Node;

static double values[NODES], shadows[NODES];

static void evaluate(const Node *__restrict nodes, const double *__restrict constants,
                     const double *__restrict x, double *__restrict v) {
  for (int n = 0; n < NODES; n++) {
    Node node = nodes[n];
    switch (node.kind) {
      case CONSTANT: v[n] = constants[n]; break;
      case VARIABLE: v[n] = x[node.variable]; break;
      case SUM: v[n] = v[node.left] + v[node.right]; break;
      default: v[n] = v[node.left] * v[node.right];
    }
  }
}

#ifdef __cplusplus
static void sweep(const Node *nodes, const double *constants, const double *x, double *dx) {
  __enzyme_autodiff((void *)evaluate, enzyme_const, nodes, enzyme_const, constants, enzyme_dup, x,
                    dx, enzyme_dup, values, shadows);
}
#else
static void sweep(const Node *nodes, const double *constants, const double *x, double *dx) {
  evaluate(nodes, constants, x, values);
  for (int n = NODES; n--;) {
    Node node = nodes[n];
    double d = shadows[n];
    switch (node.kind) {
      case VARIABLE: dx[node.variable] += d; break;
      case SUM: shadows[node.left] = shadows[node.right] = d; break;
      case PRODUCT:
        shadows[node.left] = d * values[node.right];
        shadows[node.right] = d * values[node.left];
    }
  }
}
#endif

void value_and_gradient(void *value, void *slope, void *nodes, void *constants, void *x) {
  __builtin_memset(slope, 0, VARIABLES * sizeof(double));
  shadows[NODES - 1] = 1;
  sweep((Node *)nodes, (double *)constants, (double *)x, (double *)slope);
  *(double *)value = values[NODES - 1];
}
