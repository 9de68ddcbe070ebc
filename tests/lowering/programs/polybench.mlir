// Numerical kernels in the style that Polygeist gives to C.

#above = affine_map<(d0) -> (d0 + 1)>
#same = affine_map<(d0) -> (d0)>
#less_one = affine_map<()[s0] -> (s0 - 1)>
#first = affine_set<(d0) : (d0 == 0)>

module attributes {
  dlti.dl_spec = #dlti.dl_spec<#dlti.dl_entry<"dlti.endianness", "little">,
                               #dlti.dl_entry<i64, dense<64> : vector<2xi64>>>,
  llvm.data_layout = "e-m:e-i64:64-f80:128-n8:16:32:64-S128",
  llvm.target_triple = "x86_64-unknown-linux-gnu",
  "polygeist.target-cpu" = "x86-64"
} {
  llvm.mlir.global internal constant @str0("%0.2lf \00") {addr_space = 0 : i32}
  llvm.func @fprintf(!llvm.ptr, !llvm.ptr, ...) -> i32
  func.func private @free(memref<?xi8>) attributes {llvm.linkage = #llvm.linkage<external>}
  memref.global "private" @weights : memref<3xf64> = dense<[2.500000e-01, 5.000000e-01, 2.500000e-01]>

  // C = alpha A A' + beta C, on the lower triangle.
  func.func @rank_update(%arg0: i32, %arg1: f64, %arg2: f64, %c: memref<?x4xf64>, %a: memref<?x4xf64>)
      attributes {llvm.linkage = #llvm.linkage<external>} {
    %0 = arith.index_cast %arg0 : i32 to index
    affine.for %arg5 = 0 to %0 {
      affine.for %arg6 = 0 to #above(%arg5) {
        %1 = affine.load %c[%arg5, %arg6] : memref<?x4xf64>
        %2 = arith.mulf %1, %arg2 : f64
        affine.store %2, %c[%arg5, %arg6] : memref<?x4xf64>
      }
      affine.for %arg6 = 0 to 4 {
        affine.for %arg7 = 0 to #above(%arg5) {
          %1 = affine.load %a[%arg5, %arg6] : memref<?x4xf64>
          %2 = arith.mulf %arg1, %1 : f64
          %3 = affine.load %a[%arg7, %arg6] : memref<?x4xf64>
          %4 = arith.mulf %2, %3 : f64
          %5 = affine.load %c[%arg5, %arg7] : memref<?x4xf64>
          %6 = arith.addf %5, %4 : f64
          affine.store %6, %c[%arg5, %arg7] : memref<?x4xf64>
        }
      }
    }
    return
  }

  // The lower triangle of A becomes its Cholesky factor.
  func.func @cholesky(%arg0: i32, %a: memref<?x4xf64>) attributes {llvm.linkage = #llvm.linkage<external>} {
    %0 = arith.index_cast %arg0 : i32 to index
    %alloca = memref.alloca() : memref<f64>
    %1 = llvm.mlir.undef : f64
    affine.store %1, %alloca[] : memref<f64>
    affine.for %arg2 = 0 to %0 {
      affine.for %arg3 = 0 to #above(%arg2) {
        %2 = affine.load %a[%arg2, %arg3] : memref<?x4xf64>
        affine.store %2, %alloca[] : memref<f64>
        affine.for %arg4 = 0 to #same(%arg3) {
          %4 = affine.load %a[%arg2, %arg4] : memref<?x4xf64>
          %5 = affine.load %a[%arg3, %arg4] : memref<?x4xf64>
          %6 = arith.mulf %4, %5 : f64
          %7 = affine.load %alloca[] : memref<f64>
          %8 = arith.subf %7, %6 : f64
          affine.store %8, %alloca[] : memref<f64>
        }
        %3 = affine.load %alloca[] : memref<f64>
        %gap = affine.apply affine_map<(d0, d1) -> (d0 - d1)>(%arg2, %arg3)
        affine.if #first(%gap) {
          %4 = math.sqrt %3 : f64
          affine.store %4, %a[%arg2, %arg2] : memref<?x4xf64>
        } else {
          %4 = affine.load %a[%arg3, %arg3] : memref<?x4xf64>
          %5 = arith.divf %3, %4 : f64
          affine.store %5, %a[%arg2, %arg3] : memref<?x4xf64>
        }
      }
    }
    return
  }

  // Sweeps of a three-point stencil, in place and from the right.
  func.func @smooth(%arg0: i32, %arg1: i32, %x: memref<?xf64>) attributes {llvm.linkage = #llvm.linkage<external>} {
    %cst = arith.constant 0.000000e+00 : f64
    %0 = arith.index_cast %arg1 : i32 to index
    %1 = arith.index_cast %arg0 : i32 to index
    %2 = memref.get_global @weights : memref<3xf64>
    affine.for %arg3 = 0 to %1 {
      affine.for %arg4 = 1 to #less_one()[%0] {
        %3 = affine.for %arg5 = 0 to 3 iter_args(%arg6 = %cst) -> (f64) {
          %4 = affine.load %x[-%arg4 + symbol(%0) + %arg5 - 2] : memref<?xf64>
          %5 = affine.load %2[%arg5] : memref<3xf64>
          %6 = arith.mulf %4, %5 : f64
          %7 = arith.addf %arg6, %6 : f64
          affine.yield %7 : f64
        }
        %4 = math.tanh %3 : f64
        affine.store %4, %x[-%arg4 + symbol(%0) - 1] : memref<?xf64>
      }
    }
    return
  }

  func.func @score(%alpha: f64, %c: memref<?x4xf64>, %a: memref<?x4xf64>, %x: memref<?xf64>) -> f64 {
    %c2_i32 = arith.constant 2 : i32
    %c4_i32 = arith.constant 4 : i32
    %cst = arith.constant 5.000000e-01 : f64
    call @rank_update(%c4_i32, %alpha, %cst, %c, %a) : (i32, f64, f64, memref<?x4xf64>, memref<?x4xf64>) -> ()
    call @cholesky(%c4_i32, %c) : (i32, memref<?x4xf64>) -> ()
    call @smooth(%c2_i32, %c4_i32, %x) : (i32, i32, memref<?xf64>) -> ()
    %0 = affine.for %i = 0 to 4 iter_args(%sum = %cst) -> (f64) {
      %1 = affine.load %c[3, %i] : memref<?x4xf64>
      %2 = affine.load %x[%i] : memref<?xf64>
      %3 = math.fma %1, %2, %sum : f64
      affine.yield %3 : f64
    }
    return %0 : f64
  }
}
