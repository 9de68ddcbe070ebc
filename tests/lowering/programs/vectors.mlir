// Each `vector` op, on operands made from %x. All that it computes is printed and summed.

!Row = vector<4xf32>
!Grid = vector<2x4xf32>

func.func private @show(%total: f32, %v: !Row) -> f32 {
  vector.print %v : !Row
  %weights = arith.constant dense<[0.5, -0.25, 0.125, 1.0]> : !Row
  %bent = math.sin %v : !Row
  %terms = arith.mulf %bent, %weights : !Row
  %sum = vector.reduction <add>, %terms, %total : !Row into f32
  return %sum : f32
}

func.func private @show_grid(%total: f32, %g: !Grid) -> f32 {
  vector.print %g : !Grid
  %top = vector.extract %g[0] : !Row from !Grid
  %bottom = vector.extract %g[1] : !Row from !Grid
  %both = vector.fma %bottom, %bottom, %top : !Row
  %sum = func.call @show(%total, %both) : (f32, !Row) -> f32
  return %sum : f32
}

func.func private @rearrange(%v: !Row, %g: !Grid, %i: index) -> f32 {
  %x = vector.extract %g[1, %i] : f32 from !Grid
  %parts:4 = vector.to_elements %v : !Row
  %pair = vector.from_elements %parts#3, %x : vector<2xf32>
  %picked = vector.shuffle %v, %pair [5, 0, 4, 0] : !Row, vector<2xf32>
  %0 = func.call @show(%x, %picked) : (f32, !Row) -> f32
  %put = vector.insert %x, %picked [%i] : f32 into !Row
  %rows = vector.insert %put, %g [0] : !Row into !Grid
  %tall = vector.transpose %rows, [1, 0] : !Grid to vector<4x2xf32>
  %wide = vector.shape_cast %tall : vector<4x2xf32> to !Grid
  %1 = func.call @show_grid(%0, %wide) : (f32, !Grid) -> f32
  %column = vector.extract_strided_slice %g {offsets = [0, 2], sizes = [2, 1], strides = [1, 1]}
    : !Grid to vector<2x1xf32>
  %spread = vector.broadcast %column : vector<2x1xf32> to !Grid
  %patched = vector.insert_strided_slice %pair, %spread {offsets = [1, 1], strides = [1]}
    : vector<2xf32> into !Grid
  %2 = func.call @show_grid(%1, %patched) : (f32, !Grid) -> f32
  %even, %odd = vector.deinterleave %v : !Row -> vector<2xf32>
  %swapped = vector.interleave %odd, %even : vector<2xf32> -> !Row
  %is_less = arith.cmpf olt, %swapped, %v : !Row
  %least = arith.select %is_less, %swapped, %picked : vector<4xi1>, !Row
  %3 = func.call @show(%2, %least) : (f32, !Row) -> f32
  return %3 : f32
}

func.func private @reduce(%v: !Row, %g: !Grid, %i: index) -> f32 {
  %first = vector.create_mask %i : vector<4xi1>
  %product = vector.reduction <mul>, %v : !Row into f32
  %least = vector.mask %first { vector.reduction <minimumf>, %v : !Row into f32 }
    : vector<4xi1> -> f32
  %pair = vector.from_elements %product, %least : vector<2xf32>
  %tops = vector.multi_reduction <maximumf>, %g, %v [0] : !Grid to !Row
  %0 = func.call @show(%least, %tops) : (f32, !Row) -> f32
  %outer = vector.outerproduct %pair, %v, %g : vector<2xf32>, !Row
  %1 = func.call @show_grid(%0, %outer) : (f32, !Grid) -> f32
  %scaled = vector.outerproduct %v, %product : !Row, f32
  %mixed = vector.contract {
    indexing_maps = [affine_map<(j, k) -> (k)>, affine_map<(j, k) -> (k, j)>, affine_map<(j, k) -> (j)>],
    iterator_types = ["parallel", "reduction"]
  } %pair, %g, %scaled : vector<2xf32>, !Grid into !Row
  %2 = func.call @show(%1, %mixed) : (f32, !Row) -> f32
  return %2 : f32
}

