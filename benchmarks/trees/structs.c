/* The gradient of `orbit` in structs.py, written by hand. It tapes the state before each step. */

#include <math.h>

typedef struct { double anchor[3], stiffness, length, gravity[3], drag; } Field;
typedef struct { double position[3], velocity[3]; } State;

static const double STEP = 0.01;
static State tape[MOST_STEPS + 1];

static double offset_of(const Field *field, const State *state, double *offset) {
  double square = 0;
  for (int k = 0; k < 3; k++) {
    offset[k] = state->position[k] - field->anchor[k];
    square += offset[k] * offset[k];
  }
  return sqrt(square);
}

void gradient(Field *slope, const Field *given, const double *body, long steps) {
  const Field field = *given;
  const double mass = body[6];
  State state = *(const State *)body, d = {0};
  Field sum = {0};
  double offset[3];
  for (long i = 0; i < steps; i++) {
    tape[i] = state;
    double pull = field.stiffness * (field.length / offset_of(&field, &state, offset) - 1);
    for (int k = 0; k < 3; k++) {
      double force = offset[k] * pull - state.velocity[k] * field.drag;
      state.velocity[k] += (field.gravity[k] + force / mass) * STEP;
      state.position[k] += state.velocity[k] * STEP;
    }
  }
  tape[steps] = state;
  for (long i = steps; i--;) {
    const State *before = &tape[i], *after = &tape[i + 1];
    double inverse = 1 / offset_of(&field, before, offset);
    double stretch = field.length * inverse - 1, d_force[3], d_pull = 0;
    for (int k = 0; k < 3; k++) {
      d.position[k] += 2 * after->position[k];
      d.velocity[k] += 2 * mass * after->velocity[k] + d.position[k] * STEP;
      sum.gravity[k] += d.velocity[k] * STEP;
      d_force[k] = d.velocity[k] * STEP / mass;
      d.velocity[k] -= d_force[k] * field.drag;
      sum.drag -= d_force[k] * before->velocity[k];
      d_pull += d_force[k] * offset[k];
    }
    sum.stiffness += d_pull * stretch;
    sum.length += d_pull * field.stiffness * inverse;
    double radial = -d_pull * field.stiffness * field.length * inverse * inverse * inverse;
    for (int k = 0; k < 3; k++) {
      double d_offset = d_force[k] * field.stiffness * stretch + radial * offset[k];
      d.position[k] += d_offset;
      sum.anchor[k] -= d_offset;
    }
  }
  *slope = sum;
}
