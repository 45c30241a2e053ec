// Each of MLIR's ops that the generator declares.
func.func @all(%i: i32, %f: f32) -> f32 {
  %v1 = arith.addi %i, %i : i32
  %v2 = arith.subi %i, %i : i32
  %v3 = arith.muli %i, %i : i32
  %v4 = arith.shli %i, %i : i32
  %v5 = arith.divsi %i, %i : i32
  %v6 = arith.divui %i, %i : i32
  %v7 = arith.remsi %i, %i : i32
  %v8 = arith.remui %i, %i : i32
  %v9 = arith.andi %i, %i : i32
  %v10 = arith.ori %i, %i : i32
  %v11 = arith.xori %i, %i : i32
  %v12 = arith.shrsi %i, %i : i32
  %v13 = arith.shrui %i, %i : i32
  %v14 = arith.minsi %i, %i : i32
  %v15 = arith.maxsi %i, %i : i32
  %v16 = arith.minui %i, %i : i32
  %v17 = arith.maxui %i, %i : i32
  %v18 = arith.addf %f, %f : f32
  %v19 = arith.subf %f, %f : f32
  %v20 = arith.mulf %f, %f : f32
  %v21 = arith.divf %f, %f : f32
  %v22 = arith.remf %f, %f : f32
  %v23 = arith.minimumf %f, %f : f32
  %v24 = arith.maximumf %f, %f : f32
  %v25 = arith.negf %f : f32
  %v26 = arith.extsi %i : i32 to i64
  %v27 = arith.extui %i : i32 to i64
  %v28 = arith.trunci %i : i32 to i8
  %v29 = arith.extf %f : f32 to f64
  %v30 = arith.truncf %f : f32 to f16
  %v31 = arith.sitofp %i : i32 to f32
  %v32 = arith.uitofp %i : i32 to f32
  %v33 = arith.fptosi %f : f32 to i32
  %v34 = arith.fptoui %f : f32 to i32
  %v35 = arith.index_cast %i : i32 to index
  %v36 = arith.bitcast %i : i32 to f32
  %v37 = arith.cmpi ule, %i, %i : i32
  %v38 = arith.cmpf une, %f, %f : f32
  %v39 = arith.select %v37, %f, %f : f32
  %v40 = arith.constant true
  %v41 = arith.constant -1.5 : f32
  %v42 = arith.constant dense<[1, 2]> : tensor<2xi32>
  %v43 = arith.cmpi eq, %v42, %v42 : tensor<2xi32>
  %v44 = arith.constant 1 : index
  %v45 = math.absf %f : f32
  %v46 = math.ceil %f : f32
  %v47 = math.floor %f : f32
  %v48 = math.sqrt %f : f32
  %v49 = math.rsqrt %f : f32
  %v50 = math.exp %f : f32
  %v51 = math.log %f : f32
  %v52 = math.sin %f : f32
  %v53 = math.cos %f : f32
  %v54 = math.tan %f : f32
  %v55 = math.tanh %f : f32
  %v56 = math.erf %f : f32
  %v57 = math.powf %f, %f : f32
  %v58 = math.atan2 %f, %f : f32
  %v59 = memref.alloc(%v44) : memref<?xf32>
  %v60 = memref.alloca() : memref<f32>
  %v61 = memref.load %v59[%v44] : memref<?xf32>
  memref.store %f, %v59[%v44] : memref<?xf32>
  memref.dealloc %v59 : memref<?xf32>
  %v62 = llvm.add %i, %i : i32
  %v63 = llvm.sub %i, %i : i32
  %v64 = llvm.mul %i, %i : i32
  %v65 = llvm.sdiv %i, %i : i32
  %v66 = llvm.udiv %i, %i : i32
  %v67 = llvm.srem %i, %i : i32
  %v68 = llvm.urem %i, %i : i32
  %v69 = llvm.and %i, %i : i32
  %v70 = llvm.or %i, %i : i32
  %v71 = llvm.xor %i, %i : i32
  %v72 = llvm.shl %i, %i : i32
  %v73 = llvm.lshr %i, %i : i32
  %v74 = llvm.ashr %i, %i : i32
  %v75 = llvm.fadd %f, %f : f32
  %v76 = llvm.fsub %f, %f : f32
  %v77 = llvm.fmul %f, %f : f32
  %v78 = llvm.fdiv %f, %f : f32
  %v79 = llvm.mlir.zero : !llvm.ptr
  %v80 = llvm.mlir.constant(3 : index) : i64
  %v81 = llvm.zext %i : i32 to i64
  %v82 = llvm.sext %i : i32 to i64
  %v83 = llvm.trunc %i : i32 to i8
  %v84 = llvm.sitofp %i : i32 to f32
  %v85 = llvm.fptosi %f : f32 to i32
  %v86 = llvm.ptrtoint %v79 : !llvm.ptr to i64
  %v87 = llvm.inttoptr %i : i32 to !llvm.ptr
  %v88 = llvm.bitcast %i : i32 to f32
  %v89 = "llvm.icmp"(%i, %i) <{predicate = 1 : i64}> : (i32, i32) -> i1
  %v90 = "llvm.alloca"(%i) <{elem_type = i8}> : (i32) -> !llvm.ptr
  %v91 = "llvm.getelementptr"(%v79) <{elem_type = i8, rawConstantIndices = array<i32: 1>}> : (!llvm.ptr) -> !llvm.ptr
  %v92 = llvm.load %v79 : !llvm.ptr -> i8
  llvm.store %i, %v79 : i32, !llvm.ptr
  %v93 = builtin.unrealized_conversion_cast %i : i32 to f64
  %loop = scf.for %k = %v44 to %v44 step %v44 iter_args(%sum = %f) -> (f32) {
    %chosen = scf.if %v37 -> (f32) {
      scf.yield %sum : f32
    } else {
      %again = func.call @all(%i, %f) : (i32, f32) -> f32
      scf.yield %again : f32
    }
    scf.yield %chosen : f32
  }
  scf.for %k = %i to %i step %i : i32 {
    scf.if %v37 {
    }
  }
  %last = scf.while (%before = %i) : (i32) -> f32 {
    scf.condition(%v37) %loop : f32
  } do {
  ^bb0(%after: f32):
    scf.yield %i : i32
  }
  return %last : f32
}
