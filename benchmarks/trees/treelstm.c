// The loss of examples/treelstm and its gradient, by hand. Define REAL, and H as the width.
//
// Nodes come flat, children first, and each tree is reversed while it is still in cache. Matrices
// are read four rows at a time, and the reverse sweep passes once over a matrix and its gradient.

#include <string.h>
#include <tgmath.h>

// Left alone, GCC unrolls a short loop whole, and then fails to vectorise it.
#define EACH(j, n) _Pragma("GCC unroll 1") for (int j = 0; j < (n); j++)

typedef REAL real;
typedef struct { real *weights, *bias; } Layer;
typedef struct { real *embedding; Layer leaf, node, classifier; } Model;
typedef struct { int label, word, left, right; } Node;  // A leaf has a word; others have -1.

enum { MAX_LABELS = 128 };

typedef struct {
  _Alignas(64) real gates[5 * H];  // input, output, update, then forget left and right
  _Alignas(64) real x[2 * H];
  _Alignas(64) real h[H], c[H], squashed[H], dh[H], dc[H];
} Record;

const int record_size = sizeof(Record), max_labels = MAX_LABELS;

static inline void affine(Layer layer, int rows, int n, const real *restrict x, real *restrict y) {
  int i = 0;
  for (; i + 4 <= rows; i += 4) {
    const real *w = layer.weights + i * n;
    real a = 0, b = 0, c = 0, d = 0;
    EACH(j, n) {
      a += w[j] * x[j];
      b += w[n + j] * x[j];
      c += w[2 * n + j] * x[j];
      d += w[3 * n + j] * x[j];
    }
    y[i] = a, y[i + 1] = b, y[i + 2] = c, y[i + 3] = d;
  }
  for (i = rows - rows % 4; i < rows; i++) {
    real a = 0;
    EACH(j, n) a += layer.weights[i * n + j] * x[j];
    y[i] = a;
  }
  for (i = 0; i < rows; i++) y[i] += layer.bias[i];
}

static inline void reverse_affine(const real *restrict w, real *restrict dw, real *restrict db,
                                  int rows, int n, const real *restrict x,
                                  const real *restrict dy, real *restrict dx) {
  int i = 0;
  for (; i + 4 <= rows; i += 4, w += 4 * n, dw += 4 * n) {
    real a = dy[i], b = dy[i + 1], c = dy[i + 2], d = dy[i + 3];
    EACH(j, n) {
      dx[j] += a * w[j] + b * w[n + j] + c * w[2 * n + j] + d * w[3 * n + j];
      dw[j] += a * x[j];
      dw[n + j] += b * x[j];
      dw[2 * n + j] += c * x[j];
      dw[3 * n + j] += d * x[j];
    }
  }
  for (i = rows - rows % 4; i < rows; i++, w += n, dw += n)
    EACH(j, n) dx[j] += dy[i] * w[j], dw[j] += dy[i] * x[j];
  for (i = 0; i < rows; i++) db[i] += dy[i];
}

// tanh(z) is 2 sigmoid(2z) - 1, so that one vector loop of exp serves every gate.
static inline void activate(real *z, int size) {
  EACH(j, H) z[2 * H + j] *= 2;
  EACH(j, size) z[j] = 1 / (1 + exp(-z[j]));
  EACH(j, H) z[2 * H + j] = 2 * z[2 * H + j] - 1;
}

static void forward(const Model *m, Node node, Record *restrict r, const Record *records) {
  real *g = r->gates;
  if (node.word >= 0) {
    affine(m->leaf, 3 * H, H, m->embedding + node.word * H, g);
    activate(g, 3 * H);
    EACH(j, H) r->c[j] = g[j] * g[2 * H + j];
  } else {
    const Record *left = records + node.left, *right = records + node.right;
    memcpy(r->x, left->h, sizeof left->h);
    memcpy(r->x + H, right->h, sizeof right->h);
    affine(m->node, 5 * H, 2 * H, r->x, g);
    activate(g, 5 * H);
    EACH(j, H)
      r->c[j] = g[j] * g[2 * H + j] + g[3 * H + j] * left->c[j] + g[4 * H + j] * right->c[j];
  }
  EACH(j, H) {
    r->squashed[j] = 2 / (1 + exp(-2 * r->c[j])) - 1;
    r->h[j] = g[H + j] * r->squashed[j];
    r->dh[j] = r->dc[j] = 0;
  }
}

// A node's cross entropy. Its cotangent is 1, so it is reversed at once.
static real classify(const Model *m, Model *d, int labels, int label, Record *r) {
  real odds[MAX_LABELS], total = 0;
  affine(m->classifier, labels, H, r->h, odds);
  real right = odds[label];
  for (int k = 0; k < labels; k++) total += odds[k] = exp(odds[k] - right);
  for (int k = 0; k < labels; k++) odds[k] = odds[k] / total - (k == label);
  reverse_affine(m->classifier.weights, d->classifier.weights, d->classifier.bias, labels, H, r->h,
                 odds, r->dh);
  return log(total);
}

static inline void reverse_forget(const real *restrict f, const real *restrict dc,
                                  Record *restrict child, real *restrict dz) {
  EACH(j, H) {
    dz[j] = dc[j] * child->c[j] * f[j] * (1 - f[j]);
    child->dc[j] = dc[j] * f[j];
  }
}

static void reverse(const Model *m, Model *d, Node node, Record *restrict r, Record *records) {
  _Alignas(64) real dz[5 * H];
  const real *g = r->gates;
  EACH(j, H) {
    real i = g[j], o = g[H + j], u = g[2 * H + j], t = r->squashed[j];
    real dc = r->dc[j] += r->dh[j] * o * (1 - t * t);
    dz[j] = dc * u * i * (1 - i);
    dz[H + j] = r->dh[j] * t * o * (1 - o);
    dz[2 * H + j] = dc * i * (1 - u * u);
  }
  if (node.word >= 0) {
    reverse_affine(m->leaf.weights, d->leaf.weights, d->leaf.bias, 3 * H, H,
                   m->embedding + node.word * H, dz, d->embedding + node.word * H);
    return;
  }
  Record *left = records + node.left, *right = records + node.right;
  _Alignas(64) real dx[2 * H] = {0};
  reverse_forget(g + 3 * H, r->dc, left, dz + 3 * H);
  reverse_forget(g + 4 * H, r->dc, right, dz + 4 * H);
  reverse_affine(m->node.weights, d->node.weights, d->node.bias, 5 * H, 2 * H, r->x, dz, dx);
  EACH(j, H) left->dh[j] += dx[j];
  EACH(j, H) right->dh[j] += dx[H + j];
}

// Adds the gradient to `d`. A tree's nodes are numbered from 0, and `records` fits the largest.
double loss_and_gradient(const Model *m, Model *d, int labels, const Node *nodes, const int *sizes,
                         int trees, Record *records) {
  double loss = 0;
  for (int tree = 0; tree < trees; nodes += sizes[tree++]) {
    for (int n = 0; n < sizes[tree]; n++) {
      forward(m, nodes[n], records + n, records);
      if (nodes[n].label >= 0) loss += classify(m, d, labels, nodes[n].label, records + n);
    }
    for (int n = sizes[tree]; n--;) reverse(m, d, nodes[n], records + n, records);
  }
  return loss;
}
