// RUN: tanoak-opt %s -p differentiate | tanoak-run - --entry slope --args '[{"Some": [3]}]' | filecheck %s
// RUN: tanoak-opt %s -p expand-requests | tanoak-run - --entry slope --args '[{"Some": [3]}]' | filecheck %s

// Alone, either pass first runs those that remove imports, matches, generics and closures.
// CHECK: {"Some": [6.0]}

fn.import "prelude"

!Maybe = !adt.data<@Option, f64>

func.func @slope(%maybe: !Maybe) -> !ad.tangent<!Maybe> {
  %square = fn.lambda (%m: !Maybe) -> f64 {
    %r = adt.match partial %m : !Maybe -> f64 {
      case Some(%x: f64) {
        %y = arith.mulf %x, %x : f64
        adt.yield %y : f64
      }
    }
    fn.yield %r : f64
  }
  %d = ad.gradient %square(%maybe) wrt [0] : (!fn.closure<(!Maybe) -> f64>, !Maybe) -> !ad.tangent<!Maybe>
  func.return %d : !ad.tangent<!Maybe>
}
