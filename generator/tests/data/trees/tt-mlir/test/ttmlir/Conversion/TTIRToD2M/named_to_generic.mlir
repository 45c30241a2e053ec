!ttype = tensor<32x64xf32>

func.func @named_elementwise(%arg: !ttype) -> !ttype {
    %0 = "ttir.neg"(%arg) : (!ttype) -> !ttype
    return %0 : !ttype
}
