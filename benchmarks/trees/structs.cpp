// The two loops of structs.py for Enzyme. Define LOOP as `orbit` or `cloud`.

struct Vector {
  double x, y, z;
  Vector operator+(Vector o) const { return {x + o.x, y + o.y, z + o.z}; }
  Vector operator*(double s) const { return {x * s, y * s, z * s}; }
  double dot(Vector o) const { return x * o.x + y * o.y + z * o.z; }
};
struct Body { Vector position, velocity; double mass; };
struct Spring { Vector anchor; double stiffness, length; };
struct Field { Spring spring; Vector gravity; double drag; };

static Body advance(const Field &field, const Body &body) {
  const double step = 0.01;
  Vector offset = body.position + field.spring.anchor * -1;
  double pull = field.spring.stiffness * (field.spring.length / __builtin_sqrt(offset.dot(offset)) - 1);
  Vector force = offset * pull + body.velocity * -field.drag;
  Vector velocity = body.velocity + (field.gravity + force * (1 / body.mass)) * step;
  return {body.position + velocity * step, velocity, body.mass};
}

static double cost(const Body &body) {
  return body.position.dot(body.position) + body.mass * body.velocity.dot(body.velocity);
}

static double orbit(const Field *__restrict field, const Body *__restrict bodies, long steps) {
  Body body = bodies[0];
  double total = 0;
  for (long i = 0; i < steps; i++) total += cost(body = advance(*field, body));
  return total;
}

static double cloud(const Field *__restrict field, const Body *__restrict bodies, long count) {
  double total = 0;
  for (long i = 0; i < count; i++) total += cost(advance(*field, bodies[i]));
  return total;
}

static void gradient(void *slope, void *field, void *bodies, void *count) {
  *(Field *)slope = {};
  __enzyme_autodiff((void *)LOOP, enzyme_dup, field, slope, enzyme_const, bodies, enzyme_const,
                    *(long *)count);
}
