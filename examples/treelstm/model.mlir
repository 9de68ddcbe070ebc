// A binary TreeLSTM that classifies every node of a parse tree. H is its width.

!Vector = tensor<?xf64>
!Matrix = tensor<?x?xf64>
!Tree = !adt.data<@Tree>
!Layer = !agg.struct<@Layer>
!Model = !agg.struct<@Model>
!State = !agg.struct<@State>

#each = affine_map<(i) -> (i)>
#all = affine_map<(i) -> ()>

// A negative label marks a node that has none.
adt.data @Tree { Leaf(label: index, word: index), Node(label: index, left: !Tree, right: !Tree) }

agg.struct @Layer { weights: !Matrix, bias: !Vector }

agg.struct @Model {
  embedding: !Matrix,  // words x E
  leaf: !Layer,        // from E to 3H: the input, output and update gates
  node: !Layer,        // from 2H to 5H: the same, then a forget gate per child
  classifier: !Layer   // from H to a score per label
}

// `loss` is summed over the whole subtree.
agg.struct @State { h: !Vector, c: !Vector, loss: f64 }

// The cross entropy at every labelled node of a batch of trees, summed.
func.func @loss(%model: !Model, %trees: tensor<?x!Tree>) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f64
  %count = tensor.dim %trees, %c0 : tensor<?x!Tree>
  %total = scf.for %i = %c0 to %count step %c1 iter_args(%sum = %zero) -> (f64) {
    %tree = tensor.extract %trees[%i] : tensor<?x!Tree>
    %state = func.call @encode(%model, %tree) : (!Model, !Tree) -> !State
    %loss = agg.get %state["loss"] : !State -> f64
    %next = arith.addf %sum, %loss : f64
    scf.yield %next : f64
  }
  func.return %total : f64
}

// A score for each label of the root.
func.func @classify(%model: !Model, %tree: !Tree) -> !Vector {
  %state = func.call @encode(%model, %tree) : (!Model, !Tree) -> !State
  %h = agg.get %state["h"] : !State -> !Vector
  %classifier = agg.get %model["classifier"] : !Model -> !Layer
  %scores = func.call @affine(%classifier, %h) : (!Layer, !Vector) -> !Vector
  func.return %scores : !Vector
}

func.func private @encode(%model: !Model, %tree: !Tree) -> !State {
  %state = adt.match %tree : !Tree -> !State {
    case Leaf(%label: index, %word: index) {
      %h, %c = func.call @leaf_cell(%model, %word) : (!Model, index) -> (!Vector, !Vector)
      %loss = func.call @label_loss(%model, %h, %label) : (!Model, !Vector, index) -> f64
      %leaf = agg.make(%h, %c, %loss) : (!Vector, !Vector, f64) -> !State
      adt.yield %leaf : !State
    }
    case Node(%label: index, %left: !Tree, %right: !Tree) {
      %l = func.call @encode(%model, %left) : (!Model, !Tree) -> !State
      %r = func.call @encode(%model, %right) : (!Model, !Tree) -> !State
      %h, %c = func.call @node_cell(%model, %l, %r) : (!Model, !State, !State) -> (!Vector, !Vector)
      %left_loss = agg.get %l["loss"] : !State -> f64
      %right_loss = agg.get %r["loss"] : !State -> f64
      %below = arith.addf %left_loss, %right_loss : f64
      %here = func.call @label_loss(%model, %h, %label) : (!Model, !Vector, index) -> f64
      %loss = arith.addf %below, %here : f64
      %node = agg.make(%h, %c, %loss) : (!Vector, !Vector, f64) -> !State
      adt.yield %node : !State
    }
  }
  func.return %state : !State
}

