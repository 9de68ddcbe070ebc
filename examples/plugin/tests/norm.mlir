// RUN: tanoak-run %s --entry length --gradient x --args '[[0, 4e200]]' | filecheck %s
// RUN: tanoak-run %s --entry length --check --args '[[0.5, -2, 1]]' --backend interpreter
// RUN: tanoak-opt %s -p outline-foreign-ops | filecheck %s --check-prefix=RULE

// CHECK: [0.0, 1.0]
// RULE: %length = func.call @nn.norm(%x)
// RULE: ad.rule @nn.norm { vjp = @nn.norm.vjp }
func.func @length(%x: tensor<?xf64>) -> f64 {
  %length = nn.norm %x
  func.return %length : f64
}
