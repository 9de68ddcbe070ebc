// RUN: tanoak-opt %s -t dot | filecheck %s

!Nat = !adt.data<@Nat>
adt.data @Nat { Z, S(!Nat) }

func.func private @"odd \"name\"\n"(f64) -> f64
func.func private @odd_vjp(f64, f64) -> f64
ad.rule @"odd \"name\"\n" { vjp = @odd_vjp }

func.func @f(%n: !Nat, %x: f64) -> f64 {
  %r = adt.match partial %n : !Nat -> f64 {
    case Z { adt.yield %x : f64 }
    case S(S(%m: !Nat)) {
      %y = func.call @f(%m, %x) : (!Nat, f64) -> f64
      %d = ad.gradient @"odd \"name\"\n"(%y) wrt [0] : (f64) -> f64
      adt.yield %d : f64
    }
  }
  func.return %r : f64
}

// CHECK:      digraph module {
// CHECK-NEXT:   node [shape="box"];
// CHECK-NEXT:   subgraph cluster_calls {
// CHECK-NEXT:     label="calls";
// CHECK-NEXT:     f0 [label="@odd \"name\"\\0A", style="dashed"];
// CHECK-NEXT:     f1 [label="@odd_vjp", style="dashed"];
// CHECK-NEXT:     f2 [label="@f"];
// CHECK-NEXT:     f0 -> f1 [label="vjp rule", color="blue"];
// CHECK-NEXT:     f2 -> f2;
// CHECK-NEXT:     f2 -> f0 [label="gradient wrt 0", color="red"];
// CHECK-NEXT:   }
// CHECK-NEXT:   subgraph cluster_2 {
// CHECK-NEXT:     label="matches in @f";
// CHECK-NEXT:     n0 [label="%n", shape="ellipse"];
// CHECK-NEXT:     n0 -> n1 [label="Z"];
// CHECK-NEXT:     n1 [label="%x"];
// CHECK-NEXT:     n0 -> n2 [label="S"];
// CHECK-NEXT:     n2 [label="?", shape="ellipse"];
// CHECK-NEXT:     n2 -> n3 [label="S"];
// CHECK-NEXT:     n3 [label="%d, line 14"];
// CHECK-NEXT:     n2 -> n4 [label="Z"];
// CHECK-NEXT:     n4 [label="no match", color="red"];
// CHECK-NEXT:   }
// CHECK-NEXT: }
