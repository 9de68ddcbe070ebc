// Generic code keeps its meaning where an instance's derived types drop a member.

!a = !fn.var<a>
!Triple = tuple<!a, f64, f64>
!DTriple = !ad.tangent<!Triple>
!Tagged = !adt.data<@Tagged, !a>
!Counted = tuple<i64, f64, f64>

adt.data @Tagged<a> { Tagged(!a, f64, f64) }

func.func @middle(%t: !Triple, %d: !DTriple) -> (f64, f64) {
  %read = agg.get %d[1] : !DTriple -> f64
  %changed = agg.with %d[2] = %read : !DTriple, f64
  %matched = adt.match %changed : !DTriple -> f64 {
    case (_, %x: f64, %y: f64) {
      %sum = arith.addf %x, %y : f64
      adt.yield %sum : f64
    }
  }
  func.return %read, %matched : f64, f64
}

// CASE: --entry by_position --args '[[7, 0, 0], [2, 5]]'
// GIVES: [2, 4]
func.func @by_position(%t: !Counted, %d: !ad.tangent<!Counted>) -> (f64, f64) {
  %r:2 = fn.call @middle(%t, %d) : (!Counted, !ad.tangent<!Counted>) -> (f64, f64)
  func.return %r#0, %r#1 : f64, f64
}

func.func @second(%t: !Tagged, %d: !ad.tangent<!Tagged>) -> f64 {
  %r = adt.match %d : !ad.tangent<!Tagged> -> f64 {
    case Tagged(_, %x: f64, _) { adt.yield %x : f64 }
  }
  func.return %r : f64
}

// CASE: --entry by_pattern --args '[{"Tagged": [7, 0, 0]}, {"Tagged": [2, 5]}]'
// GIVES: 2
func.func @by_pattern(%t: !adt.data<@Tagged, i64>, %d: !ad.tangent<!adt.data<@Tagged, i64>>) -> f64 {
  %r = fn.call @second(%t, %d) : (!adt.data<@Tagged, i64>, !ad.tangent<!adt.data<@Tagged, i64>>) -> f64
  func.return %r : f64
}

func.func @first(%t: !Triple, %d: !DTriple) {
  %x = agg.get %d[0] : !DTriple -> !ad.tangent<!a>
  func.return
}

// CASE: --entry dropped --args '[[7, 0, 0], [2, 5]]'
// FAILS: instances.mlir:\d+:\d+: error: .*no field 0 where 'a' is i64
func.func @dropped(%t: !Counted, %d: !ad.tangent<!Counted>) {
  fn.call @first(%t, %d) : (!Counted, !ad.tangent<!Counted>) -> ()
  func.return
}

func.func @slope(%t: !Triple, %d: !DTriple) -> f64 {
  %last = fn.lambda (%e: !DTriple) -> f64 {
    %x = agg.get %e[2] : !DTriple -> f64
    fn.yield %x : f64
  }
  %r = ad.gradient %last(%d) wrt ["e[1]"] : (!fn.closure<(!DTriple) -> f64>, !DTriple) -> f64
  func.return %r : f64
}

// CASE: --entry by_path --args '[[7, 0, 0], [2, 5]]'
// FAILS: positions in 'e\[1\]' may change where 'a' is i64
func.func @by_path(%t: !Counted, %d: !ad.tangent<!Counted>) -> f64 {
  %r = fn.call @slope(%t, %d) : (!Counted, !ad.tangent<!Counted>) -> f64
  func.return %r : f64
}

ad.rule @same { vjp = @same_vjp }

func.func @same(%x: !a) -> !a { func.return %x : !a }

func.func @same_vjp(%x: !a, %seed: !ad.tangent<!a>) -> !ad.tangent<!a> {
  func.return %seed : !ad.tangent<!a>
}

// An instance with nothing to differentiate has no use for the rule.
// CASE: --entry count --args '[7]'
// GIVES: 7
func.func @count(%n: i64) -> i64 {
  %r = fn.call @same(%n) : (i64) -> i64
  func.return %r : i64
}

agg.struct @Point { x: f64, id: i64 }
agg.struct @State { velocity: !ad.tangent<!agg.struct<@Point>> }

// A field may be written with a derived type.
// CASE: --entry speed --gradient state --args '[{"velocity": {"x": 3}}]'
// GIVES: {"velocity": {"x": 1}}
func.func @speed(%state: !agg.struct<@State>) -> f64 {
  %v = agg.get %state["velocity"] : !agg.struct<@State> -> !ad.tangent<!agg.struct<@Point>>
  %r = agg.get %v["x"] : !ad.tangent<!agg.struct<@Point>> -> f64
  func.return %r : f64
}
