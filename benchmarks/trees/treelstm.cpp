// The loss of examples/treelstm for Enzyme, as a loop over flat nodes, children first.

typedef REAL real;
template <int rows, int n> struct Layer { real weights[rows][n], bias[rows]; };
struct Model { real embedding[WORDS][H]; Layer<3 * H, H> leaf; Layer<5 * H, 2 * H> node; Layer<LABELS, H> classifier; };
struct Node { int label, word, left, right; };
struct State { real h[H], c[H]; };

static float exponential(float x) { return __builtin_expf(x); }
static double exponential(double x) { return __builtin_exp(x); }
static real sigmoid(real x) { return 1 / (1 + exponential(-x)); }
static real squash(real x) { return 2 * sigmoid(2 * x) - 1; }

template <int rows, int n>
static void affine(const Layer<rows, n> &layer, const real *__restrict x, real *__restrict y) {
  for (int i = 0; i < rows; i++) {
    real sum = layer.bias[i];
    for (int j = 0; j < n; j++) sum += layer.weights[i][j] * x[j];
    y[i] = sum;
  }
}

static void add_loss(const Model *__restrict m, const Node *__restrict nodes, int size,
                     State *__restrict states, double *__restrict loss) {
  for (int n = 0; n < size; n++) {
    Node node = nodes[n];
    State &s = states[n];
    real z[5 * H], x[2 * H], scores[LABELS], total = 0;
    if (node.word >= 0) {
      affine(m->leaf, m->embedding[node.word], z);
      for (int j = 0; j < H; j++) s.c[j] = sigmoid(z[j]) * squash(z[2 * H + j]);
    } else {
      const State &left = states[node.left], &right = states[node.right];
      for (int j = 0; j < H; j++) x[j] = left.h[j], x[H + j] = right.h[j];
      affine(m->node, x, z);
      for (int j = 0; j < H; j++)
        s.c[j] = sigmoid(z[j]) * squash(z[2 * H + j]) + sigmoid(z[3 * H + j]) * left.c[j] +
                 sigmoid(z[4 * H + j]) * right.c[j];
    }
    for (int j = 0; j < H; j++) s.h[j] = sigmoid(z[H + j]) * squash(s.c[j]);
    if (node.label < 0) continue;
    affine(m->classifier, s.h, scores);
    for (int k = 0; k < LABELS; k++) total += exponential(scores[k] - scores[node.label]);
    *loss += __builtin_log(total);
  }
}

static void loss_and_gradient(void *loss, void *slope, void *model, void *all_nodes, void *sizes) {
  static State states[MOST_NODES], shadows[MOST_NODES];  // Enzyme leaves the shadows at zero.
  const Node *nodes = (Node *)all_nodes;
  double seed = 1;
  *(double *)loss = 0;
  __builtin_memset(slope, 0, sizeof(Model));
  for (int tree = 0; tree < TREES; nodes += ((int *)sizes)[tree++])
    __enzyme_autodiff((void *)add_loss, enzyme_dup, model, slope, enzyme_const, nodes, enzyme_const,
                      ((int *)sizes)[tree], enzyme_dup, states, shadows, enzyme_dup, loss, &seed);
}
