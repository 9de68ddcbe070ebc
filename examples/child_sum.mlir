// A child-sum TreeLSTM over the prelude's rose tree: `map` visits the children, `reduce` sums them.

fn.import "prelude"

!Vector = tensor<?xf64>
!Matrix = tensor<?x?xf64>
!Vectors = !adt.data<@List, !Vector>
!Tree = !adt.data<@RoseTree, index>
!Trees = !adt.data<@List, !Tree>
!Gate = !agg.struct<@Gate>
!Model = !agg.struct<@Model>
!State = !agg.struct<@State>
!States = !adt.data<@List, !State>
!Part = !fn.closure<(!State) -> !Vector>
!Example = tuple<!Tree, f64>
!Examples = !adt.data<@List, !Example>

agg.struct @Gate { by_symbol: !Matrix, by_hidden: !Matrix }
agg.struct @Model { input: !Gate, forget: !Gate, output: !Gate, update: !Gate, readout: !Vector }
agg.struct @State { h: !Vector, c: !Vector }

func.func private @encode(%model: !Model, %tree: !Tree) -> !State {
  %input = agg.get %model["input"] : !Model -> !Gate
  %forget = agg.get %model["forget"] : !Model -> !Gate
  %output = agg.get %model["output"] : !Model -> !Gate
  %update = agg.get %model["update"] : !Model -> !Gate
  %state = adt.match %tree : !Tree -> !State {
    case MakeRoseTree(%symbol: index, %children: !Trees) {
      %visit = fn.lambda (%child: !Tree) -> !State {
        %encoded = func.call @encode(%model, %child) : (!Model, !Tree) -> !State
        fn.yield %encoded : !State
      }
      %states = fn.call @map(%visit, %children) : (!fn.closure<(!Tree) -> !State>, !Trees) -> !States

      %hidden = fn.lambda (%child: !State) -> !Vector {
        %child_h = agg.get %child["h"] : !State -> !Vector
        fn.yield %child_h : !Vector
      }
      %zeros = func.call @zeros(%model) : (!Model) -> !Vector
      %h_sum = func.call @sum(%hidden, %states, %zeros) : (!Part, !States, !Vector) -> !Vector
      %i = func.call @gate(%input, %symbol, %h_sum) : (!Gate, index, !Vector) -> !Vector
      %o = func.call @gate(%output, %symbol, %h_sum) : (!Gate, index, !Vector) -> !Vector
      %raw = func.call @affine(%update, %symbol, %h_sum) : (!Gate, index, !Vector) -> !Vector
      %u = math.tanh %raw : !Vector
      %fresh = arith.mulf %i, %u : !Vector

      // Each child has a forget gate of its own.
      %remembered = fn.lambda (%child: !State) -> !Vector {
        %child_h = agg.get %child["h"] : !State -> !Vector
        %child_c = agg.get %child["c"] : !State -> !Vector
        %f = func.call @gate(%forget, %symbol, %child_h) : (!Gate, index, !Vector) -> !Vector
        %kept = arith.mulf %f, %child_c : !Vector
        fn.yield %kept : !Vector
      }
      %c = func.call @sum(%remembered, %states, %fresh) : (!Part, !States, !Vector) -> !Vector
      %squashed = math.tanh %c : !Vector
      %h = arith.mulf %o, %squashed : !Vector
      %made = agg.make(%h, %c) : (!Vector, !Vector) -> !State
      adt.yield %made : !State
    }
  }
  func.return %state : !State
}

// `start` plus a part of each state.
func.func private @sum(%part: !Part, %states: !States, %start: !Vector) -> !Vector {
  %parts = fn.call @map(%part, %states) : (!Part, !States) -> !Vectors
  %add = fn.lambda (%a: !Vector, %b: !Vector) -> !Vector {
    %both = arith.addf %a, %b : !Vector
    fn.yield %both : !Vector
  }
  %total = fn.call @reduce(%add, %parts, %start) : (!fn.closure<(!Vector, !Vector) -> !Vector>, !Vectors, !Vector) -> !Vector
  func.return %total : !Vector
}

func.func private @affine(%gate: !Gate, %symbol: index, %h: !Vector) -> !Vector {
  %by_symbol = agg.get %gate["by_symbol"] : !Gate -> !Matrix
  %by_hidden = agg.get %gate["by_hidden"] : !Gate -> !Matrix
  %c0 = arith.constant 0 : index
  %width = tensor.dim %h, %c0 : !Vector
  %row = tensor.extract_slice %by_symbol[%symbol, 0] [1, %width] [1, 1] : !Matrix to !Vector
  %z = linalg.matvec ins(%by_hidden, %h : !Matrix, !Vector) outs(%row : !Vector) -> !Vector
  func.return %z : !Vector
}

func.func private @gate(%gate: !Gate, %symbol: index, %h: !Vector) -> !Vector {
  %z = func.call @affine(%gate, %symbol, %h) : (!Gate, index, !Vector) -> !Vector
  %open = linalg.map ins(%z : !Vector) outs(%z : !Vector) (%x: f64, %unused: f64) {
    %one = arith.constant 1.0 : f64
    %minus = arith.negf %x : f64
    %odds = math.exp %minus : f64
    %total = arith.addf %one, %odds : f64
    %sigmoid = arith.divf %one, %total : f64
    linalg.yield %sigmoid : f64
  }
  func.return %open : !Vector
}

func.func private @zeros(%model: !Model) -> !Vector {
  %readout = agg.get %model["readout"] : !Model -> !Vector
  %zeros = ad.zero(%readout) : (!Vector) -> !Vector
  func.return %zeros : !Vector
}

func.func @predict(%model: !Model, %tree: !Tree) -> f64 {
  %state = func.call @encode(%model, %tree) : (!Model, !Tree) -> !State
  %h = agg.get %state["h"] : !State -> !Vector
  %readout = agg.get %model["readout"] : !Model -> !Vector
  %zero = arith.constant dense<0.0> : tensor<f64>
  %dot = linalg.dot ins(%readout, %h : !Vector, !Vector) outs(%zero : tensor<f64>) -> tensor<f64>
  %guess = tensor.extract %dot[] : tensor<f64>
  func.return %guess : f64
}

// The mean squared error over pairs of a tree and its value.
func.func @loss(%model: !Model, %examples: !Examples) -> f64 {
  %add_error = fn.lambda (%before: f64, %example: !Example) -> f64 {
    %tree = agg.get %example[0] : !Example -> !Tree
    %value = agg.get %example[1] : !Example -> f64
    %guess = func.call @predict(%model, %tree) : (!Model, !Tree) -> f64
    %error = arith.subf %guess, %value : f64
    %square = arith.mulf %error, %error : f64
    %after = arith.addf %before, %square : f64
    fn.yield %after : f64
  }
  %zero = arith.constant 0.0 : f64
  %total = fn.call @fold(%add_error, %examples, %zero) : (!fn.closure<(f64, !Example) -> f64>, !Examples, f64) -> f64
  %n = fn.call @length(%examples) : (!Examples) -> i64
  %count = arith.sitofp %n : i64 to f64
  %mean = arith.divf %total, %count : f64
  func.return %mean : f64
}