func.func private @transfer(%v: !Row, %g: !Grid, %i: index) -> f32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %pad = vector.extract %v[1] : f32 from !Row
  %first = vector.create_mask %i : vector<4xi1>
  %m = memref.alloca() : memref<2x4xf32>
  vector.transfer_write %g, %m[%c0, %c0] {in_bounds = [true, true]} : !Grid, memref<2x4xf32>
  %padded = vector.transfer_read %m[%c0, %i], %pad : memref<2x4xf32>, !Row
  %0 = func.call @show(%pad, %padded) : (f32, !Row) -> f32
  vector.transfer_write %v, %m[%c1, %c1], %first : !Row, memref<2x4xf32>
  %turned = vector.transfer_read %m[%c0, %c1], %pad
    {permutation_map = affine_map<(i, j) -> (j, i)>} : memref<2x4xf32>, !Grid
  %1 = func.call @show_grid(%0, %turned) : (f32, !Grid) -> f32
  %repeated = vector.transfer_read %m[%c1, %c0], %pad
    {permutation_map = affine_map<(i, j) -> (0, j)>, in_bounds = [true, true]}
    : memref<2x4xf32>, !Grid
  %2 = func.call @show_grid(%1, %repeated) : (f32, !Grid) -> f32
  vector.store %padded, %m[%c0, %c0] : memref<2x4xf32>, !Row
  %three = vector.constant_mask [3] : vector<4xi1>
  vector.maskedstore %m[%c0, %c1], %three, %v : memref<2x4xf32>, vector<4xi1>, !Row
  %loaded = vector.maskedload %m[%c0, %i], %first, %v
    : memref<2x4xf32>, vector<4xi1>, !Row into !Row
  %offsets = arith.constant dense<[5, 0, 2, 99]> : vector<4xi32>
  vector.scatter %m[%c0, %c1][%offsets], %first, %loaded
    : memref<2x4xf32>, vector<4xi32>, vector<4xi1>, !Row
  %gathered = vector.gather %m[%c0, %c0][%offsets], %three, %loaded
    : memref<2x4xf32>, vector<4xi32>, vector<4xi1>, !Row into !Row
  %3 = func.call @show(%2, %gathered) : (f32, !Row) -> f32
  %last = vector.load %m[%c1, %c0] : memref<2x4xf32>, !Row
  %4 = func.call @show(%3, %last) : (f32, !Row) -> f32
  %sparse = arith.constant dense<[false, true, false, true]> : vector<4xi1>
  vector.compressstore %m[%c1, %c1], %sparse, %v : memref<2x4xf32>, vector<4xi1>, !Row
  %expanded = vector.expandload %m[%c1, %i], %sparse, %gathered
    : memref<2x4xf32>, vector<4xi1>, !Row into !Row
  %5 = func.call @show(%4, %expanded) : (f32, !Row) -> f32
  %pair = affine.vector_load %m[1, symbol(%i) - 1] : memref<2x4xf32>, vector<2xf32>
  affine.vector_store %pair, %m[0, symbol(%i)] : memref<2x4xf32>, vector<2xf32>
  %top = vector.load %m[%c0, %c0] : memref<2x4xf32>, !Row
  %6 = func.call @show(%5, %top) : (f32, !Row) -> f32
  return %6 : f32
}

func.func @f(%x: f32) -> f32 {
  %i = arith.constant 2 : index
  %steps = vector.step : vector<4xindex>
  vector.print %steps : vector<4xindex>
  vector.print str "100% "
  %integers = arith.constant dense<[-3, 5, 6]> : vector<3xi8>
  %bits = vector.reduction <xor>, %integers : vector<3xi8> into i8
  vector.print %bits : i8 punctuation <comma>
  %top = vector.reduction <maxsi>, %integers : vector<3xi8> into i8
  vector.print %top : i8
  %bytes = arith.constant dense<[-3, 5, 6, -1]> : vector<4xi8>
  %halves = vector.bitcast %bytes : vector<4xi8> to vector<2xi16>
  vector.print %halves : vector<2xi16>
  %floats = arith.constant dense<[1.5, -2.0]> : vector<2xbf16>
  %words = vector.bitcast %floats : vector<2xbf16> to vector<2xi16>
  %parts = vector.bitcast %words : vector<2xi16> to vector<4xi8>
  vector.print %parts : vector<4xi8>
  %xs = vector.broadcast %x : f32 to !Row
  %weights = arith.constant dense<[1.0, -2.0, 0.5, 3.0]> : !Row
  %v = arith.mulf %xs, %weights : !Row
  %rows = vector.broadcast %v : !Row to !Grid
  %shifts = arith.constant dense<[[0.25, 1.0, -2.0, 0.75], [-1.0, 2.5, 1.5, -0.5]]> : !Grid
  %g = arith.addf %rows, %shifts : !Grid
  %a = func.call @rearrange(%v, %g, %i) : (!Row, !Grid, index) -> f32
  %b = func.call @reduce(%v, %g, %i) : (!Row, !Grid, index) -> f32
  %c = func.call @transfer(%v, %g, %i) : (!Row, !Grid, index) -> f32
  %ab = arith.addf %a, %b : f32
  %abc = arith.addf %ab, %c : f32
  return %abc : f32
}
