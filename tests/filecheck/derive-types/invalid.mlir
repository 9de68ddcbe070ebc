// RUN: tanoak-opt %s -p derive-types --split-input-file --verify-diagnostics

agg.struct @Label { id: i64, nodiff weight: f64 }
// expected-error @below {{!agg.struct<@Label> has nothing to differentiate}}
ad.declare !ad.derivative<f64, !agg.struct<@Label>>

// -----

func.func @count(%x: f64) -> i64 {
  // expected-error @below {{cannot differentiate a function that returns i64}}
  %d = ad.gradient @count(%x) wrt [0] : (f64) -> i64
  func.return %d : i64
}

// -----

func.func @misspelt_parameter(%scale: f64) -> f64 {
  // expected-error @below {{there is no parameter 'scael'; did you mean 'scale'?}}
  %d = ad.gradient @misspelt_parameter(%scale) wrt ["scael"] : (f64) -> f64
  func.return %d : f64
}

// -----

agg.struct @Point { x: f32, y: f32 }
func.func private @f(!agg.struct<@Point>) -> f64
func.func @width_of_the_result(%p: !agg.struct<@Point>) {
  // expected-error @below {{must be !ad.derivative<f64, !agg.struct<@Point>> (the derivative by '0'), found !ad.tangent<}}
  %d = ad.gradient @f(%p) wrt [0] : (!agg.struct<@Point>) -> !ad.tangent<!agg.struct<@Point>>
  func.return
}

// -----

func.func private @f(f64, f64) -> f64
func.func @direction_per_entry(%x: f64) {
  // expected-error @below {{ad.jvp needs 2 directions (f64, f64), found 1}}
  %y, %d = ad.jvp @f(%x, %x) wrt [0, 1] along(%x) : (f64, f64, f64) -> (f64, f64)
  func.return
}

// -----

func.func private @f(f64) -> tensor<2xf64>
func.func @seed_like_the_result(%x: f64, %s: tensor<3xf64>) {
  // expected-error @below {{the seed of ad.vjp must be tensor<2xf64>}}
  %y, %d = ad.vjp @f(%x) wrt [0] seed(%s) : (f64, tensor<3xf64>) -> (tensor<2xf64>, f64)
  func.return
}

// -----

agg.struct @Point { x: f64, y: f64 }
func.func @cast_to_the_primal(%t: !ad.tangent<!agg.struct<@Point>>) {
  // expected-error @below {{they are not equal}}
  %p = ad.cast %t : !ad.tangent<!agg.struct<@Point>> to !agg.struct<@Point>
  func.return
}

// -----

func.func @integer_scale(%x: f64, %n: i64) {
  // expected-error @below {{the scale must be a float, found i64}}
  %y = ad.move(%x, %x, %n) : (f64, f64, i64) -> f64
  func.return
}

// -----

func.func private @f(f64, i64) -> f64
// expected-note @below {{@g is declared here}}
func.func private @g(f64, i64, f64) -> f64
// expected-error @below {{ad.rule needs 2 jvp results (f64, f64), found 1}}
ad.rule @f { jvp = @g }

// -----

!Grows = !agg.struct<@Grows>
// expected-error @below {{recurses at ever larger types}}
agg.struct @Grows { x: f64, jacobians: tensor<?x!ad.derivative<!Grows, !Grows>> }
