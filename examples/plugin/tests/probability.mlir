// RUN: tanoak-run %s --entry learn --args '[0]' | filecheck %s
// RUN: tanoak-opt %s -p lower-foreign-types | filecheck %s --check-prefix=HELD

// HELD: func.func @loss(%p: f64) -> f64
func.func @loss(%p: !nn.probability) -> f64 {
  %loss = nn.surprisal %p
  func.return %loss : f64
}

// At a logit of 0 the slope is -0.5, so a step of -4 times that leads to a logit of 2.
// CHECK: 2.0
func.func @learn(%p: !nn.probability) -> !nn.probability {
  %slope = ad.gradient @loss(%p) wrt [0] : (!nn.probability) -> !nn.evidence
  %rate = arith.constant -4.0 : f64
  %next = ad.move(%p, %slope, %rate) : (!nn.probability, !nn.evidence, f64) -> !nn.probability
  func.return %next : !nn.probability
}
