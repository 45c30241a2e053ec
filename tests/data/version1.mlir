// The source of version1.ttnn. That file stays as it was first written, to show that it still opens.
module @stored attributes {note = "kept"} {
  func.func @f(%table: tensor<4x64xf32> {ttir.name = "table"}, %index: tensor<4x2xi32>) -> tensor<4x2xf32> {
    %0 = "ttir.gather_dim"(%table, %index) <{dim = 1 : i32}> : (tensor<4x64xf32>, tensor<4x2xi32>) -> tensor<4x2xf32> loc(#pick)
    %1 = "ttir.constant"() <{value = dense<[[1.5, -2.0]]> : tensor<1x2xf32>}> : () -> tensor<1x2xf32>
    %2 = "ttir.multiply"(%0, %1) : (tensor<4x2xf32>, tensor<1x2xf32>) -> tensor<4x2xf32>
    %3 = "ttir.selu"(%2) <{scale = 0.75 : f32}> : (tensor<4x2xf32>) -> tensor<4x2xf32>
    %4 = "ttir.constant"() <{value = dense<7.0> : tensor<4x2xf32>}> : () -> tensor<4x2xf32>
    %5 = "ttir.add"(%3, %4) : (tensor<4x2xf32>, tensor<4x2xf32>) -> tensor<4x2xf32>
    return %5 : tensor<4x2xf32>
  }
}
#pick = loc("model.py":12:3)
