// A character RNN from the prelude: it learns by `fold` over `zip`, and writes by `iterate`.

fn.import "prelude"

!Vector = tensor<?xf64>
!Matrix = tensor<?x?xf64>
!Model = !agg.struct<@Model>
!Text = !adt.data<@List, index>
!Example = tuple<index, index>
!Examples = !adt.data<@List, !Example>
!Progress = tuple<!Vector, f64>
!State = tuple<!Vector, index>
!Step = tuple<!State, index>

agg.struct @Model {
  start: !Vector,       // hidden
  embedding: !Matrix,   // letters x hidden
  recurrent: !Matrix,   // hidden x hidden
  output: !Matrix,      // letters x hidden
  output_bias: !Vector  // letters
}

// The hidden state after one more letter, and a score for each letter that may follow.
func.func @cell(%model: !Model, %hidden: !Vector, %letter: index) -> (!Vector, !Vector) {
  %embedding = agg.get %model["embedding"] : !Model -> !Matrix
  %recurrent = agg.get %model["recurrent"] : !Model -> !Matrix
  %output = agg.get %model["output"] : !Model -> !Matrix
  %bias = agg.get %model["output_bias"] : !Model -> !Vector
  %c0 = arith.constant 0 : index
  %width = tensor.dim %hidden, %c0 : !Vector
  %input = tensor.extract_slice %embedding[%letter, 0] [1, %width] [1, 1] : !Matrix to !Vector
  %sum = linalg.matvec ins(%recurrent, %hidden : !Matrix, !Vector) outs(%input : !Vector) -> !Vector
  %next = math.tanh %sum : !Vector
  %scores = linalg.matvec ins(%output, %next : !Matrix, !Vector) outs(%bias : !Vector) -> !Vector
  func.return %next, %scores : !Vector, !Vector
}

// The cross entropy of guessing each letter of `targets` from those of `inputs` so far.
func.func @loss(%model: !Model, %inputs: !Text, %targets: !Text) -> f64 {
  %read = fn.lambda (%progress: !Progress, %example: !Example) -> !Progress {
    %hidden = agg.get %progress[0] : !Progress -> !Vector
    %before = agg.get %progress[1] : !Progress -> f64
    %letter = agg.get %example[0] : !Example -> index
    %target = agg.get %example[1] : !Example -> index
    %next, %scores = func.call @cell(%model, %hidden, %letter) : (!Model, !Vector, index) -> (!Vector, !Vector)
    %surprise = func.call @cross_entropy(%scores, %target) : (!Vector, index) -> f64
    %after = arith.addf %before, %surprise : f64
    %made = agg.make(%next, %after) : (!Vector, f64) -> !Progress
    fn.yield %made : !Progress
  }
  %examples = fn.call @zip(%inputs, %targets) : (!Text, !Text) -> !Examples
  %start = agg.get %model["start"] : !Model -> !Vector
  %zero = arith.constant 0.0 : f64
  %first = agg.make(%start, %zero) : (!Vector, f64) -> !Progress
  %last = fn.call @fold(%read, %examples, %first) : (!fn.closure<(!Progress, !Example) -> !Progress>, !Examples, !Progress) -> !Progress
  %total = agg.get %last[1] : !Progress -> f64
  func.return %total : f64
}

// The n letters after `first`, each the likeliest given those before.
func.func @generate(%model: !Model, %first: index, %n: i64) -> !Text {
  %write = fn.lambda (%state: !State) -> !Step {
    %hidden = agg.get %state[0] : !State -> !Vector
    %letter = agg.get %state[1] : !State -> index
    %next, %scores = func.call @cell(%model, %hidden, %letter) : (!Model, !Vector, index) -> (!Vector, !Vector)
    %choice = func.call @argmax(%scores) : (!Vector) -> index
    %after = agg.make(%next, %choice) : (!Vector, index) -> !State
    %step = agg.make(%after, %choice) : (!State, index) -> !Step
    fn.yield %step : !Step
  }
  %start = agg.get %model["start"] : !Model -> !Vector
  %initial = agg.make(%start, %first) : (!Vector, index) -> !State
  %text = fn.call @iterate(%n, %write, %initial) : (i64, !fn.closure<(!State) -> !Step>, !State) -> !Text
  func.return %text : !Text
}

func.func private @cross_entropy(%scores: !Vector, %target: index) -> f64 {
  %odds = math.exp %scores : !Vector
  %zero = arith.constant dense<0.0> : tensor<f64>
  %reduced = linalg.reduce { arith.addf } ins(%odds : !Vector) outs(%zero : tensor<f64>) dimensions = [0]
  %total = tensor.extract %reduced[] : tensor<f64>
  %log_total = math.log %total : f64
  %score = tensor.extract %scores[%target] : !Vector
  %surprise = arith.subf %log_total, %score : f64
  func.return %surprise : f64
}

func.func private @argmax(%scores: !Vector) -> index {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = tensor.dim %scores, %c0 : !Vector
  %winner = scf.for %i = %c1 to %n step %c1 iter_args(%best = %c0) -> (index) {
    %score = tensor.extract %scores[%i] : !Vector
    %record = tensor.extract %scores[%best] : !Vector
    %higher = arith.cmpf ogt, %score, %record : f64
    %next = arith.select %higher, %i, %best : index
    scf.yield %next : index
  }
  func.return %winner : index
}