func.func private @leaf_cell(%model: !Model, %word: index) -> (!Vector, !Vector) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %embedding = agg.get %model["embedding"] : !Model -> !Matrix
  %features = tensor.dim %embedding, %c1 : !Matrix
  %x = tensor.extract_slice %embedding[%word, 0] [1, %features] [1, 1] : !Matrix to !Vector
  %layer = agg.get %model["leaf"] : !Model -> !Layer
  %z = func.call @affine(%layer, %x) : (!Layer, !Vector) -> !Vector
  %rows = tensor.dim %z, %c0 : !Vector
  %width = arith.divui %rows, %c3 : index
  %zi = func.call @part(%z, %c0, %width) : (!Vector, index, index) -> !Vector
  %zo = func.call @part(%z, %c1, %width) : (!Vector, index, index) -> !Vector
  %zu = func.call @part(%z, %c2, %width) : (!Vector, index, index) -> !Vector
  %empty = tensor.empty(%width) : !Vector
  %h, %c = linalg.generic
      {indexing_maps = [#each, #each, #each, #each, #each], iterator_types = ["parallel"]}
      ins(%zi, %zo, %zu : !Vector, !Vector, !Vector) outs(%empty, %empty : !Vector, !Vector) {
  ^bb0(%i: f64, %o: f64, %u: f64, %old_h: f64, %old_c: f64):
    %update = math.tanh %u : f64
    %memory = func.call @gated(%i, %update) : (f64, f64) -> f64
    %squashed = math.tanh %memory : f64
    %hidden = func.call @gated(%o, %squashed) : (f64, f64) -> f64
    linalg.yield %hidden, %memory : f64, f64
  } -> (!Vector, !Vector)
  func.return %h, %c : !Vector, !Vector
}

func.func private @node_cell(%model: !Model, %left: !State, %right: !State) -> (!Vector, !Vector) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %c4 = arith.constant 4 : index
  %left_h = agg.get %left["h"] : !State -> !Vector
  %left_c = agg.get %left["c"] : !State -> !Vector
  %right_h = agg.get %right["h"] : !State -> !Vector
  %right_c = agg.get %right["c"] : !State -> !Vector
  %x = tensor.concat dim(0) %left_h, %right_h : (!Vector, !Vector) -> !Vector
  %layer = agg.get %model["node"] : !Model -> !Layer
  %z = func.call @affine(%layer, %x) : (!Layer, !Vector) -> !Vector
  %width = tensor.dim %left_h, %c0 : !Vector
  %zi = func.call @part(%z, %c0, %width) : (!Vector, index, index) -> !Vector
  %zo = func.call @part(%z, %c1, %width) : (!Vector, index, index) -> !Vector
  %zu = func.call @part(%z, %c2, %width) : (!Vector, index, index) -> !Vector
  %zl = func.call @part(%z, %c3, %width) : (!Vector, index, index) -> !Vector
  %zr = func.call @part(%z, %c4, %width) : (!Vector, index, index) -> !Vector
  %empty = tensor.empty(%width) : !Vector
  %h, %c = linalg.generic
      {indexing_maps = [#each, #each, #each, #each, #each, #each, #each, #each, #each],
       iterator_types = ["parallel"]}
      ins(%zi, %zo, %zu, %zl, %zr, %left_c, %right_c
          : !Vector, !Vector, !Vector, !Vector, !Vector, !Vector, !Vector)
      outs(%empty, %empty : !Vector, !Vector) {
  ^bb0(%i: f64, %o: f64, %u: f64, %fl: f64, %fr: f64, %cl: f64, %cr: f64, %old_h: f64, %old_c: f64):
    %update = math.tanh %u : f64
    %fresh = func.call @gated(%i, %update) : (f64, f64) -> f64
    %from_left = func.call @gated(%fl, %cl) : (f64, f64) -> f64
    %from_right = func.call @gated(%fr, %cr) : (f64, f64) -> f64
    %kept = arith.addf %from_left, %from_right : f64
    %memory = arith.addf %fresh, %kept : f64
    %squashed = math.tanh %memory : f64
    %hidden = func.call @gated(%o, %squashed) : (f64, f64) -> f64
    linalg.yield %hidden, %memory : f64, f64
  } -> (!Vector, !Vector)
  func.return %h, %c : !Vector, !Vector
}

// The cross entropy of a softmax. As h lies in (-1, 1), the scores stay too small to overflow.
func.func private @label_loss(%model: !Model, %h: !Vector, %label: index) -> f64 {
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0.0 : f64
  %labelled = arith.cmpi sge, %label, %c0 : index
  %loss = scf.if %labelled -> (f64) {
    %classifier = agg.get %model["classifier"] : !Model -> !Layer
    %scores = func.call @affine(%classifier, %h) : (!Layer, !Vector) -> !Vector
    %right = tensor.extract %scores[%label] : !Vector
    %start = tensor.from_elements %zero : tensor<f64>
    %summed = linalg.generic {indexing_maps = [#each, #all], iterator_types = ["reduction"]}
        ins(%scores : !Vector) outs(%start : tensor<f64>) {
    ^bb0(%score: f64, %sum: f64):
      %lead = arith.subf %score, %right : f64
      %odds = math.exp %lead : f64
      %next = arith.addf %sum, %odds : f64
      linalg.yield %next : f64
    } -> tensor<f64>
    %total = tensor.extract %summed[] : tensor<f64>
    %surprise = math.log %total : f64
    scf.yield %surprise : f64
  } else {
    scf.yield %zero : f64
  }
  func.return %loss : f64
}

func.func private @affine(%layer: !Layer, %x: !Vector) -> !Vector {
  %weights = agg.get %layer["weights"] : !Layer -> !Matrix
  %bias = agg.get %layer["bias"] : !Layer -> !Vector
  %y = linalg.matvec ins(%weights, %x : !Matrix, !Vector) outs(%bias : !Vector) -> !Vector
  func.return %y : !Vector
}

// The nth run of `width` elements.
func.func private @part(%z: !Vector, %n: index, %width: index) -> !Vector {
  %start = arith.muli %n, %width : index
  %part = tensor.extract_slice %z[%start] [%width] [1] : !Vector to !Vector
  func.return %part : !Vector
}

// sigmoid(gate) * x
func.func private @gated(%gate: f64, %x: f64) -> f64 {
  %one = arith.constant 1.0 : f64
  %minus = arith.negf %gate : f64
  %odds = math.exp %minus : f64
  %total = arith.addf %one, %odds : f64
  %open = arith.divf %one, %total : f64
  %y = arith.mulf %open, %x : f64
  func.return %y : f64
}
